package core

import (
	"context"
	"fmt"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/undo"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func init() {
	offer(tool.Custom("change_undo", "Reverse a config change, power action, migration, drain, creation or PUT, on one guest or many, unless they changed since.", changeUndo).
		Titled("Undo a change").Risks(safety.Medium, safety.Destructive, safety.ReadExecute))
}

type changeUndoIn struct {
	Change string `json:"change" jsonschema_description:"ID from change_list."`
}

func changeUndo(ctx context.Context, call *tool.Call, in changeUndoIn) (tool.Result, error) {
	change, err := changeToUndo(ctx, call, strings.ToLower(strings.TrimSpace(in.Change)))
	if err != nil {
		return tool.Result{}, err
	}
	return call.Change(ctx, func(p *plan.Builder) error { return undo.Plan(ctx, call.View, p, change) })
}

func changeToUndo(ctx context.Context, call *tool.Call, id string) (store.Change, error) {
	if id == "" { // to the history an empty ID means any
		return store.Change{}, tool.BadArgument("change is empty: give an ID from change_list.")
	}
	changes, err := call.Changes(ctx, store.ChangeFilter{ID: id})
	switch {
	case err != nil:
		return store.Change{}, err
	case len(changes) == 0:
		return store.Change{}, fmt.Errorf("this cluster's history has no change %q: change_list gives the IDs", text.Shorten(id, 64))
	case call.Jobs.Applying(id):
		return store.Change{}, fmt.Errorf("%s is still running: wait for its end, or stop it with task_cancel", id)
	}
	return changes[0], nil
}
