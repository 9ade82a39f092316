package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/words"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

func init() {
	offer(tool.Read("cluster_overview", "Start here: quorum, nodes, capacity, guests, storage, HA, Ceph and running tasks on one screen.", clusterOverview).
		Titled("Cluster overview").Reaching(tool.Each).In("cluster", "nodes"))
}

func clusterOverview(ctx context.Context, c *reader.View, _ struct{}) (string, error) {
	var (
		resources                                reader.Resources
		err                                      error
		quorum, release, ha, ceph, tasks, hidden string
	)
	reader.Together(
		func() {
			resources, err = c.Resources(ctx)
			// The cache matters only where the memory looks short, so most clusters cost no further request.
			if slices.ContainsFunc(resources.Nodes, func(n reader.Node) bool { return n.Load().MemoryShare() > 0.8 }) {
				c.Gauge(ctx, resources.Nodes)
			}
		},
		func() { quorum = quorumLine(ctx, c) },
		func() { release = releaseLine(ctx, c) },
		func() { ha = haLine(ctx, c) },
		func() { ceph = cephLine(ctx, c) },
		func() { tasks = runningTasksLine(ctx, c) },
		func() { hidden = c.HiddenGuests(ctx) },
	)
	if err != nil {
		return "", err
	}

	var d text.Doc
	d.Line("%s, %s.%s", quorum, nodesLine(resources), release)
	words.WriteCensus(&d, resources.Guests, hidden)
	d.Line("%s", capacityLine(resources.Nodes))
	d.Line("HA: %s. Ceph: %s.", ha, ceph)
	d.Line("Running tasks: %s.", tasks)
	d.Line("")
	nodeTable(&d, resources)
	if storages := resources.DistinctStorages(); len(storages) > 0 {
		d.Line("")
		storageTable(&d, storages)
	}
	return d.String(), nil
}

func quorumLine(ctx context.Context, c *reader.View) string {
	entries, err := c.API.ClusterStatusGet(ctx)
	if err != nil {
		return "Quorum " + reader.Unread(err)
	}
	for _, e := range entries {
		switch {
		case e.Type != "cluster":
		case lo.FromPtr(e.Quorate):
			return "Cluster " + e.Name + " has quorum"
		default:
			return "Cluster " + e.Name + " has NO QUORUM and refuses changes"
		}
	}
	return "Standalone node"
}

func releaseLine(ctx context.Context, c *reader.View) string {
	version, err := c.API.VersionGet(ctx)
	if err != nil {
		return ""
	}
	return " Proxmox VE " + version.Version + "."
}

func nodesLine(r reader.Resources) string {
	offline := r.OfflineNodes()
	line := fmt.Sprintf("%d of %s online", len(r.Nodes)-len(offline), text.Count(len(r.Nodes), "node"))
	if len(offline) > 0 {
		line += " (OFFLINE: " + strings.Join(offline, ", ") + ")"
	}
	return line
}

func capacityLine(nodes []reader.Node) string {
	var busy, cpus float64
	var used, memory int64
	for _, n := range nodes {
		if r := n.Resource; n.Status == "online" && r.CPU != nil && r.MaxCPU != nil && r.Mem != nil && r.MaxMem != nil {
			busy += *r.CPU * *r.MaxCPU
			cpus, used, memory = cpus+*r.MaxCPU, used+*r.Mem, memory+*r.MaxMem
		}
	}
	if cpus == 0 {
		return "Capacity unknown: no node shows its figures, which takes Sys.Audit."
	}
	return fmt.Sprintf("In use on the online nodes: %s of %g CPUs, memory %s.", text.Percent(busy/cpus), cpus, text.Usage(used, memory))
}

