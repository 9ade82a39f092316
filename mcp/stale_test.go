package mcp_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

const stopRoute = "/nodes/{node}/qemu/{vmid}/status/stop"

func tag(name string) func(*pvesim.GuestState) {
	return func(g *pvesim.GuestState) { g.Config["tags"] = name }
}

// deciding returns a user who says yes, once something has happened.
func deciding(env mcptest.Env, meanwhile func()) mcptest.Setup {
	return mcptest.Setup{Env: env, Answer: func(question string) *sdk.ElicitResult {
		meanwhile()
		return mcptest.Accept(question)
	}}
}

func TestAnApprovedPlanIsJudgedAgain(t *testing.T) {
	t.Run("the policy now refuses it", func(t *testing.T) {
		sim := mcptest.Sim(t, pvesim.VM{ID: 100, Running: true})
		c := mcptest.Dial(t, sim, deciding(mcptest.Env{"PROXMOX_MCP_PROTECT": "tag:prod"}, func() { sim.ChangeGuest(100, tag("prod")) }))
		c.Fails("api_write", Args{"method": "POST", "path": "/nodes/pve1/stopall"}, "PROXMOX_MCP_PROTECT")
		unchanged(t, sim)
	})
	t.Run("its risk has risen", func(t *testing.T) {
		address := func(host int) map[string]string {
			return map[string]string{"ipconfig0": fmt.Sprintf("ip=192.0.2.%d/24", host)}
		}
		sim := mcptest.Sim(t, pvesim.VM{ID: 100, Config: address(5)}, pvesim.VM{ID: 101, Config: address(5)}, pvesim.VM{ID: 102, Config: address(6)}, pvesim.VM{ID: 103, Config: address(6), Running: true})
		c := mcptest.Dial(t, sim, deciding(nil, func() { sim.ChangeGuest(101, func(g *pvesim.GuestState) { g.Status = "running" }) }))
		c.Fails("guest_power", Args{"guests": "100,102", "action": "start"}, `"start VM 100 (vm100)"`, "risk has risen to high")
		unchanged(t, sim)
	})
}

func TestEachStepChecksItsGuestAgain(t *testing.T) {
	for want, change := range map[string]func(*pvesim.GuestState){
		"PROXMOX_MCP_PROTECT": tag("prod"),
		"differs in scsi0":    func(g *pvesim.GuestState) { g.Config["scsi0"] += ",backup=0" },
		"differs in smbios1":  func(g *pvesim.GuestState) { g.Config["smbios1"] = "uuid=00000000-0000-4000-8000-000000000001" },
	} {
		t.Run(want, func(t *testing.T) {
			sim := mcptest.Sim(t, pvesim.VM{ID: 100, Name: "wiki", Running: true})
			sim.Inject(pvesim.Fault{Route: stopRoute, Before: func() { sim.ChangeGuest(100, change) }})
			result := mcptest.Dial(t, sim, deciding(mcptest.Env{"PROXMOX_MCP_PROTECT": "tag:prod"}, func() {})).Fails("guest_delete", deleteWiki, "delete VM 100 (wiki): not sent")
			if mcptest.Contains(t, result, strings.Replace(want, "PROXMOX_MCP_PROTECT", "differs in tags", 1)); !sim.HasVM(100) {
				t.Error("it was deleted")
			}
		})
	}
}

