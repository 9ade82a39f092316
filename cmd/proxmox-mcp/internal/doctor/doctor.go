// Package doctor finds what stands between the settings and a working assistant.
// It changes nothing in the cluster.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/cmd/proxmox-mcp/internal/clients"
	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/internal/roles"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// patience bounds one look at one host.
const patience = 20 * time.Second

// Options say what to examine.
type Options struct {
	Sources   config.Sources
	Hooks     config.Hooks
	Checks    []string         // all if empty
	Clients   []clients.Client // that must have an entry; if empty, any will do
	Container int64            // to run a command in, or 0
	Found     func(Finding)    // called as each is made, since a dead host takes a while
}

// An exam is one run. Each check leaves in it what later ones need.
type exam struct {
	Options
	settings config.Settings
	mistakes error  // in the settings
	origin   string // of the settings
	files    []clients.File
	launches []launch

	hosts   []string // those of the settings that have passed so far
	api     *proxmoxapi.Client
	release roles.Release
}

type check struct {
	name  string
	needs string // an earlier check, which must have a green finding
	run   func(*exam, context.Context) []Finding
}

var checks = []check{
	{"config", "", one((*exam).config)},
	{"dns", "config", (*exam).dns},
	{"tls", "dns", (*exam).tls},
	{"login", "tls", one((*exam).login)},
	{"version", "login", one((*exam).version)},
	{"privileges", "version", one((*exam).privileges)},
	{"nodes", "login", one((*exam).nodes)},
	{"vms", "privileges", guests("qemu", "VMs")},
	{"cts", "privileges", guests("lxc", "containers")},
	{"protect", "login", one((*exam).protect)},
	{"node-status", "privileges", (*exam).nodeStatus},
	{"state", "", one((*exam).state)},
	{"remote-op", "login", (*exam).ssh},
	{"mcp-config", "", (*exam).clients},
}

var otherNames = map[string]string{"ssh": "remote-op", "clients": "mcp-config"}

func one(run func(*exam, context.Context) Finding) func(*exam, context.Context) []Finding {
	return func(e *exam, ctx context.Context) []Finding {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		return []Finding{run(e, ctx)}
	}
}

// Names lists the checks.
func Names() []string {
	names := make([]string, len(checks))
	for i, c := range checks {
		names[i] = c.name
	}
	return names
}

func chosen(asked []string) ([]string, error) {
	var names []string
	for _, name := range asked {
		name = strings.ToLower(strings.TrimSpace(name))
		switch {
		case otherNames[name] != "":
			names = append(names, otherNames[name])
		case slices.Contains(Names(), name):
			names = append(names, name)
		case name != "":
			return nil, fmt.Errorf("--check: %q is not a check: use any of %s", name, strings.Join(Names(), ", "))
		}
	}
	return names, nil
}

// Run makes the chosen checks, and those that they need. The latter are reported only if red.
func Run(ctx context.Context, options Options) (report Report, err error) {
	if options.Checks, err = chosen(options.Checks); err != nil {
		return Report{}, err
	}
	e := &exam{Options: options}
	e.load()
	wanted := func(name string) bool { return len(e.Checks) == 0 || slices.Contains(e.Checks, name) }
	needed := map[string]bool{}
	for _, c := range slices.Backward(checks) {
		needed[c.needs] = needed[c.needs] || needed[c.name] || wanted(c.name)
	}

	report = Report{Version: 1, OK: true}
	secrets := append(e.settings.Secrets(), e.settings.SSH.Password)
	for _, l := range e.launches {
		secrets = append(append(secrets, l.settings.Secrets()...), l.settings.SSH.Password)
	}
	blockedBy := map[string]string{}
	for _, c := range checks {
		if !wanted(c.name) && !needed[c.name] {
			continue
		}
		var findings []Finding
		if cause := blockedBy[c.needs]; cause != "" {
			blockedBy[c.name], findings = cause, []Finding{skip("%s is red", cause)}
		} else if findings = c.run(e, ctx); !slices.ContainsFunc(findings, func(f Finding) bool { return f.Status == Green }) {
			blockedBy[c.name] = c.name
		}
		if ctx.Err() != nil {
			return report, ctx.Err()
		}
		for _, f := range findings {
			if f.Check = c.name; f.Status == Red || wanted(c.name) {
				f = f.cleaned(secrets)
				report.Findings, report.OK = append(report.Findings, f), report.OK && f.Status != Red
				e.Found(f)
			}
		}
	}
	return report, nil
}
