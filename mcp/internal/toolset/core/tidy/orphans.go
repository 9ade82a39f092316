package tidy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

func isDisk(v volume) bool { return v.Content == "images" || v.Content == "rootdir" }

// mayBeForeign holds for a storage that machines outside the cluster can reach.
func (v volume) mayBeForeign() bool {
	return v.storage.Shared || !slices.Contains([]string{"dir", "lvm", "lvmthin", "zfspool", "btrfs"}, v.storage.Resource.PluginType)
}

// uses maps each word in the guests' configs, snapshots and pending changes to a guest that has it.
// By the name alone, it also finds a volume behind another storage ID or a device's path.
type uses map[string]reader.Guest

func (j *Job) readUses(ctx context.Context) (uses, error) {
	if hidden := j.c.HiddenGuests(ctx); hidden != "" {
		return nil, errors.New("no volume can be called unused while guests are hidden. " + hidden)
	}
	all := uses{}
	for i, answer := range reader.Each(ctx, j.r.Guests, j.configsOf) {
		if answer.Err != nil {
			return nil, fmt.Errorf("no volume can be called unused, since the config of %s is %s", j.r.Guests[i], reader.Unread(answer.Err))
		}
		for _, config := range answer.Value {
			for _, value := range config {
				for _, word := range strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(`,=:/ "`, r) }) {
					all[word] = j.r.Guests[i]
				}
			}
		}
	}
	return all, nil
}

func (j *Job) configsOf(ctx context.Context, g reader.Guest) ([]reader.Values, error) {
	if err := g.Reachable(); err != nil {
		return nil, err
	}
	pending, pendingErr := j.c.Config(ctx, g)
	current, currentErr := j.c.CurrentConfig(ctx, g)
	snapshots, err := j.c.Snapshots(ctx, g)
	configs := []reader.Values{pending, current}
	for _, s := range snapshots {
		config, snapshotErr := j.c.SnapshotConfig(ctx, g, s.Name)
		configs, err = append(configs, config), cmp.Or(err, snapshotErr)
	}
	return configs, cmp.Or(pendingErr, currentErr, err)
}

// claim says who in this cluster may still need a volume.
func (j *Job) claim(ctx context.Context, all uses, v volume) string {
	name := v.VolID[strings.LastIndexAny(v.VolID, ":/")+1:]
	if g, used := all[name]; used {
		return g.String() + " refers to it"
	}
	if !isDisk(v) {
		return ""
	}
	if strings.HasPrefix(name, "base") { // not every kind of storage shows what rests on it
		if clone, found := lo.Find(j.volumes, func(other volume) bool {
			return other.VolID != v.VolID && strings.Contains(other.VolID+"/"+other.Parent, name)
		}); found {
			return "the linked clone " + clone.VolID + " rests on it"
		}
	}
	if !reader.IsVMID(v.owner()) {
		return "it is named for no guest, so somebody made it by hand"
	}
	if err := j.c.CheckVMID(ctx, v.owner()); err != nil {
		return lo.Ternary(errors.Is(err, proxmoxapi.ErrExists), fmt.Sprintf("the guest %d exists, and it may be its replica or in its use", v.owner()), "its owner is "+reader.Unread(err))
	}
	return ""
}

// DeleteOrphans removes the disks that nobody could own.
func (j *Job) DeleteOrphans(ctx context.Context) error {
	all, err := j.readUses(ctx)
	if err != nil {
		return err
	}
	var orphans []volume
	for _, v := range j.volumes {
		if _, listed := j.c.Facts().Listed(ctx, v.owner()); listed || !isDisk(v) {
			continue
		}
		switch claim := j.claim(ctx, all, v); {
		case claim != "":
			j.p.LeaveOut(v.String(), errors.New(claim))
		case v.mayBeForeign():
			j.p.LeaveOut(v.String(), errors.New("no guest here has it, but another cluster could. If none does, give its ID as delete"))
		default:
			orphans = append(orphans, v)
		}
	}
	return j.record(ctx, orphans, "orphaned disk")
}

var stillFree = ops.Condition("orphan-vmid-free", func(ctx context.Context, c *reader.View, vmid int64, _ *plan.Result) (bool, error) {
	err := c.CheckVMID(ctx, vmid)
	return err == nil, err
})
