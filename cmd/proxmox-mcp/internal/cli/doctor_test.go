package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/cmd/proxmox-mcp/internal/doctor"
	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

const patientSecret = "5ec2e7aa-1111-4222-8333-444455556666"

// A patient is a machine with a home folder and a project, beside a simulated cluster.
type patient struct {
	*testing.T
	sim   *pvesim.Sim
	env   map[string]string
	dir   string
	hooks config.Hooks
}

func newPatient(t *testing.T, options ...pvesim.Option) *patient {
	sim := pvesim.New(append(options,
		pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2"}, pvesim.VM{ID: 100}, pvesim.Container{ID: 200, Node: "pve2", Running: true}, pvesim.Container{ID: 201},
		pvesim.Token{ID: "mcp@pve!admin", Secret: patientSecret, Role: "Administrator"},
		pvesim.Token{ID: "mcp@pve!auditor", Secret: patientSecret, Role: "PVEAuditor"},
		pvesim.Token{ID: "mcp@pve!bare", Secret: patientSecret},
	)...)
	if err := sim.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(sim.Close)
	return &patient{T: t, sim: sim, dir: t.TempDir(), env: map[string]string{
		"HOME": t.TempDir(), "PROXMOX_HOST": sim.URL(), "PROXMOX_TLS_FINGERPRINT": sim.Fingerprint(),
		"PROXMOX_USER": "mcp@pve", "PROXMOX_TOKEN_NAME": "admin", "PROXMOX_TOKEN_VALUE": patientSecret,
	}, hooks: config.Hooks{Resolve: func(_ context.Context, name string) ([]netip.Addr, error) {
		if name != "localhost" {
			return nil, errors.New("no such host")
		}
		return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
	}}}
}

func (p *patient) app(out *strings.Builder) *App {
	return &App{Lookup: func(name string) (string, bool) { return p.env[name], p.env[name] != "" }, Dir: p.dir, Out: out, Err: out}
}

// doctor runs the command, which must fail if and only if a line is red. A want that starts with ! must be absent.
func (p *patient) doctor(args string, want ...string) string {
	p.Helper()
	var out strings.Builder
	cmd := p.app(&out).doctorWith(p.hooks)
	cmd.SilenceUsage, cmd.SilenceErrors = true, true
	cmd.SetArgs(append([]string{}, strings.Fields(args)...))
	err := cmd.ExecuteContext(p.Context())
	text := out.String()
	if reds := strings.Count(text, "[RED]") + strings.Count(text, `"red"`); (err != nil) != (reds > 0) || reds != strings.Count(text, "fix: ")+strings.Count(text, `"fix"`) {
		p.Errorf("error %v with %d red lines, each of which needs a fix:\n%s", err, reds, text)
	}
	for _, part := range append(want, "!"+patientSecret, "!"+pvesim.RootPassword) {
		if part, unwanted := strings.CutPrefix(part, "!"); strings.Contains(text, part) == unwanted {
			p.Errorf("contains %q = %t in:\n%s", part, unwanted, text)
		}
	}
	return text
}

func (p *patient) write(name, text string) string {
	path := filepath.Join(p.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		p.Fatal(err)
	}
	return path
}

// instance moves the connection from the environment to a file.
func (p *patient) instance(name, token string) string {
	p.env = map[string]string{"HOME": p.env["HOME"]}
	return p.write(config.NandiFolder+"/"+name+".json", fmt.Sprintf(
		`{"proxmoxHost":%q,"proxmoxUser":"mcp","proxmoxRealm":"pve","tokenName":%q,"tokenSecret":%q,"tlsFingerprints":[%q],"sshStrategy":"disabled"}`,
		p.sim.URL(), token, patientSecret, p.sim.Fingerprint()))
}

func (p *patient) entry(name, command string, env map[string]string) {
	if command == "" {
		command, _ = os.Executable()
	}
	text, _ := json.Marshal(map[string]any{"mcpServers": map[string]any{name: map[string]any{"command": command, "env": env}}})
	p.write(".mcp.json", string(text))
}

func closedPort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func TestDoctorIsGreenAndOnlyReads(t *testing.T) {
	for _, release := range []string{"8.4", "9.2"} {
		p := newPatient(t, pvesim.Release(release))
		p.doctor("", "![RED]", "[GREEN] version: Proxmox VE "+release, "VMs that the token can see: 1", "containers that the token can see: 2", "pve1, pve2 answered",
			"[SKIP] ssh", "[SKIP] clients", "has the privileges of the tier full", "more than the tier needs", "Permissions.Modify")
		for _, r := range p.sim.Requests() {
			if r.Method != http.MethodGet {
				t.Errorf("it sent %s %s", r.Method, r.Path)
			}
		}
	}
}

