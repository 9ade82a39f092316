package safety

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// A sketch is a random term, with what it means worked out apart from the parser.
type sketch struct {
	typed string
	holds func(Guest) bool
}

func randomTerm(r *rand.Rand) sketch {
	x := fmt.Sprint(r.IntN(3))
	return []sketch{
		{"10" + x, func(g Guest) bool { return fmt.Sprint(g.VMID) == "10"+x }},
		{"WEB-" + x, func(g Guest) bool { return g.Name == "web-"+x }},
		{"*-" + x, func(g Guest) bool { return strings.HasSuffix(g.Name, x) }},
		{"Tag: t" + x, func(g Guest) bool { return slices.Contains(g.Tags, "t"+x) }},
		{"node:n" + x, func(g Guest) bool { return g.Node == "n"+x }},
		{"pool:p" + x, func(g Guest) bool { return strings.HasPrefix(g.Pool, "p"+x) }},
		{"type:ct", func(g Guest) bool { return g.Type == "lxc" }},
	}[r.IntN(7)]
}

func randomGuest(r *rand.Rand) Guest {
	pick := func(all ...string) string { return all[r.IntN(len(all))] }
	g := NewGuest(100+r.Int64N(4), pick("web-0", "web-1", "db-2"), pick("n0", "n1"), pick("", "p0", "p1/inner"), pick("", "t0", "t1;t2"))
	g.Type = pick("qemu", "lxc")
	return g
}

func TestAListNamesWhatItsLogicSays(t *testing.T) {
	r := rand.New(rand.NewPCG(15, 1))
	for range 3000 {
		g := randomGuest(r)
		var items []string
		var taken, excluded bool
		for i := range 1 + r.IntN(4) {
			first := randomTerm(r)
			typed, holds := first.typed, first.holds(g)
			for range r.IntN(3) {
				next, not := randomTerm(r), r.IntN(2) == 0
				typed, holds = typed+map[bool]string{false: " & ", true: "&!"}[not]+next.typed, holds && next.holds(g) != not
			}
			if i > 0 && r.IntN(3) == 0 {
				items, excluded = append(items, "!"+typed), excluded || holds
			} else {
				items, taken = append(items, typed), taken || holds
			}
		}
		r.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
		selectors, err := ParseSelectors(strings.Join(items, ", "))
		if got := anyMatches(selectors, g); err != nil || got != (taken && !excluded) {
			t.Fatalf("%q on %+v: %t, %v", items, g, got, err)
		}
		// Knowing less of a guest may leave the answer open, and never turns it round.
		for _, less := range []Guest{{VMID: g.VMID}, {VMID: g.VMID, Node: g.Node, Pool: g.Pool, Tags: g.Tags}} {
			for _, s := range selectors {
				if m := s.Match(func(t Term) Match { return t.Match(less) }); m != Maybe && m != MatchIf(s.Matches(g)) {
					t.Fatalf("%q on %+v of %+v: %d", s, less, g, m)
				}
			}
		}
	}
}

func TestAnyTextIsReadOrRefused(t *testing.T) {
	r := rand.New(rand.NewPCG(15, 2))
	pieces := strings.Split("!|&|,|:|tag|pool|ip|10.0.0.1|/|24|[|*|web| |\n|é|100|-", "|")
	for range 5000 {
		var typed string
		for range r.IntN(7) {
			typed += pieces[r.IntN(len(pieces))]
		}
		s, err := ParseSelection(typed)
		if err != nil && !strings.Contains(err.Error(), "names no guests") {
			t.Fatalf("%q: %v", typed, err)
		}
		for _, selector := range slices.Concat(s.Include, s.Exclude) {
			if terms := selector.Terms(); terms[0].Not || slices.ContainsFunc(terms, func(t Term) bool { return t.Value == "" }) {
				t.Fatalf("%q gave %q", typed, selector)
			}
		}
	}
}

func TestAPolicyRefusesWhatAGuestCanChange(t *testing.T) {
	for _, list := range []string{"status:running", "tag:a&status:stopped", "10.0.0.5", "*,!10.0.0.0/24", "BC:24:11:00:00:01", "fd00::1"} {
		if _, err := ParseSelectors(list); err == nil || !strings.Contains(err.Error(), "change by itself") {
			t.Errorf("%s: %v", list, err)
		}
	}
}

func TestExclusionsInAPolicy(t *testing.T) {
	outcomes{"high": {"POST DB/status/stop"}, "refused": {"POST WEB/status/stop"}}.expect(t, Policy{Tier: Full, Protect: []Selector{"*", "!db-*"}}, newSampleCluster(t, nil))
	outcomes{"high": {"POST DB/status/stop", "PUT DB/config tags=other"}}.expect(t, Policy{Tier: Full, Trust: []Selector{"*", "!tag:keep"}}, newSampleCluster(t, nil))
}
