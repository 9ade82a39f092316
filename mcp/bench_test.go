package mcp_test

import (
	"log/slog"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/mcp"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

// These are for profiles. make bench measures the built binary.

func BenchmarkStart(b *testing.B) {
	settings, err := mcptest.Settings(b, mcptest.Sim(b), mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_TOOLSETS": "all"}})
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if _, err := mcp.FromSettings(settings, slog.New(slog.DiscardHandler)); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	c := mcptest.Dial(b, mcptest.Sim(b, pvesim.VM{ID: 100, Running: true}), mcptest.Setup{})
	for b.Loop() {
		c.OK("api_read", Args{"path": "/nodes/pve1/qemu/100/status/current"})
	}
}
