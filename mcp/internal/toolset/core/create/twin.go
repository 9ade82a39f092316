package create

import (
	"cmp"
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
func (c *creation) findTwin() (bool, error) {
	earlier, vmid := c.unfinished()
	twin, found := lo.Find(c.resources.Guests, func(g reader.Guest) bool {
		return strings.EqualFold(g.Name, c.Name) || g.VMID == vmid && (g.Resource.Lock != "" || c.call.Jobs.Applying(earlier.ID)) // a clone has no name until its disks are copied
	})
	left := lo.FilterMap(earlier.Steps, func(s store.Step, _ int) (string, bool) { return s.String(), s.Outcome != plan.Done })
	switch {
	case !found:
		return false, nil
	case twin.Template && !c.Template:
		return true, fmt.Errorf("%s is a template: give the new guest a name of its own, and the template as from", twin)
	case twin.VMID == vmid && c.call.Jobs.Applying(earlier.ID):
		twin.Name = c.Name
		c.plan.Summary("Nothing was created: an earlier call is still working on %s. Call again for its state and address", twin)
	case twin.VMID == vmid && (len(left) > 1 || len(left) > 0 && twin.Status != reader.Running):
		twin.Name = c.Name
		return true, fmt.Errorf("nothing was created: %s is only half made, since an earlier call stopped before it had done this: %s. "+
			"Finish it with task_resume {\"task\":%q}, or remove it with guest_delete", twin, strings.Join(left, ", "), earlier.ID)
	default:
		c.plan.Summary("Nothing was created: %s already exists on %s", twin, twin.Node).
			Report(madeReport(made{Guest: twin, Headline: c.plan.Plan.Summary + ". It was left as it is."}))
	}
	return true, nil
}

// unfinished returns the newest creation of this name, or what resumed it, unless that is done. Of several guests' steps it keeps this one's.
func (c *creation) unfinished() (change store.Change, vmid int64) {
	for _, earlier := range slices.Backward(c.history) {
		first, found := lo.Find(earlier.Steps, func(s store.Step) bool {
			return earlier.Tool == toolName && s.Outcome != plan.NotSent && strings.EqualFold(s.Params.Get("name")+s.Params.Get("hostname"), c.Name)
		})
		if found {
			vmid, _ = strconv.ParseInt(cmp.Or(first.Params.Get("newid"), first.Params.Get("vmid")), 10, 64)
			change = lo.Ternary(first.Outcome == plan.Failed, store.Change{}, earlier)
		} else if change.ID != "" && earlier.Resumes == change.ID {
			change = earlier
		}
	}
	if lo.CountBy(change.Steps, func(s store.Step) bool { return s.Params.Has("name") || s.Params.Has("hostname") }) > 1 {
		change.Steps = lo.Filter(change.Steps, func(s store.Step, _ int) bool { return strings.Contains(s.Label, fmt.Sprintf(" %d (", vmid)) })
	}
	return change, lo.Ternary(change.ID == "" || change.Outcome == plan.Done, 0, vmid)
}
