package mcps

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerHA() {
	offer("ha",
		read("list_ha_resources", "HA resources", "List the guests that HA manages, with their settings.", onCluster((*api.Client).ClusterHAResourcesGet)),
		read("get_ha_status", "HA status", "Show HA's quorum, its manager, each node's agent and each resource's state.",
			onCluster((*api.Client).ClusterHAStatusCurrentGet)),
		read("get_ha_resource_status", "HA resource status", "Show where an HA resource is and in what state, with its settings under config.", haResourceStatus),
		planned("add_ha_resource", "Add HA resource", "Put a guest under HA, which then starts or stops it to match the state.", addHAResource).
			risk(safety.High).gated(),
		act("remove_ha_resource", "Remove HA resource", "Take a guest out of HA. The guest stays as it is. Proxmox VE 9 also takes it out of its rules, and deletes any left empty.",
			func(ctx context.Context, c *api.Client, in haResourceRef) error {
				return c.ClusterHAResourcesItemDelete(ctx, in.SID)
			}).risk(safety.Destructive).gated(),
		planned("migrate_ha_resource", "Request HA migration", "Ask HA to move a resource to another node. HA acts later: follow it with get_ha_resource_status.", migrateHAResource).
			risk(safety.High).executes(),
	)
}

type haResourceRef struct {
	SID string `json:"sid" jsonschema_description:"The resource, such as vm:100 or ct:200."`
}

type addHAResourceIn struct {
	haResourceRef
	Group       string `json:"group,omitempty" jsonschema_description:"HA group to join."`
	MaxRestart  *int64 `json:"max_restart,omitempty" jsonschema:"minimum=0,maximum=10" jsonschema_description:"Tries to start it again on the same node."`
	MaxRelocate *int64 `json:"max_relocate,omitempty" jsonschema:"minimum=0,maximum=10" jsonschema_description:"Tries to start it on another node."`
	State       string `json:"state,omitempty" jsonschema:"enum=started,enum=stopped,enum=enabled,enum=disabled,enum=ignored,default=started" jsonschema_description:"State that HA keeps it in."`
	remark
}

type migrateHAResourceIn struct {
	haResourceRef
	Target string `json:"target" jsonschema_description:"Node to move it to."`
	Force  bool   `json:"force,omitempty" jsonschema_description:"Refused when true: HA cannot be forced."`
}

func haResourceStatus(ctx context.Context, c *api.Client, in haResourceRef) (api.HAStatusEntry, error) {
	resource, err := c.ClusterHAResourcesItemGet(ctx, in.SID)
	if err != nil {
		return api.HAStatusEntry{}, err
	}
	entries, err := c.ClusterHAStatusCurrentGet(ctx)
	status := api.HAStatusEntry{SID: resource.SID, State: reader.Unknown}
	if i := slices.IndexFunc(entries, func(e api.HAStatusEntry) bool { return e.SID == resource.SID }); i >= 0 {
		status = entries[i]
	}
	extra := map[string]any{"config": resource}
	maps.Copy(extra, status.Extra)
	status.Extra = extra
	return status, err
}

func addHAResource(ctx context.Context, c *reader.View, p *plan.Builder, in addHAResourceIn) error {
	params := api.ClusterHAResourcesPostParams{
		SID: in.SID, Group: lo.EmptyableToPtr(in.Group), State: new(cmp.Or(in.State, "started")),
		MaxRestart: in.MaxRestart, MaxRelocate: in.MaxRelocate, Comment: in.Comment,
	}
	if in.Group == "" {
		return p.API.ClusterHAResourcesPost(ctx, params)
	}
	groups, err := readHAGroups(ctx, c.API)
	if err != nil {
		return err
	}
	group, err := groups.find(in.Group)
	if err != nil {
		return err
	}
	if !groups.asRules {
		return p.API.ClusterHAResourcesPost(ctx, params)
	}
	if params.SID, err = fullSID(ctx, c, in.SID); err != nil {
		return err
	}
	if params.Group = nil; lo.FromPtr(group.NoFailback) {
		params.Failback = new(false)
	}
	if err := p.Step("Put %s under HA", params.SID).ClusterHAResourcesPost(ctx, params); err != nil {
		return err
	}
	return p.Step("Add it to the group's rule").ClusterHARulesItemPut(ctx, groupRulePrefix+in.Group,
		api.ClusterHARulesItemPutParams{Type: nodeAffinity, Resources: commaList(append(group.members, params.SID))})
}

// fullSID turns a bare VMID into a resource's ID, the only form that rules take.
func fullSID(ctx context.Context, c *reader.View, sid string) (string, error) {
	if strings.Contains(sid, ":") {
		return sid, nil
	}
	g, err := c.Guest(ctx, sid)
	if g.Kind == reader.Container {
		return fmt.Sprint("ct:", g.VMID), err
	}
	return fmt.Sprint("vm:", g.VMID), err
}

func migrateHAResource(ctx context.Context, c *reader.View, p *plan.Builder, in migrateHAResourceIn) error {
	if in.Force {
		return noEquivalent("force", "HA keeps to its rules, so change the one that is in the way")
	}
	// Proxmox files the request without looking at the node, and HA then drops it.
	nodes, err := c.Nodes(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(nodes, func(n reader.Node) bool { return n.Name == in.Target && n.Reachable() }) {
		return tool.BadArgument("target %q is not an online node of this cluster.", in.Target)
	}
	p.Note("HA acts on it later: follow it with get_ha_resource_status.")
	_, err = p.Report(haMoveReport(in)).API.ClusterHAResourcesMigratePost(ctx, in.SID, api.ClusterHAResourcesMigratePostParams{Node: in.Target})
	return err
}

var haMoveReport = ops.Reporter("mcps-ha-move", func(_ context.Context, _ *reader.View, in migrateHAResourceIn, outcome plan.Outcome) (string, error) {
	move, err := plan.Reply[api.HAMove](outcome.Last())
	if err != nil {
		return "", err
	}
	if len(move.BlockingResources) > 0 {
		blockers, _ := text.JSON(move.BlockingResources) // it was decoded from JSON
		return "", fmt.Errorf("HA will not move %s to %s, since its rules forbid that: %s", in.SID, in.Target, blockers)
	}
	return render(outcomeHeader(outcome), struct {
		migrateHAResourceIn
		Comigrated []string `json:"comigrated-resources,omitempty"`
	}{in, move.ComigratedResources})
})
