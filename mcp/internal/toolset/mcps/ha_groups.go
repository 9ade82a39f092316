package mcps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// Proxmox VE 9 turns each group into a node affinity rule with this prefix, and
// its nofailback into failback on each resource.
const (
	groupRulePrefix = "ha-group-"
	nodeAffinity    = "node-affinity"
)

func offerHAGroups() {
	const onNine = " On Proxmox VE 9 a group is the node affinity rule ha-group-NAME."
	offer("ha",
		read("list_ha_groups", "HA groups", "List the HA groups with their nodes and resources."+onNine, listHAGroups),
		read("get_ha_group", "HA group", "Show an HA group."+onNine, func(ctx context.Context, c *api.Client, in haGroupRef) (api.HAGroup, error) {
			groups, err := readHAGroups(ctx, c)
			if err != nil {
				return api.HAGroup{}, err
			}
			group, err := groups.find(in.Group)
			return group.shown(), err
		}),
		planned("create_ha_group", "Create HA group", "Create a set of nodes that HA resources prefer."+onNine+" There it needs resources.", createHAGroup).
			risk(safety.High).gated(),
		planned("update_ha_group", "Update HA group", "Change an HA group. HA may move guests to match."+onNine, updateHAGroup).
			risk(safety.High).gated(),
		planned("delete_ha_group", "Delete HA group", "Delete an HA group. Proxmox VE 8 refuses while it has resources."+onNine, deleteHAGroup).
			risk(safety.Destructive).gated(),
	)
}

type haGroupRef struct {
	Group string `json:"group" jsonschema_description:"Name of the group."`
}

type haGroupSettings struct {
	NoFailback *bool `json:"nofailback,omitempty" jsonschema_description:"Leave resources where they are when a preferred node comes back."`
	Restricted *bool `json:"restricted,omitempty" jsonschema_description:"Never run the resources on other nodes."`
	remark
	Resources tool.List `json:"resources,omitempty" jsonschema_description:"All the HA resources of the group, such as vm:100,ct:200."`
}

type createHAGroupIn struct {
	Group slug   `json:"group" jsonschema_description:"Name of the new group."`
	Nodes string `json:"nodes" jsonschema_description:"Comma list of nodes, each with an optional priority, such as pve1:2,pve2."`
	haGroupSettings
}

type updateHAGroupIn struct {
	haGroupRef
	Nodes string `json:"nodes,omitempty" jsonschema_description:"Comma list of nodes, each with an optional priority, such as pve1:2,pve2."`
	haGroupSettings
	removals
}

// An haGroup is a group, or the rule that stands for one.
type haGroup struct {
	api.HAGroup
	members []string
}

func (g haGroup) shown() api.HAGroup {
	extra := map[string]any{"resources": strings.Join(g.members, ",")}
	maps.Copy(extra, g.Extra)
	g.Extra = extra
	return g.HAGroup
}

type haGroups struct {
	all        []haGroup
	resources  map[string]api.HAResource
	asRules    bool
	otherRules []string
}

// readHAGroups goes by Proxmox's answer and not its version, since a cluster
// keeps its groups until every node runs 9.
func readHAGroups(ctx context.Context, c *api.Client) (haGroups, error) {
	classic, err := c.ClusterHAGroupsGet(ctx)
	groups := haGroups{resources: map[string]api.HAResource{}, asRules: err != nil && strings.Contains(err.Error(), "migrated to rules")}
	if err != nil && !groups.asRules {
		return groups, err
	}
	resources, err := c.ClusterHAResourcesGet(ctx)
	if err != nil {
		return groups, err
	}
	members := map[string][]string{}
	for _, resource := range resources {
		groups.resources[resource.SID] = resource
		members[resource.Group] = append(members[resource.Group], resource.SID)
	}
	for _, group := range classic {
		groups.all = append(groups.all, haGroup{group, slices.Sorted(slices.Values(members[group.Group]))})
	}
	if groups.asRules {
		err = groups.addRules(ctx, c)
	}
	slices.SortFunc(groups.all, func(a, b haGroup) int { return cmp.Compare(a.Group, b.Group) })
	return groups, err
}

