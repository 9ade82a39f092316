package setup

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/cmd/proxmox-mcp/internal/clients"
	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/mcp"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// nandi-proxmox-mcp wrote no rule for these. The server's own approval still holds them.
var ungatedInNandi = []string{
	"pve_create_api_token", "pve_create_cluster_firewall_rule", "pve_create_guest_firewall_rule",
	"pve_create_network", "pve_create_storage", "pve_create_user",
}

// askRules covers every tier and module mode, so that raising one later opens no gap.
func askRules(server string, toolsets []string) ([]string, error) {
	tools, err := mcp.Tools(config.Tools{Toolsets: toolsets, Tier: safety.Full, ModuleMode: config.ModuleAdvanced})
	var rules []string
	for _, tool := range tools {
		if tool.AlwaysAsks && !slices.Contains(ungatedInNandi, tool.Name) || tool.Name == "plan_apply" {
			rules = append(rules, clients.Rule(server, tool.Name))
		}
	}
	return rules, err
}

// toolsetsOf returns the toolsets that a server started by this entry offers.
func toolsetsOf(entry clients.Entry) string {
	command := strings.Join(append([]string{entry.Command}, entry.Args...), " ")
	switch named := config.Tidy(entry.Env[toolsetsVariable]); {
	case named != "":
		return named
	case strings.Contains(command, "proxmox-mcps"):
		return "mcps"
	case strings.Contains(command, "nandi-proxmox-mcp") || entry.Env[clients.InstanceVariable] != "" && len(entry.Clusters()) == 0:
		return "nandi"
	}
	return "core"
}

// A server is one that Claude Code knows, or may come to know, by a name.
type server struct {
	name     string
	scope    config.Scope
	project  string
	toolsets string // "" if it has no entry
}

// servers returns Claude Code's Proxmox entries, and the instances of nandi-proxmox-mcp that have none.
func (m Machine) servers() ([]server, error) {
	instances, err := m.Sources.Instances()
	var servers []server
	for _, file := range clients.Find(m.Places, []clients.Client{claudeCode}) {
		if file.Err != nil {
			m.warn("%s is passed over: %v", m.shown(file.Path), file.Err)
		}
		for _, entry := range file.Entries {
			if entry.IsProxmox() {
				servers = append(servers, server{entry.Name, file.Scope, file.Project, toolsetsOf(entry)})
			}
		}
	}
	for _, instance := range instances {
		switch i := slices.IndexFunc(servers, func(s server) bool { return s.name == instance.Name }); {
		case filepath.Base(filepath.Dir(instance.Path)) != config.NandiFolder:
		case i < 0:
			servers = append(servers, server{name: instance.Name, scope: instance.Scope, toolsets: "nandi"})
		case instance.Scope == config.ScopeUser:
			servers[i].scope = instance.Scope // any project may use it
		}
	}
	return servers, err
}

// Harden makes Claude Code ask before each tool that always needs approval, for the server that the
// flags name, or of every one. Of the flags it reads Name, Scope and Toolsets.
func Harden(m Machine, flags Options) error {
	name := config.Tidy(flags.Name)
	flags.Name = "" // an entry written by hand may bear any
	chosen, err := flags.choices()
	if err != nil {
		return err
	}
	servers, err := m.servers()
	if err != nil {
		return err
	}
	if name != "" {
		if servers = slices.DeleteFunc(servers, func(s server) bool { return !strings.EqualFold(s.name, name) }); len(servers) == 0 {
			servers = []server{{name: name, scope: chosen.scope}}
		}
	}
	if len(servers) == 0 {
		m.say("No Proxmox server is set up here. Run proxmox-mcp setup, or give --name for one that you added by hand.")
	}
	var failures []error
	for _, s := range servers {
		if flags.Scope != "" {
			s.scope = chosen.scope
		}
		if s.toolsets = cmp.Or(flags.Toolsets, s.toolsets, m.Sources.Toolset); s.toolsets == "" {
			failures = append(failures, fmt.Errorf("there is no entry named %s in Claude Code here, so its tools are unknown: check the name, or give --toolsets", s.name))
		} else if err := m.harden(s); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", s.name, err))
		}
	}
	return errors.Join(failures...)
}

func (m Machine) harden(s server) error {
	toolsets, err := ParseToolsets(s.toolsets)
	if err != nil {
		return err
	}
	rules, err := askRules(s.name, toolsets)
	if err != nil {
		return err
	}
	var added int
	m.Places.Project = cmp.Or(s.project, m.Places.Project)
	e := m.rulesEdit(s.scope, rules, &added)
	if err := m.rehearse(e); err != nil {
		return err
	}
	var files batch
	if _, err := files.edit(e.path, m.modeOf(e.path), e.change); err != nil {
		return files.abandon(err)
	}
	m.good("%s: Claude Code asks before %s of %s (%d new, in %s)", s.name, count(len(rules), "tool"), s.toolsets, added, m.shown(e.path))
	return nil
}

// rulesEdit notes in added how many of the rules the file lacked.
func (m Machine) rulesEdit(scope config.Scope, rules []string, added *int) edit {
	return edit{"Claude Code's ask rules", clients.PermissionsPath(m.Places, scope), func(text []byte) (merged []byte, err error) {
		merged, *added, err = clients.MergeAskRules(text, rules)
		return merged, err
	}}
}
