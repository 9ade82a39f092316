package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/gate/preflight"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/gate/prompt"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// A review is a plan whose steps have been judged.
type review struct {
	Plan     *plan.Plan
	Steps    []*cluster.Step // by ID
	Stored   json.RawMessage // the plan without its secrets
	Secrets  []string        // the values that must not leave the plan's own requests
	FreeForm []string        // its commands, their input and its option strings
	Private  bool            // it holds a command, so its text and its output are not stored either

	cluster *cluster.Cluster
	facts   *reader.Facts
}

// review judges every step and notes the state of its targets. It works on a
// copy, so nothing can edit a step once it has been judged.
func (g *Gate) review(ctx context.Context, draft *plan.Plan) (*review, error) {
	p, err := draft.Clone()
	if err != nil {
		return nil, err
	}
	r, err := g.judge(ctx, p)
	if err != nil {
		return nil, err
	}
	p.Level = safety.Low
	for _, s := range r.Steps {
		s.Level, p.Level = s.Verdict.Level, max(p.Level, s.Verdict.Level)
	}
	if err := g.cluster.CheckFreeze(p.Level); err != nil {
		return nil, err
	}
	if err := r.pin(ctx); err != nil {
		return nil, err
	}
	if err := preflight.Check(ctx, r.facts, p, r.Steps); err != nil {
		return nil, plan.Masked(err, r.Secrets)
	}
	for _, s := range r.Steps {
		s.Label = cmp.Or(s.Label, prompt.Title(s))
	}
	p.Summary = strings.TrimSpace(text.Shorten(g.cluster.Mask(g.cluster.Heading(cmp.Or(p.Summary, prompt.Summary(r.Steps)))), 200))
	r.Stored, err = r.withoutSecrets()
	return r, err
}

// judge gives each step its verdict, on fresh facts.
func (g *Gate) judge(ctx context.Context, p *plan.Plan) (*review, error) {
	r := &review{Plan: p, cluster: g.cluster, facts: g.cluster.View.Facts()}
	for _, step := range p.Steps() {
		s, err := g.cluster.Decode(step)
		if err = cmp.Or(err, checkNoMask(step)); err != nil {
			return nil, err
		}
		r.Steps, r.Secrets, r.Private = append(r.Steps, s), append(r.Secrets, s.Decoded.Secrets()...), r.Private || s.Private()
		for name, values := range step.AsRequest().Params {
			if s.Private() && s.Decoded.IsFreeForm(name) {
				r.FreeForm = append(r.FreeForm, values...)
			}
		}
	}
	r.Secrets = lo.Uniq(r.Secrets)
	if len(r.Steps) > 1 { // the rules ask one thing at a time
		reader.Each(ctx, r.Steps, func(ctx context.Context, s *cluster.Step) (config reader.Values, err error) {
			if guest, ok := r.routedGuest(s); ok {
				config, err = r.facts.Config(ctx, guest)
			}
			return config, err
		})
	}
	book := newAddressBook(r.facts)
	for _, s := range r.Steps {
		var err error
		if s.Verdict, err = g.cluster.Judge(ctx, p.Origin, s, book); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// checkNoMask keeps a value that was read with its secret masked from being
// written back, which would replace the secret with the mask.
func checkNoMask(s *plan.Step) error {
	for name, values := range s.AsRequest().Params {
		if slices.ContainsFunc(values, safety.IsMasked) {
			return fmt.Errorf("%s holds the mask of a secret, not the secret: leave it out to keep the present value", name)
		}
	}
	return nil
}

func (r *review) needsApproval() bool {
	return len(r.Steps) > 0 && r.Plan.AlwaysAsks || slices.ContainsFunc(r.Steps, func(s *cluster.Step) bool { return s.Verdict.NeedsApproval() })
}

func (r *review) prompt(ctx context.Context) prompt.Prompt {
	return prompt.Write(ctx, r.cluster, r.facts, r.Plan, r.Steps)
}

// recheck refuses a plan whose approval no longer describes what it would do.
func (g *Gate) recheck(ctx context.Context, p *plan.Plan) (*review, error) {
	const advice = "Nothing was changed. Call the tool again for a new plan"
	facts := g.cluster.View.Facts()
	for _, answer := range reader.Each(ctx, p.Targets, func(ctx context.Context, t *plan.Target) (struct{}, error) {
		return struct{}{}, recheckTarget(ctx, facts, t, exactly)
	}) {
		if answer.Err != nil {
			return nil, fmt.Errorf("%w. %s", answer.Err, advice)
		}
	}
	r, err := g.judge(ctx, p)
	if err != nil {
		return nil, err
	}
	targets := p.TargetsByPath()
	for _, s := range r.Steps {
		if s.GuestTarget, s.ObjectTarget = targets[s.Guest], targets[s.Object]; s.Verdict.Level > s.Level {
			return nil, fmt.Errorf("%w. %s", risen(s, s.Verdict), advice)
		}
	}
	return r, nil
}

func risen(s *cluster.Step, now safety.Verdict) error {
	return fmt.Errorf("the step %q %w: its risk has risen to %s", s.Label, plan.ErrStale, now.Level)
}
