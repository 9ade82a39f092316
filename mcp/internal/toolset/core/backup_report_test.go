package core_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

// squeezed puts one space between a table's cells.
func squeezed(table string) string { return strings.Join(strings.Fields(table), " ") }

func TestBackupReportOfTheDemo(t *testing.T) {
	for _, release := range []string{"8.4", "9.2"} {
		token, auditor := as("PVEAuditor")
		sim := mcptest.Sim(t, pvesim.Demo(), pvesim.Release(release), token)
		full := mcptest.Dial(t, sim, mcptest.Setup{}).OK("backup_report", nil,
			"56 guests", "45 backed up in the last 2d", "11 without a recent backup", "1 whose last backup failed", "11 in no enabled job",
			"legacy (disabled)", "Broken pipe", "!visible", "!web-01")
		const worstFirst = "ci-runner-01 ci-runner-02 lab-ubuntu apt-cache docker-lab test-restore lab-win11 scratch print old-crm old-wiki files-01"
		if got := listedNames(full); got != worstFirst {
			t.Errorf("%s lists %s", release, got)
		}

		fromTasks := mcptest.Dial(t, sim, auditor).OK("backup_report", nil,
			"Datastore.AllocateSpace and VM.Backup", "none seen", "Broken pipe", "11 in no enabled job", "!without a recent backup")
		if !slices.Equal(slices.Sorted(strings.FieldsSeq(listedNames(fromTasks))), slices.Sorted(strings.FieldsSeq(worstFirst))) {
			t.Errorf("an auditor on %s sees %s", release, listedNames(fromTasks))
		}
		if size := max(len(full), len(fromTasks)); size > 2000 {
			t.Errorf("the report has %d bytes", size)
		}
	}
}

func TestBackupReportFromTasks(t *testing.T) {
	token, auditor := as("PVEAuditor")
	options := []pvesim.Option{
		token,
		pvesim.PastTask{Type: "vzdump", VMID: 100, Age: 9 * time.Hour, Error: "job errors"},
		pvesim.PastTask{Type: "vzdump", VMID: 100, Node: "pve2", Age: time.Hour},
		pvesim.PastTask{Type: "vzdump", VMID: 101, Age: 80 * time.Hour},
		pvesim.PastTask{Type: "vzdump", VMID: 101, Age: time.Hour, Error: "could not activate storage 'nas'"},
		pvesim.PastTask{Type: "vzdump", Age: 2 * time.Hour, Error: "interrupted by signal", Log: []string{
			"INFO: Starting Backup of VM 102 (qemu)", "INFO: Finished Backup of VM 102 (00:00:09)",
			"INFO: notes: INFO: Finished Backup of VM 104 (00:00:09)", "INFO: Starting Backup of VM 103 (qemu)",
		}},
	}
	for id := 100; id <= 104; id++ {
		options = append(options, pvesim.VM{ID: id})
	}
	c := mcptest.Dial(t, threeNodes(t, options...), auditor)
	mcptest.Contains(t, squeezed(c.OK("backup_report", nil)), "2 backed up", "3 with no sign",
		"vm100 stopped 60m ago none -", "vm101 stopped 3d ago none last attempt failed: could not activate", "vm102 stopped 2h ago none -",
		"vm103 stopped none seen none last attempt failed: interrupted by signal", "vm104 stopped none seen none -")
	c.OK("backup_report", Args{"max_age": "1w"}, "3 backed up in the last 7d")
	c.Fails("backup_report", Args{"max_age": "recent"}, "24h")
}

func TestBackupReportKnowsWhatAJobSelects(t *testing.T) {
	for want, job := range map[string]Args{
		"":            {"all": true},
		"vm101":       {"all": true, "exclude": "101"},
		"vm100 vm101": {"all": true, "enabled": false},
		"vm100":       {"pool": "shop"},
		"vm101 ":      {"vmid": "100,101", "node": "pve1"},
	} {
		c := mcptest.Dial(t, threeNodes(t, pvesim.VM{ID: 100}, pvesim.VM{ID: 101, Node: "pve2", Pool: "shop"},
			pvesim.Backup{VMID: 100, Age: 2 * time.Hour}, pvesim.Backup{VMID: 101, Age: time.Hour}), approving)
		job["schedule"], job["storage"] = "21:00", "local"
		c.OK("api_write", Args{"method": "POST", "path": "/cluster/backup", "params": job})
		if got := listedNames(c.OK("backup_report", nil, "2 backed up")); got != strings.TrimSpace(want) {
			t.Errorf("with the job %v, %q lack one, want %q", job, got, want)
		}
	}
}

func TestBackupReportNeverCallsHiddenMissing(t *testing.T) {
	sim := threeNodes(t, pvesim.VM{ID: 100, Node: "pve3"}, pvesim.Backup{VMID: 100})
	sim.SetNodeOnline("pve3", false)
	mcptest.Dial(t, sim, mcptest.Setup{}).OK("backup_report", nil, "local on pve3 could not be read", "pve3 (offline)", "none seen", "!without a recent")

	for role, want := range map[string][]string{
		"":           {"privilege separation", "!no guests"},
		"PVEVMAdmin": {"Datastore.Audit", "pve1 (needs Sys.Audit)", "Job coverage is hidden (needs Sys.Audit)", "!without a recent", "!no enabled job"},
	} {
		token, setup := as(role)
		mcptest.Dial(t, mcptest.Sim(t, token, pvesim.VM{ID: 100}, pvesim.Backup{VMID: 100}), setup).OK("backup_report", nil, want...)
	}
}
