package reader

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// Gauge adds to nodes what only their history has. One that cannot be read stays as it is.
func (v *View) Gauge(ctx context.Context, nodes []Node) {
	Each(ctx, lo.ToSlicePtr(nodes), func(ctx context.Context, n *Node) (points []proxmoxapi.NodeRRDPoint, err error) {
		if n.Reachable() {
			points, err = v.API.NodeRRDDataGet(ctx, n.Name, proxmoxapi.NodeRRDDataGetParams{Timeframe: "hour"})
		}
		for _, p := range lo.Subset(points, -5, 5) { // the newest are often still empty
			n.IOWait, n.Cache = cmp.Or(p.IOWait, n.IOWait), int64(lo.FromPtrOr(p.ARCSize, float64(n.Cache)))
		}
		return points, err
	})
}

// A Load is what a node has, and how much of that is taken. It is zero where that is hidden.
type Load struct {
	Cores, BusyCores float64
	Memory, Used     int64
}

// Load leaves out the part of the ZFS cache that gives way. Its floor is not in the API, so ZFS's default stands for it.
func (n Node) Load() Load {
	r := n.Resource
	if r.Mem == nil || r.MaxMem == nil {
		return Load{}
	}
	return Load{lo.FromPtr(r.MaxCPU), lo.FromPtr(r.CPU) * lo.FromPtr(r.MaxCPU), *r.MaxMem, max(*r.Mem-max(n.Cache-*r.MaxMem/32, 0), 0)}
}

// BusyShare is that of its CPUs from which a node's guests wait for them.
const BusyShare = 0.85

// Known reports whether the node shows its figures.
func (l Load) Known() bool { return l.Memory > 0 }

// Free returns the bytes of memory that guests can still get.
func (l Load) Free() int64 { return l.Memory - l.Used }

// CPUShare returns the busy share of the cores.
func (l Load) CPUShare() float64 { return l.BusyCores / max(l.Cores, 1) }

// MemoryShare returns the used share of the memory.
func (l Load) MemoryShare() float64 { return Fraction(&l.Used, &l.Memory) }

// With returns the load once more has arrived.
func (l Load) With(busyCores float64, memory int64) Load {
	l.BusyCores, l.Used = l.BusyCores+busyCores, l.Used+memory
	return l
}

// Compare puts the better place for a guest first: the node with more left of whatever it is shortest of.
func (l Load) Compare(other Load) int {
	strain := func(l Load) float64 { return lo.Ternary(l.Known(), max(l.CPUShare(), l.MemoryShare()), 1) }
	return cmp.Or(cmp.Compare(strain(l), strain(other)), cmp.Compare(other.Free(), l.Free()))
}

// NodesByLoad returns the reachable nodes, the best for a new guest of that much memory first.
func (v *View) NodesByLoad(ctx context.Context, r Resources, memory int64) []Node {
	nodes := lo.Filter(r.Nodes, func(n Node, _ int) bool { return n.Reachable() })
	if len(nodes) > 1 {
		v.Gauge(ctx, nodes)
	}
	slices.SortStableFunc(nodes, func(a, b Node) int { return a.Load().With(0, memory).Compare(b.Load().With(0, memory)) })
	return nodes
}

// steady corrects the CPU figures in the status of a node or a guest. Proxmox
// measures them since the same API worker last looked, and gives 0 the first time.
type steady struct{ *View }

var statusPath = lazy.Regexp(`^/nodes/([^/]+)/(?:status|((?:qemu|lxc)/\d+)/status/current)$`)

func (s steady) Do(ctx context.Context, req proxmoxapi.Request) (proxmoxapi.Response, error) {
	reply, err := s.API.Do(ctx, req)
	match := statusPath().FindStringSubmatch(req.Path)
	var status map[string]json.RawMessage
	if err != nil || match == nil || s.Product != spec.PVE || json.Unmarshal(reply.Data, &status) != nil || status == nil {
		return reply, err
	}
	node, guest := []Node{{Name: match[1]}}, match[2]
	if guest == "" {
		s.Gauge(ctx, node)
	} else if string(status["status"]) != `"running"` {
		return reply, nil
	}
	all, _ := s.API.ClusterResourcesGet(ctx, proxmoxapi.ClusterResourcesGetParams{Type: new(lo.Ternary(guest == "", "node", "vm"))}) // unread, the status stands
	own, _ := lo.Find(all, func(r proxmoxapi.ClusterResource) bool { return r.ID == cmp.Or(guest, "node/"+match[1]) })
	for key, figure := range map[string]*float64{"cpu": own.CPU, "wait": node[0].IOWait} {
		if figure != nil {
			status[key] = lo.Must(json.Marshal(*figure))
		}
	}
	reply.Data, err = json.Marshal(status)
	return reply, err
}
