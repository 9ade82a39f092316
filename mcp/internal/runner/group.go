package runner

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
)

// group runs a group's steps, and then its clean-up.
func (r *Run) group(ctx context.Context, g *plan.Group, cleaning bool) error {
	err := r.members(ctx, g, cleaning)
	if len(g.Cleanup) == 0 {
		return err
	}
	done, unknown, unproven := g.Owed, false, false
	r.update(func() {
		(&plan.Group{Steps: g.Steps}).Walk(func(s *plan.Step, _ bool) {
			status := r.outcome.Results[s.ID].Outcome
			done, unknown = done || status == plan.Done, unknown || status.Unknown()
			unproven = unproven || status == plan.Failed && s.Role != "" && errors.Is(err, ops.ErrExit)
		})
	})
	if !done || unknown { // cleaning up under a task that may still run could ruin it
		return err
	}
	due := lo.Filter(g.Cleanup, func(s *plan.Step, _ int) bool { return s.Role != plan.Rescue || unproven })
	return cmp.Or(err, r.members(ctx, &plan.Group{Steps: due, Continue: true}, true))
}

// members runs steps within the group's limits. Each node has a queue of its
// own, so that a busy one keeps no other waiting.
func (r *Run) members(ctx context.Context, g *plan.Group, cleaning bool) error {
	errs := make([]error, len(g.Steps))
	parallel := max(g.Parallel, 1)
	queues := lo.PartitionBy(lo.Range(len(g.Steps)), func(i int) string {
		return lo.Ternary(g.PerNode > 0 && parallel > 1, lo.FromPtr(g.Steps[i].Group).Node, "")
	})
	var failed atomic.Bool
	var workers sync.WaitGroup
	limits := limitsOf(g, parallel)
	for _, queue := range queues {
		next := lo.SliceToChannel(len(queue), queue)
		for range min(cmp.Or(g.PerNode, parallel), parallel, len(queue)) {
			workers.Go(func() {
				for i := range next {
					for _, limit := range limits[i] {
						limit <- struct{}{}
					}
					if g.Continue || !failed.Load() {
						errs[i] = r.recovering(func() error { return r.member(ctx, g.Steps[i], cleaning) })
						failed.CompareAndSwap(false, errs[i] != nil)
					}
					for _, limit := range limits[i] {
						<-limit
					}
				}
			})
		}
	}
	workers.Wait()
	// What stopped the whole run says more than one guest's failure.
	if stop, found := lo.Find(errs, func(err error) bool { return err != nil && errors.Is(err, r.mayContinue(cleaning)) }); found {
		return stop
	}
	return cmp.Or(errs...)
}

// limitsOf returns the semaphores that each step must hold. All take them in the same order.
func limitsOf(g *plan.Group, parallel int) [][]chan struct{} {
	all, byStorage := make(chan struct{}, parallel), map[string]chan struct{}{}
	return lo.Map(g.Steps, func(s *plan.Step, _ int) (limits []chan struct{}) {
		for _, id := range lo.FromPtr(s.Group).Storages {
			if byStorage[id] == nil {
				byStorage[id] = make(chan struct{}, cmp.Or(g.PerStorage, parallel))
			}
			limits = append(limits, byStorage[id])
		}
		return append(limits, all)
	})
}

func (r *Run) member(ctx context.Context, s *plan.Step, cleaning bool) error {
	if s.Group != nil {
		return r.group(ctx, s.Group, cleaning)
	}
	return r.step(ctx, r.Steps[s.ID], cleaning)
}

// mayContinue says why no further step may be sent, if so.
func (r *Run) mayContinue(cleaning bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.runner.halted.Load():
		return errShutDown
	case r.halted == nil && r.cancelled.Err() != nil && !cleaning:
		return plan.ErrStopped
	}
	return r.halted
}

// halt ends the whole run for a cause that is not one guest's, whatever its groups say.
func (r *Run) halt(cause error) error {
	r.update(func() { r.halted = cmp.Or(r.halted, cause) })
	return cause
}
