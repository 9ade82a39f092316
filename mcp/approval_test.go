package mcp_test

import (
	"encoding/json"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

type Args = mcptest.Args

var deleteWiki = Args{"guest": "wiki"}

func twoGuests(t *testing.T) *pvesim.Sim {
	return mcptest.Sim(t, pvesim.VM{ID: 100, Name: "wiki"}, pvesim.VM{ID: 101, Name: "db"})
}

func unchanged(t *testing.T, sim *pvesim.Sim) {
	t.Helper()
	if writes := mcptest.Writes(sim); len(writes) > 0 {
		t.Errorf("the cluster got %+v", writes)
	}
}

func gone(t *testing.T, sim *pvesim.Sim, vmid int) {
	t.Helper()
	if sim.HasVM(vmid) {
		t.Errorf("guest %d still exists", vmid)
	}
}

// offered returns the arguments of plan_apply from a result's last line.
func offered(t *testing.T, result string) Args {
	t.Helper()
	last, ok := strings.CutPrefix(result[strings.LastIndex(result, "\n")+1:], "plan_apply ")
	var args Args
	if !ok || json.Unmarshal([]byte(last), &args) != nil {
		t.Fatalf("no plan is offered in:\n%s", result)
	}
	return args
}

// A clock runs ahead of real time by what a test adds.
type clock struct{ ahead atomic.Int64 }

func (c *clock) hooks() config.Hooks {
	return config.Hooks{Now: func() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())) }}
}

func TestOnlyATickedBoxApproves(t *testing.T) {
	for _, protocol := range []string{"2026-07-28", "2025-11-25", "2025-06-18"} {
		for name, answer := range map[string]*sdk.ElicitResult{
			"ticked":               mcptest.Accept(""),
			"not ticked":           {Action: "accept", Content: Args{"approve": false}},
			"declined":             {Action: "decline"},
			"declined, yet ticked": {Action: "decline", Content: Args{"approve": true}},
			"dismissed":            {Action: "cancel"},
		} {
			t.Run(protocol+"/"+name, func(t *testing.T) {
				sim := twoGuests(t)
				c := mcptest.Dial(t, sim, mcptest.Setup{Protocol: protocol, Answer: func(string) *sdk.ElicitResult { return answer }})
				if name == "ticked" {
					c.OK("guest_delete", deleteWiki, "Done: Delete VM 100 (wiki)")
					gone(t, sim, 100)
				} else {
					c.Fails("guest_delete", deleteWiki, lo.Ternary(name == "dismissed", "may never have been shown", "not approved"), "proxmox-mcp approve p-")
					unchanged(t, sim)
					mcptest.ApproveInTerminal(t, c.StateDir) // since the form may never have been shown
					c.OK("guest_delete", deleteWiki, "Done")
					gone(t, sim, 100)
				}
				if len(c.Asked()) != 1 {
					t.Errorf("the user was asked %d times", len(c.Asked()))
				}
			})
		}
	}
}

