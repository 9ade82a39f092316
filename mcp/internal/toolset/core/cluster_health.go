package core

import (
	"context"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/health"
)

func init() {
	offer(tool.Read("cluster_health", "Check quorum, nodes, disks, storage, Ceph, HA, backups, updates, guests and access. Gives ranked findings, each with evidence and a fix.", clusterHealth).
		Titled("Cluster health").In("cluster", "monitoring"))
}

type clusterHealthIn struct {
	Severity health.Severity `json:"severity,omitempty" jsonschema:"enum=critical,enum=warning,enum=info" jsonschema_description:"The least to show."`
	Guests   tool.List       `json:"guests,omitempty" jsonschema_description:"Whose config to check, if not all."`
}

func clusterHealth(ctx context.Context, c *reader.View, in clusterHealthIn) (string, error) {
	return health.Report(ctx, c, in.Severity, string(in.Guests))
}