func (groups *haGroups) addRules(ctx context.Context, c *api.Client) error {
	rules, err := c.ClusterHARulesGet(ctx)
	for _, rule := range rules {
		name, isGroup := strings.CutPrefix(rule.Rule, groupRulePrefix)
		if !isGroup || rule.Type != nodeAffinity {
			groups.otherRules = append(groups.otherRules, rule.Rule)
			continue
		}
		members := tool.List(rule.Resources).Items()
		slices.Sort(members)
		group := api.HAGroup{
			Type: "group", Group: name, Nodes: rule.Nodes, Restricted: rule.Strict, Comment: rule.Comment, Digest: rule.Digest,
			NoFailback: new(!slices.ContainsFunc(members, groups.failsBack)), Extra: map[string]any{"rule": rule.Rule},
		}
		if lo.FromPtr(rule.Disable) {
			group.Extra["disable"] = 1
		}
		if len(rule.Errors) > 0 {
			group.Extra["errors"] = rule.Errors
		}
		groups.all = append(groups.all, haGroup{group, members})
	}
	return err
}

func (groups *haGroups) failsBack(sid string) bool {
	return lo.FromPtrOr(groups.resources[sid].Failback, true)
}

func (groups *haGroups) find(name string) (haGroup, error) {
	i := slices.IndexFunc(groups.all, func(g haGroup) bool { return g.Group == name })
	if i < 0 {
		return haGroup{}, fmt.Errorf("HA group %q: %w", name, api.ErrNotFound)
	}
	return groups.all[i], nil
}

// managed returns the IDs of resources, all of which must be under HA.
func (groups *haGroups) managed(list tool.List) ([]string, error) {
	var sids []string
	for _, item := range list.Items() {
		spellings := []string{item, "vm:" + item, "ct:" + item}
		i := slices.IndexFunc(spellings, func(sid string) bool { return groups.resources[sid].SID != "" })
		if i < 0 {
			return nil, tool.BadArgument("resources names %q, which HA does not manage: call add_ha_resource first.", item)
		}
		sids = append(sids, spellings[i])
	}
	return sids, nil
}

// setFailback gives resources what a group's nofailback would have.
func (groups *haGroups) setFailback(ctx context.Context, p *plan.Builder, sids []string, noFailback *bool) error {
	for _, sid := range sids {
		if noFailback == nil || groups.failsBack(sid) != *noFailback {
			continue
		}
		params := api.ClusterHAResourcesItemPutParams{Failback: new(!*noFailback)}
		if err := p.Step("Set failback of %s", sid).ClusterHAResourcesItemPut(ctx, sid, params); err != nil {
			return err
		}
	}
	return nil
}

// regroup is for real groups, where each resource names its own.
func regroup(ctx context.Context, p *plan.Builder, sids []string, params api.ClusterHAResourcesItemPutParams) error {
	for _, sid := range sids {
		if err := p.Step("Set the group of %s", sid).ClusterHAResourcesItemPut(ctx, sid, params); err != nil {
			return err
		}
	}
	return nil
}

func listHAGroups(ctx context.Context, c *api.Client, _ none) (partial, error) {
	groups, err := readHAGroups(ctx, c)
	var shown []api.HAGroup
	for _, group := range groups.all {
		shown = append(shown, group.shown())
	}
	list := partial{data: shown}
	if len(groups.otherRules) > 0 {
		list.notes = []string{"HA rules that are not groups are left out: " + text.Some(groups.otherRules, 10) + "."}
	}
	return list, err
}

