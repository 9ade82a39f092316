package mcp_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

// A mishap strikes one request of a run.
type mishap func(sim *pvesim.Sim, c *mcptest.Client) pvesim.Fault

// writesAtLoss has, for each cluster that lost a node, how many writes it had got by then.
var writesAtLoss sync.Map

var mishaps = map[string]mishap{
	"refusal":  func(*pvesim.Sim, *mcptest.Client) pvesim.Fault { return pvesim.Fault{Failure: pvesim.NoConnection} },
	"time-out": func(*pvesim.Sim, *mcptest.Client) pvesim.Fault { return pvesim.Fault{Failure: pvesim.NoAnswer} },
	"lost node": func(sim *pvesim.Sim, _ *mcptest.Client) pvesim.Fault {
		return pvesim.Fault{Before: func() {
			writesAtLoss.Store(sim, len(mcptest.Writes(sim)))
			sim.SetNodeOnline("pve3", false)
		}}
	},
	"server stops": func(_ *pvesim.Sim, c *mcptest.Client) pvesim.Fault {
		return pvesim.Fault{Before: func() { _ = c.Server.Close() }, Failure: pvesim.CutAfter}
	},
}

// strikeEverywhere runs a call once for each of its writes and for some seeded reads, with each mishap there.
func strikeEverywhere(t *testing.T, cluster func(*testing.T) *pvesim.Sim, tool string, args Args, holds func(*testing.T, *pvesim.Sim, *mcptest.Client)) {
	t.Parallel()
	calm := cluster(t)
	patient(t, calm, nil).OK(tool, args)
	var points []pvesim.Fault
	seen := map[string]int{}
	for _, r := range lo.Reject(mcptest.Writes(calm), func(r pvesim.Request, _ int) bool { return strings.HasSuffix(r.Route, "/apt/update") }) {
		points = append(points, pvesim.Fault{Method: r.Method, Route: r.Route, Skip: seen[r.Method+r.Route]})
		seen[r.Method+r.Route]++
	}
	first, random := slices.IndexFunc(calm.Requests(), func(r pvesim.Request) bool { return r.Method == points[0].Method && r.Route == points[0].Route }), rand.New(rand.NewPCG(16, 2))
	for range 6 {
		points = append(points, pvesim.Fault{Skip: first + random.IntN(len(calm.Requests())-first)})
	}

	// They mostly wait, so many run side by side.
	var runs errgroup.Group
	runs.SetLimit(16)
	for name, mishap := range mishaps {
		for i, point := range points {
			runs.Go(func() error {
				t.Run(fmt.Sprint(name, " at ", i), func(t *testing.T) {
					sim := cluster(t)
					c := hasty(t, sim, nil)
					fault := mishap(sim, c)
					fault.Method, fault.Route, fault.Skip, fault.Times = point.Method, point.Route, point.Skip, 1
					remove := sim.Inject(fault)
					answer, _ := c.Call(tool, args)
					remove()
					t.Log(answer)
					change := wantTrueHistory(t, sim, c.StateDir, tool)
					sim.SetNodeOnline("pve3", true)
					sim.FinishTasks()
					later := hasty(t, sim, mcptest.Env{"PROXMOX_MCP_STATE_DIR": c.StateDir})
					t.Log(later.Call("task_resume", Args{"task": change}))
					holds(t, sim, later)
				})
				return nil
			})
		}
	}
	_ = runs.Wait()
}

// wantTrueHistory holds the newest change to what Proxmox got: all that is done, and nothing that is not sent.
func wantTrueHistory(t *testing.T, sim *pvesim.Sim, stateDir, tool string) (id string) {
	t.Helper()
	state := store.New(stateDir)
	defer state.Close()
	changes, err := state.Changes(t.Context(), store.ChangeFilter{Tool: tool, Limit: 1})
	if err != nil || len(changes) == 0 {
		return "" // it was struck while it planned
	}
	got := lo.CountValuesBy(mcptest.Writes(sim), func(r pvesim.Request) string { return r.Method + r.Path })
	planned := changes[0].Plan.Steps()
	for request, steps := range lo.GroupBy(lo.Range(len(planned)), func(i int) string { return changes[0].Steps[i].Method + changes[0].Steps[i].Path }) {
		least := lo.CountBy(steps, func(i int) bool { return changes[0].Steps[i].Outcome == plan.Done && planned[i].Unless == nil })
		most := lo.CountBy(steps, func(i int) bool { return changes[0].Steps[i].Outcome != plan.NotSent })
		if planned[steps[0]].Request != nil && (got[request] < least || got[request] > most) {
			t.Errorf("%s came %d times, and the history has %d to %d", request, got[request], least, most)
		}
	}
	return changes[0].ID
}

func TestAnUpdateSurvivesAFaultAtEveryStep(t *testing.T) {
	strikeEverywhere(t, func(t *testing.T) *pvesim.Sim {
		sim := outdated(t, nil)
		sim.Inject(pvesim.Fault{Method: http.MethodPost, Route: "/nodes/{node}/status", Before: func() {
			// A node that is lost during the last check, which only reads, can be too late for any program to see.
			before, _ := writesAtLoss.Load(sim)
			if down := sim.OfflineNodes(); len(down) > 0 && before != len(mcptest.Writes(sim)) {
				t.Errorf("a node rebooted while %v were down", down)
			}
		}})
		return sim
	}, "node_update", nil, func(t *testing.T, sim *pvesim.Sim, c *mcptest.Client) {
		reboots := strings.Fields(rebooted(sim))
		if len(lo.Uniq(reboots)) != len(reboots) || !lo.EveryBy([]int{100, 101, 102, 103, 104}, sim.HasVM) {
			t.Errorf("%s after the reboots of %v", places(sim), reboots)
		}
		// What the resumed run did not put right, the history still names.
		flagged := strings.Contains(c.OK("api_read", Args{"path": "/cluster/ceph/status"}), "noout")
		if history := c.OK("change_list", nil); (flagged || places(sim) != homePlaces) && !regexp.MustCompile(`in doubt \(|failed \(|not sent \(|pending \(`).MatchString(history) {
			t.Errorf("%s, noout %t, and:\n%s", places(sim), flagged, history)
		}
		t.Log("one resume put all right:", !flagged && places(sim) == homePlaces)
	})
}

func TestABackupTestSurvivesAFaultAtEveryStep(t *testing.T) {
	strikeEverywhere(t, func(t *testing.T) *pvesim.Sim {
		sim := backedUp(t, pvesim.Node{Name: "pve1", Load: pvesim.Load{CPU: 0.5}}, pvesim.Node{Name: "pve2", Load: pvesim.Load{CPU: 0.5}}, pvesim.Node{Name: "pve3"})
		watchCopies(t, sim)
		return sim
	}, "backup_test", Args{"guests": "web", "check": "true"}, func(t *testing.T, sim *pvesim.Sim, c *mcptest.Client) {
		if stateOf(sim, 100).Status != "running" || sim.HasVM(110) && !strings.Contains(c.OK("change_list", nil), "VM 110") {
			t.Errorf("the original is %s, and the copy %q", stateOf(sim, 100).Status, stateOf(sim, 110).Status)
		}
		t.Log("one resume put all right:", !sim.HasVM(110))
	})
}
