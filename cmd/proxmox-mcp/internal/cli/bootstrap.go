package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/proxmoxmcp/proxmox-mcp/cmd/proxmox-mcp/internal/bootstrap"
	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/internal/roles"
)

func (a *App) bootstrapCommand() *cobra.Command {
	var (
		script        bootstrap.Script
		tier, keyFile string
		with          []string
		newKey        bool
	)
	cmd := &cobra.Command{
		Use:   "bootstrap",
		Short: "Print the commands that make a least-privilege token on a node",
		Long: "Print the commands that make a least-privilege token on a node.\n\n" +
			"It contacts nothing. Read the commands, then paste them into a node's shell as root.",
		Example: "  proxmox-mcp bootstrap\n  proxmox-mcp bootstrap --with backups,updates\n  proxmox-mcp bootstrap --tier full --new-ssh-key",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			script.User, script.Realm, script.TokenName = config.Tidy(script.User), config.Tidy(script.Realm), config.Tidy(script.TokenName)
			// As Proxmox shows a user. With another --realm the @ belongs to the name, as in an e-mail address.
			if at := strings.LastIndex(script.User, "@"); at >= 0 && (!cmd.Flags().Changed("realm") || script.User[at+1:] == script.Realm) {
				script.User, script.Realm = script.User[:at], script.User[at+1:]
			}
			mistakes := []error{script.Validate(), script.Tier.UnmarshalText([]byte(tier))}
			for _, name := range with {
				optIn, err := roles.FindOptIn(name)
				script.OptIns, mistakes = append(script.OptIns, optIn), append(mistakes, err)
			}
			if err := errors.Join(mistakes...); err != nil {
				return err
			}
			if script.Key, err = a.sshKey(keyFile, newKey); err != nil {
				return err
			}
			return script.Write(a.Out)
		},
	}
	var optIns []string
	for _, o := range roles.OptIns {
		optIns = append(optIns, o.Name)
	}
	flags := cmd.Flags()
	flags.SetNormalizeFunc(eitherTierFlag)
	flags.StringVar(&script.User, "user", "mcp", "the user to make, or to use if it exists")
	flags.StringVar(&script.Realm, "realm", "pve", "the user's realm")
	flags.StringVar(&script.TokenName, "token-name", lo.Ternary(a.program.toolset == "nandi", "nandi", "assistant"), "the token's name")
	flags.StringVar(&tier, "tier", "read-only", "read-only, read-execute or full")
	flags.StringSliceVar(&with, "with", nil, "opt-ins, which bring write rights: "+strings.Join(optIns, ", "))
	flags.StringVar(&keyFile, "ssh-key", "", "also let the public key in this `file` log in as root; with --new-ssh-key, where the pair goes")
	flags.BoolVar(&newKey, "new-ssh-key", false, "make the key pair ~/.ssh/id_ed25519_proxmox unless it exists, and let it log in as root")
	return cmd
}

func (a *App) sshKey(path string, create bool) (bootstrap.Key, error) {
	if path == "" && !create {
		return bootstrap.Key{}, nil
	}
	if path == "" {
		path = "~/.ssh/id_ed25519_proxmox"
	}
	if rest, inHome := strings.CutPrefix(filepath.ToSlash(path), "~/"); inHome {
		if a.sources().Home() == "" {
			return bootstrap.Key{}, errors.New("there is no home folder: give the key's whole path with --ssh-key")
		}
		path = filepath.Join(a.sources().Home(), rest)
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(a.Dir, path)
	}
	if !create {
		return bootstrap.ReadKey(path)
	}
	path = strings.TrimSuffix(path, ".pub")
	key, err := bootstrap.EnsureKey(path)
	if err == nil && key.New {
		fmt.Fprintf(a.Err, "# Made the SSH key %s. Only its public half is in these commands.\n", path)
	} else if err == nil {
		fmt.Fprintf(a.Err, "# Using the SSH key that is already at %s.\n", path)
	}
	return key, err
}
