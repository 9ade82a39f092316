package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/proxmoxmcp/proxmox-mcp/cmd/proxmox-mcp/internal/clients"
	"github.com/proxmoxmcp/proxmox-mcp/cmd/proxmox-mcp/internal/setup"
)

func (a *App) setupCommand() *cobra.Command {
	var o setup.Options
	var tokenFile string
	var printConfig bool
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Connect your assistants to a cluster",
		Long: "Connect your assistants to a cluster: check the certificate and the token, store them in one private file,\n" +
			"and add the server to each client. It asks in a terminal, unless the flags give the host and the token.\n" +
			"With the --name of a cluster that is set up and no host, it keeps all that the flags do not change.",
		Example: "  proxmox-mcp setup\n" +
			"  proxmox-mcp setup --proxmox-host pve.example.com --token-file token.txt --tls-fingerprint AB:CD:...\n" +
			"  proxmox-mcp setup --name lab --tier full\n" +
			"  proxmox-mcp setup --name prod --add-to lab\n" +
			"  proxmox-mcp setup --name backup --service PBS --add-to lab\n" +
			"  proxmox-mcp setup --name lab --clients codex --print-config",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 { // never repeated, since it may be a secret
				return errors.New("setup takes only flags: see proxmox-mcp setup --help")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.Service == "" {
				o.Service, _ = a.Lookup("PROXMOX_SERVICE")
			}
			machine, err := a.machine()
			if err != nil {
				return err
			}
			if printConfig {
				return setup.PrintConfig(machine, o, a.Err)
			}
			if tokenFile != "" {
				if o.Secret, err = a.readToken(cmd.Context(), tokenFile); err != nil {
					return fmt.Errorf("--token-file: %w", err)
				}
			}
			return setup.Run(cmd.Context(), machine, o)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.SetNormalizeFunc(eitherTierFlag)
	flags.StringVar(&o.Service, "service", "", "the `product`: PVE, PBS for Backup Server or PDM for Datacenter Manager (default PVE)")
	flags.StringVar(&o.Host, "proxmox-host", "", "a node's name or `address`, or its URL")
	flags.IntVar(&o.Port, "proxmox-port", 0, "its `port` (default 8006, 8007 for PBS, 8443 for PDM)")
	flags.StringVar(&o.TokenID, "token-id", "", "the API token, as `user@realm!name`")
	flags.StringVar(&o.User, "proxmox-user", "", "the token's `user`, in place of --token-id")
	flags.StringVar(&o.Realm, "proxmox-realm", "", "that user's `realm` (default pve)")
	flags.StringVar(&o.TokenName, "token-name", "", "the token's `name`")
	flags.StringVar(&tokenFile, "token-file", "", "a `file` with the secret or the whole token, or - for standard input")
	flags.StringVar(&o.Secret, "token-secret", "", "the `secret`, which other users of this machine can then see: prefer --token-file")
	flags.StringVar(&o.Fingerprint, "tls-fingerprint", "", "the certificate's SHA-256 `fingerprint`, to check and pin")
	flags.StringVar(&o.CAFile, "ca-file", "", "trust the authority in this `file`, such as a copy of /etc/pve/pve-root-ca.pem")
	flags.BoolVar(&o.TrustFirstUse, "trust-on-first-use", false, "pin the certificate and the SSH host key that the node shows now, unchecked")
	flags.BoolVar(&o.Insecure, "allow-insecure-tls", false, "never check the certificate")
	flags.BoolVar(&o.Failover, "failover", false, "add the cluster's other nodes, for when this one is down")
	flags.BoolVar(&o.Offline, "skip-connectivity", false, "contact nothing, and write what the flags say")
	flags.BoolVar(&o.SSH, "ssh", false, "set up SSH, as any --ssh-* flag does")
	flags.StringVar(&o.SSHHost, "ssh-host", "", "the `node` to log in to (default the --proxmox-host)")
	flags.IntVar(&o.SSHPort, "ssh-port", 0, "its `port` (default 22)")
	flags.StringVar(&o.SSHUser, "ssh-user", "", "the `user` to log in as (default root)")
	flags.StringVar(&o.SSHKeyPath, "ssh-key-path", "", "a private key's `file` (default the agent's keys, and those in ~/.ssh)")
	flags.StringVar(&o.SSHFingerprint, "ssh-fingerprint", "", "the host key's `fingerprint`, to check and pin")
	flags.StringVar(&o.Name, "name", "", "the `name` to store the cluster under, and of its entry in each client (default the cluster's own)")
	flags.StringVar(&o.AddTo, "add-to", "", "serve it from this existing `entry`, beside that entry's clusters")
	flags.StringVar(&o.Scope, "scope", "", "the `scope`: project for this folder, or user for every folder (default project)")
	flags.StringVar(&o.Clients, "clients", "", "a `list` of "+clients.IDs(clients.All())+", or none (default claude-code,vscode)")
	flags.StringVar(&o.Tier, "tier", "", "what assistants may do, as a `tier`: read-only, read-execute or full (default read-only)")
	flags.StringVar(&o.Protect, "protect", "", "a `list` of guests that nothing may change, such as db-*,tag:prod, or none")
	flags.StringVar(&o.Trust, "trust", "", "a `list` of guests on which changes of high risk run without approval, or none")
	flags.StringVar(&o.Toolsets, "toolsets", "", "the groups of tools to offer, a `list` of core, api, mcps and nandi, or all (default core)")
	flags.StringVar(&o.ModuleMode, "module-mode", "", "the `mode` of the toolset nandi: core or advanced")
	flags.StringVar(&o.Approval, "approval", "", "the approval `mode`: human, auto or confirm (default human)")
	flags.BoolVar(&printConfig, "print-config", false, "print the client's entry, and write nothing")
	cmd.MarkFlagsMutuallyExclusive("token-file", "token-secret")
	return cmd
}

// eitherTierFlag also takes --access-tier, as nandi-proxmox-mcp spells it.
func eitherTierFlag(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	return pflag.NormalizedName(lo.Ternary(name == "access-tier", "tier", name))
}

func (a *App) hardenCommand() *cobra.Command {
	var o setup.Options
	cmd := &cobra.Command{
		Use:   "harden",
		Short: "Make Claude Code ask before each tool that always needs approval",
		Long: "Add a permissions.ask rule to Claude Code's settings for each tool that always needs approval.\n" +
			"setup does this too. Run it after changing an entry's toolsets, or for an entry that you wrote by hand.",
		Example: "  proxmox-mcp harden\n  proxmox-mcp harden --name lab --scope user",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			machine, err := a.machine()
			if err != nil {
				return err
			}
			return setup.Harden(machine, o)
		},
	}
	cmd.Flags().StringVar(&o.Name, "name", "", "the server's `name` in Claude Code (default every Proxmox server)")
	cmd.Flags().StringVar(&o.Scope, "scope", "", "the `scope` of the settings: project or user (default the server's own)")
	cmd.Flags().StringVar(&o.Toolsets, "toolsets", "", "a `list` of toolsets (default those of the server's entry)")
	return cmd
}

