package plan

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/catalog"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// Options are what a [Gate] works with.
type Options struct {
	Proxmox proxmoxapi.Doer
	Catalog *catalog.Source
	Shell   Shell
	Cluster string   // its address, for the history and for people
	Secrets []string // the server's own credentials

	Policy     safety.Policy
	Categories []safety.Category // none means all
	Approval   config.Approval
	LogMedium  bool

	State *store.State
	Jobs  store.Jobs
	Log   *slog.Logger
	Now   func() time.Time
}

// A Gate stands between every tool and Proxmox.
type Gate struct {
	opts  Options
	view  *cluster.View
	reads *cluster.SharedReads

	// Runs outlive their calls, so they have a context of their own.
	life    context.Context
	endLife context.CancelFunc
	active  sync.WaitGroup

	mu      sync.Mutex
	closed  bool
	waiting map[string]*waiting
	runs    map[string]*Run // by job
}

func NewGate(opts Options) *Gate {
	g := &Gate{opts: opts, reads: cluster.NewSharedReads(opts.Proxmox), waiting: map[string]*waiting{}, runs: map[string]*Run{}}
	g.life, g.endLife = context.WithCancel(context.Background())
	g.view = &cluster.View{
		API:       proxmoxapi.Over(reader{gate: g, anyCategory: true}),
		Protected: opts.Policy.Protect, Product: opts.Catalog.Product(), Catalog: opts.Catalog.Builtin, Described: opts.Catalog.Described,
	}
	return g
}

// View returns the cluster as handlers see it: low-risk reads, without secrets.
func (g *Gate) View() *cluster.View { return g.view }

// Reader is the client of [Gate.View], but bound by the categories too. It is
// for requests that the caller chose.
func (g *Gate) Reader() proxmoxapi.Doer { return reader{gate: g} }

// Changes returns this cluster's history, the newest first.
func (g *Gate) Changes(ctx context.Context, filter store.ChangeFilter) ([]store.Change, error) {
	filter.Cluster = g.opts.Cluster
	return g.opts.State.Changes(ctx, filter)
}

// Mask removes the server's own credentials from a text.
func (g *Gate) Mask(s string) string {
	for _, secret := range g.opts.Secrets {
		if secret != "" {
			s = strings.ReplaceAll(s, secret, safety.Mask)
		}
	}
	return s
}

// Draft returns an empty plan for a handler to fill.
func (g *Gate) Draft(origin Origin) *Plan {
	p := &Plan{gate: g, origin: origin}
	p.API = proxmoxapi.Over(recorder{p})
	return p
}

// judge decides on one request.
func (g *Gate) judge(ctx context.Context, req proxmoxapi.Request, facts safety.Facts, anyCategory bool) (safety.Request, safety.Verdict, error) {
	decoded, err := safety.Decode(g.opts.Catalog.Current(), req.Method, req.Path, req.Params)
	if err != nil {
		return decoded, safety.Verdict{}, err
	}
	verdict, err := g.opts.Policy.Judge(ctx, decoded, facts)
	if err == nil && !anyCategory {
		err = g.checkCategory(decoded.Route(), verdict.Category)
	}
	return decoded, verdict, err
}

func (g *Gate) checkCategory(what string, category safety.Category) error {
	if len(g.opts.Categories) == 0 || slices.Contains(g.opts.Categories, category) {
		return nil
	}
	return fmt.Errorf("%w: %s is in the category %s, which PVE_CATEGORIES leaves out", safety.ErrRefused, what, category)
}

// A NotAReadError is a request that needs a plan but was sent as a read.
type NotAReadError struct {
	Route string
	Level safety.Level
}

func (e *NotAReadError) Error() string {
	return fmt.Sprintf("%s is not a plain read (its risk is %s)", e.Route, e.Level)
}

// A reader passes only low-risk reads.
type reader struct {
	gate        *Gate
	anyCategory bool
}

func (r reader) Do(ctx context.Context, req proxmoxapi.Request) (proxmoxapi.Response, error) {
	decoded, verdict, err := r.gate.judge(ctx, req, newFacts(r.gate.view), r.anyCategory)
	if err != nil {
		return proxmoxapi.Response{}, err
	}
	if req.Method != http.MethodGet || verdict.Level != safety.Low {
		return proxmoxapi.Response{}, &NotAReadError{decoded.Route(), verdict.Level}
	}
	node := decoded.Params.Get("node")
	if !strings.HasPrefix(req.Path, "/nodes/") || strings.HasSuffix(decoded.Route(), "/tasks/{upid}/status") {
		node = "" // a task is polled through a passing fault
	}
	reply, err := cluster.Ask(ctx, r.gate.reads, node, req)
	if err != nil {
		return reply, masked(err, decoded.Secrets())
	}
	reply.Data, reply.Changes = decoded.MaskReply(reply.Data), safety.MaskText(reply.Changes)
	return reply, nil
}
