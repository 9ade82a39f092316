package api

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s *server) routeFileRestore() {
	s.handleStorage("GET /file-restore/list", s.listBackupFiles)
	s.handleStorage("GET /file-restore/download", s.downloadBackupFile)
}

// A backupTree is the files of a backup. Its folders down to a file system are virtual.
type backupTree struct {
	files map[string][]byte
	roots []string // the file systems; an empty one cannot be mounted
	path  string   // that is asked for
}

// openBackup gives a VM an EFI partition, swap, and a root file system on LVM.
func (s *server) openBackup(r *wire.Request, storage *model.Storage) (t backupTree, err error) {
	id, err := volumeID(r, storage)
	if err != nil {
		return t, err
	}
	v, err := s.Volume(id, r.String("node"))
	if err == nil {
		err = permitVolume(r, v, 0)
	}
	switch {
	case err != nil:
		return t, err
	case storage.Type != "pbs":
		return t, wire.BadParam("storage", "Only PBS storages supported for file-restore.")
	}
	if t.path = r.String("filepath"); t.path != "/" {
		plain, err := base64.StdEncoding.DecodeString(t.path)
		if t.path = path.Join("/", string(plain)); err != nil {
			return t, errors.New("Invalid padding") //nolint:staticcheck // Proxmox's words
		}
	}
	t.files, t.roots = map[string][]byte{}, []string{"/root.pxar.didx"}
	if v.Archive.Kind == model.VM {
		const disk = "/drive-scsi0.img.fidx"
		t.roots = []string{disk + "/lvm/system/root", disk + "/part/1", disk + "/part/2"}
		t.files[t.roots[1]+"/EFI/debian/grub.cfg"] = []byte("configfile $prefix/grub.cfg\n")
	}
	for name, data := range v.Archive.Files() {
		t.files[path.Join(t.roots[0], strings.ReplaceAll(strings.TrimPrefix(name, "C:"), `\`, "/"))] = data
	}
	return t, nil
}

func (s *server) listBackupFiles(r *wire.Request, storage *model.Storage) (any, error) {
	t, err := s.openBackup(r, storage)
	if err != nil {
		return nil, err
	}
	entries := map[string]object{}
	for _, name := range slices.AppendSeq(slices.Clone(t.roots), maps.Keys(t.files)) {
		below, inside := strings.CutPrefix(name, strings.TrimSuffix(t.path, "/")+"/")
		first, _, _ := strings.Cut(below, "/")
		own := path.Join(t.path, first)
		entry := object{"filepath": base64.StdEncoding.EncodeToString([]byte(own)), "text": first, "type": "d", "leaf": 0}
		if data, isFile := t.files[own]; isFile {
			entry["type"], entry["leaf"], entry["size"], entry["mtime"] = "f", 1, len(data), s.Clock.Now().Add(-week).Unix()
		} else if slices.ContainsFunc(t.roots, func(root string) bool { return strings.HasPrefix(root+"/", own+"/") }) {
			entry["type"] = "v"
		}
		if inside {
			entries[first] = entry
		}
	}
	switch {
	case len(entries) > 0:
		return model.Sorted(entries), nil
	case slices.Contains(t.roots, t.path):
		return nil, fmt.Errorf("mounting '%s' failed: all mounts failed or no supported file system", t.path[1:])
	}
	return nil, fmt.Errorf("path %q not found", t.path)
}

func (s *server) downloadBackupFile(r *wire.Request, storage *model.Storage) (any, error) {
	t, err := s.openBackup(r, storage)
	if err != nil {
		return nil, err
	}
	// A failure of the task that feeds it only ends the stream.
	task := s.Run(model.Job{Node: r.String("node"), Type: "pbs-download", User: r.Caller.ID, Finish: func(*model.Task) error { return nil }})
	if s.Await(task, s.TaskDuration); task.Outcome() == "error" {
		return wire.Download{ContentType: "application/octet-stream"}, nil
	}
	return wire.Download{ContentType: "application/octet-stream", Body: t.files[t.path]}, nil
}
