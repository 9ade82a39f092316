// Package mcptest joins a real MCP client, the server and the simulator, for tests.
package mcptest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/mcp"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// Args are a call's arguments.
type Args = map[string]any

// Env is variables for the server, laid over those that reach the simulator.
type Env map[string]string

// An Answer is what the user does when asked.
type Answer func(question string) *sdk.ElicitResult

func Accept(string) *sdk.ElicitResult {
	return &sdk.ElicitResult{Action: "accept", Content: map[string]any{"approve": true}}
}

func Decline(string) *sdk.ElicitResult { return &sdk.ElicitResult{Action: "decline"} }

// A Setup is how a test's server and client differ from the defaults.
type Setup struct {
	Env      Env
	Answer   Answer // nil for a client that cannot ask its user
	Protocol string // the newest if empty
	Hooks    config.Hooks
	// Manual leaves it to the test to answer questions, on the 2026 protocol.
	Manual bool
	Client string // what the client calls itself
	Token  string // the bearer token, for a server that listens
}

// Sim starts a simulator that ends with the test, which fails if a request did
// not pass Proxmox's validation.
func Sim(tb testing.TB, options ...pvesim.Option) *pvesim.Sim {
	tb.Helper()
	sim := pvesim.New(options...)
	if err := sim.Start(); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		sim.Close()
		for _, r := range sim.Requests() {
			if r.Invalid {
				tb.Errorf("Proxmox would refuse %s %s %v: %s", r.Method, r.Path, r.Params, r.Reason)
			}
		}
	})
	return sim
}

// Writes returns the requests other than GET that reached the simulator.
func Writes(sim *pvesim.Sim) []pvesim.Request {
	return slices.DeleteFunc(sim.Requests(), func(r pvesim.Request) bool { return r.Method == http.MethodGet })
}

// A Client is one MCP session.
type Client struct {
	*sdk.ClientSession
	Server   *mcp.Server
	StateDir string
	URL      string // of a server that listens

	tb  testing.TB
	log *lockedBuffer

	mu              sync.Mutex
	asked, progress []string
}

// Dial starts a server for the simulator and connects a client to it.
func Dial(tb testing.TB, sim *pvesim.Sim, setup Setup) *Client {
	tb.Helper()
	return start(tb, sim, setup).Another(setup)
}

// start returns a server that has no client yet.
func start(tb testing.TB, sim *pvesim.Sim, setup Setup) *Client {
	tb.Helper()
	settings, err := Settings(tb, sim, setup)
	if err != nil {
		tb.Fatal(err)
	}
	log := &lockedBuffer{}
	server, err := mcp.FromSettings(settings, slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		sim.FinishTasks()
		server.Close()
		checkRecords(tb, settings.StateDir)
	})
	return &Client{Server: server, StateDir: settings.StateDir, tb: tb, log: log}
}

// Settings returns what [Dial] would start its server with. No name is ever
// looked up: those under example.com resolve to a public address.
func Settings(tb testing.TB, sim *pvesim.Sim, setup Setup) (config.Settings, error) {
	user, token, _ := strings.Cut(pvesim.TokenID, "!")
	env := Env{
		"PROXMOX_HOST": sim.URL(), "PROXMOX_TLS_FINGERPRINT": sim.Fingerprint(),
		"PROXMOX_USER": user, "PROXMOX_TOKEN_NAME": token, "PROXMOX_TOKEN_VALUE": pvesim.TokenSecret,
		"PROXMOX_MCP_STATE_DIR": tb.TempDir(),
	}
	maps.Copy(env, setup.Env)
	settings, err := config.Load(func(name string) (string, bool) { return env[name], env[name] != "" })
	if settings.Hooks = setup.Hooks; settings.Hooks.Resolve == nil {
		settings.Hooks.Resolve = func(_ context.Context, host string) ([]netip.Addr, error) {
			if !strings.HasSuffix("."+host, ".example.com") {
				return nil, errors.New("no such host")
			}
			return []netip.Addr{netip.MustParseAddr("93.184.215.14")}, nil
		}
	}
	if settings.Hooks.OpenPage == nil {
		settings.Hooks.OpenPage = func(string) error { return errors.New("this test has no browser") }
	}
	if settings.Hooks.SSH == nil {
		settings.Hooks.SSH = SSHConfig(Nodes(tb, sim))
	}
	for i := range settings.Others {
		settings.Others[i].Hooks = config.Hooks{Resolve: settings.Hooks.Resolve, SSH: &sshexec.Config{}}
	}
	return settings, err
}

