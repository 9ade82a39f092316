package safety

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// protectData guards the disks and backups of protected guests, and what they lie on.
func (a *assessment) protectData() error {
	storage := a.params.text("storage")
	if removesBacking().MatchString(a.route) {
		return a.protectStoragesAbove()
	}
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
	case "PUT /nodes/{node}/disks/wipedisk", "POST /nodes/{node}/disks/initgpt":
		return a.protectFromWipe()
	case "POST /nodes/{node}/storage/{storage}/upload":
		if a.verdict.Level == Destructive {
			return a.spareHolders("replaces a file of", "", func(v volume) bool { return v.storage() == storage && path.Base(string(v)) == a.uploadName() })
		}
	}
	return a.protectShared()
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
			if v.isBlank() || v == "cdrom" || v.isMedium() || v.owner() == a.vmid {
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
	if owner := v.owner(); owner != 0 {
		if err := a.spare(verb, strconv.FormatInt(owner, 10)); err != nil || v.isBackup() {
			return err
		}
		return a.spareUsers(v)
	}
	if v.isBackup() {
		return a.spareAll("may touch a renamed backup of", func(Guest) bool { return true })
	}
	return a.spareHolders(verb, "", func(held volume) bool { return held == v })
}

// spareUsers refuses if a protected guest uses one of the volumes, which are
// another guest's. One that cannot be read may, if it can reach their storage.
func (a *assessment) spareUsers(volumes ...volume) error {
	protected, err := a.protectedGuests()
	for _, g := range protected {
		if g.Node == "" { // a guest that the credentials cannot list is covered as an owner
			continue
		}
		config, err := a.cluster.configOf(g)
		for _, held := range volumesIn(config) {
			if a.is("DELETE guest") && held.owner() == a.vmid { // it may go though the config does not name it
				return a.refuseProtected("reaches a disk that is attached to", g)
			}
		}
		for _, v := range volumes {
			// A linked clone's volume is named after its template's.
			uses := func(held volume) bool { return held == v || strings.HasPrefix(string(held), string(v)+"/") }
			switch {
			case slices.ContainsFunc(slices.Collect(maps.Values(volumesIn(config))), uses):
				return a.refuseProtected("reaches a disk that is attached to", g)
			case err != nil && (mayBeOn(g, a.node) || a.mayBeShared(v)):
				return refuseUnchecked(fmt.Sprintf("the disks of guest %d", g.VMID), err)
			}
		}
	}
	return err
}

func (a *assessment) mayBeShared(v volume) bool {
	status, err := a.storageStatus(a.node, v.storage())
	return err != nil || status.on("shared")
}

// protectFromGuestsDisks covers a request that removes or alters volumes through
// a guest that is not protected. Proxmox often does not look at whose they are.
func (a *assessment) protectFromGuestsDisks() error {
	var keys []string // none stands for all
	switch a.route {
	case "POST guest/move_disk", "POST guest/move_volume", "PUT guest/resize":
		keys = slices.Concat(a.params["disk"], a.params["volume"])
	case "PUT guest/unlink", "PUT guest/config", "POST guest/config":
		// Detaching alone leaves a volume as it is.
		keys = slices.DeleteFunc(slices.Concat(a.params.list("idlist"), a.params.list("delete")), func(key string) bool {
			return !driveKey().MatchString(key) || !strings.HasPrefix(key, "unused") && !a.params.on("force")
		})
		if len(keys) == 0 {
			return nil
		}
	case "POST guests":
		if !a.params.on("force") {
			return nil
		}
	case "POST guest/status/start":
		if a.spare("starts", a.params.text("vmid")) != nil { // a protected guest may use its disks
			return nil
		}
	case "DELETE guest", "POST guest/template", "POST guest/migrate", "POST guest/remote_migrate",
		"POST guest/snapshot", "DELETE guest/snapshot/{snapname}", "POST guest/snapshot/{snapname}/rollback":
	default:
		return nil
	}
	config, err := a.cluster.config(a.node, a.kind, a.vmid, nil)
	if err != nil {
		return refuseUnchecked(fmt.Sprintf("the disks of guest %d", a.vmid), err)
	}
	var own []volume
	for key, v := range volumesIn(config) {
		switch {
		case !v.isDisk() || len(keys) > 0 && !slices.Contains(keys, key):
		case v.owner() == a.vmid:
			own = append(own, v)
		case a.is("DELETE guest") || v.onHost(): // Proxmox frees only the guest's own
		default:
			if err := a.spareVolume("reaches a disk of", v); err != nil {
				return err
			}
		}
	}
	if a.is("POST guest/status/start") {
		return nil
	}
	return a.spareUsers(own...)
}

// spareHolders refuses if a protected guest on the node, or on any without one,
// has a volume that the request reaches, or cannot be read.
func (a *assessment) spareHolders(verb, node string, reached func(volume) bool) error {
	return a.spareReferrers(verb, node, func(_ Guest, config settings) (bool, error) {
		used := slices.Collect(maps.Values(volumesIn(config)))
		for _, snippets := range properties(config.text("cicustom") + "," + config.text("hookscript")) {
			used = append(used, volume(strings.Join(snippets, "")))
		}
		return slices.ContainsFunc(used, reached), nil
	})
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
	storages, err := a.storagesAbove()
	if err != nil {
		return refuseUnchecked("the list of storages", err)
	}
	node := a.node
	if strings.Contains(a.route, "/ceph/") {
		node = ""
	}
	for _, storage := range storages {
		if err := a.spareStorage(storage.text("storage"), storage, node); err != nil {
			return err
		}
	}
	return nil
}

var removesBacking = lazy.Regexp(`^DELETE /nodes/\{node}/(disks/\w+|ceph/(pool|fs))/\{name}$`)

func (a *assessment) storagesAbove() ([]settings, error) {
	storages, err := a.cluster.objects("/storage", nil)
	return slices.DeleteFunc(storages, func(storage settings) bool { return !a.liesUnder(storage) }), err
}

// StoragesReached returns the storages whose data a request removes or puts out of reach, as far as that can be read.
func StoragesReached(ctx context.Context, req Request, facts Facts) (ids []string) {
	a := newAssessment(ctx, Policy{}, req, facts)
	if a.is("DELETE /storage/{storage}", "PUT /storage/{storage}") {
		config, _ := a.cluster.object(pathOf("storage", a.params.text("storage")), nil)
		if a.is("DELETE /storage/{storage}") || !leavesDataInReach(config, a.params) {
			return a.params["storage"]
		}
	}
	if removesBacking().MatchString(a.route) {
		storages, _ := a.storagesAbove()
		for _, storage := range storages {
			ids = append(ids, storage.text("storage"))
		}
	}
	return ids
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
