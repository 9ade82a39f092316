package mcptest

import (
	"context"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

var loggedURL = regexp.MustCompile(`msg=listening url=(\S+)`)

// Listen is [Dial] over HTTP, on a loopback port. stop is what a signal does,
// and returns once the server has.
func Listen(tb testing.TB, sim *pvesim.Sim, setup Setup) (c *Client, stop func()) {
	tb.Helper()
	env := Env{"MCP_TRANSPORT": "streamable", "MCP_PORT": "0"}
	maps.Copy(env, setup.Env)
	setup.Env = env
	c = start(tb, sim, setup)

	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- c.Server.ListenAndServe(ctx) }()
	for c.URL == "" {
		select {
		case err := <-ended:
			cancel()
			tb.Fatal(err)
		case <-time.After(time.Millisecond):
			if found := loggedURL.FindStringSubmatch(c.Log()); found != nil {
				c.URL = found[1]
			}
		}
	}
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			tb.Error(err)
		}
	})
	tb.Cleanup(func() {
		sim.FinishTasks()
		stop()
	})
	if own, err := os.ReadFile(filepath.Join(c.StateDir, "http-token")); err == nil {
		setup.Token = strings.TrimSpace(string(own))
	}
	return c.Another(setup), stop
}

// transport returns a new client's way to the server.
func (c *Client) transport(setup Setup) sdk.Transport {
	if c.URL != "" {
		return &sdk.StreamableClientTransport{Endpoint: c.URL, HTTPClient: &http.Client{Transport: bearer(setup.Token)}, MaxRetries: -1}
	}
	serverEnd, clientEnd := sdk.NewInMemoryTransports()
	go c.Server.Serve(context.Background(), serverEnd) //nolint:errcheck // it ends when the client leaves
	return clientEnd
}

type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+string(token))
	}
	return http.DefaultTransport.RoundTrip(r)
}
