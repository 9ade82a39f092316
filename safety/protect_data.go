package safety

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// protectData guards the disks and backups of protected guests, and what they lie on.
func (a *assessment) protectData() error {
	storage := a.params.text("storage")
	switch a.route {
	case "DELETE /nodes/{node}/storage/{storage}/content/{volume}":
		return a.spareVolume("removes data of", volumeOn(storage, a.params.text("volume")))
	case "PUT /nodes/{node}/storage/{storage}/content/{volume}":
		if a.params.off("protected") {
			return a.spareVolume("lifts the protection from a backup of", volumeOn(storage, a.params.text("volume")))
		}
	case "POST /nodes/{node}/storage/{storage}/content/{volume}":
		return cmp.Or(
			a.spareVolume("copies a volume of", volumeOn(storage, a.params.text("volume"))),
			a.spareVolume("writes a volume of", volumeOn(storage, a.params.text("target"))))
	case "POST /nodes/{node}/storage/{storage}/content":
		return a.spare("adds a volume to", a.params.text("vmid"))
	case "DELETE /nodes/{node}/storage/{storage}/prunebackups":
		if a.params.has("vmid") {
			return a.spare("prunes the backups of", a.params.text("vmid"))
		}
		return a.spareBackups("prunes the backups of", a.node, storage)

	case "DELETE /storage/{storage}", "PUT /storage/{storage}":
		config, err := a.cluster.object(pathOf("storage", storage), nil)
		if err != nil {
			return refuseUnchecked("the storage", err)
		}
		if config != nil && (a.is("DELETE /storage/{storage}") || !leavesDataInReach(config, a.params)) {
			return a.spareStorage(storage, config, "")
		}
	case "DELETE /nodes/{node}/disks/zfs/{name}", "DELETE /nodes/{node}/disks/lvm/{name}", "DELETE /nodes/{node}/disks/lvmthin/{name}",
		"DELETE /nodes/{node}/disks/directory/{name}", "DELETE /nodes/{node}/ceph/pool/{name}", "DELETE /nodes/{node}/ceph/fs/{name}":
		return a.protectStoragesAbove()
	case "PUT /nodes/{node}/disks/wipedisk", "POST /nodes/{node}/disks/initgpt":
		return a.protectFromWipe()
	}
	return nil
}

// volumeOn completes a name that is given without its storage.
func volumeOn(storage, name string) volume {
	if storageVolume().MatchString(name) {
		return volume(name)
	}
	return volume(storage + ":" + name)
}

func (a *assessment) protectFromAttaching() error {
	for _, key := range slices.Sorted(maps.Keys(a.params)) {
		if !driveKey().MatchString(key) {
			continue
		}
		drive := a.params.text(key)
		for _, name := range append(properties(drive)["import-from"], string(volumeOf(drive))) {
			v := volume(name)
			if v.isBlank() || v == "cdrom" || v.owner() == a.vmid {
				continue
			}
			if err := a.spareVolume("takes a volume of", v); err != nil {
				return err
			}
		}
	}
	return nil
}

// spareVolume refuses if a protected guest owns or uses the volume.
func (a *assessment) spareVolume(verb string, v volume) error {
	if v.isMedium() {
		return nil
	}
	if owner := v.owner(); owner != 0 {
		if err := a.spare(verb, strconv.FormatInt(owner, 10)); err != nil || v.isBackup() {
			return err
		}
		return a.spareUsers(func(held volume) bool { return held == v })
	}
	if v.isBackup() {
		return a.spareAll("may touch a renamed backup of", func(Guest) bool { return true })
	}
	return a.spareHolders(verb, "", func(held volume) bool { return held == v })
}

// spareUsers covers the rare protected guest that uses a volume of another. It
// skips those that it cannot read, or one offline node would stop all removals.
func (a *assessment) spareUsers(reached func(volume) bool) error {
	return a.spareAll("reaches a disk that is attached to", func(g Guest) bool {
		config, _ := a.cluster.configOf(g)
		return slices.ContainsFunc(slices.Collect(maps.Values(volumesIn(config))), reached)
	})
}

// spareHolders refuses if a protected guest on the node, or on any without one,
// has a disk that the request reaches, or cannot be read.
func (a *assessment) spareHolders(verb, node string, reached func(volume) bool) error {
	protected, err := a.protectedGuests()
	if err != nil {
		return err
	}
	for _, g := range protected {
		if g.VMID == 0 {
			return refuseProtected(verb, g)
		}
		if !mayBeOn(g, node) {
			continue
		}
		config, err := a.cluster.configOf(g)
		if err != nil {
			return refuseUnchecked(fmt.Sprintf("the disks of guest %d", g.VMID), err)
		}
		for _, v := range volumesIn(config) {
			if !v.isMedium() && reached(v) {
				return refuseProtected(verb, g)
			}
		}
	}
	return nil
}

