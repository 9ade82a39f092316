package mcp_test

import (
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// patient is a client that says yes, has SSH, and waits for the end of each call.
func patient(t *testing.T, sim *pvesim.Sim, env mcptest.Env) *mcptest.Client {
	return mcptest.Dial(t, sim, mcptest.Setup{Answer: mcptest.Accept, Env: env, Hooks: config.Hooks{Patience: time.Hour}})
}

// hasty is patient, but gives up waiting for a state after a few seconds.
func hasty(t *testing.T, sim *pvesim.Sim, env mcptest.Env) *mcptest.Client {
	return mcptest.Dial(t, sim, mcptest.Setup{Answer: mcptest.Accept, Env: env, Hooks: config.Hooks{LongestWait: 5 * time.Second, Patience: time.Hour}})
}

var kernelUpdate = []string{"pve-manager", "proxmox-default-kernel"}

// outdated has three nodes with Ceph and HA. edit changes the second.
func outdated(t *testing.T, edit func(*pvesim.Node), more ...pvesim.Option) *pvesim.Sim {
	second := pvesim.Node{Name: "pve2", Updates: kernelUpdate}
	if edit != nil {
		edit(&second)
	}
	return mcptest.Sim(t, append([]pvesim.Option{
		pvesim.Node{Name: "pve1", Updates: kernelUpdate}, second, pvesim.Node{Name: "pve3", Updates: []string{"openssl"}},
		pvesim.Storage{Name: "ceph", Type: "rbd"}, pvesim.RebootTime(100 * time.Millisecond),
		pvesim.VM{ID: 100, Name: "web", Storage: "ceph", Running: true},
		pvesim.VM{ID: 101, Name: "db", Node: "pve2", Storage: "ceph", Running: true, HA: true},
		pvesim.VM{ID: 102, Name: "gpu", Node: "pve2", Running: true, Config: map[string]string{"hostpci0": "0000:01:00"}},
		pvesim.Container{ID: 103, Name: "dns", Node: "pve2", Storage: "ceph", Running: true},
		pvesim.VM{ID: 104, Name: "off", Node: "pve2"},
	}, more...)...)
}

func rebooted(sim *pvesim.Sim) string {
	return strings.Join(lo.FilterMap(mcptest.Writes(sim), func(r pvesim.Request, _ int) (string, bool) {
		return r.Params.Get("node"), r.Route == "/nodes/{node}/status" && r.Status != 0 && r.Status != 595
	}), " ")
}

func places(sim *pvesim.Sim) string {
	return strings.Join(lo.Map([]int{100, 101, 102, 103, 104}, func(id, _ int) string { return stateOf(sim, id).Node + " " + stateOf(sim, id).Status }), ", ")
}

const homePlaces = "pve1 running, pve2 running, pve2 running, pve2 running, pve2 stopped"

func TestARollingUpdate(t *testing.T) {
	t.Parallel()
	sim := outdated(t, nil)
	c := patient(t, sim, nil)
	c.OK("node_update", Args{"cursor": "0"}, "Update pve2, then pve3, then pve1, with 2 reboots", "pve2: 2 packages, a reboot, 2 guests moved away and back",
		"pve3: 1 package, no reboot", "Goes down: 102 gpu.", "Packages of pve3: openssl", "From pve2 to pve3 and back", "proxmox-mcp call node_update", "--force-confold")
	wantNoWrites(t, sim)

	t.Log(c.OK("node_update", nil, "Done", "pve2: done, now 9.2.1 with the kernel 6.17.2-11-pve", "!Pending", "!Not running"))
	if got := places(sim); got != homePlaces || rebooted(sim) != "pve2 pve1" || len(c.Asked()) != 1 {
		t.Errorf("%s after the reboots of %s and %d questions", got, rebooted(sim), len(c.Asked()))
	}
	mcptest.Contains(t, mcptest.Ran(t, sim), "node-maintenance enable pve2", "node-maintenance disable pve2", "!enable pve3")
	c.OK("api_read", Args{"path": "/cluster/ceph/status"}, "HEALTH_OK")
	c.OK("node_update", nil, "Nothing to do", "pve1 has no updates")
}

func TestAnUpdateStopsBeforeItDoesHarm(t *testing.T) {
	for name, tc := range map[string]struct {
		edit    func(*pvesim.Node)
		more    pvesim.Option
		want    []string
		reboots string
	}{
		"apt would remove Proxmox": {edit: func(n *pvesim.Node) { n.UpgradeRemoves = []string{"proxmox-ve"} }, want: []string{"would remove proxmox-ve from pve2", "!Not running"}},
		"Ceph is degraded":         {more: pvesim.CephCheck{Code: "PG_DEGRADED"}, want: []string{"Ceph cannot spare pve2", "Nothing was changed"}},
		"the quorum needs it":      {edit: func(n *pvesim.Node) { n.Votes = 2 }, want: []string{"quorum cannot spare pve2"}},
		"dpkg fails": {
			edit: func(n *pvesim.Node) { n.UpgradeFails = true }, want: []string{"dpkg returned an error", "Pending: pve2 is in HA maintenance mode", "pve1: not sent", "101 db (running on pve3)"},
		},
		"it does not come back": {edit: func(n *pvesim.Node) { n.StaysDown = true }, want: []string{"pve2 does not answer", "Offline: pve2", "pve3: not sent", "!noout flag is still"}, reboots: "pve2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim := outdated(t, tc.edit, lo.Compact([]pvesim.Option{tc.more})...)
			lo.Ternary(tc.reboots == "", patient, hasty)(t, sim, nil).Fails("node_update", nil, tc.want...)
			if ran := mcptest.Ran(t, sim); rebooted(sim) != tc.reboots || strings.Contains(ran, "pve3: flock") || strings.Contains(ran, "pve1: flock") {
				t.Errorf("it rebooted %q, and ran:\n%s", rebooted(sim), ran)
			}
		})
	}
}

