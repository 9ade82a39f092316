package api

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/access"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

// A Peer is another cluster, which guests can be sent to.
type Peer struct {
	*model.Cluster
	Access      *access.DB
	Fingerprint string
}

// A crossing is a guest's migration to another cluster.
type crossing struct {
	guestCall
	guest *model.Guest
	peer  Peer
	far   guestCall // as the other cluster sees it
}

func (s *server) remoteMigrate(r guestCall, g *model.Guest) (any, error) {
	if err := cmp.Or(s.CheckQuorum(), g.CheckLock()); err != nil {
		return nil, err
	}
	if s.Managed(g) != nil {
		return nil, wire.BadParam("vmid", "cannot remote-migrate %s that is configured for HA", g.Kind.Pick("VM", "container"))
	}
	c := &crossing{guestCall: r, guest: g}
	switch err := c.connect(*s.peers); {
	case err != nil:
		return nil, err
	case len(s.Replicas(g)) > 0:
		return nil, errors.New("cannot remote-migrate replicated " + g.Kind.Pick("VM", "container"))
	case g.Running && !r.Bool(g.Kind.Pick("online", "restart")):
		return nil, errors.New(g.Kind.Pick("can't migrate running VM without --online", "can't migrate running container without --online or --restart"))
	case r.String("target-storage") == "1":
		return nil, errors.New("remote migration requires explicit storage mapping!") //nolint:staticcheck,revive // Proxmox's words
	}
	job := model.GuestJob(g, "migrate", r.Caller.ID)
	job.Begin = func(t *model.Task) error {
		t.Lock(g, "migrate")
		return nil
	}
	job.Finish = func(t *model.Task) error {
		if err := cmp.Or(c.checkSource(), c.atPeer(c.arrive)); err != nil {
			t.Logf("ERROR: migration aborted (duration 00:00:00): %v", err)
			return errors.New("migration aborted")
		}
		g.Stop()
		if g.Config["lock"] = "migrate"; r.Bool("delete") {
			s.Destroy(g)
		}
		return nil
	}
	return s.start(job)
}

// atPeer holds the other cluster's lock. It gives up rather than wait for ever on one that migrates this way at the same moment.
func (c *crossing) atPeer(work func() error) error {
	for deadline := time.Now().Add(10 * time.Second); !c.peer.TryLock(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.New("500 read timeout")
		}
	}
	defer c.peer.Unlock()
	return work()
}

func (c *crossing) connect(peers []Peer) error {
	endpoint := model.ParseProps(c.String("target-endpoint"))
	unreachable := fmt.Errorf("500 Can't connect to %s:%s", endpoint["host"], cmp.Or(endpoint["port"], "8006"))
	var found bool
	if c.peer, found = lo.Find(peers, func(p Peer) bool { return strings.EqualFold(p.Fingerprint, endpoint["fingerprint"]) }); !found {
		return unreachable
	}
	return c.atPeer(func() error {
		node, found := lo.Find(c.peer.Nodes, func(n *model.Node) bool { return n.Address == endpoint["host"] && n.Online })
		if !found || cmp.Or(endpoint["port"], "8006") != "8006" {
			return unreachable
		}
		credential, isToken := strings.CutPrefix(endpoint["apitoken"], "PVEAPIToken=")
		id, err := c.peer.Access.VerifyToken(credential, c.peer.Clock.Now())
		if err != nil || !isToken {
			return errors.New("401 Authentication failed!") //nolint:staticcheck,revive // Proxmox's words
		}
		vmid, _ := strconv.Atoi(c.String("target-vmid"))
		c.far = guestCall{&wire.Request{Op: c.Op, Caller: wire.CallerFor(id, c.peer.Access, c.peer.Cluster)}, c.kind, cmp.Or(vmid, c.id), node.Name}
		return c.far.Caller.Require("/", "Sys.Audit")
	})
}

func (c *crossing) checkSource() error {
	if devices := c.guest.LocalDevices(); len(devices) > 0 {
		return fmt.Errorf("can't migrate VM which uses local devices: %s", strings.Join(devices, ", "))
	}
	for _, d := range c.guest.Disks() {
		switch {
		case d.CDROM() && d.Managed() && !d.CloudInit():
			return errors.New("local cdrom image")
		case len(snapshotsWith(c.guest, d.Volume())) > 0 && d.Data():
			return errors.New("remote migration with snapshots not supported yet")
		}
	}
	return nil
}

// mapped looks a name up in a list of from:to pairs, in which a bare name stands for all others.
func mapped(pairs, name string) (to string) {
	for _, pair := range model.SplitList(pairs) {
		if from, target, isPair := strings.Cut(pair, ":"); !isPair {
			to = lo.Ternary(pair == "1", name, pair)
		} else if from == name {
			return target
		}
	}
	return cmp.Or(to, name)
}

func (c *crossing) arrive() error {
	far := c.far
	if err := cmp.Or(far.Caller.Require("/", "Sys.Incoming"), far.Caller.Require(model.ACLPath(far.id), "VM.Allocate"), c.peer.CheckQuorum()); err != nil {
		return err
	}
	if c.peer.Guests[far.id] != nil {
		return fmt.Errorf("Guest with ID '%d' already exists on remote cluster", far.id) //nolint:staticcheck // Proxmox's words
	}
	g := c.peer.NewGuest(far.kind, far.id, far.node)
	g.Config = lo.OmitBy(c.guest.Config, func(key, _ string) bool { return key == "lock" || key == "parent" || strings.HasPrefix(key, "lxc.") })
	var errs []error
	for _, key := range lo.Without(g.Config.Keys(), "vmgenid", "meta") {
		if nic := model.ParseProps(g.Config[key]); model.Family(key) == "net" {
			g.Config[key] = strings.Replace(g.Config[key], "bridge="+nic["bridge"], "bridge="+mapped(c.String("target-bridge"), nic["bridge"]), 1)
			errs = append(errs, permitBridge(far.Request, g.Config[key]))
		}
		errs = append(errs, lo.Ternary(far.kind == model.VM, permitVMKey, permitContainerKey)(far, g, key, g.Config[key]))
	}
	for _, d := range g.Disks() {
		if storage := mapped(c.String("target-storage"), model.StorageOf(d.Volume())); d.Managed() {
			errs = append(errs, requireSpace(far.Request, storage), c.peer.CopyDisk(g, d, storage, ""))
		}
	}
	if err := cmp.Or(errs...); err != nil {
		c.peer.Destroy(g)
		return err
	}
	g.Running, g.Started, g.System, g.Load = c.guest.Running, c.peer.Clock.Now(), c.guest.System, c.guest.Load
	g.System.Files = maps.Clone(g.System.Files)
	return nil
}
