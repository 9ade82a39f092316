package core

import (
	"context"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func init() {
	offer(tool.Custom("task_resume", "Plan and run what a stopped or failed change left undone. A step in doubt is never sent again.", taskResume).
		Titled("Resume a change").Reaching(tool.One, tool.OtherProducts...).Risks(safety.Medium, safety.Destructive, safety.ReadExecute))
}

type taskResumeIn struct {
	Task string `json:"task" jsonschema_description:"Job ID, or ID from change_list."`
}

func taskResume(ctx context.Context, call *tool.Call, in taskResumeIn) (tool.Result, error) {
	return call.Change(ctx, func(p *plan.Builder) error {
		return call.Jobs.Resume(ctx, p, strings.ToLower(strings.TrimSpace(in.Task)))
	})
}
