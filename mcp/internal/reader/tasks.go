package reader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

const (
	mostTasks = 1000 // of each node

	// Proxmox filters by a task's start, so one that only ended in the time
	// asked for is found by looking back this much further.
	longestTask = 48 * time.Hour
)

// A TaskState is how a task stands. They sort by how much they matter.
type TaskState int

const (
	TaskFailed TaskState = iota + 1
	TaskRunning
	TaskWarned // it succeeded, with warnings
	TaskSucceeded
)

// A TaskRecord is a task in a node's list.
type TaskRecord struct {
	proxmoxapi.Task
	State TaskState
	VMID  int64     // 0 unless it is about one guest
	Ended time.Time // zero while it runs

	// What the log adds to its exit status.
	Cause        string
	Warned       []string       // the warnings of one that succeeded
	FailedGuests []GuestFailure // of a backup job
	Spared       int            // guests that the job did back up

	entry proxmoxapi.TaskEntry
}

// A TaskQuery chooses tasks. Its zero value chooses all.
type TaskQuery struct {
	Since           time.Time // running tasks count however old they are
	VMID            int64     // its own tasks, and backup jobs that failed for it
	NoRunning       bool
	NoEnded         bool
	NoneThatEndedOK bool
}

// A TaskHistory is the tasks of some nodes, the newest first.
type TaskHistory struct {
	Tasks []TaskRecord
	Gaps  []string // sentences on what is missing
}

// Tasks asks each node, since the cluster's own list has only the last few. It
// fails only if no node answers.
func (v *View) Tasks(ctx context.Context, nodes []Node, q TaskQuery) (TaskHistory, error) {
	var answers []Answer[[]TaskRecord]
	var grants Grants
	var grantsErr error
	Together(
		func() { grants, grantsErr = v.Grants(ctx) },
		func() {
			answers = Each(ctx, nodes, func(ctx context.Context, n Node) ([]TaskRecord, error) { return v.nodeTasks(ctx, n, q) })
		},
	)
	var h TaskHistory
	nodesByGap, failed := map[string][]string{}, 0
	for i, answer := range answers {
		h.Tasks = append(h.Tasks, answer.Value...)
		gap := ""
		switch {
		case errors.Is(answer.Err, errCutShort):
			gap = "are " + answer.Err.Error()
		case answer.Err != nil:
			if gap, failed = "are "+Unread(answer.Err), failed+1; failed == len(nodes) {
				return h, fmt.Errorf("the tasks of %s cannot be read: %w", nodes[i].Name, answer.Err)
			}
		case grantsErr == nil && !grants.On("/nodes/"+nodes[i].Name, "Sys.Audit"):
			gap = "are hidden, but for the token's own (needs Sys.Audit)"
		default:
			continue
		}
		nodesByGap[gap] = append(nodesByGap[gap], nodes[i].Name)
	}
	for gap, names := range nodesByGap {
		h.Gaps = append(h.Gaps, fmt.Sprintf("The tasks of %s %s.", text.Some(names, 8), gap))
	}
	slices.Sort(h.Gaps)
	slices.SortStableFunc(h.Tasks, func(a, b TaskRecord) int {
		return cmp.Or(b.StartTime.Compare(a.StartTime), cmp.Compare(b.UPID, a.UPID))
	})
	if unread := v.findCauses(ctx, h.Tasks); unread > 0 {
		h.Gaps = append(h.Gaps, fmt.Sprintf("The log was not read for %s: narrow the time, or use task_get.", text.Count(unread, "task")))
	}
	if q.VMID != 0 {
		h.Tasks = concerning(h.Tasks, q.VMID)
	}
	return h, nil
}

var errCutShort = errors.New("cut off")

// CheckTaskHistory fails if a node's list may have lost tasks that began since a
// time. It holds from 600 to 1,300 of them, consoles included, whatever their age.
func (v *View) CheckTaskHistory(ctx context.Context, node string, since time.Time) error {
	const neverRotated = 300 // even with long errors
	var total int64
	if _, err := v.WithTotal(&total).NodeTasksGet(ctx, node, proxmoxapi.NodeTasksGetParams{Limit: new(int64(1))}); err != nil || total < neverRotated {
		return nil // the list itself fails in the same way
	}
	oldest, _ := v.API.NodeTasksGet(ctx, node, proxmoxapi.NodeTasksGetParams{Start: new(total - 1), Limit: new(int64(1))})
	if began := time.Unix(lo.FromPtr(lo.FirstOrEmpty(oldest).StartTime), 0); began.After(since) {
		return fmt.Errorf("%w %s, since a node keeps only about its last %d", errCutShort, text.Ago(began), total)
	}
	return nil
}

