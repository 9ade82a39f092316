package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/mcp"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

const demoFlagUsage = "use a simulated cluster, which needs no configuration"

func (a *App) serveCommand() *cobra.Command {
	var demo bool
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Serve MCP on standard input and output, or over HTTP",
		Example: "  claude mcp add proxmox-demo -- proxmox-mcp --demo\n" +
			"  proxmox-mcp run --name lab\n" +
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

// simulate starts the demo cluster, and replaces every setting that could reach a real one.
func simulate(settings *config.Settings) (stop func(), err error) {
	sim := pvesim.New(pvesim.Demo())
	if err := sim.Start(); err != nil {
		return nil, fmt.Errorf("start the simulated cluster: %w", err)
	}
	nodes, err := sim.StartSSH()
	if err != nil {
		sim.Close()
		return nil, fmt.Errorf("start the simulated nodes: %w", err)
	}
	settings.SSH, settings.Hooks.SSH = config.SSH{}, &sshexec.Config{
		Entry: sshexec.Host{Address: nodes.Entry()}, Password: pvesim.RootPassword, HostKeys: []string{nodes.HostKey()}, Dial: nodes.Dial,
	}
	// The port tells one run's history from another's.
	port := sim.URL()[strings.LastIndex(sim.URL(), ":")+1:]
	user, token, _ := strings.Cut(pvesim.TokenID, "!")
	settings.Connection = config.Connection{
		Host: sim.URL(), Port: 8006, User: user, TokenName: token, TokenValue: pvesim.TokenSecret,
		Fingerprint: sim.Fingerprint(), VerifySSL: true, Label: "simulated-" + port, Requests: settings.Requests,
	}
	return func() { nodes.Close(); sim.Close() }, nil
}
