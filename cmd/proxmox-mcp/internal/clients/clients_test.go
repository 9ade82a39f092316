package clients

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"
)

var lab = Entry{Name: "lab", Command: "/bin/proxmox-mcp", Args: []string{"run"}, Env: map[string]string{"TIER": "read-only"}}

func client(t *testing.T, id string) Client {
	t.Helper()
	found, err := Parse(id)
	if err != nil {
		t.Fatal(err)
	}
	return found[0]
}

func places(system, project string, env map[string]string) Places {
	return Places{Project: project, OS: system, Lookup: func(name string) (string, bool) { return env[name], true }}
}

func TestMergeChangesOnlyWhatItMust(t *testing.T) {
	for name, tc := range map[string]struct{ client, before, after string }{
		"no file": {VSCode, "", `{
  "servers": {
    "lab": {
      "type": "stdio",
      "command": "/bin/proxmox-mcp",
      "args": ["run"],
      "env": {
        "TIER": "read-only"
      }
    }
  }
}
`},
		"tabs and comments": {"cursor", `// mine
{
	"mcpServers": {
		"z": {"url": "https://example.com"} // last
	},
	"a": 1e400
} // end`, `// mine
{
	"mcpServers": {
		"z": {"url": "https://example.com"}, // last
		"lab": {
			"command": "/bin/proxmox-mcp",
			"args": ["run"],
			"env": {
				"TIER": "read-only"
			}
		}
	},
	"a": 1e400
} // end`},
		"an entry of nandi, with additions": {"cursor", `{"mcpServers": {"lab": {"timeout": 5, "command": "npx", "args": ["nandi-proxmox-mcp", "run"], "env": {
    "MINE": "1", /* why */
}}}}`, `{"mcpServers": {"lab": {"timeout": 5, "command": "/bin/proxmox-mcp", "args": ["run"], "env": {
    "MINE": "1", /* why */
    "TIER": "read-only",
}}}}`},
		"added arguments, and a repeated key": {
			ClaudeCode,
			`{"mcpServers":{},"mcpServers":{"lab":{"command":"proxmox-mcp","args":["run","--demo"],"env":{"TIER":"full"}}}}`,
			`{"mcpServers":{},"mcpServers":{"lab":{"command":"/bin/proxmox-mcp","args":["run","--demo"],"env":{"TIER":"read-only"}}}}`,
		},
		"the old shape of VS Code": {VSCode, `{
  "mcp": {
    // old
    "servers": {
      "lab": {"command": "/bin/proxmox-mcp", "args": ["run"], "env": {"TIER": "full"}}
    },
  }
}`, `{
  // old
  "servers": {
    "lab": {"command": "/bin/proxmox-mcp", "args": ["run"], "env": {"TIER": "read-only"}, "type": "stdio"}
  }
}`},
		"new in TOML": {"codex", "model = 'x' # mine\nnote = '''\n[mcp_servers.lab]\n'''", `model = 'x' # mine
note = '''
[mcp_servers.lab]
'''

[mcp_servers.lab]
command = "/bin/proxmox-mcp"
args = ["run"]

[mcp_servers.lab.env]
TIER = "read-only"
`},
		"TOML headers": {"codex", `[mcp_servers."lab"] # mine
  args = [
    "proxmox-mcps", # old
  ]
  command = 'npx' # how

# next
[other]
`, `[mcp_servers."lab"] # mine
  args = ["run"]
  command = "/bin/proxmox-mcp" # how

[mcp_servers.lab.env]
TIER = "read-only"

# next
[other]
`},
		"TOML inline": {
			"codex",
			"[mcp_servers]\nlab = { command = 'proxmox-mcp', args = ['run'], env = { MINE = '1' } }\n",
			"[mcp_servers]\nlab = { command = \"/bin/proxmox-mcp\", args = ['run'], env = { TIER = \"read-only\", MINE = '1' } }\n",
		},
		"TOML dotted keys": {
			"codex",
			"mcp_servers.lab.command = '/bin/proxmox-mcp'\nmcp_servers.lab.env.MINE = '1'\n[other]\n",
			"mcp_servers.lab.command = '/bin/proxmox-mcp'\nmcp_servers.lab.env.MINE = '1'\nmcp_servers.lab.env.TIER = \"read-only\"\nmcp_servers.lab.args = [\"run\"]\n[other]\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			check := func(before, after string) {
				t.Helper()
				for _, text := range []string{before, after} {
					got, err := client(t, tc.client).Merge([]byte(text), lab)
					if diff := cmp.Diff(after, string(got)); err != nil || diff != "" {
						t.Fatalf("%v\n%s", err, diff)
					}
				}
			}
			check(tc.before, tc.after)
			if strings.Contains(tc.before, "\n") {
				windows := func(text string) string { return byteOrderMark + strings.ReplaceAll(text, "\n", "\r\n") }
				check(windows(tc.before), windows(tc.after))
			}
		})
	}
}

