package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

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
	home, upid := r.runner.cluster.View.TaskHome(result.UPID)
	result.Task, err = home.API.Wait(ctx, upid, proxmoxapi.WithLatestLine(func(_ proxmoxapi.Task, line string) {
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
	timeout := min(s.Wait.Timeout, cmp.Or(r.runner.opts.LongestWait, s.Wait.Timeout))
	if left := time.Until(r.answerBy); s.Wait.Optional && left > 0 {
		timeout = min(timeout, left/5*4)
	}
	// Clean-up needs to see the end of an HA request, so only the other waits end with a cancellation.
	polling, cancel := ctx, func() {}
	if s.AnyExit || s.Wait.Optional || !s.Sends() {
		polling, cancel = r.untilStopped(ctx)
	}
	defer cancel()
	var notYet error
	if reader.Poll(polling, timeout, func(context.Context) bool {
		var holds bool
		holds, err = ops.Holds(polling, r.runner.cluster.View, s.Wait.Until, result) // not cut short by the timeout: an agent gives an output only once
		_, unread := errors.AsType[*proxmoxapi.Error](err)
		if errors.Is(err, ops.ErrNotYet) {
			notYet, unread = err, true
			r.say("%s: %v", s.Label, err)
		}
		return holds || err != nil && !unread && polling.Err() == nil
	}) {
		return err
	}
	switch {
	case notYet != nil && polling.Err() != nil && ctx.Err() == nil:
		return plan.ErrStopped
	case notYet != nil && polling.Err() == nil:
		return fmt.Errorf("after %s, %w", text.Span(timeout), notYet)
	case polling.Err() != nil:
		return fmt.Errorf("it was cancelled while waiting until %s, which may still happen: %w", s.Wait.What, proxmoxapi.ErrOutcomeUnknown)
	case s.AnyExit:
		result.Output.TimedOut = true
		return nil
	}
	return fmt.Errorf("timed out after %s waiting until %s: %w", text.Span(timeout), s.Wait.What, proxmoxapi.ErrOutcomeUnknown)
}
