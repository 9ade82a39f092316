package core_test

import (
	"testing"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

type guestConfig = map[string]string

func wantOn(t *testing.T, sim *pvesim.Sim, node string, vmids ...int) {
	t.Helper()
	for _, vmid := range vmids {
		if g, _ := sim.Guest(vmid); g.Node != node {
			t.Errorf("guest %d is on %q, want %q", vmid, g.Node, node)
		}
	}
}

func sendRequest(c *mcptest.Client, method, path string, params Args) {
	c.OK("api_write", Args{"method": method, "path": path, "params": params})
}

func keepHAGuests(c *mcptest.Client, affinity, resources string) {
	sendRequest(c, "POST", "/cluster/ha/rules", Args{"rule": affinity, "type": "resource-affinity", "affinity": affinity, "resources": resources})
}

// preferNodes gives an HA guest a group on 8, and a rule on 9.
func preferNodes(c *mcptest.Client, release, sid, nodes string, strict bool) {
	name := "home-" + sid[3:]
	if release == "8.4" {
		sendRequest(c, "POST", "/cluster/ha/groups", Args{"group": name, "nodes": nodes, "restricted": strict})
		sendRequest(c, "PUT", "/cluster/ha/resources/"+sid, Args{"group": name})
		return
	}
	sendRequest(c, "POST", "/cluster/ha/rules", Args{"rule": name, "type": "node-affinity", "resources": sid, "nodes": nodes, "strict": strict})
}

func onEachRelease(t *testing.T, test func(t *testing.T, release string)) {
	for _, release := range []string{"8.4", "9.2"} {
		t.Run(release, func(t *testing.T) { test(t, release) })
	}
}

func TestMigrateSendsWhatEachGuestNeeds(t *testing.T) {
	onEachRelease(t, func(t *testing.T, release string) {
		sim := threeNodes(t, pvesim.Release(release), pvesim.HADelay(100*time.Millisecond),
			pvesim.VM{ID: 100, Running: true}, pvesim.VM{ID: 101}, pvesim.Container{ID: 102, Running: true}, pvesim.Container{ID: 103},
			pvesim.VM{ID: 104, Running: true, HA: true}, pvesim.Container{ID: 105, Running: true, HA: true}, pvesim.VM{ID: 106, HA: true},
			pvesim.VM{ID: 107, Template: true},
		)
		c := mcptest.Dial(t, sim, approving)
		for i, want := range []struct{ state, plan string }{
			{"running", "Local disks are copied"}, {"stopped", "It stops nothing"}, {"running", "shut down, moved and started again"}, {"stopped", "It stops nothing"},
			{"running", "Moves live"}, {"running", "Downtime"}, {"stopped", "!Local disks"}, {"stopped", "a template"},
		} {
			c.OK("guest_migrate", Args{"guest": 100 + i, "target": "PVE3"}, "Done", "is on pve3, "+want.state)
			mcptest.Contains(t, c.Asked()[i], want.plan)
			wantOn(t, sim, "pve3", 100+i)
			wantStatus(t, sim, 100+i, want.state)
		}
		c.OK("guest_migrate", Args{"guest": 100, "target": "pve3"}, "already on pve3")
	})
}

func TestMigrateNamesBlockersBeforeAsking(t *testing.T) {
	snapshot := []pvesim.Snapshot{{Name: "old"}}
	sim := threeNodes(t,
		pvesim.File{Volume: "local:iso/a.iso"}, pvesim.Storage{Name: "fast", Type: "lvmthin", Nodes: []string{"pve1", "pve3"}}, pvesim.Storage{Name: "tank", Type: "zfspool"},
		pvesim.VM{ID: 100, Config: guestConfig{"ide2": "local:iso/a.iso,media=cdrom"}},
		pvesim.VM{ID: 101, Config: guestConfig{"hostpci0": "0000:01:00.0"}},
		pvesim.VM{ID: 102, Storage: "fast"}, pvesim.Container{ID: 103, Storage: "fast"},
		pvesim.VM{ID: 104, Running: true, Storage: "tank", ReplicatedTo: []string{"pve3"}},
		pvesim.VM{ID: 105, Lock: "backup"}, pvesim.VM{ID: 106, Snapshots: snapshot}, pvesim.Container{ID: 107, Snapshots: snapshot},
		pvesim.VM{ID: 108, Running: true, Storage: "tank", Snapshots: snapshot},
		pvesim.Container{ID: 109, Config: guestConfig{"mp0": "/srv/media,mp=/media"}}, pvesim.VM{ID: 110},
	)
	c := mcptest.Dial(t, sim, approving)
	sendRequest(c, "POST", "/nodes/pve1/network", Args{"iface": "vmbr7", "type": "bridge"})
	sim.ChangeGuest(110, func(g *pvesim.GuestState) { g.Config["net0"] = "virtio=BC:24:11:00:00:99,bridge=vmbr7" })
	asked := len(c.Asked())
	for i, want := range []string{
		"local ISO local:iso/a.iso", "hostpci0", "pve2 lacks the storage fast. It could move to pve3", "lacks the storage fast", "replicated (pve3)",
		"locked (backup)", "has snapshots", "has snapshots", "only while shut down", "/srv/media", "lacks the bridge vmbr7",
	} {
		c.Fails("guest_migrate", Args{"guest": 100 + i, "target": "pve2"}, want)
	}
	c.Fails("guest_migrate", Args{"guest": 102, "target": "pve9"}, "pve1, pve2, pve3")
	sim.SetNodeOnline("pve2", false)
	c.Fails("guest_migrate", Args{"guest": 102, "target": "pve2"}, "pve2 is offline")
	if len(c.Asked()) != asked {
		t.Errorf("a person was asked: %q", c.Asked()[asked:])
	}
	c.OK("guest_migrate", Args{"guest": 104}, "on pve3, running")
}

func TestMigratePicksByFreeMemory(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2", Memory: 8 << 30}, pvesim.Node{Name: "pve3", Memory: 64 << 30},
		pvesim.VM{ID: 100, Running: true, Config: guestConfig{"memory": "16384"}})
	c := mcptest.Dial(t, sim, approving)
	c.OK("guest_migrate", Args{"guest": 100, "target": "pve2", "dry_run": true}, "memory to spare, and it needs 16G")
	c.OK("guest_migrate", Args{"guest": 100})
	wantOn(t, sim, "pve3", 100)
}