func TestAnAnswerCountsOnlyForItsOwnQuestion(t *testing.T) {
	yes := sdk.InputResponseMap{"approval": mcptest.Accept("")}
	for name, tc := range map[string]struct {
		tamper func(*testing.T, *pvesim.Sim, *clock, **mcptest.Client, *sdk.CallToolParams)
		want   string
	}{
		"never asked for": {func(_ *testing.T, _ *pvesim.Sim, _ *clock, _ **mcptest.Client, p *sdk.CallToolParams) {
			p.RequestState = ""
		}, "never asked"},
		"made-up state": {func(_ *testing.T, _ *pvesim.Sim, _ *clock, _ **mcptest.Client, p *sdk.CallToolParams) {
			p.RequestState += "A"
		}, "never asked"},
		"no answer": {func(_ *testing.T, _ *pvesim.Sim, _ *clock, _ **mcptest.Client, p *sdk.CallToolParams) {
			p.InputResponses = nil
		}, "got no answer"},
		"empty form": {func(_ *testing.T, _ *pvesim.Sim, _ *clock, _ **mcptest.Client, p *sdk.CallToolParams) {
			p.InputResponses = sdk.InputResponseMap{"approval": &sdk.ElicitResult{Action: "accept"}}
		}, "got no answer"},
		"other arguments": {func(_ *testing.T, _ *pvesim.Sim, _ *clock, _ **mcptest.Client, p *sdk.CallToolParams) {
			p.Arguments = Args{"guest": "db"}
		}, "other arguments"},
		"in a dry run": {func(_ *testing.T, _ *pvesim.Sim, _ *clock, _ **mcptest.Client, p *sdk.CallToolParams) {
			p.Arguments = Args{"guest": "wiki", "dry_run": true}
		}, "Dry run"},
		"other tool": {func(_ *testing.T, _ *pvesim.Sim, _ *clock, _ **mcptest.Client, p *sdk.CallToolParams) {
			p.Name = "guest_get"
		}, "other arguments"},
		"other caller": {func(_ *testing.T, _ *pvesim.Sim, _ *clock, c **mcptest.Client, _ *sdk.CallToolParams) {
			*c = (*c).Another(mcptest.Setup{Answer: mcptest.Accept, Manual: true})
		}, "never asked"},
		"expired": {func(_ *testing.T, _ *pvesim.Sim, c *clock, _ **mcptest.Client, _ *sdk.CallToolParams) {
			c.ahead.Store(int64(10 * time.Minute))
		}, "expired"},
		"after a no": {func(t *testing.T, _ *pvesim.Sim, _ *clock, c **mcptest.Client, p *sdk.CallToolParams) {
			no := *p
			no.InputResponses = sdk.InputResponseMap{"approval": mcptest.Decline("")}
			if _, err := (*c).CallTool(t.Context(), &no); err != nil {
				t.Fatal(err)
			}
		}, "already used"},
		"as a plan ID": {func(_ *testing.T, _ *pvesim.Sim, _ *clock, _ **mcptest.Client, p *sdk.CallToolParams) {
			*p = sdk.CallToolParams{Name: "plan_apply", Arguments: Args{"plan": p.RequestState, "summary": "Delete VM 100 (wiki) on pve1"}}
		}, "No such plan"},
	} {
		t.Run(name, func(t *testing.T) {
			sim, now := twoGuests(t), &clock{}
			c := mcptest.Dial(t, sim, mcptest.Setup{Answer: mcptest.Accept, Manual: true, Hooks: now.hooks()})
			question, err := c.CallTool(t.Context(), &sdk.CallToolParams{Name: "guest_delete", Arguments: deleteWiki})
			if err != nil || !question.NeedsInput() {
				t.Fatalf("no question: %+v, %v", question, err)
			}
			retry := &sdk.CallToolParams{Name: "guest_delete", Arguments: deleteWiki, RequestState: question.RequestState, InputResponses: yes}
			tc.tamper(t, sim, now, &c, retry)
			result, err := c.CallTool(t.Context(), retry)
			if err != nil || result.IsError == (name == "in a dry run") {
				t.Fatalf("got %+v, %v", result, err)
			}
			mcptest.Contains(t, mcptest.Text(result), tc.want)
			unchanged(t, sim)
		})
	}
}

func TestAYesIsUsedOnceEvenInARace(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.VM{ID: 100, Running: true})
	c := mcptest.Dial(t, sim, mcptest.Setup{Answer: mcptest.Accept, Manual: true})
	call := sdk.CallToolParams{Name: "guest_power", Arguments: Args{"guests": 100, "action": "reset"}}
	question, err := c.CallTool(t.Context(), new(call))
	if err != nil {
		t.Fatal(err)
	}
	call.RequestState, call.InputResponses = question.RequestState, sdk.InputResponseMap{"approval": mcptest.Accept("")}
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			if _, err := c.CallTool(t.Context(), new(call)); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if writes := mcptest.Writes(sim); len(writes) != 1 {
		t.Errorf("one yes sent %d requests", len(writes))
	}
}

