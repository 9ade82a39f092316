package ops

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// MoveDisks records the moves of a guest's disks to other storages, and returns their keys. A key of moves is a disk or a storage.
func MoveDisks(ctx context.Context, v *reader.View, b *plan.Builder, g Guest, config reader.Values, moves map[string]string) (moved []string, err error) {
	if len(moves) == 0 {
		return nil, nil
	}
	r, err := v.Resources(ctx)
	if err != nil {
		return nil, err
	}
	disks := config.Disks()
	for _, from := range slices.Sorted(maps.Keys(moves)) {
		if !slices.ContainsFunc(disks, func(d reader.Disk) bool { return d.Key == from }) && !slices.ContainsFunc(r.Storages, func(s reader.Storage) bool { return s.ID == from }) {
			return nil, Blocked("%s has no disk %.40q, and no storage has that name", g, from)
		}
	}
	for _, disk := range disks {
		switch from := reader.StorageOf(disk.Volume); cmp.Or(moves[disk.Key], moves[from], from) {
		case from:
		case moves[from]:
			if strings.HasPrefix(disk.Key, "unused") {
				b.Note("Its unused volume %s stays on %s.", disk.Volume, from)
				continue
			}
			fallthrough
		default:
			if err := moveDisk(ctx, v, b, g, disk, cmp.Or(moves[disk.Key], moves[from])); err != nil {
				return nil, err
			}
			moved = append(moved, disk.Key)
		}
	}
	for _, drive := range config.Drives() {
		if from := reader.StorageOf(drive.File); drive.Media == "cdrom" && moves[from] != "" {
			b.Note("Its CD drive still uses %s on %s.", lo.Ternary(strings.Contains(drive.File, "cloudinit"), "a cloud-init image", "an ISO"), from)
		}
	}
	return moved, nil
}

func moveDisk(ctx context.Context, v *reader.View, b *plan.Builder, g Guest, disk reader.Disk, to string) error {
	r, _ := v.Resources(ctx) // the caller has read them
	storages, err := r.StoragesFor(g.Kind.DiskContent(), g.Node, to)
	if err != nil {
		return err
	}
	switch target, size := storages[0], reader.SizeOf(disk.Size); {
	case g.Runs() && (g.Kind == reader.Container || disk.Key == "tpmstate0"):
		return Blocked("%s is running, and its %s moves only while it is shut down", g, disk.Key)
	case inSnapshot(ctx, v, g.Guest, disk.Volume):
		return Blocked("%s has a snapshot that holds %s, and snapshots do not move: delete it first", g, disk.Key)
	case target.Resource.MaxDisk != nil && size > target.Room():
		b.Warn("%s has %s free, and its %s takes up to %s.", to, text.Bytes(target.Room()), disk.Key, text.Bytes(size))
	case g.Now.HA && !target.Shared:
		b.Warn("%s is not shared, so HA can restart it on another node only if it is replicated.", to)
	}
	if step := b.Step("move %s to %s", disk.Key, to); g.Kind == reader.Container {
		_, err = step.LXCMoveVolumePost(ctx, g.Node, g.VMID, proxmoxapi.LXCMoveVolumePostParams{Volume: disk.Key, Storage: &to, Delete: new(true)})
	} else {
		_, err = step.QemuMoveDiskPost(ctx, g.Node, g.VMID, proxmoxapi.QemuMoveDiskPostParams{Disk: disk.Key, Storage: &to, Delete: new(true)})
	}
	return err
}

// inSnapshot leaves what cannot be read to Proxmox.
func inSnapshot(ctx context.Context, v *reader.View, g reader.Guest, volume string) bool {
	snapshots, _ := v.Snapshots(ctx, g)
	return slices.ContainsFunc(snapshots, func(s reader.Snapshot) bool {
		config, _ := v.SnapshotConfig(ctx, g, s.Name)
		return slices.ContainsFunc(config.Disks(), func(d reader.Disk) bool { return d.Volume == volume })
	})
}
