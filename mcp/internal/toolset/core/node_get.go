package core

import (
	"cmp"
	"context"
	"fmt"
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
	offer(tool.Read("node_get", "Show a node's load, versions, updates, services, certificates, disks and ZFS pools. Without node, the updates and reboots due on each.", nodeGet).
		Titled("Show a node").Reaching(tool.Each).In("nodes"))
}

type nodeGetIn struct {
	Node string `json:"node,omitempty"`
}

func nodeGet(ctx context.Context, c *reader.View, in nodeGetIn) (string, error) {
	r, err := c.Resources(ctx)
	if err != nil {
		return "", err
	}
	if in.Node == "" && len(r.Nodes) == 1 {
		in.Node = r.Nodes[0].Name
	} else if in.Node == "" {
		return updatesTable(ctx, c, r.Nodes), nil
	}
	node, err := r.Node(in.Node)
	if err != nil {
		return "", err
	}
	guests := slices.DeleteFunc(r.Guests, func(g reader.Guest) bool { return g.Node != node.Name })
	var d text.Doc
	if !node.Reachable() {
		d.Line("Node %s is OFFLINE, so its state is unknown.", node.Name)
		words.WriteCensus(&d, guests, c.HiddenGuests(ctx))
		return d.String(), nil
	}
	var h reader.Host
	var hidden string
	gauged := []reader.Node{node}
	reader.Together(func() { h = c.Host(ctx, node.Name) }, func() { c.Gauge(ctx, gauged) }, func() { hidden = c.HiddenGuests(ctx) })

	d.Line("Node %s: %s, up %s.", node.Name, node.Status, words.Uptime(h.Status.Value.Uptime))
	words.WriteCensus(&d, guests, hidden)
	hostPart(&d, "Load", h.Status, func(s proxmoxapi.NodeStatus) string { return hostLoad(gauged[0], s) })
	hostPart(&d, "Versions", h.Status, func(proxmoxapi.NodeStatus) string { return hostVersions(h) })
	hostPart(&d, "Updates", h.Updates, func(updates []proxmoxapi.APTPackage) string {
		return strings.TrimSuffix(fmt.Sprintf("%d pending: %s", len(updates), text.Some(h.UpdateNames(), 8)), ": ") + "; " + reader.ListsAge(h.Refresh.Value)
	})
	hostPart(&d, "Subscription", h.Subscription, func(s proxmoxapi.Subscription) string { return strings.Replace(s.Status, "notfound", "none", 1) })
	hostPart(&d, "Services", h.Services, func(services []proxmoxapi.NodeService) string { return hostServices(services, len(r.Nodes) > 1) })
	hostPart(&d, "Clock", h.Clock, hostClock)
	hostPart(&d, "Certificates", h.Certificates, hostCertificates)
	hostPart(&d, "ZFS pools", h.ZFSPools, hostPools)
	hostDisks(&d, h.Disks)
	return d.String(), nil
}

// hostPart adds a line that words an answer, or says why there is none.
func hostPart[T any](d *text.Doc, title string, answer reader.Answer[T], phrase func(T) string) {
	if answer.Err != nil {
		d.Line("%s: %s.", title, reader.Unread(answer.Err))
		return
	}
	d.Line("%s: %s.", title, cmp.Or(phrase(answer.Value), "none"))
}

func hostLoad(n reader.Node, s proxmoxapi.NodeStatus) string {
	cpu, memory, swap, root := lo.FromPtr(s.CPUInfo), lo.FromPtr(s.Memory), lo.FromPtr(s.Swap), lo.FromPtr(s.RootFS)
	parts := []string{fmt.Sprintf("CPU %s (%s)", words.Load(n.Resource.CPU, new(float64(lo.FromPtr(cpu.CPUs)))), cpu.Model)}
	if len(s.LoadAvg) > 0 {
		parts = append(parts, "load average "+strings.Trim(fmt.Sprintf("%.1f", s.LoadAvg), "[]"))
	}
	if n.IOWait != nil {
		parts = append(parts, "IO wait "+text.Percent(*n.IOWait))
	}
	parts = append(parts, "memory "+words.Usage(memory.Used, memory.Total)+words.Cache(n))
	if lo.FromPtr(swap.Total) > 0 {
		parts = append(parts, "swap "+words.Usage(swap.Used, swap.Total))
	}
	return strings.Join(append(parts, "root disk "+words.Usage(root.Used, root.Total)), ", ")
}

