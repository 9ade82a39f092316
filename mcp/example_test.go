package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/proxmoxmcp/proxmox-mcp/mcp"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// A program serves one cluster, here a simulated one, to a client in the same process.
func Example() {
	sim := pvesim.New(pvesim.VM{ID: 100, Name: "wiki"}, pvesim.VM{ID: 101, Name: "db", Running: true})
	if err := sim.Start(); err != nil {
		panic(err)
	}
	defer sim.Close()
	state, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(state)

	pve, err := proxmoxapi.New(sim.URL(), proxmoxapi.WithToken(pvesim.TokenID, pvesim.TokenSecret), proxmoxapi.WithFingerprint(sim.Fingerprint()))
	if err != nil {
		panic(err)
	}
	server, err := mcp.New(mcp.Options{
		Clusters: []mcp.ClusterOptions{{Name: "lab", Client: pve, Policy: safety.Policy{Protect: []safety.Selector{"db"}}}},
		StateDir: state,
	})
	if err != nil {
		panic(err)
	}
	defer server.Close()

	// A real program would call server.ServeStdio(ctx, os.Stdin, os.Stdout).
	ctx := context.Background()
	serverEnd, clientEnd := sdk.NewInMemoryTransports()
	go server.Serve(ctx, serverEnd) //nolint:errcheck // it ends with the client
	session, err := sdk.NewClient(&sdk.Implementation{Name: "example"}, nil).Connect(ctx, clientEnd, nil)
	if err != nil {
		panic(err)
	}
	defer session.Close()
	for _, arguments := range []string{`{"guests":"wiki","action":"start"}`, `{"guests":"db","action":"stop"}`} {
		result, err := session.CallTool(ctx, &sdk.CallToolParams{Name: "guest_power", Arguments: json.RawMessage(arguments)})
		if err != nil {
			panic(err)
		}
		fmt.Println(result.Content[0].(*sdk.TextContent).Text)
	}
	// Output:
	// Done: Start VM 100 (wiki) on pve1.
	// Refused: the request changes guest 101 (db), which PROXMOX_MCP_PROTECT names.
}
