package doctor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/cmd/proxmox-mcp/internal/clients"
	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/mcp"
)

// A launch is the server that a client's entry would start.
type launch struct {
	clients.Entry
	file     clients.File
	settings config.Settings
	mistakes error
	asks     bool // the client fills in a value that only it knows
}

func (l launch) String() string {
	return fmt.Sprintf("%s's entry %q in %s", l.file.Client.Name, l.Name, l.file.Path)
}

// load reads the settings and the clients' files. An entry may narrow the
// instance's tier, and proxmox-mcps kept everything there, so an entry's settings are
// examined where they are what the assistant really runs with.
func (e *exam) load() {
	e.settings, e.mistakes = e.Sources.Load()
	e.settings.Others = nil
	e.origin = e.settings.Origin.String()
	instance := e.settings.Origin.Instance
	known := e.Clients
	if len(known) == 0 {
		known = clients.All()
	}
	e.files = clients.Find(clients.Places{Project: e.Sources.Dir, OS: runtime.GOOS, Lookup: e.Sources.Lookup}, known)
	for _, file := range e.files {
		for _, entry := range file.Entries {
			l := launch{Entry: entry, file: file}
			if !entry.IsProxmox() || entry.Command == "" {
				continue
			}
			l.load(e.Sources)
			if instance == nil || l.serves(instance) || slices.ContainsFunc(file.Serving(instance.Name, instance.Path), func(s clients.Entry) bool { return s.Name == l.Name }) {
				e.launches = append(e.launches, l)
			}
		}
	}

	_, tierGiven := e.Sources.Lookup("PVE_ACCESS_TIER")
	unconfigured := e.settings.Host == "" && e.mistakes == nil
	var widest *launch
	for i, l := range e.launches {
		stands := unconfigured && l.settings.Host != "" || instance != nil && !tierGiven && l.serves(instance)
		if stands && l.mistakes == nil && !l.asks && (widest == nil || l.settingsFor(instance).Tier > widest.settingsFor(instance).Tier) {
			widest = &e.launches[i]
		}
	}
	if widest != nil {
		e.settings, e.mistakes = widest.settingsFor(instance), nil
		e.origin = e.settings.Origin.String() + ", as given by " + widest.String()
	}
	e.settings.Hooks = e.Hooks
}

func (l launch) serves(instance *config.InstanceFile) bool {
	return filepath.Clean(lo.FromPtr(l.settingsFor(instance).Origin.Instance).Path) == filepath.Clean(instance.Path)
}

// settingsFor returns the entry's settings for one of its clusters, or else for its first.
func (l launch) settingsFor(instance *config.InstanceFile) config.Settings {
	one := lo.FindOrElse(l.settings.Others, l.settings, func(s config.Settings) bool { return lo.FromPtr(s.Origin.Instance) == lo.FromPtr(instance) })
	one.Others = nil
	return one
}

var placeholder = lazy.Regexp(`\$\{(env:|input:)?([\w.-]+)(?::-([^}]*))?\}`)

// load does what the client and then the server would, short of running anything.
func (l *launch) load(here config.Sources) {
	expand := func(text string) string {
		return placeholder().ReplaceAllStringFunc(text, func(whole string) string {
			part := placeholder().FindStringSubmatch(whole)
			value, _ := here.Lookup(part[2])
			l.asks = l.asks || part[1] == "input:"
			if l.file.Client.ID != clients.ClaudeCode { // which knows variables only
				value = cmp.Or(map[string]string{"workspaceFolder": here.Dir, "userHome": here.Home()}[part[2]], value)
			}
			return cmp.Or(value, part[3], whole)
		})
	}
	env := map[string]string{}
	for name, value := range l.Env {
		env[name] = expand(value)
	}
	l.Command = expand(l.Command)
	flag := func(name string) string {
		for i, arg := range l.Args {
			if value, ok := strings.CutPrefix(arg, name+"="); ok {
				return expand(value)
			} else if arg == name && i+1 < len(l.Args) {
				return expand(l.Args[i+1])
			}
		}
		return ""
	}
	sources := config.Sources{Dir: here.Dir, EnvFile: flag("--env-file"), Instance: flag("--name"), Clusters: flag("--clusters"), Lookup: func(name string) (string, bool) {
		if value, ok := env[name]; ok {
			return value, true
		}
		return here.Lookup(name)
	}}
	l.settings, l.mistakes = sources.Load()
	if !slices.Contains(l.Args, "--demo") {
		l.mistakes = starts(l.settings, l.mistakes)
	}
}

