package core

import (
	"cmp"
	"context"
	"fmt"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func init() {
	offer(
		tool.Change("snapshot_create", "Take a snapshot of a VM or container.", snapshotCreate).
			Titled("Take a snapshot").Risks(safety.Medium, safety.Medium, safety.Full).In("qemu", "lxc"),
		tool.Change("snapshot_rollback", "Return a guest to a snapshot, by default the newest. Later changes are lost, and a running guest restarts.", snapshotRollback).
			Titled("Roll back to a snapshot").Risks(safety.Destructive, safety.Destructive, safety.Full).In("qemu", "lxc"),
		tool.Change("snapshot_delete", "Delete a snapshot. The guest's present state stays.", snapshotDelete).
			Titled("Delete a snapshot").Risks(safety.Destructive, safety.Destructive, safety.Full).In("qemu", "lxc"),
	)
}

type snapshotCreateIn struct {
	Guest       tool.Guest `json:"guest"`
	Name        string     `json:"name,omitempty"`
	Description string     `json:"description,omitempty"`
	RAM         bool       `json:"ram,omitempty" jsonschema_description:"Save a VM's memory too."`
}

type snapshotRollbackIn struct {
	Guest tool.Guest `json:"guest"`
	Name  string     `json:"name,omitempty"`
}

type snapshotDeleteIn struct {
	Guest tool.Guest `json:"guest"`
	Name  string     `json:"name"`
}

func snapshotCreate(ctx context.Context, c *reader.View, p *plan.Builder, in snapshotCreateIn) error {
	g, err := ops.Find(ctx, c, string(in.Guest))
	if err != nil {
		return err
	}
	if in.RAM && (g.Kind == reader.Container || !g.Runs()) {
		return fmt.Errorf("only a running VM has memory to save, and %s is not one: leave out ram", g)
	}
	name, err := ops.Snapshot{Name: in.Name, Prefix: "snap", Description: in.Description, RAM: in.RAM}.Record(ctx, c, p, g)
	p.Summary("Take the snapshot %s of %s", name, g)
	return err
}

func snapshotRollback(ctx context.Context, c *reader.View, p *plan.Builder, in snapshotRollbackIn) error {
	g, err := ops.Find(ctx, c, string(in.Guest))
	if err != nil {
		return err
	}
	snapshots, err := c.Snapshots(ctx, g.Guest)
	if err != nil {
		return err
	}
	if len(snapshots) == 0 {
		return fmt.Errorf("%s has no snapshots. backup_restore returns it to a backup", g)
	}
	snapshot, err := ops.Rollback(ctx, c, p, g, cmp.Or(in.Name, snapshots[len(snapshots)-1].Name), nil)
	p.Summary("Roll %s back to the snapshot %s", g, snapshot.Name).Report(rollbackReport(rolledBack{g, snapshot}))
	return err
}

type rolledBack struct {
	Guest    ops.Guest
	Snapshot reader.Snapshot
}

var rollbackReport = ops.Reporter("rollback", func(ctx context.Context, c *reader.View, r rolledBack, _ plan.Outcome) (string, error) {
	state := "It was restarted and is running."
	switch _, now, _ := c.Follow(ctx, r.Guest.Guest); {
	case !r.Guest.Runs() && !r.Snapshot.WithRAM:
		state = "It is stopped, as it was."
	case now.State != reader.Running:
		state = "It was told to start but is not running yet: task_list shows how its start went."
	case r.Snapshot.WithRAM:
		state = "It is running, from its saved memory."
	}
	return text.Line(fmt.Sprintf("Rolled %s back to the snapshot %s, taken %s. %s", r.Guest, r.Snapshot.Name, text.Ago(r.Snapshot.Time), state)), nil
})

func snapshotDelete(ctx context.Context, c *reader.View, p *plan.Builder, in snapshotDeleteIn) error {
	g, err := ops.Find(ctx, c, string(in.Guest))
	if err != nil {
		return err
	}
	return ops.DeleteSnapshot(ctx, c, p.Summary("Delete the snapshot %s of %s", in.Name, g), g, in.Name, false)
}
