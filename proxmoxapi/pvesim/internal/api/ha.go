package api

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s *server) routeHA() {
	s.handle("GET /cluster/ha/status/current", s.haStatus)
	s.handle("GET /cluster/ha/resources", s.listHAResources)
	s.handle("POST /cluster/ha/resources", s.createHAResource)
	s.handleHA("GET ", "no such resource '%s'", func(_ *wire.Request, resource *model.HAResource) (any, error) {
		return s.haEntry(resource), nil
	})
	s.handleHA("PUT ", "no such resource '%s'", s.updateHAResource)
	s.handleHA("DELETE ", "cannot delete service '%s', not HA managed!", func(r *wire.Request, resource *model.HAResource) (any, error) {
		if err := s.CheckQuorum(); err != nil {
			return nil, err
		}
		s.Unmanage(resource.Guest, r.BoolOr("purge", true))
		return nil, nil
	})
	s.handleHA("POST /migrate", "resource '%s' is not HA managed", s.moveHAResource)
	s.handleHA("POST /relocate", "resource '%s' is not HA managed", s.moveHAResource)
	s.routeHAManager()
}

// haGuest returns the guest that "vm:100" or "100" stands for, or nil.
func (s *server) haGuest(sid string) *model.Guest {
	id, _ := strconv.Atoi(sid[strings.Index(sid, ":")+1:])
	if g := s.Guests[id]; g != nil && (sid == g.SID() || sid == strconv.Itoa(id)) {
		return g
	}
	return nil
}

// handleHA registers a route below a resource, with the message for a missing one.
func (s *server) handleHA(route, missing string, h func(*wire.Request, *model.HAResource) (any, error)) {
	s.handle(strings.Replace(route, " ", " /cluster/ha/resources/{sid}", 1), func(r *wire.Request) (any, error) {
		g := s.haGuest(r.String("sid"))
		if g == nil || s.HA[g.ID] == nil {
			return nil, fmt.Errorf(missing, r.String("sid"))
		}
		return h(r, s.HA[g.ID])
	})
}

func (s *server) haDigest() string {
	var parts []any
	for _, resource := range model.Sorted(s.HA) {
		parts = append(parts, resource.Guest.SID(), resource.Config)
	}
	return model.Digest(parts...)
}

type haSettings struct {
	Comment     string `json:"comment,omitempty"`
	Group       string `json:"group,omitempty"`
	MaxRestart  *int64 `json:"max_restart,omitempty"`
	MaxRelocate *int64 `json:"max_relocate,omitempty"`
	Failback    *int64 `json:"failback,omitempty"`
}

func newHASettings(config model.Config) haSettings {
	number := func(key string) *int64 {
		if config[key] == "" {
			return nil
		}
		return new(config.Int(key, 0))
	}
	return haSettings{config["comment"], config["group"], number("max_restart"), number("max_relocate"), number("failback")}
}

type haEntry struct {
	haSettings
	SID    string `json:"sid"`
	Type   string `json:"type"`
	State  string `json:"state,omitempty"`
	Digest string `json:"digest"`
}

func (s *server) haEntry(resource *model.HAResource) haEntry {
	g := resource.Guest
	return haEntry{newHASettings(resource.Config), g.SID(), g.Kind.Pick("vm", "ct"), resource.Config["state"], s.haDigest()}
}

func (s *server) listHAResources(r *wire.Request) (any, error) {
	list := []haEntry{}
	for _, resource := range model.Sorted(s.HA) {
		if entry := s.haEntry(resource); cmp.Or(r.String("type"), entry.Type) == entry.Type {
			list = append(list, entry)
		}
	}
	return list, nil
}

func (s *server) createHAResource(r *wire.Request) (any, error) {
	g := s.haGuest(r.String("sid"))
	switch {
	case g == nil:
		return nil, fmt.Errorf("resource '%s' does not exist in cluster", r.String("sid"))
	case r.Has("type") && r.String("type") != g.Kind.Pick("vm", "ct"):
		return nil, errors.New("types does not match")
	case s.HA[g.ID] != nil:
		return nil, fmt.Errorf("create resource failed: resource ID '%s' already defined", g.SID())
	}
	resource := &model.HAResource{Guest: g, Config: model.Config{"state": "started"}}
	err := s.configureHA(r, resource)
	if err == nil {
		s.HA[g.ID] = resource
	}
	return nil, err
}

func checkHAError(resource *model.HAResource) error {
	if resource.Failed {
		return fmt.Errorf("service '%s' in error state, must be disabled and fixed first", resource.Guest.SID())
	}
	return nil
}

