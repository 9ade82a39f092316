package mcps

import (
	"context"

	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

func offerSDNVNets() {
	offer("sdn",
		read("list_sdn_vnets", "SDN VNets", "List the virtual networks that guests can use as bridges.", onCluster((*api.Client).ClusterSDNVNetsGet)),
		getSDN("VNet", (*api.Client).ClusterSDNVNetsItemGet),
		editSDN("create_sdn_vnet", "Create SDN VNet", "Create a virtual network in a zone.", createVNet),
		editSDN("update_sdn_vnet", "Update SDN VNet", "Change a virtual network.", updateVNet),
		deleteSDN("VNet", "that has no subnets", (*api.Client).ClusterSDNVNetsItemDelete),
	)
}

type vnetSettings struct {
	VLANAware *bool   `json:"vlanaware,omitempty" jsonschema_description:"Let guests use VLAN tags inside it."`
	Alias     *string `json:"alias,omitempty" jsonschema_description:"A longer name, for display."`
	Comment   *string `json:"comment,omitempty" jsonschema_description:"Refused: use alias."`
}

type createVNetIn struct {
	Name slug   `json:"name" jsonschema_description:"Name of the new VNet: 2 to 8 letters and digits, starting with a letter."`
	Zone string `json:"zone" jsonschema_description:"Zone that it belongs to."`
	Tag  *int64 `json:"tag,omitempty" jsonschema:"minimum=1,maximum=4094" jsonschema_description:"VLAN or VXLAN ID. vlan, vxlan and evpn zones need one, and simple zones take none."`
	vnetSettings
}

type updateVNetIn struct {
	sdnRef
	Tag *int64 `json:"tag,omitempty" jsonschema_description:"VLAN or VXLAN ID."`
	vnetSettings
	removals
}

var errVNetComment = noEquivalent("comment", "describe a VNet with alias")

func createVNet(ctx context.Context, c *api.Client, in createVNetIn) error {
	if in.Comment != nil {
		return errVNetComment
	}
	return c.ClusterSDNVNetsPost(ctx, api.ClusterSDNVNetsPostParams{VNet: string(in.Name), Zone: in.Zone, Tag: in.Tag, VLANAware: in.VLANAware, Alias: in.Alias})
}

func updateVNet(ctx context.Context, c *api.Client, in updateVNetIn) error {
	if in.Comment != nil {
		return errVNetComment
	}
	params := api.ClusterSDNVNetsItemPutParams{Tag: in.Tag, VLANAware: in.VLANAware, Alias: in.Alias, Delete: in.dashed()}
	if err := someSetting(params); err != nil {
		return err
	}
	return c.ClusterSDNVNetsItemPut(ctx, in.Name, params)
}
