package preflight

import (
	"cmp"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// haRequest refuses what a frozen HA stack would file and never carry out.
func (c *check) haRequest() error {
	if !c.guest.UnderHA() {
		return nil
	}
	status, _ := c.facts.API.ClusterHAStatusCurrentGet(c.ctx)
	if state := reader.Disarmed(status); strings.HasSuffix(state, "freeze") {
		return ops.Blocked("%s is under HA, which is %s, and would not act. POST /cluster/ha/status/arm-ha arms it again", c.guest, state)
	}
	return nil
}

func (c *check) haShutdown() error {
	seconds, _ := strconv.Atoi(cmp.Or(c.Param("timeout"), "60"))
	switch limit := text.Span(time.Duration(seconds) * time.Second); {
	case !c.guest.UnderHA():
	case c.guest.Kind == reader.VM:
		c.list("HA cuts the power of a VM that has not shut down after " + limit)
	default:
		c.list("HA puts a container into the state error if it has not shut down after " + limit)
	}
	return c.haRequest()
}

func (c *check) reset() error {
	if pending, _ := c.facts.View.Pending(c.ctx, c.guest); len(pending) > 0 {
		c.list("A reset leaves these changes pending, and a reboot applies them", lo.Map(pending, func(p proxmoxapi.PendingChange, _ int) string { return p.Key })...)
	}
	return nil
}

func (c *check) suspension() error {
	if c.guest.Kind == reader.Container {
		c.list("A container is suspended by an experimental checkpoint, after which it shows as stopped")
	}
	return nil
}

func (c *check) resumption() error {
	if c.config["lock"] != "backup" {
		return nil
	}
	if status, _ := c.facts.View.Status(c.ctx, c.guest); status.Halt == "prelaunch" {
		c.list("This boots a VM that was off, and was only being backed up")
	}
	return nil
}

func (c *check) nodePower() error {
	for _, need := range c.facts.View.Needs(c.ctx, c.Param("node")) {
		c.warn("%s", need)
	}
	return nil
}

// bulk has the guests checked after one of Proxmox's bulk actions.
func (c *check) bulk() error {
	r, _ := c.facts.Resources(c.ctx)
	action, named := strings.TrimSuffix(path.Base(c.Route), "all"), reader.VMIDSet(strings.Join(c.Decoded.Params["vms"], ","))
	goal := ops.BulkGoal{Runs: action == "start", Node: c.Param("target")}
	bootOnly := c.Is("POST /nodes/{node}/startall") && !c.On("force") && len(named) == 0
	for _, g := range r.GuestsOf(c.Param("node"), named) {
		switch idle := g.Template || g.Status == lo.Ternary(goal.Runs, reader.Running, reader.Stopped); {
		case g.Offline || action != "migrate" && idle || action == "suspend" && g.Kind == reader.Container:
		case ops.BulkSkipsHA(c.Route, named) && g.UnderHA():
			c.findings = append(c.findings, finding{true, "HA guests are left as they are, unless vms names them", g.Short()})
		default:
			goal.Guests = append(goal.Guests, g)
		}
	}
	if bootOnly {
		configs := reader.Each(c.ctx, goal.Guests, c.facts.Config)
		goal.Guests = lo.Filter(goal.Guests, func(_ reader.Guest, i int) bool { return configs[i].Value["onboot"] == "1" })
	}
	c.Wait = &plan.Wait{Until: ops.BulkReached(goal), What: "every guest has followed", Timeout: plan.UsualWait}
	return nil
}
