// Package clients reads and edits the configuration files of MCP clients.
package clients

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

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

// applications returns the folder in which desktop programs keep their settings.
func (p Places) applications() string {
	switch p.OS {
	case "windows":
		return cmp.Or(p.folder("APPDATA"), under(p.Home(), "AppData/Roaming"))
	case "darwin":
		return under(p.Home(), "Library/Application Support")
	}
	return cmp.Or(p.folder("XDG_CONFIG_HOME"), under(p.Home(), ".config"))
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

	servers     string // the key that holds the entries
	typed       bool   // an entry names its transport
	toml        bool
	forbidden   string // a character that it does not take in a server's name
	projectFile string // "" if it has only the user's
	userFile    func(Places) string
}

// The IDs of the clients that are set up unless others are named.
const (
	ClaudeCode = "claude-code"
	VSCode     = "vscode"
)

// All returns every client that is known.
func All() []Client {
	inHome := func(path string) func(Places) string {
		return func(p Places) string { return under(p.Home(), path) }
	}
	inApplications := func(path string) func(Places) string {
		return func(p Places) string { return under(p.applications(), path) }
	}
	return []Client{
		{
			ID: ClaudeCode, Name: "Claude Code", servers: "mcpServers", projectFile: ".mcp.json",
			userFile: func(p Places) string { return under(cmp.Or(p.folder("CLAUDE_CONFIG_DIR"), p.Home()), ".claude.json") },
		},
		{ID: VSCode, Name: "VS Code", servers: "servers", typed: true, projectFile: ".vscode/mcp.json", userFile: inApplications("Code/User/mcp.json")},
		{ID: "cursor", Name: "Cursor", servers: "mcpServers", projectFile: ".cursor/mcp.json", userFile: inHome(".cursor/mcp.json")},
		{ID: "windsurf", Name: "Windsurf", servers: "mcpServers", userFile: inHome(".codeium/windsurf/mcp_config.json")},
		{ID: "claude-desktop", Name: "Claude Desktop", servers: "mcpServers", userFile: inApplications("Claude/claude_desktop_config.json")},
		{
			ID: "codex", Name: "Codex", servers: "mcp_servers", toml: true, forbidden: ".", projectFile: ".codex/config.toml",
			userFile: func(p Places) string {
				return under(cmp.Or(p.folder("CODEX_HOME"), under(p.Home(), ".codex")), "config.toml")
			},
		},
		{ID: "gemini", Name: "Gemini CLI", servers: "mcpServers", forbidden: "_", projectFile: ".gemini/settings.json", userFile: inHome(".gemini/settings.json")},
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
	return c.userFile(p)
}

// Key returns what the client's file calls the server of that name.
func (c Client) Key(name string) string {
	if c.forbidden == "" {
		return name
	}
	return strings.ReplaceAll(name, c.forbidden, "-")
}
