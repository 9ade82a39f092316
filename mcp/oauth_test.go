package mcp_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

const (
	audience    = "https://mcp.example.com/mcp"
	staticToken = "static-0123456789abcdef"
)

// An issuer is an identity provider on loopback, with a server that trusts it.
type issuer struct {
	*mcptest.Client
	t     *testing.T
	sim   *pvesim.Sim
	url   string
	key   atomic.Pointer[ecdsa.PrivateKey]
	down  atomic.Bool
	ahead atomic.Int64 // how far the server's clock is
}

func newKey() *ecdsa.PrivateKey { return lo.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

func newIssuer(t *testing.T) *issuer {
	i := &issuer{t: t, sim: mcptest.Sim(t, pvesim.VM{ID: 100, Running: true}, pvesim.VM{ID: 101})}
	i.key.Store(newKey())
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case i.down.Load():
			w.WriteHeader(http.StatusBadGateway)
		case r.URL.Path == "/keys":
			fmt.Fprintf(w, `{"keys":[{"kty":"future"},%s]}`, lo.Must(jose.JSONWebKey{Key: &i.key.Load().PublicKey}.MarshalJSON()))
		default:
			fmt.Fprintf(w, `{"issuer":"http://%s","jwks_uri":"http://%[1]s/keys"}`, r.Host)
		}
	}))
	t.Cleanup(provider.Close)
	i.url = provider.URL
	i.Client, _ = mcptest.Listen(t, i.sim, mcptest.Setup{
		Token: staticToken, Hooks: config.Hooks{Now: func() time.Time { return time.Now().Add(time.Duration(i.ahead.Load())) }},
		Env: mcptest.Env{"MCP_OAUTH_ISSUER": i.url, "MCP_OAUTH_AUDIENCE": audience, "MCP_AUTH_TOKEN": staticToken},
	})
	return i
}

func (i *issuer) signed(key jose.SigningKey, claims map[string]any) string {
	usual := map[string]any{"iss": i.url, "aud": audience, "sub": "oncall", "scope": "openid proxmox:full", "exp": time.Now().Add(24 * time.Hour).Unix()}
	return lo.Must(jwt.Signed(lo.Must(jose.NewSigner(key, nil))).Claims(lo.Assign(usual, claims)).Serialize())
}

func (i *issuer) token(claims map[string]any) string {
	return i.signed(jose.SigningKey{Algorithm: jose.ES256, Key: i.key.Load()}, claims)
}

