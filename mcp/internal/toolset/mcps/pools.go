package mcps

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// These tools name a pool by parameter, since a path cannot hold a nested one.
func offerPools() {
	offer("pools",
		read("list_pools", "Pools", "List the resource pools.", onCluster((*api.Client).PoolsGet)),
		read("get_pool", "Pool", "Show a pool with its guests and storages.", readPool),
		planned("create_pool", "Create pool", "Create a resource pool, with its first members if any are given.", createPool).
			risks(safety.Medium, safety.High),
		planned("update_pool", "Update pool", "Change a pool's comment, guests or storages.", updatePool).
			risks(safety.Medium, safety.High),
		act("delete_pool", "Delete pool", "Delete a pool and its permissions. It must be empty: update_pool takes members out.",
			func(ctx context.Context, c *api.Client, in poolRef) error {
				return c.PoolsDelete(ctx, api.PoolsDeleteParams{PoolID: in.PoolID})
			}).risk(safety.Destructive).gated(),
	)
}

type poolRef struct {
	PoolID string `json:"poolid" jsonschema_description:"Name of the pool, or parent/name for a nested one."`
}

type poolMembers struct {
	Storage   []string `json:"storage,omitempty" jsonschema_description:"All the storages that the pool is to hold. Others leave it."`
	VMs       []vmid   `json:"vms,omitempty" jsonschema_description:"Guests to add."`
	AllowMove bool     `json:"allow_move,omitempty" jsonschema_description:"Take guests that are in another pool out of it."`
}

type createPoolIn struct {
	PoolID slug   `json:"poolid" jsonschema_description:"Name of the new pool, starting with a letter."`
	Parent string `json:"parent,omitempty" jsonschema_description:"Pool to nest it in."`
	remark
	poolMembers
}

type updatePoolIn struct {
	poolRef
	remark
	poolMembers
	RemoveVMs []vmid `json:"remove_vms,omitempty" jsonschema_description:"Guests to take out. They are not deleted."`
}

func readPool(ctx context.Context, c *api.Client, in poolRef) (api.Pool, error) {
	if in.PoolID == "" {
		return api.Pool{}, tool.BadArgument("poolid is empty.")
	}
	pools, err := c.PoolsGet(ctx, api.PoolsGetParams{PoolID: &in.PoolID})
	if err != nil {
		return api.Pool{}, err
	}
	if len(pools) == 0 {
		return api.Pool{}, fmt.Errorf("pool %s: %w", in.PoolID, api.ErrNotFound)
	}
	return pools[0], nil
}

func createPool(ctx context.Context, c *reader.View, p *plan.Builder, in createPoolIn) error {
	id := string(in.PoolID)
	if in.Parent != "" {
		id = in.Parent + "/" + id
	}
	answerWith(p, poolRef{id})
	if err := p.Step("Create the pool").PoolsPost(ctx, api.PoolsPostParams{PoolID: id, Comment: in.Comment}); err != nil {
		return err
	}
	return addToPool(ctx, c, p, api.PoolsPutParams{PoolID: id}, in.poolMembers)
}

// updatePool sends only differences: Proxmox refuses to add a member twice.
func updatePool(ctx context.Context, c *reader.View, p *plan.Builder, in updatePoolIn) error {
	if in.Comment == nil && in.Storage == nil && len(in.VMs)+len(in.RemoveVMs) == 0 {
		return errNoSettings
	}
	pool, err := readPool(ctx, c.API, in.poolRef)
	if err != nil {
		return err
	}
	var storages []string
	var guests []vmid
	for _, member := range pool.Members {
		if member.Type == "storage" {
			storages = append(storages, member.Storage)
		} else {
			guests = append(guests, vmid(numeral(member.VMID)))
		}
	}
	joining := poolMembers{Storage: lo.Without(in.Storage, storages...), VMs: lo.Without(in.VMs, guests...), AllowMove: in.AllowMove}
	if err := addToPool(ctx, c, p, api.PoolsPutParams{PoolID: in.PoolID, Comment: in.Comment}, joining); err != nil {
		return err
	}
	leaving := api.PoolsPutParams{PoolID: in.PoolID, Delete: new(true), VMs: commaList(in.RemoveVMs)}
	if in.Storage != nil {
		leaving.Storage = commaList(lo.Without(storages, in.Storage...))
	}
	if leaving.VMs != nil || leaving.Storage != nil {
		return p.Step("Take members out").PoolsPut(ctx, leaving)
	}
	if p.Len() == 0 {
		p.Summary("Pool %s has these members already", in.PoolID)
	}
	return nil
}

func addToPool(ctx context.Context, c *reader.View, p *plan.Builder, params api.PoolsPutParams, members poolMembers) error {
	if len(members.VMs) > 0 && !members.AllowMove {
		guests, err := c.Guests(ctx)
		if err != nil {
			return err
		}
		for _, g := range guests {
			if g.Pool != "" && slices.Contains(members.VMs, vmid(numeral(&g.VMID))) {
				return tool.BadArgument("%s is in the pool %s: set allow_move to take it from there.", g, g.Pool)
			}
		}
	}
	params.VMs, params.Storage, params.AllowMove = commaList(members.VMs), commaList(members.Storage), lo.EmptyableToPtr(members.AllowMove)
	if params.Comment == nil && params.VMs == nil && params.Storage == nil {
		return nil
	}
	return p.Step("Update the pool").PoolsPut(ctx, params)
}

// commaList names each item once, and is nil without any.
func commaList[T ~string](items []T) *string {
	return lo.EmptyableToPtr(strings.Join(lo.UniqMap(items, func(item T, _ int) string { return string(item) }), ","))
}
