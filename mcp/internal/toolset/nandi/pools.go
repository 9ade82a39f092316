package nandi

import (
	"cmp"
	"context"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerPools() {
	offer("pools",
		read("pve_list_pools", "List pools", "List the resource pools.", onCluster((*api.Client).PoolsGet)),
		custom("pve_get_pool", "Show a pool", "Show a resource pool with its guests and storages.", getPool),
		change("pve_create_pool", "Create a pool", "Create an empty resource pool.", createPool),
		change("pve_update_pool", "Change a pool", "Change a pool's comment, or add guests and storages to it, or take them out.", updatePool).
			risks(safety.Medium, safety.High).gated(),
		change("pve_delete_pool", "Delete a pool", "Delete an empty pool, with the permissions on it.", deletePool).risk(safety.Destructive).gated(),
	)
}

type poolIn struct {
	PoolID string `json:"poolid" jsonschema_description:"Name of the pool. A nested one is parent/child."`
}

// nested pools cannot be named in a path. The routes that take them came with Proxmox VE 8.1.
func (in poolIn) nested() bool { return strings.Contains(in.PoolID, "/") }

func getPool(ctx context.Context, call *tool.Call, in poolIn) (answer, error) {
	if !in.nested() {
		return verbatim(ctx, call.View, func(ctx context.Context, c *api.Client, in poolIn) (api.Pool, error) {
			return c.PoolsItemGet(ctx, in.PoolID)
		}, in)
	}
	pools, err := call.View.API.PoolsGet(ctx, api.PoolsGetParams{PoolID: &in.PoolID})
	if err != nil || len(pools) == 0 {
		return answer{}, cmp.Or[error](err, fail(codeNotFound, "pve_list_pools shows the pools.", "There is no pool %q.", in.PoolID))
	}
	return answer{Data: pools[0]}, nil
}

type newPoolIn struct {
	poolIn
	Comment *string `json:"comment,omitempty" jsonschema_description:"Notes to keep with it."`
}

func createPool(ctx context.Context, c *api.Client, in newPoolIn) error {
	return c.PoolsPost(ctx, api.PoolsPostParams{PoolID: in.PoolID, Comment: in.Comment})
}

type poolSettings struct {
	Comment *string `json:"comment,omitempty" jsonschema_description:"Notes to keep with it."`
	VMs     *string `json:"vms,omitempty" jsonschema_description:"Comma list of guest IDs to add."`
	Storage *string `json:"storage,omitempty" jsonschema_description:"Comma list of storages to add."`
}

type updatePoolIn struct {
	poolIn
	poolSettings
	Delete *flag `json:"delete,omitempty" jsonschema_description:"1 takes those guests and storages out instead."`
}

func updatePool(ctx context.Context, c *api.Client, in updatePoolIn) error {
	if err := needsOne(in.poolSettings); err != nil {
		return err
	}
	if in.nested() {
		return c.PoolsPut(ctx, api.PoolsPutParams{PoolID: in.PoolID, Comment: in.Comment, VMs: in.VMs, Storage: in.Storage, Delete: in.Delete.bool()})
	}
	return c.PoolsItemPut(ctx, in.PoolID, api.PoolsItemPutParams{Comment: in.Comment, VMs: in.VMs, Storage: in.Storage, Delete: in.Delete.bool()})
}

func deletePool(ctx context.Context, c *api.Client, in poolIn) error {
	if in.nested() {
		return c.PoolsDelete(ctx, api.PoolsDeleteParams{PoolID: in.PoolID})
	}
	return c.PoolsItemDelete(ctx, in.PoolID)
}
