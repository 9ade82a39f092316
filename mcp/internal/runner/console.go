package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/screen"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// console types, and then reads the screen or the terminal. The ticket stays in here.
func (r *Run) console(ctx context.Context, s *cluster.Step, result *plan.Result) (err error) {
	if s.Console.Text == safety.Mask {
		return errors.New("what was to be typed is not stored: call guest_screen again")
	}
	ctx, cancel := r.untilStopped(ctx)
	defer cancel()
	api, at := r.runner.opts.Proxmox, s.GuestTarget.Guest
	guest := api.GuestAt(at.Node, at.Kind, at.VMID)
	if strings.HasSuffix(s.Route, "/termproxy") {
		input, _ := screen.TerminalInput(s.Console.Text, s.Console.Chords) // checked when it was planned
		terminal, err := guest.Terminal(ctx)
		if err != nil {
			return err
		}
		said, err := screen.Converse(terminal, input)
		result.Output.Stdout = []byte(said)
		r.maskOutput(&result.Output)
		return err
	}
	chords, _ := screen.Keystrokes(s.Console.Text)
	for i, chord := range append(chords, s.Console.Chords...) {
		if err := api.QemuSendKeyPut(ctx, at.Node, at.VMID, proxmoxapi.QemuSendKeyPutParams{Key: chord}); err != nil {
			result.Partial = i > 0
			return fmt.Errorf("typing stopped after %s: %w", text.Count(i, "key"), err)
		}
		time.Sleep(keyPause)
	}
	if s.Types() {
		time.Sleep(screenSettles)
	}
	display, err := guest.VNC(ctx)
	if err == nil {
		defer display.Close()
		limit, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		defer context.AfterFunc(limit, func() { display.Close() })()
		result.File, err = screen.Capture(display, display.Password)
	}
	if result.Partial = err != nil && s.Types(); result.Partial {
		return fmt.Errorf("all was typed, but then: %w", err)
	}
	return err
}

const (
	keyPause      = 20 * time.Millisecond // firmware loses keys that come faster
	screenSettles = time.Second
)
