package mcp_test

import (
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func TestTheToolsetsDoOneActOneWay(t *testing.T) {
	snapshots := []pvesim.Snapshot{{Name: "old", Age: 2 * time.Hour}, {Name: "new", Age: time.Hour}}
	sim := mcptest.Sim(t, pvesim.HADelay(100*time.Millisecond), pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2"}, pvesim.Storage{Name: "tank", Type: "zfspool"},
		pvesim.VM{ID: 100, Storage: "tank", Snapshots: snapshots}, pvesim.VM{ID: 101, Protected: true}, pvesim.VM{ID: 102, Running: true, AgentDown: true},
		pvesim.VM{ID: 103, Lock: "backup"}, pvesim.VM{ID: 104, HA: true})
	c := mcptest.Dial(t, sim, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_TOOLSETS": "all"}, Answer: mcptest.Accept})
	on := func(vmid int, more Args) Args { return lo.Assign(Args{"node": "pve1", "vmid": vmid}, more) }
	for want, calls := range map[string]map[string]Args{
		"only to its newest snapshot": {
			"snapshot_rollback": {"guest": 100, "name": "old"}, "rollback_snapshot": on(100, Args{"snapname": "old"}), "pve_qemu_rollback_snapshot": on(100, Args{"snapname": "old"}),
		},
		"protection switched on": {"guest_delete": {"guest": 101}, "delete_vm": on(101, nil), "pve_qemu_delete": on(101, nil)},
		"does not answer": {
			"guest_exec": {"guest": 102, "command": "id"}, "vm_agent_exec": on(102, Args{"command": "id"}), "pve_exec_qemu_guest_command": on(102, Args{"command": "id"}),
		},
		"is locked (backup)": {"guest_migrate": {"guest": 103}, "migrate_vm": on(103, nil), "pve_qemu_migrate": on(103, Args{"target": "pve2"})},
	} {
		for name, args := range calls {
			c.Fails(name, args, want)
		}
	}
	if unchanged(t, sim); len(c.Asked()) > 0 {
		t.Errorf("the user was asked %q", c.Asked())
	}
	for name, args := range map[string]Args{"guest_power": {"guests": 104, "action": "start"}, "start_vm": on(104, nil), "pve_start_qemu_vm": on(104, nil)} {
		c.OK(name, args)
		if c.Server.Drain(t.Context()); statusOf(sim, 104) != "running" {
			t.Errorf("the job of %s ended before HA had acted", name)
		}
		c.OK("guest_power", Args{"guests": 104, "action": "stop"})
	}
}

func TestDeletingAContainerTakesItOutOfItsJobs(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.Container{ID: 200}, pvesim.Container{ID: 201})
	c := mcptest.Dial(t, sim, approving)
	c.OK("api_write", Args{"method": "POST", "path": "/cluster/backup", "params": Args{"id": "nightly", "vmid": "200,201", "schedule": "02:00", "storage": "local"}})
	c.OK("guest_delete", Args{"guest": 200})
	c.OK("api_read", Args{"path": "/cluster/backup/nightly"}, `"vmid":"201"`)
}

func TestAGuestThatHAGivesUpOnFailsItsMigration(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2"}, pvesim.VM{ID: 100, Running: true, HA: true}, pvesim.VM{ID: 101, HA: true})
	c := mcptest.Dial(t, sim, approving)
	sim.Inject(pvesim.Fault{Node: "pve2", Route: statusRoute, Times: 1, Before: func() { // it has arrived, crashes, and does not start
		sim.FailNextTask("qmstart", "no such bridge")
		sim.ChangeGuest(100, func(g *pvesim.GuestState) { g.Status = "stopped" })
		c.Call("guest_power", Args{"guests": 100, "action": "start"}) // in case HA does not look by itself
	}})
	c.Fails("guest_migrate", Args{"guest": 100}, "gave up on VM 100 (vm100), which is stopped on pve2")
	sim.FailNextTask("qmstart", "no such bridge")
	c.Fails("guest_power", Args{"guests": 101, "action": "start"}, "gave up on VM 101 (vm101), and it is stopped")
}

func TestTheReplyToAStepIsMasked(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.VM{ID: 100, Config: map[string]string{"description": "password=hunter2-and-more"}})
	mcptest.Dial(t, sim, approving).OK("api_write", Args{"method": "GET", "path": "/nodes/pve1/qemu/100/config"}, safety.Mask, "!hunter2")
}
