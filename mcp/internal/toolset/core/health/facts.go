package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/access"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// mostGuests bounds the guests that are read one by one, at two requests each.
const mostGuests = 200

// facts are all that the checks look at. What is unread is left zero, and noted in gaps.
type facts struct {
	reader.Resources
	now       time.Time
	grants    reader.Grants
	protected []safety.Selector
	gaps      *gaps

	byVMID map[int64]reader.Guest
	absent map[int64]bool // the VMIDs that disks and jobs name, and that no guest has

	quorum   reader.Quorum
	ceph     proxmoxapi.CephStatus
	ha       []proxmoxapi.HAStatusEntry
	firewall *proxmoxapi.ClusterFirewallOptionsGetResult
	users    []proxmoxapi.AccessUsersGetEntry
	tasks    []proxmoxapi.TaskEntry // the latest of the whole cluster
	backups  reader.BackupAudit

	replicationJobs []proxmoxapi.ReplicationJob
	cephPools       []proxmoxapi.CephPool
	acl             []proxmoxapi.ACLEntry
	factors         map[string][]string // by user; nil if unread
	firewallRules   []proxmoxapi.FirewallRule
	members         []proxmoxapi.CorosyncNode
	storageConfigs  map[string]proxmoxapi.StorageConfig

	nodes  []node // the reachable ones
	guests []guest
	disks  []disk

	server reader.BackupServer
}

type node struct {
	reader.Host
	listed       reader.Node
	name         string
	repositories proxmoxapi.APTSources
	thinPools    []proxmoxapi.NodeDisksLVMThinGetEntry
	interfaces   []proxmoxapi.NetworkInterface // with the staged changes
	staged       bool
	replication  []proxmoxapi.ReplicationStatus
	tasks        []proxmoxapi.TaskEntry // of the last day, the newest first
}

type guest struct {
	reader.Guest
	config     reader.Values // in force
	pending    reader.Values // waiting for a restart; empty for a removal
	snapshots  []reader.Snapshot
	firewalled bool // read only where a NIC passes by the firewall
}

// A disk is a guest's volume as its storage lists it.
type disk struct {
	proxmoxapi.StorageVolume
	storage reader.Storage
}

func gather(ctx context.Context, c *reader.View, guests string) (*facts, error) {
	if c.Product == spec.PBS {
		return gatherBackupServer(ctx, c)
	}
	f := &facts{gaps: &gaps{}, now: time.Now(), protected: c.Protected, byVMID: map[int64]reader.Guest{}}
	var err, grantsErr error
	reader.Together(func() { f.Resources, err = c.Resources(ctx) }, func() { f.grants, grantsErr = c.Grants(ctx) })
	if err = cmp.Or(err, grantsErr); err != nil {
		return nil, err
	}
	chosen := f.Guests
	if guests != "" {
		s, err := c.Select(ctx, guests)
		if chosen = s.Guests; err != nil {
			return nil, err
		}
		for _, doubt := range s.Unjudged {
			f.gaps.add("whether guests names it", doubt.Short(), doubt.Why)
		}
	}
	for _, g := range f.Guests {
		f.byVMID[g.VMID] = g
	}
	if hidden := c.HiddenGuests(ctx); hidden != "" {
		f.gaps.add("hidden guests", "", hidden)
	}
	if !f.grants.Below("/storage", "Datastore.Audit") {
		f.gaps.add("hidden storages", "", "needs Datastore.Audit on /storage")
	}
	reader.Together(
		func() { f.readDatacenter(ctx, c) },
		func() { f.readNodes(ctx, c) },
		func() { f.readBackups(ctx, c) },
		func() { f.readDisks(ctx, c) },
		func() { f.readGuests(ctx, c, chosen) },
	)
	reader.Together(func() { f.readAbsent(ctx, c) }, func() { f.readGuestFirewalls(ctx, c) })
	return f, ctx.Err()
}

