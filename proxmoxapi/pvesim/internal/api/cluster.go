package api

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s *server) routeCluster() {
	s.handle("GET /version", s.version)
	s.handle("GET /cluster/status", s.clusterStatus)
	s.handle("GET /cluster/resources", s.resources)
	s.handle("GET /cluster/nextid", s.nextID)
	s.handle("GET /cluster/config/qdevice", s.qdevice)
	s.handle("GET /cluster/config/nodes", s.corosyncNodes)
}

func (s *server) qdevice(*wire.Request) (any, error) {
	if s.QDevice == "" {
		return object{}, nil
	}
	return object{"Model": "Net", "Algorithm": "Fifty-Fifty split", "QNetd host": "192.0.2.9:5403", "State": s.QDevice}, nil
}

const repoID = "0000000000000000"

func (s *server) version(*wire.Request) (any, error) {
	return versionOf(s.Nodes[0]), nil
}

func (s *server) clusterStatus(*wire.Request) (any, error) {
	type cluster struct {
		ID      string `json:"id"`
		Type    string `json:"type"`
		Name    string `json:"name"`
		Nodes   int    `json:"nodes"`
		Quorate flag   `json:"quorate"`
		Version int    `json:"version"`
	}
	type member struct {
		ID     string `json:"id"`
		Type   string `json:"type"`
		Name   string `json:"name"`
		NodeID int    `json:"nodeid"`
		IP     string `json:"ip"`
		Level  string `json:"level"`
		Local  flag   `json:"local"`
		Online flag   `json:"online"`
	}
	var list []any
	firstID := 0
	if s.Clustered() {
		list, firstID = append(list, cluster{"cluster", "cluster", s.Name(), len(s.Nodes), flag(s.Quorate()), len(s.Nodes)}), 1
	}
	for _, n := range s.nodes() {
		i := slices.Index(s.Nodes, n)
		list = append(list, member{"node/" + n.Name, "node", n.Name, firstID + i, n.Address, "", i == 0, flag(n.Online)})
	}
	return list, nil
}

func (s *server) resources(r *wire.Request) (any, error) {
	wanted := func(kind string) bool { return !r.Has("type") || r.String("type") == kind }
	list := []any{}
	for _, p := range model.Sorted(s.Pools) {
		if !r.Has("type") && r.Caller.Can("/pool/"+p.ID, "Pool.Audit") {
			list = append(list, s.poolResource(p))
		}
	}
	for _, g := range model.Sorted(s.Guests) {
		if wanted("vm") && r.Caller.Can(model.ACLPath(g.ID), "VM.Audit") {
			entry := s.guestResource(g)
			entry.Lock, entry.Tags = g.Config["lock"], g.Config["tags"]
			if g.Pool != "" && r.Caller.Can("/pool/"+g.Pool, "Pool.Audit") {
				entry.Pool = g.Pool
			}
			if resource := s.HA[g.ID]; resource != nil {
				entry.HAState = resource.State()
			}
			list = append(list, entry)
		}
	}
	for _, n := range s.nodes() {
		if wanted("node") {
			list = append(list, s.nodeResource(r, n))
		}
	}
	for _, storage := range model.Sorted(s.Storages) {
		if !wanted("storage") || storage.Disabled || !r.Caller.Can("/storage/"+storage.ID, "Datastore.Audit") {
			continue
		}
		for _, n := range s.nodes() {
			if storage.On(n.Name) {
				list = append(list, s.storageResource(storage, n))
			}
		}
	}
	for _, n := range s.nodes() {
		if wanted("sdn") && r.Caller.Can("/sdn/zones/localnetwork", "SDN.Audit") {
			list = append(list, map[string]string{
				"id": "sdn/" + n.Name + "/localnetwork", "type": "sdn", "node": n.Name, "sdn": "localnetwork", "status": "ok",
			})
		}
	}
	return list, nil
}

// A resource is what all entries of the resource list have.
type resource struct {
	ID     string `json:"id"`
	Type   string `json:"type"`
	Node   string `json:"node"`
	Status string `json:"status"`
}

// usage is the load of a guest, a node or a pool.
type usage struct {
	Uptime  int64   `json:"uptime"`
	CPU     float64 `json:"cpu"`
	MaxCPU  float64 `json:"maxcpu"`
	Mem     int64   `json:"mem"`
	MaxMem  int64   `json:"maxmem"`
	Disk    int64   `json:"disk"`
	MaxDisk int64   `json:"maxdisk"`
}

