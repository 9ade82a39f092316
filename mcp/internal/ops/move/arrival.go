package move

import (
	"cmp"
	"context"
	"fmt"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A traveller is a guest as it was before its move, for a plan's waits and report.
type traveller struct {
	reader.Guest
	State    string
	Failures []string // the tasks of earlier migrations that failed
}

func travellers(guests []*guest) []traveller {
	return lo.Map(guests, func(g *guest, _ int) traveller { return traveller{g.Guest, g.status.State, g.failures} })
}

// An haMove is what the HA manager was asked for.
type haMove struct {
	Guests []traveller
	To     string // if empty, any other node will do
	// Maintenance is the mode that each node must be in first.
	Maintenance map[string]bool
}

// haSettled holds once HA has moved every guest, and each is in the state that
// it had. The manager reports no failure, so that is looked for among the tasks.
var haSettled = ops.Condition("ha-settled", func(ctx context.Context, v *reader.View, move haMove, _ *plan.Result) (bool, error) {
	for node, wanted := range move.Maintenance {
		if on, err := inMaintenance(ctx, v, node); on != wanted || err != nil {
			return false, err
		}
	}
	for _, g := range move.Guests {
		now, status, err := v.Follow(ctx, g.Guest)
		switch {
		case err != nil:
			return false, err
		case now.Node == g.Node || now.Node != cmp.Or(move.To, now.Node):
			for upid, cause := range lo.OmitByKeys(failedMigrations(ctx, v, g.Guest), g.Failures) {
				return false, fmt.Errorf("the HA manager failed to move %s: %s. The log of %s has the cause", g, cause, upid)
			}
			return false, nil
		case status.HAState == "error":
			return false, fmt.Errorf("the HA manager gave up on %s, which is %s on %s. Its newest task has the cause", g, status.State, now.Node)
		case status.Lock == "migrate" || g.State != reader.Stopped && status.State == reader.Stopped:
			return false, nil
		}
	}
	return true, nil
})

// nodeAnswers keeps a guest from being sent to a node that went silent after the plan was made.
var nodeAnswers = ops.Condition("node-answers", func(ctx context.Context, v *reader.View, node string, _ *plan.Result) (bool, error) {
	if _, err := v.API.NodeVersionGet(ctx, node); reader.IsTemporary(err) {
		return false, fmt.Errorf("%s does not answer", node)
	}
	return true, nil
})

// failedMigrations returns the errors of a guest's latest migrations from its node, by task.
func failedMigrations(ctx context.Context, v *reader.View, g reader.Guest) map[string]string {
	// Where the tasks are hidden, a failure shows as a timeout.
	tasks, _ := v.API.NodeTasksGet(ctx, g.Node, proxmoxapi.NodeTasksGetParams{VMID: &g.VMID, StatusFilter: new("error")})
	return lo.FilterSliceToMap(tasks, func(task proxmoxapi.TaskEntry) (string, string, bool) {
		return task.UPID, task.Status, task.Type == "qmigrate" || task.Type == "vzmigrate"
	})
}

func inMaintenance(ctx context.Context, v *reader.View, node string) (bool, error) {
	status, err := v.API.ClusterHAStatusManagerStatusGet(ctx)
	return lo.FromPtr(status.ManagerStatus).NodeStatus[node] == "maintenance", err
}

// A location is where a guest really is. Its state is asked of its node, since the cluster's list lags.
type location struct{ node, state string }

func (l location) String() string {
	if l.node == "" {
		return "not to be found"
	}
	return fmt.Sprintf("on %s, %s", l.node, cmp.Or(l.state, "state unknown"))
}

func locate(ctx context.Context, facts *reader.Facts, guests []traveller) []reader.Answer[location] {
	return reader.Each(ctx, guests, func(ctx context.Context, g traveller) (location, error) {
		var status reader.Status
		now, listed := facts.Listed(ctx, g.VMID)
		if listed && !now.Offline {
			status, _ = facts.View.Status(ctx, now)
		}
		return location{now.Node, status.State}, nil
	})
}
