package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// A Builder fills one group of a plan. It cannot send anything.
type Builder struct {
	// API records each call as a step, and answers it with nothing.
	API *proxmoxapi.Client

	*draft
	steps *[]*Step
	group *Group
}

// A draft is what the builders of one plan share.
type draft struct {
	// Plan is the plan so far.
	Plan *Plan
	// RemakeOn lets the tool plan again if the first step fails with this error, as when another client
	// took the VMID. That holds only for a plan that needed no approval, since a person approves exact steps.
	RemakeOn error

	judge     Judge
	last      *Step
	count     int
	nextLabel string
}

// A Judge returns why the steps of a plan would be refused.
type Judge func(context.Context, *Plan) error

// NewBuilder starts an empty plan.
func NewBuilder(origin Origin, judge Judge) *Builder {
	d := &draft{Plan: &Plan{Version: Version, ID: NewID("p"), Origin: origin}, judge: judge}
	return d.builder(&d.Plan.Root, &d.Plan.Root.Steps)
}

func (d *draft) builder(g *Group, steps *[]*Step) *Builder {
	b := &Builder{draft: d, steps: steps, group: g}
	b.API = proxmoxapi.Over(recorder{b})
	return b
}

type recorder struct{ *Builder }

func (r recorder) Do(_ context.Context, req proxmoxapi.Request) (proxmoxapi.Response, error) {
	req.Params = maps.Clone(req.Params)
	r.Add(Step{Request: &Request{req.Method, req.Path, req.Params, req.Arrays}})
	return proxmoxapi.Response{}, nil
}

// Add records a step, and returns it.
func (b *Builder) Add(s Step) *Step {
	s.ID, s.Label = b.count, cmp.Or(s.Label, b.nextLabel)
	b.last, b.count, b.nextLabel = &s, b.count+1, ""
	*b.steps = append(*b.steps, &s)
	return &s
}

// Step labels the next step, and returns the client to record a request on.
func (b *Builder) Step(format string, args ...any) *proxmoxapi.Client {
	b.nextLabel = line(format, args...)
	return b.API
}

// Last returns the newest step.
func (b *Builder) Last() *Step { return b.last }

// Len returns the number of steps so far, which is the ID of the next.
func (b *Builder) Len() int { return b.count }

// UsualWait covers the HA manager, which needs up to half a minute to act, and a shutdown after that.
const UsualWait = 10 * time.Minute

// Until keeps the newest step open until a condition holds. The caller may adjust the wait.
func (b *Builder) Until(condition Named, format string, args ...any) *Wait {
	b.last.Wait = &Wait{Until: condition, What: line(format, args...), Timeout: UsualWait}
	return b.last.Wait
}

// Check adds a step that fails unless a condition holds.
func (b *Builder) Check(condition Named, format string, args ...any) {
	b.Add(Step{Label: "check that " + line(format, args...), Check: &condition})
}

// Await adds a step that only waits. The caller may adjust the wait.
func (b *Builder) Await(condition Named, format string, args ...any) *Wait {
	b.Add(Step{Label: "wait until " + line(format, args...)})
	return b.Until(condition, format, args...)
}

// Group adds a group, and returns its builder.
func (b *Builder) Group(g Group) *Builder {
	g.Label = text.Line(g.Label)
	*b.steps = append(*b.steps, &Step{Group: &g})
	return b.builder(&g, &g.Steps)
}

// Cleanup returns the builder of this group's clean-up steps.
func (b *Builder) Cleanup() *Builder { return b.builder(b.group, &b.group.Cleanup) }

// Summary sets the line that names the change. Without one, the gate words it from the steps.
func (b *Builder) Summary(format string, args ...any) *Builder {
	b.Plan.Summary = line(format, args...)
	return b
}

// Note adds to [Plan.Notes].
func (b *Builder) Note(format string, args ...any) *Builder {
	return b.say(&b.Plan.Notes, format, args)
}

// Caution adds to [Plan.Cautions].
func (b *Builder) Caution(format string, args ...any) *Builder {
	return b.say(&b.Plan.Cautions, format, args)
}

// Warn is a caution before approval, and a note in the result.
func (b *Builder) Warn(format string, args ...any) *Builder {
	return b.Caution(format, args...).Note(format, args...)
}

// Detail adds to [Plan.Details].
func (b *Builder) Detail(format string, args ...any) *Builder {
	return b.say(&b.Plan.Details, format, args)
}

func (b *Builder) say(list *[]string, format string, args []any) *Builder {
	*list = append(*list, line(format, args...))
	return b
}

// LeaveOut names a guest that cannot take part, before approval and in the outcome.
func (b *Builder) LeaveOut(name string, why error) {
	b.Plan.LeftOut = append(b.Plan.LeftOut, LeftOut{text.Line(name), text.Line(strings.TrimPrefix(why.Error(), safety.ErrRefused.Error()+": "))})
}

// Report sets [Plan.Report].
func (b *Builder) Report(report Named) *Builder {
	b.Plan.Report = &report
	return b
}

// Refusal returns why the steps that record adds to a scratch plan would be
// refused, so that a tool can leave them out and still do the rest.
func (b *Builder) Refusal(ctx context.Context, record func(*Builder) error) error {
	_, err := b.Try(ctx, record)
	return err
}

// Try is [Builder.Refusal] that also returns the scratch plan. Calls may run side by side.
func (b *Builder) Try(ctx context.Context, record func(*Builder) error) (*Plan, error) {
	scratch := NewBuilder(b.Plan.Origin, b.judge)
	if err := record(scratch); err != nil {
		return nil, err
	}
	judged := *scratch.Plan // what the judge has to say, it says again of the whole plan
	return scratch.Plan, b.judge(ctx, &judged)
}

// Adopt adds the steps of a scratch plan as one group.
func (b *Builder) Adopt(scratch *Plan, g Group) {
	for _, s := range scratch.Steps() {
		if !strings.Contains(s.Label, g.Label) {
			s.Label = g.Label + ": " + s.Label
		}
		s.ID, b.last, b.count = b.count, s, b.count+1
	}
	g.Steps, g.Cleanup = scratch.Root.Steps, scratch.Root.Cleanup
	b.Plan.AlwaysAsks = b.Plan.AlwaysAsks || scratch.AlwaysAsks
	b.Group(g)
}

// RequestOf returns the request that a typed call would send.
func RequestOf(call func(*proxmoxapi.Client) error) (*Request, error) {
	scratch := NewBuilder(Origin{}, nil)
	if err := call(scratch.API); err != nil {
		return nil, err
	}
	return scratch.last.Request, nil
}

func line(format string, args ...any) string { return text.Line(fmt.Sprintf(format, args...)) }
