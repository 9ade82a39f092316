package api

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s *server) routeCreate() {
	for _, kind := range bothKinds {
		s.handle("POST /nodes/{node}/"+string(kind), func(r *wire.Request) (any, error) { return s.create(newGuestCall(r, kind)) })
	}
}

// A creation is a request to make a guest, from nothing or from a backup.
type creation struct {
	guestCall
	change
	source  string // the backup, or a container's OS template
	restore bool
}

func (s *server) create(r guestCall) (any, error) {
	c := creation{r, newChange(r), r.String(r.kind.Pick("archive", "ostemplate")), r.Has("archive") || r.Bool("restore")}
	if r.kind == model.Container && !c.restore {
		c.set["rootfs"] = cmp.Or(c.set["rootfs"], cmp.Or(r.String("storage"), "local")+":4")
		if s.AtLeast(9) {
			c.set["unprivileged"] = cmp.Or(c.set["unprivileged"], "1")
		}
	}
	old, _ := s.guest(r)
	if !c.restore || !r.Bool("force") {
		old = nil
	}
	if err := cmp.Or(unmodelled(r.Request, "live-restore"), s.permitCreation(c, old), s.CheckQuorum()); err != nil {
		return nil, err
	}
	action := "create"
	if c.restore {
		action = "restore"
	}
	failure := fmt.Sprintf("unable to %s %s %d", action, r.kind.Noun(), r.id)
	if err := s.checkPlace(c, old, failure); err != nil {
		return nil, err
	}

	g, job := old, r.job(action)
	if old == nil {
		g = s.NewGuest(r.kind, r.id, r.node)
	}
	job.Holds = g
	job.Begin = func(t *model.Task) error {
		t.Lock(g, "create")
		if old == nil {
			t.OnFailure(func() { s.Destroy(g) })
		}
		return nil
	}
	job.Finish = func(t *model.Task) error {
		if err := s.build(c, g, t); err != nil {
			return fmt.Errorf("%s - %w", failure, err)
		}
		s.commission(c, g, t)
		return nil
	}
	return s.start(job)
}

// checkPlace fails unless the ID is free, or its guest may be overwritten.
func (s *server) checkPlace(c creation, old *model.Guest, failure string) error {
	var err error
	switch {
	case old == nil:
		err = s.CheckFreeID(c.id)
	case old.Running && c.kind == model.Container:
		return errors.New("can't overwrite running container")
	case old.Config.On("protection"):
		return old.CheckProtection(failure)
	case old.Running:
		err = errors.New("vm is running")
	default:
		err = old.CheckLock()
	}
	if err != nil {
		return fmt.Errorf("%s - %w", failure, err)
	}
	return nil
}

func (s *server) permitCreation(c creation, old *model.Guest) error {
	r := c.Request
	if r.Has("pool") {
		if _, err := s.Pool(r.String("pool")); err != nil {
			return err
		}
	}
	var errs []error
	if r.Has("storage") {
		errs = append(errs, requireSpace(r, r.String("storage")))
	}
	if r.Bool("ha-managed") {
		errs = append(errs, r.Caller.Require("/", "Sys.Console"))
	}
	if r.Bool("start") && c.kind == model.VM {
		errs = append(errs, requireOnGuest(c.guestCall, "VM.PowerMgmt"))
	}
	if c.kind == model.Container && s.AtLeast(9) && c.set["unprivileged"] == "0" {
		errs = append(errs, r.Caller.Require("/", "Sys.Modify"))
	}
	if requireOnGuest(c.guestCall, "VM.Allocate") != nil && (old == nil || requireOnGuest(c.guestCall, "VM.Backup") != nil) {
		errs = append(errs, wire.Forbidden(""))
	}
	if c.source != "" {
		errs = append(errs, s.permitVolumeID(r, c.source, 0))
	}
	for _, d := range c.set.Disks() {
		if errs = append(errs, s.checkExtraction(r, d)); c.restore && c.kind == model.VM {
			errs = append(errs, wire.BadParam(d.Key, "option conflicts with option 'archive'"))
		}
	}
	blank := &model.Guest{Kind: c.kind, Config: model.Config{"unprivileged": c.set["unprivileged"]}}
	return cmp.Or(append(errs, s.permit(c.guestCall, blank, c.change))...)
}

