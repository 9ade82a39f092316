package clients

import (
	"cmp"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// PermissionsPath returns Claude Code's settings file, or "" if that needs a
// home folder and there is none.
func PermissionsPath(p Places, scope Scope) string {
	if scope == Project {
		return under(p.Project, ".claude/settings.json")
	}
	return under(cmp.Or(p.folder("CLAUDE_CONFIG_DIR"), under(p.Home(), ".claude")), "settings.json")
}

// Claude Code replaces these in a tool's full name, so a rule that kept a dot would match nothing.
var notInToolName = lazy.Regexp(`[^\w-]`)

// Rule returns how Claude Code's permissions name a server's tool.
func Rule(server, tool string) string {
	return "mcp__" + notInToolName().ReplaceAllString(server, "_") + "__" + tool
}

// MergeAskRules returns the text of Claude Code's settings with the rules
// under permissions.ask, and how many of them it lacked.
func MergeAskRules(text []byte, rules []string) (merged []byte, added int, err error) {
	doc, err := openJSON(text)
	if err != nil {
		return nil, 0, err
	}
	if err := (Client{Name: "Claude Code", rejects: []liberty{comments}}).check(doc); err != nil {
		return nil, 0, err
	}
	if added, err = doc.extend([]string{"permissions", "ask"}, rules); err != nil {
		return nil, 0, err
	}
	return doc.bytes(), added, nil
}
