package drill

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/words"
)

// A trial is what the report needs to know of one guest's test.
type trial struct {
	Guest, Copy reader.Guest
	Taken       time.Time
	Unbooted    string   `json:",omitempty"`
	Lacks       []string `json:",omitempty"`
}

// verdictOf words a test by its steps, and reports whether it showed all that it could.
func verdictOf(steps []store.Step) (verdict string, passed bool) {
	stop, at, stopped := lo.FindIndexOf(steps, func(s store.Step) bool { return s.Outcome != plan.Done })
	switch {
	case !stopped && len(steps) == 1:
		return "restored, boot not proven", true
	case !stopped && strings.HasSuffix(steps[len(steps)-1].Label, "run the check"):
		return "restored, booted and checked", true
	case !stopped:
		return "restored and booted", true
	case at == 0 && stop.Outcome == plan.NotSent:
		return "not tested, since the run stopped", false
	case at == 0:
		return "the restore " + lo.Ternary(stop.Outcome == plan.Failed, "FAILED", "has an unknown outcome"), false
	case slices.ContainsFunc(steps[:at], func(s store.Step) bool { return strings.HasSuffix(s.Label, bootedPhrase) }):
		return "restored and booted, but the check " + lo.Ternary(stop.Outcome == plan.Failed, "FAILED", "was not run"), false
	}
	return "restored, boot not proven" + lo.Ternary(stop.Outcome == plan.Failed, ": it FAILED", ""), false
}

// stepsOf splits a change's steps by their guest's label, without the clean-up.
func stepsOf(p *plan.Plan, outcomeOf func(*plan.Step) plan.Status) map[string][]store.Step {
	byGuest := map[string][]store.Step{}
	for _, own := range p.Root.Steps[0].Group.Steps {
		for _, s := range own.Group.Steps {
			byGuest[own.Group.Label] = append(byGuest[own.Group.Label], store.Step{Label: s.Label, Progress: plan.Progress{Outcome: outcomeOf(s)}})
		}
	}
	return byGuest
}

var drillReport = ops.AlwaysReporter("backup-test", func(ctx context.Context, v *reader.View, trials []trial, outcome plan.Outcome) (string, error) {
	steps, results := stepsOf(outcome.Plan, func(s *plan.Step) plan.Status { return outcome.Results[s.ID].Outcome }), outcome.ByGuest()
	var good, bad text.Doc
	var passes, booted int
	for _, t := range trials {
		own := results[t.Guest.String()]
		verdict, passed := verdictOf(steps[t.Guest.String()])
		if passed && t.Unbooted != "" {
			verdict += ", since " + t.Unbooted
		}
		passes, booted = passes+lo.Ternary(passed, 1, 0), booted+lo.Ternary(passed && t.Unbooted == "", 1, 0)
		line := fmt.Sprintf("- %s, backup of %s: %s.", t.Guest, text.Ago(t.Taken), verdict)
		failure, failed := lo.Find(own, func(r plan.Result) bool { return r.Err != nil })
		if failed {
			line += " " + failure.Cause()
		}
		if len(t.Lacks) > 0 {
			line += " The backup is without " + text.Some(t.Lacks, 4) + "."
		}
		stays := own[0].Outcome != plan.NotSent && own[len(own)-1].Outcome != plan.Done && v.CheckVMID(ctx, t.Copy.VMID) != nil
		if stays {
			line += fmt.Sprintf(" %s may still exist: task_resume {\"task\":%q} removes it if it is the copy.", words.Capital(t.Copy.String()), outcome.Change)
		}
		d := lo.Ternary(passed && !stays, &good, &bad)
		if d.Line("%s", line); failed && failure.Role == plan.Proof {
			d.Quote(text.WithoutMiddle(strings.TrimSpace(string(failure.Output.Stdout)+"\n"+string(failure.Output.Stderr)), 600))
		}
	}
	var d text.Doc
	d.Line("Of %s, %d booted, %d restored without a proven boot, and %d did not pass.", text.Count(len(trials), "backup"), booted, passes-booted, len(trials)-passes)
	d.Append(bad.String())
	d.Append(good.String())
	return d.String(), nil
})

// A Proof is the newest test of a guest's backups that came to a result.
type Proof struct {
	At      time.Time
	Verdict string
	Passed  bool
}

// Proofs reads the last year's tests from the history. One counts for the guest that has the same VMID, kind and name.
func Proofs(ctx context.Context, call *tool.Call, guests []reader.Guest) (map[int64]Proof, error) {
	changes, err := call.Changes(ctx, store.ChangeFilter{Tool: toolName, Since: time.Now().AddDate(-1, 0, 0), Limit: 500})
	byLabel, proofs := lo.KeyBy(guests, reader.Guest.String), map[int64]Proof{}
	for _, change := range changes {
		for label, steps := range stepsOf(change.Plan, func(s *plan.Step) plan.Status { return change.Steps[s.ID].Outcome }) {
			g, exists := byLabel[label]
			verdict, passed := verdictOf(steps)
			if exists && !lo.HasKey(proofs, g.VMID) && (passed || strings.Contains(verdict, "FAILED") && !strings.Contains(change.Error, "cancelled")) {
				proofs[g.VMID] = Proof{change.Started, verdict, passed}
			}
		}
	}
	return proofs, err
}
