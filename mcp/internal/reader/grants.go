package reader

import (
	"context"
	"fmt"
	"path"
)

// Grants are the token's privileges on every path at once, for a read that
// needs them for many guests or storages.
type Grants map[string]Privileges

// Grants reads them in one request.
func (v *View) Grants(ctx context.Context) (Grants, error) {
	byPath, err := v.API.AccessPermissionsGet(ctx)
	grants := make(Grants, len(byPath))
	for aclPath, held := range byPath {
		grants[aclPath] = held
	}
	return grants, err
}

// On reports whether a privilege is held on one object, such as /vms/100.
// Proxmox lists only the objects that have rules of their own.
func (g Grants) On(object, privilege string) bool {
	if own, listed := g[object]; listed {
		return own.Has(privilege)
	}
	return g.Below(path.Dir(object), privilege)
}

// Below reports whether a privilege reaches the objects in a folder, such as /vms.
func (g Grants) Below(folder, privilege string) bool { return g[folder][privilege] }

// SeesBackups reports whether a storage's list holds a guest's backups. Proxmox
// leaves them out without a word. The VMID 0 stands for any guest.
func (g Grants) SeesBackups(storage string, vmid int64) bool {
	return g.seesVolumes(storage, "Datastore.AllocateSpace", vmid, "VM.Backup")
}

// SeesDisks is [Grants.SeesBackups] for a guest's disks.
func (g Grants) SeesDisks(storage string, vmid int64) bool {
	return g.seesVolumes(storage, "Datastore.Audit", vmid, "VM.Config.Disk")
}

func (g Grants) seesVolumes(storage, onStorage string, vmid int64, onGuest string) bool {
	storage = "/storage/" + storage
	return g.On(storage, "Datastore.Allocate") || g.On(storage, onStorage) && g.On(fmt.Sprint("/vms/", vmid), onGuest)
}
