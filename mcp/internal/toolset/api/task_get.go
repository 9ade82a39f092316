package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

var taskGet = tool.Custom("task_get", "Show the state of a task or job, and the end of its log.", getTask).Titled("Show a task")

type taskGetIn struct {
	Task   string `json:"task" jsonschema_description:"UPID or job ID."`
	Wait   int    `json:"wait,omitempty" jsonschema:"minimum=0" jsonschema_description:"Seconds to wait for its end, up to 45."`
	Limit  int64  `json:"limit,omitempty" jsonschema:"minimum=1"`
	Cursor *int64 `json:"cursor,omitempty" jsonschema:"minimum=0" jsonschema_description:"Log line to start at."`
}

func getTask(ctx context.Context, call *tool.Call, in taskGetIn) (tool.Result, error) {
	id := strings.TrimSpace(in.Task)
	patience := min(time.Duration(min(in.Wait, 3600))*time.Second, call.Patience)
	if in.Wait == 1 { // also what true becomes, which means "until it ends"
		patience = call.Patience
	}
	if reader.IsTaskID(id) {
		answer, err := describeTask(ctx, call, id, patience, in)
		return tool.Result{Text: answer}, err
	}

	if read := call.SlowRead(id); read != nil {
		return read.Await(ctx, call, patience)
	}
	job, err := call.Jobs.Job(ctx, call.Caller, id)
	if errors.Is(err, store.ErrNoJob) {
		err = fmt.Errorf("%q is neither a UPID nor a job that this server knows: %w", text.Shorten(id, 80), err)
	}
	if err != nil {
		return tool.Result{}, err
	}
	if outcome, running := call.Watch(ctx, id, patience); running {
		if job, err = call.Jobs.Job(ctx, call.Caller, id); err != nil || outcome.Over {
			return tool.Result{Text: outcome.String()}, err
		}
		log, _ := describeTask(ctx, call, job.UPID, 0, in) // it may be between two tasks
		return tool.Result{Text: strings.TrimSpace(outcome.String() + "\n\n" + log)}, nil
	}
	var result string
	if json.Unmarshal(job.Result, &result) == nil && job.Status.Over() {
		return tool.Result{Text: result}, nil
	}
	// The server that ran it is gone, so only its task is left to look at.
	if job, err = call.Jobs.Refresh(ctx, job); err != nil {
		return tool.Result{}, err
	}
	var d text.Doc
	d.Line("Job of %s: %s. %s", job.Tool, job.Status, job.Error)
	if job.StepsLeft > 0 && !call.Jobs.Applying(job.Change) {
		d.Line("Its server stopped with %s unsent or in doubt. task_resume plans the rest.", text.Count(job.StepsLeft, "step"))
	}
	if job.UPID != "" {
		log, err := describeTask(ctx, call, job.UPID, patience, in)
		if err != nil {
			return tool.Result{}, err
		}
		d.Append(log)
	}
	return tool.Result{Text: d.String()}, nil
}

func describeTask(ctx context.Context, call *tool.Call, id string, patience time.Duration, in taskGetIn) (string, error) {
	home, own := call.View.TaskHome(proxmoxapi.UPID(id))
	api, upid := home.API, string(own)
	task, err := proxmoxapi.ParseUPID(upid)
	if err != nil {
		return "", err
	}
	status, err := api.NodeTasksStatusGet(ctx, task.Node, upid)
	if err == nil && status.Status == "running" && patience > 0 {
		waiting, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		// However the wait ends, the status below has the verdict.
		_, _ = api.Wait(waiting, task.UPID, proxmoxapi.WithLatestLine(func(proxmoxapi.Task, string) { call.Progress(task.String() + " is running") }))
		status, err = api.NodeTasksStatusGet(ctx, task.Node, upid)
	}
	if err != nil {
		return "", err
	}

	verdict := "FAILED: " + status.ExitStatus
	switch {
	case status.Status == "running":
		verdict = "running"
	case reader.EndedWell(status.ExitStatus):
		verdict = "succeeded (" + status.ExitStatus + ")"
	}
	var d text.Doc
	d.Line("Task %s on %s: %s", strings.TrimSpace(task.Type+" "+task.ID), task.Node, verdict)
	d.Line("Started %s by %s.", text.Ago(task.StartTime), task.User)

	if strings.HasPrefix(status.ExitStatus, "WARNINGS: ") {
		warnings, _ := home.TaskWarnings(ctx, task) // the log below says so if it is unread
		for _, warning := range lo.Slice(warnings, 0, 5) {
			d.Line("Warning: %s", warning)
		}
	}

	log, err := home.TaskLog(ctx, task, reader.LogRange{Start: in.Cursor, Limit: cmp.Or(in.Limit, 30)})
	switch {
	case err != nil:
		d.Line("Its log could not be read: %v", err)
	case len(log.Lines) == 0:
		d.Line("Its log has no more lines.")
	default:
		d.Quote(strings.Join(log.Lines, "\n"))
		if end := log.Start + int64(len(log.Lines)); log.Start > 0 || end < log.Total {
			d.Line("Lines %d to %d of %d, counted from 0. Give one as cursor to read on from there.", log.Start, end-1, log.Total)
		}
	}
	return d.String(), nil
}
