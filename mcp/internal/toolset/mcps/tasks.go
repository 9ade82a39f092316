package mcps

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

func offerTasks() {
	offer("tasks",
		gather("list_tasks", "Tasks", "List the tasks of all nodes, running and ended, the newest first.", listTasks),
		read("get_task", "Task status", "Show whether a task still runs, and how it ended.", func(ctx context.Context, c *api.Client, in taskIn) (api.TaskStatus, error) {
			return c.NodeTasksStatusGet(ctx, in.node(), in.UPID)
		}),
		gather("get_task_log", "Task log", "Read a task's log as numbered lines.", readTaskLog),
	)
}

type listTasksIn struct {
	VMID  vmid  `json:"vmid,omitempty" jsonschema_description:"Only the tasks of this guest."`
	Limit int64 `json:"limit,omitempty" jsonschema:"minimum=1,maximum=500" jsonschema_description:"How many tasks, 50 if left out."`
}

// listTasks asks every node, since the cluster's own list has only the last few.
func listTasks(ctx context.Context, c *reader.View, in listTasksIn) (partial, error) {
	nodes, err := c.API.NodesGet(ctx)
	if err != nil {
		return partial{}, err
	}
	limit := cmp.Or(in.Limit, 50)
	var tasks []api.TaskEntry
	var notes []string
	for i, answer := range reader.Each(ctx, nodes, func(ctx context.Context, n api.NodeEntry) ([]api.TaskEntry, error) {
		if n.Status == "offline" {
			return nil, errOffline
		}
		return c.API.NodeTasksGet(ctx, n.Node, api.NodeTasksGetParams{Source: new("all"), VMID: lo.EmptyableToPtr(in.VMID.Int()), Limit: new(limit + 1)})
	}) {
		if answer.Err != nil {
			if notes = append(notes, leftOut("the tasks of "+nodes[i].Node, answer.Err)); len(notes) == len(nodes) {
				return partial{}, answer.Err
			}
		}
		tasks = append(tasks, answer.Value...)
	}
	slices.SortStableFunc(tasks, func(a, b api.TaskEntry) int {
		return cmp.Compare(lo.FromPtr(b.StartTime), lo.FromPtr(a.StartTime))
	})
	if int64(len(tasks)) > limit {
		tasks, notes = tasks[:limit], append(notes, fmt.Sprintf("These are the newest %d: there are older ones.", limit))
	}
	return partial{data: tasks, notes: notes}, nil
}

type taskIn struct {
	Node string `json:"node" jsonschema_description:"Node that runs the task."`
	UPID string `json:"upid" jsonschema_description:"ID of the task, starting with UPID:."`
}

// node believes the task's ID, since only the node that it names knows the task.
func (in taskIn) node() string {
	if task, err := api.ParseUPID(in.UPID); err == nil {
		return task.Node
	}
	return in.Node
}

type taskLogIn struct {
	taskIn
	Limit int64 `json:"limit,omitempty" jsonschema:"minimum=1,maximum=5000" jsonschema_description:"How many lines, 100 if left out."`
	Start int64 `json:"start,omitempty" jsonschema:"minimum=0" jsonschema_description:"How many lines to skip."`
}

func readTaskLog(ctx context.Context, c *reader.View, in taskLogIn) (partial, error) {
	var total int64
	lines, err := c.WithTotal(&total).NodeTasksLogGet(ctx, in.node(), in.UPID, api.NodeTasksLogGetParams{Start: lo.EmptyableToPtr(in.Start), Limit: new(cmp.Or(in.Limit, 100))})
	log := partial{data: lines}
	if in.Start+int64(len(lines)) < total {
		log.notes = []string{fmt.Sprintf("The log has %d lines: set start to the last n to read on.", total)}
	}
	return log, err
}
