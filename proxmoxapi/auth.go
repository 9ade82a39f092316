package proxmoxapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	loginPath = "/access/ticket"
	// A ticket lasts two hours.
	renewTicketAfter = time.Hour
)

var (
	tokenIDForm     = regexp.MustCompile(`^[^\s:/[:cntrl:]]+@[\w.-]+![\w.-]+$`)
	tokenSecretForm = regexp.MustCompile(`^[[:graph:]]+$`)
)

// WithToken authenticates with an API token. Its id is as Proxmox shows it:
// user@realm!name.
func WithToken(id, secret string) Option {
	id, secret = strings.TrimSpace(id), strings.TrimSpace(secret)
	return func(s *settings) error {
		// Neither is echoed: a malformed ID often has the secret in it.
		if !tokenIDForm.MatchString(id) {
			return errors.New("the API token's ID must have the form user@realm!name, such as root@pam!mcp")
		}
		if !tokenSecretForm.MatchString(secret) {
			return errors.New("the API token's secret is empty or malformed: give the value that Proxmox showed when the token was made")
		}
		s.token = &apiToken{id, secret}
		return nil
	}
}

// WithPassword logs in as user@realm on the first request, and keeps the
// ticket fresh. An account with a second factor also needs [WithSecondFactor].
func WithPassword(user, password string) Option {
	user = strings.TrimSpace(user)
	return func(s *settings) error {
		if !strings.Contains(user, "@") {
			return errors.New("the user needs a realm, as in root@pam or ops@pve")
		}
		if password == "" {
			return errors.New("the password is empty")
		}
		s.password = &passwordLogin{user: user, password: password}
		return nil
	}
}

// WithSecondFactor answers when a login [WithPassword] asks for a second factor.
// answer returns a TOTP code, or another kind as Proxmox writes it, such as
// "recovery:KEY". It is asked again only after two hours without a request.
func WithSecondFactor(answer func(context.Context) (string, error)) Option {
	return func(s *settings) error {
		s.secondFactor = answer
		return nil
	}
}

// credentials are what a request proves itself with.
type credentials struct {
	header  http.Header
	secrets []string  // to be masked, should a reply repeat them
	issued  time.Time // of a ticket
}

type apiToken struct{ id, secret string }

func (t *apiToken) credentials(p product) *credentials {
	return &credentials{
		header:  http.Header{"Authorization": {fmt.Sprintf(p.token, t.id, t.secret)}},
		secrets: []string{t.secret},
	}
}

// A passwordLogin trades a password for tickets.
type passwordLogin struct {
	user, password string
	secondFactor   func(context.Context) (string, error)

	current atomic.Pointer[credentials]
	flight  singleflight.Group
}

// ticket returns a fresh ticket. Callers that find none share one login.
func (p *passwordLogin) ticket(ctx context.Context, via *transport) (*credentials, error) {
	if ticket := p.fresh(); ticket != nil {
		return ticket, nil
	}
	done := p.flight.DoChan("", func() (any, error) {
		if ticket := p.fresh(); ticket != nil {
			return ticket, nil
		}
		// One caller's giving up must not fail the others.
		return p.logIn(context.WithoutCancel(ctx), via)
	})
	select {
	case <-ctx.Done():
		return nil, &Error{Method: http.MethodPost, Path: loginPath, Message: ctx.Err().Error(), cause: ctx.Err()}
	case result := <-done:
		return result.Val.(*credentials), result.Err
	}
}

func (p *passwordLogin) fresh() *credentials {
	if ticket := p.current.Load(); ticket != nil && time.Since(ticket.issued) < renewTicketAfter {
		return ticket
	}
	return nil
}

// forget drops a ticket that was refused, unless a newer one has replaced it.
func (p *passwordLogin) forget(ticket *credentials) {
	p.current.CompareAndSwap(ticket, nil)
}

func (p *passwordLogin) logIn(ctx context.Context, via *transport) (ticket *credentials, err error) {
	if old := p.current.Load(); old != nil && p.secondFactor != nil { // a ticket that still holds buys the next
		ticket, err = p.request(ctx, via, url.Values{"password": {old.secrets[0]}})
	}
	if ticket == nil && (err == nil || errors.Is(err, ErrUnauthorized)) {
		ticket, err = p.request(ctx, via, url.Values{"password": {p.password}})
	}
	if err == nil && strings.Contains(ticket.secrets[0], ":!tfa!") {
		ticket, err = p.answerChallenge(ctx, via, ticket.secrets[0])
	}
	if err == nil {
		p.current.Store(ticket)
	}
	return ticket, err
}

func (p *passwordLogin) answerChallenge(ctx context.Context, via *transport, challenge string) (*credentials, error) {
	refusal := &Error{Method: http.MethodPost, Path: loginPath, kind: ErrUnauthorized, Message: p.user + " needs a second factor to log in"}
	if p.secondFactor == nil {
		refusal.Message += ": use an API token, which needs none"
		return nil, refusal
	}
	answer, err := p.secondFactor(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", refusal, err)
	}
	if answer = strings.TrimSpace(answer); !strings.Contains(answer, ":") {
		answer = "totp:" + strings.ReplaceAll(answer, " ", "")
	}
	return p.request(ctx, via, url.Values{"password": {answer}, "tfa-challenge": {challenge}})
}

// request returns credentials whose first secret is the ticket.
func (p *passwordLogin) request(ctx context.Context, via *transport, params url.Values) (*credentials, error) {
	params.Set("username", p.user)
	x, err := newExchange(Request{Method: http.MethodPost, Path: loginPath, Params: params}, via.product)
	if err != nil {
		return nil, err
	}
	x.repeatable = !params.Has("tfa-challenge") // a second ticket does no harm, but a recovery key works once
	if err := via.deliver(ctx, x, &credentials{}); err != nil {
		return nil, err
	}
	var reply struct {
		Ticket string `json:"ticket"`
		CSRF   string `json:"CSRFPreventionToken"`
	}
	_ = json.Unmarshal(x.response.Data, &reply)                                       // what counts is the ticket
	cookie := via.product.cookie + "=" + strings.ReplaceAll(reply.Ticket, "%", "%25") // every product decodes it
	for _, set := range x.raw.Cookies() {
		if reply.Ticket == "" && strings.HasSuffix(set.Name, via.product.cookie) { // as Datacenter Manager gives it
			reply.Ticket, cookie = set.Value, set.Name+"="+set.Value
		}
	}
	if reply.Ticket == "" {
		return nil, &Error{Method: x.Method, Path: x.Path, Message: "the answer to the login holds no ticket"}
	}
	return &credentials{
		header:  http.Header{"Cookie": {cookie}, "CSRFPreventionToken": {reply.CSRF}},
		secrets: []string{reply.Ticket, reply.CSRF},
		issued:  time.Now().Round(0), // by the wall clock, which goes on while a laptop sleeps
	}, nil
}
