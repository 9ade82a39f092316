package mcp_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

var webGuests = []int{100, 110, 120, 130, 140, 150}

func wantEach(t *testing.T, sim *pvesim.Sim, vmids []int, holds func(pvesim.GuestState) bool) {
	t.Helper()
	for _, vmid := range vmids {
		if g := stateOf(sim, vmid); !holds(g) {
			t.Errorf("guest %d is %+v", vmid, g)
		}
	}
}

func wantAtMost(t *testing.T, answer string, bytes int) {
	t.Helper()
	if t.Log(len(answer), "bytes"); len(answer) > bytes {
		t.Errorf("%d bytes:\n%s", len(answer), answer)
	}
}

func TestTagAGroupAndUndoIt(t *testing.T) {
	sim, c := fleet(t, mcptest.Setup{})
	wantAtMost(t, c.OK("guest_update", Args{"guests": "tag:web", "add_tags": "edge", "set": Args{"onboot": true}}, "6 done", "VM 100 (g100): done, onboot: (unset) → 1, tags: web → "), 700)
	wantEach(t, sim, webGuests, func(g pvesim.GuestState) bool {
		return g.Config["onboot"] == "1" && strings.Contains(g.Config["tags"], "web") && strings.Contains(g.Config["tags"], "edge")
	})
	c.OK("guest_update", Args{"guests": "tag:web", "add_tags": "EDGE"}, "Nothing to do")
	undoLatest(c, "6 done")
	wantEach(t, sim, webGuests, func(g pvesim.GuestState) bool { return g.Config["onboot"] == "" && g.Config["tags"] == "web" })
	c.Fails("guest_update", Args{"guests": "tag:web", "set": Args{"name": "twin"}}, "each needs its own")
	c.OK("guest_update", Args{"guests": "tag:web", "remove_tags": "web"}, "6 done")
	wantEach(t, sim, webGuests, func(g pvesim.GuestState) bool { return g.Config["tags"] == "" })
}

func TestSnapshotAGroupAndRemoveThem(t *testing.T) {
	sim, c := fleet(t, mcptest.Setup{})
	has := func(g pvesim.GuestState) bool { return slices.Contains(g.Snapshots, "pre") }
	wantAtMost(t, c.OK("snapshot_create", Args{"guests": "tag:web", "name": "pre"}, "6 done"), 320)
	wantEach(t, sim, webGuests, has)
	c.OK("snapshot_rollback", Args{"guests": "tag:web", "name": "pre"}, "VM 110 (g110): done, and is running", "container 150 (g150): done, and is stopped")
	mcptest.Contains(t, lastAsked(c), "all changes in 6 guests")
	wantAtMost(t, c.OK("snapshot_delete", Args{"guests": "tag:web", "name": "pre"}, "6 done"), 320)
	wantEach(t, sim, webGuests, func(g pvesim.GuestState) bool { return !has(g) })

	c.OK("snapshot_create", Args{"guests": "tag:web", "name": "pre"})
	undoLatest(c, "6 done")
	c.OK("snapshot_delete", Args{"guests": "*", "older_than": "7d"}, "3 guests")
	wantEach(t, sim, []int{100, 125, 150}, func(g pvesim.GuestState) bool { return slices.Equal(g.Snapshots, []string{"fresh"}) })
}

func TestThoseWhoCannotTakePartAreNamedFirst(t *testing.T) {
	sim, c := fleet(t, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_PROTECT": "pool:core,!g101"}},
		pvesim.VM{ID: 200, Tags: []string{"web"}, Protected: true}, pvesim.VM{ID: 201, Tags: []string{"web"}, Lock: "backup"})
	sim.FailNextTask("vzdestroy", "disk is busy")
	c.Fails("guest_delete", Args{"guests": "tag:web,g101"}, "5 done, 1 failed", "disk is busy", "Left out: VM 100", "PROXMOX_MCP_PROTECT", "protection switched on", "locked (backup)")
	mcptest.Contains(t, lastAsked(c), "Lost for good: 6 disks with", "Left out", "VM 100 (g100)", "VM 200")
	if left := lo.Filter(append(webGuests, 101, 200, 201), func(id, _ int) bool { return sim.HasVM(id) }); len(left) != 4 || left[0] != 100 || len(c.Asked()) != 1 {
		t.Errorf("%v are left after %d questions", left, len(c.Asked()))
	}
	c.OK("guest_power", Args{"guests": "g102,g105", "action": "stop"}, "Left out: container 102")
	c.OK("backup_create", Args{"guests": "g102,g105", "mode": "stop"}, "Backed up 1 of 2", "Left out: container 102")
}