func (a *App) places() clients.Places {
	return clients.Places{Project: a.Dir, OS: runtime.GOOS, Lookup: a.Lookup}
}

func (a *App) machine() (setup.Machine, error) {
	if a.Dir == "" {
		return setup.Machine{}, errors.New("the working folder is gone: change to one that exists")
	}
	program, err := ownPath()
	machine := setup.Machine{
		Sources: a.sources(), Places: a.places(),
		Program: program, Out: a.Out,
	}
	if a.Terminal {
		machine.Person = keyboard{a}
	}
	return machine, err
}

// ownPath prefers a link on the PATH, which outlives an upgrade, to the file that it leads to.
func ownPath() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("find this program's path: %w", err)
	}
	if link, err := exec.LookPath("proxmox-mcp"); err == nil {
		linked, _ := os.Stat(link)
		if running, _ := os.Stat(self); os.SameFile(linked, running) {
			self = link
		}
	}
	return filepath.Abs(self)
}

// readToken never repeats the path, which may be a misplaced secret.
func (a *App) readToken(ctx context.Context, path string) (string, error) {
	source := a.In
	switch {
	case path == "-" && a.Terminal:
		return keyboard{a}.AskSecret(ctx, "Secret (not shown): ")
	case path != "-":
		file, err := os.Open(path)
		if err != nil {
			return "", errors.Unwrap(err)
		}
		defer file.Close()
		source = file
	}
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(source, 64<<10), unicode.BOMOverride(transform.Nop)))
	if err == nil && strings.TrimSpace(string(text)) == "" {
		err = errors.New("it is empty")
	}
	return string(text), err
}
