package safety

import (
	"cmp"
	"maps"
	"slices"
)

func isBootKey(key string) bool {
	return slices.Contains([]string{"boot", "bootdisk", "bios", "scsihw"}, key) || driveKey().MatchString(key)
}

// rateBoot rates a change in what a VM starts. Another system has full access to its disks, and a start is not asked about.
func (c *configChange) rateBoot(before, after settings) {
	if !slices.ContainsFunc(slices.Collect(maps.Values(volumesIn(before))), volume.isDisk) {
		return
	}
	was := bootSources(before, nil)
	for _, source := range bootSources(after, c.params) {
		if !slices.Contains(was, source) {
			c.raise(High, "the VM then starts from %s, which gets full access to its disks", source)
		}
	}
	for key, usual := range map[string]string{"bios": "seabios", "scsihw": "lsi"} {
		if cmp.Or(before.text(key), usual) != cmp.Or(after.text(key), usual) {
			c.raise(High, "with another %s the VM may pass over its disk, and start from the next device or not at all", key)
		}
	}
}

// bootSources returns what a VM tries to start from, up to its first disk.
func bootSources(config, written settings) (sources []string) {
	volumes := volumesIn(config)
	for _, key := range bootOrder(config, written) {
		held, isDrive := volumes[key]
		switch {
		case !isDrive && config.has(key):
			sources = append(sources, key)
		case !isDrive || held == "none" || cloudInit().MatchString(string(held)):
		case isCD(config.text(key)):
			sources = append(sources, string(held))
		default:
			return append(sources, key)
		}
	}
	return sources
}

func isCD(drive string) bool { return properties(drive).text("media") == "cdrom" }

// bootOrder follows Proxmox. It appends a CD drive that is written to an order,
// and in the older form of letters a disk counts only if bootdisk names it.
func bootOrder(config, written settings) []string {
	var discs []string
	for _, key := range slices.Sorted(maps.Keys(volumesIn(config))) {
		if isCD(config.text(key)) {
			discs = append(discs, key)
		}
	}
	boot := properties(config.text("boot"))
	if boot.has("order") {
		return append(boot.list("order"), slices.DeleteFunc(discs, func(key string) bool {
			return !written.has(key) && (key != "ide2" || !written.has("cdrom"))
		})...)
	}
	var order []string
	for _, letter := range cmp.Or(boot.text("")+boot.text("legacy"), "cdn") {
		order = append(order, map[rune][]string{'c': config["bootdisk"], 'd': discs, 'n': slices.Sorted(maps.Keys(nicsIn(config)))}[letter]...)
	}
	return order
}
