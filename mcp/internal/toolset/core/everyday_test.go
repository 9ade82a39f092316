package core_test

import (
	"encoding/json"
	"regexp"
	"strconv"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

// The six jobs by which this server is measured, in at most 8 calls and 16 KB.
func TestSixEverydayJobs(t *testing.T) {
	for _, release := range []string{"8.4", "9.2"} {
		t.Run(release, func(t *testing.T) {
			sim := mcptest.Sim(t, pvesim.Demo(), pvesim.Release(release))
			c := mcptest.Dial(t, sim, approving)
			calls, bytes := 0, 0
			ask := func(name string, args Args, want ...string) string {
				t.Helper()
				answer := c.OK(name, args, want...)
				calls, bytes = calls+1, bytes+len(answer)
				t.Logf("%s: %d bytes", name, len(answer))
				return answer
			}

			verdict := ask("guest_diagnose", Args{"guest": "web-01"}, "short of CPU", "ci-runner-01")
			// Without pressure figures it goes by the host's CPU, which the simulator takes below the mark at some hours.
			if release != "8.4" {
				mcptest.Contains(t, verdict, "pve1 is overloaded")
			}
			ask("backup_report", nil, "ci-runner-01", "old-wiki", "files-01", "!web-01")
			ask("task_list", Args{"status": "failed", "since": "24h"}, "3 tasks failed", "VM 114 (files-01)", "Broken pipe", "accounting")

			created := ask("guest_create", Args{"name": "app-01", "from": "debian-13-template", "node": "pve1", "user": "ops", "ip": "dhcp"}, "198.51.100.")
			vmid, _ := strconv.Atoi(regexp.MustCompile(`VM (\d+) \(app-01\)`).FindStringSubmatch(created)[1])
			if g, _ := sim.Guest(vmid); g.Status != "running" || g.Config["ciuser"] != "ops" {
				t.Errorf("the clone is %+v", g)
			}

			upgraded := ask("guest_exec", Args{"guest": "web-02", "command": "apt-get upgrade -y", "snapshot_first": true}, "Exit code 0")
			var back Args
			if err := json.Unmarshal([]byte(regexp.MustCompile(`snapshot_rollback (\{.*\})`).FindStringSubmatch(upgraded)[1]), &back); err != nil {
				t.Fatal(err)
			}
			sim.ChangeGuest(101, func(g *pvesim.GuestState) { g.Config["cores"] = "7" })
			ask("snapshot_rollback", back)
			if g, _ := sim.Guest(101); g.Status != "running" || g.Config["cores"] != "4" {
				t.Errorf("after the rollback: %+v", g)
			}

			ask("node_drain", Args{"node": "pve2"}, "pve2 is drained")
			sim.FinishTasks()
			for id := 100; id < 10_000; id++ {
				if g, ok := sim.Guest(id); ok && g.Node == "pve2" {
					t.Errorf("%s is still on pve2", g.Name)
				}
			}

			if t.Logf("%d calls, %d bytes, %d approvals", calls, bytes, len(c.Asked())); calls > 8 || bytes >= 16_000 {
				t.Error("that is over the goal")
			}
		})
	}
}
