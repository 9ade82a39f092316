package undo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// checkpointed is a suspended container, which shows as stopped.
const checkpointed = "checkpointed"

// A present is a guest as it is now.
type present struct {
	reader.Guest
	status reader.Status
	config reader.Values
}

func (t *trail) moved() bool   { return t.node != t.was.Node }
func (t *trail) edited() bool  { return len(t.written)+len(t.disks) > 0 }
func (t *trail) powered() bool { return t.state != "" && t.state != t.was.Status }

func (u *undo) restoreGuests(ctx context.Context) error {
	trails := slices.DeleteFunc(slices.Clone(u.guests), func(t *trail) bool {
		return t.ended || !t.created && !t.moved() && !t.powered() && !t.edited() && t.pool == nil && t.unmanaged == nil && t.snapshot == nil
	})
	if len(trails) == 0 {
		return nil
	}
	r, err := u.view.Resources(ctx)
	if err != nil {
		return err
	}
	slices.Reverse(trails)
	u.lastAt = u.lastSecond()
	group := ops.SideBySide
	if slices.ContainsFunc(trails, func(t *trail) bool { return t.moved() && !t.created || t.powered() }) { // their order counts
		group = plan.Group{Continue: true}
	}
	all := u.plan.Group(group)
	for i, now := range reader.Each(ctx, trails, func(ctx context.Context, t *trail) (present, error) { return u.unchanged(ctx, r, t) }) {
		if now.Err == nil {
			own := all.Group(plan.Group{Label: lo.Ternary(len(trails) > 1, trails[i].String(), ""), Node: now.Value.Node})
			now.Err = u.restoreGuest(ctx, own, trails[i], now.Value)
		}
		u.refuse(now.Err)
	}
	return nil
}

// unchanged reads a guest, and refuses unless it is the same one and as the change left it.
func (u *undo) unchanged(ctx context.Context, r reader.Resources, t *trail) (now present, err error) {
	if now.Guest, err = u.view.GuestIn(ctx, r, strconv.FormatInt(t.was.VMID, 10)); err != nil {
		return now, fmt.Errorf("%s no longer exists, or is hidden from the token", t)
	}
	if err := now.Reachable(); err != nil {
		return now, err
	}
	if now.config, err = u.view.Config(ctx, now.Guest); err != nil {
		return now, err
	}
	if now.status, err = u.view.Status(ctx, now.Guest); err != nil {
		return now, err
	}
	if (t.created || t.edited()) && (t.after == nil || !t.created && t.before == nil) || !t.created && t.was.Status == "" {
		return now, fmt.Errorf("%s: %w", t, errUnrecorded)
	}
	return now, cmp.Or(u.sameGuest(ctx, t, now), t.asLeft(now))
}

func (u *undo) sameGuest(ctx context.Context, t *trail, now present) error {
	identity, name := t.was.Identity, t.was.Name
	if t.after != nil {
		identity, name = t.after.Identity(), t.after.GuestName()
	}
	switch {
	case string(now.Kind) != t.was.Kind || now.config.Identity() != identity || u.replaced(ctx, t, now):
		return fmt.Errorf("%s has changed since: its VMID now belongs to %s, which is another guest, a restored one, or has new UUIDs or MAC addresses", t, now.Guest)
	case now.config.GuestName() != name:
		return fmt.Errorf("%s has changed since (it is named %s now)", t, shown(now.config.GuestName()))
	}
	return nil
}

// replaced looks for a later task that put another guest under the VMID, for a
// restored container has the identity of the one that it replaced.
func (u *undo) replaced(ctx context.Context, t *trail, now present) bool {
	last := u.lastAt
	for _, node := range slices.Compact([]string{t.node, now.Node}) {
		// Where tasks are hidden, the identity alone decides.
		tasks, _ := u.view.API.NodeTasksGet(ctx, node, proxmoxapi.NodeTasksGetParams{VMID: &now.VMID, Since: &last, Limit: new(int64(1000))})
		for _, task := range tasks {
			replaces := slices.Contains([]string{"qmdestroy", "vzdestroy", "qmrestore", "vzrestore", "qmcreate", "vzcreate"}, task.Type)
			if replaces && lo.FromPtr(task.StartTime) > last {
				return true
			}
		}
	}
	return false
}

