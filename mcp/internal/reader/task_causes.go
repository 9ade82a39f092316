package reader

import (
	"context"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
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

// findCauses reads the logs of the first failures, and returns how many it left
// unread. A repeated failure is read once, but a backup job's status is the
// same whatever went wrong.
func (v *View) findCauses(ctx context.Context, tasks []TaskRecord) (unread int) {
	type failure struct{ node, kind, id, status string }
	var reads []*TaskRecord
	first, repeats := map[failure]*TaskRecord{}, map[*TaskRecord]*TaskRecord{}
	for i := range tasks {
		t := &tasks[i]
		switch key := (failure{t.Node, t.Type, t.ID, t.ExitStatus}); {
		case t.State != TaskFailed:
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
		t.Cause = like.Cause
	}
	return unread
}

func (v *View) findCause(ctx context.Context, t *TaskRecord) (struct{}, error) {
	if !t.IsBackupJob() {
		log, err := v.TaskLog(ctx, t.Task, LogRange{Limit: failureLogTail})
		t.Cause = causeIn(log.Lines, t.ExitStatus)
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

var (
	logPrefix = lazy.Regexp(`^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d:? )?(ERROR: )?(Backup of VM \d+ failed - |migration aborted \(duration [\d:]+\): )?`)
	complaint = lazy.Regexp(`(?i)^(E|kvm): |\b(error|failed|failure|unable|cannot|can't|could not|denied|refused|no space|not found|no such|timed out)\b`)
	// These statuses say only that something went wrong.
	vagueStatus = lazy.Regexp(`exit code|exited with|^startup for container|^unexpected status`)
)

// causeIn returns the line of a log that best explains an exit status: the
// first complaint, since the later ones follow from it.
func causeIn(log []string, status string) string {
	last := ""
	for _, line := range log {
		bare := strings.TrimSpace(logPrefix().ReplaceAllString(line, ""))
		switch {
		case slices.ContainsFunc([]string{"TASK ", "INFO: ", "WARN"}, func(p string) bool { return strings.HasPrefix(line, p) }),
			strings.Contains(status, bare):
		case complaint().MatchString(line):
			return bare
		default:
			last = bare
		}
	}
	if vagueStatus().MatchString(status) {
		return last
	}
	return ""
}

// Why words a failure: its exit status, and what the log adds.
func (t TaskRecord) Why() string {
	const most = 200
	status, cause := text.Shorten(t.ExitStatus, most), text.Shorten(t.Cause, most)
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
