package move

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// haRules is what the HA manager does with guests, by VMID. The groups of
// Proxmox VE 8 and the rules of 9 are read into one shape.
type haRules struct {
	resources       map[int64]proxmoxapi.HAResource
	states          map[int64]string
	homes           map[int64]affinity
	together, apart map[int64][]int64
	maintenance     map[string]bool // by node
	disarmed        bool
	unread          error
}

// An affinity is a guest's HA group, or its node affinity rule.
type affinity struct {
	name       string
	priorities map[string]int
	strict     bool // no other node will do
	noFailback bool
}

func readHA(ctx context.Context, v *reader.View, nodes []string) haRules {
	var (
		resources []proxmoxapi.HAResource
		rules     []proxmoxapi.HARule
		groups    []proxmoxapi.HAGroup
		status    proxmoxapi.HAManagerStatus
		errs      [4]error
	)
	reader.Together(
		func() { resources, errs[0] = v.API.ClusterHAResourcesGet(ctx) },
		func() { status, errs[1] = v.API.ClusterHAStatusManagerStatusGet(ctx) },
		func() { rules, errs[2] = v.API.ClusterHARulesGet(ctx) },
		func() { groups, errs[3] = v.API.ClusterHAGroupsGet(ctx) },
	)
	manager := lo.FromPtr(status.ManagerStatus)
	h := haRules{
		resources: map[int64]proxmoxapi.HAResource{}, states: map[int64]string{}, homes: map[int64]affinity{},
		together: map[int64][]int64{}, apart: map[int64][]int64{}, maintenance: map[string]bool{},
		disarmed: manager.Disarm != nil, unread: cmp.Or(errs[0], errs[1], unlessOtherRelease(errs[2]), unlessOtherRelease(errs[3])),
	}
	for node, state := range manager.NodeStatus {
		h.maintenance[node] = state == "maintenance" || lo.FromPtr(manager.NodeRequest[node].Maintenance)
	}
	for _, r := range resources {
		if r.State == "ignored" {
			continue
		}
		vmid := vmidOf(r.SID)
		h.resources[vmid], h.states[vmid] = r, manager.ServiceStatus[r.SID].State
		if i := slices.IndexFunc(groups, func(g proxmoxapi.HAGroup) bool { return g.Group == r.Group }); i >= 0 {
			g := groups[i]
			h.homes[vmid] = affinity{"HA group " + g.Group, priorities(g.Nodes), lo.FromPtr(g.Restricted), lo.FromPtr(g.NoFailback)}
		}
	}
	for _, rule := range rules {
		if !lo.FromPtr(rule.Disable) && len(rule.Errors) == 0 { // Proxmox sets aside rules that conflict
			h.add(rule, nodes)
		}
	}
	return h
}

// unlessOtherRelease drops the error for rules where there are groups, and for groups where there are rules.
func unlessOtherRelease(err error) error {
	refusal, ok := errors.AsType[*proxmoxapi.Error](err)
	if ok && (refusal.Status == http.StatusNotImplemented || strings.Contains(refusal.Message, "migrated")) {
		return nil
	}
	return err
}

func (h haRules) add(rule proxmoxapi.HARule, nodes []string) {
	wanted := priorities(rule.Nodes)
	if rule.Affinity == "negative" { // it names the nodes to avoid
		wanted = priorities(strings.Join(lo.Without(nodes, lo.Keys(wanted)...), ","))
	}
	var members []int64
	for sid := range strings.SplitSeq(rule.Resources, ",") {
		if h.manages(vmidOf(sid)) {
			members = append(members, vmidOf(sid))
		}
	}
	for _, vmid := range members {
		switch {
		case rule.Type == "node-affinity":
			h.homes[vmid] = affinity{name: "HA rule " + rule.Rule, priorities: wanted, strict: lo.FromPtr(rule.Strict)}
		case rule.Type != "resource-affinity":
		case rule.Affinity == "positive":
			h.together[vmid] = append(h.together[vmid], members...)
		default:
			h.apart[vmid] = append(h.apart[vmid], members...)
		}
	}
}

// vmidOf reads HA's name for a guest, such as vm:100. It is 0 for anything else.
func vmidOf(sid string) int64 {
	vmid, _ := strconv.ParseInt(strings.TrimSpace(sid[strings.LastIndex(sid, ":")+1:]), 10, 64)
	return vmid
}

// priorities reads a list such as "pve1:2,pve2".
func priorities(nodes string) map[string]int {
	byNode := map[string]int{}
	for item := range strings.SplitSeq(nodes, ",") {
		node, priority, _ := strings.Cut(strings.TrimSpace(item), ":")
		byNode[node], _ = strconv.Atoi(priority)
	}
	return byNode
}

func (h haRules) manages(vmid int64) bool {
	_, ok := h.resources[vmid]
	return ok
}

// keepsRunning reports whether HA wants the guest started. It moves no other by itself.
func (h haRules) keepsRunning(vmid int64) bool {
	return h.manages(vmid) && slices.Contains([]string{"", "started", "enabled"}, h.resources[vmid].State)
}

// companions returns a guest and then all that HA moves along with it.
func (h haRules) companions(vmid int64) []int64 {
	all := []int64{vmid}
	for i := 0; i < len(all); i++ {
		for _, other := range h.together[all[i]] {
			if !slices.Contains(all, other) {
				all = append(all, other)
			}
		}
	}
	return all
}

// home returns the affinity of guests that stay together, which holds for all
// of them, and whether HA takes them back to the nodes that it prefers.
func (h haRules) home(vmids []int64) (home affinity, failback bool) {
	for _, vmid := range vmids {
		if own, ok := h.homes[vmid]; ok {
			home = own
		}
		r := h.resources[vmid]
		failback = failback || h.keepsRunning(vmid) && (r.Failback == nil || *r.Failback)
	}
	return home, failback && !home.noFailback
}

func (a affinity) allows(node string) bool {
	_, named := a.priorities[node]
	return named || !a.strict
}

// best returns those of the nodes that have the highest priority.
func (a affinity) best(nodes []string) []string {
	byPriority := map[int][]string{}
	for _, node := range nodes {
		if priority, named := a.priorities[node]; named {
			byPriority[priority] = append(byPriority[priority], node)
		} else if !a.strict {
			byPriority[-1] = append(byPriority[-1], node)
		}
	}
	if len(byPriority) == 0 {
		return nil
	}
	return byPriority[slices.Max(slices.Collect(maps.Keys(byPriority)))]
}
