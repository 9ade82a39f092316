package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
)

func (a *App) approveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "approve [PLAN]",
		Short: "Read and approve plans that wait for a person",
		Long: "Read and approve plans that wait for a person.\n" +
			"Without PLAN it goes through all that wait. It needs a terminal, and has no flag that says yes.",
		Example: "  proxmox-mcp approve p-k3x7q2mw4t",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, ids []string) error {
			if !a.Terminal {
				return errors.New("approve is for a person: run it yourself, in a terminal")
			}
			return a.withState(func(state *store.State) error { return a.approve(cmd.Context(), state, lo.FirstOrEmpty(ids)) })
		},
	}
}

func (a *App) approve(ctx context.Context, state *store.State, id string) error {
	plans, err := state.Waiting(ctx, id)
	if errors.Is(err, store.ErrNotWaiting) {
		return fmt.Errorf("%w.\nIf it is new, check that the server has the state folder %s", err, state.Dir())
	}
	if err != nil {
		return err
	}
	if plans = slices.DeleteFunc(plans, func(p store.Pending) bool { return id == "" && p.Approval.How != "" }); len(plans) == 0 {
		fmt.Fprintf(a.Out, "No plan is waiting in %s.\n", state.Dir())
	}
	for _, p := range plans {
		shown, err := textOfPlan(ctx, p)
		if err != nil {
			fmt.Fprintf(a.Err, "The plan %s holds a command, which only its server knows, and that server has stopped. Ask the assistant for a new plan.\n", p.ID)
			if id != "" {
				return errReported
			}
			continue
		}
		fmt.Fprintf(a.Out, "Plan %s, from %s, expires in %s:\n\n%s\n\n", p.ID, p.Caller, time.Until(p.Expires).Round(time.Second), indent(shown, "  "))
		outcome := "Approved. Tell the assistant to go on."
		if a.confirm(ctx, "Approve this plan?") {
			err = state.Approve(ctx, p.ID, p.Hash(shown), store.Approval{How: store.InTerminal, By: store.Person()})
		} else {
			outcome, err = "Declined. The plan can no longer be applied.", state.Withdraw(ctx, p.ID)
		}
		if err != nil {
			return err
		}
		fmt.Fprintln(a.Out, outcome)
	}
	return nil
}

// textOfPlan asks the plan's server for a text that may not be stored.
func textOfPlan(ctx context.Context, p store.Pending) (string, error) {
	if !strings.HasPrefix(p.TextURL, "http://127.0.0.1:") {
		return p.Text, nil
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, p.TextURL, nil)
	if err != nil {
		return "", err
	}
	reply, err := (&http.Client{Timeout: 10 * time.Second}).Do(req)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	shown, err := io.ReadAll(reply.Body)
	return string(shown), lo.Ternary(reply.StatusCode == http.StatusOK, err, store.ErrNotWaiting)
}
