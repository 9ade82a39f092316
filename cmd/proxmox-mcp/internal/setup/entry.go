package setup

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/cmd/proxmox-mcp/internal/clients"
	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
)

const (
	tierVariable     = "PVE_ACCESS_TIER"
	toolsetsVariable = "PROXMOX_MCP_TOOLSETS"
	modeVariable     = "PVE_MODULE_MODE"
	approvalVariable = "PROXMOX_MCP_APPROVAL"
)

// Most clients take the shape of its entries.
var claudeCode = clients.All()[0]

// inherited is what the server needs of the user's session: for the approval page, SSH, a proxy and its own folders.
var inherited = []string{
	"BROWSER", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "SSH_AUTH_SOCK",
	"HTTPS_PROXY", "NO_PROXY", "PROXMOX_HEADERS", "XDG_STATE_HOME",
}

// entryFor returns a client's entry. It leaves what an earlier one says, unless that was chosen anew.
func (s *session) entryFor(c clients.Client) clients.Entry {
	earlier, has := s.earlier[c.ID]
	env := lo.OmitByValues(map[string]string{
		tierVariable: s.tier.String(), toolsetsVariable: strings.Join(s.toolsets, ","), modeVariable: string(s.mode), approvalVariable: string(s.approval),
	}, []string{""})
	for variable, flag := range map[string]string{
		tierVariable: s.flags.Tier, toolsetsVariable: s.flags.Toolsets, modeVariable: s.flags.ModuleMode, approvalVariable: s.flags.Approval,
	} {
		optional := variable == modeVariable || variable == approvalVariable
		if has && flag == "" && (optional || earlier.Env[variable] != "") {
			delete(env, variable)
		}
	}
	switch {
	case len(earlier.Clusters()) > 1:
		delete(env, tierVariable) // it binds the other clusters too
	case !s.isOwn() || earlier.Env[clients.InstanceVariable] != "":
		env[clients.InstanceVariable] = s.file.Path
	default:
		env[clients.ClustersVariable] = s.name
	}
	return s.launching(c, s.name, env)
}

// launching returns an entry that starts this program, with what the client would keep from it.
func (s *session) launching(c clients.Client, name string, env map[string]string) clients.Entry {
	if folder, _ := s.Sources.Lookup("XDG_CONFIG_HOME"); folder != "" && s.isOwn() && s.Sources.InstanceDir() != filepath.Join(s.Places.Home(), ".config", "proxmox-mcp", "instances") {
		env["XDG_CONFIG_HOME"] = folder
	}
	for _, variable := range []string{"SSH_AUTH_SOCK", "XAUTHORITY"} {
		if value, _ := s.Sources.Lookup(variable); value != "" && c.ID == clients.Gemini {
			env[variable] = "${" + variable + "}"
		}
	}
	return clients.Entry{Name: name, Command: s.Program, Args: []string{"run"}, Env: env, Inherits: inherited}
}

// PrintConfig prints the entry that setup would write, for Claude Code unless
// clients are named. It contacts nothing. Where each belongs goes to notes.
func PrintConfig(m Machine, flags Options, notes io.Writer) (err error) {
	s := &session{Machine: m, flags: flags}
	if s.choices, err = flags.choices(); err != nil {
		return err
	}
	if s.file, err = s.Sources.FindInstance(s.name); err != nil {
		if s.file, err = s.Sources.InstanceFile(config.SuggestInstanceName(s.name)); err != nil {
			return err
		}
	}
	if s.name = s.file.Name; flags.Clients == "" || len(s.clients) == 0 {
		s.clients = []clients.Client{claudeCode}
	}
	for _, c := range s.clients {
		fmt.Fprintf(notes, "For %s, in %s:\n", c.Name, s.shown(c.Path(s.Places, s.scope)))
		fmt.Fprint(s.Out, c.Snippet(s.entryFor(c)))
	}
	return nil
}
