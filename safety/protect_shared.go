package safety

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// protectShared guards what a protected guest's config or firewall refers to.
func (a *assessment) protectShared() error {
	method, route := a.req.Operation.Method, a.req.Operation.Path
	if method == http.MethodPut && len(a.params.touchedBesides("node", "iface", "type", "name", "id", "vnet", "zone", "comment", "comments", "alias", "description")) == 0 &&
		!strings.HasPrefix(route, "/nodes/") { // a node's interface loses what the request leaves out
		return nil
	}
	switch under := func(prefix string) bool { return strings.HasPrefix(route, prefix) }; {
	case route == "/nodes/{node}/network/{iface}":
		return a.spareBridges(a.node, a.interfacesAbove)
	case under("/cluster/sdn/vnets/{vnet}"):
		return a.spareBridges("", func() ([]string, error) { return a.params["vnet"], nil })
	case route == "/cluster/sdn/zones/{zone}":
		return a.spareBridges("", a.vnetsOfZone)
	case under("/cluster/mapping/") && method != http.MethodPost:
		return a.spareReferrers("changes a device of", "", func(_ Guest, config settings) (bool, error) {
			return refersTo(config, a.params.text("id"), "hostpci[n]", "usb[n]", "virtiofs[n]"), nil
		})
	case route == "/cluster/qemu/custom-cpu-models/{cputype}":
		return a.spareReferrers("changes the CPU of", "", func(_ Guest, config settings) (bool, error) {
			return refersTo(config, "custom-"+strings.TrimPrefix(a.params.text("cputype"), "custom-"), "cpu"), nil
		})
	case under("/cluster/firewall/groups"), under("/cluster/firewall/ipset"), under("/cluster/firewall/aliases"):
		name := cmp.Or(a.params.text("rename"), a.params.text("group"), a.params.text("name"))
		if under("/cluster/firewall/aliases/") {
			name = a.params.text("name")
		}
		return a.spareReferrers("changes the firewall of", "", func(g Guest, config settings) (bool, error) {
			kind := map[bool]string{false: "qemu", true: "lxc"}[config.has("rootfs")]
			return a.rulesName(pathOf("nodes", g.Node, kind, strconv.FormatInt(g.VMID, 10), "firewall", "rules"), name)
		})
	}
	return nil
}

// spareReferrers refuses if the config of a protected guest on the node, or on any without one, refers to the object, or cannot be read.
func (a *assessment) spareReferrers(verb, node string, refers func(Guest, settings) (bool, error)) error {
	protected, err := a.protectedGuests()
	if err != nil {
		return err
	}
	for _, g := range protected {
		if g.VMID == 0 {
			return a.refuseProtected(verb, g)
		}
		if !mayBeOn(g, node) {
			continue
		}
		config, err := a.cluster.configOf(g)
		found := false
		if err == nil {
			found, err = refers(g, config)
		}
		if err != nil {
			return refuseUnchecked(fmt.Sprintf("what guest %d uses", g.VMID), err)
		}
		if found {
			return a.refuseProtected(verb, g)
		}
	}
	return nil
}

// refersTo reports whether a key of one of the families has the name among its values.
func refersTo(config settings, name string, families ...string) bool {
	for key := range config {
		if !slices.Contains(families, familyOf(key)) {
			continue
		}
		for _, values := range properties(config.text(key)) {
			if slices.Contains(values, name) {
				return true
			}
		}
	}
	return false
}

func (a *assessment) spareBridges(node string, reached func() ([]string, error)) error {
	bridges, err := reached()
	if err != nil {
		return refuseUnchecked("the network", err)
	}
	return a.spareReferrers("changes the network of", node, func(_ Guest, config settings) (bool, error) {
		return slices.ContainsFunc(bridges, func(bridge string) bool { return refersTo(config, bridge, "net[n]") }), nil
	})
}

// interfacesAbove returns the request's interface, and the bonds, VLANs and bridges that rest on it.
func (a *assessment) interfacesAbove() ([]string, error) {
	all, err := a.cluster.objects(pathOf("nodes", a.node, "network"), nil)
	reached := []string{a.params.text("iface")}
	for i := 0; i < len(reached); i++ {
		for _, iface := range all {
			name := iface.text("iface")
			parent, _, _ := strings.Cut(name, ".")
			below := slices.Concat(iface.list("bridge_ports"), iface.list("slaves"), iface.list("ovs_ports"), iface.list("ovs_bonds"), iface["vlan-raw-device"], []string{parent})
			if slices.Contains(below, reached[i]) && !slices.Contains(reached, name) {
				reached = append(reached, name)
			}
		}
	}
	return reached, err
}

func (a *assessment) vnetsOfZone() (names []string, err error) {
	vnets, err := a.cluster.objects("/cluster/sdn/vnets", nil)
	for _, vnet := range vnets {
		if vnet.text("zone") == a.params.text("zone") {
			names = append(names, vnet.text("vnet"))
		}
	}
	return names, err
}

// rulesName reports whether the rules at a path, or a security group that they call, name a group, an IP set or an alias.
func (a *assessment) rulesName(path, name string) (bool, error) {
	rules, err := a.cluster.objects(path, nil)
	for _, rule := range rules {
		for _, word := range slices.Concat(rule.list("source"), rule.list("dest"), rule["action"]) {
			if strings.EqualFold(strings.TrimPrefix(strings.TrimPrefix(word, "+"), "dc/"), name) {
				return true, nil
			}
		}
		if rule.text("type") == "group" && strings.HasPrefix(path, "/nodes/") {
			if found, err := a.rulesName(pathOf("cluster", "firewall", "groups", rule.text("action")), name); found || err != nil {
				return found, err
			}
		}
	}
	return false, err
}
