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

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

// A Failover is what becomes of a node's running guests if it dies.
type Failover struct {
	Node       string
	ByHA       []reader.Guest // it restarts them elsewhere
	ByHand     []reader.Guest // they fit elsewhere, but nothing starts them there
	Lost       []reader.Doubt // they cannot run until the node is back
	Replicated []reader.Guest // those of the first two that go back to their last replication
	Needs      []string       // why the cluster itself cannot spare it
}

// A Fleet is the cluster with the config of every running guest, for asking what would fit where.
type Fleet struct{ survey *Survey }

// NewFleet reads the guests' configs alone, which an auditor may.
func NewFleet(ctx context.Context, v *reader.View) (Fleet, error) {
	s, err := NewSurvey(ctx, v)
	if err != nil {
		return Fleet{}, err
	}
	running := lo.Filter(s.resources.Guests, func(g reader.Guest, _ int) bool { return g.Status != reader.Stopped && !g.Offline && !g.Template })
	for _, answer := range reader.Each(ctx, running, func(ctx context.Context, listed reader.Guest) (*guest, error) {
		g := &guest{Guest: listed, status: reader.Status{State: reader.Running, MaxMem: listed.Resource.MaxMem}}
		g.stuck = s.readForRecovery(ctx, g)
		return g, nil
	}) {
		s.inspected[answer.Value.VMID] = answer.Value
	}
	return Fleet{s}, nil
}

// readForRecovery says what ties a guest to its node once that is dead, when nothing can be copied.
func (s *Survey) readForRecovery(ctx context.Context, g *guest) (err error) {
	if g.config, err = s.view.Config(ctx, g.Guest); err != nil {
		return fmt.Errorf("its config is %s", reader.Unread(err))
	}
	drives := g.config.Drives()
	for _, key := range slices.Sorted(maps.Keys(g.config)) {
		drive, family := drives[key], reader.Family(key)
		storage, seen := s.storages[place{g.Node, reader.StorageOf(drive.File)}]
		switch {
		case reader.IsHostDevice(key, g.config[key]):
			return errors.New("it uses hardware of its node")
		case family == "virtiofs" || reader.Option(g.config[key], "mapping", false) != "":
			pre, err := s.view.API.QemuMigrateGet(ctx, g.Node, g.VMID)
			if g.barred = pre.NotAllowedNodes; err != nil {
				return fmt.Errorf("whether another node has its mapped device is %s", reader.Unread(err))
			}
		case strings.HasPrefix(drive.File, "/") && !lo.FromPtr(drive.Shared):
			return errors.New("it uses a path of its node")
		case !reader.OnStorage(drive.File) || family == "unused":
		case !seen:
			return errors.New("the token cannot see its storage")
		case storage.Shared || strings.Contains(drive.File, "cloudinit") || len(s.replicas[g.VMID]) > 0 && lo.FromPtrOr(drive.Replicate, true) && drive.Media != "cdrom":
			g.storages = append(g.storages, storage.ID)
		case drive.Media == "cdrom":
			return errors.New("it has a local ISO mounted")
		default:
			return errors.New("it has a disk on local storage")
		}
	}
	return nil
}

// Without places a node's guests on the others: HA's first, and of those the largest.
func (f Fleet) Without(ctx context.Context, name string) Failover {
	s := *f.survey
	s.bound, s.copied, s.ha.maintenance = map[int64]string{}, map[place]int64{}, lo.Assign(s.ha.maintenance, map[string]bool{name: true})
	s.nodes = lo.Map(s.nodes, func(n *node, _ int) *node { return new(*n) })
	result := Failover{Node: name, Needs: s.view.Needs(ctx, name)}
	quorum, _ := s.view.Quorum(ctx)

	guests := lo.FilterMap(s.resources.GuestsOf(name, nil), func(g reader.Guest, _ int) (*guest, bool) { return s.inspected[g.VMID], s.inspected[g.VMID] != nil })
	slices.SortStableFunc(guests, func(a, b *guest) int { return cmp.Compare(b.memory(), a.memory()) })
	managed, others := lo.FilterReject(guests, func(g *guest, _ int) bool { return s.ha.keepsRunning(g.VMID) || g.UnderHA() })
	for _, g := range slices.Concat(managed, others) {
		var err error
		if quorum.All > 0 && !quorum.Spares(name) {
			err = errors.New("the quorum is lost")
		} else if s.bound[g.VMID] == "" {
			err = s.recover(s.partyOf(g.VMID), name)
		}
		switch {
		case err != nil:
			result.Lost = append(result.Lost, reader.Doubt{Guest: g.Guest, Why: err.Error()})
			continue
		case slices.Contains(managed, g) && !s.ha.disarmed:
			result.ByHA = append(result.ByHA, g.Guest)
		default:
			result.ByHand = append(result.ByHand, g.Guest)
		}
		if len(s.replicas[g.VMID]) > 0 {
			result.Replicated = append(result.Replicated, g.Guest)
		}
	}
	return result
}

func (s *Survey) recover(p party, dead string) error {
	if err := p.check(func(g *guest) error { return g.stuck }); err != nil {
		return err
	}
	replicas := s.replicas[p[0].VMID]
	candidates := lo.Filter(s.nodesBut(dead), func(n *node, _ int) bool { return len(replicas) == 0 || slices.Contains(replicas, n.Name) })
	to, err := s.choose(p, candidates)
	switch {
	case err == nil:
		s.reserve(p, to)
	case slices.ContainsFunc(candidates, func(n *node) bool { return s.obstacle(p, n) == nil && !s.ha.maintenance[n.Name] }):
		err = errors.New("no node has the memory left")
	}
	return err
}

// Spare returns the memory that new guests can get on a node, which leaves it some headroom.
func Spare(load reader.Load) int64 { return load.Free() - int64(headroom*float64(load.Memory)) }
