package model

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"time"
)

// Kind tells a VM from a container. Its values are those in API paths.
type Kind string

const (
	VM        Kind = "qemu"
	Container Kind = "lxc"
)

// Pick returns whichever of two values belongs to this kind.
func (k Kind) Pick(vm, container string) string {
	if k == VM {
		return vm
	}
	return container
}

// Noun is how Proxmox's messages call a guest of this kind.
func (k Kind) Noun() string { return k.Pick("VM", "CT") }

// NameKey is the config key that holds a guest's name.
func (k Kind) NameKey() string { return k.Pick("name", "hostname") }

// TaskType returns the type of the task that performs an action such as start.
func (k Kind) TaskType(action string) string {
	if k == VM && action == "migrate" {
		return "qmigrate"
	}
	return k.Pick("qm", "vz") + action
}

// A Guest is a VM or a container.
type Guest struct {
	Clock  Clock
	Screen func(password string, viewer io.ReadWriter) // serves VNC, in place of the built-in picture

	ID   int
	Kind Kind
	Node string
	Pool string

	Config    Config
	Pending   Config   // values that apply at the next start
	Dropped   []string // keys that go at the next start
	Snapshots []*Snapshot
	CloudInit Config // what its cloud-init drive was made from; nil unless the configuration changed since

	Running bool
	Paused  bool
	Halt    string // what QEMU calls the pause, such as io-error; empty for a plain one
	Created time.Time
	Started time.Time
	runs    [][2]time.Time // when it ran before

	Load     Load
	Pressure Pressure
	Balloon  int64 // the memory that its balloon leaves it; 0 for all
	System   System

	reported *Stats
}

// Load is the share of its CPUs, memory and disk that a running guest uses.
type Load struct{ CPU, Memory, Disk float64 }

// Pressure is the percentage of time in which some work waits for a resource.
type Pressure struct{ CPU, Memory, IO float64 }

// NewGuest adds a stopped guest with an empty configuration.
func (c *Cluster) NewGuest(kind Kind, id int, node string) *Guest {
	g := &Guest{
		Clock: c.Clock, ID: id, Kind: kind, Node: node, Created: c.Clock.Now(),
		Config: Config{}, Pending: Config{},
		Load: Load{CPU: 0.02, Memory: 0.4, Disk: 0.3},
	}
	c.Guests[id] = g
	return g
}

// Guest returns a guest as a node sees it: only if it is there, and of that kind.
func (c *Cluster) Guest(kind Kind, id int, node string) (*Guest, error) {
	if g := c.Guests[id]; g != nil && g.Kind == kind && g.Node == node {
		return g, nil
	}
	return nil, Failf("Configuration file 'nodes/%s/%s/%d.conf' does not exist", node, kind.Pick("qemu-server", "lxc"), id)
}

// CheckFreeID fails if a guest has the ID.
func (c *Cluster) CheckFreeID(id int) error {
	if g := c.Guests[id]; g != nil {
		return fmt.Errorf("%s already exists on node '%s'", g, g.Node)
	}
	return nil
}

// Destroy removes a guest, the disks that its configuration names, and its place
// in HA and replication.
func (c *Cluster) Destroy(g *Guest) {
	c.FreeDisks(g)
	c.forget(g)
	delete(c.Guests, g.ID)
}

func (g *Guest) String() string { return fmt.Sprintf("%s %d", g.Kind.Noun(), g.ID) }

// Name returns the configured name, or the one that Proxmox makes up.
func (g *Guest) Name() string {
	return cmp.Or(g.Config[g.Kind.NameKey()], g.Kind.Pick("VM ", "CT")+strconv.Itoa(g.ID))
}

// Status is running or stopped. A paused VM counts as running.
func (g *Guest) Status() string {
	if g.Running {
		return "running"
	}
	return "stopped"
}

// RunState is running, stopped, or why a VM stands still.
func (g *Guest) RunState() string {
	if g.Paused {
		return cmp.Or(g.Halt, "paused")
	}
	return g.Status()
}

// IsTemplate reports whether the guest is a template.
func (g *Guest) IsTemplate() bool { return g.Config.On("template") }

// CheckLock fails if the configuration holds a lock.
func (g *Guest) CheckLock() error {
	if lock := g.Config["lock"]; lock != "" {
		return fmt.Errorf("%s is locked (%s)", g.Kind.Noun(), lock)
	}
	return nil
}

// CheckProtection fails, after the given words, if the guest is protected.
func (g *Guest) CheckProtection(refusal string) error {
	if g.Config.On("protection") {
		return fmt.Errorf("%s - protection mode enabled", refusal)
	}
	return nil
}

// Digest covers all that Proxmox keeps in the guest's configuration file.
func (g *Guest) Digest() string {
	parts := []any{g.Config, g.Pending, g.Dropped}
	for _, s := range g.Snapshots {
		parts = append(parts, s.Name, s.Config)
	}
	return Digest(parts...)
}

// Upcoming returns the configuration with its pending changes made.
func (g *Guest) Upcoming() Config {
	config := maps.Clone(g.Config)
	maps.Copy(config, g.Pending)
	for _, key := range g.Dropped {
		delete(config, key)
	}
	return config
}

// Revert forgets a key's pending change.
func (g *Guest) Revert(key string) {
	delete(g.Pending, key)
	g.Dropped = slices.DeleteFunc(g.Dropped, func(k string) bool { return k == key })
}

// Stop powers the guest off.
func (g *Guest) Stop() {
	if g.Running {
		g.runs = append(g.runs, [2]time.Time{g.Started, g.Clock.Now()})
	}
	g.Running, g.Paused, g.Halt = false, false, ""
	g.System.Frozen, g.System.Trimmed, g.System.processes = false, false, nil
	g.Balloon, g.CloudInit = 0, nil
}

// RanAt reports whether the guest was running at a time.
func (g *Guest) RanAt(t time.Time) bool {
	return g.Running && !t.Before(g.Started) ||
		slices.ContainsFunc(g.runs, func(run [2]time.Time) bool { return !t.Before(run[0]) && t.Before(run[1]) })
}

// Start powers a guest on, or wakes it from disk, unless something forbids it.
func (c *Cluster) Start(g *Guest, skipLock bool) error {
	if g.IsTemplate() {
		return fmt.Errorf("you can't start a %s if it's a template", g.Kind.Pick("vm", "CT"))
	}
	asleep := g.Config["lock"] == "suspended"
	if err := g.CheckLock(); err != nil && !skipLock && !asleep {
		return err
	}
	if g.Running {
		return fmt.Errorf("%s already running", g)
	}
	if err := c.CheckQuorum(); err != nil {
		return err
	}
	c.ApplyPending(g)
	for _, d := range g.Disks() {
		if d.Managed() && !d.Unused() {
			if _, err := c.Volume(d.Volume(), g.Node); err != nil {
				return err
			}
		}
	}
	if asleep {
		delete(g.Config, "lock")
	}
	g.Running, g.Started = true, c.Clock.Now()
	return nil
}
