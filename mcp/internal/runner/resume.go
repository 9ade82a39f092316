package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/gate/prompt"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// A resumption is the rest of a change on its way into a new plan.
type resumption struct {
	ctx     context.Context
	facts   *reader.Facts
	change  store.Change
	targets map[string]*plan.Target
	doubts  []string
	undone  bool // the clean-up of a group that is being copied has reversed some of its steps
}

// Resume fills a plan with what a change left undone. It follows the tasks that
// were started, and never takes a step that is in doubt. The ID is the change's or its job's.
func (rn *Runner) Resume(ctx context.Context, b *plan.Builder, id string) error {
	change, err := rn.toResume(ctx, b.Plan.Caller, id)
	if err != nil {
		return err
	}
	r := &resumption{ctx: ctx, facts: rn.cluster.View.Facts(), change: change, targets: change.Plan.TargetsByPath()}
	for i, step := range change.Steps {
		if settled := r.settle(step); settled.Outcome != step.Outcome {
			if err := rn.cluster.State.Advance(ctx, change.ID, i, settled); err != nil {
				return cluster.Unrecorded(err)
			}
			change.Steps[i].Progress = settled
		}
	}
	b.Plan.Resumes, b.Plan.AlwaysAsks = change.ID, change.Plan.AlwaysAsks
	if err := r.group(b, change.Plan.Root); err != nil {
		return err
	}
	if b.Summary("Resume %s (%s)", change.ID, strings.TrimPrefix(change.Summary, "Resume ")); b.Len() == 0 {
		b.Summary("Nothing of %s is left to send", change.ID)
	}
	if len(r.doubts) > 0 {
		b.Note("In doubt, and not sent again: %s. Look at these yourself.", text.Some(r.doubts, 20))
	}
	return nil
}

// toResume finds a change, or the newest one that resumed it.
func (rn *Runner) toResume(ctx context.Context, caller plan.Caller, id string) (change store.Change, err error) {
	filter := lo.Ternary(strings.HasPrefix(id, "c-"), store.ChangeFilter{ID: id}, store.ChangeFilter{Job: cmp.Or(id, "none")})
	for {
		changes, err := rn.cluster.Changes(ctx, filter)
		if err != nil {
			return change, err
		}
		if len(changes) == 0 {
			break
		}
		change, filter = changes[0], store.ChangeFilter{Resumes: changes[0].ID}
	}
	switch {
	case change.ID == "" || change.Plan != nil && change.Plan.Caller.Name != caller.Name:
		err = fmt.Errorf("%q is not a change or job of yours on this cluster: change_list gives the IDs", text.Shorten(id, 64))
	case rn.Applying(change.ID):
		err = fmt.Errorf("%s is still running: wait for its end, or stop it with task_cancel", change.ID)
	case change.Plan == nil:
		err = fmt.Errorf("%s was recorded by an earlier release, without its plan: call %s again for the rest", change.ID, change.Tool)
	}
	return change, err
}

// settle returns how a step's task has ended since, if it has.
func (r *resumption) settle(step store.Step) plan.Progress {
	if step.Outcome != plan.Started || step.Task == "" {
		return step.Progress
	}
	switch task, err := ops.TaskNow(r.ctx, r.facts.View, step.Task); {
	case err != nil:
		step.Outcome = lo.Ternary(reader.IsTemporary(err), plan.Started, plan.InDoubt)
	case task.ExitStatus == "":
	case reader.EndedWell(task.ExitStatus):
		step.Outcome, step.Error = plan.Done, ""
	default:
		step.Outcome, step.Error = plan.Failed, safety.MaskText(task.ExitStatus)
	}
	return step.Progress
}

// group copies what is left of a group.
func (r *resumption) group(parent *plan.Builder, old plan.Group) error {
	steps, cleanup := old.Steps, lo.Reject(old.Cleanup, func(s *plan.Step, _ int) bool { return s.Role == plan.Rescue }) // the guest has moved on since
	old.Steps, old.Cleanup = nil, nil
	(&plan.Group{Steps: steps}).Walk(func(s *plan.Step, _ bool) {
		status := r.change.Steps[s.ID].Outcome
		old.Owed = old.Owed || status == plan.Done || status.Unknown()
	})
	defer func(outer bool) { r.undone = outer }(r.undone)
	r.undone = r.undone || r.has(cleanup, plan.Done) && r.has(steps, plan.NotSent, plan.Failed)
	b, before := parent.Group(old), parent.Len()
	err := r.obstacle(steps, cleanup)
	if errors.Is(err, errMasked) && old.Owed && len(cleanup) > 0 && r.obstacle(nil, cleanup) == nil {
		b.Note("For %s only the clean-up is left, since %v.", cmp.Or(old.Label, r.change.ID), err)
		steps, err = nil, nil
	}
	if err != nil && old.Label != "" {
		b.LeaveOut(old.Label, err)
		return nil
	} else if err != nil {
		return fmt.Errorf("%s cannot be resumed: %w", r.change.ID, err)
	}
	doubts := len(r.doubts)
	for i, s := range slices.Concat(steps, cleanup) {
		if i == len(steps) && b.Len() > before {
			b = b.Cleanup()
		} else if i == len(steps) && !old.Owed {
			break
		}
		count, earlier := b.Len(), len(r.doubts)
		if err := r.step(b, s); err != nil {
			return err
		}
		if b.Len() > count && earlier > doubts && (!old.Continue || i >= len(steps)) {
			b.Plan.AlwaysAsks, doubts = true, earlier
			b.Caution("It goes on after a step that is in doubt: %s.", r.doubts[doubts-1])
		}
	}
	return nil
}

