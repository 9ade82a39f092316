package mcps

import (
	"cmp"
	"context"

	"github.com/samber/lo"

	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

func offerSDNControllers() {
	offer("sdn",
		read("list_sdn_controllers", "SDN controllers", "List the SDN routing controllers.", onCluster((*api.Client).ClusterSDNControllersGet)),
		getSDN("controller", (*api.Client).ClusterSDNControllersItemGet),
		editSDN("create_sdn_controller", "Create SDN controller", "Create a routing controller. evpn needs asn and peers, bgp also node, and isis needs node and the isis arguments.", createController).gated(),
		editSDN("update_sdn_controller", "Update SDN controller", "Change a routing controller.", updateController).gated(),
		deleteSDN("controller", "that no zone uses", (*api.Client).ClusterSDNControllersItemDelete),
	)
}

type createControllerIn struct {
	Name         slug   `json:"name" jsonschema_description:"Name of the new controller."`
	Type         string `json:"type,omitempty" jsonschema:"enum=evpn,enum=isis,enum=bgp,enum=pimsm,enum=pimssm,default=evpn" jsonschema_description:"Proxmox has no pimsm or pimssm."`
	ASN          *int64 `json:"asn,omitempty" jsonschema:"minimum=0" jsonschema_description:"Autonomous system number."`
	Peers        string `json:"peers,omitempty" jsonschema_description:"Comma list of the peers' addresses."`
	EBGP         bool   `json:"ebgp,omitempty" jsonschema_description:"For bgp: the peers are in another autonomous system."`
	EBGPMultihop *int64 `json:"ebgp_multihop,omitempty" jsonschema_description:"For bgp: most hops to a peer."`
	Loopback     string `json:"loopback,omitempty" jsonschema_description:"For bgp and isis: interface that gives the router's address."`
	Node         string `json:"node,omitempty" jsonschema_description:"For bgp and isis: node that it runs on."`
	ISISDomain   string `json:"isis_domain,omitempty" jsonschema_description:"For isis: name of the domain."`
	ISISIfaces   string `json:"isis_ifaces,omitempty" jsonschema_description:"For isis: comma list of interfaces."`
	ISISNet      string `json:"isis_net,omitempty" jsonschema_description:"For isis: network entity title."`
}

type updateControllerIn struct {
	sdnRef
	ASN   *int64 `json:"asn,omitempty" jsonschema_description:"Autonomous system number."`
	Peers string `json:"peers,omitempty" jsonschema_description:"Comma list of the peers' addresses."`
	EBGP  *bool  `json:"ebgp,omitempty" jsonschema_description:"For bgp: the peers are in another autonomous system."`
	removals
}

func createController(ctx context.Context, c *api.Client, in createControllerIn) error {
	kind := cmp.Or(in.Type, "evpn")
	asn, peers, host := need{"asn", numeral(in.ASN)}, need{"peers", in.Peers}, need{"node", in.Node}
	required, exists := map[string][]need{
		"evpn": {asn, peers},
		"bgp":  {asn, peers, host},
		"isis": {host, {"isis_domain", in.ISISDomain}, {"isis_ifaces", in.ISISIfaces}, {"isis_net", in.ISISNet}},
	}[kind]
	if !exists {
		return noEquivalent("type "+kind, "use evpn, bgp or isis")
	}
	if err := needs(kind, required...); err != nil {
		return err
	}
	return c.ClusterSDNControllersPost(ctx, api.ClusterSDNControllersPostParams{
		Controller: string(in.Name), Type: kind, ASN: in.ASN, Peers: lo.EmptyableToPtr(in.Peers), Node: lo.EmptyableToPtr(in.Node),
		EBGP: lo.EmptyableToPtr(in.EBGP), EBGPMultihop: in.EBGPMultihop, Loopback: lo.EmptyableToPtr(in.Loopback),
		ISISDomain: lo.EmptyableToPtr(in.ISISDomain), ISISIfaces: lo.EmptyableToPtr(in.ISISIfaces), ISISNet: lo.EmptyableToPtr(in.ISISNet),
	})
}

func updateController(ctx context.Context, c *api.Client, in updateControllerIn) error {
	params := api.ClusterSDNControllersItemPutParams{ASN: in.ASN, Peers: lo.EmptyableToPtr(in.Peers), EBGP: in.EBGP, Delete: in.dashed()}
	if err := someSetting(params); err != nil {
		return err
	}
	return c.ClusterSDNControllersItemPut(ctx, in.Name, params)
}
