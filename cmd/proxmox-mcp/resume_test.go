package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

const shutdownRoute = "/nodes/{node}/qemu/{vmid}/status/shutdown"

func shutdownsByGuest(sim *pvesim.Sim) map[string]int {
	writes := lo.Filter(sim.Requests(), func(r pvesim.Request, _ int) bool { return r.Method != http.MethodGet })
	return lo.CountValuesBy(writes, func(r pvesim.Request) string { return strings.Split(r.Path, "/")[4] })
}

// shutDownAll starts a server, and ends it when a request for one more guest arrives.
func shutDownAll(t *testing.T, sim *pvesim.Sim, env []string, fault pvesim.Fault, end func(*exec.Cmd)) {
	t.Helper()
	server := program(t, env)
	session, _ := connectByPipes(t, server)
	fault.Times, fault.Before = 1, func() { end(server) }
	defer sim.Inject(fault)()
	go session.CallTool(t.Context(), &sdk.CallToolParams{Name: "guest_power", Arguments: json.RawMessage(`{"guests":"vm*","action":"shutdown"}`)}) //nolint:errcheck // it never gets an answer
	_, _ = server.Process.Wait()
}

func TestAPlanThatIsKilledAtAnyStepResumesWithNothingTwiceAndNothingForgotten(t *testing.T) {
	const guests = 50
	for step := range guests {
		t.Run(fmt.Sprint(step), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(13, uint64(step)))
			sim, env := simulated(t, append(lo.Times(guests, func(i int) pvesim.Option {
				return pvesim.VM{ID: 100 + i, Node: fmt.Sprint("pve", 1+random.IntN(3)), Running: true}
			}), pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2"}, pvesim.Node{Name: "pve3"})...)
			env = append(env, "PROXMOX_MCP_TRUST=vm*")
			// The server dies as the request arrives, as it is lost, or while a task is followed.
			fault := []pvesim.Fault{{Route: shutdownRoute}, {Route: shutdownRoute, Failure: pvesim.CutBefore}, {Route: "/nodes/{node}/tasks/{upid}/status"}}[random.IntN(3)]
			fault.Skip = step
			shutDownAll(t, sim, env, fault, func(server *exec.Cmd) { _ = server.Process.Kill() })

			next := connect(t, program(t, env), nil)
			list := call(t, next, "change_list", `{}`)
			contains(t, list, "unfinished, since its server stopped")
			result := call(t, next, "task_resume", fmt.Sprintf(`{"task":%q}`, strings.Fields(list)[0]))
			sim.FinishTasks()
			doubts := regexp.MustCompile(`In doubt, and not sent again: .*`).FindString(result)
			sent := shutdownsByGuest(sim)
			for vmid := 100; vmid < 100+guests; vmid++ {
				g, _ := sim.Guest(vmid)
				if sent[fmt.Sprint(vmid)] > 1 || g.Status != "stopped" && !strings.Contains(doubts, fmt.Sprintf("VM %d ", vmid)) {
					t.Fatalf("VM %d is %s after %d requests:\n%s\n%s", vmid, g.Status, sent[fmt.Sprint(vmid)], list, result)
				}
			}
			if strings.Count(doubts, "VM ") > 8 {
				t.Errorf("more are in doubt than run at once: %s", doubts)
			}
		})
	}
}

func TestAfterASignalNoFurtherStepLeaves(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it has no SIGTERM")
	}
	t.Parallel()
	sim, env := simulated(t, lo.Times(8, func(i int) pvesim.Option { return pvesim.VM{ID: 100 + i, Running: true} })...)
	env = append(env, "PROXMOX_MCP_TRUST=vm*")
	sim.HoldTasks()
	shutDownAll(t, sim, env, pvesim.Fault{Route: shutdownRoute, Skip: 2}, func(server *exec.Cmd) {
		_ = server.Process.Signal(syscall.SIGTERM)
		time.AfterFunc(2*time.Second, sim.FinishTasks) // within its grace, so that it could go on
	})
	if sent := shutdownsByGuest(sim); len(sent) != 3 {
		t.Errorf("it sent %v", sent)
	}
	contains(t, call(t, connect(t, program(t, env), nil), "change_list", `{}`), "not sent (5): shut down VM 103 (vm103), shut down VM 104", "VM 107 (vm107)")
}
