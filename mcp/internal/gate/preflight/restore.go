package preflight

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// A restore is a step that brings a backup back. Proxmox looks at the saved
// config only inside the task, when the guest has already been stopped.
type restore struct {
	*check
	volume     string
	backup     reader.Backup // zero if it is not listed
	saved      reader.Values // empty if it is unread
	overwrites bool
}

func (c *check) restore(volume string) error {
	r := restore{check: c, volume: volume, overwrites: len(c.config) > 0 && c.On("force")}
	listed, _ := c.facts.API.NodeStorageContentGet(c.ctx, c.guest.Node, reader.StorageOf(volume), proxmoxapi.NodeStorageContentGetParams{Content: new("backup")})
	if entry, found := lo.Find(listed, func(v proxmoxapi.StorageVolume) bool { return v.VolID == volume }); found {
		r.backup = reader.BackupOf(reader.Storage{}, entry)
	}
	switch {
	case r.backup.Unfinished():
		return ops.Blocked("%s is still being written or was cut short, so it cannot be restored", volume)
	case r.backup.Volume != "" && r.backup.Kind != c.guest.Kind:
		return ops.Blocked("%s is the backup of a %s, and cannot become a %s", volume, r.backup.Kind.Noun(), c.guest.Kind.Noun())
	}
	var unread error
	r.saved, unread = c.facts.SavedConfig(c.ctx, c.guest.Node, volume)
	if err := cmp.Or(c.needsQuorum(), r.checkRootOnly(), r.checkPrivileges(), r.checkStorages()); err != nil {
		return err
	}
	if r.overwrites {
		r.warnOfOverwriting(unread)
		if err := c.unclonedDisks(); err != nil {
			return err
		}
	} else if r.backup.Corrupt {
		c.warn("This backup failed its verification, so the restore may fail.")
	}
	r.warnOfGaps()
	return nil
}

func (r restore) warnOfOverwriting(unread error) {
	if r.backup.Corrupt {
		r.mustAsk = true
		r.warn("This backup failed its verification. The old disks are deleted before it is read, so if it is corrupt both are lost.")
	}
	r.backup.Kind = r.guest.Kind
	if stranger := r.backup.Stranger(r.guest.Kind, r.config, r.saved); stranger != "" {
		r.mustAsk = true
		r.warn("This is not a backup of %s: it %s. Its name, data and fixed addresses take the guest's place.", r.guest, stranger)
	} else if unread != nil {
		r.warn("The config in the backup is %s, so it was not checked whose backup it is, or whether it can be restored.", reader.Unread(unread))
	}
}

// warnOfGaps names what does not come back, and what would keep the guest from starting.
func (r restore) warnOfGaps() {
	if len(r.saved) == 0 {
		return
	}
	all := lo.Assign(lo.Ternary(r.overwrites, r.config, nil), r.saved)
	for _, disk := range all.Disks() {
		switch name := all.DriveName(disk.Key); {
		case r.saved.Saves(disk.Key) || r.Request.Params.Has("rootfs") || strings.Contains(disk.Volume, "cloudinit"):
		case r.guest.Kind == reader.Container && r.saved[disk.Key] != "":
			r.warn("%s is not in the backup, and comes back empty.", name)
		case r.guest.Kind == reader.Container:
			r.warn("%s is not in the backup, and is deleted with its data.", name)
		case r.overwrites && r.config[disk.Key] != "":
			r.warn("%s is not in the backup. It is detached, and keeps its present data as an unused disk.", name)
		default:
			r.warn("%s is not in the backup, so the VM comes back without it.", name)
		}
	}
	for key, mount := range r.saved.Drives() {
		if r.guest.Kind == reader.Container && !reader.OnStorage(mount.File) && !r.Request.Params.Has("rootfs") {
			r.warn("The data of %s is not in the backup, and stays as it is.", r.saved.DriveName(key))
		}
	}
	if raw := lo.Ternary(r.facts.View.IsRoot(), lo.Without(r.config.RawLXC(), r.saved.RawLXC()...), all.RawLXC()); len(raw) > 0 {
		r.warn("Its raw lines (%s) are dropped, and only root can put them back in its config file. Without them it may lack mounts, and see other file owners.", text.Some(raw, 6))
	}
	if bridges := r.facts.AsView().Bridges(r.ctx, r.guest.Node); len(bridges) > 0 {
		for _, missing := range lo.Without(r.savedNICs().Bridges(), bridges...) {
			r.warn("%s has no bridge %s, so the guest will not start until its NIC gets another.", r.guest.Node, missing)
		}
	}
}

// savedNICs are those that the request does not replace.
func (r restore) savedNICs() reader.Values {
	return lo.PickByKeys(r.saved, lo.Reject(r.saved.NICs(), func(key string, _ int) bool { return r.Request.Params.Has(key) }))
}

