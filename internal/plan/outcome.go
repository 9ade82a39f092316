package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// A Status is the state of a step or of a whole change.
type Status string

const (
	NotSent Status = "not sent"
	// InDoubt is recorded before a request leaves, so it is what remains when
	// the server dies or the answer is lost.
	InDoubt Status = "in doubt"
	// Started means that Proxmox began work whose end has not been seen.
	Started Status = "started"
	Done    Status = "done"
	Failed  Status = "failed"
	// Unfinished is a change without an end: it still runs, or its server died.
	Unfinished Status = "unfinished"
)

// Unknown reports whether a step was sent, and its end not seen.
func (s Status) Unknown() bool { return s == InDoubt || s == Started }

// Progress is what the history keeps of how far a step has come.
type Progress struct {
	Outcome Status `json:"outcome"`
	Task    string `json:"task,omitempty"`
	Error   string `json:"error,omitempty"`
	// After is what a step that is done left: the config that it wrote, that of
	// a guest which the change made, or the object that it overwrote.
	After json.RawMessage `json:"after,omitempty"`
}

// An Outcome is how far a run has come, with the replies that only its server has.
type Outcome struct {
	*Plan
	Job     string
	Change  string   // its ID in the history
	Results []Result // by the ID of their step
	Changes []string // each value before and after

	Over      bool   // nothing of it is still running
	Err       error  // why it stopped
	Text      string // what the plan's report made
	Cancelled Job    // the job of [Plan.Cancels], once it has stopped
}

// A Result is how far one step has come.
type Result struct {
	*Step
	Outcome Status
	Err     error
	Reply   proxmoxapi.Response
	UPID    proxmoxapi.UPID
	Task    proxmoxapi.Task // once it has ended
	Output  Output

	// Remarks are the warnings of its task, or what it did although it failed.
	Remarks []string
	Partial bool // it failed, and some of it took effect
}

// Output is how a command ended, over SSH or by a guest agent.
type Output struct {
	sshexec.Result
	PID    int64  // by the agent
	Signal *int64 // that ended it, by the agent
	Exited bool
}

// Last returns the final step, which for most plans is the one that matters.
func (o Outcome) Last() Result { return lo.LastOrEmpty(o.Results) }

// Reply decodes what a step's call would have returned had it not been recorded.
func Reply[T any](r Result) (reply T, err error) {
	if len(r.Reply.Data) > 0 {
		err = json.Unmarshal(r.Reply.Data, &reply)
	}
	return reply, err
}

// Status returns the state of the whole change.
func (o Outcome) Status() Status {
	switch {
	case !o.Over:
		return Unfinished
	case slices.ContainsFunc(o.Results, func(r Result) bool { return r.Outcome.Unknown() }):
		return InDoubt
	case o.Err != nil || slices.ContainsFunc(o.Results, func(r Result) bool { return r.Outcome == Failed }):
		return Failed
	}
	return Done
}

var headlines = map[Status]string{Done: "Done", Failed: "Failed", InDoubt: "Outcome unknown", Unfinished: "Still running"}

// Headline is the conclusion in one line.
func (o Outcome) Headline() string {
	if len(o.Results) == 0 {
		return o.Summary + "."
	}
	if o.Status() == Failed && slices.ContainsFunc(o.Results, func(r Result) bool { return r.Partial }) {
		return "Partly done: " + o.Summary + "."
	}
	return headlines[o.Status()] + ": " + o.Summary + "."
}

// Remarks are those of the steps, the guests that the plan left out, and its notes.
func (o Outcome) Remarks() []string {
	return slices.Concat(o.StepRemarks(), lo.Map(o.LeftOut, func(l LeftOut, _ int) string { return l.String() }), o.Notes)
}

// StepRemarks are what the steps turned out to do, beyond succeeding or failing.
func (o Outcome) StepRemarks() []string {
	return lo.FlatMap(o.Results, func(r Result, _ int) []string { return r.Remarks })
}

func (l LeftOut) String() string {
	if strings.HasPrefix(l.Reason, l.Name) {
		return "Left out: " + l.Reason + "."
	}
	return "Left out: " + l.Name + ": " + l.Reason + "."
}