// build gives a new guest its disks and configuration.
func (s *server) build(c creation, g *model.Guest, t *model.Task) error {
	var source *model.Volume
	if c.source != "" {
		var err error
		if source, err = s.Volume(c.source, g.Node); err != nil {
			return err
		}
	}
	if c.restore {
		if err := s.restore(c, g, source, t); err != nil {
			return err
		}
	}
	if err := s.apply(g, c.change, false); err != nil {
		return err
	}
	switch {
	case c.restore:
	case g.Kind == model.VM:
		s.fillVMDefaults(g)
	case source.Content != "vztmpl":
		return fmt.Errorf("unable to use volume %s - content type needs to be 'vztmpl'", source.ID)
	case source.OCI:
		fill(g.Config, model.Config{"arch": "amd64", "ostype": "debian", "memory": "512", "swap": "512", "hostname": g.Name(), "entrypoint": "/entrypoint.sh", "cmode": "console"})
		for _, key := range g.Config.Keys() {
			if model.Family(key) == "net" && !strings.Contains(g.Config[key], "host-managed=") {
				g.Config[key] += ",host-managed=1"
			}
		}
		t.Logf("Detected OCI archive")
	default:
		system, _, _ := strings.Cut(path.Base(source.ID), "-")
		fill(g.Config, model.Config{"arch": "amd64", "ostype": system, "memory": "512", "swap": "512", "hostname": g.Name()})
		if keys := c.String("ssh-public-keys"); keys != "" {
			g.WriteFile("/root/.ssh/authorized_keys", []byte(keys))
		}
		t.Logf("extracting archive '%s'", source.ID)
	}
	return nil
}

func (s *server) fillVMDefaults(g *model.Guest) {
	var disks, discs, nics []string
	for _, key := range g.Config.Keys() {
		switch family := model.Family(key); {
		case family == "net":
			nics = append(nics, key)
		case !slices.Contains([]string{"ide", "sata", "scsi", "virtio"}, family):
		case model.ParseDisk(key, g.Config[key]).CDROM():
			discs = append(discs, key)
		case !model.ParseDisk(key, g.Config[key]).CloudInit():
			disks = append(disks, key)
		}
	}
	defaults := model.Config{
		"smbios1": "uuid=" + s.NewUUID(), "vmgenid": s.NewUUID(),
		"meta": fmt.Sprintf("creation-qemu=%s,ctime=%d", qemuVersion, s.Clock.Now().Unix()),
	}
	first := func(keys []string) []string { return keys[:min(len(keys), 1)] }
	if order := slices.Concat(first(disks), first(discs), first(nics)); len(order) > 0 {
		defaults["boot"] = "order=" + strings.Join(order, ";")
	}
	fill(g.Config, defaults)
}

func fill(config, defaults model.Config) {
	for key, value := range defaults {
		config[key] = cmp.Or(config[key], value)
	}
}

// commission puts a finished guest into its pool and HA, and starts it if asked.
func (s *server) commission(c creation, g *model.Guest, t *model.Task) {
	g.Pool = cmp.Or(c.String("pool"), g.Pool)
	switch {
	case c.Bool("ha-managed"):
		resource := &model.HAResource{Guest: g, Config: model.Config{"state": "stopped"}}
		if c.Bool("start") {
			resource.Config["state"] = "started"
		}
		s.HA[g.ID] = resource
		s.WakeHA(resource)
	case c.Bool("start"):
		s.startAfter(t, g)
	}
}

// startAfter starts a guest as the last step of a task. The start is a task of
// its own, whose failure does not fail the first.
func (s *server) startAfter(t *model.Task, g *model.Guest) {
	job := model.GuestJob(g, "start", t.User)
	job.Finish = func(*model.Task) error { return s.Start(g, false) }
	s.Run(job)
}
