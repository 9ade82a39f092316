package ops

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

type powerAction struct {
	verb string
	from []string // the states in which it applies
	to   string   // empty where the guest ends as it began
}

var powerActions = map[string]powerAction{
	"start":    {"Start", []string{reader.Stopped, reader.Hibernated}, reader.Running},
	"shutdown": {"Shut down", []string{reader.Running}, reader.Stopped},
	"stop":     {"Stop", []string{reader.Running, reader.Paused}, reader.Stopped},
	"reboot":   {"Reboot", []string{reader.Running}, ""},
	"reset":    {"Reset", []string{reader.Running, reader.Paused}, ""},
	"suspend":  {"Suspend", []string{reader.Running}, reader.Paused},
	"resume":   {"Resume", []string{reader.Paused}, reader.Running},
}

// StateAfter returns the state that a power action leads to, or nothing if that is the one before it.
func StateAfter(action string) string { return powerActions[action].to }

// Verb returns a power action as it begins a sentence.
func Verb(action string) string { return powerActions[action].verb }

// A Power is a power action. The options are those of a shutdown, and Timeout also of a reboot.
type Power struct {
	Action    string
	Timeout   *int64
	ForceStop *bool
}

// Record adds the action, or says why it does not apply. For an HA guest it
// waits for the state, since that task ends as soon as the request is filed.
func (p Power) Record(ctx context.Context, b *plan.Builder, g Guest) error {
	state := g.Now.State
	// People say start or resume for both of Proxmox's ways to wake a VM.
	switch {
	case p.Action == "start" && state == reader.Paused:
		p.Action = "resume"
	case p.Action == "resume" && state == reader.Hibernated:
		p.Action = "start"
	}
	action := powerActions[p.Action]
	checkpoint := g.Kind == reader.Container && p.Action == "resume" // a suspended container shows as stopped
	switch {
	case g.Template:
		return Blocked("%s is a template, which cannot run", g)
	case g.Kind == reader.Container && p.Action == "reset":
		return Blocked("%s cannot be reset: use reboot, or stop and start", g)
	case state != "" && state != action.to && !slices.Contains(action.from, state) && !checkpoint && !lo.FromPtr(p.ForceStop):
		return Blocked("%s is %s, so %s does not apply", g, g.Now.Words(), p.Action)
	case checkpoint && state == reader.Running:
		return Blocked("%s is running, so there is nothing to resume", g)
	}
	if p.Action == "shutdown" && g.Now.HA && p.Timeout == nil {
		p.Timeout = new(int64(haShutdown.Seconds()))
	}
	if _, err := p.call(ctx, b.Step("%s %s", strings.ToLower(action.verb), g), g.Guest); err != nil {
		return err
	}
	if g.Now.HA && slices.Contains([]string{"start", "shutdown", "stop"}, p.Action) {
		b.Until(guestIs(wantedState{g.Guest, action.to}), "the HA manager has %s %s", g, action.to)
	}
	if p.Action == "resume" && g.Now.Halt != "" && g.Now.Halt != reader.Paused {
		b.Note("%s stood still in the state %s.", g, g.Now.Halt).Until(resumed(g.Guest), "%s runs", g)
	}
	return nil
}

// haShutdown replaces HA's own minute, after which it cuts a VM's power.
const haShutdown = 5 * time.Minute

// resumed fails for a VM that halts again at once, as while its storage is still full.
var resumed = Condition("guest-resumed", func(ctx context.Context, v *reader.View, g reader.Guest, _ *plan.Result) (bool, error) {
	status, err := v.Status(ctx, g)
	if err == nil && status.State != reader.Running {
		err = fmt.Errorf("%s was resumed, and is %s again. guest_diagnose looks for the cause", g, status.Words())
	}
	return err == nil, err
})

func (p Power) call(ctx context.Context, c *proxmoxapi.Client, g reader.Guest) (proxmoxapi.UPID, error) {
	switch isVM := g.Kind == reader.VM; {
	case p.Action == "start":
		return reader.ByKind(ctx, g, c.QemuStatusStartPost, c.LXCStatusStartPost)
	case p.Action == "stop":
		return reader.ByKind(ctx, g, c.QemuStatusStopPost, c.LXCStatusStopPost)
	case p.Action == "suspend":
		return reader.ByKind(ctx, g, c.QemuStatusSuspendPost, c.LXCStatusSuspendPost)
	case p.Action == "resume":
		return reader.ByKind(ctx, g, c.QemuStatusResumePost, c.LXCStatusResumePost)
	case p.Action == "reset":
		return c.QemuStatusResetPost(ctx, g.Node, g.VMID)
	case p.Action == "shutdown" && isVM:
		return c.QemuStatusShutdownPost(ctx, g.Node, g.VMID, proxmoxapi.QemuStatusShutdownPostParams{Timeout: p.Timeout, ForceStop: p.ForceStop})
	case p.Action == "shutdown":
		return c.LXCStatusShutdownPost(ctx, g.Node, g.VMID, proxmoxapi.LXCStatusShutdownPostParams{Timeout: p.Timeout, ForceStop: p.ForceStop})
	case p.Action == "reboot" && isVM:
		return c.QemuStatusRebootPost(ctx, g.Node, g.VMID, proxmoxapi.QemuStatusRebootPostParams{Timeout: p.Timeout})
	case p.Action == "reboot":
		return c.LXCStatusRebootPost(ctx, g.Node, g.VMID, proxmoxapi.LXCStatusRebootPostParams{Timeout: p.Timeout})
	}
	return "", fmt.Errorf("%q is not a power action", p.Action)
}

type wantedState struct {
	Guest reader.Guest
	State string
}

var guestIs = Condition("guest-state", func(ctx context.Context, v *reader.View, want wantedState, _ *plan.Result) (bool, error) {
	_, status, err := v.Follow(ctx, want.Guest)
	if status.State != want.State && status.HAState == "error" {
		return false, fmt.Errorf("the HA manager gave up on %s, and it is %s. Its newest task has the cause", want.Guest, status.State)
	}
	return status.State == want.State, err
})

// Needless is for a step's Unless: the guest is in that state already.
func Needless(g reader.Guest, state string) *plan.Named { return new(guestIs(wantedState{g, state})) }
