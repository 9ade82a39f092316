package core

import (
	"context"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/access"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func init() {
	offer(
		tool.Read("access_report", "Show who can do what, and why. By default, all logins.", accessReport).Titled("Review access").Reaching(tool.Each).In("access"),
		tool.Change("access_update", "Set what a login can do to guests, making it if need be.", accessUpdate).
			Titled("Change access").Risks(safety.High, safety.High, safety.Full).In("access"),
	)
}

type accessReportIn struct {
	Who    string `json:"who,omitempty"`
	Guest  string `json:"guest,omitempty"`
	Cursor string `json:"cursor,omitempty"`
}

func accessReport(ctx context.Context, c *reader.View, in accessReportIn) (string, error) {
	return access.Report(ctx, c, in.Who, in.Guest, tool.Page{Cursor: in.Cursor})
}

type accessUpdateIn struct {
	Who     string    `json:"who" jsonschema_description:"user@realm, user@realm!token or @group."`
	Guests  tool.List `json:"guests"`
	Can     tool.List `json:"can" jsonschema_description:"Of view, power, console and backup. Or admin, or nothing."`
	Storage string    `json:"storage,omitempty"`
}

func accessUpdate(ctx context.Context, c *reader.View, p *plan.Builder, in accessUpdateIn) error {
	return access.Change{Who: in.Who, Guests: string(in.Guests), Can: in.Can.Items(), Storage: in.Storage}.Plan(ctx, c, p)
}
