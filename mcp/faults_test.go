package mcp_test

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

const (
	statusRoute = "/nodes/{node}/qemu/{vmid}/status/current"
	startRoute  = "/nodes/{node}/qemu/{vmid}/status/start"
	growRoute   = "/nodes/{node}/qemu/{vmid}/resize"
	taskRoute   = "/nodes/{node}/tasks/{upid}/status"
)

var (
	quickRetries = mcptest.Env{"PROXMOX_MCP_RETRY_BASE_MS": "50", "PROXMOX_MCP_RETRY_MAX": "1"}
	// growThree is three tasks, one after another.
	growThree = Args{"guest": 101, "resize": Args{"scsi0": "+1G", "scsi1": "2G", "scsi2": "2G"}}
)

// threeNodes has two stopped guests on pve2, which the client reaches through pve1.
func threeNodes(t *testing.T, more ...pvesim.Option) *pvesim.Sim {
	return mcptest.Sim(t, append(more,
		pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2"}, pvesim.Node{Name: "pve3"},
		pvesim.VM{ID: 100, Node: "pve2"}, pvesim.VM{ID: 101, Node: "pve2", Config: map[string]string{"scsi1": "local-lvm:1", "scsi2": "local-lvm:1"}})...)
}

// A write is a call whose request for VM 101 is to go wrong.
type write struct {
	name, tool    string
	args          Args
	method, route string
	skip          int
	history       string // takes the outcome of the change, and of that step
	took          func(pvesim.GuestState) bool
}

var writes = []write{
	{
		"one write", "api_write", Args{"method": "PUT", "path": "/nodes/pve2/qemu/101/config", "params": Args{"cores": 6}},
		http.MethodPut, "/nodes/{node}/qemu/{vmid}/config", 0, "%s: %s",
		func(g pvesim.GuestState) bool { return g.Config["cores"] == "6" },
	},
	{
		"three steps", "guest_update", growThree, http.MethodPut, growRoute, 1, "%s: done, %s, not sent",
		func(g pvesim.GuestState) bool { return strings.HasSuffix(g.Config["scsi1"], "size=2G") },
	},
}

func sentOnce(t *testing.T, sim *pvesim.Sim, want int) {
	t.Helper()
	var paths []string
	for _, r := range mcptest.Writes(sim) {
		paths = append(paths, r.Path+" "+r.Params.Get("disk"))
	}
	if len(paths) != want || len(slices.Compact(slices.Sorted(slices.Values(paths)))) != want {
		t.Errorf("got the writes %q, want %d different ones", paths, want)
	}
}

func lastChangeIs(t *testing.T, c *mcptest.Client, want string) {
	t.Helper()
	if got := outcomes(history(t, c)[0]); got != want {
		t.Errorf("history = %q, want %q", got, want)
	}
}

