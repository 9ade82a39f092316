package mcps

import (
	"context"
	"fmt"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerGuestConsole() {
	offer("qemu",
		change("vm_vncproxy", "Open a VM's VNC console", "Get a short-lived ticket and a port for a VM's VNC console.", func(ctx context.Context, c *api.Client, in vncIn) (api.ConsoleProxy, error) {
			return c.QemuVNCProxyPost(ctx, in.Node, in.VMID.Int(), api.QemuVNCProxyPostParams{WebSocket: in.WebSocket})
		}).risk(safety.High),
		change("vm_termproxy", "Open a VM's terminal", "Get a short-lived ticket and a port for a VM's serial terminal.", onGuest((*api.Client).QemuTermProxyPost)).risk(safety.High),
		change("vm_spiceproxy", "Open a VM's SPICE console", "Get the short-lived settings for a SPICE viewer. The VM needs a SPICE display.", onGuest((*api.Client).QemuSpiceProxyPost)).risk(safety.High),
		change("vm_mtunnel", "Open a migration tunnel", "Open the tunnel through which another cluster sends a VM. Within a cluster, use migrate_vm.", func(ctx context.Context, c *api.Client, in tunnelIn) (api.MigrationTunnel, error) {
			if in.Port != 0 {
				return api.MigrationTunnel{}, noEquivalent("port", "the tunnel is a socket that Proxmox names, so leave it out")
			}
			return c.QemuMTunnelPost(ctx, in.Node, in.VMID.Int())
		}).risk(safety.High),
		unserved[tunnelSocketIn]("vm_mtunnelwebsocket", "Join a migration tunnel",
			"Proxmox serves this only as a WebSocket between two clusters, which a tool cannot hold. To move a VM use migrate_vm, or remote_migrate through api_write for another cluster."),
		planned("vm_sendkey", "Press keys in a VM", "Press a key or a combination on a VM's keyboard.", func(ctx context.Context, _ *reader.View, p *plan.Builder, in sendKeyIn) error {
			answerWith(p, map[string]string{"key": in.Key})
			return p.API.QemuSendKeyPut(ctx, in.Node, in.VMID.Int(), api.QemuSendKeyPutParams{Key: in.Key})
		}).risk(safety.High),
		planned("vm_monitor", "Run a QEMU monitor command", "Run a command in a VM's QEMU monitor.", func(ctx context.Context, _ *reader.View, p *plan.Builder, in monitorIn) error {
			_, err := p.Report(reportMonitor(none{})).API.QemuMonitorPost(ctx, in.Node, in.VMID.Int(), api.QemuMonitorPostParams{Command: in.Command})
			return err
		}).risk(safety.High).gated(),
	)
	offer("lxc",
		change("container_vncproxy", "Open a container's VNC console", "Get a short-lived ticket and a port for a container's VNC console.", func(ctx context.Context, c *api.Client, in vncIn) (api.ConsoleProxy, error) {
			return c.LXCVNCProxyPost(ctx, in.Node, in.VMID.Int(), api.LXCVNCProxyPostParams{WebSocket: in.WebSocket})
		}).risk(safety.High),
		change("container_termproxy", "Open a container's terminal", "Get a short-lived ticket and a port for a container's terminal.", onGuest((*api.Client).LXCTermProxyPost)).risk(safety.High),
		change("container_spiceproxy", "Open a container's SPICE console", "Get the short-lived settings for a SPICE viewer.", onGuest((*api.Client).LXCSpiceProxyPost)).risk(safety.High),
	)
}

type vncIn struct {
	guest
	WebSocket *bool `json:"websocket,omitempty" jsonschema_description:"Prepare it for a WebSocket client such as noVNC."`
}

type tunnelIn struct {
	guest
	Port int64 `json:"port,omitempty" jsonschema:"minimum=1,maximum=65535" jsonschema_description:"Refused, since the tunnel has no port."`
}

type tunnelSocketIn struct {
	tunnelIn
	Ticket string `json:"ticket,omitempty"`
}

type sendKeyIn struct {
	guest
	Key string `json:"key" jsonschema_description:"QEMU's name for it, such as ret or ctrl-alt-delete."`
}

type monitorIn struct {
	guest
	Command string `json:"command" jsonschema_description:"Such as info status."`
}

// reportMonitor also finds the failures, which Proxmox answers as a success.
var reportMonitor = ops.Reporter("mcps-monitor", func(_ context.Context, _ *reader.View, _ none, outcome plan.Outcome) (string, error) {
	output, err := plan.Reply[string](outcome.Last())
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(output, "ERROR:") {
		return "", fmt.Errorf("the monitor answered %s", output)
	}
	return render(outcomeHeader(outcome), output)
})
