package nandi

import (
	"context"
	"slices"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

func offerCluster() {
	offer("nodes",
		read("pve_list_nodes", "List nodes", "List the nodes, each with its state, load and capacity.", onCluster((*api.Client).NodesGet)).also("listNodes"),
		read("pve_get_node_status", "Show a node", "Show a node's CPU, memory, root disk, uptime and kernel.", onNode((*api.Client).NodeStatusGet)).also("getNodeStatus"),
	)
	offer("cluster",
		read("pve_get_cluster_status", "Show the cluster", "Show whether the cluster has quorum, and which nodes are online.", onCluster((*api.Client).ClusterStatusGet)),
		read("pve_get_cluster_log", "Read the cluster log", "Read the log of logins and tasks on all nodes, the newest first.", clusterLog),
		read("pve_get_cluster_options", "Show datacenter options", "Show the settings that hold for the whole datacenter.", onCluster((*api.Client).ClusterOptionsGet)),
		read("pve_get_next_vmid", "Find a free VMID", "Find the next free guest ID. It is not reserved.", onCluster((*api.Client).ClusterNextIDGet)),
		listOrExplain("pve_list_cluster_resources", "List all resources", "List every node, guest, storage and pool, with where it is and its state.", resources, hiddenResources),
		list("pve_list_cluster_replication", "List replication jobs", "List the jobs that copy guests' disks to other nodes.", allOnCluster((*api.Client).ClusterReplicationGet)),
		list("pve_get_cluster_ha_status", "Show HA status", "Show the HA manager, its nodes and the guests that it keeps running.", allOnCluster((*api.Client).ClusterHAStatusCurrentGet)),
		list("pve_list_cluster_backup_info", "List guests without a backup job", "List the guests that no backup job covers.", allOnCluster((*api.Client).ClusterBackupInfoNotBackedUpGet)),
	)
}

type clusterLogIn struct {
	Max *int64 `json:"max,omitempty" jsonschema:"minimum=1" jsonschema_description:"Most entries to return."`
}

func clusterLog(ctx context.Context, c *api.Client, in clusterLogIn) ([]api.ClusterLogEntry, error) {
	return c.ClusterLogGet(ctx, api.ClusterLogGetParams{Max: in.Max})
}

type resourcesIn struct {
	Type *string `json:"type,omitempty" jsonschema:"enum=vm,enum=storage,enum=node,enum=sdn" jsonschema_description:"Only this kind. vm includes containers."`
	paging
}

func resources(ctx context.Context, c *api.Client, in resourcesIn) ([]api.ClusterResource, error) {
	return c.ClusterResourcesGet(ctx, api.ClusterResourcesGetParams{Type: in.Type})
}

func hiddenResources(ctx context.Context, c *reader.View, in resourcesIn, found []api.ClusterResource) string {
	if in.Type != nil && *in.Type != "vm" || slices.ContainsFunc(found, func(r api.ClusterResource) bool { return r.VMID != nil }) {
		return ""
	}
	return c.HiddenGuests(ctx)
}
