package api

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s *server) routeZFS() {
	s.handleNode("GET /disks/zfs", listZPools)
	s.handleNode("GET /disks/zfs/{name}", readZPool)
	s.handleNode("POST /disks/zfs", s.createZPool)
	s.handleNode("DELETE /disks/zfs/{name}", s.destroyZPool)
}

func listZPools(_ *wire.Request, n *model.Node) (any, error) {
	type entry struct {
		Name   string `json:"name"`
		Health string `json:"health"`
		Size   int64  `json:"size"`
		Alloc  int64  `json:"alloc"`
		Free   int64  `json:"free"`
		Frag   int    `json:"frag"`
		Dedup  int    `json:"dedup"`
	}
	list := []entry{}
	for _, pool := range model.Sorted(n.ZPools) {
		used := int64(pool.Used * float64(pool.Size))
		list = append(list, entry{pool.Name, pool.Health(), pool.Size, used, pool.Size - used, int(30 * pool.Used), 1})
	}
	return list, nil
}

type vdev struct {
	Name     string `json:"name"`
	State    string `json:"state"`
	Read     int    `json:"read"`
	Write    int    `json:"write"`
	Checksum int    `json:"cksum"`
	Message  string `json:"msg"`
	Leaf     flag   `json:"leaf"`
	Children []vdev `json:"children,omitempty"`
}

func groupOf(name string, children []vdev) vdev {
	group := vdev{Name: name, State: "ONLINE", Children: children}
	if slices.ContainsFunc(children, func(v vdev) bool { return v.State != "ONLINE" }) {
		group.State = "DEGRADED"
	}
	return group
}

func vdevs(pool *model.ZPool) []vdev {
	var disks, groups []vdev
	for _, device := range pool.Devices {
		disk := vdev{Name: device, State: "ONLINE", Leaf: true}
		if device == pool.Faulted {
			disk.State, disk.Read, disk.Write, disk.Message = "FAULTED", 14, 62, "too many errors"
		}
		disks = append(disks, disk)
	}
	kind, width := pool.Level, len(disks)
	switch kind {
	case "single":
		return disks
	case "raid10":
		kind, width = "mirror", 2
	case "raidz", "draid":
		kind += "1"
	}
	for members := range slices.Chunk(disks, width) {
		groups = append(groups, groupOf(fmt.Sprint(kind, "-", len(groups)), members))
	}
	return groups
}

func readZPool(r *wire.Request, n *model.Node) (any, error) {
	pool := n.ZPools[r.String("name")]
	if pool == nil {
		return nil, fmt.Errorf("command '/sbin/zpool status -P %s' failed: exit code 1", r.String("name"))
	}
	result := struct {
		Name     string `json:"name"`
		State    string `json:"state"`
		Status   string `json:"status,omitempty"`
		Action   string `json:"action,omitempty"`
		Scan     string `json:"scan,omitempty"`
		Errors   string `json:"errors"`
		Leaf     flag   `json:"leaf"`
		Children []vdev `json:"children"`
	}{Name: pool.Name, State: pool.Health(), Errors: "No known data errors", Children: []vdev{groupOf(pool.Name, vdevs(pool))}}
	if !pool.Scrubbed.IsZero() {
		result.Scan = "scrub repaired 0B in 00:12:40 with 0 errors on " + pool.Scrubbed.UTC().Format(time.ANSIC)
	}
	switch {
	case pool.DataErrors > 0:
		result.Errors = fmt.Sprintf("%d data errors, use '-v' for a list", pool.DataErrors)
		result.Status = "One or more devices has experienced an error resulting in data corruption."
	case pool.Faulted != "":
		result.Status, result.Action = "One or more devices are faulted.", "Replace the faulted device."
	case pool.OldFeatures:
		result.Status = "Some supported and requested features are not enabled on the pool."
	}
	return result, nil
}

var leastDisks = map[string]int{"single": 1, "mirror": 2, "raid10": 4, "raidz": 3, "raidz2": 4, "raidz3": 5, "draid": 3, "draid2": 4, "draid3": 5}

