package nandi

import (
	"cmp"
	"context"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops/move"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerQemu() {
	offer("qemu",
		submit("pve_qemu_create", "Create a VM", "Create a VM, and leave it stopped. It gets a disk and a NIC only if they are given."+startsTask, createVM).
			risks(safety.Medium, safety.High),
		operation("pve_qemu_delete", "Delete a VM", "Delete a stopped VM with its disks and snapshots. Backups stay."+startsTask, reader.VM, deleteGuest).risk(safety.Destructive).gated(),
		planned("pve_qemu_migrate", "Migrate a VM", "Move a VM to another node."+startsTask, migrateVM).risk(safety.High).executes().gated(),
		submit("pve_qemu_clone", "Clone a VM", "Copy a VM or a template to a new ID."+startsTask, cloneVM).risks(safety.Medium, safety.High),
		change("pve_qemu_update_config", "Change a VM", "Change a VM's memory, CPUs or start at boot. A running VM may need a reboot for it.", updateVM).gated().idempotent(),
		submit("pve_qemu_resize_disk", "Grow a VM's disk", "Grow a disk. That cannot be undone, and the partitions inside stay as they are."+startsTask, resizeDisk).gated(),
		templateRow("pve_qemu_create_template"),
	)
}

type sizeIn struct {
	Memory *int64 `json:"memory,omitempty" jsonschema:"exclusiveMinimum=0" jsonschema_description:"Memory in MiB."`
	Cores  *int64 `json:"cores,omitempty" jsonschema:"exclusiveMinimum=0" jsonschema_description:"Number of CPU cores."`
}

func (in sizeIn) vmMemory() *api.QemuMemory {
	if in.Memory == nil {
		return nil
	}
	return &api.QemuMemory{Current: in.Memory}
}

// newGuestIn names a guest that need not exist yet.
type newGuestIn struct {
	Node string `json:"node" jsonschema_description:"Node to put it on."`
	VMID int64  `json:"vmid" jsonschema:"exclusiveMinimum=0" jsonschema_description:"ID that it gets. pve_get_next_vmid finds a free one."`
}

type createVMIn struct {
	newGuestIn
	Name *string `json:"name,omitempty" jsonschema_description:"Name of the VM, in the form of a host name."`
	sizeIn
	SCSI0  *string `json:"scsi0,omitempty" jsonschema_description:"First disk. local-lvm:32 makes one of 32 GiB."`
	CDROM  *string `json:"cdrom,omitempty" jsonschema_description:"ISO to insert, such as local:iso/debian.iso."`
	Net0   *string `json:"net0,omitempty" jsonschema_description:"First NIC, such as virtio,bridge=vmbr0."`
	OSType *string `json:"ostype,omitempty" jsonschema_description:"Kind of system, such as l26 for Linux or win11."`
}

func createVM(ctx context.Context, c *api.Client, in createVMIn) (api.UPID, error) {
	disks, diskErr := firstDevice[api.QemuDisk]("scsi0", in.SCSI0)
	nics, nicErr := firstDevice[api.QemuNet]("net0", in.Net0)
	if err := cmp.Or(diskErr, nicErr); err != nil {
		return "", err
	}
	return c.QemuPost(ctx, in.Node, api.QemuPostParams{
		VMID: in.VMID, Name: in.Name, Memory: in.vmMemory(), Cores: in.Cores, SCSI: disks, CDROM: in.CDROM, Net: nics, OSType: in.OSType,
	})
}

type deleteGuestIn struct {
	guestIn
	Purge *flag `json:"purge,omitempty" jsonschema_description:"1 also takes it out of backup jobs, replication and HA. A replicated or HA guest needs that."`
}

func deleteGuest(ctx context.Context, c *reader.View, p *plan.Builder, g ops.Guest, in deleteGuestIn) error {
	return ops.Delete{Purge: in.Purge.or(false)}.Record(ctx, c, p, g)
}

type migrateIn struct {
	guestIn
	Target        string  `json:"target" jsonschema_description:"Node to move it to."`
	TargetStorage *string `json:"targetstorage,omitempty" jsonschema_description:"Storage there for its local disks. That of the same name if left out."`
}

type migrateVMIn struct {
	migrateIn
	Online         *flag `json:"online,omitempty" jsonschema_description:"1 moves it while it runs. If left out, 1 for a running VM."`
	WithLocalDisks *flag `json:"with_local_disks,omitempty" jsonschema_description:"1 copies the local disks of a running VM along."`
}

func migrateVM(ctx context.Context, c *reader.View, p *plan.Builder, in migrateVMIn) error {
	return errorOf(move.Migrate(ctx, c, p, in.as(reader.VM), in.Target, move.Options{Online: in.Online.bool(), WithLocalDisks: in.WithLocalDisks.bool(), TargetStorage: in.TargetStorage}))
}

type cloneIn struct {
	guestIn
	NewID   int64   `json:"newid" jsonschema:"exclusiveMinimum=0" jsonschema_description:"ID of the copy. pve_get_next_vmid finds a free one."`
	Target  *string `json:"target,omitempty" jsonschema_description:"Another node for the copy, which takes shared storage."`
	Full    *flag   `json:"full,omitempty" jsonschema_description:"1 copies a template's disks instead of linking to them."`
	Storage *string `json:"storage,omitempty" jsonschema_description:"Storage for the disks of a full copy."`
}

type cloneVMIn struct {
	cloneIn
	Name *string `json:"name,omitempty" jsonschema_description:"Name of the copy."`
}

func cloneVM(ctx context.Context, c *api.Client, in cloneVMIn) (api.UPID, error) {
	return c.QemuClonePost(ctx, in.Node, in.VMID, api.QemuClonePostParams{
		NewID: in.NewID, Name: in.Name, Target: in.Target, Full: in.Full.bool(), Storage: in.Storage,
	})
}

type vmSettings struct {
	sizeIn
	Sockets *int64 `json:"sockets,omitempty" jsonschema:"exclusiveMinimum=0" jsonschema_description:"Number of CPU sockets, each with that many cores."`
	Onboot  *flag  `json:"onboot,omitempty" jsonschema_description:"1 starts it when its node boots."`
}

type updateVMIn struct {
	guestIn
	vmSettings
}

func updateVM(ctx context.Context, c *api.Client, in updateVMIn) error {
	if err := needsOne(in.vmSettings); err != nil {
		return err
	}
	return c.QemuConfigPut(ctx, in.Node, in.VMID, api.QemuConfigPutParams{
		Memory: in.vmMemory(), Cores: in.Cores, Sockets: in.Sockets, Onboot: in.Onboot.bool(),
	})
}

type resizeIn struct {
	guestIn
	Disk string `json:"disk" jsonschema_description:"Disk to grow, such as scsi0."`
	Size string `json:"size" jsonschema_description:"New size (64G) or increase (+10G)."`
}

func resizeDisk(ctx context.Context, c *api.Client, in resizeIn) (api.UPID, error) {
	return c.QemuResizePut(ctx, in.Node, in.VMID, api.QemuResizePutParams{Disk: in.Disk, Size: in.Size})
}
