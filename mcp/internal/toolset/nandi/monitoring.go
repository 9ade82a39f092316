package nandi

import (
	"cmp"
	"context"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

func offerMonitoring() {
	const needsAgent = " Needs the guest agent."
	offer("monitoring",
		listOrExplain("pve_get_cluster_metrics_overview", "Show load everywhere", "Show the present CPU, memory and disk use of every node, guest and storage.", resources, hiddenResources),
		read("pve_get_node_version", "Show a node's version", "Show which Proxmox VE release a node runs.", onNode((*api.Client).NodeVersionGet)),
		read("pve_get_node_dns", "Show a node's DNS", "Show a node's name servers and search domain.", onNode((*api.Client).NodeDNSGet)),
		read("pve_get_node_time", "Show a node's clock", "Show a node's time and time zone.", onNode((*api.Client).NodeTimeGet)),
		custom("pve_get_node_syslog", "Read a node's system log", "Read the newest lines of a node's system log. On a long log, since makes it much faster.", syslog),
		read("pve_list_node_services", "List a node's services", "List the system services that Proxmox depends on, with their state.", onNode((*api.Client).NodeServicesGet)),
		read("pve_get_qemu_agent_info", "Show a VM's guest agent", "Show the version of a VM's guest agent and the commands that it takes.", onGuest((*api.Client).QemuAgentInfoGet)),
		read("pve_get_qemu_agent_network", "Show a VM's addresses", "Show the interfaces and IP addresses inside a VM."+needsAgent, onGuest((*api.Client).QemuAgentNetworkGetInterfacesGet)),
		read("pve_get_qemu_agent_osinfo", "Show a VM's operating system", "Show the operating system and kernel inside a VM."+needsAgent, onGuest((*api.Client).QemuAgentGetOSInfoGet)),
		read("pve_get_qemu_agent_fsinfo", "Show a VM's file systems", "Show the file systems inside a VM, and how full they are."+needsAgent, onGuest((*api.Client).QemuAgentGetFSInfoGet)),
	)
}

type syslogIn struct {
	nodeIn
	Limit   int64   `json:"limit,omitempty" jsonschema:"minimum=1,maximum=5000" jsonschema_description:"Most lines to return. 100 if left out."`
	Start   *int64  `json:"start,omitempty" jsonschema:"minimum=0" jsonschema_description:"Lines to skip from the oldest, to read an earlier part."`
	Since   *string `json:"since,omitempty" jsonschema_description:"Only from this time on the node's clock: YYYY-MM-DD, optionally with HH:MM."`
	Service *string `json:"service,omitempty" jsonschema_description:"Only this systemd unit, such as pveproxy."`
}

func syslog(ctx context.Context, call *tool.Call, in syslogIn) (answer, error) {
	limit := cmp.Or(in.Limit, 100)
	from := func(start int64) (answer, error) {
		a, err := verbatim(ctx, call.View, func(ctx context.Context, c *api.Client, in syslogIn) ([]api.LogLine, error) {
			return c.NodeSyslogGet(ctx, in.Node, api.NodeSyslogGetParams{Start: &start, Limit: &limit, Since: in.Since, Service: in.Service})
		}, in)
		a.Paged, a.Start = true, start
		return a, err
	}
	a, err := from(lo.FromPtr(in.Start))
	if err == nil && in.Start == nil && a.Total > limit {
		return from(a.Total - limit) // Proxmox counts from the oldest line
	}
	return a, err
}
