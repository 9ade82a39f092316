package mcp_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

// withJobFile is for servers that follow one another on one job file and one history.
func withJobFile(t *testing.T) mcptest.Setup {
	return mcptest.Setup{Hooks: impatient, Answer: mcptest.Accept, Env: mcptest.Env{
		"PROXMOX_MCP_TOOLSETS": "core,mcps", "PROXMOX_MCP_STATE_DIR": t.TempDir(),
		"PROXMOX_MCP_JOB_STORE": "sqlite", "PROXMOX_MCP_JOB_SQLITE_PATH": filepath.Join(t.TempDir(), "jobs"),
	}}
}

func storedJob(t *testing.T, setup mcptest.Setup, id string) plan.Job {
	jobs := store.NewJobs(setup.Env["PROXMOX_MCP_JOB_SQLITE_PATH"], time.Hour)
	defer jobs.Close()
	return lo.Must(jobs.Get(t.Context(), id))
}

func brief(job plan.Job) string {
	return fmt.Sprintf("%s, %d left, %d earlier tasks, %d%%, %q", job.Status, job.StepsLeft, len(job.PreviousUPIDs), lo.FromPtr(job.Progress), job.ExitStatus)
}

func TestAJobFollowsItsRun(t *testing.T) {
	for want, fault := range map[string]func(*pvesim.Sim){
		`completed, 0 left, 2 earlier tasks, 100%, "OK"`: func(*pvesim.Sim) {},
		`failed, 2 left, 0 earlier tasks, 0%, "no room"`: func(sim *pvesim.Sim) { sim.FailNextTask("resize", "no room") },
		`failed, 2 left, 0 earlier tasks, 0%, "OK"`: func(sim *pvesim.Sim) {
			sim.Inject(pvesim.Fault{Route: growRoute, Skip: 1, Failure: pvesim.CutAfter})
		},
	} {
		sim, setup := threeNodes(t), withJobFile(t)
		c := mcptest.Dial(t, sim, setup)
		fault(sim)
		c.Call("guest_update", growThree)
		c.Server.Drain(t.Context())
		job := storedJob(t, setup, history(t, c)[0].Job)
		if brief(job) != want || job.Node != "pve2" || job.Ended.IsZero() || (job.Error == "") != (job.Status == plan.JobCompleted) {
			t.Errorf("got %s, want %s: %+v", brief(job), want, job)
		}
	}
}

func TestAJobWhoseServerStoppedEndsWithItsTask(t *testing.T) {
	for want, tc := range map[string]struct {
		args    Args
		failure string
	}{
		`completed, 0 left, 0 earlier tasks, 100%, "OK"`: {args: Args{"guest": 101, "resize": Args{"scsi0": "+1G"}}},
		`failed, 0 left, 0 earlier tasks, 0%, "no room"`: {Args{"guest": 101, "resize": Args{"scsi0": "+1G"}}, "no room"},
		`failed, 2 left, 0 earlier tasks, 0%, "OK"`:      {args: growThree},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			sim, setup := threeNodes(t), withJobFile(t)
			c := mcptest.Dial(t, sim, setup)
			if sim.HoldTasks(); tc.failure != "" {
				sim.FailNextTask("resize", tc.failure)
			}
			id := jobID.FindString(c.OK("guest_update", tc.args))
			eventually(t, "its task runs", func() bool { return strings.Contains(outcomes(history(t, c)[0]), " started") })
			c.Server.Close()

			next := mcptest.Dial(t, sim, setup)
			next.OK("list_jobs", nil, `"running"`)
			sim.FinishTasks()
			if next.OK("list_jobs", nil, `!"running"`); brief(storedJob(t, setup, id)) != want {
				t.Errorf("got %s", brief(storedJob(t, setup, id)))
			}
			sentOnce(t, sim, 1)

			next.Call("task_resume", Args{"task": id}) // it repeats the step that failed, and no other
			next.Server.Drain(t.Context())
			if g, _ := sim.Guest(101); !strings.HasSuffix(g.Config["scsi0"], "33G") || (len(mcptest.Writes(sim)) == 1) != strings.HasPrefix(want, "completed") {
				t.Errorf("it has %s after %d writes", g.Config["scsi0"], len(mcptest.Writes(sim)))
			}
		})
	}
}

