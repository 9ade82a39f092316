package transport

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// maxFailures is how many wrong tokens one address may try in a window.
const maxFailures = 60

// An account is the holder of a static token, or a subject of the OAuth issuer with one tier.
type account struct {
	name   string
	server *sdk.Server
}

// serversByTier makes each tier's server at its first use.
func (h *handler) serversByTier() map[safety.Tier]func() *sdk.Server {
	return lo.SliceToMap(tiers, func(tier safety.Tier) (safety.Tier, func() *sdk.Server) {
		return tier, sync.OnceValue(func() *sdk.Server {
			server := h.NewServer(tier)
			server.AddReceivingMiddleware(h.followVisit)
			return server
		})
	})
}

var tiers = []safety.Tier{safety.ReadOnly, safety.ReadExecute, safety.Full}

func (h *handler) account(name string, tier safety.Tier) account {
	return account{name, h.servers[min(tier, h.Tier)]()}
}

var errBadToken = errors.New("it is not a token of this server")

// authenticate lets a right token in however many wrong ones its address has
// sent. Behind a proxy all have one address, so a stranger could lock all out.
func (h *handler) authenticate(w http.ResponseWriter, r *http.Request) (account, error) {
	challenge, cause := `Bearer realm="proxmox-mcp"`+h.oauthChallenge(r), errors.New("none was sent")
	if words := strings.Fields(r.Header.Get("Authorization")); len(words) == 2 && strings.EqualFold(words[0], "Bearer") {
		var found account
		switch found, cause = h.accountOf(r.Context(), words[1]); {
		case cause == nil:
			return found, nil
		case errors.Is(cause, errNoScope):
			w.Header().Set("WWW-Authenticate", challenge+`, error="insufficient_scope", scope="`+scopeOf(safety.ReadOnly)+`"`)
			return found, refuse(http.StatusForbidden, "Forbidden: the token needs one of the scopes %s.", strings.Join(h.scopes(), ", "))
		case errors.Is(cause, errIssuerDown):
			w.Header().Set("Retry-After", "5")
			return found, refuse(http.StatusServiceUnavailable, "The token cannot be checked, since its issuer does not answer. Try again.")
		}
		challenge += `, error="invalid_token"`
	}
	if err := h.failures.spend(w.Header(), networkOf(r), 1); err != nil {
		return account{}, err
	}
	h.Log.Warn("a request had no valid token", "from", r.RemoteAddr, "cause", cause)
	w.Header().Set("WWW-Authenticate", challenge)
	return account{}, refuse(http.StatusUnauthorized, "Unauthorized: send a valid token in the header Authorization, after the word Bearer.")
}

// accountOf compares digests, so its time tells neither a token's start nor its length.
func (h *handler) accountOf(ctx context.Context, token string) (account, error) {
	digest := sha256.Sum256([]byte(token))
	for _, known := range h.Tokens {
		if own := sha256.Sum256([]byte(known.Secret)); subtle.ConstantTimeCompare(digest[:], own[:]) == 1 {
			return h.account(known.Name, known.Tier), nil
		}
	}
	if h.Issuer == "" {
		return account{}, errBadToken
	}
	return h.subjectOf(ctx, token)
}

// A visit rides in the context of the request that opens an SDK session, and
// so reaches every handler in it.
type visit struct {
	account account
	session *session // nil for a request that stands alone
}

type visitKey struct{}

func (v *visit) on(r *http.Request) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), visitKey{}, v))
}

func visitOf(ctx context.Context) *visit {
	v, _ := ctx.Value(visitKey{}).(*visit)
	return v
}

// CallerOf tells a handler who calls. stateless means that the SDK's session
// lasts for this request only, so the caller's next one will have another.
func CallerOf(ctx context.Context) (name string, stateless bool) {
	v := visitOf(ctx)
	if v == nil {
		return config.LocalCaller, false
	}
	return v.account.name, v.session == nil
}

// followVisit ends a call with its session. The SDK would wait for the call,
// which may be waiting for an answer from a client that has gone.
func (h *handler) followVisit(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		life := h.life
		if s := visitOf(ctx).session; s != nil {
			life = s.life
			if own, ok := req.GetSession().(*sdk.ServerSession); ok && method == methodInitialize && own.ID() != "" {
				h.sessions.adopt(s, own)
			}
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(life, cancel)()
		return next(ctx, method, req)
	}
}
