package core

import (
	"context"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops/move"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func init() {
	offer(tool.Change("guest_migrate", "Move guests to another node. A running VM moves live, a running container restarts.", guestMigrate).
		Titled("Migrate a guest").Reaching(tool.Across).Risks(safety.High, safety.High, safety.ReadExecute).In("qemu", "lxc"))
}

type guestMigrateIn struct {
	guestsIn
	Target string `json:"target,omitempty" jsonschema_description:"Node. By default the best fit."`
}

func guestMigrate(ctx context.Context, c *reader.View, p *plan.Builder, in guestMigrateIn) error {
	if many, err := in.many(); err != nil {
		return err
	} else if many {
		guests, err := ops.Choose(ctx, c, p, string(in.Guests))
		if err != nil {
			return err
		}
		return move.Many(ctx, c, p, guests, in.Target)
	}
	g, err := c.Guest(ctx, string(in.Guest))
	if err != nil {
		return err
	}
	if strings.EqualFold(strings.TrimSpace(in.Target), g.Node) {
		p.Summary("Nothing to do: %s is already on %s", g, g.Node)
		return nil
	}
	report, err := move.Migrate(ctx, c, p, g, in.Target, move.Options{})
	p.Report(report)
	return err
}
