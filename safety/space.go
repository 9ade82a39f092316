package safety

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
)

const (
	gib = 1 << 30
	// mostGrowth is how much a disk may grow unasked, however large its storage: it can never shrink again.
	mostGrowth = 1 << 40
)

// rateSpace rates what would take more room than a storage has. A full storage halts every guest on it.
func (a *assessment) rateSpace() error {
	needs := map[string]float64{} // bytes, by storage
	switch a.route {
	case "PUT guest/resize":
		a.rateGrowth()
	case "POST /nodes/{node}/storage/{storage}/content":
		needs[a.params.text("storage")] = bytesOf(a.params.text("size"), 1024)
	case "POST guests", "PUT guest/config", "POST guest/config":
		for _, v := range volumesIn(a.params) {
			if newVolume().MatchString(string(v)) {
				needs[v.storage()] += numberOr(v.name(), 0) * gib
			}
		}
	case "POST guest/move_disk", "POST guest/move_volume":
		config, _ := a.cluster.config(a.node, a.kind, a.vmid, nil) // Proxmox cannot move what it cannot read
		needs[a.params.text("storage")] = sizeOf(config.text(a.params.text("disk") + a.params.text("volume")))
	case "POST guest/clone":
		config, _ := a.cloneSource() // a clone of what cannot be read is high already
		for key, v := range volumesIn(config) {
			if v.isDisk() && (a.params.on("full") || !a.params.has("full") && !config.on("template")) {
				needs[cmp.Or(a.params.text("storage"), v.storage())] += sizeOf(config.text(key))
			}
		}
	}
	for _, storage := range slices.Sorted(maps.Keys(needs)) {
		a.needRoom(storage, needs[storage], 1)
	}
	return nil
}

func (a *assessment) rateGrowth() {
	config, err := a.cluster.config(a.node, a.kind, a.vmid, nil)
	drive := config.text(a.params.text("disk"))
	size, relative := strings.CutPrefix(a.params.text("size"), "+")
	growth := bytesOf(size, 1)
	if !relative {
		growth -= sizeOf(drive)
	}
	switch {
	case err != nil:
		a.raise(High, "a disk can never shrink again, and its present size could not be read")
	case growth > mostGrowth:
		a.raise(High, "the disk grows by %.0fG, and can never shrink again", growth/gib)
	default:
		a.needRoom(volumeOf(drive).storage(), growth, 0.5)
	}
}

// needRoom raises the level if the bytes are more than a share of what the storage has free.
func (a *assessment) needRoom(storage string, bytes, share float64) {
	if storage == "" || bytes <= 0 {
		return
	}
	switch status, err := a.storageStatus(a.node, storage); {
	case err != nil:
		a.raiseBeyondGuest("it may fill the storage %s, whose free space could not be read", storage)
	case numberOr(status.text("total"), 0) > 0 && bytes > share*numberOr(status.text("avail"), 0):
		a.raiseBeyondGuest("it takes up to %.0fG of %s, which has %.0fG free", bytes/gib, storage, numberOr(status.text("avail"), 0)/gib)
	}
}

func (a *assessment) storageStatus(node, storage string) (settings, error) {
	return a.cluster.object(pathOf("nodes", node, "storage", storage, "status"), nil)
}

func sizeOf(drive string) float64 { return bytesOf(properties(drive).text("size"), 1) }

// bytesOf reads a size such as 8G, in which a bare number counts units.
func bytesOf(size string, unit float64) float64 {
	digits := strings.TrimRight(size, "KMGTiB")
	if suffix := strings.IndexAny("KMGT", size[len(digits):]); suffix >= 0 {
		unit = math.Pow(1024, float64(suffix+1))
	}
	return numberOr(digits, 0) * unit
}
