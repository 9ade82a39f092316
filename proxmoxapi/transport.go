package proxmoxapi

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

const (
	maxRetryPause = 10 * time.Second
	// A try that took this long to fail is not repeated at the same address,
	// so that a dead node costs its caller one wait.
	slowFailure = 2500 * time.Millisecond
)

// A transport is the [Doer] that speaks HTTP. It decides whether, where and
// when a request is tried; an [endpoint] makes each try.
type transport struct {
	product   product
	endpoints []*endpoint
	preferred atomic.Int64 // the index of the endpoint to try first
	limiter   *limiter

	fixed    *credentials // a token, or nothing
	tokenID  string
	password *passwordLogin

	retries   int
	retryBase time.Duration
}

func newTransport(address string, cfg settings) (*transport, error) {
	roots, err := parseAddresses(address, cfg.port, cfg.product.port)
	if err != nil {
		return nil, err
	}
	t := &transport{
		product:   cfg.product,
		limiter:   newLimiter(cfg.maxInFlight, cfg.timeout),
		fixed:     &credentials{},
		password:  cfg.password,
		retries:   cfg.retries,
		retryBase: cfg.retryBase,
	}
	if cfg.roundTripper != nil && (cfg.proxy != nil || cfg.trust.pins != nil || cfg.trust.roots != nil || cfg.trust.insecure) {
		return nil, errors.New("a transport of your own decides on certificates and proxies: set them there, and leave out those options")
	}
	if cfg.secondFactor != nil && cfg.password == nil {
		return nil, errors.New("a second factor belongs to a login with a password: an API token needs none")
	}
	if cfg.password != nil {
		cfg.password.secondFactor = cfg.secondFactor
	}
	if cfg.token != nil {
		if cfg.password != nil {
			return nil, errors.New("both an API token and a password were given: choose one")
		}
		if cfg.product.token == "" {
			return nil, errors.New("a Proxmox Mail Gateway has no API tokens: log in with a password")
		}
		t.fixed, t.tokenID = cfg.token.credentials(cfg.product), cfg.token.id
	}
	for _, root := range roots {
		t.endpoints = append(t.endpoints, newEndpoint(root, cfg))
	}
	return t, nil
}

func (t *transport) Do(ctx context.Context, req Request) (Response, error) {
	x, err := newExchange(req, t.product)
	if err != nil {
		return Response{}, err
	}
	if err := t.admit(ctx, x); err != nil {
		return Response{}, err
	}
	return x.response, nil
}

// admit sends x once its node has room for it.
func (t *transport) admit(ctx context.Context, x *exchange) error {
	release, err := t.limiter.acquire(ctx, x.node())
	if errors.Is(err, errNodeStalled) {
		return x.failed(ErrNodeUnreachable, err)
	} else if err != nil {
		return x.failed(nil, err)
	}
	err = t.authenticate(ctx, x)
	release(!errors.Is(err, ErrNodeUnreachable) && !errors.Is(err, ErrOutcomeUnknown))
	return err
}

// authenticate sends x with credentials. A refused ticket is replaced once,
// which is safe for a write too: Proxmox checks it before anything else.
func (t *transport) authenticate(ctx context.Context, x *exchange) error {
	if t.password == nil || x.Path == loginPath {
		return t.deliver(ctx, x, t.fixed)
	}
	for again := true; ; again = false {
		ticket, err := t.password.ticket(ctx, t)
		if err != nil {
			return err
		}
		err = t.deliver(ctx, x, ticket)
		if !errors.Is(err, ErrUnauthorized) {
			return err
		}
		t.password.forget(ticket)
		if !again || x.upload != nil { // its file has been read
			return err
		}
	}
}

// deliver sends x, and tries again for as long as that is safe and may help.
func (t *transport) deliver(ctx context.Context, x *exchange, creds *credentials) error {
	pause := t.retryBase
	for retriesLeft := t.retries; ; retriesLeft-- {
		f := t.tryEndpoints(ctx, x, creds)
		if f == nil {
			return nil
		}
		if !f.retry || retriesLeft == 0 {
			return f.err
		}
		pause = min(pause, maxRetryPause)
		if err := sleep(ctx, pause/2+rand.N(pause/2+1)); err != nil {
			f.err.cause = errors.Join(err, f.err.cause)
			return f.err
		}
		pause *= 2
	}
}

// tryEndpoints tries each address at most once, from the one that worked last.
func (t *transport) tryEndpoints(ctx context.Context, x *exchange, creds *credentials) *failure {
	count := int64(len(t.endpoints))
	first := t.preferred.Load()
	var failures []*failure
	for i := range count {
		index := (first + i) % count
		f := t.endpoints[index].try(ctx, x, creds)
		// Silence may be the fault of a node that this one forwards to, which no other address would fix.
		if f != nil && f.stalled && count > 1 && t.endpoints[index].isAlive(ctx) {
			f.endpointDown = false
		}
		if f == nil || !f.endpointDown {
			return f
		}
		t.preferred.CompareAndSwap(index, (index+1)%count)
		if !f.resendable {
			return f
		}
		if count > 1 && f.err.Status != 0 {
			f.err.Message = fmt.Sprintf("%s: %d %s", t.endpoints[index].root.Host, f.err.Status, f.err.Message)
		}
		failures = append(failures, f)
	}
	return mergeFailures(failures)
}

// mergeFailures makes one failure that says what happened at each address.
func mergeFailures(failures []*failure) *failure {
	if len(failures) == 1 {
		return failures[0]
	}
	var (
		messages []string
		causes   []error
		retry    = true
	)
	for _, f := range failures {
		messages, causes = append(messages, f.err.Message), append(causes, f.err.cause)
		retry = retry && !f.slow
	}
	return &failure{
		retry: retry && slices.ContainsFunc(failures, func(f *failure) bool { return f.retry }),
		err: &Error{
			Method: failures[0].err.Method, Path: failures[0].err.Path,
			Message: "no address worked: " + strings.Join(messages, "; "),
			kind:    ErrNodeUnreachable, cause: errors.Join(causes...),
		},
	}
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}
