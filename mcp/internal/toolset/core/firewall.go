package core

import (
	"context"
	"strconv"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/firewall"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func init() {
	offer(
		tool.Read("firewall_check", "Say if the firewall lets a connection through, and why.", firewallCheck).Titled("Check the firewall").In("firewall"),
		tool.Change("firewall_update", "Allow or deny incoming traffic. For \"only X\", allow X and deny *.", firewallUpdate).
			Titled("Change the firewall").Risks(safety.High, safety.Destructive, safety.Full).In("firewall"),
	)
}

type firewallCheckIn struct {
	From     string `json:"from" jsonschema_description:"Guest, node, IP or network."`
	To       string `json:"to"`
	Port     string `json:"port,omitempty" jsonschema_description:"443, 53/udp, ssh or ping."`
	Protocol string `json:"protocol,omitempty"`
}

func firewallCheck(ctx context.Context, c *reader.View, in firewallCheckIn) (string, error) {
	service, err := firewall.ParseService(in.Port, in.Protocol)
	if err != nil {
		return "", err
	}
	return firewall.Check(ctx, c, in.From, in.To, service)
}

type firewallUpdateIn struct {
	Target string    `json:"target" jsonschema_description:"Guest or node."`
	Port   string    `json:"port,omitempty" jsonschema_description:"Or *."`
	Allow  tool.List `json:"allow,omitempty" jsonschema_description:"IPs, networks, guests or *."`
	Deny   tool.List `json:"deny,omitempty"`
	Remove tool.List `json:"remove,omitempty" jsonschema_description:"Rule numbers."`
}

func firewallUpdate(ctx context.Context, c *reader.View, p *plan.Builder, in firewallUpdateIn) (err error) {
	change := firewall.Change{Target: in.Target, Allow: in.Allow.Items(), Deny: in.Deny.Items()}
	for _, item := range in.Remove.Items() {
		pos, err := strconv.Atoi(item)
		if err != nil {
			return tool.BadArgument("remove takes the numbers of rules, as firewall_check gives them.")
		}
		change.Remove = append(change.Remove, pos)
	}
	switch adds := len(change.Allow)+len(change.Deny) > 0; {
	case !adds && change.Remove == nil:
		return tool.BadArgument("give allow, deny or remove.")
	case adds && in.Port != "*":
		if change.Service, err = firewall.ParseService(in.Port, ""); err != nil {
			return err
		}
	}
	return change.Plan(ctx, c, p)
}