func haLine(ctx context.Context, c *reader.View) string {
	entries, err := c.API.ClusterHAStatusCurrentGet(ctx)
	if err != nil {
		return reader.Unread(err)
	}
	byState := map[string]int{}
	var troubled []string
	for _, e := range entries {
		if e.Type != "service" {
			continue
		}
		byState[e.State]++
		if slices.Contains([]string{"error", "fence", "recovery"}, e.State) {
			troubled = append(troubled, e.SID)
		}
	}
	line := cmp.Or(strings.Join(words.Counts(byState), ", "), "not in use")
	if state := reader.Disarmed(entries); state != "" {
		line = "DISARMED, so nothing is fenced or recovered (" + state + "); " + line
	}
	if len(troubled) > 0 {
		line += " (look at " + text.Some(troubled, 5) + ")"
	}
	return line
}

func cephLine(ctx context.Context, c *reader.View) string {
	status, err := c.API.ClusterCephStatusGet(ctx)
	switch {
	case errors.Is(err, proxmoxapi.ErrNoCeph):
		return "not in use"
	case err != nil:
		return reader.Unread(err)
	}
	health := lo.FromPtr(status.Health)
	if len(health.Checks) == 0 {
		return cmp.Or(health.Status, "unknown")
	}
	return health.Status + " (" + text.Some(slices.Sorted(maps.Keys(health.Checks)), 5) + ")"
}

func runningTasksLine(ctx context.Context, c *reader.View) string {
	tasks, err := c.API.ClusterTasksGet(ctx)
	if err != nil {
		return reader.Unread(err)
	}
	var running []string
	for _, t := range tasks {
		if t.EndTime == nil {
			since := text.Span(time.Since(time.Unix(lo.FromPtr(t.StartTime), 0)))
			running = append(running, fmt.Sprintf("%s on %s for %s", strings.TrimSpace(t.Type+" "+t.ID), t.Node, since))
		}
	}
	if held, err := c.Privileges(ctx, "/"); err == nil && !held.Has("Sys.Audit") {
		return cmp.Or(text.Some(running, 5), "none") + " of the token's own (others need Sys.Audit)"
	}
	return cmp.Or(text.Some(running, 5), "none")
}

func nodeTable(d *text.Doc, r reader.Resources) {
	running, total := map[string]int{}, map[string]int{}
	for _, g := range r.Guests {
		if !g.Template {
			total[g.Node]++
		}
		if g.Status == reader.Running {
			running[g.Node]++
		}
	}
	var rows [][]string
	for _, n := range r.Nodes {
		figures, guests := n.Resource, fmt.Sprintf("%d of %d", running[n.Name], total[n.Name])
		if n.Status != "online" {
			figures, guests = proxmoxapi.ClusterResource{}, fmt.Sprintf("%s of %d", text.Unknown, total[n.Name])
		}
		if len(r.Guests) == 0 {
			guests = ""
		}
		rows = append(rows, []string{n.Name, n.Status, words.Load(figures.CPU, figures.MaxCPU), words.Usage(figures.Mem, figures.MaxMem) + words.Cache(n), guests, words.Uptime(figures.Uptime)})
	}
	d.Table([]string{"NODE", "STATUS", "CPU", "MEMORY", "RUNNING", "UP"}, rows)
}

// storageTable shows the storages that most need a look first.
func storageTable(d *text.Doc, storages []reader.Storage) {
	fullness := func(s reader.Storage) float64 {
		if !s.Available {
			return 2
		}
		return s.Fullness()
	}
	slices.SortStableFunc(storages, func(a, b reader.Storage) int { return cmp.Compare(fullness(b), fullness(a)) })

	const most = 12
	var rows [][]string
	for _, s := range storages[:min(len(storages), most)] {
		node, used := s.Node, "unavailable"
		if s.Shared {
			node = "shared"
		}
		if s.Available {
			used = words.Usage(s.Resource.Disk, s.Resource.MaxDisk)
		}
		rows = append(rows, []string{s.ID, node, s.Resource.PluginType, used})
	}
	d.Table([]string{"STORAGE", "NODE", "TYPE", "USED"}, rows)
	if len(storages) > most {
		d.Line("And %d more that are less full.", len(storages)-most)
	}
}
