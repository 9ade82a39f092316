package nandi

import (
	"cmp"
	"context"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerFirewall() {
	const (
		onTop   = " It goes to the top, so it is checked before all others."
		clears  = " An empty string removes a condition."
		movesUp = " The rules below it move up by one."
	)
	offerAdvanced("firewall",
		read("pve_get_cluster_firewall_options", "Show firewall options", "Show whether the cluster's firewall is on, and its default policies.", onCluster((*api.Client).ClusterFirewallOptionsGet)),
		list("pve_list_cluster_firewall_rules", "List cluster firewall rules", "List the firewall rules that hold for all nodes, in the order that they are checked.", allOnCluster((*api.Client).ClusterFirewallRulesGet)),
		list("pve_list_cluster_firewall_aliases", "List firewall aliases", "List the names that firewall rules can use for addresses.", allOnCluster((*api.Client).ClusterFirewallAliasesGet)),
		list("pve_list_cluster_firewall_ipsets", "List IP sets", "List the sets of addresses that firewall rules can use.", allOnCluster((*api.Client).ClusterFirewallIPSetGet)),
		list("pve_list_guest_firewall_rules", "List a guest's firewall rules", "List the firewall rules of a VM or container, in the order that they are checked.", guestRules),

		change("pve_update_cluster_firewall_options", "Change firewall options", "Switch the cluster's firewall on or off, or set its default policies. This can lock everyone out.", updateFirewall).
			risk(safety.High).gated(),
		planned("pve_create_cluster_firewall_rule", "Add a cluster firewall rule", "Add a firewall rule for all nodes."+onTop, createClusterRule).risk(safety.High),
		planned("pve_update_cluster_firewall_rule", "Change a cluster firewall rule", "Change or move a firewall rule for all nodes."+clears, updateClusterRule).risk(safety.High).gated(),
		change("pve_delete_cluster_firewall_rule", "Delete a cluster firewall rule", "Delete a firewall rule for all nodes."+movesUp, deleteClusterRule).risk(safety.Destructive).gated(),
		planned("pve_create_guest_firewall_rule", "Add a guest's firewall rule", "Add a firewall rule to a VM or container."+onTop, createGuestRule).risk(safety.High),
		planned("pve_update_guest_firewall_rule", "Change a guest's firewall rule", "Change or move a firewall rule of a VM or container."+clears, updateGuestRule).risk(safety.High).gated(),
		change("pve_delete_guest_firewall_rule", "Delete a guest's firewall rule", "Delete a firewall rule of a VM or container."+movesUp, deleteGuestRule).risk(safety.Destructive).gated(),
	)
}

type firewallSettings struct {
	Enable    *flag   `json:"enable,omitempty" jsonschema_description:"1 switches the firewall on, 0 off."`
	PolicyIn  *string `json:"policy_in,omitempty" jsonschema_description:"For incoming traffic that no rule matches: ACCEPT, REJECT or DROP."`
	PolicyOut *string `json:"policy_out,omitempty" jsonschema_description:"The same for outgoing traffic."`
}

func updateFirewall(ctx context.Context, c *api.Client, in firewallSettings) error {
	if err := needsOne(in); err != nil {
		return err
	}
	return c.ClusterFirewallOptionsPut(ctx, api.ClusterFirewallOptionsPutParams{Enable: (*int64)(in.Enable), PolicyIn: in.PolicyIn, PolicyOut: in.PolicyOut})
}

type firewallGuestIn struct {
	guestIn
	Kind reader.Kind `json:"guest_type,omitempty" jsonschema:"enum=qemu,enum=lxc,default=qemu" jsonschema_description:"qemu for a VM, lxc for a container."`
}

type guestRulesIn struct {
	firewallGuestIn
	paging
}

func guestRules(ctx context.Context, c *api.Client, in guestRulesIn) ([]api.FirewallRule, error) {
	return reader.ByKind(ctx, in.as(in.Kind), c.QemuFirewallRulesGet, c.LXCFirewallRulesGet)
}

type ruleConditions struct {
	Proto   *string `json:"proto,omitempty" jsonschema_description:"Protocol, such as tcp, udp or icmp."`
	DPort   *string `json:"dport,omitempty" jsonschema_description:"Destination ports, such as 22 or 80,443 or 8000:8080. Needs proto."`
	Source  *string `json:"source,omitempty" jsonschema_description:"Sending address, network, alias or +ipset."`
	Dest    *string `json:"dest,omitempty" jsonschema_description:"Receiving address, network, alias or +ipset."`
	Comment *string `json:"comment,omitempty" jsonschema_description:"Notes to keep with it."`
}

type newRuleIn struct {
	Type   string `json:"type" jsonschema:"enum=in,enum=out" jsonschema_description:"Direction of the traffic."`
	Action string `json:"action" jsonschema_description:"ACCEPT, REJECT or DROP."`
	ruleConditions
	Enable *flag `json:"enable,omitempty" jsonschema_description:"0 adds it switched off, to be moved first. 1 if left out."`
}

// params always has enable, without which Proxmox adds a rule switched off.
// Every firewall takes the same parameters.
func (in newRuleIn) params(p *plan.Builder) api.ClusterFirewallRulesPostParams {
	p.Note("The rule takes position 0, ahead of all others, which move down by one.")
	return api.ClusterFirewallRulesPostParams{
		Type: in.Type, Action: in.Action, Enable: cmp.Or((*int64)(in.Enable), new(int64(1))),
		Proto: in.Proto, DPort: in.DPort, Source: in.Source, Dest: in.Dest, Comment: in.Comment,
	}
}

func createClusterRule(ctx context.Context, _ *reader.View, p *plan.Builder, in newRuleIn) error {
	return p.API.ClusterFirewallRulesPost(ctx, in.params(p))
}

type newGuestRuleIn struct {
	firewallGuestIn
	newRuleIn
}

func createGuestRule(ctx context.Context, _ *reader.View, p *plan.Builder, in newGuestRuleIn) error {
	if in.Kind == reader.Container {
		return p.API.LXCFirewallRulesPost(ctx, in.Node, in.VMID, api.LXCFirewallRulesPostParams(in.params(p)))
	}
	return p.API.QemuFirewallRulesPost(ctx, in.Node, in.VMID, api.QemuFirewallRulesPostParams(in.params(p)))
}

type ruleIn struct {
	Pos int64 `json:"pos" jsonschema:"minimum=0" jsonschema_description:"Position of the rule, from a fresh list. The first is 0."`
}

type ruleSettings struct {
	Action *string `json:"action,omitempty" jsonschema_description:"ACCEPT, REJECT or DROP."`
	ruleConditions
	Enable *flag  `json:"enable,omitempty" jsonschema_description:"1 switches it on, 0 off."`
	MoveTo *int64 `json:"moveto,omitempty" jsonschema:"minimum=0" jsonschema_description:"Move it ahead of the rule that now has this position, or past the last to the end."`
}

type ruleEdit = api.ClusterFirewallRulesItemPutParams

// put sends a move by itself, since Proxmox ignores whatever comes with one.
func (in ruleSettings) put(send func(ruleEdit) error) error {
	if err := needsOne(in); err != nil {
		return err
	}
	if in != (ruleSettings{MoveTo: in.MoveTo}) {
		var removed removals
		edit := ruleEdit{
			Action: in.Action, Enable: (*int64)(in.Enable), Comment: removed.unlessEmpty("comment", in.Comment),
			Proto: removed.unlessEmpty("proto", in.Proto), DPort: removed.unlessEmpty("dport", in.DPort),
			Source: removed.unlessEmpty("source", in.Source), Dest: removed.unlessEmpty("dest", in.Dest),
		}
		edit.Delete = removed.list()
		if err := send(edit); err != nil || in.MoveTo == nil {
			return err
		}
	}
	return send(ruleEdit{MoveTo: in.MoveTo})
}

type updateRuleIn struct {
	ruleIn
	ruleSettings
}

func updateClusterRule(ctx context.Context, _ *reader.View, p *plan.Builder, in updateRuleIn) error {
	return in.put(func(edit ruleEdit) error { return p.API.ClusterFirewallRulesItemPut(ctx, in.Pos, edit) })
}

type guestRuleIn struct {
	firewallGuestIn
	ruleIn
}

type updateGuestRuleIn struct {
	guestRuleIn
	ruleSettings
}

func updateGuestRule(ctx context.Context, _ *reader.View, p *plan.Builder, in updateGuestRuleIn) error {
	return in.put(func(edit ruleEdit) error {
		if in.Kind == reader.Container {
			return p.API.LXCFirewallRulesItemPut(ctx, in.Node, in.VMID, in.Pos, api.LXCFirewallRulesItemPutParams(edit))
		}
		return p.API.QemuFirewallRulesItemPut(ctx, in.Node, in.VMID, in.Pos, api.QemuFirewallRulesItemPutParams(edit))
	})
}

func deleteClusterRule(ctx context.Context, c *api.Client, in ruleIn) error {
	return c.ClusterFirewallRulesItemDelete(ctx, in.Pos)
}

func deleteGuestRule(ctx context.Context, c *api.Client, in guestRuleIn) error {
	if in.Kind == reader.Container {
		return c.LXCFirewallRulesItemDelete(ctx, in.Node, in.VMID, in.Pos)
	}
	return c.QemuFirewallRulesItemDelete(ctx, in.Node, in.VMID, in.Pos)
}