func TestMigrateFollowsHARules(t *testing.T) {
	onEachRelease(t, func(t *testing.T, release string) {
		sim := threeNodes(t, pvesim.Release(release), pvesim.VM{ID: 100, Running: true, HA: true}, pvesim.VM{ID: 101, Running: true, HA: true})
		c := mcptest.Dial(t, sim, approving)
		preferNodes(c, release, "vm:100", "pve1,pve3", true)
		preferNodes(c, release, "vm:101", "pve1:2,pve2:1", false)
		c.Fails("guest_migrate", Args{"guest": 100, "target": "pve2"}, "home-100 does not allow pve2")
		c.Fails("guest_migrate", Args{"guest": 101, "target": "pve2"}, "prefers pve1", "failback")
		c.OK("guest_migrate", Args{"guest": 100})
		wantOn(t, sim, "pve3", 100)
	})
}

func TestAFailedMigrationSaysWhereTheGuestIs(t *testing.T) {
	sim := threeNodes(t, pvesim.VM{ID: 100, Running: true}, pvesim.VM{ID: 101, Running: true, HA: true})
	c := mcptest.Dial(t, sim, approving)
	for _, vmid := range []int{100, 101} {
		sim.FailNextTask("qmigrate", "tunnel closed")
		c.Fails("guest_migrate", Args{"guest": vmid, "target": "pve2"}, "Failed", "is on pve1, running", "tunnel closed")
		c.OK("guest_migrate", Args{"guest": vmid, "target": "pve2"}, "is on pve2, running")
	}
}

func TestNothingMovesOnAStandaloneNode(t *testing.T) {
	c := mcptest.Dial(t, mcptest.Sim(t, pvesim.VM{ID: 100}), approving)
	c.Fails("guest_migrate", Args{"guest": 100}, "standalone")
	c.Fails("node_drain", Args{"node": "pve1"}, "standalone", "guest_power")
}
