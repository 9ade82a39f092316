package proxmoxapi_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

const (
	tokenID     = "ops@pve!ci"
	tokenSecret = "5d1c7a52-0000-4000-8000-3f6f0e9b11aa"
	startUPID   = "UPID:pve2:0000003C:00021B24:6B2E2FCE:qmstart:100:ops@pve!ci:"

	// shortTimeout is for tests in which a server never answers.
	shortTimeout = 2 * time.Second
)

var (
	aRead  = proxmoxapi.Request{Method: http.MethodGet, Path: "/nodes/pve1/qemu/100/config"}
	aWrite = proxmoxapi.Request{Method: http.MethodPost, Path: "/nodes/pve1/qemu/100/status/start"}
)

// A fakeNode is an HTTPS server on loopback that counts what arrives.
type fakeNode struct {
	*httptest.Server
	arrivals atomic.Int64
}

func serve(t *testing.T, handler http.HandlerFunc) *fakeNode {
	t.Helper()
	node := &fakeNode{}
	node.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		node.arrivals.Add(1)
		handler(w, r)
	}))
	node.Config.ErrorLog = log.New(io.Discard, "", 0)
	node.StartTLS()
	t.Cleanup(node.Close)
	return node
}

// serveNoTLS returns the address of a server that hangs up before any request can be sent.
func serveNoTLS(t *testing.T) (address string, connections *atomic.Int64) {
	t.Helper()
	listener := httptest.NewUnstartedServer(nil).Listener
	t.Cleanup(func() { listener.Close() })
	connections = new(atomic.Int64)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			connections.Add(1)
			conn.Close()
		}
	}()
	return listener.Addr().String(), connections
}

func (n *fakeNode) fingerprint() string {
	return fmt.Sprintf("%x", sha256.Sum256(n.Certificate().Raw))
}

func (n *fakeNode) wantArrivals(t *testing.T, want int64) {
	t.Helper()
	if got := n.arrivals.Load(); got != want {
		t.Errorf("%d requests arrived, want %d", got, want)
	}
}

func newClient(t *testing.T, address string, opts ...proxmoxapi.Option) *proxmoxapi.Client {
	t.Helper()
	base := []proxmoxapi.Option{proxmoxapi.WithInsecureTLS(), proxmoxapi.WithRetries(2, time.Millisecond)}
	client, err := proxmoxapi.New(address, append(base, opts...)...)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func answerOK(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"data":null}`) }

func neverAnswer(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
	panic(http.ErrAbortHandler) // returning would send an answer, which can overtake the hang-up
}

// answerRaw writes bytes of its own, since net/http cannot set a reason phrase, and hangs up.
func answerRaw(raw string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			panic(err)
		}
		defer conn.Close()
		fmt.Fprint(conn, raw)
	}
}

func answer(statusLine, body string) http.HandlerFunc {
	return answerRaw(fmt.Sprintf("HTTP/1.1 %s\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s", statusLine, len(body), body))
}

// wantSentinels checks that err matches these sentinels and no others.
func wantSentinels(t *testing.T, err error, want ...error) {
	t.Helper()
	if err == nil {
		t.Fatal("no error")
	}
	for _, sentinel := range []error{
		proxmoxapi.ErrNotFound, proxmoxapi.ErrExists, proxmoxapi.ErrLocked, proxmoxapi.ErrStaleDigest,
		proxmoxapi.ErrPermissionDenied, proxmoxapi.ErrUnauthorized, proxmoxapi.ErrNodeUnreachable, proxmoxapi.ErrOutcomeUnknown,
	} {
		if got := errors.Is(err, sentinel); got != slices.Contains(want, sentinel) {
			t.Errorf("errors.Is(%q, %q) = %t", err, sentinel, got)
		}
	}
}

func wantErrorText(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error = %v, want one that says %q", err, part)
		}
	}
}

func wantHidden(t *testing.T, err error, secret string) {
	t.Helper()
	if err == nil {
		t.Fatal("no error")
	}
	for ; err != nil; err = errors.Unwrap(err) {
		if text := fmt.Sprintf("%v %#v", err, err); strings.Contains(text, secret) {
			t.Errorf("%q shows in %s", secret, text)
		}
	}
}
