package model

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A Table is a configuration file of named entries, in the order of the file.
type Table []Entry

// An Entry is one section of a [Table]. A key with several values has a line for each.
type Entry struct {
	ID     string
	Config Config
}

// Get returns an entry's settings, or nil.
func (t *Table) Get(id string) Config {
	for _, e := range *t {
		if e.ID == id {
			return e.Config
		}
	}
	return nil
}

// Put replaces an entry, or adds it at the end.
func (t *Table) Put(id string, config Config) {
	if i := slices.IndexFunc(*t, func(e Entry) bool { return e.ID == id }); i >= 0 {
		(*t)[i].Config = config
		return
	}
	*t = append(*t, Entry{id, config})
}

// Delete removes an entry, if it is there.
func (t *Table) Delete(id string) {
	*t = slices.DeleteFunc(*t, func(e Entry) bool { return e.ID == id })
}

// Clone returns a copy that shares nothing.
func (t *Table) Clone() Table {
	var clone Table
	for _, e := range *t {
		clone = append(clone, Entry{e.ID, maps.Clone(e.Config)})
	}
	return clone
}

// strike takes an item out of a list in every entry, and drops the entries that it leaves with none.
func (t *Table) strike(key, item string) {
	*t = slices.DeleteFunc(*t, func(e Entry) bool { return e.Config.strike(key, item) })
}

// strike takes an item out of a list, and reports whether that was its last.
func (c Config) strike(key, item string) bool {
	list := SplitList(c[key])
	i := slices.Index(list, item)
	if i < 0 {
		return false
	}
	if c[key] = strings.Join(slices.Delete(list, i, i+1), ","); len(list) == 1 {
		delete(c, key)
	}
	return len(list) == 1
}

// Datacenter is the configuration that belongs to the cluster as a whole.
type Datacenter struct {
	ClusterName string // "sim" if empty
	QDevice     string // the state of the link to an outside vote; empty if there is none

	BackupJobs, HAGroups, HARules, ReplicationJobs, Realms Table

	// SDN is what has been configured, and RunningSDN what has been applied.
	SDN, RunningSDN SDN
	CephChecks      []CephCheck
	Disarmed        string // what a disarmed HA does with its resources, freeze or ignore; empty while it is armed

	firewalls    map[string]*Firewall
	replications map[string]*Replication
	maintenance  map[string]bool
}

func newDatacenter() Datacenter {
	return Datacenter{
		Realms: Table{
			{"pam", Config{"type": "pam", "comment": "Linux PAM standard authentication"}},
			{"pve", Config{"type": "pve", "comment": "Proxmox VE authentication server"}},
		},
		firewalls: map[string]*Firewall{}, replications: map[string]*Replication{}, maintenance: map[string]bool{},
	}
}

// SDN is the configuration of software-defined networks.
type SDN struct{ Zones, VNets, Subnets, Controllers Table }

// ApplySDN makes the configured networks the running ones.
func (c *Cluster) ApplySDN() {
	c.RunningSDN = SDN{c.SDN.Zones.Clone(), c.SDN.VNets.Clone(), c.SDN.Subnets.Clone(), c.SDN.Controllers.Clone()}
}

// A CephCheck is a complaint in Ceph's health report.
type CephCheck struct{ Code, Severity, Message string }

// A Firewall is that of the cluster, a node or a guest.
type Firewall struct {
	Options        Config
	Rules          []Config
	Aliases        Table // by name in lower case
	IPSets, Groups map[string]*FirewallList
}

// A FirewallList is an IP set with its addresses, or a security group with its rules.
type FirewallList struct {
	Comment string
	Entries []Config
}

// Firewall returns the firewall of "/", "/nodes/pve1" or "/vms/100". As in
// Proxmox, a guest need not exist to have one.
func (c *Cluster) Firewall(aclPath string) *Firewall {
	if c.firewalls[aclPath] == nil {
		c.firewalls[aclPath] = &Firewall{Options: Config{}, IPSets: map[string]*FirewallList{}, Groups: map[string]*FirewallList{}}
	}
	return c.firewalls[aclPath]
}

// RenameSecurityGroup has every rule that uses a group follow it to its new name.
func (c *Cluster) RenameSecurityGroup(from, to string) {
	for _, fw := range c.firewalls {
		for _, rule := range fw.Rules {
			if rule["type"] == "group" && rule["action"] == from {
				rule["action"] = to
			}
		}
	}
}

// Purge takes a guest out of the backup jobs. A job that named only this guest goes too.
func (c *Cluster) Purge(g *Guest) {
	id := strconv.Itoa(g.ID)
	c.BackupJobs.strike("vmid", id)
	for _, job := range c.BackupJobs {
		job.Config.strike("exclude", id)
	}
}

// forget drops the configuration that cannot outlive a guest.
func (c *Cluster) forget(g *Guest) {
	delete(c.firewalls, ACLPath(g.ID))
	if c.HA[g.ID] != nil {
		c.Unmanage(g, true)
	}
	for _, job := range c.ReplicationJobsOf(g) {
		c.DropReplication(job.ID)
	}
}

// Covered returns the IDs that a backup job selects, which may be of guests that are gone.
func (c *Cluster) Covered(job Config) []int {
	var ids []int
	for _, text := range SplitList(job["vmid"]) {
		id, _ := strconv.Atoi(text)
		ids = append(ids, id)
	}
	for id, g := range c.Guests {
		inAll := job["pool"] == "" && job.On("all") && !slices.Contains(SplitList(job["exclude"]), strconv.Itoa(id))
		if inAll || g.Pool != "" && g.Pool == job["pool"] {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id int) bool {
		return c.Guests[id] != nil && job["node"] != "" && c.Guests[id].Node != job["node"]
	})
}
