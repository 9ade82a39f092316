package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A Snapshot is one to take. Without a Name it gets Prefix and the time.
type Snapshot struct {
	Name, Prefix, Description string
	RAM                       bool
	At                        time.Time // for the name, so that many guests get the same
}

var snapshotName = lazy.Regexp(`^[a-zA-Z][\w-]{1,39}$`)

// Record adds the snapshot, and returns its name.
func (s Snapshot) Record(ctx context.Context, v *reader.View, b *plan.Builder, g Guest) (string, error) {
	if s.Name != "" && (!snapshotName().MatchString(s.Name) || slices.Contains([]string{"current", "pending", "vzdump"}, strings.ToLower(s.Name))) {
		return "", Blocked("a snapshot's name must be 2 to 40 letters, digits, - and _, start with a letter, and not be current, pending or vzdump").Because(ErrInput)
	}
	existing, err := v.Snapshots(ctx, g.Guest)
	if err = cmp.Or(g.Unlocked(), unlessHidden(err), checkSnapshotSupport(ctx, v, g.Guest)); err != nil {
		return "", err
	}
	stamped := s.Prefix + cmp.Or(s.At, time.Now()).Format("-20060102-150405")
	name := cmp.Or(s.Name, stamped)
	for n := 2; slices.ContainsFunc(existing, func(s reader.Snapshot) bool { return s.Name == name }); n++ {
		if s.Name != "" {
			return "", Blocked("%s already has a snapshot %s: give another name", g, name)
		}
		name = fmt.Sprintf("%s-%d", stamped, n)
	}
	if step, description := b.Step("take the snapshot %s", name), lo.EmptyableToPtr(s.Description); g.Kind == reader.Container {
		_, err = step.LXCSnapshotPost(ctx, g.Node, g.VMID, proxmoxapi.LXCSnapshotPostParams{Snapname: name, Description: description})
	} else {
		_, err = step.QemuSnapshotPost(ctx, g.Node, g.VMID, proxmoxapi.QemuSnapshotPostParams{Snapname: name, Description: description, VMState: lo.EmptyableToPtr(s.RAM)})
	}
	return name, err
}

// checkSnapshotSupport leaves it to the task where Proxmox does not say.
func checkSnapshotSupport(ctx context.Context, v *reader.View, g reader.Guest) error {
	if g.Template {
		return Blocked("%s is a template, which takes no snapshots", g)
	}
	var supported *bool
	if g.Kind == reader.Container {
		answer, _ := v.API.LXCFeatureGet(ctx, g.Node, g.VMID, proxmoxapi.LXCFeatureGetParams{Feature: "snapshot"})
		supported = answer.HasFeature
	} else {
		answer, _ := v.API.QemuFeatureGet(ctx, g.Node, g.VMID, proxmoxapi.QemuFeatureGetParams{Feature: "snapshot"})
		supported = answer.HasFeature
	}
	if !lo.FromPtrOr(supported, true) {
		return Blocked("%s has a disk that takes no snapshots, such as a raw file, plain LVM or a bind mount. A backup works on any storage", g)
	}
	return nil
}

func findSnapshot(ctx context.Context, v *reader.View, g Guest, name string) (reader.Snapshot, error) {
	all, err := v.Snapshots(ctx, g.Guest)
	snapshot, found := lo.Find(all, func(s reader.Snapshot) bool { return s.Name == name })
	if !found && err == nil {
		names := lo.Map(all, func(s reader.Snapshot, _ int) string { return s.Name })
		err = Blocked("%s has no snapshot %q. It has: %s", g, name, cmp.Or(text.Some(names, 20), "none")).Because(lo.Ternary(name == "", ErrInput, proxmoxapi.ErrNotFound))
	}
	return snapshot, err
}

