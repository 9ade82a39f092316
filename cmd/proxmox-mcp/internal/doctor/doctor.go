// Package doctor finds what stands between the settings and a working assistant.
// It changes nothing in the cluster.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/cmd/proxmox-mcp/internal/clients"
	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/internal/roles"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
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
	alias    string // the cluster's name, where there are several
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

// plainNames are shown for the checks whose own names are those of nandi-proxmox-mcp. Either is taken.
var plainNames = map[string]string{"cts": "containers", "remote-op": "ssh", "mcp-config": "clients"}

func shownName(check string) string { return cmp.Or(plainNames[check], check) }

// The checks that every product has, and those of them that all clusters share.
var (
	forAnyProduct = []string{"config", "dns", "tls", "login", "version", "privileges", "state", "mcp-config"}
	forAllAtOnce  = []string{"state", "mcp-config"}
)

func one(run func(*exam, context.Context) Finding) func(*exam, context.Context) []Finding {
	return func(e *exam, ctx context.Context) []Finding {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		return []Finding{run(e, ctx)}
	}
}

// Names lists the checks.
func Names() []string {
	return lo.Map(checks, func(c check, _ int) string { return shownName(c.name) })
}

func chosen(asked []string) ([]string, error) {
	var names []string
	for _, name := range asked {
		name = strings.ToLower(strings.TrimSpace(name))
		if c, found := lo.Find(checks, func(c check) bool { return name == c.name || name == shownName(c.name) }); found {
			names = append(names, c.name)
		} else if name != "" {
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
	report = Report{Version: 1, OK: true}
	names, seen := clustersOf(options.Sources), map[string]bool{}
	for _, name := range names {
		e := &exam{Options: options, alias: lo.Ternary(len(names) > 1, name, "")}
		if e.alias != "" {
			e.Sources.Instance = name
		}
		e.load()
		err = e.run(ctx, func(f Finding) {
			if key := f.Cluster + f.Check + f.Detail; !seen[key] {
				seen[key] = true
				report.Findings, report.OK = append(report.Findings, f), report.OK && f.Status != Red
				e.Found(f)
			}
		})
		if err != nil {
			break
		}
	}
	return report, err
}

// clustersOf returns the names of the clusters that the settings choose, and of all where they leave that open.
func clustersOf(sources config.Sources) []string {
	settings, err := sources.Load()
	if errors.Is(err, config.ErrSeveralInstances) {
		sources.Clusters = "all"
		settings, _ = sources.Load()
	}
	return lo.Map(settings.All(), func(one config.Settings, _ int) string { return one.InstanceName() })
}

func (e *exam) run(ctx context.Context, found func(Finding)) error {
	wanted := func(name string) bool { return len(e.Checks) == 0 || slices.Contains(e.Checks, name) }
	needed := map[string]bool{}
	for _, c := range slices.Backward(checks) {
		needed[c.needs] = needed[c.needs] || needed[c.name] || wanted(c.name)
	}

	var secrets []string
	for _, s := range append(lo.FlatMap(e.launches, func(l launch, _ int) []config.Settings { return l.settings.All() }), e.settings) {
		secrets = append(append(secrets, s.Secrets()...), s.SSH.Password)
	}
	blockedBy := map[string]string{}
	for _, c := range checks {
		if !wanted(c.name) && !needed[c.name] || e.settings.Service.Product() != spec.PVE && !slices.Contains(forAnyProduct, c.name) {
			continue
		}
		var findings []Finding
		if cause := blockedBy[c.needs]; cause != "" {
			blockedBy[c.name], findings = cause, []Finding{skip("%s is red", shownName(cause))}
		} else if findings = c.run(e, ctx); !slices.ContainsFunc(findings, func(f Finding) bool { return f.Status == Green }) {
			blockedBy[c.name] = c.name
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		for _, f := range findings {
			if f.Check = c.name; f.Status == Red || wanted(c.name) {
				f.Cluster = lo.Ternary(slices.Contains(forAllAtOnce, c.name), "", e.alias)
				found(f.cleaned(secrets))
			}
		}
	}
	return nil
}
