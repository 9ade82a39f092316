package reader

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A Backup is one as its storage lists it.
type Backup struct {
	Volume  string
	Storage Storage `json:"-"`
	Owner   int64
	Kind    Kind
	Time    time.Time
	Size    int64
	Notes   string
	Corrupt bool // it failed its verification on a backup server
}

// BackupOf reads an entry of a storage's content.
func BackupOf(s Storage, v proxmoxapi.StorageVolume) Backup {
	return Backup{
		Volume: v.VolID, Storage: s, Owner: lo.FromPtr(v.VMID), Kind: lo.Ternary(v.Subtype == string(Container), Container, BackupKind(v.VolID)),
		Time: time.Unix(lo.FromPtr(v.CTime), 0), Size: lo.FromPtr(v.Size), Notes: strings.TrimSpace(v.Notes), Corrupt: lo.FromPtr(v.Verification).State == "failed",
	}
}

var containerBackup = lazy.Regexp(`/vzdump-(lxc|openvz)-[^/]*$|:backup/ct/`)

// BackupKind tells the kind of guest from a backup's volume ID.
func BackupKind(volume string) Kind {
	return lo.Ternary(containerBackup().MatchString(volume), Container, VM)
}

// Unfinished reports whether a backup is still being written or was cut short. Only the size 1 marks that.
func (b Backup) Unfinished() bool { return b.Size == 1 }

// Fault says why a backup cannot be restored, or nothing.
func (b Backup) Fault() string {
	switch {
	case b.Unfinished():
		return "is unfinished"
	case b.Corrupt:
		return "failed its verification"
	}
	return ""
}

// Backups lists those of one VMID, or with 0 of all, the newest first. It also names the storages that did not answer.
func (v *View) Backups(ctx context.Context, storages []Storage, vmid int64) (backups []Backup, unread []string) {
	params := proxmoxapi.NodeStorageContentGetParams{Content: new("backup"), VMID: lo.EmptyableToPtr(vmid)}
	for i, answer := range v.Volumes(ctx, storages, params) {
		if answer.Err != nil {
			unread = append(unread, storages[i].String())
		}
		for _, volume := range answer.Value {
			backups = append(backups, BackupOf(storages[i], volume))
		}
	}
	slices.SortStableFunc(backups, func(a, b Backup) int { return b.Time.Compare(a.Time) })
	return backups, unread
}

// BackupStorages returns the storages that take backups, a shared one once.
func (r Resources) BackupStorages() []Storage {
	return slices.DeleteFunc(r.DistinctStorages(), func(s Storage) bool { return !s.Holds("backup") })
}

// BackupsNeed names the privileges that [Grants.SeesBackups] looks for.
const BackupsNeed = "Datastore.AllocateSpace and VM.Backup"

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
