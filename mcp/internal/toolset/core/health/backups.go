package health

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// backupOverdue lets a weekly job pass.
const backupOverdue = 8 * day

var backupChecks = []Check{
	{"backup-corrupt", Critical, "A guest's newest backup failed its verification",
		"Make a new one with backup_create, and check the backup server's disks.", perStanding(func(_ *facts, s reader.BackupStanding) []string {
			return when(s.Newest.Damaged != "", "%s (%s)", s.Guest.Short(), s.Newest.Damaged)
		})},
	{"backup-failed", Warning, "A guest's last backup failed",
		"Fix the cause, then run backup_create.", perStanding(func(_ *facts, s reader.BackupStanding) []string {
			return when(s.Failure != "", "%s (%s)", s.Guest.Short(), s.Failure)
		})},
	{"backup-job-failed", Warning, "A backup job failed as a whole, and no later run has made up for it",
		"Fix the cause, then run backup_create.", func(f *facts) []string { return text.Each(f.backups.FailedJobs) }},
	{"backup-missing", Warning, "A guest has no backup",
		"Make one with backup_create. backup_report lists them all.", perStanding(func(_ *facts, s reader.BackupStanding) []string {
			return when(s.Newest.Blind == "" && s.Last.IsZero(), "%s", lo.FirstOr(about(s.Guest.Short(), lo.Slice(s.Newest.PassedOver, 0, 1)), s.Guest.Short()))
		})},
	{"backup-stale", Warning, "A guest's newest backup is over 8 days old, or 32 with a monthly job",
		"Make one with backup_create, and see with backup_report why no job does.", perStanding(func(f *facts, s reader.BackupStanding) []string {
			return when(s.Newest.Blind == "" && !s.Last.IsZero() && f.now.Sub(s.Last) > overdue(s), "%s (%s)", s.Guest.Short(), text.Span(f.now.Sub(s.Last)))
		})},
	{"backup-unseen", Warning, "Not all backups can be seen, and no task of the last 8 days backed up this guest",
		"Look at its backups, or make one with backup_create.", unseenBackups},
	{"backup-no-job", Warning, "A guest is in no enabled backup job",
		"Add it to one. A job for all guests or for a pool takes in new ones too.", perStanding(func(f *facts, s reader.BackupStanding) []string {
			return when(f.backups.JobsErr == nil && len(s.Jobs) == 0, "%s", s.Guest.Short())
		})},
	{"backup-job-no-storage", Warning, "A backup job writes to a storage that is gone, disabled or not for backups",
		"Give the job another storage, or enable this one.", perJob(func(f *facts, job proxmoxapi.BackupJob) []string {
			s, exists := f.storageConfigs[job.Storage]
			known := job.Storage != "" && len(f.storageConfigs) > 0 && f.grants.On("/storage/"+job.Storage, "Datastore.Audit")
			return when(known && (!exists || lo.FromPtr(s.Disable) && !f.works(job) || !strings.Contains(s.Content, "backup")), "%s", job.Storage)
		})},
	{"backup-job-unknown-guest", Warning, "A backup job names a guest that does not exist, and ends in an error",
		"Take the VMID out of the job.", perJob(func(f *facts, job proxmoxapi.BackupJob) []string {
			return each(slices.Sorted(maps.Keys(reader.VMIDSet(job.VMID))), func(vmid int64) []string { return when(f.absent[vmid], "%d", vmid) })
		})},
	{"backup-job-disabled", Info, "A backup job is disabled", "Enable or remove it.", func(f *facts) []string {
		return each(f.backups.Jobs, func(job proxmoxapi.BackupJob) []string { return when(!reader.JobEnabled(job), "%s", job.ID) })
	}},
	{"backup-no-retention", Info, "Neither a backup job nor its storage limits how many backups are kept",
		"Set prune-backups on either, unless vzdump.conf does.", perJob(func(f *facts, job proxmoxapi.BackupJob) []string {
			s, exists := f.storageConfigs[job.Storage]
			retention := cmp.Or(job.PruneBackups, s.PruneBackups)
			keepsAll := (retention == nil || lo.FromPtr(retention.KeepAll)) && cmp.Or(job.MaxFiles, s.MaxFiles) == nil
			return when(exists && s.Type != "pbs" && keepsAll, "to %s", job.Storage) // a backup server prunes by itself
		})},
	{"backup-on-same-node", Info, "A guest's newest backup is on a node's own storage, and is lost with that node",
		"Back up to a backup server or a network storage.", func(f *facts) []string {
			return each(f.backups.Guests, func(s reader.BackupStanding) []string {
				return when(s.Newest.Volume != "" && !s.Newest.Storage.Shared, "%s (%s)", s.Guest.Short(), s.Newest.Storage.ID)
			})
		}},
	{"backup-skips-disk", Info, "Backups leave out one of a guest's disks or mounts",
		"If its data matters, set backup=1 on it with guest_update. A bind mount needs a backup of its own.", perGuest(func(_ *facts, g guest) []string {
			inUse := lo.OmitBy(g.config, func(key, _ string) bool { return strings.HasPrefix(key, "unused") })
			return inUse.LeftOutOf(inUse)
		})},
}

func perStanding(find func(*facts, reader.BackupStanding) []string) finder {
	return func(f *facts) []string {
		return each(f.backups.Guests, func(s reader.BackupStanding) []string { return find(f, s) })
	}
}

// perJob looks at each enabled backup job.
func perJob(find func(*facts, proxmoxapi.BackupJob) []string) finder {
	return func(f *facts) []string {
		return each(f.backups.Jobs, func(job proxmoxapi.BackupJob) []string {
			if !reader.JobEnabled(job) {
				return nil
			}
			return about(job.ID, find(f, job))
		})
	}
}

// byDate matches a schedule that names days of the month.
var byDate = lazy.Regexp(`[\d*]-[\d*]|monthly|quarterly|yearly|annually`)

func runsEveryWeek(job *proxmoxapi.BackupJob) bool {
	return !byDate().MatchString(strings.ReplaceAll(job.Schedule, "*-*-*", ""))
}

func overdue(s reader.BackupStanding) time.Duration {
	return lo.Ternary(len(s.Jobs) > 0 && !slices.ContainsFunc(s.Jobs, runsEveryWeek), 32*day, backupOverdue)
}

// works reports whether a job's guests get their backups, as where a script enables its storage for each run.
func (f *facts) works(job proxmoxapi.BackupJob) bool {
	own := lo.Filter(f.backups.Guests, func(s reader.BackupStanding, _ int) bool {
		return slices.ContainsFunc(s.Jobs, func(j *proxmoxapi.BackupJob) bool { return j.ID == job.ID })
	})
	return len(f.backups.FailedJobs) == 0 && len(own) > 0 &&
		lo.EveryBy(own, func(s reader.BackupStanding) bool {
			return s.Failure == "" && s.Last.After(s.Newest.Time) && f.now.Sub(s.Last) < overdue(s)
		})
}

// unseenBackups goes by the tasks, if they are whole. Where the token sees no backup at all, they must show some guest's.
func unseenBackups(f *facts) []string {
	anySeen := slices.ContainsFunc(f.backups.Guests, func(s reader.BackupStanding) bool { return !s.Last.IsZero() })
	return each(f.backups.Guests, func(s reader.BackupStanding) []string {
		telling := s.Newest.Blind != "" && len(f.backups.TaskGaps) == 0 && (anySeen || !s.Newest.Hidden) && overdue(s) == backupOverdue
		return when(telling && f.now.Sub(s.Last) > backupOverdue, "%s", s.Guest.Short())
	})
}
