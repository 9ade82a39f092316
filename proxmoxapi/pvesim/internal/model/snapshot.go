package model

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"
)

// A Snapshot is a guest's earlier state. As in Proxmox, its Config also holds
// its description, its snaptime, its parent and the vmstate volume.
type Snapshot struct {
	Name   string
	Config Config
	files  map[string][]byte
}

// Snapshot returns the named snapshot.
func (g *Guest) Snapshot(name string) (*Snapshot, error) {
	for _, s := range g.Snapshots {
		if s.Name == name {
			return s, nil
		}
	}
	return nil, fmt.Errorf("snapshot '%s' does not exist", name)
}

// InSnapshot reports whether a snapshot needs the volume.
func (g *Guest) InSnapshot(volume string) bool {
	return slices.ContainsFunc(g.Snapshots, func(s *Snapshot) bool {
		return slices.ContainsFunc(s.Config.Disks(), func(d Disk) bool { return d.Volume() == volume })
	})
}

// CanSnapshot reports whether the storage under every disk takes snapshots.
func (c *Cluster) CanSnapshot(g *Guest) bool {
	return !slices.ContainsFunc(g.Disks(), func(d Disk) bool {
		v, err := c.Volume(d.Volume(), g.Node)
		if d.Unused() || d.Props["media"] == "cdrom" {
			return false
		}
		if err != nil {
			return true
		}
		s := c.Storages[StorageOf(v.ID)]
		return s.Type == "lvm" || s.FileBased() && v.Format != "qcow2"
	})
}

// CheckSnapshot fails if the guest cannot take a snapshot of that name.
func (c *Cluster) CheckSnapshot(g *Guest, name string) error {
	if g.IsTemplate() {
		return errors.New("you can't take a snapshot if it's a template")
	}
	if err := g.CheckLock(); err != nil {
		return err
	}
	if _, err := g.Snapshot(name); err == nil {
		return fmt.Errorf("snapshot name '%s' already used", name)
	}
	if !c.CanSnapshot(g) {
		return errors.New("snapshot feature is not available")
	}
	return nil
}

// TakeSnapshot records the guest's state, and with memory that of a running VM.
func (g *Guest) TakeSnapshot(name, description string, memory bool, at time.Time) {
	config := maps.Clone(g.Config)
	maps.DeleteFunc(config, func(key, _ string) bool {
		return key == "description" || key == "lock" || Family(key) == "unused"
	})
	config["snaptime"] = strconv.FormatInt(at.Unix(), 10)
	if description != "" {
		config["description"] = description
	}
	if memory && g.Running {
		storage := "local"
		if d, ok := g.BootDisk(); ok {
			storage = StorageOf(d.Volume())
		}
		config["vmstate"] = fmt.Sprintf("%s:vm-%d-state-%s", storage, g.ID, name)
	}
	g.Snapshots = append(g.Snapshots, &Snapshot{name, config, maps.Clone(g.System.Files)})
	g.Config["parent"] = name
}

// DeleteSnapshot removes a snapshot and hands its children to its parent.
func (g *Guest) DeleteSnapshot(gone *Snapshot) {
	g.Snapshots = slices.DeleteFunc(g.Snapshots, func(s *Snapshot) bool { return s == gone })
	configs := []Config{g.Config}
	for _, s := range g.Snapshots {
		configs = append(configs, s.Config)
	}
	for _, config := range configs {
		if config["parent"] != gone.Name {
			continue
		}
		if config["parent"] = gone.Config["parent"]; config["parent"] == "" {
			delete(config, "parent")
		}
	}
}

// CheckRollback fails if the guest cannot go back to the snapshot.
func (c *Cluster) CheckRollback(g *Guest, name string) error {
	if g.IsTemplate() {
		return errors.New("you can't rollback if vm is a template")
	}
	s, err := g.Snapshot(name)
	if err != nil {
		return err
	}
	for _, d := range s.Config.Disks() {
		storage := c.Storages[StorageOf(d.Volume())]
		if d.Data() && storage != nil && storage.Type == "zfspool" && s != g.Snapshots[len(g.Snapshots)-1] {
			return fmt.Errorf("can't rollback, '%s' is not most recent snapshot on '%s'", name, d.Volume())
		}
	}
	return g.CheckLock()
}

// Rollback stops the guest and restores a snapshot. Disks added since then
// become unused. The guest runs afterwards only if its memory was saved.
func (c *Cluster) Rollback(g *Guest, s *Snapshot) {
	g.Stop()
	before := g.Config
	g.Config, g.Pending, g.Dropped = maps.Clone(s.Config), Config{}, nil
	for _, key := range []string{"snaptime", "vmstate", "description"} {
		delete(g.Config, key)
	}
	if notes := before["description"]; notes != "" {
		g.Config["description"] = notes
	}
	g.Config["parent"] = s.Name
	for _, d := range before.Disks() {
		if v := c.OwnVolume(g, d); v != nil && !d.CloudInit() {
			g.KeepUnused(v.ID)
		}
	}
	g.System.Files = maps.Clone(s.files)
	if s.Config["vmstate"] != "" {
		g.Running, g.Started = true, c.Clock.Now()
	}
}
