package health

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

var nodeChecks = []Check{
	{"node-service-down", Critical, "A service that the node needs is not running",
		"Find out why with log_read, then start it (systemctl start).", stoppedServices},
	{"node-cpu-high", Warning, "A node's CPUs are over 90% busy",
		"Find the busiest guests with guest_list sort=cpu, and move some with guest_migrate.", perNode(func(n node) []string {
			s := n.Status.Value
			cpus := float64(lo.FromPtr(lo.FromPtr(s.CPUInfo).CPUs))
			lasting := len(s.LoadAvg) > 1 && s.LoadAvg[1] >= 0.8*cpus // not a moment's peak
			return when(n.listed.Load().CPUShare() > 0.9 && lasting, "%s of %g CPUs", text.Percent(n.listed.Load().CPUShare()), cpus)
		})},
	{"node-memory-high", Warning, "A node's memory is over 95% used, apart from its ZFS cache",
		"Move or shrink guests, or lower the ZFS cache's limit, before the kernel kills one.", perNode(func(n node) []string {
			m := lo.FromPtr(n.Status.Value.Memory)
			n.listed.Resource.Mem, n.listed.Resource.MaxMem = m.Used, m.Total
			return when(n.listed.Load().MemoryShare() > 0.95, "%s, of which the ZFS cache has %s", usage(m.Used, m.Total), lo.Ternary(n.listed.Cache > 0, text.Bytes(n.listed.Cache), "no known part"))
		})},
	{"node-io-wait", Warning, "A node waits for its disks over 20% of the time",
		"Look for a running backup, a failing disk or a guest that writes much.", perNode(func(n node) []string {
			wait := lo.FromPtr(n.listed.IOWait)
			return when(wait > 0.2, "%s", text.Percent(wait))
		})},
	{"node-root-full", Warning, "A node's root file system is over 90% full",
		"Remove old kernels, logs, images and local backups.", perNode(func(n node) []string {
			root := lo.FromPtr(n.Status.Value.RootFS)
			return when(reader.Fraction(root.Used, root.Total) > 0.9, "%s", usage(root.Used, root.Total))
		})},
	{"node-memory-overcommitted", Info, "Running VMs are promised more memory than their node has",
		"Move or shrink some, unless ballooning is meant to cover it.", overcommittedNodes},
	{"tasks-failed", Info, "Tasks failed in the last day, and have not succeeded since",
		"task_list status=failed gives the causes.", perNode(func(n node) []string {
			latest := lo.UniqBy(n.tasks, func(t proxmoxapi.TaskEntry) string { return t.Type + " " + t.ID })
			return each(latest, func(t proxmoxapi.TaskEntry) []string {
				return when(t.EndTime != nil && !reader.EndedWell(t.Status) && !isConsole(t), "%s", strings.TrimSpace(t.Type+" "+t.ID))
			})
		})},
	{"certificate-expired", Critical, "A certificate has expired", renewCertificate, certificatesWith(-math.MaxInt64, 0)},
	// Proxmox renews its own two weeks ahead, and those of ACME earlier.
	{"certificate-expiring", Warning, "A certificate expires within 13 days", renewCertificate, certificatesWith(0, 13*day)},
	{"clock-skew", Warning, "A node's clock is over 2 seconds from the others",
		"Check its time sources (chronyc sources). Ceph, HA and logins need clocks that agree.", skewedClocks},
	{"clock-unsynchronised", Warning, "A node's time service is not running",
		"Start it (systemctl enable --now chrony).", perNode(func(n node) []string {
			var stopped []string
			for _, s := range n.Services.Value {
				switch {
				case s.Service != "chrony" && s.Service != "systemd-timesyncd", s.UnitState == "not-found", s.UnitState == "masked":
				case s.State == "running":
					return nil
				default:
					stopped = append(stopped, s.Service)
				}
			}
			return stopped
		})},
	{"clock-zones-differ", Info, "The nodes are in different time zones, so a schedule runs at different times",
		"Give them one zone (timedatectl set-timezone).", differing(func(n node) string { return n.Clock.Value.Zone })},
}

const renewCertificate = "Renew it: pvenode acme cert renew, a new upload, or pvecm updatecerts --force for Proxmox's own."

func isConsole(t proxmoxapi.TaskEntry) bool {
	return strings.HasSuffix(t.Type, "proxy") || strings.HasSuffix(t.Type, "shell")
}

func stoppedServices(f *facts) []string {
	needed := []string{"pve-cluster", "pvedaemon", "pveproxy", "pvestatd", "pvescheduler"}
	if len(f.Nodes) > 1 {
		needed = append(needed, "corosync", "sshd")
	}
	if len(f.haServices()) > 0 {
		needed = append(needed, "pve-ha-crm", "pve-ha-lrm")
	}
	return perNode(func(n node) []string {
		return each(n.Services.Value, func(s proxmoxapi.NodeService) []string {
			// A disabled sshd is one that its socket starts on demand.
			onDemand := s.Service == "sshd" && s.UnitState == "disabled"
			return when(slices.Contains(needed, s.Service) && s.State != "running" && !onDemand, "%s", s.Service)
		})
	})(f)
}

func overcommittedNodes(f *facts) []string {
	promised := map[string]int64{}
	for _, g := range f.Guests {
		if g.Kind == reader.VM && g.Status == reader.Running {
			promised[g.Node] += lo.FromPtr(g.Resource.MaxMem)
		}
	}
	return each(f.Nodes, func(n reader.Node) []string {
		has := lo.FromPtr(n.Resource.MaxMem)
		return when(has > 0 && promised[n.Name] > has, "%s (%s of %s)", n.Name, text.Bytes(promised[n.Name]), text.Bytes(has))
	})
}

// certificatesWith finds those whose time left is in a range.
func certificatesWith(least, most time.Duration) finder {
	return perNode(func(n node) []string {
		return each(n.Certificates.Value, func(c proxmoxapi.Certificate) []string {
			end := time.Unix(lo.FromPtr(c.NotAfter), 0)
			left := time.Until(end)
			return when(c.NotAfter != nil && left > least && left <= most, "%s %s", c.Filename, expiry(end))
		})
	})
}

func expiry(end time.Time) string {
	if left := time.Until(end); left > 0 {
		return "in " + text.Span(left)
	}
	return text.Ago(end)
}

// skewedClocks compares with the middle clock, since ours may be the wrong one.
func skewedClocks(f *facts) []string {
	timed := slices.DeleteFunc(slices.Clone(f.nodes), func(n node) bool { return n.Clock.Err != nil })
	slices.SortStableFunc(timed, func(a, b node) int { return cmp.Compare(a.Clock.Value.Least, b.Clock.Value.Least) })
	return each(timed, func(n node) []string {
		middle := timed[(len(timed)-1)/2]
		ahead, side := n.Clock.Value.Ahead(middle.Clock.Value), "ahead of"
		if ahead < 0 {
			side = "behind"
		}
		return when(ahead.Abs() > 2*time.Second, "%s (%s %s %s)", n.name, text.Span(ahead.Abs()), side, middle.name)
	})
}

// differing groups the nodes by a value that they should share.
func differing(value func(node) string) finder {
	return func(f *facts) []string {
		byValue := map[string][]string{}
		for _, n := range f.nodes {
			if v := value(n); v != "" {
				byValue[v] = append(byValue[v], n.name)
			}
		}
		if len(byValue) < 2 {
			return nil
		}
		return each(slices.Sorted(maps.Keys(byValue)), func(v string) []string { return about(v, byValue[v]) })
	}
}
