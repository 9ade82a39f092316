// Package create is guest_create: from a template or an image to a running
// guest and its address.
package create

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

const toolName = "guest_create"

// Tool returns guest_create.
func Tool() tool.Tool {
	t := tool.Custom(toolName, "Create, clone or import VMs or containers, start them and report their addresses. Picks node, storage and VMID. Skips a name that exists.", create).
		Titled("Create a guest").Risks(safety.Medium, safety.High, safety.Full).In("qemu", "lxc")
	t.Idempotent = true
	return t
}

// An order is one call's plan in the making.
type order struct {
	call      *tool.Call
	turns     *turns
	view      *reader.View
	root      *plan.Builder
	resources reader.Resources
	history   []store.Change

	placed map[string]int  // how many new guests each node gets
	pulled map[string]bool // where an OCI image is fetched to
}

// A creation is the part of an order that makes one guest.
type creation struct {
	*order
	wishes
	plan *plan.Builder

	source source
	guest  reader.Guest // the new one
	// What is known of its address before it runs.
	fixedAddress, noAddress string
}

func create(ctx context.Context, call *tool.Call, in input) (tool.Result, error) {
	all, err := in.each()
	if err != nil {
		return tool.Result{}, err
	}
	turns := &turns{call: call}
	defer turns.end()
	for _, w := range all {
		if err := turns.take(ctx, w.holder()); err != nil {
			return tool.Result{}, err
		}
	}
	result, err := call.Change(ctx, func(p *plan.Builder) (err error) {
		o := &order{call: call, turns: turns, view: call.View.Once(), root: p, placed: map[string]int{}, pulled: map[string]bool{}}
		o.history, _ = call.Changes(ctx, store.ChangeFilter{Limit: 200}) // without a history nothing runs
		if o.resources, err = o.view.Resources(ctx); err != nil {
			return err
		}
		if len(all) > 1 {
			return o.fillMany(ctx, all)
		}
		return (&creation{order: o, wishes: all[0], plan: p}).fill(ctx)
	})
	for _, w := range lo.Ternary(err == nil, all, nil) { // otherwise the plan may be waiting for approval
		call.View.VMIDs.Release(ctx, w.holder())
	}
	return result, err
}

// nodes returns those to try for a new guest: the least loaded first, and in turn for several.
func (c *creation) nodes(ctx context.Context) []string {
	memory := cmp.Or(c.memory, 2048) * tool.MiB
	rank := func(n reader.Node) int {
		load := n.Load().With(0, memory*int64(c.placed[n.Name]+1))
		return c.placed[n.Name] + lo.Ternary(c.Count > 1 && load.Known() && (load.Free() < 0 || load.CPUShare() > reader.BusyShare), mostGuests, 0)
	}
	nodes := c.view.NodesByLoad(ctx, c.resources, memory)
	slices.SortStableFunc(nodes, func(a, b reader.Node) int { return rank(a) - rank(b) })
	return lo.Map(nodes, func(n reader.Node, _ int) string { return n.Name })
}

func (c *creation) fill(ctx context.Context) (err error) {
	if found, err := c.findTwin(); found || err != nil {
		return err
	}
	if err := c.resources.CheckNode(c.Node); err != nil {
		return err
	}
	if c.source, err = c.findSource(ctx); err != nil {
		return err
	}
	if err := c.checkFits(); err != nil {
		return err
	}
	if c.source.form == template && c.source.kind == reader.Container { // it is locked while it is cloned
		if err := c.turns.take(ctx, c.source.String()); err != nil {
			return err
		}
	}
	c.guest = reader.Guest{Guest: safety.Guest{VMID: c.VMID, Name: c.Name}, Kind: c.source.kind}
	if c.VMID != 0 {
		err = c.view.CheckVMID(ctx, c.VMID)
	} else {
		c.guest.VMID, err = c.view.ReserveVMID(ctx, c.resources, c.holder())
		c.plan.RemakeOn = proxmoxapi.ErrExists
	}
	if err != nil {
		return err
	}

	if c.source.form == template {
		err = c.clone(ctx)
	} else {
		err = c.install(ctx)
	}
	if err != nil {
		return err
	}
	c.placed[c.guest.Node]++
	what := lo.Ternary(c.Template, "the template ", "") + c.guest.String()
	c.plan.Summary("Create %s on %s from %s", what, c.guest.Node, c.source).Report(madeReport(c.made("Created " + what)))
	if step := c.plan; c.Template && c.guest.Kind == reader.Container {
		return step.Step("make it a template").LXCTemplatePost(ctx, c.guest.Node, c.guest.VMID)
	} else if c.Template {
		_, err = step.Step("make it a template").QemuTemplatePost(ctx, c.guest.Node, c.guest.VMID)
		return err
	}
	if !c.starts() {
		return nil
	}
	if err = (ops.Power{Action: "start"}).Record(ctx, c.plan, ops.Guest{Guest: c.guest}); err == nil && c.fixedAddress+c.noAddress == "" {
		wait := c.plan.Until(hasAddress(c.guest), "it has an address")
		wait.Optional, wait.Timeout = true, min(c.call.Patience, time.Minute)*2/3
	}
	return err
}

// grow adds the step that brings a disk to the wanted size, unless it has that.
func (c *creation) grow(ctx context.Context, disk string, has, wanted int64) error {
	if wanted <= has {
		if c.disk != 0 && c.disk < has {
			c.plan.Note("Its disk keeps the %s of its source, since disks cannot shrink.", tool.DiskSize(has))
		}
		return nil
	}
	size := tool.DiskSize(wanted)
	return ops.Resize(ctx, c.plan, c.guest, disk, size)
}
