package mcps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// scanIn narrows a search through the storages.
type scanIn struct {
	Node    string `json:"node,omitempty" jsonschema_description:"Only what this node sees."`
	Storage string `json:"storage,omitempty" jsonschema_description:"Only this storage."`
}

// storages returns those that take a type of content, a shared one once.
func (in scanIn) storages(ctx context.Context, c *reader.View, content string) ([]reader.Storage, error) {
	r, err := c.Resources(ctx)
	if err != nil {
		return nil, err
	}
	if in.Node != "" && !slices.ContainsFunc(r.Nodes, func(n reader.Node) bool { return n.Name == in.Node }) {
		return nil, tool.BadArgument("node %q is not in the cluster: get_nodes lists them.", in.Node)
	}
	// An offline node's storages come without their content, which other nodes know.
	holds := map[string]bool{}
	for _, s := range r.Storages {
		holds[s.ID] = holds[s.ID] || s.Holds(content)
	}
	r.Storages = slices.DeleteFunc(r.Storages, func(s reader.Storage) bool {
		return !holds[s.ID] || in.Node != "" && s.Node != in.Node || in.Storage != "" && s.ID != in.Storage
	})
	if in.Storage != "" && len(r.Storages) == 0 {
		return nil, tool.BadArgument("storage %q is not there, takes no %s content, or is hidden from the token: get_storage lists them.", in.Storage, content)
	}
	return r.DistinctStorages(), nil
}

var errUnavailable = errors.New("its node is offline, or it is not active")

// A shelf is what one storage holds of a type of content, the newest first.
type shelf struct {
	Node    string              `json:"node"`
	Storage string              `json:"storage"`
	Entries []api.StorageVolume `json:"entries"`
}

// scan lists the storages that are not empty. It fails only if none could be read.
func scan(ctx context.Context, c *reader.View, storages []reader.Storage, params api.NodeStorageContentGetParams) (partial, error) {
	if len(storages) == 0 {
		return partial{data: []shelf{}, notes: []string{"The token sees no storage for this content."}}, nil
	}
	var shelves []shelf
	var notes []string
	var count int
	for i, answer := range c.Volumes(ctx, storages, params) {
		where := storages[i].ID + " on " + storages[i].Node
		if answer.Err != nil {
			if notes = append(notes, leftOut(where, answer.Err)); len(notes) == len(storages) {
				return partial{}, fmt.Errorf("%s cannot be read: %w", where, answer.Err)
			}
		}
		slices.SortStableFunc(answer.Value, func(a, b api.StorageVolume) int { return cmp.Compare(lo.FromPtr(b.CTime), lo.FromPtr(a.CTime)) })
		if count += len(answer.Value); len(answer.Value) > 0 {
			shelves = append(shelves, shelf{storages[i].Node, storages[i].ID, answer.Value})
		}
	}
	return partial{data: shelves, notes: slices.Insert(notes, 0, text.Count(count, "file")+".")}, nil
}

// storageIn is a storage as one node sees it.
type storageIn struct {
	node
	Storage string `json:"storage" jsonschema_description:"Name of the storage."`
}

// deleteVolume answers with the volume as well as its task.
func (in storageIn) deleteVolume(ctx context.Context, p *plan.Builder, volid string) error {
	answerWithTask(p, deleteBackupIn{in, volid})
	_, err := p.API.NodeStorageContentItemDelete(ctx, in.Node, in.Storage, volid)
	return err
}

// storageFor returns the storage that was named, or else the node's roomiest
// for a type of content.
func storageFor(ctx context.Context, c *reader.View, node, named, content string) (string, error) {
	if named != "" {
		return named, nil
	}
	roomiest, _, err := c.Roomiest(ctx, node, content)
	if roomiest == "" && err == nil {
		err = tool.BadArgument("storage is needed: the token sees no active storage on %s that takes %s content.", node, content)
	}
	return roomiest, err
}
