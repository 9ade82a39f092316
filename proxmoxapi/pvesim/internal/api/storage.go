package api

import (
	"cmp"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s *server) routeStorage() {
	s.handle("GET /nodes/{node}/storage", s.listStorages)
	s.handle("GET /nodes/{node}/storage/{storage}/status", s.readStorageStatus)
}

// handleStorage registers a route below a storage that the node must be able to use.
func (s *server) handleStorage(route string, h func(*wire.Request, *model.Storage) (any, error)) {
	s.handle(strings.Replace(route, " ", " /nodes/{node}/storage/{storage}", 1), func(r *wire.Request) (any, error) {
		storage, err := s.ActiveStorage(r.String("storage"), r.String("node"))
		if err != nil {
			return nil, err
		}
		return h(r, storage)
	})
}

var errNoStorage = wire.BadParam("storage", "No such storage.")

func seesStorage(r *wire.Request, storage *model.Storage) bool {
	return r.Caller.CanAny("/storage/"+storage.ID, "Datastore.Audit", "Datastore.AllocateSpace")
}

func contentList(storage *model.Storage) string {
	return strings.Join(unordered(slices.Clone(storage.Content), func(content string) any { return content }), ",")
}

type storageStatus struct {
	Storage      string   `json:"storage,omitempty"`
	Type         string   `json:"type"`
	Content      string   `json:"content"`
	Shared       flag     `json:"shared"`
	Enabled      flag     `json:"enabled"`
	Active       flag     `json:"active"`
	Total        int64    `json:"total"`
	Used         int64    `json:"used"`
	Avail        int64    `json:"avail"`
	UsedFraction *float64 `json:"used_fraction,omitempty"`
}

func (s *server) storageStatus(storage *model.Storage, node string) storageStatus {
	status := storageStatus{Type: storage.Type, Content: contentList(storage), Shared: flag(storage.Shared)}
	status.Enabled = flag(!storage.Disabled && storage.On(node))
	if bool(status.Enabled) && !storage.Down(node) {
		status.Active, status.Total, status.Used = true, storage.Size, s.Used(storage, node)
		status.Avail = status.Total - status.Used
	}
	return status
}

func (s *server) listStorages(r *wire.Request) (any, error) {
	if r.Has("storage") && s.Storages[r.String("storage")] == nil {
		return nil, errNoStorage
	}
	if err := unmodelled(r, "format"); err != nil {
		return nil, err
	}
	node := r.String("node")
	target := cmp.Or(r.String("target"), node)
	list := []storageStatus{}
	for _, storage := range model.Sorted(s.Storages) {
		switch {
		case !seesStorage(r, storage),
			cmp.Or(r.String("storage"), storage.ID) != storage.ID,
			r.Has("content") && !slices.ContainsFunc(r.List("content"), storage.Holds),
			r.Bool("enabled") && storage.Disabled,
			target != node && (!storage.Shared || !storage.On(node) || !storage.On(target)):
			continue
		}
		status := s.storageStatus(storage, node)
		if status.Storage = storage.ID; status.Total > 0 {
			status.UsedFraction = new(float64(status.Used) / float64(max(status.Total, 1)))
		}
		list = append(list, status)
	}
	return unordered(list, func(status storageStatus) any { return status.Storage }), nil
}

func (s *server) readStorageStatus(r *wire.Request) (any, error) {
	storage := s.Storages[r.String("storage")]
	if storage == nil {
		return nil, errNoStorage
	}
	return s.storageStatus(storage, r.String("node")), nil
}
