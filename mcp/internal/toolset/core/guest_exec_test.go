package core_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

func TestExecInEveryKindOfGuest(t *testing.T) {
	sim := threeNodes(t, pvesim.VM{ID: 100, Running: true}, pvesim.Container{ID: 101, Running: true, Node: "pve2"}, pvesim.VM{ID: 102, Running: true, Windows: true})
	c := mcptest.Dial(t, sim, approving)
	for _, vmid := range []int{100, 101} {
		c.OK("guest_exec", Args{"guest": vmid, "command": "cat | grep ü && echo 'a  b'", "stdin": "one\ngrüße €\n"}, "Exit code 0", "stdout:\n| grüße €\n| a  b", "!one")
		c.OK("guest_exec", Args{"guest": vmid, "command": "cat /missing"}, "Exit code 1", "the command failed", "stderr:\n| cat: /missing")
	}
	c.OK("guest_exec", Args{"guest": 102, "command": "echo hello"}, "Exit code 0", "| hello")
	c.OK("guest_exec", Args{"guest": 102, "command": "hostname", "shell": "powershell"}, "Exit code 0")
	if asked := c.Asked(); len(asked) != 6 || !strings.Contains(asked[4], "cmd.exe") {
		t.Errorf("asked %q", asked)
	}
}

func TestExecSaysWhyItCannotRunOrHasNotEnded(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.VM{ID: 100, Running: true}, pvesim.VM{ID: 101}, pvesim.VM{ID: 102, Running: true, AgentDown: true},
		pvesim.VM{ID: 103, Running: true, Config: map[string]string{"agent": ""}})
	c := mcptest.Dial(t, sim, approving)
	for vmid, want := range map[int]string{101: "is not running", 102: "does not answer", 103: "no guest agent switched on"} {
		c.Fails("guest_exec", Args{"guest": vmid, "command": "true", "snapshot_first": true}, want)
	}
	if writes := mcptest.Writes(sim); len(writes)+len(c.Asked()) > 0 {
		t.Errorf("sent %v and asked %v", writes, c.Asked())
	}
	answer := c.OK("guest_exec", Args{"guest": 100, "command": "sleep 600", "timeout": "0.2s"}, "No exit code", "still running")
	sim.FinishTasks()
	c.OK("api_read", Args{"path": regexp.MustCompile(`/nodes/[^"]+`).FindString(answer)}, `"exitcode":0`)
}

func TestSnapshotUpgradeRollBack(t *testing.T) {
	sim := threeNodes(t, pvesim.VM{ID: 100, Running: true}, pvesim.Container{ID: 101, Running: true}, pvesim.VM{ID: 102, Running: true, HA: true})
	c := mcptest.Dial(t, sim, approving)
	for _, vmid := range []int{100, 101, 102} {
		upgrade := c.OK("guest_exec", Args{"guest": vmid, "command": "echo new > /etc/release", "snapshot_first": true}, "Exit code 0")
		c.OK("guest_exec", Args{"guest": vmid, "command": "cat /etc/release"}, "| new")
		name := regexp.MustCompile(`pre-exec[\d-]+`).FindString(upgrade)
		back := c.OK("snapshot_rollback", Args{"guest": vmid, "name": name}, name, "restarted and is running")
		c.OK("guest_exec", Args{"guest": vmid, "command": "cat /etc/release"}, "No such file")
		if len(upgrade+back) > 300 {
			t.Errorf("long answers:\n%s\n%s", upgrade, back)
		}
	}
}

func TestExecDoesNotRunWithoutItsSnapshot(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.Storage{Name: "thick", Type: "lvm"}, pvesim.VM{ID: 100, Running: true}, pvesim.VM{ID: 101, Running: true, Storage: "thick"})
	c := mcptest.Dial(t, sim, approving)
	sim.FailNextTask("qmsnapshot", "out of space")
	c.Fails("guest_exec", Args{"guest": 100, "command": "true", "snapshot_first": true}, "out of space", "run the command: not sent")
	c.Fails("guest_exec", Args{"guest": 101, "command": "true", "snapshot_first": true}, "takes no snapshots")
	if writes := mcptest.Writes(sim); len(writes) != 1 {
		t.Errorf("sent %v", writes)
	}
}

func TestSnapshotsAreMadeRolledBackAndDeleted(t *testing.T) {
	two := []pvesim.Snapshot{{Name: "old", Age: 2 * time.Hour}, {Name: "newer", Age: time.Hour}}
	sim := mcptest.Sim(t, pvesim.Storage{Name: "tank", Type: "zfspool"},
		pvesim.VM{ID: 100, Running: true}, pvesim.Container{ID: 101, Storage: "tank", Snapshots: two}, pvesim.VM{ID: 102, Snapshots: two}, pvesim.VM{ID: 103, Lock: "backup"})
	c := mcptest.Dial(t, sim, approving)
	c.Fails("snapshot_rollback", Args{"guest": 100}, "has no snapshots")
	c.OK("snapshot_create", Args{"guest": 100, "name": "warm", "ram": true, "description": "why"}, "Done")
	c.Fails("snapshot_create", Args{"guest": 100, "name": "warm"}, "already has")
	c.Fails("snapshot_create", Args{"guest": 100, "name": "before upgrade"}, "start with a letter")
	c.Fails("snapshot_create", Args{"guest": 101, "ram": true}, "leave out ram")
	c.Fails("snapshot_create", Args{"guest": 103}, "locked (backup)")
	c.Fails("snapshot_rollback", Args{"guest": 101, "name": "old"}, "ZFS", "first delete newer")
	c.Fails("snapshot_delete", Args{"guest": 101, "name": "nope"}, "It has: old, newer")
	if len(c.Asked()) > 0 {
		t.Errorf("asked %q", c.Asked())
	}

	c.OK("snapshot_rollback", Args{"guest": 100}, "warm", "from its saved memory")
	c.OK("snapshot_rollback", Args{"guest": 102, "name": "old"}, "stopped, as it was")
	wantStatus(t, sim, 102, "stopped")
	c.OK("snapshot_delete", Args{"guest": 101, "name": "newer"})
	c.OK("snapshot_rollback", Args{"guest": 101, "name": "old"})
	c.OK("snapshot_create", Args{"guest": 101})
	c.OK("snapshot_create", Args{"guest": 101})
	if g, _ := sim.Guest(101); len(g.Snapshots) != 3 || slices.Contains(g.Snapshots, "newer") || len(c.Asked()) != 4 {
		t.Errorf("snapshots %v after %d questions", g.Snapshots, len(c.Asked()))
	}
}
