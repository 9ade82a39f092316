package core

import (
	"context"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/health"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

func init() {
	offer(tool.Read("cluster_health", "Check quorum, nodes, disks, storage, Ceph, HA, backups, updates, guests and access. Gives ranked findings, each with evidence and a fix.", clusterHealth).
		Titled("Cluster health").Reaching(tool.Each, spec.PBS).In("cluster", "monitoring"))
}

type clusterHealthIn struct {
	Severity health.Severity `json:"severity,omitempty" jsonschema:"enum=critical,enum=warning,enum=info" jsonschema_description:"The least to show."`
	Guests   tool.List       `json:"guests,omitempty" jsonschema_description:"Whose config to check, if not all."`
	Check    string          `json:"check,omitempty" jsonschema_description:"A finding's code, to list all of its evidence."`
	Cursor   string          `json:"cursor,omitempty"`
}

func clusterHealth(ctx context.Context, c *reader.View, in clusterHealthIn) (string, error) {
	if in.Check == "" {
		return health.Report(ctx, c, in.Severity, string(in.Guests))
	}
	check, evidence, err := health.Evidence(ctx, c, strings.ToLower(strings.TrimSpace(in.Check)), string(in.Guests))
	if err != nil {
		return "", err
	}
	var d text.Doc
	if d.Line("%d found by %s: %s.", len(evidence), check.Code, check.Title); len(evidence) > 0 {
		d.Line("Fix: %s", check.Fix)
		err = tool.Page{Cursor: in.Cursor}.Table(&d, []string{"EVIDENCE"}, lo.Chunk(evidence, 1), 500)
	}
	return d.String(), err
}
