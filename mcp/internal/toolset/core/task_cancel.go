package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/words"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func init() {
	offer(tool.Custom("task_cancel", "Stop a running task, or a job with its remaining steps, and report how it ended.", taskCancel).
		Titled("Cancel a task").Risks(safety.Medium, safety.High, safety.Full).In("tasks"))
}

type taskCancelIn struct {
	Task string `json:"task" jsonschema_description:"UPID or job ID."`
}

func taskCancel(ctx context.Context, call *tool.Call, in taskCancelIn) (tool.Result, error) {
	id := strings.TrimSpace(in.Task)
	if read := call.SlowRead(id); read != nil && !call.DryRun() {
		read.Cancel()
		return tool.Result{Text: "The read is stopped. It had changed nothing."}, nil
	}
	if !strings.HasPrefix(id, "UPID:") {
		return jobCancel(ctx, call, id)
	}
	task, err := ops.TaskNow(ctx, call.View, id)
	if err != nil {
		return tool.Result{}, err
	}
	if task.ExitStatus != "" {
		return tool.Result{Text: fmt.Sprintf("Nothing to do: task %s has already ended, with %s.", task, text.Line(task.ExitStatus))}, nil
	}
	return call.Change(ctx, func(p *plan.Builder) error {
		p.Summary("Stop the task %s, which %s started %s", task, task.User, text.Ago(task.StartTime))
		return ops.StopTask(ctx, p.Report(cancelReport(id)), task)
	})
}

func jobCancel(ctx context.Context, call *tool.Call, id string) (tool.Result, error) {
	job, err := call.Jobs.Job(ctx, call.Caller, id)
	if errors.Is(err, store.ErrNoJob) {
		err = fmt.Errorf("%q is neither a UPID nor a job that this server knows. task_list shows the running tasks: %w", text.Shorten(id, 80), err)
	}
	if err == nil {
		job, err = call.Jobs.Refresh(ctx, job)
	}
	if err != nil {
		return tool.Result{}, err
	}
	name := text.Line(cmp.Or(job.Summary, job.Tool))
	if job.Status.Over() {
		return tool.Result{Text: fmt.Sprintf("Nothing to do: the job %q is already %s.", name, job.Status)}, nil
	}
	return call.Change(ctx, func(p *plan.Builder) error { return call.Jobs.Cancel(ctx, p.Report(cancelReport("")), job) })
}

// cancelReport takes the task that was stopped, or nothing for a job.
var cancelReport = ops.Reporter("cancel", func(ctx context.Context, c *reader.View, upid string, outcome plan.Outcome) (report string, err error) {
	if job := outcome.Cancelled; upid == "" { // it may have gone on to another task while the user was deciding
		report, upid = fmt.Sprintf("The job %q is %s, and no further step is sent. change_list shows how far it came.\n", text.Line(cmp.Or(job.Summary, job.Tool)), job.Status), job.UPID
	}
	var ending string
	if upid != "" {
		ending, err = taskEnding(ctx, c, upid)
	}
	return strings.TrimSpace(report + ending), err
})

// taskEnding says how a task stands after it was told to stop, and what it left behind.
func taskEnding(ctx context.Context, c *reader.View, upid string) (string, error) {
	task, err := ops.TaskNow(ctx, c, upid)
	if err != nil {
		return "", err
	}
	var d text.Doc
	switch {
	case task.ExitStatus == "":
		d.Line("Task %s still runs. To stop it too, cancel %s", task, upid)
		return d.String(), nil
	case reader.EndedWell(task.ExitStatus):
		d.Line("Task %s was not cut short: it ended with %s, so its work is done.", task, task.ExitStatus)
		return d.String(), nil
	}
	d.Line("Task %s has stopped, with: %s", task, text.Shorten(task.ExitStatus, 300))
	// Many tasks are about no guest, or one that is gone.
	if g, err := c.Guest(ctx, task.ID); err == nil && !g.Offline && !strings.HasPrefix(task.Type, "ceph") {
		if status, err := c.Status(ctx, g); err == nil && status.Lock != "" {
			d.Line("%s is %s, and still locked (%s).", words.Capital(g.String()), status.State, status.Lock)
		} else if err == nil {
			d.Line("%s is %s, and not locked.", words.Capital(g.String()), status.State)
		}
	}
	return d.String(), nil
}
