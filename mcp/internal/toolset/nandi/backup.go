package nandi

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerBackup() {
	offer("backup",
		read("pve_list_backup_jobs", "List backup jobs", "List the scheduled backups.", onCluster((*api.Client).ClusterBackupGet)),
		read("pve_get_backup_job", "Show a backup job", "Show a scheduled backup's guests, storage, schedule and retention.", backupJob),
		listOrExplain("pve_list_backups", "List backups", "List the backups on a storage.", volumes(new("backup")), hiddenBackups),
		planned("pve_run_backup", "Back up guests", "Back up guests of one node now. Older backups stay unless prune is set."+startsTask, runBackup).
			risks(safety.Medium, safety.Destructive).executes(),
		change("pve_create_backup_job", "Schedule a backup", "Schedule backups of guests. Each run prunes older ones by the storage's retention.", createBackupJob).
			risks(safety.Medium, safety.Destructive),
		change("pve_delete_backup_job", "Delete a backup job", "Delete a scheduled backup. The backups that it made stay.", deleteBackupJob).risk(safety.Destructive).gated(),
		planned("pve_restore_qemu_backup", "Restore a VM", "Restore a VM from a backup, and leave it stopped."+startsTask, restoreVM).
			risks(safety.High, safety.Destructive).gated(),
		planned("pve_restore_lxc_backup", "Restore a container", "Restore a container from a backup, and leave it stopped."+startsTask, restoreContainer).
			risks(safety.High, safety.Destructive).gated(),
	)
}

type backupJobIn struct {
	ID string `json:"id" jsonschema_description:"ID of the job, from pve_list_backup_jobs."`
}

func backupJob(ctx context.Context, c *api.Client, in backupJobIn) (api.BackupJob, error) {
	return c.ClusterBackupItemGet(ctx, in.ID)
}

func deleteBackupJob(ctx context.Context, c *api.Client, in backupJobIn) error {
	return c.ClusterBackupItemDelete(ctx, in.ID)
}

func hiddenBackups(ctx context.Context, c *reader.View, in volumesIn, _ []api.StorageVolume) string {
	onStorage, err := c.Privileges(ctx, "/storage/"+in.Storage)
	if err != nil || onStorage.Has("Datastore.Allocate") {
		return ""
	}
	if onGuests, _ := c.Privileges(ctx, "/vms"); onStorage.Has("Datastore.AllocateSpace") && onGuests.Has("VM.Backup") {
		return ""
	}
	return "There may be backups that the token cannot see: that takes Datastore.AllocateSpace on the storage and VM.Backup on the guest. " +
		"The vzdump tasks in pve_list_tasks show which were made."
}

type backupOptions struct {
	VMID tool.List `json:"vmid" jsonschema_description:"ID of a guest, or a comma list of them."`
	Mode *string   `json:"mode,omitempty" jsonschema:"enum=snapshot,enum=suspend,enum=stop" jsonschema_description:"snapshot keeps the guest running, and is Proxmox's default. The others interrupt it."`
}

// guests also splits where Proxmox does, at spaces and semicolons.
func (in backupOptions) guests() ([]string, error) {
	ids := strings.FieldsFunc(string(in.VMID), func(r rune) bool { return strings.ContainsRune(",; ", r) })
	if len(ids) == 0 || slices.ContainsFunc(ids, func(id string) bool { return strings.Trim(id, "0123456789") != "" }) {
		return nil, tool.BadArgument("vmid must be one or more guest IDs, such as 100,101.")
	}
	return ids, nil
}

type runBackupIn struct {
	nodeIn
	backupOptions
	Storage *string `json:"storage,omitempty" jsonschema_description:"Storage to write to. The node's default if left out."`
	Prune   *flag   `json:"prune,omitempty" jsonschema_description:"1 then deletes the older backups that the retention does not keep, which needs approval."`
}