func TestDoctorFindsEachFaultAndItsFixWorks(t *testing.T) {
	p := newPatient(t)
	pin := p.sim.Fingerprint()
	for _, tc := range []struct {
		variable, wrong string
		want            []string
	}{
		{"PROXMOX_HOST", "", []string{"[RED] config", "proxmox-mcp setup", "[SKIP] login: config is red", "[GREEN] state"}},
		{"PVE_ACCESS_TIER", "most", []string{"[RED] config", "PVE_ACCESS_TIER", "read-execute"}},
		{"PROXMOX_MCP_TOOLSETS", "cor", []string{"[RED] config", "not a toolset"}},
		{"PROXMOX_HOST", "pve.invalid", []string{"[RED] dns: pve.invalid", "set PROXMOX_HOST to", "[SKIP] tls: dns is red"}},
		{"PROXMOX_HOST", closedPort(t), []string{"[RED] tls: Proxmox does not answer", "usually 8006", "[SKIP] privileges: tls is red"}},
		{"PROXMOX_HOST", "pve.invalid," + p.sim.URL(), []string{"[RED] dns", "[GREEN] privileges"}},
		{"PROXMOX_TLS_FINGERPRINT", "", []string{"[RED] tls", pin, "into PROXMOX_TLS_FINGERPRINT"}},
		{"PROXMOX_TLS_FINGERPRINT", strings.Repeat("AB", 32), []string{"[RED] tls", "no pinned", pin}},
		{"PROXMOX_TOKEN_NAME", "other", []string{"[GREEN] tls", "[RED] login: Proxmox refuses mcp@pve!other", "pveum user token list mcp@pve", "[SKIP] vms: login is red"}},
		{"PROXMOX_TOKEN_NAME", "bare", []string{"[RED] privileges", "privilege separation", "--user mcp --realm pve --token-name bare --tier full", "[SKIP] vms"}},
		{"PROXMOX_TOKEN_NAME", "auditor", []string{"[RED] privileges", "VM.PowerMgmt, for starting", "PVE_ACCESS_TIER=read-only"}},
		{"PROXMOX_MCP_STATE_DIR", p.write("file", "") + "/state", []string{"[RED] state", "Set PROXMOX_MCP_STATE_DIR", "[GREEN] login"}},
		{"PROXMOX_MCP_STATE_DIR", filepath.Dir(p.write("broken/state.db", strings.Repeat("not a database", 99))), []string{"[RED] state", "move it away"}},
		{"HOME", "", []string{"[RED] state", "no home folder"}},
	} {
		right := p.env[tc.variable]
		p.env[tc.variable] = tc.wrong
		p.doctor("", tc.want...)
		p.env[tc.variable] = right
	}
	p.env["PROXMOX_HOST"] = strings.Replace(p.sim.URL(), "127.0.0.1", "localhost", 1)
	p.env["PROXMOX_TOKEN_NAME"], p.env["PVE_ACCESS_TIER"] = "auditor", "read-only"
	p.doctor("", "![RED]", "localhost is 127.0.0.1", "Sys.Syslog, for the journal", "!more than the tier needs")
}

func TestDoctorTakesAWholeTokenOrAPassword(t *testing.T) {
	p := newPatient(t)
	p.env["PROXMOX_USER"], p.env["PROXMOX_TOKEN_NAME"], p.env["PROXMOX_TOKEN_VALUE"] = "", "", ""
	p.env["PROXMOX_TOKEN"] = "mcp@pve!admin=" + patientSecret
	p.doctor("", "![RED]", "Proxmox accepts mcp@pve!admin")
	p.env["PROXMOX_TOKEN"], p.env["PROXMOX_USER"], p.env["PROXMOX_PASSWORD"] = "", "root@pam", "not-the-password"
	p.doctor("", "[GREEN] tls", "[RED] login: Proxmox refuses the password of root@pam", "!not-the-password")
	p.env["PROXMOX_PASSWORD"] = pvesim.RootPassword
	p.doctor("", "![RED]", "Proxmox accepts root@pam\n")
}

