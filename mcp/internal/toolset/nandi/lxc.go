package nandi

import (
	"cmp"
	"context"
	"slices"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops/move"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerLXC() {
	offer("lxc",
		planned("pve_lxc_create", "Create a container", "Create a container from an OS template, and leave it stopped."+startsTask, createContainer).
			risks(safety.Medium, safety.High),
		operation("pve_lxc_delete", "Delete a container", "Delete a stopped container with its disks and snapshots. Backups stay."+startsTask, reader.Container, deleteGuest).
			risk(safety.Destructive).gated(),
		planned("pve_lxc_migrate", "Migrate a container", "Move a container to another node. A running one is restarted for that."+startsTask, migrateContainer).
			risk(safety.High).executes().gated(),
		submit("pve_lxc_clone", "Clone a container", "Copy a stopped container or a template to a new ID."+startsTask, cloneContainer).risks(safety.Medium, safety.High),
		change("pve_lxc_update_config", "Change a container", "Change a container's memory, swap or cores.", updateContainer).gated().idempotent(),
	)
}

type createContainerIn struct {
	newGuestIn
	OSTemplate string  `json:"ostemplate" jsonschema_description:"Volume ID of the OS template, from pve_list_storage_templates."`
	Hostname   *string `json:"hostname,omitempty" jsonschema_description:"Host name of the container."`
	sizeIn
	RootFS        *string `json:"rootfs,omitempty" jsonschema_description:"Root disk. local-lvm:8 makes one of 8 GiB. If left out, 4 GiB on a storage for containers."`
	Net0          *string `json:"net0,omitempty" jsonschema_description:"First NIC, such as name=eth0,bridge=vmbr0,ip=dhcp."`
	SSHPublicKeys *string `json:"ssh_public_keys,omitempty" jsonschema_description:"Public keys that may log in as root, one a line."`
	Unprivileged  *flag   `json:"unprivileged,omitempty" jsonschema_description:"0 makes its root the host's root, which needs approval. 1 if left out."`
}

func createContainer(ctx context.Context, c *reader.View, p *plan.Builder, in createContainerIn) error {
	root, rootErr := property[api.LXCMountPoint]("rootfs", in.RootFS)
	nics, nicErr := firstDevice[api.LXCNet]("net0", in.Net0)
	if err := cmp.Or(rootErr, nicErr); err != nil {
		return err
	}
	params := api.LXCPostParams{
		VMID: in.VMID, OSTemplate: in.OSTemplate, Hostname: in.Hostname, Memory: in.Memory, Cores: in.Cores,
		RootFS: root, Net: nics, SSHPublicKeys: in.SSHPublicKeys, Unprivileged: new(in.Unprivileged.or(true)),
	}
	if root == nil {
		params.Storage = containerStorage(ctx, c, p, in.Node)
	}
	return errorOf(p.API.LXCPost(ctx, in.Node, params))
}

// containerStorage picks the roomiest storage for containers, where Proxmox's
// default, local, takes none, as on a stock installation.
func containerStorage(ctx context.Context, c *reader.View, p *plan.Builder, node string) *string {
	roomiest, all, _ := c.Roomiest(ctx, node, "rootdir") // unread, the default stands
	if roomiest == "" || slices.Contains(all, "local") {
		return nil
	}
	p.Note("Its disks go on %s, the storage for containers with the most room.", roomiest)
	return &roomiest
}

func migrateContainer(ctx context.Context, c *reader.View, p *plan.Builder, in migrateIn) error {
	return errorOf(move.Migrate(ctx, c, p, in.as(reader.Container), in.Target, move.Options{TargetStorage: in.TargetStorage}))
}

type cloneContainerIn struct {
	cloneIn
	Hostname *string `json:"hostname,omitempty" jsonschema_description:"Host name of the copy."`
}

func cloneContainer(ctx context.Context, c *api.Client, in cloneContainerIn) (api.UPID, error) {
	return c.LXCClonePost(ctx, in.Node, in.VMID, api.LXCClonePostParams{
		NewID: in.NewID, Hostname: in.Hostname, Target: in.Target, Full: in.Full.bool(), Storage: in.Storage,
	})
}

type containerSettings struct {
	sizeIn
	Swap *int64 `json:"swap,omitempty" jsonschema:"minimum=0" jsonschema_description:"Swap in MiB."`
}

type updateContainerIn struct {
	guestIn
	containerSettings
}

func updateContainer(ctx context.Context, c *api.Client, in updateContainerIn) error {
	if err := needsOne(in.containerSettings); err != nil {
		return err
	}
	return c.LXCConfigPut(ctx, in.Node, in.VMID, api.LXCConfigPutParams{Memory: in.Memory, Cores: in.Cores, Swap: in.Swap})
}
