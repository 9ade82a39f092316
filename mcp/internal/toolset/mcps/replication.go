package mcps

import (
	"cmp"
	"context"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerReplication() {
	offer("replication",
		read("list_replication_jobs", "Replication jobs", "List the cluster's replication jobs.", onCluster((*api.Client).ClusterReplicationGet)),
		read("list_node_replication", "Replication", "List the replication jobs that a node runs, with their last and next runs.", onNode((*api.Client).NodeReplicationGet)),
		read("get_replication_job", "Replication job", "Show a replication job's settings.",
			func(ctx context.Context, c *api.Client, in replicationRef) (api.ReplicationJob, error) {
				return c.ClusterReplicationItemGet(ctx, in.ID)
			}),
		gather("get_replication_status", "Replication status", "Show when a replication job last ran, and any error.", replicationStatus),
		act("create_replication_job", "Create replication job", "Copy a guest's ZFS disks to another node on a schedule.", createReplication),
		act("update_replication_job", "Update replication job", "Change a replication job. Disabling it needs approval.", updateReplication).
			risks(safety.Medium, safety.High),
		planned("delete_replication_job", "Delete replication job", "Delete a replication job and its copies on the target node.", deleteReplication).
			risk(safety.Destructive).gated(),
	)
}

type replicationRef struct {
	ID string `json:"id" jsonschema_description:"The guest's VMID and a job number, such as 100-0."`
}

type createReplicationIn struct {
	replicationRef
	Target   string `json:"target" jsonschema_description:"Node that gets the copy."`
	Schedule string `json:"schedule" jsonschema_description:"Calendar event, such as */15 for every 15 minutes."`
	VMID     vmid   `json:"vmid" jsonschema_description:"Guest to replicate, the same as in id."`
	Rate     *int64 `json:"rate,omitempty" jsonschema:"minimum=1" jsonschema_description:"Limit in MB/s."`
	remark
	Disable *bool  `json:"disable,omitempty" jsonschema_description:"Create it switched off."`
	Type    string `json:"type,omitempty" jsonschema:"enum=local,enum=remote,default=local" jsonschema_description:"remote is refused: Proxmox replicates within a cluster."`
}

type updateReplicationIn struct {
	replicationRef
	Schedule string  `json:"schedule,omitempty" jsonschema_description:"Calendar event, such as */15 for every 15 minutes."`
	Rate     *int64  `json:"rate,omitempty" jsonschema_description:"Limit in MB/s."`
	Comment  *string `json:"comment,omitempty" jsonschema_description:"Free text."`
	Disable  *bool   `json:"disable,omitempty" jsonschema_description:"Switch it off."`
	removals
}

type deleteReplicationIn struct {
	replicationRef
	Force bool `json:"force,omitempty" jsonschema_description:"Only remove the job, at once, and leave its snapshots and copies behind."`
	Keep  bool `json:"keep,omitempty" jsonschema_description:"Keep the copies on the target node."`
}

// replicationStatus asks the guest's node, since a job's source lags behind a migration.
func replicationStatus(ctx context.Context, c *reader.View, in replicationRef) (api.ReplicationStatus, error) {
	job, err := c.API.ClusterReplicationItemGet(ctx, in.ID)
	if err != nil {
		return api.ReplicationStatus{}, err
	}
	id, _, _ := strings.Cut(cmp.Or(job.ID, in.ID), "-")
	g, err := c.Guest(ctx, id)
	if err != nil {
		return api.ReplicationStatus{}, err
	}
	return c.API.NodeReplicationStatusGet(ctx, g.Node, in.ID)
}

func megabytesASecond(rate *int64) *float64 {
	if rate == nil {
		return nil
	}
	return new(float64(*rate))
}

func createReplication(ctx context.Context, c *api.Client, in createReplicationIn) error {
	if in.Type == "remote" {
		return noEquivalent("type remote", "it replicates only within a cluster, so back up to a Proxmox Backup Server instead")
	}
	if !strings.HasPrefix(in.ID, string(in.VMID)+"-") {
		return tool.BadArgument("id must be vmid and a job number, such as %s-0: Proxmox takes the guest from it.", in.VMID)
	}
	return c.ClusterReplicationPost(ctx, api.ClusterReplicationPostParams{
		ID: in.ID, Type: "local", Target: in.Target, Schedule: &in.Schedule, Rate: megabytesASecond(in.Rate), Comment: in.Comment, Disable: in.Disable,
	})
}

func updateReplication(ctx context.Context, c *api.Client, in updateReplicationIn) error {
	params := api.ClusterReplicationItemPutParams{
		Schedule: lo.EmptyableToPtr(in.Schedule), Rate: megabytesASecond(in.Rate), Comment: in.Comment, Disable: in.Disable, Delete: in.joined(),
	}
	if err := someSetting(params); err != nil {
		return err
	}
	return c.ClusterReplicationItemPut(ctx, in.ID, params)
}

func deleteReplication(ctx context.Context, _ *reader.View, p *plan.Builder, in deleteReplicationIn) error {
	if !in.Force {
		p.Note("Proxmox cleans up in the background, and lists the job with remove_job until then.")
	}
	// Proxmox refuses keep beside force, which keeps the copies anyway.
	return p.API.ClusterReplicationItemDelete(ctx, in.ID, api.ClusterReplicationItemDeleteParams{Force: lo.EmptyableToPtr(in.Force), Keep: lo.EmptyableToPtr(in.Keep && !in.Force)})
}
