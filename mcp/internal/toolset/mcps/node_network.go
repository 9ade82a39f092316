package mcps

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerNodeNetwork() {
	const reload = "reload_node_network"
	offer("network",
		read("list_node_network", "Network interfaces", "List a node's network interfaces, as they will be once pending edits are applied.", onNode((*api.Client).NodeNetworkGet)),
		staged(reload, "create_node_network", "Create interface", "Add a bridge, bond, VLAN or other interface to a node.", createInterface).gated(),
		staged(reload, "update_node_network", "Update interface", "Change an interface of a node. Settings that are left out stay.", updateInterface).gated(),
		staged(reload, "delete_node_network", "Delete interface", "Remove an interface of a node.",
			func(ctx context.Context, _ *reader.View, p *plan.Builder, in interfaceRef) error {
				return p.API.NodeNetworkItemDelete(ctx, in.Node, in.Iface)
			}).risk(safety.Destructive).gated(),
		planned(reload, "Apply network edits", "Apply all of a node's pending network edits, whoever made them. A mistake can cut the node off.",
			func(ctx context.Context, _ *reader.View, p *plan.Builder, in node) error {
				answerWithTask(p, map[string]any{"node": in.Node})
				_, err := p.API.NodeNetworkPut(ctx, in.Node)
				return err
			}).risk(safety.High),
	)
}

type interfaceRef struct {
	node
	Iface string `json:"iface" jsonschema_description:"Name of the interface, such as vmbr1 or bond0."`
}

type interfaceSettings struct {
	Address     string  `json:"address,omitempty" jsonschema_description:"IPv4 or IPv6 address, alone or with its prefix length as in 192.0.2.10/24."`
	Netmask     string  `json:"netmask,omitempty" jsonschema_description:"Such as 255.255.255.0 or 24."`
	Gateway     string  `json:"gateway,omitempty" jsonschema_description:"Default gateway. A node has one for IPv4 and one for IPv6."`
	BridgePorts *string `json:"bridge_ports,omitempty" jsonschema_description:"Ports of a bridge, separated by spaces."`
	Comments    *string `json:"comments,omitempty" jsonschema_description:"Free text."`
}

type createInterfaceIn struct {
	interfaceRef
	Type string `json:"type,omitempty" jsonschema:"enum=bond,enum=bridge,enum=vlan,enum=eth,enum=alias,enum=OVSBridge,enum=OVSBond,enum=OVSPort,enum=OVSIntPort,default=bridge" jsonschema_description:"Kind of interface."`
	interfaceSettings
	BondMode      string  `json:"bond_mode,omitempty" jsonschema:"enum=balance-rr,enum=active-backup,enum=balance-xor,enum=broadcast,enum=802.3ad,enum=balance-tlb,enum=balance-alb" jsonschema_description:"How a bond uses its members."`
	Slaves        *string `json:"slaves,omitempty" jsonschema_description:"Members of a bond, separated by spaces."`
	Autostart     *bool   `json:"autostart,omitempty" jsonschema:"default=true" jsonschema_description:"Bring it up at boot."`
	VLANID        *int64  `json:"vlan_id,omitempty" jsonschema:"minimum=1,maximum=4094" jsonschema_description:"Tag of a VLAN."`
	VLANRawDevice *string `json:"vlan_raw_device,omitempty" jsonschema_description:"Interface that carries the VLAN."`
	OVSBridge     *string `json:"ovs_bridge,omitempty" jsonschema_description:"Open vSwitch bridge that an OVS port or bond belongs to."`
}

type updateInterfaceIn struct {
	interfaceRef
	interfaceSettings
	Autostart *bool `json:"autostart,omitempty" jsonschema_description:"Bring it up at boot."`
	removals
}

// addressing is an interface's addresses, each with its prefix length.
type addressing struct{ cidr, cidr6, gateway, gateway6 string }

// over lays the arguments over an interface's present addresses.
func (in interfaceSettings) over(now addressing) (addressing, error) {
	if strings.Contains(in.Gateway, ":") {
		now.gateway6 = in.Gateway
	} else {
		now.gateway = in.Gateway
	}
	if in.Address == "" && in.Netmask == "" {
		return now, nil
	}
	cidr := &now.cidr
	if strings.Contains(in.Address, ":") {
		cidr = &now.cidr6
	}
	oldAddress, oldLength, _ := strings.Cut(*cidr, "/")
	address, length, _ := strings.Cut(in.Address, "/")
	if length != "" && in.Netmask != "" && length != prefixLength(in.Netmask) {
		return now, tool.BadArgument("netmask contradicts the prefix length in address.")
	}
	*cidr = cmp.Or(address, oldAddress) + "/" + cmp.Or(length, prefixLength(in.Netmask), oldLength)
	if _, err := netip.ParsePrefix(*cidr); err != nil {
		return now, tool.BadArgument("address and netmask must make a whole address, as in 192.0.2.10 with 255.255.255.0, or 192.0.2.10/24.")
	}
	return now, nil
}

