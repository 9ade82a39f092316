package core_test

import (
	"testing"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

var approving = mcptest.Setup{Answer: mcptest.Accept}

func wantStatus(t *testing.T, sim *pvesim.Sim, vmid int, want string) {
	t.Helper()
	if g, _ := sim.Guest(vmid); g.Status != want {
		t.Errorf("guest %d is %q, want %q", vmid, g.Status, want)
	}
}

func TestEveryPowerAction(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.VM{ID: 100}, pvesim.Container{ID: 200})
	c := mcptest.Dial(t, sim, approving)
	for _, step := range []struct {
		vmid           int
		action, status string
		asks           bool
	}{
		{100, "start", "running", false}, {100, "reboot", "running", true}, {100, "reset", "running", true},
		{100, "suspend", "paused", true}, {100, "resume", "running", false}, {100, "shutdown", "stopped", true},
		{200, "start", "running", false}, {200, "reboot", "running", true}, {200, "stop", "stopped", true},
	} {
		asked, sent := len(c.Asked()), len(mcptest.Writes(sim))
		c.OK("guest_power", Args{"guests": step.vmid, "action": step.action}, "Done")
		wantStatus(t, sim, step.vmid, step.status)
		if len(c.Asked()) > asked != step.asks || len(mcptest.Writes(sim)) != sent+1 {
			t.Errorf("%+v: %d questions, %d writes", step, len(c.Asked())-asked, len(mcptest.Writes(sim))-sent)
		}
	}
}

func TestPowerReportsPerGuest(t *testing.T) {
	sim := threeNodes(t,
		pvesim.VM{ID: 100, Name: "web-01"}, pvesim.Container{ID: 101, Name: "web-02", Running: true}, pvesim.VM{ID: 102, Name: "web-03", Node: "pve2"},
		pvesim.VM{ID: 103, Name: "web-base", Template: true}, pvesim.VM{ID: 104, Node: "pve3"}, pvesim.VM{ID: 105, Name: "locked", Lock: "backup"},
	)
	sim.SetNodeOnline("pve3", false)
	c := mcptest.Dial(t, sim, approving)
	c.Fails("guest_power", Args{"guests": "web-01,web-9", "action": "start"}, "web-9")
	wantStatus(t, sim, 100, "stopped")

	c.OK("guest_power", Args{"guests": "web-*,104", "action": "start"},
		"- VM 100 (web-01): done", "- VM 102 (web-03): done", "Container 101 (web-02) is already running", "is a template", "pve3, which is offline")
	wantStatus(t, sim, 102, "running")
	c.OK("guest_power", Args{"guests": "web-02", "action": "start"}, "Nothing to do")
	c.Fails("guest_power", Args{"guests": "web-02", "action": "reset"}, "cannot be reset")
	c.Fails("guest_power", Args{"guests": "locked", "action": "start"}, "Failed", "locked (backup)")
}

func TestAnHAGuestIsWaitedFor(t *testing.T) {
	sim := threeNodes(t, pvesim.HADelay(200*time.Millisecond), pvesim.VM{ID: 100, HA: true})
	c := mcptest.Dial(t, sim, approving)
	c.OK("guest_power", Args{"guests": 100, "action": "start"})
	wantStatus(t, sim, 100, "running")
	c.OK("guest_delete", Args{"guest": 100})
	if sim.HasVM(100) {
		t.Error("the guest still exists")
	}
}

func TestDeleteStopsOnlyWhatItCanRemove(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.Container{ID: 100, Running: true}, pvesim.VM{ID: 101, Running: true, Protected: true}, pvesim.VM{ID: 102, Running: true, Lock: "backup"})
	c := mcptest.Dial(t, sim, approving)
	c.Fails("guest_delete", Args{"guest": 101}, "protection")
	c.Fails("guest_delete", Args{"guest": 102}, "locked (backup)")
	wantStatus(t, sim, 101, "running")
	wantStatus(t, sim, 102, "running")

	c.OK("guest_delete", Args{"guest": 100})
	if sim.HasVM(100) || len(sim.Volumes()) != 2 || len(c.Asked()) != 1 {
		t.Errorf("exists = %t, volumes = %v, questions = %d", sim.HasVM(100), sim.Volumes(), len(c.Asked()))
	}
}
