package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/proxmoxmcp/proxmox-mcp/cmd/proxmox-mcp/internal/cli"
	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

// The test binary is the program too, so these tests run real processes.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_AS_PROGRAM") != "" {
		main()
	}
	os.Exit(m.Run())
}

func program(t *testing.T, env []string, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Env, cmd.Dir = append([]string{"RUN_AS_PROGRAM=1", "GORACE=atexit_sleep_ms=0", "XDG_STATE_HOME=" + t.TempDir()}, env...), t.TempDir()
	return cmd
}

// simulated returns a cluster and the variables of proxmox-mcps that reach it.
func simulated(t *testing.T, options ...pvesim.Option) (*pvesim.Sim, []string) {
	t.Helper()
	sim := pvesim.New(options...)
	if err := sim.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(sim.Close)
	address, _ := url.Parse(sim.URL())
	user, token, _ := strings.Cut(pvesim.TokenID, "!")
	return sim, []string{
		"HOME=" + t.TempDir(), "PROXMOX_HOST=" + address.Hostname(), "PROXMOX_PORT=" + address.Port(), "PROXMOX_USER=" + user,
		"PROXMOX_TOKEN_NAME=" + token, "PROXMOX_TOKEN_VALUE=" + pvesim.TokenSecret, "PROXMOX_VERIFY_SSL=false", "PROXMOX_DEV_MODE=true",
	}
}

func connect(t *testing.T, server *exec.Cmd, approve *bool) *sdk.ClientSession {
	t.Helper()
	options := &sdk.ClientOptions{}
	if approve != nil {
		options.ElicitationHandler = func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			return &sdk.ElicitResult{Action: "accept", Content: map[string]any{"approve": *approve}}, nil
		}
	}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, options).Connect(t.Context(), &sdk.CommandTransport{Command: server}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	return session
}

func call(t *testing.T, session *sdk.ClientSession, name, arguments string) string {
	t.Helper()
	result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
	if err != nil {
		t.Fatal(err)
	}
	return result.Content[0].(*sdk.TextContent).Text
}