func TestDoctorNotes(t *testing.T) {
	p := newPatient(t, pvesim.Token{ID: "mcp@pve!one", Secret: patientSecret, Role: "PVEAuditor", Path: "/vms/100"})
	p.sim.SetNodeOnline("pve2", false)
	p.env["PROXMOX_TLS_FINGERPRINT"], p.env["PROXMOX_VERIFY_SSL"], p.env["PROXMOX_DEV_MODE"] = "", "false", "true"
	if code := p.app(&strings.Builder{}).Run(t.Context(), []string{"freeze"}); code != 0 {
		t.Fatal("freeze failed")
	}
	p.doctor("", "![RED]", "certificate is not checked", "Offline, and so not checked: pve2", "frozen")
	p.env["PROXMOX_TOKEN_NAME"], p.env["PVE_ACCESS_TIER"] = "one", "read-only"
	p.doctor("--check privileges", "[RED] privileges", "Datastore.Audit, for", "!VM.Audit, for")
}

func TestDoctorTakesTheTierFromTheEntry(t *testing.T) {
	p := newPatient(t)
	file := p.instance("lab", "auditor")
	p.doctor("", "[RED] clients: no client has an entry")
	p.entry("lab", "", map[string]string{"NANDI_PROXMOX_CONFIG": file, "PVE_ACCESS_TIER": "read-only"})
	p.doctor("", "![RED]", "tier read-only", "[GREEN] clients", "SSH is disabled")
	p.doctor("--clients claude-code,vscode", "[GREEN] clients", "[RED] clients", "setup --clients vscode")

	p.instance("other", "missing")
	p.doctor("", "[GREEN] lab login", "[RED] other login", "no client has an entry for other")
	p.doctor("--name lab", "![RED]")
	p.doctor("--name other", "[RED] login", "tokenSecret in ", "[RED] clients")
}

func TestDoctorChecksEntries(t *testing.T) {
	p := newPatient(t)
	env := p.env
	p.env = map[string]string{"HOME": env["HOME"]}
	p.entry("pve", "", env)
	p.doctor("", "![RED]", "[GREEN] login", `Claude Code's entry "pve"`)

	p.entry("pve", "proxmox-mcp", env)
	p.doctor("--check mcp-config", "[RED] clients", "not a program here", "whole path")

	env["PROXMOX_TOKEN_VALUE"] = "${PVE_SECRET}"
	p.entry("pve", "", env)
	p.env["PVE_SECRET"] = patientSecret
	p.doctor("", "![RED]")

	p.entry("pve", "", map[string]string{"NANDI_PROXMOX_CONFIG": filepath.Join(p.dir, "gone.json")})
	p.doctor("--check clients", "[RED] clients", "does not load", "gone.json")

	p.write(".mcp.json", `{"mcpServers": {"pve": {"env": {"PROXMOX_TOKEN_VALUE": "`+patientSecret+`"`)
	p.doctor("--check mcp-config", "[RED] clients", "Correct the file")
}

func TestDoctorChecksSSH(t *testing.T) {
	p := newPatient(t)
	nodes, err := p.sim.StartSSH()
	if err != nil {
		t.Fatal(err)
	}
	defer nodes.Close()
	p.hooks.SSH = &sshexec.Config{Entry: sshexec.Host{Address: nodes.Entry()}, Password: "wrong", HostKeys: []string{nodes.HostKey()}, Dial: nodes.Dial}
	p.doctor("--check remote-op", "[RED] ssh", "refused the login", "--new-ssh-key")
	p.hooks.SSH.Password = pvesim.RootPassword
	p.doctor("--check ssh", "![RED]", "!login", "pve1, pve2 ran a command", "add --ctid")
	p.doctor("--ctid 201", "[RED] ssh: container 201", "Start the container")
	p.doctor("--ctid 100", "[RED] ssh: the token sees no container 100")
	p.env["NANDI_DOCTOR_CTID"] = "200"
	p.doctor("", "![RED]", "container 200 on pve2 ran a command")
}

func TestDoctorAsJSONAndItsExitCode(t *testing.T) {
	p := newPatient(t)
	p.env["PROXMOX_TOKEN_NAME"] = "bare"
	var report doctor.Report
	if err := json.Unmarshal([]byte(p.doctor("--json --check nodes,vms")), &report); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, f := range report.Findings {
		got = append(got, f.Check+" "+string(f.Status))
	}
	if report.OK || strings.Join(got, ", ") != "privileges red, nodes green, vms skip" {
		t.Errorf("ok = %t with %v", report.OK, got)
	}
	for args, want := range map[string]int{"doctor": 1, "doctor --check nodes": 0, "doctor --check node": 1, "doctor --check nodes --ctid x": 1, "doctor --check nodes --clients emacs": 1} {
		var out strings.Builder
		if code := p.app(&out).Run(t.Context(), strings.Fields(args)); code != want {
			t.Errorf("%s: exit code %d, want %d:\n%s", args, code, want, &out)
		}
	}
}