func TestFaults(t *testing.T) {
	const failed, inDoubt = "failed", "in doubt"
	for name, tc := range map[string]struct {
		failure pvesim.Failure
		event   func(*pvesim.Sim)
		says    string
		outcome string
		took    bool // the write has its effect
		readsGo bool
	}{
		"595":           {failure: pvesim.NoConnection, says: "595", outcome: failed},
		"596":           {failure: pvesim.NoAnswer, says: "596", outcome: inDoubt, took: true},
		"cut before":    {failure: pvesim.CutBefore, outcome: inDoubt},
		"cut after":     {failure: pvesim.CutAfter, outcome: inDoubt, took: true},
		"cut short":     {failure: pvesim.CutShort, says: "cut short", outcome: inDoubt, took: true},
		"huge":          {failure: pvesim.Huge, says: "larger than 128 MiB", outcome: inDoubt, took: true},
		"bad gateway":   {failure: pvesim.BadGateway, says: "web page", outcome: inDoubt, took: true},
		"login page":    {failure: pvesim.LoginPage, says: "web page", outcome: inDoubt},
		"revoked token": {failure: pvesim.Unauthorized, says: "token has not expired", outcome: failed},
		"node down":     {event: func(s *pvesim.Sim) { s.SetNodeOnline("pve2", false) }, says: "Check that it is online", outcome: failed},
		"no quorum": {
			event: func(s *pvesim.Sim) { s.SetNodeOnline("pve3", false); s.SetNodeOnline("pve4", false) }, outcome: failed, readsGo: true,
		},
		"lock": {
			event: func(s *pvesim.Sim) { s.ChangeGuest(101, func(g *pvesim.GuestState) { g.Lock = "migrate" }) }, outcome: failed, readsGo: true,
		},
		"migration": {
			event: func(s *pvesim.Sim) { s.ChangeGuest(101, func(g *pvesim.GuestState) { g.Node = "pve3" }) }, says: "may have moved", outcome: failed,
		},
	} {
		strike := func(t *testing.T, fault pvesim.Fault) (*pvesim.Sim, *mcptest.Client) {
			t.Parallel()
			sim := threeNodes(t, pvesim.Node{Name: "pve4"})
			if fault.Failure = tc.failure; tc.event != nil {
				fault.Before = func() { tc.event(sim) }
			}
			sim.Inject(fault)
			return sim, mcptest.Dial(t, sim, mcptest.Setup{Env: quickRetries})
		}
		t.Run(name+"/read", func(t *testing.T) {
			_, c := strike(t, pvesim.Fault{Route: statusRoute})
			if tc.readsGo {
				c.OK("guest_get", Args{"guest": 101}, "stopped")
			} else {
				c.Fails("guest_get", Args{"guest": 101}, tc.says)
			}
			c.OK("guest_list", nil, "101")
		})
		for _, w := range writes {
			t.Run(name+"/"+w.name, func(t *testing.T) {
				sim, c := strike(t, pvesim.Fault{Method: w.method, Route: w.route, Skip: w.skip})
				c.Fails(w.tool, w.args, tc.says, map[string]string{failed: "Failed:", inDoubt: "Outcome unknown:"}[tc.outcome])
				sim.FinishTasks()
				if g, _ := sim.Guest(101); w.took(g) != tc.took {
					t.Errorf("the write took effect: %t", !tc.took)
				}
				sentOnce(t, sim, w.skip+1)
				lastChangeIs(t, c, fmt.Sprintf(w.history, tc.outcome, tc.outcome))
				c.OK("guest_list", nil, "101")
			})
		}
	}
}

func TestAPassingFaultCostsAReadNothing(t *testing.T) {
	sim := threeNodes(t)
	c := mcptest.Dial(t, sim, mcptest.Setup{Env: quickRetries})
	for _, failure := range []pvesim.Failure{pvesim.NoConnection, pvesim.CutBefore, pvesim.CutShort, pvesim.BadGateway} {
		sim.Inject(pvesim.Fault{Route: statusRoute, Times: 1, Failure: failure})
		c.OK("guest_get", Args{"guest": 101}, "stopped")
	}
}

func TestAWriteThatHangsIsInDoubt(t *testing.T) {
	t.Parallel()
	for _, w := range writes {
		t.Run(w.name, func(t *testing.T) {
			t.Parallel()
			sim := threeNodes(t)
			c := mcptest.Dial(t, sim, mcptest.Setup{Env: mcptest.Env{"PROXMOX_TIMEOUT_MS": "5000"}})
			sim.Inject(pvesim.Fault{Method: w.method, Skip: w.skip, Failure: pvesim.Hang})
			c.Fails(w.tool, w.args, "Outcome unknown", "no answer within 5s")
			sentOnce(t, sim, w.skip+1)
			lastChangeIs(t, c, fmt.Sprintf(w.history, "in doubt", "in doubt"))
			c.OK("guest_get", Args{"guest": 101})
		})
	}
}

func TestATaskThatCannotBeFollowedIsNoSuccess(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		fault   pvesim.Fault
		history string
		writes  int
	}{
		"for a moment":  {pvesim.Fault{Failure: pvesim.NoConnection, Times: 4}, "done: done, done, done", 3},
		"node down":     {pvesim.Fault{Failure: pvesim.NoConnection}, "in doubt: started, not sent, not sent", 1},
		"revoked token": {pvesim.Fault{Failure: pvesim.Unauthorized}, "in doubt: started, not sent, not sent", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim := threeNodes(t)
			c := mcptest.Dial(t, sim, mcptest.Setup{Env: quickRetries})
			tc.fault.Route = taskRoute
			sim.Inject(tc.fault)
			if text, isError := c.Call("guest_update", growThree); isError != (tc.writes < 3) {
				t.Errorf("isError = %t:\n%s", isError, text)
			}
			sentOnce(t, sim, tc.writes)
			lastChangeIs(t, c, tc.history)
		})
	}
}

