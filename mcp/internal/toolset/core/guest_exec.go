package core

import (
	"context"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func init() {
	offer(tool.Change("guest_exec", "Run a shell command line as root in a VM (by guest agent) or container (by SSH), and return its exit code and output.", guestExec).
		Titled("Run a command in a guest").Risks(safety.High, safety.High, safety.Full).In("qemu", "lxc", "remote"))
}

type guestExecIn struct {
	Guest         tool.Guest `json:"guest"`
	Command       string     `json:"command"`
	Stdin         string     `json:"stdin,omitempty"`
	SnapshotFirst bool       `json:"snapshot_first,omitempty" jsonschema_description:"Run only after taking a snapshot to roll back to."`
	Shell         string     `json:"shell,omitempty" jsonschema:"enum=sh,enum=bash,enum=cmd,enum=powershell"`
	Timeout       tool.Span  `json:"timeout,omitempty" jsonschema_description:"Default 15m."`
}

func guestExec(ctx context.Context, c *reader.View, p *plan.Builder, in guestExecIn) error {
	if in.Timeout != "" && strings.Trim(string(in.Timeout), "0123456789") == "" {
		in.Timeout += "s"
	}
	limit, err := in.Timeout.Duration("15m")
	switch {
	case err != nil:
		return err
	case limit <= 0 || limit > 24*time.Hour:
		return tool.BadArgument("timeout must be from 1s to 24h.")
	}
	g, err := ops.Find(ctx, c, string(in.Guest))
	if err != nil {
		return err
	}
	run := execRun{Guest: g.Guest, Limit: limit}
	if in.SnapshotFirst {
		if run.Snapshot, err = (ops.Snapshot{Prefix: "pre-exec", Description: "Taken by guest_exec before a command."}).Record(ctx, c, p, g); err != nil {
			return err
		}
		p.Detail("The snapshot %s comes first, and without it the command does not run.", run.Snapshot)
	}
	p.Summary("Run a command as root in %s", g).Report(execReport(run))
	return ops.Exec{Line: in.Command, Stdin: in.Stdin, Shell: in.Shell, Timeout: limit}.Record(ctx, c, p, g)
}

type execRun struct {
	Guest    reader.Guest
	Limit    time.Duration
	Snapshot string
}

var execReport = ops.Reporter("exec", func(_ context.Context, _ *reader.View, run execRun, outcome plan.Outcome) (string, error) {
	var d text.Doc
	g, out := run.Guest, outcome.Last().Output
	switch {
	case out.TimedOut && g.Kind == reader.Container:
		d.Line("No exit code: the command did not end within %s in %s. It was told to stop, but may still be running.", text.Span(run.Limit), g)
	case out.TimedOut:
		d.Line("No exit code: the command is still running in %s after %s, or its agent is silent. Do not repeat it: "+
			"api_read {\"path\":\"%s/agent/exec-status?pid=%d\"} gives its end, once.", g, text.Span(run.Limit), g.Path(), out.PID)
	case !out.Exited:
		d.Line("No exit code in %s: %v. Look at its effects before repeating it.", g, outcome.Last().Err)
	case out.Signal != nil:
		d.Line("No exit code: the command was ended by signal %d in %s.", *out.Signal, g)
	case out.ExitCode != 0:
		d.Line("Exit code %d in %s: the command failed.", out.ExitCode, g)
	default:
		d.Line("Exit code 0 in %s.", g)
	}
	if run.Snapshot != "" {
		d.Line("To go back: snapshot_rollback {\"guest\":%d,\"name\":%q}", g.VMID, run.Snapshot)
	}
	stdout, stderr, _ := text.Streams(out.Stdout, out.Stderr)
	for _, stream := range [][2]string{{"stdout", stdout}, {"stderr", stderr}} {
		if stream[1] != "" {
			d.Line("%s:", stream[0])
			d.Quote(stream[1])
		}
	}
	if out.Truncated {
		d.Line("The end of the output was cut off: write it to a file, and read that in parts.")
	}
	return d.String(), nil
})
