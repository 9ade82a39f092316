package move

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

// Migrate plans one guest's move to the target, or without one to the node that suits it best.
// It returns a report of where the guest and its companions ended up.
func Migrate(ctx context.Context, v *reader.View, p *plan.Builder, g reader.Guest, target string, opts Options) (plan.Named, error) {
	s, err := NewSurvey(ctx, v)
	if err != nil {
		return plan.Named{}, err
	}
	s.Options = opts
	switch listed := s.guests[g.VMID]; {
	case listed.Node != g.Node || listed.Kind != g.Kind:
		err = v.Missing(ctx, g)
	case strings.EqualFold(strings.TrimSpace(target), g.Node):
		err = ops.Blocked("%s is already on %s", listed, g.Node)
	default:
		err = s.Move(ctx, p, listed, target)
		p.Summary("Migrate %s from %s to %s", listed, g.Node, s.bound[g.VMID])
	}
	s.Warn(p)
	return arrivalReport(travellers(s.moving())), err
}

var arrivalReport = ops.AlwaysReporter("arrival", func(ctx context.Context, v *reader.View, guests []traveller, outcome plan.Outcome) (string, error) {
	var d text.Doc
	d.Line("%s", outcome.Headline())
	facts := v.Facts()
	for i, at := range locate(ctx, facts, guests) {
		d.Line("%s is %s.", guests[i], at.Value)
	}
	_, err := facts.Resources(ctx)
	return d.String(), err
})

// Move records a guest's migration, unless it goes along with an earlier one.
// A target that is named is taken even if it is short of room.
func (s *Survey) Move(ctx context.Context, p *plan.Builder, g reader.Guest, target string) error {
	if s.bound[g.VMID] != "" {
		return nil
	}
	s.inspectAll(ctx, []reader.Guest{g})
	party := s.partyOf(g.VMID)
	if len(party) == 0 {
		return fmt.Errorf("%s was not found", g)
	}
	if err := s.stuck(ctx, p, party); err != nil {
		return ops.Blocked("%s cannot move: %v", g, err).Because(err)
	}
	to, err := s.destination(p, party, target)
	if err != nil {
		return err
	}
	if companions := party[1:].notOn(to.Name); len(companions) > 0 {
		p.Caution("An HA rule moves these along with %s: %s.", g, names(companions))
	}
	return s.record(ctx, p, party, to)
}

func (s *Survey) destination(p *plan.Builder, party party, target string) (*node, error) {
	g := party[0]
	best, noneFits := s.choose(party, s.nodesBut(g.Node))
	if target == "" {
		if noneFits != nil {
			return nil, ops.Blocked("no node can take %s: %v", g, noneFits)
		}
		if best.load.Known() {
			p.Detail("%s was picked as the best fit, with %s of memory free and its CPUs %s busy.", best.Name, text.Bytes(best.load.Free()), text.Percent(best.load.CPUShare()))
		}
		return best, nil
	}
	to, err := s.node(target)
	if err != nil {
		return nil, err
	}
	switch err := s.obstacle(party, to); {
	case err != nil && noneFits == nil:
		return nil, ops.Blocked("%s cannot move to %s: %v. It could move to %s", g, to.Name, err, best.Name)
	case err != nil:
		return nil, ops.Blocked("%s cannot move to %s: %v", g, to.Name, err)
	}
	if err := s.shortage(party, to); err != nil {
		s.cramped = append(s.cramped, reader.Doubt{Guest: g.Guest, Why: err.Error()})
	}
	return to, nil
}

// moving returns the guests of all moves so far.
func (s *Survey) moving() (moving []*guest) {
	for _, g := range s.resources.Guests {
		if to := s.bound[g.VMID]; to != "" && to != g.Node {
			moving = append(moving, s.inspected[g.VMID])
		}
	}
	return moving
}

// Reopen ends a node's maintenance mode, and waits for the guests that HA then takes back.
func (s *Survey) Reopen(ctx context.Context, p *plan.Builder, node string) error {
	if s.ha.unread == nil && !s.ha.maintenance[node] {
		return nil
	}
	s.ha.maintenance[node] = false
	var due []reader.Guest
	for _, g := range s.resources.Guests {
		home, failback := s.ha.home(s.ha.companions(g.VMID))
		if g.Node != node && s.ha.keepsRunning(g.VMID) && failback && slices.Equal(home.best(s.open()), []string{node}) {
			due = append(due, g)
		}
	}
	s.inspectAll(ctx, due)
	var returning party
	for _, g := range due {
		returning = append(returning, s.inspected[g.VMID])
	}
	if err := switchMaintenance(ctx, p, "disable", node, returning); err != nil {
		s.ha.maintenance[node] = true
		return fmt.Errorf("%s stays in maintenance mode, since %s. Run on any node: %s", node, reason(err), strings.Join(maintenanceCommand("disable", node), " "))
	}
	if len(returning) > 0 {
		reopened, _ := s.node(node) // it is among the open ones
		s.reserve(returning, reopened)
		p.Caution("HA itself then moves these back to %s: %s.", node, names(returning))
	}
	p.Until(haSettled(haMove{travellers(returning), node, map[string]bool{node: false}}), "the HA manager uses %s again", node).Timeout += slowest(returning)
	return nil
}