// answers sends a ping with a token, and returns the answer's headers.
func (i *issuer) answers(status int, why, token string, headers ...string) http.Header {
	i.t.Helper()
	request := lo.Must(http.NewRequestWithContext(i.t.Context(), http.MethodPost, i.URL, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`)))
	for pair := range slices.Chunk(append(headers, "Authorization", "Bearer "+token, "Content-Type", "application/json", "Accept", "application/json, text/event-stream"), 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		i.t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != status {
		i.t.Errorf("%s: got %s, want %d", why, response.Status, status)
	}
	return response.Header
}

func TestOAuthTakesOnlyItsIssuersTokensForThisServer(t *testing.T) {
	t.Parallel()
	i := newIssuer(t)
	good := i.token(nil)
	unsigned := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + strings.Split(good, ".")[1] + "."
	for why, token := range map[string]string{
		"issuer":        i.token(map[string]any{"iss": i.url + "/other"}),
		"audience":      i.token(map[string]any{"aud": []string{audience + "2", "client"}}),
		"expired":       i.token(map[string]any{"exp": time.Now().Add(-time.Minute).Unix()}),
		"never expires": i.token(map[string]any{"exp": 0}),
		"too early":     i.token(map[string]any{"nbf": time.Now().Add(time.Hour).Unix()}),
		"no subject":    i.token(map[string]any{"sub": ""}),
		"another key":   i.signed(jose.SigningKey{Algorithm: jose.ES256, Key: newKey()}, nil),
		"shared secret": i.signed(jose.SigningKey{Algorithm: jose.HS256, Key: lo.Must(x509.MarshalPKIXPublicKey(&i.key.Load().PublicKey))}, nil),
		"unsigned":      unsigned,
		"no JWT":        "mistyped-0123456789abcdef",
	} {
		mcptest.Contains(t, i.answers(http.StatusUnauthorized, why, token).Get("WWW-Authenticate"),
			`error="invalid_token"`, `resource_metadata="https://mcp.example.com/.well-known/oauth-protected-resource/mcp"`)
		mcptest.Contains(t, i.Log(), "!"+token)
	}
	mcptest.Contains(t, i.answers(http.StatusForbidden, "scope", i.token(map[string]any{"scope": "openid proxmox:fuller"})).Get("WWW-Authenticate"), "insufficient_scope")
	i.answers(http.StatusOK, "good", good)
	i.answers(http.StatusOK, "scopes as a list", i.token(map[string]any{"scope": "", "scp": []string{"proxmox:read-only"}, "aud": []string{"other", audience}}))
	i.answers(http.StatusOK, "static", staticToken)

	metadata, err := http.DefaultClient.Do(lo.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, strings.Replace(i.URL, "/mcp", "/.well-known/oauth-protected-resource/mcp", 1), nil)))
	if err != nil {
		t.Fatal(err)
	}
	defer metadata.Body.Close()
	mcptest.Contains(t, string(lo.Must(io.ReadAll(metadata.Body))), `"resource":"`+audience, i.url, `"proxmox:read-only","proxmox:read-execute","proxmox:full"`)
}

func TestOAuthLastsThroughARotationAndAnOutage(t *testing.T) {
	t.Parallel()
	i := newIssuer(t)
	i.down.Store(true)
	old := i.token(nil)
	i.answers(http.StatusServiceUnavailable, "down from the start", old)
	i.answers(http.StatusOK, "static meanwhile", staticToken)
	i.down.Store(false)
	i.answers(http.StatusOK, "back", old)

	i.key.Store(newKey())
	i.answers(http.StatusOK, "rotated", i.token(nil))
	i.answers(http.StatusUnauthorized, "withdrawn", old)

	i.down.Store(true)
	i.ahead.Store(int64(time.Hour))
	i.answers(http.StatusOK, "a short outage", i.token(nil))
	i.ahead.Store(int64(7 * time.Hour))
	i.answers(http.StatusServiceUnavailable, "a long outage", i.token(nil))
}

func TestAScopeGivesTheTierAndAPlanIsItsSubjects(t *testing.T) {
	t.Parallel()
	i := newIssuer(t)
	as := func(subject, scope string) *mcptest.Client {
		return i.Another(mcptest.Setup{Token: i.token(map[string]any{"sub": subject, "scope": scope})})
	}
	oncall, auditor, lesser := as("oncall", "proxmox:read-only proxmox:full"), as("auditor", "proxmox:full"), as("oncall", "proxmox:read-execute")
	if names := as("oncall", "proxmox:read-only").ToolNames(); slices.Contains(names, "guest_power") || !slices.Contains(names, "guest_list") {
		t.Errorf("a reader has %v", names)
	}
	offer := oncall.Fails("guest_delete", mcptest.Args{"guest": "101"}, "CONFIRMATION_REQUIRED")
	apply := lo.Must(text.Decode[mcptest.Args]([]byte(offer[strings.LastIndex(offer, "{"):])))
	oncall.Fails("plan_apply", apply, "CONFIRMATION_REQUIRED") // a token is no person's yes

	state := store.New(i.StateDir)
	defer state.Close()
	waiting := lo.Must(state.Waiting(t.Context(), ""))[0]
	lo.Must0(state.Approve(t.Context(), waiting.ID, waiting.Hash(waiting.Text), store.Approval{How: store.InTerminal, By: "operator"}))
	auditor.Fails("plan_apply", apply, "No such plan")
	lesser.Fails("plan_apply", apply, "No such plan")
	if !i.sim.HasVM(101) {
		t.Fatal("it was deleted")
	}
	oncall.OK("plan_apply", apply)
	change := lo.Must(state.Changes(t.Context(), store.ChangeFilter{}))[0]
	if mcptest.Contains(t, change.Caller, "oauth:oncall"); i.sim.HasVM(101) {
		t.Error("it is still there")
	}
	oncall.OK("task_get", mcptest.Args{"task": change.Job})
	auditor.Fails("task_get", mcptest.Args{"task": change.Job})

	session := i.Another(mcptest.Setup{Token: i.token(nil), Protocol: "2025-11-25"}).ID()
	i.answers(http.StatusForbidden, "the session of another", i.token(map[string]any{"sub": "auditor"}), "Mcp-Session-Id", session)
	i.answers(http.StatusOK, "a renewed token", i.token(map[string]any{"jti": "2"}), "Mcp-Session-Id", session)
}
