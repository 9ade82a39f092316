package runner

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/gate"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/gate/prompt"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// A Run is a plan being applied. It outlives the call that started it.
type Run struct {
	*gate.Approved
	runner     *Runner
	id, change string // of its job, and in the history
	answerBy   time.Time
	leases     []func()

	sent chan plan.Outcome // gets the outcome at the moment that the last step's task began
	over chan struct{}

	cancelled context.Context // ends with [Run.Stop]
	cancel    context.CancelFunc

	mu      sync.Mutex
	outcome plan.Outcome
	halted  error  // why no further step may be sent
	latest  string // the newest line of progress
	job     plan.Job
}

func newRun(rn *Runner, approved *gate.Approved, answerBy time.Time) *Run {
	r := &Run{Approved: approved, runner: rn, id: uuid.NewString(), answerBy: answerBy, sent: make(chan plan.Outcome, 1), over: make(chan struct{})}
	if len(approved.Steps) > 0 {
		r.change = plan.NewID("c")
	}
	r.cancelled, r.cancel = context.WithCancel(context.Background())
	r.outcome = plan.Outcome{Plan: approved.Plan, Job: r.id, Change: r.change, Changes: prompt.Changes(approved.Steps)}
	for _, s := range approved.Steps {
		r.outcome.Results = append(r.outcome.Results, plan.Result{Step: s.Step, Outcome: plan.NotSent})
	}
	return r
}

// Stop sends nothing more but clean-up, and ends a command over SSH and the wait for one in a VM. A running task goes on.
func (r *Run) Stop() { r.cancel() }

// Await waits for the run on behalf of the call that started it, so a call that is cancelled stops the run.
func (r *Run) Await(ctx context.Context, patience time.Duration, progress func(string)) plan.Outcome {
	return r.await(ctx, nil, patience, progress)
}

// AwaitSent is [Run.Await], but returns with the report as soon as the last step's task has begun.
func (r *Run) AwaitSent(ctx context.Context, patience time.Duration, progress func(string)) plan.Outcome {
	return r.await(ctx, r.sent, patience, progress)
}

func (r *Run) await(ctx context.Context, sent <-chan plan.Outcome, patience time.Duration, progress func(string)) plan.Outcome {
	outcome := r.watch(ctx, sent, patience, progress)
	if ctx.Err() != nil {
		r.Stop()
	}
	return outcome
}

// Watch waits for the run's end without any effect on it.
func (r *Run) Watch(ctx context.Context, patience time.Duration, progress func(string)) plan.Outcome {
	return r.watch(ctx, nil, patience, progress)
}

func (r *Run) watch(ctx context.Context, sent <-chan plan.Outcome, patience time.Duration, progress func(string)) plan.Outcome {
	for tick, late := time.Tick(time.Second), time.After(patience); ; {
		select {
		case outcome := <-sent:
			return r.reported(ctx, outcome)
		case <-tick:
			r.mu.Lock()
			latest := r.latest
			r.mu.Unlock()
			progress(latest)
			continue
		case <-r.over:
			if len(sent) > 0 { // so that the answer does not depend on how fast the task was
				continue
			}
		case <-late:
		case <-ctx.Done():
		}
		return r.Outcome()
	}
}

// Outcome returns how far the run has come.
func (r *Run) Outcome() plan.Outcome {
	r.mu.Lock()
	defer r.mu.Unlock()
	outcome := r.outcome
	outcome.Results = slices.Clone(outcome.Results)
	return outcome
}

func (r *Run) update(edit func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	edit()
}

func (r *Run) say(format string, args ...any) {
	message := r.mask(text.Line(fmt.Sprintf(format, args...)))
	r.update(func() { r.latest = message })
}

func (r *Run) mask(s string) string { return r.runner.cluster.Mask(safety.MaskText(s, r.Secrets...)) }

func (r *Run) apply(ctx context.Context) {
	var cancelled plan.Job
	other := r.runner.Running(r.Plan.Cancels)
	if other != nil {
		other.Stop()
	}
	err := r.recovering(func() error { return r.group(ctx, &r.Plan.Root, false) })
	if r.Plan.Cancels != "" && err == nil {
		cancelled, err = r.runner.closeCancelled(ctx, r.Plan.Cancels)
	}
	outcome := r.Outcome()
	outcome.Over, outcome.Err, outcome.Cancelled = true, plan.Masked(err, r.Secrets), cancelled
	r.recordEnd(ctx, r.reported(ctx, outcome))
}

// reported adds the plan's own report, which is made from the real replies.
func (r *Run) reported(ctx context.Context, outcome plan.Outcome) plan.Outcome {
	err := r.recovering(func() (err error) {
		outcome.Text, err = ops.Report(ctx, r.runner.cluster.View, outcome)
		return err
	})
	if err != nil && outcome.Err == nil {
		outcome.Err = plan.Masked(fmt.Errorf("every request was carried out, but: %w", err), r.Secrets)
	}
	return outcome
}

func (r *Run) recovering(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			r.runner.opts.Log.Error("panic", "tool", r.Plan.Tool, "cause", r.mask(fmt.Sprint(cause)), "stack", string(debug.Stack()))
			err = errors.New("a bug in proxmox-mcp stopped it: please report it with the server's log")
		}
	}()
	return work()
}
