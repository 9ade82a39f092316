package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A drain moves guests off a node, and only then switches maintenance mode on.
// The other way round HA would place its guests itself, without regard to
// memory or the target, and a node that SSH cannot reach would stop it all.
type drain struct {
	*Survey
	source      *node
	candidates  []*node
	onlyRunning bool // the others can stay through a reboot

	stays     map[int64]error // why a guest does not move
	steps     map[int64][]int // the steps that move a guest
	homebound []party         // HA would take them back, so only maintenance mode moves them
	unguarded error           // why the plan leaves maintenance mode off
	hidden    string          // says that there may be more guests
}

// Drain plans to move every guest off a node, all to the target if one is given.
func Drain(ctx context.Context, v *reader.View, p *plan.Builder, name, target string) error {
	s, err := NewSurvey(ctx, v)
	if err != nil {
		return err
	}
	d := &drain{Survey: s, stays: map[int64]error{}, steps: map[int64][]int{}, hidden: v.HiddenGuests(ctx)}
	if err := d.findNodes(name, target); err != nil {
		return err
	}
	d.hidden = cmp.Or(d.hidden, d.hiddenResidents(ctx))
	parties := d.parties(ctx, p)
	d.guard(ctx, p)
	moves := p.Group(plan.Group{Parallel: 2, Continue: true}) // more would only share the same link
	for _, party := range parties {
		if err := d.place(ctx, moves, party); err != nil {
			return err
		}
	}
	d.close(ctx, p)
	if d.describe(p); p.Len() == 0 && len(d.stays) > 0 {
		return d.nothingMoves(p.Plan.LeftOut)
	}
	for _, need := range v.Needs(ctx, d.source.Name) {
		p.Caution("%s", need)
	}
	planned := lo.FilterMap(d.resources.Guests, func(g reader.Guest, _ int) (*guest, bool) { return d.inspected[g.VMID], d.steps[g.VMID] != nil })
	p.Report(drainReport(drained{
		Node: d.source.Name, Guests: travellers(planned), Steps: d.steps, Hidden: d.hidden,
		HasHA: len(d.ha.resources) > 0 || d.ha.unread != nil, Unguarded: d.unguardedLine(),
	}))
	return nil
}

func (d *drain) findNodes(name, target string) (err error) {
	if d.source, err = d.node(name); err != nil {
		return err
	}
	if !d.source.Reachable() {
		return fmt.Errorf("%s is offline, and only a running node can hand over its guests. HA restarts its own guests elsewhere", d.source.Name)
	}
	if d.source.silent {
		return fmt.Errorf("%s does not answer, so it cannot hand over its guests", d.source.Name)
	}
	if d.candidates = d.nodesBut(d.source.Name); target == "" {
		return nil
	}
	to, err := d.node(target)
	if to == d.source {
		return errors.New("target is the node to drain: give another, or leave it out")
	}
	d.candidates = []*node{to}
	return err
}

// hiddenResidents looks for a hidden guest by its disks, for a token that may not read the ACL.
func (d *drain) hiddenResidents(ctx context.Context) string {
	local := lo.Filter(d.resources.Storages, func(s reader.Storage, _ int) bool { return s.Node == d.source.Name && !s.Shared })
	for _, vmid := range slices.Sorted(maps.Keys(d.view.DiskOwners(ctx, local))) {
		if !lo.HasKey(d.guests, vmid) && reader.IsVMID(vmid) && errors.Is(d.view.CheckVMID(ctx, vmid), proxmoxapi.ErrExists) {
			return fmt.Sprintf("Guest %d has a disk there, and the token cannot see it.", vmid)
		}
	}
	return ""
}

func (d *drain) residents(r reader.Resources) []reader.Guest {
	return slices.DeleteFunc(slices.Clone(r.Guests), func(g reader.Guest) bool {
		return g.Node != d.source.Name || d.onlyRunning && !d.inspected[g.VMID].mayRun()
	})
}

