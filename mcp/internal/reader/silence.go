package reader

import (
	"context"
	"errors"
	"maps"
	"sync"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A node that has answered is given up after this many silences in a row,
// since one may be the fault of a single guest or storage.
const mostSilences = 3

type silencesKey struct{}

// silences is what one call has learned of the nodes that do not answer.
type silences struct {
	mu    sync.Mutex
	nodes map[nodeOf]*contact
}

// nodeOf tells apart the nodes of one name in several clusters.
type nodeOf struct {
	cluster proxmoxapi.Doer
	name    string
}

type contact struct {
	answered bool
	silences int
	givenUp  error
	reads    []context.CancelFunc
}

// RememberSilence returns a context in which [Ask] waits for a dead node once,
// however much there is to ask it. The next call tries the node afresh.
func RememberSilence(ctx context.Context) context.Context {
	return context.WithValue(ctx, silencesKey{}, &silences{nodes: map[nodeOf]*contact{}})
}

// forgetSilence is for polling, which expects a node to come back.
func forgetSilence(ctx context.Context) context.Context {
	return context.WithValue(ctx, silencesKey{}, nil)
}

// Ask sends a read for a node. Once that node is given up, the reads that wait
// for it and all later ones fail with the same error.
func Ask(ctx context.Context, proxmox proxmoxapi.Doer, node string, req proxmoxapi.Request) (proxmoxapi.Response, error) {
	known, ok := ctx.Value(silencesKey{}).(*silences)
	if !ok || node == "" {
		return proxmox.Do(ctx, req)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := known.begin(nodeOf{proxmox, node}, cancel); err != nil {
		return proxmoxapi.Response{}, err
	}
	reply, err := proxmox.Do(ctx, req)
	return reply, known.end(nodeOf{proxmox, node}, err)
}

func (s *silences) begin(node nodeOf, cancel context.CancelFunc) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.nodes[node] == nil {
		s.nodes[node] = &contact{}
	}
	c := s.nodes[node]
	c.reads = append(c.reads, cancel)
	return copyOf(c.givenUp)
}

func (s *silences) end(node nodeOf, err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch c := s.nodes[node]; {
	case c.givenUp != nil && errors.Is(err, context.Canceled):
		return copyOf(c.givenUp)
	case !errors.Is(err, proxmoxapi.ErrNodeUnreachable):
		c.answered, c.silences = true, 0
	case c.givenUp == nil:
		if c.silences++; !c.answered || c.silences == mostSilences {
			c.givenUp = copyOf(err)
			for _, cancel := range c.reads {
				cancel()
			}
		}
	}
	return err
}

// copyOf gives each reader an error of its own, since masking edits it.
func copyOf(err error) error {
	if refusal, ok := errors.AsType[*proxmoxapi.Error](err); ok {
		own := *refusal
		own.Fields = maps.Clone(refusal.Fields)
		return &own
	}
	return err
}
