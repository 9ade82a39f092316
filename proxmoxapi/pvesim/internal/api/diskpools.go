package api

import (
	"cmp"
	"maps"
	"slices"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

// routeDiskPools serves the Ceph pools and thin pools behind the storages.
func (s *server) routeDiskPools() {
	s.handleNode("GET /ceph/pool", func(r *wire.Request, _ *model.Node) (any, error) {
		_, err := s.cephStatus(r)
		pools := []object{}
		for i, id := range slices.Sorted(maps.Keys(s.Storages)) {
			if storage := s.Storages[id]; storage.Type == "rbd" {
				pools = append(pools, object{"pool": i + 1, "pool_name": id, "type": "replicated", "pg_num": 128, "crush_rule": 0, "crush_rule_name": "replicated_rule",
					"size": cmp.Or(storage.Copies, 3), "min_size": cmp.Or(storage.LeastCopies, 2)})
			}
		}
		return pools, err
	})
	s.handleNode("GET /disks/lvmthin", func(_ *wire.Request, n *model.Node) (any, error) {
		const metadata = 1 << 30
		pools := []object{}
		for _, id := range slices.Sorted(maps.Keys(s.Storages)) {
			if storage := s.Storages[id]; storage.Type == "lvmthin" && (len(storage.Nodes) == 0 || slices.Contains(storage.Nodes, n.Name)) {
				pools = append(pools, object{"lv": cmp.Or(storage.Options["thinpool"], id), "vg": cmp.Or(storage.Options["vgname"], "pve"), "lv_size": storage.Size,
					"used": s.Used(storage, n.Name), "metadata_size": metadata, "metadata_used": int64(max(storage.Metadata, 0.02) * metadata)})
			}
		}
		return pools, nil
	})
}
