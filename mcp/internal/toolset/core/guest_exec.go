package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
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

var execShells = map[string][]string{
	"sh":         {"/bin/sh", "-c"},
	"bash":       {"bash", "-c"},
	"cmd":        {"cmd.exe", "/c"},
	"powershell": {"powershell.exe", "-NoProfile", "-NonInteractive", "-Command"},
}

func (in guestExecIn) args(fallbackShell string) []string {
	return slices.Concat(execShells[cmp.Or(in.Shell, fallbackShell)], []string{in.Command})
}

// An execEnd is how a command ended, by either way of running it.
type execEnd struct {
	verdict        string
	stdout, stderr []byte
	truncated      bool
}

type execWaiter func(context.Context, *cluster.View, plan.StepOutcome) execEnd

func guestExec(ctx context.Context, c *cluster.View, p *plan.Plan, in guestExecIn) error {
	if in.Timeout != "" && strings.Trim(string(in.Timeout), "0123456789") == "" {
		in.Timeout += "s"
	}
	limit, err := in.Timeout.Duration("15m")
	switch {
	case err != nil:
		return err
	case limit <= 0 || limit > 24*time.Hour:
		return tool.BadArgument("timeout must be from 1s to 24h.")
	case strings.TrimSpace(in.Command) == "":
		return tool.BadArgument("command is empty.")
	}
	find := guestWithStatus
	if in.SnapshotFirst {
		find = guestToChange
	}
	g, status, err := find(ctx, c, in.Guest)
	if err != nil {
		return err
	}
	if status.State != cluster.Running {
		return fmt.Errorf("%s is %s, so it runs no command: start it with guest_power", g, status.State)
	}

	p.Summary("Run a command in %s", g)
	var snapshot string
	if in.SnapshotFirst {
		if snapshot, err = planSnapshot(ctx, c, p, g, "pre-exec", snapshotCreateIn{Description: "Taken by guest_exec before a command."}); err != nil {
			return err
		}
		p.Note("The snapshot %s comes first, and without it the command does not run.", snapshot)
	}
	planRun := planAgentCommand
	if g.Kind == cluster.Container {
		planRun = planContainerCommand
	}
	await, err := planRun(ctx, c, p, g, in, limit)
	p.Report(func(ctx context.Context, c *cluster.View, outcome plan.Outcome) (string, error) {
		return await(ctx, c, outcome.Last()).report(g, snapshot), nil
	})
	return err
}

func (e execEnd) report(g cluster.Guest, snapshot string) string {
	var d text.Doc
	d.Line("%s", e.verdict)
	if snapshot != "" {
		d.Line("To go back: snapshot_rollback {\"guest\":%d,\"name\":%q}", g.VMID, snapshot)
	}
	stdout, stderr, _ := text.Streams(e.stdout, e.stderr)
	for _, stream := range [][2]string{{"stdout", stdout}, {"stderr", stderr}} {
		if stream[1] != "" {
			d.Line("%s:", stream[0])
			d.Quote(stream[1])
		}
	}
	if e.truncated {
		d.Line("The end of the output was cut off: write it to a file, and read that in parts.")
	}
	return d.String()
}

func exitVerdict(g cluster.Guest, code int64) string {
	if code == 0 {
		return fmt.Sprintf("Exit code 0 in %s.", g)
	}
	return fmt.Sprintf("Exit code %d in %s: the command failed.", code, g)
}

func planContainerCommand(_ context.Context, _ *cluster.View, p *plan.Plan, g cluster.Guest, in guestExecIn, limit time.Duration) (execWaiter, error) {
	command := sshexec.Command{Node: g.Node, Container: g.VMID, Args: in.args("sh"), Stdin: []byte(in.Stdin), Timeout: limit}
	if err := command.Validate(); err != nil {
		return nil, err
	}
	p.Step("run the command")
	p.Exec(plan.Command{Command: command, AnyExit: true, Reason: "it runs a command in the container as root"})
	return func(_ context.Context, _ *cluster.View, step plan.StepOutcome) execEnd {
		result := step.Command
		end := execEnd{exitVerdict(g, int64(result.ExitCode)), result.Stdout, result.Stderr, result.Truncated}
		if result.TimedOut {
			end.verdict = fmt.Sprintf("No exit code: the command did not end within %s in %s. It was told to stop, but may still be running.", text.Span(limit), g)
		}
		return end
	}, nil
}

