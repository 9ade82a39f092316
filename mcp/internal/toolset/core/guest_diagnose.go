package core

import (
	"context"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/diagnose"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/metrics"
)

func init() {
	offer(tool.Custom("guest_diagnose", "Find out why a guest is slow or down: a verdict with evidence from the guest, its host, its storage and recent tasks.", guestDiagnose).
		Titled("Diagnose a guest").In("qemu", "lxc"))
}

type timeframeIn struct {
	Timeframe string `json:"timeframe,omitempty" jsonschema_description:"hour (default), day, week, month, year, or such as 6h."`
}

type guestDiagnoseIn struct {
	guestIn
	timeframeIn
}

func guestDiagnose(ctx context.Context, call *tool.Call, in guestDiagnoseIn) (tool.Result, error) {
	window, err := metrics.ParseWindow(in.Timeframe)
	if err != nil {
		return tool.Result{}, err
	}
	report, err := diagnose.Guest(ctx, call.View, call, string(in.Guest), window)
	return tool.Result{Text: report}, err
}
