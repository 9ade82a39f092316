package capacity

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops/move"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
)

func writeFailovers(ctx context.Context, d *text.Doc, v *reader.View, r reader.Resources, nodes []reader.Node) {
	if len(r.Nodes) == 1 {
		d.Line("No: %s is the only node, so every guest depends on it.", r.Nodes[0].Name)
		return
	}
	fleet, err := move.NewFleet(ctx, v)
	if err != nil {
		d.Line("Whether a node can be lost is not known: %v.", err)
		return
	}
	online := lo.Filter(nodes, func(n reader.Node, _ int) bool { return n.Reachable() })
	all := lo.Map(reader.Each(ctx, online, func(ctx context.Context, n reader.Node) (move.Failover, error) {
		return fleet.Without(ctx, n.Name), nil
	}),
		func(a reader.Answer[move.Failover], _ int) move.Failover { return a.Value })
	vital, spare := lo.FilterReject(all, func(f move.Failover, _ int) bool { return len(f.Lost)+len(f.Needs) > 0 })
	which := lo.Ternary(len(nodes) == 1, nodes[0].Name, "any one node")
	switch {
	case len(online) == 0:
		d.Line("%s is offline already.", which)
		return
	case len(vital) > 0:
		d.Line("No, the cluster cannot lose %s without harm.", text.Some(lo.Map(vital, func(f move.Failover, _ int) string { return f.Node }), 12))
	case slices.ContainsFunc(r.Nodes, func(n reader.Node) bool { return n.Reachable() && !n.Load().Known() }):
		d.Line("Whether the cluster can lose %s is not known: the nodes' free memory is hidden (it takes Sys.Audit).", which)
	case slices.ContainsFunc(all, func(f move.Failover) bool { return len(f.ByHand) > 0 }):
		d.Line("Yes, the cluster has room to lose %s, but guests without HA must be started by hand.", which)
	default:
		d.Line("Yes, the cluster can lose %s: HA restarts every guest.", which)
	}
	for _, f := range slices.Concat(vital, spare) {
		d.Line("- Without %s: %d restarted by HA, %d can be started elsewhere by hand, %d would not come back.", f.Node, len(f.ByHA), len(f.ByHand), len(f.Lost))
		for _, need := range f.Needs {
			d.Line("  %s", need)
		}
		if len(all) == 1 {
			for _, lost := range lo.Slice(f.Lost, 0, 200) {
				d.Line("  %s: %s.", lost.Short(), lost.Why)
			}
		} else if len(f.Lost) > 0 {
			d.Line("  Not back: %s.", text.Shorten(reader.Doubts(f.Lost), 20_000/len(all)))
		}
		if len(f.ByHand) > 0 {
			d.Line("  By hand: %s.", shortNames(f.ByHand, lo.Ternary(len(all) == 1, 200, 6)))
		}
		if len(f.Replicated) > 0 {
			d.Line("  Back to their last replication: %s.", shortNames(f.Replicated, 6))
		}
	}
	if offline := r.OfflineNodes(); len(offline) > 0 {
		d.Line("That is on top of those offline now: %s.", strings.Join(offline, ", "))
	}
	d.Line("Each guest is placed with all its memory, by storage, bridges, devices and HA rules.")
}

var guestSize = lazy.Regexp(`^(?:([1-9]\d{0,3}) *[x×*] *)?(\d.*)$`)

func writeFit(ctx context.Context, d *text.Doc, v *reader.View, r reader.Resources, in input) error {
	parts := guestSize().FindStringSubmatch(strings.ToLower(strings.TrimSpace(in.Fit)))
	if parts == nil {
		return tool.BadArgument("fit must be a guest's cores and memory, such as 4x8G.")
	}
	cores, _ := strconv.ParseFloat(cmp.Or(parts[1], "1"), 64)
	mib, err := tool.Size(parts[2]).Memory()
	if err != nil || mib == 0 {
		return cmp.Or(err, tool.BadArgument("fit needs some memory, as in 4x8G."))
	}
	fits, reserve := map[string]int64{}, int64(0)
	var rows, hidden []string
	for _, n := range v.NodesByLoad(ctx, r, 0) {
		switch load := n.Load(); {
		case strings.EqualFold(n.Name, in.Without):
		case !load.Known():
			hidden = append(hidden, n.Name)
		default:
			fits[n.Name] = lo.Ternary(cores > load.Cores, 0, max(move.Spare(load), 0)/(mib*tool.MiB))
			guests := lo.SumBy(r.GuestsOf(n.Name, nil), func(g reader.Guest) int64 {
				return lo.Ternary(g.Status == reader.Stopped, 0, lo.FromPtr(g.Resource.MaxMem))
			})
			reserve = max(reserve, fits[n.Name]+(guests+mib*tool.MiB-1)/(mib*tool.MiB))
			rows = append(rows, fmt.Sprintf("- %s: %d, with %s free and its %g CPUs %s busy", n.Name, fits[n.Name], text.Bytes(load.Free()), load.Cores, text.Percent(load.CPUShare())))
		}
	}
	total := lo.Sum(lo.Values(fits))
	line := fmt.Sprintf("%s of %s and %s fit, by the memory that is free now", text.Count(int(total), "more guest"), text.Count(int(cores), "core"), text.Bytes(mib*tool.MiB))
	if len(fits) > 1 {
		line += fmt.Sprintf(", or about %d if any one node may then fail", max(total-reserve, 0))
	}
	d.Line("%s.", line)
	for _, row := range slices.Sorted(slices.Values(rows)) {
		d.Line("%s.", row)
	}
	if len(hidden) > 0 {
		d.Line("Not counted, since their memory is hidden (it takes Sys.Audit): %s.", strings.Join(hidden, ", "))
	}
	return nil
}
