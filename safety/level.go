// Package safety decides what a request to Proxmox risks and whether it may be
// sent. It sends nothing itself.
//
// Risk belongs to the request, as Proxmox will decode it, and not to the tool
// that made it, so no tool is a way around a rule.
package safety

import (
	"fmt"
	"slices"
	"strings"
)

// A Level is how much a request risks. Its zero value is no level.
type Level int

// The levels, in rising order. High and Destructive need a person's approval.
const (
	Low         Level = iota + 1 // reads nothing sensitive, changes nothing
	Medium                       // loses nothing, interrupts nothing
	High                         // interrupts service, runs code, or changes who or what can connect
	Destructive                  // loses data, or lifts protection
)

var levelNames = []string{"low", "medium", "high", "destructive"}

func (l Level) String() string { return nameAt(levelNames, int(l)) }

// MarshalText writes its name.
func (l Level) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText reads a level's name in any letter case.
func (l *Level) UnmarshalText(name []byte) error {
	position, err := positionOf(levelNames, "risk level", string(name))
	*l = Level(position)
	return err
}

// A Tier is how much a caller may do. Its zero value allows nothing.
type Tier int

// The tiers, each of which includes those before it.
const (
	ReadOnly    Tier = iota + 1 // low requests
	ReadExecute                 // also power actions, migration and taking backups
	Full
)

var tierNames = []string{"read-only", "read-execute", "full"}

func (t Tier) String() string { return nameAt(tierNames, int(t)) }

// MarshalText writes its name.
func (t Tier) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads a tier's name in any letter case.
func (t *Tier) UnmarshalText(name []byte) error {
	position, err := positionOf(tierNames, "tier", string(name))
	*t = Tier(position)
	return err
}

// A Category is the area that a request or a tool belongs to, such as "qemu".
type Category string

var categoryNames = []string{
	"access", "backup", "ceph", "cluster", "firewall", "ha", "lxc", "monitoring", "network",
	"nodes", "pools", "qemu", "remote", "replication", "sdn", "storage", "tasks", "templates",
}

// UnmarshalText reads a category's name in any letter case.
func (c *Category) UnmarshalText(name []byte) error {
	position, err := positionOf(categoryNames, "category", string(name))
	if err == nil {
		*c = Category(nameAt(categoryNames, position))
	}
	return err
}

func nameAt(names []string, position int) string {
	if position < 1 || position > len(names) {
		return "none"
	}
	return names[position-1]
}

// positionOf counts from 1.
func positionOf(names []string, kind, name string) (int, error) {
	index := slices.Index(names, strings.ToLower(strings.TrimSpace(name)))
	if index < 0 {
		return 0, fmt.Errorf("%q is not a %s: use one of %s", name, kind, strings.Join(names, ", "))
	}
	return index + 1, nil
}