func TestStoppingAJobOrItsTaskCancelsTheRest(t *testing.T) {
	for _, byTask := range []bool{false, true} {
		sim, setup := threeNodes(t), withJobFile(t)
		c := mcptest.Dial(t, sim, setup)
		sim.HoldTasks()
		id := jobID.FindString(c.OK("guest_update", growThree))
		eventually(t, "its task runs", func() bool { return storedJob(t, setup, id).UPID != "" })
		c.OK("task_cancel", Args{"task": lo.Ternary(byTask, storedJob(t, setup, id).UPID, id)})
		c.Server.Drain(t.Context())
		if job := storedJob(t, setup, id); job.Status != plan.JobCancelled || job.StepsLeft != 2 || mcptest.Writes(sim)[1].Method != http.MethodDelete {
			t.Errorf("got %s after %+v", brief(job), mcptest.Writes(sim))
		}
	}
}

func TestAResumedPlanKeepsItsCleanupAndAsksAfterADoubt(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.VM{ID: 100, Running: true}, pvesim.Backup{VMID: 100})
	next, change := cutShort(t, sim, pvesim.Fault{Route: stopRoute}, "backup_restore", Args{"backup": "100", "vmid": 100})
	sim.FailNextTask("qmrestore", "checksum error")
	next.Fails("task_resume", change, "start VM 100 (vm100): done", "!In doubt")

	sim = threeNodes(t)
	c := mcptest.Dial(t, sim, approving)
	sim.Inject(pvesim.Fault{Route: growRoute, Times: 1, Failure: pvesim.CutBefore})
	c.Fails("guest_update", growThree)
	c.OK("task_resume", Args{"task": history(t, c)[0].ID}, "grow scsi0 to 33G (now stopped)")
	if len(c.Asked()) != 1 || strings.Count(c.Asked()[0], "goes on after") != 1 {
		t.Errorf("the user was asked %q", c.Asked())
	}

	sim = mcptest.Sim(t, pvesim.VM{ID: 100}, pvesim.VM{ID: 101})
	c = mcptest.Dial(t, sim, approving)
	sim.Inject(pvesim.Fault{Route: startRoute, Times: 1, Failure: pvesim.CutBefore})
	sim.FailNextTask("qmstart", "out of memory")
	c.Fails("guest_power", Args{"guests": "100,101", "action": "start"})
	if c.OK("task_resume", Args{"task": history(t, c)[0].ID}, "In doubt"); len(c.Asked()) > 0 {
		t.Errorf("another guest's doubt made it ask %q", c.Asked())
	}
}

func TestAGuestWithoutAnAddressYetIsStillAnsweredByItsCall(t *testing.T) {
	t.Parallel()
	sim := mcptest.Sim(t, pvesim.VM{ID: 9000, Name: "base", Template: true})
	sim.Inject(pvesim.Fault{Route: "/nodes/{node}/qemu/{vmid}/agent/network-get-interfaces", Failure: pvesim.NoAnswer})
	c := mcptest.Dial(t, sim, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_RETRY_MAX": "0"}, Hooks: config.Hooks{Patience: 3 * time.Second}})
	c.OK("guest_create", Args{"name": "web", "from": "base"})
	c.Server.Drain(t.Context())
	c.OK("task_get", Args{"task": history(t, c)[0].Job}, "Created VM 100", "no address yet")
	lastChangeIs(t, c, "done: done, done")
}

func TestADrainLeavesOutWhatThePolicyRefuses(t *testing.T) {
	sim := threeNodes(t)
	c := mcptest.Dial(t, sim, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_PROTECT": "100"}, Answer: mcptest.Accept})
	c.OK("node_drain", Args{"node": "pve2"}, "- VM 100 (vm100): still on pve2", "PROXMOX_MCP_PROTECT", "- VM 101 (vm101): now on")
	mcptest.Contains(t, c.Asked()[0], "Left out (", "migrate it back")
}

func TestInAutoModeTheCallerConfirmsOnlyWhatItWasShownWhole(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.Container{ID: 200, Running: true})
	c := mcptest.Dial(t, sim, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_APPROVAL": "auto"}})
	plan := offered(t, c.Fails("guest_exec", Args{"guest": 200, "command": "cat", "stdin": strings.Repeat("line\n", 40) + "last"}, "| last", "Show this plan to the user"))
	c.OK("plan_apply", plan, "Exit code 0")
	plan = offered(t, c.Fails("guest_exec", Args{"guest": 200, "command": "cat", "stdin": strings.Repeat("line\n", 8000)}, "proxmox-mcp approve"))
	c.Fails("plan_apply", plan, "proxmox-mcp approve")
}
