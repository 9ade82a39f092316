package update

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops/move"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// A turn is the update of one node.
type turn struct {
	*rollout
	node  string
	later []string // the nodes whose turn is yet to come

	host    reader.Host
	reboots bool
	away    *move.Evacuation // nil where no guest moves
	down    ops.Parts        // the shutdowns of the guests that stay
}

var errNotSpared = errors.New("the cluster cannot spare the node")

func (t *turn) record(ctx context.Context, p *plan.Builder) error {
	if err := t.read(ctx); err != nil || len(t.host.Updates.Value) == 0 && !t.reboots {
		return err
	}
	spare := spareNode{Node: t.node, Online: t.online, GoesDown: t.clustered() && (t.reboots || t.usesHA)} // HA resets a node whose upgrade goes wrong
	if err := spare.check(ctx, t.view); err != nil {
		return ops.Blocked("%v", err).Because(errNotSpared)
	}
	p.Check(canSpare(spare), "the cluster can spare %s", t.node)
	if t.reboots {
		if err := t.evacuate(ctx, p); err != nil {
			return err
		}
	}
	t.describe(ctx, p)

	// Maintenance mode would move an HA guest, so those that cannot move stop before it. The others run until the reboot.
	work := p.Group(plan.Group{})
	stopsEarly := t.away != nil && slices.ContainsFunc(t.down, func(g ops.Part) bool { return g.Now.HA })
	if stopsEarly {
		t.down.AddInOrder(work, "shutdown")
	}
	if t.away != nil {
		if err := t.away.Close(ctx, work); err != nil {
			return err
		}
	}
	if len(t.host.Updates.Value) > 0 {
		simulate(work, t.node, t.limits(false))
		upgrade(work, t.node)
		work.Await(isHealthy(t.health()), "%s is healthy after its upgrade", t.node)
	}
	if !t.reboots {
		return nil
	}
	if !stopsEarly {
		t.down.AddInOrder(work, "shutdown")
	}
	spare.Empty = true
	if err := cmp.Or(t.reboot(ctx, work.Group(plan.Group{}), spare), t.restart(ctx, work.Cleanup())); err != nil || t.away == nil {
		return err
	}
	return cmp.Or(t.away.Reopen(ctx, work), t.away.Return(ctx, p))
}

var needsReboot = lazy.Regexp(`^(proxmox|pve)-(default-)?kernel(-\d.*)?$|-microcode$`)

func (t *turn) read(ctx context.Context) error {
	if !slices.Contains(t.online, t.node) {
		return errors.New("it is offline")
	}
	h := &t.host
	if t.view.ReadSoftware(ctx, t.node, h); cmp.Or(h.Updates.Err, h.Status.Err, h.Packages.Err) != nil {
		return fmt.Errorf("its updates are %s", reader.Unread(cmp.Or(h.Updates.Err, h.Status.Err, h.Packages.Err)))
	}
	for _, p := range h.Updates.Value {
		if err := checkSameRelease(p.Package, p.OldVersion, p.Version); err != nil {
			return err
		}
	}
	t.reboots = t.Reboot == "always" || t.Reboot != "never" && t.wantsReboot()
	if held, err := t.view.Privileges(ctx, "/nodes/"+t.node); t.reboots && err == nil && !held.Has("Sys.PowerMgmt") && !t.view.IsRoot() {
		return errors.New("rebooting it takes Sys.PowerMgmt, which the token lacks")
	}
	return nil
}

func (t *turn) wantsReboot() bool {
	return t.host.WaitingKernel() != "" || slices.ContainsFunc(t.host.UpdateNames(), needsReboot().MatchString)
}

// evacuate records the moves away, and plans the shutdown of the guests that stay.
func (t *turn) evacuate(ctx context.Context, p *plan.Builder) (err error) {
	staying := t.resources.GuestsOf(t.node, nil)
	if t.clustered() {
		if t.away, err = move.Evacuate(ctx, t.view, p, t.node, t.later); err != nil {
			return err
		}
		staying = lo.Map(t.away.Stuck, func(d reader.Doubt, _ int) reader.Guest { return d.Guest })
	}
	t.down, err = t.power(ctx, p, staying, "shutdown", reader.Stopped)
	return err
}

