package gate

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

var (
	// ErrNoPlan does not tell another caller's plan from none.
	ErrNoPlan = errors.New("no such plan is waiting for this caller: a plan is used once and expires after 10 minutes. " +
		"Nothing was changed. Call the tool again for a new plan")

	errUnasked = errors.New("this call carries an answer that was never asked for, or was already used. Nothing was changed. Call the tool again without it")
)

// A Question is a plan that the client must put to its user. State comes back with the answer.
type Question struct {
	Text  string
	State string
}

func (*Question) Error() string { return "the plan needs the user's answer" }

// An Offer is a plan that waits for approval.
type Offer struct {
	ID, Summary, Text string
	Level             safety.Level
	Instruction       string // what must happen before the model calls again
}

func (*Offer) Error() string { return "the plan needs confirmation" }

// maxOffered leaves room in a result for the lines around a plan, and for JSON's escapes.
const maxOffered = text.MaxResult / 2

func (w *waiting) offer(instruction string) *Offer {
	brief, _ := w.prompt.Brief()
	return &Offer{w.plan.ID, w.plan.Summary, brief, w.plan.Level, instruction}
}

func (w *waiting) inTerminal() string {
	return fmt.Sprintf("run `proxmox-mcp approve %s` in their own terminal within 10 minutes. Do not run it for them.", w.plan.ID)
}

func (g *Gate) showsForms(call Call) bool { return call.CanAsk && g.Approval != config.ApprovalConfirm }

func (g *Gate) callerMayConfirm(call Call) bool {
	return !g.showsForms(call) && g.Approval != config.ApprovalHuman
}

// present puts a plan to the person, in the first way that shows every loss and command.
func (g *Gate) present(ctx context.Context, call Call, w *waiting) (*Approved, error) {
	if whole := w.prompt.Whole(); g.callerMayConfirm(call) && len(whole) <= maxOffered && g.find(func(o *waiting) bool { return o == w && o.forPerson }) == nil {
		offer := w.offer("Show this plan to the user and wait for their yes. It expires in 10 minutes.")
		offer.Text = whole
		return nil, offer
	}
	form, fits := w.prompt.Form(call.Caller.Client)
	state := lo.Ternary(g.showsForms(call) && fits, rand.Text(), "")
	g.update(func() { w.forPerson, w.question, w.askedBy = true, state, call })
	if state != "" {
		return nil, &Question{form, state}
	}
	return g.showPage(ctx, call, w)
}

// An Answer is what came back from a form.
type Answer int

const (
	Unanswered Answer = iota
	No
	Yes
)

// Answer takes the answer to a [Question], and uses that up. Anything but a yes
// leaves the plan waiting for the terminal, since the form may never have been shown.
func (g *Gate) Answer(ctx context.Context, call Call, state string, answer Answer) (*Approved, error) {
	var asked plan.Origin
	w := g.find(func(w *waiting) bool {
		if state == "" || w.question != state || !call.sameCaller(w.askedBy) {
			return false
		}
		w.question, asked = "", w.askedBy.Origin
		return true
	})
	switch {
	case w == nil:
		return nil, errUnasked
	case !call.repeats(asked):
		return nil, errors.New("the answer belongs to a call with other arguments. Nothing was changed. Call the tool again for a new plan")
	case g.expired(w.record.Expires):
		return nil, errors.New("the plan expired before it was approved. Nothing was changed. Call the tool again for a new plan")
	case answer == Unanswered:
		return nil, w.offer("The client's form got no answer, and may never have been shown. Ask the user to " + w.inTerminal())
	case answer == No:
		g.Log.InfoContext(ctx, "plan declined", "tool", call.Tool, "summary", w.plan.Summary)
		return nil, fmt.Errorf("%w. Some clients decline without showing their form. If the user saw none, they can %s Then repeat this call", plan.ErrDeclined, w.inTerminal())
	}
	return g.release(ctx, w, store.Approval{How: store.Elicited, By: "user of " + cmp.Or(call.Caller.Client, "the client")})
}

// Apply approves the waiting plan that has this ID and summary, if that is up to the caller or a person has said yes.
func (g *Gate) Apply(ctx context.Context, call Call, id, summary string) (*Approved, error) {
	w := g.recall(ctx, call, id, func(*plan.Plan) bool { return id != "" })
	if w == nil {
		return nil, ErrNoPlan
	}
	if strings.TrimSpace(summary) != w.plan.Summary {
		return nil, errors.New("the summary is not that of the plan. Nothing was changed. Repeat it exactly as it was given")
	}
	call.Confirmed = true
	return g.proceed(ctx, call, w)
}

