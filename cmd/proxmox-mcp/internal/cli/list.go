package cli

import (
	"cmp"
	"fmt"
	"text/tabwriter"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/proxmoxmcp/proxmox-mcp/cmd/proxmox-mcp/internal/clients"
	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
)

type listedInstance struct {
	config.InstanceFile
	Prefix string `json:"prefix"` // of its tools' names in Claude Code
	Host   string `json:"host,omitempty"`
	Error  string `json:"error,omitempty"`
}

func (a *App) listCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the clusters that are set up",
		Example: "  proxmox-mcp list\n  proxmox-mcp list --json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			files, err := a.sources().Instances()
			if err != nil {
				return err
			}
			configs := clients.Find(a.places(), lo.Must(clients.Parse(clients.ClaudeCode)))
			instances := make([]listedInstance, len(files))
			for i, file := range files {
				instances[i] = describeInstance(file, configs)
			}
			if asJSON {
				return a.printJSON(instances)
			}
			return a.printInstances(instances)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func describeInstance(file config.InstanceFile, configs []clients.File) listedInstance {
	entries := lo.FlatMap(configs, func(f clients.File, _ int) []clients.Entry { return f.Serving(file.Name, file.Path) })
	listed := listedInstance{InstanceFile: file, Prefix: clients.Rule(cmp.Or(lo.FirstOrEmpty(entries).Name, file.Name), "")}
	instance, err := config.ReadInstance(file.Path)
	if err != nil {
		listed.Error = err.Error()
	} else if host, err := config.ParseHost(instance.Host); err == nil {
		listed.Host = host.Name
	}
	return listed
}

func (a *App) printInstances(instances []listedInstance) error {
	if len(instances) == 0 {
		fmt.Fprintln(a.Out, "No cluster is set up. To add one, run: proxmox-mcp setup")
		return nil
	}
	table := tabwriter.NewWriter(a.Out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tSCOPE\tHOST\tTOOL PREFIX\tPATH")
	for _, i := range instances {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", i.Name, i.Scope, i.Host, i.Prefix, i.Path)
	}
	for _, i := range instances {
		if i.Error != "" {
			fmt.Fprintf(table, "\n%s cannot be used: %s\n", i.Name, i.Error)
		}
	}
	return table.Flush()
}
