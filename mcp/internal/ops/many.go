package ops

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

// A Job records what is to be done to one guest, or says why it cannot be.
type Job func(context.Context, *reader.View, *plan.Builder, Guest) error

// A Part is one guest's share of a plan.
type Part struct {
	Guest
	Plan   *plan.Plan
	Config reader.Values // empty if it is hidden

	storages []string
}

// Parts are those that have steps. They are not in the plan until they are added.
type Parts []Part

// SideBySide keeps to a few tasks on one node or storage, and lets one guest's failure stop no other.
var SideBySide = plan.Group{Parallel: 24, PerNode: 4, PerStorage: 8, Continue: true}

// Choose finds the guests of a selector for a plan, and notes what it could not judge.
func Choose(ctx context.Context, v *reader.View, b *plan.Builder, selectors string) ([]reader.Guest, error) {
	s, err := v.Select(ctx, selectors)
	for _, doubt := range s.Unjudged {
		b.LeaveOut(doubt.String(), fmt.Errorf("it could not be judged, since %s", doubt.Why))
	}
	if s.Hidden != "" {
		b.Warn("%s", s.Hidden)
	}
	return s.Guests, err
}

// Share plans a job for each guest. It leaves out by name those that cannot
// take part, fails if that is all of them, and returns those apart that need nothing.
func Share(ctx context.Context, v *reader.View, b *plan.Builder, guests []reader.Guest, job Job) (parts Parts, idle []reader.Guest, err error) {
	v = v.Once()
	r, _ := v.Resources(ctx) // the guests came from it
	shared := lo.FilterSliceToMap(r.Storages, func(s reader.Storage) (string, bool, bool) { return s.ID, true, s.Shared })
	var obstacles []error
	for i, answer := range reader.Each(ctx, guests, func(ctx context.Context, g reader.Guest) (part Part, err error) {
		reader.Together(func() { part.Guest, err = Look(ctx, v, g) }, func() {
			if !g.Offline {
				part.Config, _ = v.Config(ctx, g)
			}
		})
		if err == nil {
			part.Plan, err = b.Try(ctx, func(scratch *plan.Builder) error { return job(ctx, v, scratch, part.Guest) })
		}
		part.storages = lo.Uniq(lo.FilterMap(part.Config.Disks(), func(d reader.Disk, _ int) (string, bool) {
			return reader.StorageOf(d.Volume), shared[reader.StorageOf(d.Volume)]
		}))
		slices.Sort(part.storages)
		return part, err
	}) {
		switch {
		case answer.Err != nil:
			obstacles = append(obstacles, answer.Err)
			b.LeaveOut(guests[i].String(), answer.Err)
		case len(answer.Value.Plan.Steps()) == 0:
			idle = append(idle, guests[i])
		default:
			parts = append(parts, answer.Value)
		}
	}
	if len(obstacles) == len(guests) {
		return nil, nil, NoneCan(obstacles)
	}
	parts.PassOn(b)
	return parts, idle, ctx.Err()
}

// PassOn gives a plan the cautions, notes and details of the parts.
func (parts Parts) PassOn(b *plan.Builder) {
	parts.say(b.Caution, func(p *plan.Plan) []string { return p.Cautions })
	parts.say(b.Note, func(p *plan.Plan) []string { return p.Notes })
	parts.say(b.Detail, func(p *plan.Plan) []string { return p.Details })
}

// Allowed leaves out by name the protected guests, for a job that takes all in one request. record adds that request for one.
func Allowed(ctx context.Context, v *reader.View, b *plan.Builder, guests []reader.Guest, record func(*plan.Builder, reader.Guest) error) (allowed []reader.Guest, err error) {
	if len(v.Protected) == 0 {
		return guests, nil
	}
	var obstacles []error
	for _, answer := range reader.Each(ctx, guests, func(ctx context.Context, g reader.Guest) (reader.Guest, error) {
		return g, b.Refusal(ctx, func(scratch *plan.Builder) error { return record(scratch, g) })
	}) {
		if answer.Err == nil {
			allowed = append(allowed, answer.Value)
		} else {
			obstacles = append(obstacles, answer.Err)
			b.LeaveOut(answer.Value.String(), answer.Err)
		}
	}
	if len(allowed) == 0 && len(obstacles) > 0 {
		return nil, NoneCan(obstacles)
	}
	return allowed, nil
}

// NoneCan is the error of a job that no guest can take part in.
func NoneCan(obstacles []error) error {
	const most = 10
	distinct := lo.UniqBy(obstacles, error.Error)
	if len(distinct) > most {
		distinct = append(distinct[:most], fmt.Errorf("%d more guests cannot take part either", len(distinct)-most))
	}
	return lo.Reduce(distinct[1:], func(all, next error, _ int) error { return fmt.Errorf("%w; %w", all, next) }, distinct[0])
}

// say passes on each of the parts' lines once, with the guests that it is about.
func (parts Parts) say(say func(string, ...any) *plan.Builder, lines func(*plan.Plan) []string) {
	var order []string
	about := map[string][]string{}
	for _, part := range parts {
		for _, line := range lo.Uniq(lines(part.Plan)) {
			if line = strings.ReplaceAll(line, part.String(), "it"); strings.HasPrefix(line, "it ") {
				line = "I" + line[1:]
			}
			if about[line] = append(about[line], part.Short()); len(about[line]) == 1 {
				order = append(order, line)
			}
		}
	}
	for _, line := range order {
		say("For %s: %s", lo.Ternary(len(about[line]) == len(parts) && len(parts) > 1, "each guest", text.Some(about[line], 8)), line)
	}
}

// Add puts the parts into a plan, as one group.
func (parts Parts) Add(b *plan.Builder, g plan.Group) {
	all := b.Group(g)
	for _, part := range parts {
		all.Adopt(part.Plan, plan.Group{Label: part.String(), Node: part.Node, Storages: part.storages})
	}
}

// Guests returns those of the parts.
func (parts Parts) Guests() []reader.Guest {
	return lo.Map(parts, func(p Part, _ int) reader.Guest { return p.Guest.Guest })
}

// EachReporter declares a report that adds a phrase to the row of each guest that is done.
func EachReporter(name string, phrase func(context.Context, *reader.View, reader.Guest, *plan.Target) string) plan.Named {
	return AlwaysReporter(name, func(ctx context.Context, v *reader.View, _ struct{}, outcome plan.Outcome) (string, error) {
		v, results, about := v.Once(), outcome.ByGuest(), map[string]string{}
		targets := outcome.TargetsByPath()
		labels := lo.Filter(lo.Keys(results), func(label string, _ int) bool {
			first := results[label][0]
			return label != "" && first.Outcome == plan.Done && lo.FromPtr(targets[first.Guest]).Guest != nil
		})
		for i, answer := range reader.Each(ctx, labels, func(ctx context.Context, label string) (string, error) {
			t := targets[results[label][0].Guest]
			return phrase(ctx, v, reader.GuestOf(t.Guest), t), nil
		}) {
			about[labels[i]] = answer.Value
		}
		return outcome.Listing(about), nil
	})(struct{}{})
}
