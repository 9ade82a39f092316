package transport_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/transport"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

const (
	adminToken  = "admin-0123456789abcdef"
	viewerToken = "viewer-0123456789abcdef"

	ping       = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","clientInfo":{"name":"test","version":"1"},"capabilities":{"elicitation":{}}}}`
)

func callOf(tool string) string {
	return `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"` + tool + `"}}`
}

// A site is a server on a loopback port, with three small tools.
type site struct {
	*testing.T
	url    string
	client *http.Client
	stop   func()

	waiting, cancelled chan struct{} // the tool wait has begun, and was cancelled
	release            func()        // lets it end, as shutting down does
	down               atomic.Bool
	probes             atomic.Int32
}

// open takes pairs of a variable and its value. The tokens are admin and viewer.
func open(t *testing.T, variables ...string) *site {
	t.Helper()
	env := map[string]string{"MCP_TRANSPORT": "sse", "MCP_PORT": "0", "MCP_AUTH_TOKEN": adminToken}
	for pair := range slices.Chunk(variables, 2) {
		env[pair[0]] = pair[1]
	}
	settings, err := config.Load(func(name string) (string, bool) { return env[name], env[name] != "" })
	check(t, err)
	web := &settings.HTTP
	if len(web.Tokens) > 0 {
		web.Tokens = append(web.Tokens, config.BearerToken{Name: "viewer", Tier: safety.ReadOnly, Secret: viewerToken})
	}
	listener, err := web.Listen()
	check(t, err)

	released, release := context.WithCancel(context.Background())
	s := &site{
		T: t, url: "http://" + listener.Addr().String(), client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}},
		waiting: make(chan struct{}, 1), cancelled: make(chan struct{}, 1), release: release,
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() {
		ended <- transport.Serve(ctx, listener, transport.Options{
			HTTP: web, Service: "tiny", Tier: settings.Tier, KnownHosts: []string{"pve.example.com", ""}, Log: slog.New(slog.DiscardHandler),
			NewServer: func(tier safety.Tier) *sdk.Server { return s.tinyServer(released, tier) },
			Ready:     s.ready, Finish: func(context.Context) { release() },
		})
	}()
	s.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(s.stop)
	return s
}

func (s *site) ready(context.Context) error {
	if s.probes.Add(1); s.down.Load() {
		return errors.New("pve.example.com is down")
	}
	return nil
}

func (s *site) tinyServer(released context.Context, tier safety.Tier) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "tiny"}, nil)
	say := func(format string, args ...any) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: fmt.Sprintf(format, args...)}}}, nil
	}
	for name, handle := range map[string]sdk.ToolHandler{
		"who": func(ctx context.Context, _ *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			name, stateless := transport.CallerOf(ctx)
			return say("%s %s stateless=%t", name, tier, stateless)
		},
		"ask": func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			if answer, ok := req.Params.InputResponses["q"].(*sdk.ElicitResult); ok {
				return say("%s", answer.Action)
			}
			form := map[string]any{"type": "object", "properties": map[string]any{}}
			return &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{"q": &sdk.ElicitParams{Message: "Sure?", RequestedSchema: form}}}, nil
		},
		"wait": func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			if token := req.Params.GetProgressToken(); token != nil {
				_ = req.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: 1})
			}
			s.waiting <- struct{}{}
			select {
			case <-ctx.Done():
				s.cancelled <- struct{}{}
			case <-released.Done():
			}
			return say("waited")
		},
	} {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: map[string]any{"type": "object"}}, handle)
	}
	return server
}

// send takes pairs of a header and its value, and is the admin unless they say otherwise.
func (s *site) send(method, path, body string, headers ...string) (*http.Response, error) {
	r, err := http.NewRequestWithContext(s.Context(), method, s.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	usual := []string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream", "Authorization", "Bearer " + adminToken}
	for pair := range slices.Chunk(append(usual, headers...), 2) {
		if r.Header.Set(pair[0], pair[1]); pair[1] == "" {
			r.Header.Del(pair[0])
		}
	}
	r.Host = cmp.Or(r.Header.Get("Host"), r.Host)
	if r.Header.Get("Transfer-Encoding") != "" {
		r.ContentLength = -1
	}
	return s.client.Do(r)
}

// stream returns the body of a request that stays open.
func (s *site) stream(method, path, body string, headers ...string) io.ReadCloser {
	s.Helper()
	reply, err := s.send(method, path, body, headers...)
	check(s.T, err)
	s.Cleanup(func() { reply.Body.Close() })
	return reply.Body
}

type reply struct {
	http.Header
	status int
	body   string
}

func (s *site) try(method, path, body string, headers ...string) reply {
	s.Helper()
	got, err := s.send(method, path, body, headers...)
	check(s.T, err)
	defer got.Body.Close()
	text, err := io.ReadAll(got.Body)
	check(s.T, err)
	return reply{got.Header, got.StatusCode, string(text)}
}

func (s *site) expect(status int, method, path, body string, headers ...string) reply {
	s.Helper()
	got := s.try(method, path, body, headers...)
	if got.status != status {
		s.Errorf("%s %s %.60s %q: status %d, want %d: %s", method, path, body, headers, got.status, status, got.body)
	}
	return got
}

func (s *site) post(status int, body string, headers ...string) reply {
	s.Helper()
	return s.expect(status, http.MethodPost, "/mcp", body, headers...)
}

// session opens one, and returns its header.
func (s *site) session(headers ...string) []string {
	s.Helper()
	return append(headers, "Mcp-Session-Id", s.post(http.StatusOK, initialize, headers...).Get("Mcp-Session-Id"))
}

// RoundTrip makes an SDK client the admin.
func (s *site) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+adminToken)
	return s.client.Transport.RoundTrip(r)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func await(t *testing.T, what string, signal <-chan struct{}) {
	t.Helper()
	select {
	case <-signal:
	case <-time.After(time.Minute):
		t.Fatalf("timed out waiting until %s", what)
	}
}

func eventually(t *testing.T, what string, every time.Duration, reached func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !reached(); time.Sleep(every) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}
