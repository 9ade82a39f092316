// Package page is the web page on which a person approves one plan. It is
// served on loopback, to the one browser that its link was given to.
package page

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/gate/prompt"
)

const cookieName = "approval"

// A Server serves one plan until it is closed.
type Server struct {
	prompt  prompt.Prompt
	caller  string
	expires time.Time
	decide  func(yes bool) error

	http   *http.Server
	host   string
	closed context.Context
	close  context.CancelFunc
	// The link is exchanged for the cookie at its first use, since a browser's command line shows in ps.
	// Cookies reach every port of a host, so the page also has a path of its own, and its form a token.
	link, cookie, path, token string
	textKey                   string // gives the text alone, and decides nothing

	mu            sync.Mutex
	linked        time.Time
	fetched, left bool
}

// Listen serves a plan on a free port. decide gets the person's answer.
func Listen(shown prompt.Prompt, caller string, expires time.Time, decide func(yes bool) error) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{
		prompt: shown, caller: caller, expires: expires, decide: decide, host: listener.Addr().String(),
		link: "/open/" + rand.Text(), cookie: rand.Text(), path: "/" + rand.Text(), token: rand.Text(), textKey: "/text/" + rand.Text(),
	}
	s.closed, s.close = context.WithCancel(context.Background())
	s.http = &http.Server{Handler: http.NewCrossOriginProtection().Handler(s), ReadTimeout: 10 * time.Second, ErrorLog: log.New(io.Discard, "", 0)}
	go s.http.Serve(listener) //nolint:errcheck // it ends with Close
	context.AfterFunc(s.closed, func() {
		grace, cancel := context.WithTimeout(context.Background(), time.Second) // for the answer to the click
		defer cancel()
		_, _ = s.http.Shutdown(grace), s.http.Close()
	})
	return s, nil
}

// Close stops serving. It may be called on nil.
func (s *Server) Close() {
	if s != nil {
		s.close()
	}
}

func (s *Server) Closed() <-chan struct{} { return s.closed.Done() }

// TextURL is where `proxmox-mcp approve` reads a plan that may not be stored.
func (s *Server) TextURL() string { return "http://" + s.host + s.textKey }

// Show hands the link to a browser.
func (s *Server) Show(open func(link string) error) error {
	err := open("http://" + s.host + s.link)
	s.locked(func() bool { s.linked, s.left = time.Now(), err != nil; return true })
	return err
}

// Linked reports whether the link has been given out, and Fetched whether it was used.
func (s *Server) Linked() bool  { return s.locked(func() bool { return !s.linked.IsZero() }) }
func (s *Server) Fetched() bool { return s.locked(func() bool { return s.fetched }) }

// Open reports whether a browser shows the page, and Busy also whether one may still be starting.
func (s *Server) Open() bool { return s.Busy(0) }
func (s *Server) Busy(patience time.Duration) bool {
	return s.closed.Err() == nil && s.locked(func() bool { return !s.left && (s.fetched || time.Since(s.linked) < patience) })
}

func (s *Server) locked(do func() bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return do()
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range headers {
		w.Header().Set(name, value)
	}
	cookie, err := r.Cookie(cookieName)
	known, get := err == nil && same(cookie.Value, s.cookie), r.Method == http.MethodGet
	// Without a referrer, a browser gives a form's origin as null.
	switch origin := r.Header.Get("Origin"); {
	case r.Host != s.host || origin != "" && origin != "null" && origin != "http://"+s.host:
		http.Error(w, "This page answers only under its own address.", http.StatusForbidden)
	case s.closed.Err() != nil:
		s.say(w, http.StatusGone, "This plan no longer waits", "It was decided or has expired.")
	case get && same(r.URL.Path, s.textKey):
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = io.WriteString(w, s.prompt.Full())
	case get && same(r.URL.Path, s.link):
		s.enter(w, r)
	case !known || !same(r.URL.Path, s.path):
		http.NotFound(w, r)
	case get:
		s.locked(func() bool { s.left = false; return true })
		s.write(w, http.StatusOK, s.prompt.Title, s.body())
	case r.Method != http.MethodPost || !same(r.PostFormValue("token"), s.token):
		http.Error(w, "This is not the page's own form.", http.StatusForbidden)
	default:
		s.answer(w, r.PostFormValue("decision"))
	}
}

// enter exchanges the link for the cookie. A second use means that somebody else has seen the link.
func (s *Server) enter(w http.ResponseWriter, r *http.Request) {
	if s.locked(func() (used bool) { used, s.fetched = s.fetched, true; return used }) {
		_ = s.decide(false) // it is void either way
		s.say(w, http.StatusGone, "This plan was withdrawn", "Its link was used twice, so somebody else may have seen it. Nothing was changed.")
		s.Close()
		return
	}
	http.SetCookie(w, &http.Cookie{Name: cookieName, Value: s.cookie, Path: s.path, HttpOnly: true, SameSite: http.SameSiteLaxMode})
	http.Redirect(w, r, s.path, http.StatusSeeOther)
}

func (s *Server) answer(w http.ResponseWriter, decision string) {
	if decision == "left" { // the tab was closed, so another page may open
		s.locked(func() bool { s.left = true; return true })
		return
	}
	defer s.Close()
	switch err := s.decide(decision == "approve"); {
	case err != nil:
		s.say(w, http.StatusGone, "Your answer was not taken", err.Error())
	case decision == "approve":
		s.say(w, http.StatusOK, "Approved", "You can close this tab. If the assistant has stopped waiting, tell it to go on.")
	default:
		s.say(w, http.StatusOK, "Declined", "Nothing was changed. You can close this tab.")
	}
}