func createHAGroup(ctx context.Context, c *reader.View, p *plan.Builder, in createHAGroupIn) error {
	groups, err := readHAGroups(ctx, c.API)
	if err != nil {
		return err
	}
	members, err := groups.managed(in.Resources)
	if err != nil {
		return err
	}
	name := string(in.Group)
	if !groups.asRules {
		return errors.Join(
			p.Step("Create the group").ClusterHAGroupsPost(ctx, api.ClusterHAGroupsPostParams{
				Group: name, Nodes: in.Nodes, NoFailback: in.NoFailback, Restricted: in.Restricted, Comment: in.Comment,
			}),
			regroup(ctx, p, members, api.ClusterHAResourcesItemPutParams{Group: &name}),
		)
	}
	if len(members) == 0 {
		return tool.BadArgument("resources is required here: this cluster keeps groups as rules, and a rule needs at least one HA resource, such as vm:100.")
	}
	return errors.Join(
		p.Step("Create the group's rule").ClusterHARulesPost(ctx, api.ClusterHARulesPostParams{
			Type: nodeAffinity, Rule: groupRulePrefix + name, Resources: *commaList(members), Nodes: &in.Nodes, Strict: in.Restricted, Comment: in.Comment,
		}),
		groups.setFailback(ctx, p, members, in.NoFailback),
	)
}

func updateHAGroup(ctx context.Context, c *reader.View, p *plan.Builder, in updateHAGroupIn) error {
	params := api.ClusterHAGroupsItemPutParams{
		Nodes: lo.EmptyableToPtr(in.Nodes), NoFailback: in.NoFailback, Restricted: in.Restricted, Comment: in.Comment, Delete: in.joined(),
	}
	onlyMembers := someSetting(params) != nil
	if onlyMembers && in.Resources == "" {
		return errNoSettings
	}
	groups, err := readHAGroups(ctx, c.API)
	if err != nil {
		return err
	}
	group, err := groups.find(in.Group)
	if err != nil {
		return err
	}
	members, err := groups.managed(in.Resources)
	switch {
	case err != nil:
		return err
	case len(members) == 0:
		members = group.members
	}
	if groups.asRules {
		return groups.updateRule(ctx, p, group, members, in)
	}
	if !onlyMembers {
		err = p.Step("Update the group").ClusterHAGroupsItemPut(ctx, in.Group, params)
	}
	return errors.Join(err,
		regroup(ctx, p, lo.Without(members, group.members...), api.ClusterHAResourcesItemPutParams{Group: &in.Group}),
		regroup(ctx, p, lo.Without(group.members, members...), api.ClusterHAResourcesItemPutParams{Delete: new("group")}),
	)
}

func (groups *haGroups) updateRule(ctx context.Context, p *plan.Builder, group haGroup, members []string, in updateHAGroupIn) error {
	if slices.Contains(in.Delete, "nofailback") {
		in.NoFailback, in.Delete = new(false), lo.Without(in.Delete, "nofailback")
	}
	params := api.ClusterHARulesItemPutParams{
		Nodes: lo.EmptyableToPtr(in.Nodes), Strict: in.Restricted, Comment: in.Comment, Delete: in.renamed(map[string]string{"restricted": "strict"}).joined(),
	}
	if in.Resources != "" {
		params.Resources = commaList(members)
	}
	if someSetting(params) == nil {
		params.Type = nodeAffinity
		if err := p.Step("Update the group's rule").ClusterHARulesItemPut(ctx, groupRulePrefix+group.Group, params); err != nil {
			return err
		}
	}
	if in.NoFailback == nil { // newcomers take it from the group
		return groups.setFailback(ctx, p, lo.Without(members, group.members...), lo.EmptyableToPtr(*group.NoFailback))
	}
	return groups.setFailback(ctx, p, members, in.NoFailback)
}

// deleteHAGroup looks first, since Proxmox reports success for one that is absent.
func deleteHAGroup(ctx context.Context, c *reader.View, p *plan.Builder, in haGroupRef) error {
	groups, err := readHAGroups(ctx, c.API)
	if err != nil {
		return err
	}
	group, err := groups.find(in.Group)
	if err != nil {
		return err
	}
	if !groups.asRules {
		return p.API.ClusterHAGroupsItemDelete(ctx, in.Group)
	}
	p.Note("Its resources stay under HA, free to run on any node: %s.", text.Some(group.members, 10))
	return p.API.ClusterHARulesItemDelete(ctx, groupRulePrefix+in.Group)
}
