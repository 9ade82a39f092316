package ops

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

// BulkSkipsHA reports whether one of Proxmox's bulk actions leaves HA guests as they are, given the VMIDs that it names.
func BulkSkipsHA(route string, named map[int64]bool) bool {
	action := path.Base(route)
	return len(named) == 0 && slices.Contains([]string{"startall", "stopall", "suspendall", "start", "shutdown", "suspend"}, action)
}

// A BulkGoal is where a bulk action is to leave its guests.
type BulkGoal struct {
	Guests []reader.Guest
	Runs   bool   // they are to run, or else to have stopped running
	Node   string // they are to be there, in whatever state
}

// BulkReached holds once every guest is as a bulk action was to leave it. Its
// task ends well whatever became of them. Only HA may still be at work then.
var BulkReached = Condition("bulk-reached", func(ctx context.Context, v *reader.View, goal BulkGoal, _ *plan.Result) (bool, error) {
	var missed []string
	var unread error
	waiting := false
	for i, answer := range reader.Each(ctx, goal.Guests, func(ctx context.Context, g reader.Guest) (now Guest, err error) {
		if goal.Node != "" {
			if now.Now, err = v.Status(ctx, reader.GuestAt(g.Kind, goal.Node, g.VMID)); err == nil {
				now.Node = goal.Node
				return now, nil
			}
		}
		now.Guest, now.Now, err = v.Follow(ctx, g)
		return now, err
	}) {
		switch g := answer.Value; {
		case answer.Err != nil:
			unread = answer.Err
		case g.Node == goal.Node || goal.Node == "" && goal.Runs == (g.Now.State == reader.Running):
		case g.Now.HA && g.Now.HAState != "error":
			waiting = true
		default:
			missed = append(missed, fmt.Sprintf("%s is still %s on %s", goal.Guests[i], g.Now.Words(), g.Node))
		}
	}
	if len(missed) > 0 && !waiting {
		return false, fmt.Errorf("the task ended well, but not for %d of %s: %s. Its log, or the guest's own task, has the cause",
			len(missed), text.Count(len(goal.Guests), "guest"), text.Some(missed, 20))
	}
	return !waiting && unread == nil, unread
})
