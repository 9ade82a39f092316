package core

import (
	"context"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops/move"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func init() {
	offer(tool.Change("node_drain", "Move every guest off a node for maintenance, placed by load, storage and HA rules. Names downtime and what cannot move.", nodeDrain).
		Titled("Drain a node").Risks(safety.High, safety.High, safety.ReadExecute).In("qemu", "lxc"))
}

type nodeDrainIn struct {
	Node   string `json:"node"`
	Target string `json:"target,omitempty" jsonschema_description:"One node for all. By default they are spread."`
}

func nodeDrain(ctx context.Context, c *reader.View, p *plan.Builder, in nodeDrainIn) error {
	return move.Drain(ctx, c, p, in.Node, in.Target)
}
