package mcp_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

var (
	startBoth = Args{"guests": "wiki,db", "action": "start"}
	approving = mcptest.Setup{Answer: mcptest.Accept}
	impatient = config.Hooks{Patience: 50 * time.Millisecond}
	jobID     = regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f-]{27}`)
)

func eventually(t *testing.T, what string, reached func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !reached(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

func history(t *testing.T, c *mcptest.Client) []store.Change {
	t.Helper()
	state := store.New(c.StateDir)
	defer state.Close()
	changes, err := state.Changes(t.Context(), store.ChangeFilter{})
	if err != nil {
		t.Fatal(err)
	}
	return changes
}

func outcomes(change store.Change) string {
	all := string(change.Outcome) + ":"
	for _, step := range change.Steps {
		all += " " + string(step.Outcome) + ","
	}
	return strings.TrimSuffix(all, ",")
}

func TestAFailedTaskStopsThePlan(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.VM{ID: 100, Name: "wiki", Running: true})
	c := mcptest.Dial(t, sim, mcptest.Setup{Answer: mcptest.Accept})
	sim.FailNextTask("qmstop", "VM quit/powerdown failed")
	c.Fails("guest_delete", deleteWiki, "Failed: Delete VM 100", "stop VM 100 (wiki): failed", "delete VM 100 (wiki): not sent", "powerdown failed")
	if got := outcomes(history(t, c)[0]); !sim.HasVM(100) || got != "failed: failed, not sent" {
		t.Errorf("exists = %t, history = %q", sim.HasVM(100), got)
	}
}

func TestLongWorkGoesOnAsAJob(t *testing.T) {
	sim := twoGuests(t)
	c := mcptest.Dial(t, sim, mcptest.Setup{Hooks: impatient})
	sim.HoldTasks()
	job := jobID.FindString(c.OK("guest_power", startBoth, "Still running", "- VM 101 (db): ", "task_get"))
	c.OK("task_get", Args{"task": job}, "Still running")

	sim.FinishTasks()
	c.Server.Drain(t.Context())
	c.OK("task_get", Args{"task": job}, "Done: Start 2 guests")
	if g, _ := sim.Guest(101); g.Status != "running" {
		t.Errorf("db is %s", g.Status)
	}
}

func TestAWaitingCallReportsProgress(t *testing.T) {
	sim := twoGuests(t)
	c := mcptest.Dial(t, sim, mcptest.Setup{})
	sim.HoldTasks()
	go func() {
		defer sim.FinishTasks()
		for len(c.Progress()) == 0 && t.Context().Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
	}()
	call := &sdk.CallToolParams{Name: "guest_power", Arguments: startBoth}
	call.SetProgressToken("start")
	if result, err := c.CallTool(t.Context(), call); err != nil || result.IsError {
		t.Fatalf("got %+v, %v", result, err)
	}
	mcptest.Contains(t, strings.Join(c.Progress(), "\n"), "start VM 10")
}

func TestWhatStopsAPlanBetweenItsSteps(t *testing.T) {
	for name, interrupt := range map[string]func(*mcptest.Client, *pvesim.Sim, context.CancelFunc){
		"a freeze": func(c *mcptest.Client, _ *pvesim.Sim, _ context.CancelFunc) {
			if err := store.New(c.StateDir).Freeze(store.Freeze{}); err != nil {
				t.Error(err)
			}
		},
		"a cancelled call": func(c *mcptest.Client, _ *pvesim.Sim, cancel context.CancelFunc) {
			cancel()
			eventually(t, "the call has ended", func() bool { return strings.Contains(c.Log(), "tool=guest_update") })
		},
	} {
		t.Run(name, func(t *testing.T) {
			sim := threeNodes(t)
			c := mcptest.Dial(t, sim, mcptest.Setup{})
			sim.HoldTasks()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			go c.CallTool(ctx, &sdk.CallToolParams{Name: "guest_update", Arguments: growThree}) //nolint:errcheck // the history has the outcome
			eventually(t, "the first step is sent", func() bool { return len(mcptest.Writes(sim)) == 1 })

			interrupt(c, sim, cancel)
			sim.FinishTasks()
			c.Server.Drain(t.Context())
			if got := outcomes(history(t, c)[0]); got != "failed: done, not sent, not sent" || len(mcptest.Writes(sim)) != 1 {
				t.Errorf("history = %q after %d writes", got, len(mcptest.Writes(sim)))
			}
		})
	}
}

func TestAFreezeRefusesChangesAndApprovedPlans(t *testing.T) {
	sim := twoGuests(t)
	c := mcptest.Dial(t, sim, mcptest.Setup{})
	plan := offered(t, c.Fails("guest_delete", deleteWiki))
	mcptest.ApproveInTerminal(t, c.StateDir)
	state := store.New(c.StateDir)
	if err := state.Freeze(store.Freeze{Reason: "audit"}); err != nil {
		t.Fatal(err)
	}
	c.Fails("plan_apply", plan, "frozen (audit)")
	c.Fails("guest_power", startBoth, "unfreeze")
	c.OK("guest_list", nil)
	unchanged(t, sim)

	if err := state.Unfreeze(""); err != nil {
		t.Fatal(err)
	}
	c.OK("guest_power", startBoth)
}

func TestNoHistoryNoChange(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "state.db"), []byte(strings.Repeat("not a database", 100)), 0o600); err != nil {
		t.Fatal(err)
	}
	sim := twoGuests(t)
	c := mcptest.Dial(t, sim, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_STATE_DIR": dir}})
	c.Fails("guest_power", startBoth, "history cannot be written", "PROXMOX_MCP_STATE_DIR")
	c.OK("guest_list", nil)
	unchanged(t, sim)
}

func TestWithoutAHomeTheHistoryIsInMemory(t *testing.T) {
	c := mcptest.Dial(t, twoGuests(t), mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_STATE_DIR": ""}})
	c.OK("guest_power", startBoth)
	c.OK("change_list", Args{"since": "1h"}, "done: Start 2 guests")
	mcptest.Contains(t, c.Log(), "kept in memory")
}

func TestAWriteCarriesTheDigestAndLeavesTheValuesBefore(t *testing.T) {
	sim := twoGuests(t)
	c := mcptest.Dial(t, sim, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_AUDIT_ONLY": "yes"}})
	c.OK("api_write", Args{"method": "PUT", "path": "/nodes/pve1/qemu/100/config", "params": Args{"cores": 6}}, "cores: 2 → 6")
	if digest := mcptest.Writes(sim)[0].Params.Get("digest"); len(digest) != 40 {
		t.Errorf("digest = %q", digest)
	}
	change := history(t, c)[0]
	var before struct{ Cores int }
	if err := json.Unmarshal(change.Steps[0].Before, &before); err != nil || before.Cores != 2 ||
		change.Tool != "api_write" || change.Caller != "local via test" || change.Approval.How != store.NotNeeded || change.Steps[0].Params.Get("cores") != "6" {
		t.Errorf("the history has %+v, %v", change, err)
	}
	mcptest.Contains(t, c.Log(), "msg=change", "risk=medium")
}

func TestSecretsAreReturnedOnceAndStoredNowhere(t *testing.T) {
	const password = "correct horse battery"
	sim, jobs := twoGuests(t), t.TempDir()
	c := mcptest.Dial(t, sim, mcptest.Setup{Answer: mcptest.Accept, Env: mcptest.Env{
		"PROXMOX_MCP_AUDIT_ONLY": "true", "PROXMOX_MCP_JOB_STORE": "sqlite", "PROXMOX_MCP_JOB_SQLITE_PATH": filepath.Join(jobs, "jobs.db"),
	}})
	var token struct{ Data struct{ Value string } }
	_, reply, _ := strings.Cut(c.OK("api_write", Args{"method": "POST", "path": "/access/users/root@pam/token/fresh"}), "names it.\n")
	if err := json.Unmarshal([]byte(reply), &token); err != nil || len(token.Data.Value) != 36 {
		t.Fatalf("no token in %s: %v", reply, err)
	}

	seen := c.OK("api_write", Args{"method": "POST", "path": "/access/users", "params": Args{"userid": "new@pve", "password": password}})
	seen += c.OK("api_write", Args{"method": "PUT", "path": "/nodes/pve1/qemu/100/config", "params": Args{"cipassword": password}})
	seen += c.OK("api_write", Args{"method": "POST", "path": "/nodes/pve1/qemu/100/snapshot", "params": Args{"snapname": "one"}})
	seen += c.OK("api_read", Args{"path": "/nodes/pve1/qemu/100/snapshot/one/config"}, `"cipassword":"[REDACTED]"`)
	seen += c.OK("change_list", nil) + c.Log() + strings.Join(c.Asked(), "\n")
	seen += filesIn(c.StateDir) + filesIn(jobs)
	for _, secret := range []string{password, token.Data.Value, pvesim.TokenSecret} {
		if strings.Contains(seen, secret) || !strings.Contains(seen, "new@pve") {
			t.Errorf("%q was shown or stored", secret)
		}
	}
	c.Fails("api_write", Args{"method": "PUT", "path": "/nodes/pve1/qemu/100/config", "params": Args{"cipassword": "**********"}}, "mask of a secret")
}
