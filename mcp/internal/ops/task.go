package ops

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// TaskNow returns a task with its exit status, which is empty while it runs.
func TaskNow(ctx context.Context, v *reader.View, upid string) (proxmoxapi.Task, error) {
	task, err := proxmoxapi.ParseUPID(upid)
	if err != nil {
		return task, err
	}
	status, err := v.API.NodeTasksStatusGet(ctx, task.Node, upid)
	if err == nil && status.Status != "running" {
		task.ExitStatus = cmp.Or(status.ExitStatus, "unexpected status")
	}
	return task, err
}

// StopTask adds the step that stops a task. Proxmox only signals it, and it may still clean up, or even finish.
func StopTask(ctx context.Context, b *plan.Builder, task proxmoxapi.Task) error {
	err := b.Step("stop the task %s", task).NodeTasksItemDelete(ctx, task.Node, string(task.UPID))
	if err == nil {
		b.Until(taskEnded(string(task.UPID)), "the task has ended")
	}
	return err
}

var taskEnded = Condition("task-ended", func(ctx context.Context, v *reader.View, upid string, _ *plan.Result) (bool, error) {
	task, err := TaskNow(ctx, v, upid)
	return task.ExitStatus != "", err
})

// TaskSucceeded holds once a task has ended well, and fails with it.
var TaskSucceeded = Condition("task-succeeded", func(ctx context.Context, v *reader.View, upid string, _ *plan.Result) (bool, error) {
	return Succeeded(ctx, v, upid)
})

// Succeeded reports whether a task has ended well. The error of one that failed has the end of its log.
func Succeeded(ctx context.Context, v *reader.View, upid string) (bool, error) {
	task, err := TaskNow(ctx, v, upid)
	if task.ExitStatus != "" {
		_, err = v.API.Wait(ctx, task.UPID)
	}
	return reader.EndedWell(task.ExitStatus), err
}

// Remainder returns a request whose task failed, less what that got done: the guests that a backup did save.
func Remainder(ctx context.Context, v *reader.View, request *plan.Request, upid string) *plan.Request {
	task, err := proxmoxapi.ParseUPID(upid)
	if err != nil || task.Type != "vzdump" || !request.Params.Has("vmid") {
		return request
	}
	causes, _ := v.BackupCauses(ctx, task) // without the log, all count as not saved
	left := lo.Filter(slices.Sorted(maps.Keys(reader.VMIDSet(request.Params.Get("vmid")))), func(vmid int64, _ int) bool {
		return !lo.HasKey(causes, vmid) || causes[vmid] != ""
	})
	if len(left) == 0 {
		return request
	}
	rest := *request
	rest.Params = lo.Assign(request.Params, url.Values{"vmid": {strings.Join(lo.Map(left, func(vmid int64, _ int) string { return fmt.Sprint(vmid) }), ",")}})
	return &rest
}
