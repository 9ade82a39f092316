package safety

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// A Guest is what a [Selector] can tell a VM or container by. Of one without a
// node, only what is filled in is known.
type Guest struct {
	VMID int64
	Name string
	Node string
	Pool string
	Tags []string
	Type string `json:",omitempty"` // qemu or lxc
}

// NewGuest makes a guest of the fields that Proxmox lists.
func NewGuest(vmid int64, name, node, pool, tags string) Guest {
	return Guest{VMID: vmid, Name: name, Node: node, Pool: pool, Tags: splitList(tags)}
}

// A Selector names guests: a VMID, a name, a pattern such as web-*, or one of
// tag:x, pool:x, node:x and type:x. & joins terms that must all hold, and &!
// one that must not. Letter case does not matter. In a list, a selector that
// starts with ! takes its guests out of all the others.
type Selector string

// A Match is an answer that may not be known.
type Match int8

// They are ordered, so min is "and" and max is "or".
const (
	No Match = iota
	Maybe
	Yes
)

// MatchIf returns [Yes] or [No].
func MatchIf(holds bool) Match {
	if holds {
		return Yes
	}
	return No
}

// Matches reports whether s is known to name g. A pool includes the pools nested in it.
func (s Selector) Matches(g Guest) bool {
	return s.Match(func(t Term) Match { return t.Match(g) }) == Yes
}

// Match combines what judge says of each term. An exclusion by itself names nothing.
func (s Selector) Match(judge func(Term) Match) Match {
	all := MatchIf(!s.excludes())
	for _, t := range s.Terms() {
		if all == No {
			break
		}
		if m := judge(t); t.Not {
			all = min(all, Yes-m)
		} else {
			all = min(all, m)
		}
	}
	return all
}

func (s Selector) excludes() bool { return strings.HasPrefix(strings.TrimSpace(string(s)), "!") }

// A Term is one condition of a selector.
type Term struct {
	Not bool
	// Kind is vmid, name, tag, pool, node, type, status, ip or mac.
	Kind, Value string
}

// Terms returns the conditions that & joins.
func (s Selector) Terms() (terms []Term) {
	for part := range strings.SplitSeq(string(s), "&") {
		terms = append(terms, termOf(part))
	}
	return terms
}

// Fits reports whether a text fits the term's pattern.
func (t Term) Fits(value string) bool {
	matched, _ := path.Match(strings.ToLower(t.Value), strings.ToLower(value))
	return matched && value != ""
}

// Match says whether a guest has what the term names, whatever its Not. It cannot tell a status or an address.
func (t Term) Match(g Guest) Match {
	var has bool
	known := g.Node != ""
	switch t.Kind {
	case "vmid":
		has, known = parseVMID(t.Value) == g.VMID, g.VMID != 0
	case "name": // Proxmox does not tell that of a guest on an offline node
		has, known = t.Value == "*" || t.Fits(g.Name), g.Name != ""
	case "type":
		has, known = t.Value == g.Type, g.Type != ""
	case "node":
		has = t.Fits(g.Node)
	case "tag":
		has = slices.ContainsFunc(g.Tags, t.Fits)
	case "pool":
		for pool := g.Pool; !has && pool != "" && pool != "." && pool != "/"; pool = path.Dir(pool) {
			has = t.Fits(pool)
		}
	default:
		known = false
	}
	if !has && !known {
		return Maybe
	}
	return MatchIf(has)
}

var (
	wholeMAC   = lazy.Regexp(`^(?i)[0-9a-f]{2}([:-][0-9a-f]{2}){5}$`)
	guestTypes = map[string]string{"vm": "qemu", "container": "lxc", "ct": "lxc"}
)

func termOf(typed string) (t Term) {
	typed, t.Not = strings.CutPrefix(strings.TrimSpace(typed), "!")
	t.Value = strings.TrimSpace(typed)
	_, notNumber := strconv.ParseInt(t.Value, 10, 64)
	_, isNetwork := networkOf(t.Value)
	switch kind, value, named := strings.Cut(t.Value, ":"); {
	case notNumber == nil:
		t.Kind = "vmid"
	case isNetwork:
		t.Kind = "ip"
	case wholeMAC().MatchString(t.Value):
		t.Kind = "mac"
	case named:
		t.Kind, t.Value = strings.ToLower(strings.TrimSpace(kind)), strings.TrimSpace(value)
	default:
		t.Kind = "name"
	}
	switch lower := strings.ToLower(t.Value); t.Kind {
	case "type":
		t.Value = cmp.Or(guestTypes[lower], lower)
	case "mac":
		t.Value = strings.ReplaceAll(lower, "-", ":")
	case "status":
		t.Value = lower
	}
	return t
}

// Unmatched returns the selectors that name none of the guests.
func Unmatched(selectors []Selector, guests []Guest) (idle []string) {
	for _, s := range selectors {
		if !s.excludes() && !slices.ContainsFunc(guests, s.Matches) && !slices.Contains(idle, string(s)) {
			idle = append(idle, string(s))
		}
	}
	return idle
}