func (s *server) updateHAResource(r *wire.Request, resource *model.HAResource) (any, error) {
	if r.Has("digest") && r.String("digest") != s.haDigest() {
		return nil, errModified
	}
	if err := checkHAError(resource); err != nil && r.Has("state") && r.String("state") != "disabled" {
		return nil, err
	}
	if group := r.String("group"); group != "" && !s.AtLeast(9) && s.HAGroups.Get(group) == nil {
		return nil, fmt.Errorf("HA group '%s' does not exist", group)
	}
	return nil, s.configureHA(r, resource)
}

func (s *server) configureHA(r *wire.Request, resource *model.HAResource) error {
	if r.Has("group") && s.AtLeast(9) {
		return errors.New("invalid parameter 'group': ha groups have been migrated to rules")
	}
	if err := s.CheckQuorum(); err != nil {
		return err
	}
	for _, key := range r.List("delete") {
		delete(resource.Config, key)
	}
	for _, key := range []string{"state", "comment", "max_restart", "max_relocate", "failback", "group"} {
		if r.Has(key) {
			resource.Config[key] = r.String(key)
		}
	}
	s.WakeHA(resource)
	return nil
}

func (s *server) moveHAResource(r *wire.Request, resource *model.HAResource) (any, error) {
	if err := checkHAError(resource); err != nil {
		return nil, err
	}
	node := r.String("node")
	s.RequestMove(resource, node)
	if !s.AtLeast(9) {
		return nil, nil
	}
	type blocker struct {
		SID   string `json:"sid"`
		Cause string `json:"cause"`
	}
	answer := struct {
		SID        string    `json:"sid"`
		Node       string    `json:"requested-node"`
		Comigrated []string  `json:"comigrated-resources,omitempty"`
		Blocking   []blocker `json:"blocking-resources,omitempty"`
	}{SID: resource.Guest.SID(), Node: node}
	for _, partner := range s.Partners(resource, "positive") {
		answer.Comigrated = append(answer.Comigrated, partner.Guest.SID())
	}
	for _, other := range s.Blockers(resource, node) {
		answer.Blocking = append(answer.Blocking, blocker{other.Guest.SID(), "resource-affinity"})
	}
	return answer, nil
}

type haStatusEntry struct {
	haSettings
	ArmedState   string `json:"armed-state,omitempty"`
	ResourceMode string `json:"resource_mode,omitempty"`
	ID           string `json:"id"`
	Type         string `json:"type"`
	Node         string `json:"node"`
	Status       string `json:"status"`
	Quorate      *flag  `json:"quorate,omitempty"`
	Timestamp    int64  `json:"timestamp,omitempty"`
	SID          string `json:"sid,omitempty"`
	State        string `json:"state,omitempty"`
	CRMState     string `json:"crm_state,omitempty"`
	RequestState string `json:"request_state,omitempty"`
}

// crmStates holds the manager's own word for a state, where that differs.
var crmStates = map[string]string{"starting": "started", "stopping": "request_stop", "disabled": "stopped"}

func (s *server) haStatus(*wire.Request) (any, error) {
	local, now := s.LocalNode(), s.Clock.Now()
	list := []haStatusEntry{{ID: "quorum", Type: "quorum", Node: local, Status: "OK", Quorate: new(flag(s.Quorate()))}}
	if !s.Quorate() {
		list[0].Status = fmt.Sprintf("No quorum on node '%s'!", local)
	}
	if !s.haInUse() {
		return list, nil
	}
	daemon := func(id, kind, node, state string, seen time.Time) {
		status := fmt.Sprintf("%s (%s, %s)", node, state, seen.Format(time.ANSIC))
		list = append(list, haStatusEntry{ID: id, Type: kind, Node: node, Status: status, Timestamp: seen.Unix()})
	}
	daemon("master", "master", local, "active", now)
	if fencing := (haStatusEntry{ID: "fencing", Type: "fencing", Node: local, ArmedState: "armed", Status: "armed (CRM watchdog active)"}); s.Release >= "9.2" {
		if s.Disarmed != "" {
			fencing.ArmedState, fencing.ResourceMode = "disarmed", s.Disarmed
			fencing.Status = fmt.Sprintf("disarmed, resource mode: %s (CRM watchdog released)", s.Disarmed)
		}
		list = append(list, fencing)
	}
	for _, n := range s.Nodes {
		node := s.haNode(n)
		daemon("lrm:"+n.Name, "lrm", n.Name, node.summary(s.AtLeast(9)), node.seen)
	}
	for _, resource := range model.Sorted(s.HA) {
		g, state, config := resource.Guest, resource.State(), maps.Clone(resource.Config)
		fill(config, model.Config{"max_restart": "1", "max_relocate": "1"})
		list = append(list, haStatusEntry{
			haSettings: newHASettings(config),
			ID:         "service:" + g.SID(), Type: "service", Node: g.Node, Status: fmt.Sprintf("%s (%s, %s)", g.SID(), g.Node, state),
			SID: g.SID(), State: state, CRMState: cmp.Or(crmStates[state], state), RequestState: resource.Requested(),
		})
	}
	return list, nil
}
