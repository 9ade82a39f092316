package reader

import (
	"context"
	"errors"
	"sync"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

type mayShareKey struct{}

// MayShare returns a context whose reads may be answered by a request that is
// already under way. A plan's reads are made without it, so it rests on nothing older than itself.
func MayShare(ctx context.Context) context.Context {
	return context.WithValue(ctx, mayShareKey{}, true)
}

// SharedReads sends equal reads that are in flight together as one request. It
// keeps no answer. It does without singleflight, which can neither forget all
// its keys nor let a caller stop waiting without a goroutine for each read.
type SharedReads struct {
	proxmox proxmoxapi.Doer

	mu      sync.Mutex
	flights map[string]*flight
}

type flight struct {
	landed chan struct{}
	reply  proxmoxapi.Response
	err    error
}

// errAbandoned tells those who wait that the first caller left, so one of them must ask.
var errAbandoned = errors.New("abandoned")

func NewSharedReads(proxmox proxmoxapi.Doer) *SharedReads {
	return &SharedReads{proxmox: proxmox, flights: map[string]*flight{}}
}

// Outdate lets no later read join one that is in flight, which may predate a change.
func (s *SharedReads) Outdate() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.flights)
}

// Do takes only reads.
func (s *SharedReads) Do(ctx context.Context, req proxmoxapi.Request) (proxmoxapi.Response, error) {
	key := req.Path + "?" + req.Params.Encode()
	for ctx.Value(mayShareKey{}) != nil && ctx.Err() == nil {
		f, first := s.join(key)
		if first {
			return s.send(ctx, req, key, f)
		}
		select {
		case <-f.landed:
			if !errors.Is(f.err, errAbandoned) {
				return f.reply, copyOf(f.err)
			}
		case <-ctx.Done():
		}
	}
	return s.proxmox.Do(ctx, req)
}

func (s *SharedReads) join(key string) (f *flight, first bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f = s.flights[key]; f != nil {
		return f, false
	}
	f = &flight{landed: make(chan struct{}), err: errAbandoned}
	s.flights[key] = f
	return f, true
}

func (s *SharedReads) send(ctx context.Context, req proxmoxapi.Request, key string, f *flight) (proxmoxapi.Response, error) {
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.flights[key] == f {
			delete(s.flights, key)
		}
		close(f.landed)
	}()
	reply, err := s.proxmox.Do(ctx, req)
	if ctx.Err() == nil {
		f.reply, f.err = reply, copyOf(err)
	}
	return reply, err
}
