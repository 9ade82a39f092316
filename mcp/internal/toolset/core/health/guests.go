package health

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

var guestChecks = []Check{
	{"guest-disk-full", Warning, "A container's root disk is over 90% full", "Free space, or grow it with guest_update resize.", func(f *facts) []string {
		return each(f.Guests, func(g reader.Guest) []string {
			r := g.Resource
			return when(g.Kind == reader.Container && g.Status == reader.Running && reader.Fraction(r.Disk, r.MaxDisk) > 0.9, "%s (%s)", g.Short(), usage(r.Disk, r.MaxDisk))
		})
	}},
	{"guest-lock-stale", Warning, "A guest is locked and no task is running",
		"See with task_list what was cut short, then unlock it (qm unlock, pct unlock).", func(f *facts) []string {
			return each(f.Guests, func(g reader.Guest) []string {
				lock := g.Resource.Lock
				if lock == "" || lock == "suspended" || lock == "mounted" || g.Offline || f.busy(g.Node) {
					return nil
				}
				return about(g.Short(), []string{lock})
			})
		}},
	{"guest-paused", Warning, "A VM is paused",
		"Resume it with guest_power. After an io-error, first free or fix its storage.", func(f *facts) []string {
			return each(f.Guests, func(g reader.Guest) []string {
				halted := proxmoxapi.IsHalt(g.Status) && g.Status != "suspended"
				return when(halted && g.Resource.Lock == "", "%s (%s)", g.Short(), g.Status)
			})
		}},
	{"snapshot-old", Warning, "A snapshot is over 60 days old, and holds on to space",
		"Remove it with snapshot_delete. To keep that state, use a backup.", perGuest(func(f *facts, g guest) []string {
			return each(g.snapshots, func(s reader.Snapshot) []string {
				return when(s.Time.Unix() > 0 && f.now.Sub(s.Time) > 60*day, "%s %s", s.Name, text.Ago(s.Time))
			})
		})},
	{"snapshot-many", Info, "A guest has over 10 snapshots", "Remove some with snapshot_delete.", perGuest(func(_ *facts, g guest) []string {
		return when(len(g.snapshots) > 10, "%d", len(g.snapshots))
	})},
	{"guest-duplicate-mac", Warning, "Guests share a MAC address", "Give one a new address with guest_update before both run.", duplicateMACs},
	{"guest-unsafe-cache", Warning, "A disk ignores flushes, and is corrupted by a crash",
		"Remove cache=unsafe with guest_update.", perGuest(func(_ *facts, g guest) []string {
			return each(g.config.Disks(), func(d reader.Disk) []string { return when(g.disk(d).Cache == "unsafe", "%s", d.Key) })
		})},
	{"guest-storage-gone", Warning, "A guest's disk is on a storage that is disabled or not on its node, so it cannot start",
		"Enable the storage for that node, or detach the disk.", perGuest(func(f *facts, g guest) []string {
			return each(g.config.Disks(), func(d reader.Disk) []string {
				s, known := f.storageConfigs[reader.StorageOf(d.Volume)]
				gone := lo.FromPtr(s.Disable) || s.Nodes != "" && !slices.Contains(reader.ListItems(s.Nodes), g.Node)
				return when(!unused(d) && known && gone, "%s", d.Volume)
			})
		})},
	{"guest-too-many-cpus", Warning, "A VM has more CPUs than its node, and cannot start there",
		"Lower cores with guest_update, or move it.", func(f *facts) []string {
			cpus := map[string]float64{}
			for _, n := range f.Nodes {
				cpus[n.Name] = lo.FromPtr(n.Resource.MaxCPU)
			}
			return perGuest(func(_ *facts, g guest) []string {
				number := func(key string) float64 { n, _ := strconv.ParseFloat(g.config[key], 64); return max(n, 1) }
				has, wants := cpus[g.Node], number("sockets")*number("cores")
				return when(g.Kind == reader.VM && !g.Template && has > 0 && wants > has, "%g of %g", wants, has)
			})(f)
		}},
	{"guest-unused-disk", Info, "A detached disk still takes space", "Attach or remove it with guest_update.", perGuest(func(_ *facts, g guest) []string {
		return each(g.config.Disks(), func(d reader.Disk) []string { return when(unused(d), "%s", d.Volume) })
	})},
	{"guest-pending-changes", Info, "Config changes wait for a restart", "Reboot it with guest_power.", perGuest(func(_ *facts, g guest) []string {
		return slices.Sorted(maps.Keys(g.pending))
	})},
	{"guest-no-autostart", Info, "A running guest will not start with its node", "Set onboot=1 with guest_update.", func(f *facts) []string {
		return each(f.guests, func(g guest) []string {
			return when(g.Status == reader.Running && !isOn(g.config["onboot"]) && !g.UnderHA(), "%s", g.Short())
		})
	}},
	{"guest-no-agent", Info, "A running VM has the guest agent off, so backups cannot freeze its file systems",
		"Install qemu-guest-agent in it, and set agent=1 with guest_update.", func(f *facts) []string {
			return each(f.guests, func(g guest) []string {
				on := slices.ContainsFunc(strings.Split(g.config["agent"], ","), func(part string) bool { return isOn(strings.TrimPrefix(part, "enabled=")) })
				return when(g.Kind == reader.VM && g.Status == reader.Running && !on, "%s", g.Short())
			})
		}},
	{"guest-local-iso", Info, "An ISO image on local storage keeps a VM from migrating", "Eject it with guest_update.", perGuest(func(f *facts, g guest) []string {
		return each(slices.Sorted(maps.Keys(g.config)), func(key string) []string {
			drive := localISO().FindStringSubmatch(key + "=" + g.config[key])
			return when(drive != nil && len(f.Nodes) > 1 && f.isLocal(drive[1]), "%s", key)
		})
	})},
	{"guest-privileged", Info, "A container is privileged, so its root is root on the node",
		"Restore it from a backup as unprivileged, unless it needs this.", func(f *facts) []string {
			return each(f.guests, func(g guest) []string {
				return when(g.Kind == reader.Container && !isOn(g.config["unprivileged"]), "%s", g.Short())
			})
		}},
	{"guest-duplicate-name", Info, "Guests share a name", "Rename one with guest_update, so that the name finds one guest.", func(f *facts) []string {
		byName := map[string][]string{}
		for _, g := range f.Guests {
			if name := strings.ToLower(g.Name); name != "" {
				byName[name] = append(byName[name], fmt.Sprint(g.VMID))
			}
		}
		return duplicates(byName)
	}},
}

var localISO = lazy.Regexp(`^(?:ide|sata|scsi)\d+=(?:.*,)?(?:file=)?([\w.-]+:iso/)`)

func isOn(value string) bool {
	return slices.Contains([]string{"1", "on", "yes", "true"}, strings.ToLower(value))
}

func unused(d reader.Disk) bool { return strings.HasPrefix(d.Key, "unused") }

// disk returns a disk's options.
func (g guest) disk(d reader.Disk) proxmoxapi.QemuDisk {
	var options proxmoxapi.QemuDisk
	_ = options.UnmarshalText([]byte(g.config[d.Key])) // it was parsed to be listed
	return options
}

func duplicateMACs(f *facts) []string {
	users := map[string][]string{}
	for _, g := range f.guests {
		for _, mac := range g.config.MACs() {
			if mac = strings.ToUpper(mac); !g.Template {
				users[mac] = slices.Compact(append(users[mac], g.Short()))
			}
		}
	}
	return duplicates(users)
}

func duplicates(users map[string][]string) []string {
	maps.DeleteFunc(users, func(_ string, names []string) bool { return len(names) < 2 })
	return each(slices.Sorted(maps.Keys(users)), func(shared string) []string { return about(shared, users[shared]) })
}
