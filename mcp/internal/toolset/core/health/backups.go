package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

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
			return when(s.Newest.Corrupt, "%s (%s)", label(s.Guest), s.Newest.Volume)
		})},
	{"backup-failed", Warning, "A guest's last backup failed",
		"Mend the cause, then run backup_create.", perStanding(func(_ *facts, s reader.BackupStanding) []string {
			return when(s.Failure != "", "%s (%s)", label(s.Guest), s.Failure)
		})},
	{"backup-missing", Warning, "A guest has no backup",
		"Make one with backup_create. backup_report lists them all.", perStanding(func(_ *facts, s reader.BackupStanding) []string {
			return when(s.Newest.Blind == "" && s.Last.IsZero(), "%s", label(s.Guest))
		})},
	{"backup-stale", Warning, "A guest's newest backup is over 8 days old, or 32 with a monthly job",
		"Make one with backup_create, and see with backup_report why no job does.", perStanding(func(f *facts, s reader.BackupStanding) []string {
			limit := backupOverdue
			if len(s.Jobs) > 0 && !slices.ContainsFunc(s.Jobs, runsEveryWeek) {
				limit = 32 * day
			}
			return when(s.Newest.Blind == "" && !s.Last.IsZero() && f.now.Sub(s.Last) > limit, "%s (%s)", label(s.Guest), text.Span(f.now.Sub(s.Last)))
		})},
	{"backup-no-job", Warning, "A guest is in no enabled backup job",
		"Add it to one. A job for all guests or for a pool takes in new ones too.", perStanding(func(f *facts, s reader.BackupStanding) []string {
			return when(f.backups.JobsErr == nil && len(s.Jobs) == 0, "%s", label(s.Guest))
		})},
	{"backup-job-no-storage", Warning, "A backup job writes to a storage that is gone, disabled or not for backups",
		"Give the job another storage, or enable this one.", perJob(func(f *facts, job proxmoxapi.BackupJob) []string {
			s, exists := f.storageConfigs[job.Storage]
			known := job.Storage != "" && len(f.storageConfigs) > 0 && f.grants.On("/storage/"+job.Storage, "Datastore.Audit")
			return when(known && (!exists || lo.FromPtr(s.Disable) || !strings.Contains(s.Content, "backup")), "%s", job.Storage)
		})},
	{"backup-job-unknown-guest", Warning, "A backup job names a guest that does not exist, and ends in an error",
		"Take the VMID out of the job.", perJob(func(f *facts, job proxmoxapi.BackupJob) []string {
			return each(slices.Sorted(maps.Keys(reader.VMIDSet(job.VMID))), func(vmid int64) []string {
				_, exists := f.byVMID[vmid]
				return when(!exists && f.grants.On(fmt.Sprint("/vms/", vmid), "VM.Audit"), "%d", vmid)
			})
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
			local := map[string]bool{}
			for _, s := range f.Storages {
				local[s.ID] = !s.Shared
			}
			return each(f.backups.Guests, func(s reader.BackupStanding) []string {
				storage, _, _ := strings.Cut(s.Newest.Volume, ":")
				return when(local[storage], "%s (%s)", label(s.Guest), storage)
			})
		}},
	{"backup-skips-disk", Info, "Backups leave out one of a guest's disks",
		"Set backup=1 on it with guest_update, if its data matters.", perGuest(func(_ *facts, g guest) []string {
			return each(g.config.Disks(), func(d reader.Disk) []string {
				// A VM's disk is in unless it says otherwise, and a container's mount point is out.
				included := !strings.HasPrefix(d.Key, "mp")
				if set := g.disk(d).Backup; set != nil {
					included = *set
				}
				return when(!included, "%s", d.Key)
			})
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
