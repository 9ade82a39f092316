package mcps

import (
	"context"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

const applySDN = "apply_sdn"

func offerSDN() {
	offer("sdn", planned(applySDN, "Apply SDN", "Apply all pending SDN edits, whoever made them. This reloads the network of every node, with its own pending edits.",
		func(ctx context.Context, _ *reader.View, p *plan.Builder, _ none) error {
			answerWithTask(p, map[string]any{"status": "ok"})
			_, err := p.API.ClusterSDNPut(ctx)
			return err
		}).risk(safety.Destructive).gated())
}

type sdnRef struct {
	Name string `json:"name" jsonschema_description:"Its name."`
}

func getSDN[Params, Out any](kind string, get func(*api.Client, context.Context, string, ...Params) (Out, error)) row {
	return read("get_sdn_"+strings.ToLower(kind), "SDN "+kind, "Show an SDN "+kind+", as it will be once pending edits are applied.",
		func(ctx context.Context, c *api.Client, in sdnRef) (Out, error) { return get(c, ctx, in.Name) })
}

func deleteSDN[Params any](kind, condition string, remove func(*api.Client, context.Context, string, ...Params) error) row {
	return editSDN("delete_sdn_"+strings.ToLower(kind), "Delete SDN "+kind, "Delete an SDN "+kind+" "+condition+".",
		func(ctx context.Context, c *api.Client, in sdnRef) error { return remove(c, ctx, in.Name) }).
		risk(safety.Destructive).gated()
}

func editSDN[In any](name, title, description string, send func(context.Context, *api.Client, In) error) row {
	return staged(applySDN, name, title, description, func(ctx context.Context, _ *reader.View, p *plan.Builder, in In) error {
		return send(ctx, p.API, in)
	})
}
