package reader

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// DiskContent returns the type of content that a storage needs for such a guest's disks.
func (k Kind) DiskContent() string {
	if k == Container {
		return "rootdir"
	}
	return "images"
}

// Room returns the bytes that are free.
func (s Storage) Room() int64 { return lo.FromPtr(s.Resource.MaxDisk) - lo.FromPtr(s.Resource.Disk) }

// StorageOn returns a storage as one node sees it.
func (r Resources) StorageOn(node, id string) (Storage, bool) {
	return lo.Find(r.Storages, func(s Storage) bool { return s.Node == node && s.ID == id })
}

// StoragesFor returns the available storages that take a type of content, the
// one with the most room first. An empty node or ID stands for any.
func (r Resources) StoragesFor(content, node, id string) ([]Storage, error) {
	var fitting []Storage
	var others []string
	for _, s := range r.Storages {
		switch {
		case !s.Available || !s.Holds(content) || node != "" && s.Node != node:
		case id == "" || s.ID == id:
			fitting = append(fitting, s)
		default:
			others = append(others, s.ID)
		}
	}
	slices.SortStableFunc(fitting, func(a, b Storage) int { return cmp.Compare(b.Room(), a.Room()) })
	where := cmp.Or(node, "any node")
	switch {
	case len(fitting) > 0:
		return fitting, nil
	case len(others) > 0:
		return nil, fmt.Errorf("%q is not a storage that is available on %s and takes the content %s. These are: %s",
			text.Shorten(id, 60), where, content, text.Some(slices.Compact(others), 10))
	}
	return nil, fmt.Errorf("no storage that the token may see is available on %s and takes the content %s: "+
		"add that content to a storage, or grant the token Datastore.Audit and Datastore.AllocateSpace on one", where, content)
}

// CheckNode refuses a name that is not that of a reachable node. An empty one passes.
func (r Resources) CheckNode(name string) error {
	var names []string
	for _, n := range r.Nodes {
		if n.Name == name && !n.Reachable() {
			return fmt.Errorf("the node %s is offline", name)
		}
		names = append(names, n.Name)
	}
	if name == "" || slices.Contains(names, name) {
		return nil
	}
	return fmt.Errorf("there is no node %q. The nodes are: %s", text.Shorten(name, 60), text.Some(names, 32))
}

// NodesWith returns the nodes on which a storage's volumes can be read.
func (r Resources) NodesWith(s Storage) []string {
	var nodes []string
	for _, seen := range r.Storages {
		if seen.ID == s.ID && seen.Available && (s.Shared || seen.Node == s.Node) {
			nodes = append(nodes, seen.Node)
		}
	}
	return nodes
}

// Roomiest returns a node's active storage with the most room for a type of content, and all that take it.
func (v *View) Roomiest(ctx context.Context, node, content string) (roomiest string, all []string, err error) {
	storages, err := v.API.NodeStorageGet(ctx, node, proxmoxapi.NodeStorageGetParams{Content: &content, Enabled: new(true)})
	slices.SortFunc(storages, func(a, b proxmoxapi.StorageStatus) int {
		return cmp.Or(cmp.Compare(lo.FromPtr(b.Avail), lo.FromPtr(a.Avail)), cmp.Compare(a.Storage, b.Storage))
	})
	all = lo.FilterMap(storages, func(s proxmoxapi.StorageStatus, _ int) (string, bool) { return s.Storage, lo.FromPtr(s.Active) })
	return lo.FirstOrEmpty(all), all, err
}
