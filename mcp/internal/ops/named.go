package ops

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

// A plan is data, so it names its conditions and its report. These hold the code by those names.
var (
	conditions = map[string]func(context.Context, *reader.View, json.RawMessage, *plan.Result) (bool, error){}
	reports    = map[string]func(context.Context, *reader.View, json.RawMessage, plan.Outcome) (string, error){}
)

// Condition declares what a step can check or wait for, in a package's var. Stored plans hold its name, so that must stay.
// An error from Proxmox leaves a wait polling, and any other ends it.
func Condition[Args any](name string, holds func(context.Context, *reader.View, Args, *plan.Result) (bool, error)) func(Args) plan.Named {
	return register(conditions, name, holds)
}

// ErrNotYet marks why a condition does not hold. A wait goes on, and a check or a wait that times out fails with it.
var ErrNotYet = errors.New("not yet")

// NotYet returns such a reason.
func NotYet(format string, args ...any) error { return Blocked(format, args...).Because(ErrNotYet) }

// Reporter declares how a plan that has succeeded words its result. An empty text leaves that to the toolset.
func Reporter[Args any](name string, word func(context.Context, *reader.View, Args, plan.Outcome) (string, error)) func(Args) plan.Named {
	return AlwaysReporter(name, func(ctx context.Context, v *reader.View, args Args, outcome plan.Outcome) (string, error) {
		if outcome.Err != nil {
			return "", nil
		}
		return word(ctx, v, args, outcome)
	})
}

// AlwaysReporter is [Reporter] for a report that also words a failure.
func AlwaysReporter[Args any](name string, word func(context.Context, *reader.View, Args, plan.Outcome) (string, error)) func(Args) plan.Named {
	return register(reports, name, word)
}

func register[Args, In, Out any](
	known map[string]func(context.Context, *reader.View, json.RawMessage, In) (Out, error),
	name string, run func(context.Context, *reader.View, Args, In) (Out, error),
) func(Args) plan.Named {
	if known[name] != nil {
		panic(name + " is declared twice")
	}
	known[name] = func(ctx context.Context, v *reader.View, encoded json.RawMessage, in In) (out Out, err error) {
		var args Args
		if err := json.Unmarshal(encoded, &args); err != nil {
			return out, err
		}
		return run(ctx, v, args, in)
	}
	return func(args Args) plan.Named { return plan.Named{Kind: name, Args: lo.Must(json.Marshal(args))} }
}

// Holds tests a condition. It may fill in the step's result.
func Holds(ctx context.Context, v *reader.View, condition plan.Named, result *plan.Result) (bool, error) {
	if conditions[condition.Kind] == nil {
		return false, fmt.Errorf("this release does not know the condition %q: upgrade proxmox-mcp", condition.Kind)
	}
	return conditions[condition.Kind](ctx, v, condition.Args, result)
}

// Report runs a plan's report, if it has one that this release knows.
func Report(ctx context.Context, v *reader.View, outcome plan.Outcome) (string, error) {
	report := lo.FromPtr(outcome.Report)
	if reports[report.Kind] == nil {
		return "", nil
	}
	return reports[report.Kind](ctx, v, report.Args, outcome)
}
