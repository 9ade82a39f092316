package model

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
)

// A Storage is one entry of the storage configuration. Unless it is shared,
// every node has a copy of its own.
type Storage struct {
	ID, Type string
	Content  []string
	Nodes    []string // empty for all
	Shared   bool
	Disabled bool
	Size     int64
	Options  Config // the remaining keys, such as path and prune-backups

	LeastUsed int64    // whatever its volumes take
	Growth    int64    // in a day, in its history
	DownOn    []string // nodes that cannot reach it

	Copies, LeastCopies int     // the size and min_size of a Ceph pool; 3 and 2 by default
	Metadata            float64 // the share of a thin pool's metadata that is used
}

// A Volume is a disk, a backup or another file on a storage.
type Volume struct {
	ID      string // storage:name
	Node    string // empty on a shared storage
	Content string
	Format  string
	Size    int64
	Owner   int
	Created time.Time
	Base    string // the template's disk that a linked clone rests on

	Notes      string
	Protected  bool
	Corrupt    bool
	Unfinished bool     // it is still being written, or has no manifest
	Archive    *Archive // what a backup holds
	Machine    *Machine // what an OVA or a guest on ESXi describes
	OCI        bool     // it is an image from a registry
}

// StorageOf returns the storage's ID in a volume ID.
func StorageOf(volume string) string {
	id, _, _ := strings.Cut(volume, ":")
	return id
}

// Holds reports whether the storage takes that type of content.
func (s *Storage) Holds(content string) bool { return slices.Contains(s.Content, content) }

// On reports whether the storage is configured for a node.
func (s *Storage) On(node string) bool { return len(s.Nodes) == 0 || slices.Contains(s.Nodes, node) }

// Down reports whether a node cannot reach the storage.
func (s *Storage) Down(node string) bool { return slices.Contains(s.DownOn, node) }

// FileBased reports whether the storage is a directory.
func (s *Storage) FileBased() bool {
	return slices.Contains([]string{"dir", "nfs", "cifs", "cephfs", "btrfs"}, s.Type)
}

// Home returns the node that a volume made from the given node belongs to.
func (s *Storage) Home(node string) string {
	if s.Shared {
		return ""
	}
	return node
}

// Storage returns a storage's configuration.
func (c *Cluster) Storage(id string) (*Storage, error) {
	if s := c.Storages[id]; s != nil {
		return s, nil
	}
	return nil, fmt.Errorf("storage '%s' does not exist", id)
}

// ActiveStorage returns a storage that the node can use.
func (c *Cluster) ActiveStorage(id, node string) (*Storage, error) {
	s, err := c.Storage(id)
	switch {
	case err != nil:
		return nil, err
	case s.Disabled:
		return nil, fmt.Errorf("storage '%s' is disabled", id)
	case !s.On(node):
		return nil, fmt.Errorf("storage '%s' is not available on node '%s'", id, node)
	case s.Down(node):
		return nil, fmt.Errorf("storage '%s' is not online", id)
	}
	return s, nil
}

// Content returns the volumes that a node sees on a storage.
func (c *Cluster) Content(s *Storage, node string) []*Volume {
	var volumes []*Volume
	for _, v := range c.Volumes {
		if StorageOf(v.ID) == s.ID && v.Node == s.Home(node) {
			volumes = append(volumes, v)
		}
	}
	return volumes
}

// Used returns how much of a storage is taken, as a node sees it.
func (c *Cluster) Used(s *Storage, node string) int64 {
	var used int64
	for _, v := range c.Content(s, node) {
		used += c.Allocated(v)
	}
	return min(max(used, s.LeastUsed), s.Size)
}

// Allocated returns the space that a volume takes. Disks are thin, but for LVM.
func (c *Cluster) Allocated(v *Volume) int64 {
	if g := c.Guests[v.Owner]; g != nil && v.IsDisk() && c.Storages[StorageOf(v.ID)].Type != "lvm" {
		return int64(g.Load.Disk * float64(v.Size))
	}
	return v.Size
}

// IsDisk reports whether the volume is a guest's disk.
func (v *Volume) IsDisk() bool { return v.Content == "images" || v.Content == "rootdir" }

// Volume returns a volume that the node can reach.
func (c *Cluster) Volume(id, node string) (*Volume, error) {
	s, err := c.ActiveStorage(StorageOf(id), node)
	if err != nil {
		return nil, err
	}
	for _, v := range c.Content(s, node) {
		if v.ID == id {
			return v, nil
		}
		if v.Machine != nil && id == v.DiskID() {
			return &Volume{ID: id, Node: v.Node, Content: v.Content, Format: strings.TrimPrefix(v.Format+"+vmdk", "vmx+"), Size: v.Size}, nil
		}
	}
	return nil, fmt.Errorf("volume '%s' does not exist", id)
}

// AddVolume stores a volume, in place of any that has its ID.
func (c *Cluster) AddVolume(v *Volume) *Volume {
	c.Volumes = slices.DeleteFunc(c.Volumes, func(old *Volume) bool { return old.ID == v.ID && old.Node == v.Node })
	c.Volumes = append(c.Volumes, v)
	return v
}

// RemoveVolume deletes a volume.
func (c *Cluster) RemoveVolume(v *Volume) {
	c.Volumes = slices.DeleteFunc(c.Volumes, func(old *Volume) bool { return old == v })
}

// HasLinkedClones reports whether other disks rest on this one.
func (c *Cluster) HasLinkedClones(base *Volume) bool {
	return slices.ContainsFunc(c.Volumes, func(v *Volume) bool { return v.Base == base.ID && v.Node == base.Node })
}

// NewFile describes an ISO image, a container template, a cloud image or a snippet.
func (c *Cluster) NewFile(s *Storage, node, content, name string, size int64) *Volume {
	format := name[strings.LastIndex(name, ".")+1:]
	switch {
	case content == "iso":
		format = "iso"
	case content == "snippets":
		format = "snippet"
	case content == "vztmpl" && format != "tar":
		format = "t" + format
	}
	return &Volume{
		ID: s.ID + ":" + content + "/" + name, Node: s.Home(node),
		Content: content, Format: format, Size: size, Created: c.Clock.Now(),
	}
}

// Path returns where a node finds a volume.
func (s *Storage) Path(v *Volume) string {
	name := strings.TrimPrefix(v.ID, s.ID+":")
	switch {
	case !s.FileBased():
		return path.Join("/dev", cmp.Or(s.Options["vgname"], s.ID), name)
	case v.IsDisk():
		name = "images/" + name
	default:
		name = strings.NewReplacer("iso/", "template/iso/", "vztmpl/", "template/cache/", "backup/", "dump/").Replace(name)
	}
	return path.Join(cmp.Or(s.Options["path"], "/mnt/pve/"+s.ID), name)
}