// DeleteSnapshot adds the removal of a snapshot. force drops it from the config even if its data cannot be removed.
func DeleteSnapshot(ctx context.Context, v *reader.View, b *plan.Builder, g Guest, name string, force bool) error {
	_, err := findSnapshot(ctx, v, g, name)
	if err = cmp.Or(lo.Ternary(force, nil, g.Unlocked()), unlessHidden(err)); err != nil {
		return err
	}
	if step := b.Step("delete the snapshot %s", name); g.Kind == reader.Container {
		_, err = step.LXCSnapshotItemDelete(ctx, g.Node, g.VMID, name, proxmoxapi.LXCSnapshotItemDeleteParams{Force: lo.EmptyableToPtr(force)})
	} else {
		_, err = step.QemuSnapshotItemDelete(ctx, g.Node, g.VMID, name, proxmoxapi.QemuSnapshotItemDeleteParams{Force: lo.EmptyableToPtr(force)})
	}
	return err
}

// Rollback adds the return to a snapshot. Proxmox cuts the power and leaves
// the guest off, so one that runs is started again unless start says otherwise.
func Rollback(ctx context.Context, v *reader.View, b *plan.Builder, g Guest, name string, start *bool) (reader.Snapshot, error) {
	snapshot, err := findSnapshot(ctx, v, g, name)
	if snapshot.Incomplete {
		err = Blocked("the snapshot %s of %s is incomplete, so Proxmox refuses to return to it: name another, and delete this one", name, g)
	} else if err == nil {
		err = checkZFSRollback(ctx, v, g.Guest, snapshot)
	}
	if err = cmp.Or(g.Unlocked(), unlessHidden(err)); err != nil {
		return snapshot, err
	}
	return snapshot, RollbackTo(ctx, b, g, reader.Snapshot{Name: name, WithRAM: snapshot.WithRAM}, start)
}

// RollbackTo is [Rollback] without its checks, for a snapshot that the plan itself takes.
func RollbackTo(ctx context.Context, b *plan.Builder, g Guest, snapshot reader.Snapshot, start *bool) (err error) {
	name := snapshot.Name
	start = lo.EmptyableToPtr(lo.FromPtrOr(start, g.Runs()))
	if step := b.Step("roll back to %s", name); g.Kind == reader.Container {
		_, err = step.LXCSnapshotRollbackPost(ctx, g.Node, g.VMID, name, proxmoxapi.LXCSnapshotRollbackPostParams{Start: start})
	} else {
		_, err = step.QemuSnapshotRollbackPost(ctx, g.Node, g.VMID, name, proxmoxapi.QemuSnapshotRollbackPostParams{Start: start})
	}
	switch {
	case err != nil:
		return err
	case snapshot.WithRAM:
		b.Detail("The snapshot holds its memory, so it runs on from that moment.")
	case start != nil:
		b.Detail("It is started once it has been rolled back.")
	default:
		b.Detail("It stays off afterwards.")
		return nil
	}
	// The start is a task of its own, whose failure does not fail the rollback.
	wait := b.Until(guestIs(wantedState{g.Guest, reader.Running}), "%s is running", g)
	wait.Optional, wait.Timeout = true, 30*time.Second
	return nil
}

// checkZFSRollback refuses before anybody is asked: ZFS returns only to its newest snapshot.
func checkZFSRollback(ctx context.Context, v *reader.View, g reader.Guest, wanted reader.Snapshot) error {
	all, err := v.Snapshots(ctx, g)
	newer := lo.FilterMap(all, func(s reader.Snapshot, _ int) (string, bool) { return s.Name, s.Time.After(wanted.Time) })
	if len(newer) == 0 {
		return err
	}
	r, err := v.Resources(ctx)
	config, configErr := v.SnapshotConfig(ctx, g, wanted.Name)
	for _, disk := range config.Disks() {
		id, _, _ := strings.Cut(disk.Volume, ":")
		if s, _ := r.StorageOn(g.Node, id); s.Resource.PluginType == "zfspool" || s.Resource.PluginType == "zfs" {
			return Blocked("the disk %s of %s is on ZFS, which returns only to its newest snapshot. To reach %s, first delete %s", disk.Key, g, wanted.Name, text.Some(newer, 20))
		}
	}
	return cmp.Or(err, configErr)
}
