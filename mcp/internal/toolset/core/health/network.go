package health

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/firewall"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

var networkChecks = []Check{
	{"network-staged", Warning, "A node has network changes that are not applied, and that its next boot applies unseen",
		"Apply or revert them under System > Network, with its console at hand.", func(f *facts) []string {
			return each(f.nodes, func(n node) []string { return when(n.staged, "%s", n.name) })
		}},
	{"network-no-autostart", Warning, "A bridge that guests use does not come up at boot", "Set its Autostart under System > Network.", func(f *facts) []string {
		return perNode(func(n node) []string {
			return each(n.interfaces, func(i proxmoxapi.NetworkInterface) []string {
				used := slices.ContainsFunc(f.guests, func(g guest) bool { return g.Node == n.name && slices.Contains(g.config.Bridges(), i.Iface) })
				return when(used && i.Type == "bridge" && !lo.FromPtr(i.Autostart), "%s", i.Iface)
			})
		})(f)
	}},
	{"guest-bridge-missing", Warning, "A guest cannot start on a node that it is on or that HA may move it to, for lack of its bridge",
		"Add the bridge there, change the NIC with guest_update, or keep it off that node by a strict HA rule.", perGuest(func(f *facts, g guest) []string {
			return each(f.nodes, func(n node) []string {
				return each(g.config.Bridges(), func(bridge string) []string {
					// A VNet is in no node's list, so only what is surely a bridge counts.
					known := strings.HasPrefix(bridge, "vmbr") || slices.ContainsFunc(f.nodes, func(other node) bool { return other.has(bridge) })
					return when(known && !g.Template && n.interfaces != nil && (n.name == g.Node || g.UnderHA()) && !n.has(bridge), "%s on %s", bridge, n.name)
				})
			})
		})},
	{"corosync-one-link", Info, "HA rests on one corosync link, and a node that loses it reboots", "Add a second link on another network to corosync.conf.", func(f *facts) []string {
		return each(f.members, func(m proxmoxapi.CorosyncNode) []string {
			links := lo.Compact([]string{m.Ring0Addr, m.Ring1Addr, m.Ring2Addr, m.Ring3Addr, m.Ring4Addr, m.Ring5Addr, m.Ring6Addr, m.Ring7Addr})
			return when(len(links) == 1, "%s", cmp.Or(m.Node, m.Name))
		})
	}},
	{"firewall-bypassed", Warning, "A guest's firewall is on, but a NIC bypasses it", "Set firewall=1 on the NIC with guest_update.", perGuest(func(_ *facts, g guest) []string {
		return lo.Ternary(g.firewalled, firewall.UnfilteredNICs(g.config), nil)
	})},
	{"firewall-open", Warning, "A rule of the datacenter lets anybody reach every port of the nodes", "Give it a source or a port, or remove it.", func(f *facts) []string {
		return each(f.firewallRules, func(r proxmoxapi.FirewallRule) []string {
			return when(firewall.InForce(r) && r.Type == "in" && r.Action == "ACCEPT" && r.Source+r.Dest+r.Proto+r.Macro+r.Iface == "", "rule %d", lo.FromPtr(r.Pos))
		})
	}},
}

func (f *facts) filters() bool { return f.firewall != nil && lo.FromPtr(f.firewall.Enable) != 0 }

func (n node) has(iface string) bool {
	return slices.ContainsFunc(n.interfaces, func(i proxmoxapi.NetworkInterface) bool { return i.Iface == iface })
}

func (n *node) readNetwork(ctx context.Context, c *reader.View, f *facts) error {
	reply, err := c.Facts().Read(ctx, "/nodes/"+n.name+"/network", nil)
	if n.staged = reply.Changes != ""; err != nil {
		return err
	}
	if !f.grants.Below("/sdn", "SDN.Audit") && !f.grants.Below("/sdn", "SDN.Use") {
		return errors.New("needs SDN.Audit") // or its bridges are left out without a word
	}
	return json.Unmarshal(reply.Data, &n.interfaces)
}

func (f *facts) readGuestFirewalls(ctx context.Context, c *reader.View) {
	reader.Each(ctx, lo.ToSlicePtr(f.guests), func(ctx context.Context, g *guest) (bool, error) {
		if f.filters() && !g.Template && len(firewall.UnfilteredNICs(g.config)) > 0 {
			options, err := firewall.GuestOptions(ctx, c, g.Guest)
			g.firewalled = !f.gaps.failed("firewall", g.Short(), err) && lo.FromPtr(options.Enable)
		}
		return true, nil
	})
}
