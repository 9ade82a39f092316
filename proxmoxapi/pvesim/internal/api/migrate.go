package api

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s *server) routeMigration() {
	s.handleGuest("GET /migrate", s.vmPreconditions, model.VM)
	s.handleGuest("GET /migrate", s.containerPreconditions, model.Container)
	s.handleGuest("POST /migrate", s.migrate)
	s.handleGuest("POST /remote_migrate", s.remoteMigrate)
	s.handle("GET /nodes/{node}/capabilities/qemu/migration", func(*wire.Request) (any, error) { return object{"has-dbus-vmstate": 1}, nil })
}

func (s *server) migrate(r guestCall, g *model.Guest) (any, error) {
	m := model.Migration{
		Target: r.String("target"), Live: r.Bool("online"), Restart: r.Bool("restart"),
		LocalDisks: r.Bool("with-local-disks"), Force: r.Bool("force"), Storages: map[string]string{},
	}
	if m.Target == r.node {
		return nil, wire.BadParam("target", "target is local node.")
	}
	err := cmp.Or(s.CheckQuorum(), s.CheckNode(m.Target), rootOnly(r.Request, "force", "migration_type", "migration_network"))
	if err != nil {
		return nil, err
	}
	replicas := s.Replicas(g)
	switch {
	case g.Kind == model.VM && g.CheckLock() != nil:
		return nil, g.CheckLock()
	case g.Running && g.Kind == model.VM && !m.Live:
		return nil, errors.New("can't migrate running VM without --online")
	case g.Running && !m.Live && !m.Restart:
		return nil, errors.New("can't migrate running container without --online or --restart")
	case g.Running && g.Kind == model.VM && len(replicas) > 0 && !slices.Contains(replicas, m.Target) && !m.Force:
		return nil, model.Failf("Cannot live-migrate replicated VM to node '%s' - not a replication target. Use 'force' to override.", m.Target)
	}
	pairs := model.SplitList(r.String(r.kind.Pick("targetstorage", "target-storage")))
	var mayMoveDisks error
	if !slices.Contains(pairs, "1") {
		mayMoveDisks = r.Caller.Require(model.ACLPath(g.ID), "VM.Config.Disk")
	}
	for _, pair := range pairs {
		from, to, isPair := strings.Cut(pair, ":")
		if !isPair {
			from, to = "", pair
		}
		if to == "1" { // every storage stands for itself
			continue
		}
		if err := cmp.Or(mayMoveDisks, requireSpace(r.Request, to), s.checkDiskStorage(g.Kind, to, m.Target)); err != nil {
			return nil, err
		}
		m.Storages[from] = to
	}
	resource := s.Managed(g)
	if resource == nil {
		return s.start(s.MigrationJob(g, r.Caller.ID, m))
	}
	job := r.jobOfType("hamigrate")
	job.Finish = func(t *model.Task) error {
		t.Logf("Requesting HA migration for %s to node %s", g, m.Target)
		s.RequestMove(resource, m.Target)
		return nil
	}
	return s.start(job)
}

func (s *server) otherNodes(g *model.Guest) []string {
	names := []string{}
	for _, n := range s.nodes() {
		if n.Name != g.Node {
			names = append(names, n.Name)
		}
	}
	return names
}

func (s *server) containerPreconditions(_ guestCall, g *model.Guest) (any, error) {
	return struct {
		Running    flag     `json:"running"`
		Allowed    []string `json:"allowed-nodes"`
		NotAllowed struct{} `json:"not-allowed-nodes"`
	}{Running: flag(g.Running), Allowed: s.otherNodes(g)}, cmp.Or(s.CheckQuorum(), g.CheckLock())
}

type localDisk struct {
	VolID      string `json:"volid"`
	DriveName  string `json:"drivename,omitempty"`
	Size       int64  `json:"size,omitempty"`
	CDROM      flag   `json:"cdrom"`
	IsUnused   flag   `json:"is_unused"`
	IsAttached flag   `json:"is_attached"`
	Shared     flag   `json:"shared"`
	Replicate  flag   `json:"replicate"`

	Snapshots map[string]flag `json:"referenced_in_snapshot,omitempty"`
}

type obstacles struct {
	Storages []string `json:"unavailable_storages,omitempty"`
	Mappings []string `json:"unavailable-resources,omitempty"`
	HA       []object `json:"blocking-ha-resources,omitempty"`
}

type vmPreconditions struct {
	Running          flag                 `json:"running"`
	Allowed          []string             `json:"allowed_nodes"`
	NotAllowed       map[string]obstacles `json:"not_allowed_nodes"`
	LocalDisks       []localDisk          `json:"local_disks"`
	LocalResources   []string             `json:"local_resources"`
	MappedResources  []string             `json:"mapped-resources"`
	MappedInfo       object               `json:"mapped-resource-info"`
	MovesConnections flag                 `json:"has-dbus-vmstate,omitempty"`
}

func (s *server) vmPreconditions(_ guestCall, g *model.Guest) (any, error) {
	return s.preconditionsOf(g), cmp.Or(s.CheckQuorum(), g.CheckLock())
}

func (s *server) preconditionsOf(g *model.Guest) vmPreconditions {
	result := vmPreconditions{flag(g.Running), []string{}, map[string]obstacles{}, []localDisk{}, g.LocalDevices(), []string{}, object{}, flag(s.AtLeast(9))}
	for key, name := range g.Mappings() {
		result.MappedResources, result.MappedInfo[key] = append(result.MappedResources, key), object{"name": name}
	}
	for _, node := range s.otherNodes(g) {
		var missing []string
		for _, d := range g.Disks() {
			id := model.StorageOf(d.Volume())
			if _, err := s.ActiveStorage(id, node); d.Managed() && err != nil && !slices.Contains(missing, id) {
				missing = append(missing, id)
			}
		}
		found := obstacles{Storages: missing, Mappings: s.Unmapped(g, node)}
		if resource := s.Managed(g); resource != nil {
			for _, rival := range s.Blockers(resource, node) {
				found.HA = append(found.HA, object{"sid": rival.Guest.SID(), "cause": "resource-affinity"})
			}
		}
		if result.NotAllowed[node] = found; len(found.Storages)+len(found.Mappings)+len(found.HA) == 0 {
			result.Allowed = append(result.Allowed, node)
		}
	}
	for _, d := range s.LocalDisks(g) {
		if !d.CloudInit() {
			result.LocalDisks = append(result.LocalDisks, localDisk{
				VolID: d.Volume(), DriveName: d.Key, Size: d.Size(), CDROM: flag(d.CDROM()),
				IsUnused: flag(d.Unused()), IsAttached: flag(!d.Unused()), Replicate: d.Props["replicate"] != "0",
				Snapshots: snapshotsWith(g, d.Volume()),
			})
		}
	}
	return result
}

func snapshotsWith(g *model.Guest, volume string) map[string]flag {
	names := map[string]flag{}
	for _, snapshot := range g.Snapshots {
		if slices.ContainsFunc(snapshot.Config.Disks(), func(d model.Disk) bool { return d.Volume() == volume }) {
			names[snapshot.Name] = true
		}
	}
	return names
}
