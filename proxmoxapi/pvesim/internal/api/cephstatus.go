package api

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s *server) routeCephStatus() {
	s.handle("GET /cluster/ceph/status", s.cephStatus)
	s.handle("GET /nodes/{node}/ceph/status", s.cephStatus)
	s.handle("GET /nodes/{node}/ceph/osd", s.cephOSDs)
	s.handle("GET /nodes/{node}/ceph/cmd-safety", s.cephSafety)
	s.handle("GET /cluster/ceph/flags/{flag}", func(r *wire.Request) (any, error) {
		_, err := s.cephStatus(r)
		return flag(s.CephFlags[r.String("flag")]), err
	})
	s.handle("PUT /cluster/ceph/flags/{flag}", func(r *wire.Request) (any, error) {
		if _, err := s.cephStatus(r); err != nil {
			return nil, err
		}
		if s.CephFlags == nil {
			s.CephFlags = map[string]bool{}
		}
		s.CephFlags[r.String("flag")] = r.Bool("value")
		return nil, nil
	})
}

const osdsPerNode = 4

func (s *server) cephOSDs(r *wire.Request) (any, error) {
	var hosts []object
	for i, n := range s.Nodes {
		var osds []object
		for id := i * osdsPerNode; id < (i+1)*osdsPerNode; id++ {
			status := map[bool]string{true: "up", false: "down"}[n.Online]
			osds = append(osds, object{"id": fmt.Sprint(id), "name": fmt.Sprint("osd.", id), "type": "osd", "host": n.Name, "status": status, "in": 1, "leaf": 1})
		}
		hosts = append(hosts, object{"id": fmt.Sprint(-2 - i), "name": n.Name, "type": "host", "leaf": 0, "children": osds})
	}
	_, err := s.cephStatus(r)
	return object{"root": object{"leaf": 0, "children": []object{{"id": "-1", "name": "default", "type": "root", "leaf": 0, "children": hosts}}}}, err
}

// cephSafety lets a daemon stop while two other nodes keep their copies, and most monitors remain.
func (s *server) cephSafety(r *wire.Request) (any, error) {
	others := len(slices.DeleteFunc(slices.Clone(s.Nodes), func(n *model.Node) bool { return !n.Online })) - 1
	_, err := s.cephStatus(r)
	switch {
	case r.String("service") == "mon" && 2*others <= len(s.Nodes):
		return object{"safe": 0, "status": "not enough monitors would be available"}, err
	case r.String("service") == "osd" && others < 2:
		return object{"safe": 0, "status": "unsafe to stop osd(s) at this time (129 PGs are or would become offline)"}, err
	}
	return object{"safe": 1, "status": ""}, err
}

// cephStatus reports on a Ceph with a monitor and four OSDs on each node, which
// keeps three copies of what the rbd and cephfs storages hold.
func (s *server) cephStatus(*wire.Request) (any, error) {
	const copies, groups = 3, 129
	var size, used int64
	pools := 0
	for _, storage := range s.Storages {
		if storage.Type == "rbd" || storage.Type == "cephfs" {
			pools, size, used = pools+1, size+storage.Size, used+s.Used(storage, s.LocalNode())
		}
	}
	if pools == 0 {
		return nil, errors.New("binary not installed: /usr/bin/ceph-mon")
	}
	monitors, ranks, names := []object{}, []int{}, []string{}
	for rank, n := range s.Nodes {
		if monitors = append(monitors, object{"rank": rank, "name": n.Name, "addr": n.Address + ":6789/0"}); n.Online {
			ranks, names = append(ranks, rank), append(names, n.Name)
		}
	}
	checks, state := slices.Clone(s.CephChecks), "active+clean"
	if s.CephFlags["noout"] {
		checks = append(checks, model.CephCheck{Code: "OSDMAP_FLAGS", Severity: "HEALTH_WARN", Message: "noout flag(s) set"})
	}
	if down := len(s.Nodes) - len(names); down > 0 {
		state = "active+undersized+degraded"
		checks = append(checks,
			model.CephCheck{Code: "MON_DOWN", Severity: "HEALTH_WARN", Message: fmt.Sprintf("%d/%d mons down, quorum %s", down, len(s.Nodes), strings.Join(names, ","))},
			model.CephCheck{Code: "OSD_DOWN", Severity: "HEALTH_WARN", Message: fmt.Sprintf("%d osds down", down*osdsPerNode)})
	}
	if slices.ContainsFunc(checks, func(check model.CephCheck) bool { return check.Code == "PG_DEGRADED" }) {
		state = "active+undersized+degraded"
	}
	osds := osdsPerNode * len(s.Nodes)
	return object{
		"fsid": "00000000-0000-4000-8000-00000000ce9f", "health": cephHealth(checks), "quorum": ranks, "quorum_names": names,
		"monmap": object{"epoch": len(monitors), "mons": monitors},
		"mgrmap": object{"available": true, "active_name": s.LocalNode()},
		"osdmap": object{"num_osds": osds, "num_up_osds": osdsPerNode * len(names), "num_in_osds": osds, "num_remapped_pgs": 0},
		"pgmap": object{
			"num_pools": pools, "num_pgs": groups, "pgs_by_state": []object{{"state_name": state, "count": groups}},
			"data_bytes": used, "bytes_used": copies * used, "bytes_avail": copies * (size - used), "bytes_total": copies * size,
		},
	}, nil
}

func cephHealth(checks []model.CephCheck) object {
	status, byCode := "HEALTH_OK", object{}
	for _, check := range checks {
		byCode[check.Code] = object{"severity": check.Severity, "summary": object{"message": check.Message, "count": 1}, "detail": []any{}, "muted": false}
		if status != "HEALTH_ERR" {
			status = check.Severity
		}
	}
	return object{"status": status, "checks": byCode, "mutes": []any{}}
}
