package core

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

// findBackup takes a volume ID, or a guest for its newest backup. A guest that is gone goes by its VMID.
func findBackup(ctx context.Context, c *reader.View, r reader.Resources, p *plan.Builder, ref string) (reader.Backup, error) {
	vmid, _ := strconv.ParseInt(ref, 10, 64)
	storages := r.BackupStorages()
	if strings.Contains(ref, ":") {
		storages = lo.Filter(storages, func(s reader.Storage, _ int) bool { return s.ID == reader.StorageOf(ref) })
	} else if _, exists := guestWithID(r, vmid); exists || !reader.IsVMID(vmid) {
		return newestBackup(ctx, c, r, p, ref)
	}
	backups, unread := c.Backups(ctx, storages, vmid)
	backups = lo.Filter(backups, func(b reader.Backup, _ int) bool { return b.Volume == ref || vmid != 0 })
	sound, faulty := lo.FilterReject(backups, func(b reader.Backup, _ int) bool { return b.Volume == ref || b.Fault() == "" })
	switch {
	case len(sound) > 0:
	case len(faulty) > 0:
		return reader.Backup{}, fmt.Errorf("%d has no usable backup: %s %s", vmid, faulty[0].Volume, faulty[0].Fault())
	case len(unread) > 0:
		return reader.Backup{}, fmt.Errorf("no backup matches %.100q, but %s could not be read", ref, text.Some(unread, 3))
	default:
		return reader.Backup{}, fmt.Errorf("no backup that the token may see matches %.100q. Seeing them takes %s, and storage_content lists them", ref, reader.BackupsNeed)
	}
	if vmid == 0 {
		return sound[0], nil
	}
	if len(unread) > 0 {
		p.Warn("There may be a newer backup: %s could not be read.", text.Some(unread, 3))
	}
	if len(faulty) > 0 && faulty[0].Time.After(sound[0].Time) {
		p.Warn("A newer backup was passed over: %s %s.", faulty[0].Volume, faulty[0].Fault())
	}
	return sound[0], checkOneGuest(ctx, c, sound)
}

// checkOneGuest refuses to choose among the backups of a VMID that several guests have had.
func checkOneGuest(ctx context.Context, c *reader.View, backups []reader.Backup) error {
	samples := lo.UniqBy(slices.Concat(lo.Slice(backups, 0, 6), lo.UniqBy(backups, func(b reader.Backup) string { return b.Notes })), func(b reader.Backup) string { return b.Volume })
	configs := reader.Each(ctx, lo.Slice(samples, 0, 12), func(ctx context.Context, b reader.Backup) (reader.Values, error) {
		return c.Facts().SavedConfig(ctx, b.Storage.Node, b.Volume)
	})
	for i, saved := range configs {
		if stranger := samples[i].Stranger(backups[0].Kind, configs[0].Value, saved.Value); stranger != "" {
			return fmt.Errorf("several guests have had the VMID %d, so give the volume ID: %s is of %s, and %s %s",
				backups[0].Owner, backups[0].Volume, cmp.Or(configs[0].Value.GuestName(), "one"), samples[i].Volume, stranger)
		}
	}
	return nil
}

func newestBackup(ctx context.Context, c *reader.View, r reader.Resources, p *plan.Builder, ref string) (reader.Backup, error) {
	g, err := c.GuestIn(ctx, r, ref)
	if err != nil {
		return reader.Backup{}, fmt.Errorf("%w For a guest that was deleted, give its VMID or the backup's volume ID", err)
	}
	newest := c.NewestBackups(ctx, []reader.Guest{g})[g.VMID]
	if newest.Volume == "" {
		return reader.Backup{}, fmt.Errorf("%s cannot be restored: %s. storage_content lists all backups of its VMID, and a volume ID restores any of them", g, newest)
	}
	if newest.Blind != "" {
		p.Warn("There may be a newer backup: %s.", newest.Blind)
	}
	if len(newest.PassedOver) > 0 {
		p.Warn("Newer backups were passed over: %s.", text.Some(newest.PassedOver, 3))
	}
	return newest.Backup, nil
}
