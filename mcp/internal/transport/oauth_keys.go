package transport

import (
	"context"
	"crypto"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"github.com/samber/lo"
	"golang.org/x/sync/singleflight"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
)

const (
	keysFresh   = 10 * time.Minute // so a key that the issuer has withdrawn ends within this
	keysUsable  = 6 * time.Hour    // while the issuer does not answer
	keysRetry   = time.Minute      // before stale keys hold up another request
	keysSpacing = time.Second      // between fetches, however many bad tokens come
	keysTimeout = 5 * time.Second
)

var errIssuerDown = errors.New("the issuer's keys could not be read")

// issuerKeys are the signing keys of the OAuth issuer. The library's own cache
// would keep a withdrawn key for ever, and fetch again for every bad token.
type issuerKeys struct {
	issuer string
	log    *slog.Logger
	now    func() time.Time

	known  atomic.Pointer[fetchedKeys]
	flight singleflight.Group
	notYet time.Time // only one flight at a time uses it
}

type fetchedKeys struct {
	oidc.StaticKeySet
	fetched, tried time.Time
	err            error // of the last try
}

// A keySet checks one token, and remembers whether the issuer stood in the way.
type keySet struct {
	*issuerKeys
	down error
}

func (k *keySet) VerifySignature(ctx context.Context, token string) ([]byte, error) {
	keys := k.known.Load()
	if keys != nil && (k.now().Sub(keys.fetched) < keysFresh || k.now().Sub(keys.tried) < keysRetry && k.now().Sub(keys.fetched) < keysUsable) {
		if payload, err := keys.VerifySignature(ctx, token); err == nil {
			return payload, nil
		}
	}
	keys = k.refresh(ctx)
	payload, err := keys.VerifySignature(ctx, token)
	if err != nil && keys.err != nil {
		k.down = errIssuerDown
	}
	return payload, err
}

func (k *issuerKeys) refresh(ctx context.Context) *fetchedKeys {
	keys, _, _ := k.flight.Do("", func() (any, error) {
		time.Sleep(time.Until(k.notYet))
		next := lo.FromPtr(k.known.Load())
		public, err := k.fetch(context.WithoutCancel(ctx))
		switch next.tried, next.err = k.now(), err; {
		case err == nil:
			next.PublicKeys, next.fetched = public, next.tried
		case next.tried.Sub(next.fetched) >= keysUsable:
			next.PublicKeys = nil
		}
		if err != nil {
			k.log.Warn(errIssuerDown.Error()+": check MCP_OAUTH_ISSUER", "cause", text.Shorten(err.Error(), 300))
		}
		k.notYet = time.Now().Add(keysSpacing)
		k.known.Store(&next)
		return &next, nil
	})
	return keys.(*fetchedKeys)
}

func (k *issuerKeys) fetch(ctx context.Context) ([]crypto.PublicKey, error) {
	client := &http.Client{Transport: secureOnly{}}
	ctx, cancel := context.WithTimeout(oidc.ClientContext(ctx, client), keysTimeout)
	defer cancel()
	provider, err := oidc.NewProvider(ctx, k.issuer)
	if err != nil {
		return nil, err
	}
	var discovered oidc.ProviderConfig
	if err := provider.Claims(&discovered); err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, discovered.JWKSURL, nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var set struct{ Keys []json.RawMessage }
	if err := json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&set); err != nil || response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s gave no keys, but %s", discovered.JWKSURL, response.Status)
	}
	return lo.FilterMap(set.Keys, func(encoded json.RawMessage, _ int) (crypto.PublicKey, bool) {
		var key jose.JSONWebKey
		known := key.UnmarshalJSON(encoded) == nil // one of an unknown type must not spoil the others
		return key.Key, known && key.IsPublic() && key.Use != "enc"
	}), nil
}

// secureOnly keeps a redirect or a discovered address from leading to plain HTTP.
type secureOnly struct{}

func (secureOnly) RoundTrip(r *http.Request) (*http.Response, error) {
	if !config.IsSecure(r.URL) {
		return nil, errors.New("it is not https")
	}
	return http.DefaultTransport.RoundTrip(r)
}
