package mcps

import (
	"cmp"
	"context"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerNodeDisks() {
	offer("storage",
		read("list_node_disks", "Disks", "List a node's physical disks with their size, health and use.", onNode((*api.Client).NodeDisksListGet)),
		read("list_node_disks_detailed", "Disks", "List a node's physical disks, and their partitions on request.",
			func(ctx context.Context, c *api.Client, in listDisksIn) ([]api.Disk, error) {
				return c.NodeDisksListGet(ctx, in.Node, api.NodeDisksListGetParams{IncludePartitions: in.IncludePartitions})
			}),
		change("init_node_disk", "Initialize disk", "Write an empty GPT partition table to an unused disk.",
			func(ctx context.Context, c *api.Client, in initDiskIn) (api.UPID, error) {
				return c.NodeDisksInitGPTPost(ctx, in.Node, api.NodeDisksInitGPTPostParams{Disk: in.Disk, UUID: lo.EmptyableToPtr(in.UUID)})
			}).risk(safety.Destructive).gated(),
		change("create_node_zfs", "Create ZFS pool", "Make a ZFS pool of unused disks, which are formatted.", createZFSPool).risk(safety.Destructive).gated(),
	)
}

type listDisksIn struct {
	node
	IncludePartitions *bool `json:"include_partitions,omitempty" jsonschema_description:"Also list partitions."`
}

type initDiskIn struct {
	node
	Disk string `json:"disk" jsonschema_description:"Such as /dev/sdb."`
	UUID string `json:"uuid,omitempty" jsonschema_description:"ID for the partition table. Random by default."`
}

type createZFSPoolIn struct {
	node
	Name        string    `json:"name" jsonschema_description:"Name of the new pool."`
	Devices     tool.List `json:"devices" jsonschema_description:"Comma list of disks, such as /dev/sdb,/dev/sdc."`
	RAIDLevel   string    `json:"raidlevel,omitempty" jsonschema:"enum=single,enum=mirror,enum=raid10,enum=raidz,enum=raidz2,enum=raidz3" jsonschema_description:"Required for more than one disk."`
	Compression string    `json:"compression,omitempty" jsonschema:"enum=on,enum=off,enum=lz4,enum=lzjb,enum=zle,enum=gzip,enum=gzip-9,enum=zstd,enum=zstd-fast" jsonschema_description:"Proxmox has no gzip-9 or zstd-fast."`
	Ashift      *int64    `json:"ashift,omitempty" jsonschema:"minimum=9,maximum=16" jsonschema_description:"Sector size as a power of two. By default 12."`
	AddStorage  *bool     `json:"add_storage,omitempty" jsonschema_description:"Also add the pool as a storage for guests' disks."`
}

func createZFSPool(ctx context.Context, c *api.Client, in createZFSPoolIn) (api.UPID, error) {
	devices := in.Devices.Items()
	if algorithm, _, hasLevel := strings.Cut(in.Compression, "-"); hasLevel {
		return "", noEquivalent("compression "+in.Compression, "use "+algorithm)
	}
	if in.RAIDLevel == "" && len(devices) > 1 {
		return "", tool.BadArgument("raidlevel is required for more than one disk.")
	}
	return c.NodeDisksZFSPost(ctx, in.Node, api.NodeDisksZFSPostParams{
		Name: in.Name, Devices: strings.Join(devices, ","), RAIDLevel: cmp.Or(in.RAIDLevel, "single"),
		Compression: lo.EmptyableToPtr(in.Compression), Ashift: in.Ashift, AddStorage: in.AddStorage,
	})
}