// readAbsent asks about each VMID that is named and not listed, since a guest that is hidden is not listed either.
func (f *facts) readAbsent(ctx context.Context, c *reader.View) {
	named := lo.Map(f.disks, func(d disk, _ int) int64 { return lo.FromPtr(d.VMID) })
	for _, job := range f.backups.Jobs {
		named = slices.AppendSeq(named, maps.Keys(reader.VMIDSet(job.VMID)))
	}
	named = append(named, lo.Map(f.acl, func(e proxmoxapi.ACLEntry, _ int) int64 { return guestOfEntry(e) })...)
	named = lo.Filter(lo.Uniq(named), func(vmid int64, _ int) bool { return reader.IsVMID(vmid) && !lo.HasKey(f.byVMID, vmid) })
	if slices.Sort(named); len(named) > mostGuests {
		f.gaps.add("orphaned volumes", text.Count(len(named)-mostGuests, "VMID"), fmt.Sprintf("one call asks about %d", mostGuests))
	}
	f.absent = map[int64]bool{}
	for i, answer := range reader.Each(ctx, lo.Slice(named, 0, mostGuests), func(ctx context.Context, vmid int64) (struct{}, error) {
		return struct{}{}, c.CheckVMID(ctx, vmid)
	}) {
		if f.absent[named[i]] = answer.Err == nil; errors.Is(answer.Err, proxmoxapi.ErrExists) {
			f.gaps.add("config, backups and snapshots", fmt.Sprint("guest ", named[i]), "it exists, and is hidden from the token")
		}
	}
}

// into returns a read of the cluster as a whole that stores its answer, or notes the gap.
func into[T, Params any](ctx context.Context, f *facts, what string, target *T, get func(context.Context, ...Params) (T, error), params ...Params) func() {
	return func() {
		if answer, err := get(ctx, params...); !f.gaps.failed(what, "", err) {
			*target = answer
		}
	}
}

func (f *facts) readDatacenter(ctx context.Context, c *reader.View) {
	var storages []proxmoxapi.StorageConfig
	reader.Together(
		into(ctx, f, "HA", &f.ha, c.API.ClusterHAStatusCurrentGet),
		into(ctx, f, "replication", &f.replicationJobs, c.API.ClusterReplicationGet),
		into(ctx, f, "permissions", &f.acl, c.API.AccessACLGet),
		func() {
			if factors, err := access.SecondFactors(ctx, c); !f.gaps.failed("second factors", "", err) {
				f.factors = factors
			}
		},
		into(ctx, f, "running tasks", &f.tasks, c.API.ClusterTasksGet),
		into(ctx, f, "storage settings", &storages, c.API.StorageGet),
		into(ctx, f, "users", &f.users, c.API.AccessUsersGet, proxmoxapi.AccessUsersGetParams{Full: new(true)}),
		func() {
			if status, err := c.API.ClusterCephStatusGet(ctx); !errors.Is(err, proxmoxapi.ErrNoCeph) && !f.gaps.failed("Ceph", "", err) {
				f.ceph = status
				f.cephPools, err = c.API.NodeCephPoolGet(ctx, "localhost")
				f.gaps.failed("Ceph pools", "", err)
			}
		},
		func() {
			if options, err := c.API.ClusterFirewallOptionsGet(ctx); !f.gaps.failed("firewall", "", err) {
				f.firewall = &options
			}
			if f.filters() {
				into(ctx, f, "firewall", &f.firewallRules, c.API.ClusterFirewallRulesGet)()
			}
		},
		func() {
			var err error
			f.quorum, err = c.Quorum(ctx)
			f.gaps.failed("quorum", "", err)
		},
	)
	if !f.grants.On("/access/groups", "Sys.Audit") && !f.grants.On("/access/groups", "User.Modify") {
		f.gaps.add("users", "", "needs Sys.Audit")
	}
	if len(f.Nodes) > 1 && len(f.haServices()) > 0 {
		into(ctx, f, "corosync links", &f.members, c.API.ClusterConfigNodesGet)()
	}
	f.storageConfigs = map[string]proxmoxapi.StorageConfig{}
	for _, s := range storages {
		f.storageConfigs[s.Storage] = s
	}
}

func (f *facts) readNodes(ctx context.Context, c *reader.View) {
	for _, n := range f.Nodes {
		if n.Reachable() {
			f.nodes = append(f.nodes, node{name: n.Name, listed: n})
		} else {
			f.gaps.add("hardware, software, storage and guests", n.Name, "offline")
		}
	}
	gauged := lo.Map(f.nodes, func(n node, _ int) reader.Node { return n.listed })
	reads := []func(){func() { c.Gauge(ctx, gauged) }}
	for i := range f.nodes {
		reads = append(reads, func() { f.nodes[i].read(ctx, c, f) })
	}
	reader.Together(reads...)
	for i := range f.nodes {
		f.nodes[i].listed = gauged[i]
	}
}

