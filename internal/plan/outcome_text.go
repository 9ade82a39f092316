package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// String gives the conclusion, then a row for each guest or step where that adds to it.
func (o Outcome) String() string {
	var d text.Doc
	if d.Append(o.Text); o.Text == "" {
		d.Append(o.Listing(nil))
	}
	if o.Err != nil && !strings.Contains(d.String(), Explain(o.Err)) {
		d.Append(Explain(o.Err))
	}
	if o.Text == "" && o.Status() == Done {
		for _, changed := range lo.Slice(o.Changes, 0, mostRows) {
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

// mostRows is how many rows that went well a result has room for.
const mostRows = 200

// Listing is the headline and the rows. about has more to say of a guest that is done, by its label.
func (o Outcome) Listing(about map[string]string) string {
	var d text.Doc
	d.Line("%s", o.Headline())
	rows := o.rows(&o.Root)
	if counts := lo.CountValuesBy(rows, func(r Result) Status { return r.Outcome }); len(rows) > 3 {
		d.Line("%s.", Tally(counts))
	}
	done, others := lo.FilterReject(rows, func(r Result, _ int) bool { return r.Outcome == Done })
	if len(rows) > 10 { // so that a result which is cut still has all that went wrong
		rows = slices.Concat(others, lo.Slice(done, 0, mostRows))
	}
	for _, r := range rows {
		if halfway := r.Outcome == NotSent && r.at != ""; !o.Over && (halfway || r.Outcome == InDoubt) {
			r.Outcome = "under way"
		} else if halfway {
			r.Outcome = "stopped"
		}
		switch detail := r.detail(); {
		case r.Err != nil && len(rows) > 1:
			d.Line("- %s: %s%s. %s", r.Label, r.Outcome, r.at, r.Cause())
		case r.Outcome == Done && about[r.Label] != "":
			d.Line("- %s: %s%s, %s", r.Label, r.Outcome, detail, about[r.Label])
		case len(rows) > 1 || detail != "" && o.Err == nil:
			d.Line("- %s: %s%s%s", r.Label, r.Outcome, r.at, detail)
		}
	}
	if len(done) > mostRows {
		d.Line("Also done: %s.", text.Some(lo.Map(done[mostRows:], func(r Result, _ int) string { return r.Label }), 500))
	}
	return d.String()
}

// ByGuest returns the results of each guest's group, by its label.
func (o Outcome) ByGuest() map[string][]Result {
	all := map[string][]Result{}
	var visit func(g *Group, label string)
	visit = func(g *Group, label string) {
		for _, s := range slices.Concat(g.Steps, g.Cleanup) {
			if s.Group != nil {
				visit(s.Group, cmp.Or(s.Group.Label, label))
			} else {
				all[label] = append(all[label], o.Results[s.ID])
			}
		}
	}
	visit(&o.Root, "")
	return all
}

// rows has one result for each guest's group, which is that of the step where it stopped, and one for each other step.
func (o Outcome) rows(g *Group) (rows []Result) {
	for _, s := range slices.Concat(g.Steps, g.Cleanup) {
		if s.Group == nil {
			if r := o.Results[s.ID]; s.Role != Rescue || r.Outcome != NotSent {
				rows = append(rows, r)
			}
			continue
		}
		inner := o.rows(s.Group)
		if s.Group.Label != "" && len(inner) > 0 {
			row, at, stopped := lo.FindIndexOf(inner, func(r Result) bool { return r.Outcome != Done && r.Outcome != NotSent })
			if !stopped {
				row, at, stopped = lo.FindIndexOf(inner, func(r Result) bool { return r.Outcome != Done })
			}
			if !stopped {
				row = inner[len(inner)-1]
			} else if at > 0 && row.Label != "" && row.at == "" {
				row.at = fmt.Sprintf(" at %q", strings.TrimPrefix(row.Label, s.Group.Label+": "))
			}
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

var headlines = map[Status]string{Done: "Done", Failed: "Failed", InDoubt: "Outcome unknown", Unfinished: "Still running"}

// Remarks are those of the steps, the guests that the plan left out, and its notes.
func (o Outcome) Remarks() []string {
	leftOut := text.Each(o.LeftOut)
	if len(leftOut) > 20 {
		leftOut = lo.Map(lo.PartitionBy(o.LeftOut, LeftOut.Why), func(alike []LeftOut, _ int) string {
			return fmt.Sprintf("Left out (%s): %s.", alike[0].Why(), text.Some(lo.Map(alike, func(l LeftOut, _ int) string { return l.Name }), mostRows))
		})
	}
	return slices.Concat(o.StepRemarks(), leftOut, o.Notes)
}

// StepRemarks are what the steps turned out to do, beyond succeeding or failing.
func (o Outcome) StepRemarks() []string {
	return lo.Uniq(lo.FlatMap(o.Results, func(r Result, _ int) []string { return r.Remarks }))
}

// Why is the reason without the guest's name, so that it is the same for guests in the same plight.
func (l LeftOut) Why() string { return text.Shorten(strings.Replace(l.Reason, l.Name, "it", 1), 200) }

func (l LeftOut) String() string {
	if strings.HasPrefix(l.Reason, l.Name) {
		return "Left out: " + l.Reason + "."
	}
	return "Left out: " + l.Name + ": " + l.Reason + "."
}
