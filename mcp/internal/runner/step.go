package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// step sends one step, and follows it to its end.
func (r *Run) step(ctx context.Context, s *cluster.Step, cleaning bool) error {
	if err := r.mayContinue(cleaning); err != nil {
		return err
	}
	r.say("%s", s.Label)
	result := plan.Result{Step: s.Step, Outcome: plan.NotSent}
	request, err := r.BeforeStep(ctx, s)
	if err != nil {
		return r.recordStep(ctx, s, result, err)
	}
	// These come last, since the checks take time.
	if err := cmp.Or(r.halt(r.runner.cluster.CheckFreeze(r.Plan.Level)), r.mayContinue(cleaning)); err != nil {
		return err
	}
	if s.Sends() {
		if err := r.halt(r.recordSending(ctx, s)); err != nil {
			return err
		}
	}
	if err = r.send(ctx, s, request, &result); err == nil {
		err = r.follow(ctx, s, &result)
	}
	if err == nil && s.AnyExit {
		err = ops.ExitError(result.Output)
	}
	if s.Role == plan.Proof && err != nil && r.cancelled.Err() == nil && ctx.Err() == nil {
		err = ops.Blocked("the check did not pass: %v", err).Because(ops.ErrExit)
	}
	switch {
	case err == nil:
		result.Outcome = plan.Done
	case ctx.Err() != nil && result.Outcome == plan.Started:
		err = fmt.Errorf("the server shut down before it saw the end. The work goes on in Proxmox: %w", proxmoxapi.ErrOutcomeUnknown)
	case !errors.Is(err, proxmoxapi.ErrOutcomeUnknown):
		result.Outcome = plan.Failed
	case result.Outcome != plan.Started:
		result.Outcome = plan.InDoubt
	}
	r.remark(ctx, s, &result, err)
	if err = r.recordStep(ctx, s, result, err); errors.Is(err, ops.ErrExit) && s.Role == "" {
		return nil // the report words it
	}
	return err
}

// remark adds what a step's end does not tell: its task's warnings, or how much of a failed write took effect.
func (r *Run) remark(ctx context.Context, s *cluster.Step, result *plan.Result, failure error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var remarks []string
	switch {
	case result.Task.Warnings > 0:
		warnings, _ := r.runner.cluster.View.TaskWarnings(ctx, result.Task) // unread, the task's ID stands for them
		for _, warning := range lo.CoalesceSliceOrEmpty(lo.Slice(warnings, 0, 5), []string{"see task " + string(result.UPID)}) {
			remarks = append(remarks, fmt.Sprintf("Warning from the step %q: %s", s.Label, warning))
		}
	case failure != nil && s.Request != nil && !s.AnyExit:
		remarks, result.Partial = r.ReadBack(ctx, s, failure)
	}
	result.Remarks = lo.Map(remarks, func(remark string, _ int) string { return r.mask(remark) })
}

func (r *Run) send(ctx context.Context, s *cluster.Step, request proxmoxapi.Request, result *plan.Result) (err error) {
	switch {
	case s.Command != nil:
		return r.execute(ctx, s, result)
	case s.Check != nil:
		holds, err := ops.Holds(ctx, r.runner.cluster.View, *s.Check, result)
		if !holds && err == nil {
			err = fmt.Errorf("the check failed: %s", s.Label)
		}
		return err
	case s.Request == nil:
		return nil
	case stopsTask(s):
		r.runner.stopRunOf(s.Param("upid"))
	}
	if result.Reply, err = r.runner.opts.Proxmox.Do(ctx, request); err != nil {
		return err
	}
	if !s.Verdict.ReturnsSecret {
		result.Reply.Data = s.Decoded.MaskReply(result.Reply.Data)
	}
	if upid, _ := plan.Reply[string](*result); strings.HasPrefix(upid, "UPID:") {
		result.UPID = proxmoxapi.UPID(upid)
	}
	return nil
}

