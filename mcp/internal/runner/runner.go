// Package runner runs approved plans, and follows them as jobs. It alone holds
// the client that can write, and it never sends a step twice.
package runner

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/gate"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// maxRuns bounds each caller's jobs under way.
const maxRuns = 500

var errShutDown = fmt.Errorf("the server shut down: %w", plan.ErrStopped)

// Options are what a [Runner] works with.
type Options struct {
	Proxmox     *proxmoxapi.Client
	Shell       *sshexec.Client
	Jobs        *store.Jobs
	Log         *slog.Logger
	LogMedium   bool
	LongestWait time.Duration // caps every wait, for tests
}

// A Runner runs the plans of one cluster.
type Runner struct {
	opts    Options
	cluster *cluster.Cluster

	// Runs outlive their calls, so they have a context of their own.
	life    context.Context
	endLife context.CancelFunc
	halted  atomic.Bool
	active  sync.WaitGroup

	mu   sync.Mutex
	runs map[string]*Run // by job
}

func New(c *cluster.Cluster, opts Options) *Runner {
	r := &Runner{opts: opts, cluster: c, runs: map[string]*Run{}}
	r.life, r.endLife = context.WithCancel(context.Background())
	return r
}

// Start records a plan in the history and then runs it. Its optional waits end before answerBy.
func (rn *Runner) Start(ctx context.Context, approved *gate.Approved, answerBy time.Time) (*Run, error) {
	r := newRun(rn, approved, answerBy)
	if err := rn.cluster.CheckFreeze(approved.Plan.Level); err != nil {
		return nil, err
	}
	if err := rn.enrol(r); err != nil {
		return nil, err
	}
	if err := r.recordBegin(ctx); err != nil {
		rn.dismiss(r)
		return nil, err
	}
	go func() {
		defer close(r.over)
		defer rn.dismiss(r)
		r.apply(rn.life)
	}()
	return r, nil
}

func (rn *Runner) enrol(r *Run) error {
	rn.mu.Lock()
	defer rn.mu.Unlock()
	if rn.halted.Load() {
		return errors.New("the server is shutting down, and nothing was changed")
	}
	own := lo.CountBy(lo.Values(rn.runs), func(other *Run) bool { return other.Plan.Caller.Name == r.Plan.Caller.Name })
	// Always allow stopping a task, so a caller at the job limit can free a slot.
	if own >= maxRuns && !lo.EveryBy(r.Steps, stopsTask) {
		return fmt.Errorf("%d jobs of yours are under way, which is the limit. Nothing was changed. Wait for some to end, or cancel them", maxRuns)
	}
	rn.runs[r.id] = r
	rn.active.Add(1)
	return nil
}

func stopsTask(s *cluster.Step) bool { return s.Is("DELETE /nodes/{node}/tasks/{upid}") }

func (rn *Runner) dismiss(r *Run) {
	for _, release := range r.leases {
		release()
	}
	rn.mu.Lock()
	defer rn.mu.Unlock()
	delete(rn.runs, r.id)
	rn.active.Done()
}

func (rn *Runner) present() []*Run {
	rn.mu.Lock()
	defer rn.mu.Unlock()
	return lo.Values(rn.runs)
}

// Life ends when the server has closed.
func (rn *Runner) Life() context.Context { return rn.life }

// Running returns the run of a job while this server is working on it, or nil.
func (rn *Runner) Running(job string) *Run {
	rn.mu.Lock()
	defer rn.mu.Unlock()
	return rn.runs[job]
}

// Applying reports whether any server is still working on a change.
func (rn *Runner) Applying(change string) bool {
	return slices.ContainsFunc(rn.present(), func(r *Run) bool { return r.change == change }) ||
		rn.cluster.State.Leases().Held(change) || rn.opts.Jobs.Leases().Held(change)
}

// Drain waits until the present runs are over, or ctx ends.
func (rn *Runner) Drain(ctx context.Context) {
	for _, r := range rn.present() {
		select {
		case <-r.over:
		case <-ctx.Done():
		}
	}
}

// Halt sends no further step from now on, not even one that cleans up.
func (rn *Runner) Halt() {
	rn.mu.Lock()
	defer rn.mu.Unlock()
	rn.halted.Store(true)
}

// Close halts, lets the steps under way finish until ctx ends, and records the rest.
func (rn *Runner) Close(ctx context.Context) {
	rn.Halt()
	defer context.AfterFunc(ctx, rn.endLife)()
	rn.active.Wait()
	rn.endLife()
}
