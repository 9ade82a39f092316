package core_test

import (
	"testing"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

func TestNodeGet(t *testing.T) {
	for _, release := range []string{"8.4", "9.2"} {
		token, auditor := as("PVEAuditor")
		sim := mcptest.Sim(t, token, pvesim.Release(release), pvesim.VM{ID: 100, Running: true}, pvesim.Node{
			Name: "pve1", Load: pvesim.Load{CPU: 0.5}, Updates: []string{"bash", "pve-manager"}, NewKernel: "7.0.1-1-pve", ClockSkew: time.Hour,
			CertificateLeft: -72 * time.Hour, StoppedServices: []string{"chrony"},
			Disks: []pvesim.Disk{{Name: "sdb", Failing: true, Wear: 30}}, ZFSPools: []pvesim.ZFSPool{{Name: "tank", Degraded: true}},
		})
		mcptest.Contains(t, squeezed(mcptest.Dial(t, sim, mcptest.Setup{}).OK("node_get", nil)),
			"Node pve1: online, up 41d", "1 running", "CPU 50% of 16", "Proxmox VE "+release, "7.0.1-1-pve waits", "2 pending: pve-manager, bash",
			"NOT RUNNING: chrony (dead, enabled).", "m ahead", "pve-ssl.pem EXPIRED 3d ago", "tank DEGRADED", "FAILED! 70%")
		mcptest.Dial(t, sim, auditor).OK("node_get", Args{"node": "PVE1"}, "Updates: hidden (needs Sys.Modify)", "FAILED!")
	}
}

func TestNodeGetOfAnOfflineOrUnknownNode(t *testing.T) {
	sim := threeNodes(t, pvesim.VM{ID: 100, Node: "pve3", Running: true})
	sim.SetNodeOnline("pve3", false)
	c := mcptest.Dial(t, sim, mcptest.Setup{})
	c.OK("node_get", Args{"node": "pve3"}, "OFFLINE", "1 unknown", "!0%", "!Load")
	c.OK("node_get", Args{"node": "pve2"}, "0 pending; the package lists may be old", "Services: all", "in step", "ZFS pools: none")
	c.Fails("node_get", Args{"node": "pve4"}, "pve1, pve2, pve3")
	c.OK("node_get", nil, "3 nodes", "pve3 is OFFLINE", "not fully known")
}
