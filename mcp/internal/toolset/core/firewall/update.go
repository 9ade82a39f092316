package firewall

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A Change is to the incoming rules of one guest or node.
type Change struct {
	Target      string
	Service     Service
	Allow, Deny []string // addresses, networks, guests or *
	Remove      []int    // positions
}

// An entry is one new rule. Its source is invalid for anybody.
type entry struct {
	Source  netip.Prefix
	Accepts bool
}

func (e entry) who() string { return lo.Ternary(e.Source.IsValid(), short(e.Source), "anybody") }

func (e entry) rule(s Service) proxmoxapi.FirewallRule {
	r := proxmoxapi.FirewallRule{Type: "in", Action: lo.Ternary(e.Accepts, "ACCEPT", "DROP"), Enable: new(int64(1)), Source: lo.Ternary(e.Source.IsValid(), short(e.Source), "")}
	switch s.Protocol {
	case "icmp":
		r.Macro = "Ping"
	case "tcp", "udp":
		r.Proto, r.DPort = s.Protocol, strconv.Itoa(s.Port)
	}
	return r
}

// Plan records the change, with the switches that it needs, and a check of the result.
func (change Change) Plan(ctx context.Context, c *reader.View, p *plan.Builder) error {
	c = c.Once()
	r, err := c.Resources(ctx)
	if err != nil {
		return err
	}
	dc, err := readDatacenter(ctx, c)
	if err != nil {
		return err
	}
	target, err := dc.find(ctx, c, r, strings.TrimSpace(change.Target))
	if err != nil {
		return err
	} else if target.host == nil {
		return tool.BadArgument("target must be a guest or a node.")
	}
	entries, err := change.entries(ctx, c, r, p)
	if err != nil {
		return err
	}
	u := update{dc, target.host, c, p, change.Service}
	if err := u.remove(ctx, change.Remove); err != nil || entries == nil {
		return err
	}
	denies := slices.ContainsFunc(entries, func(e entry) bool { return !e.Accepts })
	if u.isNode && denies && change.Service.vital() {
		return fmt.Errorf("denying %s on a node could lock out you, this server or the other nodes, so it is not done here. Nothing was changed", change.Service)
	}
	for _, e := range entries {
		if e.Accepts && e.Source.IsValid() && (scope{dc: dc.names}).set(dc.sets["blacklist"], e.Source, e.Source.Addr().Is6()) == yes {
			return fmt.Errorf("%s is in the datacenter's IP set blacklist, which comes before every rule: take it out of there first", e.who())
		}
	}
	if err := u.add(ctx, entries, denies); err != nil {
		return err
	}
	if denies {
		if err := u.switchOn(ctx, r); err != nil {
			return err
		}
	} else if !u.filtered() {
		p.Warn("%s is not filtered now, so everybody else gets through too. To change that, add deny=*.", u.name)
	}
	summary := strings.Join(lo.Map(entries, func(e entry, _ int) string { return lo.Ternary(e.Accepts, "allow ", "deny ") + e.who() }), ", ")
	if p.Len() == 0 {
		p.Summary("Nothing to do: %s has these rules in force already", u.name)
		return nil
	}
	p.Summary("On %s, for %s: %s", u.name, change.Service, summary).Note("Proxmox applies it within ten seconds. Connections that are open stay open.")
	p.Check(enforced(wanted{lo.Ternary(u.isNode, u.node, fmt.Sprint(u.guest.VMID)), change.Service, entries}), "the firewall decides so")
	return nil
}

// vital reports whether administration, migration, corosync or Ceph need the service.
func (s Service) vital() bool {
	return s.Protocol == "" || ports(proxmoxapi.FirewallRule{Proto: "udp", DPort: "5404:5412"}, s) == yes ||
		ports(proxmoxapi.FirewallRule{Proto: "tcp", DPort: nodePorts + ",60000:60050,3300,6789,6800:7568"}, s) == yes
}

// entries puts the narrowest source first, so that each is an exception to the wider ones.
func (change Change) entries(ctx context.Context, c *reader.View, r reader.Resources, p *plan.Builder) (entries []entry, err error) {
	for i, source := range slices.Concat(change.Allow, change.Deny) {
		networks := []netip.Prefix{parseNetwork(source)}
		if !networks[0].IsValid() && !slices.Contains([]string{"*", "all", "any"}, strings.ToLower(source)) {
			g, err := c.GuestIn(ctx, r, source)
			if err != nil {
				return nil, fmt.Errorf("%w Give an address, a network, a guest or *", err)
			}
			addresses, doubt := c.KnownAddresses(ctx, g)
			networks = lo.FilterMap(addresses, func(a reader.Address, _ int) (netip.Prefix, bool) { return single(a.Addr), a.Inner == "" })
			if len(networks) == 0 {
				return nil, fmt.Errorf("the address of %s is not known (%s): give the address itself", g, cmp.Or(doubt, "it is stopped, or has none"))
			}
			p.Warn("The rule names the present address of %s, and does not follow it to another.", g)
		}
		for _, network := range networks {
			entries = append(entries, entry{network, i < len(change.Allow)})
		}
	}
	if entries = lo.Uniq(entries); len(entries) > 50 || len(lo.UniqBy(entries, entry.who)) < len(entries) {
		return nil, tool.BadArgument("allow and deny may name 50 sources at most, and none in both.")
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return b.Source.Bits() - a.Source.Bits() })
	return lo.Ternary(len(entries) == 0, nil, entries), nil
}

