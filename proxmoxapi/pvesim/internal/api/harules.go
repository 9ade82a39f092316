package api

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s configServer) routeHARules() {
	wake := func(model.Entry) { s.WakeAllHA() }
	s.serve(&collection{
		path: "/cluster/ha/groups", key: "group", table: func() *model.Table { return &s.HAGroups },
		defaultType: "group", options: map[string]string{"": "nodes* restricted nofailback comment"},
		exists: "ha group ID '{id}' already defined", absent: "no such ha group '{id}'", failed: "{verb} ha group failed",
		deletesAbsent: true, guard: s.guardHAGroups, inUse: s.checkGroupUnused, changed: wake,
	})
	s.serve(&collection{
		path: "/cluster/ha/rules", key: "rule", table: func() *model.Table { return &s.HARules },
		options: map[string]string{"": "resources* disable comment", "node-affinity": "nodes* strict", "resource-affinity": "affinity*"},
		exists:  "HA rule '{id}' already defined", absent: "no such ha rule '{id}'", absentOnUpdate: "HA rule '{id}' does not exist",
		failed: "{verb} ha rule failed", failedUpdate: "update HA rules failed",
		deletesAbsent: true, check: s.checkHARule, changed: wake, show: s.showHARule,
	})
}

func (s *server) guardHAGroups(_ *wire.Request, verb string) error {
	if !s.AtLeast(9) {
		return nil
	}
	if verb == "index" {
		return errors.New("cannot index groups: ha groups have been migrated to rules")
	}
	return fmt.Errorf("cannot %s group: ha groups have been migrated to rules", verb)
}

func (s *server) checkGroupUnused(id string) error {
	for _, resource := range model.Sorted(s.HA) {
		if resource.Config["group"] == id {
			return fmt.Errorf("ha group is used by service '%s'", resource.Guest.SID())
		}
	}
	return nil
}

func (s *server) showHARule(r *wire.Request, rule model.Entry, answer object) bool {
	answer["order"] = 1 + slices.IndexFunc(s.HARules, func(other model.Entry) bool { return other.ID == rule.ID })
	if fault := s.infeasible(rule); fault != "" {
		answer["errors"] = object{"resources": []string{fault}}
	}
	return !r.Has("resource") || slices.Contains(model.SplitList(rule.Config["resources"]), r.String("resource"))
}

func (s *server) checkHARule(r *wire.Request, rule model.Entry, old model.Config) error {
	if !r.Bool("disable") {
		rule.Config["disable"] = "" // disable=0 is ignored: only delete=disable enables a rule
		if !slices.Contains(r.List("delete"), "disable") {
			rule.Config["disable"] = old["disable"]
		}
	}
	var sids, unmanaged, unknown []string
	for _, sid := range r.List("resources") {
		if g := s.haGuest(sid); g != nil && s.HA[g.ID] != nil {
			sids = append(sids, g.SID())
		} else {
			unmanaged = append(unmanaged, sid)
		}
	}
	for _, node := range slices.Sorted(maps.Keys(model.Priorities(r.String("nodes")))) {
		if s.Node(node) == nil {
			unknown = append(unknown, node)
		}
	}
	switch {
	case len(unmanaged) > 0:
		return model.Failf("cannot use unmanaged resource(s) %s.", strings.Join(unmanaged, ", "))
	case r.Has("resources") && len(sids) == 0:
		return errors.New("no resources were specified")
	case len(unknown) > 0:
		return model.Failf("cannot use non-existent node(s) %s.", strings.Join(unknown, ", "))
	case r.Has("nodes") && len(r.List("nodes")) == 0:
		return errors.New("no nodes were specified")
	case r.Has("resources"):
		slices.Sort(sids)
		rule.Config["resources"] = strings.Join(slices.Compact(sids), ",")
	}
	if fault := s.infeasible(rule); fault != "" {
		return model.Failf("400 Rule '%s' is invalid.\nresources: %s", rule.ID, fault)
	}
	return nil
}

// infeasible returns why a rule cannot hold, alone or beside the others.
func (s *server) infeasible(e model.Entry) string {
	rule, sids := e.Config, model.SplitList(e.Config["resources"])
	switch {
	case rule.On("disable"):
		return ""
	case rule["type"] == "resource-affinity" && len(sids) < 2:
		return "rule is ineffective as there are less than two resources"
	case rule["type"] == "resource-affinity" && rule["affinity"] == "negative" && len(sids) > len(s.Nodes):
		return "rule defines more resources than available nodes"
	}
	for _, entry := range s.HARules {
		other := entry.Config
		common := slices.DeleteFunc(model.SplitList(other["resources"]), func(sid string) bool { return !slices.Contains(sids, sid) })
		switch {
		case entry.ID == e.ID || other.On("disable") || len(common) == 0:
		case rule["nodes"] != "" && other["nodes"] != "":
			return fmt.Sprintf("resource '%s' is already used in another node affinity rule", common[0])
		case ranksNodes(rule):
			return "resources are in a resource affinity rule and cannot be in a node affinity rule with multiple priorities"
		case ranksNodes(other):
			return "resources are in node affinity rules with multiple priorities"
		case rule["type"] == other["type"] && rule["affinity"] != other["affinity"] && len(common) > 1:
			return fmt.Sprintf("rule shares two or more resources with a %s resource affinity rule", other["affinity"])
		}
	}
	return ""
}

// ranksNodes reports whether a rule gives its nodes several priorities.
func ranksNodes(rule model.Config) bool {
	return len(slices.Compact(slices.Sorted(maps.Values(model.Priorities(rule["nodes"]))))) > 1
}
