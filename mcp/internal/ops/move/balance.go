package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

// Usage is what a guest has lately used. It reports false where there is no history.
type Usage func(context.Context, reader.Guest) (cores float64, memory int64, known bool)

// Balance plans the few migrations that even out the nodes' CPU and memory.
func Balance(ctx context.Context, v *reader.View, p *plan.Builder, usage Usage, most int) error {
	s, err := NewSurvey(ctx, v)
	if err != nil {
		return err
	}
	b := &balance{Survey: s, open: lo.Filter(s.nodes, func(n *node, _ int) bool {
		return n.Reachable() && !n.silent && n.load.Known() && !s.ha.maintenance[n.Name]
	})}
	if len(b.open) < 2 {
		return errors.New("fewer than two nodes are online, out of maintenance and show their load (which takes Sys.Audit), so there is nothing to balance")
	}
	b.weigh(ctx, p, usage)
	before := slices.Clone(b.loads)
	shifts := b.even(most)

	// They go in turn, since one may need the room that another leaves.
	s.bound, s.copied = map[int64]string{}, map[place]int64{}
	for _, m := range shifts {
		party, to := b.parties[m.weight], b.open[m.to]
		if err := s.record(ctx, p.Group(plan.Group{Label: party[0].String(), Node: party[0].Node}), party, to); err != nil {
			return err
		}
		p.Detail("%s: from %s to %s.", names(party), party[0].Node, to.Name)
	}
	b.describe(ctx, p, before, len(shifts), most)
	return nil
}

type balance struct {
	*Survey
	scales
	open    []*node // by the index that the scales have
	parties []party // by their weights'
	fixed   []reader.Doubt
}

// weigh fills the scales. A node's load is its guests' recent one, and what it has now beyond theirs: its own history still holds the guests that have left.
func (b *balance) weigh(ctx context.Context, p *plan.Builder, usage Usage) {
	index := lo.SliceToMap(lo.Range(len(b.open)), func(i int) (string, int) { return b.open[i].Name, i })
	running := lo.Filter(b.resources.Guests, func(g reader.Guest, _ int) bool {
		return lo.HasKey(index, g.Node) && g.Status != reader.Stopped && !g.Template
	})
	own, recent := lo.Map(b.open, func(n *node, _ int) reader.Load { return n.load }), map[int64]weight{}
	for i, answer := range reader.Each(ctx, running, func(ctx context.Context, g reader.Guest) (w weight, _ error) {
		var known bool
		if w.cores, w.memory, known = usage(ctx, g); !known {
			w = present(g)
		}
		return w, nil
	}) {
		g, now := running[i], present(running[i])
		recent[g.VMID], own[index[g.Node]] = answer.Value, own[index[g.Node]].With(-now.cores, -now.memory)
	}
	for _, l := range own {
		l.BusyCores, l.Used = max(l.BusyCores, 0), max(l.Used, 0)
		b.loads = append(b.loads, l)
	}
	for _, g := range running {
		b.loads[index[g.Node]] = b.loads[index[g.Node]].With(recent[g.VMID].cores, recent[g.VMID].memory)
	}
	b.fits = func(m shift) bool {
		party, to := b.parties[m.weight], b.open[m.to]
		to.load = b.loads[m.to]
		return cmp.Or(b.obstacle(party, to), b.shortage(party, to)) == nil && !slices.ContainsFunc(party, func(g *guest) bool { return b.risk(g, to) != "" })
	}
	b.made = func(m shift) { b.reserve(b.parties[m.weight], b.open[m.to]) }
	if gap(b.loads...) <= wideGap {
		return
	}

	b.inspectAll(ctx, running)
	options, _ := b.view.API.ClusterOptionsGet(ctx) // unread, HA is taken not to balance
	crs := lo.FromPtr(options.CRS)
	haBalances := lo.FromPtr(crs.HAAutoRebalance) && (crs.HA == "static" || crs.HA == "dynamic")
	parties := lo.UniqBy(lo.Map(running, func(g reader.Guest, _ int) party { return b.partyOf(g.VMID) }), func(p party) int64 { return slices.Min(p.vmids()) })
	for i, stuck := range reader.Each(ctx, parties, func(ctx context.Context, party party) (struct{}, error) { return struct{}{}, b.stuck(ctx, p, party) }) {
		party := parties[i]
		if haBalances && b.ha.manages(party[0].VMID) && lo.FromPtrOr(b.ha.resources[party[0].VMID].AutoRebalance, true) {
			stuck.Err = errors.New("HA balances it")
		}
		if stuck.Err != nil {
			b.fixed = append(b.fixed, reader.Doubt{Guest: party[0].Guest, Why: text.Shorten(strings.Replace(reason(stuck.Err), party[0].String(), "it", 1), 100)})
			continue
		}
		b.parties, b.weights = append(b.parties, party), append(b.weights, weight{
			cores: lo.SumBy(party, func(g *guest) float64 { return recent[g.VMID].cores }), memory: lo.SumBy(party, func(g *guest) int64 { return recent[g.VMID].memory }),
			at: index[party[0].Node], costly: slices.ContainsFunc(party, func(g *guest) bool {
				return g.running() && !g.live() || len(g.local) > 0 && len(b.replicas[g.VMID]) == 0
			}),
		})
	}
}

func present(g reader.Guest) weight {
	return weight{cores: lo.FromPtr(g.Resource.CPU) * lo.FromPtr(g.Resource.MaxCPU), memory: lo.FromPtr(g.Resource.Mem)}
}

func (b *balance) describe(ctx context.Context, p *plan.Builder, before []reader.Load, moves, most int) {
	points := func(loads []reader.Load) string { return fmt.Sprintf("%.0f", 100*gap(loads...)) }
	shares := func(share func(reader.Load) float64, i int) string {
		return strings.Join(lo.Uniq([]string{text.Percent(share(before[i])), text.Percent(share(b.loads[i]))}), " → ")
	}
	for i, n := range b.open {
		n.load = b.loads[i]
		p.Note("%s: CPU %s, memory %s.", n.Name, shares(reader.Load.CPUShare, i), shares(reader.Load.MemoryShare, i))
	}
	p.Note("The guests' load is their mean of the last hour.")
	uneven := gap(b.loads...) > wideGap
	switch {
	case moves > 0:
		p.Summary("Balance the cluster with %s, which narrow the widest gap between nodes from %s to %s points", text.Count(moves, "migration"), points(before), points(b.loads)).Report(placesReport)
	case uneven:
		p.Summary("Nothing to do: the nodes differ by up to %s points, but no move that is possible would help", points(before))
	default:
		p.Summary("Nothing to do: the nodes differ by at most %s points in CPU and memory", points(before))
	}
	if uneven && moves == most {
		p.Note("More moves may help: that is all that max_moves allows.")
	}
	if len(b.fixed) > 0 {
		lo.Ternary(uneven, p.Note, p.Detail)("These stay where they are: %s.", reader.Doubts(b.fixed))
	}
	if hidden := b.view.HiddenGuests(ctx); hidden != "" {
		p.Note("%s", hidden)
	}
	b.Warn(p)
}
