package mcp_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

const (
	adminToken    = "admin-0123456789abcdef"
	deputyToken   = "deputy-0123456789abcdef"
	operatorToken = "operator-0123456789abcdef"
	viewerToken   = "viewer-0123456789abcdef"
)

var bothEras = []string{"2025-11-25", "2026-07-28"}

// withTokens returns an environment with the four tokens, and pairs of further variables.
func withTokens(t *testing.T, more ...string) mcptest.Env {
	t.Helper()
	file := filepath.Join(t.TempDir(), "tokens")
	lines := "admin full " + adminToken + "\ndeputy full " + deputyToken + "\noperator read-execute " + operatorToken + "\nviewer read-only " + viewerToken
	if err := os.WriteFile(file, []byte(lines), 0o600); err != nil {
		t.Fatal(err)
	}
	env := mcptest.Env{"MCP_AUTH_TOKENS_FILE": file}
	for pair := range slices.Chunk(more, 2) {
		env[pair[0]] = pair[1]
	}
	return env
}

func TestHTTPApprovalPutsTheTokensNameInTheHistory(t *testing.T) {
	for _, protocol := range bothEras {
		t.Run(protocol, func(t *testing.T) {
			sim := twoGuests(t)
			c, _ := mcptest.Listen(t, sim, mcptest.Setup{Env: withTokens(t), Token: deputyToken, Protocol: protocol, Answer: mcptest.Decline})
			c.Fails("guest_delete", deleteWiki, "not approved")
			c.Fails("guest_get", Args{"guest": adminToken}, "!"+adminToken)
			unchanged(t, sim)

			c.Another(mcptest.Setup{Token: adminToken, Protocol: protocol, Answer: mcptest.Accept}).OK("guest_delete", deleteWiki, "Done")
			gone(t, sim, 100)
			if got := history(t, c)[0].Caller; got != "admin via test" {
				t.Errorf("the history names %q", got)
			}
			mcptest.Contains(t, c.Log(), "!0123456789abcdef")
		})
	}
}

func TestHTTPAReadOnlyTokenCannotWrite(t *testing.T) {
	for name, setup := range map[string]mcptest.Setup{
		"by its own tier":    {Env: withTokens(t), Token: viewerToken},
		"by PVE_ACCESS_TIER": {Env: withTokens(t, "PVE_ACCESS_TIER", "read-only"), Token: adminToken},
	} {
		t.Run(name, func(t *testing.T) {
			sim := twoGuests(t)
			setup.Answer = mcptest.Accept
			c, _ := mcptest.Listen(t, sim, setup)
			c.OK("guest_list", nil, "wiki")
			mcptest.Contains(t, strings.Join(c.ToolNames(), " "), "guest_get", "!guest_power", "!guest_delete", "!api_write")
			if _, err := c.CallTool(t.Context(), &sdk.CallToolParams{Name: "guest_power", Arguments: startBoth}); err == nil {
				t.Error("a hidden tool answered")
			}
			if _, err := c.GetPrompt(t.Context(), &sdk.GetPromptParams{Name: "patch-guest"}); err == nil {
				t.Error("a prompt for hidden tools answered")
			}
			unchanged(t, sim)
		})
	}
}

func TestHTTPATokensTierBindsEachRequestOfAToolThatItSees(t *testing.T) {
	sim := twoGuests(t)
	c, _ := mcptest.Listen(t, sim, mcptest.Setup{Env: withTokens(t), Token: operatorToken, Answer: mcptest.Accept})
	c.Fails("api_write", Args{"method": "DELETE", "path": "/nodes/pve1/qemu/100"}, `needs the tier full, and the token "operator" has read-execute`)
	unchanged(t, sim)
	c.OK("api_write", Args{"method": "POST", "path": "/nodes/pve1/qemu/100/status/start"}, "Done")
}

