package reader

import (
	"cmp"
	"context"
	"slices"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

const (
	mostFailureLogs = 48     // in one call
	failureLogTail  = 40     // lines
	backupLogLines  = 50_000 // a job reports on each guest as it goes, so its end is not enough
)

// A GuestFailure is why a backup job failed for one guest.
type GuestFailure struct {
	VMID  int64
	Cause string
}

// findCauses reads the logs of the first failures and warnings, and returns how many it left
// unread. A repeated failure is read once, but a backup job's status is the
// same whatever went wrong.
func (v *View) findCauses(ctx context.Context, tasks []TaskRecord) (unread int) {
	type failure struct{ node, kind, id, status string }
	var reads []*TaskRecord
	first, repeats := map[failure]*TaskRecord{}, map[*TaskRecord]*TaskRecord{}
	// Failures come first, so that warnings cannot crowd them out.
	for _, t := range slices.SortedStableFunc(slices.Values(lo.ToSlicePtr(tasks)), func(a, b *TaskRecord) int { return cmp.Compare(a.State, b.State) }) {
		switch key := (failure{t.Node, t.Type, t.ID, t.ExitStatus}); {
		case t.State != TaskFailed && t.State != TaskWarned:
		case first[key] != nil && !t.IsBackupJob():
			repeats[t] = first[key]
		case len(reads) < mostFailureLogs:
			first[key], reads = t, append(reads, t)
		default:
			unread++
		}
	}
	for _, answer := range Each(ctx, reads, v.findCause) {
		if answer.Err != nil {
			unread++
		}
	}
	for t, like := range repeats {
		t.Cause, t.Warned = like.Cause, like.Warned
	}
	return unread
}

func (v *View) findCause(ctx context.Context, t *TaskRecord) (struct{}, error) {
	if t.State == TaskWarned {
		var err error
		t.Warned, err = v.TaskWarnings(ctx, t.Task)
		return struct{}{}, err
	}
	if !t.IsBackupJob() {
		log, err := v.TaskLog(ctx, t.Task, LogRange{Limit: failureLogTail})
		t.Cause = plan.CauseIn(log.Lines, t.ExitStatus)
		return struct{}{}, err
	}
	log, err := v.API.NodeTasksLogGet(ctx, t.Node, string(t.UPID), proxmoxapi.NodeTasksLogGetParams{Limit: new(int64(backupLogLines))})
	for _, result := range resultsIn(t.entry, log) {
		if result.cause == "" {
			t.Spared++
		} else {
			t.FailedGuests = append(t.FailedGuests, GuestFailure{result.vmid, result.cause})
		}
	}
	return struct{}{}, err
}

// Why words a failure: its exit status, and what the log adds.
func (t TaskRecord) Why() string {
	const most = 200
	status, cause := text.Shorten(t.ExitStatus, most), text.Shorten(t.Cause, 2*most)
	switch {
	case len(t.FailedGuests) == 1:
		return text.Shorten(t.FailedGuests[0].Cause, most)
	case status == "unexpected status":
		status = "it ended without a result, as when it is killed or its node goes down"
	case status == "job errors" && cause != "":
		return cause
	}
	if cause == "" {
		return status
	}
	return status + " (log: " + cause + ")"
}

// TaskWarnings quotes the warnings in a task's log.
func (v *View) TaskWarnings(ctx context.Context, task proxmoxapi.Task) ([]string, error) {
	log, err := v.API.NodeTasksLogGet(ctx, task.Node, string(task.UPID), proxmoxapi.NodeTasksLogGetParams{Limit: new(int64(backupLogLines))})
	return plan.WarningsIn(lo.Map(log, func(line proxmoxapi.LogLine, _ int) string { return line.Text })), err
}
