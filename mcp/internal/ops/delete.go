package ops

import (
	"context"
	"errors"
	"slices"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// ErrRunning refuses a [Delete] without Stop.
var ErrRunning = errors.New("it is running")

// A Delete removes a guest with its disks and snapshots.
type Delete struct {
	Stop  bool // cut its power first if it runs
	Purge bool // also take it out of backup jobs, replication and HA
}

// Record adds the steps. It never stops a guest that Proxmox would then refuse to delete.
func (d Delete) Record(ctx context.Context, v *reader.View, b *plan.Builder, g Guest) (err error) {
	switch err = CheckDeletable(ctx, v, g); {
	case err != nil:
	case !d.Purge && (g.Now.HA || isReplicated(ctx, v, g.VMID)):
		err = Blocked("%s is under HA or replicated, so Proxmox deletes it only with purge", g)
	case g.Runs() && !d.Stop:
		err = Blocked("%s is %s: stop it first", g, g.Now.State).Because(ErrRunning)
	case g.Runs():
		err = Power{Action: "stop"}.Record(ctx, b, g)
	}
	if err != nil {
		return err
	}
	return d.Remove(ctx, b, g.Guest)
}

// Remove adds the deletion alone, for a guest that the plan itself makes.
func (d Delete) Remove(ctx context.Context, b *plan.Builder, g reader.Guest) (err error) {
	if step, purge := b.Step("delete %s", g), lo.EmptyableToPtr(d.Purge); g.Kind == reader.Container {
		_, err = step.LXCItemDelete(ctx, g.Node, g.VMID, proxmoxapi.LXCItemDeleteParams{Purge: purge})
	} else {
		_, err = step.QemuItemDelete(ctx, g.Node, g.VMID, proxmoxapi.QemuItemDeleteParams{Purge: purge})
	}
	return err
}

// CheckDeletable says why Proxmox would refuse to delete a guest, even once it is stopped.
func CheckDeletable(ctx context.Context, v *reader.View, g Guest) error {
	switch config, err := v.Config(ctx, g.Guest); {
	case config["protection"] == "1":
		return Blocked("%s has protection switched on, so Proxmox refuses to delete it. If the user wants it gone, protection must be lifted first", g)
	case config["lock"] != "":
		return Blocked("%s is locked (%s), so Proxmox refuses to delete it. Try again when that has ended", g, config["lock"])
	default:
		return unlessHidden(err)
	}
}

func isReplicated(ctx context.Context, v *reader.View, vmid int64) bool {
	jobs, _ := v.API.ClusterReplicationGet(ctx) // if they cannot be read, Proxmox decides
	return slices.ContainsFunc(jobs, func(job proxmoxapi.ReplicationJob) bool { return lo.FromPtr(job.Guest) == vmid })
}
