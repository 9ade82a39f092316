package mcps

import (
	"context"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops/move"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerGuestMigrate() {
	offer("qemu", planned("migrate_vm", "Migrate a VM", "Move a VM to another node, live if it runs.", migrateVM).risk(safety.High).executes())
	offer("lxc", planned("migrate_container", "Migrate a container", "Move a container to another node. One that runs is restarted there.", migrateContainer).risk(safety.High).executes())
}

type migrateIn struct {
	guest
	Target string `json:"target_node,omitempty" jsonschema_description:"If left out, the node with the most free memory."`
}

type migrateVMIn struct {
	migrateIn
	Online         *bool `json:"online,omitempty" jsonschema_description:"Move it live. If left out, a running VM is."`
	WithLocalDisks *bool `json:"with_local_disks,omitempty" jsonschema_description:"Copy its local disks during a live move. If left out, they are."`
	Force          bool  `json:"force,omitempty" jsonschema_description:"Move it even though it uses devices of its node, which only root@pam may."`
}

func migrateVM(ctx context.Context, c *reader.View, p *plan.Builder, in migrateVMIn) error {
	_, err := move.Migrate(ctx, c, p, in.as(reader.VM), in.Target, move.Options{Online: in.Online, WithLocalDisks: in.WithLocalDisks, Force: in.Force})
	return err
}

type migrateContainerIn struct {
	migrateIn
	Online         bool   `json:"online,omitempty" jsonschema_description:"Proxmox cannot move a container live, so a running one also needs restart."`
	WithLocalDisks *bool  `json:"with_local_disks,omitempty" jsonschema_description:"Local volumes always move with a container, so false is refused."`
	Restart        *bool  `json:"restart,omitempty" jsonschema_description:"Shut it down and start it on the target. If left out, a running one is."`
	Timeout        *int64 `json:"timeout,omitempty" jsonschema:"minimum=0,maximum=3600" jsonschema_description:"Seconds to wait for the shutdown."`
}

func migrateContainer(ctx context.Context, c *reader.View, p *plan.Builder, in migrateContainerIn) error {
	g, err := ops.Look(ctx, c, in.as(reader.Container))
	switch {
	case !lo.FromPtrOr(in.WithLocalDisks, true):
		err = noEquivalent("with_local_disks=false", "a container's local volumes always move with it, so leave it out")
	case g.Runs() && !lo.FromPtrOr(in.Restart, !in.Online):
		err = noEquivalent("online", "a running container moves only by a restart, so set restart, or shut it down first")
	case err == nil:
		_, err = move.Migrate(ctx, c, p, g.Guest, in.Target, move.Options{Timeout: in.Timeout})
	}
	return err
}
