package mcps

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerBackupJobs() {
	offer("backup",
		read("list_backup_jobs", "Backup jobs", "List the scheduled backup jobs.", onCluster((*api.Client).ClusterBackupGet)),
		read("get_backup_job", "Backup job", "Show a scheduled backup job.", func(ctx context.Context, c *api.Client, in backupJobRef) (api.BackupJob, error) {
			return c.ClusterBackupItemGet(ctx, in.ID)
		}),
		read("get_backup_job_included", "Guests of backup job", "Show the guests that a backup job covers, and which of their volumes it includes.",
			func(ctx context.Context, c *api.Client, in backupJobRef) (api.ClusterBackupIncludedVolumesGetResult, error) {
				return c.ClusterBackupIncludedVolumesGet(ctx, in.ID)
			}),
		act("create_backup_job", "Create backup job", "Schedule backups of the guests that vmid, all or pool selects. A job that prunes or interrupts guests needs approval.", createBackupJob).
			risks(safety.Medium, safety.Destructive),
		planned("update_backup_job", "Update backup job", "Change a scheduled backup job. Settings that are left out stay.", updateBackupJob).
			risks(safety.Medium, safety.Destructive),
		act("delete_backup_job", "Delete backup job", "Delete a scheduled backup job. The backups that it made stay.",
			func(ctx context.Context, c *api.Client, in backupJobRef) error {
				return c.ClusterBackupItemDelete(ctx, in.ID)
			}).risk(safety.Destructive).gated(),
		planned("run_backup_job", "Run backup job", "Run a backup job now with its own settings, one node after another. A run that prunes or interrupts guests needs approval.", runBackupJob).
			risks(safety.Medium, safety.Destructive).executes(),
	)
}

type backupJobRef struct {
	ID string `json:"id" jsonschema_description:"ID of the backup job."`
}

// backupJobGuests selects a job's guests.
type backupJobGuests struct {
	VMID    tool.List `json:"vmid,omitempty" jsonschema_description:"Comma list of VMIDs, or all."`
	All     *bool     `json:"all,omitempty" jsonschema_description:"Back up every guest."`
	Exclude tool.List `json:"exclude,omitempty" jsonschema_description:"Comma list of VMIDs to leave out of all."`
	Pool    string    `json:"pool,omitempty" jsonschema_description:"Back up the guests of this pool."`
}

type pruning struct {
	Remove *bool `json:"remove,omitempty" jsonschema_description:"False deletes no older backup, and a run then fails once the retention is full."`
}

type backupJobSettings struct {
	backupJobGuests
	NotificationMode string  `json:"notification_mode,omitempty" jsonschema:"enum=notification-system,enum=auto,enum=legacy-sendmail" jsonschema_description:"How results are reported."`
	MailNotification string  `json:"mailnotification,omitempty" jsonschema:"enum=always,enum=failure" jsonschema_description:"When to send mail."`
	Mailto           *string `json:"mailto,omitempty" jsonschema_description:"Comma list of addresses or users."`
	PruneBackups     string  `json:"prune_backups,omitempty" jsonschema_description:"Retention, such as keep-last=3,keep-weekly=4. By default the storage's."`
	pruning
	NextRun *string `json:"next_run,omitempty" jsonschema_description:"Refused: the next run follows from schedule."`
}

