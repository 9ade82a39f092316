package proxmoxapi

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

const (
	dialTimeout      = 5 * time.Second
	handshakeTimeout = 10 * time.Second
	probeTimeout     = 2 * time.Second
	idleTimeout      = 4 * time.Second // Proxmox hangs up after 5
)

// An endpoint is one address of the cluster. It uses its round trippers
// directly, so no redirect is followed and no cookie is kept.
type endpoint struct {
	root    url.URL
	timeout time.Duration
	headers http.Header
	proxy   func(*http.Request) (*url.URL, error)
	observe func(context.Context, Try)

	// A write gets a connection of its own. On a kept one that has died unseen,
	// its outcome would be unknown; a new one fails before anything is sent.
	reads, writes http.RoundTripper
}

func newEndpoint(root url.URL, cfg settings) *endpoint {
	reads := &http.Transport{
		Proxy:               cfg.proxy,
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig:     cfg.trust.config(root.Hostname()),
		TLSHandshakeTimeout: handshakeTimeout,
		IdleConnTimeout:     idleTimeout,
		MaxIdleConnsPerHost: 64,
	}
	writes := reads.Clone()
	writes.DisableKeepAlives = true
	e := &endpoint{root: root, timeout: cfg.timeout, headers: cfg.headers, proxy: cfg.proxy, observe: cfg.observe, reads: reads, writes: writes}
	if cfg.roundTripper != nil {
		e.reads, e.writes = foreign(cfg.roundTripper), foreign(cfg.roundTripper)
	}
	return e
}

// connectedKey finds, in a try's context, whether its request may have left.
type connectedKey struct{}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// foreign wraps a caller's transport. That may not report its connections, so any
// failure counts as one after connecting, unless it is plainly one of connecting.
func foreign(transport http.RoundTripper) roundTripFunc {
	return func(req *http.Request) (*http.Response, error) {
		resp, err := transport.RoundTrip(req)
		if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
			return nil, fmt.Errorf("%w: %w", ErrUntrustedCertificate, untrusted)
		}
		if failed, _ := errors.AsType[*net.OpError](err); failed == nil || failed.Op != "dial" {
			req.Context().Value(connectedKey{}).(*atomic.Bool).Store(true)
		}
		if failed, ok := errors.AsType[*url.Error](err); ok { // it quotes the query
			err = failed.Err
		}
		return resp, err
	}
}

// A failure is a try that failed, and what may be done about it.
type failure struct {
	err          *Error
	resendable   bool // sending the request again cannot make it act twice
	retry        bool // and the fault may soon pass
	endpointDown bool // the address is at fault, not the request
	stalled      bool // the request was sent, and nothing came
	slow         bool
}

// try sends x once, and stores the answer in it if it succeeds.
func (e *endpoint) try(ctx context.Context, x *exchange, creds *credentials) *failure {
	if err := ctx.Err(); err != nil {
		return &failure{err: x.failed(nil, err)}
	}
	began := time.Now()
	f := e.roundTrip(ctx, x, creds)
	try := Try{Host: e.root.Host, Method: x.Method, Path: x.Path, Began: began, Took: time.Since(began)}
	if f == nil {
		try.Status = x.raw.StatusCode
	} else {
		secrets := slices.Concat(append(slices.Collect(maps.Values(e.headers)), creds.secrets)...)
		f.err.sanitize(newMask(x.Request, secrets))
		f.slow = f.slow || try.Took > slowFailure
		f.retry = f.retry && f.resendable && !f.slow
		try.Status, try.Error = f.err.Status, f.err.Error()
	}
	if e.observe != nil {
		e.observe(ctx, try)
	}
	return f
}

