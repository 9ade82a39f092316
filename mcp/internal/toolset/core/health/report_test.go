package health_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/health"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

var (
	auditorToken = pvesim.Token{ID: "limited@pve!mcp", Role: "PVEAuditor"}
	limited      = mcptest.Setup{Env: mcptest.Env{"PROXMOX_USER": "limited@pve", "PROXMOX_TOKEN_NAME": "mcp"}}
)

func TestWhatIsHealthyGivesNoWarning(t *testing.T) {
	for _, release := range []string{"8.4", "9.2"} {
		for _, count := range []nodes{1, 3} {
			sim := scene{
				count, pvesim.Release(release), auditorToken, pbs, rbd, pool(pvesim.ZFSPool{Used: 0.4}),
				VM{ID: 100, Running: true, HA: count > 1, Storage: "pool"}, Container{ID: 200, Running: true}, VM{ID: 9000, Template: true},
				Backup{VMID: 100, Storage: "pbs", Age: 6 * day}, Backup{VMID: 200, Storage: "pbs"}, job("all=1", "storage=pbs"),
			}.start(t)
			mcptest.Dial(t, sim, mcptest.Setup{}).OK("cluster_health", nil, "Healthy: 0 critical, 0 warnings", "!Not checked")
			mcptest.Dial(t, sim, limited).OK("cluster_health", nil, "0 critical, 0 warnings", "!Healthy",
				"updates of pve1", "needs Sys.Modify", "Datastore.AllocateSpace and VM.Backup", "orphaned volumes of local-lvm, pool")
		}
	}
}

func TestTheDemoIsRanked(t *testing.T) {
	c := mcptest.Dial(t, mcptest.Sim(t, pvesim.Demo()), mcptest.Setup{})
	report := c.OK("cluster_health", nil, "0 critical", "!Not checked")
	for code, want := range map[string]string{
		"backup-no-job": "and 5 more", "backup-failed": "files-01", "snapshot-old": "db-01", "volume-orphaned": "vm-117",
		"storage-filling": "backups", "certificate-expiring": "pve3", "updates-pending": "pve2", "disk-worn": "pve2",
	} {
		mcptest.Contains(t, evidence(report, code), want)
	}
	if strings.LastIndex(report, "\nWARNING ") > strings.Index(report, "\nINFO ") {
		t.Errorf("a warning comes after an info:\n%s", report)
	}
	c.OK("cluster_health", mcptest.Args{"severity": "warning"}, "WARNING disk-worn", "!INFO ")
	c.Fails("cluster_health", mcptest.Args{"severity": "bad"}, "critical")
}

func TestAnOfflineNodeIsNamedAndNotAsked(t *testing.T) {
	sim := scene{pve3Down, VM{ID: 100, Node: "pve3"}}.start(t)
	mcptest.Dial(t, sim, mcptest.Setup{}).OK("cluster_health", nil, "CRITICAL node-offline", "guests of pve3: offline", "!backup-missing")
	for _, request := range sim.Requests() {
		if strings.HasPrefix(request.Path, "/nodes/pve3") {
			t.Errorf("%s was asked", request.Path)
		}
	}
}

func TestATokenThatSeesLittleRaisesNoAlarm(t *testing.T) {
	for _, token := range []pvesim.Token{{}, {Role: "PVEDatastoreAdmin"}, {Role: "PVEVMAdmin"}} {
		token.ID = auditorToken.ID
		mcptest.Dial(t, scene{token, vm}.start(t), limited).OK("cluster_health", nil, "0 critical, 0 warnings", "needs Sys.Audit", "!Healthy")
	}
}

func TestGuestsAreReadUpToABound(t *testing.T) {
	many := scene{nodes(1), VM{ID: 999, Config: config("scsi1", "local-lvm:1,cache=unsafe")}}
	for i := range 204 {
		many = append(many, VM{ID: 100 + i})
	}
	c := mcptest.Dial(t, many.start(t), mcptest.Setup{})
	c.OK("cluster_health", nil, "of 5 guests: one call reads 200, and got as far as 299", "!guest-unsafe-cache", "!volume-")
	c.OK("cluster_health", mcptest.Args{"guests": 999}, "guest-unsafe-cache", "of 204 guests: not among the chosen", "!volume-")
}

func TestTheManualListsEveryCheck(t *testing.T) {
	manual, err := os.ReadFile("../../../../../docs/health.md")
	if err != nil {
		t.Fatal(err)
	}
	var rows strings.Builder
	for _, check := range health.Checks() {
		fmt.Fprintf(&rows, "| `%s` | %s | %s |\n", check.Code, check.Severity, check.Title)
	}
	if !strings.HasSuffix(string(manual), "|---|---|---|\n"+rows.String()) {
		t.Errorf("docs/health.md must end with these rows:\n%s", &rows)
	}
}
