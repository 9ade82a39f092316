package core_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

type Args = mcptest.Args

// threeNodes keeps its quorum with one node down.
func threeNodes(t *testing.T, options ...pvesim.Option) *pvesim.Sim {
	return mcptest.Sim(t, append(options, pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2"}, pvesim.Node{Name: "pve3"})...)
}

// as connects with a privilege-separated token that has the role, or none.
func as(role string) (pvesim.Token, mcptest.Setup) {
	return pvesim.Token{ID: "limited@pve!mcp", Role: role}, mcptest.Setup{Env: mcptest.Env{"PROXMOX_USER": "limited@pve", "PROXMOX_TOKEN_NAME": "mcp"}}
}

func listedNames(list string) string {
	var names []string
	for _, row := range regexp.MustCompile(`(?m)^\d+  +(\S+)`).FindAllStringSubmatch(list, -1) {
		names = append(names, row[1])
	}
	return strings.Join(names, " ")
}

func TestGuestList(t *testing.T) {
	c := mcptest.Dial(t, threeNodes(t,
		pvesim.VM{ID: 100, Name: "web-01", Running: true, Tags: []string{"prod"}, Load: pvesim.Load{CPU: 0.2}},
		pvesim.VM{ID: 101, Name: "web-02", Node: "pve2", Running: true, Pool: "shop", Load: pvesim.Load{CPU: 0.9}},
		pvesim.Container{ID: 102, Name: "dns", Tags: []string{"prod"}},
		pvesim.VM{ID: 9000, Name: "debian", Template: true},
	), mcptest.Setup{})
	for want, args := range map[string]Args{
		"web-01 web-02 dns debian": nil,
		"web-01 web-02":            {"guests": "WEB-*"},
		"web-01 dns":               {"guests": "tag:prod"},
		"web-02 dns":               {"guests": []any{"pool:shop", 102}},
		"web-02":                   {"guests": "node:pve2"},
		"dns":                      {"status": "stopped"},
		"debian":                   {"status": "template", "type": "qemu"},
		"web-02 web-01":            {"sort": "cpu", "limit": 2},
		"dns web-01":               {"sort": "name", "limit": 2, "cursor": "1"},
	} {
		if got := listedNames(c.OK("guest_list", args)); got != want {
			t.Errorf("%v lists %q, want %q", args, got, want)
		}
	}
	c.OK("guest_list", Args{"fields": "disk,pool"}, "4 guests: 2 running, 1 stopped, 1 template", "DISK", "shop", "!CPU", "!0B/32G")
	c.OK("guest_list", Args{"guests": "tag:prd"}, "Did you mean tag:prod?")
	c.Fails("guest_list", Args{"sort": "speed"}, "disk, disks")
}

func TestPagesOfALongListMissNobody(t *testing.T) {
	var guests []pvesim.Option
	for i := range 700 {
		guests = append(guests, pvesim.VM{ID: 100 + i, Name: fmt.Sprintf("a-guest-with-a-rather-long-name-%03d", i)})
	}
	c := mcptest.Dial(t, mcptest.Sim(t, guests...), mcptest.Setup{})
	listed, pages := 0, 0
	for cursor := []string{"", "0"}; cursor != nil; pages++ {
		page := c.OK("guest_list", Args{"limit": 1000, "cursor": cursor[1]}, "![Cut")
		listed += len(strings.Fields(listedNames(page)))
		cursor = regexp.MustCompile(`cursor "(\d+)"`).FindStringSubmatch(page)
	}
	if listed != 700 || pages < 2 {
		t.Errorf("%d guests on %d pages", listed, pages)
	}
}

func TestGuestGet(t *testing.T) {
	for _, release := range []string{"8.4", "9.2"} {
		c := mcptest.Dial(t, threeNodes(t, pvesim.Release(release),
			pvesim.VM{
				ID: 100, Name: "web-01", Running: true, HA: true, Address: "192.0.2.7", Snapshots: []pvesim.Snapshot{{Name: "v1", Age: 50 * time.Hour}},
				Config: map[string]string{"description": "ours\nConfig:\x1b[2J"},
			},
			pvesim.Backup{VMID: 100, Age: 3 * time.Hour},
			pvesim.Container{ID: 101, Name: "twin", Running: true, Address: "192.0.2.8"},
			pvesim.VM{ID: 102, Name: "twin", Node: "pve2", Running: true, AgentDown: true},
		), mcptest.Setup{})
		c.OK("api_write", Args{"method": "PUT", "path": "/nodes/pve1/qemu/100/config", "params": Args{"cores": 4}})

		c.OK("guest_get", Args{"guest": "Web-01"}, "VM 100 (web-01) on pve1: running", "Addresses: 192.0.2.7", "HA: started",
			"Newest backup 3h ago", "v1 (2d ago)", "cores: 2 → 4", "| ours\n| Config:[2J", "!current", "!root disk")
		c.OK("guest_get", Args{"guest": 101}, "Container 101 (twin)", "192.0.2.8", "root disk", "No backup")
		c.OK("guest_get", Args{"guest": "102"}, "Addresses: unknown", "agent is not running")
		c.Fails("guest_get", Args{"guest": "twin"}, "container 101", "VM 102")
		c.Fails("guest_get", Args{"guest": "web-1"}, "Did you mean web-01?")
		c.Fails("guest_get", Args{"guest": 999}, "not found")
	}
}

func TestANewGuestIsFoundBeforeItHasStatistics(t *testing.T) {
	c := mcptest.Dial(t, mcptest.Sim(t, pvesim.StatsLag(time.Hour), pvesim.VM{ID: 100}), mcptest.Setup{})
	c.OK("guest_list", nil)
	c.OK("api_write", Args{"method": "POST", "path": "/nodes/pve1/qemu", "params": Args{"vmid": 101, "name": "fresh"}})
	c.OK("guest_get", Args{"guest": "fresh"}, "VM 101 (fresh)")
}

func TestAnOfflineNodeIsUnknownAndNotZero(t *testing.T) {
	sim := threeNodes(t, pvesim.VM{ID: 100, Name: "web-01", Running: true}, pvesim.VM{ID: 101, Node: "pve3", Running: true})
	sim.SetNodeOnline("pve3", false)
	c := mcptest.Dial(t, sim, mcptest.Setup{})
	overview := c.OK("cluster_overview", nil, "has quorum, 2 of 3 nodes online (OFFLINE: pve3)", "1 running, 1 unknown", "of 32 CPUs", "unavailable", "!NaN")
	mcptest.Contains(t, strings.Join(strings.Fields(overview), " "), "pve3 offline ? ? ? of 1 ?")
	c.OK("guest_list", nil, "unknown: pve3")
	c.OK("guest_get", Args{"guest": 101}, "offline")
	c.OK("guest_get", Args{"guest": 100}, "local on pve3 could not be read")
}

func TestHiddenIsNotEmpty(t *testing.T) {
	token, setup := as("")
	c := mcptest.Dial(t, mcptest.Sim(t, token, pvesim.VM{ID: 100}), setup)
	c.OK("guest_list", nil, "privilege separation", "pveum acl modify", "!0 guests")
	c.OK("cluster_overview", nil, "privilege separation", "Capacity unknown", "!0 guests")
	c.Fails("guest_get", Args{"guest": 100}, "privilege separation")

	token, setup = as("PVEAuditor")
	c = mcptest.Dial(t, mcptest.Sim(t, token, pvesim.VM{ID: 100}, pvesim.Backup{VMID: 100}), setup)
	c.OK("guest_get", Args{"guest": 100}, "Backups not visible", "Datastore.AllocateSpace and VM.Backup", "!No backup")
	c.Fails("guest_power", Args{"guests": 100, "action": "start"}, "VM.PowerMgmt")
}

func TestOverviewOfAStandaloneNode(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.Release("8.4"), pvesim.VM{ID: 100, Running: true})
	mcptest.Dial(t, sim, mcptest.Setup{}).OK("cluster_overview", nil,
		"Standalone node, 1 of 1 node online. Proxmox VE 8.4", "1 guest: 1 running", "HA: not in use", "Running tasks: none", "local-lvm")
}
