package core

import (
	"context"
	"errors"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func init() {
	offer(tool.Change("guest_power", "Start or stop VMs and containers, and wait for the result. shutdown and reboot ask the guest, stop and reset cut the power.", guestPower).
		Titled("Power guests").Risks(safety.Medium, safety.High, safety.ReadExecute).In("qemu", "lxc"))
}

type guestPowerIn struct {
	Guests tool.Guests `json:"guests"`
	Action string      `json:"action" jsonschema:"enum=start,enum=shutdown,enum=stop,enum=reboot,enum=reset,enum=suspend,enum=resume"`
}

func guestPower(ctx context.Context, c *reader.View, p *plan.Builder, in guestPowerIn) error {
	guests, err := c.Select(ctx, string(in.Guests))
	if err != nil {
		return err
	}
	all := p.Group(plan.Group{Parallel: 8, PerNode: 3, Continue: true})
	var affected []reader.Guest
	var obstacles []error
	var already []string
	for _, look := range reader.Each(ctx, guests, func(ctx context.Context, g reader.Guest) (ops.Guest, error) { return ops.Look(ctx, c, g) }) {
		g, err := look.Value, look.Err
		if err == nil && g.Now.State != "" && g.Now.State == ops.StateAfter(in.Action) {
			already = append(already, g.String())
			continue
		}
		if err == nil {
			err = ops.Power{Action: in.Action}.Record(ctx, all.Group(plan.Group{Label: g.String(), Node: g.Node}), g)
		}
		if err != nil {
			obstacles = append(obstacles, err)
			p.LeaveOut(g.String(), err)
		} else {
			affected = append(affected, g.Guest)
		}
	}
	if len(obstacles) == len(guests) {
		return errors.Join(lo.Slice(obstacles, 0, 10)...)
	}
	if len(already) > 0 {
		p.Note("%s %s already %s.", capital(text.Some(already, 50)), lo.Ternary(len(already) == 1, "is", "are"), ops.StateAfter(in.Action))
	}
	if len(affected) > 0 {
		p.Summary("%s %s", ops.Verb(in.Action), named(affected))
	}
	return nil
}
