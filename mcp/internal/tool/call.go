package tool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/gate"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

// A Call is one use of a tool.
type Call struct {
	gate.Call
	Tool    Tool
	Started time.Time
	View    *reader.View
	Jobs    Jobs
	// Patience is how long the call may wait for a person and for tasks.
	Patience  time.Duration
	WholeData bool

	host  *Host
	site  *Site
	parts []*Call // of a tool that merges the answers of several clusters
	args  arguments
}

// Jobs is what a tool may do with runs. It cannot start one.
type Jobs interface {
	Job(context.Context, plan.Caller, string) (plan.Job, error)
	Jobs(context.Context, plan.Caller, store.JobFilter) ([]plan.Job, error)
	Refresh(context.Context, plan.Job) (plan.Job, error)
	Applying(change string) bool
	Cancel(context.Context, *plan.Builder, plan.Job) error
	Resume(ctx context.Context, b *plan.Builder, id string) error
}

// DryRun reports whether the call is only to show its plan.
func (c *Call) DryRun() bool { return c.args.dryRun }

// Changes returns the cluster's history, the newest first.
func (c *Call) Changes(ctx context.Context, filter store.ChangeFilter) ([]store.Change, error) {
	return c.site.Changes(ctx, filter)
}

// Watch waits for a job without any effect on it. It reports false unless this server is running the job.
func (c *Call) Watch(ctx context.Context, job string, patience time.Duration) (plan.Outcome, bool) {
	if run := c.site.Runner.Running(job); run != nil {
		return run.Watch(ctx, patience, c.Progress), true
	}
	return plan.Outcome{}, false
}

// Change has fill make a plan and, if the gate lets it, runs it and words the outcome.
func (c *Call) Change(ctx context.Context, fill func(*plan.Builder) error) (Result, error) {
	if c.args.dryRun {
		return c.preview(ctx, fill)
	}
	return c.word(c.Run(ctx, fill))
}

// ChangeAfter is [Call.Change] for a plan whose facts a first one, which needs no approval, brings up to date. It may fail.
func (c *Call) ChangeAfter(ctx context.Context, first, fill func(*plan.Builder) error) (Result, error) {
	if c.args.dryRun {
		return c.preview(ctx, fill)
	}
	if approved, err := c.site.Gate.Collect(ctx, c.Call); !errors.Is(err, gate.ErrNoPlan) {
		return c.word(c.start(ctx, approved, err))
	}
	outcome, err := c.Run(ctx, first)
	if err == nil && !outcome.Over {
		return Result{Text: outcome.Headline() + " Nothing else was changed. Call again once that has ended."}, nil
	} else if err != nil {
		return Result{}, err
	}
	return c.Change(ctx, fill)
}

// Run is [Call.Change] for a tool that words the outcome itself.
func (c *Call) Run(ctx context.Context, fill func(*plan.Builder) error) (plan.Outcome, error) {
	// A repeated call applies the plan that was shown, not a fresh one.
	if approved, err := c.site.Gate.Collect(ctx, c.Call); !errors.Is(err, gate.ErrNoPlan) {
		return c.start(ctx, approved, err)
	}
	const mostPlans = 8
	for plans := 1; ; plans++ {
		b := c.site.Gate.Draft(c.Origin)
		if err := fill(b); err != nil {
			return plan.Outcome{}, err
		}
		approved, err := c.site.Gate.Submit(ctx, c.Call, b.Plan)
		outcome, err := c.start(ctx, approved, err)
		if first := lo.FirstOrEmpty(outcome.Results); plans == mostPlans || b.RemakeOn == nil || !errors.Is(first.Err, b.RemakeOn) || !approved.Unasked() {
			return outcome, err
		}
	}
}

// Apply runs a plan that waits, if it has the approval that it needs.
func (c *Call) Apply(ctx context.Context, id, summary string) (Result, error) {
	approved, err := c.site.Gate.Apply(ctx, c.Call, id, summary)
	return c.word(c.start(ctx, approved, err))
}

// start takes what the gate answered, and waits for the run as long as the call may last.
func (c *Call) start(ctx context.Context, approved *gate.Approved, err error) (plan.Outcome, error) {
	if err != nil {
		return plan.Outcome{}, err
	}
	patience := max(c.Patience-time.Since(c.Started), c.Patience/10) // the client's limit counts planning too
	run, err := c.site.Runner.Start(ctx, approved, time.Now().Add(patience))
	if err != nil {
		return plan.Outcome{}, err
	}
	return lo.Ternary(c.Tool.dialect().Detach, run.AwaitSent, run.Await)(ctx, patience, c.Progress), nil
}

func (c *Call) word(outcome plan.Outcome, err error) (Result, error) {
	if err != nil {
		return Result{}, err
	}
	return c.Tool.dialect().Outcome(c, outcome), nil
}

// preview shows a plan on one screen or, with a cursor, all of it in pages.
func (c *Call) preview(ctx context.Context, fill func(*plan.Builder) error) (Result, error) {
	b := c.site.Gate.Draft(c.Origin)
	if err := fill(b); err != nil {
		return Result{}, err
	}
	prompt, asks, err := c.site.Gate.Preview(ctx, b.Plan)
	if err != nil {
		return Result{}, err
	}
	shown, _ := prompt.Brief()
	next := lo.Ternary(shown == prompt.Full(), "", "0")
	if c.args.cursor != "" {
		var lines []string
		for limit := 400; limit > 0 && (lines == nil || len(shown) > text.MaxResult-1000); limit /= 2 {
			lines, next, err = Paginate(strings.Split(prompt.Full(), "\n"), Page{Cursor: c.args.cursor}, limit)
			shown = strings.Join(lines, "\n")
		}
	}
	if next != "" {
		shown += "\n\n" + More(next)
	}
	return Result{Text: "Dry run: nothing was changed. It would " + lo.Ternary(asks, "need the user's approval", "run without approval") + ".\n\n" + shown}, err
}

// Replan returns what fills a plan as an earlier call of another tool did.
func (c *Call) Replan(ctx context.Context, name string, args json.RawMessage) (func(*plan.Builder) error, error) {
	t, offered := c.host.tools[name]
	if !offered || t.change == nil {
		return nil, fmt.Errorf("%s is not among the change tools that are on", name)
	}
	parsed, err := parseArguments(t.schema(), args)
	return func(b *plan.Builder) error {
		b.Plan.AlwaysAsks, b.Plan.AnyCategory = t.AlwaysAsks, t.dialect().AnyCategory
		return t.change(ctx, c.View, b, parsed.json)
	}, err
}
