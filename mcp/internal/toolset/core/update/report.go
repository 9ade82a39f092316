package update

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

// report is how things stood before the update.
type report struct {
	Nodes     []string
	Guests    []reader.Guest // that ran on a node which reboots
	SetsNoOut bool
}

// updateReport says what is so now, whatever the steps claimed.
var updateReport = ops.AlwaysReporter("node-update", func(ctx context.Context, v *reader.View, before report, outcome plan.Outcome) (string, error) {
	v, about := v.Once(), map[string]string{}
	for i, host := range reader.Each(ctx, before.Nodes, func(ctx context.Context, node string) (h reader.Host, _ error) {
		v.ReadSoftware(ctx, node, &h)
		return h, nil
	}) {
		if h := host.Value; h.Status.Err == nil {
			about[before.Nodes[i]] = fmt.Sprintf("now %s with the kernel %s", h.Version(), h.Kernel()) +
				lo.Ternary(h.WaitingKernel() == "", "", ", and not "+h.WaitingKernel()+", which is installed")
		}
	}
	var d text.Doc
	d.Append(outcome.Listing(about))

	r, err := v.Resources(ctx)
	if err != nil {
		d.Line("The cluster does not answer, so its state is unknown. change_list shows which steps remain.")
		return d.String(), nil //nolint:nilerr // the rows above are the result
	}
	var astray []string
	for i, now := range reader.Each(ctx, before.Guests, func(ctx context.Context, g reader.Guest) (now ops.Guest, err error) {
		now.Guest, now.Now, err = v.Follow(ctx, g)
		return now, err
	}) {
		if g := before.Guests[i]; now.Err != nil || now.Value.Node != g.Node || !now.Value.Runs() {
			astray = append(astray, fmt.Sprintf("%s (%s on %s)", g.Short(), cmp.Or(now.Value.Now.State, "unknown"), cmp.Or(now.Value.Node, g.Node)))
		}
	}
	if len(astray) > 0 {
		d.Line("Not running where they were: %s.", text.Some(astray, 50))
	}
	if offline := r.OfflineNodes(); len(offline) > 0 {
		d.Line("Offline: %s.", strings.Join(offline, ", "))
	}
	ha, _ := v.API.ClusterHAStatusManagerStatusGet(ctx)
	for _, node := range before.Nodes {
		if manager := lo.FromPtr(ha.ManagerStatus); manager.NodeStatus[node] == "maintenance" || lo.FromPtr(manager.NodeRequest[node].Maintenance) {
			d.Line("Pending: %s is in HA maintenance mode, until: ha-manager crm-command node-maintenance disable %[1]s", node)
		}
	}
	if noOut, _ := v.API.ClusterCephFlagsItemGet(ctx, "noout"); noOut && before.SetsNoOut {
		d.Line("Pending: Ceph's noout flag is still set, until: ceph osd unset noout")
	}
	if outcome.Status() != plan.Done {
		d.Line("Once the cause is fixed, task_resume {\"task\":%q} plans the rest.", outcome.Change)
	}
	return d.String(), nil
})
