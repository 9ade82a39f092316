package mcps_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

func TestConfirmation(t *testing.T) {
	w := start(t, mcptest.Setup{})
	asked := w.client.OK("delete_vm", at(101), "\nTarget: node=pve1, vmid=101\n", "CONFIRMATION_REQUIRED", "VM 101 (spare)", "wait for their yes", "`confirm: true`", "!plan_apply")
	if !strings.HasPrefix(asked, "⚠️  Confirmation required: 'delete_vm'") || !w.sim.HasVM(101) {
		t.Errorf("the VM is gone, or the text starts wrongly:\n%s", asked)
	}
}

func TestConfirmDoesNotReplaceTheUsersAnswer(t *testing.T) {
	w := start(t, mcptest.Setup{Answer: mcptest.Decline})
	w.client.Fails("stop_vm", at(100, "confirm", true), "❌ ", "not approved")
	guestHas(100, "status=running")(w)
}

func TestATaskIsAnsweredAtOnce(t *testing.T) {
	w := start(t, mcptest.Setup{})
	w.sim.HoldTasks()
	w.result = w.client.OK("start_vm", at(101), "Started: ")
	if got := decode[map[string]string](w); len(got) != 2 || got["job_id"] == "" || !strings.HasPrefix(got["upid"], "UPID:pve1:") {
		t.Errorf("got %v, want job_id and upid", got)
	}
}

func TestFailures(t *testing.T) {
	w := start(t, mcptest.Setup{})
	w.client.Fails("get_vm_config", at(999), "❌ Proxmox API error (500): Configuration file", "fresh list")
	w.client.Fails("get_task", args{"node": "pve1", "upid": "nonsense"}, "❌ Proxmox API error (400) (upid=")
	w.client.Fails("get_vm_config", at(100, "colour", "red"), "❌ ", `"colour"`, "node, vmid, current")
	w.client.Fails("get_vm_config", args{"node": "pve1", "vmid": "99999999999999999999"}, "a VMID is a number from 100")

	w.sim.FailNextTask("qmstop", "it hangs")
	w.client.Fails("delete_vm", at(100, "force", true, "confirm", true), "it hangs", "- stop VM 100 (web): failed", "- delete VM 100 (web): not sent")
	guestHas(100, "status=running")(w)
}

func TestALongListIsCutToJSONAndCanBeReadOn(t *testing.T) {
	var many []pvesim.Option
	for id := range 200 {
		many = append(many, pvesim.VM{ID: 1000 + id})
	}
	w := start(t, mcptest.Setup{}, many...)
	w.result = w.client.OK("get_vms", nil, "202 in all.")
	first := len(decode[[]any](w))
	mcptest.Contains(t, w.result, fmt.Sprintf("these are the first %d of 202", first))
	w.result = w.client.OK("get_vms", args{"offset": first})
	if next := decode[[]struct{ VMID int }](w)[0].VMID; next != 998+first {
		t.Errorf("the list goes on at %d after %d entries", next, first)
	}
}

func TestPasswordsStayOutOfPlansJobsAndTheLog(t *testing.T) {
	const password = "hunter2hunter2"
	w := start(t, mcptest.Setup{}, images...)
	for name, arguments := range map[string]args{
		"update_vm_config":           at(101, "config", args{"cipassword": password}),
		"set_vm_cloudinit":           at(100, "cipassword", password),
		"create_container":           at(500, "ostemplate", alpineTemplate, "password", password, "unprivileged", false),
		"vm_agent_set_user_password": at(100, "username", "root", "password", password),
	} {
		w.client.OK(name, arguments, "!"+password)
		w.run(name, call{args: arguments, want: []string{"!" + password}})
		w.client.OK("list_jobs", nil, name, "!"+password)
	}
	mcptest.Contains(t, w.client.Log(), "!"+password)
}
