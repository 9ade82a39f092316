package gate

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/gate/page"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/gate/prompt"
)

const (
	// Lifetime is how long a plan waits for its approval.
	Lifetime   = 10 * time.Minute
	maxWaiting = 200 // for each caller
)

// A waiting plan is this server's side of one in the store: with its secrets, and how it was put to the person.
type waiting struct {
	plan    *plan.Plan
	prompt  prompt.Prompt
	record  store.Pending
	hash    string // that an approval from outside must name
	call    Call
	private bool // it cannot be applied from the store

	// Guarded by the gate's lock.
	question  string // the state of the form that is out, which only names this plan
	askedBy   Call
	forPerson bool // once so, the caller can never confirm it
	declined  bool
	page      *page.Server
}

// expired goes by the wall clock, which also counts time that the machine slept.
func (g *Gate) expired(expires time.Time) bool { return g.Now().UnixMilli() >= expires.UnixMilli() }

// hold puts a plan up for approval, here and in the store.
func (g *Gate) hold(ctx context.Context, call Call, r *review) (*waiting, error) {
	w := &waiting{plan: r.Plan, prompt: r.prompt(ctx), call: call, private: r.lostValues()}
	if same := g.find(func(other *waiting) bool {
		return other.page != nil && other.page.Open() && call.sameCaller(other.call) && call.repeats(other.plan.Origin) &&
			reflect.DeepEqual(other.plan.Root, w.plan.Root) && reflect.DeepEqual(other.plan.Targets, w.plan.Targets)
	}); same != nil {
		return same, nil
	}
	id, err := g.cluster.ID(ctx)
	if err != nil {
		return nil, cluster.Unrecorded(err)
	}
	w.record = store.Pending{
		ID: r.Plan.ID, Cluster: id, Caller: call.Caller.String(), Summary: r.Plan.Summary, Body: r.Stored, Text: w.prompt.Full(), Expires: g.Now().Add(Lifetime),
	}
	w.hash = w.record.Hash(w.record.Text)
	if err := g.enrol(w); err != nil {
		return nil, err
	}
	if r.Private {
		var server *page.Server
		if server, err = g.serve(w); err == nil {
			w.record.Text, w.record.TextURL = "", server.TextURL()
		}
	}
	if err == nil {
		err = cluster.Unrecorded(g.cluster.State.Offer(ctx, w.record))
	}
	if err != nil {
		g.forget(w)
	}
	return w, err
}

// lostValues reports whether the stored plan lacks something that its steps need.
func (r *review) lostValues() bool {
	stored, err := plan.Decode(r.Stored)
	return err != nil || slices.ContainsFunc(stored.Steps(), (*plan.Step).Masked)
}

func (g *Gate) enrol(w *waiting) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.waiting, func(_ string, w *waiting) bool { return g.expired(w.record.Expires) })
	if lo.CountBy(lo.Values(g.waiting), func(other *waiting) bool { return other.call.Caller.Name == w.call.Caller.Name }) >= maxWaiting {
		return fmt.Errorf("%d plans of yours are waiting for approval, which is the limit. Nothing was changed. Apply some, or let them expire", maxWaiting)
	}
	g.waiting[w.plan.ID] = w
	return nil
}

// find returns the newest waiting plan that fits, or nil. The test runs under the lock.
func (g *Gate) find(fits func(*waiting) bool) (newest *waiting) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, w := range g.waiting {
		if fits(w) && (newest == nil || w.record.Expires.After(newest.record.Expires)) {
			newest = w
		}
	}
	return newest
}

func (g *Gate) update(edit func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	edit()
}

func (g *Gate) forget(w *waiting) {
	g.update(func() {
		delete(g.waiting, w.plan.ID)
		w.page.Close()
	})
}

// Close ends the pages, and withdraws the plans that no later server could apply.
func (g *Gate) Close() {
	for w := g.find(func(*waiting) bool { return true }); w != nil; w = g.find(func(*waiting) bool { return true }) {
		if g.forget(w); w.private {
			_ = g.cluster.State.Withdraw(context.Background(), w.plan.ID) // it expires in any case
		}
	}
}
