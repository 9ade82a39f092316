package nandi

import (
	"context"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerSnapshots() {
	offer("qemu",
		operation("pve_qemu_create_snapshot", "Snapshot a VM", "Save the state of a VM's disks and config under a name."+startsTask, reader.VM, takeSnapshot),
		operation("pve_qemu_delete_snapshot", "Delete a VM's snapshot", "Delete a snapshot. The VM's present state stays."+startsTask,
			reader.VM, deleteSnapshot).risk(safety.Destructive).gated(),
		operation("pve_qemu_rollback_snapshot", "Roll back a VM", "Return a VM to a snapshot. All that it wrote since is lost."+startsTask, reader.VM, rollBack).
			risk(safety.Destructive).gated(),
	)
	offer("lxc",
		operation("pve_lxc_create_snapshot", "Snapshot a container", "Save the state of a container's disks and config under a name."+startsTask, reader.Container, takeSnapshot),
		operation("pve_lxc_delete_snapshot", "Delete a container's snapshot", "Delete a snapshot. The container's present state stays."+startsTask,
			reader.Container, deleteSnapshot).risk(safety.Destructive).gated(),
		operation("pve_lxc_rollback_snapshot", "Roll back a container", "Return a container to a snapshot. All that it wrote since is lost."+startsTask, reader.Container, rollBack).
			risk(safety.Destructive).gated(),
	)
}

type snapshotIn struct {
	guestIn
	Snapname string `json:"snapname" jsonschema_description:"Name of the snapshot."`
}

func deleteSnapshot(ctx context.Context, c *reader.View, p *plan.Builder, g ops.Guest, in snapshotIn) error {
	return ops.DeleteSnapshot(ctx, c, p, g, in.Snapname, false)
}

type newSnapshotIn struct {
	snapshotIn
	Description string `json:"description,omitempty" jsonschema_description:"Notes to keep with it."`
}

func takeSnapshot(ctx context.Context, c *reader.View, p *plan.Builder, g ops.Guest, in newSnapshotIn) error {
	return errorOf(ops.Snapshot{Name: in.Snapname, Description: in.Description}.Record(ctx, c, p, g))
}

type rollbackIn struct {
	snapshotIn
	Start *flag `json:"start,omitempty" jsonschema_description:"1 starts the guest afterwards. If left out, 1 for a guest that is running now."`
}

func rollBack(ctx context.Context, c *reader.View, p *plan.Builder, g ops.Guest, in rollbackIn) error {
	return errorOf(ops.Rollback(ctx, c, p, g, in.Snapname, in.Start.bool()))
}
