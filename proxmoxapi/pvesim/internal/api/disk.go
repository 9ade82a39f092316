package api

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s *server) routeDisks() {
	s.handleCall("PUT /resize", s.resize)
	s.handleGuest("POST /move_disk", s.moveDisk, model.VM)
	s.handleGuest("POST /move_volume", s.moveDisk, model.Container)
}

// diskToChange returns a disk that the caller may resize or move.
func (s *server) diskToChange(r guestCall, g *model.Guest, key, verb string) (model.Disk, *model.Volume, error) {
	d := model.ParseDisk(key, g.Config[key])
	if err := cmp.Or(checkDigest(r, g), checkLock(r, g)); err != nil {
		return d, nil, err
	}
	switch {
	case g.Config[key] == "":
		return d, nil, fmt.Errorf("disk '%s' does not exist", key)
	case d.CDROM():
		return d, nil, fmt.Errorf("you can't %s a cdrom", verb)
	}
	v, err := s.Volume(d.Volume(), g.Node)
	return d, v, err
}

func (s *server) resize(r guestCall) (any, error) {
	if err := rootOnly(r.Request, "skiplock"); err != nil {
		return nil, err
	}
	if r.kind == model.Container { // only a container's is checked before its task
		g, err := s.guest(r)
		if err == nil {
			_, _, _, err = s.planResize(r, g)
		}
		if err != nil {
			return nil, err
		}
	}
	return s.startOn(r, r.jobOfType("resize"), func(_ *model.Task, g *model.Guest) error {
		d, v, size, err := s.planResize(r, g)
		if err != nil {
			return err
		}
		v.Size, d.Props["size"] = size, model.FormatSize(size)
		if err = s.CheckQuorum(); err == nil { // the volume grows before the config is written
			g.Config[d.Key] = d.String()
		}
		return err
	})
}

func (s *server) planResize(r guestCall, g *model.Guest) (d model.Disk, v *model.Volume, size int64, err error) {
	if d, v, err = s.diskToChange(r, g, r.String("disk"), "resize"); err != nil {
		return d, nil, 0, err
	}
	text, relative := strings.CutPrefix(r.String("size"), "+")
	if size = model.ParseSize(text); relative {
		size += v.Size
	}
	switch {
	case size < v.Size:
		err = errors.New(g.Kind.Pick("shrinking disks is not supported", "unable to shrink disk size"))
	case size == v.Size && g.Kind == model.Container:
		err = errors.New("disk is already at specified size")
	}
	return d, v, size, cmp.Or(requireSpace(r.Request, model.StorageOf(v.ID)), err)
}

func (s *server) moveDisk(r guestCall, g *model.Guest) (any, error) {
	if r.Has("target-vmid") {
		return s.reassignDisk(r, g)
	}
	if !r.Has("storage") {
		const problem = "both 'storage' and 'target-vmid' missing, either needs to be set"
		return nil, wire.BadParams(map[string]string{"storage": problem, "target-vmid": problem})
	}
	if _, _, err := s.planMove(r, g); err != nil {
		return nil, err
	}
	return s.startOn(r, r.jobOfType(r.kind.Pick("qmmove", "move_volume")), func(t *model.Task, g *model.Guest) error {
		d, old, err := s.planMove(r, g)
		if err != nil {
			return err
		}
		t.Logf("create full clone of %s %s (%s)", r.kind.Pick("drive", "mountpoint"), d.Key, old.ID)
		d.Props["size"] = model.FormatSize(old.Size)
		if err := s.CopyDisk(g, d, r.String("storage"), r.String("format")); err != nil {
			return fmt.Errorf("storage migration failed: %w", err)
		}
		if r.Bool("delete") {
			s.RemoveVolume(old)
		} else {
			g.KeepUnused(old.ID)
		}
		return nil
	})
}

func (s *server) planMove(r guestCall, g *model.Guest) (model.Disk, *model.Volume, error) {
	storage, format := r.String("storage"), r.String("format")
	d, v, err := s.diskToChange(r, g, r.String(r.kind.Pick("disk", "volume")), "move")
	switch err = cmp.Or(requireSpace(r.Request, storage), err); {
	case err != nil:
	case g.Kind == model.Container && g.Running:
		err = errors.New("cannot move volumes of a running container")
	case g.Kind == model.VM && model.StorageOf(v.ID) == storage && cmp.Or(format, v.Format) == v.Format:
		err = errors.New("you can't move to the same storage with same format")
	case r.Bool("delete") && g.InSnapshot(v.ID):
		err = fmt.Errorf("you can't move a %s with snapshots and delete the source", r.kind.Pick("disk", "volume"))
	default:
		err = s.checkDiskStorage(g.Kind, storage, g.Node)
	}
	return d, v, err
}
