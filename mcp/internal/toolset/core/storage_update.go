package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/tidy"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func init() {
	offer(tool.Change("storage_update", "Add a storage, prune its backups, or delete volumes.", storageUpdate).
		Titled("Change a storage").Risks(safety.High, safety.Destructive, safety.Full).In("storage"))
}

type storageUpdateIn struct {
	Storage string    `json:"storage"`
	Node    string    `json:"node,omitempty"`
	Add     string    `json:"add,omitempty" jsonschema_description:"nfs HOST:/PATH, dir /PATH, zfspool POOL, lvm VG or lvmthin VG/POOL."`
	Content tool.List `json:"content,omitempty"`
	Keep    tool.List `json:"keep,omitempty" jsonschema_description:"3, or daily=7,weekly=4."`
	Guests  tool.List `json:"guests,omitempty"`
	Delete  tool.List `json:"delete,omitempty" jsonschema_description:"orphans, or volume IDs."`
}

func storageUpdate(ctx context.Context, c *reader.View, p *plan.Builder, in storageUpdateIn) error {
	keep, err := retention(in.Keep)
	switch {
	case err != nil:
		return err
	case lo.Count([]bool{in.Add != "", keep != nil, len(in.Delete.Items()) > 0}, true) != 1:
		return tool.BadArgument("give one of add, keep and delete.")
	case in.Guests != "" && keep == nil, in.Content != "" && in.Add == "":
		return tool.BadArgument("guests goes only with keep, and content only with add.")
	case in.Add != "":
		return addStorage(ctx, c, p, in)
	}
	job, err := tidy.New(ctx, c, p, strings.TrimSpace(in.Storage), in.Node)
	switch {
	case err != nil:
		return err
	case keep != nil:
		return job.Prune(ctx, keep, string(in.Guests))
	case strings.EqualFold(strings.TrimSpace(string(in.Delete)), "orphans"):
		return job.DeleteOrphans(ctx)
	}
	return job.Delete(ctx, in.Delete.Items())
}

func addStorage(ctx context.Context, c *reader.View, p *plan.Builder, in storageUpdateIn) error {
	kind, source, _ := strings.Cut(strings.TrimSpace(in.Add), " ")
	kind, source = strings.ToLower(kind), strings.TrimSpace(source)
	params := proxmoxapi.StoragePostParams{Storage: strings.TrimSpace(in.Storage), Type: kind, Nodes: lo.EmptyableToPtr(in.Node)}
	content := "images,rootdir"
	server, export, isExport := strings.Cut(source, ":/")
	group, pool, isThin := strings.Cut(source, "/")
	switch {
	case kind == "nfs" && isExport:
		params.Server, params.Export, content = &server, new("/"+export), "backup,iso,vztmpl"
	case kind == "dir" && strings.HasPrefix(source, "/"):
		params.Path, content = &source, "backup,iso,vztmpl"
		p.Caution("Unless a disk is mounted at %s, what is stored there fills the node's root file system.", source)
	case kind == "zfspool" && source != "":
		params.Pool = &source
	case kind == "lvm" && source != "" && !isThin:
		params.VGName = &source
	case kind == "lvmthin" && isThin:
		params.VGName, params.ThinPool = &group, &pool
	case kind == "pbs" || kind == "cifs":
		return errors.New("that takes a password, which should not pass through a chat: add it under Datacenter > Storage, or with pvesm add on a node")
	default:
		return tool.BadArgument("add must be such as nfs nas.lan:/export, dir /mnt/data, zfspool tank, lvm vg0 or lvmthin vg0/data. api_write adds other kinds.")
	}
	params.Content = new(cmp.Or(strings.Join(in.Content.Items(), ","), content))
	existing, err := c.API.StorageGet(ctx)
	if err != nil {
		return err
	}
	for _, s := range existing {
		if s.Storage == params.Storage {
			return fmt.Errorf("there is a storage %s already, of the type %s", s.Storage, s.Type)
		}
		// Two names for one volume make Proxmox take a disk in use for an unused one.
		if its := s.Server + ":" + s.Export; s.Type == kind && (in.Node == "" || s.Nodes == "" || slices.Contains(reader.ListItems(s.Nodes), in.Node)) &&
			slices.Contains([]string{its, s.Path, s.Pool, strings.TrimSuffix(s.VGName+"/"+s.ThinPool, "/")}, strings.TrimSuffix(source, "/")) {
			return fmt.Errorf("%s is the storage %s already, and a second name for the same volumes risks losing them", source, s.Storage)
		}
	}
	p.Summary("Add the storage %s: %s %s, for %s, on %s", params.Storage, kind, source, *params.Content, cmp.Or(in.Node, "every node"))
	_, err = p.Step("add the storage").StoragePost(ctx, params)
	return err
}