// zpoolDevices returns the devices of a new pool, if one can be made of them.
func zpoolDevices(r *wire.Request, n *model.Node) ([]*model.BlockDevice, error) {
	level := r.String("raidlevel")
	if r.Has("draid-config") && !strings.HasPrefix(level, "draid") {
		return nil, errors.New("draid-config set without using dRAID level")
	}
	var devices []*model.BlockDevice
	for _, name := range r.List("devices") {
		d, err := n.Device(name)
		if err != nil {
			return nil, err
		}
		if n.Usage(d) != "" || slices.Contains(devices, d) {
			return nil, fmt.Errorf("device '%s' is already in use", name)
		}
		devices = append(devices, d)
	}
	switch {
	case n.ZPools[r.String("name")] != nil:
		return nil, fmt.Errorf("pool '%s' already exists on node '%s'", r.String("name"), n.Name)
	case level == "raid10" && len(devices)%2 != 0:
		return nil, errors.New("raid10 needs an even number of disks")
	case level == "single" && len(devices) > 1:
		return nil, errors.New("please give only one disk for single disk mode")
	case len(devices) < leastDisks[level]:
		return nil, fmt.Errorf("%s needs at least %d disks", level, leastDisks[level])
	}
	return devices, nil
}

func (s *server) createZPool(r *wire.Request, n *model.Node) (any, error) {
	name := r.String("name")
	if _, err := zpoolDevices(r, n); err != nil {
		return nil, err
	}
	if r.Bool("add_storage") {
		if err := r.Caller.Require("/storage", "Datastore.Allocate"); err != nil {
			return nil, err
		}
		if old := s.Storages[name]; old != nil && (old.Type != "zfspool" || old.Options["pool"] != name) {
			return nil, fmt.Errorf("storage ID '%s' already defined", name)
		}
	}
	return s.startOnNode(r, "zfscreate", name, func(t *model.Task) error {
		devices, err := zpoolDevices(r, n)
		if err != nil {
			return err
		}
		pool := n.AddZPool(name, r.String("raidlevel"), devices...)
		t.Logf("# /sbin/zpool create -o ashift=%d %s %s %s", r.IntOr("ashift", 12), name, pool.Level, strings.Join(pool.Devices, " "))
		t.Logf("# /sbin/zfs set compression=%s %s", cmp.Or(r.String("compression"), "on"), name)
		switch old := s.Storages[name]; {
		case !r.Bool("add_storage"):
		case old == nil:
			s.Storages[name] = &model.Storage{
				ID: name, Type: "zfspool", Content: []string{"rootdir", "images"}, Nodes: []string{n.Name}, Size: pool.Size, Options: model.Config{"pool": name},
			}
		case !old.On(n.Name):
			old.Nodes = append(old.Nodes, n.Name)
		}
		return nil
	})
}

func (s *server) destroyZPool(r *wire.Request, n *model.Node) (any, error) {
	if err := r.Caller.Require("/storage", "Datastore.Allocate"); err != nil && r.Bool("cleanup-config") {
		return nil, err
	}
	name := r.String("name")
	return s.startOnNode(r, "zfsremove", name, func(*model.Task) error {
		pool := n.ZPools[name]
		if pool == nil {
			return fmt.Errorf("command 'zpool destroy %s' failed: exit code 1", name)
		}
		delete(n.ZPools, name)
		for _, device := range pool.Devices {
			if d := n.Devices[device]; d != nil && r.Bool("cleanup-disks") {
				n.Wipe(d)
			}
		}
		for _, storage := range s.Storages {
			if storage.Type == "zfspool" && storage.Options["pool"] == name && storage.On(n.Name) {
				s.loseStorage(storage, n, r.Bool("cleanup-config"))
			}
		}
		return nil
	})
}

// loseStorage drops a node's volumes on a storage and, if asked, the node from its configuration.
func (s *server) loseStorage(storage *model.Storage, n *model.Node, unconfigure bool) {
	for _, v := range s.Content(storage, n.Name) {
		s.RemoveVolume(v)
	}
	if !unconfigure {
		return
	}
	var others []string
	for _, other := range s.Nodes {
		if other != n && storage.On(other.Name) {
			others = append(others, other.Name)
		}
	}
	if storage.Nodes = others; others == nil {
		delete(s.Storages, storage.ID)
	}
}
