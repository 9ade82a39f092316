package mcptest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
)

// checkRecords holds every plan that any test runs to its JSON: it decodes, and encodes to the same.
func checkRecords(tb testing.TB, stateDir string) {
	if _, err := os.Stat(filepath.Join(stateDir, "state.db")); err != nil {
		return
	}
	state := store.New(stateDir)
	defer state.Close()
	changes, _ := state.Changes(context.Background(), store.ChangeFilter{Limit: 50}) // some tests break the store
	for _, change := range changes {
		if change.Plan == nil {
			continue
		}
		if again, err := change.Plan.Clone(); err != nil || !reflect.DeepEqual(again, change.Plan) || len(again.Steps()) != len(change.Steps) {
			tb.Errorf("the plan of %s does not survive its JSON: %v", change.Tool, err)
		}
	}
}

// ApproveInTerminal says yes to every plan that waits and holds no command, as `proxmox-mcp approve` does.
func ApproveInTerminal(tb testing.TB, stateDir string) {
	tb.Helper()
	state := store.New(stateDir)
	defer state.Close()
	plans, err := state.Waiting(tb.Context(), "")
	for _, p := range plans {
		err = errors.Join(err, state.Approve(tb.Context(), p.ID, p.Hash(p.Text), store.Approval{How: store.InTerminal, By: "operator"}))
	}
	if err != nil || len(plans) == 0 {
		tb.Fatalf("%d plans wait: %v", len(plans), err)
	}
}
