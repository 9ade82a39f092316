package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
)

func (a *App) freezeCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "freeze [REASON]",
		Short:   "Refuse every change, also on servers that are running",
		Example: "  proxmox-mcp freeze storage migration tonight",
		RunE: func(_ *cobra.Command, reason []string) error {
			return a.withState(func(state *store.State) error {
				if err := state.Freeze(store.Person(), strings.Join(reason, " ")); err != nil {
					return err
				}
				fmt.Fprintf(a.Out, "Frozen. Servers with the state folder %s send no further change until `proxmox-mcp unfreeze`.\n"+
					"Tasks that Proxmox has already begun go on.\n", state.Dir())
				return nil
			})
		},
	}
}

func (a *App) unfreezeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "unfreeze",
		Short: "Allow changes again. It needs a terminal",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if !a.Terminal {
				return errors.New("unfreeze is for a person: run it yourself, in a terminal")
			}
			return a.withState(func(state *store.State) error {
				was, err := state.Unfreeze()
				switch {
				case err != nil:
					return err
				case was:
					fmt.Fprintln(a.Out, "Changes are allowed again.")
				default:
					fmt.Fprintf(a.Out, "Nothing was frozen in %s.\n", state.Dir())
				}
				return nil
			})
		},
	}
}
