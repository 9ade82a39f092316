package ops

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

// A Startup is a guest's place in the order of starting.
type Startup struct {
	Order    int64  // the highest where it has none
	Up, Down *int64 // in seconds: the pause after its start, and how long its shutdown may take
}

// StartupOf reads a config's key startup.
func StartupOf(config reader.Values) Startup {
	s := Startup{Order: math.MaxInt64}
	for part := range strings.SplitSeq(config["startup"], ",") {
		key, digits, _ := strings.Cut(part, "=")
		switch n, err := strconv.ParseInt(cmp.Or(digits, key), 10, 64); {
		case err != nil:
		case key == "up":
			s.Up = &n
		case key == "down":
			s.Down = &n
		default:
			s.Order = n
		}
	}
	return s
}

// AddInOrder adds the parts of a power action by their startup order, which is reversed for one that stops guests.
func (parts Parts) AddInOrder(b *plan.Builder, action string) {
	byOrder := lo.GroupBy(parts, func(p Part) int64 { return StartupOf(p.Config).Order })
	orders := slices.Sorted(maps.Keys(byOrder))
	stops := StateAfter(action) != "" && StateAfter(action) != reader.Running
	if stops {
		slices.Reverse(orders)
	}
	all := b.Group(plan.Group{Continue: true})
	var turns []string
	for i, order := range orders {
		byOrder[order].Add(all, plan.Group{Parallel: 8, PerNode: 3, Continue: true}) // booting guests strain a node more than its tasks do
		turns = append(turns, text.Some(lo.Map(byOrder[order], func(p Part, _ int) string { return p.Short() }), 4))
		pause := lo.Max(lo.Map(byOrder[order], func(p Part, _ int) int64 { return min(lo.FromPtr(StartupOf(p.Config).Up), 24*60*60) }))
		if wait := time.Duration(pause) * time.Second; pause > 0 && !stops && i < len(orders)-1 {
			all.Add(plan.Step{Label: fmt.Sprintf("wait %s after the startup order %d", text.Span(wait), order)})
			all.Until(passed(wait), "%s have passed", text.Span(wait)).Timeout += wait
		}
	}
	if len(turns) > 1 {
		b.Detail("By their startup order: %s.", strings.Join(lo.Slice(turns, 0, 8), "; then ")+lo.Ternary(len(turns) > 8, "; and so on", ""))
	}
}

var passed = Condition("time-passed", func(ctx context.Context, _ *reader.View, pause time.Duration, _ *plan.Result) (bool, error) {
	select {
	case <-time.After(pause):
		return true, nil
	case <-ctx.Done():
		return false, nil
	}
})
