// Package ops holds each operation on a guest or a task once, with its checks.
// An operation reads the cluster and records steps in a plan. It sends nothing.
package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/samber/lo"
	"github.com/tidwall/gjson"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// ErrInput marks an [Obstacle] that lies in the caller's own values.
var ErrInput = errors.New("invalid input")

// An Obstacle is why Proxmox would refuse an operation, found before anybody is asked.
type Obstacle struct {
	message string
	causes  []error
}

func (o *Obstacle) Error() string   { return o.message }
func (o *Obstacle) Unwrap() []error { return o.causes }

// Blocked returns an [Obstacle].
func Blocked(format string, args ...any) *Obstacle {
	return &Obstacle{message: fmt.Sprintf(format, args...)}
}

// Because adds causes for errors.Is and errors.As, and leaves the message as it is.
func (o *Obstacle) Because(causes ...error) error {
	o.causes = causes
	return o
}

// A Guest is one with its status, which is empty if the token may not read that.
type Guest struct {
	reader.Guest
	Now reader.Status
}

// Find looks a guest up by its name or VMID.
func Find(ctx context.Context, v *reader.View, ref string) (Guest, error) {
	g, err := v.Guest(ctx, ref)
	if err != nil {
		return Guest{}, err
	}
	return Look(ctx, v, g)
}

// Look asks a guest's node for its status.
func Look(ctx context.Context, v *reader.View, g reader.Guest) (Guest, error) {
	if err := g.Reachable(); err != nil {
		return Guest{Guest: g}, err
	}
	status, err := v.Status(ctx, g)
	if errors.Is(err, proxmoxapi.ErrNotFound) {
		err = v.Missing(ctx, g)
	}
	g.Name, g.Template = cmp.Or(g.Name, status.Name), g.Template || status.Template
	return Guest{g, status}, unlessHidden(err)
}

// unlessHidden passes a read that the token may not make, since it may still have the right to write.
func unlessHidden(err error) error {
	return lo.Ternary(errors.Is(err, proxmoxapi.ErrPermissionDenied), nil, err)
}

// Runs is also true of a paused VM.
func (g Guest) Runs() bool { return g.Now.State == reader.Running || g.Now.State == reader.Paused }

// Unlocked refuses a guest that Proxmox has locked.
func (g Guest) Unlocked() error {
	if g.Now.Lock != "" {
		return Blocked("%s is locked (%s). Try again when that has ended", g, g.Now.Lock)
	}
	return nil
}

// Resize records the growth of a disk.
func Resize(ctx context.Context, b *plan.Builder, g reader.Guest, disk, size string) (err error) {
	if step := b.Step("grow %s to %s", disk, size); g.Kind == reader.Container {
		_, err = step.LXCResizePut(ctx, g.Node, g.VMID, proxmoxapi.LXCResizePutParams{Disk: disk, Size: size})
	} else {
		_, err = step.QemuResizePut(ctx, g.Node, g.VMID, proxmoxapi.QemuResizePutParams{Disk: disk, Size: size})
	}
	return err
}

// LargestFile bounds what is read from a backup, since it is held in memory.
const LargestFile = 8 << 20

// AdviseTerminal says how to run a long plan where it does not depend on a chat.
func AdviseTerminal(b *plan.Builder) {
	words := []string{"proxmox-mcp", "call", b.Plan.Tool}
	for key, value := range gjson.ParseBytes(b.Plan.Args).ForEach {
		words = append(words, key.String()+"="+value.String())
	}
	if b.Plan.Caller.Client != "proxmox-mcp call" {
		b.Caution("It stops if this client quits. To run it from a terminal instead: %s", sshexec.Command{Args: words})
	}
}