func runBackup(ctx context.Context, c *reader.View, p *plan.Builder, in runBackupIn) error {
	ids, err := in.guests()
	if err != nil {
		return err
	}
	if err := allOn(ctx, c, in.Node, ids); err != nil {
		return err
	}
	return errorOf(p.API.NodeVzdumpPost(ctx, in.Node, api.NodeVzdumpPostParams{
		VMID: new(strings.Join(ids, ",")), Storage: in.Storage, Mode: in.Mode, Remove: new(in.Prune.or(false)),
	}))
}

// allOn refuses guests of other nodes, which Proxmox would skip and still report success.
func allOn(ctx context.Context, c *reader.View, node string, ids []string) error {
	guests, err := c.Resources(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		g, err := c.GuestIn(ctx, guests, id)
		switch {
		case err != nil && c.HiddenGuests(ctx) == "": // a token may back up what it cannot see
			return err
		case err == nil && g.Node != node:
			return fail(codeGuestNotFound, "Back it up with node "+g.Node+".", "%s is on %s, not on %s.", g, g.Node, node)
		}
	}
	return nil
}

type newBackupJobIn struct {
	backupOptions
	Storage  string  `json:"storage" jsonschema_description:"Storage to write to."`
	Schedule string  `json:"schedule" jsonschema_description:"When it runs, such as 02:30 or sat 21:00."`
	ID       *string `json:"id,omitempty" jsonschema_description:"ID for the job. Proxmox makes one up if left out."`
}

func createBackupJob(ctx context.Context, c *api.Client, in newBackupJobIn) error {
	ids, err := in.guests()
	if err != nil {
		return err
	}
	return c.ClusterBackupPost(ctx, api.ClusterBackupPostParams{
		ID: in.ID, VMID: new(strings.Join(ids, ",")), Storage: &in.Storage, Schedule: &in.Schedule, Mode: in.Mode,
	})
}

type restoreIn struct {
	newGuestIn
	Archive string  `json:"archive" jsonschema_description:"Volume ID of the backup, from pve_list_backups."`
	Storage *string `json:"storage,omitempty" jsonschema_description:"Storage for its disks."`
	Force   *flag   `json:"force,omitempty" jsonschema_description:"1 replaces a stopped guest that has this ID, whose disks and snapshots are lost."`
	Unique  *flag   `json:"unique,omitempty" jsonschema_description:"1 gives it new MAC addresses. If left out, 1 where vmid is not that of the backup."`
}

// backedUpGuest finds the VMID in the name of a backup file, or of one on a backup server.
var backedUpGuest = lazy.Regexp(`(?:vzdump-[a-z]+-|backup/(?:vm|ct)/)(\d+)[-/]`)

// unique keeps a copy from taking the addresses of its original.
func (in restoreIn) unique(p *plan.Builder) *bool {
	original := backedUpGuest().FindStringSubmatch(in.Archive)
	unique := in.Unique.or(original != nil && original[1] != strconv.FormatInt(in.VMID, 10))
	if unique {
		p.Note("It gets new MAC addresses. A static IP address stays that of the original.")
	}
	return lo.EmptyableToPtr(unique)
}

func restoreVM(ctx context.Context, _ *reader.View, p *plan.Builder, in restoreIn) error {
	return errorOf(p.API.QemuPost(ctx, in.Node, api.QemuPostParams{
		VMID: in.VMID, Archive: &in.Archive, Storage: in.Storage, Force: in.Force.bool(), Unique: in.unique(p),
	}))
}

func restoreContainer(ctx context.Context, c *reader.View, p *plan.Builder, in restoreIn) error {
	if in.Storage == nil {
		in.Storage = containerStorage(ctx, c, p, in.Node)
	}
	return errorOf(p.API.LXCPost(ctx, in.Node, api.LXCPostParams{
		VMID: in.VMID, OSTemplate: in.Archive, Restore: new(true), Storage: in.Storage, Force: in.Force.bool(), Unique: in.unique(p),
	}))
}
