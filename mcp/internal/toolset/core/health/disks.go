package health

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

const smartOff = "SMART Disabled"

var diskChecks = []Check{
	{"disk-failing", Critical, "A disk fails its SMART test", "Make sure of the backups, and replace it.", perNode(func(n node) []string {
		return each(n.Disks.Value, func(d proxmoxapi.Disk) []string {
			return when(!slices.Contains([]string{"", "PASSED", "OK", "UNKNOWN", smartOff}, d.Health), "%s %s, serial %s", d.DevPath, d.Health, d.Serial)
		})
	})},
	{"disk-smart-off", Info, "A disk has SMART switched off, so its health is unknown", "Switch it on (smartctl -s on).", perNode(func(n node) []string {
		return each(n.Disks.Value, func(d proxmoxapi.Disk) []string { return when(d.Health == smartOff, "%s", d.DevPath) })
	})},
	{"disk-worn", Warning, "An SSD has under 15% of its life left", "Order its replacement.", perNode(func(n node) []string {
		return each(n.Disks.Value, func(d proxmoxapi.Disk) []string {
			left := lo.FromPtr(d.Wearout) // despite its name
			return when(d.Wearout != nil && left < 15, "%s %g%% left, serial %s", d.DevPath, left, d.Serial)
		})
	})},
	{"zfs-degraded", Critical, "A ZFS pool is not healthy", "Find the device with zpool status, and replace it.", perNode(func(n node) []string {
		return each(n.ZFSPools.Value, func(p reader.ZFSPool) []string {
			return when(p.Health != "" && p.Health != "ONLINE", "%s %s", p.Name, p.Health)
		})
	})},
	{"zfs-data-errors", Critical, "A ZFS pool has corrupt data", "zpool status -v names the files and volumes. Restore them from a backup, then scrub the pool.", perNode(func(n node) []string {
		return each(n.ZFSPools.Value, func(p reader.ZFSPool) []string {
			return when(p.DataErrors() != "", "%s has %s", p.Name, p.DataErrors())
		})
	})},
	{"zfs-errors", Warning, "A ZFS device has failed, or had read, write or checksum errors",
		"Check the disk and its cable, then scrub the pool.", perNode(func(n node) []string {
			return each(n.ZFSPools.Value, func(p reader.ZFSPool) []string { return about(p.Name, p.Troubles()) })
		})},
	{"zfs-bare-disk", Warning, "A ZFS pool of several disks has one without a mirror, and is lost with it", "Give it a mirror (zpool attach).", perNode(func(n node) []string {
		return each(n.ZFSPools.Value, func(p reader.ZFSPool) []string {
			root, _ := lo.Find(p.Detail.Value.Children, func(d proxmoxapi.ZFSDevice) bool { return d.Name == p.Name }) // beside it are logs, caches and spares
			return about(p.Name, each(root.Children, func(d proxmoxapi.ZFSDevice) []string {
				return when(len(root.Children) > 1 && len(d.Children) == 0 && !strings.HasPrefix(d.Name, "indirect-"), "%s", d.Name)
			}))
		})
	})},
	{"zfs-scrub-old", Info, "A ZFS pool has missed two monthly scrubs, so damage goes unnoticed", "Run zpool scrub, and check /etc/cron.d/zfsutils-linux.", perNode(func(n node) []string {
		return each(n.ZFSPools.Value, func(p reader.ZFSPool) []string {
			_, date, _ := strings.Cut(p.Detail.Value.Scan, " errors on ")
			ended, err := time.Parse(time.ANSIC, date)
			return when(err == nil && strings.HasPrefix(p.Detail.Value.Scan, "scrub") && time.Since(ended) > 70*day, "%s %s", p.Name, text.Ago(ended))
		})
	})},
	{"thin-metadata-full", Critical, "A thin pool's metadata is over 80% full. When it is full, the pool's disks can be corrupted",
		"Grow it (lvextend --poolmetadatasize).", perNode(func(n node) []string {
			return each(n.thinPools, func(p proxmoxapi.NodeDisksLVMThinGetEntry) []string {
				return when(reader.Fraction(p.MetadataUsed, p.MetadataSize) > 0.8, "%s/%s %s", p.VG, p.LV, usage(p.MetadataUsed, p.MetadataSize))
			})
		})},
	{"zfs-full", Warning, "A ZFS pool is over 80% full, and slows down", "Remove old snapshots, or add disks.", perNode(func(n node) []string {
		return each(n.ZFSPools.Value, func(p reader.ZFSPool) []string {
			return when(reader.Fraction(p.Alloc, p.Size) > 0.8, "%s %s", p.Name, usage(p.Alloc, p.Size))
		})
	})},
}

func (n *node) readThinPools(ctx context.Context, c *reader.View, f *facts) (err error) {
	if slices.ContainsFunc(f.Storages, func(s reader.Storage) bool { return s.Node == n.name && s.Resource.PluginType == "lvmthin" }) {
		n.thinPools, err = c.API.NodeDisksLVMThinGet(ctx, n.name)
	}
	return err
}
