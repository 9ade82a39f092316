package transport

import (
	"context"
	"crypto/rand"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// A session is what the server keeps for one client between its requests.
type session struct {
	owner account
	life  context.Context
	end   context.CancelFunc

	events atomic.Pointer[sdk.SSEServerTransport] // on /sse

	// Guarded by the mutex of sessions.
	id      string
	adopted bool
	busy    int       // its open requests and streams
	idle    time.Time // since when it has had none
	expiry  *time.Timer
}

type sessions struct {
	limit   int // for each account, so that none can crowd out another
	timeout time.Duration

	mu   sync.Mutex
	byID map[string]*session
}

// open starts a session, which is busy until it is released.
func (all *sessions) open(life context.Context, owner account) (*session, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	var count int
	var idlest *session
	for id, s := range all.byID {
		switch {
		case s.life.Err() != nil:
			s.expiry.Stop()
			delete(all.byID, id)
		case s.owner == owner:
			count++
			if s.busy == 0 && (idlest == nil || s.idle.Before(idlest.idle)) {
				idlest = s
			}
		}
	}
	if count >= all.limit {
		if idlest == nil {
			return nil, refuse(http.StatusServiceUnavailable, "Too many sessions: all %d are in use. Close one, or raise MCP_MAX_SESSIONS.", all.limit)
		}
		idlest.end()
	}
	s := &session{owner: owner, id: rand.Text(), busy: 1}
	s.life, s.end = context.WithCancel(life)
	s.expiry = time.AfterFunc(all.timeout, s.end)
	s.expiry.Stop()
	all.byID[s.id] = s
	return s, nil
}

// adopt gives a session the ID that the SDK is about to tell the client, and
// makes each end with the other.
func (all *sessions) adopt(s *session, own *sdk.ServerSession) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if s.adopted {
		return
	}
	delete(all.byID, s.id)
	s.id, s.adopted = own.ID(), true
	all.byID[s.id] = s
	context.AfterFunc(s.life, func() { own.Close() })
	go func() {
		defer s.end()
		_ = own.Wait() // why it ended makes no difference
	}()
}

// use returns a caller's session, which is busy until it is released.
func (all *sessions) use(id string, caller account) (*session, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	s := all.byID[id]
	switch {
	case s == nil || s.life.Err() != nil:
		return nil, errNoSession
	case s.owner != caller:
		return nil, refuse(http.StatusForbidden, "Forbidden: the session was opened with another token.")
	}
	s.busy++
	s.expiry.Stop()
	return s, nil
}

func (all *sessions) release(s *session) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if s.busy--; s.busy > 0 || s.life.Err() != nil {
		return
	}
	if !s.adopted {
		s.end() // it was one stream, or its start failed
		return
	}
	s.idle = time.Now()
	s.expiry.Reset(all.timeout)
}
