package core

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/drill"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

func init() {
	offer(tool.Custom("backup_report", "Which guests lack a recent backup or a backup job, or failed their last backup, worst first.", backupReport).
		Titled("Backup report").Reaching(tool.Each, spec.PBS).In("backup"))
}

type backupReportIn struct {
	MaxAge tool.Span `json:"max_age,omitempty" jsonschema_description:"What counts as recent, 2d by default."`
	tool.Page
}

func backupReport(ctx context.Context, call *tool.Call, in backupReportIn) (tool.Result, error) {
	c := call.View
	maxAge, err := in.MaxAge.Duration("2d")
	if err != nil {
		return tool.Result{}, err
	}
	if c.Product == spec.PBS {
		return backupServerReport(ctx, c, maxAge, in.Page)
	}
	r, hidden, err := c.ResourcesAndHidden(ctx)
	if err != nil {
		return tool.Result{}, err
	}
	// Tasks count from their start, and a week more shows how late a guest is.
	cutoff := time.Now().Add(-maxAge)
	report := backupFindings{BackupAudit: c.AuditBackups(ctx, r, cutoff.AddDate(0, 0, -7)), cutoff: cutoff}
	if len(report.Guests) == 0 {
		return tool.Result{Text: cmp.Or(hidden, "There are no guests to back up.")}, nil
	}

	var d text.Doc
	d.Line("%s", report.headline(text.Span(maxAge)))
	report.caveats(&d)
	if hidden != "" {
		d.Line("%s", hidden)
	}
	if rows := report.rows(); len(rows) > 0 {
		d.Line("")
		if err := in.Table(&d, []string{"VMID", "NAME", "STATUS", "BACKUP", "JOB", "PROBLEM"}, rows, 50); err != nil {
			return tool.Result{}, err
		}
	}
	if len(report.Jobs) > 0 {
		d.Section("Jobs: %s.", text.Some(backupJobWords(report.Jobs), 8))
	}
	writeProofs(ctx, &d, call, lo.Map(report.Guests, func(s reader.BackupStanding, _ int) reader.Guest { return s.Guest }))
	return tool.Result{Text: d.String()}, nil
}

// writeProofs says when each guest's backup was last tested. Failures come first, and then the oldest tests.
func writeProofs(ctx context.Context, d *text.Doc, call *tool.Call, guests []reader.Guest) {
	proofs, err := drill.Proofs(ctx, call, guests)
	tested := lo.Filter(guests, func(g reader.Guest, _ int) bool { return lo.HasKey(proofs, g.VMID) })
	slices.SortStableFunc(tested, func(a, b reader.Guest) int {
		return cmp.Or(lo.Ternary(proofs[a.VMID].Passed, 1, 0)-lo.Ternary(proofs[b.VMID].Passed, 1, 0), proofs[a.VMID].At.Compare(proofs[b.VMID].At))
	})
	for _, alike := range lo.Slice(lo.PartitionBy(tested, func(g reader.Guest) drill.Proof { return proofs[g.VMID] }), 0, 20) {
		proof := proofs[alike[0].VMID]
		d.Line("Tested %s, %s: %s.", text.Ago(proof.At), proof.Verdict, text.Some(lo.Map(alike, func(g reader.Guest, _ int) string { return g.Short() }), 20))
	}
	if err != nil {
		d.Line("Which backups were tested is %s.", reader.Unread(err))
	} else if len(tested) < len(guests) {
		d.Line("Not proven by backup_test in the last year: %s.", text.Count(len(guests)-len(tested), "guest"))
	}
}

type backupFindings struct {
	reader.BackupAudit
	cutoff time.Time
}

func (f backupFindings) late(s reader.BackupStanding) bool { return s.Last.Before(f.cutoff) }

func (f backupFindings) jobless(s reader.BackupStanding) bool {
	return len(s.Jobs) == 0 && f.JobsErr == nil
}

func backupProblem(s reader.BackupStanding) string {
	switch {
	case s.Failure != "":
		return "last attempt failed: " + text.Shorten(s.Failure, 100)
	case s.Newest.Damaged != "":
		return "newest backup failed verification"
	}
	return ""
}

