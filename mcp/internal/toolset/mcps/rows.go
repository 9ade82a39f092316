package mcps

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// A row is a tool on its way to [offer]. A change is of medium risk, and in the
// full tier, until its row says otherwise.
type row struct{ tool.Tool }

// risk sets the level that every call has.
func (r row) risk(level safety.Level) row { return r.risks(level, level) }

// risks sets the range of levels that calls can have.
func (r row) risks(least, most safety.Level) row {
	return row{r.Risks(least, most, r.Tier)}
}

// gated holds the tool for approval whatever it sends, as proxmox-mcps did.
func (r row) gated() row {
	r.AlwaysAsks = true
	return r
}

// executes offers the tool in the read-execute tier too.
func (r row) executes() row {
	r.Tier = safety.ReadExecute
	return r
}

// in replaces the category that [offer] would give.
func (r row) in(categories ...safety.Category) row { return row{r.In(categories...)} }

// read makes a tool of one typed read.
func read[In, Out any](name, title, description string, get func(context.Context, *api.Client, In) (Out, error)) row {
	return gather(name, title, description, func(ctx context.Context, c *reader.View, in In) (Out, error) {
		return get(ctx, c.Steady, in)
	})
}

// gather makes a tool that filters, joins or fans out. Out may be a [partial].
func gather[In, Out any](name, title, description string, get func(context.Context, *reader.View, In) (Out, error)) row {
	return row{tool.Custom(name, description, func(ctx context.Context, call *tool.Call, in In) (tool.Result, error) {
		out, err := get(ctx, call.View, in)
		if err != nil {
			return tool.Result{}, err
		}
		return result(headline(title, call.Args)+":", out)
	}).Titled(title)}
}

// change makes a tool of typed writes. It answers with the last one's task or reply.
func change[In, Out any](name, title, description string, send func(context.Context, *api.Client, In) (Out, error)) row {
	return act(name, title, description, func(ctx context.Context, c *api.Client, in In) error {
		_, err := send(ctx, c, in)
		return err
	})
}

// act is [change] for calls that return only an error.
func act[In any](name, title, description string, send func(context.Context, *api.Client, In) error) row {
	return planned(name, title, description, func(ctx context.Context, _ *reader.View, p *plan.Builder, in In) error {
		return send(ctx, p.API, in)
	})
}

// planned makes a tool that reads before it decides what to write.
func planned[In any](name, title, description string, fill func(context.Context, *reader.View, *plan.Builder, In) error) row {
	return row{tool.Change(name, description, fill).Titled(title)}.risk(safety.Medium)
}

// unserved makes a tool that no Proxmox can serve. It says so, and what to do instead.
func unserved[In any](name, title, instead string) row {
	return planned(name, title, "Always fails. "+instead, func(context.Context, *reader.View, *plan.Builder, In) error {
		return errors.New(name + " cannot be served. " + instead)
	})
}

// answerWith has a plan answer with data, in place of its task or reply.
func answerWith(p *plan.Builder, data any) {
	p.Report(answerReport(answer{Data: lo.Must(json.Marshal(data))}))
}

// answerWithTask adds the plan's job and task to the members of data.
func answerWithTask(p *plan.Builder, data any) {
	p.Report(answerReport(answer{lo.Must(json.Marshal(data)), true}))
}

type answer struct {
	Data     json.RawMessage
	WithTask bool
}

var answerReport = ops.Reporter("mcps-answer", func(_ context.Context, _ *reader.View, a answer, outcome plan.Outcome) (string, error) {
	if !a.WithTask {
		return render(outcomeHeader(outcome), a.Data)
	}
	data, err := extended(a.Data, map[string]any{"job_id": outcome.Job, "upid": startedBy(outcome).UPID})
	if err != nil {
		return "", err
	}
	return render(outcomeHeader(outcome), data)
})

// guestInput is an input that embeds [guest].
type guestInput interface {
	as(reader.Kind) reader.Guest
}

// operation is [planned] for an operation on one guest.
func operation[In guestInput](name, title, description string, kind reader.Kind, fill func(context.Context, *reader.View, *plan.Builder, ops.Guest, In) error) row {
	return planned(name, title, description, func(ctx context.Context, c *reader.View, p *plan.Builder, in In) error {
		g, err := ops.Look(ctx, c, in.as(kind))
		if err != nil {
			return err
		}
		return fill(ctx, c, p, g, in)
	})
}

// The adapters below turn a method of the client into a row's function.

func onCluster[Params, Out any](call func(*api.Client, context.Context, ...Params) (Out, error)) func(context.Context, *api.Client, none) (Out, error) {
	return func(ctx context.Context, c *api.Client, _ none) (Out, error) { return call(c, ctx) }
}

func onNode[Params, Out any](call func(*api.Client, context.Context, string, ...Params) (Out, error)) func(context.Context, *api.Client, node) (Out, error) {
	return func(ctx context.Context, c *api.Client, in node) (Out, error) { return call(c, ctx, in.Node) }
}

func onGuest[Params, Out any](call func(*api.Client, context.Context, string, int64, ...Params) (Out, error)) func(context.Context, *api.Client, guest) (Out, error) {
	return func(ctx context.Context, c *api.Client, in guest) (Out, error) {
		return call(c, ctx, in.Node, in.VMID.Int())
	}
}
