package core_test

import (
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

const maintenanceOn = "ha-manager crm-command node-maintenance enable "

func approvingWith(env mcptest.Env) mcptest.Setup {
	return mcptest.Setup{Answer: mcptest.Accept, Env: env}
}

func TestDrainTheDemoAndUndoIt(t *testing.T) {
	onEachRelease(t, func(t *testing.T, release string) {
		sim := mcptest.Sim(t, pvesim.Release(release), pvesim.Demo())
		c := mcptest.Dial(t, sim, approving)
		before := map[int]pvesim.GuestState{}
		for vmid := range 10000 {
			if g, ok := sim.Guest(vmid); ok && g.Node == "pve2" {
				before[vmid] = g
			}
		}
		result := c.OK("node_drain", Args{"node": "pve2"}, "pve2 is drained", "- VM 106 (db-02): now on pve3, running.", "maintenance mode is on")
		if len(result) > 2500 || len(c.Asked()) != 1 {
			t.Errorf("%d bytes and %d questions", len(result), len(c.Asked()))
		}
		mcptest.Contains(t, c.Asked()[0], "Downtime", "Moved by maintenance mode", maintenanceOn+"pve2")
		sim.FinishTasks()
		for vmid, was := range before {
			if g, _ := sim.Guest(vmid); g.Node == "pve2" || g.Status != was.Status {
				t.Errorf("guest %d is %s on %s", vmid, g.Status, g.Node)
			}
		}

		undoLatest(c, "Done", "!part of")
		for vmid, was := range before {
			wantOn(t, sim, "pve2", vmid)
			wantStatus(t, sim, vmid, was.Status)
		}
	})
}

func TestDrainPlacesByMemoryAndNamesWhatStays(t *testing.T) {
	big := func(id int, memory string) pvesim.VM {
		return pvesim.VM{ID: id, Running: true, Storage: "shared", Config: guestConfig{"memory": memory}}
	}
	sim := mcptest.Sim(t, pvesim.Node{Name: "pve1", Memory: 256 << 30}, pvesim.Node{Name: "pve2", Memory: 32 << 30}, pvesim.Node{Name: "pve3", Memory: 40 << 30},
		big(100, "20480"), big(101, "24576"), big(102, "65536"), pvesim.VM{ID: 103, Config: guestConfig{"memory": "131072"}},
		pvesim.VM{ID: 104, Name: "vault"}, pvesim.VM{ID: 105, Config: guestConfig{"usb0": "host=1234:5678"}},
		pvesim.VM{ID: 106, Config: guestConfig{"scsi1": "local-lvm:9000"}},
	)
	c := mcptest.Dial(t, sim, approvingWith(mcptest.Env{"PROXMOX_MCP_PROTECT": "vault"}))
	stays := []string{"needs 64G", "PROXMOX_MCP_PROTECT", "usb0", "its disks take up to"}
	c.OK("node_drain", Args{"node": "pve1"}, append(stays, "3 guests moved, and it still has 4", "!drained")...)
	mcptest.Contains(t, c.Asked()[0], stays...)
	wantOn(t, sim, "pve2", 100)
	wantOn(t, sim, "pve3", 101)
	wantOn(t, sim, "pve1", 102, 104, 105, 106)
	c.Fails("node_drain", Args{"node": "pve1"}, "No guest can leave pve1", "usb0")
}

func TestDrainToATarget(t *testing.T) {
	sim := threeNodes(t, pvesim.VM{ID: 100, Running: true}, pvesim.Container{ID: 101, Running: true}, pvesim.VM{ID: 102})
	c := mcptest.Dial(t, sim, approving)
	c.Fails("node_drain", Args{"node": "pve1", "target": "pve1"}, "give another")
	c.Fails("node_drain", Args{"node": "pve1", "target": "pve7"}, "No node is named")
	c.OK("node_drain", Args{"node": "pve1", "target": "pve3"}, "pve1 is drained: 3 guests moved", "!maintenance mode")
	wantOn(t, sim, "pve3", 100, 101, 102)
	c.OK("node_drain", Args{"node": "pve1"}, "pve1 is drained: 0 guests moved")
	sim.SetNodeOnline("pve3", false)
	c.Fails("node_drain", Args{"node": "pve3"}, "offline")
}

func TestDrainWithoutMaintenanceModeClaimsNothing(t *testing.T) {
	for reason, setup := range map[string]mcptest.Setup{
		"PVE_ACCESS_TIER": approvingWith(mcptest.Env{"PVE_ACCESS_TIER": "read-execute"}),
		"no SSH access":   {Answer: mcptest.Accept, Hooks: config.Hooks{SSH: &sshexec.Config{Strategy: sshexec.Disabled}}},
		"101":             approvingWith(mcptest.Env{"PROXMOX_MCP_PROTECT": "101"}),
	} {
		t.Run(reason, func(t *testing.T) {
			sim := threeNodes(t, pvesim.VM{ID: 100, Running: true, HA: true}, pvesim.VM{ID: 101, Running: true, HA: true}, pvesim.VM{ID: 102, Running: true})
			preferNodes(mcptest.Dial(t, sim, approving), "9.1", "vm:101", "pve1", false)
			mcptest.Dial(t, sim, setup).OK("node_drain", Args{"node": "pve1", "target": "pve2"}, reason, maintenanceOn+"pve1", "- VM 101 (vm101): still on pve1", "!drained")
			sim.FinishTasks()
			wantOn(t, sim, "pve2", 100, 102)
			wantOn(t, sim, "pve1", 101)
			mcptest.Contains(t, mcptest.Ran(t, sim), "!ha-manager")
		})
	}
}

func TestAnEmptyNodeIsNotDrainedWhileHAMayUseIt(t *testing.T) {
	sim := threeNodes(t, pvesim.VM{ID: 100, Running: true, HA: true})
	mcptest.Dial(t, sim, approvingWith(mcptest.Env{"PVE_ACCESS_TIER": "read-execute"})).
		OK("node_drain", Args{"node": "pve1"}, "empty for now", maintenanceOn+"pve1", "!drained")
	c := mcptest.Dial(t, sim, approvingWith(mcptest.Env{"PROXMOX_MCP_TRUST": "100"}))
	c.OK("node_drain", Args{"node": "pve1"}, "pve1 is drained")
	c.Fails("guest_migrate", Args{"guest": 100, "target": "pve1"}, "pve1 is in maintenance mode")
	if len(c.Asked()) != 1 {
		t.Errorf("%d questions", len(c.Asked()))
	}
}

func TestDrainKeepsToResourceAffinity(t *testing.T) {
	ha := func(id int, node string) pvesim.VM { return pvesim.VM{ID: id, Node: node, Running: true, HA: true} }
	sim := threeNodes(t, ha(100, "pve1"), ha(101, "pve1"), ha(102, "pve1"), ha(103, "pve2"))
	c := mcptest.Dial(t, sim, approving)
	keepHAGuests(c, "positive", "vm:100,vm:101")
	keepHAGuests(c, "negative", "vm:102,vm:103")
	c.OK("guest_migrate", Args{"guest": 101, "dry_run": true}, "along with VM 101 (vm101): 100 vm100")
	c.Fails("guest_migrate", Args{"guest": 102, "target": "pve2"}, "apart from 103")
	mcptest.Dial(t, sim, approvingWith(mcptest.Env{"PROXMOX_MCP_PROTECT": "101"})).
		OK("node_drain", Args{"node": "pve1", "dry_run": true}, "move 1 of its 3 guests", "Left out (the request makes HA move guest 101")

	c.OK("node_drain", Args{"node": "pve1"}, "pve1 is drained: 3 guests moved")
	leader, _ := sim.Guest(100)
	wantOn(t, sim, leader.Node, 101)
	wantOn(t, sim, "pve3", 102)
	undoLatest(c)
	wantOn(t, sim, "pve1", 100, 101, 102)
}

func TestADrainThatFailsReportsPerGuestAndCanBeUndone(t *testing.T) {
	sim := threeNodes(t, pvesim.VM{ID: 100, Running: true}, pvesim.Container{ID: 101, Running: true}, pvesim.VM{ID: 102})
	c := mcptest.Dial(t, sim, approving)
	sim.FailNextTask("vzmigrate", "no route to host")
	c.Fails("node_drain", Args{"node": "pve1", "target": "pve2"},
		"- VM 100 (vm100): now on pve2", "- container 101 (ct101): still on pve1: the move failed. No route to host", "!drained")
	wantOn(t, sim, "pve2", 100, 102)
	undoLatest(c, "Undo part of")
	wantOn(t, sim, "pve1", 100, 101, 102)
}

func TestAnAuditorCannotDrain(t *testing.T) {
	token, setup := as("PVEAuditor")
	sim := threeNodes(t, token, pvesim.VM{ID: 100, Running: true}, pvesim.Container{ID: 101})
	setup.Answer = mcptest.Accept
	mcptest.Dial(t, sim, setup).Fails("node_drain", Args{"node": "pve1"}, "VM.Migrate", "!drained")
	wantOn(t, sim, "pve1", 100, 101)
}

func TestADrainSendsNoGuestToASilentNode(t *testing.T) {
	sim := threeNodes(t, pvesim.VM{ID: 100, Running: true}, pvesim.VM{ID: 101, Running: true}, pvesim.Container{ID: 102, Running: true})
	c := mcptest.Dial(t, sim, approvingWith(mcptest.Env{"PROXMOX_MCP_RETRY_MAX": "0"}))
	answers := sim.Inject(pvesim.Fault{Node: "pve3", Failure: pvesim.NoConnection})
	c.Fails("guest_migrate", Args{"guest": 100, "target": "pve3"}, "pve3 does not answer")
	c.OK("node_drain", Args{"node": "pve1"}, "pve1 is drained")
	wantOn(t, sim, "pve2", 100, 101, 102)

	answers()
	sim.Inject(pvesim.Fault{Route: "/nodes/{node}/version", Node: "pve3", Failure: pvesim.NoConnection}) // from the approval on
	writes := len(mcptest.Writes(sim))
	c.Fails("node_drain", Args{"node": "pve2", "target": "pve3"}, "- container 102 (ct102): still on pve2: the move failed. pve3 does not answer")
	if len(mcptest.Writes(sim)) != writes {
		t.Errorf("the cluster got %+v", mcptest.Writes(sim)[writes:])
	}
}
