package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

// startedAs changes the name that the program sees, as a link to it does.
func startedAs(name string, cmd *exec.Cmd) *exec.Cmd {
	cmd.Args[0] = name
	return cmd
}

func withFile(t *testing.T, cmd *exec.Cmd, name, content string) *exec.Cmd {
	t.Helper()
	path := filepath.Join(cmd.Dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return cmd
}

func exitsWith(t *testing.T, cmd *exec.Cmd, status int) (stdout, stderr string) {
	t.Helper()
	var out, log strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &log
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		t.Errorf("%v: %v, want exit status %d:\n%s%s", cmd.Args, err, status, &out, &log)
	}
	if strings.Contains(out.String()+log.String(), pvesim.TokenSecret) {
		t.Errorf("%v printed the secret", cmd.Args)
	}
	return out.String(), log.String()
}

func nandiFile(host string) string {
	user, token, _ := strings.Cut(pvesim.TokenID, "!")
	user, realm, _ := strings.Cut(user, "@")
	return fmt.Sprintf(`{"proxmoxHost":%q,"proxmoxUser":%q,"proxmoxRealm":%q,"tokenName":%q,"tokenSecret":%q,"allowInsecureTls":true}`,
		host, user, realm, token, pvesim.TokenSecret)
}

func TestItServesAsTheProgramsThatItReplaces(t *testing.T) {
	sim, env := simulated(t, pvesim.VM{ID: 100, Name: "wiki"})
	for _, c := range []struct {
		server                *exec.Cmd
		name, tool, arguments string
	}{
		{startedAs("proxmox-mcps", withFile(t, program(t, env[:1]), ".env", strings.Join(env[1:], "\r\n"))), "ProxmoxMCP", "get_vms", `{}`},
		{startedAs("/bin/nandi-proxmox-mcp.exe", program(t, env, "run")), "nandi-proxmox-mcp", "pve_list_qemu_vms", `{"node":"pve1"}`},
		{withFile(t, program(t, []string{"NANDI_PROXMOX_CONFIG=lab.json"}), "lab.json", nandiFile(sim.URL())), "proxmox-mcp", "pve_list_qemu_vms", `{"node":"pve1"}`},
		{withFile(t, program(t, nil), ".nandi-proxmox-mcp/lab.json", nandiFile(sim.URL())), "proxmox-mcp", "guest_list", `{}`},
	} {
		session := connect(t, c.server, nil)
		if got := session.InitializeResult().ServerInfo.Name; got != c.name {
			t.Errorf("it calls itself %s, want %s", got, c.name)
		}
		contains(t, call(t, session, c.tool, c.arguments), "wiki")
	}
}

func TestCommandLinesOfTheReplacedPrograms(t *testing.T) {
	_, env := simulated(t)
	for _, c := range []struct {
		line           string
		env            []string
		status         int
		stdout, stderr string
	}{
		{"proxmox-mcps", nil, 1, "", "[FATAL] "},
		{"proxmox-mcps-check-config", env, 0, "[OK] Configuration is valid.", "[WARN] the certificate"},
		{"proxmox-mcps-check-config", nil, 2, "", "[FAIL] "},
		{"proxmox-mcps-print-tools", nil, 0, "[OK] 195 tool(s)", ""},
		{"proxmox-mcps-print-tools Destructive", nil, 0, "[OK] ", ""},
		{"nandi-proxmox-mcp", env, 1, "", "Let an AI assistant"},
		{"nandi-proxmox-mcp help", nil, 0, "Let an AI assistant", ""},
		{"proxmox-mcp -V", nil, 0, "proxmox-mcp ", ""},
		{"proxmox-mcp chek-config", nil, 1, "", "proxmox-mcp: unknown command"},
		{"proxmox-mcp check-config --env-file=", env, 1, "", "proxmox-mcp: invalid argument"},
		{"proxmox-mcp check-config --env-file=gone", env, 2, "", "[FAIL] "},
		{"proxmox-mcp __complete call guest_p", nil, 0, "guest_power\t", "Completion ended"},
		{"proxmox-mcp __complete call guest_power guests=1 a", nil, 0, "action=\n", "Completion ended"},
	} {
		words := strings.Fields(c.line)
		stdout, stderr := exitsWith(t, startedAs(words[0], program(t, c.env, words[1:]...)), c.status)
		for _, stream := range [][2]string{{stdout, c.stdout}, {stderr, c.stderr}} {
			if got, want := stream[0], stream[1]; !strings.HasPrefix(got, want) || want == "" && got != "" {
				t.Errorf("%s printed %q, want it to begin %q", c.line, got, want)
			}
		}
	}
}

