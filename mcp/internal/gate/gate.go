// Package gate decides whether a plan may run. It rates the steps, notes their
// targets and gets a person's approval. It sends nothing.
package gate

import (
	"bytes"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/gate/preflight"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/gate/prompt"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// Options are what a [Gate] works with.
type Options struct {
	Approval config.Approval
	// OpenPage shows a link in the user's browser. It is nil where there is none.
	OpenPage func(link string) error
	Log      *slog.Logger
	Now      func() time.Time
}

// A Gate stands between the tools of one cluster and its runner.
type Gate struct {
	Options
	cluster *cluster.Cluster

	mu      sync.Mutex
	waiting map[string]*waiting // by the plan's ID
	paging  sync.Mutex          // held while a page is being opened
}

func New(c *cluster.Cluster, opts Options) *Gate {
	return &Gate{Options: opts, cluster: c, waiting: map[string]*waiting{}}
}

// A Call is one use of a tool, and what it offers towards approval.
type Call struct {
	plan.Origin
	Session   any  // comparable; tells apart callers of one name
	CanAsk    bool // the client can show its user a form
	Confirmed bool // the caller says that the user agreed

	Deadline time.Time // by which it must answer
	Progress func(message string)
}

func (c Call) sameCaller(other Call) bool {
	return c.Caller.Name == other.Caller.Name && c.Caller.Tier == other.Caller.Tier && c.Session == other.Session
}

func (c Call) repeats(other plan.Origin) bool {
	return c.Tool == other.Tool && c.Cluster == other.Cluster && bytes.Equal(c.Args, other.Args)
}

// Draft returns an empty plan for a handler to fill.
func (g *Gate) Draft(origin plan.Origin) *plan.Builder {
	facts := g.cluster.View.Facts()
	return plan.NewBuilder(origin, func(ctx context.Context, p *plan.Plan) error {
		var steps []*cluster.Step
		for _, step := range p.Steps() {
			s, err := g.cluster.Decode(step)
			if err == nil {
				s.Verdict, err = g.cluster.Judge(ctx, p.Origin, s, facts)
			}
			if steps = append(steps, s); err != nil {
				return err
			}
		}
		return preflight.Check(ctx, facts, p, steps)
	})
}

// Submit reviews a plan and approves it. Where that needs a person first, the
// error is a *Question or an *Offer.
func (g *Gate) Submit(ctx context.Context, call Call, p *plan.Plan) (*Approved, error) {
	r, err := g.review(ctx, p)
	switch {
	case err != nil:
		return nil, err
	case !r.needsApproval() && r.Plan.Level >= safety.High:
		return r.approved(store.Approval{How: store.TrustedGuest}), nil
	case !r.needsApproval():
		return r.approved(store.Approval{How: store.NotNeeded}), nil
	case g.Approval == config.ApprovalOff:
		return r.approved(store.Approval{How: store.ApprovalOff}), nil
	case call.Confirmed && g.callerMayConfirm(call):
		return r.approved(store.Approval{How: store.Confirmed}), nil
	}
	w, err := g.hold(ctx, call, r)
	if err != nil {
		return nil, err
	}
	return g.present(ctx, call, w)
}

// Preview reviews a plan, and says whether it would need approval. It leaves nothing to apply.
func (g *Gate) Preview(ctx context.Context, p *plan.Plan) (shown prompt.Prompt, asks bool, err error) {
	r, err := g.review(ctx, p)
	if err != nil {
		return shown, false, err
	}
	return r.prompt(ctx), r.needsApproval() && g.Approval != config.ApprovalOff, nil
}