func TestMergeRefusesWhatItCannotKeep(t *testing.T) {
	for _, tc := range []struct{ client, text, want string }{
		{ClaudeCode, "{\n\"a\": 1\n\"b\": 2}", "line 3"},
		{ClaudeCode, `{"token": hunter2}`, "invalid literal"},
		{ClaudeCode, `[]`, "not a JSON object"},
		{ClaudeCode, "\xff\xfe{\x00}\x00", "UTF-8"},
		{ClaudeCode, `{"mcpServers": ["a"]}`, "servers by name"},
		{ClaudeCode, `{"mcpServers": {"lab": "text"}}`, "not an object"},
		{ClaudeCode, `{"mcpServers": {"lab": {"command": "/home/proxmox/jupyter"}}}`, "--name"},
		{ClaudeCode, `{"mcpServers": {"lab": {"url": "https://proxmox.example.com"}}}`, "--name"},
		{"codex", "a = 1\nb = hunter2", "line 2"},
		{"codex", "[mcp_servers]\nlab = 1", "not a table"},
		{"codex", "[[mcp_servers.lab]]", "safely"},
	} {
		got, err := client(t, tc.client).Merge([]byte(tc.text), lab)
		if got != nil || err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %q, %v; want an error with %q", tc.text, got, err, tc.want)
		}
	}
}

func TestMergeOnlyInsertsWhereverCommentsStand(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	gaps := []string{"", "", " ", "\n", "\n\t", "\r\n  ", "/* }, */", "// \"x\", ]  \n", "/*\n*/"}
	shapes := []string{
		`{ }`, `{ "a" : [ 1 , ] , }`, `{ "mcpServers" : { } }`, `{ "mcpServers" : { "b" : { "command" : "x" } , } , "c" : null }`,
		`{ "mcpServers" : { "lab" : { "command" : "/bin/proxmox-mcp" , "env" : { "A" : "1" } } } }`,
	}
	visible := func(text string) string { return strings.Join(strings.Fields(text), "") }
	cursor := client(t, "cursor")
	for range 1000 {
		var before string
		for token := range strings.FieldsSeq(shapes[random.IntN(len(shapes))]) {
			before += token + gaps[random.IntN(len(gaps))] + gaps[random.IntN(len(gaps))]
		}
		after, err := cursor.Merge([]byte(before), lab)
		again, _ := cursor.Merge(after, lab)
		lost := visible(before)
		for _, r := range visible(string(after)) {
			lost = strings.TrimPrefix(lost, string(r))
		}
		if err != nil || lost != "" || string(again) != string(after) {
			t.Fatalf("%q became %q, then %q: %v", before, after, again, err)
		}
	}
}

func TestEveryClientReadsBackItsEntry(t *testing.T) {
	entry := Entry{Name: "a.b_c", Command: `C:\Zoë "&"\proxmox-mcp.exe`, Args: []string{"run"}, Env: map[string]string{"A": "<\t>"}}
	keys := map[string]string{"codex": "a-b_c", "gemini": "a.b-c"}
	for _, c := range All() {
		want := entry
		if key, renamed := keys[c.ID]; renamed {
			want.Name = key
		}
		got, err := c.Entries([]byte(c.Snippet(entry)))
		if diff := cmp.Diff([]Entry{want}, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", c.ID, err, diff)
		}
	}
}

func TestPaths(t *testing.T) {
	root := t.TempDir()
	in := func(path string) string { return filepath.Join(root, path) }
	for _, tc := range []struct {
		client, system string
		scope          Scope
		variable, want string
	}{
		{"Claude Code", "linux", Project, "", "p/.mcp.json"},
		{ClaudeCode, "windows", User, "", "profile/.claude.json"},
		{ClaudeCode, "linux", User, "CLAUDE_CONFIG_DIR", "set/.claude.json"},
		{"VS Code", "linux", User, "", "home/.config/Code/User/mcp.json"},
		{VSCode, "linux", User, "XDG_CONFIG_HOME", "set/Code/User/mcp.json"},
		{VSCode, "windows", User, "APPDATA", "set/Code/User/mcp.json"},
		{"claude_desktop", "darwin", Project, "", "home/Library/Application Support/Claude/claude_desktop_config.json"},
		{"windsurf", "linux", Project, "", "home/.config/devin/mcp_config.json"},
		{"codex", "linux", User, "CODEX_HOME", "set/config.toml"},
		{"gemini-cli", "darwin", User, "", "home/.gemini/settings.json"},
	} {
		p := places(tc.system, in("p"), map[string]string{"HOME": in("home"), "USERPROFILE": in("profile"), tc.variable: in("set")})
		if got := client(t, tc.client).Path(p, tc.scope); got != in(tc.want) {
			t.Errorf("%+v: got %s", tc, got)
		}
	}
	for _, c := range All() {
		if got := c.Path(places("linux", root, nil), User); got != "" {
			t.Errorf("without a home folder, %s has %s", c.ID, got)
		}
	}
}