// backupRemark says what a backup lacks, or else why a newer one does not count.
func backupRemark(b reader.NewestBackup) string {
	if len(b.Lacks) > 0 {
		return "without " + text.Some(b.Lacks, 3)
	}
	return lo.FirstOrEmpty(b.PassedOver)
}

func (f backupFindings) headline(period string) string {
	var missing, unseen, failed, jobless int
	for _, s := range f.Guests {
		if f.late(s) && s.Newest.Blind == "" {
			missing++
		} else if f.late(s) {
			unseen++
		}
		if backupProblem(s) != "" {
			failed++
		}
		if f.jobless(s) {
			jobless++
		}
	}
	parts := []string{fmt.Sprintf("%d backed up in the last %s", len(f.Guests)-missing-unseen, period)}
	add := func(n int, words string) {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", words))
		}
	}
	add(missing, "without a recent backup")
	add(unseen, "with no sign of a recent backup")
	add(failed, "whose last backup failed")
	add(jobless, "in no enabled job")
	line := fmt.Sprintf("%s, templates aside: %s.", text.Count(len(f.Guests), "guest"), strings.Join(parts, ", "))
	for _, job := range f.FailedJobs {
		line += fmt.Sprintf(" A backup job FAILED as a whole %s.", job)
	}
	return line
}

func (f backupFindings) caveats(d *text.Doc) {
	if i := slices.IndexFunc(f.Guests, func(s reader.BackupStanding) bool { return s.Newest.Blind != "" }); i >= 0 {
		d.Line("Not all backups are visible (%s), so this rests on backup tasks too. A guest with none seen may still have one.", f.Guests[i].Newest.Blind)
	}
	if n := f.Unproven(); n > 0 {
		d.Line("The backups of %s were not opened, and count by their VMID and notes alone.", text.Count(n, "guest"))
	}
	if len(f.TaskGaps) > 0 {
		d.Line("Backup tasks not read in full: %s.", strings.Join(f.TaskGaps, ", "))
	}
	if f.JobsErr != nil {
		d.Line("Job coverage is %s.", reader.Unread(f.JobsErr))
	}
}

// rows lists the guests that need a look: the late ones, oldest first, then the
// failed, then those that lack a job, then those whose backup lacks a disk.
func (f backupFindings) rows() [][]string {
	const fine = 4
	rank := func(s reader.BackupStanding) int {
		return slices.Index([]bool{f.late(s), backupProblem(s) != "", f.jobless(s), len(s.Newest.Lacks) > 0, true}, true)
	}
	troubled := slices.DeleteFunc(slices.Clone(f.Guests), func(s reader.BackupStanding) bool { return rank(s) == fine })
	slices.SortStableFunc(troubled, func(a, b reader.BackupStanding) int {
		return cmp.Or(rank(a)-rank(b), a.Last.Compare(b.Last), cmp.Compare(a.Guest.Status, b.Guest.Status)) // running before stopped
	})
	var rows [][]string
	for _, s := range troubled {
		last := text.Ago(s.Last)
		if s.Last.IsZero() {
			if last = "none"; s.Newest.Blind != "" {
				last = "none seen"
			}
		}
		rows = append(rows, []string{fmt.Sprint(s.Guest.VMID), s.Guest.Name, s.Guest.Status, last, f.job(s), cmp.Or(backupProblem(s), backupRemark(s.Newest))})
	}
	return rows
}

func (f backupFindings) job(s reader.BackupStanding) string {
	switch {
	case len(s.Jobs) > 0:
		return s.Jobs[0].ID
	case f.JobsErr != nil:
		return text.Unknown
	case len(s.DisabledJobs) > 0:
		return s.DisabledJobs[0].ID + " (disabled)"
	}
	return "none"
}

func backupJobWords(jobs []proxmoxapi.BackupJob) []string {
	var words []string
	for _, job := range jobs {
		state := "disabled"
		if reader.JobEnabled(job) {
			state = cmp.Or(job.Schedule, job.StartTime) + " to " + cmp.Or(job.Storage, job.DumpDir, "the default storage")
		}
		words = append(words, fmt.Sprintf("%s (%s)", job.ID, state))
	}
	return words
}
