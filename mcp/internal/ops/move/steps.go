package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

func (s *Survey) request(ctx context.Context, c *proxmoxapi.Client, g *guest, target string) (err error) {
	copies := g.live() && len(g.local) > 0
	switch {
	case g.live() && !lo.FromPtrOr(s.Online, true):
		err = errors.New("it runs, and online is off: shut it down first, or move it live")
	case copies && !lo.FromPtrOr(s.WithLocalDisks, true):
		err = fmt.Errorf("it has the local disk %s, and with_local_disks is off", g.local[0].id)
	case g.Kind == reader.Container:
		_, err = c.LXCMigratePost(ctx, g.Node, g.VMID, proxmoxapi.LXCMigratePostParams{
			Target: target, Restart: lo.EmptyableToPtr(g.running()), Timeout: s.Timeout, TargetStorage: s.TargetStorage,
		})
	default:
		to, _ := s.node(target)                                                              // it is listed
		connections := g.live() && g.movesConnections && to.takesConnections && !g.status.HA // HA passes on only the target
		_, err = c.QemuMigratePost(ctx, g.Node, g.VMID, proxmoxapi.QemuMigratePostParams{
			Target: target, Online: lo.EmptyableToPtr(g.live()), WithLocalDisks: lo.EmptyableToPtr(copies), Force: lo.EmptyableToPtr(g.forced), TargetStorage: s.TargetStorage,
			WithConntrackState: lo.EmptyableToPtr(connections),
		})
	}
	return err
}

// stuck says why a party can go nowhere, the server's own policy included.
func (s *Survey) stuck(ctx context.Context, p *plan.Builder, party party) error {
	leader := party[0]
	refusal := p.Refusal(ctx, func(scratch *plan.Builder) error {
		return s.request(ctx, scratch.API, leader, s.nodesBut(leader.Node)[0].Name)
	})
	return cmp.Or(refusal, party.check(func(g *guest) error { return g.stuck }))
}

// reason words why a guest stays, for a list of them.
func reason(err error) string {
	return strings.TrimPrefix(err.Error(), safety.ErrRefused.Error()+": ")
}

// record adds the one request that moves a party.
func (s *Survey) record(ctx context.Context, p *plan.Builder, party party, to *node) error {
	s.reserve(party, to)
	leader := party[0]
	if err := s.request(ctx, p.Step("migrate %s to %s", leader, to.Name), leader, to.Name); err != nil || !leader.status.HA {
		return err
	}
	arriving := party.notOn(to.Name)
	p.Until(haSettled(haMove{Guests: travellers(arriving), To: to.Name}), "the HA manager has moved %s to %s", names(arriving), to.Name).Timeout += slowest(arriving)
	return nil
}

// slowest is how long the guests take to copy over a busy gigabit link.
func slowest(guests []*guest) (d time.Duration) {
	const bytesPerSecond = 20 << 20
	for _, g := range guests {
		d += time.Duration((g.memory()+g.localBytes())/bytesPerSecond) * time.Second
	}
	return d
}

// Warn names the downtime and the risks of all moves so far, and what could not be checked.
func (s *Survey) Warn(p *plan.Builder) {
	moving := s.moving()
	if len(moving) == 0 {
		return
	}
	if first, others := lo.FirstOrEmpty(s.cramped), lo.Drop(s.cramped, 1); len(s.cramped) > 0 {
		p.Caution("Warning for %s: %s.", first.Guest, first.Why)
		if len(others) > 0 {
			p.Caution("There is no room for these either: %s.", text.Some(lo.Map(others, func(d reader.Doubt, _ int) string { return d.Short() }), 12))
		}
	}
	var restarted []*guest
	var copies []string
	risks := map[string][]*guest{}
	for _, g := range moving {
		to, _ := s.node(s.bound[g.VMID]) // it was chosen
		for _, risk := range lo.Compact([]string{s.risk(g, to), g.hostPaths()}) {
			risks[risk] = append(risks[risk], g)
		}
		if busy := fmt.Sprintf("%s will be %s busy, so these may run slower", to.Name, text.Percent(min(to.load.CPUShare(), 1))); g.running() && to.load.CPUShare() > reader.BusyShare {
			risks[busy] = append(risks[busy], g)
		}
		if g.running() && !g.live() {
			restarted = append(restarted, g)
		}
		if len(g.local) > 0 && !s.replicatedTo(g, to.Name) {
			copies = append(copies, fmt.Sprintf("%s (%s)", g.Short(), text.Bytes(g.localBytes())))
		}
	}
	if len(restarted) > 0 {
		p.Detail("Downtime, since a container is shut down, moved and started again: %s.", names(restarted))
	}
	if len(copies) > 0 {
		p.Detail("Local disks are copied, which takes time, and a container is down meanwhile: %s.", text.Some(copies, 12))
	}
	for _, risk := range slices.Sorted(maps.Keys(risks)) {
		p.Caution("%s: %s.", risk, names(risks[risk]))
	}
	if s.ha.unread != nil {
		p.Caution("HA's rules could not be read, so it may refuse a move or take it back: %v.", s.ha.unread)
	}
	if slices.ContainsFunc(s.nodes, func(n *node) bool { return n.Reachable() && !n.load.Known() }) {
		p.Detail("Not every node shows its free memory (that needs Sys.Audit), so the guests may not fit.")
	}
}

// hostPaths says what a container takes from its node that no migration copies.
func (g *guest) hostPaths() string {
	switch {
	case g.Kind == reader.VM:
	case len(g.config.RawLXC()) > 0:
		return "Raw lxc.* lines may name paths, devices or IDs that the target lacks, and no data behind them moves"
	case slices.ContainsFunc(lo.Values(g.config.Drives()), func(mount proxmoxapi.QemuDisk) bool { return !reader.OnStorage(mount.File) }):
		return "The data of a bind mount does not move, so the target must have it at the same path"
	}
	return ""
}

// maintenanceCommand switches HA's maintenance mode, for which the API has no call.
func maintenanceCommand(verb, node string) []string {
	return []string{"ha-manager", "crm-command", "node-maintenance", verb, node}
}

// switchMaintenance records the command, which has HA move the guests. If the
// server may not run it, the error says why and nothing is recorded.
func switchMaintenance(ctx context.Context, p *plan.Builder, verb, node string, moves []*guest) error {
	command := &plan.Command{Fixed: true, NodeWide: true, Reason: "it changes whether the HA manager uses " + node}
	command.Node, command.Args = node, maintenanceCommand(verb, node)
	if len(moves) > 0 {
		var vmids []string
		for _, g := range moves {
			vmids = append(vmids, strconv.FormatInt(g.VMID, 10))
		}
		var err error
		command.Like, err = plan.RequestOf(func(c *proxmoxapi.Client) error {
			_, err := c.NodeMigrateAllPost(ctx, moves[0].Node, proxmoxapi.NodeMigrateAllPostParams{Target: node, VMs: new(strings.Join(vmids, ","))})
			return err
		})
		if err != nil {
			return err
		}
	}
	switch err := p.Refusal(ctx, func(scratch *plan.Builder) error { scratch.Add(plan.Step{Command: command}); return nil }); {
	case errors.Is(err, sshexec.ErrDisabled):
		return errors.New("this server has no SSH access")
	case err != nil:
		return err
	}
	p.Add(plan.Step{Label: verb + " HA maintenance mode on " + node, Command: command})
	return nil
}