func planAgentCommand(ctx context.Context, c *cluster.View, p *plan.Plan, g cluster.Guest, in guestExecIn, limit time.Duration) (execWaiter, error) {
	if len(in.Stdin) > 64<<10 {
		return nil, tool.BadArgument("the guest agent takes at most 64 KiB of stdin: send it in parts.")
	}
	shell, err := agentShell(ctx, c, g)
	if err != nil {
		return nil, err
	}
	params := proxmoxapi.QemuAgentExecPostParams{Command: in.args(shell)}
	if in.Stdin != "" {
		params.InputData = &in.Stdin
	}
	_, err = p.Step("run the command").QemuAgentExecPost(ctx, g.Node, g.VMID, params)
	return func(ctx context.Context, c *cluster.View, step plan.StepOutcome) execEnd {
		started, err := plan.Reply[proxmoxapi.QemuAgentExecPostResult](step)
		if err != nil || started.PID == nil {
			return execEnd{verdict: fmt.Sprintf("No exit code: the agent of %s took the command but named no process. Look at its effects before repeating it.", g)}
		}
		return awaitAgentCommand(ctx, c, g, *started.PID, limit)
	}, err
}

// agentShell asks the agent for the system, which also shows that it answers
// before anybody approves. An agent may refuse that one question and still run commands.
func agentShell(ctx context.Context, c *cluster.View, g cluster.Guest) (string, error) {
	info, err := c.API.QemuAgentGetOSInfoGet(ctx, g.Node, g.VMID)
	windows := cluster.Value(info.Result).ID == "mswindows"
	if err != nil {
		switch reason := err.Error(); {
		case strings.Contains(reason, "No QEMU guest agent"):
			return "", fmt.Errorf("%s has no guest agent switched on: install qemu-guest-agent in it, set agent to true with guest_update, and restart it", g)
		case strings.Contains(reason, "agent is not running"):
			return "", fmt.Errorf("the guest agent of %s does not answer: it may still be booting, or qemu-guest-agent is not installed or not started", g)
		}
		config, err := c.Config(ctx, g)
		if err != nil {
			return "", err
		}
		windows = strings.HasPrefix(config["ostype"], "w")
	}
	if windows {
		return "cmd", nil
	}
	return "sh", nil
}

// awaitAgentCommand outwaits an agent that is silent for a while, as under load.
// One that answers and does not know the process was restarted, as by an upgrade.
func awaitAgentCommand(ctx context.Context, c *cluster.View, g cluster.Guest, pid int64, limit time.Duration) execEnd {
	var status proxmoxapi.AgentExecStatus
	var unread error
	over := cluster.Poll(ctx, limit, func(context.Context) bool {
		// Not cut short by the limit: the agent gives the output only once.
		status, unread = c.API.QemuAgentExecStatusGet(ctx, g.Node, g.VMID, proxmoxapi.QemuAgentExecStatusGetParams{PID: pid})
		if unread != nil {
			return errors.Is(unread, proxmoxapi.ErrNotFound) || errors.Is(unread, proxmoxapi.ErrPermissionDenied) ||
				strings.Contains(unread.Error(), "Invalid parameter") || strings.Contains(unread.Error(), fmt.Sprintf("VM %d is not running", g.VMID))
		}
		return cluster.Value(status.Exited)
	})
	end := execEnd{
		stdout: []byte(status.OutData), stderr: []byte(status.ErrData),
		truncated: cluster.Value(status.OutTruncated) || cluster.Value(status.ErrTruncated),
	}
	switch {
	case unread != nil:
		end.verdict = fmt.Sprintf("No exit code: the command started in %s, but its end could not be read (%v). "+
			"The guest or its agent may have restarted. Look at its effects before repeating it.", g, unread)
	case !over:
		end.verdict = fmt.Sprintf("No exit code: the command is still running in %s after %s. Do not repeat it: "+
			"api_read {\"path\":\"%s/agent/exec-status?pid=%d\"} gives its end, once.", g, text.Span(limit), g.Path(), pid)
	case status.Signal != nil:
		end.verdict = fmt.Sprintf("No exit code: the command was ended by signal %d in %s.", *status.Signal, g)
	default:
		end.verdict = exitVerdict(g, cluster.Value(status.ExitCode))
	}
	return end
}
