// Package reader reads a cluster in the terms that people use: guests by name,
// one shape for VMs and containers, and many nodes at once.
package reader

import (
	"context"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/catalog"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// A View reads the cluster afresh on every call. Its client cannot write.
type View struct {
	API *proxmoxapi.Client
	// Steady is API for showing a status as it is, with a CPU load that can be trusted.
	Steady *proxmoxapi.Client
	// Chosen is for a read that the model chose, which the categories limit too.
	Chosen    proxmoxapi.Doer
	VMIDs     Reservations
	Product   spec.Product
	Login     string   // the user, or the token's ID
	Ignored   []string // the health checks that PROXMOX_MCP_HEALTH_IGNORE leaves out
	Protected []safety.Selector
	Catalog   func() *spec.Catalog // the operations that the binary knows
	// Described adds those of the host's own description, which it may have to fetch.
	Described func(context.Context) (*spec.Catalog, error)

	// Cluster is the name that calls give it, and Others are the further ones. A server's only cluster has neither.
	Cluster  string
	Others   []*View
	Entrance Entrance

	once    *Facts
	locator *proxmoxapi.Client // for [View.Locate] alone
}

// An Entrance is how another cluster reaches this one, to send it a guest.
type Entrance struct {
	Hosts []string // as the server reaches it
	Token string   // as ID=secret; empty for a login by password
}

// Options are what a [View] works with.
type Options struct {
	Reads   *SharedReads
	Catalog *catalog.Source
	Policy  safety.Policy
	VMIDs   Reservations
	Login   string
	Ignored []string
}

// New returns a view that passes only low-risk reads, and masks their secrets.
func New(opts Options) *View {
	v := &View{
		Product: opts.Catalog.Product(), Catalog: opts.Catalog.Builtin, Described: opts.Catalog.Described,
		Protected: opts.Policy.Protect, VMIDs: opts.VMIDs, Login: opts.Login, Ignored: opts.Ignored,
	}
	v.Chosen = readOnly{opts, v, false}
	opts.Policy.Categories = nil
	v.API, v.Steady = proxmoxapi.Over(readOnly{opts, v, false}), proxmoxapi.Over(steady{v})
	v.locator = proxmoxapi.Over(readOnly{opts, v, true})
	return v
}

// IsRoot reports whether the login is root@pam itself, which no token is.
func (v *View) IsRoot() bool { return v.Login == "root@pam" }

// An Answer is what one of many parallel reads gave.
type Answer[T any] struct {
	Value T
	Err   error
}

// Each reads for all items in parallel, and keeps their order. One failure
// does not stop the others. The client bounds the requests to each node.
func Each[Item, T any](ctx context.Context, items []Item, read func(context.Context, Item) (T, error)) []Answer[T] {
	answers := make([]Answer[T], len(items))
	reads := make([]func(), len(items))
	for i, item := range items {
		reads[i] = func() { answers[i].Value, answers[i].Err = read(ctx, item) }
	}
	Together(reads...)
	return answers
}

// Together runs reads in parallel. A panic in one is raised in the caller,
// where the tool's wrapper can recover it.
func Together(reads ...func()) {
	var group errgroup.Group
	group.SetLimit(64)
	panics := make(chan any, len(reads))
	for _, read := range reads {
		group.Go(func() error {
			defer func() {
				if cause := recover(); cause != nil {
					panics <- cause
				}
			}()
			read()
			return nil
		})
	}
	_ = group.Wait() // the reads keep their own errors
	if len(panics) > 0 {
		panic(<-panics)
	}
}

// Fraction returns used as a part of total, or 0 if either is unknown.
func Fraction(used, total *int64) float64 {
	if lo.FromPtr(total) <= 0 {
		return 0
	}
	return float64(lo.FromPtr(used)) / float64(*total)
}
