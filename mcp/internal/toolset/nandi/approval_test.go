package nandi_test

import (
	"os"
	"strings"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

func TestConfirmationRequired(t *testing.T) {
	w := newWorld(t, mcptest.Setup{})
	r := w.fails("stopVM", web, "CONFIRMATION_REQUIRED", "Show this plan to the user", "stopVM again", "confirm true", "!plan_apply")
	mcptest.Contains(t, r.Error.Impact, "Stop VM 100 (web)", "web", "POST /nodes/pve1/qemu/100/status/stop")
	if r.Meta.Tool != "stopVM" || r.Meta.AliasFor != "pve_stop_qemu_vm" || r.Meta.DurationMs != nil {
		t.Errorf("meta is %+v", r.Meta)
	}
	if writes := mcptest.Writes(w.sim); len(writes) > 0 {
		t.Fatalf("sent %v before the confirmation", writes)
	}

	w.sim.HoldTasks()
	upid := dataOf[string](t, w.ok("stopVM", web+" & confirm=true"))
	mcptest.Contains(t, compact(t, w.ok("pve_get_task_status", "node=pve1 & upid="+upid).Data), "status:running")
	mcptest.Contains(t, string(w.ok("pve_list_tasks", onPVE1).Data), upid)
	w.sim.FinishTasks()
	mcptest.Contains(t, w.do("GET "+vm(100, current)), "status:stopped")
}

func TestGatedToolsAskWhateverTheySend(t *testing.T) {
	w := newWorld(t, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_TRUST": "100,101"}})
	w.fails("pve_qemu_update_config", idle+" & cores=4", "CONFIRMATION_REQUIRED")
	w.fails("pve_stop_qemu_vm", web, "CONFIRMATION_REQUIRED")
}

func TestRiskyToolsThatWereNotGatedTakeConfirm(t *testing.T) {
	w := newWorld(t, mcptest.Setup{})
	for _, c := range [][2]string{
		{"pve_create_user", "userid=alice@pve"},
		{"pve_create_api_token", "userid=alice@pve & tokenid=ci"},
		{"pve_create_cluster_firewall_rule", "type=in & action=DROP"},
		{"pve_create_guest_firewall_rule", web + " & type=in & action=DROP"},
		{"pve_create_network", "node=pve1 & iface=vmbr1 & type=bridge"},
		{"pve_create_storage", "storage=extra & type=dir & path=/mnt/extra"},
		{"pve_create_backup_job", "vmid=100 & storage=spare & schedule=02:00"},
		{"pve_run_backup", web + " & mode=stop"},
		{"pve_lxc_create", "node=pve1 & vmid=300 & unprivileged=0 & ostemplate=" + osTemplate},
	} {
		before := len(mcptest.Writes(w.sim))
		w.fails(c[0], c[1], "CONFIRMATION_REQUIRED")
		w.ok(c[0], c[1]+" & confirm=true")
		if sent := len(mcptest.Writes(w.sim)) - before; sent != 1 {
			t.Errorf("%s sent %d writes, want 1", c[0], sent)
		}
	}
}

func TestConfirmDoesNotReplaceThePerson(t *testing.T) {
	declining := newWorld(t, mcptest.Setup{Answer: mcptest.Decline})
	declining.fails("pve_qemu_delete", idle+" & confirm=true", "CONFIRMATION_DECLINED")

	inTerminal := newWorld(t, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_APPROVAL": "human"}})
	inTerminal.fails("pve_qemu_delete", idle+" & confirm=true", "CONFIRMATION_REQUIRED", "proxmox-mcp approve")

	protected := newWorld(t, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_PROTECT": "101"}})
	protected.fails("pve_qemu_delete", idle+" & confirm=true", "POLICY_REFUSED", "PROXMOX_MCP_PROTECT")

	limited := newWorld(t, mcptest.Setup{Env: mcptest.Env{"PVE_ACCESS_TIER": "read-execute"}})
	limited.fails("pve_run_backup", web+" & storage=spare & prune=1 & confirm=true", "POLICY_REFUSED", "PVE_ACCESS_TIER")

	for _, w := range []*world{declining, inTerminal, protected, limited} {
		if writes := mcptest.Writes(w.sim); len(writes) > 0 {
			t.Errorf("sent %v", writes)
		}
	}
}

func TestSecrets(t *testing.T) {
	w := newWorld(t, approving)
	w.ok("pve_create_user", "userid=alice@pve & password=correct horse")
	w.ok("pve_set_qemu_cloudinit", web+" & cipassword=correct horse")
	secret := dataOf[struct{ Value string }](t, w.ok("pve_create_api_token", "userid=alice@pve & tokenid=ci")).Value

	asAlice, err := api.New(w.sim.URL(), api.WithToken("alice@pve!ci", secret), api.WithFingerprint(w.sim.Fingerprint()))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := asAlice.VersionGet(t.Context()); err != nil {
		t.Errorf("the secret does not work: %v", err)
	}

	kept := w.Log() + strings.Join(w.Asked(), "\n")
	files, _ := os.ReadDir(w.StateDir)
	for _, file := range files {
		content, _ := os.ReadFile(w.StateDir + "/" + file.Name()) // a folder adds nothing
		kept += string(content)
	}
	if !strings.Contains(kept, "pve_create_api_token") || strings.Contains(kept, secret) || strings.Contains(kept, "correct horse") {
		t.Error("the log, the plans and the history should hold the calls, and no secret")
	}
}
