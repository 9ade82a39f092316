package reader

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A Need is a privilege on an ACL path, and what takes it.
type Need struct{ Path, Privilege, What string }

func (n Need) String() string { return fmt.Sprintf("%s on %s, for %s", n.Privilege, n.Path, n.What) }

// Lacks returns the first need that the token is known not to meet.
func (v *View) Lacks(ctx context.Context, needs ...Need) (Need, bool) {
	return lo.Find(needs, func(n Need) bool {
		if n.Path == "" || v.IsRoot() {
			return false
		}
		held, err := v.API.AccessPermissionsGet(ctx, proxmoxapi.AccessPermissionsGetParams{Path: &n.Path})
		return err == nil && !Privileges(held[n.Path]).Has(n.Privilege)
	})
}

// DeviceNeeds returns what it takes to give a guest the NICs and mapped devices of a config.
func (v *View) DeviceNeeds(ctx context.Context, config Values) (needs []Need) {
	for _, key := range slices.Sorted(maps.Keys(config)) {
		switch value, family := config[key], Family(key); {
		case family == "net" && Option(value, "bridge", false) != "":
			needs = append(needs, Need{v.networkPath(ctx, value), "SDN.Use", key})
		case (family == "usb" || family == "hostpci") && Option(value, "mapping", false) != "":
			needs = append(needs, Need{path.Join("/mapping", strings.TrimPrefix(family, "host"), Option(value, "mapping", false)), "Mapping.Use", key})
		case family == "virtiofs":
			needs = append(needs, Need{"/mapping/dir/" + Option(value, "dirid", true), "Mapping.Use", key})
		case family == "rng" && Option(value, "source", true) == "/dev/hwrng":
			needs = append(needs, Need{"/mapping/hwrng", "Mapping.Use", key})
		}
	}
	return needs
}

// networkPath returns the ACL path of a NIC's bridge, or nothing if it may be a VNet that is hidden.
func (v *View) networkPath(ctx context.Context, nic string) string {
	bridge, zone := Option(nic, "bridge", false), "localnetwork"
	vnets, _ := v.API.ClusterSDNVNetsGet(ctx)
	if vnet, found := lo.Find(vnets, func(v proxmoxapi.SDNVNet) bool { return v.VNet == bridge }); found {
		zone = vnet.Zone
	} else if !strings.HasPrefix(bridge, "vmbr") {
		return ""
	}
	return path.Join("/sdn/zones", zone, bridge, Option(nic, "tag", false))
}

// Bridges returns those of a node, VNets included, or none if they are hidden.
func (v *View) Bridges(ctx context.Context, node string) []string {
	listed, _ := v.API.NodeNetworkGet(ctx, node, proxmoxapi.NodeNetworkGetParams{Type: new("any_bridge")})
	return slices.Sorted(slices.Values(lo.Map(listed, func(i proxmoxapi.NetworkInterface, _ int) string { return i.Iface })))
}