func (n *node) read(ctx context.Context, c *reader.View, f *facts) {
	var repositoriesErr, replicationErr, tasksErr error
	lastDay := proxmoxapi.NodeTasksGetParams{Since: new(f.now.Add(-day).Unix()), Limit: new(int64(2000))}
	reader.Together(
		func() { n.Host = c.Host(ctx, n.name) },
		func() { n.repositories, repositoriesErr = c.API.NodeAPTRepositoriesGet(ctx, n.name) },
		func() { n.replication, replicationErr = c.API.NodeReplicationGet(ctx, n.name) },
		func() { f.gaps.failed("network", n.name, n.readNetwork(ctx, c, f)) },
		func() { f.gaps.failed("thin pools", n.name, n.readThinPools(ctx, c, f)) },
		func() { n.tasks, tasksErr = c.API.NodeTasksGet(ctx, n.name, lastDay) },
	)
	for what, err := range map[string]error{
		"load": n.Status.Err, "clock": n.Clock.Err, "versions": n.Packages.Err, "updates": n.Updates.Err, "subscription": n.Subscription.Err,
		"services": n.Services.Err, "certificates": n.Certificates.Err, "disks": n.Disks.Err, "ZFS": n.ZFSPools.Err,
		"repositories": repositoriesErr, "replication": replicationErr, "tasks": tasksErr,
	} {
		f.gaps.failed(what, n.name, err)
	}
	if !f.grants.On("/nodes/"+n.name, "Sys.Audit") {
		f.gaps.add("tasks", n.name, "needs Sys.Audit")
	}
	for _, pool := range n.ZFSPools.Value {
		f.gaps.failed("ZFS", n.name, pool.Detail.Err)
	}
}

func (f *facts) readBackups(ctx context.Context, c *reader.View) {
	f.backups = c.AuditBackups(ctx, f.Resources, f.now.Add(-backupOverdue))
	f.gaps.failed("backup jobs", "", f.backups.JobsErr)
	for _, s := range f.backups.Guests {
		if s.Newest.Blind != "" {
			f.gaps.add("stored backups", "", s.Newest.Blind)
			break
		}
	}
	if n := f.backups.Unproven(); n > 0 {
		f.gaps.add("whose the backups are", text.Count(n, "guest"), "their saved configs were not read")
	}
	for _, gap := range f.backups.TaskGaps {
		f.gaps.add("some backup tasks", "", "those of "+gap)
	}
}

func (f *facts) readDisks(ctx context.Context, c *reader.View) {
	for _, content := range []string{"images", "rootdir"} {
		var storages []reader.Storage
		for _, s := range f.DistinctStorages() {
			switch {
			case !s.Holds(content):
			case !f.grants.SeesDisks(s.ID, 0):
				f.gaps.add("orphaned volumes", s.ID, "needs VM.Config.Disk on /vms, or Datastore.Allocate")
			default:
				storages = append(storages, s)
			}
		}
		for i, answer := range c.Volumes(ctx, storages, proxmoxapi.NodeStorageContentGetParams{Content: &content}) {
			f.gaps.failed("volumes", storages[i].String(), answer.Err)
			for _, volume := range answer.Value {
				f.disks = append(f.disks, disk{volume, storages[i]})
			}
		}
	}
}

func (f *facts) readGuests(ctx context.Context, c *reader.View, chosen []reader.Guest) {
	if len(chosen) < len(f.Guests) {
		f.gaps.add("config and snapshots", text.Count(len(f.Guests)-len(chosen), "guest"), "not among the chosen guests")
	}
	chosen = slices.DeleteFunc(slices.Clone(chosen), func(g reader.Guest) bool { return g.Offline })
	if len(chosen) > mostGuests {
		f.gaps.add("config and snapshots", text.Count(len(chosen)-mostGuests, "guest"),
			fmt.Sprintf("one call reads %d, and got as far as %d. Choose others with guests", mostGuests, chosen[mostGuests-1].VMID))
		chosen = chosen[:mostGuests]
	}
	for i, answer := range reader.Each(ctx, chosen, func(ctx context.Context, g reader.Guest) (guest, error) { return readGuest(ctx, c, g) }) {
		if !f.gaps.failed("config and snapshots", chosen[i].Short(), answer.Err) {
			f.guests = append(f.guests, answer.Value)
		}
	}
}

func readGuest(ctx context.Context, c *reader.View, of reader.Guest) (guest, error) {
	g := guest{Guest: of, config: reader.Values{}, pending: reader.Values{}}
	// This list holds the whole config, and unlike the config itself tells what is in force.
	entries, err := reader.ByKind(ctx, of, c.API.QemuPendingGet, c.API.LXCPendingGet)
	if err != nil {
		return g, err
	}
	for _, e := range entries {
		if e.Value != "" {
			g.config[e.Key] = e.Value
		}
		if e.Pending != "" || lo.FromPtr(e.Delete) != 0 {
			g.pending[e.Key] = e.Pending
		}
	}
	g.snapshots, err = c.Snapshots(ctx, of)
	return g, err
}
