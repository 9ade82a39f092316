package api

import (
	"context"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

type planApplyIn struct {
	Plan    string `json:"plan"`
	Summary string `json:"summary" jsonschema_description:"Exactly as given."`
}

func planApply() tool.Tool {
	t := tool.Custom("plan_apply", "Run a plan that came back as CONFIRMATION_REQUIRED, only after the user has agreed to it.",
		func(ctx context.Context, call *tool.Call, in planApplyIn) (tool.Result, error) {
			return call.Apply(ctx, strings.TrimSpace(in.Plan), in.Summary)
		}).Titled("Apply a plan").Risks(safety.High, safety.Destructive, safety.ReadExecute)
	t.Prompts = true
	return t
}
