package cli

import (
	"errors"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
)

// addSettingsFlags gives a command the flags that [App.sources] follows.
func (a *App) addSettingsFlags(cmd *cobra.Command) {
	cmd.Flags().Var(checkedFlag{&a.envFile, config.CheckPath}, "env-file", "read variables from this `file`, in place of ./.env")
	cmd.Flags().Var(checkedFlag{&a.instance, checkInstanceName}, "name", "use the cluster that setup stored under this `name`")
	cmd.Flags().Var(checkedFlag{&a.clusters, checkNotEmpty}, "clusters", "use several clusters: a comma `list` of their names, or all")
	cmd.MarkFlagsMutuallyExclusive("name", "clusters")
	_ = cmd.RegisterFlagCompletionFunc("name", a.completeInstance) // it fails only for an unknown flag
}

// sources returns where this run's settings and instances are.
func (a *App) sources() config.Sources {
	return config.Sources{Lookup: a.Lookup, AccountHome: a.AccountHome, Names: a.Variables, Dir: a.Dir, EnvFile: a.envFile, Instance: a.instance, Clusters: a.clusters, Toolset: a.program.toolset}
}

// A checkedFlag is a string flag that refuses bad values. An empty one, as an
// unset shell variable gives, must not pass for no flag and reach another cluster.
type checkedFlag struct {
	text  *string
	check func(string) error
}

func (f checkedFlag) String() string { return *f.text }
func (checkedFlag) Type() string     { return "string" }

func (f checkedFlag) Set(text string) error {
	*f.text = text
	return f.check(text)
}

func checkInstanceName(text string) error {
	_, err := config.ParseInstanceName(text)
	return err
}

func checkNotEmpty(text string) error {
	return lo.Ternary(config.Tidy(text) == "", errors.New("it is empty: give the names that proxmox-mcp list shows, or all"), nil)
}
