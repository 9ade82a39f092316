package mcps

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerBackup() {
	offer("backup",
		gather("list_backups", "Backups", "List the backups on every storage, a shared one once.", listBackups),
		planned("create_backup", "Back up a guest", "Back up a VM or container. Older backups stay unless prune is set.", createBackup).
			risks(safety.Medium, safety.Destructive).executes(),
		planned("restore_backup", "Restore a backup", "Restore a backup as a new VM or container, which stays stopped. It never overwrites a guest.", restoreBackup).
			risk(safety.High).gated(),
		planned("delete_backup", "Delete a backup", "Delete one backup.", deleteBackup).risk(safety.Destructive).gated(),
		planned("prune_backups", "Prune backups", "Delete the backups on a storage that a retention rule does not keep. The plan gives their count and size.", pruneBackups).
			risk(safety.Destructive),
	)
}

type listBackupsIn struct {
	scanIn
	VMID vmid `json:"vmid,omitempty" jsonschema_description:"Only the backups of this guest."`
}

func listBackups(ctx context.Context, c *reader.View, in listBackupsIn) (partial, error) {
	storages, err := in.storages(ctx, c, "backup")
	if err != nil {
		return partial{}, err
	}
	found, err := scan(ctx, c, storages, api.NodeStorageContentGetParams{Content: new("backup"), VMID: lo.EmptyableToPtr(in.VMID.Int())})
	if err == nil {
		found.notes = append(found.notes, c.HiddenBackups(ctx, storages, in.VMID.Int()))
	}
	return found, err
}

type createBackupIn struct {
	guest
	Storage  string `json:"storage" jsonschema_description:"Storage to write the backup to."`
	Compress string `json:"compress,omitempty" jsonschema:"enum=0,enum=gzip,enum=lz4,enum=zstd,default=zstd" jsonschema_description:"0 for none. Proxmox has no lz4."`
	Mode     string `json:"mode,omitempty" jsonschema:"enum=snapshot,enum=suspend,enum=stop,default=snapshot" jsonschema_description:"Only snapshot leaves the guest running throughout."`
	Notes    string `json:"notes,omitempty" jsonschema:"maxLength=1024" jsonschema_description:"Text kept with the backup. It may hold {{guestname}}, {{vmid}}, {{node}} and {{cluster}}."`
	Prune    bool   `json:"prune,omitempty" jsonschema_description:"Then delete the guest's backups that the storage's retention does not keep."`
}