func TestAChangedTargetVoidsTheApproval(t *testing.T) {
	for want, change := range map[string]func(*pvesim.GuestState){
		"it is running now":      func(g *pvesim.GuestState) { g.Status = "running" },
		"differs in name":        func(g *pvesim.GuestState) { g.Name = "payroll" },
		"differs in description": func(g *pvesim.GuestState) { g.Config["description"] = "in use again" },
		"on another node":        func(g *pvesim.GuestState) { g.Node = "pve2" },
	} {
		t.Run(want, func(t *testing.T) {
			sim := mcptest.Sim(t, pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2"}, pvesim.VM{ID: 100, Name: "wiki"})
			c := mcptest.Dial(t, sim, mcptest.Setup{Answer: func(question string) *sdk.ElicitResult {
				sim.ChangeGuest(100, change)
				return mcptest.Accept(question)
			}})
			c.Fails("guest_delete", deleteWiki, "has changed since", want)
			unchanged(t, sim)
		})
	}
}

func TestAClientThatCannotAskGetsAPlanToApply(t *testing.T) {
	for name, setup := range map[string]mcptest.Setup{
		"auto":    {Env: mcptest.Env{"PROXMOX_MCP_APPROVAL": "auto"}},
		"confirm": {Env: mcptest.Env{"PROXMOX_MCP_APPROVAL": "confirm"}, Answer: mcptest.Decline},
	} {
		t.Run(name, func(t *testing.T) {
			sim, now := twoGuests(t), &clock{}
			setup.Hooks = now.hooks()
			c := mcptest.Dial(t, sim, setup)
			c.Fails("guest_delete", Args{"guest": "wiki", "confirm": true}, `unknown "confirm"`)

			stale := offered(t, c.Fails("guest_delete", deleteWiki))
			now.ahead.Store(int64(10 * time.Minute))
			c.Fails("plan_apply", stale, "No such plan")

			plan := offered(t, c.Fails("guest_delete", deleteWiki, "CONFIRMATION_REQUIRED", "Lost for good"))
			misleading := maps.Clone(plan)
			misleading["summary"] = "Start VM 100"
			c.Fails("plan_apply", misleading, "summary")
			c.Another(setup).Fails("plan_apply", plan, "No such plan")
			unchanged(t, sim)

			c.OK("plan_apply", plan, "Done")
			gone(t, sim, 100)
			c.Fails("plan_apply", plan, "No such plan")
			if len(c.Asked()) > 0 {
				t.Error("the client was asked")
			}
		})
	}
}

func TestHumanModeWaitsForTheTerminal(t *testing.T) {
	sim := twoGuests(t)
	c := mcptest.Dial(t, sim, mcptest.Setup{})
	terminal := store.New(c.StateDir)
	defer terminal.Close()

	declined := offered(t, c.Fails("guest_delete", Args{"guest": "db"}))
	if err := terminal.Withdraw(t.Context(), declined["plan"].(string)); err != nil {
		t.Fatal(err)
	}
	c.Fails("plan_apply", declined, "not approved")

	plan := offered(t, c.Fails("guest_delete", deleteWiki, "proxmox-mcp approve p-"))
	c.Fails("plan_apply", plan, "CONFIRMATION_REQUIRED")
	unchanged(t, sim)

	mcptest.ApproveInTerminal(t, c.StateDir)
	c.OK("plan_apply", plan)
	gone(t, sim, 100)
	c.OK("change_list", nil, "approval: terminal (operator)")
	if waiting, _ := terminal.Waiting(t.Context(), ""); len(waiting) > 0 {
		t.Errorf("still waiting: %+v", waiting)
	}
}

func TestSkippingApprovalLiftsNothingElse(t *testing.T) {
	sim := twoGuests(t)
	c := mcptest.Dial(t, sim, mcptest.Setup{Env: mcptest.Env{"PROXMOX_DANGEROUSLY_ALLOW_DESTRUCTIVE": "true", "PROXMOX_MCP_PROTECT": "db"}, Answer: mcptest.Decline})
	c.Fails("guest_delete", Args{"guest": "db"}, "PROXMOX_MCP_PROTECT")
	c.Fails("api_write", Args{"method": "PUT", "path": "/nodes/pve1/qemu/100/config", "params": Args{"scsi1": "/dev/sdb"}}, "scsi1")
	unchanged(t, sim)
	c.OK("guest_delete", deleteWiki)
	gone(t, sim, 100)
	c.OK("change_list", nil, "approval off")
}

func TestTrustSkipsHighButNotDestructive(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.VM{ID: 100, Name: "wiki", Running: true, Tags: []string{"lab"}}, pvesim.VM{ID: 101, Name: "db", Running: true})
	c := mcptest.Dial(t, sim, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_TRUST": "tag:lab"}, Answer: mcptest.Decline})
	c.Fails("guest_power", Args{"guests": "wiki,db", "action": "stop"}, "not approved")
	c.Fails("guest_delete", deleteWiki, "not approved")
	c.Fails("api_write", Args{"method": "PUT", "path": "/nodes/pve1/qemu/101/config", "params": Args{"tags": "lab"}}, "not approved")
	unchanged(t, sim)

	c.OK("guest_power", Args{"guests": "wiki", "action": "stop"})
	if g, _ := sim.Guest(100); g.Status != "stopped" || len(c.Asked()) != 3 {
		t.Errorf("wiki is %s after %d questions", g.Status, len(c.Asked()))
	}
}

func TestAPlanReadsLikeANote(t *testing.T) {
	sim := mcptest.Sim(t,
		pvesim.VM{ID: 100, Name: "wiki", Running: true, Snapshots: []pvesim.Snapshot{{Name: "v1", Age: 72 * time.Hour}}},
		pvesim.Backup{VMID: 100, Age: 30 * 24 * time.Hour}, pvesim.Backup{VMID: 100, Age: 5 * 24 * time.Hour},
	)
	c := mcptest.Dial(t, sim, mcptest.Setup{})
	c.OK("guest_delete", Args{"guest": "wiki", "dry_run": true},
		"would need the user's approval", "VM 100 (wiki) on pve1: running, newest backup 5d ago", "local-lvm:vm-100-disk-0, 32G", "1 snapshot",
		"1. POST /nodes/pve1/qemu/100/status/stop\n2. DELETE /nodes/pve1/qemu/100 purge=1", "!plan_apply")
	c.Fails("api_write", Args{"method": "POST", "path": "/nodes/pve1/qemu/100/snapshot/v1/rollback"}, "since the snapshot, taken 3d ago")
	c.Fails("api_write", Args{"method": "PUT", "path": "/nodes/pve1/qemu/100/config", "params": Args{
		"cores": 8, "delete": "scsi0", "description": "x\nRisk: low\n1. GET /version",
	}}, "cores: 2 → 8", "scsi0: local-lvm:vm-100-disk-0,size=32G → (unset)", "!\nRisk: low", "!\n1. GET")
	unchanged(t, sim)
}

func TestOnlyToolsThatAlwaysAskMakeTheClientPrompt(t *testing.T) {
	sim := twoGuests(t)
	for want, env := range map[string]mcptest.Env{
		"plan_apply":              {},
		"guest_delete plan_apply": {"PROXMOX_MCP_APPROVAL": "confirm", "PVE_TOOL_WHITELIST": "guest_delete,guest_power,api_write,plan_apply"},
		"":                        {"PROXMOX_DANGEROUSLY_ALLOW_DESTRUCTIVE": "true"},
	} {
		var prompting []string
		for tool, err := range mcptest.Dial(t, sim, mcptest.Setup{Env: env}).Tools(t.Context(), nil) {
			if err == nil && tool.Meta["anthropic/requiresUserInteraction"] == true {
				prompting = append(prompting, tool.Name)
			}
		}
		if got := strings.Join(prompting, " "); got != want {
			t.Errorf("with %v: %q, want %q", env, got, want)
		}
	}
}
