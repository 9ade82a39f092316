package mcp_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

func TestADrainSparesTheBusyNode(t *testing.T) {
	t.Parallel()
	sim := mcptest.Sim(t, pvesim.Demo())
	mcptest.Dial(t, sim, mcptest.Setup{Answer: mcptest.Accept}).OK("node_drain", Args{"node": "pve2"})
	targets := lo.CountValuesBy(mcptest.Writes(sim), func(r pvesim.Request) string { return r.Params.Get("target") })
	if targets["pve1"] > 7 { // those for which pve3 has no memory left
		t.Errorf("pve1 is 91%% busy, and the guests went to %v", targets)
	}
}

func TestPlacementOnTheUntidyCluster(t *testing.T) {
	sim, c := untidy(t, pvesim.VM{ID: 120, Node: "pve3", Running: true, Storage: "shared"})
	wantOn := func(vmid int, node string) {
		t.Helper()
		if g := stateOf(sim, vmid); g.Node != node {
			t.Errorf("%d is on %s, want %s", vmid, g.Node, node)
		}
	}
	c.OK("guest_migrate", Args{"guest": 120}) // the cache of pve1 gives way, and pve2 is busy
	wantOn(120, "pve1")
	if got := lo.LastOrEmpty(mcptest.Writes(sim)).Params.Get("with-conntrack-state"); got != "1" {
		t.Errorf("with-conntrack-state = %q", got)
	}
	c.Fails("guest_migrate", Args{"guest": "licence", "target": "pve2"}, "pve2 has no mapping for usb0")
	c.OK("guest_migrate", Args{"guest": "licence"})
	wantOn(106, "pve3")
	c.OK("guest_power", Args{"guests": "licence", "action": "start"})
	c.Fails("guest_migrate", Args{"guest": "licence"}, "moves only while shut down")
	c.Fails("guest_migrate", Args{"guest": "media"}, "whose data would not move")

	c.OK("guest_power", Args{"guests": "licence", "action": "stop"})
	c.OK("node_drain", Args{"node": "pve3"}, "pve3 may not be empty", "/vms/104", "!is drained")
	wantOn(104, "pve3")
}

func TestNegativeNodeAffinity(t *testing.T) {
	t.Parallel()
	for _, strict := range []bool{false, true} {
		sim := mcptest.Sim(t, pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2", Memory: 512 << 30}, pvesim.Node{Name: "pve3"},
			pvesim.VM{ID: 100, HA: true, Running: true}, pvesim.AvoidedNodes{VMID: 100, Nodes: []string{"pve2"}, Strict: strict})
		c := mcptest.Dial(t, sim, mcptest.Setup{Answer: mcptest.Accept})
		c.Fails("guest_migrate", Args{"guest": 100, "target": "pve2"}, "avoid-100")
		if c.OK("guest_migrate", Args{"guest": 100}); stateOf(sim, 100).Node != "pve3" {
			t.Errorf("it went to %s", stateOf(sim, 100).Node)
		}
	}
}

func TestAnotherCPUIsAvoidedOrNamed(t *testing.T) {
	t.Parallel()
	sim := mcptest.Sim(t, pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2", Memory: 512 << 30, CPUModel: "AMD EPYC"}, pvesim.Node{Name: "pve3"},
		pvesim.VM{ID: 100, Running: true, Storage: "shared", Config: map[string]string{"cpu": "host"}})
	c := mcptest.Dial(t, sim, mcptest.Setup{})
	c.OK("guest_migrate", Args{"guest": 100, "dry_run": true}, "to pve3", "!May crash")
	c.OK("guest_migrate", Args{"guest": 100, "target": "pve2", "dry_run": true}, "May crash on another CPU model")
}

func TestDrainedIsNotAlwaysSafeToSwitchOff(t *testing.T) {
	t.Parallel()
	node := func(name string) pvesim.Node { return pvesim.Node{Name: name} }
	ceph := pvesim.Storage{Name: "ceph", Type: "rbd"}
	for want, options := range map[string][]pvesim.Option{
		"is drained":                            {node("pve1"), node("pve3"), ceph},
		"quorum cannot spare pve2 (1 of 3":      {node("pve1"), pvesim.Node{Name: "pve3", Offline: true}},
		"quorum cannot spare pve2 (1 of 2":      {node("pve1")},
		"pve2 is drained":                       {pvesim.Node{Name: "pve1", Votes: 2}},
		"Ceph cannot spare pve2: 129 placement": {node("pve1"), node("pve3"), ceph, pvesim.CephCheck{Code: "PG_DEGRADED"}},
		"osd.4 is not safe to stop":             {node("pve1"), pvesim.QDevice{}, ceph},
	} {
		sim := mcptest.Sim(t, slices.Concat(options[:1], []pvesim.Option{node("pve2"), pvesim.VM{ID: 100, Node: "pve2", Storage: "shared"}}, options[1:])...)
		c := mcptest.Dial(t, sim, mcptest.Setup{Answer: mcptest.Accept})
		if answer := c.OK("node_drain", Args{"node": "pve2"}, want); !strings.HasSuffix(want, "drained") {
			mcptest.Contains(t, answer, "!is drained")
			mcptest.Contains(t, lastAsked(c), want)
			c.OK("api_write", Args{"method": "POST", "path": "/nodes/pve2/status", "params": Args{"command": "reboot"}, "dry_run": true}, want)
		}
	}
}
