package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/cmd/proxmox-mcp/internal/clients"
	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

func TestFromSetupToAListOfGuests(t *testing.T) {
	sim, _ := simulated(t, pvesim.VM{ID: 100, Name: "wiki"})
	project, env := t.TempDir(), []string{"HOME=" + t.TempDir()}
	inProject := func(stdin string, args ...string) string {
		t.Helper()
		cmd := program(t, env, args...)
		cmd.Dir, cmd.Stdin = project, strings.NewReader(stdin)
		out, err := cmd.CombinedOutput()
		if err != nil || strings.Contains(string(out), pvesim.TokenSecret) {
			t.Fatalf("%s: %v: %s", args[0], err, out)
		}
		return string(out)
	}
	inProject("\ufeff"+pvesim.TokenID+"="+pvesim.TokenSecret+"\r\n",
		"setup", "--proxmox-host", sim.URL()+"/#v1:0:18", "--token-file", "-", "--tls-fingerprint", strings.ToLower(sim.Fingerprint()))
	contains(t, inProject("", "doctor"), "GREEN")
	contains(t, inProject("", "harden"), "0 new")

	written, err := os.ReadFile(filepath.Join(project, ".mcp.json"))
	if printed := inProject("", "setup", "--print-config"); err != nil || !strings.HasSuffix(printed, string(written)) {
		t.Errorf("%v: it wrote\n%s\nand prints\n%s", err, written, printed)
	}
	entries, err := clients.All()[0].Entries(written)
	if err != nil || len(entries) != 1 {
		t.Fatalf("%v: %s", err, written)
	}
	for variable, value := range entries[0].Env {
		env = append(env, variable+"="+value)
	}
	server := program(t, env, entries[0].Args...)
	server.Path = entries[0].Command
	session := connect(t, server, nil)
	contains(t, call(t, session, "guest_list", `{}`), "wiki")
	for tool, err := range session.Tools(t.Context(), nil) {
		if err != nil || !tool.Annotations.ReadOnlyHint {
			t.Errorf("by default it offers %+v, %v", tool, err)
		}
	}
}

func TestSetupDoesNotPinWhatAnAuthorityVouchesFor(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE names the system's authorities only on Linux")
	}
	sim, _ := simulated(t)
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, "ca.pem"), sim.CertificatePEM(), 0o600); err != nil {
		t.Fatal(err)
	}
	out, err := program(t, []string{"HOME=" + home, "SSL_CERT_FILE=" + filepath.Join(home, "ca.pem")},
		"setup", "--scope", "user", "--proxmox-host", sim.URL(), "--token-id", pvesim.TokenID, "--token-secret", pvesim.TokenSecret).CombinedOutput()
	instance, _ := os.ReadFile(filepath.Join(instancesIn(home), "pve1.json"))
	contains(t, string(instance), `"allowInsecureTls": false`)
	if err != nil || strings.Contains(string(instance), sim.Fingerprint()) {
		t.Errorf("%v: %s", err, out)
	}
}

func TestSetupWithoutATerminalNamesWhatItLacks(t *testing.T) {
	cmd := program(t, []string{"HOME=" + t.TempDir()}, "setup", "--token-secret", "hunter2-secret", "--access-tier", "admin", "--clients", "emacs")
	out, err := cmd.CombinedOutput()
	contains(t, string(out), "--proxmox-host", "--token-id", "--tier", "--clients")
	if left, _ := os.ReadDir(cmd.Dir); err == nil || len(left) > 0 || strings.Contains(string(out), "hunter2") {
		t.Errorf("got %v, the files %v, and %s", err, left, out)
	}
}

func TestSetupTakesEveryFlagOfNandi(t *testing.T) {
	home := t.TempDir()
	cmd := program(t, []string{"HOME=" + home}, strings.Fields(`setup --skip-connectivity --proxmox-host pve.invalid --proxmox-port 443
		--proxmox-user mcp --proxmox-realm pam --token-name nandi --token-secret `+pvesim.TokenSecret+` --allow-insecure-tls
		--ssh-host gate.invalid --ssh-port 2222 --ssh-user admin --ssh-key-path ~/.ssh/key
		--clients claude-code --access-tier full --module-mode advanced --name Lab --scope user`)...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	instance, _ := os.ReadFile(filepath.Join(instancesIn(home), "lab.json"))
	contains(t, string(instance), `"proxmoxHost": "pve.invalid"`, `"proxmoxPort": 443`, `"proxmoxUser": "mcp"`, `"proxmoxRealm": "pam"`, `"tokenName": "nandi"`,
		`"allowInsecureTls": true`, `"sshHost": "gate.invalid"`, `"sshPort": 2222`, `"sshUser": "admin"`, `"sshStrategy": "auto"`, filepath.Base(home))
	entry, _ := os.ReadFile(filepath.Join(home, ".claude.json"))
	contains(t, string(entry), `"PVE_ACCESS_TIER": "full"`, `"PVE_MODULE_MODE": "advanced"`, `"PROXMOX_MCP_TOOLSETS": "core"`)
	if left, _ := os.ReadDir(cmd.Dir); len(left) > 0 {
		t.Errorf("the project has %v", left)
	}
}

func instancesIn(home string) string {
	return config.Sources{Lookup: func(name string) (string, bool) { return lo.Ternary(name == "HOME", home, ""), true }}.InstanceDir()
}