func hostVersions(h reader.Host) string {
	phrase := fmt.Sprintf("Proxmox VE %s, kernel %s", cmp.Or(h.Version(), text.Unknown), cmp.Or(h.Kernel(), text.Unknown))
	if waiting := h.WaitingKernel(); waiting != "" {
		phrase += " (" + waiting + " waits for a reboot)"
	}
	return phrase
}

func hostServices(services []proxmoxapi.NodeService, clustered bool) string {
	running := 0
	var stopped []string
	for _, s := range services {
		switch {
		case s.State == "running" || s.ActiveState == "active":
			running++
		case s.UnitState == "not-found", s.Service == "corosync" && !clustered:
		default:
			stopped = append(stopped, fmt.Sprintf("%s (%s, %s)", s.Service, s.State, s.UnitState))
		}
	}
	if len(stopped) == 0 {
		return fmt.Sprintf("all %d running", running)
	}
	return fmt.Sprintf("%d running, NOT RUNNING: %s", running, strings.Join(stopped, ", "))
}

func hostClock(clock reader.Clock) string {
	switch ahead := clock.Ahead(reader.Clock{}); {
	case ahead >= time.Second:
		return fmt.Sprintf("%s, %s ahead of this server", clock.Zone, text.Span(ahead))
	case ahead <= -time.Second:
		return fmt.Sprintf("%s, %s behind this server", clock.Zone, text.Span(-ahead))
	}
	return clock.Zone + ", in step with this server"
}

func hostCertificates(certificates []proxmoxapi.Certificate) string {
	var phrase []string
	for _, c := range certificates {
		switch end := time.Unix(lo.FromPtr(c.NotAfter), 0); {
		case c.NotAfter == nil:
			phrase = append(phrase, c.Filename+" expires "+text.Unknown)
		case end.Before(time.Now()):
			phrase = append(phrase, c.Filename+" EXPIRED "+text.Ago(end))
		default:
			phrase = append(phrase, c.Filename+" expires in "+text.Span(time.Until(end)))
		}
	}
	return strings.Join(phrase, ", ")
}

func hostPools(pools []reader.ZFSPool) string {
	return strings.Join(lo.Map(pools, func(p reader.ZFSPool, _ int) string {
		phrase := fmt.Sprintf("%s %s %s", p.Name, p.Health, words.Usage(p.Alloc, p.Size))
		if troubles := lo.Compact(append([]string{p.DataErrors()}, p.Troubles()...)); len(troubles) > 0 {
			phrase += " with ERRORS (" + text.Some(troubles, 3) + ")"
		}
		return phrase
	}), ", ")
}

func hostDisks(d *text.Doc, disks reader.Answer[[]proxmoxapi.Disk]) {
	if len(disks.Value) == 0 {
		hostPart(d, "Disks", disks, func([]proxmoxapi.Disk) string { return "" })
		return
	}
	var rows [][]string
	for _, disk := range disks.Value {
		var life string
		if disk.Wearout != nil {
			life = text.Percent(*disk.Wearout / 100)
		}
		rows = append(rows, []string{disk.DevPath, disk.Type, words.Size(disk.Size), disk.Used, disk.Health, life, disk.Model})
	}
	d.Line("")
	d.Table([]string{"DISK", "TYPE", "SIZE", "USE", "SMART", "LIFE LEFT", "MODEL"}, rows)
}