func TestTheQuestionFitsOneScreen(t *testing.T) {
	t.Parallel()
	options := []pvesim.Option{pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2"}}
	for id := 100; id < 700; id++ {
		options = append(options, pvesim.VM{
			ID: id, Running: true, Storage: "shared", Lock: lo.Ternary(id%50 == 0, "backup", ""), Snapshots: []pvesim.Snapshot{{Name: "s1", Age: week}}, Config: map[string]string{"memory": fmt.Sprint(id)},
		})
	}
	c := mcptest.Dial(t, mcptest.Sim(t, options...), mcptest.Setup{Answer: mcptest.Decline})
	for tool, args := range map[string]Args{
		"guest_delete": {}, "snapshot_rollback": {}, "snapshot_delete": {"older_than": "1d"}, "guest_migrate": {"target": "pve2"},
		"guest_update": {"set": Args{"memory": "1G", "net0": Args{"tag": 5}}, "ha": "on"},
		"guest_exec":   {"command": "apt-get -y upgrade", "check": "systemctl is-active nginx", "snapshot_first": true, "rollback": true},
	} {
		for _, guests := range []string{"vm10[0-3]", "*"} {
			c.Fails(tool, lo.Assign(args, Args{"guests": guests}), "not approved")
			lines := strings.Split(lastAsked(c), "\n")
			if len(lines) > 25 || !strings.Contains(strings.Join(lo.Slice(lines, 0, 8), " "), "Left out") {
				t.Errorf("%s of %s:\n%s", tool, guests, lastAsked(c))
			}
		}
	}
	if len(c.Asked()) != 12 {
		t.Errorf("%d of 12 questions were whole", len(c.Asked()))
	}
}

func TestFewTasksRunOnOneNodeOrStorage(t *testing.T) {
	sim, c := fleet(t, mcptest.Setup{Hooks: config.Hooks{Patience: time.Second}})
	sim.HoldTasks()
	job := regexp.MustCompile(`[0-9a-f-]{36}`).FindString(c.OK("snapshot_create", Args{"guests": "type:vm"}, "Still running"))
	for len(mcptest.Writes(sim)) < 8 {
		c.OK("task_get", Args{"task": job, "wait": 45})
	}
	c.OK("task_get", Args{"task": job, "wait": 45})
	byNode := lo.CountValuesBy(mcptest.Writes(sim), func(r pvesim.Request) string { return r.Params.Get("node") })
	if lo.Sum(lo.Values(byNode)) != 8 || lo.Max(lo.Values(byNode)) > 4 {
		t.Errorf("under way: %v", byNode)
	}
	sim.FinishTasks()
	finish(c, job, "40 done.")
}

func TestPatching(t *testing.T) {
	sim, c := fleet(t, mcptest.Setup{Env: mcptest.Env{"PROXMOX_SSH_ENABLED": "true"}})
	c.OK("guest_exec", Args{"guests": "g100,g101,g102,g103,g155", "command": "echo same"}, "3 of 3", "100 g100, 101 g101, 102 g102.\nstdout:\n| same\n", "Left out: VM 155", "agent of VM 103")
	c.OK("guest_exec", Args{"guests": "g10[4-9],!g107", "command": "touch /healthy"})
	c.Fails("guest_exec", Args{
		"guests": "g104,g105,g106,g107,g108,g109", "command": "touch /patched", "check": "ls /healthy", "snapshot_first": true, "rollback": true, "batch": 2,
	}, "succeeded in 3 of 6", "VM 107 (g107), but the check did not pass", "Rolled back to the snapshot, and running", "Not run in 108 g108, 109 g109", "stays in 4 guests")
	mcptest.Contains(t, lastAsked(c), "touch /patched", "Check", "ls /healthy", "Way back: the snapshot", "if it fails")
	rollbacks := lo.Filter(mcptest.Writes(sim), func(r pvesim.Request, _ int) bool { return strings.HasSuffix(r.Path, "/rollback") })
	if len(rollbacks) != 1 || !strings.Contains(rollbacks[0].Path, "/107/") || len(stateOf(sim, 108).Snapshots) > 0 {
		t.Errorf("rollbacks: %v", rollbacks)
	}
	change := strings.Fields(c.OK("change_list", nil, "!pending"))[0]
	c.OK("task_resume", Args{"task": change, "dry_run": true}, "!rollback")
	c.OK("guest_exec", Args{"guests": "g104,g107,g109", "command": "ls /patched"}, "1 of 3", "Exit code 0 in VM 104")
	c.Fails("guest_exec", Args{"guest": "g104", "command": "true", "rollback": true}, "needs snapshot_first")
}

func TestPowerFollowsTheStartupOrder(t *testing.T) {
	t.Parallel()
	startup := func(id int, value string) pvesim.VM {
		return pvesim.VM{ID: id, Config: map[string]string{"startup": value}}
	}
	sim := mcptest.Sim(t, startup(100, ""), startup(101, "order=10"), startup(102, "2,up=1,down=33"))
	c := mcptest.Dial(t, sim, mcptest.Setup{Answer: mcptest.Accept})
	c.OK("guest_power", Args{"guests": "*", "action": "start"}, "wait 1s after the startup order 2: done")
	c.OK("guest_power", Args{"guests": "*", "action": "shutdown"}, "!wait")
	order := lo.Map(mcptest.Writes(sim), func(r pvesim.Request, _ int) string {
		return regexp.MustCompile(`\d{3}`).FindString(r.Path) + r.Params.Get("timeout")
	})
	if got := strings.Join(order, " "); got != "102 101 100 100 101 10233" {
		t.Error(got)
	}
}

func TestMigrateAGroupAndBack(t *testing.T) {
	sim, c := fleet(t, mcptest.Setup{})
	c.OK("guest_migrate", Args{"guests": "g100,g101,g102,g112,g121", "target": "pve1"}, "4 done", "VM 112 (g112): done, and is on pve1, running", "Already on pve1: 121 g121")
	undoLatest(c, "4 done")
	wantEach(t, sim, []int{100, 101, 102, 112}, func(g pvesim.GuestState) bool { return g.Node == "pve3" && g.Status == "running" })
}

func TestPoolsHAReplicationAndDisks(t *testing.T) {
	sim, c := fleet(t, mcptest.Setup{}, pvesim.Storage{Name: "tank", Type: "zfspool"})
	c.Fails("guest_update", Args{"guests": "tag:web", "pool": "croe"}, "There are: core")
	c.OK("guest_update", Args{"guests": "g100,g110,g130", "pool": "core"}, "2 guests", "Nothing to do for 100 g100")
	wantEach(t, sim, []int{110, 130}, func(g pvesim.GuestState) bool { return g.Pool == "core" })
	undoLatest(c, "Done")
	c.OK("guest_update", Args{"guest": "g100", "pool": "none"}, "out of the pool core: done")
	wantEach(t, sim, []int{100, 110, 130}, func(g pvesim.GuestState) bool { return g.Pool == "" })

	c.Fails("guest_update", Args{"guests": "tag:web", "ha": "apart"}, "6 guests cannot be kept apart on 3 nodes")
	c.OK("guest_update", Args{"guests": "g130,g151,g112", "ha": "apart"}, "add the HA rule apart-112: done")
	c.OK("api_read", Args{"path": "/cluster/ha/resources/vm:151"}, "stopped")
	undoLatest(c, "Done")
	c.OK("api_read", Args{"path": "/cluster/ha/resources"}, "vm:112", "!vm:130")
	c.OK("api_read", Args{"path": "/cluster/ha/rules"}, "!apart")
	c.OK("guest_update", Args{"guest": "g112", "ha": "off"})
	undoLatest(c, "Done")
	c.OK("api_read", Args{"path": "/cluster/ha/resources/vm:112"}, "started")

	c.Fails("guest_update", Args{"guest": "g101", "replicate": "pve1"}, "no disk on local ZFS")
	c.OK("guest_update", Args{"guests": "g100,g101,g102,g153", "move": Args{"shared": "tank", "local-lvm": "tank"}}, "snapshot that holds scsi0", "only while it is shut down", "2 guests")
	undoLatest(c, "Done")
	mcptest.Contains(t, stateOf(sim, 101).Config["scsi0"]+stateOf(sim, 153).Config["rootfs"], "shared:", "local-lvm:")
	c.OK("guest_update", Args{"guest": "g101", "move": Args{"scsi0": "tank"}}, "scsi0: shared:", "→ tank:")
	c.OK("guest_update", Args{"guest": "g101", "replicate": "pve1"}, "to pve1: done")
	c.OK("api_read", Args{"path": "/cluster/replication"}, "101-0")
	c.OK("guest_update", Args{"guest": "g101", "replicate": "off"}, "end the replication job 101-0: done")
}

func TestBackupJobs(t *testing.T) {
	sim, c := fleet(t, mcptest.Setup{})
	c.Fails("backup_create", Args{"guests": "tag:web", "schedule": "2020-01-01"}, "calendar event")
	c.Fails("backup_create", Args{"guests": "tag:web", "job": "nightly"}, "no backup job")
	c.OK("backup_create", Args{"guests": "g110,g120", "schedule": "02:00", "keep": "daily=7,weekly=4", "job": "nightly"}, "first runs in", "Nothing is backed up now")
	c.OK("backup_create", Args{"guests": "g120,g130", "job": "nightly"}, "110,120 → 110,120,130")
	c.OK("api_read", Args{"path": "/cluster/backup/nightly"}, "110,120,130", "keep-daily", "shared")
	c.OK("backup_create", Args{"guests": "pool:core", "schedule": "sat 03:00"}, "keeps every backup")
	c.OK("backup_create", Args{"guests": "pool:core", "schedule": "sat 03:00"}, "Nothing to do")
	c.OK("api_read", Args{"path": "/cluster/backup"}, "core")
	undoLatest(c, "Done")
	c.OK("api_read", Args{"path": "/cluster/backup"}, "!core")
	if n := readsOf(sim, "/vzdump") - readsOf(sim, "/vzdump/"); n > 0 {
		t.Errorf("%d backups ran", n)
	}
}

// finish follows a job to its end, and returns what it says then.
func finish(c *mcptest.Client, job string, want ...string) string {
	for {
		if answer, _ := c.Call("task_get", Args{"task": job, "wait": 45}); !strings.Contains(answer, "goes on as a job") {
			return c.OK("task_get", Args{"task": job}, want...)
		}
	}
}