// Holds reports whether the caller's plan of this ID waits here.
func (g *Gate) Holds(ctx context.Context, call Call, id string) bool {
	return g.recall(ctx, call, id, func(*plan.Plan) bool { return id != "" }) != nil
}

// Asked reports whether a [Question] of this gate has the state.
func (g *Gate) Asked(state string) bool {
	return state != "" && g.find(func(w *waiting) bool { return w.question == state }) != nil
}

// Collect is for a call that was made before. It goes on with the plan that a
// person has approved since or, if the call confirms, with the one that it was shown.
func (g *Gate) Collect(ctx context.Context, call Call) (*Approved, error) {
	w := g.recall(ctx, call, "", func(p *plan.Plan) bool { return call.repeats(p.Origin) })
	if w == nil {
		return nil, ErrNoPlan
	}
	return g.proceed(ctx, call, w)
}

// recall finds a caller's waiting plan. One that a person approved comes first, and may be that of an earlier server.
func (g *Gate) recall(ctx context.Context, call Call, id string, fits func(*plan.Plan) bool) *waiting {
	own := func(w *waiting) bool { return call.sameCaller(w.call) && fits(w.plan) && !g.expired(w.record.Expires) }
	approved, _ := g.cluster.State.ApprovedPlans(ctx) // holding a plan reports a broken store
	for _, record := range approved {
		if record.ID != cmp.Or(id, record.ID) {
			continue
		}
		if w := g.find(func(w *waiting) bool { return w.plan.ID == record.ID }); w != nil {
			if own(w) {
				return w
			}
			continue
		}
		p, err := plan.Decode(record.Body)
		if err != nil || p.Cluster != g.cluster.Alias || p.Caller.Name != call.Caller.Name || !fits(p) || slices.ContainsFunc(p.Steps(), (*plan.Step).Masked) {
			continue
		}
		if cluster, _ := g.cluster.ID(ctx); record.Cluster == cluster {
			p.Caller.Tier = call.Caller.Tier
			return &waiting{plan: p, record: record, hash: record.Hash(record.Text)}
		}
	}
	return g.find(func(w *waiting) bool { return own(w) && (w.plan.ID == id || id == "" && call.Confirmed && !w.declined) })
}

// proceed acts on what has been decided about a plan, and otherwise puts it to the person again.
func (g *Gate) proceed(ctx context.Context, call Call, w *waiting) (*Approved, error) {
	switch approval, err := g.decision(ctx, w); {
	case err != nil:
		return nil, err
	case approval.How != "":
		return g.release(ctx, w, approval)
	case call.Confirmed && g.callerMayConfirm(call) && g.find(func(o *waiting) bool { return o == w && !o.forPerson }) != nil:
		return g.release(ctx, w, store.Approval{How: store.Confirmed})
	}
	return g.present(ctx, call, w)
}

// decision returns a person's yes from the page or a terminal, [plan.ErrDeclined] for a no, and else nothing.
func (g *Gate) decision(ctx context.Context, w *waiting) (store.Approval, error) {
	records, err := g.cluster.State.Waiting(ctx, w.plan.ID)
	switch {
	case g.expired(w.record.Expires):
		return store.Approval{}, ErrNoPlan
	case errors.Is(err, store.ErrNotWaiting):
		g.update(func() { w.declined = true })
		return store.Approval{}, plan.ErrDeclined
	case err != nil || records[0].Approval.How == "":
		return store.Approval{}, err
	case records[0].ApprovedHash != w.hash:
		return store.Approval{}, errors.New("what was approved is not this plan, so its record was altered. Nothing was changed. Call the tool again for a new plan")
	}
	return records[0].Approval, nil
}

// release uses a waiting plan up, and approves it unless the cluster has moved on.
func (g *Gate) release(ctx context.Context, w *waiting, approval store.Approval) (*Approved, error) {
	err := g.cluster.State.Withdraw(ctx, w.plan.ID)
	g.forget(w)
	if errors.Is(err, store.ErrNotWaiting) {
		return nil, ErrNoPlan
	}
	if err != nil {
		return nil, cluster.Unrecorded(err)
	}
	r, err := g.recheck(ctx, w.plan)
	if err != nil {
		return nil, err
	}
	r.Stored = w.record.Body
	return r.approved(approval), nil
}
