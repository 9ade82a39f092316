package api

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
)

func (s *server) routeClone() {
	s.handleGuest("POST /clone", s.clone)
	s.handleGuest("POST /template", s.template)
	s.handleGuest("GET /feature", s.feature)
}

// A cloning is a request to copy a guest.
type cloning struct {
	guestCall
	source *model.Guest
	config model.Config // the source's, or that of its snapshot
	target string
	full   bool
}

func (s *server) clone(r guestCall, source *model.Guest) (any, error) {
	c := cloning{r, source, source.Config, cmp.Or(r.String("target"), r.node), r.BoolOr("full", !source.IsTemplate())}
	if r.Has("snapname") {
		snapshot, err := source.Snapshot(r.String("snapname"))
		if err != nil {
			return nil, err
		}
		c.config = snapshot.Config
	}
	c.config = maps.Clone(c.config)
	if err := cmp.Or(s.checkClone(c), s.checkCloneDisks(c), s.CheckQuorum()); err != nil {
		return nil, err
	}
	g := s.NewGuest(r.kind, r.Int("newid"), r.node)
	job := r.job("clone")
	job.Begin = func(t *model.Task) error {
		t.Lock(g, r.kind.Pick("clone", "create"))
		t.OnFailure(func() { s.Destroy(g) })
		return nil
	}
	job.Finish = func(t *model.Task) error {
		if err := s.copyGuest(c, g, t); err != nil {
			return fmt.Errorf("clone failed: %w", err)
		}
		return nil
	}
	return s.start(job)
}

func (s *server) checkClone(c cloning) error {
	if c.Has("pool") {
		if _, err := s.Pool(c.String("pool")); err != nil {
			return err
		}
	}
	if err := cmp.Or(s.CheckNode(c.target), c.source.CheckLock()); err != nil {
		return err
	}
	if id := c.String("storage"); id != "" {
		if err := s.checkDiskStorage(c.kind, id, c.node); err != nil {
			return err
		}
		if c.target != c.node && !s.Storages[id].Shared {
			return fmt.Errorf("can't clone to non-shared storage '%s'", id)
		}
	}
	for _, param := range []string{"storage", "format"} {
		if c.Has(param) && !c.full {
			return fmt.Errorf("parameter '%s' not allowed for linked clones", param)
		}
	}
	for _, key := range c.config.Keys() {
		if model.Family(key) == "net" {
			if err := permitBridge(c.Request, c.config[key]); err != nil {
				return err
			}
		}
	}
	id := c.Int("newid")
	switch taken := s.CheckFreeID(id); {
	case taken == nil:
		return nil
	case c.kind == model.VM && s.Guests[id].Node == c.node:
		return fmt.Errorf("unable to create VM %d: config file already exists", id)
	default:
		return taken
	}
}

func (s *server) checkCloneDisks(c cloning) error {
	for _, d := range c.config.Disks() {
		if d.OnHost() && c.kind == model.Container {
			return fmt.Errorf("unable to clone mountpoint '%s' (type bind)", d.Key)
		}
		if d.CDROM() && d.Volume() == "cdrom" { // the host's own drive
			if err := c.Caller.Require("/", "Sys.Console"); err != nil {
				return err
			}
		}
		if !d.Managed() || d.Unused() {
			continue
		}
		storage, err := s.ActiveStorage(model.StorageOf(d.Volume()), c.node)
		if err != nil {
			return err
		}
		if c.target != c.node && !storage.Shared {
			return fmt.Errorf("can't clone %s to node '%s' (%[1]s uses local storage)", c.kind.Noun(), c.target)
		}
		if d.CDROM() {
			continue
		}
		if err := requireSpace(c.Request, cmp.Or(c.String("storage"), storage.ID)); err != nil {
			return err
		}
		switch {
		case c.full && c.kind == model.Container && c.source.Running && !c.Has("snapname"):
			return model.Failf("Full clone of a running container is only possible from a snapshot")
		case c.full || copiedInFull(d) || isBase(d):
		case c.kind == model.VM:
			return model.Failf("Linked clone feature is not supported for '%s' (%s)", d.Volume(), d.Key)
		default:
			return model.Failf("Linked clone feature for '%s' is not available", d.Volume())
		}
	}
	return nil
}

