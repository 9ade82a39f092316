package core

import (
	"context"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/words"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func init() {
	offer(tool.Change("guest_power", "Start or stop VMs and containers in their startup order, and wait. shutdown and reboot ask the guest, stop and reset cut the power.", guestPower).
		Titled("Power guests").Risks(safety.Medium, safety.High, safety.ReadExecute).In("qemu", "lxc"))
}

type guestPowerIn struct {
	Guests tool.Guests `json:"guests"`
	Action string      `json:"action" jsonschema:"enum=start,enum=shutdown,enum=stop,enum=reboot,enum=reset,enum=suspend,enum=resume"`
}

func guestPower(ctx context.Context, c *reader.View, p *plan.Builder, in guestPowerIn) error {
	guests, err := ops.Choose(ctx, c, p, string(in.Guests))
	if err != nil {
		return err
	}
	parts, already, err := ops.Share(ctx, c, p, guests, func(ctx context.Context, c *reader.View, p *plan.Builder, g ops.Guest) error {
		if g.Now.State != "" && g.Now.State == ops.StateAfter(in.Action) {
			return nil
		}
		config, _ := c.Config(ctx, g.Guest) // unread, Proxmox's own timeout holds
		return ops.Power{Action: in.Action, Timeout: ops.StartupOf(config).Down}.Record(ctx, p, g)
	})
	if len(already) > 0 {
		p.Note("%s %s already %s.", words.Capital(text.Some(text.Each(already), 50)), lo.Ternary(len(already) == 1, "is", "are"), ops.StateAfter(in.Action))
	}
	if len(parts) > 0 {
		parts.AddInOrder(p.Summary("%s %s", ops.Verb(in.Action), words.Guests(parts.Guests())), in.Action)
	}
	return err
}