func (e *endpoint) roundTrip(ctx context.Context, x *exchange, creds *credentials) *failure {
	dog := newWatchdog(ctx, e.timeout)
	defer func() {
		if x.stream == nil {
			dog.stop()
		}
	}()
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	via := e.writes
	if x.Method == http.MethodGet {
		via = e.reads
	}

	req := x.httpRequest(httptrace.WithClientTrace(context.WithValue(dog.ctx, connectedKey{}, &connected), trace), e.root, creds, dog)
	for name, values := range e.headers {
		if http.CanonicalHeaderKey(name) == "Cookie" { // beside that of a login
			values = []string{strings.Join(slices.Concat(req.Header.Values(name), values), "; ")}
		}
		req.Header[http.CanonicalHeaderKey(name)] = values
	}
	resp, err := via.RoundTrip(req)
	if err != nil {
		return e.broken(ctx, x, e.namingProxy(req, dog.explain(err)), connected.Load())
	}
	if x.raw = resp; resp.StatusCode == http.StatusSwitchingProtocols && x.upgrade != nil {
		return nil
	}
	if resp.StatusCode == http.StatusOK && x.streamed && !isHTML(resp, nil) {
		x.stream = newStream(x, resp.Body, dog)
		return nil
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return refused(x, resp)
	}
	if x.response, err = readResponse(resp); err != nil {
		return e.broken(ctx, x, dog.explain(err), true)
	}
	return nil
}

// namingProxy adds the proxy that a request went to, whose own refusal is only a status line.
func (e *endpoint) namingProxy(req *http.Request, cause error) error {
	if e.proxy != nil {
		if proxy, _ := e.proxy(req); proxy != nil {
			return fmt.Errorf("through the proxy %s: %w", proxy.Host, cause)
		}
	}
	return cause
}

// broken judges a try that ended without a whole answer from Proxmox.
func (e *endpoint) broken(ctx context.Context, x *exchange, cause error, connected bool) *failure {
	mayHaveActed := connected && !x.repeatable
	if x.upload != nil {
		complete, readErr := x.upload.outcome()
		if readErr != nil {
			return &failure{err: x.failed(nil, readErr)}
		}
		if mayHaveActed = complete; connected && !complete {
			cause = fmt.Errorf("the upload was cut off, as happens when a privilege is missing or /var/tmp is full: %w", cause)
		}
	}
	kind := silenceMeans(!mayHaveActed)
	if err := ctx.Err(); err != nil {
		if !mayHaveActed {
			kind = nil
		}
		return &failure{err: x.failed(kind, err)}
	}

	timedOut := errors.Is(cause, context.DeadlineExceeded)
	f := &failure{
		resendable:   x.repeatable || !connected,
		retry:        true,
		endpointDown: true,
		stalled:      timedOut && connected,
		slow:         timedOut,
	}
	_, notTLS := errors.AsType[tls.RecordHeaderError](cause)
	lookup, _ := errors.AsType[*net.DNSError](cause)
	switch {
	case errors.Is(cause, ErrUntrustedCertificate), notTLS, errors.Is(cause, errReplyTooLarge), errors.Is(cause, errFile):
		f.retry, f.endpointDown = false, !connected
		if !mayHaveActed {
			kind = nil
		}
	case errors.Is(cause, errWebPage), lookup != nil && lookup.IsNotFound:
		f.retry = false
	}
	if !strings.Contains(cause.Error(), e.root.Host) {
		cause = fmt.Errorf("%s: %w", e.root.Host, cause)
	}
	f.err = x.failed(kind, cause)
	return f
}

// isAlive reports whether the address promptly answers a call that needs no login.
func (e *endpoint) isAlive(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, min(e.timeout, probeTimeout))
	defer cancel()
	const path = "/access/domains"
	probe := &exchange{Request: Request{Method: http.MethodGet, Path: path}, decodedPath: path, repeatable: true}
	f := e.try(ctx, probe, &credentials{})
	return f == nil || f.err.Status != 0 && !f.endpointDown
}

// A watchdog cancels a try that takes too long. Unlike a deadline it can be
// paused and restarted, which lets a transfer go on for as long as it moves.
type watchdog struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	timeout time.Duration
}

func newWatchdog(ctx context.Context, timeout time.Duration) *watchdog {
	dog := &watchdog{timeout: timeout}
	dog.ctx, dog.cancel = context.WithCancelCause(ctx)
	dog.timer = time.AfterFunc(timeout, func() {
		dog.cancel(fmt.Errorf("no answer within %s: %w", timeout, context.DeadlineExceeded))
	})
	return dog
}

func (d *watchdog) pause()   { d.timer.Stop() }
func (d *watchdog) restart() { d.timer.Reset(d.timeout) }

func (d *watchdog) stop() {
	d.timer.Stop()
	d.cancel(nil)
}

// explain returns why the try was cancelled, if it was, and otherwise err.
func (d *watchdog) explain(err error) error {
	return cmp.Or(context.Cause(d.ctx), err)
}
