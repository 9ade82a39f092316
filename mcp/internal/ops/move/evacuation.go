package move

import (
	"context"
	"slices"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

// An Evacuation takes the running guests off a node for a reboot, and brings them back.
type Evacuation struct {
	// Stuck are the running guests that cannot move, and why.
	Stuck []reader.Doubt

	drain  *drain
	moved  []party
	closed bool // the plan switches maintenance mode on
}

// Evacuate records the moves away. It takes a shunned node only where no other fits.
func Evacuate(ctx context.Context, v *reader.View, p *plan.Builder, node string, shunned []string) (*Evacuation, error) {
	s, err := NewSurvey(ctx, v)
	if err != nil {
		return nil, err
	}
	s.shunned = lo.SliceToMap(shunned, func(node string) (string, bool) { return node, true })
	d := &drain{Survey: s, stays: map[int64]error{}, steps: map[int64][]int{}, onlyRunning: true}
	if err := d.findNodes(node, ""); err != nil {
		return nil, err
	}
	s.inspectAll(ctx, s.resources.GuestsOf(node, nil))
	e, parties := &Evacuation{drain: d}, d.parties(ctx, p)
	d.guard(ctx, p)
	moves := p.Group(plan.Group{Parallel: 2, Continue: true})
	for _, party := range parties {
		if err := d.place(ctx, moves, party); err != nil {
			return nil, err
		} else if d.stays[party[0].VMID] == nil {
			e.moved = append(e.moved, party)
		}
	}
	for _, g := range d.residents(d.resources) {
		if why := d.stays[g.VMID]; why != nil {
			e.Stuck = append(e.Stuck, reader.Doubt{Guest: g, Why: reason(why)})
		}
	}
	for _, n := range d.nodes {
		if guests := lo.Filter(slices.Concat(e.moved...), func(g *guest, _ int) bool { return d.bound[g.VMID] == n.Name }); len(guests) > 0 {
			p.Detail("From %s to %s and back: %s.", node, n.Name, text.Some(lo.Map(guests, func(g *guest, _ int) string { return g.Short() }), len(guests)))
		}
	}
	if homebound := slices.Concat(d.homebound...); len(homebound) > 0 {
		p.Caution("HA moves these from %s and back, to a node that it picks. A container restarts each time: %s.", node, names(homebound))
	}
	s.Warn(p)
	return e, nil
}

// Moves counts the guests that leave.
func (e *Evacuation) Moves() int { return len(e.drain.moving()) }

// Close records HA's maintenance mode, where HA is in use. The HA guests among those stuck must be stopped by then.
func (e *Evacuation) Close(ctx context.Context, p *plan.Builder) error {
	d := e.drain
	for _, g := range e.Stuck {
		if resource, managed := d.ha.resources[g.VMID]; managed {
			resource.State = "stopped"
			d.ha.resources[g.VMID] = resource
		}
	}
	e.closed = d.needsGuard()
	d.close(ctx, p)
	return d.unguarded
}

// Reopen records the end of maintenance mode, if it was the plan that switched it on.
func (e *Evacuation) Reopen(ctx context.Context, p *plan.Builder) error {
	if !e.closed {
		return nil
	}
	node, homebound := e.drain.source.Name, slices.Concat(e.drain.homebound...)
	if err := switchMaintenance(ctx, p, "disable", node, nil); err != nil {
		return err
	}
	if p.Until(haSettled(haMove{Maintenance: map[string]bool{node: false}}), "the HA manager uses %s again", node); len(homebound) > 0 {
		goal := ops.BulkGoal{Node: node, Guests: lo.Map(homebound, func(g *guest, _ int) reader.Guest { return g.Guest })}
		p.Await(ops.BulkReached(goal), "HA has moved its guests back to %s", node).Timeout += slowest(homebound)
	}
	return nil
}

// Return records the moves back.
func (e *Evacuation) Return(ctx context.Context, p *plan.Builder) error {
	d, moves := e.drain, p.Group(plan.Group{Parallel: 2, Continue: true})
	for _, moved := range e.moved {
		away := lo.Map(moved, func(g *guest, _ int) *guest {
			there := *g
			there.Node = d.bound[g.VMID]
			return &there
		})
		if err := d.record(ctx, moves.Group(plan.Group{Label: moved[0].String()}), away, d.source); err != nil {
			return err
		}
	}
	return nil
}