func (v *View) nodeTasks(ctx context.Context, n Node, q TaskQuery) ([]TaskRecord, error) {
	if !n.Reachable() {
		return nil, errors.New("offline")
	}
	var tasks []TaskRecord
	var cut error
	seen := map[string]bool{}
	for _, params := range q.requests() {
		entries, err := v.API.NodeTasksGet(ctx, n.Name, params)
		if err != nil {
			return nil, err
		}
		for i, entry := range entries {
			t, err := recordOf(entry)
			if err != nil || t.State != TaskRunning && t.Ended.Before(q.Since) {
				continue
			}
			if i == mostTasks-1 {
				cut = fmt.Errorf("%w after the newest %d", errCutShort, mostTasks)
			}
			if !seen[entry.UPID] && q.wants(t) {
				seen[entry.UPID], tasks = true, append(tasks, t)
			}
		}
	}
	if cut == nil && !q.NoEnded {
		cut = v.CheckTaskHistory(ctx, n.Name, q.Since)
	}
	return tasks, cut
}

// requests has the running tasks first, so that one which ends meanwhile is not lost.
func (q TaskQuery) requests() []proxmoxapi.NodeTasksGetParams {
	var all []proxmoxapi.NodeTasksGetParams
	limit := new(int64(mostTasks))
	if !q.NoRunning {
		all = append(all, proxmoxapi.NodeTasksGetParams{Source: new("active"), Limit: limit})
	}
	if q.NoEnded {
		return all
	}
	ended := proxmoxapi.NodeTasksGetParams{Since: new(max(q.Since.Add(-longestTask).Unix(), 0)), Errors: &q.NoneThatEndedOK, Limit: limit}
	if q.VMID != 0 {
		jobs := ended
		jobs.TypeFilter, jobs.Errors, ended.VMID = new("vzdump"), new(true), &q.VMID
		all = append(all, jobs)
	}
	return append(all, ended)
}

func (q TaskQuery) wants(t TaskRecord) bool {
	return (!q.NoEnded || t.State == TaskRunning) &&
		(q.VMID == 0 || t.VMID == q.VMID || t.IsBackupJob() && t.State <= TaskRunning)
}

// concerning narrows failed backup jobs to the guest. A running one may yet come to it.
func concerning(tasks []TaskRecord, vmid int64) []TaskRecord {
	var kept []TaskRecord
	for _, t := range tasks {
		if t.IsBackupJob() && t.Spared+len(t.FailedGuests) > 0 {
			t.Spared, t.FailedGuests = 0, slices.DeleteFunc(t.FailedGuests, func(f GuestFailure) bool { return f.VMID != vmid })
			if len(t.FailedGuests) == 0 {
				continue
			}
		}
		kept = append(kept, t)
	}
	return kept
}

func recordOf(entry proxmoxapi.TaskEntry) (TaskRecord, error) {
	task, err := proxmoxapi.ParseUPID(entry.UPID)
	t := TaskRecord{Task: task, entry: entry}
	// Other tasks have a number for an ID too, such as those of a Ceph OSD.
	if id, _, _ := strings.Cut(task.ID, "@"); !strings.HasPrefix(task.Type, "ceph") {
		t.VMID, _ = strconv.ParseInt(id, 10, 64)
	}
	switch {
	case entry.EndTime == nil && (entry.Status == "" || entry.Status == "RUNNING"):
		t.State = TaskRunning
		return t, err
	case entry.Status == "OK":
		t.State = TaskSucceeded
	case EndedWell(entry.Status):
		t.State = TaskWarned
	default:
		t.State = TaskFailed
	}
	t.Ended, t.ExitStatus = endOf(entry), cmp.Or(entry.Status, "unexpected status")
	return t, err
}

// IsBackupJob reports whether it is a backup that does not name its guests.
func (t TaskRecord) IsBackupJob() bool { return t.Type == "vzdump" && t.VMID == 0 }

var taskNouns = map[string]string{
	"vzdump": "backup", "qmigrate": "migration", "vzmigrate": "migration", "hamigrate": "HA migration", "hastart": "HA start", "hastop": "HA stop",
	"qmconfig": "config change", "qmdelsnapshot": "snapshot removal", "vzdelsnapshot": "snapshot removal", "qmmove": "disk move", "move_volume": "disk move",
	"aptupdate": "package list update", "imgcopy": "upload", "imgdel": "volume removal",
	"vncproxy": "console", "spiceproxy": "console", "termproxy": "console", "vncshell": "console", "spiceshell": "console",
}

// Noun names the kind of task as people do: start for qmstart and vzstart.
func (t TaskRecord) Noun() string {
	if t.IsBackupJob() {
		return "backup job"
	}
	return cmp.Or(taskNouns[t.Type], strings.TrimPrefix(strings.TrimPrefix(t.Type, "qm"), "vz"))
}

// EndedWell reports whether a task succeeded, with warnings or without.
func EndedWell(exitStatus string) bool {
	return exitStatus == "OK" || strings.HasPrefix(exitStatus, "WARNINGS")
}
