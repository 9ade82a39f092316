package health

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

var backupServerChecks = []Check{
	{"datastore-down", Critical, "A datastore does not answer", "On the Backup Server, check that its disk is mounted, and read the system log.",
		perDatastore(func(_ *facts, d *reader.Datastore) []string { return lo.Compact([]string{d.Down}) })},
	{"datastore-full", Critical, "A datastore is over 95% full", "Prune, then collect garbage, which alone frees space, or add disks.",
		perDatastore(func(_ *facts, d *reader.Datastore) []string {
			return when(reader.Fraction(d.Used, d.Total) > 0.95, "%s", usage(d.Used, d.Total))
		})},
	{"datastore-corrupt", Critical, "Backups failed their verification", "Check the datastore's disks, and back those guests up again.",
		perDatastore(func(_ *facts, d *reader.Datastore) []string {
			return append(each(d.Groups, func(g reader.BackupGroup) []string {
				return when(g.Verified("failed") > 0, "%d of %d of %s", g.Verified("failed"), len(g.Snapshots), g.Name)
			}), when(d.BadChunks > 0, "%s", text.Count(int(d.BadChunks), "bad chunk"))...)
		})},
	{"datastore-filling", Warning, "A datastore is over 85% full, or will be full within 30 days", "Keep fewer backups, or add disks.",
		perDatastore(func(f *facts, d *reader.Datastore) []string {
			share, soon := reader.Fraction(d.Used, d.Total), !d.FullBy.IsZero() && d.FullBy.Sub(f.now) < 30*day
			return when(share <= 0.95 && (share > 0.85 || soon), "%s%s", usage(d.Used, d.Total), lo.Ternary(soon, ", full in "+text.Span(d.FullBy.Sub(f.now)), ""))
		})},
	{"datastore-job-failed", Warning, "A verify, sync or prune job or a garbage collection failed", "Read the log of its last task, fix the cause, and run it again.",
		perServerJob(func(_ *facts, j reader.ServerJob) []string { return when(j.Failed(), "%s", j.LastRun()) })},
	{"datastore-job-overdue", Warning, "A job is more than a day late", "Check that proxmox-backup-proxy runs, and that no task holds the datastore.",
		perServerJob(func(f *facts, j reader.ServerJob) []string {
			due := time.Unix(lo.FromPtr(j.Next), 0)
			return when(j.Next != nil && f.now.Sub(due) > day, "due %s, last run: %s", text.Ago(due), j.LastRun())
		})},
	{"datastore-no-gc", Warning, "Garbage collection has no schedule, so pruning frees no space", "Give it one, under the datastore's Prune & GC Jobs.",
		func(f *facts) []string {
			return each(f.server.Jobs, func(j reader.ServerJob) []string {
				return when(j.Kind == reader.GarbageCollection && j.Schedule == "", "%s", j.Store)
			})
		}},
	{"datastore-unverified", Warning, "Backups were never verified, and no verify job is scheduled", "Add one, under the datastore's Verify Jobs.",
		perDatastore(func(f *facts, d *reader.Datastore) []string {
			never := lo.SumBy(d.Groups, func(g reader.BackupGroup) int { return g.Verified("") })
			unread := slices.ContainsFunc(f.server.Gaps, func(g reader.Gap) bool { return strings.HasPrefix(g.What, reader.Verification) })
			return when(d.Audited && !unread && never > 0 && !slices.ContainsFunc(f.server.Jobs, func(j reader.ServerJob) bool {
				return j.Kind == reader.Verification && j.Store == d.Name && j.Schedule != ""
			}), "%s", text.Count(never, "backup"))
		})},
	{"datastore-paused", Info, "A datastore takes no backups now", "End its maintenance mode, or mount it, if that is not intended.",
		perDatastore(func(_ *facts, d *reader.Datastore) []string { return lo.Compact([]string{d.Paused}) })},
}

func gatherBackupServer(ctx context.Context, c *reader.View) (*facts, error) {
	server, err := c.BackupServer(ctx)
	if err != nil {
		return nil, err
	}
	f := &facts{gaps: &gaps{}, now: time.Now(), server: *server}
	for _, gap := range server.Gaps {
		f.gaps.failed(gap.What, gap.Where, gap.Err)
	}
	return f, nil
}

func perDatastore(find func(*facts, *reader.Datastore) []string) finder {
	return func(f *facts) []string {
		return each(f.server.Datastores, func(d *reader.Datastore) []string { return about(d.Name, find(f, d)) })
	}
}

func perServerJob(find func(*facts, reader.ServerJob) []string) finder {
	return func(f *facts) []string {
		return each(f.server.Jobs, func(j reader.ServerJob) []string { return about(j.String(), find(f, j)) })
	}
}