// power plans an action for each of the guests that run now. One that cannot take part keeps the node from its reboot.
func (t *turn) power(ctx context.Context, p *plan.Builder, guests []reader.Guest, action, goal string) (parts ops.Parts, err error) {
	if len(guests) == 0 {
		return nil, nil
	}
	parts, _, err = ops.Share(ctx, t.view, p, guests, func(ctx context.Context, v *reader.View, p *plan.Builder, g ops.Guest) error {
		if g.Now.State == reader.Stopped || g.Now.State == reader.Hibernated {
			return nil
		}
		if action == "start" {
			g.Now.State = reader.Stopped // by then
		}
		config, _ := v.Config(ctx, g.Guest) // unread, it gets the usual time
		err := cmp.Or(g.Unlocked(), ops.Power{Action: action, Timeout: cmp.Or(ops.StartupOf(config).Down, new(int64(300)))}.Record(ctx, p, g))
		if err == nil {
			p.Last().Unless = ops.Needless(g.Guest, goal)
		}
		return err
	})
	if err == nil && len(p.Plan.LeftOut) > 0 {
		err = errors.New(p.Plan.LeftOut[0].Reason)
	}
	if err != nil {
		err = fmt.Errorf("a guest can neither move nor be shut down for its reboot: %s. With reboot=never it is only upgraded", strings.TrimPrefix(err.Error(), safety.ErrRefused.Error()+": "))
	}
	return parts, err
}

// restart starts the guests that were shut down, unless the node has done that at boot.
func (t *turn) restart(ctx context.Context, cleanup *plan.Builder) error {
	parts, err := t.power(ctx, cleanup, t.down.Guests(), "start", reader.Running)
	parts.AddInOrder(cleanup, "start")
	return err
}

func (t *turn) reboot(ctx context.Context, p *plan.Builder, spare spareNode) error {
	var errs []error
	if t.setsNoOut { // so that Ceph does not copy its data elsewhere meanwhile
		errs = append(errs, setNoOut(ctx, p, true))
	}
	p.Check(canSpare(spare), "%s is empty, and the cluster can still spare it", t.node)
	errs = append(errs, p.Step("reboot %s", t.node).NodeStatusPost(ctx, t.node, proxmoxapi.NodeStatusPostParams{Command: "reboot"}))
	back := t.health()
	back.Uptime, back.At = t.host.Status.Value.Uptime, time.Now()
	p.Await(isHealthy(back), "%s is back and healthy", t.node).Timeout = 45 * time.Minute
	if t.setsNoOut {
		errs = append(errs, setNoOut(ctx, p.Cleanup(), false))
	}
	return cmp.Or(errs...)
}

func setNoOut(ctx context.Context, p *plan.Builder, on bool) error {
	err := p.Step("%s Ceph's noout flag", lo.Ternary(on, "set", "unset")).ClusterCephFlagsItemPut(ctx, "noout", proxmoxapi.ClusterCephFlagsItemPutParams{Value: on})
	p.Last().Unless = new(noOutIs(on))
	return err
}

func (t *turn) health() healthyNode {
	return healthyNode{Node: t.node, Storages: lo.FilterMap(t.resources.Storages, func(s reader.Storage, _ int) (string, bool) { return s.ID, s.Node == t.node && s.Available })}
}

func (t *turn) limits(onlyShown bool) upgradeLimits {
	return upgradeLimits{Node: t.node, OnlyShown: onlyShown, Shown: lo.Ternary(onlyShown, t.host.UpdateNames(), nil)}
}

func (t *turn) describe(ctx context.Context, p *plan.Builder) {
	names := t.host.UpdateNames()
	line := fmt.Sprintf("%s: %s, %s", t.node, text.Count(len(names), "package"), lo.Ternary(t.reboots, "a reboot", "no reboot"))
	if t.away != nil {
		line += fmt.Sprintf(", %s moved away and back", text.Count(t.away.Moves(), "guest"))
	}
	if p.Caution("%s.", line); len(names) > 0 {
		p.Detail("Packages of %s: %s.", t.node, strings.Join(names, ", "))
	}
	if t.away != nil && len(t.away.Stuck) > 0 {
		p.Caution("Down for the reboot of %s: %s.", t.node, reader.Doubts(t.away.Stuck))
	}
	if age := reader.ListsAge(t.host.Refresh.Value); reader.RefreshFailed(t.host.Refresh.Value) {
		p.Warn("On %s %s.", t.node, age)
	} else {
		p.Detail("On %s %s.", t.node, age)
	}
	if !t.reboots && t.wantsReboot() {
		p.Note("%s needs a reboot for its new kernel or microcode.", t.node)
	}
	if !t.reboots && slices.Contains(names, "pve-qemu-kvm") {
		p.Note("The VMs on %s keep their old QEMU until they are migrated or started anew.", t.node)
	}
	stopped := lo.Filter(t.resources.GuestsOf(t.node, nil), func(g reader.Guest, _ int) bool {
		return t.reboots && g.Status == reader.Stopped && !g.Template && !g.UnderHA()
	})
	configs := reader.Each(ctx, stopped, t.view.Config)
	if waking := lo.FilterMap(stopped, func(g reader.Guest, i int) (string, bool) { return g.Short(), configs[i].Value["onboot"] == "1" }); len(waking) > 0 {
		p.Warn("These are stopped, and %s starts them when it boots: %s.", t.node, text.Some(waking, 12))
	}
}
