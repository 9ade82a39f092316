package move

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

// Many plans the moves of guests to the target, or without one each to the node that suits it best.
func Many(ctx context.Context, v *reader.View, p *plan.Builder, guests []reader.Guest, target string) error {
	s, err := NewSurvey(ctx, v.Once())
	if err != nil {
		return err
	}
	if target != "" {
		to, err := s.node(target)
		if err != nil {
			return err
		}
		target = to.Name
	}
	there, guests := lo.FilterReject(guests, func(g reader.Guest, _ int) bool { return g.Node == target })
	if len(there) > 0 {
		p.Note("Already on %s: %s.", target, text.Some(lo.Map(there, func(g reader.Guest, _ int) string { return g.Short() }), 50))
	}
	s.inspectAll(ctx, guests)
	// The largest go first, while there is room to choose from.
	slices.SortStableFunc(guests, func(a, b reader.Guest) int {
		return cmp.Compare(s.inspected[b.VMID].memory(), s.inspected[a.VMID].memory())
	})
	// Without a target none goes to a node that another is to leave, as long as there is a third.
	s.shunned = lo.SliceToMap(guests, func(g reader.Guest) (string, bool) { return g.Node, true })
	all := p.Group(plan.Group{Parallel: 4, PerNode: 2, Continue: true})
	var obstacles []error
	for _, g := range guests {
		before := len(p.Plan.Details)
		if err := s.Move(ctx, all.Group(plan.Group{Label: g.String(), Node: g.Node}), g, target); err != nil {
			obstacles = append(obstacles, err)
			p.LeaveOut(g.String(), err)
		}
		p.Plan.Details = p.Plan.Details[:before] // why its target was picked
	}
	moving := s.moving()
	if len(moving) == 0 && len(there) == 0 {
		return ops.NoneCan(obstacles)
	}
	if s.Warn(p); len(moving) > 0 {
		byTarget := lo.CountValuesBy(moving, func(g *guest) string { return s.bound[g.VMID] })
		shares := lo.Map(slices.Sorted(maps.Keys(byTarget)), func(node string, _ int) string { return fmt.Sprint(byTarget[node], " to ", node) })
		p.Summary("Migrate %s: %s", text.Count(len(moving), "guest"), text.Some(shares, 6)).Report(placesReport)
	}
	return nil
}

var placesReport = ops.EachReporter("places", func(ctx context.Context, v *reader.View, g reader.Guest, _ *plan.Target) string {
	return "and is " + locate(ctx, v.Facts(), []traveller{{Guest: g}})[0].Value.String()
})
