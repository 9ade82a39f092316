package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// An Exec runs a command line as root, in a VM by its agent and in a container
// over SSH. How it ended is in the step's [plan.Output], and fails no plan.
type Exec struct {
	Line, Stdin string
	Shell       string        // by default the system's own
	Timeout     time.Duration // without one, a VM's command is only started
	ReadOnly    bool          // we wrote the line, and it changes nothing
}

// Record adds the command.
func (e Exec) Record(ctx context.Context, v *reader.View, b *plan.Builder, g Guest) error {
	switch {
	case strings.TrimSpace(e.Line) == "":
		return Blocked("the command is empty").Because(ErrInput)
	case g.Kind == reader.VM:
		return e.recordForAgent(ctx, v, b, g)
	case g.Now.State != "" && g.Now.State != reader.Running:
		return Blocked("%s is not running: start it first", g)
	}
	command := &plan.Command{Line: e.Line, Command: sshexec.Command{Node: g.Node, Container: g.VMID, Args: shellArgs(cmp.Or(e.Shell, "sh"), e.Line), Stdin: []byte(e.Stdin), Timeout: e.Timeout}}
	if e.ReadOnly {
		command.Fixed, command.Level, command.Tier = true, safety.Low, safety.ReadExecute
	}
	if err := command.Validate(); err != nil {
		return Blocked("%v", err).Because(ErrInput)
	}
	b.Add(plan.Step{Label: "run the command", Command: command, AnyExit: true})
	return nil
}

func (e Exec) recordForAgent(ctx context.Context, v *reader.View, b *plan.Builder, g Guest) error {
	if len(e.Stdin) > 64<<10 {
		return Blocked("the guest agent takes at most 64 KiB of input: send it in parts").Because(ErrInput)
	}
	shell, err := agentShell(ctx, v, g)
	if err != nil {
		return err
	}
	params := proxmoxapi.QemuAgentExecPostParams{Command: agentArgs(cmp.Or(e.Shell, shell), e.Line), InputData: lo.EmptyableToPtr(e.Stdin)}
	if _, err := b.Step("run the command").QemuAgentExecPost(ctx, g.Node, g.VMID, params); err != nil || e.Timeout == 0 {
		return err
	}
	b.Last().AnyExit = true
	b.Until(agentExited(g.Guest), "the command has ended").Timeout = e.Timeout
	return nil
}

// agentShell asks the agent for the system, which also shows that it answers
// before anybody approves. An agent may refuse that one question and still run commands.
func agentShell(ctx context.Context, v *reader.View, g Guest) (string, error) {
	info, err := v.API.QemuAgentGetOSInfoGet(ctx, g.Node, g.VMID)
	windows := lo.FromPtr(info.Result).ID == "mswindows"
	switch {
	case err == nil:
	case g.Now.State != "" && g.Now.State != reader.Running:
		return "", Blocked("%s is not running: start it first", g).Because(err)
	case errors.Is(err, proxmoxapi.ErrNoAgent):
		return "", Blocked("%s has no guest agent switched on: install qemu-guest-agent in it, set its option agent, and restart it", g).Because(err)
	case errors.Is(err, proxmoxapi.ErrAgentNotRunning):
		return "", Blocked("the guest agent of %s does not answer: it may still be booting, or qemu-guest-agent is not installed or not started", g).Because(err)
	default:
		config, _ := v.Config(ctx, g.Guest) // a token may use the agent without seeing the config
		windows = strings.HasPrefix(config["ostype"], "w")
	}
	return lo.Ternary(windows, "cmd", "sh"), nil
}

// agentExited keeps polling an agent that is silent for a while, as under load.
// One that answers and does not know the process was restarted, as by an upgrade.
var agentExited = Condition("agent-exit", func(ctx context.Context, v *reader.View, g reader.Guest, step *plan.Result) (bool, error) {
	started, _ := plan.Reply[proxmoxapi.QemuAgentExecPostResult](*step)
	if started.PID == nil {
		return false, endUnknown("the agent took the command but named no process")
	}
	status, err := v.API.QemuAgentExecStatusGet(ctx, g.Node, g.VMID, proxmoxapi.QemuAgentExecStatusGetParams{PID: *started.PID})
	step.Output = plan.Output{PID: *started.PID, Exited: lo.FromPtr(status.Exited), Signal: status.Signal, Result: sshexec.Result{
		ExitCode: int(lo.FromPtr(status.ExitCode)), Stdout: []byte(status.OutData), Stderr: []byte(status.ErrData),
		Truncated: lo.FromPtr(status.OutTruncated) || lo.FromPtr(status.ErrTruncated),
	}}
	if err != nil && (errors.Is(err, proxmoxapi.ErrNotFound) || errors.Is(err, proxmoxapi.ErrPermissionDenied) ||
		strings.Contains(err.Error(), "Invalid parameter") || strings.Contains(err.Error(), fmt.Sprintf("VM %d is not running", g.VMID))) {
		err = endUnknown("the command started, but its end could not be read (%v). The guest or its agent may have restarted", err)
	}
	return step.Output.Exited, err
})

// ErrExit marks a command that did not end with the code 0, or whose end was not seen.
var ErrExit = errors.New("the command did not succeed")

func endUnknown(format string, args ...any) error {
	return Blocked(format, args...).Because(ErrExit, proxmoxapi.ErrOutcomeUnknown)
}

// ExitError says how a command ended, unless that was well. It holds none of the output.
func ExitError(o plan.Output) error {
	switch {
	case !o.Exited:
		return endUnknown("the command did not end in time, and may still be running")
	case o.Signal != nil:
		return Blocked("the command was ended by signal %d", *o.Signal).Because(ErrExit)
	case o.ExitCode != 0:
		return Blocked("the command exited with code %d", o.ExitCode).Because(ErrExit)
	}
	return nil
}

// Container finds a container on whichever node it is.
func Container(ctx context.Context, v *reader.View, vmid int64) (Guest, error) {
	g, err := Find(ctx, v, strconv.FormatInt(vmid, 10))
	if err == nil && g.Kind != reader.Container {
		err = fmt.Errorf("%w is a container with the ID %d: that is %s, whose commands go through its guest agent", reader.ErrNoGuest, vmid, g)
	}
	return g, err
}
