// Package catalog joins what the binary knows of an API with the connected
// host's own description of it.
package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

const (
	// How long an answer stands before the host is asked again. An upgrade
	// shows after the first, and a host that was down after the second.
	settledFor   = 15 * time.Minute
	unreachedFor = 10 * time.Second

	loadTimeout = 20 * time.Second
)

// Options are what a [Source] works with.
type Options struct {
	Product  spec.Product
	Client   *proxmoxapi.Client
	StateDir string // empty for no cache
	Log      *slog.Logger
	Now      func() time.Time
}

// A Source has the operations of one host. It makes no request before [Source.Described].
type Source struct {
	opts    Options
	builtin func() *spec.Catalog
	latest  atomic.Pointer[reading]
	flight  singleflight.Group
}

// A reading is how the last look at the host ended.
type reading struct {
	catalog *spec.Catalog // nil until a description has been read
	version string        // of that description; empty if the host did not tell
	err     error
	until   time.Time
}

func New(opts Options) *Source {
	s := &Source{opts: opts, builtin: sync.OnceValue(opts.Product.Catalog)}
	s.latest.Store(&reading{})
	return s
}

// Product returns what the host is.
func (s *Source) Product() spec.Product { return s.opts.Product }

// Builtin returns what is known without the host's description.
func (s *Source) Builtin() *spec.Catalog { return s.builtin() }

// Current includes the host's description if that has been read.
func (s *Source) Current() *spec.Catalog {
	if catalog := s.latest.Load().catalog; catalog != nil {
		return catalog
	}
	return s.builtin()
}

// Described reads the host's description if need be. Proxmox VE does without
// one; for another product that is an error.
func (s *Source) Described(ctx context.Context) (*spec.Catalog, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	// One caller's giving up must not fail the others.
	case <-s.flight.DoChan("", func() (any, error) { return s.refresh(context.WithoutCancel(ctx)), nil }):
	}
	if latest := s.latest.Load(); latest.catalog == nil && s.opts.Product != spec.PVE {
		return nil, fmt.Errorf("the API description of the %s could not be read, and no endpoint is known without it. "+
			"Check PROXMOX_SERVICE, the port, and that the host has its documentation package: %w", s.opts.Product, latest.err)
	}
	return s.Current(), nil
}

func (s *Source) refresh(ctx context.Context) *reading {
	next := *s.latest.Load()
	if s.opts.Now().Before(next.until) {
		return &next
	}
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	next.err = s.load(ctx, &next)

	stands := settledFor
	if next.err != nil {
		s.opts.Log.Warn("the host's API description could not be read", "cause", next.err)
		if s.opts.Product != spec.PVE || errors.Is(next.err, proxmoxapi.ErrNodeUnreachable) {
			stands = unreachedFor
		}
	}
	next.until = s.opts.Now().Add(stands)
	s.latest.Store(&next)
	return &next
}

// load leaves the reading as it was if it fails.
func (s *Source) load(ctx context.Context, into *reading) error {
	version, err := s.version(ctx)
	if errors.Is(err, proxmoxapi.ErrNodeUnreachable) {
		return err
	}
	if into.catalog != nil && (version == into.version || version == "") {
		return nil
	}
	file := cacheFor(s.opts.StateDir, s.opts.Product, version)
	described, err := spec.ParseAPIDoc(file.read())
	if err != nil {
		src, err := s.opts.Client.APIDoc(ctx)
		if err != nil {
			return err
		}
		if described, err = spec.ParseAPIDoc(src); err != nil {
			return err
		}
		if err := file.write(src); err != nil {
			s.opts.Log.Warn("the host's API description could not be cached", "cause", err)
		}
	}
	into.catalog, into.version = s.builtin().Extend(described), version
	return nil
}

// version names the host's build. Backup Server and Datacenter Manager have the patch level in "release".
func (s *Source) version(ctx context.Context) (string, error) {
	reply, err := s.opts.Client.Do(ctx, proxmoxapi.Request{Method: http.MethodGet, Path: "/version"})
	if err != nil {
		return "", err
	}
	var host struct{ Version, Release string }
	if err := json.Unmarshal(reply.Data, &host); err != nil || host.Version == "" {
		return "", err
	}
	if s.opts.Product == spec.PBS || s.opts.Product == spec.PDM {
		return host.Version + "." + host.Release, nil
	}
	return host.Version, nil
}
