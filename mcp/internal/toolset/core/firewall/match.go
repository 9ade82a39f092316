package firewall

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A match is whether a rule applies to some traffic.
type match int

const (
	no match = iota
	maybe
	yes
)

func is(holds bool) match { return lo.Ternary(holds, yes, no) }

// A flow is the first packet of a connection. An address is invalid where it is not known.
type flow struct {
	from, to netip.Prefix
	v6       bool
	Service
}

// names are the aliases and IP sets of the datacenter or of a guest.
type names struct {
	aliases map[string]string // by their name in lower case
	sets    map[string][]proxmoxapi.FirewallIPSetEntry
}

// A scope resolves names. A guest's own hide the datacenter's.
type scope struct{ guest, dc names }

func lookUp[T any](name string, guest, dc map[string]T) (value T, found bool) {
	if value, found = guest[strings.TrimPrefix(name, "guest/")]; found {
		return value, true
	}
	value, found = dc[strings.TrimPrefix(name, "dc/")]
	return value, found
}

// rule also says what leaves a match in doubt.
func (s scope) rule(r proxmoxapi.FirewallRule, f flow) (result match, doubt string) {
	service, serviceDoubt := ports(r, f.Service), "its port, its source port or its protocol"
	if r.Macro != "" {
		service, serviceDoubt = macro(r, f.Service), "its macro"
	}
	source, dest := s.address(r.Source, f.from, f.v6), s.address(r.Dest, f.to, f.v6)
	family := is(r.IPVersion == nil || *r.IPVersion == lo.Ternary[int64](f.v6, 6, 4))
	switch {
	case source == maybe:
		doubt = addressDoubt("source", r.Source, f.from)
	case dest == maybe:
		doubt = addressDoubt("destination", r.Dest, f.to)
	default:
		doubt = serviceDoubt + " cannot be judged"
	}
	return min(service, source, dest, family), doubt
}

func addressDoubt(side, listed string, address netip.Prefix) string {
	switch {
	case !address.IsValid():
		return "the " + side + "'s address is not known"
	case !address.IsSingleIP():
		return fmt.Sprintf("%s may cover only a part of %s", listed, address)
	}
	return "the members of " + listed + " are not known"
}

func macro(r proxmoxapi.FirewallRule, s Service) (result match) {
	entries, known := macros()[strings.ToLower(r.Macro)]
	if !known {
		return maybe
	}
	for entry := range strings.SplitSeq(entries, "+") {
		parts := strings.Split(entry+"/", "/")
		result = max(result, ports(proxmoxapi.FirewallRule{Proto: parts[0], DPort: cmp.Or(parts[1], r.DPort), SPort: cmp.Or(parts[2], r.SPort)}, s))
	}
	return result
}

func ports(r proxmoxapi.FirewallRule, s Service) match {
	protocol := strings.ToLower(r.Proto)
	protocol = cmp.Or(map[string]string{"6": "tcp", "17": "udp", "1": "icmp", "58": "icmp", "icmpv6": "icmp", "ipv6-icmp": "icmp"}[protocol], protocol)
	switch {
	case protocol == "":
		return yes
	case protocol != s.Protocol:
		return no
	case protocol == "icmp":
		return is(slices.Contains([]string{"", "any", "echo-request", "8", "128"}, cmp.Or(r.ICMPType, r.DPort)))
	}
	result := is(r.DPort == "")
	for item := range strings.SplitSeq(cmp.Or(r.DPort, "0"), ",") {
		first, last, isRange := strings.Cut(item, ":")
		low, high := portNumber(first), portNumber(lo.Ternary(isRange, last, first))
		result = max(result, lo.Ternary(low < 0 || high < 0, maybe, is(low <= s.Port && s.Port <= high)))
	}
	return min(result, lo.Ternary(r.SPort == "", yes, maybe))
}

func (s scope) address(listed string, address netip.Prefix, v6 bool) (result match) {
	if listed == "" {
		return yes
	}
	if name, isSet := strings.CutPrefix(listed, "+"); isSet {
		if entries, found := s.guest.sets[strings.TrimPrefix(name, "guest/")]; found {
			return s.set(entries, address, v6)
		}
		entries, found := s.dc.sets[strings.TrimPrefix(name, "dc/")]
		return lo.Ternary(found, scope{dc: s.dc}.set(entries, address, v6), maybe) // as one of SDN
	}
	for item := range strings.SplitSeq(listed, ",") {
		first, last := s.span(strings.TrimSpace(item))
		result = max(result, covers(first, last, address, v6))
	}
	return result
}

// set lets the narrowest entry that holds the address decide.
func (s scope) set(entries []proxmoxapi.FirewallIPSetEntry, address netip.Prefix, v6 bool) match {
	result, narrowest, partly := no, -1, map[match]bool{}
	for _, e := range entries {
		network, member := s.network(e.CIDR), is(!lo.FromPtr(e.NoMatch))
		switch covers(network.Addr(), lastOf(network), address, v6) {
		case yes:
			if network.Bits() >= narrowest {
				result, narrowest = member, network.Bits()
			}
		case maybe:
			partly[member] = true
		}
	}
	return lo.Ternary(partly[yes-result], maybe, result)
}

// network reads an alias, an address or a network.
func (s scope) network(item string) netip.Prefix {
	cidr, _ := lookUp(strings.ToLower(item), s.guest.aliases, s.dc.aliases)
	return parseNetwork(cmp.Or(cidr, item))
}

func (s scope) span(item string) (first, last netip.Addr) {
	if network := s.network(item); network.IsValid() {
		return network.Addr(), lastOf(network)
	}
	from, to, _ := strings.Cut(item, "-")
	return parseNetwork(from).Addr(), parseNetwork(to).Addr()
}

func covers(first, last netip.Addr, address netip.Prefix, v6 bool) match {
	switch {
	case !first.IsValid() || !last.IsValid():
		return maybe
	case first.Is6() != v6:
		return no
	case !address.IsValid():
		return lo.Ternary(first.IsUnspecified() && !last.Next().IsValid(), yes, maybe)
	case last.Less(address.Addr()) || lastOf(address).Less(first):
		return no
	}
	return lo.Ternary(address.Addr().Less(first) || last.Less(lastOf(address)), maybe, yes)
}

func parseNetwork(item string) netip.Prefix {
	if address, err := netip.ParseAddr(item); err == nil {
		return single(address)
	}
	network, _ := netip.ParsePrefix(item) // an invalid one is in doubt
	return network.Masked()
}

func single(address netip.Addr) netip.Prefix { return netip.PrefixFrom(address, address.BitLen()) }

func lastOf(network netip.Prefix) netip.Addr {
	bytes := network.Addr().AsSlice()
	for bit := max(network.Bits(), 0); bit < 8*len(bytes); bit++ {
		bytes[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(bytes)
	return last
}
