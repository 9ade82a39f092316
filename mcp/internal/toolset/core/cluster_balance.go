package core

import (
	"cmp"
	"context"
	"math"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops/move"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/metrics"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func init() {
	offer(tool.Change("cluster_balance", "Even out the nodes' CPU and memory with few migrations, by the last hour's load. Shows before and after.", clusterBalance).
		Titled("Balance the cluster").Risks(safety.High, safety.High, safety.ReadExecute).In("qemu", "lxc"))
}

type clusterBalanceIn struct {
	MaxMoves int `json:"max_moves,omitempty" jsonschema:"minimum=1"`
}

func clusterBalance(ctx context.Context, c *reader.View, p *plan.Builder, in clusterBalanceIn) error {
	c = c.Once()
	return move.Balance(ctx, c, p, func(ctx context.Context, g reader.Guest) (float64, int64, bool) {
		history, _ := metrics.OfGuest(ctx, c, g, g.Node, lo.Must(metrics.ParseWindow("hour"))) // unread, it is empty
		cpu, memory := history.Of(metrics.CPU).Summary(), history.Of(metrics.Memory).Summary()
		return cpu.Mean * lo.FromPtr(g.Resource.MaxCPU), int64(memory.Mean), cpu.Count > 0 && memory.Count > 0
	}, cmp.Or(in.MaxMoves, math.MaxInt))
}
