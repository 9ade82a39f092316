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
)

// guestsIn is the pair of arguments of a tool that works on one guest or on many.
type guestsIn struct {
	Guest  tool.Guest  `json:"guest,omitempty"`
	Guests tool.Guests `json:"guests,omitempty"`
}

// many reports whether the call is about guests, and not about one guest.
func (in guestsIn) many() (bool, error) {
	if (in.Guest == "") == (in.Guests == "") {
		return false, tool.BadArgument("give either guest, which is a name or a VMID, or guests.")
	}
	return in.Guests != "", nil
}

// plan records a job for the one guest, or has add put together those of the many.
func (in guestsIn) plan(ctx context.Context, c *reader.View, p *plan.Builder, job ops.Job, add func(ops.Parts) error) error {
	many, err := in.many()
	if err != nil {
		return err
	}
	if !many {
		g, err := ops.Find(ctx, c, string(in.Guest))
		if err != nil {
			return err
		}
		return job(ctx, c, p, g)
	}
	guests, err := ops.Choose(ctx, c, p, string(in.Guests))
	if err != nil {
		return err
	}
	parts, idle, err := ops.Share(ctx, c, p, guests, job)
	if len(idle) > 0 {
		p.Note("Nothing to do for %s.", text.Some(lo.Map(idle, func(g reader.Guest, _ int) string { return g.Short() }), 50))
	}
	if err != nil || len(parts) == 0 {
		return err
	}
	return add(parts)
}

// sideBySide adds parts under a summary, whose last %s is the guests.
func sideBySide(p *plan.Builder, summary string, args ...any) func(ops.Parts) error {
	return func(parts ops.Parts) error {
		parts.Add(p.Summary(summary, append(args, words.Guests(parts.Guests()))...), ops.SideBySide)
		return nil
	}
}
