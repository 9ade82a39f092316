package reader

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A NewestBackup is what is known of a guest's most recent backup.
type NewestBackup struct {
	Volume string // empty if none was found
	Time   time.Time
	// Corrupt is set if it failed its verification on a backup server.
	Corrupt bool
	// Blind says why one, or a newer one, could exist unseen. Without it, none
	// found is none.
	Blind string
}

func (b NewestBackup) String() string {
	storage, _, _ := strings.Cut(b.Volume, ":")
	switch {
	case b.Volume != "":
		return fmt.Sprintf("newest backup %s on %s", text.Ago(b.Time), storage)
	case b.Blind != "":
		return "backups not visible (" + b.Blind + ")"
	}
	return "no backup"
}

// BackupsNeed names the privileges that [Grants.SeesBackups] looks for.
const BackupsNeed = "Datastore.AllocateSpace and VM.Backup"

// NewestBackups looks through every backup storage once, for all the guests.
func (v *View) NewestBackups(ctx context.Context, guests []Guest) map[int64]NewestBackup {
	if len(guests) == 0 {
		return nil
	}
	var (
		r                       Resources
		grants                  Grants
		resourcesErr, grantsErr error
	)
	Together(func() { r, resourcesErr = v.Resources(ctx) }, func() { grants, grantsErr = v.Grants(ctx) })
	return v.newestBackups(ctx, r, grants, guests, cmp.Or(resourcesErr, grantsErr))
}

func (v *View) newestBackups(ctx context.Context, r Resources, grants Grants, guests []Guest, listErr error) map[int64]NewestBackup {
	params := proxmoxapi.NodeStorageContentGetParams{Content: new("backup")}
	if len(guests) == 1 {
		params.VMID = &guests[0].VMID
	}
	storages := slices.DeleteFunc(r.DistinctStorages(), func(s Storage) bool { return !s.Holds("backup") })
	var unread []string
	byOwner := map[int64][]proxmoxapi.StorageVolume{}
	for i, answer := range v.Volumes(ctx, storages, params) {
		if answer.Err != nil {
			unread = append(unread, storages[i].String())
		}
		for _, volume := range answer.Value {
			byOwner[lo.FromPtr(volume.VMID)] = append(byOwner[lo.FromPtr(volume.VMID)], volume)
		}
	}

	newest := make(map[int64]NewestBackup, len(guests))
	for _, g := range guests {
		b := newestOf(g, byOwner[g.VMID])
		switch {
		case listErr != nil:
			b.Blind = "the storages could not be listed"
		case slices.ContainsFunc(storages, func(s Storage) bool { return !grants.SeesBackups(s.ID, g.VMID) }):
			b.Blind = "seeing them takes " + BackupsNeed
		case !grants.Below("/storage", "Datastore.Audit"):
			b.Blind = "seeing them takes Datastore.Audit on /storage, with " + BackupsNeed
		case len(unread) > 0:
			b.Blind = text.Some(unread, 3) + " could not be read"
		}
		newest[g.VMID] = b
	}
	return newest
}

func newestOf(g Guest, backups []proxmoxapi.StorageVolume) NewestBackup {
	var newest NewestBackup
	for _, b := range backups {
		// One of the other kind is of an earlier guest that had this VMID.
		ofOtherKind := b.Subtype != string(g.Kind) && (b.Subtype == string(VM) || b.Subtype == string(Container))
		if taken := time.Unix(lo.FromPtr(b.CTime), 0); taken.After(newest.Time) && !ofOtherKind {
			newest = NewestBackup{Volume: b.VolID, Time: taken, Corrupt: lo.FromPtr(b.Verification).State == "failed"}
		}
	}
	return newest
}

// HiddenBackups returns a sentence if the storages may hold backups that the
// token is not shown. A VMID of 0 stands for all guests.
func (v *View) HiddenBackups(ctx context.Context, storages []Storage, vmid int64) string {
	grants, _ := v.Grants(ctx) // unread, they prove nothing
	hides := func(s Storage) bool { return !grants.SeesBackups(s.ID, vmid) }
	if slices.ContainsFunc(storages, hides) || len(storages) == 0 && !grants.Below("/storage", "Datastore.Audit") {
		return "There may be backups that the token cannot see: that takes " + BackupsNeed + "."
	}
	return ""
}
