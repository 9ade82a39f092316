package nandi

import (
	"cmp"
	"context"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerExec() {
	offer("qemu", operation("pve_exec_qemu_guest_command", "Run a command in a VM",
		"Run a command line in a VM with full rights, and return its exit code and output. Needs the guest agent.", reader.VM, execInVM).risk(safety.High).gated())
}

type vmCommandIn struct {
	guestIn
	Command string `json:"command" jsonschema_description:"Command line for /bin/sh, or for cmd.exe where the VM's ostype is Windows."`
	Timeout int64  `json:"timeout,omitempty" jsonschema:"minimum=1,maximum=40" jsonschema_description:"Seconds to wait for it. 30 if left out. It goes on running after that."`
}

// A vmProcess has the keys of Proxmox's exec-status, and the pid.
type vmProcess struct {
	PID          int64  `json:"pid"`
	Exited       flag   `json:"exited"`
	ExitCode     *int64 `json:"exitcode,omitempty"`
	Signal       *int64 `json:"signal,omitempty"`
	Stdout       string `json:"out-data,omitempty"`
	Stderr       string `json:"err-data,omitempty"`
	OutTruncated bool   `json:"out-truncated,omitempty"`
	ErrTruncated bool   `json:"err-truncated,omitempty"`
}

func execInVM(ctx context.Context, c *reader.View, p *plan.Builder, g ops.Guest, in vmCommandIn) error {
	return ops.Exec{Line: in.Command, Timeout: time.Duration(cmp.Or(in.Timeout, 30)) * time.Second}.Record(ctx, c, p.Report(processReport(none{})), g)
}

var processReport = ops.Reporter("nandi-process", func(_ context.Context, _ *reader.View, _ none, outcome plan.Outcome) (string, error) {
	step := outcome.Last()
	out, stdout, stderr := step.Output, string(step.Output.Stdout), string(step.Output.Stderr)
	if !out.Exited {
		return "", fail(codeOutcomeUnknown, "The command was started, so do not repeat it. Look at its effects in the VM.", "%s", step.Cause()).with(vmProcess{PID: out.PID})
	}
	const room = maxData / 4 // for each stream, with its escapes
	process := vmProcess{
		PID: out.PID, Exited: 1, ExitCode: lo.Ternary(out.Signal == nil, new(int64(out.ExitCode)), nil), Signal: out.Signal,
		Stdout: text.Head(stdout, 2*room), OutTruncated: out.Truncated || len(stdout) > 2*room,
		Stderr: text.Head(stderr, room), ErrTruncated: len(stderr) > room,
	}
	if step.Err != nil {
		return "", fail(codeCommandFailed, "Its output is in error.details.", "%s", step.Cause()).with(process)
	}
	return text.JSON(process)
})
