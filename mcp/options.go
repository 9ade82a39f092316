package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/gate/page"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// Options are what a [Server] is made from. Only Clusters is required.
type Options struct {
	// Clusters holds at least one. With several, calls choose by their names.
	Clusters []ClusterOptions
	// Toolsets are among core, api, mcps, nandi and all. The default is core.
	Toolsets []string
	// Approval is [ApprovalHuman] by default.
	Approval ApprovalMode
	// StateDir holds the history, waiting plans and the freeze. The default is
	// the command's, so that `proxmox-mcp approve` and `freeze` reach this server.
	StateDir string
	// OpenPage shows the link of an approval page to the person. The default opens their browser.
	OpenPage func(link string) error
	// Log is slog.Default() by default.
	Log *slog.Logger

	settings *config.Settings // what only the command can set
}

// ClusterOptions are how to reach a cluster, and what may be done to it.
type ClusterOptions struct {
	// Name is what plans and the history call it.
	Name   string
	Client *proxmoxapi.Client
	// Policy is the rules that no approval lifts. Without a Tier it has safety.Full.
	Policy safety.Policy
	// SSH, if set, allows commands in containers and on nodes. The server closes it.
	SSH *sshexec.Client
	// Secrets, such as the client's token, are masked in every result, log and record.
	Secrets []string
	// Product is what Client talks to. The default is Proxmox VE.
	Product spec.Product
	// Token, as ID=secret, is what the server may hand another of its clusters, to move a guest here.
	Token string
}

// An ApprovalMode says who may approve a plan.
type ApprovalMode = config.Approval

const (
	// ApprovalHuman takes a yes only from a person: in the client's form, on the approval page or in a terminal.
	ApprovalHuman ApprovalMode = config.ApprovalHuman
	// ApprovalAuto lets the assistant pass on the user's yes where the client has no form.
	ApprovalAuto ApprovalMode = config.ApprovalAuto
	// ApprovalConfirm lets it do so in every client.
	ApprovalConfirm ApprovalMode = config.ApprovalConfirm
	// ApprovalOff runs every plan that the policy allows, unasked.
	ApprovalOff ApprovalMode = config.ApprovalOff
)

// withDefaults fills what was left out, and refuses what cannot work.
func (o Options) withDefaults() (Options, error) {
	if len(o.Clusters) == 0 || slices.ContainsFunc(o.Clusters, func(c ClusterOptions) bool { return c.Client == nil || c.Name == "" }) {
		return o, errors.New("mcp.Options needs at least one cluster, each with a Name and a Client")
	}
	names := lo.Map(o.Clusters, func(c ClusterOptions, _ int) string { name, _ := config.ParseInstanceName(c.Name); return name })
	if len(names) > 1 && len(lo.Uniq(lo.Compact(names))) < len(names) {
		return o, errors.New("each of several clusters needs a Name of its own, of letters, digits, dots, dashes and underscores")
	}
	if o.Approval = cmp.Or(o.Approval, ApprovalHuman); !slices.Contains([]ApprovalMode{ApprovalHuman, ApprovalAuto, ApprovalConfirm, ApprovalOff}, o.Approval) {
		return o, fmt.Errorf("%q is not an ApprovalMode: use one of the constants", o.Approval)
	}
	o.Log, o.Clusters = cmp.Or(o.Log, slog.Default()), lo.Map(o.Clusters, ClusterOptions.withDefaults)
	if o.settings != nil {
		return o, nil
	}
	o.StateDir = cmp.Or(o.StateDir, config.Sources{Lookup: os.LookupEnv}.DefaultStateDir())
	all := lo.Map(o.Clusters, func(c ClusterOptions, _ int) config.Settings {
		return config.Settings{
			Connection: config.Connection{Service: config.ServiceOf(c.Product)}, Jobs: config.Jobs{JobTTLHours: config.Hours(24 * time.Hour)},
			Tools: config.Tools{Toolsets: lo.CoalesceSliceOrEmpty(o.Toolsets, []string{"core"}), Tier: c.Policy.Tier, Categories: c.Policy.Categories},
		}
	})
	o.settings, all[0].Others = &all[0], all[1:]
	if o.OpenPage == nil {
		o.OpenPage = browser(os.Getenv("BROWSER"))
	}
	return o, nil
}

func (c ClusterOptions) withDefaults(int) ClusterOptions {
	if c.SSH == nil {
		c.SSH = lo.Must(sshexec.New(sshexec.Config{}))
	}
	_, secret, _ := strings.Cut(c.Token, "=")
	c.Policy.Tier, c.Secrets = cmp.Or(c.Policy.Tier, safety.Full), lo.Compact(append(slices.Clone(c.Secrets), secret))
	return c
}

func browser(command string) func(link string) error {
	return page.Opener(command, os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "")
}

// FromSettings is [New] for the proxmox-mcp command. It returns every mistake in the settings.
func FromSettings(settings config.Settings, log *slog.Logger) (*Server, error) {
	opts := Options{Approval: settings.ApprovalMode(), StateDir: settings.StateDir, OpenPage: settings.Hooks.OpenPage, Log: log, settings: &settings}
	var err error
	for _, one := range settings.All() {
		c, mistakes := clusterFrom(one)
		if len(settings.Others) > 0 {
			c.Name = one.InstanceName()
		}
		opts.Clusters, err = append(opts.Clusters, c), errors.Join(mistakes, err)
	}
	if err != nil {
		_, toolsErr := selectTools(settings.Offered())
		return nil, errors.Join(err, toolsErr)
	}
	if opts.OpenPage == nil && !settings.HTTP.Enabled() { // over HTTP the person is at another machine
		opts.OpenPage = browser(settings.Browser)
	}
	server, err := New(opts)
	if err == nil {
		warnAbout(settings, log)
	}
	return server, err
}

func clusterFrom(settings config.Settings) (c ClusterOptions, err error) {
	c = ClusterOptions{
		Name: settings.Name(), Policy: settings.Policy(), Product: settings.Service.Product(),
		Secrets: slices.Concat(settings.Secrets(), []string{settings.SSH.Password}, settings.HTTP.Secrets()),
	}
	if settings.Password == "" {
		c.Token = settings.Token().ID() + "=" + settings.TokenValue
	}
	if c.Client, err = settings.Client(); err == nil {
		c.SSH, err = settings.Shell(c.Client) // it starts from the connection's host, so that must be sound
	}
	return c, err
}

func warnAbout(settings config.Settings, log *slog.Logger) {
	for _, warning := range settings.Warnings {
		log.Warn(warning)
	}
	if settings.SkipApproval {
		log.Warn("PROXMOX_DANGEROUSLY_ALLOW_DESTRUCTIVE is on: nothing asks for approval")
	}
	for _, one := range settings.All() {
		if !one.VerifySSL && one.Fingerprint == "" && one.CAFile == "" {
			log.Warn("the certificate of Proxmox is not checked: set PROXMOX_TLS_FINGERPRINT instead", "host", one.Host)
		}
	}
	if settings.StateDir == "" {
		log.Warn("there is no home folder, so the history is kept in memory only, and freeze and approve cannot reach this server: set PROXMOX_MCP_STATE_DIR")
	}
}