func TestHTTPARetryHasTheTierThatItsTokenHasNow(t *testing.T) {
	sim := twoGuests(t)
	setup := mcptest.Setup{Token: adminToken, Answer: mcptest.Accept, Env: withTokens(t,
		"PROXMOX_MCP_TOOLSETS", "api,mcps", "PROXMOX_MCP_JOB_STORE", "sqlite", "PROXMOX_MCP_JOB_SQLITE_PATH", filepath.Join(t.TempDir(), "jobs"))}
	c, _ := mcptest.Listen(t, sim, setup)
	sim.FailNextTask("qmdestroy", "the disk is busy")
	c.Fails("api_write", Args{"method": "DELETE", "path": "/nodes/pve1/qemu/100"}, "the disk is busy")

	if err := os.WriteFile(setup.Env["MCP_AUTH_TOKENS_FILE"], []byte("admin read-execute "+adminToken), 0o600); err != nil {
		t.Fatal(err)
	}
	c, _ = mcptest.Listen(t, sim, setup)
	c.Fails("retry_job", Args{"job_id": jobID.FindString(c.OK("list_jobs", nil))}, `the token "admin" has read-execute`)
	if len(mcptest.Writes(sim)) != 1 {
		t.Errorf("the writes are %v", mcptest.Writes(sim))
	}
}

func TestHTTPAPlanOrAJobBelongsToItsCaller(t *testing.T) {
	for _, protocol := range bothEras {
		t.Run(protocol, func(t *testing.T) {
			sim := twoGuests(t)
			own := mcptest.Setup{Env: withTokens(t, "PROXMOX_MCP_TOOLSETS", "core,mcps"), Token: adminToken, Protocol: protocol, Hooks: impatient}
			c, _ := mcptest.Listen(t, sim, own)
			other := c.Another(mcptest.Setup{Token: deputyToken, Protocol: protocol})

			plan := offered(t, c.Fails("guest_delete", deleteWiki))
			mcptest.ApproveInTerminal(t, c.StateDir)
			other.Fails("plan_apply", plan, "No such plan", "!wiki")
			if protocol == bothEras[0] {
				c.Another(own).Fails("plan_apply", plan, "No such plan")
			}
			unchanged(t, sim)

			sim.HoldTasks()
			job := jobID.FindString(c.OK("plan_apply", plan, "Still running"))
			c.OK("list_jobs", nil, job)
			other.OK("list_jobs", nil, "!"+job)
			for _, name := range []string{"task_get", "task_cancel"} {
				other.Fails(name, Args{"task": job}, "!wiki")
			}
			for _, name := range []string{"get_job", "poll_job", "cancel_job", "retry_job"} {
				other.Fails(name, Args{"job_id": job}, "not found")
			}
			sim.FinishTasks()
			c.Server.Drain(t.Context())
			gone(t, sim, 100)
		})
	}
}

func TestHTTPAQuestionIsAnsweredByItsOwnTokenOnly(t *testing.T) {
	sim := twoGuests(t)
	c, _ := mcptest.Listen(t, sim, mcptest.Setup{Env: withTokens(t), Token: adminToken, Answer: mcptest.Accept, Manual: true})
	call := &sdk.CallToolParams{Name: "guest_delete", Arguments: deleteWiki}
	question, err := c.CallTool(t.Context(), call)
	if err != nil {
		t.Fatal(err)
	}
	call.RequestState, call.InputResponses = question.RequestState, sdk.InputResponseMap{"approval": mcptest.Accept("")}
	other := c.Another(mcptest.Setup{Token: deputyToken, Answer: mcptest.Accept, Manual: true})
	if result, err := other.CallTool(t.Context(), call); err != nil || !result.IsError {
		t.Errorf("another token's answer: %v, %v", result, err)
	}
	unchanged(t, sim)
	if _, err := c.CallTool(t.Context(), call); err != nil {
		t.Fatal(err)
	}
	gone(t, sim, 100)
}

