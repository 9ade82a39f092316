package model

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Migration says where and how a guest moves.
type Migration struct {
	Target     string
	Live       bool // keep it running
	Restart    bool // stop a container, and start it again there
	LocalDisks bool // copy a running VM's local disks
	Force      bool // move a stopped VM although it uses local devices

	// Storages maps a storage to the one that replaces it; the key "" stands for all.
	Storages map[string]string
}

func (m Migration) storageFor(source string) string {
	return cmp.Or(m.Storages[source], m.Storages[""], source)
}

// LocalDisks returns the guest's disks and discs that only its own node has.
func (c *Cluster) LocalDisks(g *Guest) []Disk {
	return slices.DeleteFunc(g.Disks(), func(d Disk) bool {
		if d.OnHost() {
			return IsOn(d.Props["shared"])
		}
		s := c.Storages[StorageOf(d.Volume())]
		return !d.Managed() || s != nil && s.Shared
	})
}

// LocalDevices returns the config keys that tie a VM to its host. Of the mapped
// ones, those are all but the PCI devices of a stopped VM.
func (g *Guest) LocalDevices() []string {
	keys := []string{}
	for _, key := range g.Config.Keys() {
		host := ParseProps(g.Config[key], "host")[""]
		if slices.Contains([]string{"hostpci", "usb", "serial", "parallel", "virtiofs"}, Family(key)) &&
			host != "spice" && host != "socket" && (g.Running || Family(key) != "hostpci" || host != "") {
			keys = append(keys, key)
		}
	}
	return keys
}

// Mappings returns the name of each mapped device of a VM, by its config key.
func (g *Guest) Mappings() Config {
	names := Config{}
	for key, value := range g.Config {
		if Family(key) == "virtiofs" {
			names[key] = ParseProps(value, "dirid")[""]
		} else if name := ParseProps(value)["mapping"]; name != "" && key != "description" {
			names[key] = name
		}
	}
	return names
}

// Unmapped returns the keys of the mapped devices that a node lacks.
func (c *Cluster) Unmapped(g *Guest, node string) []string {
	mappings := g.Mappings()
	return slices.DeleteFunc(mappings.Keys(), func(key string) bool { return slices.Contains(c.Node(node).Mappings, mappings[key]) })
}

// MigrationJob returns the job that moves a guest to another node.
func (c *Cluster) MigrationJob(g *Guest, user string, m Migration) Job {
	logf := func(t *Task, format string, args ...any) {
		t.Logf(c.Clock.Now().Format(time.DateTime)+" "+format, args...)
	}
	job := GuestJob(g, "migrate", user)
	job.Begin = func(t *Task) error {
		if err := c.checkMigration(g, m); err != nil {
			return err
		}
		logf(t, "starting migration of %s to node '%s' (%s)", g, m.Target, c.Node(m.Target).Address)
		if err := c.checkLocalDisks(g, m); err != nil {
			logf(t, "ERROR: migration aborted (duration 00:00:00): %v", err)
			return errors.New("migration aborted")
		}
		t.Lock(g, "migrate")
		return nil
	}
	job.Finish = func(t *Task) error {
		if err := c.move(g, m); err != nil {
			return err
		}
		logf(t, "migration finished successfully (duration %s)", time.Time{}.Add(c.TaskDuration).Format(time.TimeOnly))
		return nil
	}
	return job
}

func (c *Cluster) checkMigration(g *Guest, m Migration) error {
	if err := cmp.Or(c.WaitForGuest(g), g.CheckLock()); err != nil {
		return err
	}
	if g.Kind == Container && g.Running && m.Live {
		return errors.New("lxc live migration is currently not implemented")
	}
	mapped := g.Mappings()
	switch devices := slices.DeleteFunc(g.LocalDevices(), func(key string) bool { return mapped[key] != "" }); {
	case len(devices) > 0 && (g.Running || !m.Force):
		return fmt.Errorf("can't migrate VM which uses local devices: %s", strings.Join(devices, ", "))
	case len(c.Unmapped(g, m.Target)) > 0:
		return fmt.Errorf("can't migrate to '%s': missing mapped devices %s", m.Target, strings.Join(c.Unmapped(g, m.Target), ", "))
	case len(mapped) > 0 && g.Running:
		return fmt.Errorf("can't live migrate running VM which uses following mapped devices: %s", strings.Join(mapped.Keys(), ", "))
	}
	for _, d := range g.Disks() {
		if g.Kind == Container && d.OnHost() && !IsOn(d.Props["shared"]) {
			return fmt.Errorf("cannot migrate local bind mount point '%s'", d.Key)
		}
		source := c.Storages[StorageOf(d.Volume())]
		if source == nil || d.CDROM() && !source.Shared {
			continue
		}
		id := source.ID
		if !source.Shared {
			id = m.storageFor(id)
		}
		s, err := c.ActiveStorage(id, m.Target)
		if err != nil {
			return err
		}
		if content := g.Kind.DiskContent(); !d.CDROM() && !s.Holds(content) {
			return fmt.Errorf("%s: content type '%s' is not available on storage '%s'", d.Volume(), content, id)
		}
	}
	if !c.Node(m.Target).Online {
		return Failf("Can't connect to destination address using public key")
	}
	return nil
}

func (c *Cluster) checkLocalDisks(g *Guest, m Migration) error {
	live := g.Kind == VM && g.Running
	for _, d := range c.LocalDisks(g) {
		v := c.OwnVolume(g, d)
		var reason string
		switch {
		case d.OnHost():
			reason = "local file/device"
		case d.CDROM():
			reason = "local cdrom image"
		case v == nil || d.CloudInit():
		case c.HasLinkedClones(v):
			reason = "referenced by linked clone(s)"
		case v.Base != "":
			return fmt.Errorf("can't migrate '%s' as it's a clone of '%s'", v.ID, v.Base)
		case live && !m.LocalDisks:
			return fmt.Errorf("can't live migrate attached local disks without with-local-disks option")
		case !g.InSnapshot(v.ID):
		case live && len(c.Replicas(g)) == 0:
			reason = "online storage migration not possible if non-replicated snapshot exists"
		case v.Format != "qcow2" && c.Storages[StorageOf(v.ID)].Type != "zfspool":
			reason = "non-migratable snapshot exists"
		}
		if reason != "" {
			return fmt.Errorf("can't migrate local disk '%s': %s", d.Volume(), reason)
		}
	}
	return nil
}

func (c *Cluster) move(g *Guest, m Migration) error {
	source, volumes, disks := g.Node, c.OwnVolumes(g), c.LocalDisks(g)
	g.Node = m.Target
	for _, v := range volumes {
		from := StorageOf(v.ID)
		if v.Node == "" {
			continue
		}
		if m.storageFor(from) == from {
			v.Node = m.Target
			continue
		}
		for _, d := range disks {
			if d.Volume() != v.ID {
				continue
			}
			d.Props["size"] = FormatSize(v.Size)
			if err := c.CopyDisk(g, d, m.storageFor(from), ""); err != nil {
				return err
			}
			if d.Unused() {
				g.Config[d.Key] = d.Volume()
			}
		}
		c.RemoveVolume(v)
	}
	c.turnReplication(g, source)
	if g.Kind == Container && g.Running {
		g.Stop()
		return c.Start(g, false)
	}
	return nil
}

// Relocate puts a guest and its local disks on another node.
func (c *Cluster) Relocate(g *Guest, node string) {
	for _, v := range c.OwnVolumes(g) {
		if v.Node != "" {
			v.Node = node
		}
	}
	g.Node = node
}
