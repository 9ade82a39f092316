package transport

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// maxFailures is how many wrong tokens one address may try in a window.
const maxFailures = 60

// An account is the holder of one token.
type account struct {
	name   string
	digest [sha256.Size]byte
	server *sdk.Server
}

func (h *handler) openAccounts() []*account {
	servers := map[safety.Tier]*sdk.Server{}
	var accounts []*account
	for _, token := range h.Tokens {
		tier := min(token.Tier, h.Tier)
		if servers[tier] == nil {
			servers[tier] = h.NewServer(tier)
			servers[tier].AddReceivingMiddleware(h.followVisit)
		}
		accounts = append(accounts, &account{token.Name, sha256.Sum256([]byte(token.Secret)), servers[tier]})
	}
	return accounts
}

// authenticate lets a right token in however many wrong ones its address has
// sent. Behind a proxy all have one address, so a stranger could lock all out.
func (h *handler) authenticate(w http.ResponseWriter, r *http.Request) (*account, error) {
	challenge := `Bearer realm="proxmox-mcp"`
	if words := strings.Fields(r.Header.Get("Authorization")); len(words) == 2 && strings.EqualFold(words[0], "Bearer") {
		if found := h.accountOf(words[1]); found != nil {
			return found, nil
		}
		challenge += `, error="invalid_token"`
	}
	if err := h.failures.spend(w.Header(), networkOf(r), 1); err != nil {
		return nil, err
	}
	h.Log.Warn("a request had no valid token", "from", r.RemoteAddr)
	w.Header().Set("WWW-Authenticate", challenge)
	return nil, refuse(http.StatusUnauthorized, "Unauthorized: send a valid token in the header Authorization, after the word Bearer.")
}

// accountOf compares digests, so its time tells neither a token's start nor its length.
func (h *handler) accountOf(token string) (found *account) {
	digest := sha256.Sum256([]byte(token))
	for _, a := range h.accounts {
		if subtle.ConstantTimeCompare(digest[:], a.digest[:]) == 1 {
			found = a
		}
	}
	return found
}

// A visit rides in the context of the request that opens an SDK session, and
// so reaches every handler in it.
type visit struct {
	account *account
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