func (a *assessment) spareBackups(verb, node, storage string) error {
	backups, err := a.cluster.objects(pathOf("nodes", node, "storage", storage, "content"), url.Values{"content": {"backup"}})
	if err != nil {
		return refuseUnchecked(fmt.Sprintf("the backups in %s on %s", storage, node), err)
	}
	var owners []string
	for _, b := range backups {
		if owner := volume(b.text("volid")).owner(); owner != 0 {
			owners = append(owners, strconv.FormatInt(owner, 10))
		}
	}
	slices.Sort(owners)
	return a.spare(verb, slices.Compact(owners)...)
}

// spareStorage looks at one node's part of a local storage, or without a node at all of it.
func (a *assessment) spareStorage(id string, config settings, node string) error {
	if config.on("shared") {
		node = ""
	}
	verb := fmt.Sprintf("reaches the storage %s, with data of", id)
	err := a.spareHolders(verb, node, func(v volume) bool { return v.storage() == id })
	if err != nil || !slices.Contains(config.list("content"), "backup") {
		return err
	}

	nodes := config.list("nodes")
	if node != "" {
		nodes = []string{node}
	} else if len(nodes) == 0 {
		if nodes, err = a.cluster.nodes(); err != nil {
			return refuseUnchecked("the list of nodes", err)
		}
	}
	for _, node := range nodes {
		err = a.spareBackups(verb, node, id)
		// Any one node can clear a shared storage, and any one can hold up a local one.
		if config.on("shared") == (err == nil) {
			break
		}
	}
	return err
}

// leavesDataInReach reports whether an update of a storage only tunes or widens it.
func leavesDataInReach(config, update settings) bool {
	for _, key := range update.touchedBesides("storage", "bwlimit", "preallocation", "max-protected-backups") {
		var harmless bool
		switch key {
		case "disable":
			harmless = !update.on(key)
		case "prune-backups", "maxfiles":
			harmless = !mayPrune(update, key)
		case "content", "nodes":
			dropped := slices.DeleteFunc(config.list(key), func(item string) bool { return slices.Contains(update.list(key), item) })
			harmless = config.has(key) && len(dropped) == 0 || key == "nodes" && len(update.list(key)) == 0
		}
		if !harmless {
			return false
		}
	}
	return true
}

// protectStoragesAbove covers the removal of a pool, a volume group or a mount.
func (a *assessment) protectStoragesAbove() error {
	storages, err := a.cluster.objects("/storage", nil)
	if err != nil {
		return refuseUnchecked("the list of storages", err)
	}
	node := a.node
	if strings.Contains(a.route, "/ceph/") {
		node = ""
	}
	for _, storage := range storages {
		if a.liesUnder(storage) {
			if err := a.spareStorage(storage.text("storage"), storage, node); err != nil {
				return err
			}
		}
	}
	return nil
}

// liesUnder reports whether what the request removes carries the storage.
func (a *assessment) liesUnder(storage settings) bool {
	name := a.params.text("name")
	within := func(key, parent string) bool { return strings.HasPrefix(storage.text(key)+"/", parent+"/") }
	switch a.route {
	case "DELETE /nodes/{node}/disks/zfs/{name}":
		return storage.text("type") == "zfspool" && within("pool", name) || within("path", "/"+name)
	case "DELETE /nodes/{node}/disks/lvm/{name}":
		return storage.text("vgname") == name
	case "DELETE /nodes/{node}/disks/lvmthin/{name}":
		return storage.text("thinpool") == name && storage.text("vgname") == a.params.text("volume-group")
	case "DELETE /nodes/{node}/disks/directory/{name}":
		return within("path", "/mnt/pve/"+name)
	case "DELETE /nodes/{node}/ceph/fs/{name}": // a storage without fs-name uses whichever is Ceph's default
		return storage.text("type") == "cephfs" && cmp.Or(storage.text("fs-name"), name) == name
	}
	switch storage.text("type") {
	case "rbd":
		return cmp.Or(storage.text("pool"), "rbd") == name || storage.text("data-pool") == name
	case "cephfs":
		return strings.HasPrefix(name, cmp.Or(storage.text("fs-name"), "cephfs")+"_")
	}
	return false
}

// protectFromWipe cannot tell which storage lies on a disk, so on a node with
// protected guests it passes only disks that nothing uses.
func (a *assessment) protectFromWipe() error {
	disks, _ := a.cluster.objects(pathOf("nodes", a.node, "disks", "list"), url.Values{"include-partitions": {"1"}}) // none is then known to be unused
	if slices.ContainsFunc(disks, func(disk settings) bool {
		return disk.text("devpath") == a.params.text("disk") && disk.text("used") == ""
	}) {
		return nil
	}
	return a.spareAll("wipes a disk that may be in use on the node of", func(g Guest) bool { return mayBeOn(g, a.node) })
}