func TestAnExpiredTicketIsReplaced(t *testing.T) {
	sim := threeNodes(t)
	c := mcptest.Dial(t, sim, mcptest.Setup{Env: mcptest.Env{"PROXMOX_TOKEN_NAME": "", "PROXMOX_TOKEN_VALUE": "", "PROXMOX_PASSWORD": pvesim.RootPassword}})
	sim.Inject(pvesim.Fault{Route: statusRoute, Times: 1, Failure: pvesim.Unauthorized})
	c.OK("guest_get", Args{"guest": 101}, "stopped")
	for _, w := range writes {
		sim.Inject(pvesim.Fault{Method: w.method, Route: w.route, Skip: w.skip, Times: 1, Failure: pvesim.Unauthorized})
		c.OK(w.tool, w.args)
	}
	accepted := map[string]int{}
	for _, r := range mcptest.Writes(sim) {
		if r.Status == http.StatusOK {
			accepted[r.Route]++
		}
	}
	if accepted["/access/ticket"] != 4 || accepted[writes[0].route] != 1 || accepted[growRoute] != 3 {
		t.Errorf("accepted %v", accepted)
	}
}

// hold keeps the fault's request waiting. arrived is closed once it does.
func hold(t *testing.T, sim *pvesim.Sim, fault pvesim.Fault) (arrived <-chan struct{}, release func()) {
	waits, released := make(chan struct{}), make(chan struct{})
	fault.Times, fault.Before = 1, func() {
		close(waits)
		<-released
	}
	sim.Inject(fault)
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return waits, release
}

func TestACancelledCallFinishesItsStepAndSendsNoMore(t *testing.T) {
	read := write{name: "read", tool: "guest_get", args: Args{"guest": 101}, route: statusRoute}
	for i, w := range append([]write{read}, writes...) {
		t.Run(w.name, func(t *testing.T) {
			sim := threeNodes(t)
			c := mcptest.Dial(t, sim, mcptest.Setup{})
			arrived, release := hold(t, sim, pvesim.Fault{Method: w.method, Route: w.route, Skip: w.skip})
			ctx, cancel := context.WithCancel(t.Context())
			go c.CallTool(ctx, &sdk.CallToolParams{Name: w.tool, Arguments: w.args}) //nolint:errcheck // the history has the outcome
			<-arrived
			cancel()
			eventually(t, "the call has ended", func() bool { return strings.Contains(c.Log(), "msg=call tool="+w.tool) })
			release()
			c.Server.Drain(t.Context())
			if sentOnce(t, sim, i); i > 0 {
				lastChangeIs(t, c, fmt.Sprintf(w.history, []string{"done", "failed"}[w.skip], "done"))
			}
			c.OK("guest_get", Args{"guest": 101})
		})
	}
}

func TestAFullDiskStopsAPlanBeforeItsNextStep(t *testing.T) {
	sim := threeNodes(t)
	c := mcptest.Dial(t, sim, approving)
	db, err := sql.Open("sqlite", "file:"+filepath.ToSlash(filepath.Join(c.StateDir, "state.db"))+"?_pragma=busy_timeout(10000)")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	exec := func(statement string) {
		if _, err := db.ExecContext(t.Context(), statement); err != nil {
			t.Error(err)
		}
	}
	sim.Inject(pvesim.Fault{Route: growRoute, Skip: 1, Times: 1, Before: func() {
		exec(`CREATE TRIGGER no_room BEFORE INSERT ON history BEGIN SELECT RAISE(FAIL, 'database or disk is full'); END`)
	}})
	c.Fails("guest_update", growThree, "disk is full", "scsi1 to 2G: done", "scsi2 to 2G: not sent")
	c.Fails(writes[0].tool, writes[0].args, "history cannot be written")
	sentOnce(t, sim, 2)
	lastChangeIs(t, c, "unfinished: done, in doubt, not sent")

	exec(`DROP TRIGGER no_room`)
	c.OK("task_resume", Args{"task": history(t, c)[0].ID}, "In doubt, and not sent again: grow scsi1")
	sentOnce(t, sim, 3)
}
