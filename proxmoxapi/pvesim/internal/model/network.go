package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A Network is a node's interfaces by name, each with the keys that the API gives it.
type Network map[string]Config

// physicalNICs are the network cards of every node.
var physicalNICs = []string{"eno1", "eno2", "eno3", "eno4"}

// IsPhysical reports whether an interface is a network card.
func IsPhysical(name string) bool { return slices.Contains(physicalNICs, name) }

func newNetwork(address string) Network {
	network := Network{"vmbr0": {
		"type": "bridge", "autostart": "1", "method": "static", "address": address, "netmask": "24", "gateway": "192.0.2.1",
		"bridge_ports": physicalNICs[0], "priority": "7",
	}}
	network.Complete()
	return network
}

// Clone returns a copy that shares nothing.
func (n Network) Clone() Network {
	clone := Network{}
	for name, settings := range n {
		clone[name] = maps.Clone(settings)
	}
	return clone
}

// Complete adds what Proxmox finds when it reads the file back: every network
// card, the defaults of bridges and bonds, and each interface's place.
func (n Network) Complete() {
	for i, name := range physicalNICs {
		if n[name] == nil {
			n[name] = Config{"type": "eth", "priority": strconv.Itoa(3 + i)}
		}
	}
	var last int64
	for _, settings := range n {
		last = max(last, settings.Int("priority", 0))
	}
	for _, settings := range n {
		defaults := Config{"method": "manual", "method6": "manual", "priority": strconv.FormatInt(last+1, 10)}
		switch settings["type"] {
		case "bridge":
			maps.Copy(defaults, Config{"bridge_ports": "", "bridge_stp": "off", "bridge_fd": "0"})
		case "bond":
			maps.Copy(defaults, Config{"slaves": "", "bond_miimon": "100", "bond_mode": "balance-rr"})
		}
		for key, value := range defaults {
			settings[key] = cmp.Or(settings[key], value)
		}
	}
}

// Check fails if an interface rests on one that does not exist.
func (n Network) Check() error {
	for _, name := range slices.Sorted(maps.Keys(n)) {
		settings := n[name]
		parent, _, _ := strings.Cut(name, ".")
		kind := settings["type"]
		needs := map[string]struct{ noun, names string }{
			"bridge": {"bridge port", settings["bridge_ports"]},
			"bond":   {"slave", settings["slaves"]},
			"vlan":   {"parent", cmp.Or(settings["vlan-raw-device"], parent)},
		}[kind]
		for _, port := range SplitList(needs.names) {
			if untagged, _, _ := strings.Cut(port, "."); n[untagged] == nil {
				return fmt.Errorf("%s '%s' - unable to find %s '%s'", kind, name, needs.noun, port)
			}
		}
	}
	return nil
}

// String returns the text of /etc/network/interfaces.
func (n Network) String() string {
	names := slices.SortedFunc(maps.Keys(n), func(a, b string) int { return cmp.Compare(n[a].Int("priority", 0), n[b].Int("priority", 0)) })
	var text strings.Builder
	text.WriteString("auto lo\niface lo inet loopback\n\n")
	for _, name := range names {
		settings := n[name]
		if settings.On("autostart") {
			fmt.Fprintf(&text, "auto %s\n", name)
		}
		stanza := func(suffix string) {
			fmt.Fprintf(&text, "iface %s inet%s %s\n", name, suffix, settings["method"+suffix])
			if address := settings["address"+suffix]; address != "" {
				fmt.Fprintf(&text, "\taddress %s/%s\n", address, settings["netmask"+suffix])
			}
			if gateway := settings["gateway"+suffix]; gateway != "" {
				fmt.Fprintf(&text, "\tgateway %s\n", gateway)
			}
		}
		stanza("")
		for _, key := range interfaceOptions {
			if value, ok := settings[key]; ok {
				fmt.Fprintf(&text, "\t%s %s\n", optionSpelling.Replace(key), cmp.Or(value, "none"))
			}
		}
		for comment := range strings.Lines(settings["comments"]) {
			text.WriteString("#" + comment)
		}
		if text.WriteString("\n"); settings["address6"] != "" {
			stanza("6")
			text.WriteString("\n")
		}
	}
	return text.String()
}

var (
	interfaceOptions = strings.Fields(`bridge_ports bridge_stp bridge_fd bridge_vlan_aware bridge_vids
		slaves bond_miimon bond_mode bond_xmit_hash_policy bond-primary mtu vlan-id vlan-raw-device`)
	optionSpelling = strings.NewReplacer("_", "-", "slaves", "bond-slaves")
)

// EditedNetwork returns the network with its staged edits.
func (n *Node) EditedNetwork() Network {
	if n.StagedNetwork != nil {
		return n.StagedNetwork
	}
	return n.Network
}

// ApplyNetwork puts the staged edits in force.
func (n *Node) ApplyNetwork() { n.Network, n.StagedNetwork = n.EditedNetwork(), nil }

// HasBridge reports whether a node has a bridge or a VNet of that name in force.
func (c *Cluster) HasBridge(node, name string) bool {
	return c.Node(node).Network[name] != nil || c.RunningSDN.VNets.Get(name) != nil
}