// execute runs a command over SSH. Its output is masked like any reply.
func (r *Run) execute(ctx context.Context, s *cluster.Step, result *plan.Result) error {
	ctx, cancel := r.untilStopped(ctx)
	defer cancel()
	ran, err := r.runner.opts.Shell.Run(ctx, s.Command.Command)
	if errors.Is(err, sshexec.ErrOutcomeUnknown) {
		return fmt.Errorf("%w (%w)", err, proxmoxapi.ErrOutcomeUnknown)
	}
	result.Output = plan.Output{Result: ran, Exited: err == nil && !ran.TimedOut}
	r.maskOutput(&result.Output)
	switch {
	case err != nil || s.AnyExit:
	case ran.TimedOut:
		err = fmt.Errorf("the command timed out: %w", proxmoxapi.ErrOutcomeUnknown)
	case ran.ExitCode != 0:
		said := strings.TrimSpace(cmp.Or(string(result.Output.Stderr), string(result.Output.Stdout)))
		err = fmt.Errorf("the command exited with %d: %s", ran.ExitCode, text.Shorten(said, 1000))
	}
	return err
}

func (r *Run) maskOutput(o *plan.Output) {
	o.Stdout, o.Stderr = []byte(safety.MaskText(string(o.Stdout), r.Secrets...)), []byte(safety.MaskText(string(o.Stderr), r.Secrets...))
}

// untilStopped returns a context that also ends with [Run.Stop].
func (r *Run) untilStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(r.cancelled, cancel)
	return ctx, func() { stop(); cancel() }
}

// follow waits for a step's task, and then for the state that it names.
func (r *Run) follow(ctx context.Context, s *cluster.Step, result *plan.Result) (err error) {
	if result.UPID == "" && s.Wait == nil {
		return nil
	}
	if s.Sends() {
		result.Outcome = plan.Started
		_ = r.recordStep(ctx, s, *result, nil)
	}
	if s.ID == len(r.Steps)-1 && result.UPID != "" {
		r.sent <- r.Outcome()
	}
	result.Task, err = r.runner.cluster.View.API.Wait(ctx, result.UPID, proxmoxapi.WithLatestLine(func(_ proxmoxapi.Task, line string) {
		if line != "" {
			r.say("%s: %s", s.Label, line)
		}
	}))
	if _, failed := errors.AsType[*proxmoxapi.TaskError](err); err != nil && !failed && !errors.Is(err, proxmoxapi.ErrOutcomeUnknown) {
		err = fmt.Errorf("its task could not be followed (%w): %w", err, proxmoxapi.ErrOutcomeUnknown)
	}
	if err != nil || s.Wait == nil {
		return err
	}
	r.say("%s: waiting until %s", s.Label, s.Wait.What)
	err = r.wait(ctx, s, result)
	r.maskOutput(&result.Output)
	return lo.Ternary(s.Wait.Optional, nil, err)
}

// wait polls a step's condition. It keeps polling after a read error: a guest that HA is moving is on neither node for a moment.
func (r *Run) wait(ctx context.Context, s *cluster.Step, result *plan.Result) (err error) {
	timeout := s.Wait.Timeout
	if left := time.Until(r.answerBy); s.Wait.Optional && left > 0 {
		timeout = min(timeout, left/5*4)
	}
	// Clean-up needs to see the end of an HA request, so only the other waits end with a cancellation.
	polling, cancel := ctx, func() {}
	if s.AnyExit || s.Wait.Optional || !s.Sends() {
		polling, cancel = r.untilStopped(ctx)
	}
	defer cancel()
	if reader.Poll(polling, timeout, func(context.Context) bool {
		var holds bool
		holds, err = ops.Holds(polling, r.runner.cluster.View, s.Wait.Until, result) // not cut short by the timeout: an agent gives an output only once
		_, unread := errors.AsType[*proxmoxapi.Error](err)
		return holds || err != nil && !unread && polling.Err() == nil
	}) {
		return err
	}
	switch {
	case polling.Err() != nil:
		return fmt.Errorf("it was cancelled while waiting until %s, which may still happen: %w", s.Wait.What, proxmoxapi.ErrOutcomeUnknown)
	case s.AnyExit:
		result.Output.TimedOut = true
		return nil
	}
	return fmt.Errorf("timed out after %s waiting until %s: %w", text.Span(timeout), s.Wait.What, proxmoxapi.ErrOutcomeUnknown)
}
