package api

import (
	"cmp"
	"slices"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s *server) routeHAManager() {
	sections := []string{"status", "resources", "groups"}
	if s.AtLeast(9) {
		sections = append(sections, "rules")
	}
	s.handle("GET /cluster/ha", directory("id", sections...))
	s.handle("GET /cluster/ha/status", directory("name", "current", "manager_status"))
	s.handle("GET /cluster/ha/status/manager_status", s.managerStatus)
}

// haInUse reports whether the HA manager has had a reason to start.
func (s *server) haInUse() bool {
	return len(s.HA) > 0 || slices.ContainsFunc(s.Nodes, func(n *model.Node) bool { return s.InMaintenance(n.Name) })
}

// haNode describes a node as the manager sees it, and as its local resource manager does.
type haNode struct {
	status, mode, state string
	seen                time.Time
}

func (s *server) haNode(n *model.Node) haNode {
	node := haNode{"online", "active", "wait_for_agent_lock", s.Clock.Now()}
	if slices.ContainsFunc(model.Sorted(s.HA), func(r *model.HAResource) bool { return r.Guest.Node == n.Name }) {
		node.state = "active"
	}
	if !n.Online {
		node.status, node.seen = "unknown", node.seen.Add(-10*time.Minute)
	}
	if s.InMaintenance(n.Name) {
		node.status, node.mode, node.state = "maintenance", "maintenance", "maintenance"
	}
	return node
}

// summary returns the words for a local resource manager in the status list.
func (n haNode) summary(withWatchdog bool) string {
	text, watchdog := "idle", ", watchdog standby"
	switch {
	case n.status == "maintenance":
		text, watchdog = "maintenance mode", ", watchdog active"
	case n.status == "unknown":
		text = "old timestamp - dead?"
	case n.state == "active":
		text, watchdog = "active", ", watchdog active"
	}
	if withWatchdog {
		text += watchdog
	}
	return text
}

func (s *server) managerStatus(*wire.Request) (any, error) {
	quorum := object{"node": s.LocalNode(), "quorate": "0"}
	if s.Quorate() {
		quorum["quorate"] = "1"
	}
	if !s.haInUse() {
		return object{"quorum": quorum, "manager_status": object{"node_status": object{}}}, nil
	}
	nodes, managers, services := object{}, object{}, object{}
	for _, n := range s.Nodes {
		node := s.haNode(n)
		nodes[n.Name] = node.status
		managers[n.Name] = object{"mode": node.mode, "state": node.state, "timestamp": node.seen.Unix(), "results": object{}}
	}
	for _, resource := range s.HA {
		g, state := resource.Guest, resource.State()
		if state == "ignored" {
			continue
		}
		service := object{"node": g.Node, "state": cmp.Or(crmStates[state], state), "uid": model.Digest(g.ID, g.Node, state)[:22]}
		if g.Running {
			service["running"] = 1
		}
		if resource.Destination() != g.Node {
			service["target"] = resource.Destination()
		}
		services[g.SID()] = service
	}
	manager := object{"master_node": s.LocalNode(), "timestamp": s.Clock.Now().Unix(), "node_status": nodes, "service_status": services}
	if s.Disarmed != "" {
		manager["disarm"] = object{"mode": s.Disarmed, "state": "disarmed"}
	}
	return object{"quorum": quorum, "lrm_status": managers, "manager_status": manager}, nil
}
