package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/mcp"
)

const demoFlagUsage = "use a simulated cluster, which needs no configuration, or with --clusters all three"

func (a *App) serveCommand() *cobra.Command {
	var demo bool
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Serve MCP on standard input and output, or over HTTP",
		Example: "  claude mcp add proxmox-demo -- proxmox-mcp --demo\n" +
			"  proxmox-mcp run --name lab\n" +
			"  proxmox-mcp run --clusters lab,prod\n" +
			"  PROXMOX_HOST=pve.example.com PROXMOX_TOKEN_FILE=~/pve.token proxmox-mcp",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withServer(demo, nil, func(server *mcp.Server) error {
				if server.Listens() {
					return server.ListenAndServe(cmd.Context())
				}
				if a.Terminal {
					fmt.Fprintln(a.Err, "Waiting for an MCP client on standard input. To see it work, run: proxmox-mcp demo")
				}
				return server.ServeStdio(cmd.Context(), os.Stdin, os.Stdout)
			})
		},
	}
	cmd.Flags().BoolVar(&demo, "demo", false, demoFlagUsage)
	a.addSettingsFlags(cmd)
	return cmd
}

// withServer runs use with a server for the configured cluster, or for a
// simulated one. adjust, if any, has the last word on the settings.
func (a *App) withServer(demo bool, adjust func(*config.Settings), use func(*mcp.Server) error) error {
	sources := a.sources()
	sources.Simulated = demo
	settings, mistakes := sources.Load()
	settings.ServerName = a.program.serverName
	if demo {
		stop, err := simulate(&settings)
		if err != nil {
			return err
		}
		defer stop()
	}
	if adjust != nil {
		adjust(&settings)
	}
	server, err := mcp.FromSettings(settings, a.logger(settings))
	if err := config.Join(mistakes, err); err != nil {
		return fmt.Errorf("the configuration has mistakes (to try it without any, add --demo):\n%w", err)
	}
	return errors.Join(use(server), server.Close())
}
