package core_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

func TestLogRead(t *testing.T) {
	for _, release := range []string{"8.4", "9.2"} {
		sim := threeNodes(t, pvesim.Release(release), pvesim.Storage{Name: "ceph", Type: "rbd"}, pvesim.CephCheck{Code: "OSD_DOWN", Message: "1 osds down"},
			pvesim.PastTask{Type: "qmstart", VMID: 100, Age: 30 * time.Hour, Error: "older \x1b[2Jtrouble"},
			pvesim.PastTask{Type: "qmstart", VMID: 101, Error: "newest trouble"},
			pvesim.PastTask{Type: "qmstart", VMID: 102, Node: "pve2", Error: "elsewhere"})
		sim.SetNodeOnline("pve3", false)
		c := mcptest.Dial(t, sim, mcptest.Setup{})
		c.OK("log_read", nil, "journal of pve1", "newest trouble", "elsewhere", "The journal of pve3: unknown (the node is offline)", "!s=pvesim")
		c.OK("log_read", Args{"node": "pve1", "grep": "TROUBLE"}, "4 lines", "older", "newest trouble", "!CRON", "!\x1b", "!cursor")
		c.OK("log_read", Args{"node": "pve1", "grep": "cron[2117]", "limit": 3}, "3 lines", "CRON")
		c.OK("log_read", Args{"node": "pve1", "grep": "old.r|newest", "since": "24h"}, "2 lines", "!older ")
		c.OK("log_read", Args{"node": "pve1", "since": "3d", "limit": 2}, "newest trouble", `cursor "2"`)
		c.OK("log_read", Args{"node": "pve1", "grep": "trouble", "cursor": "2"}, "older", "!newest trouble")
		c.OK("log_read", Args{"node": "pve1", "grep": "("}, "CMD (cd")
		c.OK("log_read", Args{"source": "cluster", "node": "pve1", "since": "1h"}, "newest trouble", "!older", "!elsewhere", "!Sys.Syslog")
		c.OK("log_read", Args{"source": "firewall", "node": "pve1"}, "| 0 5 - ")
		c.OK("log_read", Args{"source": "firewall", "node": "pve1", "since": "1h"}, "No lines", "!no content")
		c.OK("log_read", Args{"source": "ceph", "since": "2h"}, "1 line of the ceph log of pve1", "OSD_DOWN", "!election", "!pve2")
		c.Fails("log_read", Args{"node": "pve3"}, "offline")
	}
}

func TestLogReadIsBounded(t *testing.T) {
	var fixtures []pvesim.Option
	for i := range 200 {
		fixtures = append(fixtures, pvesim.PastTask{Type: "aptupdate", Age: time.Duration(i) * time.Second, Error: fmt.Sprint("number ", i, strings.Repeat(" long", 200))})
	}
	c := mcptest.Dial(t, mcptest.Sim(t, fixtures...), mcptest.Setup{})
	c.OK("log_read", Args{"limit": 5000}, "number 0 ", "call again with cursor", "![Cut")
	c.OK("log_read", Args{"source": "ceph"}, "Ceph is not set up")
}

func TestAnAuditorMayNotReadLogs(t *testing.T) {
	token, auditor := as("PVEAuditor")
	c := mcptest.Dial(t, mcptest.Sim(t, token, pvesim.PastTask{Type: "aptupdate"}), auditor)
	for _, source := range []string{"journal", "firewall", "ceph"} {
		c.Fails("log_read", Args{"source": source, "since": "1h"}, "Sys.Syslog", "PVEAuditor lacks")
	}
	c.OK("log_read", Args{"source": "cluster"}, "lacks Sys.Syslog", "hidden")
}
