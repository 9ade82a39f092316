package tidy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// Prune removes the backups that a retention does not keep. It deletes them one
// by one, so that what goes is what was approved, whatever is backed up meanwhile.
func (j *Job) Prune(ctx context.Context, keep *proxmoxapi.PruneBackups, selector string) error {
	guests := j.r.Guests
	if selector != "" {
		var err error
		if guests, err = ops.Choose(ctx, j.c, j.p, selector); err != nil {
			return err
		}
	}
	backups := lo.Filter(j.volumes, func(v volume, _ int) bool { return v.Content == "backup" })
	marked := map[string]bool{}
	for _, s := range lo.UniqBy(backups, func(v volume) string { return v.storage.String() }) {
		entries, err := j.c.API.NodeStoragePruneBackupsGet(ctx, s.storage.Node, j.id, proxmoxapi.NodeStoragePruneBackupsGetParams{PruneBackups: keep})
		if err != nil {
			return err
		}
		for _, e := range entries {
			marked[s.storage.Node+" "+e.VolID] = e.Mark == "remove"
		}
	}
	byOwner, byVMID := lo.GroupBy(backups, volume.owner), lo.KeyBy(guests, func(g reader.Guest) int64 { return g.VMID })
	var doomed []volume
	for _, vmid := range slices.Sorted(maps.Keys(byOwner)) {
		going, staying := lo.FilterReject(byOwner[vmid], func(v volume, _ int) bool { return marked[v.storage.Node+" "+v.VolID] })
		g, known := byVMID[vmid]
		if len(going) == 0 || !known && selector != "" {
			continue
		} else if !known {
			j.p.LeaveOut(fmt.Sprint("VMID ", vmid), errors.New("no guest here has it, so the backups may be another cluster's, or all that is left of a guest"))
			continue
		}
		if stranger := j.stranger(ctx, g, byOwner[vmid]); stranger != "" {
			j.p.LeaveOut(g.String(), errors.New("Proxmox would count another guest's backups among its own: "+stranger))
			continue
		}
		if good := lo.Filter(going, isSound); len(good) > 0 && len(lo.Filter(staying, isSound)) == 0 {
			newest := lo.MaxBy(good, func(a, b volume) bool { return lo.FromPtr(a.CTime) > lo.FromPtr(b.CTime) })
			going = lo.Reject(going, func(v volume, _ int) bool { return v.String() == newest.String() })
			j.p.Warn("%s would be left without a sound backup here, so %s stays too.", g, newest.VolID)
		}
		doomed = append(doomed, going...)
	}
	return j.record(ctx, doomed, "backup")
}

func isSound(v volume, _ int) bool { return reader.BackupOf(v.storage, v.StorageVolume).Fault() == "" }

// stranger describes a backup with the guest's VMID that is of another guest, as far as their saved configs can be read.
func (j *Job) stranger(ctx context.Context, g reader.Guest, backups []volume) string {
	config, _ := j.c.Config(ctx, g)
	for i, saved := range reader.Each(ctx, backups, func(ctx context.Context, v volume) (reader.Values, error) {
		return j.c.Facts().SavedConfig(ctx, v.storage.Node, v.VolID)
	}) {
		if why := reader.BackupOf(backups[i].storage, backups[i].StorageVolume).Stranger(g.Kind, config, saved.Value); why != "" {
			return backups[i].VolID + " " + why
		}
	}
	return ""
}

// nameBareGuests cautions where the last sound backups of a VMID are among the chosen volumes.
func (j *Job) nameBareGuests(ctx context.Context, chosen []volume) {
	going := lo.Filter(chosen, func(v volume, _ int) bool { return v.Content == "backup" })
	for _, vmid := range lo.Uniq(lo.Map(going, func(v volume, _ int) int64 { return v.owner() })) {
		all, _ := j.c.Backups(ctx, j.r.BackupStorages(), vmid) // one that is unread does not count
		left := lo.FilterMap(all, func(b reader.Backup, _ int) (reader.Backup, bool) {
			return b, b.Fault() == "" && !slices.ContainsFunc(going, func(v volume) bool { return v.VolID == b.Volume && v.storage.String() == b.Storage.String() })
		})
		g, exists := j.c.Facts().Listed(ctx, vmid)
		config, _ := j.c.Config(ctx, g)
		if !slices.ContainsFunc(left, func(b reader.Backup) bool {
			saved, _ := j.c.Facts().SavedConfig(ctx, b.Storage.Node, b.Volume)
			return !exists || b.Stranger(g.Kind, config, saved) == ""
		}) {
			j.p.Warn("LEFT WITHOUT A BACKUP: %s.", lo.Ternary(exists, g.String(), fmt.Sprintf("VMID %d, which is no guest here", vmid)))
		}
	}
}
