package nandi

import (
	"cmp"
	"context"

	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerTasks() {
	offer("tasks",
		window("pve_list_tasks", "List tasks", "List a node's running and finished tasks, the newest first.", listTasks),
		read("pve_get_task_status", "Show a task", "Show whether a task still runs. One that has stopped succeeded only if its exitstatus is OK or WARNINGS.", taskStatus),
		window("pve_get_task_log", "Read a task's log", "Read what a task has printed.", taskLog),
		change("pve_stop_task", "Stop a task", "Abort a running task. That can leave a lock or half-made disks behind.", stopTask).risk(safety.High).gated(),
	)
}

type tasksIn struct {
	nodeListIn
	Limit *int64 `json:"limit,omitempty" jsonschema:"minimum=1,maximum=500" jsonschema_description:"Most tasks to return. 50 if left out."`
}

func listTasks(ctx context.Context, c *api.Client, in tasksIn) ([]api.TaskEntry, error) {
	// By default Proxmox leaves out the tasks that are running.
	return c.NodeTasksGet(ctx, in.Node, api.NodeTasksGetParams{Source: new("all"), Start: &in.Start, Limit: in.Limit})
}

type taskIn struct {
	Node string `json:"node" jsonschema_description:"Node that runs the task: the second field of its UPID."`
	UPID string `json:"upid" jsonschema_description:"ID of the task, starting with UPID:"`
}

func taskStatus(ctx context.Context, c *api.Client, in taskIn) (api.TaskStatus, error) {
	return c.NodeTasksStatusGet(ctx, in.Node, in.UPID)
}

type taskLogIn struct {
	taskIn
	paging
	Limit int64 `json:"limit,omitempty" jsonschema:"minimum=1,maximum=5000" jsonschema_description:"Most lines to return. 500 if left out."`
}

func taskLog(ctx context.Context, c *api.Client, in taskLogIn) ([]api.LogLine, error) {
	return c.NodeTasksLogGet(ctx, in.Node, in.UPID, api.NodeTasksLogGetParams{Start: &in.Start, Limit: new(cmp.Or(in.Limit, 500))})
}

func stopTask(ctx context.Context, c *api.Client, in taskIn) error {
	return c.NodeTasksItemDelete(ctx, in.Node, in.UPID)
}