func TestFindGivesAnInstancesEntriesAndWhatIsBroken(t *testing.T) {
	project, home := t.TempDir(), t.TempDir()
	instance := filepath.Join(project, "lab.json")
	for path, text := range map[string]string{
		instance:                            "{}",
		filepath.Join(home, ".claude.json"): "{",
		filepath.Join(project, ".mcp.json"): `{"mcpServers": {"lab": {"command": "proxmox-mcp"}, "other": {"command": "proxmox-mcp"}, "odd": 1,
			"renamed": {"command": "x", "env": {"PORT": 8006, "NANDI_PROXMOX_CONFIG": ` + quote(instance) + `}}}}`,
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	found := Find(places("linux", project, map[string]string{"HOME": home}), All())
	if len(found) != 2 || found[0].Err != nil || found[1].Err == nil || found[1].Scope != User {
		t.Fatalf("found %+v", found)
	}
	if got := found[0].Serving("lab", instance); len(got) != 2 || got[0].Name != "lab" || got[1].Env["PORT"] != "8006" {
		t.Errorf("the instance has %+v", got)
	}
}

func TestAskRulesAreAppendedOnce(t *testing.T) {
	rules := []string{Rule("pve.lab", "a"), Rule("pve.lab", "b")}
	const want = `{"permissions": {"ask": ["mcp__pve_lab__b", {}, "mcp__pve_lab__a"], "allow": []}}`
	for before, lacking := range map[string]int{`{"permissions": {"ask": ["mcp__pve_lab__b", {}], "allow": []}}`: 1, want: 0} {
		if got, added, err := MergeAskRules([]byte(before), rules); string(got) != want || added != lacking {
			t.Errorf("got %s, %d, %v", got, added, err)
		}
	}
	if _, _, err := MergeAskRules([]byte(`{"permissions": {"ask": "Bash"}}`), rules); err == nil {
		t.Error("a string was taken for a list")
	}
}

func TestCodexPassesOnWhatTheServerNeedsBesideWhatTheUserChose(t *testing.T) {
	entry := Entry{Name: "lab", Command: "proxmox-mcp", Inherits: []string{"DISPLAY", "SSH_AUTH_SOCK"}}
	merged, err := lo.Must(Parse("codex"))[0].Merge([]byte("[mcp_servers.lab]\ncommand = 'proxmox-mcp'\nenv_vars = ['MINE', 'DISPLAY']\n"), entry)
	if !strings.Contains(string(merged), `env_vars = ["MINE", "DISPLAY", "SSH_AUTH_SOCK"]`) {
		t.Errorf("%s, %v", merged, err)
	}
}

func TestAFileThatItsClientRejectsIsNotTaken(t *testing.T) {
	const comment, comma, mark = "{\"mcpServers\": {} // none yet\n}", `{"mcpServers": {"a": {"args": ["x",]}}}`, "\ufeff{}"
	for id, rejected := range map[string][]string{ClaudeCode: {comment, comma}, Gemini: {comma, mark}, VSCode: nil} {
		for _, text := range []string{comment, comma, mark, `{"url": "https://example.com/*,]"}`} {
			c := lo.Must(Parse(id))[0]
			_, readErr := c.Entries([]byte(text))
			_, mergeErr := c.Merge([]byte(text), Entry{Name: "lab", Command: "proxmox-mcp"})
			if want := slices.Contains(rejected, text); (readErr != nil) != want || (mergeErr != nil) != want {
				t.Errorf("%s with %q: %v, %v", id, text, readErr, mergeErr)
			}
		}
	}
}

func TestFilesAreWhereTheClientReadsThem(t *testing.T) {
	for _, tc := range []struct{ id, system, existing, want string }{
		{Gemini, "linux", "", "gemini-home/.gemini/settings.json"},
		{"windsurf", "linux", "", ".config/devin/mcp_config.json"},
		{"windsurf", "darwin", "", ".config/devin/mcp_config.json"},
		{"windsurf", "linux", ".codeium/windsurf", ".codeium/windsurf/mcp_config.json"},
		{"claude-desktop", "windows", "Local/Packages/Claude_abc", "Local/Packages/Claude_abc/LocalCache/Roaming/Claude/claude_desktop_config.json"},
		{"claude-desktop", "windows", "Local/Packages/Other", "AppData/Roaming/Claude/claude_desktop_config.json"},
	} {
		home := t.TempDir()
		lo.Must0(os.MkdirAll(filepath.Join(home, tc.existing), 0o700))
		env := map[string]string{"HOME": home, "USERPROFILE": home, "GEMINI_CLI_HOME": filepath.Join(home, "gemini-home"), "LOCALAPPDATA": filepath.Join(home, "Local")}
		places := Places{OS: tc.system, Lookup: func(name string) (string, bool) { return env[name], true }}
		if got := lo.Must(Parse(tc.id))[0].Path(places, User); got != filepath.Join(home, tc.want) {
			t.Errorf("%v: %s", tc, got)
		}
	}
}
