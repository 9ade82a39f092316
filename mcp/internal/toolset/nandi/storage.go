package nandi

import (
	"context"

	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerStorage() {
	offer("storage",
		read("pve_list_storage", "List storages", "List the storages that the cluster has defined.", onCluster((*api.Client).StorageGet)),
		read("pve_get_storage_config", "Show a storage's settings", "Show how a storage is defined.", storageConfig),
		read("pve_list_node_storage", "List a node's storages", "List the storages of a node, and how full they are.", onNode((*api.Client).NodeStorageGet)),
		read("pve_get_storage_status", "Show a storage's use", "Show whether a storage is active on a node, and how full it is.", storageStatus),
		list("pve_list_storage_content", "List a storage's content", "List the disks, backups, images and templates on a storage.", volumes(nil)),
		submit("pve_create_storage", "Add a storage", "Add a directory, share or pool that exists already as a storage.", createStorage).risks(safety.High, safety.Destructive),
		submit("pve_update_storage", "Change a storage", "Change what a storage may hold, or switch it off.", updateStorage).risk(safety.High).gated(),
		change("pve_delete_storage", "Remove a storage", "Remove a storage's definition. Its data stays, but guests lose access to it.", deleteStorage).
			risk(safety.Destructive).gated(),
	)
}

type storageIn struct {
	Storage string `json:"storage" jsonschema_description:"ID of the storage, such as local."`
}

func storageConfig(ctx context.Context, c *api.Client, in storageIn) (api.StorageConfig, error) {
	return c.StorageItemGet(ctx, in.Storage)
}

type nodeStorageIn struct {
	nodeIn
	storageIn
}

func storageStatus(ctx context.Context, c *api.Client, in nodeStorageIn) (api.StorageStatus, error) {
	return c.NodeStorageStatusGet(ctx, in.Node, in.Storage)
}

type volumesIn struct {
	nodeStorageIn
	paging
}

// volumes lists one kind of content, or all for nil.
func volumes(content *string) typedCall[volumesIn, []api.StorageVolume] {
	return func(ctx context.Context, c *api.Client, in volumesIn) ([]api.StorageVolume, error) {
		return c.NodeStorageContentGet(ctx, in.Node, in.Storage, api.NodeStorageContentGetParams{Content: content})
	}
}

type storageContent struct {
	Content *string `json:"content,omitempty" jsonschema_description:"Comma list of all that it may hold: images, rootdir, iso, vztmpl, backup, snippets, import."`
}

type createStorageIn struct {
	storageIn
	Type string `json:"type" jsonschema_description:"Such as dir, nfs, cifs, pbs, lvm, lvmthin, zfspool or rbd."`
	storageContent
	Path        *string `json:"path,omitempty" jsonschema_description:"Directory on the nodes, for dir."`
	Server      *string `json:"server,omitempty" jsonschema_description:"Host, for nfs, cifs and pbs."`
	Export      *string `json:"export,omitempty" jsonschema_description:"Exported path, for nfs."`
	Share       *string `json:"share,omitempty" jsonschema_description:"Name of the share, for cifs."`
	Datastore   *string `json:"datastore,omitempty" jsonschema_description:"Name of the datastore, for pbs."`
	Fingerprint *string `json:"fingerprint,omitempty" jsonschema_description:"SHA-256 of the server's certificate, for pbs."`
	Username    *string `json:"username,omitempty" jsonschema_description:"User, for cifs and pbs."`
	Password    *string `json:"password,omitempty" jsonschema_description:"That user's password or token secret."`
	Pool        *string `json:"pool,omitempty" jsonschema_description:"Pool, for zfspool and rbd."`
	VGName      *string `json:"vgname,omitempty" jsonschema_description:"Volume group, for lvm and lvmthin."`
	ThinPool    *string `json:"thinpool,omitempty" jsonschema_description:"Thin pool, for lvmthin."`
	Nodes       *string `json:"nodes,omitempty" jsonschema_description:"Comma list of the nodes that have it. All if left out."`
}

func createStorage(ctx context.Context, c *api.Client, in createStorageIn) (api.StorageChange, error) {
	return c.StoragePost(ctx, api.StoragePostParams{
		Storage: in.Storage, Type: in.Type, Content: in.Content, Path: in.Path, Nodes: in.Nodes,
		Server: in.Server, Export: in.Export, Share: in.Share, Datastore: in.Datastore, Fingerprint: in.Fingerprint,
		Username: in.Username, Password: in.Password, Pool: in.Pool, VGName: in.VGName, ThinPool: in.ThinPool,
	})
}

type storageSettings struct {
	storageContent
	Disable *flag `json:"disable,omitempty" jsonschema_description:"1 switches it off, 0 on again."`
}

type updateStorageIn struct {
	storageIn
	storageSettings
}

func updateStorage(ctx context.Context, c *api.Client, in updateStorageIn) (api.StorageChange, error) {
	if err := needsOne(in.storageSettings); err != nil {
		return api.StorageChange{}, err
	}
	return c.StorageItemPut(ctx, in.Storage, api.StorageItemPutParams{Content: in.Content, Disable: in.Disable.bool()})
}

func deleteStorage(ctx context.Context, c *api.Client, in storageIn) error {
	return c.StorageItemDelete(ctx, in.Storage)
}