// Another connects one more client to the same server.
func (c *Client) Another(setup Setup) *Client {
	c.tb.Helper()
	other := &Client{Server: c.Server, StateDir: c.StateDir, URL: c.URL, tb: c.tb, log: c.log}
	options := &sdk.ClientOptions{
		MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: setup.Manual},
		ProgressNotificationHandler: func(_ context.Context, req *sdk.ProgressNotificationClientRequest) {
			other.note(&other.progress, req.Params.Message)
		},
	}
	if setup.Answer != nil {
		options.ElicitationHandler = func(_ context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			other.note(&other.asked, req.Params.Message)
			return setup.Answer(req.Params.Message), nil
		}
	}
	session, err := sdk.NewClient(&sdk.Implementation{Name: cmp.Or(setup.Client, "test")}, options).
		Connect(c.tb.Context(), c.transport(setup), &sdk.ClientSessionOptions{ProtocolVersion: setup.Protocol})
	if err != nil {
		c.tb.Fatal(err)
	}
	c.tb.Cleanup(func() { session.Close() })
	other.ClientSession = session
	return other
}

func (c *Client) note(list *[]string, message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	*list = append(*list, message)
}

// Asked returns the questions that the user has seen.
func (c *Client) Asked() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.asked)
}

// Progress returns the progress messages so far.
func (c *Client) Progress() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.progress)
}

// Log returns all that the server has logged.
func (c *Client) Log() string { return c.log.String() }

// Call returns a tool's text and whether it is an error. A refusal is a result,
// so a protocol error fails the test.
func (c *Client) Call(name string, args Args) (text string, isError bool) {
	c.tb.Helper()
	result, err := c.CallTool(c.tb.Context(), &sdk.CallToolParams{Name: name, Arguments: args})
	if err != nil {
		c.tb.Fatalf("%s: %v", name, err)
	}
	return Text(result), result.IsError
}

// OK calls a tool that must succeed, with each of want in its text.
func (c *Client) OK(name string, args Args, want ...string) string {
	c.tb.Helper()
	return c.expect(false, name, args, want)
}

// Fails calls a tool that must fail, with each of want in its text.
func (c *Client) Fails(name string, args Args, want ...string) string {
	c.tb.Helper()
	return c.expect(true, name, args, want)
}

func (c *Client) expect(wantError bool, name string, args Args, want []string) string {
	c.tb.Helper()
	text, isError := c.Call(name, args)
	if isError != wantError {
		c.tb.Fatalf("%s %v: isError = %t, want %t:\n%s", name, args, isError, wantError, text)
	}
	Contains(c.tb, text, want...)
	return text
}

// ToolNames lists the tools on offer.
func (c *Client) ToolNames() []string {
	c.tb.Helper()
	var names []string
	for t, err := range c.Tools(c.tb.Context(), nil) {
		if err != nil {
			c.tb.Fatal(err)
		}
		names = append(names, t.Name)
	}
	return names
}

// Text returns a result's text.
func Text(result *sdk.CallToolResult) string {
	for _, content := range result.Content {
		if text, ok := content.(*sdk.TextContent); ok {
			return text.Text
		}
	}
	return ""
}

// Contains fails the test for each of want that text lacks. One that starts
// with ! must be absent instead.
func Contains(tb testing.TB, text string, want ...string) {
	tb.Helper()
	for _, part := range want {
		if part, unwanted := strings.CutPrefix(part, "!"); strings.Contains(text, part) == unwanted {
			tb.Errorf("contains %q = %t in:\n%s", part, unwanted, text)
		}
	}
}

type lockedBuffer struct {
	mu sync.Mutex
	b  bytes.Buffer
}

func (l *lockedBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.b.Write(p)
}

func (l *lockedBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.b.String()
}
