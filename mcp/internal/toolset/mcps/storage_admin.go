package mcps

import (
	"context"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerStorageAdmin() {
	offer("storage",
		read("list_storages", "Storage definitions", "List how each storage is set up. get_storage has their usage.", onCluster((*api.Client).StorageGet)),
		planned("create_storage", "Add storage", "Add an existing directory, share, volume group or pool as a storage. Nothing is formatted.", createStorage).
			risk(safety.High).gated(),
		planned("update_storage", "Update storage", "Change what a storage holds, where it is available, or its backup retention.", updateStorage).
			risks(safety.High, safety.Destructive).gated(),
		act("delete_storage", "Remove storage", "Remove a storage's definition. Its data stays, but guests lose access to it, and a stored encryption key is deleted.",
			func(ctx context.Context, c *api.Client, in storageRef) error {
				return c.StorageItemDelete(ctx, in.Storage)
			}).
			risk(safety.Destructive).gated(),
	)
}

type storageRef struct {
	Storage string `json:"storage" jsonschema_description:"ID of the storage."`
}

type storageSettings struct {
	Content      []string `json:"content,omitempty" jsonschema:"enum=iso,enum=vztmpl,enum=backup,enum=images,enum=rootdir,enum=snippets" jsonschema_description:"All that it may hold."`
	Nodes        []string `json:"nodes,omitempty" jsonschema_description:"Nodes that use it. Empty means all."`
	Shared       *bool    `json:"shared,omitempty" jsonschema_description:"Every node sees the same data. For dir, btrfs and lvm."`
	PruneBackups string   `json:"prune_backups,omitempty" jsonschema_description:"Backup retention, such as keep-last=3,keep-weekly=4."`
}

type createStorageIn struct {
	Storage slug   `json:"storage" jsonschema_description:"ID of the new storage."`
	Type    string `json:"type" jsonschema:"enum=dir,enum=nfs,enum=cifs,enum=btrfs,enum=pbs,enum=zfspool,enum=lvm,enum=lvmthin,enum=iscsi,enum=cephfs,enum=rbd,enum=glusterfs,enum=fuse" jsonschema_description:"glusterfs ended with Proxmox VE 8, and fuse is refused."`
	storageSettings
	Enable      *bool   `json:"enable,omitempty" jsonschema:"default=true" jsonschema_description:"Whether it is used."`
	MaxFiles    *int64  `json:"maxfiles,omitempty" jsonschema:"minimum=1" jsonschema_description:"Short for prune_backups keep-last=N."`
	Path        string  `json:"path,omitempty" jsonschema_description:"Directory, for dir and btrfs."`
	Server      string  `json:"server,omitempty" jsonschema_description:"Host, for nfs, cifs, pbs and glusterfs."`
	Export      string  `json:"export,omitempty" jsonschema_description:"Exported path, for nfs."`
	Share       string  `json:"share,omitempty" jsonschema_description:"Name of the share, for cifs."`
	Volume      string  `json:"volume,omitempty" jsonschema_description:"Name of the volume, for glusterfs."`
	Portal      string  `json:"portal,omitempty" jsonschema_description:"Host, for iscsi."`
	Target      string  `json:"target,omitempty" jsonschema_description:"IQN, for iscsi."`
	VGName      string  `json:"vgname,omitempty" jsonschema_description:"Volume group, for lvm and lvmthin."`
	ThinPool    string  `json:"thinpool,omitempty" jsonschema_description:"Thin pool, for lvmthin."`
	Pool        string  `json:"pool,omitempty" jsonschema_description:"Pool, for zfspool and rbd."`
	Options     string  `json:"options,omitempty" jsonschema_description:"Mount options."`
	Username    string  `json:"username,omitempty" jsonschema_description:"Login, for cifs and pbs."`
	Password    string  `json:"password,omitempty" jsonschema_description:"Its password or token secret."`
	Domain      string  `json:"domain,omitempty" jsonschema_description:"Its domain, for cifs."`
	Datastore   string  `json:"datastore,omitempty" jsonschema_description:"Datastore, for pbs."`
	Namespace   string  `json:"namespace,omitempty" jsonschema_description:"Namespace, for pbs and rbd."`
	Fingerprint string  `json:"fingerprint,omitempty" jsonschema_description:"SHA-256 of the server's certificate, for pbs."`
	ExportVG    *string `json:"export_vg,omitempty" jsonschema_description:"Refused: use vgname."`
	FS          string  `json:"fs,omitempty" jsonschema:"enum=ext4,enum=xfs,enum=zfs" jsonschema_description:"Refused: adding a storage formats nothing."`
}

type updateStorageIn struct {
	storageRef
	storageSettings
	Enable   *bool  `json:"enable,omitempty" jsonschema_description:"Whether it is used."`
	MaxFiles *int64 `json:"maxfiles,omitempty" jsonschema_description:"Short for prune_backups keep-last=N. 0 keeps all."`
}

func (in storageSettings) content() *string {
	if in.Content != nil && len(in.Content) == 0 {
		return new("none")
	}
	return commaList(in.Content)
}

// sharedFlag returns nothing for a type that is shared or local by its nature,
// since Proxmox refuses the flag there even when it agrees.
func (in storageSettings) sharedFlag(storageType string) (*bool, error) {
	byNature := map[string]bool{
		"nfs": true, "cifs": true, "pbs": true, "iscsi": true, "cephfs": true, "rbd": true, "glusterfs": true, "zfspool": false, "lvmthin": false,
	}
	shared, fixed := byNature[storageType]
	switch {
	case !fixed:
		return in.Shared, nil
	case in.Shared != nil && *in.Shared != shared:
		return nil, tool.BadArgument("shared is always %t for type %s.", shared, storageType)
	}
	return nil, nil
}

func (in createStorageIn) check(ctx context.Context, c *api.Client) error {
	switch {
	case in.ExportVG != nil:
		return noEquivalent("export_vg", "name the volume group with vgname")
	case in.FS != "":
		return noEquivalent("fs", "a storage uses the file system that is there, and create_node_zfs makes a pool")
	case in.Type == "fuse":
		return noEquivalent("type fuse", "mount it on the nodes and add it as dir")
	case in.Type == "glusterfs":
		version, err := c.VersionGet(ctx)
		if err != nil {
			return err
		}
		major, _, _ := strings.Cut(version.Version, ".")
		if n, _ := strconv.Atoi(major); n >= 9 {
			return noEquivalent("type glusterfs", "it ended with version 8, so mount it on the nodes and add it as dir")
		}
	}
	path, server, group := need{"path", in.Path}, need{"server", in.Server}, need{"vgname", in.VGName}
	return needs(in.Type, map[string][]need{
		"dir":       {path},
		"btrfs":     {path},
		"nfs":       {server, {"export", in.Export}},
		"cifs":      {server, {"share", in.Share}},
		"glusterfs": {server, {"volume", in.Volume}},
		"pbs":       {server, {"datastore", in.Datastore}, {"username", in.Username}, {"password", in.Password}},
		"iscsi":     {{"portal", in.Portal}, {"target", in.Target}},
		"lvm":       {group},
		"lvmthin":   {group, {"thinpool", in.ThinPool}},
		"zfspool":   {{"pool", in.Pool}},
	}[in.Type]...)
}

func createStorage(ctx context.Context, c *reader.View, p *plan.Builder, in createStorageIn) error {
	if err := in.check(ctx, c.API); err != nil {
		return err
	}
	retention, err := retentionOf(in.PruneBackups, in.MaxFiles)
	if err != nil {
		return err
	}
	shared, err := in.sharedFlag(in.Type)
	if err != nil {
		return err
	}
	_, err = p.API.StoragePost(ctx, api.StoragePostParams{
		Storage: string(in.Storage), Type: in.Type, Content: in.content(), Nodes: commaList(in.Nodes),
		Disable: lo.EmptyableToPtr(!lo.FromPtrOr(in.Enable, true)), Shared: shared, PruneBackups: retention,
		Path: lo.EmptyableToPtr(in.Path), Server: lo.EmptyableToPtr(in.Server), Export: lo.EmptyableToPtr(in.Export), Share: lo.EmptyableToPtr(in.Share), Options: lo.EmptyableToPtr(in.Options),
		Portal: lo.EmptyableToPtr(in.Portal), Target: lo.EmptyableToPtr(in.Target), VGName: lo.EmptyableToPtr(in.VGName), ThinPool: lo.EmptyableToPtr(in.ThinPool), Pool: lo.EmptyableToPtr(in.Pool),
		Username: lo.EmptyableToPtr(in.Username), Password: lo.EmptyableToPtr(in.Password), Domain: lo.EmptyableToPtr(in.Domain),
		Datastore: lo.EmptyableToPtr(in.Datastore), Namespace: lo.EmptyableToPtr(in.Namespace), Fingerprint: lo.EmptyableToPtr(in.Fingerprint),
		Volume: lo.EmptyableToPtr(in.Volume),
	})
	return err
}

func updateStorage(ctx context.Context, c *reader.View, p *plan.Builder, in updateStorageIn) error {
	retention, err := retentionOf(in.PruneBackups, in.MaxFiles)
	if err != nil {
		return err
	}
	params := api.StorageItemPutParams{Content: in.content(), Nodes: commaList(in.Nodes), PruneBackups: retention}
	if in.Nodes != nil && len(in.Nodes) == 0 {
		params.Delete = new("nodes")
	}
	if in.Enable != nil {
		params.Disable = new(!*in.Enable)
	}
	if in.Shared != nil {
		now, err := c.API.StorageItemGet(ctx, in.Storage)
		if err != nil {
			return err
		}
		if params.Shared, err = in.sharedFlag(now.Type); err != nil {
			return err
		}
	}
	if err := someSetting(params); err != nil {
		return err
	}
	_, err = p.API.StorageItemPut(ctx, in.Storage, params)
	return err
}
