package update

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A spareNode is one whose turn has come.
type spareNode struct {
	Node     string
	Online   []string // the nodes that were, when the plan was made
	GoesDown bool
	Empty    bool // no guest may run on it
}

var canSpare = ops.Condition("node-spared", func(ctx context.Context, v *reader.View, n spareNode, _ *plan.Result) (bool, error) {
	err := n.check(ctx, v)
	return err == nil, err
})

func (n spareNode) check(ctx context.Context, v *reader.View) error {
	if err := cmp.Or(checkMembers(ctx, v, n.Online...), checkHA(ctx, v, n.Online...)); err != nil {
		return err
	}
	if n.GoesDown {
		if needs := v.Needs(ctx, n.Node); len(needs) > 0 {
			return errors.New(strings.TrimSuffix(strings.Join(needs, " "), "."))
		}
	}
	if !n.Empty {
		return nil
	}
	// The node's own lists, since the cluster's lags.
	vms, vmsErr := v.API.QemuGet(ctx, n.Node)
	containers, containersErr := v.API.LXCGet(ctx, n.Node)
	var running []string
	for _, vm := range vms {
		running = append(running, lo.Ternary(vm.Status == reader.Running, fmt.Sprint(lo.FromPtr(vm.VMID), " ", vm.Name), ""))
	}
	for _, ct := range containers {
		running = append(running, lo.Ternary(ct.Status == reader.Running, fmt.Sprint(lo.FromPtr(ct.VMID), " ", ct.Name), ""))
	}
	if running = lo.Compact(running); len(running) > 0 {
		return fmt.Errorf("%s was not rebooted, since these run on it: %s", n.Node, text.Some(running, 12))
	}
	busy, err := runningTasks(ctx, v, n.Node, "vzdump", "qmrestore", "vzrestore", "qmigrate", "vzmigrate", "qmclone", "vzclone", "qmmove", "move_volume")
	if len(busy) > 0 {
		return fmt.Errorf("%s was not rebooted, since that would abort %s", n.Node, text.Some(busy, 5))
	}
	return cmp.Or(vmsErr, containersErr, err)
}

func runningTasks(ctx context.Context, v *reader.View, node string, types ...string) ([]string, error) {
	tasks, err := v.API.NodeTasksGet(ctx, node, proxmoxapi.NodeTasksGetParams{Source: new("active")})
	return lo.FilterMap(tasks, func(t proxmoxapi.TaskEntry, _ int) (string, bool) {
		return strings.TrimSpace("the task " + t.Type + " " + t.ID), t.EndTime == nil && slices.Contains(types, t.Type)
	}), err
}

func checkMembers(ctx context.Context, v *reader.View, nodes ...string) error {
	q, err := v.Quorum(ctx)
	switch missing := lo.Without(nodes, lo.Keys(q.Votes)...); {
	case q.All == 0:
		return fmt.Errorf("the cluster's state is %s", reader.Unread(cmp.Or(err, proxmoxapi.ErrNotFound)))
	case len(missing) > 0:
		return fmt.Errorf("%s is not online", strings.Join(missing, ", "))
	case q.Lost():
		return errors.New("the cluster has no quorum")
	}
	return nil
}

// checkHA wants a living manager, and one on each of the nodes. Updating HA's packages without them can reset a node.
func checkHA(ctx context.Context, v *reader.View, nodes ...string) error {
	status, err := v.API.ClusterHAStatusCurrentGet(ctx)
	if err != nil {
		return fmt.Errorf("the state of HA is %s", reader.Unread(err))
	}
	if !slices.ContainsFunc(status, func(e proxmoxapi.HAStatusEntry) bool { return e.Type == "service" && e.State != "ignored" }) {
		return nil
	}
	for _, e := range status {
		switch {
		case (e.Type == "master" || e.Type == "lrm" && slices.Contains(nodes, e.Node)) && (strings.Contains(e.Status, "dead?") || strings.Contains(e.Status, "lost_")):
			return fmt.Errorf("HA's %s is not well: %s", e.Type, e.Status)
		case e.Type == "service" && (e.CRMState == "fence" || e.CRMState == "recovery"):
			return fmt.Errorf("HA is recovering %s", e.SID)
		}
	}
	if !slices.ContainsFunc(status, func(e proxmoxapi.HAStatusEntry) bool { return e.Type == "master" }) {
		return errors.New("HA has no master")
	}
	return nil
}

// A healthyNode is one that can take its guests.
type healthyNode struct {
	Node     string
	Storages []string // that it had
	// With Uptime, which it had At that time, it must have booted since.
	Uptime *int64    `json:",omitempty"`
	At     time.Time `json:",omitzero"`
}

var isHealthy = ops.Condition("node-healthy", func(ctx context.Context, v *reader.View, n healthyNode, _ *plan.Result) (bool, error) {
	if err := n.check(ctx, v); err != nil {
		return false, ops.NotYet("%v", err)
	}
	return true, nil
})

func (n healthyNode) check(ctx context.Context, v *reader.View) error {
	status, err := v.API.NodeStatusGet(ctx, n.Node)
	if err != nil {
		return fmt.Errorf("%s does not answer", n.Node)
	}
	const slack = 2 // seconds
	if up, since := lo.FromPtr(status.Uptime), int64(time.Since(n.At).Seconds()); n.Uptime != nil && (up > since+slack || up >= *n.Uptime+since-slack) {
		return fmt.Errorf("%s has not rebooted", n.Node)
	}
	if err := cmp.Or(checkMembers(ctx, v, n.Node), checkHA(ctx, v, n.Node)); err != nil {
		return err
	}
	storages, err := v.API.NodeStorageGet(ctx, n.Node)
	active := lo.FilterMap(storages, func(s proxmoxapi.StorageStatus, _ int) (string, bool) { return s.Storage, lo.FromPtr(s.Active) })
	if missing := lo.Without(n.Storages, active...); len(missing) > 0 {
		return cmp.Or(err, fmt.Errorf("%s lacks the storage %s", n.Node, strings.Join(missing, ", ")))
	}
	if busy, _ := runningTasks(ctx, v, n.Node, "startall"); len(busy) > 0 {
		return fmt.Errorf("%s is starting its guests", n.Node)
	}
	// A single node never has all the copies that Ceph may be asked for.
	if nodes, _ := v.Nodes(ctx); len(nodes) > 1 && n.Uptime != nil {
		ceph, _ := v.API.ClusterCephStatusGet(ctx) // it fails without Ceph
		for _, state := range lo.FromPtr(ceph.PGMap).PGsByState {
			if !strings.Contains(state.StateName, "active+clean") {
				return fmt.Errorf("%d of Ceph's placement groups are %s", lo.FromPtr(state.Count), state.StateName)
			}
		}
	}
	return nil
}

var noOutIs = ops.Condition("ceph-noout", func(ctx context.Context, v *reader.View, on bool, _ *plan.Result) (bool, error) {
	set, err := v.API.ClusterCephFlagsItemGet(ctx, "noout")
	return err == nil && set == on, err
})
