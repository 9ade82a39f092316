package model

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Disk is a config entry that names a volume: a drive, a mount point or an
// unused disk.
type Disk struct {
	Key   string
	Props Props
}

var diskFamilies = []string{"ide", "sata", "scsi", "virtio", "efidisk", "tpmstate", "rootfs", "mp", "unused"}

// IsDiskKey reports whether a config key names a volume.
func IsDiskKey(key string) bool { return slices.Contains(diskFamilies, Family(key)) }

// ParseDisk parses a config entry.
func ParseDisk(key, value string) Disk { return Disk{key, ParseProps(value, "file", "volume")} }

func (d Disk) String() string { return d.Props.Format() }

// Volume returns the volume ID, a host path, or none.
func (d Disk) Volume() string { return d.Props[""] }

// Size returns the size that the entry states.
func (d Disk) Size() int64 { return ParseSize(d.Props["size"]) }

// OnHost reports whether the entry names a path on the host.
func (d Disk) OnHost() bool { return strings.HasPrefix(d.Volume(), "/") }

// Managed reports whether the volume is on a storage.
func (d Disk) Managed() bool { return !d.OnHost() && strings.Contains(d.Volume(), ":") }

// Unused reports whether the disk is detached.
func (d Disk) Unused() bool { return Family(d.Key) == "unused" }

// CloudInit reports whether this is the drive that Proxmox generates.
func (d Disk) CloudInit() bool { return d.Managed() && strings.Contains(d.Volume(), "cloudinit") }

// CDROM reports whether the drive takes discs. A cloud-init drive does not.
func (d Disk) CDROM() bool { return d.Props["media"] == "cdrom" && !d.CloudInit() }

// Data reports whether the entry is an attached volume that belongs with the guest.
func (d Disk) Data() bool { return d.Managed() && !d.CDROM() && !d.Unused() }

// NewSize returns the size that "storage:GiB" asks for.
func (d Disk) NewSize() (size int64, isNew bool) {
	_, name, _ := strings.Cut(d.Volume(), ":")
	if _, err := strconv.ParseFloat(name, 64); err != nil && name != "cloudinit" {
		return 0, false
	}
	if name == "cloudinit" || Family(d.Key) == "efidisk" || Family(d.Key) == "tpmstate" {
		return 4 * MiB, true
	}
	return ParseSize(name + "G"), true
}

// Disks returns a configuration's disks, ordered by key.
func (c Config) Disks() []Disk {
	var disks []Disk
	for _, key := range c.Keys() {
		if IsDiskKey(key) {
			disks = append(disks, ParseDisk(key, c[key]))
		}
	}
	return disks
}

// Disks returns the guest's disks, ordered by key.
func (g *Guest) Disks() []Disk { return g.Config.Disks() }

// BootDisk returns the disk whose size stands for the guest's.
func (g *Guest) BootDisk() (Disk, bool) {
	order := SplitList(ParseProps(g.Config["boot"])["order"])
	for _, key := range append(order, g.Config["bootdisk"], "rootfs") {
		if d := ParseDisk(key, g.Config[key]); IsDiskKey(key) && d.Data() && !d.CloudInit() {
			return d, true
		}
	}
	return Disk{}, false
}

// DiskContent is the type of content that a storage must take to hold such a guest.
func (k Kind) DiskContent() string { return k.Pick("images", "rootdir") }

// Allocate makes a new volume for one of a guest's disks and points the entry at it.
func (c *Cluster) Allocate(g *Guest, d Disk, storage string, size int64) (*Volume, error) {
	s, err := c.ActiveStorage(storage, g.Node)
	if err != nil {
		return nil, err
	}
	if !s.Holds(g.Kind.DiskContent()) {
		return nil, fmt.Errorf("storage '%s' does not support %s", s.ID, g.Kind.Pick("vm images", "container directories"))
	}
	v := &Volume{
		Node: s.Home(g.Node), Content: g.Kind.DiskContent(), Format: cmp.Or(d.Props["format"], "raw"),
		Size: size, Owner: g.ID, Created: c.Clock.Now(),
	}
	if !s.FileBased() && v.Format != "raw" {
		return nil, fmt.Errorf("unsupported format '%s'", v.Format)
	}
	if s.Type == "zfspool" && g.Kind == Container {
		v.Format = "subvol"
	}
	if d.CloudInit() {
		v.ID = diskID(s, v, "cloudinit")
		d.Props["media"] = "cdrom"
	} else {
		v.ID = c.freeDiskID(s, v)
		d.Props["size"] = FormatSize(size)
	}
	d.Props[""] = v.ID
	delete(d.Props, "format")
	return c.AddVolume(v), nil
}

