package mcps

import (
	"cmp"
	"context"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerSnapshot() {
	offer("qemu",
		read("list_snapshots", "Snapshots", "List a guest's snapshots. The entry named current is its present state.", func(ctx context.Context, c *api.Client, in eitherGuest) ([]api.Snapshot, error) {
			return reader.ByKind(ctx, in.as(reader.VM), c.QemuSnapshotGet, c.LXCSnapshotGet)
		}).in("qemu", "lxc"),
		operation("create_snapshot", "Take a snapshot", "Take a snapshot of a VM or container.", reader.VM, createSnapshot).in("qemu", "lxc"),
		operation("delete_snapshot", "Delete a snapshot", "Delete a snapshot. The guest's present state stays.", reader.VM, deleteSnapshot).
			risk(safety.Destructive).gated().in("qemu", "lxc"),
		operation("rollback_snapshot", "Roll back to a snapshot", "Return a guest to a snapshot, losing all that it wrote since. One that was running is started again.", reader.VM, rollBack).
			risk(safety.Destructive).gated().in("qemu", "lxc"),
	)
}

type eitherGuest struct {
	guest
	Kind reader.Kind `json:"vm_type,omitempty" jsonschema:"enum=qemu,enum=lxc,default=qemu" jsonschema_description:"qemu for a VM, lxc for a container."`
}

func (in eitherGuest) as(fallback reader.Kind) reader.Guest {
	return in.guest.as(cmp.Or(in.Kind, fallback))
}

type createSnapshotIn struct {
	eitherGuest
	Name        string `json:"snapname" jsonschema:"maxLength=64,pattern=^[a-zA-Z0-9_\\-]+$" jsonschema_description:"Name of 2 to 40 characters, starting with a letter."`
	Description string `json:"description,omitempty" jsonschema:"maxLength=1024"`
	VMState     bool   `json:"vmstate,omitempty" jsonschema_description:"Also save a running VM's memory."`
}

func createSnapshot(ctx context.Context, c *reader.View, p *plan.Builder, g ops.Guest, in createSnapshotIn) error {
	if in.VMState && g.Kind == reader.Container {
		return noEquivalent("vmstate", "a container's snapshot holds no memory, so leave it out")
	}
	_, err := ops.Snapshot{Name: in.Name, Description: in.Description, RAM: in.VMState}.Record(ctx, c, p, g)
	return err
}

type snapshotIn struct {
	eitherGuest
	Name string `json:"snapname" jsonschema_description:"Name of the snapshot."`
}

type deleteSnapshotIn struct {
	snapshotIn
	Force bool `json:"force,omitempty" jsonschema_description:"Drop it from the config even if its data cannot be removed."`
}

func deleteSnapshot(ctx context.Context, c *reader.View, p *plan.Builder, g ops.Guest, in deleteSnapshotIn) error {
	return ops.DeleteSnapshot(ctx, c, p, g, in.Name, in.Force)
}

type rollBackIn struct {
	snapshotIn
	Start *bool `json:"start,omitempty" jsonschema_description:"Start the guest afterwards. If left out, only one that is running now."`
}

func rollBack(ctx context.Context, c *reader.View, p *plan.Builder, g ops.Guest, in rollBackIn) error {
	_, err := ops.Rollback(ctx, c, p, g, in.Name, in.Start)
	return err
}
