// Package clients reads and edits the configuration files of MCP clients.
package clients

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
)

// A Scope says whether a file serves one project or all of a user's.
type Scope = config.Scope

const (
	Project = config.ScopeProject
	User    = config.ScopeUser
)

// Places is what the files' paths depend on.
type Places struct {
	Project string // the project's folder
	OS      string // as in [runtime.GOOS]
	Lookup  func(variable string) (string, bool)
}

// Home returns the user's home folder, or "" if there is none.
func (p Places) Home() string {
	if p.OS == "windows" {
		return p.folder("USERPROFILE")
	}
	return p.folder("HOME")
}

func (p Places) folder(variable string) string {
	if path, _ := p.Lookup(variable); filepath.IsAbs(path) {
		return path
	}
	return ""
}

// under never turns an unknown folder into a relative path.
func under(folder, path string) string {
	if folder == "" {
		return ""
	}
	return filepath.Join(folder, filepath.FromSlash(path))
}

// A Client is a program that starts MCP servers.
type Client struct {
	ID   string // as --clients takes it
	Name string

	// MostTools is how many it takes from all servers together, if it has a limit.
	MostTools int
	// Advice is what the user must still do before it starts a server.
	Advice string

	servers     []string // the keys that lead to the entries
	typed       bool     // an entry names its transport
	toml        bool
	rejects     []liberty
	forbidden   string                // a character that it does not take in a server's name
	projectFile string                // "" if it has only the user's
	userFiles   func(Places) []string // the first whose folder exists is the one in use
}

// The IDs of the clients that are treated apart.
const (
	ClaudeCode = "claude-code"
	VSCode     = "vscode"
	Gemini     = "gemini"
)

// All returns every client that is known.
func All() []Client {
	// in is a file in the folder that a variable names, or else in one below the home folder.
	in := func(variable, folder, file string) func(Places) []string {
		return func(p Places) []string {
			return []string{under(cmp.Or(p.folder(variable), under(p.Home(), folder)), file)}
		}
	}
	settings := func(p Places, file string) string { return under(config.UserConfigDir(p.OS, p.Lookup), file) }
	usual := []string{"mcpServers"}
	return []Client{
		{ID: ClaudeCode, Name: "Claude Code", servers: usual, rejects: []liberty{comments, trailingCommas}, projectFile: ".mcp.json", userFiles: in("CLAUDE_CONFIG_DIR", "", ".claude.json")},
		{
			ID: VSCode, Name: "VS Code", MostTools: 128, servers: []string{"servers"}, typed: true, projectFile: ".vscode/mcp.json",
			userFiles: func(p Places) []string { return []string{settings(p, "Code/User/mcp.json")} },
		},
		{ID: "cursor", Name: "Cursor", servers: usual, projectFile: ".cursor/mcp.json", userFiles: in("", ".cursor", "mcp.json")},
		{ID: "windsurf", Name: "Windsurf", MostTools: 100, servers: usual, userFiles: func(p Places) []string { // since renamed Devin Desktop
			return []string{
				lo.Ternary(p.OS == "darwin", under(p.Home(), ".config/devin/mcp_config.json"), settings(p, "devin/mcp_config.json")),
				under(p.Home(), ".codeium/windsurf/mcp_config.json"),
			}
		}},
		{ID: "claude-desktop", Name: "Claude Desktop", servers: usual, userFiles: func(p Places) []string {
			const file = "Claude/claude_desktop_config.json"
			packages := under(p.folder("LOCALAPPDATA"), "Packages") // a Windows package has an AppData of its own
			installed, _ := os.ReadDir(packages)
			if own, found := lo.Find(installed, func(e fs.DirEntry) bool { return strings.HasPrefix(e.Name(), "Claude_") }); found {
				return []string{under(packages, own.Name()+"/LocalCache/Roaming/"+file)}
			}
			return []string{settings(p, file)}
		}},
		{
			ID: "codex", Name: "Codex", Advice: "Codex reads a project's entry only once you trust the folder, which it asks at its first start there.",
			servers: []string{"mcp_servers"}, toml: true, forbidden: ".", projectFile: ".codex/config.toml", userFiles: in("CODEX_HOME", ".codex", "config.toml"),
		},
		{
			ID: Gemini, Name: "Gemini CLI", Advice: "Gemini CLI starts servers only in a folder that you trust, which it asks at its first start there.",
			servers: usual, rejects: []liberty{trailingCommas, leadingMark}, forbidden: "_", projectFile: ".gemini/settings.json",
			userFiles: in("GEMINI_CLI_HOME", "", ".gemini/settings.json"),
		},
	}
}

// IDs returns the clients' IDs, as a comma list.
func IDs(clients []Client) string {
	ids := make([]string, len(clients))
	for i, c := range clients {
		ids[i] = c.ID
	}
	return strings.Join(ids, ", ")
}

// Parse reads a comma list of clients, by ID or by name, or the word all.
func Parse(list string) ([]Client, error) {
	plain := func(name string) string {
		return strings.NewReplacer(" ", "", "-", "", "_", "").Replace(strings.ToLower(name))
	}
	var chosen []Client
	for name := range strings.SplitSeq(list, ",") {
		word, known := plain(name), false
		for _, c := range All() {
			if word != "all" && word != plain(c.ID) && word != plain(c.Name) {
				continue
			}
			known = true
			if !slices.ContainsFunc(chosen, func(other Client) bool { return other.ID == c.ID }) {
				chosen = append(chosen, c)
			}
		}
		if !known && word != "" {
			return nil, fmt.Errorf("%q is not a client: use a comma list of %s", strings.TrimSpace(name), IDs(All()))
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no client is named: use a comma list of %s", IDs(All()))
	}
	return chosen, nil
}

// Path returns the client's file for a scope: the user's if it has none for
// projects, and "" if that needs a home folder and there is none.
func (c Client) Path(p Places, scope Scope) string {
	if scope == Project && c.projectFile != "" {
		return under(p.Project, c.projectFile)
	}
	files := c.userFiles(p)
	return lo.FindOrElse(files, files[0], func(file string) bool {
		_, err := os.Stat(filepath.Dir(file))
		return file != "" && err == nil
	})
}

// Key returns what the client's file calls the server of that name.
func (c Client) Key(name string) string {
	if c.forbidden == "" {
		return name
	}
	return strings.ReplaceAll(name, c.forbidden, "-")
}

// Crowded warns of more tools than the client takes, or is empty.
func (c Client) Crowded(tools int) string {
	return lo.Ternary(c.MostTools == 0 || tools <= c.MostTools, "",
		fmt.Sprintf("%s takes at most %d tools from all its servers, and this entry has %d. Choose fewer with --toolsets core.", c.Name, c.MostTools, tools))
}
