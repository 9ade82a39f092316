package reader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// The most that is read of each node.
const (
	mostBackupTasks = 2000
	mostBackupLogs  = 16
)

// backupRuns are a guest's last good and last failed backup, by the tasks.
type backupRuns struct {
	succeeded, failed time.Time
	cause             string
}

// A backupResult is how one task ended for one guest. A success has no cause.
type backupResult struct {
	vmid  int64
	at    time.Time
	cause string
}

// nodeBackups is what one node's backup tasks say.
type nodeBackups struct {
	results    []backupResult
	failedJobs []FailedJob
}

// backupRuns reads every node's backup tasks, since a guest may have moved. The
// logs of good runs are worth reading only where the backups cannot be seen.
func (v *View) backupRuns(ctx context.Context, nodes []Node, grants Grants, since time.Time, withGood bool) (runs map[int64]backupRuns, failedJobs []FailedJob, gaps []string) {
	runs = map[int64]backupRuns{}
	nodesByGap := map[string][]string{}
	for i, answer := range Each(ctx, nodes, func(ctx context.Context, n Node) (nodeBackups, error) {
		switch {
		case !n.Reachable():
			return nodeBackups{}, errors.New("offline")
		case !grants.On("/nodes/"+n.Name, "Sys.Audit"):
			return nodeBackups{}, errors.New("needs Sys.Audit")
		}
		return v.nodeBackups(ctx, n.Name, since, withGood)
	}) {
		if answer.Err != nil {
			why := text.Shorten(answer.Err.Error(), 120)
			nodesByGap[why] = append(nodesByGap[why], nodes[i].Name)
		}
		failedJobs = append(failedJobs, answer.Value.failedJobs...)
		for _, result := range answer.Value.results {
			run := runs[result.vmid]
			if result.cause == "" && result.at.After(run.succeeded) {
				run.succeeded = result.at
			} else if result.cause != "" && result.at.After(run.failed) {
				run.failed, run.cause = result.at, result.cause
			}
			runs[result.vmid] = run
		}
	}
	for why, names := range nodesByGap {
		gaps = append(gaps, fmt.Sprintf("%s (%s)", text.Some(names, 4), why))
	}
	slices.Sort(gaps)
	return runs, failedJobs, gaps
}

// nodeBackups returns what it could read of one node, even with an error.
func (v *View) nodeBackups(ctx context.Context, node string, since time.Time, withGood bool) (found nodeBackups, err error) {
	tasks, err := v.API.NodeTasksGet(ctx, node, proxmoxapi.NodeTasksGetParams{
		TypeFilter: new("vzdump"), Source: new("all"), Since: new(max(since.Unix(), 0)), Limit: new(int64(mostBackupTasks)),
	})
	if len(tasks) == mostBackupTasks {
		err = fmt.Errorf("only the newest %d were read", mostBackupTasks)
	}
	err = cmp.Or(err, v.CheckTaskHistory(ctx, node, since))
	slices.SortStableFunc(tasks, func(a, b proxmoxapi.TaskEntry) int {
		return cmp.Compare(lo.FromPtr(b.StartTime), lo.FromPtr(a.StartTime))
	})
	withGood = withGood || slices.ContainsFunc(tasks, brokeOff) // to tell which of them made up for it

	var logged []proxmoxapi.TaskEntry
	for _, t := range tasks {
		// A task names its guest only if it has just one.
		vmid, _ := strconv.ParseInt(t.ID, 10, 64)
		switch good := EndedWell(t.Status); {
		case good && vmid != 0:
			found.results = append(found.results, backupResult{vmid: vmid, at: endOf(t)})
		case good && !withGood:
		case len(logged) < mostBackupLogs:
			logged = append(logged, t)
		default:
			err = fmt.Errorf("only the newest %d logs were read", mostBackupLogs)
			found.results = append(found.results, resultsIn(t, nil)...)
		}
	}
	logs := map[string][]proxmoxapi.LogLine{}
	for i, log := range Each(ctx, logged, func(ctx context.Context, t proxmoxapi.TaskEntry) ([]proxmoxapi.LogLine, error) {
		return v.API.NodeTasksLogGet(ctx, node, t.UPID, proxmoxapi.NodeTasksLogGetParams{Limit: new(int64(0))}) // 0 is all
	}) {
		logs[logged[i].UPID] = log.Value
		found.results, err = append(found.results, resultsIn(logged[i], log.Value)...), cmp.Or(err, log.Err)
	}
	found.failedJobs = failedJobsIn(node, tasks, logs)
	return found, err
}

func endOf(t proxmoxapi.TaskEntry) time.Time {
	if t.EndTime == nil {
		return time.Now()
	}
	return time.Unix(*t.EndTime, 0)
}

var backupLogLine = lazy.Regexp(`^(?:INFO: (Starting|Finished)|ERROR:) Backup of VM (\d+)(?: failed - (.*))?`)

// resultsIn reads each guest's result from a task's log. A guest that a failed
// task began and never finished has failed with it.
func resultsIn(t proxmoxapi.TaskEntry, log []proxmoxapi.LogLine) []backupResult {
	var results []backupResult
	started := time.Unix(lo.FromPtr(t.StartTime), 0)
	open, _ := strconv.ParseInt(t.ID, 10, 64)
	for _, line := range log {
		match := backupLogLine().FindStringSubmatch(line.Text)
		if match == nil {
			continue
		}
		vmid, _ := strconv.ParseInt(match[2], 10, 64)
		switch open = 0; match[1] {
		case "Starting":
			open = vmid
		case "Finished":
			results = append(results, backupResult{vmid: vmid, at: endOf(t)})
		default:
			results = append(results, backupResult{vmid, started, cmp.Or(match[3], "failed")})
		}
	}
	if open != 0 && t.EndTime != nil && !EndedWell(t.Status) {
		results = append(results, backupResult{open, started, cmp.Or(t.Status, "failed")})
	}
	return results
}
