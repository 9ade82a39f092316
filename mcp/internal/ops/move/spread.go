package move

import (
	"context"
	"errors"
	"slices"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

// Spread shares a node's guests out for Proxmox's own bulk migration, by their
// targets. It leaves out by name those that cannot move, or that Proxmox would skip without failing.
func Spread(ctx context.Context, v *reader.View, p *plan.Builder, from, target string, opts Options) (map[string][]int64, error) {
	s, err := NewSurvey(ctx, v)
	if err != nil {
		return nil, err
	}
	s.Options = opts
	d := &drain{Survey: s, stays: map[int64]error{}}
	if err := d.findNodes(from, target); err != nil {
		return nil, err
	}
	shares := map[string][]int64{}
	for _, party := range slices.Concat(d.parties(ctx, p), d.homebound) {
		to, err := s.destination(p, party, target)
		if target == "" && err != nil { // for a reason without the guest's name
			_, err = s.choose(party, d.candidates)
		}
		if party[0].hasDevices {
			err = errors.New("it has a mapped device, and so moves only on its own")
		}
		if err != nil {
			d.stay(party, err)
			continue
		}
		s.reserve(party, to)
		shares[to.Name] = append(shares[to.Name], party[0].VMID)
	}
	for _, g := range d.residents(s.resources) {
		if why := d.stays[g.VMID]; why != nil {
			p.LeaveOut(g.String(), why)
		}
	}
	p.Plan.Details = nil // why each target was picked
	if s.Warn(p); len(shares) == 0 {
		return nil, d.nothingMoves(p.Plan.LeftOut)
	}
	return shares, nil
}
