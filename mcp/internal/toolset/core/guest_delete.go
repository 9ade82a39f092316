package core

import (
	"context"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func init() {
	offer(tool.Change("guest_delete", "Delete VMs or containers with their disks and snapshots, stopping them first. Backups stay.", guestDelete).
		Titled("Delete a guest").Risks(safety.Destructive, safety.Destructive, safety.Full).In("qemu", "lxc"))
}

func guestDelete(ctx context.Context, c *reader.View, p *plan.Builder, in guestsIn) error {
	return in.plan(ctx, c, p, func(ctx context.Context, c *reader.View, p *plan.Builder, g ops.Guest) error {
		// Without purge Proxmox refuses an HA or replicated guest, and backup jobs go on naming it.
		return ops.Delete{Stop: true, Purge: true}.Record(ctx, c, p.Summary("Delete %s on %s", g, g.Node), g)
	}, sideBySide(p, "Delete %s"))
}
