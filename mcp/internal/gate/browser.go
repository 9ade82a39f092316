package gate

import (
	"context"
	"errors"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/gate/page"
)

// fetchPatience is how long a browser gets to fetch the page. An opener can report success and show nothing.
const fetchPatience = 8 * time.Second

// showPage opens the approval page, and holds the call while the person decides.
func (g *Gate) showPage(ctx context.Context, call Call, w *waiting) (*Approved, error) {
	server, opened := g.openPage(ctx, w)
	if opened {
		call.Progress("Waiting for approval on the page in your browser: " + w.plan.Summary)
	}
	for began := time.Now(); opened && time.Now().Before(call.Deadline) && (server.Fetched() || time.Since(began) < fetchPatience); {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
		if approval, err := g.decision(ctx, w); err != nil {
			return nil, err
		} else if approval.How != "" {
			return g.release(ctx, w, approval)
		}
	}
	if server != nil && server.Open() {
		return nil, w.offer("It is on a page in the user's browser. Wait until they have approved it there. They can also " + w.inTerminal())
	}
	return nil, w.offer("Ask the user to " + w.inTerminal())
}

// openPage opens a plan's page once. It opens none beside another, and none for
// what was just declined, or a model in a loop would wear the person down.
func (g *Gate) openPage(ctx context.Context, w *waiting) (server *page.Server, opened bool) {
	g.paging.Lock()
	defer g.paging.Unlock()
	g.update(func() { server = w.page })
	if g.OpenPage == nil || server != nil && server.Linked() || g.find(func(other *waiting) bool {
		same := other.plan.Summary == w.plan.Summary && !g.expired(other.record.Expires)
		return other.declined && same || other.page != nil && other.page.Busy(fetchPatience)
	}) != nil {
		return server, false
	}
	server, err := g.serve(w)
	if err == nil {
		err = server.Show(g.OpenPage)
	}
	if err != nil {
		g.Log.InfoContext(ctx, "the approval page could not be opened", "plan", w.plan.ID, "error", err)
	}
	return server, err == nil
}

// serve starts a plan's server unless it has one, and ends it once the plan no longer waits.
func (g *Gate) serve(w *waiting) (server *page.Server, err error) {
	if g.update(func() { server = w.page }); server != nil {
		return server, nil
	}
	server, err = page.Listen(w.prompt, w.plan.Caller.String(), w.record.Expires, func(yes bool) error {
		if g.expired(w.record.Expires) {
			return store.ErrNotWaiting
		}
		if yes {
			return g.cluster.State.Approve(context.Background(), w.plan.ID, w.hash, store.Approval{How: store.OnPage, By: store.Person()})
		}
		g.update(func() { w.declined = true })
		return g.cluster.State.Withdraw(context.Background(), w.plan.ID)
	})
	if err != nil {
		return nil, err
	}
	g.update(func() { w.page = server })
	go func() {
		defer server.Close()
		for {
			select {
			case <-server.Closed():
				return
			case <-time.After(time.Second):
			}
			if approval, err := g.decision(context.Background(), w); approval.How != "" || errors.Is(err, plan.ErrDeclined) || errors.Is(err, ErrNoPlan) {
				return
			}
		}
	}()
	return server, nil
}
