package mcp_test

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

const restoreRoute = "/nodes/{node}/qemu"

func statusOf(sim *pvesim.Sim, vmid int) string {
	g, _ := sim.Guest(vmid)
	return g.Status
}

// successor is the next server on the same state folder.
func successor(t *testing.T, sim *pvesim.Sim, c *mcptest.Client) *mcptest.Client {
	return mcptest.Dial(t, sim, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_STATE_DIR": c.StateDir}, Answer: mcptest.Accept})
}

// cutShort makes a call, and shuts its server down while the request that the fault chooses is on its way.
func cutShort(t *testing.T, sim *pvesim.Sim, fault pvesim.Fault, tool string, args Args) (next *mcptest.Client, change Args) {
	c := mcptest.Dial(t, sim, approving)
	arrived, release := hold(t, sim, fault)
	go c.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: args}) //nolint:errcheck // the history has the outcome
	<-arrived
	signal, cancel := context.WithCancel(t.Context())
	cancel()
	transport, _ := sdk.NewInMemoryTransports()
	_ = c.Server.Serve(signal, transport)
	release()
	c.Server.Drain(t.Context())
	return successor(t, sim, c), Args{"task": history(t, c)[0].ID}
}

func TestAGroupKeepsToItsLimitsAndGoesOnAfterAFailure(t *testing.T) {
	options := lo.Times(4, func(i int) pvesim.Option { return pvesim.Node{Name: fmt.Sprint("pve", i+1)} })
	sim := mcptest.Sim(t, append(options, lo.Times(20, func(i int) pvesim.Option { return pvesim.VM{ID: 100 + i, Node: fmt.Sprint("pve", i/5+1)} })...)...)
	c := mcptest.Dial(t, sim, mcptest.Setup{Hooks: impatient})
	sim.HoldTasks()
	sim.FailNextTask("qmstart", "out of memory")
	job := Args{"task": jobID.FindString(c.OK("guest_power", Args{"guests": "vm*", "action": "start"}, "Still running"))}
	eventually(t, "eight have started", func() bool { return strings.Contains(c.OK("task_get", job), "8 started, 12 not sent") })
	for node, count := range lo.CountValuesBy(mcptest.Writes(sim), func(r pvesim.Request) string { return r.Path[:len("/nodes/pve1")] }) {
		if count > 3 {
			t.Errorf("%s has %d at once", node, count)
		}
	}
	c.OK("change_list", nil, ", running: Start 20", "!task_resume")
	c.Fails("task_resume", job, "still running")
	sim.FinishTasks()
	c.Server.Drain(t.Context())
	if result := c.OK("task_get", job, "19 done, 1 failed.\n- VM", "failed. Out of memory."); strings.Count(result, "\n- VM") != 20 {
		t.Errorf("not a row for each guest:\n%s", result)
	}
	c.Call("task_resume", job)
	c.Server.Drain(t.Context())
	c.OK("task_resume", job, "Nothing of")
	if c.OK("guest_list", nil, "20 running"); len(mcptest.Writes(sim)) != 21 {
		t.Errorf("%d writes", len(mcptest.Writes(sim)))
	}
}

func TestCleanupRunsAfterAFailureAndStaysPendingAfterAShutdown(t *testing.T) {
	overwrite := Args{"backup": "100", "vmid": 100}
	running := func() *pvesim.Sim { return mcptest.Sim(t, pvesim.VM{ID: 100, Running: true}, pvesim.Backup{VMID: 100}) }

	sim := running()
	sim.FailNextTask("qmrestore", "checksum error")
	mcptest.Dial(t, sim, approving).Fails("backup_restore", overwrite, "checksum error", "start VM 100 (vm100): done")
	if statusOf(sim, 100) != "running" {
		t.Error("it was left off")
	}

	sim = running()
	sim.FailNextTask("qmstop", "it hangs")
	mcptest.Dial(t, sim, approving).Fails("backup_restore", overwrite, "start VM 100 (vm100): not sent")

	sim = running()
	sim.Inject(pvesim.Fault{Method: http.MethodPost, Route: restoreRoute, Failure: pvesim.CutAfter, Times: 1})
	c := mcptest.Dial(t, sim, approving)
	c.Fails("backup_restore", overwrite, "Outcome unknown", "start VM 100 (vm100): not sent")
	sim.FinishTasks()
	c.OK("task_resume", Args{"task": history(t, c)[0].ID}, "In doubt, and not sent again: restore")
	mcptest.Contains(t, c.Asked()[1], "goes on after a step that is in doubt")
	sentOnce(t, sim, 3)

	sim = running()
	next, change := cutShort(t, sim, pvesim.Fault{Route: stopRoute}, "backup_restore", overwrite)
	next.OK("change_list", nil, "done (1): stop VM 100", "not sent (1): restore ", "clean-up pending (1): start VM 100", "task_resume")
	next.OK("task_resume", change, "Done: Resume")
	next.OK("change_list", nil, "It was resumed as c-", "!For the rest")
	if sentOnce(t, sim, 3); statusOf(sim, 100) != "running" || len(next.Asked()) != 1 {
		t.Errorf("it is %s after %d questions", statusOf(sim, 100), len(next.Asked()))
	}
}

func TestAHalfMadeGuestIsNeitherClonedAgainNorPassedOff(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.VM{ID: 9000, Name: "base", Template: true})
	args := Args{"name": "web", "from": "base", "cores": 6}
	next, change := cutShort(t, sim, pvesim.Fault{Route: "/nodes/{node}/qemu/{vmid}/clone"}, "guest_create", args)
	next.Fails("guest_create", args, "only half made", "configure it, start VM 100", change["task"].(string))
	next.OK("task_resume", change, "Done")
	next.OK("guest_create", args, "already exists", "6 cores", "running")
	sentOnce(t, sim, 3)
}

