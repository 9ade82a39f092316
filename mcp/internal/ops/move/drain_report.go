package move

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

// drained is what the report of a drain needs to know of its plan.
type drained struct {
	Node      string
	Guests    []traveller     // that were to move
	Steps     map[int64][]int // by VMID
	Hidden    string          // says that there may be more guests
	HasHA     bool
	Unguarded string // says how to switch maintenance mode on
}

// drainReport says where each guest is now, whatever the steps claimed. What needs attention comes first.
var drainReport = ops.AlwaysReporter("drain", func(ctx context.Context, v *reader.View, d drained, outcome plan.Outcome) (string, error) {
	facts := v.Facts()
	r, err := facts.Resources(ctx)
	if err != nil {
		return "", err
	}
	guarded, unread := inMaintenance(ctx, v, d.Node)
	exposed := !guarded && (d.HasHA || unread != nil)
	reasons := lo.KeyBy(outcome.LeftOut, func(l plan.LeftOut) string { return l.Name })
	left := lo.Map(r.GuestsOf(d.Node, nil), func(g reader.Guest, _ int) string {
		return fmt.Sprintf("- %s: still on %s: %s", g, d.Node, cmp.Or(reasons[g.String()].Reason, whyLeft(d.Steps[g.VMID], outcome)))
	})
	var troubled, moved []string
	for i, at := range locate(ctx, facts, d.Guests) {
		switch g := d.Guests[i]; {
		case at.Value.node == d.Node:
		case at.Value.state != g.State:
			troubled = append(troubled, fmt.Sprintf("- %s: check it. It was %s, and is %s", g, g.State, at.Value))
		default:
			moved = append(moved, fmt.Sprintf("- %s: now %s", g, at.Value))
		}
	}
	needs := v.Needs(ctx, d.Node)
	var doc text.Doc
	switch done := text.Count(len(moved)+len(troubled), "guest") + " moved"; {
	case len(left) > 0:
		doc.Line("%s is not ready for maintenance: %s, and it still has %d.", d.Node, done, len(left))
	case d.Hidden != "":
		doc.Line("%s may not be empty: %s. %s", d.Node, done, d.Hidden)
	case len(needs) > 0:
		doc.Line("%s is empty, but not known to be safe to switch off: %s.", d.Node, done)
	case exposed:
		doc.Line("%s is empty for now, but not ready for maintenance: %s.", d.Node, done)
	default:
		doc.Line("%s is drained: %s.", d.Node, done)
	}
	for _, need := range needs {
		doc.Line("%s", need)
	}
	if guarded {
		doc.Line("HA maintenance mode is on, until: %s", strings.Join(maintenanceCommand("disable", d.Node), " "))
	} else if exposed {
		doc.Line("%s", d.Unguarded)
	}
	if outcome.Change != "" && (len(moved)+len(troubled) > 0 || guarded) {
		doc.Line("To reverse it: change_undo {\"change\":%q}", outcome.Change)
	}
	for _, row := range slices.Concat(troubled, left, moved) {
		doc.Line("%s.", text.Shorten(strings.TrimSuffix(row, "."), 400))
	}
	return doc.String(), nil
})

func whyLeft(steps []int, outcome plan.Outcome) string {
	for _, id := range steps {
		switch result := outcome.Results[id]; {
		case result.Outcome.Unknown():
			return "the move may still be under way"
		case result.Err != nil:
			return "the move failed. " + result.Cause()
		case result.Outcome == plan.NotSent:
			return "not tried, since the drain stopped"
		}
	}
	return lo.Ternary(len(steps) == 0, "came after the plan was made", "moved, and came back")
}