// lastSecond is when the change ended. Tasks have whole seconds, so one of that
// second is taken to have come before.
func (u *undo) lastSecond() int64 {
	last := max(u.change.Started.Unix(), u.change.Ended.Unix())
	for _, step := range u.change.Steps {
		if own, err := proxmoxapi.ParseUPID(step.Task); err == nil { // by the cluster's clock, which may be ahead
			last = max(last, own.StartTime.Unix())
		}
	}
	return last
}

func (t *trail) asLeft(now present) error {
	state := t.state
	if state == checkpointed {
		state = reader.Stopped
	}
	switch {
	case t.moved() && now.Node != t.node:
		return fmt.Errorf("%s has changed since (it is on %s, not on %s)", t, now.Node, t.node)
	case t.powered() && now.status.State != state:
		return fmt.Errorf("%s has changed since (it is %s, not %s)", t, now.status.State, state)
	case t.created:
		return changedSince(t.String(), t.after, now.config, "lock")
	case t.edited():
		return changedSince(t.String(), t.after, now.config, "lock", "parent") // a new snapshot is no change to its settings
	}
	return nil
}

// restoreGuest records all of a guest's steps or, where one would be refused, none.
func (u *undo) restoreGuest(ctx context.Context, own *plan.Builder, t *trail, now present) error {
	var config *edit
	if len(t.written) > 0 {
		var err error
		if config, err = u.configEdit(ctx, t, now); err != nil {
			return err
		}
	}
	inPlace := func(p *plan.Builder) error {
		g := ops.Guest{Guest: now.Guest, Now: now.status}
		if t.created {
			return ops.Delete{Stop: true, Purge: true}.Record(ctx, u.view, p, g)
		}
		homes := lo.FilterSliceToMap(t.before.Disks(), func(d reader.Disk) (string, string, bool) {
			return d.Key, reader.StorageOf(d.Volume), slices.Contains(t.disks, d.Key)
		})
		err := config.record(ctx, p)
		_, stuck := ops.MoveDisks(ctx, u.view, p, g, now.config, homes)
		return cmp.Or(err, stuck, u.restoreMembership(ctx, p, t, g), u.removeSnapshot(ctx, p, t, g), u.restorePower(ctx, p, t, now))
	}
	if err := u.plan.Refusal(ctx, inPlace); err != nil {
		return err
	}
	if t.created {
		u.plan.Detail("All that %s has written since it was made goes with it.", t)
	}
	if err := inPlace(own); err != nil || t.created || !t.moved() {
		return err
	}
	if t.powered() { // a migration is planned for the state that the guest is in now
		return fmt.Errorf("%s stays on %s, from where guest_migrate can take it back to %s", t, now.Node, t.was.Node)
	}
	survey, err := u.surveyed(ctx)
	if err != nil {
		return err
	}
	return survey.Move(ctx, own, now.Guest, t.was.Node)
}

func (u *undo) restorePower(ctx context.Context, p *plan.Builder, t *trail, now present) error {
	var action string
	switch was, is := t.was.Status, now.status.State; {
	case !t.powered():
		return nil
	case t.state == checkpointed:
		action = "resume"
	case t.resumed:
		action = "suspend"
	case was == reader.Stopped && is == reader.Paused:
		action = "stop"
	case was == reader.Stopped:
		action = "shutdown"
	case was == reader.Hibernated && is == reader.Running:
		_, err := p.Step("hibernate %s", t).QemuStatusSuspendPost(ctx, now.Node, now.VMID, proxmoxapi.QemuStatusSuspendPostParams{ToDisk: new(true)})
		return err
	case was == reader.Paused && is == reader.Running:
		action = "suspend"
	case was == reader.Running:
		action = "start"
	default:
		return fmt.Errorf("%s was %s, and what it then held in memory is gone", t, was)
	}
	if t.state == reader.Stopped {
		p.Note("What %s held in memory is gone, so it boots afresh.", t)
	}
	return ops.Power{Action: action}.Record(ctx, p, ops.Guest{Guest: now.Guest, Now: now.status})
}
