package firewall

import (
	"cmp"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// The naive evaluator knows one address and one port, and tries every rule the long way.
type naive struct {
	dc    *datacenter
	guest *host
}

func (n naive) inSet(entries []proxmoxapi.FirewallIPSetEntry, a netip.Addr, own bool) bool {
	for bits := 32; bits >= 0; bits-- {
		for _, e := range slices.Backward(entries) {
			if network := n.prefix(e.CIDR, own); network.Bits() == bits && network.Contains(a) {
				return !lo.FromPtr(e.NoMatch)
			}
		}
	}
	return false
}

func (n naive) prefix(item string, own bool) netip.Prefix {
	switch {
	case item == "dc/lan" || item == "lan" && (!own || n.guest.aliases["lan"] == ""):
		item = n.dc.aliases["lan"]
	case item == "lan":
		item = n.guest.aliases["lan"]
	}
	return netip.MustParsePrefix(lo.Ternary(strings.Contains(item, "/"), item, item+"/32"))
}

func (n naive) has(listed string, a netip.Addr, own bool) bool {
	switch first, last, isRange := strings.Cut(listed, "-"); {
	case listed == "":
		return true
	case listed == "+team" && own && n.guest.sets["team"] != nil:
		return n.inSet(n.guest.sets["team"], a, true)
	case listed[0] == '+':
		return n.inSet(n.dc.sets["team"], a, false)
	case isRange:
		return netip.MustParseAddr(first).Compare(a) <= 0 && a.Compare(netip.MustParseAddr(last)) <= 0
	}
	return slices.ContainsFunc(strings.Split(listed, ","), func(item string) bool { return n.prefix(item, own).Contains(a) })
}

var portsOf = map[string][]int{"22": {22}, "https": {443}, "80:443": {80, 443}, "22,443": {22, 443}, "SSH": {22}, "Web": {80, 443}, "DNS": {53}}

func (n naive) action(rules []proxmoxapi.FirewallRule, own bool, from, to netip.Addr, s Service) string {
	for _, r := range rules {
		protocol := r.Proto == "" || r.Proto == s.Protocol
		if r.Macro != "" {
			protocol = s.Protocol == "tcp" || r.Macro == "DNS"
		}
		switch port := r.DPort + r.Macro; {
		case *r.Enable == 0 || r.Errors != nil || r.Iface == "net1":
		case r.Type == "group":
			if action := n.action(n.dc.groups[r.Action], false, from, to, s); action != "" {
				return action
			}
		case r.Type == "in" && protocol && (port == "" || slices.Contains(portsOf[port], s.Port)) && n.has(r.Source, from, own) && n.has(r.Dest, to, own):
			return r.Action
		}
	}
	return ""
}

func (n naive) passes(from, to netip.Addr, s Service) bool {
	h := n.guest
	switch {
	case !n.dc.on || h.isNode && !h.on || !h.isNode && !h.ports[0].filtered:
		return true
	case n.inSet(n.dc.sets["blacklist"], from, false):
		return false
	case h.isNode:
		managed := lo.Ternary(s == Service{"tcp", 22} && netip.MustParsePrefix(h.localNetwork).Contains(from), "ACCEPT", "")
		return cmp.Or(n.action(h.rules, false, from, to, s), n.action(n.dc.rules, false, from, to, s), managed, n.dc.policies["in"]) == "ACCEPT"
	}
	return !h.on || cmp.Or(n.action(h.rules, true, from, to, s), h.policies["in"]) == "ACCEPT"
}

func TestTheEvaluatorAgreesWithANaiveOne(t *testing.T) {
	random := rand.New(rand.NewPCG(18, 1))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	often := func() bool { return random.IntN(8) > 0 }
	address := func() netip.Addr { return netip.AddrFrom4([4]byte{10, 0, 0, byte(random.IntN(16))}) }
	network := func() string { return netip.PrefixFrom(address(), 28+random.IntN(5)).Masked().String() }
	set := func(most int) []proxmoxapi.FirewallIPSetEntry {
		return lo.Times(random.IntN(most), func(int) proxmoxapi.FirewallIPSetEntry {
			return proxmoxapi.FirewallIPSetEntry{CIDR: pick(network(), network(), "lan"), NoMatch: new(random.IntN(3) == 0)}
		})
	}
	place := func() string {
		return pick("", "", "", network(), address().String()+","+network(), "10.0.0.3-10.0.0.9", "lan", "dc/lan", "+team", "+dc/team")
	}
	rules := func(groups bool) []proxmoxapi.FirewallRule {
		return lo.Times(random.IntN(6), func(int) proxmoxapi.FirewallRule {
			r := proxmoxapi.FirewallRule{Type: pick("in", "in", "in", "out"), Action: pick("ACCEPT", "ACCEPT", "DROP", "REJECT"), Enable: new(lo.Ternary[int64](often(), 1, 0)), Source: place(), Dest: pick("", "", place())}
			switch kind := random.IntN(8); {
			case kind == 0 && groups:
				r = proxmoxapi.FirewallRule{Type: "group", Action: "common", Enable: r.Enable}
			case kind < 3:
				r.Macro = pick("SSH", "Web", "DNS")
			case kind < 7:
				r.Proto, r.DPort = pick("tcp", "udp"), pick("", "22", "https", "80:443", "22,443")
			}
			r.Iface, r.Errors = lo.Ternary(groups, pick("", "", "", "net0", "net1"), ""), lo.Ternary(often(), nil, map[string]string{"dport": "bad"})
			return r
		})
	}
	seen := map[match]int{}
	for i := range 5000 {
		dc := &datacenter{groups: map[string][]proxmoxapi.FirewallRule{"common": rules(false)}, wall: wall{
			names{map[string]string{"lan": network()}, map[string][]proxmoxapi.FirewallIPSetEntry{"team": append(set(4), proxmoxapi.FirewallIPSetEntry{CIDR: "10.1.0.0/24"}), "blacklist": set(2)}},
			often(), map[string]string{"in": pick("", "ACCEPT")}, rules(true),
		}}
		to := address()
		h := &host{isNode: i%3 == 0, localNetwork: network(), ports: []port{{name: "net0", address: netip.PrefixFrom(to, 24), filtered: often()}}}
		h.on, h.policies, h.rules = often(), map[string]string{"in": pick("", "DROP", "ACCEPT")}, rules(true)
		if !h.isNode && i%2 == 0 {
			h.names = names{map[string]string{"lan": network()}, map[string][]proxmoxapi.FirewallIPSetEntry{"team": append(set(4), proxmoxapi.FirewallIPSetEntry{CIDR: "10.2.0.0/24"})}}
		}
		from, s := parseNetwork(pick(address().String(), network())), Service{pick("tcp", "tcp", "udp"), []int{22, 53, 80, 443}[random.IntN(4)]}
		got := dc.filter(h, h.ports[0], "in", flow{from: from, to: single(to), Service: s}, false)
		if seen[got.passes]++; got.passes == maybe && from.IsSingleIP() {
			t.Fatalf("case %d is in doubt although all is known: %s", i, got.why)
		}
		for a := from.Addr(); got.passes != maybe && from.Contains(a); a = a.Next() {
			if want := (naive{dc, h}).passes(a, to, s); want != (got.passes == yes) {
				t.Fatalf("case %d, %s from %s of %s: passes should be %v, but: %s", i, s, a, from, want, got.why)
			}
		}
	}
	if min(seen[yes], seen[no], seen[maybe]) < 100 {
		t.Errorf("the cases are one-sided: %v", seen)
	}
}
