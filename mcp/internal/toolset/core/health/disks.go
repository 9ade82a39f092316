package health

import (
	"slices"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

var diskChecks = []Check{
	{"disk-failing", Critical, "A disk fails its SMART test", "Make sure of the backups, and replace it.", perNode(func(n node) []string {
		return each(n.Disks.Value, func(d proxmoxapi.Disk) []string {
			return when(!slices.Contains([]string{"", "PASSED", "OK", "UNKNOWN"}, d.Health), "%s %s, serial %s", d.DevPath, d.Health, d.Serial)
		})
	})},
	{"disk-worn", Warning, "An SSD has under 15% of its life left", "Order its replacement.", perNode(func(n node) []string {
		return each(n.Disks.Value, func(d proxmoxapi.Disk) []string {
			left := lo.FromPtr(d.Wearout) // despite its name
			return when(d.Wearout != nil && left < 15, "%s %g%% left, serial %s", d.DevPath, left, d.Serial)
		})
	})},
	{"zfs-degraded", Critical, "A ZFS pool is not healthy", "Find the device with zpool status, and replace it.", perNode(func(n node) []string {
		return each(n.ZFSPools.Value, func(p proxmoxapi.ZFSPool) []string {
			return when(p.Health != "" && p.Health != "ONLINE", "%s %s", p.Name, p.Health)
		})
	})},
	{"zfs-errors", Warning, "A ZFS device has read, write or checksum errors",
		"Check the disk and its cable, then scrub the pool.", perNode(func(n node) []string {
			return each(n.pools, func(p proxmoxapi.NodeDisksZFSItemGetResult) []string { return each(p.Children, deviceErrors) })
		})},
	{"zfs-full", Warning, "A ZFS pool is over 80% full, and slows down", "Remove old snapshots, or add disks.", perNode(func(n node) []string {
		return each(n.ZFSPools.Value, func(p proxmoxapi.ZFSPool) []string {
			return when(reader.Fraction(p.Alloc, p.Size) > 0.8, "%s %s", p.Name, usage(p.Alloc, p.Size))
		})
	})},
}

func deviceErrors(d proxmoxapi.ZFSDevice) []string {
	count := lo.FromPtr(d.Read) + lo.FromPtr(d.Write) + lo.FromPtr(d.Cksum)
	return append(when(count > 0, "%s has %.0f", d.Name, count), each(d.Children, deviceErrors)...)
}
