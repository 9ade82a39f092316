package mcp_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

func TestArgumentsPastALimitAreRefused(t *testing.T) {
	sim := twoGuests(t)
	c := mcptest.Dial(t, sim, mcptest.Setup{})
	nested := func(levels int) (value any) {
		for range levels {
			value = Args{"a": value}
		}
		return value
	}
	c.Fails("guest_get", Args{"guest": strings.Repeat("a", 1<<20)}, "the limit is 1048576")
	c.Fails("guest_get", Args{"guest": nested(32)}, "limit of 32 levels")
	c.Fails("guest_get", Args{"guest": nested(31)}, "must be a string")
	c.Fails("api_read", Args{"path": "/version", "params": strings.Repeat(`{"a":`, 40) + "1" + strings.Repeat("}", 40)}, "limit of 32 levels")
	if len(sim.Requests()) > 0 {
		t.Errorf("the cluster got %+v", sim.Requests())
	}
	c.OK("guest_update", Args{"guest": 100, "set": Args{"description": `\"` + strings.Repeat("[{", 40)}})
}

func TestOneTokenCannotTakeAllWaitingPlans(t *testing.T) {
	admin, _ := mcptest.Listen(t, twoGuests(t), mcptest.Setup{Env: withTokens(t), Token: adminToken})
	call := Args{"method": "POST", "path": "/access/groups", "params": Args{"groupid": "ops"}}
	var plan Args
	for range 200 {
		plan = offered(t, admin.Fails("api_write", call))
	}
	admin.Fails("api_write", call, "200 plans of yours")
	admin.Another(mcptest.Setup{Token: deputyToken}).Fails("api_write", call, "CONFIRMATION_REQUIRED")
	mcptest.ApproveInTerminal(t, admin.StateDir)
	admin.OK("plan_apply", plan)
	admin.Fails("guest_delete", deleteWiki, "CONFIRMATION_REQUIRED")
}

func TestCallsInFlightAreBounded(t *testing.T) {
	sim := twoGuests(t)
	c := mcptest.Dial(t, sim, mcptest.Setup{Env: mcptest.Env{"PROXMOX_TIMEOUT_MS": "120000"}})
	sim.Inject(pvesim.Fault{Route: "/nodes/{node}/status", Failure: pvesim.Hang})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	answers := make(chan string, 257)
	for range cap(answers) {
		go func() {
			if result, err := c.CallTool(ctx, &sdk.CallToolParams{Name: "api_read", Arguments: Args{"path": "/nodes/pve1/status"}}); err == nil {
				answers <- mcptest.Text(result)
			}
		}()
	}
	mcptest.Contains(t, <-answers, "256 calls of yours are in flight")
	cancel()
	eventually(t, "there is room again", func() bool {
		_, refused := c.Call("guest_list", nil)
		return !refused
	})
}

func TestJobsUnderWayAreBounded(t *testing.T) {
	t.Parallel()
	sim := threeNodes(t)
	c := mcptest.Dial(t, sim, mcptest.Setup{
		Hooks: config.Hooks{Patience: time.Millisecond},
		Env:   mcptest.Env{"PROXMOX_MCP_STATE_DIR": "", "PROXMOX_TIMEOUT_MS": "600000", "PROXMOX_DANGEROUSLY_ALLOW_DESTRUCTIVE": "true"},
	})
	sim.HoldTasks()
	c.OK("guest_power", Args{"guests": 100, "action": "start"}, "Still running")
	var upid string
	eventually(t, "the task is polled", func() bool {
		for _, r := range sim.Requests() {
			upid = r.Params.Get("upid")
		}
		return upid != ""
	})
	sim.Inject(pvesim.Fault{Method: http.MethodPost, Node: "pve3", Failure: pvesim.Hang})
	refresh := Args{"method": "POST", "path": "/nodes/pve3/apt/update"}
	for range 499 {
		c.OK("api_write", refresh, "Still running")
	}
	c.Fails("api_write", refresh, "500 jobs of yours")
	c.OK("api_write", Args{"method": "DELETE", "path": "/nodes/pve2/tasks/" + upid})
	eventually(t, "there is room again", func() bool {
		_, refused := c.Call("api_write", refresh)
		return !refused
	})
}