// parties sorts the node's guests into those that are stuck, the homebound and
// the rest. Of those it returns first the ones with the fewest places to go, then the largest.
func (d *drain) parties(ctx context.Context, p *plan.Builder) (free []party) {
	residents := d.residents(d.resources)
	d.inspectAll(ctx, residents)
	seen, choices := map[int64]bool{}, map[int64]int{}
	for _, g := range residents {
		if seen[g.VMID] {
			continue
		}
		party := d.partyOf(g.VMID)
		for _, member := range party {
			seen[member.VMID] = true
		}
		if err := d.stuck(ctx, p, party); err != nil {
			d.stay(party, err)
		} else if d.ha.manages(g.VMID) && slices.Equal(d.restful(party), []string{d.source.Name}) {
			d.homebound = append(d.homebound, party)
		} else {
			free = append(free, party)
			for _, n := range d.candidates {
				if d.obstacle(party, n) == nil {
					choices[g.VMID]++
				}
			}
		}
	}
	// Where a busy node has room for all, the room on the calm ones goes to those who need the most CPU for it.
	overflow := slices.ContainsFunc(d.candidates, func(n *node) bool {
		return n.load.CPUShare() > reader.BusyShare && n.spare() >= lo.SumBy(free, party.memory)
	})
	weight := func(p party) float64 {
		return lo.Ternary(overflow, lo.SumBy(p, (*guest).busyCores)/float64(p.memory()+1), float64(p.memory()))
	}
	slices.SortStableFunc(free, func(a, b party) int {
		return cmp.Or(choices[a[0].VMID]-choices[b[0].VMID], cmp.Compare(weight(b), weight(a)))
	})
	return free
}

func (d *drain) stay(party party, why error) {
	for _, g := range party {
		delete(d.bound, g.VMID)
		if g.Node == d.source.Name {
			d.stays[g.VMID] = why
		}
	}
}

func (d *drain) needsGuard() bool {
	return (len(d.ha.resources) > 0 || d.ha.unread != nil) && !d.ha.maintenance[d.source.Name]
}

// guard finds out whether maintenance mode can be switched on, and keeps room
// for the guests that it will move.
func (d *drain) guard(ctx context.Context, p *plan.Builder) {
	if !d.needsGuard() {
		return
	}
	d.unguarded = p.Refusal(ctx, func(scratch *plan.Builder) error {
		return switchMaintenance(ctx, scratch, "enable", d.source.Name, nil)
	})
	if d.ha.unread != nil {
		d.unguarded = errors.New("HA's state is hidden from the token")
	}

	d.ha.maintenance[d.source.Name] = true
	defer delete(d.ha.maintenance, d.source.Name)
	d.homebound = slices.DeleteFunc(d.homebound, func(party party) bool {
		next, err := d.nextHome(party)
		if err != nil {
			d.stay(party, err)
			return true
		}
		if d.unguarded == nil {
			d.reserve(party, next)
		}
		return false
	})
}

// nextHome returns a node that maintenance mode may pick for a party. HA looks
// only at its rules, so every node that they leave must do.
func (d *drain) nextHome(party party) (*node, error) {
	home, _ := d.ha.home(party.vmids())
	var picks []*node
	for _, name := range home.best(d.open()) {
		if _, barred := d.rivalOn(party, name); barred {
			continue
		}
		n, _ := d.node(name) // it is among the open ones
		if err := d.obstacle(party, n); err != nil {
			return nil, fmt.Errorf("HA may pick %s for it, but %w", name, err)
		}
		picks = append(picks, n)
	}
	if len(picks) == 0 {
		return nil, fmt.Errorf("no other node is open to it under the %s", cmp.Or(home.name, "HA rules"))
	}
	return d.choose(party, picks)
}

func (d *drain) place(ctx context.Context, p *plan.Builder, party party) error {
	to, err := d.choose(party, d.candidates)
	if err != nil {
		d.stay(party, err)
		return nil
	}
	for _, g := range party {
		d.steps[g.VMID] = []int{p.Len(), p.Len() + 1}
	}
	p = p.Group(plan.Group{Label: party[0].String(), Node: to.Name})
	p.Check(nodeAnswers(to.Name), "%s answers", to.Name)
	return d.record(ctx, p, party, to)
}