func TestReportsAsJSON(t *testing.T) {
	decode := func(cmd *exec.Cmd, status int, into any) {
		t.Helper()
		if stdout, _ := exitsWith(t, cmd, status); json.Unmarshal([]byte(stdout), into) != nil {
			t.Fatalf("%v printed %s", cmd.Args, stdout)
		}
	}
	withTwo := func(args ...string) *exec.Cmd {
		return withFile(t, withFile(t, program(t, nil, args...), ".nandi-proxmox-mcp/a.json", nandiFile("pve1")), ".nandi-proxmox-mcp/b.json", nandiFile("pve2"))
	}
	var instances []struct{ Name, Scope, Prefix, Host string }
	decode(withTwo("list", "--json"), 0, &instances)
	contains(t, fmt.Sprint(instances), "[{a project mcp__a__ pve1} {b project mcp__b__ pve2}]")

	var report struct {
		Mistakes []string
		Settings struct{ Hosts []string }
	}
	decode(withTwo("check-config", "--json"), 2, &report)
	contains(t, fmt.Sprint(report.Mistakes), "several clusters", "a.json", "b.json")
	decode(withTwo("check-config", "--json", "--name", "b"), 0, &report)
	contains(t, fmt.Sprint(report), "{[] {[pve2:8006]}}")

	var tools []struct{ Name, Risk string }
	decode(withFile(t, withTwo("print-tools", "destructive", "--json"), ".env", "PVE_TOOL_WHITELIST=guest_list,guest_delete"), 0, &tools)
	contains(t, fmt.Sprint(tools), "[{guest_delete destructive}]")
}

func TestAPasswordLogsIn(t *testing.T) {
	sim, _ := simulated(t, pvesim.VM{ID: 100, Name: "wiki"})
	env := []string{"PROXMOX_HOST=" + sim.URL(), "PROXMOX_TLS_FINGERPRINT=" + sim.Fingerprint(), "PROXMOX_USER=root@pam", "PROXMOX_PASSWORD=" + pvesim.RootPassword}
	stdout, _ := exitsWith(t, program(t, env, "call", "guest_list"), 0)
	contains(t, stdout, "wiki")
}

func TestTimeoutAndRetries(t *testing.T) {
	var tries atomic.Int32
	proxmox := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/api2/json/nodes":
			<-r.Context().Done()
		case "/api2/json/version":
			tries.Add(1)
		}
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer proxmox.Close()
	env := []string{"PROXMOX_HOST=" + proxmox.URL, "PROXMOX_TOKEN=" + pvesim.TokenID + "=" + pvesim.TokenSecret, "PROXMOX_MCP_RETRY_BASE_MS=50"}
	for _, retries := range []int32{0, 1} {
		exitsWith(t, program(t, append(env, fmt.Sprint("PROXMOX_MCP_RETRY_MAX=", retries)), "call", "api_read", "path=/version"), 1)
		if got := tries.Swap(0); got != retries+1 {
			t.Errorf("%d tries with %d retries", got, retries)
		}
	}
	stdout, _ := exitsWith(t, program(t, append(env, "PROXMOX_MCP_RETRY_MAX=0", "PROXMOX_TIMEOUT_MS=1000"), "call", "api_read", "path=/nodes"), 1)
	contains(t, stdout, " 1s")
}

func TestLogSettings(t *testing.T) {
	_, env := simulated(t)
	for setting, want := range map[string]string{"LOG_PRETTY=": `"level":"WARN"`, "LOG_PRETTY=on": "level=WARN", "LOG_LEVEL=ERROR": ""} {
		if _, log := exitsWith(t, program(t, append(env, setting)), 0); !strings.Contains(log, want) || want == "" && log != "" {
			t.Errorf("with %s it logged %q", setting, log)
		}
	}
}

func TestFreezeFindsTheServersStateFolder(t *testing.T) {
	_, env := simulated(t, pvesim.VM{ID: 100})
	server := withFile(t, program(t, env[:1]), ".env", strings.Join(append(env[1:], "PROXMOX_MCP_STATE_DIR=state"), "\n"))
	// From another folder, and with a mistake that must not matter.
	exitsWith(t, program(t, []string{env[0], "PROXMOX_PORT=none"}, "freeze", "--env-file", filepath.Join(server.Dir, ".env")), 0)
	contains(t, call(t, connect(t, server, nil), "guest_power", `{"guests":"100","action":"start"}`), "frozen")

	// The shell has a variable that the client keeps from its server.
	exitsWith(t, program(t, []string{env[0], "XDG_STATE_HOME=" + t.TempDir()}, "freeze"), 0)
	contains(t, call(t, connect(t, program(t, env), nil), "guest_power", `{"guests":"100","action":"start"}`), "frozen")

	exitsWith(t, program(t, env, "freeze", "--env-file", "gone"), 1)
}

func TestTheDemoReadsNoConnection(t *testing.T) {
	cmd := program(t, []string{"NANDI_PROXMOX_CONFIG=gone.json", "PROXMOX_HOST=${HOST}"}, "call", "--demo", "guest_list")
	stdout, _ := exitsWith(t, withFile(t, cmd, ".env", "broken"), 0)
	contains(t, stdout, "web-01")
}
