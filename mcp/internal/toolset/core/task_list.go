package core

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
)

func init() {
	offer(tool.Read("task_list", "List the tasks of all nodes, by default of the last 24h. Failures come first, each with its cause.", taskList).
		Titled("List tasks").Reaching(tool.Each).In("tasks"))
}

type taskListIn struct {
	Since  tool.Since `json:"since,omitempty"`
	Status string     `json:"status,omitempty" jsonschema:"enum=failed,enum=running,enum=all"`
	Guest  tool.Guest `json:"guest,omitempty"`
	Node   string     `json:"node,omitempty"`
	tool.Page
}

func taskList(ctx context.Context, c *reader.View, in taskListIn) (string, error) {
	since, err := in.Since.Time("24h")
	if err != nil {
		return "", err
	}
	r, err := c.Resources(ctx)
	if err != nil {
		return "", err
	}
	nodes, scope := r.Nodes, ""
	query := reader.TaskQuery{Since: since, NoEnded: in.Status == "running", NoRunning: in.Status == "failed", NoneThatEndedOK: in.Status == "failed"}
	names := guestNames{}
	for _, g := range r.Guests {
		names[g.VMID] = g.String()
	}
	if in.Guest != "" {
		// A guest's tasks outlive it, so a VMID need not exist.
		if query.VMID, _ = strconv.ParseInt(string(in.Guest), 10, 64); !reader.IsVMID(query.VMID) {
			g, err := c.GuestIn(ctx, r, string(in.Guest))
			if err != nil {
				return "", err
			}
			query.VMID = g.VMID
		}
		scope = " for " + names.of(query.VMID)
	}
	if in.Node != "" {
		n, err := r.Node(in.Node)
		if err != nil {
			return "", err
		}
		nodes, scope = []reader.Node{n}, scope+" on "+n.Name
	}
	history, err := c.Tasks(ctx, nodes, query)
	if err != nil {
		return "", err
	}

	var d text.Doc
	d.Line("%s", tasksHeadline(history, in.Status, scope, since))
	for _, gap := range history.Gaps {
		d.Line("%s", gap)
	}
	if in.Status == "failed" {
		history.Tasks = slices.DeleteFunc(history.Tasks, func(t reader.TaskRecord) bool { return t.State != reader.TaskFailed })
	}
	groups := groupTasks(history.Tasks)
	page, next, err := tool.Paginate(groups, in.Page, 25)
	if err != nil {
		return "", err
	}
	for i, group := range page {
		if len(d.String()) > text.MaxResult-4000 {
			offset, _ := in.Offset()
			next = strconv.Itoa(offset + i)
			break
		}
		group.write(&d, names)
	}
	if next != "" {
		d.Line("%s", tool.More(next))
	}
	return d.String(), nil
}

type guestNames map[int64]string

func (names guestNames) of(vmid int64) string { return cmp.Or(names[vmid], fmt.Sprint("guest ", vmid)) }

func tasksHeadline(h reader.TaskHistory, status, scope string, since time.Time) string {
	tally := map[reader.TaskState]int{}
	for _, t := range h.Tasks {
		tally[t.State]++
	}
	if len(h.Gaps) > 0 {
		scope += ", as far as can be seen,"
	}
	window := " in the last " + text.Span(time.Since(since))
	switch warned := tally[reader.TaskWarned]; {
	case status == "running":
		return fmt.Sprintf("%s running%s.", text.Count(len(h.Tasks), "task"), strings.TrimSuffix(scope, ","))
	case status != "failed":
		return fmt.Sprintf("%s%s%s: %d failed, %d running, %d succeeded.", text.Count(len(h.Tasks), "task"), scope, window,
			tally[reader.TaskFailed], tally[reader.TaskRunning], warned+tally[reader.TaskSucceeded])
	case warned > 0:
		window += fmt.Sprintf(", and %d succeeded with warnings", warned)
	}
	return fmt.Sprintf("%s failed%s%s.", text.Count(tally[reader.TaskFailed], "task"), scope, window)
}

// A taskGroup is the same work with the same end, the newest first.
type taskGroup []reader.TaskRecord

func groupTasks(tasks []reader.TaskRecord) []taskGroup {
	var groups []taskGroup
	places := map[string]int{}
	for _, t := range tasks {
		key := fmt.Sprintln(t.Node, t.Type, t.ID, t.User, t.ExitStatus, t.FailedGuests)
		if t.State == reader.TaskRunning { // each may need to be cancelled
			key = string(t.UPID)
		}
		if _, seen := places[key]; !seen {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], t)
	}
	slices.SortStableFunc(groups, func(a, b taskGroup) int { return cmp.Compare(a[0].State, b[0].State) })
	return groups
}

func (g taskGroup) write(d *text.Doc, names guestNames) {
	t := g[0]
	what := t.Noun()
	if t.VMID != 0 {
		what += " of " + names.of(t.VMID)
	} else if t.ID != "" {
		what += " " + text.Shorten(t.ID, 80)
	}
	what += fmt.Sprintf(" on %s by %s", t.Node, t.User)
	when := text.Ago(t.StartTime)
	if len(g) > 1 {
		when = fmt.Sprintf("%d times, first %s, last %s", len(g), text.Ago(g[len(g)-1].StartTime), when)
	}
	switch {
	case t.State == reader.TaskRunning:
		d.Line("- RUNNING %s, for %s", what, text.Span(time.Since(t.StartTime)))
	case t.State == reader.TaskSucceeded:
		d.Line("- OK %s, %s, took %s", what, when, text.Span(t.Ended.Sub(t.StartTime)))
	case t.State == reader.TaskWarned:
		d.Line("- OK %s, %s, with %s", what, when, strings.TrimSuffix(strings.ToLower(t.ExitStatus)+": "+text.Some(t.Warned, 3), ": "))
	case len(t.FailedGuests) == 0:
		d.Line("- FAILED %s, %s: %s", what, when, t.Why())
	default:
		if t.Spared > 0 {
			when += fmt.Sprintf(", for %d of %d guests", len(t.FailedGuests), len(t.FailedGuests)+t.Spared)
		}
		d.Line("- FAILED %s, %s:", what, when)
		writeGuestFailures(d, t.FailedGuests, names)
	}
	d.Line("  %s", t.UPID)
}

// writeGuestFailures names a cause once, since a full storage fails every guest.
func writeGuestFailures(d *text.Doc, failures []reader.GuestFailure, names guestNames) {
	const mostCauses = 6
	var causes []string
	guests := map[string][]string{}
	for _, f := range failures {
		if guests[f.Cause] == nil {
			causes = append(causes, f.Cause)
		}
		guests[f.Cause] = append(guests[f.Cause], names.of(f.VMID))
	}
	var rest []string
	for i, cause := range causes {
		if i < mostCauses {
			d.Line("  %s: %s", text.Some(guests[cause], 8), text.Shorten(cause, 200))
		} else {
			rest = append(rest, guests[cause]...)
		}
	}
	if len(rest) > 0 {
		d.Line("  %s: see the log", text.Some(rest, 8))
	}
}
