package reader

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// Facts reads each thing once, so that one decision sees one state of the
// cluster. It lives no longer than that decision.
type Facts struct {
	View *View
	API  *proxmoxapi.Client // reads each thing once too

	replies sync.Map // of func() (proxmoxapi.Response, error), by request

	listing sync.Once
	listed  Resources
	listErr error
	guests  []safety.Guest
}

// Once returns a view that reads each thing once, for planning many guests. Its callers share the lists that they get.
func (v *View) Once() *View { return v.Facts().AsView() }

// AsView returns a view that reads through the facts.
func (f *Facts) AsView() *View {
	once := *f.View
	once.once, once.API = f, f.API
	return &once
}

func (v *View) Facts() *Facts {
	if v.once != nil {
		return v.once
	}
	f := &Facts{View: v}
	f.API = proxmoxapi.Over(f)
	return f
}

// Do is [Facts.Read] for the typed client.
func (f *Facts) Do(ctx context.Context, req proxmoxapi.Request) (proxmoxapi.Response, error) {
	return f.Read(ctx, req.Path, req.Params)
}

// Read returns the reply to a GET.
func (f *Facts) Read(ctx context.Context, path string, params url.Values) (proxmoxapi.Response, error) {
	read, _ := f.replies.LoadOrStore(path+"?"+params.Encode(), sync.OnceValues(func() (proxmoxapi.Response, error) {
		return f.View.API.Do(ctx, proxmoxapi.Request{Method: http.MethodGet, Path: path, Params: params})
	}))
	return read.(func() (proxmoxapi.Response, error))()
}

// Get is [Facts.Read] as package safety asks for it.
func (f *Facts) Get(ctx context.Context, path string, params url.Values) (json.RawMessage, error) {
	reply, err := f.Read(ctx, path, params)
	if errors.Is(err, proxmoxapi.ErrNotFound) {
		return nil, nil
	}
	return reply.Data, err
}

// Config returns a guest's config.
func (f *Facts) Config(ctx context.Context, g Guest) (Values, error) {
	reply, err := f.Read(ctx, g.Path()+"/config", nil)
	return ValuesOf(reply.Data), err
}

func (f *Facts) Resources(ctx context.Context) (Resources, error) {
	f.listing.Do(func() {
		f.listed, f.listErr = f.View.Resources(ctx)
		f.guests = lo.Map(f.listed.Guests, func(g Guest, _ int) safety.Guest { return g.Guest })
	})
	return f.listed, f.listErr
}

func (f *Facts) Guests(ctx context.Context) ([]safety.Guest, error) {
	_, err := f.Resources(ctx)
	return f.guests, err
}

// Listed finds a guest in the cluster's list.
func (f *Facts) Listed(ctx context.Context, vmid int64) (Guest, bool) {
	_, _ = f.Resources(ctx) // an unread list has no guests
	at, listed := slices.BinarySearchFunc(f.guests, vmid, func(g safety.Guest, vmid int64) int { return cmp.Compare(g.VMID, vmid) })
	if !listed {
		return Guest{}, false
	}
	return f.listed.Guests[at], true
}

// Guest takes a guest's name from its config, since the list learns of a new one some seconds late.
func (f *Facts) Guest(ctx context.Context, vmid int64) (safety.Guest, bool, error) {
	g, listed := f.Listed(ctx, vmid)
	if listed && !g.Offline {
		config, _ := f.Config(ctx, g)
		g.Name = cmp.Or(config.GuestName(), g.Name)
	}
	g.VMID = vmid
	return g.Guest, listed, f.listErr
}
