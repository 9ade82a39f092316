package nandi

import (
	"cmp"
	"context"
	"slices"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerNetwork() {
	const staged = " The edit is only staged unless apply is set."
	offer("network",
		list("pve_list_networks", "List a node's interfaces", "List a node's network interfaces, and any edits that are not applied yet.", allOnNode((*api.Client).NodeNetworkGet)),
		list("pve_list_node_bridges", "List a node's bridges", "List a node's Linux and Open vSwitch bridges.", interfacesOf("bridge", "OVSBridge")),
		list("pve_list_node_bonds", "List a node's bonds", "List a node's Linux and Open vSwitch bonds.", interfacesOf("bond", "OVSBond")),
		list("pve_list_node_physical_nics", "List a node's NICs", "List a node's physical network cards.", interfacesOf("eth", "OVSPort")),
		read("pve_get_network", "Show an interface", "Show the settings of one network interface of a node.", networkInterface),
		planned("pve_create_network", "Add an interface", "Add a bridge, bond or VLAN to a node."+staged, createInterface).risk(safety.High),
		planned("pve_update_network", "Change an interface", "Change a network interface of a node. What is not given stays."+staged, updateInterface).risk(safety.High).gated(),
		planned("pve_delete_network", "Remove an interface", "Remove a network interface from a node."+staged, deleteInterface).risk(safety.Destructive).gated(),
	)
}

func interfacesOf(types ...string) typedCall[nodeListIn, []api.NetworkInterface] {
	return where(allOnNode((*api.Client).NodeNetworkGet), func(i api.NetworkInterface) bool { return slices.Contains(types, i.Type) })
}

type interfaceIn struct {
	nodeIn
	Iface string `json:"iface" jsonschema_description:"Name of the interface, such as vmbr1, bond0 or vmbr0.20."`
}

func (in interfaceIn) String() string { return in.Iface + " on " + in.Node }

func networkInterface(ctx context.Context, c *api.Client, in interfaceIn) (api.NetworkInterface, error) {
	return c.NodeNetworkItemGet(ctx, in.Node, in.Iface)
}

type networkEditIn struct {
	interfaceIn
	Apply *flag `json:"apply,omitempty" jsonschema_description:"1 then applies all staged edits of the node, also those of others, and returns that task's UPID."`
}

// finish follows the edit that was just recorded with the step that applies it, if that is wanted.
func (in networkEditIn) finish(ctx context.Context, p *plan.Builder, editErr error) error {
	switch {
	case editErr != nil:
		return editErr
	case !in.Apply.or(false):
		p.Note("The edit is staged. It takes effect when the node's network is next applied, or at its next boot.")
		return nil
	}
	return errorOf(p.Step("Edit %s and apply the network", in).NodeNetworkPut(ctx, in.Node))
}

type interfaceSettings struct {
	Autostart   *flag   `json:"autostart,omitempty" jsonschema_description:"1 brings it up at boot."`
	Comments    *string `json:"comments,omitempty" jsonschema_description:"Notes to keep with it."`
	CIDR        *string `json:"cidr,omitempty" jsonschema_description:"IPv4 address with its prefix, such as 192.0.2.10/24."`
	Gateway     *string `json:"gateway,omitempty" jsonschema_description:"IPv4 default gateway. A node has only one."`
	BridgePorts *string `json:"bridge_ports,omitempty" jsonschema_description:"Interfaces in a bridge, separated by spaces."`
	Slaves      *string `json:"slaves,omitempty" jsonschema_description:"Interfaces in a bond, separated by spaces."`
	BondMode    *string `json:"bond_mode,omitempty" jsonschema_description:"Such as active-backup or 802.3ad."`
}

type newInterfaceIn struct {
	networkEditIn
	Type string `json:"type" jsonschema_description:"Such as bridge, bond or vlan."`
	interfaceSettings
}

func createInterface(ctx context.Context, _ *reader.View, p *plan.Builder, in newInterfaceIn) error {
	return in.finish(ctx, p, p.API.NodeNetworkPost(ctx, in.Node, api.NodeNetworkPostParams{
		Iface: in.Iface, Type: in.Type, Autostart: in.Autostart.bool(), Comments: in.Comments,
		CIDR: in.CIDR, Gateway: in.Gateway, BridgePorts: in.BridgePorts, Slaves: in.Slaves, BondMode: in.BondMode,
	}))
}

type updateInterfaceIn struct {
	networkEditIn
	interfaceSettings
}

// updateInterface repeats the type, which Proxmox requires, and the addresses, which it would otherwise drop.
func updateInterface(ctx context.Context, c *reader.View, p *plan.Builder, in updateInterfaceIn) error {
	if in.Apply.or(false) && in.interfaceSettings == (interfaceSettings{}) {
		return errorOf(p.Step("Apply the network of %s", in.Node).NodeNetworkPut(ctx, in.Node))
	}
	if err := needsOne(in.interfaceSettings); err != nil {
		return err
	}
	now, err := networkInterface(ctx, c.API, in.interfaceIn)
	if err != nil {
		return err
	}
	if in.CIDR != nil {
		now.Method = "static"
	}
	for _, method := range []string{now.Method, now.Method6} {
		if !slices.Contains([]string{"", "static", "manual"}, method) {
			return fail(codeInputRejected, "Edit /etc/network/interfaces on the node instead.",
				"%s gets its address by %s, which any edit through the API would switch off. Nothing was changed.", in.interfaceIn, method)
		}
	}
	return in.finish(ctx, p, p.API.NodeNetworkItemPut(ctx, in.Node, in.Iface, api.NodeNetworkItemPutParams{
		Type: now.Type, CIDR: cmp.Or(in.CIDR, lo.EmptyableToPtr(now.CIDR)), CIDR6: lo.EmptyableToPtr(now.CIDR6), Autostart: in.Autostart.bool(), Comments: in.Comments,
		Gateway: in.Gateway, BridgePorts: in.BridgePorts, Slaves: in.Slaves, BondMode: in.BondMode,
	}))
}

func deleteInterface(ctx context.Context, _ *reader.View, p *plan.Builder, in networkEditIn) error {
	return in.finish(ctx, p, p.API.NodeNetworkItemDelete(ctx, in.Node, in.Iface))
}
