package core

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/words"
)

func init() {
	offer(tool.Read("storage_list", "List storages with their usage, the fullest first and a shared one once.", storageList).
		Titled("List storages").Reaching(tool.Each).In("storage"))
}

// A storageChoice narrows the storages to look at.
type storageChoice struct {
	Storage string `json:"storage,omitempty"`
	Node    string `json:"node,omitempty"`
	Content string `json:"content,omitempty" jsonschema:"enum=images,enum=rootdir,enum=backup,enum=iso,enum=vztmpl,enum=import,enum=snippets"`
}

// of returns the chosen storages, once for each node that has them.
func (choice storageChoice) of(r reader.Resources, grants reader.Grants) (reader.Resources, error) {
	if choice.Node != "" {
		node, err := r.Node(choice.Node)
		if err != nil {
			return r, err
		}
		choice.Node = node.Name
	}
	var names []string
	for _, s := range r.Storages {
		names = append(names, s.ID)
	}
	if choice.Storage != "" && !slices.Contains(names, choice.Storage) {
		return r, tool.BadArgument("%s", strings.TrimSpace(fmt.Sprintf("no enabled storage is named %q. The token sees %s. %s",
			choice.Storage, cmp.Or(text.Some(slices.Compact(names), 20), "none"), hiddenStorages(grants))))
	}
	r.Storages = slices.DeleteFunc(slices.Clone(r.Storages), func(s reader.Storage) bool {
		return cmp.Or(choice.Storage, s.ID) != s.ID || cmp.Or(choice.Node, s.Node) != s.Node || choice.Content != "" && !s.Holds(choice.Content)
	})
	return r, nil
}

func hiddenStorages(grants reader.Grants) string {
	if grants.Below("/storage", "Datastore.Audit") {
		return ""
	}
	return "The token lacks Datastore.Audit on /storage, so there may be storages that it cannot see."
}

func resourcesAndGrants(ctx context.Context, c *reader.View) (r reader.Resources, grants reader.Grants, err error) {
	var grantsErr error
	reader.Together(func() { r, err = c.Resources(ctx) }, func() { grants, grantsErr = c.Grants(ctx) })
	return r, grants, cmp.Or(err, grantsErr)
}

type storageListIn struct {
	storageChoice
	tool.Page
}

func storageList(ctx context.Context, c *reader.View, in storageListIn) (string, error) {
	r, grants, err := resourcesAndGrants(ctx, c)
	if err != nil {
		return "", err
	}
	if r, err = in.of(r, grants); err != nil {
		return "", err
	}
	var d text.Doc
	storages, hidden := r.DistinctStorages(), hiddenStorages(grants)
	if len(storages) > 0 || hidden == "" {
		d.Line("%s.", text.Count(len(storages), "storage"))
	}
	d.Append(hidden)
	var down []string
	for _, s := range r.Storages {
		if !s.Available {
			down = append(down, s.ID+" on "+s.Node)
		}
	}
	if len(down) > 0 {
		d.Line("UNAVAILABLE: %s.", text.Some(down, 12))
	}
	if offline := r.OfflineNodes(); len(offline) > 0 {
		d.Line("Offline: %s.", strings.Join(offline, ", "))
	}
	if in.storageChoice == (storageChoice{}) {
		disabledStorages(ctx, c, &d)
	}
	if len(storages) == 0 {
		return d.String(), nil
	}

	slices.SortStableFunc(storages, func(a, b reader.Storage) int { return cmp.Compare(b.Fullness(), a.Fullness()) })
	var rows [][]string
	for _, s := range storages {
		used, free := text.Unknown, text.Unknown
		if s.Available && lo.FromPtr(s.Resource.MaxDisk) > 0 {
			used, free = words.Usage(s.Resource.Disk, s.Resource.MaxDisk), text.Bytes(s.Room())
		}
		content := slices.Sorted(strings.SplitSeq(s.Resource.Content, ","))
		rows = append(rows, []string{s.ID, storagePlace(s), s.Resource.PluginType, used, free, strings.Join(content, ",")})
	}
	err = in.Table(&d, []string{"STORAGE", "NODE", "TYPE", "USED", "FREE", "CONTENT"}, rows, 100)
	return d.String(), err
}

func storagePlace(s reader.Storage) string {
	if s.Shared {
		return "shared"
	}
	return s.Node
}

// disabledStorages names those that the cluster's resources leave out.
func disabledStorages(ctx context.Context, c *reader.View, d *text.Doc) {
	if names, err := c.DisabledStorages(ctx, ""); err != nil {
		d.Line("Disabled: %s.", reader.Unread(err))
	} else if len(names) > 0 {
		d.Line("Disabled: %s.", text.Some(names, 12))
	}
}
