package firewall

import (
	"cmp"
	"context"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A wall is what the datacenter, a node and a guest each have.
type wall struct {
	names
	on       bool
	policies map[string]string // by direction
	rules    []proxmoxapi.FirewallRule
}

type datacenter struct {
	wall
	groups   map[string][]proxmoxapi.FirewallRule
	forwards bool // it has a rule or a policy for forwarded traffic
}

// A host is a guest or a node.
type host struct {
	wall
	name, node string
	isNode     bool
	ports      []port

	guest                    reader.Guest
	dhcp, ipFilter, forwards bool
	localNetwork             string // of a node
}

// A port is an interface with one of its addresses, which is invalid if none is known.
type port struct {
	name    string
	address netip.Prefix // with the length of its network on a node

	filtered, down bool     // of a guest's NIC
	fixed          []string // a container's own addresses
	gateway        bool     // of a node
}

func forwarding(rules []proxmoxapi.FirewallRule) bool {
	return slices.ContainsFunc(rules, func(r proxmoxapi.FirewallRule) bool { return r.Type == "forward" && InForce(r) })
}

func readDatacenter(ctx context.Context, c *reader.View) (*datacenter, error) {
	options, err := c.API.ClusterFirewallOptionsGet(ctx)
	dc := &datacenter{groups: map[string][]proxmoxapi.FirewallRule{}}
	if err == nil {
		dc.wall, err = readWall(ctx, c, "/cluster", true)
	}
	if err != nil {
		return nil, err
	}
	dc.on, dc.policies = lo.FromPtr(options.Enable) != 0, map[string]string{"in": options.PolicyIn, "out": options.PolicyOut}
	dc.forwards = options.PolicyForward == "DROP" || forwarding(dc.rules)
	groups, err := c.API.ClusterFirewallGroupsGet(ctx)
	for i, answer := range reader.Each(ctx, groups, func(ctx context.Context, g proxmoxapi.ClusterFirewallGroupsGetEntry) ([]proxmoxapi.FirewallRule, error) {
		return c.API.ClusterFirewallGroupsItemGet(ctx, g.Group)
	}) {
		dc.groups[groups[i].Group], err = answer.Value, cmp.Or(err, answer.Err)
	}
	return dc, err
}

// readWall reads the lists, which have the same shape below the datacenter, a node and both kinds of guest.
func readWall(ctx context.Context, c *reader.View, at string, hasNames bool) (w wall, err error) {
	at += "/firewall"
	if w.rules, err = proxmoxapi.Call[[]proxmoxapi.FirewallRule](ctx, c.API, http.MethodGet, at+"/rules", nil); err != nil || !hasNames {
		return w, err
	}
	aliases, aliasErr := proxmoxapi.Call[[]proxmoxapi.FirewallAlias](ctx, c.API, http.MethodGet, at+"/aliases", nil)
	sets, err := proxmoxapi.Call[[]proxmoxapi.FirewallIPSet](ctx, c.API, http.MethodGet, at+"/ipset", nil)
	w.aliases = lo.SliceToMap(aliases, func(a proxmoxapi.FirewallAlias) (string, string) { return strings.ToLower(a.Name), a.CIDR })
	w.sets = map[string][]proxmoxapi.FirewallIPSetEntry{}
	for i, answer := range reader.Each(ctx, sets, func(ctx context.Context, s proxmoxapi.FirewallIPSet) ([]proxmoxapi.FirewallIPSetEntry, error) {
		return proxmoxapi.Call[[]proxmoxapi.FirewallIPSetEntry](ctx, c.API, http.MethodGet, at+"/ipset/{name}", nil, s.Name)
	}) {
		w.sets[sets[i].Name], err = answer.Value, cmp.Or(err, answer.Err)
	}
	return w, cmp.Or(aliasErr, err)
}

// GuestOptions reads the firewall options of a VM or a container.
func GuestOptions(ctx context.Context, c *reader.View, g reader.Guest) (proxmoxapi.GuestFirewallOptions, error) {
	return reader.ByKind(ctx, g, c.API.QemuFirewallOptionsGet, c.API.LXCFirewallOptionsGet)
}

func (dc *datacenter) readGuest(ctx context.Context, c *reader.View, g reader.Guest) (*host, error) {
	h := &host{name: g.String(), node: g.Node, guest: g}
	if err := g.Reachable(); err != nil {
		return nil, err
	}
	options, optionsErr := GuestOptions(ctx, c, g)
	config, configErr := c.CurrentConfig(ctx, g)
	var err error
	if h.wall, err = readWall(ctx, c, g.Path(), true); cmp.Or(optionsErr, configErr, err) != nil {
		return nil, cmp.Or(optionsErr, configErr, err)
	}
	h.on, h.dhcp, h.ipFilter = lo.FromPtr(options.Enable), lo.FromPtrOr(options.DHCP, true), lo.FromPtr(options.IPFilter)
	h.policies = map[string]string{"in": options.PolicyIn, "out": options.PolicyOut}
	if node, _ := c.API.NodeFirewallOptionsGet(ctx, g.Node); lo.FromPtr(node.NFTables) { // unread, it has the default
		rules, _ := c.API.NodeFirewallRulesGet(ctx, g.Node)
		h.forwards = dc.forwards || forwarding(rules)
	}
	var inside []proxmoxapi.AgentInterface
	if g.Status != reader.Stopped {
		inside, _ = c.API.GuestAt(g.Node, string(g.Kind), g.VMID).Interfaces(ctx) // without them, the fixed addresses count
	}
	for _, name := range config.NICs() {
		h.ports = append(h.ports, nicPorts(name, config, inside, g.Kind)...)
	}
	return h, nil
}

// UnfilteredNICs names those of a config that pass by the firewall.
func UnfilteredNICs(config reader.Values) []string {
	return lo.Reject(config.NICs(), func(name string, _ int) bool { return lo.FromPtr(nicOf(config[name]).Firewall) })
}

// nicOf reads both kinds as one type, since the keys that matter here are the same.
func nicOf(value string) (nic proxmoxapi.LXCNet) {
	_ = nic.UnmarshalText([]byte(value)) // Proxmox has checked it
	return nic
}

func nicPorts(name string, config reader.Values, inside []proxmoxapi.AgentInterface, kind reader.Kind) (ports []port) {
	nic := nicOf(config[name])
	p := port{name: name, filtered: lo.FromPtr(nic.Firewall), down: lo.FromPtr(nic.LinkDown)}
	fixed := reader.FixedAddresses(config[name] + "," + config["ipconfig"+name[3:]])
	if kind == reader.Container {
		p.fixed = fixed
	}
	own := lo.Filter(inside, func(i proxmoxapi.AgentInterface, _ int) bool {
		return i.HardwareAddress != "" && strings.Contains(strings.ToLower(config[name]), strings.ToLower(i.HardwareAddress))
	})
	reported := lo.Map(proxmoxapi.AddressesOf(own, nil), func(a proxmoxapi.Address, _ int) string { return a.Addr.String() })
	for _, address := range lo.CoalesceSliceOrEmpty(reported, fixed, []string{""}) {
		p.address = parseNetwork(address)
		ports = append(ports, p)
	}
	return ports
}

func readNode(ctx context.Context, c *reader.View, name string) (h *host, err error) {
	h = &host{name: name, node: name, isNode: true}
	options, optionsErr := c.API.NodeFirewallOptionsGet(ctx, name)
	interfaces, networkErr := c.API.NodeNetworkGet(ctx, name)
	members, statusErr := c.API.ClusterStatusGet(ctx)
	if h.wall, err = readWall(ctx, c, "/nodes/"+name, false); cmp.Or(optionsErr, networkErr, statusErr, err) != nil {
		return nil, cmp.Or(optionsErr, networkErr, statusErr, err)
	}
	h.on = lo.FromPtrOr(options.Enable, true)
	self, _ := lo.Find(members, func(m proxmoxapi.ClusterStatusEntry) bool { return m.Type == "node" && m.Name == name })
	for _, i := range interfaces {
		for cidr, gateway := range map[string]string{i.CIDR: i.Gateway, i.CIDR6: i.Gateway6} {
			if address, err := netip.ParsePrefix(cidr); err == nil {
				h.ports = append(h.ports, port{name: i.Iface, address: address, gateway: gateway != ""})
				if address.Addr().String() == self.IP {
					h.localNetwork = address.Masked().String()
				}
			}
		}
	}
	slices.SortFunc(h.ports, func(a, b port) int { return a.address.Addr().Compare(b.address.Addr()) })
	if h.ports == nil { // as with DHCP
		h.ports = []port{{address: parseNetwork(self.IP)}}
	}
	return h, nil
}

// interfaceTo returns the interface by which a node reaches a peer, or nothing if that is not known.
func (h *host) interfaceTo(peer netip.Prefix, via port) string {
	if !peer.IsValid() {
		return ""
	}
	route, near := lo.Find(h.ports, func(p port) bool { return p.address.Contains(peer.Addr()) })
	if !near {
		route, _ = lo.Find(h.ports, func(p port) bool { return p.gateway && p.address.Addr().Is6() == via.address.Addr().Is6() })
	}
	return route.name
}
