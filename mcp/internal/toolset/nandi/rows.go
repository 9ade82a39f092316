package nandi

import (
	"context"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// A typedCall is one call of the generated client, made from a tool's arguments.
type typedCall[In, Out any] = func(context.Context, *api.Client, In) (Out, error)

// custom makes a row that works out its own answer.
func custom[In any](name, title, description string, handle func(context.Context, *tool.Call, In) (answer, error)) row {
	return row{Tool: tool.Custom(name, description, func(ctx context.Context, call *tool.Call, in In) (tool.Result, error) {
		a, err := handle(ctx, call, in)
		if err != nil {
			return tool.Result{}, err
		}
		return succeed(call, a), nil
	}).Titled(title)}
}

// read makes a row of one GET. Its data is the reply as Proxmox wrote it.
func read[In, Out any](name, title, description string, get typedCall[In, Out]) row {
	return custom(name, title, description, func(ctx context.Context, call *tool.Call, in In) (answer, error) {
		return verbatim(ctx, call.View, get, in)
	})
}

// verbatim makes a call and answers with its reply, also where that does not fit the call's type.
func verbatim[In, Out any](ctx context.Context, c *reader.View, get typedCall[In, Out], in In) (answer, error) {
	t := tap{Doer: c.Steady}
	if _, err := get(ctx, api.Over(&t), in); !t.answered {
		return answer{}, err
	}
	return answer{Data: t.reply.Data, Total: t.reply.Total}, nil
}

// A tap keeps the last reply that passed through it.
type tap struct {
	api.Doer
	answered bool
	reply    api.Response
}

func (t *tap) Do(ctx context.Context, req api.Request) (api.Response, error) {
	reply, err := t.Doer.Do(ctx, req)
	t.reply, t.answered = reply, err == nil
	return reply, err
}

// planned makes a row whose handler fills a plan. Its data is the reply to the
// last step, unless the plan has a report.
func planned[In any](name, title, description string, fill func(context.Context, *reader.View, *plan.Builder, In) error) row {
	return row{Tool: tool.Change(name, description, fill).Titled(title)}.risk(safety.Medium)
}

// operation is [planned] for an operation on one guest.
func operation[In interface {
	as(reader.Kind) reader.Guest
}](name, title, description string, kind reader.Kind, fill func(context.Context, *reader.View, *plan.Builder, ops.Guest, In) error) row {
	return planned(name, title, description, func(ctx context.Context, c *reader.View, p *plan.Builder, in In) error {
		g, err := ops.Look(ctx, c, in.as(kind))
		if err != nil {
			return err
		}
		return fill(ctx, c, p, g, in)
	})
}

// change makes a row of one write that has no result.
func change[In any](name, title, description string, write func(context.Context, *api.Client, In) error) row {
	return planned(name, title, description, func(ctx context.Context, _ *reader.View, p *plan.Builder, in In) error {
		return write(ctx, p.API, in)
	})
}

// submit makes a row of one write that has a result, which is mostly a task.
func submit[In, Out any](name, title, description string, write typedCall[In, Out]) row {
	return change(name, title, description, func(ctx context.Context, c *api.Client, in In) error {
		return errorOf(write(ctx, c, in))
	})
}

func errorOf[T any](_ T, err error) error { return err }