type update struct {
	dc *datacenter
	*host
	c       *reader.View
	p       *plan.Builder
	service Service
}

func (u update) path() string {
	return lo.Ternary(u.isNode, "/nodes/"+u.node, u.guest.Path()) + "/firewall"
}

func (u update) filtered() bool {
	return u.dc.on && u.on && (u.isNode || lo.EveryBy(u.ports, func(p port) bool { return p.filtered }))
}

func (u update) remove(ctx context.Context, positions []int) error {
	positions = slices.Compact(slices.Sorted(slices.Values(positions)))
	for _, pos := range slices.Backward(positions) {
		if pos < 0 || pos >= len(u.rules) {
			return fmt.Errorf("%s has no rule %d: it has %s, counted from 0", u.name, pos, text.Count(len(u.rules), "rule"))
		}
		r := u.rules[pos]
		narrow := r.Action == "ACCEPT" && r.Macro == "" && portNumber(r.DPort) > 0 && !Service{r.Proto, portNumber(r.DPort)}.vital()
		if u.isNode && u.filtered() && InForce(r) && r.Action != "DROP" && r.Action != "REJECT" && !narrow {
			return fmt.Errorf("rule %d of %s (%s) may be what lets you, this server or the other nodes in, so it is not removed here", pos, u.name, describe(r))
		}
		var params proxmoxapi.QemuFirewallRulesItemDeleteParams
		if u.p.Len() == 0 { // the later ones follow from our own steps
			params.Digest = lo.EmptyableToPtr(r.Digest)
		}
		if err := proxmoxapi.Send(ctx, u.p.Step("remove rule %d (%s)", pos, describe(r)), http.MethodDelete, u.path()+"/rules/{pos}", params, pos); err != nil {
			return err
		}
		u.rules = slices.Delete(slices.Clone(u.rules), pos, pos+1)
	}
	u.p.Summary("Remove %s from the firewall of %s", text.Count(len(positions), "rule"), u.name)
	return nil
}

// add puts the rules at the top, where Proxmox puts every new one.
func (u update) add(ctx context.Context, entries []entry, denies bool) error {
	rules := lo.Map(entries, func(e entry, _ int) proxmoxapi.FirewallRule { return e.rule(u.service) })
	if u.isNode && denies && !u.filtered() {
		rules = append(rules, proxmoxapi.FirewallRule{Type: "in", Action: "ACCEPT"}, proxmoxapi.FirewallRule{Type: "out", Action: "ACCEPT"})
		u.p.Warn("Two more rules accept all other traffic of %s, as now, so that nobody is locked out. They come before its older rules and the datacenter's.", u.name)
	}
	if slices.EqualFunc(rules, lo.Slice(u.rules, 0, len(rules)), func(a, b proxmoxapi.FirewallRule) bool { return InForce(b) && describe(a) == describe(b) }) {
		return nil
	}
	for _, r := range slices.Backward(rules) {
		if err := proxmoxapi.Send(ctx, u.p.Step("add the rule %s", describe(r)), http.MethodPost, u.path()+"/rules", proxmoxapi.QemuFirewallRulesPostParams{
			Type: r.Type, Action: r.Action, Enable: new(int64(1)),
			Source: lo.EmptyableToPtr(r.Source), Proto: lo.EmptyableToPtr(r.Proto), DPort: lo.EmptyableToPtr(r.DPort), Macro: lo.EmptyableToPtr(r.Macro),
		}); err != nil {
			return err
		}
	}
	return nil
}

type wanted struct {
	Target  string
	Service Service
	Entries []entry
}

// enforced tries an address of each source, on every interface and for both IP versions.
var enforced = ops.Condition("firewall-enforced", func(ctx context.Context, c *reader.View, w wanted, _ *plan.Result) (bool, error) {
	r, err := c.Resources(ctx)
	dc, dcErr := readDatacenter(ctx, c)
	if err = cmp.Or(err, dcErr); err != nil {
		return false, err
	}
	target, err := dc.find(ctx, c, r, w.Target)
	if err != nil {
		return false, err
	}
	samples := []netip.Addr{netip.MustParseAddr("203.0.113.254"), netip.MustParseAddr("2001:db8:ffff::1")}
	for _, e := range w.Entries {
		samples = append(samples, e.Source.Addr(), lastOf(e.Source))
	}
	for _, sample := range lo.Compact(samples) {
		e, covered := lo.Find(w.Entries, func(e entry) bool { return !e.Source.IsValid() || e.Source.Contains(sample) })
		for _, via := range target.ports {
			f := flow{from: single(sample), v6: sample.Is6(), Service: cmp.Or(w.Service, Service{"tcp", 1})}
			if v := dc.filter(target.host, via, "in", f, false); covered && v.passes != is(e.Accepts) && !strings.Contains(v.why, "blacklist") {
				return false, fmt.Errorf("the rules are stored, but for %s on %s the answer is %q: %s. A change to a NIC may be waiting for a restart", sample, via.name, outcomeWords[v.passes], v.why)
			}
		}
	}
	return true, nil
})
