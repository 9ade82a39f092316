package model

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// SetMaintenance has the HA manager move its running guests off a node, or bring them back.
func (c *Cluster) SetMaintenance(node string, on bool) error {
	if err := cmp.Or(c.CheckNode(node), c.CheckQuorum()); err != nil {
		return err
	}
	c.maintenance[node] = on
	c.WakeAllHA()
	return nil
}

// InMaintenance reports whether a node is in the HA manager's maintenance mode.
func (c *Cluster) InMaintenance(node string) bool { return c.maintenance[node] }

// WakeAllHA has the manager reconsider every resource.
func (c *Cluster) WakeAllHA() {
	for _, r := range c.HA {
		c.WakeHA(r)
	}
}

// Unmanage takes a guest from the HA manager, and with purge out of the rules too.
func (c *Cluster) Unmanage(g *Guest, purge bool) {
	delete(c.HA, g.ID)
	if purge {
		c.HARules.strike("resources", g.SID())
	}
}

func (c *Cluster) takesResources(node string) bool {
	_, online := c.NodeState(node)
	return online && !c.maintenance[node]
}

// Destination returns the node that a resource is on, or on its way to.
func (r *HAResource) Destination() string { return cmp.Or(r.target, r.Guest.Node) }

// rulesOn returns the rules in force that name a resource.
func (c *Cluster) rulesOn(r *HAResource) []Config {
	var rules []Config
	for _, rule := range c.HARules {
		if !rule.Config.On("disable") && slices.Contains(SplitList(rule.Config["resources"]), r.Guest.SID()) {
			rules = append(rules, rule.Config)
		}
	}
	return rules
}

// Partners returns the resources that one has a "positive" or "negative" affinity with.
func (c *Cluster) Partners(r *HAResource, affinity string) []*HAResource {
	rules := c.rulesOn(r)
	return slices.DeleteFunc(Sorted(c.HA), func(other *HAResource) bool {
		return other == r || other.Requested() == "ignored" || !slices.ContainsFunc(rules, func(rule Config) bool {
			return rule["type"] == "resource-affinity" && rule["affinity"] == affinity && slices.Contains(SplitList(rule["resources"]), other.Guest.SID())
		})
	})
}

// Blockers returns the resources that keep one off a node.
func (c *Cluster) Blockers(r *HAResource, node string) []*HAResource {
	return slices.DeleteFunc(c.Partners(r, "negative"), func(other *HAResource) bool { return other.Destination() != node })
}

// Priorities reads a list such as "pve1:2,pve2".
func Priorities(nodes string) map[string]int {
	priorities := map[string]int{}
	for _, item := range SplitList(nodes) {
		node, priority, _ := strings.Cut(item, ":")
		priorities[node], _ = strconv.Atoi(priority)
	}
	return priorities
}

// preference returns the priority of each node that a resource may run on now, by
// its group or by a rule on it or on a resource that it stays with.
func (c *Cluster) preference(r *HAResource) (priorities map[string]int, failback bool) {
	rule := c.HAGroups.Get(r.Config["group"])
	for _, member := range append(c.Partners(r, "positive"), r) {
		for _, candidate := range c.rulesOn(member) {
			if candidate["type"] == "node-affinity" {
				rule = candidate
			}
		}
	}
	priorities = Priorities(rule["nodes"])
	for _, n := range c.Nodes {
		_, named := priorities[n.Name]
		switch avoids := rule["affinity"] == "negative"; {
		case named != avoids:
			priorities[n.Name] = max(priorities[n.Name], 0)
		case rule.On("strict") || rule.On("restricted"):
			delete(priorities, n.Name)
		default:
			priorities[n.Name] = -1
		}
	}
	maps.DeleteFunc(priorities, func(node string, _ int) bool { return !c.takesResources(node) || len(c.Blockers(r, node)) > 0 })
	return priorities, r.Config["failback"] != "0" && !rule.On("nofailback")
}

// place returns the node that the manager wants a running resource on. With
// nowhere to go, it stays where it is.
func (c *Cluster) place(r *HAResource) string {
	current := r.Guest.Node
	if c.maintenance[current] {
		r.home = cmp.Or(r.home, current)
	} else if r.home == current {
		r.home = ""
	}
	priorities, failback := c.preference(r)
	load, partners := map[string]int{}, map[string]int{}
	for _, other := range c.HA {
		if other.Requested() == "started" {
			load[other.Destination()]++
		}
	}
	for _, other := range c.Partners(r, "positive") {
		partners[other.Destination()]++
	}
	_, allowed := priorities[current]
	if len(priorities) == 0 || allowed && !failback && (len(partners) == 0 || partners[current] > 0) {
		return current
	}
	habit := map[string]int{current: 1, r.home: 2}
	return slices.MinFunc(slices.Collect(maps.Keys(priorities)), func(a, b string) int {
		return cmp.Or(priorities[b]-priorities[a], partners[b]-partners[a], habit[b]-habit[a], load[a]-load[b], strings.Compare(a, b))
	})
}