// close records maintenance mode. That moves every running HA guest, so it
// stays off if one of them must not or cannot move.
func (d *drain) close(ctx context.Context, p *plan.Builder) {
	if !d.needsGuard() {
		return
	}
	for _, g := range d.residents(d.resources) {
		if d.unguarded == nil && d.stays[g.VMID] != nil && d.ha.keepsRunning(g.VMID) {
			d.unguarded = fmt.Errorf("it would have HA move %s, which stays", g.Short())
		}
	}
	homebound, source := slices.Concat(d.homebound...), d.source.Name
	if d.unguarded == nil {
		d.unguarded = switchMaintenance(ctx, p, "enable", source, homebound)
	}
	if d.unguarded != nil {
		for _, party := range d.homebound {
			home, _ := d.ha.home(party.vmids())
			d.stay(party, fmt.Errorf("the %s would bring it straight back, so only maintenance mode moves it", home.name))
		}
		d.homebound = nil
		return
	}
	for _, g := range homebound {
		d.steps[g.VMID] = []int{p.Len() - 1}
	}
	p.Until(haSettled(haMove{travellers(homebound), "", map[string]bool{source: true}}), "the HA manager has cleared %s", source).Timeout += slowest(homebound)
}

// describe tells the person who approves where each guest goes, and which do not.
func (d *drain) describe(p *plan.Builder) {
	residents := d.residents(d.resources)
	p.Summary("Drain %s: move %d of its %s", d.source.Name, len(residents)-len(d.stays), text.Count(len(residents), "guest"))
	if len(residents) == 0 {
		p.Summary("Drain %s, which shows no guests", d.source.Name)
	}
	homebound := slices.Concat(d.homebound...)
	for _, n := range d.nodes {
		var arriving []*guest
		for _, g := range d.resources.Guests {
			if moved := d.inspected[g.VMID]; d.bound[g.VMID] == n.Name && g.Node != n.Name && !slices.Contains(homebound, moved) {
				arriving = append(arriving, moved)
			}
		}
		switch {
		case len(arriving) > 0 && n.load.Known():
			p.Detail("To %s, which keeps at least %s of memory free: %s.", n.Name, text.Bytes(n.load.Free()), names(arriving))
		case len(arriving) > 0:
			p.Detail("To %s: %s.", n.Name, names(arriving))
		}
	}
	for _, party := range d.homebound {
		home, _ := d.ha.home(party.vmids())
		p.Caution("Moved by maintenance mode, to a node that HA picks by the %s (likely %s): %s.", home.name, d.bound[party[0].VMID], names(party))
	}
	for _, g := range residents {
		if why := d.stays[g.VMID]; why != nil {
			p.LeaveOut(g.String(), why)
		}
	}
	d.Warn(p)
	if d.unguarded != nil {
		p.Caution("%s", d.unguardedLine())
	}
	if d.hidden != "" {
		p.Caution("%s", d.hidden)
	}
}

func (d *drain) unguardedLine() string {
	because := ""
	if d.unguarded != nil {
		because = " (" + reason(d.unguarded) + ")"
	}
	return fmt.Sprintf("HA maintenance mode is left off%s, so HA may put guests on %s. To switch it on, run as root on any node: %s",
		because, d.source.Name, strings.Join(maintenanceCommand("enable", d.source.Name), " "))
}

func (d *drain) nothingMoves(left []plan.LeftOut) error {
	lines := lo.Map(lo.Slice(left, 0, 40), func(l plan.LeftOut, _ int) string { return l.String() })
	if d.unguarded != nil {
		lines = append(lines, d.unguardedLine())
	}
	return fmt.Errorf("no guest can leave %s, and nothing was changed. %s", d.source.Name, strings.Join(lines, " "))
}
