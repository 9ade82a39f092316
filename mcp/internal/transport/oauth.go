package transport

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

const metadataPath = "/.well-known/oauth-protected-resource"

var errNoScope = errors.New("it has none of the server's scopes")

// A shared secret is left out: whoever can check such a token can make one.
var algorithms = []string{oidc.RS256, oidc.RS384, oidc.RS512, oidc.PS256, oidc.PS384, oidc.PS512, oidc.ES256, oidc.ES384, oidc.ES512, oidc.EdDSA}

func scopeOf(tier safety.Tier) string { return "proxmox:" + tier.String() }

func (h *handler) scopes() []string {
	return lo.FilterMap(tiers, func(tier safety.Tier, _ int) (string, bool) { return scopeOf(tier), tier <= h.Tier })
}

// subjectOf checks an access token, and gives its subject the highest tier among its scopes.
func (h *handler) subjectOf(ctx context.Context, raw string) (account, error) {
	keys := &keySet{issuerKeys: h.keys}
	token, err := oidc.NewVerifier(h.Issuer, keys, &oidc.Config{SkipClientIDCheck: true, SupportedSigningAlgs: algorithms, Now: h.Now}).Verify(ctx, raw)
	var claims struct{ Scope, Scp scopeList }
	switch {
	case err != nil:
		return account{}, cmp.Or(keys.down, errors.New(text.Shorten(safety.MaskCredentials(err.Error(), strings.Split(raw, ".")...), 200)))
	case !oauthex.MatchesResource(token.Audience, h.Audience):
		return account{}, fmt.Errorf("its audience is %.200q, not MCP_OAUTH_AUDIENCE", token.Audience)
	case token.Subject == "" || token.Claims(&claims) != nil:
		return account{}, errors.New("it has no subject, or its scopes cannot be read")
	}
	tier, _, granted := lo.FindLastIndexOf(tiers, func(tier safety.Tier) bool {
		return slices.Contains(append(claims.Scope, claims.Scp...), scopeOf(tier))
	})
	if !granted {
		return account{}, errNoScope
	}
	quoted := strconv.Quote(token.Subject) // so that it is one line, and still no other's
	return h.account("oauth:"+quoted[1:len(quoted)-1], tier), nil
}

// A scopeList is a text with spaces or, from some providers, an array.
type scopeList []string

func (s *scopeList) UnmarshalJSON(data []byte) error {
	var joined string
	if json.Unmarshal(data, &joined) != nil {
		return json.Unmarshal(data, (*[]string)(s))
	}
	*s = strings.Fields(joined)
	return nil
}

// publicURL returns the audience if that is a web address, and else an empty one.
func publicURL(audience string) *url.URL {
	if u, err := url.Parse(audience); err == nil && (u.Scheme == "https" || u.Scheme == "http") {
		return u
	}
	return &url.URL{}
}

// resource is the server's own URL. Some providers have a plain name as the audience.
func (h *handler) resource(r *http.Request) *url.URL {
	if public := publicURL(h.Audience); public.Host != "" {
		return public
	}
	return &url.URL{Scheme: lo.Ternary(r.TLS == nil && hostOf(r.Host).IsLoopback(), "http", "https"), Host: r.Host, Path: "/mcp"}
}

// oauthChallenge tells a client where to learn how to log in.
func (h *handler) oauthChallenge(r *http.Request) string {
	if h.Issuer == "" {
		return ""
	}
	metadata := *h.resource(r)
	metadata.Path = metadataPath + strings.TrimSuffix(metadata.Path, "/")
	return fmt.Sprintf(", resource_metadata=%q", &metadata)
}

func (h *handler) serveMetadata(w http.ResponseWriter, r *http.Request) error {
	if err := h.checkHost(r); err != nil {
		return err
	}
	auth.ProtectedResourceMetadataHandler(&oauthex.ProtectedResourceMetadata{
		Resource: h.resource(r).String(), ResourceName: h.Service, AuthorizationServers: []string{h.Issuer},
		ScopesSupported: h.scopes(), BearerMethodsSupported: []string{"header"},
	}).ServeHTTP(w, r)
	return nil
}
