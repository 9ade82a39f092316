package move

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// obstacle says why a party cannot be on a node, or would not stay there.
func (s *Survey) obstacle(p party, n *node) error {
	if !n.Reachable() {
		return fmt.Errorf("%s is offline", n.Name)
	}
	if n.silent {
		return fmt.Errorf("%s does not answer", n.Name)
	}
	return cmp.Or(s.haObstacle(p, n.Name), p.notOn(n.Name).check(func(g *guest) error { return s.lack(g, n) }))
}

// lack says what a node lacks that a guest needs.
func (s *Survey) lack(g *guest, n *node) error {
	barred, replicas := g.barred[n.Name], s.replicas[g.VMID]
	missing := slices.Clone(barred.UnavailableStorages)
	for _, id := range g.storages {
		if _, visible := s.storages[place{g.Node, id}]; visible && !s.storages[place{n.Name, id}].Available {
			missing = append(missing, id)
		}
	}
	if s.TargetStorage != nil {
		missing = lo.Without(missing, lo.Map(g.local, func(v volume, _ int) string { return reader.StorageOf(v.id) })...)
	}
	switch cpus := n.Resource.MaxCPU; {
	case len(missing) > 0:
		return fmt.Errorf("%s lacks the storage %s", n.Name, slices.Min(missing))
	case len(barred.UnavailableResources) > 0:
		return fmt.Errorf("%s has no mapping for %s", n.Name, strings.Join(barred.UnavailableResources, ", "))
	case g.live() && len(replicas) > 0 && !slices.Contains(replicas, n.Name):
		return fmt.Errorf("while it runs it moves only to where it is replicated (%s)", strings.Join(replicas, ", "))
	case g.live() && cpus != nil && float64(g.vcpus()) > *cpus:
		return fmt.Errorf("%s has %g CPUs, and it needs %d", n.Name, *cpus, g.vcpus())
	case slices.Contains(s.leaving[g.VMID], n.Name):
		return fmt.Errorf("its replication job to %s is being removed", n.Name)
	case slices.ContainsFunc(barred.BlockingHAResources, func(b proxmoxapi.HABlocker) bool { return cmp.Or(s.bound[vmidOf(b.SID)], n.Name) == n.Name }):
		return fmt.Errorf("an HA rule keeps it off %s", n.Name)
	}
	// Privileges hide bridges, so only one that shows on its own node counts as missing.
	source, _ := s.node(g.Node)
	for _, bridge := range g.config.Bridges() {
		if source != nil && slices.Contains(source.bridges, bridge) && n.bridges != nil && !slices.Contains(n.bridges, bridge) {
			return fmt.Errorf("%s lacks the bridge %s", n.Name, bridge)
		}
	}
	return nil
}

func (s *Survey) haObstacle(p party, node string) error {
	if !s.ha.manages(p[0].VMID) {
		return nil
	}
	home, _ := s.ha.home(p.vmids())
	switch rival, found := s.rivalOn(p, node); {
	case s.ha.maintenance[node]:
		return fmt.Errorf("%s is in maintenance mode", node)
	case found:
		return fmt.Errorf("an HA rule keeps it apart from %s on %s", rival.Short(), node)
	case !home.allows(node):
		return fmt.Errorf("the %s does not allow %s", home.name, node)
	}
	if restful := s.restful(p); !slices.Contains(restful, node) {
		return fmt.Errorf("the %s prefers %s, and with failback on HA would move it there again", home.name, strings.Join(restful, ", "))
	}
	return nil
}

// rivalOn finds a guest on the node that HA keeps apart from the party.
func (s *Survey) rivalOn(p party, node string) (reader.Guest, bool) {
	for _, g := range p {
		for _, rival := range s.ha.apart[g.VMID] {
			if rival != g.VMID && s.nodeOf(rival) == node {
				return s.guests[rival], true
			}
		}
	}
	return reader.Guest{}, false
}

// open returns the nodes that HA may use.
func (s *Survey) open() (names []string) {
	for _, n := range s.nodes {
		if n.Reachable() && !s.ha.maintenance[n.Name] {
			names = append(names, n.Name)
		}
	}
	return names
}

// restful returns the nodes on which HA would leave a party.
func (s *Survey) restful(p party) []string {
	if home, failback := s.ha.home(p.vmids()); failback {
		return home.best(s.open())
	}
	return s.open()
}

// headroom is the share of a node's memory that placement leaves free.
const headroom = 0.05

