package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/words"
)

// uncompared are the keys that belong to a snapshot itself, change by themselves, or hold a secret.
var uncompared = strings.Fields("parent snaptime snapstate vmstate runningmachine runningcpu running-nets-host-mtu lock vmgenid meta cipassword")

func compareGuest(ctx context.Context, c *reader.View, g reader.Guest, with string) (string, error) {
	if err := g.Reachable(); err != nil {
		return "", err
	}
	other, name, sameGuest, err := configToCompare(ctx, c, g, with)
	if err != nil {
		return "", err
	}
	now, err := c.CurrentConfig(ctx, g)
	if err != nil {
		return "", err
	}
	keys := slices.DeleteFunc(other.Differences(now), func(key string) bool {
		// A snapshot has notes of its own, and neither it nor a backup has unused disks.
		return slices.Contains(uncompared, key) || sameGuest && (key == "description" || strings.HasPrefix(key, "unused")) || !sameGuest && key == "smbios1"
	})
	var d text.Doc
	if len(keys) == 0 {
		d.Line("%s has the same config as %s.", words.Capital(g.String()), name)
	} else {
		d.Line("%s differs from %s in %s (there → here):", words.Capital(g.String()), name, text.Count(len(keys), "key"))
	}
	shown := func(value string) string { return text.Shorten(cmp.Or(value, "(unset)"), 500) }
	for _, key := range keys {
		d.Line("- %s: %s → %s", key, shown(other[key]), shown(now[key]))
	}
	d.Line("%s not compared.", lo.Ternary(sameGuest, "Notes, unused disks and a cloud-init password are", "UUIDs and a cloud-init password are"))
	d.Append(pendingSection(ctx, c, g))
	return d.String(), nil
}

// configToCompare takes a snapshot of the guest before anything else of that name.
func configToCompare(ctx context.Context, c *reader.View, g reader.Guest, with string) (config reader.Values, name string, sameGuest bool, err error) {
	snapshots, err := c.Snapshots(ctx, g)
	snapshot, found := lo.Find(snapshots, func(s reader.Snapshot) bool { return s.Name == with })
	switch {
	case err != nil:
		return nil, "", false, err
	case found:
		config, err = c.SnapshotConfig(ctx, g, with)
		return config, fmt.Sprintf("its snapshot %s of %s", with, text.Ago(snapshot.Time)), true, err
	case strings.EqualFold(with, "backup"):
		newest := c.NewestBackups(ctx, []reader.Guest{g})[g.VMID]
		if newest.Volume == "" {
			return nil, "", false, fmt.Errorf("%s has nothing to compare with: %s", g, newest)
		}
		config, err = c.Facts().SavedConfig(ctx, newest.Storage.Node, newest.Volume)
		return config, fmt.Sprintf("its backup of %s (%s)", text.Ago(newest.Time), newest.Volume), true, err
	case strings.Contains(with, ":backup/"):
		config, err = c.Facts().SavedConfig(ctx, g.Node, with)
		return config, "the backup " + with, true, err
	}
	other, err := c.Guest(ctx, with)
	if errors.Is(err, reader.ErrNoGuest) {
		names := lo.Map(snapshots, func(s reader.Snapshot, _ int) string { return s.Name })
		err = fmt.Errorf("%.60q is not a snapshot of %s, which has %s, nor the word backup, and %w", with, g, cmp.Or(text.Some(names, 20), "none"), err)
	}
	if err = cmp.Or(err, other.Reachable()); err == nil {
		config, err = c.CurrentConfig(ctx, other)
	}
	return config, other.String(), false, err
}
