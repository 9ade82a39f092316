package core

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/words"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func init() {
	offer(tool.Change("guest_exec", "Run a shell command line as root in VMs (by guest agent) or containers (by SSH), and return exit code and output.", guestExec).
		Titled("Run a command in a guest").Risks(safety.High, safety.Destructive, safety.Full).In("qemu", "lxc", "remote"))
}

type guestExecIn struct {
	guestsIn
	Command       string    `json:"command"`
	Stdin         string    `json:"stdin,omitempty"`
	SnapshotFirst bool      `json:"snapshot_first,omitempty" jsonschema_description:"Run only after taking a snapshot to roll back to."`
	Shell         string    `json:"shell,omitempty" jsonschema:"enum=sh,enum=bash,enum=cmd,enum=powershell"`
	Timeout       tool.Span `json:"timeout,omitempty" jsonschema_description:"Default 15m."`
	Check         string    `json:"check,omitempty" jsonschema_description:"A command that must then succeed."`
	Rollback      bool      `json:"rollback,omitempty" jsonschema_description:"Return a guest that fails to its snapshot."`
	Batch         int       `json:"batch,omitempty" jsonschema:"minimum=1" jsonschema_description:"Guests at a time. A failed batch stops the rest."`
}

func guestExec(ctx context.Context, c *reader.View, p *plan.Builder, in guestExecIn) error {
	limit, err := commandLimit(in.Timeout)
	if err != nil {
		return err
	}
	if in.Rollback && !in.SnapshotFirst {
		return tool.BadArgument("rollback needs snapshot_first, which takes the snapshot to return to.")
	}
	if in.Check != "" || in.Rollback {
		in.Batch = cmp.Or(in.Batch, usualBatch)
	}
	patch := patch{in, limit, time.Now()}
	p.Report(execReport(limit))
	return in.plan(ctx, c, p, patch.record, func(parts ops.Parts) error {
		p.Summary("Run a command as root in %s", words.Guests(parts.Guests()))
		batches := lo.Chunk(parts, cmp.Or(in.Batch, len(parts)))
		for _, batch := range batches {
			batch.Add(p, ops.SideBySide)
		}
		if len(batches) > 1 {
			p.Detail("It takes %s at a time, and stops after a batch in which one fails.", text.Count(in.Batch, "guest"))
		}
		return nil
	})
}

// commandLimit takes a bare number for seconds.
func commandLimit(timeout tool.Span) (time.Duration, error) {
	if timeout != "" && strings.Trim(string(timeout), "0123456789") == "" {
		timeout += "s"
	}
	limit, err := timeout.Duration("15m")
	if err == nil && (limit <= 0 || limit > 24*time.Hour) {
		err = tool.BadArgument("timeout must be from 1s to 24h.")
	}
	return limit, err
}

// usualBatch is how many guests a command with a check may break before it is stopped.
const usualBatch = 3

// A patch is a command with what comes before and after it.
type patch struct {
	guestExecIn
	limit time.Duration
	began time.Time
}

func (j patch) record(ctx context.Context, c *reader.View, p *plan.Builder, g ops.Guest) (err error) {
	var snapshot string
	if p.Summary("Run a command as root in %s", g); j.SnapshotFirst {
		if snapshot, err = (ops.Snapshot{Prefix: "pre-exec", Description: "Taken by guest_exec before a command.", At: j.began}).Record(ctx, c, p, g); err != nil {
			return err
		}
		p.Detail("The snapshot %s comes first, and without it the command does not run.", snapshot)
	}
	if err := (ops.Exec{Line: j.Command, Stdin: j.Stdin, Shell: j.Shell, Timeout: j.limit}).Record(ctx, c, p, g); err != nil || j.Batch == 0 {
		return err
	}
	if p.Last().Role = plan.Patch; j.Check != "" {
		if err := (ops.Exec{Line: j.Check, Shell: j.Shell, Timeout: j.limit}).Record(ctx, c, p, g); err != nil {
			return err
		}
		p.Last().Role, p.Last().Label = plan.Proof, "run the check"
	}
	if j.Rollback {
		err = ops.RollbackTo(ctx, p.Cleanup(), g, reader.Snapshot{Name: snapshot}, nil)
		p.Last().Role = plan.Rescue
	}
	return err
}
