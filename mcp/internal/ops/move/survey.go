// Package move plans migrations: what can go where, what that costs, and where
// each guest ended up.
package move

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A Survey is the cluster as it will be after the moves planned so far.
type Survey struct {
	Options
	view      *reader.View
	resources reader.Resources
	ha        haRules
	nodes     []*node // by name
	guests    map[int64]reader.Guest
	storages  map[place]reader.Storage
	leaving   map[int64][]string // those of its replicas whose job is being removed
	replicas  map[int64][]string // the nodes that a guest is replicated to

	inspected map[int64]*guest
	bound     map[int64]string // the node that a guest is planned to go to
	cramped   []reader.Doubt   // those that go to a named target although it is short of room
	shunned   map[string]bool  // nodes that are chosen only where no other fits
	copied    map[place]int64  // the bytes planned to go to a storage
}

// Options change how the guests of a survey move. A nil flag leaves the choice to the guest's state.
type Options struct {
	Online, WithLocalDisks *bool
	Force                  bool    // a VM that uses hardware of its node, which only root@pam may move
	TargetStorage          *string // for local disks, in place of the one of the same name
	Timeout                *int64  // in seconds, for a container's shutdown
}

type place struct{ node, storage string }

type node struct {
	reader.Node
	load    reader.Load // after the planned moves
	bridges []string    // nil if hidden
	silent  bool        // it is listed as online, and does not answer

	cpuModel         string // empty if hidden
	version          []int
	takesConnections bool // the firewall's open ones, from a VM that moves live
}

// NewSurvey reads the cluster. It refuses one in which nothing could move, and leaves what it cannot read to Proxmox.
func NewSurvey(ctx context.Context, v *reader.View) (*Survey, error) {
	r, err := v.Resources(ctx)
	if err != nil {
		return nil, err
	}
	if len(r.Nodes) == 1 {
		return nil, ops.Blocked("%s is a standalone node, so there is no other node to move guests to. For maintenance, shut them down "+
			`with guest_power {"guests":"node:%[1]s","action":"shutdown"}. To get one onto another host, back it up and restore it there`, r.Nodes[0].Name)
	}
	s := &Survey{
		view: v, resources: r, guests: map[int64]reader.Guest{}, storages: map[place]reader.Storage{}, replicas: map[int64][]string{}, leaving: map[int64][]string{},
		inspected: map[int64]*guest{}, bound: map[int64]string{}, copied: map[place]int64{},
	}
	for _, g := range r.Guests {
		s.guests[g.VMID] = g
	}
	for _, storage := range r.Storages {
		s.storages[place{storage.Node, storage.ID}] = storage
	}
	var quorum reader.Quorum
	gauged := slices.Clone(r.Nodes)
	reads := []func(){
		func() { s.ha = readHA(ctx, v, lo.Map(r.Nodes, func(n reader.Node, _ int) string { return n.Name })) },
		func() { s.readReplicas(ctx) },
		func() { quorum, _ = v.Quorum(ctx) },
		func() { v.Gauge(ctx, gauged) },
	}
	for _, listed := range r.Nodes {
		n := &node{Node: listed}
		if s.nodes = append(s.nodes, n); n.Reachable() {
			reads = append(reads, func() { n.read(ctx, v) })
		}
	}
	reader.Together(reads...)
	for i, n := range s.nodes {
		n.load = gauged[i].Load()
	}
	if quorum.Lost() {
		return s, ops.Blocked("the cluster has no quorum, so no guest can move. Bring its other nodes back first")
	}
	return s, nil
}

func (s *Survey) readReplicas(ctx context.Context) {
	jobs, _ := s.view.API.ClusterReplicationGet(ctx)
	for _, job := range jobs {
		vmid, target := lo.FromPtr(job.Guest), job.Target
		if target == s.guests[vmid].Node { // a job turns round only when it next runs
			target = job.Source
		}
		s.replicas[vmid] = append(s.replicas[vmid], target)
		if job.RemoveJob != "" {
			s.leaving[vmid] = append(s.leaving[vmid], target)
		}
	}
}

func (n *node) read(ctx context.Context, v *reader.View) {
	bridges, err := v.API.NodeNetworkGet(ctx, n.Name, proxmoxapi.NodeNetworkGetParams{Type: new("any_bridge")})
	if n.silent = reader.IsTemporary(err); n.silent {
		return
	}
	for _, bridge := range bridges {
		n.bridges = append(n.bridges, bridge.Iface)
	}
	var host reader.Host
	host.Status.Value, _ = v.API.NodeStatusGet(ctx, n.Name)
	n.cpuModel, n.version = lo.FromPtr(host.Status.Value.CPUInfo).Model, reader.VersionNumbers(host.Version())
	able, _ := v.API.NodeCapabilitiesQemuMigrationGet(ctx, n.Name) // only 9 has it
	n.takesConnections = lo.FromPtr(cmp.Or(able.HasDBusVMState, able.DBusVMState))
}

// node finds a node by a name that somebody typed.
func (s *Survey) node(name string) (*node, error) {
	listed, err := s.resources.Node(name)
	if err != nil {
		return nil, ops.Blocked("%v", err)
	}
	return s.nodes[slices.IndexFunc(s.nodes, func(n *node) bool { return n.Name == listed.Name })], nil
}

// nodeOf returns where a guest will be after the planned moves.
func (s *Survey) nodeOf(vmid int64) string { return cmp.Or(s.bound[vmid], s.guests[vmid].Node) }

// inspectAll reads the guests and their companions, each once.
func (s *Survey) inspectAll(ctx context.Context, guests []reader.Guest) {
	var reads []func()
	for _, g := range guests {
		for _, vmid := range s.ha.companions(g.VMID) {
			if listed, visible := s.guests[vmid]; visible && s.inspected[vmid] == nil {
				slot := new(guest)
				s.inspected[vmid] = slot
				reads = append(reads, func() { *slot = *s.inspect(ctx, listed) })
			}
		}
	}
	reader.Together(reads...)
}

// A party is a guest and then the companions that HA moves along with it.
type party []*guest

func (s *Survey) partyOf(vmid int64) (p party) {
	for _, member := range s.ha.companions(vmid) {
		if g := s.inspected[member]; g != nil {
			p = append(p, g)
		}
	}
	return p
}

func (p party) vmids() (vmids []int64) {
	for _, g := range p {
		vmids = append(vmids, g.VMID)
	}
	return vmids
}

func (p party) memory() (total int64) {
	for _, g := range p {
		total += g.memory()
	}
	return total
}

// on returns a node's load once all are there.
func (p party) on(n *node) reader.Load {
	arriving := p.notOn(n.Name)
	return n.load.With(lo.SumBy(arriving, (*guest).busyCores), arriving.memory())
}

// notOn returns those who must move for all to be on a node.
func (p party) notOn(node string) party {
	return slices.DeleteFunc(slices.Clone(p), func(g *guest) bool { return g.Node == node })
}

// check returns the first objection to any member.
func (p party) check(objection func(*guest) error) error {
	for _, g := range p {
		switch err := objection(g); {
		case err != nil && len(p) > 1:
			return fmt.Errorf("HA keeps %s together, and for %s, %w", names(p), g.Short(), err)
		case err != nil:
			return err
		}
	}
	return nil
}

func names(guests []*guest) string {
	return text.Some(lo.Map(guests, func(g *guest, _ int) string { return g.Short() }), 12)
}
