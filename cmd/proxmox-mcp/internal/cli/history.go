package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
)

func (a *App) historyCommand() *cobra.Command {
	var asJSON, verify bool
	var limit uint
	cmd := &cobra.Command{
		Use:     "history",
		Short:   "Show what was changed, and who approved it",
		Example: "  proxmox-mcp history --limit 10\n  proxmox-mcp history --name lab\n  proxmox-mcp history --verify",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withState(func(state *store.State) error {
				if verify {
					return a.verifyHistory(cmd.Context(), state, asJSON)
				}
				changes, err := a.changes(cmd.Context(), state, int(limit))
				if err != nil {
					return err
				}
				slices.Reverse(changes)
				if asJSON {
					return a.printJSON(append([]store.Change{}, changes...))
				}
				if len(changes) == 0 {
					fmt.Fprintf(a.Out, "No change is recorded in %s.\n", state.Dir())
				}
				for _, change := range changes {
					a.printChange(change)
				}
				return nil
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with the values before each change")
	cmd.Flags().BoolVar(&verify, "verify", false, "check that no record was altered or removed")
	cmd.Flags().UintVar(&limit, "limit", 0, "show only this many of the newest changes")
	return cmd
}

// changes returns those of the chosen clusters, or of all.
func (a *App) changes(ctx context.Context, state *store.State, limit int) ([]store.Change, error) {
	chosen, err := a.chosenClusters()
	filter := store.ChangeFilter{Limit: limit}
	if err == nil && len(chosen) > 0 {
		filter.Clusters, err = state.NamesAt(ctx, lo.Flatten(lo.Values(chosen)))
	}
	if err != nil {
		return nil, err
	}
	return state.Changes(ctx, filter)
}

func (a *App) verifyHistory(ctx context.Context, state *store.State, asJSON bool) error {
	chain, err := state.Verify(ctx)
	switch {
	case err != nil:
		return err
	case asJSON:
		return a.printJSON(chain)
	case chain.Records == 0:
		fmt.Fprintf(a.Out, "No change is recorded in %s.\n", state.Dir())
	default:
		fmt.Fprintf(a.Out, "The history is intact: %d records, ending in the hash %s.\n", chain.Records, chain.Head)
	}
	return nil
}

func (a *App) printChange(change store.Change) {
	fmt.Fprintf(a.Out, "%s  %s  %s: %s\n", change.Started.Local().Format(time.DateTime), change.ID, change.Outcome, change.Summary)
	fmt.Fprintf(a.Out, "  %s on %s by %s, risk %s, approval: %s\n", change.Tool, change.Cluster, change.Caller, change.Level, change.Approval)
	for i, step := range change.Steps {
		if step.Method == "" { // a check or a wait
			fmt.Fprintf(a.Out, "  %d. %s: %s\n", i+1, step.Outcome, step.Label)
			continue
		}
		// Encoded, so that no value can write a line of its own.
		request := url.URL{Opaque: step.Path, RawQuery: step.Params.Encode()}
		fmt.Fprintf(a.Out, "  %d. %s: %s %s %s\n", i+1, step.Outcome, step.Method, request.String(), step.Task)
	}
	if change.Error != "" {
		fmt.Fprintln(a.Out, indent(change.Error, "  "))
	}
	fmt.Fprintln(a.Out)
}

func (a *App) printJSON(value any) error {
	encoder := json.NewEncoder(a.Out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
