package core

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
)

func init() {
	offer(tool.Custom("change_list", "List what was changed through this server, how it ended and who approved.", changeList).
		Titled("List changes").Reaching(tool.Each, tool.OtherProducts...))
}

type changeListIn struct {
	Since tool.Since `json:"since,omitempty"`
	tool.Page
}

func changeList(ctx context.Context, call *tool.Call, in changeListIn) (tool.Result, error) {
	since, err := in.Since.Time("")
	if err != nil {
		return tool.Result{}, err
	}
	offset, err := in.Offset()
	if err != nil {
		return tool.Result{}, err
	}
	limit := min(cmp.Or(in.Limit, 20), 60)
	changes, err := call.Changes(ctx, store.ChangeFilter{Since: since, Offset: offset, Limit: limit + 1})
	if err != nil {
		return tool.Result{}, err
	}
	if len(changes) == 0 {
		return tool.Result{Text: "No change to this cluster is recorded for that time. Changes made in other ways show as tasks."}, nil
	}

	var d text.Doc
	shown := 0
	for _, change := range changes[:min(len(changes), limit)] {
		resumed, _ := lo.Find(changes, func(later store.Change) bool { return later.Resumes == change.ID })
		entry := changeEntry(change, call.Jobs.Applying(change.ID), resumed.ID)
		if len(d.String())+len(entry) > text.MaxResult-1000 {
			break
		}
		d.Append(entry)
		shown++
	}
	if len(changes) > shown {
		d.Line("%s", tool.More(strconv.Itoa(offset+shown)))
	}
	return tool.Result{Text: d.String()}, nil
}

func changeEntry(change store.Change, running bool, resumedAs string) string {
	var d text.Doc
	state := string(change.Outcome)
	if change.Outcome == plan.Unfinished {
		state = lo.Ternary(running, "running", "unfinished, since its server stopped")
	}
	d.Line("%s %s, %s: %s", change.ID, text.Ago(change.Started), state, change.Summary)
	d.Line("  %s by %s, approval: %s", change.Tool, change.Caller, change.Approval)
	if change.Outcome == plan.Done {
		return d.String()
	}
	begun := slices.ContainsFunc(change.Steps, func(s store.Step) bool { return s.Outcome != plan.NotSent })
	byState := lo.GroupByMap(change.Steps, func(s store.Step) (plan.Status, string) {
		return lo.Ternary(s.Cleanup && s.Outcome == plan.NotSent && begun, "clean-up pending", s.Outcome), s.String()
	})
	for _, status := range []plan.Status{plan.Done, plan.Failed, plan.InDoubt, plan.Started, plan.NotSent, "clean-up pending"} {
		if steps := byState[status]; len(steps) > 0 {
			d.Line("  %s (%d): %s", status, len(steps), text.Shorten(text.Some(steps, 100), 5000))
		}
	}
	if change.Error != "" {
		d.Line("  %s", text.Shorten(change.Error, 250))
	}
	if left := len(change.Steps) - len(byState[plan.Done]) - len(byState[plan.InDoubt]); resumedAs != "" {
		d.Line("  It was resumed as %s.", resumedAs)
	} else if left > 0 && !running && change.Plan != nil {
		d.Line("  For the rest: task_resume {\"task\":%q}", change.ID)
	}
	return d.String()
}