// notesEscaper writes text as a notes template, which is one line.
var notesEscaper = strings.NewReplacer(`\`, `\\`, "\r\n", `\n`, "\n", `\n`)

func createBackup(ctx context.Context, c *reader.View, p *plan.Builder, in createBackupIn) error {
	if in.Compress == "lz4" {
		return noEquivalent("compress=lz4", "use zstd, gzip or 0")
	}
	// For a guest that is not on the node, Proxmox does nothing and answers OK.
	g, err := c.Guest(ctx, string(in.VMID))
	if err != nil {
		return err
	}
	if g.Node != in.Node {
		return tool.BadArgument("node must be %s, which hosts %s.", g.Node, g)
	}
	_, err = p.API.NodeVzdumpPost(ctx, in.Node, api.NodeVzdumpPostParams{
		VMID: new(string(in.VMID)), Storage: &in.Storage, Compress: new(cmp.Or(in.Compress, "zstd")), Mode: new(cmp.Or(in.Mode, "snapshot")),
		NotesTemplate: lo.EmptyableToPtr(notesEscaper.Replace(in.Notes)), Remove: &in.Prune,
	})
	return err
}

type restoreBackupIn struct {
	Node    string `json:"node" jsonschema_description:"Node to restore on."`
	Archive string `json:"archive" jsonschema_description:"Volume ID of the backup, from list_backups."`
	VMID    vmid   `json:"vmid" jsonschema_description:"An unused ID for the restored guest."`
	Storage string `json:"storage,omitempty" jsonschema_description:"Storage for its disks. If left out, a VM's go where they were, and a container's to the roomiest."`
	Unique  *bool  `json:"unique,omitempty" jsonschema:"default=true" jsonschema_description:"Give it new MAC addresses."`
}

func restoreBackup(ctx context.Context, c *reader.View, p *plan.Builder, in restoreBackupIn) error {
	if g, err := c.Guest(ctx, string(in.VMID)); err == nil {
		return tool.BadArgument("vmid is taken by %s on %s: choose an unused one.", g, g.Node)
	}
	unique := new(lo.FromPtrOr(in.Unique, true))
	if reader.BackupKind(in.Archive) == reader.VM {
		_, err := p.API.QemuPost(ctx, in.Node, api.QemuPostParams{VMID: in.VMID.Int(), Archive: &in.Archive, Storage: lo.EmptyableToPtr(in.Storage), Unique: unique})
		return err
	}
	// Proxmox would take "local", which seldom holds containers.
	storage, err := storageFor(ctx, c, in.Node, in.Storage, "rootdir")
	if err != nil {
		return err
	}
	_, err = p.API.LXCPost(ctx, in.Node, api.LXCPostParams{VMID: in.VMID.Int(), OSTemplate: in.Archive, Restore: new(true), Storage: &storage, Unique: unique})
	return err
}

type deleteBackupIn struct {
	storageIn
	VolID string `json:"volid" jsonschema_description:"Volume ID of the backup, from list_backups."`
}

func deleteBackup(ctx context.Context, _ *reader.View, p *plan.Builder, in deleteBackupIn) error {
	inStorage := strings.TrimPrefix(in.VolID, in.Storage+":")
	if !strings.HasPrefix(inStorage, "backup/") {
		return tool.BadArgument("volid must be that of a backup on the storage, which starts with %s:backup/.", in.Storage)
	}
	return in.deleteVolume(ctx, p, in.Storage+":"+inStorage)
}

type pruneBackupsIn struct {
	Storage string `json:"storage" jsonschema_description:"Name of the storage."`
	Keep    string `json:"prune_backups" jsonschema:"minLength=1" jsonschema_description:"What to keep of each guest, such as keep-last=3,keep-weekly=4."`
	Type    string `json:"type,omitempty" jsonschema_description:"Only backups of this kind: qemu or lxc."`
	Node    string `json:"node,omitempty" jsonschema_description:"Only on this node. If left out, a local storage is pruned on every node."`
	VMID    vmid   `json:"vmid,omitempty" jsonschema_description:"Only the backups of this guest."`
}

func pruneBackups(ctx context.Context, c *reader.View, p *plan.Builder, in pruneBackupsIn) error {
	params := api.NodeStoragePruneBackupsDeleteParams{PruneBackups: &api.PruneBackups{}, Type: lo.EmptyableToPtr(in.Type), VMID: lo.EmptyableToPtr(in.VMID.Int())}
	if err := params.PruneBackups.UnmarshalText([]byte(in.Keep)); err != nil {
		return tool.BadArgument("prune_backups must read like keep-last=3,keep-weekly=4: %v.", err)
	}
	if in.Storage == "" {
		return tool.BadArgument("storage must name a storage.")
	}
	storages, err := scanIn{Node: in.Node, Storage: in.Storage}.storages(ctx, c, "backup")
	if err != nil {
		return err
	}
	for _, s := range storages {
		if !s.Available {
			p.Note("%s", leftOut(s.ID+" on "+s.Node, errUnavailable))
			continue
		}
		if _, err := p.Step("prune %s on %s", s.ID, s.Node).NodeStoragePruneBackupsDelete(ctx, s.Node, s.ID, params); err != nil {
			return err
		}
	}
	if p.Len() == 0 {
		return fmt.Errorf("%s cannot be pruned: %w", in.Storage, errUnavailable)
	}
	return nil
}
