package api

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s *server) routeFiles() {
	s.handleStorage("POST /upload", s.upload)
	s.handleStorage("POST /download-url", s.download)
}

// downloadSize is the size of every download. The simulator fetches nothing.
const downloadSize = 512 * model.MiB

var fileExtensions = map[string]*regexp.Regexp{
	"iso":    regexp.MustCompile(`(?i).\.(iso|img)$`),
	"vztmpl": regexp.MustCompile(`(?i).\.tar(\.(gz|xz|zst|bz2))?$`),
	"import": regexp.MustCompile(`.\.(ova|qcow2|raw|vmdk)$`),
}

// fileName returns the name under which a file is stored.
func fileName(r *wire.Request) (string, error) {
	name, content := wire.NormalizeFilename(r.String("filename")), r.String("content")
	switch extension := fileExtensions[content]; {
	case extension == nil:
		return "", wire.BadParam("content", "upload content type '%s' not allowed", content)
	case extension.MatchString(name):
		return name, nil
	case content == "import":
		return "", wire.BadParam("filename", "invalid filename or wrong extension")
	}
	return "", wire.BadParam("filename", "wrong file extension")
}

func (s *server) upload(r *wire.Request, storage *model.Storage) (any, error) {
	name, err := fileName(r)
	switch content := r.String("content"); {
	case !storage.FileBased():
		return nil, fmt.Errorf("can't upload to storage type '%s'", storage.Type)
	case r.Upload == nil:
		return nil, errors.New("missing temporary file name")
	case err != nil:
		return nil, err
	case !storage.Holds(content):
		return nil, fmt.Errorf("storage '%s' does not support '%s' content", storage.ID, content)
	}
	// The task runs where the file arrived, whichever node the path names.
	return s.start(model.Job{Node: s.LocalNode(), Type: "imgcopy", User: r.Caller.ID, Finish: func(t *model.Task) error {
		want, got := strings.ToLower(r.String("checksum")), r.Upload.Digests[r.String("checksum-algorithm")]
		if want != "" && want != got {
			return fmt.Errorf("checksum mismatch: got '%s' != expect '%s'", got, want)
		}
		v := s.AddVolume(s.NewFile(storage, r.String("node"), r.String("content"), name, r.Upload.Size))
		t.Logf("target file: %s\nfile size is: %d\nfinished file import successfully", storage.Path(v), v.Size)
		return nil
	}})
}

func (s *server) download(r *wire.Request, storage *model.Storage) (any, error) {
	node, content := r.String("node"), r.String("content")
	name, err := fileName(r)
	switch {
	case !storage.FileBased():
		return nil, model.Failf("can't upload to storage type '%s', not a file based storage!", storage.Type)
	case !storage.Holds(content):
		return nil, fmt.Errorf("storage '%s' is not configured for content-type '%s'", storage.ID, content)
	case err != nil:
		return nil, err
	}
	return s.start(model.Job{Node: node, Type: "download", ID: name, User: r.Caller.ID, Finish: func(t *model.Task) error {
		v := s.NewFile(storage, node, content, name, downloadSize)
		if r.Has("compression") && content != "iso" {
			return fmt.Errorf("decompression not supported for %s", content)
		}
		t.Logf("downloading %s to %s", r.String("url"), storage.Path(v))
		if _, err := s.Volume(v.ID, node); err == nil {
			return fmt.Errorf("refusing to override existing file '%s'", storage.Path(v))
		}
		if r.Has("checksum") {
			t.Logf("pvesim: nothing was fetched, so the checksum was not compared")
		}
		s.AddVolume(v)
		t.Logf("download of '%s' to '%s' finished", r.String("url"), storage.Path(v))
		return nil
	}})
}
