package setup

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/internal/refdata"
)

func TestHardenFollowsEachEntrysToolsets(t *testing.T) {
	d := newDesk(t)
	d.put("project/.mcp.json", `{"mcpServers": {
		"pve.lab": {"command": "npx", "args": ["nandi-proxmox-mcp", "run"], "env": {"PVE_ACCESS_TIER": "read-only"}},
		"old": {"command": "npx", "args": ["-y", "proxmox-mcps"]},
		"other": {"command": "git-mcp"}}}`)
	d.put("home/.claude.json", `{"mcpServers": {"Home": {"command": "/bin/proxmox-mcp"}}}`)
	d.put("project/.claude/settings.json", `{"permissions": {"ask": ["Bash(rm:*)", "mcp__pve_lab__execInContainer"]}}`)
	d.must(Harden(d.Machine, Options{}))
	d.must(Harden(d.Machine, Options{}))

	project, user := d.files()["project/.claude/settings.json"], d.files()["home/.claude/settings.json"]
	d.has(project, "Bash(rm:*)", `"mcp__pve_lab__pve_stop_qemu_vm"`, `"mcp__old__delete_vm"`)
	d.has(user, `"mcp__Home__plan_apply"`)
	if n := strings.Count(project, "mcp__pve_lab__"); n != 47 || strings.Contains(project, "other") || strings.Contains(user, "guest_list") {
		t.Errorf("nandi has %d rules in\n%s\nand the user has\n%s", n, project, user)
	}
}

func TestNandisRulesAreThoseThatItWrote(t *testing.T) {
	text, err := os.ReadFile(refdata.Path(t, "replaces/nandi.tools.json"))
	type tool struct {
		Name    string
		Aliases []string
		Confirm bool
	}
	var reference []tool
	if err := errors.Join(err, json.Unmarshal(text, &reference)); err != nil {
		t.Fatal(err)
	}
	var want []string
	for _, tool := range reference {
		for _, name := range append(tool.Aliases, tool.Name) {
			if tool.Confirm {
				want = append(want, "mcp__lab__"+name)
			}
		}
	}
	slices.Sort(want)
	if got, err := askRules("lab", []string{"nandi"}); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v\nwant %v", got, err, want)
	}
}

func TestHardenGoesOnPastAFileThatItLeavesAlone(t *testing.T) {
	d := newDesk(t)
	d.put("project/.nandi-proxmox-mcp/lab.json", "{}")
	d.put("home/.nandi-proxmox-mcp/home.json", "{}")
	d.put("project/.claude/settings.json", "[]")
	err := Harden(d.Machine, Options{})
	if err == nil || d.files()["project/.claude/settings.json"] != "[]" {
		t.Fatalf("got %v and %v", err, d.files())
	}
	d.has(err.Error(), "not a JSON object", "mcp__lab__pve_stop_qemu_vm")
	d.has(d.files()["home/.claude/settings.json"], "mcp__home__pve_stop_qemu_vm")

	d.must(Harden(d.Machine, Options{Name: "by-hand", Scope: "user", Toolsets: "api"}))
	d.has(d.files()["home/.claude/settings.json"], "mcp__by-hand__plan_apply")
}

func TestHardenFindsWhatClaudeMCPAddWroteAlsoFromASubfolder(t *testing.T) {
	d := newDesk(t)
	d.put("home/.claude.json", fmt.Sprintf(`{"projects": {%q: {"mcpServers": {"proxmox": {"command": "proxmox-mcp"}}}}}`, d.path("project")))
	d.Places.Project = d.path("project/docs")
	d.must(Harden(d.Machine, Options{Name: "proxmox"}))
	d.has(d.files()["project/.claude/settings.json"], "mcp__proxmox__guest_delete")
	before := d.files()
	if err := Harden(d.Machine, Options{Name: "typo"}); err == nil || !maps.Equal(before, d.files()) {
		t.Errorf("an entry that does not exist gave %v", err)
	}
}
