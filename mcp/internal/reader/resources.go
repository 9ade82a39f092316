package reader

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// A Kind is what Proxmox calls a type of guest in its paths.
type Kind string

const (
	VM        Kind = "qemu"
	Container Kind = "lxc"
)

// Noun returns what people call it.
func (k Kind) Noun() string {
	if k == Container {
		return "container"
	}
	return "VM"
}

// The states of a guest.
const (
	Running    = "running"
	Stopped    = "stopped"
	Paused     = "paused"
	Hibernated = "hibernated"
	Unknown    = "unknown"
)

// A Guest is a VM or a container. Its status and figures can be ten seconds
// old; [View.Status] asks the guest's node.
type Guest struct {
	safety.Guest
	Kind     Kind
	Status   string
	Template bool
	Offline  bool                       // its node is
	Resource proxmoxapi.ClusterResource `json:"-"`
}

// String names the guest: VM 100 (web-01).
func (g Guest) String() string {
	if g.Name == "" {
		return fmt.Sprintf("%s %d", g.Kind.Noun(), g.VMID)
	}
	return fmt.Sprintf("%s %d (%s)", g.Kind.Noun(), g.VMID, text.Line(g.Name))
}

// Short names the guest in a list: 100 web-01.
func (g Guest) Short() string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", g.VMID, g.Name))
}

// Path returns the guest's own path in the API.
func (g Guest) Path() string {
	return fmt.Sprintf("/nodes/%s/%s/%d", url.PathEscape(g.Node), g.Kind, g.VMID)
}

// A Node is a member of the cluster. One that is not online has no figures.
type Node struct {
	Name     string
	Status   string // online, offline or unknown
	Resource proxmoxapi.ClusterResource

	// Only [View.Gauge] fills in these.
	Cache  int64 // the ZFS cache, which counts as used memory
	IOWait *float64
}

// Reachable reports whether the node is worth asking. An unknown one is a
// member whose statistics have stopped, and may well answer.
func (n Node) Reachable() bool { return n.Status != "offline" }

// A Storage is one storage as one node sees it.
type Storage struct {
	ID, Node  string
	Shared    bool
	Available bool
	Resource  proxmoxapi.ClusterResource

	standby string // another node that has a shared storage available
}

// Holds reports whether the storage takes a type of content, such as "backup".
func (s Storage) Holds(content string) bool {
	return slices.Contains(strings.Split(s.Resource.Content, ","), content)
}

// Resources is all that the cluster shows in one request, in a stable order.
type Resources struct {
	Nodes    []Node
	Guests   []Guest
	Storages []Storage
}

func (v *View) Resources(ctx context.Context) (Resources, error) {
	if v.once != nil {
		return v.once.Resources(ctx)
	}
	all, err := v.API.ClusterResourcesGet(ctx)
	if err != nil {
		return Resources{}, err
	}
	offline := map[string]bool{}
	for _, resource := range all {
		if resource.Type == "node" && resource.Status == "offline" {
			offline[resource.Node] = true
		}
	}
	var r Resources
	guests := map[int64]*proxmoxapi.ClusterResource{}
	for i, resource := range all {
		switch resource.Type {
		case "node":
			r.Nodes = append(r.Nodes, Node{Name: resource.Node, Status: resource.Status, Resource: resource})
		case "storage":
			r.Storages = append(r.Storages, Storage{
				ID: resource.Storage, Node: resource.Node, Shared: lo.FromPtr(resource.Shared),
				Available: resource.Status == "available" && !offline[resource.Node], Resource: resource,
			})
		case string(VM), string(Container):
			guests[lo.FromPtr(resource.VMID)] = &all[i]
		}
	}
	slices.SortFunc(r.Nodes, func(a, b Node) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(r.Storages, func(a, b Storage) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Node, b.Node)) })
	r.Guests = slices.Grow(r.Guests, len(guests))
	for _, found := range v.API.GuestsAmong(ctx, all) {
		g := Guest{
			Guest: safety.NewGuest(found.VMID, found.Name, found.Node, found.Pool, strings.Join(found.Tags, ";")),
			Kind:  Kind(found.Type), Status: found.Status, Template: found.Template, Offline: offline[found.Node], Resource: *guests[found.VMID],
		}
		g.Type = found.Type
		r.Guests = append(r.Guests, g)
	}
	return r, nil
}

// Guests returns every guest that the token may see, by VMID.
func (v *View) Guests(ctx context.Context) ([]Guest, error) {
	r, err := v.Resources(ctx)
	return r.Guests, err
}

// Nodes returns every node, by name.
func (v *View) Nodes(ctx context.Context) ([]Node, error) {
	r, err := v.Resources(ctx)
	return r.Nodes, err
}

// DistinctStorages returns a shared storage once, from a node that has it
// available if any does, and a local one for each node.
func (r Resources) DistinctStorages() []Storage {
	var distinct []Storage
	for _, s := range r.Storages {
		last := len(distinct) - 1
		switch {
		case last < 0 || !s.Shared || distinct[last].ID != s.ID:
			distinct = append(distinct, s)
		case !distinct[last].Available:
			distinct[last] = s
		case s.Available:
			distinct[last].standby = s.Node
		}
	}
	return distinct
}

// OfflineNodes returns the names of the nodes that cannot be asked.
func (r Resources) OfflineNodes() []string {
	var names []string
	for _, n := range r.Nodes {
		if !n.Reachable() {
			names = append(names, n.Name)
		}
	}
	return names
}

// GuestAt returns a guest that is known only by its place.
func GuestAt(kind Kind, node string, vmid int64) Guest {
	return Guest{Guest: safety.Guest{VMID: vmid, Node: node}, Kind: kind}
}

// GuestOf returns the guest of a plan's target.
func GuestOf(g *plan.Guest) Guest {
	return Guest{Guest: safety.Guest{VMID: g.VMID, Name: g.Name, Node: g.Node}, Kind: Kind(g.Kind), Status: g.Status}
}

// GuestsOf returns the guests of a node that have one of the VMIDs. Without a node or VMIDs, any will do.
func (r Resources) GuestsOf(node string, vmids map[int64]bool) []Guest {
	return lo.Filter(r.Guests, func(g Guest, _ int) bool {
		return (len(vmids) == 0 || vmids[g.VMID]) && (node == "" || node == "localhost" || node == g.Node)
	})
}

// UnderHA reports whether the HA manager starts, stops and moves the guest.
func (g Guest) UnderHA() bool { return g.Resource.HAState != "" && g.Resource.HAState != "ignored" }

// ResourcesAndHidden also says why there may be more guests than the token sees.
func (v *View) ResourcesAndHidden(ctx context.Context) (r Resources, hidden string, err error) {
	Together(func() { r, err = v.Resources(ctx) }, func() { hidden = v.HiddenGuests(ctx) })
	return r, hidden, err
}
