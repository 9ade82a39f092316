package transport

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	methodInitialize = "initialize"
	methodListen     = "subscriptions/listen"

	firstStatelessProtocol = "2026-07-28"
)

// serveStreamable serves both eras of the protocol at one URL. Before 2026 a
// client needs a session to be asked or to cancel; since, it must not have one.
// An older client that opens none is answered too, as nandi-proxmox-mcp did.
func (h *handler) serveStreamable(w *response, r *http.Request, caller account, methods []string) error {
	id, older := r.Header.Get("Mcp-Session-Id"), r.Header.Get("Mcp-Protocol-Version") < firstStatelessProtocol
	next, v := h.stateless, &visit{account: caller}
	var held *session
	var err error
	switch {
	case older && id != "":
		held, err = h.sessions.use(id, caller)
		next, v.session = h.stateful, held
	case older && slices.Contains(methods, methodInitialize):
		held, err = h.sessions.open(h.life, caller)
		next, v.session = h.stateful, held
	case slices.Contains(methods, methodListen): // it stays open, so it counts as one
		held, err = h.sessions.open(h.life, caller)
	}
	if err != nil {
		return err
	}
	if held != nil {
		defer h.sessions.release(held)
	}
	if r.Method == http.MethodDelete && held != nil {
		held.end()
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	next.ServeHTTP(w, v.on(r))
	return nil
}

// serveEvents serves the transport of 2024: a GET holds the session's stream,
// and each message is a POST.
func (h *handler) serveEvents(w *response, r *http.Request, caller account, _ []string) error {
	switch r.Method {
	case http.MethodGet:
		return h.streamEvents(w, r, caller)
	case http.MethodPost:
	default:
		return notAllowed(w, "GET, POST")
	}
	id := r.URL.Query().Get("sessionid")
	if id == "" { // a client that tries the newer transport first falls back on this
		return notAllowed(w, "GET")
	}
	s, err := h.sessions.use(id, caller)
	if err != nil {
		return err
	}
	defer h.sessions.release(s)
	events := s.events.Load()
	if events == nil {
		return errNoSession
	}
	events.ServeHTTP(w, r)
	return nil
}

func (h *handler) streamEvents(w *response, r *http.Request, caller account) error {
	s, err := h.sessions.open(h.life, caller)
	if err != nil {
		return err
	}
	defer h.sessions.release(s)
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	events := &sdk.SSEServerTransport{Endpoint: "/sse?sessionid=" + s.id, Response: w, MaxRequestBodyBytes: -1}
	s.events.Store(events)
	own, err := caller.server.Connect((&visit{caller, s}).on(r).Context(), events, nil)
	if err != nil {
		return fmt.Errorf("open a stream: %w", err)
	}
	defer own.Close()
	defer s.end()

	for heartbeat := time.Tick(sdk.DefaultStreamKeepAlive); ; {
		select {
		case <-r.Context().Done():
			return nil
		case <-s.life.Done():
			return nil
		case <-heartbeat: // a proxy cuts a silent stream
			_, _ = io.WriteString(w, ": keep-alive\n\n") // a failed write ends the request
			w.Flush()
		}
	}
}