func TestInABulkPlanOnlyTheGuestThatChangedIsLeft(t *testing.T) {
	for want, change := range map[string]func(*pvesim.GuestState){
		"PROXMOX_MCP_PROTECT":         tag("prod"),
		"which PROXMOX_MCP_PROTECT":   func(g *pvesim.GuestState) { g.Pool = "prod" },
		"another guest has its VMID":  func(g *pvesim.GuestState) { g.Config["smbios1"] = "uuid=00000000-0000-4000-8000-000000000001" },
		"is gone, or on another node": func(g *pvesim.GuestState) { g.Node = "pve2" },
	} {
		t.Run(want, func(t *testing.T) {
			sim := mcptest.Sim(t, append(lo.Times(6, func(i int) pvesim.Option { return pvesim.VM{ID: 100 + i, Running: true, Tags: []string{"web"}} }),
				pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2"}, pvesim.VM{ID: 200, Pool: "prod"})...)
			// Three run at once on a node, so the others are still to come.
			sim.Inject(pvesim.Fault{Route: stopRoute, Before: sync.OnceFunc(func() {
				sim.ChangeGuest(104, change)
				sim.ChangeGuest(105, func(g *pvesim.GuestState) { g.Config["description"] = "harmless" })
			})})
			c := mcptest.Dial(t, sim, deciding(mcptest.Env{"PROXMOX_MCP_PROTECT": "tag:prod,pool:prod"}, func() {}))
			c.Fails("guest_power", Args{"guests": "tag:web", "action": "stop"}, "5 done, 1 not sent", "- VM 104 (vm104): not sent.", want)
			for vmid := 100; vmid < 106; vmid++ {
				if g, _ := sim.Guest(vmid); (g.Status == "running") != (vmid == 104) {
					t.Errorf("VM %d is %s", vmid, g.Status)
				}
			}
		})
	}
}

func TestTrustThatEndsMidwayStopsThatGuest(t *testing.T) {
	sim := mcptest.Sim(t, lo.Times(4, func(i int) pvesim.Option { return pvesim.VM{ID: 100 + i, Running: true, Tags: []string{"lab"}} })...)
	sim.Inject(pvesim.Fault{Route: stopRoute, Before: sync.OnceFunc(func() { sim.ChangeGuest(103, tag("prod")) })})
	c := mcptest.Dial(t, sim, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_TRUST": "tag:lab"}})
	c.Fails("guest_power", Args{"guests": "tag:lab", "action": "stop"}, "- VM 103 (vm103): not sent")
	c.OK("change_list", nil, "approval: trusted guest")
}

func TestATargetThatCannotBeReadForNowStopsPlanning(t *testing.T) {
	sim := twoGuests(t)
	sim.Inject(pvesim.Fault{Method: http.MethodGet, Route: "/nodes/{node}/qemu/{vmid}/config", Failure: pvesim.NoConnection})
	c := mcptest.Dial(t, sim, mcptest.Setup{Env: quickRetries, Answer: mcptest.Accept})
	c.Fails("api_write", Args{"method": "DELETE", "path": "/nodes/pve1/qemu/100"}, "could not be read, so nothing was changed")
	unchanged(t, sim)
}

func TestAPlanThatWasApprovedIsNeverRemade(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.VM{ID: 100, Running: true, Config: map[string]string{"ipconfig0": "ip=192.0.2.5/24"}},
		pvesim.VM{ID: 9000, Name: "base", Template: true, Config: map[string]string{"ide2": "local-lvm:cloudinit", "hookscript": "local:snippets/x.sh"}})
	c := mcptest.Dial(t, sim, approving)
	other := mcptest.Dial(t, sim, approving)
	sim.Inject(pvesim.Fault{Route: "/nodes/{node}/qemu/{vmid}/clone", Times: 1, Before: func() {
		other.OK("api_write", Args{"method": "POST", "path": "/nodes/pve1/qemu", "params": Args{"vmid": 101}})
	}})
	c.Fails("guest_create", Args{"name": "web", "from": "base"}, "already exists")
	if len(c.Asked()) != 1 || sim.HasVM(102) {
		t.Errorf("asked %d times", len(c.Asked()))
	}
}

func TestAnOfferIsAskedAgainWhereTheClientCanAsk(t *testing.T) {
	sim := twoGuests(t)
	answers := []*sdk.ElicitResult{{Action: "cancel"}, {Action: "decline"}, mcptest.Accept("")}
	c := mcptest.Dial(t, sim, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_APPROVAL": "auto"}, Answer: func(string) (answer *sdk.ElicitResult) {
		answer, answers = answers[0], answers[1:]
		return answer
	}})
	plan := offered(t, c.Fails("guest_delete", deleteWiki))
	c.Fails("plan_apply", plan, "not approved")
	unchanged(t, sim)
	c.OK("plan_apply", plan, "Done")
	c.OK("change_list", nil, "approval: elicitation")
}

func TestAPlanApprovedInATerminalOutlivesItsServer(t *testing.T) {
	sim := twoGuests(t)
	c := mcptest.Dial(t, sim, mcptest.Setup{})
	plan := offered(t, c.Fails("guest_delete", deleteWiki))
	c.Fails("api_write", Args{"method": "POST", "path": "/access/users", "params": Args{"userid": "new@pve", "password": "correct horse"}})
	c.Server.Close()
	next := mcptest.Dial(t, sim, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_STATE_DIR": c.StateDir}})
	next.Fails("plan_apply", plan, "No such plan")
	mcptest.ApproveInTerminal(t, c.StateDir)

	elsewhere := twoGuests(t)
	mcptest.Dial(t, elsewhere, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_STATE_DIR": c.StateDir}}).Fails("plan_apply", plan, "No such plan")
	unchanged(t, elsewhere)
	next.OK("plan_apply", plan, "Done")
	gone(t, sim, 100)
	if waiting, _ := store.New(c.StateDir).Waiting(t.Context(), ""); len(waiting) > 0 {
		t.Errorf("a plan whose secret is gone still waits: %+v", waiting)
	}
}

func TestAnApprovalNamesTheTextThatWasRead(t *testing.T) {
	sim := twoGuests(t)
	c := mcptest.Dial(t, sim, mcptest.Setup{})
	plan := offered(t, c.Fails("guest_delete", deleteWiki))
	state := store.New(c.StateDir)
	defer state.Close()
	waiting := lo.Must(state.Waiting(t.Context(), ""))[0]
	lo.Must0(state.Approve(t.Context(), waiting.ID, waiting.Hash("Start VM 100"), store.Approval{How: store.InTerminal}))
	c.Fails("plan_apply", plan, "record was altered")
	unchanged(t, sim)
}

func TestACommandIsReadFromItsServerForApprovalInATerminal(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.Container{ID: 200, Running: true})
	c, args := mcptest.Dial(t, sim, mcptest.Setup{}), Args{"guest": 200, "command": "echo private-words"}
	c.Fails("guest_exec", args, "proxmox-mcp approve")
	state, terminal := store.New(c.StateDir), &tab{t: t, client: &http.Client{}}
	defer state.Close()
	waiting := lo.Must(state.Waiting(t.Context(), ""))[0]
	terminal.send(http.MethodGet, waiting.TextURL, nil, nil)
	mcptest.Contains(t, terminal.html, "Command: echo private-words")
	mcptest.Contains(t, filesIn(c.StateDir), "!private-words")
	lo.Must0(state.Approve(t.Context(), waiting.ID, waiting.Hash(terminal.html), store.Approval{How: store.InTerminal}))
	c.OK("guest_exec", args, "| private-words")
}
