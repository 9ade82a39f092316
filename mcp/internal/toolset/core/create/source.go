package create

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A form is a kind of source. That of a plain file is its content type.
type form string

const (
	template   form = "template"
	cloudImage form = "import"
	osTemplate form = "vztmpl"
	iso        form = "iso"

	appliance form = "ova"
	esxiGuest form = "vmx"
	ociImage  form = "oci"
)

var formNames = map[form]string{cloudImage: "cloud image", osTemplate: "OS template", iso: "ISO", appliance: "appliance", esxiGuest: "ESXi guest", ociImage: "OCI image"}

// A source is what a guest is made from: a template, or a file on one or more nodes.
type source struct {
	form form
	kind reader.Kind
	name string

	template reader.Guest
	volumes  map[string]string // the file's volume ID, by node
	size     int64
	missing  map[string]reader.Storage // by node, where an OCI image is yet to be fetched to
}

func (s source) String() string {
	if s.form == template {
		return fmt.Sprintf("the %s template %d (%s)", s.kind.Noun(), s.template.VMID, s.name)
	}
	return "the " + formNames[s.form] + " " + s.name
}

// findSource takes a whole name before a part of one, and never guesses between two.
func (c *creation) findSource(ctx context.Context) (source, error) {
	if reference, ok := c.ociReference(); ok {
		return c.ociSource(ctx, reference)
	}
	from := strings.ToLower(strings.TrimSpace(c.From))
	var all []source
	for _, g := range c.resources.Guests {
		if g.Template {
			all = append(all, source{form: template, kind: g.Kind, name: g.Name, template: g})
		}
	}
	found := matching(all, func(s source) bool {
		return strings.EqualFold(s.name, from) || strconv.FormatInt(s.template.VMID, 10) == from
	})
	var unread []string
	if len(found) == 0 {
		if g, err := c.view.GuestIn(ctx, c.resources, from); err == nil && strconv.FormatInt(g.VMID, 10) == from {
			return source{}, fmt.Errorf("%s is not a template. To copy it all the same, use api_write with POST %s/clone", g, g.Path())
		}
		storage, _, isVolume := strings.Cut(from, ":")
		if isVolume {
			all, from = nil, path.Base(from[len(storage)+1:])
		} else {
			storage = ""
		}
		var files []source
		files, unread = c.files(ctx, storage)
		all = append(all, files...)
		found = matching(all, func(s source) bool {
			return strings.EqualFold(s.name, from) || slices.Contains(lo.Values(s.volumes), strings.TrimSpace(c.From))
		})
	}
	if len(found) == 0 && from != "" {
		found = matching(all, func(s source) bool {
			described := strings.ToLower(s.name + " " + cmp.Or(formNames[s.form], s.kind.Noun()+" template"))
			return !slices.ContainsFunc(strings.Fields(from), func(word string) bool { return !strings.Contains(described, word) })
		})
	}
	// Without shared storage, each node has its own copy of a template.
	if onNode := matching(found, func(s source) bool { return s.form == template && s.name == found[0].name }); len(onNode) == len(found) {
		if onNode = matching(onNode, func(s source) bool { return s.template.Node == c.Node }); len(onNode) == 1 {
			found = onNode
		}
	}

	switch {
	case len(found) == 1:
		return found[0], found[0].usable()
	case len(found) > 1:
		return source{}, fmt.Errorf("%q fits %d sources, so give one's whole name or VMID: %s", c.From, len(found), listed(found))
	}
	var hint string
	if len(unread) > 0 {
		hint = " " + text.Some(unread, 3) + " could not be read."
	}
	return source{}, fmt.Errorf("no template or image matches %q. There are: %s.%s image_download fetches an image, and an OCI image is named as in docker.io/library/nginx:1.27",
		text.Shorten(c.From, 100), cmp.Or(listed(all), "none that the token may see"), hint)
}

func matching(sources []source, fits func(source) bool) []source {
	return slices.DeleteFunc(slices.Clone(sources), func(s source) bool { return !fits(s) })
}

func listed(sources []source) string {
	var names []string
	for _, s := range sources {
		names = append(names, strings.TrimPrefix(s.String(), "the ")+lo.Ternary(s.form == esxiGuest, " ("+lo.FirstOrEmpty(lo.Values(s.volumes))+")", ""))
	}
	return text.Some(names, 20)
}

func (s source) usable() error {
	switch extension := strings.ToLower(path.Ext(s.name)); {
	case s.form == template:
		return s.template.Reachable()
	case s.form == iso && extension == ".img":
		return fmt.Errorf("%s is stored as an ISO, and Proxmox imports no disk from there: fetch it with image_download, which saves it as a cloud image", s.name)
	}
	return nil
}

// files lists the images of one storage or of all, and the storages that did not answer.
func (c *creation) files(ctx context.Context, only string) (files []source, unread []string) {
	type shelf struct {
		reader.Storage
		form form
	}
	var shelves []shelf
	for _, s := range c.resources.DistinctStorages() {
		for _, f := range []form{cloudImage, osTemplate, iso} {
			if s.Available && s.Holds(string(f)) && (only == "" || strings.EqualFold(s.ID, only)) {
				shelves = append(shelves, shelf{s, f})
			}
		}
	}
	index := map[string]int{}
	for i, answer := range reader.Each(ctx, shelves, func(ctx context.Context, s shelf) ([]proxmoxapi.StorageVolume, error) {
		return c.view.API.NodeStorageContentGet(ctx, s.Node, s.ID, proxmoxapi.NodeStorageContentGetParams{Content: new(string(s.form))})
	}) {
		s, nodes := shelves[i], c.resources.NodesWith(shelves[i].Storage)
		if answer.Err != nil {
			unread = append(unread, s.ID+" on "+s.Node)
		}
		for _, volume := range answer.Value {
			file := source{form: s.form, kind: reader.VM, name: path.Base(volume.VolID), volumes: map[string]string{}, size: lo.FromPtr(volume.Size)}
			name := file.name // copies of a file count as one
			switch {
			case s.form == osTemplate:
				file.kind = reader.Container
			case volume.Format == "ova" || volume.Format == "ovf":
				file.form = appliance
			case volume.Format == "vmx":
				shown, _ := volume.Extra["name"].(string) // only ESXi gives one
				file.form, file.name, name = esxiGuest, cmp.Or(shown, file.name), volume.VolID
			}
			if _, known := index[name]; !known {
				index[name], files = len(files), append(files, file)
			}
			for _, node := range nodes {
				files[index[name]].volumes[node] = volume.VolID
			}
		}
	}
	return files, slices.Compact(unread)
}
