package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/gate/page"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// Options are what a [Server] is made from. Only Clusters is required.
type Options struct {
	// Clusters holds exactly one.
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
	if len(o.Clusters) != 1 || o.Clusters[0].Client == nil || o.Clusters[0].Name == "" {
		return o, errors.New("mcp.Options needs exactly one cluster, with a Name and a Client")
	}
	if o.Approval = cmp.Or(o.Approval, ApprovalHuman); !slices.Contains([]ApprovalMode{ApprovalHuman, ApprovalAuto, ApprovalConfirm, ApprovalOff}, o.Approval) {
		return o, fmt.Errorf("%q is not an ApprovalMode: use one of the constants", o.Approval)
	}
	c := o.Clusters[0]
	c.Policy.Tier, o.Log = cmp.Or(c.Policy.Tier, safety.Full), cmp.Or(o.Log, slog.Default())
	if c.SSH == nil {
		c.SSH = lo.Must(sshexec.New(sshexec.Config{}))
	}
	if o.Clusters = []ClusterOptions{c}; o.settings != nil {
		return o, nil
	}
	o.StateDir = cmp.Or(o.StateDir, config.Sources{Lookup: os.LookupEnv}.DefaultStateDir())
	o.settings = &config.Settings{Jobs: config.Jobs{JobTTLHours: config.Hours(24 * time.Hour)}}
	o.settings.Tools = config.Tools{Toolsets: lo.CoalesceSliceOrEmpty(o.Toolsets, []string{"core"}), Tier: c.Policy.Tier, Categories: c.Policy.Categories}
	if o.OpenPage == nil {
		o.OpenPage = browser(os.Getenv("BROWSER"))
	}
	return o, nil
}

func browser(command string) func(link string) error {
	return page.Opener(command, os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "")
}

// FromSettings is [New] for the proxmox-mcp command. It returns every mistake in the settings.
func FromSettings(settings config.Settings, log *slog.Logger) (*Server, error) {
	client, err := settings.Client()
	if err != nil {
		_, toolsErr := selectTools(settings.Tools)
		return nil, errors.Join(err, toolsErr)
	}
	shell, err := settings.Shell(client) // it starts from the connection's host, so that must be sound
	if err != nil {
		return nil, err
	}
	opts := Options{
		Clusters: []ClusterOptions{{
			Name: settings.Name(), Client: client, Policy: settings.Policy(), SSH: shell,
			Secrets: slices.Concat(settings.Secrets(), []string{settings.SSH.Password}, settings.HTTP.Secrets()),
		}},
		Approval: settings.ApprovalMode(), StateDir: settings.StateDir, OpenPage: settings.Hooks.OpenPage, Log: log, settings: &settings,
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

func warnAbout(settings config.Settings, log *slog.Logger) {
	for _, warning := range settings.Warnings {
		log.Warn(warning)
	}
	if settings.SkipApproval {
		log.Warn("PROXMOX_DANGEROUSLY_ALLOW_DESTRUCTIVE is on: nothing asks for approval")
	}
	if !settings.VerifySSL && settings.Fingerprint == "" && settings.CAFile == "" {
		log.Warn("the certificate of Proxmox is not checked: set PROXMOX_TLS_FINGERPRINT instead")
	}
	if settings.StateDir == "" {
		log.Warn("there is no home folder, so the history is kept in memory only, and freeze and approve cannot reach this server: set PROXMOX_MCP_STATE_DIR")
	}
}
