package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
)

func (a *App) freezeCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "freeze [REASON]",
		Short:   "Refuse every change, also on servers that are running",
		Long:    "Refuse every change, also on servers that are running. It holds for all clusters, unless --name or --clusters chooses some.",
		Example: "  proxmox-mcp freeze storage migration tonight\n  proxmox-mcp freeze --name prod",
		RunE: func(_ *cobra.Command, reason []string) error {
			chosen, err := a.chosenClusters()
			if err != nil {
				return fmt.Errorf("nothing was frozen. Without a flag, freeze holds for all clusters: %w", err)
			}
			return a.withState(func(state *store.State) error {
				for _, name := range namesOrAll(chosen) {
					if err := state.Freeze(store.Freeze{By: store.Person(), Reason: strings.Join(reason, " "), Cluster: name, Addresses: chosen[name]}); err != nil {
						return err
					}
					fmt.Fprintf(a.Out, "Frozen. Servers with the state folder %s send no further change%s until `proxmox-mcp unfreeze%s`.\n",
						state.Dir(), lo.Ternary(name == "", "", " to "+name), lo.Ternary(name == "", "", " --name "+name))
				}
				fmt.Fprintln(a.Out, "Tasks that Proxmox has already begun go on.")
				return nil
			})
		},
	}
}

// namesOrAll gives the empty name, which stands for all clusters, where none is chosen.
func namesOrAll(chosen map[string][]string) []string {
	return lo.CoalesceSliceOrEmpty(slices.Sorted(maps.Keys(chosen)), []string{""})
}

func (a *App) unfreezeCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "unfreeze",
		Short:   "Allow changes again. It needs a terminal",
		Example: "  proxmox-mcp unfreeze\n  proxmox-mcp unfreeze --name prod",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if !a.Terminal {
				return errors.New("unfreeze is for a person: run it yourself, in a terminal")
			}
			return a.withState(a.unfreeze)
		},
	}
}

// unfreeze reads no instance, so that the freeze of a removed one can be ended too.
func (a *App) unfreeze(state *store.State) error {
	before, err := state.Freezes()
	if err != nil {
		return err
	}
	names := strings.Split(strings.ToLower(strings.ReplaceAll(a.instance+a.clusters, " ", "")), ",")
	ended, left := lo.FilterReject(before, func(f store.Freeze, _ int) bool { return names[0] == "all" || slices.Contains(names, f.Cluster) })
	for _, f := range ended {
		if err := state.Unfreeze(f.Cluster); err != nil {
			return err
		}
	}
	switch {
	case len(before) == 0:
		fmt.Fprintf(a.Out, "Nothing was frozen in %s.\n", state.Dir())
	case len(left) == 0:
		fmt.Fprintln(a.Out, "Changes are allowed again.")
	case len(ended) > 0:
		fmt.Fprintln(a.Out, "That freeze is ended.")
	}
	for _, f := range left {
		fmt.Fprintf(a.Out, "Still in force: %s.\n", f)
	}
	return nil
}