func contains(t *testing.T, text string, want ...string) {
	t.Helper()
	for _, part := range want {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func TestItServesStdioFromItsVariables(t *testing.T) {
	sim, env := simulated(t, pvesim.VM{ID: 100, Name: "wiki"})
	approve := false
	session := connect(t, program(t, env), &approve)
	if len(sim.Requests()) > 0 {
		t.Errorf("starting sent %v", sim.Requests())
	}
	contains(t, call(t, session, "guest_list", `null`), "wiki")
	call(t, session, "guest_power", `{"guests":"wiki","action":"start"}`)
	call(t, session, "guest_delete", `{"guest":"wiki"}`)
	if g, _ := sim.Guest(100); g.Status != "running" {
		t.Fatalf("after a start and a declined delete: %+v", g)
	}

	if out, err := program(t, env, "freeze").CombinedOutput(); err != nil {
		t.Fatalf("freeze: %v: %s", err, out)
	}
	approve = true
	contains(t, call(t, session, "guest_delete", `{"guest":"wiki"}`), "frozen")
	_, refusal := exitsWith(t, program(t, env, "unfreeze"), 1)
	contains(t, refusal, "in a terminal")
	contains(t, call(t, session, "guest_delete", `{"guest":"wiki"}`), "frozen")
	home := map[string]string{"HOME": strings.TrimPrefix(env[0], "HOME=")}
	person := &cli.App{Lookup: func(name string) (string, bool) { return home[name], home[name] != "" }, Out: io.Discard, Err: io.Discard, Terminal: true}
	if person.Run(t.Context(), []string{"unfreeze"}) != 0 {
		t.Fatal("a person cannot unfreeze")
	}
	if call(t, session, "guest_delete", `{"guest":"wiki"}`); sim.HasVM(100) {
		t.Error("an approved delete left the guest")
	}
}

func TestTheCertificateIsCheckedByDefault(t *testing.T) {
	sim, env := simulated(t, pvesim.VM{ID: 100, Name: "wiki"})
	env = append(env, "PROXMOX_VERIFY_SSL=")
	out, _ := program(t, env, "call", "guest_list").CombinedOutput()
	contains(t, string(out), sim.Fingerprint(), "PROXMOX_TLS_FINGERPRINT")

	ca := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, sim.CertificatePEM(), 0o600); err != nil {
		t.Fatal(err)
	}
	out, _ = program(t, append(env, "PROXMOX_CA_FILE="+ca), "call", "guest_list").CombinedOutput()
	contains(t, string(out), "wiki")
}

func TestItStartsWhileTheClusterIsDown(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	defer listener.Close()
	_, env := simulated(t)
	session := connect(t, program(t, append(env, "PROXMOX_HOST="+listener.Addr().String())), nil)
	contains(t, call(t, session, "guest_list", `{}`), "PROXMOX_HOST")
}

func TestMistakesAreReportedTogetherOnStderr(t *testing.T) {
	var stderr strings.Builder
	cmd := program(t, []string{"PROXMOX_PORT=https", "PROXMOX_DEV_MODE=maybe", "PROXMOX_TOKEN_VALUE=hunter2-secret"})
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited || len(stdout) > 0 || strings.Contains(stderr.String(), "hunter2") {
		t.Errorf("got %v, stdout %q, stderr %q", err, stdout, stderr.String())
	}
	contains(t, stderr.String(), "PROXMOX_PORT", "PROXMOX_DEV_MODE", "PROXMOX_HOST", "PROXMOX_USER", "PROXMOX_TOKEN_NAME", "--demo")
}

func TestDemo(t *testing.T) {
	out, err := program(t, []string{"PVE_ACCESS_TIER=read-only"}, "demo").CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	contains(t, string(out), "has quorum", "Done: Start VM", "Apply this plan? no", "nothing was changed", "Apply this plan? yes", "Done: Delete VM")
}

// A write that has arrived and not been answered is the worst moment to die in.
func TestAKilledServerLeavesItsStepInDoubt(t *testing.T) {
	sim, env := simulated(t, pvesim.VM{ID: 100, Running: true})
	relay, deleting := relayUntil(t, sim, "DELETE")
	server := program(t, append(env, "PROXMOX_HOST="+relay))
	session := connect(t, server, new(true))
	go session.CallTool(t.Context(), &sdk.CallToolParams{Name: "guest_delete", Arguments: map[string]any{"guest": 100}}) //nolint:errcheck // it never gets an answer
	select {
	case <-deleting:
	case <-time.After(time.Minute):
		t.Fatal("the delete was never sent")
	}
	if err := server.Process.Kill(); err != nil {
		t.Fatal(err)
	}

	out, err := program(t, env, "history", "--json").Output()
	var changes []store.Change
	if err := errors.Join(err, json.Unmarshal(out, &changes)); err != nil || len(changes) != 1 {
		t.Fatalf("%v: %s", err, out)
	}
	if c := changes[0]; c.Outcome != plan.Unfinished || c.Steps[0].Outcome != plan.Done || c.Steps[1].Outcome != plan.InDoubt {
		t.Errorf("the history has %+v", c)
	}
	out, _ = program(t, env, "history").Output()
	contains(t, string(out), "2. in doubt: DELETE /nodes/pve1/qemu/100?purge=1")
	out, _ = program(t, env, "history", "--verify").Output()
	contains(t, string(out), "intact")
}

// relayUntil passes requests on to the simulator, and holds the first with the method.
func relayUntil(t *testing.T, sim *pvesim.Sim, method string) (address string, arrived <-chan struct{}) {
	target, _ := url.Parse(sim.URL())
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(sim.CertificatePEM())
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	held := make(chan struct{})
	relay := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != method {
			proxy.ServeHTTP(w, r)
			return
		}
		close(held)
		<-t.Context().Done()
	}))
	t.Cleanup(relay.Close)
	return relay.URL, held
}
