package mcps_test

func init() {
	const network = "/nodes/pve1/network"
	iface := func(name string, more args) args { return plus(args{"node": "pve1", "iface": name}, more) }
	dualStack := prepared("POST " + network + " iface=vmbr1 type=bridge cidr=198.51.100.2/24 cidr6=fd00:1::2/64 bridge_ports=eno2 comments=old")
	cover(
		row{tool: "list_node_network", least: answers(firstNode, `"iface": "vmbr0"`)},
		row{
			tool: "create_node_network", before: prepared("PUT " + network + "/vmbr0 type=bridge cidr=192.0.2.11/24 delete=gateway"),
			least: call{args: iface("vmbr1", nil), want: []string{"reload_node_network"}, check: shows(network+"/vmbr1", `"type":"bridge"`, `"autostart":1`)},
			fullest: leaves(iface("vmbr1", args{
				"type": "bridge", "address": "198.51.100.2", "netmask": "255.255.255.128", "gateway": "198.51.100.1", "bridge_ports": "eno2", "autostart": false, "comments": "note",
			}), network+"/vmbr1", "100.2", `"netmask":"25"`, `"gateway":"198.51.100.1"`, "eno2", "note", `!"autostart":1`),
			more: []call{
				leaves(iface("bond0", args{"type": "bond", "slaves": "eno2 eno3", "bond_mode": "802.3ad"}), network+"/bond0", "eno2 eno3", "802.3ad"),
				leaves(iface("vlan20", args{"type": "vlan", "vlan_id": 20, "vlan_raw_device": "eno2"}), network+"/vlan20", `"vlan-id":`, `"vlan-raw-device":"eno2"`),
				leaves(iface("vmbr1", args{"address": "fd00:1::2/64", "gateway": "fd00:1::1"}), network+"/vmbr1", `"address6":"fd00:1::2"`, `"gateway6":"fd00:1::1"`),
				turnedDown(iface("bond0", args{"type": "OVSBond", "ovs_bridge": "vmbr1"}), "needs slaves"),
				turnedDown(iface("vmbr1", args{"address": "198.51.100.2/24", "netmask": "16"}), "contradicts"),
			},
			refused: args{"address": "198.51.100.2", "netmask": "24"},
		},
		row{
			tool: "update_node_network", before: dualStack, least: turnedDown(iface("vmbr1", nil), "nothing to change"),
			fullest: leaves(iface("vmbr0", args{
				"address": "203.0.113.2", "netmask": "255.255.0.0", "gateway": "203.0.113.1", "bridge_ports": "eno3", "comments": "note", "autostart": false,
			}), network+"/vmbr0", `"address":"203.0.113.2"`, `"netmask":"16"`, `"gateway":"203.0.113.1"`, "eno3", "note", `!"autostart":1`),
			more: []call{
				leaves(iface("vmbr1", args{"comments": "note"}), network+"/vmbr1", `"method":"static"`, `"method6":"static"`, "198.51.100.2", "fd00:1::2"),
				leaves(iface("vmbr0", args{"comments": "note"}), network+"/vmbr0", `"method":"static"`, `"gateway":"192.0.2.1"`),
				leaves(iface("vmbr1", args{"address": "198.51.100.3"}), network+"/vmbr1", `"address":"198.51.100.3"`, `"netmask":"24"`),
				leaves(iface("vmbr1", args{"delete": []string{"address", "comments"}}), network+"/vmbr1", "!198.51", "!old", "fd00:1::2"),
			},
		},
		row{tool: "delete_node_network", before: dualStack, least: leaves(iface("vmbr1", nil), network, "!vmbr1", "vmbr0")},
		row{tool: "reload_node_network", before: dualStack, least: call{args: firstNode, want: []string{`"node": "pve1"`}, check: func(w *world) {
			prepared("DELETE " + network)(w) // discards whatever is still pending
			shows(network, "vmbr1")(w)
		}}},
	)
}