func TestHTTPShutdownSendsNoFurtherStep(t *testing.T) {
	for grace, want := range map[string]string{"60000": " done, not sent, not sent", "0": " started, not sent, not sent"} {
		t.Run(grace, func(t *testing.T) {
			sim := threeNodes(t)
			c, stop := mcptest.Listen(t, sim, mcptest.Setup{Env: mcptest.Env{"MCP_SHUTDOWN_TIMEOUT_MS": grace}, Hooks: impatient})
			sim.HoldTasks()
			c.OK("guest_update", growThree, "Still running")
			eventually(t, "the first task runs", func() bool { return strings.Contains(outcomes(history(t, c)[0]), " started,") })
			if grace != "0" {
				go stop()
				c.URL = "" // the port closes first, so ask the gate from within
				within := c.Another(mcptest.Setup{})
				eventually(t, "the gate is closed", func() bool {
					nothing, _ := within.Call("guest_power", Args{"guests": 100, "action": "stop"})
					return strings.Contains(nothing, "shutting down")
				})
				sim.FinishTasks()
			}
			stop()
			if got := outcomes(history(t, c)[0]); !strings.HasSuffix(got, want) || len(mcptest.Writes(sim)) != 1 {
				t.Errorf("the history has %q after %d writes", got, len(mcptest.Writes(sim)))
			}
		})
	}
}

func TestHTTPReadyFollowsProxmox(t *testing.T) {
	for secret, want := range map[string]int{pvesim.TokenSecret: http.StatusOK, "11111111-1111-4111-8111-111111111111": http.StatusServiceUnavailable} {
		c, _ := mcptest.Listen(t, twoGuests(t), mcptest.Setup{Env: mcptest.Env{"PROXMOX_TOKEN_VALUE": secret}})
		reply, err := http.Get(strings.TrimSuffix(c.URL, "mcp") + "ready")
		if err != nil {
			t.Fatal(err)
		}
		if reply.Body.Close(); reply.StatusCode != want {
			t.Errorf("status %d, want %d", reply.StatusCode, want)
		}
	}
}

func TestHTTPFiftyClientsAtOnce(t *testing.T) {
	const clients = 50
	var guests []pvesim.Option
	for i := range clients {
		guests = append(guests, pvesim.VM{ID: 100 + i, Name: fmt.Sprint("guest-", i)})
	}
	sim := mcptest.Sim(t, guests...)
	first, _ := mcptest.Listen(t, sim, mcptest.Setup{Env: withTokens(t), Token: viewerToken})

	var all sync.WaitGroup
	begin, letGo := context.WithCancel(t.Context())
	defer letGo()
	for i := range clients {
		c := first.Another(mcptest.Setup{Token: []string{adminToken, deputyToken}[i/2%2], Protocol: bothEras[i%2], Answer: mcptest.Accept})
		all.Go(func() {
			<-begin.Done()
			for _, name := range []string{"guest_get", "guest_delete"} {
				result, err := c.CallTool(t.Context(), &sdk.CallToolParams{Name: name, Arguments: Args{"guest": 100 + i}})
				if err != nil {
					t.Errorf("client %d: %v", i, err)
					return
				}
				mcptest.Contains(t, mcptest.Text(result), fmt.Sprintf("%d (guest-%d)", 100+i, i))
			}
			mcptest.Contains(t, strings.Join(c.Asked(), ""), fmt.Sprintf("Delete VM %d ", 100+i))
		})
	}
	letGo()
	all.Wait()
	first.Server.Drain(t.Context())
	for i := range clients {
		gone(t, sim, 100+i)
	}
}

func TestAServerWithoutATokenMakesOne(t *testing.T) {
	sim := twoGuests(t)
	first, stop := mcptest.Listen(t, sim, mcptest.Setup{})
	file := filepath.Join(first.StateDir, "http-token")
	token, err := os.ReadFile(file)
	if info, _ := os.Stat(file); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Fatalf("the token's file is missing or not private: %v", err)
	}
	mcptest.Contains(t, first.Log(), file, "!"+strings.TrimSpace(string(token)))
	first.OK("guest_list", nil)
	reply, err := http.Post(first.URL, "application/json", strings.NewReader("{}"))
	if err != nil {
		t.Fatal(err)
	}
	if reply.Body.Close(); reply.StatusCode != http.StatusUnauthorized {
		t.Errorf("without the token the status is %d", reply.StatusCode)
	}
	stop()
	mcptest.Listen(t, sim, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_STATE_DIR": first.StateDir}})
	if again, _ := os.ReadFile(file); !bytes.Equal(again, token) {
		t.Error("a restart changed the token")
	}
}