func (n *node) spare() int64 { return Spare(n.load) }

// shortage says why a node is a poor choice, although Proxmox would try it.
func (s *Survey) shortage(p party, n *node) error {
	arriving := p.notOn(n.Name)
	if s.ha.maintenance[n.Name] {
		return fmt.Errorf("%s is in maintenance mode", n.Name)
	}
	if need := arriving.memory(); need > 0 && n.load.Known() {
		if spare := n.spare(); need > spare {
			return fmt.Errorf("%s has %s of memory to spare, and it needs %s", n.Name, text.Bytes(max(spare, 0)), text.Bytes(need))
		}
	}
	for at, need := range s.copies(arriving, n.Name) {
		figures := s.storages[at].Resource
		if free := lo.FromPtr(figures.MaxDisk) - lo.FromPtr(figures.Disk) - s.copied[at]; figures.MaxDisk != nil && need > free {
			return fmt.Errorf("%s on %s has %s free, and its disks take up to %s", at.storage, n.Name, text.Bytes(max(free, 0)), text.Bytes(need))
		}
	}
	return nil
}

// copies returns the bytes that each storage of a node would receive.
func (s *Survey) copies(arriving party, node string) map[place]int64 {
	bytes := map[place]int64{}
	for _, g := range arriving {
		if !s.replicatedTo(g, node) && s.TargetStorage == nil {
			for _, v := range g.local {
				bytes[place{node, reader.StorageOf(v.id)}] += v.size
			}
		}
	}
	return bytes
}

func (s *Survey) replicatedTo(g *guest, node string) bool {
	return slices.Contains(s.replicas[g.VMID], node)
}

// risk says why a live move may crash a VM, although Proxmox would try it.
func (s *Survey) risk(g *guest, to *node) string {
	from, _ := s.node(g.Node) // it is listed
	vendor := func(n *node) bool { return strings.Contains(n.cpuModel, "AMD") }
	switch known := from.cpuModel != "" && to.cpuModel != ""; {
	case !g.live() || from == to:
	case g.usesHostCPU() && (!known || from.cpuModel != to.cpuModel):
		return "May crash on another CPU model (cpu=host)"
	case known && vendor(from) != vendor(to):
		return "May crash on another vendor's CPU"
	case len(to.version) > 0 && slices.Compare(to.version, from.version) < 0:
		return "May fail to move live to an older version of Proxmox VE"
	}
	return ""
}

// choose returns the candidate that has the party's replica, is no risk to it, is not
// busy, and is left least loaded, in that order. Or it says what is wrong with each.
func (s *Survey) choose(p party, candidates []*node) (*node, error) {
	var fitting []*node
	var reasons []string
	for _, n := range candidates {
		if err := cmp.Or(s.obstacle(p, n), s.shortage(p, n)); err == nil {
			fitting = append(fitting, n)
		} else if !slices.Contains(reasons, err.Error()) {
			reasons = append(reasons, err.Error())
		}
	}
	const mostReasons = 3
	switch {
	case len(fitting) == 0 && len(reasons) > mostReasons:
		return nil, fmt.Errorf("%s; no other node fits either", strings.Join(reasons[:mostReasons], "; "))
	case len(fitting) == 0:
		return nil, errors.New(strings.Join(reasons, "; "))
	}
	drawbacks := func(n *node) int {
		risky := slices.ContainsFunc(p, func(g *guest) bool { return s.risk(g, n) != "" })
		return lo.Ternary(s.shunned[n.Name], 8, 0) + lo.Ternary(s.replicatedTo(p[0], n.Name), 0, 4) + lo.Ternary(risky, 2, 0) + lo.Ternary(p.on(n).CPUShare() > reader.BusyShare, 1, 0)
	}
	return slices.MinFunc(fitting, func(a, b *node) int { return cmp.Or(drawbacks(a)-drawbacks(b), p.on(a).Compare(p.on(b))) }), nil
}

// reserve counts a party as being on a node from now on.
func (s *Survey) reserve(p party, n *node) {
	arriving := p.notOn(n.Name)
	n.load = p.on(n)
	for at, bytes := range s.copies(arriving, n.Name) {
		s.copied[at] += bytes
	}
	for _, g := range p {
		s.bound[g.VMID] = n.Name
	}
}

func (s *Survey) nodesBut(name string) []*node {
	return slices.DeleteFunc(slices.Clone(s.nodes), func(n *node) bool { return n.Name == name })
}