func TestAnUpdateNeedsSSHAndSparesProtectedGuests(t *testing.T) {
	t.Parallel()
	sim := outdated(t, nil)
	mcptest.Dial(t, sim, mcptest.Setup{Hooks: config.Hooks{SSH: &sshexec.Config{Strategy: sshexec.Disabled}}}).Fails("node_update", nil, "Only SSH", "PROXMOX_SSH_KEY_FILE")
	wantNoWrites(t, sim)
	patient(t, sim, mcptest.Env{"PROXMOX_MCP_PROTECT": "db"}).OK("node_update", nil, "Left out: pve2", "PROXMOX_MCP_PROTECT", "pve1: done")
	if rebooted(sim) != "pve1" {
		t.Errorf("it rebooted %s", rebooted(sim))
	}
}

func TestASingleNodeIsUpdated(t *testing.T) {
	t.Parallel()
	sim := mcptest.Sim(t, pvesim.Node{Name: "pve1", NewKernel: "6.17.9-1-pve"}, pvesim.RebootTime(time.Second),
		pvesim.VM{ID: 100, Running: true, Config: map[string]string{"startup": "1", "onboot": "1"}}, pvesim.Container{ID: 101, Running: true},
		pvesim.VM{ID: 102, Config: map[string]string{"onboot": "1"}})
	patient(t, sim, nil).OK("node_update", nil, "Done", "kernel 6.17.9-1-pve", "starts them when it boots: 102")
	sent := lo.Map(mcptest.Writes(sim), func(r pvesim.Request, _ int) string { return r.Params.Get("vmid") + path.Base(r.Path) })
	if got := strings.Join(sent, " "); got != "update 101shutdown 100shutdown status 101start" || stateOf(sim, 100).Status != "running" {
		t.Error(got)
	}
}

func TestNodeExec(t *testing.T) {
	t.Parallel()
	sim := outdated(t, nil)
	if slices.Contains(patient(t, sim, nil).ToolNames(), "node_exec") {
		t.Error("node_exec is on by default")
	}
	patient(t, sim, mcptest.Env{"PROXMOX_MCP_NODE_EXEC": "true", "PROXMOX_MCP_PROTECT": "db"}).Fails("node_exec", Args{"nodes": "pve3", "command": "id"}, "PROXMOX_MCP_PROTECT")
	c := patient(t, sim, mcptest.Env{"PROXMOX_MCP_NODE_EXEC": "true", "PROXMOX_MCP_TRUST": "*"})
	c.OK("node_exec", Args{"nodes": "*", "command": "whoami"}, "3 of 3 nodes", "pve1, pve2, pve3.\nstdout:\n| root")
	c.Fails("node_exec", Args{"nodes": "pve2,pve3", "command": "exit 3"}, "Exit code 3 in pve2", "Not run in pve3")
	mcptest.Contains(t, c.Asked()[0], "whoami", "past every guard")
}
