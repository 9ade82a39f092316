package mcp_test

import (
	"context"
	"log/slog"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/proxmoxmcp/proxmox-mcp/mcp"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

type usage struct{ heapKiB, goroutines, descriptors int }

// usageAtRest covers the client and the simulator too, which share the process.
func usageAtRest(t *testing.T) usage {
	time.Sleep(6 * time.Second) // idle connections close
	runtime.GC()
	runtime.GC() // the second empties the pools
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	descriptors, err := os.ReadDir("/dev/fd")
	if err != nil {
		t.Fatal(err)
	}
	return usage{int(memory.HeapAlloc >> 10), runtime.NumGoroutine(), len(descriptors)}
}

// mixedCall returns a worker's nth call on its guest, and whether it must fail.
func mixedCall(vmid, n int) (tool string, args Args, fails bool) {
	switch kind := n % 100; {
	case kind == 0:
		return "guest_power", Args{"guests": vmid, "action": []string{"start", "shutdown"}[n/100%2]}, false
	case kind < 6:
		return "guest_update", Args{"guest": vmid, "set": Args{"description": n}}, false
	case n%1000 == 6: // a declined plan still waits for the terminal, and at most 200 may
		return "guest_delete", Args{"guest": vmid}, true
	case kind < 10:
		return "api_read", Args{"path": "/nodes/pve3/status"}, true // cut off
	case kind < 15:
		return "guest_get", Args{"guest": vmid}, false
	case kind < 25:
		return "guest_get", Args{"vm": vmid}, true
	case kind < 30:
		return "api_search", Args{"query": "snapshot"}, false
	case kind < 60:
		return "guest_list", nil, false
	}
	return "api_read", Args{"path": "/nodes/pve2/status"}, false
}

func TestSoak(t *testing.T) {
	if os.Getenv("PROXMOX_SOAK") == "" {
		t.Skip("takes minutes: run make soak")
	}
	const workers, callsEach, warmUp = 4, 25_000, 5_000 // the warm-up fills what is bounded, such as the jobs
	sim := threeNodes(t, pvesim.VM{ID: 102}, pvesim.VM{ID: 103})
	sim.Inject(pvesim.Fault{Route: "/nodes/{node}/status", Node: "pve3", Failure: pvesim.CutShort})
	settings, err := mcptest.Settings(t, sim, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_RETRY_MAX": "0"}})
	if err != nil {
		t.Fatal(err)
	}
	server, err := mcp.FromSettings(settings, slog.New(slog.DiscardHandler)) // mcptest keeps the log, which would grow
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	serverEnd, clientEnd := sdk.NewInMemoryTransports()
	go server.Serve(t.Context(), serverEnd) //nolint:errcheck // it ends when the client leaves
	session, err := sdk.NewClient(&sdk.Implementation{Name: "soak"}, &sdk.ClientOptions{
		ElicitationHandler: func(_ context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			if strings.Contains(req.Params.Message, "Delete VM") {
				return mcptest.Decline(""), nil
			}
			return mcptest.Accept(""), nil
		},
	}).Connect(t.Context(), clientEnd, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()

	run := func(from, to int) usage {
		var group sync.WaitGroup
		for worker := range workers {
			group.Go(func() {
				for n := from; n < to && !t.Failed(); n++ {
					tool, args, fails := mixedCall(100+worker, n)
					if result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: args}); err != nil {
						t.Errorf("%s %v: %v", tool, args, err)
					} else if result.IsError != fails {
						t.Errorf("%s %v: %s", tool, args, mcptest.Text(result))
					}
				}
			})
		}
		group.Wait()
		now := usageAtRest(t)
		t.Logf("after %d calls: %+v", workers*to, now)
		return now
	}
	warm := run(0, warmUp)
	// The simulator keeps every task, so the heap has an allowance.
	if end := run(warmUp, callsEach); end.heapKiB > warm.heapKiB+2048 || end.goroutines > warm.goroutines+2 || end.descriptors > warm.descriptors+2 {
		t.Errorf("usage grew from %+v to %+v", warm, end)
	}
}