func diskID(s *Storage, v *Volume, suffix string) string {
	switch {
	case s.FileBased():
		return fmt.Sprintf("%s:%d/vm-%d-%s.%s", s.ID, v.Owner, v.Owner, suffix, v.Format)
	case v.Format == "subvol":
		return fmt.Sprintf("%s:subvol-%d-%s", s.ID, v.Owner, suffix)
	}
	return fmt.Sprintf("%s:vm-%d-%s", s.ID, v.Owner, suffix)
}

func (c *Cluster) freeDiskID(s *Storage, v *Volume) string {
	content := c.Content(s, v.Node)
	for n := 0; ; n++ {
		suffix := fmt.Sprintf("disk-%d", n)
		stem := fmt.Sprintf("-%d-%s.", v.Owner, suffix)
		if !slices.ContainsFunc(content, func(old *Volume) bool { return strings.Contains(old.ID+".", stem) }) {
			return diskID(s, v, suffix)
		}
	}
}

// CopyDisk gives a guest a full copy of a disk, on the given storage or else on
// the disk's own.
func (c *Cluster) CopyDisk(to *Guest, d Disk, storage, format string) error {
	storage = cmp.Or(storage, StorageOf(d.Volume()))
	delete(d.Props, "format")
	if s := c.Storages[storage]; s != nil && s.FileBased() {
		if format == "" && strings.HasSuffix(d.Volume(), ".qcow2") {
			format = "qcow2"
		}
		d.Props["format"] = format
	}
	size := d.Size()
	if d.CloudInit() {
		size = 4 * MiB
	}
	if _, err := c.Allocate(to, d, storage, size); err != nil {
		return err
	}
	to.Config[d.Key] = d.String()
	return nil
}

// LinkDisk gives a guest a linked clone of a template's disk. On thin LVM the
// clone does not depend on its base; elsewhere it does, and its ID shows that.
func (c *Cluster) LinkDisk(to *Guest, d Disk) error {
	base := d.Volume()
	if err := c.CopyDisk(to, d, "", to.Kind.Pick("qcow2", "")); err != nil {
		return err
	}
	if storage := StorageOf(base); c.Storages[storage].Type != "lvmthin" {
		v := c.OwnVolume(to, d)
		v.Base, v.ID = base, base+"/"+strings.TrimPrefix(v.ID, storage+":")
		d.Props[""] = v.ID
		to.Config[d.Key] = d.String()
	}
	return nil
}

// OwnVolume returns a disk's volume if it exists and belongs to the guest.
func (c *Cluster) OwnVolume(g *Guest, d Disk) *Volume {
	if v, err := c.Volume(d.Volume(), g.Node); err == nil && v.Owner == g.ID && v.IsDisk() {
		return v
	}
	return nil
}

// OwnVolumes returns the guest's volumes that its configuration or a snapshot names.
func (c *Cluster) OwnVolumes(g *Guest) []*Volume {
	disks := append(g.Disks(), g.Pending.Disks()...)
	for _, s := range g.Snapshots {
		disks = append(disks, s.Config.Disks()...)
	}
	var volumes []*Volume
	for _, d := range disks {
		if v := c.OwnVolume(g, d); v != nil && !slices.Contains(volumes, v) {
			volumes = append(volumes, v)
		}
	}
	return volumes
}

// FreeDisks deletes the guest's own volumes.
func (c *Cluster) FreeDisks(g *Guest) {
	for _, v := range c.OwnVolumes(g) {
		c.RemoveVolume(v)
	}
}

// KeepUnused lists a volume under the first free unused key.
func (g *Guest) KeepUnused(volume string) {
	if slices.ContainsFunc(g.Disks(), func(d Disk) bool { return d.Volume() == volume }) {
		return
	}
	for n := 0; ; n++ {
		if key := "unused" + strconv.Itoa(n); g.Config[key] == "" {
			g.Config[key] = volume
			return
		}
	}
}

// MakeTemplate turns a guest into a template, and its disks into base images.
func (c *Cluster) MakeTemplate(g *Guest) {
	g.Config["template"] = "1"
	for _, d := range g.Disks() {
		v := c.OwnVolume(g, d)
		if v == nil || !d.Data() || d.CloudInit() || c.Storages[StorageOf(v.ID)].Type == "lvm" {
			continue
		}
		storage, name, _ := strings.Cut(v.ID, ":")
		v.ID = storage + ":" + strings.NewReplacer("vm-", "base-", "subvol-", "basevol-").Replace(name)
		d.Props[""] = v.ID
		g.Config[d.Key] = d.String()
	}
}
