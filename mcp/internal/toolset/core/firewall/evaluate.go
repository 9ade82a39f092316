// Package firewall works out what Proxmox's firewall does with a connection, and plans changes to it.
package firewall

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A verdict is what one filter does.
type verdict struct {
	passes match
	why    string
}

// A stage is a rule, or something built in that acts like one.
type stage struct {
	applies     match
	accepts     bool
	what, doubt string
}

// decide takes the first stage that applies. One that only may apply matters if it would decide otherwise.
func decide(stages []stage) verdict {
	last := slices.IndexFunc(stages, func(s stage) bool { return s.applies == yes })
	for _, s := range stages[:last] {
		if s.applies == maybe && s.accepts != stages[last].accepts {
			return verdict{maybe, fmt.Sprintf("%s may apply, but %s. Otherwise: %s", s.what, s.doubt, stages[last].what)}
		}
	}
	return verdict{is(stages[last].accepts), stages[last].what}
}

// filter is one side's decision on a flow through its port, in the direction in or out.
func (dc *datacenter) filter(h *host, via port, direction string, f flow, peerIsNode bool) verdict {
	switch {
	case !dc.on:
		return verdict{yes, "the datacenter's firewall is off"}
	case h.isNode && !h.on:
		return verdict{yes, "the firewall of " + h.name + " is off"}
	case !h.isNode && !via.filtered:
		return verdict{yes, fmt.Sprintf("the NIC %s of %s lacks firewall=1", via.name, h.name)}
	case h.forwards:
		return verdict{maybe, "its node uses nftables with forward rules, which are not judged"}
	}
	var stages []stage
	if direction == "in" {
		listed := scope{dc: dc.names}.set(dc.sets["blacklist"], f.from, f.v6)
		stages = append(stages, stage{listed, false, "the datacenter's IP set blacklist", addressDoubt("source", "it", f.from)})
	}
	if h.isNode {
		return decide(append(stages, dc.nodeStages(h, via, direction, f, peerIsNode)...))
	}
	return decide(append(stages, dc.guestStages(h, via, direction, f)...))
}

func (dc *datacenter) guestStages(h *host, via port, direction string, f flow) []stage {
	s := scope{h.names, dc.names}
	dhcp := map[string][2]int{"in": {68, 546}, "out": {67, 547}}[direction][lo.Ternary(f.v6, 1, 0)]
	stages := []stage{
		{applies: is(!h.on), accepts: true, what: "the firewall of " + h.name + " is off"},
		{applies: is(h.dhcp && f.Service == Service{"udp", dhcp}), accepts: true, what: "the option dhcp of " + h.name},
	}
	if own, listed := h.sets["ipfilter-"+via.name]; direction == "out" && (listed || h.ipFilter) {
		own = append(slices.Clone(own), lo.Map(via.fixed, func(a string, _ int) proxmoxapi.FirewallIPSetEntry { return proxmoxapi.FirewallIPSetEntry{CIDR: a} })...)
		stages = append(stages, stage{yes - s.set(own, f.from, f.v6), false, fmt.Sprintf("the IP filter of %s (the set ipfilter-%s)", h.name, via.name), "its address is not known"})
	}
	stages = append(stages, dc.ruleStages(h.rules, h.name, s, via.name, direction, f)...)
	return append(stages, policy(h.policies, direction, h.name))
}

// nodePorts are what a node lets through after its rules.
const nodePorts = "22,3128,5900:5999,8006"

func (dc *datacenter) nodeStages(h *host, via port, direction string, f flow, peerIsNode bool) []stage {
	s := scope{dc: names{lo.Assign(map[string]string{"local_network": h.localNetwork}, dc.aliases), lo.Assign(dc.sets)}}
	s.dc.sets["management"] = append(slices.Clone(dc.sets["management"]), proxmoxapi.FirewallIPSetEntry{CIDR: "local_network"})
	builtIn := proxmoxapi.FirewallRule{Proto: "tcp", DPort: nodePorts + ",60000:60050", Source: "+management"}
	if direction == "out" {
		builtIn = proxmoxapi.FirewallRule{Proto: "tcp", DPort: nodePorts, Dest: "local_network"}
	}
	applies, doubt := s.rule(builtIn, f)
	iface := h.interfaceTo(lo.Ternary(direction == "in", f.from, f.to), via)
	return slices.Concat(dc.ruleStages(h.rules, h.name, s, iface, direction, f), dc.ruleStages(dc.rules, "the datacenter", s, iface, direction, f), []stage{
		{applies, true, "the built-in rule for " + builtIn.Source + builtIn.Dest, doubt},
		{applies: is(peerIsNode && f.Protocol == "udp" && f.Port/2 == 5404/2), accepts: true, what: "the built-in rule for corosync"},
		policy(dc.policies, direction, "the datacenter"),
	})
}

func policy(policies map[string]string, direction, owner string) stage {
	action := cmp.Or(policies[direction], lo.Ternary(direction == "in", "DROP", "ACCEPT"))
	return stage{applies: yes, accepts: action == "ACCEPT", what: fmt.Sprintf("no rule matches, and policy_%s of %s is %s", direction, owner, action)}
}

// ruleStages puts a group's rules in its place. The interface is empty where it is not known.
func (dc *datacenter) ruleStages(rules []proxmoxapi.FirewallRule, owner string, s scope, iface, direction string, f flow) (stages []stage) {
	for pos, r := range rules {
		onInterface := lo.Ternary(r.Iface != "" && iface == "", maybe, is(r.Iface == "" || r.Iface == iface))
		var own []stage
		switch what := fmt.Sprintf("rule %d of %s", pos, owner); {
		case !InForce(r):
		case r.Type == "group":
			own = dc.ruleStages(dc.groups[r.Action], fmt.Sprintf("the group %s, from %s", r.Action, what), scope{dc: s.dc}, iface, direction, f)
		case r.Type == direction:
			applies, doubt := s.rule(r, f)
			own = []stage{{applies, r.Action == "ACCEPT", fmt.Sprintf("%s (%s)", what, describe(r)), doubt}}
		}
		for _, one := range own {
			if one.applies > onInterface {
				one.applies, one.doubt = onInterface, "the interface is not known"
			}
			stages = append(stages, one)
		}
	}
	return stages
}

// InForce reports whether Proxmox uses a rule at all.
func InForce(r proxmoxapi.FirewallRule) bool { return lo.FromPtr(r.Enable) != 0 && len(r.Errors) == 0 }

func describe(r proxmoxapi.FirewallRule) string {
	parts := []string{strings.ToUpper(r.Type), r.Action, r.Macro, r.Proto, r.DPort, r.ICMPType}
	for _, part := range [][2]string{{"from", r.Source}, {"to", r.Dest}, {"source port", r.SPort}, {"on", r.Iface}} {
		if part[1] != "" {
			parts = append(parts, part[0], part[1])
		}
	}
	return strings.Join(lo.Compact(parts), " ")
}