// prefixLength turns 255.255.255.0 into 24, and leaves anything else as it is.
func prefixLength(netmask string) string {
	if ones, bits := net.IPMask(net.ParseIP(netmask).To4()).Size(); bits > 0 {
		return strconv.Itoa(ones)
	}
	return netmask
}

func createInterface(ctx context.Context, _ *reader.View, p *plan.Builder, in createInterfaceIn) error {
	ip, err := in.over(addressing{})
	if err != nil {
		return err
	}
	params := api.NodeNetworkPostParams{
		Iface: in.Iface, Type: cmp.Or(in.Type, "bridge"), Autostart: new(lo.FromPtrOr(in.Autostart, true)), Comments: in.Comments,
		CIDR: lo.EmptyableToPtr(ip.cidr), CIDR6: lo.EmptyableToPtr(ip.cidr6), Gateway: lo.EmptyableToPtr(ip.gateway), Gateway6: lo.EmptyableToPtr(ip.gateway6),
		BridgePorts: in.BridgePorts, BondMode: lo.EmptyableToPtr(in.BondMode), Slaves: in.Slaves,
		VLANID: in.VLANID, VLANRawDevice: in.VLANRawDevice, OVSBridge: in.OVSBridge,
	}
	switch in.Type { // Open vSwitch has its own names for members
	case "OVSBridge":
		params.OVSPorts, params.BridgePorts = in.BridgePorts, nil
	case "OVSBond":
		params.OVSBonds, params.Slaves = in.Slaves, nil
		err = needs(in.Type, need{"ovs_bridge", lo.FromPtr(in.OVSBridge)}, need{"slaves", lo.FromPtr(in.Slaves)})
	case "OVSPort", "OVSIntPort":
		params.OVSTag, params.VLANID = in.VLANID, nil
		err = needs(in.Type, need{"ovs_bridge", lo.FromPtr(in.OVSBridge)})
	}
	if err != nil {
		return err
	}
	return p.API.NodeNetworkPost(ctx, in.Node, params)
}

// updateInterface sends the present addresses too: Proxmox takes an update
// without them to mean that the interface has none.
func updateInterface(ctx context.Context, c *reader.View, p *plan.Builder, in updateInterfaceIn) error {
	if in.interfaceSettings == (interfaceSettings{}) && in.Autostart == nil && len(in.Delete) == 0 {
		return errNoSettings
	}
	now, err := c.API.NodeNetworkItemGet(ctx, in.Node, in.Iface)
	if err != nil {
		return err
	}
	removed := in.renamed(map[string]string{
		"address": "cidr", "netmask": "cidr", "address6": "cidr6", "netmask6": "cidr6", "vlan_id": "vlan-id", "vlan_raw_device": "vlan-raw-device",
	})
	drops, drops6 := slices.Contains(removed.Delete, "cidr"), slices.Contains(removed.Delete, "cidr6")
	var kept addressing
	if !drops {
		kept.cidr = now.CIDR
	}
	if !drops6 {
		kept.cidr6 = now.CIDR6
	}
	ip, err := in.over(kept)
	switch {
	case err != nil:
		return err
	case ip.cidr == "" && !drops && isAutomatic(now.Method):
		return errAutomatic(in.Iface, now.Method, "address")
	case ip.cidr6 == "" && !drops6 && isAutomatic(now.Method6):
		return errAutomatic(in.Iface, now.Method6, "address6")
	}
	params := api.NodeNetworkItemPutParams{
		Type: now.Type, Autostart: in.Autostart, Comments: in.Comments, BridgePorts: in.BridgePorts, Delete: commaList(removed.Delete),
		CIDR: lo.EmptyableToPtr(ip.cidr), CIDR6: lo.EmptyableToPtr(ip.cidr6), Gateway: lo.EmptyableToPtr(ip.gateway), Gateway6: lo.EmptyableToPtr(ip.gateway6),
	}
	if now.Type == "OVSBridge" {
		params.OVSPorts, params.BridgePorts = in.BridgePorts, nil
	}
	return p.API.NodeNetworkItemPut(ctx, in.Node, in.Iface, params)
}

func isAutomatic(method string) bool { return method != "" && method != "manual" && method != "static" }

func errAutomatic(iface, method, setting string) error {
	return fmt.Errorf("%s gets its address by %s, and any update through Proxmox's API would end that. Give it an address, or list %s in delete to accept that", iface, method, setting)
}
