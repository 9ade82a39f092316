package api

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s *server) routeVolumes() {
	s.handleStorage("GET /content", s.listVolumes)
	s.handleStorage("GET /content/{volume}", s.readVolume)
	s.handleStorage("PUT /content/{volume}", s.updateVolume)
	s.handleStorage("DELETE /content/{volume}", s.deleteVolume)
}

type volumeEntry struct {
	VolID     string `json:"volid,omitempty"`
	Path      string `json:"path,omitempty"`
	Name      string `json:"name,omitempty"`
	Content   string `json:"content,omitempty"`
	Format    string `json:"format"`
	Size      int64  `json:"size"`
	Used      int64  `json:"used,omitempty"`
	CTime     any    `json:"ctime,omitempty"`
	VMID      int    `json:"vmid,omitempty"`
	Subtype   string `json:"subtype,omitempty"`
	Notes     string `json:"notes,omitempty"`
	Protected flag   `json:"protected,omitempty"`

	Verification object `json:"verification,omitempty"`
}

func (s *server) listVolumes(r *wire.Request, storage *model.Storage) (any, error) {
	list := []volumeEntry{}
	for _, v := range s.Content(storage, r.String("node")) {
		if cmp.Or(r.String("content"), v.Content) != v.Content || cmp.Or(r.Int("vmid"), v.Owner) != v.Owner || permitVolume(r, v, 0) != nil {
			continue
		}
		entry := volumeEntry{
			VolID: v.ID, Content: v.Content, Format: v.Format, Size: v.Size, CTime: v.Created.Unix(),
			VMID: v.Owner, Notes: v.Notes, Protected: flag(v.Protected),
		}
		if strings.HasPrefix(storage.Type, "lvm") {
			entry.CTime = fmt.Sprint(entry.CTime) // as LVM printed it
		}
		if v.Format == "vmx" {
			entry.Name, entry.Size, entry.CTime = v.Machine.Name, 0, nil
		}
		if v.Archive != nil {
			entry.Subtype = string(v.Archive.Kind)
		}
		if v.Unfinished && storage.Type == "pbs" {
			entry.Size = 1 // what Proxmox puts for a size that the server did not give
		}
		if v.Corrupt && storage.Type == "pbs" {
			upid := fmt.Sprintf("UPID:pbs:00000001:00000001:00000000:%08X:verify:%s:root@pam:", v.Created.Unix(), storage.ID)
			entry.Verification = object{"state": "failed", "upid": upid}
		}
		list = append(list, entry)
	}
	slices.SortFunc(list, func(a, b volumeEntry) int { return strings.Compare(a.VolID, b.VolID) })
	return list, nil
}

// volumeID returns the ID of the volume in the path, which may lack its storage.
func volumeID(r *wire.Request, storage *model.Storage) (string, error) {
	id := r.String("volume")
	switch prefix, _, qualified := strings.Cut(id, ":"); {
	case !qualified || strings.Contains(prefix, "/"):
		return storage.ID + ":" + id, nil
	case prefix != storage.ID:
		return "", wire.BadParam("volume", "storage ID mismatch (%s != %s)", prefix, storage.ID)
	}
	return id, nil
}

func (s *server) permittedVolume(r *wire.Request, storage *model.Storage) (*model.Volume, error) {
	id, err := volumeID(r, storage)
	if err != nil {
		return nil, err
	}
	v, err := s.Volume(id, r.String("node"))
	if err != nil {
		return nil, fmt.Errorf("volume_size_info on '%s' failed - no format", id)
	}
	return v, permitVolume(r, v, 0)
}

func (s *server) readVolume(r *wire.Request, storage *model.Storage) (any, error) {
	v, err := s.permittedVolume(r, storage)
	if err != nil {
		return nil, err
	}
	return volumeEntry{
		Path: storage.Path(v), Format: v.Format, Size: v.Size, Used: s.Allocated(v), Notes: v.Notes, Protected: flag(v.Protected),
	}, nil
}

func (s *server) updateVolume(r *wire.Request, storage *model.Storage) (any, error) {
	v, err := s.permittedVolume(r, storage)
	switch {
	case err != nil:
		return nil, err
	case v.Content != "backup":
		return nil, errors.New("only backups can have notes")
	case r.Has("notes"):
		v.Notes = r.String("notes")
	}
	v.Protected = r.BoolOr("protected", v.Protected)
	return nil, nil
}

func (s *server) deleteVolume(r *wire.Request, storage *model.Storage) (any, error) {
	id, err := volumeID(r, storage)
	if err != nil {
		return nil, err
	}
	job := model.Job{Node: r.String("node"), Type: "imgdel", ID: storage.ID, User: r.Caller.ID}
	v, missing := s.Volume(id, job.Node)
	err = r.Caller.Require("/storage/"+storage.ID, "Datastore.Allocate")
	if v != nil && v.Content == "backup" {
		err = cmp.Or(requireSpace(r, storage.ID), r.Caller.Require(model.ACLPath(v.Owner), "VM.Backup"))
	}
	if err != nil {
		return nil, err
	}
	if v != nil && v.Owner != 0 {
		job.ID = fmt.Sprintf("%d@%s", v.Owner, storage.ID)
	}
	job.Finish = func(t *model.Task) error {
		switch {
		case missing != nil && storage.FileBased(): // Proxmox only prints that the file is not there
		case missing != nil:
			return missing
		case v.Protected:
			return fmt.Errorf("cannot remove protected volume '%s' on '%s'", strings.TrimPrefix(id, storage.ID+":"), storage.ID)
		case s.HasLinkedClones(v):
			return fmt.Errorf("base volume '%s' is still in use by linked clones", strings.TrimPrefix(id, storage.ID+":"))
		}
		s.RemoveVolume(v)
		t.Logf("Removed volume '%s'", id)
		return nil
	}
	return s.startAndWait(job, r.Int("delay"))
}
