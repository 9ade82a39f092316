package pvesim

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
)

// configureDemo adds what belongs to the demo cluster as a whole.
func configureDemo(c *model.Cluster) error {
	c.ClusterName = "demo"
	c.Options["keyboard"], c.Options["migration"] = "en-us", "secure,network=192.0.2.0/24"
	for i, n := range c.Nodes[:2] { // pve3 was added later, and never got its key
		n.Subscription = model.Subscription{Key: fmt.Sprintf("pve1c-000000000%d", i+1), Registered: n.Installed, Checked: c.Clock.Now()}
	}
	addDemoBackupJobs(c)
	addDemoHARules(c)
	addDemoFirewall(c)
	c.SDN.Zones.Put("lan", model.Config{"type": "vlan", "bridge": "vmbr0", "ipam": "pve"})
	c.SDN.VNets.Put("dmz", model.Config{"type": "vnet", "zone": "lan", "tag": "30", "alias": "Public services"})
	c.SDN.Subnets.Put("lan-203.0.113.0-24", model.Config{"type": "subnet", "vnet": "dmz", "gateway": "203.0.113.1"})
	c.ApplySDN()
	return nil
}

func addDemoBackupJobs(c *model.Cluster) {
	var nightly []string
	for _, d := range demoGuests {
		if d.nightly() {
			nightly = append(nightly, strconv.Itoa(d.id))
		}
	}
	for _, job := range []model.Entry{
		{ID: "nightly", Config: model.Config{
			"enabled": "1", "schedule": c.Clock.Now().Add(-backupAge).Format("15:04"), "vmid": strings.Join(nightly, ","), "comment": "Everything that matters",
		}},
		{ID: "legacy", Config: model.Config{"enabled": "0", "schedule": "sun 01:00", "vmid": "123,124", "comment": "Retired systems"}},
	} {
		maps.Copy(job.Config, model.Config{"type": "vzdump", "storage": "backups", "mode": "snapshot", "compress": "zstd", "notes-template": "{{guestname}}"})
		c.BackupJobs.Put(job.ID, job.Config)
	}
}

// addDemoHARules gives each database a home, and where there are rules keeps the load balancers apart.
func addDemoHARules(c *model.Cluster) {
	for i, id := range []int{105, 106} {
		g := c.Guests[id]
		name, nodes := "prefer-"+g.Node, fmt.Sprintf("pve%d:2,pve3:1", i+1)
		if c.AtLeast(9) {
			c.HARules.Put(name, model.Config{"type": "node-affinity", "resources": g.SID(), "nodes": nodes})
		} else {
			c.HAGroups.Put(name, model.Config{"type": "group", "nodes": nodes})
			c.HA[id].Config["group"] = name
		}
	}
	if c.AtLeast(9) {
		c.HARules.Put("balancers-apart", model.Config{"type": "resource-affinity", "affinity": "negative", "resources": "vm:107,vm:108"})
	}
}

func addDemoFirewall(c *model.Cluster) {
	allow := func(source, ports, comment string) model.Config {
		return model.Config{"type": "in", "action": "ACCEPT", "enable": "1", "proto": "tcp", "source": source, "dport": ports, "comment": comment}
	}
	cluster := c.Firewall("/")
	cluster.Options["enable"] = "1"
	cluster.Aliases.Put("office", model.Config{"name": "office", "cidr": "198.51.100.0/24", "ipversion": "4"})
	cluster.IPSets["management"] = &model.FirewallList{Comment: "Administrators", Entries: []model.Config{{"cidr": "192.0.2.0/24"}}}
	cluster.Groups["web"] = &model.FirewallList{Comment: "Web servers", Entries: []model.Config{allow("", "80,443", "")}}
	cluster.Rules = []model.Config{allow("+dc/management", "8006", "Web interface"), allow("+dc/management", "22", "SSH")}
	for _, id := range []int{100, 101, 102} {
		guest := c.Firewall(model.ACLPath(id))
		guest.Options["enable"] = "1"
		guest.Rules = []model.Config{{"type": "group", "action": "web", "enable": "1"}, allow("dc/office", "22", "SSH from the office")}
	}
}
