package mcps

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerSDNSubnets() {
	offer("sdn",
		read("list_sdn_subnets", "SDN subnets", "List the subnets of a VNet.", func(ctx context.Context, c *api.Client, in vnetRef) ([]api.SDNSubnet, error) {
			return c.ClusterSDNVNetsSubnetsGet(ctx, in.VNet)
		}),
		read("get_sdn_subnet", "SDN subnet", "Show a subnet of a VNet.", func(ctx context.Context, c *api.Client, in subnetRef) (api.SDNSubnet, error) {
			id, err := in.id(ctx, c)
			if err != nil {
				return api.SDNSubnet{}, err
			}
			return c.ClusterSDNVNetsSubnetsItemGet(ctx, in.VNet, id)
		}),
		editSDN("create_sdn_subnet", "Create SDN subnet", "Add a subnet to a VNet.", createSubnet),
		staged(applySDN, "update_sdn_subnet", "Update SDN subnet", "Change a subnet of a VNet.", updateSubnet),
		staged(applySDN, "delete_sdn_subnet", "Delete SDN subnet", "Delete a subnet of a VNet.",
			func(ctx context.Context, c *reader.View, p *plan.Builder, in subnetRef) error {
				id, err := in.id(ctx, c.API)
				if err != nil {
					return err
				}
				return p.API.ClusterSDNVNetsSubnetsItemDelete(ctx, in.VNet, id)
			}).risk(safety.Destructive).gated(),
	)
}

type vnetRef struct {
	VNet string `json:"vnet" jsonschema_description:"Name of the VNet."`
}

type subnetRef struct {
	vnetRef
	Subnet string `json:"subnet" jsonschema_description:"Such as 10.0.0.0/24."`
}

type subnetIn struct {
	subnetRef
	Gateway       string   `json:"gateway,omitempty" jsonschema_description:"Address of its gateway."`
	SNAT          *bool    `json:"snat,omitempty" jsonschema_description:"Hide its outgoing traffic behind the node's address."`
	DHCPRange     []string `json:"dhcp_range,omitempty" jsonschema_description:"All the ranges to hand out, each as in 10.0.0.100-10.0.0.200. Needs dhcp on the zone."`
	DHCPDNSServer string   `json:"dhcp_dns_server,omitempty" jsonschema_description:"Name server that DHCP hands out."`
	DHCP          string   `json:"dhcp,omitempty" jsonschema:"enum=none,enum=dnsmasq" jsonschema_description:"Refused: it is a setting of the zone."`
	DNS           *string  `json:"dns,omitempty" jsonschema_description:"Refused: use dhcp_dns_server."`
	Comments      *string  `json:"comments,omitempty" jsonschema_description:"Refused: a subnet has none."`
}

type updateSubnetIn struct {
	subnetIn
	removals
}

// id finds the name that Proxmox's paths take, such as zone-10.0.0.0-24. It is
// looked up, since an IPv6 network is named as it was first spelled.
func (in subnetRef) id(ctx context.Context, c *api.Client) (string, error) {
	subnets, err := c.ClusterSDNVNetsSubnetsGet(ctx, in.VNet)
	if err != nil {
		return "", err
	}
	wanted, _ := netip.ParsePrefix(in.Subnet)
	var known []string
	for _, subnet := range subnets {
		if network, err := netip.ParsePrefix(subnet.CIDR); subnet.Subnet == in.Subnet || err == nil && network == wanted {
			return subnet.Subnet, nil
		}
		known = append(known, subnet.CIDR)
	}
	return "", fmt.Errorf("subnet %s of %s, which has %s: %w", in.Subnet, in.VNet, cmp.Or(text.Some(known, 10), "none"), api.ErrNotFound)
}

// check returns the DHCP ranges, if any are given.
func (in subnetIn) check() (ranges []api.DHCPRange, err error) {
	switch {
	case in.DHCP != "":
		return nil, noEquivalent("dhcp on a subnet", "set dhcp with update_sdn_zone, and dhcp_range here")
	case in.DNS != nil:
		return nil, noEquivalent("dns", "dhcp_dns_server names the server that DHCP hands out")
	case in.Comments != nil:
		return nil, noEquivalent("comments", "describe the VNet with its alias")
	}
	for _, span := range in.DHCPRange {
		first, last, ok := strings.Cut(span, "-")
		if !ok {
			return nil, tool.BadArgument("each dhcp_range is a first and a last address, as in 10.0.0.100-10.0.0.200.")
		}
		ranges = append(ranges, api.DHCPRange{StartAddress: strings.TrimSpace(first), EndAddress: strings.TrimSpace(last)})
	}
	return ranges, nil
}

func createSubnet(ctx context.Context, c *api.Client, in subnetIn) error {
	ranges, err := in.check()
	if err != nil {
		return err
	}
	return c.ClusterSDNVNetsSubnetsPost(ctx, in.VNet, api.ClusterSDNVNetsSubnetsPostParams{
		Type: "subnet", Subnet: in.Subnet, Gateway: lo.EmptyableToPtr(in.Gateway), SNAT: in.SNAT, DHCPRange: ranges, DHCPDNSServer: lo.EmptyableToPtr(in.DHCPDNSServer),
	})
}

func updateSubnet(ctx context.Context, c *reader.View, p *plan.Builder, in updateSubnetIn) error {
	ranges, err := in.check()
	if err != nil {
		return err
	}
	if in.DHCPRange != nil && len(ranges) == 0 {
		in.Delete = append(in.Delete, "dhcp-range")
	}
	params := api.ClusterSDNVNetsSubnetsItemPutParams{
		Gateway: lo.EmptyableToPtr(in.Gateway), SNAT: in.SNAT, DHCPRange: ranges, DHCPDNSServer: lo.EmptyableToPtr(in.DHCPDNSServer), Delete: in.dashed(),
	}
	if err := someSetting(params); err != nil {
		return err
	}
	id, err := in.id(ctx, c.API)
	if err != nil {
		return err
	}
	return p.API.ClusterSDNVNetsSubnetsItemPut(ctx, in.VNet, id, params)
}
