package health

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

var haChecks = []Check{
	{"ha-resource-failed", Critical, "An HA guest has failed, or waits for fencing or recovery",
		"Fix the cause. One in error must be set to disabled before it starts again (ha-manager set).", func(f *facts) []string {
			return each(f.haServices(), func(s proxmoxapi.HAStatusEntry) []string {
				return when(slices.Contains([]string{"error", "fence", "recovery"}, s.State), "%s (%s on %s)", s.SID, s.State, s.Node)
			})
		}},
	{"ha-manager-silent", Critical, "An HA manager has stopped reporting",
		"Check the node, and pve-ha-crm and pve-ha-lrm on it.", haManagersThatAre("dead?")},
	{"ha-disarmed", Warning, "HA is disarmed, so nothing is fenced or recovered",
		"When the work is done: ha-manager crm-command arm-ha, or POST /cluster/ha/status/arm-ha.", func(f *facts) []string {
			return lo.Compact([]string{reader.Disarmed(f.ha)})
		}},
	{"ha-maintenance", Info, "A node is in HA maintenance mode",
		"When the work is done: ha-manager crm-command node-maintenance disable NODE.", haManagersThatAre("maintenance mode")},
	{"ha-too-few-votes", Warning, "HA cannot recover guests with under 3 votes", "Add nodes or a QDevice.", func(f *facts) []string {
		v := f.quorum
		known := v.All == 1 || v.All > 0 && v.QDevice != nil
		return when(len(f.haServices()) > 0 && known && v.All < 3, "%s", text.Count(int(v.All), "vote"))
	}},
	{"ha-local-disk", Warning, "An HA guest has a disk that no other node has",
		"Move the disk to shared storage, or replicate the guest.", perGuest(func(f *facts, g guest) []string {
			replicated := f.replicates(g)
			if !g.UnderHA() || replicated || len(f.Nodes) == 1 {
				return nil
			}
			return each(g.config.Disks(), func(d reader.Disk) []string { return when(!unused(d) && f.isLocal(d.Volume), "%s", d.Volume) })
		})},
	{"ha-host-device", Warning, "An HA guest uses a device or a folder of its node, which another node may lack",
		"Use a resource mapping, or mark the mount point as shared if every node has it.", perGuest(func(f *facts, g guest) []string {
			if !g.UnderHA() || len(f.Nodes) == 1 {
				return nil
			}
			drives := g.config.Drives()
			return each(slices.Sorted(maps.Keys(g.config)), func(key string) []string {
				return when(reader.IsHostDevice(key, g.config[key]) || strings.HasPrefix(drives[key].File, "/") && !lo.FromPtr(drives[key].Shared), "%s", key)
			})
		})},
	{"ha-no-headroom", Warning, "The other nodes lack the memory to take over a node's HA guests",
		"Free or add memory, or take lesser guests out of HA.", lackingHeadroom},
}

var replicationChecks = []Check{
	{"replication-failing", Warning, "A replication job fails, so a failover would lose recent data",
		"Fix the cause, then run it (pvesr schedule-now).", func(f *facts) []string {
			return each(f.nodes, func(n node) []string {
				return each(n.replication, func(j proxmoxapi.ReplicationStatus) []string {
					last := "never synced"
					if lo.FromPtr(j.LastSync) > 0 {
						last = "synced " + text.Ago(time.Unix(*j.LastSync, 0))
					}
					return when(lo.FromPtr(j.FailCount) > 0 && !lo.FromPtr(j.Disable), "%s to %s (%s: %s)", j.ID, j.Target, last, strings.TrimSpace(j.Error))
				})
			})
		}},
	{"replication-skips-disk", Warning, "A replicated guest has a local disk that is left out, and that a failover would lack",
		"Remove replicate=0 with guest_update.", perGuest(func(f *facts, g guest) []string {
			replicated := f.replicates(g)
			return each(g.config.Disks(), func(d reader.Disk) []string {
				return when(replicated && f.isLocal(d.Volume) && !lo.FromPtrOr(g.disk(d).Replicate, true), "%s", d.Key)
			})
		})},
	{"replication-disabled", Info, "A replication job is disabled, and its copy ages", "Enable or remove it (pvesr enable).", func(f *facts) []string {
		return each(f.replicationJobs, func(j proxmoxapi.ReplicationJob) []string {
			return when(lo.FromPtr(j.Disable), "%s to %s", j.ID, j.Target)
		})
	}},
}

func (f *facts) haServices() []proxmoxapi.HAStatusEntry {
	return slices.DeleteFunc(slices.Clone(f.ha), func(e proxmoxapi.HAStatusEntry) bool { return e.Type != "service" })
}

// haManagersThatAre looks in the status text, which is all that Proxmox gives.
// A manager's last status lingers once HA is out of use.
func haManagersThatAre(status string) finder {
	return func(f *facts) []string {
		inUse := len(f.haServices()) > 0
		return each(f.ha, func(e proxmoxapi.HAStatusEntry) []string {
			return when(inUse && (e.Type == "master" || e.Type == "lrm") && strings.Contains(e.Status, status), "%s on %s", e.Type, e.Node)
		})
	}
}

// isLocal reports whether a volume is known to be on a storage that is not shared.
func (f *facts) isLocal(volume string) bool {
	i := slices.IndexFunc(f.Storages, func(s reader.Storage) bool { return s.ID == reader.StorageOf(volume) })
	return i >= 0 && !f.Storages[i].Shared
}

func lackingHeadroom(f *facts) []string {
	needed, free := map[string]int64{}, map[string]int64{}
	for _, g := range f.Guests {
		if g.UnderHA() && g.Status == reader.Running {
			needed[g.Node] += lo.FromPtr(g.Resource.Mem)
		}
	}
	var allFree int64
	for _, n := range f.nodes {
		if !n.listed.Load().Known() {
			return nil
		}
		free[n.name] = n.listed.Load().Free()
		allFree += free[n.name]
	}
	return each(f.Nodes, func(n reader.Node) []string {
		elsewhere := allFree - free[n.Name]
		return when(len(free) > 1 && needed[n.Name] > elsewhere, "%s (they use %s, and %s is free)", n.Name, text.Bytes(needed[n.Name]), text.Bytes(elsewhere))
	})
}

func (f *facts) replicates(g guest) bool {
	return slices.ContainsFunc(f.replicationJobs, func(j proxmoxapi.ReplicationJob) bool { return lo.FromPtr(j.Guest) == g.VMID })
}
