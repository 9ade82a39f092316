package core

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

var cloudInitKey = lazy.Regexp(`^(ci[a-z]+|ipconfig\d+|sshkeys|nameserver|searchdomain)$`)

// updateReport shows what Proxmox made of the change, which can reach keys that were not named.
var updateReport = ops.Reporter("config", func(ctx context.Context, c *reader.View, named []string, outcome plan.Outcome) (string, error) {
	g := reader.GuestOf(outcome.Targets[0].Guest)
	changes, waiting, err := configChanges(ctx, c, outcome.Targets[0], named)
	if err != nil {
		return "", err
	}
	var d text.Doc
	d.Line("Changed %s.", g)
	for _, change := range changes {
		d.Line("- %s", change)
	}
	for _, step := range outcome.Results {
		if !strings.HasPrefix(step.AsRequest().Path, "/nodes/") {
			d.Line("- %s: done", step.Label)
		}
	}
	if len(waiting) > 0 {
		d.Line("Pending until guest_power reboots it, or stops and starts it. A reset or a restart from inside does not apply them: %s.", text.Some(waiting, 20))
	}
	return d.String(), nil
})

var updatesReport = ops.EachReporter("configs", func(ctx context.Context, c *reader.View, _ reader.Guest, t *plan.Target) string {
	changes, _, err := configChanges(ctx, c, t, nil)
	if err != nil {
		return "but " + err.Error()
	}
	return strings.Join(changes, ", ")
})

// configChanges words how a guest's config differs from a target's, and names what is pending.
func configChanges(ctx context.Context, c *reader.View, t *plan.Target, named []string) (changes, waiting []string, err error) {
	g, before := reader.GuestOf(t.Guest), reader.ValuesOf(t.Data)
	after, err := c.Config(ctx, g)
	if err != nil {
		return nil, nil, fmt.Errorf("the new config could not be read: %w", err)
	}
	pending, err := c.Pending(ctx, g)
	if err != nil {
		return nil, nil, fmt.Errorf("what is pending could not be read: %w", err)
	}
	waiting = lo.Map(pending, func(change proxmoxapi.PendingChange, _ int) string { return change.Key })
	for _, key := range slices.Sorted(slices.Values(lo.Union(named, before.Differences(after)))) {
		var when string
		if slices.Contains(waiting, key) {
			when = " (pending)"
		} else if g.Kind == reader.VM && g.Status != reader.Stopped && cloudInitKey().MatchString(key) {
			when = " (cloud-init, at the next start)"
		}
		changes = append(changes, fmt.Sprintf("%s: %s → %s%s", key, text.Shorten(cmp.Or(before[key], "(unset)"), 300), text.Shorten(cmp.Or(after[key], "(unset)"), 300), when))
	}
	return changes, waiting, nil
}