func TestResumeLeavesOutWhatIsNoLongerTheSame(t *testing.T) {
	sim := mcptest.Sim(t, lo.Times(7, func(i int) pvesim.Option { return pvesim.VM{ID: 100 + i, Running: true} })...)
	c := mcptest.Dial(t, sim, approving)
	sim.Inject(pvesim.Fault{Route: stopRoute, Before: sync.OnceFunc(func() { lo.Must0(store.New(c.StateDir).Freeze(store.Freeze{})) })})
	c.Fails("guest_power", Args{"guests": "vm*", "action": "stop"}, "frozen")
	change := Args{"task": history(t, c)[0].ID}
	c.Fails("task_resume", change, "frozen")
	lo.Must0(store.New(c.StateDir).Unfreeze(""))
	sim.ChangeGuest(104, func(g *pvesim.GuestState) { g.Config["smbios1"] = "uuid=00000000-0000-4000-8000-000000000001" })
	sim.ChangeGuest(105, func(g *pvesim.GuestState) { g.Status = "stopped" })
	sim.RemoveGuest(106)
	c.OK("task_resume", change, "Left out: VM 104", "Left out: VM 106")
	if sentOnce(t, sim, 4); statusOf(sim, 103) != "stopped" || statusOf(sim, 104) != "running" {
		t.Errorf("103 is %s, and 104 %s", statusOf(sim, 103), statusOf(sim, 104))
	}
	c.Fails("task_resume", Args{"task": "c-unknown"}, "change_list")
	c.Fails("task_resume", Args{"task": ""}, "change_list")
}

func TestResumeFollowsATaskThatIsStillRunning(t *testing.T) {
	t.Parallel()
	sim := threeNodes(t)
	c := mcptest.Dial(t, sim, mcptest.Setup{Hooks: impatient})
	sim.HoldTasks()
	c.OK("guest_update", growThree, "Still running")
	eventually(t, "the first task runs", func() bool { return strings.Contains(outcomes(history(t, c)[0]), " started,") })
	c.Server.Close()
	next := mcptest.Dial(t, sim, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_STATE_DIR": c.StateDir}, Hooks: impatient})
	next.OK("task_resume", Args{"task": history(t, c)[0].ID}, "Still running", "(under way)")
	sentOnce(t, sim, 1)
	sim.FinishTasks()
	next.Server.Drain(t.Context())
	sentOnce(t, sim, 3)
	lastChangeIs(t, next, "done: done, done, done")
}

func TestAStepThatHeldACommandCannotBeResumed(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.Container{ID: 200, Running: true})
	next, change := cutShort(t, sim, pvesim.Fault{Method: http.MethodPost}, "guest_exec", Args{"guest": 200, "command": "echo private-words", "snapshot_first": true})
	next.Fails("task_resume", change, "not stored", "call guest_exec again")
	mcptest.Contains(t, filesIn(next.StateDir)+mcptest.Ran(t, sim), "!private-words")
}

func TestResumingABackupSavesOnlyTheGuestsThatFailed(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.VM{ID: 100}, pvesim.VM{ID: 101})
	sim.Inject(pvesim.Fault{Route: "/nodes/{node}/vzdump", Times: 1, Before: func() { sim.ChangeGuest(101, func(g *pvesim.GuestState) { g.Lock = "migrate" }) }})
	c := mcptest.Dial(t, sim, approving)
	c.Fails("backup_create", Args{"guests": "100,101"}, "Backed up 1 of 2")
	sim.ChangeGuest(101, func(g *pvesim.GuestState) { g.Lock = "" })
	c.OK("task_resume", Args{"task": history(t, c)[0].ID}, "Done")
	if got := mcptest.Writes(sim)[1].Params.Get("vmid"); got != "101" {
		t.Errorf("it backed up %s", got)
	}
}

func TestACommandInAVMCanBeCancelled(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.VM{ID: 100, Running: true})
	c := mcptest.Dial(t, sim, mcptest.Setup{Answer: mcptest.Accept, Hooks: impatient})
	job := Args{"task": jobID.FindString(c.OK("guest_exec", Args{"guest": 100, "command": "sleep 600"}, "Still running"))}
	eventually(t, "it has started", func() bool { return outcomes(history(t, c)[0]) == "unfinished: started" })
	c.Call("task_cancel", job)
	c.Server.Drain(t.Context())
	lastChangeIs(t, c, "in doubt: started")
	c.OK("task_get", job, "may still happen")
}

func TestServersThatShareAJobFileLeaveEachOthersJobsAlone(t *testing.T) {
	sim := threeNodes(t)
	setup := mcptest.Setup{Hooks: impatient, Answer: mcptest.Accept, Env: mcptest.Env{
		"PROXMOX_MCP_TOOLSETS": "core,mcps", "PROXMOX_MCP_JOB_STORE": "sqlite", "PROXMOX_MCP_JOB_SQLITE_PATH": filepath.Join(t.TempDir(), "jobs"),
	}}
	c, other := mcptest.Dial(t, sim, setup), mcptest.Dial(t, sim, setup)
	arrived, release := hold(t, sim, pvesim.Fault{Route: growRoute, Skip: 1})
	job := jobID.FindString(c.OK("guest_update", growThree))
	<-arrived
	other.OK("get_job", Args{"job_id": job}, `"running"`)
	other.Fails("task_cancel", Args{"task": job}, "Another server")
	release()
	c.Server.Drain(t.Context())
	other.OK("get_job", Args{"job_id": job}, `"completed"`)
}
