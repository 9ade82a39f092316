package mcps

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops/move"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerNodeBulk() {
	offer("nodes",
		change("node_start_all", "Start a node's guests", "Start a node's guests that are set to start at boot.",
			func(ctx context.Context, c *api.Client, in startAllIn) (api.UPID, error) {
				vms, err := in.list()
				if err != nil {
					return "", err
				}
				return c.NodeStartAllPost(ctx, in.Node, api.NodeStartAllPostParams{Force: in.Force, VMs: vms})
			}).executes(),
		planned("node_stop_all", "Stop a node's guests", "Shut down a node's guests.", stopAll).risk(safety.High).executes(),
		planned("node_migrate_all", "Migrate a node's guests", "Move every guest off a node. Running containers restart, and HA may move its guests back.", migrateAll).
			risk(safety.High).executes(),
	)
}

type nodeGuests struct {
	node
	VMs *string `json:"vms,omitempty" jsonschema_description:"Comma list of VMIDs. By default all."`
}

// list refuses an empty list, which Proxmox would take for all guests.
func (in nodeGuests) list() (*string, error) {
	if in.VMs != nil && strings.Trim(*in.VMs, ",; ") == "" {
		return nil, tool.BadArgument("vms is empty: name some guests, or leave it out for all.")
	}
	return in.VMs, nil
}

type startAllIn struct {
	nodeGuests
	Force *bool `json:"force,omitempty" jsonschema_description:"Also start guests that are not set to start at boot."`
}

type stopAllIn struct {
	nodeGuests
	Force *bool `json:"force,omitempty" jsonschema_description:"Cut the power of a guest that has not shut down after 3 minutes. On unless set to false."`
}

type migrateAllIn struct {
	node
	Target         string `json:"target,omitempty" jsonschema_description:"Node to move them to. By default they are spread over the others by their load."`
	MaxWorkers     *int64 `json:"max_workers,omitempty" jsonschema:"minimum=1,maximum=64" jsonschema_description:"Migrations at a time. By default the datacenter's setting, or 1."`
	WithLocalDisks *bool  `json:"with_local_disks,omitempty" jsonschema_description:"Also move running VMs whose disks are local."`
}

func stopAll(ctx context.Context, _ *reader.View, p *plan.Builder, in stopAllIn) error {
	vms, err := in.list()
	if err != nil {
		return err
	}
	_, err = p.API.NodeStopAllPost(ctx, in.Node, api.NodeStopAllPostParams{ForceStop: in.Force, VMs: vms})
	return err
}

func migrateAll(ctx context.Context, c *reader.View, p *plan.Builder, in migrateAllIn) error {
	if in.MaxWorkers == nil { // Proxmox has no default, and refuses
		if options, err := c.API.ClusterOptionsGet(ctx); err != nil || options.MaxWorkers == nil {
			in.MaxWorkers = new(int64(1))
		}
	}
	shares, err := move.Spread(ctx, c, p, in.Node, in.Target, move.Options{WithLocalDisks: new(lo.FromPtr(in.WithLocalDisks))})
	if err != nil {
		return err
	}
	if in.Target != "" && len(p.Plan.LeftOut) == 0 { // all, so that those go too which the token cannot see
		shares = lo.MapValues(shares, func([]int64, string) []int64 { return nil })
	}
	p.Summary("Migrate %s guests of %s", lo.Ternary(len(p.Plan.LeftOut) == 0, "the", "some of the"), in.Node)
	for _, target := range slices.Sorted(maps.Keys(shares)) {
		_, err := p.Step("Migrate to %s", target).NodeMigrateAllPost(ctx, in.Node, api.NodeMigrateAllPostParams{
			Target: target, VMs: commaList(lo.Map(shares[target], func(vmid int64, _ int) string { return numeral(&vmid) })), WithLocalDisks: in.WithLocalDisks,
			Maxworkers: in.MaxWorkers, // the spelling that both 8 and 9 take
		})
		if err != nil {
			return err
		}
	}
	return nil
}
