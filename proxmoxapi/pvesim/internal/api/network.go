package api

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s *server) routeNetwork() {
	s.handleNode("GET /network", listInterfaces)
	s.handleNode("GET /network/{iface}", func(r *wire.Request, n *model.Node) (any, error) {
		if n.EditedNetwork()[r.String("iface")] == nil {
			return nil, errNoInterface
		}
		return interfaceEntry(n, r.String("iface")), nil
	})
	s.handleNetworkEdit("POST /network", createInterface)
	s.handleNetworkEdit("PUT /network/{iface}", updateInterface)
	s.handleNetworkEdit("DELETE /network/{iface}", func(_ *wire.Request, network model.Network, name string) error {
		if network[name] == nil {
			return errNoInterface
		}
		delete(network, name)
		return nil
	})
	s.handleNode("DELETE /network", func(_ *wire.Request, n *model.Node) (any, error) {
		n.StagedNetwork = nil
		return nil, nil
	})
	s.handleNode("PUT /network", func(r *wire.Request, n *model.Node) (any, error) {
		return s.startOnNode(r, "srvreload", "networking", func(*model.Task) error {
			n.ApplyNetwork()
			return nil
		})
	})
}

var errNoInterface = wire.BadParam("iface", "interface does not exist")

// handleNetworkEdit registers an edit, which is staged if it leaves a sound network.
func (s *server) handleNetworkEdit(route string, edit func(r *wire.Request, network model.Network, name string) error) {
	s.handleNode(route, func(r *wire.Request, n *model.Node) (any, error) {
		network := n.EditedNetwork().Clone()
		if err := edit(r, network, r.String("iface")); err != nil {
			return nil, err
		}
		network.Complete()
		err := network.Check()
		if err == nil {
			n.StagedNetwork = network
		}
		return nil, err
	})
}

func interfaceEntry(n *model.Node, name string) map[string]any {
	settings, entry := n.EditedNetwork()[name], map[string]any{}
	for key, value := range settings {
		if entry[key] = value; key == "priority" || key == "autostart" || key == "bridge_vlan_aware" {
			entry[key] = settings.Int(key, 0)
		}
	}
	entry["families"] = []string{"inet"}
	if settings["address"] != "" {
		entry["cidr"] = settings["address"] + "/" + settings["netmask"]
	}
	if settings["address6"] != "" {
		entry["cidr6"], entry["families"] = settings["address6"]+"/"+settings["netmask6"], []string{"inet", "inet6"}
	}
	if model.IsPhysical(name) {
		entry["exists"] = 1
	}
	if user := portUser(n.Network, name, ""); user != "" || n.Network[name].On("autostart") {
		entry["active"] = 1
	}
	return entry
}

// listInterfaces hides the bridges that the caller may not use, but shows everyone the staged edits.
func listInterfaces(r *wire.Request, n *model.Node) (any, error) {
	filter, list := r.String("type"), []map[string]any{}
	for name, settings := range n.EditedNetwork() {
		bridge := settings["type"] == "bridge"
		switch {
		case bridge && !r.Caller.CanAny("/sdn/zones/localnetwork/"+name, "SDN.Audit", "SDN.Use"):
		case filter == "", filter == "include_sdn", filter == settings["type"], bridge && strings.HasPrefix(filter, "any_"):
			entry := interfaceEntry(n, name)
			entry["iface"] = name
			list = append(list, entry)
		}
	}
	const file = "/etc/network/interfaces"
	return wire.Staged{
		Data:    unordered(list, func(entry map[string]any) any { return entry["iface"] }),
		Changes: udiff.Unified(file, file+".new", n.Network.String(), n.EditedNetwork().String()),
	}, nil
}

func createInterface(r *wire.Request, network model.Network, name string) error {
	if network[name] != nil {
		return wire.BadParam("iface", "interface already exists")
	}
	network[name] = model.Config{}
	return updateInterface(r, network, name)
}

var portKeys = []string{"bridge_ports", "slaves"}

// portUser returns an interface other than the given one that a port belongs to.
func portUser(network model.Network, port, except string) string {
	for name, settings := range network {
		for _, key := range portKeys {
			if name != except && slices.Contains(model.SplitList(settings[key]), port) {
				return name
			}
		}
	}
	return ""
}

func checkInterface(r *wire.Request, network model.Network, name string) error {
	for other, settings := range network {
		for key, noun := range map[string]string{"gateway": "Default gateway", "gateway6": "Default ipv6 gateway"} {
			if given(r, key) && other != name && settings[key] != "" {
				return wire.BadParam(key, "%s already exists on interface '%s'.", noun, other)
			}
		}
	}
	for _, key := range portKeys {
		for _, port := range r.List(key) {
			if user := portUser(network, port, name); user != "" {
				return wire.BadParam(key, "%s is already used on interface '%s'.", port, user)
			}
		}
	}
	for _, key := range []string{"address", "netmask", "address6", "netmask6"} {
		if cidr := "cidr" + strings.TrimPrefix(key, model.Family(key)); given(r, cidr) && given(r, key) {
			return wire.BadParam(key, "%s conflicts with %s", key, cidr)
		}
	}
	if address, _, _ := strings.Cut(cmp.Or(r.String("cidr6"), r.String("address6")), "/"); strings.HasPrefix(address, "2001:db8:") {
		return wire.BadParam("address", "%s with type 'DOCUMENTATION', cannot be used as host IPv6 address.", address)
	}
	if strings.HasPrefix(r.String("type"), "OVS") {
		return model.Failf("Open VSwitch is not installed (need package 'openvswitch-switch')")
	}
	return nil
}

// updateInterface makes the method manual unless the request repeats the address.
func updateInterface(r *wire.Request, network model.Network, name string) error {
	settings := network[name]
	if settings == nil {
		return errNoInterface
	}
	for _, key := range r.List("delete") {
		if delete(settings, key); model.Family(key) == "cidr" {
			delete(settings, strings.Replace(key, "cidr", "address", 1))
			delete(settings, strings.Replace(key, "cidr", "netmask", 1))
		}
	}
	if err := checkInterface(r, network, name); err != nil {
		return err
	}
	for _, key := range r.Names() {
		settings[key] = r.String(key)
	}
	for _, suffix := range []string{"", "6"} {
		address, bits, isCIDR := strings.Cut(r.String("cidr"+suffix), "/")
		if isCIDR {
			settings["address"+suffix], settings["netmask"+suffix] = address, bits
		}
		if settings["method"+suffix] = "manual"; isCIDR || given(r, "address"+suffix) {
			settings["method"+suffix] = "static"
		}
	}
	if mask := net.ParseIP(settings["netmask"]).To4(); mask != nil {
		bits, _ := net.IPMask(mask).Size()
		settings["netmask"] = strconv.Itoa(bits)
	}
	if comments := settings["comments"]; comments != "" {
		settings["comments"] = strings.TrimRight(comments, "\n") + "\n"
	}
	maps.DeleteFunc(settings, func(key, value string) bool {
		return value == "" || value == "0" && key != "bridge_fd" || slices.Contains([]string{"node", "iface", "delete", "cidr", "cidr6"}, key)
	})
	return nil
}