type createBackupJobIn struct {
	ID       slug   `json:"id" jsonschema_description:"ID of the new job."`
	Schedule string `json:"schedule" jsonschema_description:"Calendar event, such as 02:30 or sat 22:00."`
	Storage  string `json:"storage" jsonschema_description:"Storage for the backups."`
	backupJobSettings
	Mode     string  `json:"mode,omitempty" jsonschema:"enum=snapshot,enum=suspend,enum=stop,default=snapshot" jsonschema_description:"Only snapshot leaves guests running."`
	Compress string  `json:"compress,omitempty" jsonschema:"enum=0,enum=gzip,enum=lz4,enum=zstd,default=zstd" jsonschema_description:"0 is none. Proxmox has no lz4."`
	Enabled  *bool   `json:"enabled,omitempty" jsonschema:"default=true" jsonschema_description:"Whether the job runs."`
	Notes    *string `json:"notes,omitempty" jsonschema:"maxLength=1024" jsonschema_description:"Template for each backup's notes, such as {{guestname}}."`
	BWLimit  *int64  `json:"bwlimit,omitempty" jsonschema:"minimum=0" jsonschema_description:"Limit in KiB/s."`
	IONice   *int64  `json:"ionice,omitempty" jsonschema:"minimum=0,maximum=8" jsonschema_description:"I/O priority, from 0 (highest) to 8 (idle)."`
	LockWait *int64  `json:"lockwait,omitempty" jsonschema:"minimum=0" jsonschema_description:"Minutes to wait for another backup."`
	StopWait *int64  `json:"stopwait,omitempty" jsonschema:"minimum=0" jsonschema_description:"Minutes to wait for a guest to stop."`
	MaxFiles *int64  `json:"maxfiles,omitempty" jsonschema:"minimum=1" jsonschema_description:"Short for prune_backups keep-last=N."`
	remark
}

type updateBackupJobIn struct {
	backupJobRef
	Schedule string `json:"schedule,omitempty" jsonschema_description:"Calendar event, such as 02:30 or sat 22:00."`
	Storage  string `json:"storage,omitempty" jsonschema_description:"Storage for the backups."`
	backupJobSettings
	Mode     string  `json:"mode,omitempty" jsonschema:"enum=snapshot,enum=suspend,enum=stop" jsonschema_description:"Only snapshot leaves guests running."`
	Compress string  `json:"compress,omitempty" jsonschema:"enum=0,enum=gzip,enum=lz4,enum=zstd" jsonschema_description:"0 is none. Proxmox has no lz4."`
	Enabled  *bool   `json:"enabled,omitempty" jsonschema_description:"Whether the job runs."`
	Notes    *string `json:"notes,omitempty" jsonschema_description:"Template for each backup's notes, such as {{guestname}}."`
	BWLimit  *int64  `json:"bwlimit,omitempty" jsonschema_description:"Limit in KiB/s."`
	IONice   *int64  `json:"ionice,omitempty" jsonschema_description:"I/O priority, from 0 (highest) to 8 (idle)."`
	LockWait *int64  `json:"lockwait,omitempty" jsonschema_description:"Minutes to wait for another backup."`
	StopWait *int64  `json:"stopwait,omitempty" jsonschema_description:"Minutes to wait for a guest to stop."`
	MaxFiles *int64  `json:"maxfiles,omitempty" jsonschema_description:"Short for prune_backups keep-last=N. 0 keeps all."`
	Comment  *string `json:"comment,omitempty" jsonschema_description:"Free text."`
	removals
}

type runBackupJobIn struct {
	backupJobRef
	pruning
}

// settle refuses the mixtures of which Proxmox would silently ignore a part.
func (in *backupJobGuests) settle() error {
	if strings.EqualFold(string(in.VMID), "all") {
		in.VMID, in.All = "", new(true)
	}
	everyGuest := lo.FromPtr(in.All) || in.Exclude != ""
	if in.VMID != "" && in.Pool != "" || everyGuest && (in.VMID != "" || in.Pool != "") {
		return tool.BadArgument("give only one of vmid, pool and all. exclude goes with all.")
	}
	return nil
}

// check returns the job's retention, if it is given one.
func (in *backupJobSettings) check(compress string, maxFiles *int64) (*api.PruneBackups, error) {
	switch {
	case in.NextRun != nil:
		return nil, noEquivalent("next_run", "it follows from schedule, and run_backup_job runs a job now")
	case compress == "lz4":
		return nil, noEquivalent("compress lz4", "use zstd or gzip")
	}
	if err := in.settle(); err != nil {
		return nil, err
	}
	return retentionOf(in.PruneBackups, maxFiles)
}