// has reports whether any request among the steps, or below them, is in one of the states.
func (r *resumption) has(steps []*plan.Step, states ...plan.Status) (found bool) {
	(&plan.Group{Steps: steps}).Walk(func(s *plan.Step, cleanup bool) {
		found = found || s.Request != nil && !cleanup && slices.Contains(states, r.change.Steps[s.ID].Outcome)
	})
	return found
}

var errMasked = errors.New("held a secret or a command, which is not stored")

// obstacle says why the unsent ones among a group's own steps cannot be sent.
func (r *resumption) obstacle(steps, cleanup []*plan.Step) error {
	edited := false
	for _, s := range slices.Concat(steps, cleanup) {
		if s.Group != nil {
			continue
		}
		if status := r.change.Steps[s.ID].Outcome; status != plan.NotSent && status != plan.Failed {
			edited = edited || !strings.Contains(s.AsRequest().Path, "/status/")
			if t := r.targets[s.Guest]; t != nil && t.Absent && t.Guest != nil && status != plan.Started && r.has(steps, plan.NotSent, plan.Failed) && r.facts.View.CheckVMID(r.ctx, t.Guest.VMID) == nil {
				return fmt.Errorf("%s does not exist, so there is nothing to go on with: call %s again", prompt.Name(t), r.change.Tool)
			}
			continue
		}
		if s.Masked() {
			return fmt.Errorf("the step %q %w: call %s again for it", s.Label, errMasked, r.change.Tool)
		}
		if t := r.targets[s.Guest]; t != nil && !t.Absent && t.Unread == "" && !edited && !r.replaced(t) {
			if r.moves(s) {
				continue
			}
			config, err := r.facts.Config(r.ctx, reader.GuestOf(t.Guest))
			if errors.Is(err, proxmoxapi.ErrNotFound) || err == nil && config.Identity() != t.Guest.Identity {
				err = fmt.Errorf("%s %w: it has moved, is gone, or another guest has its VMID", prompt.Name(t), plan.ErrStale)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// moves reports whether an earlier step of the change migrates the step's guest, which is then not where it was.
func (r *resumption) moves(s *plan.Step) bool {
	t := r.targets[s.Guest]
	return s.Request != nil && strings.HasPrefix(s.Request.Path, "/nodes/") && !strings.HasPrefix(s.Request.Path, "/nodes/"+t.Guest.Node+"/")
}

// replaced reports whether the change itself may have given a guest another identity, by a restore.
func (r *resumption) replaced(t *plan.Target) bool {
	return t.Guest != nil && len(r.targets) == 1 && slices.ContainsFunc(r.change.Steps, func(s store.Step) bool { return s.Params.Has("force") && s.Outcome != plan.NotSent })
}

func (r *resumption) step(b *plan.Builder, s *plan.Step) error {
	if s.Group != nil {
		return r.group(b, *s.Group)
	}
	again := plan.Step{Label: s.Label, Request: s.Request, Command: s.Command, Console: s.Console, Check: s.Check, Wait: s.Wait, AnyExit: s.AnyExit, Unless: s.Unless, Role: s.Role}
	next := r.change.Steps[min(s.ID+1, len(r.change.Steps)-1)].Outcome
	switch was := r.change.Steps[s.ID]; {
	case was.Outcome == plan.Done && (s.Harmless() && (next == plan.NotSent || next == plan.Failed) || lo.FromPtr(s.Command).Detached && next == plan.Failed),
		was.Outcome.Unknown() && s.Harmless(), was.Outcome == plan.Done && s.Unless != nil && r.undone:
		b.Add(again) // what it found out is old, what it began has failed, or what it did was reversed
	case was.Outcome == plan.Done:
	case was.Outcome == plan.Started && was.Task != "":
		b.Add(plan.Step{Label: s.Label + " (under way)", Guest: s.Guest})
		b.Until(ops.TaskSucceeded(was.Task), "its task has ended").Timeout = 24 * time.Hour
		if s.Wait != nil {
			b.Add(plan.Step{Wait: s.Wait})
		}
	case was.Outcome.Unknown():
		r.doubts = append(r.doubts, s.Label+r.stateOf(s))
	case s.Unless != nil || !r.reached(s):
		again.Request = ops.Remainder(r.ctx, r.facts.View, s.Request, was.Task)
		b.Add(again)
	}
	return nil
}

func (r *resumption) status(s *plan.Step) string {
	t := r.targets[s.Guest]
	if t == nil {
		return ""
	}
	status, _ := r.facts.View.Status(r.ctx, reader.GuestOf(t.Guest)) // unread, it is empty
	return status.State
}

func (r *resumption) stateOf(s *plan.Step) string {
	if state := r.status(s); state != "" {
		return " (now " + state + ")"
	}
	return ""
}

// reached reports whether the guest of a power action that comes first for it is in the wanted state already.
func (r *resumption) reached(s *plan.Step) bool {
	_, action, _ := strings.Cut(s.AsRequest().Path, "/status/")
	first := s.ID == 0 || r.change.Steps[s.ID-1].Outcome == plan.Done || r.change.Steps[s.ID-1].Guest != r.change.Steps[s.ID].Guest
	return first && ops.StateAfter(action) != "" && r.status(s) == ops.StateAfter(action)
}
