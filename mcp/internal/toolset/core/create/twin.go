package create

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

// findTwin makes the plan a report of the guest that has the name, if one has.
func (c *creation) findTwin(ctx context.Context) (bool, error) {
	earlier, vmid := c.unfinished(ctx)
	twin, found := lo.Find(c.resources.Guests, func(g reader.Guest) bool {
		return strings.EqualFold(g.Name, c.Name) || g.VMID == vmid && (g.Resource.Lock != "" || c.call.Jobs.Applying(earlier.ID)) // a clone has no name until its disks are copied
	})
	left := lo.FilterMap(earlier.Steps, func(s store.Step, _ int) (string, bool) { return s.String(), s.Outcome != plan.Done })
	switch {
	case !found:
		return false, nil
	case twin.Template:
		return true, fmt.Errorf("%s is a template: give the new guest a name of its own, and the template as from", twin)
	case twin.VMID == vmid && c.call.Jobs.Applying(earlier.ID):
		twin.Name = c.Name
		c.plan.Summary("Nothing was created: an earlier call is still at work on %s. Call again for its state and address", twin)
	case twin.VMID == vmid && (len(left) > 1 || twin.Status != reader.Running):
		twin.Name = c.Name
		return true, fmt.Errorf("nothing was created: %s is only half made, since an earlier call stopped before it had done this: %s. "+
			"Finish it with task_resume {\"task\":%q}, or remove it with guest_delete", twin, strings.Join(left, ", "), earlier.ID)
	default:
		c.plan.Summary("Nothing was created: %s already exists on %s", twin, twin.Node).
			Report(madeReport(made{Guest: twin, Headline: c.plan.Plan.Summary + ". It was left as it is."}))
	}
	return true, nil
}

// unfinished returns the newest creation of this name, or what resumed it, unless that is done.
func (c *creation) unfinished(ctx context.Context) (store.Change, int64) {
	changes, _ := c.call.Changes(ctx, store.ChangeFilter{Limit: 200}) // without a history nothing runs
	change, found := lo.Find(changes, func(change store.Change) bool {
		first := lo.FirstOrEmpty(change.Steps)
		return change.Tool == toolName && first.Outcome != plan.NotSent && strings.EqualFold(first.Params.Get("name")+first.Params.Get("hostname"), c.Name)
	})
	if !found || change.Steps[0].Outcome == plan.Failed {
		return store.Change{}, 0
	}
	params := change.Steps[0].Params
	vmid, _ := strconv.ParseInt(cmp.Or(params.Get("newid"), params.Get("vmid")), 10, 64)
	for _, later := range slices.Backward(changes) {
		change = lo.Ternary(later.Resumes == change.ID, later, change)
	}
	return change, lo.Ternary(change.Outcome == plan.Done, 0, vmid)
}