// retentionOf turns maxfiles, which Proxmox VE 9 ignores or refuses, into its successor.
func retentionOf(rules string, maxFiles *int64) (*api.PruneBackups, error) {
	switch {
	case rules == "" && maxFiles == nil:
		return nil, nil
	case rules != "" && maxFiles != nil:
		return nil, tool.BadArgument("give prune_backups or maxfiles, not both: maxfiles is short for keep-last.")
	case maxFiles != nil && *maxFiles == 0:
		return &api.PruneBackups{KeepAll: new(true)}, nil
	case maxFiles != nil:
		return &api.PruneBackups{KeepLast: maxFiles}, nil
	}
	var retention api.PruneBackups
	if err := retention.UnmarshalText([]byte(rules)); err != nil || len(retention.Extra) > 0 {
		return nil, tool.BadArgument("prune_backups takes keep-all=1, or counts for keep-last, keep-hourly, keep-daily, keep-weekly, keep-monthly and keep-yearly, as in keep-last=3,keep-weekly=4.")
	}
	return &retention, nil
}

func createBackupJob(ctx context.Context, c *api.Client, in createBackupJobIn) error {
	retention, err := in.check(in.Compress, in.MaxFiles)
	if err != nil {
		return err
	}
	if in.VMID == "" && in.Pool == "" && in.Exclude == "" && !lo.FromPtr(in.All) {
		return tool.BadArgument("say which guests to back up, with vmid, pool or all.")
	}
	return c.ClusterBackupPost(ctx, api.ClusterBackupPostParams{
		ID: new(string(in.ID)), Schedule: &in.Schedule, Storage: &in.Storage, Enabled: new(lo.FromPtrOr(in.Enabled, true)), Comment: in.Comment,
		VMID: commaList(in.VMID.Items()), All: in.All, Exclude: commaList(in.Exclude.Items()), Pool: lo.EmptyableToPtr(in.Pool),
		Mode: new(cmp.Or(in.Mode, "snapshot")), Compress: new(cmp.Or(in.Compress, "zstd")), NotesTemplate: in.Notes,
		NotificationMode: lo.EmptyableToPtr(in.NotificationMode), MailNotification: lo.EmptyableToPtr(in.MailNotification), Mailto: in.Mailto,
		PruneBackups: retention, Remove: in.Remove, BWLimit: in.BWLimit, IONice: in.IONice, LockWait: in.LockWait, StopWait: in.StopWait,
	})
}

func updateBackupJob(ctx context.Context, c *reader.View, p *plan.Builder, in updateBackupJobIn) error {
	retention, err := in.check(in.Compress, in.MaxFiles)
	if err != nil {
		return err
	}
	job, err := c.API.ClusterBackupItemGet(ctx, in.ID)
	if err != nil {
		return err
	}
	if in.Exclude != "" && !lo.FromPtrOr(in.All, lo.FromPtr(job.All)) {
		return tool.BadArgument("exclude is for a job that backs up all guests: set all too, or change vmid.")
	}
	names := map[string]string{"notes": "notes-template"}
	if job.MaxFiles == nil {
		names["maxfiles"] = "prune-backups"
	}
	params := api.ClusterBackupItemPutParams{
		Schedule: lo.EmptyableToPtr(in.Schedule), Storage: lo.EmptyableToPtr(in.Storage), Enabled: in.Enabled, Comment: in.Comment, Delete: in.renamed(names).dashed(),
		VMID: commaList(in.VMID.Items()), All: in.All, Exclude: commaList(in.Exclude.Items()), Pool: lo.EmptyableToPtr(in.Pool),
		Mode: lo.EmptyableToPtr(in.Mode), Compress: lo.EmptyableToPtr(in.Compress), NotesTemplate: in.Notes,
		NotificationMode: lo.EmptyableToPtr(in.NotificationMode), MailNotification: lo.EmptyableToPtr(in.MailNotification), Mailto: in.Mailto,
		PruneBackups: retention, Remove: in.Remove, BWLimit: in.BWLimit, IONice: in.IONice, LockWait: in.LockWait, StopWait: in.StopWait,
	}
	if err := someSetting(params); err != nil {
		return err
	}
	// Proxmox looks for what this requires in the request, and not in the job.
	if params.NotesTemplate != nil {
		params.Storage = cmp.Or(params.Storage, lo.EmptyableToPtr(job.Storage))
	}
	return p.API.ClusterBackupItemPut(ctx, in.ID, params)
}

