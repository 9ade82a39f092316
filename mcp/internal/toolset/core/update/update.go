// Package update is node_update: a rolling update of the nodes, as one plan.
package update

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// Tool returns node_update.
func Tool() tool.Tool {
	return tool.Custom("node_update", "Update nodes one at a time over SSH: check, move guests away, upgrade, reboot, wait for health, move them back.", update).
		Titled("Update nodes").Risks(safety.High, safety.High, safety.Full).In("nodes")
}

type input struct {
	Nodes  tool.List `json:"nodes,omitempty" jsonschema_description:"Comma list. By default all."`
	Reboot string    `json:"reboot,omitempty" jsonschema:"enum=auto,enum=always,enum=never" jsonschema_description:"auto reboots for a new kernel. Without a reboot no guest moves."`
}

func update(ctx context.Context, call *tool.Call, in input) (tool.Result, error) {
	return call.ChangeAfter(ctx, func(p *plan.Builder) error { return in.refresh(ctx, call.View, p) }, func(p *plan.Builder) error {
		return (&rollout{input: in, view: call.View.Once(), plan: p}).fill(ctx)
	})
}

// chosen returns the nodes to update, and first makes sure that they can be logged in to.
func (in input) chosen(ctx context.Context, v *reader.View, p *plan.Builder) ([]reader.Node, error) {
	r, err := v.Resources(ctx)
	if err != nil {
		return nil, err
	}
	nodes, err := r.NodesNamed(in.Nodes.Items())
	if err != nil {
		return nil, err
	}
	if err := p.Refusal(ctx, func(scratch *plan.Builder) error { simulate(scratch, nodes[0].Name, upgradeLimits{}); return nil }); err != nil {
		return nil, fmt.Errorf("only SSH can install updates, since Proxmox's API has no call for it. Nothing was changed: %w", err)
	}
	return nodes, nil
}

// refresh has old package lists fetched anew, so that the plan shows what will be installed.
func (in input) refresh(ctx context.Context, v *reader.View, p *plan.Builder) error {
	nodes, err := in.chosen(ctx, v, p)
	all := p.Summary("Refresh the package lists").Group(plan.Group{Parallel: 8, Continue: true})
	for _, n := range lo.Filter(nodes, func(n reader.Node, _ int) bool { return n.Reachable() }) {
		if last, _ := v.LastRefresh(ctx, n.Name); time.Since(time.Unix(lo.FromPtr(last.EndTime), 0)) > time.Hour {
			_, err = all.Step("refresh the package lists of %s", n.Name).NodeAPTUpdatePost(ctx, n.Name)
		}
	}
	return err
}

// A rollout is the plan for all nodes in the making.
type rollout struct {
	input
	view *reader.View
	plan *plan.Builder

	resources reader.Resources
	online    []string // the nodes that must stay so
	setsNoOut bool     // Ceph is in use, and the flag is not set already
	usesHA    bool
}

func (r *rollout) fill(ctx context.Context) error {
	nodes, err := r.survey(ctx)
	if err != nil {
		return err
	}
	// All nodes are tried over SSH before anything moves.
	first := r.plan.Group(plan.Group{Label: "first checks", Parallel: 4})
	var turns []*turn
	var scratches []*plan.Plan
	var obstacles []error
	for i, n := range nodes {
		t := &turn{rollout: r, node: n.Name, later: lo.Map(nodes[i+1:], func(n reader.Node, _ int) string { return n.Name })}
		switch scratch, err := r.plan.Try(ctx, func(scratch *plan.Builder) error { return t.record(ctx, scratch) }); {
		case errors.Is(err, errNotSpared):
			return fmt.Errorf("%w. Nothing was changed", err)
		case err != nil:
			obstacles = append(obstacles, fmt.Errorf("%s cannot be updated: %w", n.Name, err))
			r.plan.LeaveOut(n.Name, err)
		case len(scratch.Steps()) == 0:
			r.plan.Note("%s has no updates, and needs no reboot; %s.", n.Name, reader.ListsAge(t.host.Refresh.Value))
		default:
			turns, scratches = append(turns, t), append(scratches, scratch)
			simulate(first, n.Name, t.limits(true))
		}
	}
	if len(obstacles) == len(nodes) {
		return ops.NoneCan(obstacles)
	}
	if len(turns) == 0 {
		return nil
	}
	for i, t := range turns {
		r.plan.Adopt(scratches[i], plan.Group{Label: t.node})
		p := r.plan.Plan
		p.Cautions, p.Notes, p.Details = lo.Union(p.Cautions, scratches[i].Cautions), lo.Union(p.Notes, scratches[i].Notes), lo.Union(p.Details, scratches[i].Details)
	}
	r.describe(ctx, turns)
	return nil
}

// survey reads the cluster, and returns the nodes in their order. The one that we connect through comes last.
func (r *rollout) survey(ctx context.Context) ([]reader.Node, error) {
	nodes, err := r.chosen(ctx, r.view, r.plan)
	if err != nil {
		return nil, err
	}
	r.resources, _ = r.view.Resources(ctx) // the nodes came from it
	members, err := r.view.API.ClusterStatusGet(ctx)
	if err != nil {
		return nil, fmt.Errorf("the quorum could not be read, so nothing was changed: %w", err)
	}
	local, _ := lo.Find(members, func(m proxmoxapi.ClusterStatusEntry) bool { return lo.FromPtr(m.Local) })
	last, others := lo.FilterReject(nodes, func(n reader.Node, _ int) bool { return n.Name == local.Name })
	r.online = lo.FilterMap(r.resources.Nodes, func(n reader.Node, _ int) (string, bool) { return n.Name, n.Reachable() })
	r.usesHA = slices.ContainsFunc(r.resources.Guests, reader.Guest.UnderHA)
	noOut, err := r.view.API.ClusterCephFlagsItemGet(ctx, "noout") // it fails without Ceph
	r.setsNoOut = err == nil && !noOut && r.clustered()
	return slices.Concat(others, last), nil
}

func (r *rollout) clustered() bool { return len(r.resources.Nodes) > 1 }

func (r *rollout) describe(ctx context.Context, turns []*turn) {
	names := lo.Map(turns, func(t *turn, _ int) string { return t.node })
	reboots := lo.CountBy(turns, func(t *turn) bool { return t.reboots })
	p := r.plan.Summary("Update %s, %s", strings.Join(lo.Slice(names, 0, 12), ", then ")+lo.Ternary(len(names) > 12, " and more", ""), lo.Ternary(reboots == 0, "without a reboot", "with "+text.Count(reboots, "reboot")))
	p.Plan.WayBack = "No way back for the packages. A failure stops the run, and leaves the later nodes untouched."
	if offline := r.resources.OfflineNodes(); len(offline) > 0 {
		p.Caution("Offline already: %s.", strings.Join(offline, ", "))
	}
	if reboots > 0 {
		if hidden := r.view.HiddenGuests(ctx); hidden != "" {
			p.Caution("%s A reboot shuts those down.", hidden)
		}
		if ops.AdviseTerminal(p); r.setsNoOut {
			p.Caution("Ceph's noout flag is set for each reboot, and unset after it.")
		}
	}
	before := report{Nodes: names, SetsNoOut: r.setsNoOut}
	for _, t := range turns {
		before.Guests = append(before.Guests, lo.Filter(r.resources.GuestsOf(t.node, nil), func(g reader.Guest, _ int) bool { return t.reboots && g.Status == reader.Running })...)
	}
	p.Report(updateReport(before))
}
