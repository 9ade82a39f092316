package create

import (
	"context"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/words"
)

// fillMany plans several guests side by side. A name that exists is skipped, so a repeat makes only the rest.
func (o *order) fillMany(ctx context.Context, all []wishes) error {
	var parts ops.Parts
	var reports []made
	var obstacles []error
	var from source
	for _, w := range all {
		c := &creation{order: o, wishes: w}
		switch own, err := o.root.Try(ctx, func(scratch *plan.Builder) error { c.plan = scratch; return c.fill(ctx) }); {
		case err != nil:
			obstacles = append(obstacles, err)
			o.root.LeaveOut(w.Name, err)
		case len(own.Steps()) == 0:
			o.root.Note("%s.", strings.Replace(own.Summary, "Nothing was created: ", "Skipped: ", 1))
		default:
			parts, reports, from = append(parts, ops.Part{Guest: ops.Guest{Guest: c.guest}, Plan: own}), append(reports, c.made("")), c.source
		}
	}
	if len(obstacles) == len(all) {
		return ops.NoneCan(obstacles)
	}
	if len(parts) == 0 {
		return nil
	}
	parts.PassOn(o.root)
	oneByOne := from.form == template && from.kind == reader.Container // it is locked while it is cloned
	parts.Add(o.root, plan.Group{Parallel: lo.Ternary(oneByOne, 1, 4), PerNode: 2, Continue: true})
	o.root.Summary("Create from %s: %s", from, words.Guests(parts.Guests())).Report(allMadeReport(reports))
	return nil
}

var allMadeReport = ops.AlwaysReporter("all-created", func(ctx context.Context, v *reader.View, all []made, outcome plan.Outcome) (string, error) {
	about := map[string]string{}
	for i, state := range reader.Each(ctx, all, func(ctx context.Context, m made) (string, error) { return m.state(ctx, v), nil }) {
		about[all[i].Guest.String()] = "on " + all[i].Guest.Node + ". " + state.Value
	}
	return outcome.Listing(about), nil
})