// runBackupJob starts a backup on each node that has guests of the job, since
// Proxmox has no call that runs one.
func runBackupJob(ctx context.Context, c *reader.View, p *plan.Builder, in runBackupJobIn) error {
	job, err := c.API.ClusterBackupItemGet(ctx, in.ID)
	if err != nil {
		return err
	}
	byNode, skipped, err := guestsOfJob(ctx, c, in.ID)
	if err != nil {
		return err
	}
	if len(byNode) == 0 {
		return fmt.Errorf("backup job %s covers no guest on an online node: see get_backup_job_included", in.ID)
	}
	if len(skipped) > 0 {
		p.Note("Not backed up, being absent, hidden or on an offline node: %s.", text.Some(skipped, 20))
	}
	params := backupOfJob(job)
	params.Remove = cmp.Or(in.Remove, job.Remove)
	for _, node := range slices.Sorted(maps.Keys(byNode)) {
		params.VMID = commaList(byNode[node])
		if _, err := p.Step("Back up on %s", node).NodeVzdumpPost(ctx, node, params); err != nil {
			return err
		}
	}
	return nil
}

func guestsOfJob(ctx context.Context, c *reader.View, id string) (byNode map[string][]string, skipped []string, err error) {
	included, err := c.API.ClusterBackupIncludedVolumesGet(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	guests, err := c.Guests(ctx)
	nodeOf := map[int64]string{}
	for _, g := range guests {
		if !g.Offline {
			nodeOf[g.VMID] = g.Node
		}
	}
	slices.SortFunc(included.Children, func(a, b api.BackupGuest) int { return cmp.Compare(lo.FromPtr(a.ID), lo.FromPtr(b.ID)) })
	byNode = map[string][]string{}
	for _, g := range included.Children {
		if node, ok := nodeOf[lo.FromPtr(g.ID)]; ok {
			byNode[node] = append(byNode[node], numeral(g.ID))
		} else {
			skipped = append(skipped, numeral(g.ID))
		}
	}
	return byNode, skipped, err
}

// backupOfJob returns all of a job but its schedule and its guests.
func backupOfJob(job api.BackupJob) api.NodeVzdumpPostParams {
	return api.NodeVzdumpPostParams{
		Storage: lo.EmptyableToPtr(job.Storage), DumpDir: lo.EmptyableToPtr(job.DumpDir), TmpDir: lo.EmptyableToPtr(job.TmpDir), Script: lo.EmptyableToPtr(job.Script),
		Mode: lo.EmptyableToPtr(job.Mode), Compress: lo.EmptyableToPtr(job.Compress), Pigz: job.Pigz, Zstd: job.Zstd, NotesTemplate: lo.EmptyableToPtr(job.NotesTemplate),
		ExcludePath: job.ExcludePath, StdExcludes: job.StdExcludes, PBSChangeDetectionMode: lo.EmptyableToPtr(job.PBSChangeDetectionMode),
		PruneBackups: job.PruneBackups, MaxFiles: job.MaxFiles, Protected: job.Protected,
		Fleecing: job.Fleecing, Performance: job.Performance, BWLimit: job.BWLimit, IONice: job.IONice,
		LockWait: job.LockWait, StopWait: job.StopWait, Stop: job.Stop, Quiet: job.Quiet,
		NotificationMode: lo.EmptyableToPtr(job.NotificationMode), MailNotification: lo.EmptyableToPtr(job.MailNotification), Mailto: lo.EmptyableToPtr(job.Mailto),
		NotificationPolicy: lo.EmptyableToPtr(job.NotificationPolicy), NotificationTarget: lo.EmptyableToPtr(job.NotificationTarget), // a job on 8 may have them
	}
}
