package health

import (
	"cmp"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

var cephChecks = []Check{
	{"ceph-error", Critical, "Ceph reports an error", "ceph health detail names the parts. Act now, as guests may stall.",
		cephComplaints("HEALTH_ERR", "")},
	{"ceph-osd-down", Warning, "Ceph has OSDs down", "Find them with ceph osd tree, and restart or replace them.",
		cephComplaints("HEALTH_WARN", "osd")},
	{"ceph-monitor-down", Warning, "Ceph has monitors down", "Restart them (systemctl restart ceph-mon.target).",
		cephComplaints("HEALTH_WARN", "monitor")},
	{"ceph-data-degraded", Warning, "Ceph lacks copies of some data, or cannot reach it", "Let it recover before you take another node or disk out.",
		cephComplaints("HEALTH_WARN", "data")},
	{"ceph-nearly-full", Warning, "Ceph is nearly full, and stops writing when it is", "Add OSDs or free space (ceph osd df).",
		cephComplaints("HEALTH_WARN", "space")},
	{"ceph-warning", Warning, "Ceph reports another warning", "ceph health detail names the parts.",
		cephComplaints("HEALTH_WARN", "other")},
	{"ceph-one-copy", Warning, "A Ceph pool takes writes with one copy, so one more failure loses data",
		"Set size 3 and min_size 2 (pveceph pool set).", func(f *facts) []string {
			return each(f.cephPools, func(p proxmoxapi.CephPool) []string {
				return when(lo.FromPtr(p.MinSize) == 1, "%s (size %d, min_size 1)", p.PoolName, lo.FromPtr(p.Size))
			})
		}},
	{"ceph-no-spare-copy", Warning, "A Ceph pool stops its guests when one disk or node is down",
		"Raise its size above its min_size (pveceph pool set).", func(f *facts) []string {
			return each(f.cephPools, func(p proxmoxapi.CephPool) []string {
				return when(lo.FromPtr(p.MinSize) > 1 && lo.FromPtr(p.Size) <= *p.MinSize, "%s (size and min_size %d)", p.PoolName, lo.FromPtr(p.Size))
			})
		}},
	{"ceph-few-monitors", Warning, "Ceph in a cluster has under 3 monitors, and stops when one fails",
		"Run monitors on three nodes (pveceph mon create).", func(f *facts) []string {
			monitors := len(lo.FromPtr(f.ceph.MonMap).Mons)
			return when(len(f.Nodes) > 1 && monitors > 0 && monitors < 3, "%s", text.Count(monitors, "monitor"))
		}},
}

var cephTopics = map[string]string{
	"OSD_DOWN": "osd", "OSD_HOST_DOWN": "osd", "MON_DOWN": "monitor", "PG_DEGRADED": "data", "PG_AVAILABILITY": "data", "OBJECT_UNFOUND": "data",
	"OSD_NEARFULL": "space", "OSD_BACKFILLFULL": "space", "POOL_NEARFULL": "space", "POOL_BACKFILLFULL": "space", "POOL_NEAR_FULL": "space",
}

// cephComplaints finds Ceph's own that nobody has muted, on one topic or on any.
func cephComplaints(severity, topic string) finder {
	return func(f *facts) []string {
		complaints := lo.FromPtr(f.ceph.Health).Checks
		return each(slices.Sorted(maps.Keys(complaints)), func(code string) []string {
			c := complaints[code]
			onTopic := topic == "" || topic == cmp.Or(cephTopics[code], "other")
			return when(c.Severity == severity && onTopic && !lo.FromPtr(c.Muted), "%s (%s)", code, lo.FromPtr(c.Summary).Message)
		})
	}
}
