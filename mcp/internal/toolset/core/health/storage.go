package health

import (
	"math"
	"path"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

const freeSpace = "See what takes the space with storage_content, then prune, move or grow."

var storageChecks = []Check{
	{"storage-unavailable", Critical, "An online node cannot use a storage",
		"Check its server, network and mount (pvesm status), or limit it to the nodes that have it.", func(f *facts) []string {
			// A node whose statistics have stopped says nothing of its storages.
			online := map[string]bool{}
			for _, n := range f.Nodes {
				online[n.Name] = n.Status == "online"
			}
			return each(f.Storages, func(s reader.Storage) []string {
				return when(online[s.Node] && !s.Available, "%s on %s", s.ID, s.Node)
			})
		}},
	{"storage-full", Critical, "A storage is over 95% full", freeSpace, storagesFilled(0.95, math.MaxFloat64)},
	{"storage-filling", Warning, "A storage is over 85% full", freeSpace, storagesFilled(0.85, 0.95)},
	{"storage-overcommitted", Info, "Thin disks could grow beyond their storage",
		"Watch its usage, as guests stall when it is full.", overcommittedStorages},
	{"volume-orphaned", Warning, "A volume belongs to a guest that does not exist",
		"Make sure that no other cluster or guest uses it, then remove it (pvesm free).", func(f *facts) []string {
			return f.strayDisks(func(d disk) bool { return f.absent[*d.VMID] })
		}},
	{"volume-unattached", Info, "A volume is missing from the config of the guest that it is named for",
		"qm rescan or pct rescan adds it as an unused disk, to keep or remove.", unattachedDisks},
}

func storagesFilled(over, upTo float64) finder {
	return func(f *facts) []string {
		return each(f.DistinctStorages(), func(s reader.Storage) []string {
			return when(s.Fullness() > over && s.Fullness() <= upTo, "%s (%s)", s, usage(s.Resource.Disk, s.Resource.MaxDisk))
		})
	}
}

func overcommittedStorages(f *facts) []string {
	promised := map[string]int64{}
	for _, d := range f.disks {
		promised[d.storage.String()] += lo.FromPtr(d.Size)
	}
	return each(f.DistinctStorages(), func(s reader.Storage) []string {
		size, sum := lo.FromPtr(s.Resource.MaxDisk), promised[s.String()]
		return when(size > 0 && sum > size, "%s (%s on %s)", s, text.Bytes(sum), text.Bytes(size))
	})
}

// strayDisks returns those of the suspects that no config which was read refers to.
func (f *facts) strayDisks(suspect func(disk) bool) []string {
	attached := map[string]bool{}
	for _, g := range f.guests {
		for _, d := range slices.Concat(g.config.Disks(), g.pending.Disks()) {
			attached[volumeKey(d.Volume)] = true
		}
	}
	return each(f.disks, func(d disk) []string {
		if lo.FromPtr(d.VMID) == 0 || attached[volumeKey(d.VolID)] || !suspect(d) {
			return nil
		}
		details := []string{text.Bytes(lo.FromPtr(d.Size))}
		return about(d.VolID, append(details, when(!d.storage.Shared, "on %s", d.storage.Node)...))
	})
}

// volumeKey drops the base that a linked clone's volume ID may or may not name.
func volumeKey(id string) string {
	storage, name, _ := strings.Cut(id, ":")
	return storage + ":" + path.Base(name)
}

// helperVolume matches those that are in use without being one of the config's disks.
var helperVolume = lazy.Regexp(`-(cloudinit|state-|fleece-)`)

func unattachedDisks(f *facts) []string {
	// A snapshot may hold a disk that the config has lost, and a task one that it does not have yet.
	settled := map[int64]string{}
	for _, g := range f.guests {
		if len(g.snapshots) == 0 && g.config["lock"] == "" && !f.busy(g.Node) {
			settled[g.VMID] = g.Node
		}
	}
	return f.strayDisks(func(d disk) bool {
		home, ok := settled[*d.VMID]
		return ok && (d.storage.Shared || d.storage.Node == home) && !helperVolume().MatchString(d.VolID)
	})
}

// busy reports whether a node runs a task other than a console, or may do so unseen.
func (f *facts) busy(node string) bool {
	return !f.grants.On("/", "Sys.Audit") || slices.ContainsFunc(f.tasks, func(t proxmoxapi.TaskEntry) bool {
		// A migration or a clone works on its target too.
		return t.EndTime == nil && !isConsole(t) && (t.Node == node || strings.Contains(t.Type, "migrate") || strings.Contains(t.Type, "clone"))
	})
}
