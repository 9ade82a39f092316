package safety

import (
	"errors"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// A Selection is the guests that any of Include names and none of Exclude.
type Selection struct {
	Include, Exclude []Selector
}

// mostSelectors bounds a list, and what its exclusions make of it.
const mostSelectors = 10_000

// ParseSelection reads a comma list of selectors, with those that name a guest by its status, IP address or MAC address.
func ParseSelection(list string) (Selection, error) {
	if strings.Count(list, ",")+strings.Count(list, "&") >= mostSelectors {
		return Selection{}, fmt.Errorf("the list has more than %d selectors: use a tag, a pool or a pattern", mostSelectors)
	}
	var all []Selector
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		for _, t := range Selector(item).Terms() {
			if advice := t.mistake(); advice != "" {
				return Selection{}, fmt.Errorf("%.100q names no guests: %s", item, advice)
			}
		}
		all = append(all, Selector(item))
	}
	return selectionOf(all), nil
}

func selectionOf(all []Selector) (s Selection) {
	for _, selector := range all {
		if selector.excludes() {
			s.Exclude = append(s.Exclude, Selector(strings.TrimSpace(strings.TrimSpace(string(selector))[1:])))
		} else {
			s.Include = append(s.Include, selector)
		}
	}
	return s
}

// selectorPattern admits what a name, tag, pool or node can hold, and wildcards.
var selectorPattern = lazy.Regexp(`^[\w.+/*?\[\]^-]+$`)

// mistake says how to write a term that is not one.
func (t Term) mistake() string {
	_, badPattern := path.Match(t.Value, "")
	_, isNetwork := t.Network()
	switch {
	case t.Kind == "status" && !slices.Contains([]string{"running", "stopped", "paused", "template", "unknown"}, t.Value):
		return "a status is running, stopped, paused, template or unknown"
	case t.Kind == "type" && t.Value != "qemu" && t.Value != "lxc":
		return "a type is vm or container"
	case t.Kind == "status", t.Kind == "type", t.Kind == "vmid" && parseVMID(t.Value) != 0, t.Kind == "ip" && isNetwork, t.Kind == "mac" && wholeMAC().MatchString(t.Value):
	case !slices.Contains([]string{"name", "tag", "pool", "node"}, t.Kind) || badPattern != nil ||
		!selectorPattern().MatchString(t.Value) || t.Kind != "pool" && strings.Contains(t.Value, "/"):
		return "use a VMID, a name, a pattern such as web-*, tag:x, pool:x, node:x, type:x, status:x or an address, with commas between"
	}
	return ""
}

// Network returns the addresses that a term of the kind ip names.
func (t Term) Network() (netip.Prefix, bool) { return networkOf(t.Value) }

func networkOf(typed string) (netip.Prefix, bool) {
	if address, err := netip.ParseAddr(typed); err == nil {
		return netip.PrefixFrom(address, address.BitLen()), true
	}
	network, err := netip.ParsePrefix(typed)
	return network, err == nil
}

// ParseSelectors reads a comma list of selectors for a [Policy], and folds each
// exclusion into the others. It refuses what a guest can change by itself.
func ParseSelectors(list string) ([]Selector, error) {
	s, err := ParseSelection(list)
	if err != nil {
		return nil, err
	}
	for _, selector := range slices.Concat(s.Include, s.Exclude) {
		for _, t := range selector.Terms() {
			if t.Kind == "status" || t.Kind == "ip" || t.Kind == "mac" {
				return nil, fmt.Errorf("%.100q goes by a status or an address, which a guest can change by itself: use its VMID or a tag, or name:x for a name like that", selector)
			}
		}
	}
	return s.folded()
}

// folded returns selectors of which any names a guest of the selection.
func (s Selection) folded() ([]Selector, error) {
	if len(s.Include) == 0 && len(s.Exclude) > 0 {
		return nil, errors.New("the list names no guests, but only excludes: begin it with the guests to take, or with * for all")
	}
	all := s.Include
	for _, excluded := range s.Exclude {
		if len(all)*len(excluded.Terms())*len(s.Exclude) > mostSelectors {
			return nil, errors.New("the list has too many exclusions: use a tag or a pool")
		}
		var narrower []Selector
		for _, selector := range all { // a guest is not excluded if it fails any one term
			for part := range strings.SplitSeq(string(excluded), "&") {
				opposite, negated := strings.CutPrefix(strings.TrimSpace(part), "!")
				if !negated {
					opposite = "!" + opposite
				}
				narrower = append(narrower, selector+"&"+Selector(opposite))
			}
		}
		all = narrower
	}
	return all, nil
}
