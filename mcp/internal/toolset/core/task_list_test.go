package core_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

func TestWhatFailedLastNight(t *testing.T) {
	for _, release := range []string{"8.4", "9.2"} {
		token, auditor := as("PVEAuditor")
		c := mcptest.Dial(t, mcptest.Sim(t, pvesim.Demo(), pvesim.Release(release), token), auditor)
		answer := c.OK("task_list", Args{"status": "failed"},
			"VM 114 (files-01): vma_queue_write: write error", "FAILED reboot of VM 122 (accounting) on pve2", "UPID:pve2:", "!- OK", "!job errors", "!hidden")
		if len(answer) > 2000 {
			t.Errorf("%d bytes:\n%s", len(answer), answer)
		}
	}
}

func TestTaskListFindsCauses(t *testing.T) {
	fixtures := []pvesim.Option{
		pvesim.VM{ID: 100, Name: "web"}, pvesim.VM{ID: 101, Name: "db"}, pvesim.VM{ID: 102, Name: "mail"},
		pvesim.PastTask{Type: "qmstart", VMID: 100, Node: "pve3", Age: time.Hour, Error: "start failed: QEMU exited with code 1", Log: []string{"kvm: no such device 01:00.0"}},
		pvesim.PastTask{Type: "qmigrate", VMID: 101, Age: time.Hour, Error: "migration aborted", Log: []string{
			"2026-01-01 10:00:00 starting migration", "2026-01-01 10:00:01 ERROR: migration aborted (duration 00:00:01): storage 'fast' is not available",
		}},
		pvesim.PastTask{Type: "vzdump", VMID: 999, Age: time.Hour, Error: "job errors", Log: []string{"ERROR: Backup of VM 999 failed - CT is locked (snapshot)"}},
		// It began before the day that is asked for, and its failures are far from the end of its log.
		pvesim.PastTask{Type: "vzdump", Age: 26 * time.Hour, Duration: 3 * time.Hour, Error: "job errors", Log: append([]string{
			"ERROR: Backup of VM 100 failed - no space left", "ERROR: Backup of VM 101 failed - no space left", "INFO: Finished Backup of VM 102 (00:01:00)",
		}, strings.Split(strings.Repeat("INFO: 50%\n", 500), "\n")...)},
		pvesim.PastTask{Type: "qmstop", VMID: 102, Age: 30 * time.Hour, Error: "long ago"},
		pvesim.PastTask{Type: "qmstart", VMID: 102, Age: time.Hour, Error: "WARNINGS: 2"},
	}
	for i := range 30 { // more than the cluster's own list keeps
		fixtures = append(fixtures,
			pvesim.PastTask{Type: "aptupdate", Node: "pve3", Age: time.Duration(i+1) * time.Minute, Error: "exit code 100", Log: []string{"E: 401 Unauthorized"}})
	}
	sim := threeNodes(t, fixtures...)
	sim.SetNodeOnline("pve2", false)
	c := mcptest.Dial(t, sim, mcptest.Setup{})
	c.OK("task_list", Args{"status": "failed"},
		"34 tasks failed, as far as can be seen, in the last 24h, and 1 succeeded with warnings", "The tasks of pve2 are unknown (offline)",
		"code 1 (log: kvm: no such device 01:00.0)", "(log: storage 'fast' is not available)", "backup of guest 999 on pve1 by root@pam, 60m ago: CT is locked",
		"for 2 of 3 guests", "VM 100 (web), VM 101 (db): no space left", "30 times, first 30m ago", "E: 401", "!long ago", "!mail")
	logs := 0
	for _, r := range sim.Requests() {
		logs += strings.Count(r.Path, "/log")
		if strings.HasPrefix(r.Path, "/nodes/pve2") {
			t.Errorf("the offline node was asked for %s", r.Path)
		}
	}
	if logs != 6 {
		t.Errorf("%d logs were read for 5 different failures and a warning", logs)
	}

	c.OK("task_list", Args{"guest": "web"}, "2 tasks for VM 100 (web)", "no such device", "no space left", "!(db)")
	c.OK("task_list", Args{"guest": "mail", "since": "2d"}, "long ago", "OK start of VM 102 (mail)", "warnings: 2", "!backup job")
	c.OK("task_list", Args{"guest": 999}, "CT is locked")
	c.OK("task_list", Args{"node": "pve3", "limit": 1}, "31 tasks on pve3", "package list update", `cursor "1"`, "!QEMU")
	c.OK("task_list", Args{"node": "pve3", "cursor": "1"}, "QEMU", "!package list update")
	c.Fails("task_list", Args{"node": "pve2"}, "offline")
	c.Fails("task_list", Args{"node": "pve9"}, "pve1, pve2, pve3")
	c.Fails("task_list", Args{"guest": "maill"}, "Did you mean mail")
}

func TestTaskListBoundsItsLogReads(t *testing.T) {
	var fixtures []pvesim.Option
	for i := range 200 {
		fixtures = append(fixtures, pvesim.PastTask{Type: "qmstart", VMID: 100 + i, Age: time.Hour, Error: fmt.Sprint(i, strings.Repeat(" long", 200))})
	}
	sim := mcptest.Sim(t, fixtures...)
	mcptest.Dial(t, sim, mcptest.Setup{}).OK("task_list", Args{"limit": 200}, "200 failed", "not read for 152 tasks", "call again with cursor", "![Cut")
	if n := len(sim.Requests()); n > 60 {
		t.Errorf("%d requests", n)
	}
}

func TestTaskListSaysWhatIsHidden(t *testing.T) {
	token, setup := as("PVEVMUser")
	sim := mcptest.Sim(t, token, pvesim.PastTask{Type: "aptupdate", Age: time.Hour, Error: "no"})
	mcptest.Dial(t, sim, setup).OK("task_list", Args{"status": "failed"}, "as far as can be seen", "needs Sys.Audit")
}
