package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/metrics"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/words"
)

func init() {
	offer(tool.Custom("metrics_get", "Sum up the history of a guest, node or storage: minimum, mean, p95, maximum and trend.", metricsGet).
		Titled("Show metrics").In("monitoring"))
}

type metricsGetIn struct {
	Target tool.Guest `json:"target" jsonschema_description:"Guest, node, storage or node/storage."`
	timeframeIn
	Chart bool `json:"chart,omitempty" jsonschema_description:"Add a PNG."`
}

// A metricsTarget is something that Proxmox keeps a history of.
type metricsTarget struct {
	name  string
	exact string // how to ask for it and nothing else
	read  func(metrics.Window) (metrics.History, error)
}

func metricsGet(ctx context.Context, call *tool.Call, in metricsGetIn) (tool.Result, error) {
	window, err := metrics.ParseWindow(in.Timeframe)
	if err != nil {
		return tool.Result{}, err
	}
	target, err := findMetricsTarget(ctx, call.View, strings.TrimSpace(string(in.Target)))
	if err != nil {
		return tool.Result{}, err
	}
	h, err := target.read(window)
	if err != nil {
		return tool.Result{}, err
	}
	title := fmt.Sprintf("%s over the last %s", words.Capital(target.name), window)
	if len(h.Measured()) == 0 {
		return tool.Result{Text: title + ": nothing was measured. It was off or did not exist, or its node was not reporting."}, nil
	}
	d := metricsTable(title, h)
	var png []byte
	if in.Chart {
		if png, err = h.Chart(title); err != nil {
			d.Line("The chart could not be drawn: %v.", err)
		}
	}
	return tool.Result{Text: d.String(), PNG: png}, nil
}

func metricsTable(title string, h metrics.History) *text.Doc {
	var d text.Doc
	var rows [][]string
	measured := 0
	for _, s := range h.Measured() {
		sum, name, f := s.Summary(), s.Name, s.Unit.Format
		if measured = max(measured, sum.Count); s.Limit > 0 {
			name += " of " + f(s.Limit)
		}
		rows = append(rows, []string{name, f(sum.Min), f(sum.Mean), f(sum.P95), f(sum.Max), s.Trend()})
	}
	d.Line("%s, from %s of %s each:", title, text.Count(measured, "average"), text.Span(h.Step()))
	d.Table([]string{"FIGURE", "MIN", "MEAN", "P95", "MAX", "TREND"}, rows)
	// The newest point is often still empty.
	if gaps := len(h.Times) - measured; gaps > 1 {
		d.Line("Nothing was measured for %s of that time, which is left out and not counted as zero.", text.Span(time.Duration(gaps)*h.Step()))
	}
	if len(h.Series) > 1 && h.Of(metrics.CPUPressure).Summary().Count == 0 {
		d.Line("Pressure figures are unavailable before Proxmox VE 9.")
	}
	return &d
}

// findMetricsTarget takes a bare name, or one behind guest:, node: or storage:.
func findMetricsTarget(ctx context.Context, c *reader.View, ref string) (metricsTarget, error) {
	r, err := c.Resources(ctx)
	if err != nil {
		return metricsTarget{}, err
	}
	kind, name, prefixed := strings.Cut(ref, ":")
	may := func(k string) bool { return !prefixed || kind == k }
	if !prefixed {
		name = ref
	}
	var found []metricsTarget
	var known []string
	for _, n := range r.Nodes {
		if known = append(known, n.Name); may("node") && strings.EqualFold(n.Name, name) {
			found = append(found, metricsTarget{"node " + n.Name, "node:" + n.Name, func(w metrics.Window) (metrics.History, error) {
				if !n.Reachable() {
					return metrics.History{}, fmt.Errorf("%s is offline, so its history cannot be read", n.Name)
				}
				return metrics.OfNode(ctx, c, n.Name, w)
			}})
		}
	}
	for _, s := range r.DistinctStorages() {
		node, id, placed := strings.Cut(name, "/")
		if known = append(known, s.ID); may("storage") && (name == s.ID || placed && id == s.ID && (node == s.Node || s.Shared)) {
			found = append(found, storageMetrics(ctx, c, r, s))
		}
	}
	g, err := c.GuestIn(ctx, r, name)
	switch {
	case !may("guest"):
	case err == nil:
		found = append(found, metricsTarget{fmt.Sprintf("%s on %s", g, g.Node), fmt.Sprint("guest:", g.VMID), func(w metrics.Window) (metrics.History, error) {
			return metrics.OfGuest(ctx, c, g, answeringNode(r, g.Node), w)
		}})
	case !errors.Is(err, reader.ErrNoGuest):
		return metricsTarget{}, err
	}

	var choices []string
	for _, target := range found {
		choices = append(choices, target.exact)
	}
	switch len(found) {
	case 0:
		return metricsTarget{}, fmt.Errorf("no guest, node or storage is named %q.%s %s",
			text.Shorten(ref, 100), cmp.Or(text.Suggest(name, known), r.Suggest(name)), c.HiddenGuests(ctx))
	case 1:
		return found[0], nil
	}
	return metricsTarget{}, fmt.Errorf("%q names several things, so give one of: %s", ref, text.Some(choices, 32))
}

func storageMetrics(ctx context.Context, c *reader.View, r reader.Resources, s reader.Storage) metricsTarget {
	name := "storage " + s.ID
	if !s.Shared {
		name += " on " + s.Node
	}
	return metricsTarget{name, "storage:" + s.Node + "/" + s.ID, func(w metrics.Window) (metrics.History, error) {
		if slices.Contains(r.OfflineNodes(), s.Node) {
			return metrics.History{}, fmt.Errorf("%s is offline, so the history of %s cannot be read", s.Node, s.ID)
		}
		return metrics.OfStorage(ctx, c, s, w)
	}}
}

// answeringNode returns the preferred node, or another if that is offline.
func answeringNode(r reader.Resources, preferred string) string {
	if i := slices.IndexFunc(r.Nodes, reader.Node.Reachable); i >= 0 && slices.Contains(r.OfflineNodes(), preferred) {
		return r.Nodes[i].Name
	}
	return preferred
}
