package core

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func init() {
	offer(
		tool.Change("snapshot_create", "Take a snapshot of VMs or containers.", snapshotCreate).
			Titled("Take a snapshot").Risks(safety.Medium, safety.Medium, safety.Full).In("qemu", "lxc"),
		tool.Change("snapshot_rollback", "Return guests to a snapshot, by default the newest. Later changes are lost, and a running guest restarts.", snapshotRollback).
			Titled("Roll back to a snapshot").Risks(safety.Destructive, safety.Destructive, safety.Full).In("qemu", "lxc"),
		tool.Change("snapshot_delete", "Delete snapshots by name or age. The guests' present state stays.", snapshotDelete).
			Titled("Delete a snapshot").Risks(safety.Destructive, safety.Destructive, safety.Full).In("qemu", "lxc"),
	)
}

type snapshotCreateIn struct {
	guestsIn
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	RAM         bool   `json:"ram,omitempty" jsonschema_description:"Save a VM's memory too."`
}

type snapshotRollbackIn struct {
	guestsIn
	Name string `json:"name,omitempty"`
}

type snapshotDeleteIn struct {
	guestsIn
	Name      string     `json:"name,omitempty"`
	OlderThan tool.Since `json:"older_than,omitempty"`
}

func snapshotCreate(ctx context.Context, c *reader.View, p *plan.Builder, in snapshotCreateIn) error {
	snapshot := ops.Snapshot{Name: in.Name, Prefix: "snap", Description: in.Description, At: time.Now()}
	return in.plan(ctx, c, p, func(ctx context.Context, c *reader.View, p *plan.Builder, g ops.Guest) error {
		own := snapshot
		switch own.RAM = in.RAM && g.Kind == reader.VM && g.Runs(); {
		case in.RAM == own.RAM:
		case in.Guests == "":
			return fmt.Errorf("only a running VM has memory to save, and %s is not one: leave out ram", g)
		default:
			p.Note("Its snapshot holds no memory, since only a running VM has any to save.")
		}
		name, err := own.Record(ctx, c, p, g)
		p.Summary("Take the snapshot %s of %s", name, g)
		return err
	}, func(parts ops.Parts) error {
		names := lo.Uniq(lo.Map(parts, func(part ops.Part, _ int) string { return part.Plan.Steps()[0].Request.Params.Get("snapname") }))
		return sideBySide(p, "Take the snapshot %s of %s", strings.Join(names, " or "))(parts)
	})
}

func snapshotRollback(ctx context.Context, c *reader.View, p *plan.Builder, in snapshotRollbackIn) error {
	return in.plan(ctx, c, p, func(ctx context.Context, c *reader.View, p *plan.Builder, g ops.Guest) error {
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
	}, func(parts ops.Parts) error {
		return sideBySide(p.Report(stateReport), "Return to %s in %s", lo.Ternary(in.Name == "", "the newest snapshot", "the snapshot "+in.Name))(parts)
	})
}

var stateReport = ops.EachReporter("states", func(ctx context.Context, c *reader.View, g reader.Guest, _ *plan.Target) string {
	_, now, _ := c.Follow(ctx, g)
	return "and is " + cmp.Or(now.Words(), "in an unknown state") + lo.Ternary(g.Status == reader.Running && now.State == reader.Stopped, ", although it was told to start", "")
})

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
	before, err := in.OlderThan.Time("")
	if err != nil {
		return err
	}
	if in.Name == "" && before.IsZero() {
		return tool.BadArgument("give name or older_than.")
	}
	what := "the snapshot " + in.Name
	if !before.IsZero() {
		what = strings.TrimSpace("the snapshots "+in.Name) + " from before " + before.Format("2006-01-02 15:04")
	}
	return in.plan(ctx, c, p, func(ctx context.Context, c *reader.View, p *plan.Builder, g ops.Guest) error {
		if p.Summary("Delete %s of %s", what, g); before.IsZero() && in.Guests == "" {
			return ops.DeleteSnapshot(ctx, c, p, g, in.Name, false)
		}
		snapshots, err := c.Snapshots(ctx, g.Guest)
		for _, s := range snapshots { // one without a time is not known to be old
			if err == nil && s.Name == cmp.Or(in.Name, s.Name) && (before.IsZero() || s.Time.Unix() > 0 && s.Time.Before(before)) {
				err = ops.DeleteSnapshot(ctx, c, p, g, s.Name, false)
			}
		}
		if p.Len() == 0 {
			p.Summary("Nothing to do: %s has none of %s", g, what)
		}
		return err
	}, sideBySide(p, "Delete %s of %s", what))
}
