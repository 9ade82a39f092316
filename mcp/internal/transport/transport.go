// Package transport serves MCP over HTTP, and decides who gets in. It knows
// nothing of tools.
package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

const (
	maxHeaderBytes = 64 << 10
	// lastWords is how long answers get to leave before their streams are closed.
	lastWords = time.Second
)

// Options are what [Serve] works with.
type Options struct {
	*config.HTTP
	Service    string      // its name in /health
	Tier       safety.Tier // the most that any caller has
	KnownHosts []string    // allowed beside those that the settings list
	Log        *slog.Logger
	Now        func() time.Time

	// NewServer is called once for each tier that a caller has.
	NewServer func(safety.Tier) *sdk.Server
	// Ready reports whether Proxmox answers.
	Ready func(context.Context) error
	// Finish lets the work under way end, while its callers still listen.
	Finish func(context.Context)
}

// A handler answers every request of one listener.
type handler struct {
	Options
	life context.Context // ends every call and stream

	servers            map[safety.Tier]func() *sdk.Server
	keys               *issuerKeys
	hosts              []config.HostName
	requests, failures *limiter
	sessions           *sessions
	readiness          *readiness

	stateful, stateless http.Handler
}

// Serve answers clients until ctx ends, and closes the listener.
func Serve(ctx context.Context, listener net.Listener, opts Options) error {
	defer listener.Close()
	announce(listener.Addr(), opts)
	life, endLife := context.WithCancel(context.WithoutCancel(ctx))
	defer endLife()

	// No time limit covers a response: it may be a stream, or wait for a person.
	server := &http.Server{
		Handler:           newHandler(life, opts),
		ReadHeaderTimeout: milliseconds(min(opts.HeadersTimeoutMS, opts.RequestTimeoutMS)),
		ReadTimeout:       milliseconds(opts.RequestTimeoutMS),
		IdleTimeout:       milliseconds(opts.KeepAliveTimeoutMS),
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(opts.Log.Handler(), slog.LevelWarn),
	}
	defer server.Close()
	if opts.Certificate != nil {
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{*opts.Certificate}})
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()

	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	opts.Log.Info("shutting down: steps under way may finish, and no other is sent")
	quiet := make(chan error, 1)
	go func() { quiet <- server.Shutdown(life) }()
	grace, cancel := context.WithTimeout(life, milliseconds(opts.ShutdownTimeoutMS))
	defer cancel()
	opts.Finish(grace)
	select {
	case <-quiet:
	case <-time.After(lastWords):
	}
	return err
}

// announce logs where the server listens.
func announce(address net.Addr, opts Options) {
	base := "http://" + address.String()
	if opts.Certificate != nil {
		base = "https://" + address.String()
	}
	where := []any{"url", base + "/mcp", "tokens", len(opts.Tokens)}
	if opts.Issuer != "" {
		where = append(where, "issuer", opts.Issuer)
	}
	if opts.Transport == config.TransportSSE {
		where = append(where, "sse", base+"/sse")
	}
	opts.Log.Info("listening", where...)
	if !hostOf(address.String()).IsLoopback() && opts.Certificate == nil {
		opts.Log.Warn("tokens cross the network unencrypted: set MCP_TLS_CERT_FILE and MCP_TLS_KEY_FILE, or listen behind a proxy that has HTTPS")
	}
}

func newHandler(life context.Context, opts Options) *handler {
	window := milliseconds(opts.RateWindowMS)
	h := &handler{
		Options: opts, life: life, hosts: allowedHosts(opts),
		requests:  newLimiter(int(opts.RateMax), window),
		failures:  newLimiter(min(int(opts.RateMax), maxFailures), window),
		sessions:  &sessions{limit: int(opts.MaxSessions), timeout: milliseconds(opts.SessionTimeoutMS), byID: map[string]*session{}},
		readiness: &readiness{check: opts.Ready, log: opts.Log},
	}
	h.servers, h.keys = h.serversByTier(), &issuerKeys{issuer: opts.Issuer, log: opts.Log, now: opts.Now}

	// Host and size are checked before the SDK sees a request.
	serverOf := func(r *http.Request) *sdk.Server { return visitOf(r.Context()).account.server }
	h.stateful = sdk.NewStreamableHTTPHandler(serverOf, &sdk.StreamableHTTPOptions{DisableLocalhostProtection: true, MaxRequestBodyBytes: -1})
	h.stateless = sdk.NewStreamableHTTPHandler(serverOf, &sdk.StreamableHTTPOptions{
		DisableLocalhostProtection: true, MaxRequestBodyBytes: -1, Stateless: true, PropagateRequestCancellation: true,
	})
	return h
}

func (h *handler) ServeHTTP(plain http.ResponseWriter, r *http.Request) {
	w := newResponse(plain, milliseconds(h.RequestTimeoutMS))
	if err := h.route(w, r); err != nil {
		refused, ok := errors.AsType[*refusal](err)
		if !ok {
			h.Log.Error("a request failed", "error", err)
			refused = &refusal{http.StatusInternalServerError, codeInternal, "Internal error: see the server's log."}
		}
		refused.write(w)
	}
}

func (h *handler) route(w *response, r *http.Request) error {
	if err := h.checkHeaderCount(r); err != nil {
		return err
	}
	var serve func(*response, *http.Request, account, []string) error
	switch path := strings.TrimSuffix(r.URL.Path, "/"); {
	case path == "/health" || path == "/ready":
		return h.serveProbe(w, r, path)
	case h.Issuer != "" && (path == metadataPath || strings.HasPrefix(path, metadataPath+"/")):
		return h.serveMetadata(w, r)
	case path == "/mcp":
		serve = h.serveStreamable
	case path == "/sse" && h.Transport == config.TransportSSE:
		serve = h.serveEvents
	default:
		return refuse(http.StatusNotFound, "Not found: MCP is served at /mcp, and with MCP_TRANSPORT=sse also at /sse.")
	}

	if err := errors.Join(h.checkHost(r), h.checkOrigin(w, r)); err != nil {
		return err
	}
	if r.Method == http.MethodOptions { // a browser asks before it sends the token
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	caller, err := h.authenticate(w, r)
	if err != nil {
		return err
	}
	quota := caller.name + " " + networkOf(r)
	if err := h.requests.spend(w.Header(), quota, 1); err != nil {
		return err
	}
	methods, err := h.readBody(w, r)
	if err == nil && len(methods) > 1 {
		err = h.requests.spend(w.Header(), quota, len(methods)-1)
	}
	if err != nil {
		return err
	}
	return serve(w, r, caller, methods)
}

func milliseconds(n config.Number) time.Duration { return time.Duration(n) * time.Millisecond }