func copiedInFull(d model.Disk) bool { return d.CloudInit() || d.Key == "tpmstate0" }

var basePattern = lazy.Regexp(`[:/]base(vol)?-\d+-[^/]+$`)

func isBase(d model.Disk) bool { return basePattern().MatchString(d.Volume()) }

func (s *server) copyGuest(c cloning, g *model.Guest, t *model.Task) error {
	for key, value := range c.config {
		if !slices.Contains([]string{"template", "parent", "snaptime", "vmstate", "unused"}, model.Family(key)) {
			g.Config[key] = value
		}
	}
	for _, d := range g.Disks() {
		var err error
		switch noun := c.kind.Pick("drive", "mountpoint"); {
		case !d.Data():
		case c.full || copiedInFull(d):
			t.Logf("create full clone of %s %s (%s)", noun, d.Key, d.Volume())
			err = s.CopyDisk(g, d, c.String("storage"), c.String("format"))
		default:
			t.Logf("create linked clone of %s %s (%s)", noun, d.Key, d.Volume())
			err = s.LinkDisk(g, d)
		}
		if err != nil {
			return err
		}
	}
	name := c.kind.NameKey()
	switch {
	case c.Has(name):
		g.Config[name] = c.String(name)
	case c.kind == model.VM:
		g.Config[name] = "Copy-of-VM-" + cmp.Or(c.config[name], strconv.Itoa(c.id))
	}
	s.RenewIdentity(g)
	g.Node, g.Pool, g.System.Files = c.target, c.String("pool"), maps.Clone(c.source.System.Files)
	if c.Has("description") {
		return s.Set(g, "description", c.String("description"))
	}
	return nil
}

func (s *server) template(r guestCall, g *model.Guest) (any, error) {
	if err := cmp.Or(unmodelled(r.Request, "disk"), checkTemplate(g)); err != nil {
		return nil, err
	}
	upid, err := s.startOn(r, r.job("template"), func(_ *model.Task, g *model.Guest) error {
		err := checkTemplate(g)
		if err == nil {
			s.MakeTemplate(g)
		}
		return err
	})
	if g.Kind == model.Container {
		return nil, err // Proxmox starts a task, and keeps its UPID to itself
	}
	return upid, err
}

func checkTemplate(g *model.Guest) error {
	switch {
	case g.CheckLock() != nil:
		return g.CheckLock()
	case len(g.Snapshots) > 0:
		return fmt.Errorf("unable to create template, because %s contains snapshots", g.Kind.Noun())
	case g.IsTemplate():
		return errors.New("you can't convert a template to a template")
	case g.Running:
		return fmt.Errorf("you can't convert a %s to template if %s is running", g.Kind.Noun(), g.Kind.Pick("VM", "the CT"))
	}
	return nil
}

func (s *server) feature(r guestCall, g *model.Guest) (any, error) {
	if r.Has("snapname") {
		if _, err := g.Snapshot(r.String("snapname")); err != nil {
			return nil, err
		}
	}
	var result struct {
		HasFeature flag     `json:"hasFeature"`
		Nodes      []string `json:"nodes,omitempty"`
	}
	switch r.String("feature") {
	case "snapshot":
		result.HasFeature = flag(s.CanSnapshot(g))
	case "clone":
		result.HasFeature = flag(!slices.ContainsFunc(g.Disks(), func(d model.Disk) bool { return d.Data() && !copiedInFull(d) && !isBase(d) }))
	default:
		result.HasFeature = true
	}
	for _, n := range s.nodes() {
		if g.Kind == model.VM && (n.Name == g.Node || len(s.LocalDisks(g)) == 0) {
			result.Nodes = append(result.Nodes, n.Name)
		}
	}
	return result, nil
}
