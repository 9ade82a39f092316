package mcps

import (
	"context"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerNodeServices() {
	offer("nodes",
		read("list_node_services", "Services", "List the system services that Proxmox manages on a node, with their states.", onNode((*api.Client).NodeServicesGet)),
		serviceAction("start", "Start service", "Start a system service of a node.", (*api.Client).NodeServicesStartPost),
		serviceAction("stop", "Stop service", "Stop a system service of a node. Proxmox refuses for pveproxy, pvedaemon and pve-cluster.", (*api.Client).NodeServicesStopPost),
		serviceAction("restart", "Restart service", "Restart a system service of a node.", (*api.Client).NodeServicesRestartPost),
		serviceAction("reload", "Reload service", "Have a system service read its settings again, or restart it if it cannot.", (*api.Client).NodeServicesReloadPost),
	)
}

type serviceActionIn struct {
	node
	Service string `json:"service" jsonschema_description:"A name from list_node_services, such as chrony."`
}

func serviceAction[Params any](action, title, description string, post func(*api.Client, context.Context, string, string, ...Params) (api.UPID, error)) row {
	return planned("node_service_"+action, title, description, func(ctx context.Context, _ *reader.View, p *plan.Builder, in serviceActionIn) error {
		answerWithTask(p, map[string]any{"node": in.Node, "service": in.Service, "action": action})
		_, err := post(p.API, ctx, in.Node, strings.TrimSuffix(in.Service, ".service"))
		return err
	}).risk(safety.High)
}
