package create

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// bridgeOn returns the bridge for the guest's first NIC: the one asked for, or
// that of its template, or the node's usual one.
func (c *creation) bridgeOn(ctx context.Context, node, inherited string) (proxmoxapi.NetworkInterface, error) {
	const usual = "vmbr0"
	wanted := cmp.Or(c.Bridge, inherited)
	bridges, err := c.view.API.NodeNetworkGet(ctx, node, proxmoxapi.NodeNetworkGetParams{Type: new("any_bridge")})
	if err != nil || len(bridges) == 0 { // the token may not see them, so Proxmox must judge
		return proxmoxapi.NetworkInterface{Iface: cmp.Or(wanted, usual)}, ctx.Err()
	}
	slices.SortFunc(bridges, func(a, b proxmoxapi.NetworkInterface) int { return cmp.Compare(a.Iface, b.Iface) })
	var names []string
	for _, b := range bridges {
		if b.Iface == cmp.Or(wanted, usual) {
			return b, nil
		}
		names = append(names, b.Iface)
	}
	if wanted == "" && len(bridges) == 1 {
		return bridges[0], nil
	}
	return proxmoxapi.NetworkInterface{}, fmt.Errorf("%s has no bridge %q that the token may use. Give bridge as one of: %s",
		node, text.Shorten(cmp.Or(wanted, usual), 40), text.Some(names, 20))
}

// addressing returns the first NIC's addresses. A fixed one that was inherited
// gives way to DHCP, since every clone would have it.
func (c *creation) addressing(config proxmoxapi.QemuIPConfig, bridge proxmoxapi.NetworkInterface, vlan *int64) proxmoxapi.QemuIPConfig {
	if fixed, err := netip.ParsePrefix(config.IP6); err == nil && !c.address.Addr().Is6() {
		c.plan.Note("It takes its IPv6 address from the network, not the template's %s.", fixed)
		config.IP6, config.GW6 = "auto", ""
	}
	if fixed, err := netip.ParsePrefix(config.IP); err == nil && !c.address.Addr().Is4() && c.IP == "" {
		c.plan.Note("It uses DHCP, not the template's fixed address %s.", fixed)
	}
	known := []string{config.GW, config.GW6}
	if vlan == nil {
		known = append(known, bridge.Gateway, bridge.Gateway6)
	}
	if config.IP != "manual" || c.IP != "" {
		config.IP, config.GW = "dhcp", ""
	}
	if !c.address.IsValid() {
		return config
	}

	c.fixedAddress = c.address.Addr().String()
	gateway := c.Gateway
	for _, candidate := range known {
		if a, err := netip.ParseAddr(candidate); gateway == "" && err == nil && c.address.Contains(a) {
			gateway = candidate
			c.plan.Note("Its gateway is %s, the one known for that network.", gateway)
		}
	}
	if gateway == "" {
		c.plan.Note("It has no gateway, so it reaches only its own network.")
	}
	if c.address.Addr().Is4() {
		config.IP, config.GW = c.address.String(), gateway
	} else {
		config.IP6, config.GW6 = c.address.String(), gateway
	}
	return config
}

// containerNIC is [creation.addressing] for a container, whose NIC holds its addresses.
func (c *creation) containerNIC(nic proxmoxapi.LXCNet, bridge proxmoxapi.NetworkInterface) map[int]proxmoxapi.LXCNet {
	nic.Name, nic.Bridge, nic.Tag = cmp.Or(nic.Name, "eth0"), bridge.Iface, cmp.Or(lo.EmptyableToPtr(c.VLAN), nic.Tag)
	nic.MAC = "" // the template's: Proxmox makes a new one
	ip := c.addressing(proxmoxapi.QemuIPConfig{IP: nic.IP, GW: nic.GW, IP6: nic.IP6, GW6: nic.GW6}, bridge, nic.Tag)
	nic.IP, nic.GW, nic.IP6, nic.GW6 = ip.IP, ip.GW, ip.IP6, ip.GW6
	return map[int]proxmoxapi.LXCNet{0: nic}
}
