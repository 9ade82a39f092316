package setup

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/cmd/proxmox-mcp/internal/clients"
	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/internal/productsim"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// served returns the tier of each cluster that an entry of Claude Code would serve.
func (d *desk) served(file, name string) map[string]string {
	d.Helper()
	found, _ := lo.Find(clients.Find(d.Places, []clients.Client{claudeCode}), func(f clients.File) bool { return f.Path == d.path(file) })
	entry, _ := lo.Find(found.Entries, func(e clients.Entry) bool { return e.Name == name })
	env := lo.Assign(entry.Env, map[string]string{"HOME": d.path("home")})
	settings, err := config.Sources{Dir: d.path("project"), Lookup: func(name string) (string, bool) { return env[name], env[name] != "" }}.Load()
	d.must(err)
	return lo.SliceToMap(settings.All(), func(s config.Settings) (string, string) { return s.InstanceName(), s.Tier.String() })
}

func (d *desk) second(tier, entry string) Options {
	flags := d.flags()
	flags.Name, flags.Tier, flags.AddTo = "prod", tier, entry
	return flags
}

func (d *desk) serves(file, entry string, want map[string]string) {
	d.Helper()
	if diff := cmp.Diff(want, d.served(file, entry)); diff != "" {
		d.Errorf("%s\n%s", diff, &d.screen)
	}
}

func TestASecondClusterJoinsAnEntryWithItsOwnTier(t *testing.T) {
	d := newDesk(t)
	d.must(d.run(d.flags()))
	d.refuses(d.second("full", "typo"), "no client has a Proxmox entry", "lab")
	d.must(d.run(d.second("full", "lab")))
	d.serves("project/.mcp.json", "lab", map[string]string{"lab": "read-only", "prod": "full"})
	d.has(d.files()["project/.vscode/mcp.json"], "lab,prod")

	d.must(d.run(Options{Name: "prod", Tier: "read-execute"}))
	d.must(d.run(Options{Name: "lab", Protect: "db-01"}))
	d.serves("project/.mcp.json", "lab", map[string]string{"lab": "read-only", "prod": "read-execute"})
	if strings.Contains(d.files()["project/.mcp.json"], `"prod":`) {
		t.Error("it got an entry of its own")
	}

	server := productsim.New(spec.PBS, productsim.SmallAPIDoc(spec.PBS), productsim.State{})
	defer server.Close()
	d.must(d.run(Options{Service: "pbs", Host: server.URL(), Fingerprint: server.Fingerprint(), TokenID: "root@pam!mcp", Secret: productsim.TokenSecret, AddTo: "lab"}))
	d.serves("project/.mcp.json", "lab", map[string]string{"lab": "read-only", "prod": "read-execute", "pbs": "read-only"})
}

func TestJoiningNeverRaisesTheTierOfAnEarlierCluster(t *testing.T) {
	d := newDesk(t)
	const old = "project/.nandi-proxmox-mcp/old.json"
	d.put(old, `{"proxmoxHost": "old.invalid", "proxmoxUser": "mcp", "proxmoxRealm": "pve", "tokenName": "nandi", "tokenSecret": "0ld5ec7e-0000"}`)
	d.put("project/.mcp.json", fmt.Sprintf(`{"mcpServers": {"pve": {"command": "npx", "args": ["nandi-proxmox-mcp", "run"], "env": {"NANDI_PROXMOX_CONFIG": %q, "PVE_ACCESS_TIER": "read-only"}}}}`, d.path(old)))
	d.must(d.run(d.second("full", "pve")))
	d.serves("project/.mcp.json", "pve", map[string]string{"old": "read-only", "prod": "read-only"})
	d.has(d.screen.String()+d.files()["project/.mcp.json"], "holds all its clusters to read-only", "nandi,core")
}

func TestAnEntryOfClaudeMCPAddIsJoinedWhereItIs(t *testing.T) {
	d := newDesk(t)
	const local = `{"projects": {%q: {"mcpServers": {"proxmox": {"command": "proxmox-mcp", "env": {%s}}}}}}`
	first := d.flags()
	first.Clients = "none"
	d.must(d.run(first))
	d.put("home/.claude.json", fmt.Sprintf(local, d.path("project"), `"PROXMOX_HOST": "pve.invalid"`))
	d.refuses(d.second("", "proxmox"), "has no stored cluster")
	d.put("home/.claude.json", fmt.Sprintf(local, d.path("project"), ""))
	d.must(d.run(d.second("", "proxmox")))
	d.serves("home/.claude.json", "proxmox", map[string]string{"lab": "read-only", "prod": "read-only"})
}

func TestSetupSaysWhatAClientStillNeeds(t *testing.T) {
	d := newDesk(t)
	lookup := d.Sources.Lookup
	d.Sources.Lookup = func(name string) (string, bool) {
		if name == "SSH_AUTH_SOCK" {
			return d.path("agent"), true
		}
		return lookup(name)
	}
	flags := d.flags()
	flags.Clients, flags.Toolsets, flags.Tier = "all", "all", "full"
	d.must(d.run(flags))
	d.has(d.screen.String(), "Windsurf takes at most 100", "VS Code takes at most 128", "Codex reads a project's entry only once you trust", "Gemini CLI starts servers only")
	d.has(d.files()["project/.gemini/settings.json"], `"SSH_AUTH_SOCK": "${SSH_AUTH_SOCK}"`)
}

func TestAShortSecretIsRefusedWhereItIsTyped(t *testing.T) {
	for _, typed := range []string{"abc", "mcp@pve!a1=abc"} {
		if _, err := withSecret(config.Token{}, typed); err == nil || !strings.Contains(err.Error(), "36 characters") {
			t.Errorf("%s: %v", typed, err)
		}
	}
}
