package mcp_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

// untidyAs connects to a simulator with a token of the untidy cluster, all toolsets, and a user who says yes.
func untidyAs(t *testing.T, sim *pvesim.Sim, tokenID string) *mcptest.Client {
	user, name, _ := strings.Cut(tokenID, "!")
	return mcptest.Dial(t, sim, mcptest.Setup{Answer: mcptest.Accept, Env: mcptest.Env{"PROXMOX_USER": user, "PROXMOX_TOKEN_NAME": name, "PROXMOX_MCP_TOOLSETS": "all"}})
}

func TestReadsAreTrueOnTheUntidyCluster(t *testing.T) {
	t.Parallel()
	sim := mcptest.Sim(t, pvesim.Untidy())
	admin, auditor := untidyAs(t, sim, pvesim.AdminID), untidyAs(t, sim, pvesim.AuditorID)
	type list = []string
	for _, tc := range []struct {
		tool                 string
		args                 Args
		both, admin, auditor list
	}{
		{"node_get", Args{"node": "pve2"}, list{"CPU 95% of 16", "!IO wait 0%", "!ERRORS"}, list{"0 pending; there may be more", "FAILED 30h ago"}, list{"Updates: hidden"}},
		{"node_get", Args{"node": "pve1"}, list{"32G of ZFS cache", "ERRORS (3 data errors)"}, list{"refreshed 8h ago"}, nil},
		{"get_node_status", Args{"node": "pve3"}, list{`!"cpu": 0,`}, nil, nil},
		{"pve_get_node_status", Args{"node": "pve3"}, list{`!"cpu": 0,`}, nil, nil},
		{
			"cluster_health", Args{"severity": "warning"},
			list{
				"tank has 3 data errors", "backup-job-failed", "on pve2, 3 times", "node-cpu-high", "node-io-wait", "guest 104: it exists", "cut off 9h ago",
				"!Healthy", "!disk-failing", "!node-memory-high", "!zfs-errors", "!vm-104-disk", "!backup-job-unknown-guest", "!pve1 (command",
			},
			list{"backup-corrupt", "108 kiosk (pbs:", "105 win-01 (12d)", "vm-100-disk-0"}, list{"!backup-missing", "!backup-stale"},
		},
		{"cluster_health", Args{"check": "tasks-failed"}, list{"qmstart 109", "!aptupdate"}, nil, nil},
		{"cluster_overview", nil, list{"hides /vms/104", "with 32G of ZFS cache"}, nil, nil},
		{
			"backup_report", nil, list{"FAILED as a whole on pve2", "storage 'shared' is not online"},
			list{"2 without a recent backup", "is unfinished", "another guest of that name", "mp1 (/srv/photos)"}, list{"Not all backups are visible"},
		},
		{
			"guest_get", Args{"guest": "web-01"}, nil,
			list{"Addresses: 198.51.100.101, 172.17.0.1 (docker0", "Newest backup 20h ago", "another guest, mail-07"}, list{"Backups not visible"},
		},
		{"guest_get", Args{"guest": "db-01"}, nil, list{"Newest backup 44h ago on pbs, without scsi1", "failed its verification"}, nil},
		{"guest_get", Args{"guest": "files-01"}, list{"paused (io-error)"}, nil, nil},
		{"guest_list", Args{"status": "paused"}, list{"files-01", "hides /vms/104"}, nil, nil},
		{"guest_diagnose", Args{"guest": "web-01"}, list{"with 1 problem", "file system / is nearly full", "!/home", "!short of memory"}, nil, nil},
		{"guest_diagnose", Args{"guest": "kiosk"}, list{"boot order (net0) has none of its disks", "!nothing is wrong"}, nil, nil},
		{"guest_diagnose", Args{"guest": "gpu-01"}, list{"romfile", "!ioctl"}, nil, nil},
		{"task_list", Args{"status": "failed", "since": "7d"}, list{"as far as can be seen", "pve3 are cut off 9h ago", "romfile", "!ioctl"}, nil, nil},
		{"task_list", Args{"guest": "win-01"}, list{"no efidisk configured"}, nil, nil},
		{"storage_list", nil, list{"pbs", "!UNAVAILABLE"}, nil, nil},
		{"storage_content", Args{"storage": "pbs"}, nil, list{"unfinished", "verification failed", `101 "mail-07"`}, list{"Backups may be hidden"}},
		{"metrics_get", Args{"target": "pve2"}, list{"IO wait"}, nil, nil},
		{"metrics_get", Args{"target": "pve1"}, list{"ZFS cache"}, nil, nil},
		{"change_list", nil, list{"No change"}, nil, nil},
		{"api_describe", Args{"method": "POST", "path": "/cluster/firewall/rules"}, list{"Without enable=1"}, nil, nil},
	} {
		for c, own := range map[*mcptest.Client]list{admin: tc.admin, auditor: tc.auditor} {
			mcptest.Contains(t, regexp.MustCompile(`  +`).ReplaceAllString(c.OK(tc.tool, tc.args), " "), slices.Concat(tc.both, own)...)
		}
	}
	admin.OK("log_read", Args{"node": "pve1"}, "journal of pve1")
	auditor.Fails("log_read", Args{"node": "pve1"}, "Sys.Syslog")
	admin.Fails("guest_get", Args{"guest": 104}, "exists, and is hidden")
	admin.OK("node_apt_versions", Args{"node": "pve2", "upgradable": true}, "FAILED")
	warned := regexp.MustCompile(`UPID:\S+qmstart\S+`).FindString(auditor.OK("task_list", Args{"guest": 105}))
	auditor.OK("task_get", Args{"task": warned}, "Warning: no efidisk")
}

// Each read tool of the other toolsets whose arguments the cluster can fill must answer, or name what the token lacks.
func TestEveryReadToolAnswersOnTheUntidyCluster(t *testing.T) {
	t.Parallel()
	sim := mcptest.Sim(t, pvesim.Untidy())
	for _, token := range []string{pvesim.AdminID, pvesim.AuditorID} {
		c, called := untidyAs(t, sim, token), 0
		for tool, err := range c.Tools(t.Context(), nil) {
			if err != nil {
				t.Fatal(err)
			}
			schema, _ := text.Reshape[struct{ Required []string }](tool.InputSchema)
			inContainer := regexp.MustCompile(`(?i)lxc|container|docker`).MatchString(tool.Name)
			known := Args{"node": "pve1", "vmid": lo.Ternary(inContainer, 102, 101), "storage": "pbs", "guest": "win-01", "target": "db-01"}
			if !tool.Annotations.ReadOnlyHint || tool.Name == "node_get" || !lo.Every(lo.Keys(known), schema.Required) {
				continue
			}
			answer, failed := c.Call(tool.Name, lo.PickByKeys(known, schema.Required))
			if called++; failed && !regexp.MustCompile(`Permission check failed|needs Sys\.|not installed|migrated to rules|not modelled|not simulated`).MatchString(answer) {
				t.Errorf("%s as %s: %s", tool.Name, token, answer)
			}
		}
		t.Logf("%d read tools as %s", called, token)
		if called < 100 {
			t.Errorf("only %d read tools were called", called)
		}
	}
	if writes := mcptest.Writes(sim); len(writes) > 0 {
		t.Errorf("reading wrote %v", writes)
	}
}
