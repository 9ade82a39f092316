package mcps_test

import (
	"maps"

	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

// guestsAre checks where guests are and in what state, as in "pve1 running".
func guestsAre(want map[int64]string) func(*world) {
	return func(w *world) {
		w.Helper()
		resources, err := w.api.ClusterResourcesGet(w.Context(), api.ClusterResourcesGetParams{Type: new("vm")})
		w.must(err)
		got := map[int64]string{}
		for _, guest := range resources {
			if want[*guest.VMID] != "" {
				got[*guest.VMID] = guest.Node + " " + guest.Status
			}
		}
		if !maps.Equal(got, want) {
			w.Errorf("guests = %v, want %v", got, want)
		}
	}
}

func init() {
	const up, down = "pve1 running", "pve1 stopped"
	big := func(id int, node, memory string) pvesim.VM {
		return pvesim.VM{ID: id, Node: node, Running: true, Storage: "shared", Config: map[string]string{"memory": memory}}
	}
	cover(
		row{
			tool: "node_start_all", with: []pvesim.Option{pvesim.VM{ID: 110, Config: map[string]string{"onboot": "1"}}},
			least:   call{args: firstNode, check: guestsAre(map[int64]string{110: up, 101: down})},
			fullest: call{args: plus(firstNode, args{"force": true, "vms": "101"}), check: guestsAre(map[int64]string{110: down, 101: up, 201: down})},
			refused: args{"vms": ""},
		},
		row{
			tool:    "node_stop_all",
			least:   call{args: firstNode, check: guestsAre(map[int64]string{100: down, 200: down})},
			fullest: call{args: plus(firstNode, args{"force": false, "vms": "200"}), check: guestsAre(map[int64]string{100: up, 200: down})},
			refused: args{"vms": " "},
		},
		row{
			tool:  "node_migrate_all",
			with:  []pvesim.Option{pvesim.Node{Name: "pve3"}, pvesim.Node{Name: "pve4", Offline: true}, big(110, "pve3", "40960"), big(111, "pve3", "32768")},
			least: call{args: args{"node": "pve3"}, check: guestsAre(map[int64]string{110: "pve2 running", 111: up})},
			fullest: call{
				args:  plus(firstNode, args{"target": "pve2", "max_workers": 2, "with_local_disks": true}),
				check: guestsAre(map[int64]string{100: "pve2 running", 101: "pve2 stopped", 200: "pve2 running"}),
			},
			more: []call{turnedDown(args{"node": "pve2"}, "No guest can leave pve2")},
		},
		row{
			tool:  "node_migrate_all",
			with:  []pvesim.Option{pvesim.Release("8.4"), big(110, "pve2", "1024"), big(111, "pve1", "131072")},
			least: call{args: args{"node": "pve2"}, check: guestsAre(map[int64]string{110: up})},
			more:  []call{{args: firstNode, check: guestsAre(map[int64]string{100: up, 101: "pve2 stopped", 111: up})}},
		},
	)
}
