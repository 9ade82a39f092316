package mcps

import (
	"cmp"
	"context"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerNodeAdmin() {
	offer("nodes",
		read("get_node_dns", "DNS settings", "Show a node's search domain and name servers.", onNode((*api.Client).NodeDNSGet)),
		planned("set_node_dns", "Set DNS", "Change a node's search domain or name servers. Those that are left out stay.", setNodeDNS).risk(safety.High),
		read("get_node_hosts", "Hosts file", "Show a node's /etc/hosts and its digest.", onNode((*api.Client).NodeHostsGet)),
		act("set_node_hosts", "Replace hosts file", "Replace the whole of a node's /etc/hosts. The node's own name must still resolve.",
			func(ctx context.Context, c *api.Client, in setHostsIn) error {
				return c.NodeHostsPost(ctx, in.Node, api.NodeHostsPostParams{Data: in.Data, Digest: lo.EmptyableToPtr(in.Digest)})
			}).risk(safety.High),
		read("get_node_time", "Time", "Show a node's clock and time zone.", onNode((*api.Client).NodeTimeGet)),
		read("get_node_timezone", "Time zone", "Show a node's time zone.", func(ctx context.Context, c *api.Client, in node) (api.NodeTimeGetResult, error) {
			clock, err := c.NodeTimeGet(ctx, in.Node)
			return api.NodeTimeGetResult{Timezone: clock.Timezone}, err
		}),
		planned("set_node_timezone", "Set time zone", "Set a node's time zone, by which its scheduled jobs run.",
			func(ctx context.Context, _ *reader.View, p *plan.Builder, in setTimezoneIn) error {
				answerWith(p, in)
				return p.API.NodeTimePut(ctx, in.Node, api.NodeTimePutParams{Timezone: in.Timezone})
			}).risk(safety.High),
		read("get_node_config", "Node settings", "Show a node's notes and its boot, wake-on-LAN and ACME settings.", onNode((*api.Client).NodeConfigGet)),
		planned("update_node_config", "Update node settings", "Change a node's notes, its delay before starting guests, or wake-on-LAN.", updateNodeConfig).
			risks(safety.Medium, safety.High).gated(),
		change("get_node_report", "System report", "Make a node's support report. It may hold secrets, so it needs approval, and a long one is cut.",
			onNode((*api.Client).NodeReportGet)).risk(safety.High),
		planned("node_wake_on_lan", "Wake node", "Send a wake-on-LAN packet to a node that is off. update_node_config sets its MAC address.",
			func(ctx context.Context, _ *reader.View, p *plan.Builder, in node) error {
				answerWith(p, in)
				_, err := p.API.NodeWakeOnLANPost(ctx, in.Node)
				return err
			}).executes(),

		read("get_node_subscription", "Subscription", "Show a node's subscription, with its key masked.", onNode((*api.Client).NodeSubscriptionGet)),
		act("set_node_subscription", "Set subscription key", "Set a node's subscription key, which the node then checks with Proxmox's shop.",
			func(ctx context.Context, c *api.Client, in setSubscriptionIn) error {
				return c.NodeSubscriptionPut(ctx, in.Node, api.NodeSubscriptionPutParams{Key: in.Key})
			}).risk(safety.High).gated(),
		act("update_node_subscription", "Check subscription", "Have a node check its subscription with Proxmox's shop now.",
			func(ctx context.Context, c *api.Client, in node) error {
				return c.NodeSubscriptionPost(ctx, in.Node, api.NodeSubscriptionPostParams{Force: new(true)})
			}).gated(),
		act("delete_node_subscription", "Remove subscription key", "Remove a node's subscription key, and with it access to the enterprise repositories.",
			func(ctx context.Context, c *api.Client, in node) error { return c.NodeSubscriptionDelete(ctx, in.Node) }).risk(safety.Destructive),
	)
}

type setDNSIn struct {
	node
	Search string  `json:"search,omitempty" jsonschema_description:"Search domain."`
	DNS1   *string `json:"dns1,omitempty" jsonschema_description:"First name server. Empty removes it."`
	DNS2   *string `json:"dns2,omitempty" jsonschema_description:"Second name server. Empty removes it."`
	DNS3   *string `json:"dns3,omitempty" jsonschema_description:"Third name server. Empty removes it."`
}

type setHostsIn struct {
	node
	Data   string `json:"data" jsonschema_description:"The file's new text."`
	Digest string `json:"digest,omitempty" jsonschema_description:"From get_node_hosts, to refuse if the file has changed since."`
}

type setTimezoneIn struct {
	node
	Timezone string `json:"timezone" jsonschema_description:"Such as Europe/Vienna or UTC."`
}

type updateNodeConfigIn struct {
	node
	Description         *string `json:"description,omitempty" jsonschema_description:"Notes on the node."`
	ACPI                *bool   `json:"acpi,omitempty" jsonschema_description:"Refused: only VMs have this setting."`
	StartAllOnbootDelay *int64  `json:"startall_onboot_delay,omitempty" jsonschema_description:"Seconds between boot and starting the guests, up to 300."`
	WakeOnLAN           *bool   `json:"wakeonlan,omitempty" jsonschema_description:"True needs a MAC address, and false removes it."`
	WakeOnLANMAC        string  `json:"wakeonlan_mac,omitempty" jsonschema_description:"MAC address by which other nodes wake this one."`
}

type setSubscriptionIn struct {
	node
	Key string `json:"key" jsonschema_description:"The subscription key."`
}

// setNodeDNS sends the present values too, since Proxmox drops those it is not sent.
func setNodeDNS(ctx context.Context, c *reader.View, p *plan.Builder, in setDNSIn) error {
	if in == (setDNSIn{node: in.node}) {
		return errNoSettings
	}
	now, err := c.API.NodeDNSGet(ctx, in.Node)
	if err != nil {
		return err
	}
	next := setDNSIn{
		node: in.node, Search: cmp.Or(in.Search, now.Search),
		DNS1: lo.EmptyableToPtr(lo.FromPtrOr(in.DNS1, now.DNS1)), DNS2: lo.EmptyableToPtr(lo.FromPtrOr(in.DNS2, now.DNS2)), DNS3: lo.EmptyableToPtr(lo.FromPtrOr(in.DNS3, now.DNS3)),
	}
	if next.Search == "" {
		return tool.BadArgument("search is required, since %s has no search domain yet.", in.Node)
	}
	answerWith(p, next)
	return p.API.NodeDNSPut(ctx, in.Node, api.NodeDNSPutParams{Search: next.Search, DNS1: next.DNS1, DNS2: next.DNS2, DNS3: next.DNS3})
}

func updateNodeConfig(ctx context.Context, c *reader.View, p *plan.Builder, in updateNodeConfigIn) error {
	if in.ACPI != nil {
		return noEquivalent("acpi", "only VMs have that setting")
	}
	params := api.NodeConfigPutParams{Description: in.Description, StartAllOnbootDelay: in.StartAllOnbootDelay}
	switch off := !lo.FromPtrOr(in.WakeOnLAN, true); {
	case off && in.WakeOnLANMAC != "":
		return tool.BadArgument("wakeonlan_mac cannot be set while wakeonlan is false.")
	case off:
		params.Delete = new("wakeonlan")
	case in.WakeOnLAN != nil || in.WakeOnLANMAC != "":
		now, err := c.API.NodeConfigGet(ctx, in.Node)
		if err != nil {
			return err
		}
		wake := lo.FromPtr(now.WakeOnLAN) // keeps its interface and broadcast address
		if wake.MAC = cmp.Or(in.WakeOnLANMAC, wake.MAC); wake.MAC == "" {
			return tool.BadArgument("wakeonlan needs wakeonlan_mac, the MAC address that wakes the node.")
		}
		params.WakeOnLAN = &wake
	}
	if err := someSetting(params); err != nil {
		return err
	}
	answerWith(p, in)
	return p.API.NodeConfigPut(ctx, in.Node, params)
}