// String gives the conclusion, then a row for each guest or step where that adds to it.
func (o Outcome) String() string {
	var d text.Doc
	if d.Append(o.Text); o.Text == "" {
		d.Line("%s", o.Headline())
		o.writeRows(&d)
	}
	if o.Err != nil {
		d.Append(Explain(o.Err))
	}
	if o.Text == "" && o.Status() == Done {
		for _, changed := range o.Changes {
			d.Line("- %s", changed)
		}
	}
	unsaid := *o.Plan
	unsaid.LeftOut = lo.Reject(o.LeftOut, func(l LeftOut, _ int) bool { return strings.Contains(o.Text, "- "+l.Name+": ") }) // the report has a row for it
	o.Plan = &unsaid
	for _, remark := range o.Remarks() {
		if !strings.Contains(o.Text, remark) {
			d.Line("%s", remark)
		}
	}
	if !o.Over && o.Text == "" {
		d.Line("It goes on as a job: follow it with task_get {\"task\":%q}.", o.Job)
	}
	return d.String()
}

func (o Outcome) writeRows(d *text.Doc) {
	rows := o.rows(&o.Root)
	if counts := lo.CountValuesBy(rows, func(r Result) Status { return r.Outcome }); len(rows) > 3 {
		d.Line("%s.", Tally(counts))
	}
	if len(rows) > 10 { // so that a result which is cut still has all that went wrong
		done, others := lo.FilterReject(rows, func(r Result, _ int) bool { return r.Outcome == Done })
		rows = slices.Concat(others, done)
	}
	for _, r := range rows {
		switch detail := r.detail(); {
		case r.Err != nil && len(rows) > 1:
			d.Line("- %s: %s. %s", r.Label, r.Outcome, r.Cause())
		case len(rows) > 1 || detail != "" && o.Err == nil:
			d.Line("- %s: %s%s", r.Label, r.Outcome, detail)
		}
	}
}

// rows has one result for each guest's group, which is that of the step where it stopped, and one for each other step.
func (o Outcome) rows(g *Group) (rows []Result) {
	for _, s := range slices.Concat(g.Steps, g.Cleanup) {
		if s.Group == nil {
			rows = append(rows, o.Results[s.ID])
			continue
		}
		inner := o.rows(s.Group)
		if s.Group.Label != "" && len(inner) > 0 {
			row := lo.FindOrElse(inner, inner[len(inner)-1], func(r Result) bool { return r.Outcome != Done })
			row.Step = &Step{Label: s.Group.Label, Wait: row.Wait}
			inner = []Result{row}
		}
		rows = append(rows, inner...)
	}
	return rows
}

// Tally words how many steps are in each state: "48 done, 2 failed".
func Tally(counts map[Status]int) string {
	return strings.Join(lo.FilterMap([]Status{Done, Failed, InDoubt, Started, NotSent}, func(s Status, _ int) (string, bool) {
		return fmt.Sprint(counts[s], " ", s), counts[s] > 0
	}), ", ")
}

// Cause words a step's error in one short line.
func (r Result) Cause() string {
	if failure, ok := errors.AsType[*proxmoxapi.TaskError](r.Err); ok {
		status := text.Shorten(sentence(failure.Task.ExitStatus), 300)
		if cause := CauseIn(failure.Log, failure.Task.ExitStatus); cause != "" {
			return status + " (log: " + cause + ")"
		}
		return status
	}
	return text.Shorten(Explain(r.Err), 300)
}

func (r Result) detail() string {
	switch {
	case r.Outcome == Started && r.UPID != "":
		return ", task " + string(r.UPID)
	case r.Outcome == Done && r.Wait == nil && slices.Contains([]string{"hastart", "hastop", "hamigrate"}, r.Task.Type):
		return ", as far as filing it with the HA manager, which acts later: check the guest"
	case r.Task.Warnings > 0:
		return " with " + text.Count(r.Task.Warnings, "warning")
	}
	return ""
}
