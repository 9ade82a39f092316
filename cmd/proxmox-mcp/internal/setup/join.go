package setup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/cmd/proxmox-mcp/internal/clients"
	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// A placed entry is one of a client's, with the file that holds it.
type placed struct {
	clients.Entry
	file clients.File
}

// otherEntries returns the Proxmox entries that the cluster could be added to.
func (s *session) otherEntries() (found []placed) {
	for _, file := range clients.Find(s.Places, lo.Ternary(s.flags.Clients == "", clients.All(), s.clients)) {
		for _, entry := range file.Entries {
			if entry.IsProxmox() && !slices.Contains(entry.Args, "--demo") && (s.flags.Scope == "" || file.Scope == s.scope) {
				found = append(found, placed{entry, file})
			}
		}
	}
	return found
}

// chooseEntry offers to add a new cluster to an entry. That is never the default, since it widens what the entry reaches.
func (s *session) chooseEntry(ctx context.Context) error {
	other, found := lo.Find(s.otherEntries(), func(e placed) bool {
		_, err := s.joined(e)
		return e.Name != e.file.Client.Key(s.name) && err == nil
	})
	if !found || s.kept || s.flags.AddTo != "" {
		return nil
	}
	if !s.wizard {
		s.say("      --add-to %s would serve it from that entry, with one list of tools for both.", other.Name)
		return nil
	}
	s.heading("Entry")
	s.say("One entry can serve several clusters, with one list of tools for all.")
	yes, err := s.agree(ctx, fmt.Sprintf("Add %s to the entry %s, in place of one of its own?", s.name, other.Name), false)
	s.flags.AddTo = lo.Ternary(yes, other.Name, "")
	return err
}

// joinEdits add the cluster to the entry of --add-to, in every client that has it.
func (s *session) joinEdits() (edits []edit, err error) {
	all := s.otherEntries()
	var having []clients.Client
	for _, e := range all {
		if !strings.EqualFold(e.Name, e.file.Client.Key(config.Tidy(s.flags.AddTo))) {
			continue
		}
		entry, err := s.joined(e)
		if err != nil {
			return nil, fmt.Errorf("--add-to: the entry %s in %s %w", e.Name, s.shown(e.file.Path), err)
		}
		having = append(having, e.file.Client)
		edits = append(edits, edit{e.file.Client.Name, e.file.Path, func(text []byte) ([]byte, error) { return e.file.Client.Merge(text, entry) }})
	}
	if len(edits) == 0 {
		names := lo.Uniq(lo.Map(all, func(e placed, _ int) string { return e.Name }))
		return nil, fmt.Errorf("--add-to: no client has a Proxmox entry named %q here. There are: %s", s.flags.AddTo, cmp.Or(strings.Join(names, ", "), "none"))
	}
	s.clients = lo.Filter(clients.All(), func(c clients.Client, _ int) bool {
		return slices.ContainsFunc(having, func(other clients.Client) bool { return other.ID == c.ID })
	})
	return edits, nil
}

// joined returns the entry with this cluster among its own.
func (s *session) joined(e placed) (clients.Entry, error) {
	if flag, found := lo.Find(e.Args, func(arg string) bool { return strings.HasPrefix(arg, "--") }); found {
		return e.Entry, fmt.Errorf("has the flag %s: remove it, and name its cluster in %s", flag, clients.ClustersVariable)
	}
	// What it serves, whatever this shell has set, and with each cluster's own tier.
	own := lo.OmitByKeys(e.Env, []string{tierVariable})
	settings, err := config.Sources{Dir: e.file.Project, Lookup: func(name string) (string, bool) {
		if !lo.HasKey(own, name) && slices.Contains([]string{"HOME", "USERPROFILE", "APPDATA", "XDG_CONFIG_HOME"}, name) {
			return s.Sources.Lookup(name)
		}
		return own[name], lo.HasKey(own, name)
	}}.Load()
	if settings.Origin.Instance == nil {
		return e.Entry, fmt.Errorf("has no stored cluster: store its connection first, with proxmox-mcp setup --name %s", e.Name)
	} else if err != nil {
		return e.Entry, fmt.Errorf("does not load: %w", err)
	}
	env := map[string]string{}
	if !slices.Contains(e.Clusters(), "all") {
		names := lo.Map(settings.All(), func(one config.Settings, _ int) string { return one.InstanceName() })
		env[clients.ClustersVariable] = strings.Join(lo.Union(names, []string{s.name}), ",")
	}
	if toolsets := toolsetsOf(e.Entry); !lo.Some(strings.Split(strings.ReplaceAll(toolsets, " ", ""), ","), []string{"core", "api", "all"}) {
		env[toolsetsVariable] = toolsets + ",core" // the others reach only the first cluster
	}
	// The entry's tier binds every cluster. It is raised only if it narrows none, so that no other gains by it.
	var tier safety.Tier
	if tier.UnmarshalText([]byte(e.Env[tierVariable])) == nil && tier < s.tier &&
		!slices.ContainsFunc(settings.All(), func(one config.Settings) bool { return one.Tier > tier && one.InstanceName() != s.name }) {
		env[tierVariable] = s.tier.String()
	}
	return s.launching(e.file.Client, e.Name, env), nil
}