func (e *exam) clients(context.Context) []Finding {
	var findings []Finding
	for _, file := range e.files {
		switch {
		case file.Err == nil:
		case file.Scope == clients.Project || len(e.Clients) > 0 || slices.ContainsFunc(file.Entries, clients.Entry.IsProxmox):
			findings = append(findings, red("Correct the file, which the client cannot read either. Then run `proxmox-mcp setup` if it lacks the entry.", "%s: %v", file.Path, file.Err))
		default:
			findings = append(findings, skip("%s cannot be read: %v", file.Path, file.Err))
		}
	}
	for _, l := range e.launches {
		if l.file.Err == nil {
			findings = append(findings, e.entry(l))
		}
		if path := clients.PermissionsPath(clients.Places{Project: l.file.Project, OS: runtime.GOOS, Lookup: e.Sources.Lookup}, l.file.Scope); l.file.Client.ID == clients.ClaudeCode {
			text, _ := os.ReadFile(path) // it need not exist
			if _, _, err := clients.MergeAskRules(text, nil); err != nil {
				findings = append(findings, red("Correct the file, or its permission rules do not count.", "%s: %v", path, err))
			}
		}
	}
	for _, client := range e.Clients {
		if !slices.ContainsFunc(e.launches, func(l launch) bool { return l.file.Client.ID == client.ID }) {
			findings = append(findings, red("Run "+e.setupFor(client)+".", "%s has no entry for this server", client.Name))
		}
	}
	switch {
	case len(findings) > 0:
		return findings
	case e.settings.Origin.Instance != nil || slices.Contains(e.Checks, "mcp-config"):
		return []Finding{red("Run `proxmox-mcp setup`, or run doctor in the project that has the entry. For a client that setup does not know, see its --print-config.",
			"no client has an entry for %s", cmp.Or(e.alias, "this server"))}
	}
	return []Finding{skip("no client has an entry for this server. `proxmox-mcp setup` writes one")}
}

func (e *exam) setupFor(client clients.Client) string {
	command := "`proxmox-mcp setup --clients " + client.ID
	if instance := e.settings.Origin.Instance; instance != nil {
		command += " --name " + instance.Name
	}
	return command + "`"
}

func (e *exam) entry(l launch) Finding {
	again := "run " + e.setupFor(l.file.Client) + " again."
	switch {
	case !e.canRun(l.Command):
		return red("Give the whole path of proxmox-mcp as its command, or "+again, "%s starts %s, which is not a program here", l, l.Command)
	case l.asks:
		return green("%s starts %s", l, l.Command).note("The client asks for some of its values, so they were not checked.")
	case l.mistakes != nil:
		return red("Correct each of those in the entry, or "+again, "%s does not load:\n%v", l, l.mistakes)
	}
	f := green("%s loads, with the tier %s", l, l.settings.Offered().Tier)
	tools, _ := mcp.Tools(l.settings.Offered()) // it loads
	for _, note := range lo.Compact([]string{l.file.Client.Crowded(len(tools)), l.file.Client.Advice}) {
		f = f.note("%s", note)
	}
	if runner := strings.TrimSuffix(filepath.Base(l.Command), ".cmd"); runner == "npx" || runner == "node" {
		f = f.note("It starts a Node.js server, not this one. To switch, %s", again)
	}
	return f
}

// canRun looks for a command as a client in the project's folder would.
func (e *exam) canRun(command string) bool {
	folders := []string{e.Sources.Dir}
	if filepath.IsAbs(command) {
		folders = []string{""}
	} else if filepath.Base(command) == command {
		path, _ := e.Sources.Lookup("PATH")
		folders = filepath.SplitList(path)
	}
	return slices.ContainsFunc(folders, func(folder string) bool {
		_, err := exec.LookPath(filepath.Join(folder, command))
		return err == nil
	})
}
