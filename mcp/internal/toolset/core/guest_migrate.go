package core

import (
	"context"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops/move"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

func init() {
	offer(tool.Change("guest_migrate", "Move guests to another node. A running VM moves live, a running container restarts.", guestMigrate).
		Titled("Migrate a guest").Reaching(tool.Across).Risks(safety.High, safety.High, safety.ReadExecute).In("qemu", "lxc"))
}

type guestMigrateIn struct {
	guestsIn
	Target string `json:"target,omitempty" jsonschema_description:"Node. By default the best fit."`

	TargetStorage tool.List `json:"target_storage,omitempty" clusters:"several" jsonschema_description:"For a target such as prod/pve2: a storage, or from=to pairs."`
	TargetBridge  tool.List `json:"target_bridge,omitempty" clusters:"several" jsonschema_description:"Likewise."`
	TargetVMID    int64     `json:"target_vmid,omitempty" clusters:"several" jsonschema:"minimum=100,maximum=999999999"`
	DeleteSource  bool      `json:"delete_source,omitempty" clusters:"several"`
}

// farCluster takes a cluster's name off the target. It returns that cluster unless it is the guests' own.
func (in *guestMigrateIn) farCluster(ctx context.Context, c *reader.View) (*reader.View, error) {
	name, node, qualified := strings.Cut(in.Target, "/")
	named, found := lo.Find(append([]*reader.View{c}, c.Others...), func(v *reader.View) bool {
		return v.Cluster != "" && v.Product == spec.PVE && strings.EqualFold(v.Cluster, strings.TrimSpace(name))
	})
	if found && !qualified { // a node here may have that name
		r, err := c.Resources(ctx)
		if _, noNode := r.Node(name); err != nil || noNode == nil {
			return nil, err
		}
	}
	if found {
		in.Target = strings.TrimSpace(node)
	} else if qualified && c.Cluster != "" {
		return nil, tool.BadArgument("no Proxmox VE cluster is named %.64q.", name)
	}
	return lo.Ternary(named == c, nil, named), nil
}

// renaming reads pairs such as a=b or a:b. A bare name stands for all others.
func renaming(list tool.List) map[string]string {
	return lo.SliceToMap(list.Items(), func(item string) (string, string) {
		at := strings.IndexAny(item, "=:")
		return strings.TrimSpace(item[:max(at, 0)]), strings.TrimSpace(item[at+1:])
	})
}

func guestMigrate(ctx context.Context, c *reader.View, p *plan.Builder, in guestMigrateIn) error {
	many, err := in.many()
	if err != nil {
		return err
	}
	far, err := in.farCluster(ctx, c)
	if err != nil {
		return err
	}
	guests := make([]reader.Guest, 1)
	if many {
		guests, err = ops.Choose(ctx, c, p, string(in.Guests))
	} else {
		guests[0], err = c.Guest(ctx, string(in.Guest))
	}
	switch {
	case err != nil:
		return err
	case far != nil:
		return move.Remote{
			Far: far, Node: in.Target, Storages: renaming(in.TargetStorage), Bridges: renaming(in.TargetBridge), VMID: in.TargetVMID, DeleteSource: in.DeleteSource,
		}.Record(ctx, c, p, guests)
	case in.TargetStorage+in.TargetBridge != "" || in.TargetVMID != 0 || in.DeleteSource:
		return tool.BadArgument("target_storage, target_bridge, target_vmid and delete_source are for a target in another cluster, such as prod/pve2.")
	case many:
		return move.Many(ctx, c, p, guests, in.Target)
	case strings.EqualFold(strings.TrimSpace(in.Target), guests[0].Node):
		p.Summary("Nothing to do: %s is already on %s", guests[0], guests[0].Node)
		return nil
	}
	report, err := move.Migrate(ctx, c, p, guests[0], in.Target, move.Options{})
	p.Report(report)
	return err
}
