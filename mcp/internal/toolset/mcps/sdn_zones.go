package mcps

import (
	"cmp"
	"context"

	"github.com/samber/lo"

	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

func offerSDNZones() {
	offer("sdn",
		read("list_sdn_zones", "SDN zones", "List the SDN zones.", onCluster((*api.Client).ClusterSDNZonesGet)),
		getSDN("zone", (*api.Client).ClusterSDNZonesItemGet),
		editSDN("create_sdn_zone", "Create SDN zone", "Create a zone for VNets. vxlan needs peers, vlan needs bridge, qinq needs bridge and tag, and evpn needs controller and vrf_vxlan.", createZone).gated(),
		editSDN("update_sdn_zone", "Update SDN zone", "Change a zone.", updateZone).gated(),
		deleteSDN("zone", "that has no VNets", (*api.Client).ClusterSDNZonesItemDelete),
	)
}

type zoneSettings struct {
	Controller string `json:"controller,omitempty" jsonschema_description:"For evpn: its controller."`
	Bridge     string `json:"bridge,omitempty" jsonschema_description:"For vlan and qinq: the nodes' bridge."`
	Peers      string `json:"peers,omitempty" jsonschema_description:"For vxlan: comma list of the nodes' addresses."`
	IPAM       string `json:"ipam,omitempty" jsonschema_description:"What keeps track of addresses. The built-in one is pve."`
	DHCP       string `json:"dhcp,omitempty" jsonschema:"enum=dnsmasq" jsonschema_description:"For simple: serve DHCP on its subnets. Needs ipam."`
}

type createZoneIn struct {
	Name slug   `json:"name" jsonschema_description:"Name of the new zone: 2 to 8 letters and digits, starting with a letter."`
	Type string `json:"type,omitempty" jsonschema:"enum=evpn,enum=vxlan,enum=simple,enum=qinq,enum=vlan,default=vxlan" jsonschema_description:"How it separates its VNets."`
	zoneSettings
	MTU          *int64 `json:"mtu,omitempty" jsonschema:"minimum=1280,maximum=65535" jsonschema_description:"Largest packet, in bytes."`
	VLANProtocol string `json:"vlan_protocol,omitempty" jsonschema:"enum=802.1ad,enum=802.1q" jsonschema_description:"For qinq: protocol of the outer tag."`
	VXLANPort    *int64 `json:"vxlan_port,omitempty" jsonschema:"minimum=1,maximum=65535" jsonschema_description:"UDP port of the tunnels."`
	Tag          *int64 `json:"tag,omitempty" jsonschema:"minimum=1,maximum=4094" jsonschema_description:"For qinq: the outer tag."`
	VRFVXLAN     *int64 `json:"vrf_vxlan,omitempty" jsonschema:"minimum=1,maximum=16777215" jsonschema_description:"For evpn: VXLAN ID for routing between its VNets."`
}

type updateZoneIn struct {
	sdnRef
	zoneSettings
	MTU       *int64 `json:"mtu,omitempty" jsonschema_description:"Largest packet, in bytes."`
	VXLANPort *int64 `json:"vxlan_port,omitempty" jsonschema_description:"UDP port of the tunnels."`
	removals
}

func createZone(ctx context.Context, c *api.Client, in createZoneIn) error {
	kind, bridge := cmp.Or(in.Type, "vxlan"), need{"bridge", in.Bridge}
	required := map[string][]need{
		"vxlan": {{"peers", in.Peers}},
		"vlan":  {bridge},
		"qinq":  {bridge, {"tag", numeral(in.Tag)}},
		"evpn":  {{"controller", in.Controller}, {"vrf_vxlan", numeral(in.VRFVXLAN)}},
	}
	if err := needs(kind, required[kind]...); err != nil {
		return err
	}
	return c.ClusterSDNZonesPost(ctx, api.ClusterSDNZonesPostParams{
		Zone: string(in.Name), Type: kind, MTU: in.MTU, IPAM: lo.EmptyableToPtr(in.IPAM), DHCP: lo.EmptyableToPtr(in.DHCP),
		Bridge: lo.EmptyableToPtr(in.Bridge), Tag: in.Tag, VLANProtocol: lo.EmptyableToPtr(in.VLANProtocol),
		Peers: lo.EmptyableToPtr(in.Peers), VXLANPort: in.VXLANPort, Controller: lo.EmptyableToPtr(in.Controller), VRFVXLAN: in.VRFVXLAN,
	})
}

func updateZone(ctx context.Context, c *api.Client, in updateZoneIn) error {
	params := api.ClusterSDNZonesItemPutParams{
		Controller: lo.EmptyableToPtr(in.Controller), Bridge: lo.EmptyableToPtr(in.Bridge), Peers: lo.EmptyableToPtr(in.Peers), IPAM: lo.EmptyableToPtr(in.IPAM), DHCP: lo.EmptyableToPtr(in.DHCP),
		MTU: in.MTU, VXLANPort: in.VXLANPort, Delete: in.dashed(),
	}
	if err := someSetting(params); err != nil {
		return err
	}
	return c.ClusterSDNZonesItemPut(ctx, in.Name, params)
}
