// Package preflight finds what Proxmox would refuse halfway, or would do
// without saying so. It goes by the steps, so it holds for every tool.
package preflight

import (
	"context"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// A check looks at one step.
type check struct {
	*cluster.Step
	ctx   context.Context
	facts *reader.Facts

	guest  reader.Guest  // that the route names
	config reader.Values // its own; empty if it does not exist or is hidden

	findings []finding
	mustAsk  bool // a person decides, even on a trusted guest
}

// A finding is a sentence, or with an item the start of a list. Steps that find the same share one line.
type finding struct {
	caution     bool
	title, item string
}

// checks are by general route.
var checks = map[string]func(*check) error{
	"POST guests":                 (*check).creation,
	"DELETE guest":                (*check).deletion,
	"PUT guest/config":            (*check).configuration,
	"POST guest/config":           (*check).configuration,
	"POST guest/agent/exec":       (*check).agentCommand,
	"POST guest/status/start":     (*check).haRequest,
	"POST guest/status/stop":      (*check).haRequest,
	"POST guest/status/shutdown":  (*check).haShutdown,
	"POST guest/status/reset":     (*check).reset,
	"POST guest/status/suspend":   (*check).suspension,
	"POST guest/status/resume":    (*check).resumption,
	"POST /nodes/{node}/status":   (*check).nodePower,
	"POST /nodes/{node}/vzdump":   (*check).backup,
	"POST /cluster/backup":        (*check).backup,
	"PUT /cluster/backup/{id}":    (*check).backup,
	"POST /nodes/{node}/startall": (*check).bulk, "POST /nodes/{node}/stopall": (*check).bulk,
	"POST /nodes/{node}/suspendall": (*check).bulk, "POST /nodes/{node}/migrateall": (*check).bulk,
	"POST /cluster/bulk-action/guest/start": (*check).bulk, "POST /cluster/bulk-action/guest/shutdown": (*check).bulk,
	"POST /cluster/bulk-action/guest/suspend": (*check).bulk, "POST /cluster/bulk-action/guest/migrate": (*check).bulk,
}

// Check refuses a plan with a step that is bound to fail, before any is sent.
// To any other it adds cautions, notes and checks of the outcome. What the token cannot read is left to Proxmox.
func Check(ctx context.Context, facts *reader.Facts, p *plan.Plan, steps []*cluster.Step) error {
	if facts.View.Product != spec.PVE {
		return nil
	}
	var all []finding
	for _, answer := range reader.Each(ctx, steps, func(ctx context.Context, s *cluster.Step) (*check, error) {
		c := &check{Step: s, ctx: ctx, facts: facts}
		return c, c.run()
	}) {
		if answer.Err != nil {
			return answer.Err
		}
		all, p.AlwaysAsks = append(all, answer.Value.findings...), p.AlwaysAsks || answer.Value.mustAsk
	}
	var cautions []string
	for _, alike := range lo.PartitionBy(lo.Uniq(all), func(f finding) string { return f.title }) {
		line := alike[0].title
		if alike[0].item != "" {
			line += ": " + text.Some(lo.Map(alike, func(f finding, _ int) string { return f.item }), 8) + "."
		}
		if p.Notes = lo.Union(p.Notes, []string{text.Line(line)}); alike[0].caution {
			cautions = append(cautions, text.Line(line))
		}
	}
	p.Cautions = lo.Union(cautions, p.Cautions)
	return nil
}

func (c *check) run() error {
	if c.Request == nil {
		return nil
	}
	for _, surprise := range ops.Surprises(c.Route, c.Request.Params, reader.ValuesOf(lo.FromPtr(c.ObjectTarget).Data)) {
		c.warn("%s", surprise)
	}
	if checks[c.Route] == nil {
		return nil
	}
	if kind, vmid, ok := c.Decoded.Guest(); ok {
		listed, _ := c.facts.Listed(c.ctx, vmid)
		c.guest = reader.GuestAt(reader.Kind(kind), c.Param("node"), vmid)
		c.config, _ = c.facts.Config(c.ctx, c.guest)
		c.guest.Name, c.guest.Status, c.guest.Resource = c.config.GuestName(), listed.Status, listed.Resource
	}
	return checks[c.Route](c)
}

func (c *check) warn(format string, args ...any) {
	c.findings = append(c.findings, finding{true, fmt.Sprintf(format, args...), ""})
}

// list adds the step's guest to those that a caution is about, with any details.
func (c *check) list(title string, details ...string) {
	c.findings = append(c.findings, finding{true, title, about(c.guest, details)})
}

func about(g reader.Guest, details []string) string {
	if len(details) == 0 {
		return g.Short()
	}
	return text.Some(details, 6) + " of " + g.Short()
}

// lacks reports whether the token is known not to hold a privilege.
func (c *check) lacks(aclPath, privilege string) bool {
	_, lacks := c.facts.AsView().Lacks(c.ctx, reader.Need{Path: aclPath, Privilege: privilege})
	return lacks
}

// needsQuorum is for a step that follows a stop, which works without one.
func (c *check) needsQuorum() error {
	members, _ := c.facts.API.ClusterStatusGet(c.ctx)
	if slices.ContainsFunc(members, func(m proxmoxapi.ClusterStatusEntry) bool { return m.Type == "cluster" && !lo.FromPtr(m.Quorate) }) {
		return ops.Blocked("the cluster has no quorum, so it refuses changes. Bring its other nodes back first")
	}
	return nil
}
