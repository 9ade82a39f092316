// Package create is guest_create: from a template or an image to a running
// guest and its address.
package create

import (
	"context"
	"fmt"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

const toolName = "guest_create"

// Tool returns guest_create.
func Tool() tool.Tool {
	t := tool.Custom(toolName, "Create and start a VM or container, and report its address. Picks node, storage and VMID. A repeat makes no twin.", create).
		Titled("Create a guest").Risks(safety.Medium, safety.High, safety.Full).In("qemu", "lxc")
	t.Idempotent = true
	return t
}

// A creation is one plan in the making.
type creation struct {
	wishes
	call      *tool.Call
	view      *reader.View
	plan      *plan.Builder
	resources reader.Resources

	source source
	guest  reader.Guest // the new one
	// What is known of its address before it runs.
	fixedAddress, noAddress string
}

func create(ctx context.Context, call *tool.Call, in input) (tool.Result, error) {
	w, err := in.read()
	if err != nil {
		return tool.Result{}, err
	}
	turns := turns{call: call}
	defer turns.end()
	if err := turns.take(ctx, w.holder()); err != nil {
		return tool.Result{}, err
	}
	result, err := call.Change(ctx, func(p *plan.Builder) error {
		return (&creation{wishes: w, call: call, view: call.View, plan: p}).fill(ctx, &turns)
	})
	if err == nil { // otherwise the plan may be waiting for approval
		call.View.VMIDs.Release(ctx, w.holder())
	}
	return result, err
}

func (c *creation) fill(ctx context.Context, turns *turns) (err error) {
	if c.resources, err = c.view.Resources(ctx); err != nil {
		return err
	}
	if found, err := c.findTwin(ctx); found || err != nil {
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
		if err := turns.take(ctx, c.source.String()); err != nil {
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
	report := made{Guest: c.guest, Headline: fmt.Sprintf("Created %s on %s from %s.", c.guest, c.guest.Node, c.source), FixedAddress: c.fixedAddress, NoAddress: c.noAddress}
	c.plan.Summary("Create %s on %s from %s", c.guest, c.guest.Node, c.source).Report(madeReport(report))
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
