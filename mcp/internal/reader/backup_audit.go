package reader

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A BackupAudit is how every guest stands with its backups. Templates are left out.
type BackupAudit struct {
	Guests []BackupStanding
	Jobs   []proxmoxapi.BackupJob
	// JobsErr says why a guest without a job may have one after all.
	JobsErr error
	// FailedJobs ended before their first guest, and no later run has made up for that.
	FailedJobs []FailedJob
	// TaskGaps say which backup tasks of the period were not read.
	TaskGaps []string
}

// A BackupStanding joins what the storages, the tasks and the jobs say of one guest.
type BackupStanding struct {
	Guest  Guest
	Newest NewestBackup
	// Last is the time of the newest backup or, where that may be hidden, of the
	// last task that made one. It is zero if neither was found.
	Last time.Time
	// Failure is why the last attempt failed, unless a later one succeeded.
	Failure string
	// Jobs are the enabled jobs that select the guest, and DisabledJobs the others.
	Jobs, DisabledJobs []*proxmoxapi.BackupJob
}

// AuditBackups reads the backups and jobs, and the backup tasks since a time.
func (v *View) AuditBackups(ctx context.Context, r Resources, since time.Time) BackupAudit {
	var audit BackupAudit
	guests := slices.DeleteFunc(slices.Clone(r.Guests), func(g Guest) bool { return g.Template })
	grants, err := v.Grants(ctx)
	var newest map[int64]NewestBackup
	Together(
		func() { newest = v.Facts().newestBackups(ctx, r, grants, guests, err) },
		func() { audit.Jobs, audit.JobsErr = v.API.ClusterBackupGet(ctx) },
	)
	blind := slices.ContainsFunc(guests, func(g Guest) bool { return newest[g.VMID].Blind != "" })
	var runs map[int64]backupRuns
	runs, audit.FailedJobs, audit.TaskGaps = v.backupRuns(ctx, r.Nodes, grants, since, blind)
	audit.FailedJobs = slices.DeleteFunc(audit.FailedJobs, func(job FailedJob) bool { return job.madeGood(guests, newest) })

	for _, g := range guests {
		s, run := BackupStanding{Guest: g, Newest: newest[g.VMID], Last: newest[g.VMID].Time}, runs[g.VMID]
		if s.Newest.Blind != "" && run.succeeded.After(s.Last) {
			s.Last = run.succeeded
		}
		if run.failed.After(s.Newest.Time) && run.failed.After(run.succeeded) {
			s.Failure = run.cause
		}
		audit.Guests = append(audit.Guests, s)
	}
	for i := range audit.Jobs {
		job := &audit.Jobs[i]
		if job.Pool != "" && JobEnabled(*job) && !grants.On("/pool/"+job.Pool, "Pool.Audit") {
			audit.JobsErr = errors.New("the members of pool " + job.Pool + " are hidden without Pool.Audit")
		}
		audit.assign(job)
	}
	return audit
}

// assign gives a job to the guests that it selects. Proxmox's own list of
// guests without a job is no help, as it counts disabled jobs.
func (a *BackupAudit) assign(job *proxmoxapi.BackupJob) {
	listed, excluded := VMIDSet(job.VMID), VMIDSet(job.Exclude)
	selects := func(g Guest) bool {
		switch {
		case job.Node != "" && job.Node != g.Node:
			return false
		case job.Pool != "":
			return g.Pool == job.Pool
		case len(listed) > 0:
			return listed[g.VMID]
		}
		return lo.FromPtr(job.All) && !excluded[g.VMID]
	}
	for i := range a.Guests {
		switch s := &a.Guests[i]; {
		case !selects(s.Guest):
		case JobEnabled(*job):
			s.Jobs = append(s.Jobs, job)
		default:
			s.DisabledJobs = append(s.DisabledJobs, job)
		}
	}
}

// JobEnabled reports whether a backup job runs, as one does unless it says otherwise.
func JobEnabled(job proxmoxapi.BackupJob) bool { return job.Enabled == nil || *job.Enabled }

// VMIDSet reads one of a job's lists of guests.
func VMIDSet(list string) map[int64]bool {
	set := map[int64]bool{}
	for word := range strings.FieldsFuncSeq(list, func(r rune) bool { return r < '0' || r > '9' }) {
		if vmid, err := strconv.ParseInt(word, 10, 64); err == nil {
			set[vmid] = true
		}
	}
	return set
}

// Unproven counts the guests whose newest backup is theirs by its VMID and notes alone.
func (a BackupAudit) Unproven() int {
	return lo.CountBy(a.Guests, func(s BackupStanding) bool { return s.Newest.Unproven })
}