type guestResource struct {
	resource
	*reportedGuest
	VMID    int    `json:"vmid"`
	Lock    string `json:"lock,omitempty"`
	Tags    string `json:"tags,omitempty"`
	Pool    string `json:"pool,omitempty"`
	HAState string `json:"hastate,omitempty"`
}

type reportedGuest struct {
	usage
	Name      string `json:"name"`
	Template  flag   `json:"template"`
	MemHost   *int64 `json:"memhost,omitempty"`
	NetIn     int64  `json:"netin"`
	NetOut    int64  `json:"netout"`
	DiskRead  int64  `json:"diskread"`
	DiskWrite int64  `json:"diskwrite"`
}

func (s *server) guestResource(g *model.Guest) guestResource {
	entry := guestResource{resource: resource{fmt.Sprintf("%s/%d", g.Kind, g.ID), string(g.Kind), g.Node, "unknown"}, VMID: g.ID}
	if st := s.ReportedStats(g); st != nil {
		entry.Status = st.Status
		entry.reportedGuest = &reportedGuest{
			usage{st.Uptime, st.CPU, st.CPUs, st.Memory, st.MaxMemory, st.Disk, st.MaxDisk},
			st.Name, flag(st.Template), s.hostMemory(g, *st), st.NetIn, st.NetOut, st.DiskRead, st.DiskWrite,
		}
	}
	return entry
}

// hostMemory returns what a guest costs its host, which Proxmox reports since 9.
func (s *server) hostMemory(g *model.Guest, st model.Stats) *int64 {
	switch {
	case !s.AtLeast(9):
		return nil
	case g.Kind == model.VM && st.Memory > 0:
		return new(st.Memory + 96*model.MiB)
	}
	return new(int64(0))
}

func (s *server) poolResource(p *model.Pool) any {
	entry := struct {
		*usage
		ID   string `json:"id"`
		Type string `json:"type"`
		Pool string `json:"pool"`
	}{nil, "/pool/" + p.ID, "pool", p.ID}
	var sum usage
	for _, g := range model.Sorted(s.Guests) {
		if st := s.ReportedStats(g); g.Pool == p.ID && st != nil {
			sum.CPU = (sum.CPU*sum.MaxCPU + st.CPU*st.CPUs) / (sum.MaxCPU + st.CPUs)
			sum.Uptime, sum.MaxCPU = max(sum.Uptime, st.Uptime), sum.MaxCPU+st.CPUs
			sum.Mem, sum.MaxMem = sum.Mem+st.Memory, sum.MaxMem+st.MaxMemory
			sum.Disk, sum.MaxDisk = sum.Disk+st.Disk, sum.MaxDisk+st.MaxDisk
			entry.usage = &sum
		}
	}
	return entry
}

func (s *server) storageResource(storage *model.Storage, n *model.Node) any {
	entry := struct {
		resource
		Storage    string `json:"storage"`
		PluginType string `json:"plugintype"`
		Content    string `json:"content"`
		Shared     flag   `json:"shared"`
		Disk       *int64 `json:"disk,omitempty"`
		MaxDisk    int64  `json:"maxdisk,omitempty"`
	}{
		resource: resource{"storage/" + n.Name + "/" + storage.ID, "storage", n.Name, "unknown"},
		Storage:  storage.ID, PluginType: storage.Type, Content: contentList(storage), Shared: flag(storage.Shared),
	}
	if n.Online && !storage.Down(n.Name) {
		entry.Status, entry.Disk, entry.MaxDisk = "available", new(s.Used(storage, n.Name)), storage.Size
	}
	return entry
}

func (s *server) nextID(r *wire.Request) (any, error) {
	if id := r.Int("vmid"); id != 0 {
		if s.Guests[id] != nil {
			return nil, wire.BadParam("vmid", "VM %d already exists", id)
		}
		return strconv.Itoa(id), nil
	}
	bounds := model.Config(model.ParseProps(s.Options["next-id"]))
	lower, upper := int(bounds.Int("lower", 100)), int(bounds.Int("upper", 1_000_000))
	for id := lower; id < upper; id++ {
		if s.Guests[id] == nil {
			return strconv.Itoa(id), nil
		}
	}
	return nil, fmt.Errorf("unable to get any free VMID in range [%d, %d]", lower, upper)
}

func (s *server) corosyncNodes(*wire.Request) (any, error) {
	list := []object{}
	for i, n := range s.Nodes {
		if s.Clustered() {
			list = append(list, object{"name": n.Name, "node": n.Name, "nodeid": fmt.Sprint(i + 1), "quorum_votes": fmt.Sprint(n.Votes), "ring0_addr": n.Address})
		}
	}
	return list, nil
}
