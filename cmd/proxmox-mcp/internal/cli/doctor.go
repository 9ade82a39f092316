package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/proxmoxmcp/proxmox-mcp/cmd/proxmox-mcp/internal/clients"
	"github.com/proxmoxmcp/proxmox-mcp/cmd/proxmox-mcp/internal/doctor"
	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
)

func (a *App) doctorCommand() *cobra.Command { return a.doctorWith(config.Hooks{}) }

func (a *App) doctorWith(hooks config.Hooks) *cobra.Command {
	var (
		checks           []string
		ctid, clientList string
		asJSON           bool
	)
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the settings, the connection, the token and the clients' entries",
		Long: "Check the settings, the connection, the token and the clients' entries.\n\n" +
			"Each red line comes with its fix, and makes the exit code 1. Nothing in the cluster is changed.",
		Example: "  proxmox-mcp doctor\n  proxmox-mcp doctor --name lab --check ssh --ctid 200\n  proxmox-mcp doctor --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			options := doctor.Options{Sources: a.sources(), Hooks: hooks, Checks: checks, Found: func(f doctor.Finding) {
				if !asJSON {
					f.Print(a.Out)
				}
			}}
			if options.Container, err = a.container(ctid); err != nil {
				return err
			}
			if clientList != "" {
				if options.Clients, err = clients.Parse(clientList); err != nil {
					return fmt.Errorf("--clients: %w", err)
				}
			}
			report, err := doctor.Run(cmd.Context(), options)
			if err != nil {
				return err
			}
			return a.conclude(report, asJSON)
		},
	}
	cmd.Flags().StringSliceVar(&checks, "check", nil, "only these checks: "+strings.Join(doctor.Names(), ", "))
	cmd.Flags().StringVar(&ctid, "ctid", "", "also run a command in the container with this `VMID` (or set NANDI_DOCTOR_CTID)")
	cmd.Flags().StringVar(&clientList, "clients", "", "the clients that must have an entry: "+clients.IDs(clients.All()))
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	a.addSettingsFlags(cmd)
	return cmd
}

func (a *App) container(flag string) (int64, error) {
	variable, _ := a.Lookup("NANDI_DOCTOR_CTID")
	vmid, err := strconv.ParseInt(cmp.Or(config.Tidy(flag), config.Tidy(variable), "0"), 10, 64)
	if err != nil || vmid < 0 {
		return 0, errors.New("--ctid and NANDI_DOCTOR_CTID take a container's VMID, such as 200")
	}
	return vmid, nil
}

func (a *App) conclude(report doctor.Report, asJSON bool) error {
	switch {
	case asJSON:
		out := json.NewEncoder(a.Out)
		out.SetIndent("", "  ")
		out.SetEscapeHTML(false)
		if err := out.Encode(report); err != nil {
			return err
		}
	case report.OK:
		fmt.Fprintln(a.Out, "\nNothing is wrong. Restart your MCP client, and ask it about your cluster.")
	default:
		fmt.Fprintln(a.Out, "\nBegin with the first red line, then run doctor again.")
	}
	if !report.OK {
		return errReported
	}
	return nil
}
