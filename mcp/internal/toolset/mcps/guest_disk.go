package mcps

import (
	"context"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerGuestDisk() {
	offer("qemu",
		change("resize_vm_disk", "Grow a VM's disk", "Grow a VM's disk, for good: disks cannot shrink. The guest must then grow its own partition.", func(ctx context.Context, c *api.Client, in resizeIn) (api.UPID, error) {
			size, err := in.size()
			if err != nil {
				return "", err
			}
			return c.QemuResizePut(ctx, in.Node, in.VMID.Int(), api.QemuResizePutParams{Disk: in.Disk, Size: size})
		}),
		change("move_vm_disk", "Move a VM's disk", "Move a VM's disk to another storage, also while it runs.", func(ctx context.Context, c *api.Client, in moveDiskIn) (api.UPID, error) {
			return c.QemuMoveDiskPost(ctx, in.Node, in.VMID.Int(), api.QemuMoveDiskPostParams{Disk: in.Disk, Storage: &in.Storage, Format: lo.EmptyableToPtr(in.Format), Delete: in.DeleteSource})
		}).risks(safety.Medium, safety.Destructive),
		act("unlink_vm_disk", "Detach a VM's disk", "Detach a disk from a VM, which keeps it as unusedN. Unlinking an unusedN destroys it.", unlinkVMDisk).risks(safety.High, safety.Destructive),
	)
	offer("lxc",
		change("resize_container_disk", "Grow a container's volume", "Grow a container's volume and its file system, for good: volumes cannot shrink.", func(ctx context.Context, c *api.Client, in resizeIn) (api.UPID, error) {
			size, err := in.size()
			if err != nil {
				return "", err
			}
			return c.LXCResizePut(ctx, in.Node, in.VMID.Int(), api.LXCResizePutParams{Disk: in.Disk, Size: size})
		}),
		change("move_container_volume", "Move a container's volume", "Move a volume of a stopped container to another storage.", func(ctx context.Context, c *api.Client, in moveVolumeIn) (api.UPID, error) {
			return in.moveVolume(ctx, c, in.Volume)
		}).risks(safety.Medium, safety.Destructive),
		change("move_container_disk", "Move a container's disk", "The same as move_container_volume, with the volume named by disk.", func(ctx context.Context, c *api.Client, in moveDiskIn) (api.UPID, error) {
			return in.moveVolume(ctx, c, in.Disk)
		}).risks(safety.Medium, safety.Destructive),
		act("unlink_container_disk", "Detach a container's volume", "Detach a mount point from a container, which keeps it as unusedN. Unlinking an unusedN destroys it.", unlinkContainerVolume).
			risks(safety.High, safety.Destructive),
	)
}

type resizeIn struct {
	guest
	Disk string `json:"disk" jsonschema_description:"Such as scsi0 for a VM, or rootfs for a container."`
	Size string `json:"size" jsonschema_description:"New size (64G) or increase (+10G)."`
}

var sizeWithUnit = lazy.Regexp(`^(\+?\d+(?:\.\d+)?) ?([KMGT])(?:I?B)?$`)

// size insists on a unit, since Proxmox would read +10 as ten bytes.
func (in resizeIn) size() (string, error) {
	parts := sizeWithUnit().FindStringSubmatch(strings.ToUpper(strings.TrimSpace(in.Size)))
	if parts == nil {
		return "", tool.BadArgument("size must be a number with the unit K, M, G or T, such as 64G or +10G.")
	}
	return parts[1] + parts[2], nil
}

type moveIn struct {
	guest
	Storage      string `json:"storage" jsonschema_description:"Storage to move it to."`
	Format       string `json:"format,omitempty" jsonschema:"enum=raw,enum=qcow2,enum=vmdk" jsonschema_description:"Format of the copy, for VMs only."`
	DeleteSource *bool  `json:"delete_source,omitempty" jsonschema_description:"Destroy the original once it is copied. Otherwise it stays as unusedN."`
}

type moveDiskIn struct {
	moveIn
	Disk string `json:"disk" jsonschema_description:"Such as scsi0 for a VM, or rootfs for a container."`
}

type moveVolumeIn struct {
	moveIn
	Volume string `json:"volume" jsonschema_description:"Such as rootfs or mp0."`
}

func (in moveIn) moveVolume(ctx context.Context, c *api.Client, volume string) (api.UPID, error) {
	if in.Format != "" {
		return "", noEquivalent("format", "the storage decides the format of a container's volume, so leave it out")
	}
	return c.LXCMoveVolumePost(ctx, in.Node, in.VMID.Int(), api.LXCMoveVolumePostParams{Volume: volume, Storage: &in.Storage, Delete: in.DeleteSource})
}

// Proxmox would remove any key that it is given, so these admit only disks.
var (
	vmDiskKeys   = lazy.Regexp(`^((ide|sata|scsi|virtio|efidisk|tpmstate|unused)\d+(,|$))+$`)
	containerKey = lazy.Regexp(`^(mp|unused)\d+$`)
)

type unlinkDiskIn struct {
	guest
	Disk  string `json:"disk" jsonschema_description:"Such as scsi1 or unused0."`
	Force *bool  `json:"force,omitempty" jsonschema_description:"Destroy the disk instead of keeping it."`
}

func unlinkVMDisk(ctx context.Context, c *api.Client, in unlinkDiskIn) error {
	if !vmDiskKeys().MatchString(in.Disk) {
		return tool.BadArgument("disk must be the key of a disk, such as scsi1 or unused0.")
	}
	return c.QemuUnlinkPut(ctx, in.Node, in.VMID.Int(), api.QemuUnlinkPutParams{IDList: in.Disk, Force: in.Force})
}

type unlinkVolumeIn struct {
	guest
	Volume string `json:"volume" jsonschema_description:"Such as mp0 or unused0."`
	Force  bool   `json:"force,omitempty" jsonschema_description:"Taken only for an unusedN, which is destroyed in any case."`
}

func unlinkContainerVolume(ctx context.Context, c *api.Client, in unlinkVolumeIn) error {
	switch {
	case !containerKey().MatchString(in.Volume):
		return tool.BadArgument("volume must be a mount point or an unused volume, such as mp0 or unused0.")
	case in.Force && !strings.HasPrefix(in.Volume, "unused"):
		return noEquivalent("force", "leave it out, and to destroy the volume unlink the unusedN that it becomes")
	}
	return c.LXCConfigPut(ctx, in.Node, in.VMID.Int(), api.LXCConfigPutParams{Delete: &in.Volume})
}
