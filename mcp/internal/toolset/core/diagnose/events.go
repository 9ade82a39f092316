package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

// heavyWork are the tasks that a running guest feels.
var heavyWork = []string{"backup", "migration", "snapshot", "snapshot removal", "clone", "disk move"}

// work reports running tasks, and a lock that none of them explains.
func (d *diagnosis) work() {
	lock, explained := d.vitals.lock, false
	for _, t := range d.tasks.Value.Tasks {
		if t.State != reader.TaskRunning || t.Noun() == "console" || t.IsBackupJob() && t.Node != d.host.Name {
			continue
		}
		age := text.Span(time.Since(t.StartTime))
		switch {
		case t.IsBackupJob() && lock != "backup":
			d.show("A backup job has been running on its host for %s", age)
			continue
		case t.IsBackupJob() || slices.Contains(heavyWork, t.Noun()):
			d.find(strained, "A %s has been running for %s, which slows its disks and blocks changes: %s", t.Noun(), age, t.UPID)
		default:
			d.show("Running for %s: %s, %s", age, t.Noun(), t.UPID)
		}
		explained = true
	}
	switch {
	case lock == "" || lock == "suspended" || explained:
	case d.tasks.Err != nil || len(d.tasks.Value.Gaps) > 0 || lock == "create" || lock == "migrate":
		// The task of a clone has its source's ID, and that of a migration is on the node that the guest left.
		d.find(contributing, "It is locked (%s), which blocks starting and changing it. task_list shows whether that work still runs.", lock)
	default:
		unlock := map[reader.Kind]string{reader.VM: "qm", reader.Container: "pct"}[d.guest.Kind]
		d.find(contributing, "It is locked (%s) although no task of it runs, which blocks starting and changing it. If the lock is left over, run on %s: %s unlock %d",
			lock, d.host.Name, unlock, d.guest.VMID)
	}
}

func (d *diagnosis) availability() {
	switch state := cmp.Or(d.vitals.ha.State, d.guest.Resource.HAState); state {
	case "":
	case "error":
		d.find(broken, "HA has given up on it (state error). Fix the cause, then set its HA state to disabled and back to started.")
	case "fence", "recovery":
		d.find(broken, "HA is recovering it from a failed node (state %s).", state)
	case "stopped", "disabled":
		d.show("HA: %s, so HA keeps it off until it is asked to start it", state)
	default:
		d.show("HA: %s", state)
	}
}

// failures returns the newest failure of each kind that no later task made good.
func (d *diagnosis) failures() []reader.TaskRecord {
	var failures []reader.TaskRecord
	seen := map[string]bool{}
	for _, t := range d.tasks.Value.Tasks {
		if t.State == reader.TaskFailed && !seen[t.Type] && t.Noun() != "console" && t.Ended.After(d.since) {
			failures = append(failures, t)
		}
		seen[t.Type] = seen[t.Type] || t.State != reader.TaskRunning
	}
	return failures
}

func (d *diagnosis) recent() {
	const most = 3
	if d.tasks.Err != nil {
		d.missing("Tasks", d.tasks.Err)
	}
	failures := d.failures()
	for _, t := range failures[:min(len(failures), most)] {
		d.show("Failed %s: %s: %s", text.Ago(t.StartTime), t.Noun(), t.Why())
	}
	var done []string
	for _, t := range d.tasks.Value.Tasks {
		if t.State >= reader.TaskWarned && t.Noun() != "console" && t.Ended.After(d.since) {
			done = append(done, fmt.Sprintf("%s %s by %s", t.Noun(), text.Ago(t.StartTime), t.User)+lo.Ternary(len(t.Warned) == 0, "", " (warning: "+lo.FirstOrEmpty(t.Warned)+")"))
		}
	}
	if len(done) > 0 {
		d.show("Recent tasks: %s", text.Some(done, most))
	}
	for _, gap := range d.tasks.Value.Gaps {
		d.show("%s", gap)
	}

	changes := d.changes.Value
	if d.changes.Err != nil {
		d.missing("Changes", d.changes.Err)
	}
	for _, change := range changes[:min(len(changes), most)] {
		d.show("Change %s, %s, %s: %s", change.ID, text.Ago(change.Started), change.Outcome, text.Shorten(change.Summary, 120))
	}
	if d.vitals.executing() {
		quiet := ""
		if len(failures)+len(changes)+len(d.tasks.Value.Gaps) == 0 && d.tasks.Err == nil && d.changes.Err == nil {
			quiet = fmt.Sprintf(". No lasting failure and no change through this server in %s", text.Span(time.Since(d.since)))
		}
		d.show("Up for %s%s", text.Span(d.vitals.uptime), quiet)
	}
}
