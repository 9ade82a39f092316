package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/samber/lo"
)

// A read that goes on as a job is kept in memory only, and so within these limits.
const (
	mostSlowReads = 16 // for each caller
	slowReadLife  = time.Hour
)

// A SlowRead is a read that may outlast its call.
type SlowRead struct {
	Cancel context.CancelFunc

	id, caller string
	latest     atomic.Value // its newest line of progress
	over       chan struct{}
	result     Result
	err        error
}

// Patiently makes a read that reports its progress, and goes on as a job if the call must answer first.
func (c *Call) Patiently(ctx context.Context, read func(ctx context.Context, progress func(string)) (Result, error)) (Result, error) {
	life, cancel := context.WithTimeout(context.WithoutCancel(ctx), slowReadLife)
	stop := context.AfterFunc(c.site.Runner.Life(), cancel)
	r := &SlowRead{Cancel: cancel, id: uuid.NewString(), caller: c.Caller.Name, over: make(chan struct{})}
	r.latest.Store("reading")
	go func() {
		defer close(r.over)
		defer stop()
		defer cancel()
		defer c.host.recovering(life, c.Tool, &r.err)
		r.result, r.err = read(life, func(line string) { r.latest.Store(line) })
		if life.Err() != nil {
			r.result, r.err = Result{}, errors.New("the read was cancelled, or took more than an hour")
		}
	}()

	if r.wait(ctx, c, c.Patience-time.Since(c.Started)) {
		return r.result, r.err
	}
	own := 0
	for _, other := range c.host.slowReads.Range {
		own += lo.Ternary(other.(*SlowRead).caller == r.caller, 1, 0)
	}
	if ctx.Err() != nil || own >= mostSlowReads {
		cancel()
		return Result{}, cmp.Or(ctx.Err(), fmt.Errorf("it takes too long, and %d such reads of yours are kept already: name fewer guests", own))
	}
	c.host.slowReads.Store(r.id, r)
	time.AfterFunc(slowReadLife, func() { c.host.slowReads.Delete(r.id) })
	return r.Await(ctx, c, 0)
}

// SlowRead returns the caller's read that went on as this job, or nil.
func (c *Call) SlowRead(job string) *SlowRead {
	if r, found := c.host.slowReads.Load(job); found && r.(*SlowRead).caller == c.Caller.Name {
		return r.(*SlowRead)
	}
	return nil
}

// Await returns the read's answer, or how far it has come.
func (r *SlowRead) Await(ctx context.Context, c *Call, patience time.Duration) (Result, error) {
	if r.wait(ctx, c, patience) {
		return r.result, r.err
	}
	return Result{Text: fmt.Sprintf("Still reading (%s). It goes on as a job: task_get {\"task\":%q,\"wait\":45} gives the answer.", r.latest.Load(), r.id)}, nil
}

func (r *SlowRead) wait(ctx context.Context, c *Call, patience time.Duration) (over bool) {
	for tick, late := time.Tick(time.Second), time.After(patience); ; {
		select {
		case <-tick:
			c.Progress(r.latest.Load().(string))
			continue
		case <-r.over:
		case <-late:
		case <-ctx.Done():
		}
		select {
		case <-r.over:
			return true
		default:
			return false
		}
	}
}
