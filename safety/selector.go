package safety

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A Guest is what a [Selector] can tell a VM or container by.
type Guest struct {
	VMID int64
	Name string
	Node string
	Pool string
	Tags []string
}

// A Selector names guests: a VMID, a name, a pattern such as web-*, or one of
// tag:x, pool:x and node:x. Letter case does not matter.
type Selector string

// selectorPattern admits what a name, tag, pool or node can hold, and wildcards.
var selectorPattern = lazyRegexp(`^[\w.+/*?\[\]^-]+$`)

// ParseSelectors reads a comma list of selectors.
func ParseSelectors(list string) ([]Selector, error) {
	var selectors []Selector
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		kind, pattern := Selector(item).split()
		_, badPattern := path.Match(pattern, "")
		if !slices.Contains([]string{"", "tag", "pool", "node"}, kind) || pattern == "" || badPattern != nil ||
			!selectorPattern().MatchString(pattern) || kind != "pool" && strings.Contains(pattern, "/") {
			return nil, fmt.Errorf("%q names no guests: use a VMID, a name, a pattern such as web-*, tag:x, pool:x or node:x, with commas between", item)
		}
		selectors = append(selectors, Selector(item))
	}
	return selectors, nil
}

func (s Selector) split() (kind, pattern string) {
	lower := strings.ToLower(string(s))
	if kind, pattern, found := strings.Cut(lower, ":"); found && kind != "" {
		return strings.TrimSpace(kind), strings.TrimSpace(pattern)
	}
	return "", lower
}

// Matches reports whether s names g. A pool includes the pools nested in it.
func (s Selector) Matches(g Guest) bool {
	kind, pattern := s.split()
	matches := func(value string) bool {
		matched, _ := path.Match(pattern, strings.ToLower(value))
		return matched && value != ""
	}
	switch kind {
	case "tag":
		return slices.ContainsFunc(g.Tags, matches)
	case "node":
		return matches(g.Node)
	case "pool":
		for pool := g.Pool; pool != "" && pool != "." && pool != "/"; pool = path.Dir(pool) {
			if matches(pool) {
				return true
			}
		}
		return false
	}
	if vmid, err := strconv.ParseInt(pattern, 10, 64); err == nil {
		return vmid == g.VMID
	}
	return pattern == "*" || matches(g.Name)
}

// NewGuest makes a guest of the fields that Proxmox lists.
func NewGuest(vmid int64, name, node, pool, tags string) Guest {
	return Guest{VMID: vmid, Name: name, Node: node, Pool: pool, Tags: splitList(tags)}
}

// Unmatched returns the selectors that name none of the guests.
func Unmatched(selectors []Selector, guests []Guest) (idle []string) {
	for _, s := range selectors {
		if !slices.ContainsFunc(guests, s.Matches) && !slices.Contains(idle, string(s)) {
			idle = append(idle, string(s))
		}
	}
	return idle
}
