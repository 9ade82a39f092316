package reader

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A FailedJob is a backup job that ended as a whole, as when its storage is offline. No guest's result shows that.
type FailedJob struct {
	Node, Cause string
	Storage     string // empty if it is not known
	Last        time.Time
	Times       int
}

func (j FailedJob) String() string {
	when := text.Ago(j.Last)
	if j.Times > 1 {
		when = fmt.Sprintf("%d times, last %s", j.Times, when)
	}
	return fmt.Sprintf("on %s, %s: %s", j.Node, when, text.Shorten(j.Cause, 150))
}

// brokeOff reports whether a job failed for a cause that is not one guest's, which would end it with "job errors".
func brokeOff(t proxmoxapi.TaskEntry) bool {
	return t.ID == "" && t.EndTime != nil && !EndedWell(t.Status) && t.Status != "job errors"
}

var jobStorage = lazy.Regexp(`(?:--storage |storage '|storage information for ')([\w.-]+)`)

// failedJobsIn takes a node's backup tasks, the newest first. A later job that
// ran to its end makes up for a failure, unless it wrote to another storage.
func failedJobsIn(node string, tasks []proxmoxapi.TaskEntry, logs map[string][]proxmoxapi.LogLine) (failed []FailedJob) {
	var ranTo []string
	for _, t := range tasks {
		var storage string
		if match := jobStorage().FindStringSubmatch(lo.FirstOrEmpty(logs[t.UPID]).Text + " " + t.Status); match != nil {
			storage = match[1]
		}
		same := func(other string) bool { return storage == "" || other == "" || other == storage }
		switch known := slices.IndexFunc(failed, func(j FailedJob) bool { return j.Storage == storage }); {
		case t.ID != "" || t.EndTime == nil:
		case !brokeOff(t):
			ranTo = append(ranTo, storage)
		case slices.ContainsFunc(ranTo, same):
		case known >= 0:
			failed[known].Times++
		default:
			failed = append(failed, FailedJob{node, cmp.Or(t.Status, "unexpected status"), storage, time.Unix(lo.FromPtr(t.StartTime), 0), 1})
		}
	}
	return failed
}

// madeGood reports whether every guest of the job's node has been backed up there since, in whatever way.
func (j FailedJob) madeGood(guests []Guest, newest map[int64]NewestBackup) bool {
	return !slices.ContainsFunc(guests, func(g Guest) bool {
		b := newest[g.VMID]
		return g.Node == j.Node && (!b.Time.After(j.Last) || cmp.Or(j.Storage, b.Storage.ID) != b.Storage.ID)
	})
}