func (r restore) checkRootOnly() error {
	drives := r.saved.Drives()
	keys := lo.Filter(slices.Sorted(maps.Keys(r.saved)), func(key string, _ int) bool {
		return reader.IsHostDevice(key, r.saved[key]) && reader.Family(key) != "dev" && !r.Request.Params.Has(key) ||
			r.guest.Kind == reader.Container && drives[key].File != "" && !reader.OnStorage(drives[key].File) && !r.Request.Params.Has("rootfs")
	})
	if len(keys) == 0 || r.facts.View.IsRoot() {
		return nil
	}
	command := []string{"qmrestore", r.volume, fmt.Sprint(r.guest.VMID)}
	if r.guest.Kind == reader.Container {
		command = []string{"pct", "restore", command[2], r.volume}
	}
	for _, name := range []string{"storage", "force", "unique"} {
		if r.Param(name) != "" {
			command = append(command, "--"+name, r.Param(name))
		}
	}
	return ops.Blocked("the backup has %s, which reaches the host, so Proxmox lets only root@pam itself restore it, and no token. Nothing was changed. As root on %s, with the guest stopped: %s",
		strings.Join(lo.Map(keys, func(key string, _ int) string { return r.saved.DriveName(key) }), ", "), r.guest.Node, sshexec.Command{Args: command})
}

func (r restore) checkPrivileges() error {
	needs := r.facts.AsView().DeviceNeeds(r.ctx, lo.OmitByKeys(r.saved, lo.Keys(r.Request.Params)))
	for storage := range r.sizes() {
		needs = append(needs, reader.Need{Path: "/storage/" + storage, Privilege: "Datastore.AllocateSpace", What: "its disks"})
	}
	if own := fmt.Sprint("/vms/", r.guest.VMID); r.overwrites && r.lacks(own, "VM.Allocate") {
		needs = append(needs, reader.Need{Path: own, Privilege: "VM.Backup", What: "overwriting the guest"})
	}
	privileged := r.guest.Kind == reader.Container && len(r.saved) > 0 && cmp.Or(r.Param("unprivileged"), r.saved["unprivileged"]) != "1"
	if privileged && (!r.overwrites || r.config["unprivileged"] == "1") {
		if version, _ := r.facts.API.VersionGet(r.ctx); slices.Compare(reader.VersionNumbers(version.Version), []int{9}) >= 0 {
			needs = append(needs, reader.Need{Path: "/", Privilege: "Sys.Modify", What: "a privileged container"})
		}
	}
	if n, lacks := r.facts.AsView().Lacks(r.ctx, needs...); lacks {
		return ops.Blocked("restoring this backup takes %s, and the token lacks that. Nothing was changed", n).Because(proxmoxapi.ErrPermissionDenied)
	}
	return nil
}

// sizes returns the bytes of new disks that each storage is to hold.
func (r restore) sizes() map[string]int64 {
	sizes := map[string]int64{}
	for _, disk := range lo.Ternary(r.Request.Params.Has("rootfs"), nil, r.saved.Disks()) {
		if r.guest.Kind == reader.Container {
			sizes[cmp.Or(r.Param("storage"), "local")] += reader.SizeOf(disk.Size)
		} else if r.saved.Saves(disk.Key) {
			sizes[cmp.Or(r.Param("storage"), reader.StorageOf(disk.Volume))] += reader.SizeOf(disk.Size)
		}
	}
	return sizes
}

// checkStorages knows the space that a restore takes only on plain LVM. Elsewhere
// it takes at least the size of a backup file, which is compressed.
func (r restore) checkStorages() error {
	resources, _ := r.facts.Resources(r.ctx)
	sizes := r.sizes()
	for _, id := range slices.Sorted(maps.Keys(sizes)) {
		if _, seen := resources.StorageOn(r.guest.Node, id); !seen && r.lacks("/storage/"+id, "Datastore.Audit") {
			continue
		}
		storages, err := resources.StoragesFor(r.guest.Kind.DiskContent(), r.guest.Node, id)
		if err != nil {
			return ops.Blocked("%v", err)
		}
		s, needed := storages[0], sizes[id]
		if source, _ := resources.StorageOn(r.guest.Node, reader.StorageOf(r.volume)); s.Resource.PluginType != "lvm" {
			needed = lo.Ternary(source.Resource.PluginType == "pbs" || len(sizes) > 1, 0, r.backup.Size)
		}
		room := s.Room()
		for _, old := range r.config.Disks() { // a container's old ones go only after the new ones are made
			if r.overwrites && (r.guest.Kind == reader.VM || s.Resource.PluginType != "lvm") && reader.StorageOf(old.Volume) == id {
				room += reader.SizeOf(old.Size)
			}
		}
		if s.Fullness() > 0 && needed > room {
			return ops.Blocked("the restore needs at least %s on %s, which has room for %s: free some, or give another storage", text.Bytes(needed), s, text.Bytes(room))
		}
	}
	return nil
}
