package mcp_test

import (
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

const gib = 1 << 30

func TestBalance(t *testing.T) {
	t.Parallel()
	options := []pvesim.Option{pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2"}, pvesim.Node{Name: "pve3"},
		pvesim.Container{ID: 200, Storage: "shared", Running: true, Load: pvesim.Load{CPU: 1}, Config: map[string]string{"cores": "2"}},
		pvesim.VM{ID: 201, Name: "precious", Storage: "shared", Running: true, Load: pvesim.Load{CPU: 1}}}
	for id := 100; id < 107; id++ {
		options = append(options, pvesim.VM{ID: id, Storage: "shared", Running: true, Load: pvesim.Load{CPU: 0.7}, HA: id == 100})
	}
	sim := mcptest.Sim(t, options...)
	c := patient(t, sim, mcptest.Env{"PROXMOX_MCP_PROTECT": "precious"})
	c.OK("cluster_balance", Args{"max_moves": 1, "dry_run": true}, "with 1 migration", "all that max_moves allows")
	c.OK("cluster_balance", nil, "Done", "pve2: CPU 1% → ", "mean of the last hour")
	mcptest.Contains(t, lastAsked(c), "!Restarts", "PROXMOX_MCP_PROTECT")
	on := lo.CountValuesBy(lo.RangeFrom(100, 7), func(id int) string { return stateOf(sim, id).Node })
	if on["pve2"] < 3 || on["pve3"] < 3 || stateOf(sim, 200).Node != "pve1" || stateOf(sim, 201).Node != "pve1" {
		t.Errorf("the VMs are on %v", on)
	}
	c.OK("cluster_balance", nil, "Nothing to do")
}

func TestBalanceLeavesHAsOwnAlone(t *testing.T) {
	t.Parallel()
	sim := mcptest.Sim(t, pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2"}, pvesim.VM{ID: 100, Running: true, HA: true, Load: pvesim.Load{CPU: 1}}, pvesim.VM{ID: 101, Running: true, HA: true, Load: pvesim.Load{CPU: 1}})
	c := patient(t, sim, nil)
	c.OK("cluster_balance", Args{"dry_run": true}, "1 migration")
	c.OK("api_write", Args{"method": "PUT", "path": "/cluster/options", "params": Args{"crs": "ha=dynamic,ha-auto-rebalance=1"}})
	c.OK("cluster_balance", nil, "Nothing to do", "HA balances it")
}

func TestTheDemoIsBalancedOnce(t *testing.T) {
	t.Parallel()
	c := patient(t, mcptest.Sim(t, pvesim.Demo()), nil)
	t.Log(c.OK("cluster_balance", nil, "Done"))
	c.OK("cluster_balance", nil, "Nothing to do")
}

func TestCapacity(t *testing.T) {
	t.Parallel()
	big := func(id int, name string, ha bool) pvesim.VM {
		return pvesim.VM{ID: id, Name: name, Storage: "shared", Running: true, HA: ha, Load: pvesim.Load{Memory: 0.1}, Config: map[string]string{"memory": "40960"}}
	}
	sim := mcptest.Sim(t, pvesim.Node{Name: "pve1", Memory: 256 * gib}, pvesim.Node{Name: "pve2"}, pvesim.Node{Name: "pve3", Age: 24 * time.Hour},
		pvesim.Storage{Name: "nas", Type: "nfs", Size: 1000 * gib, Used: 0.8, Growth: 5 * gib}, pvesim.Storage{Name: "tank", Type: "zfspool"},
		pvesim.Token{ID: "audit@pve!audit", Role: "PVEAuditor"},
		big(100, "a", true), big(101, "b", false), big(102, "c", true), pvesim.VM{ID: 103, Name: "local", Running: true, Config: map[string]string{"scsi1": "local-lvm:2000"}},
		pvesim.VM{ID: 104, Name: "copied", Storage: "tank", ReplicatedTo: []string{"pve2"}, Running: true}, pvesim.VM{ID: 105, Name: "off"})
	c := untidyAs(t, sim, "audit@pve!audit")
	c.OK("capacity_report", nil, "No, the cluster cannot lose pve1 without harm", "Without pve1: 2 restarted by HA, 1 can be started elsewhere by hand, 2 would not come back",
		"101 b (no node has the memory left)", "103 local (it has a disk on local storage)", "last replication: 104 copied", "!105",
		"about 40 days", "+5G a day", "too short a history", "Overcommitted, so guests stop if they fill their disks: local-lvm on pve1", "100 a: at most 4")
	c.OK("capacity_report", Args{"without": "pve2"}, "Yes, the cluster can lose pve2", "!STORAGE")
	c.OK("capacity_report", Args{"fit": "4x16G"}, "20 more guests of 4 cores and 16G fit", "pve2: 3")
	c.OK("capacity_report", Args{"fit": "32x1G"}, "0 more guests")
	c.Fails("capacity_report", Args{"fit": "lots"}, "such as 4x8G")
	sim.SetNodeOnline("pve3", false)
	c.OK("capacity_report", Args{"without": "pve1"}, "100 a: the quorum is lost", "offline now: pve3")
}
