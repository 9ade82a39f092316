package nandi_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

func TestErrorCodes(t *testing.T) {
	w := newWorld(t, approving, pvesim.VM{ID: 110, Running: true, AgentDown: true}, pvesim.VM{ID: 111, Protected: true})
	for _, c := range []struct{ tool, args, code, want string }{
		{"pve_get_qemu_status", web + " & colour=red", "TOOL_INPUT_REJECTED", `"colour"`},
		{"pve_get_qemu_status", onPVE1, "TOOL_INPUT_REJECTED", "vmid is required"},
		{"pve_get_qemu_status", "node= & vmid=100", "TOOL_INPUT_REJECTED", "node"},
		{"pve_get_network", "node=pve1 & iface=..", "TOOL_INPUT_REJECTED", "iface"},
		{"pve_qemu_delete", "node= & vmid=100", "TOOL_INPUT_REJECTED", "node"},
		{"pve_qemu_delete_snapshot", web + " & snapname=", "TOOL_INPUT_REJECTED", "no snapshot"},
		{"pve_run_backup", "node=pve1 & vmid=", "TOOL_INPUT_REJECTED", "vmid"},
		{"pve_exec_qemu_guest_command", web + " & command= ", "TOOL_INPUT_REJECTED", "command"},
		{"pve_get_qemu_status", "node=pve1 & vmid=999", "PROXMOX_NOT_FOUND", "does not exist"},
		{"pve_qemu_delete", "node=pve1 & vmid=111", "PROXMOX_SERVER_ERROR", "protection"},
		{"pve_start_qemu_vm", "node=pve1 & vmid=999", "GUEST_NOT_FOUND", "999"},
		{"pve_start_qemu_vm", "node=pve1 & vmid=103", "GUEST_NOT_FOUND", "pve2"},
		{"pve_run_backup", "node=pve1 & vmid=100,103", "GUEST_NOT_FOUND", "is on pve2"},
		{"pve_run_backup", "node=pve1 & vmid=999", "GUEST_NOT_FOUND", "999"},
		{"pve_get_qemu_agent_info", "node=pve1 & vmid=110", "QEMU_GUEST_AGENT_UNAVAILABLE", "not running"},
		{"pve_exec_qemu_guest_command", idle + " & command=true", "QEMU_GUEST_AGENT_UNAVAILABLE", "not running"},
	} {
		w.fails(c.tool, c.args, c.code, c.want)
	}
}

func TestUpdatesWithNothingToChange(t *testing.T) {
	w := newWorld(t, approving)
	for name, args := range map[string]string{
		"pve_qemu_update_config": idle, "pve_lxc_update_config": scratch, "pve_set_qemu_cloudinit": web,
		"pve_update_storage": "storage=local", "pve_update_network": "node=pve1 & iface=vmbr0", "pve_update_pool": "poolid=prod",
		"pve_update_user": "userid=root@pam", "pve_update_acl": "path=/ & roles=PVEAuditor", "pve_update_cluster_firewall_options": "confirm=true",
		"pve_update_cluster_firewall_rule": "pos=0", "pve_update_guest_firewall_rule": web + " & pos=0 & guest_type=qemu",
	} {
		if r := w.fails(name, args, "TOOL_INPUT_REJECTED", "nothing to change"); r.Meta.Tool != name {
			t.Errorf("meta.tool is %q, want %s", r.Meta.Tool, name)
		}
	}
	if len(w.Asked()) > 0 || len(mcptest.Writes(w.sim)) > 0 {
		t.Errorf("asked %v and sent %v", w.Asked(), mcptest.Writes(w.sim))
	}
}

func TestFailedCommandKeepsItsOutput(t *testing.T) {
	r := newWorld(t, approving).fails("pve_exec_qemu_guest_command", web+" & command=cat /no/such/file", "COMMAND_FAILED", "code 1")
	mcptest.Contains(t, compact(t, r.Error.Details), "exitcode:1", "No such file")
}

func TestCommandThatOutlastsItsWait(t *testing.T) {
	w := behind(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/resources") {
			fmt.Fprint(w, `{"data":[]}`)
			return
		}
		fmt.Fprint(w, `{"data":{"pid":7,"exited":0}}`)
	})
	r := w.fails("pve_exec_qemu_guest_command", web+" & command=sleep 60 & timeout=1", "OUTCOME_UNKNOWN", "may still be running", "do not repeat")
	mcptest.Contains(t, compact(t, r.Error.Details), "pid:7")
}

func TestCredentialsAndTrust(t *testing.T) {
	newWorld(t, mcptest.Setup{Env: mcptest.Env{"PROXMOX_TOKEN_VALUE": "not-the-secret"}}).fails("pve_list_nodes", "", "PROXMOX_AUTH_FAILED")
	newWorld(t, mcptest.Setup{Env: mcptest.Env{"PROXMOX_TLS_FINGERPRINT": strings.Repeat("00", 32)}}).fails("pve_list_nodes", "", "TLS_ERROR", "fingerprint")
	withRole(t, "PVEAuditor").fails("pve_start_qemu_vm", idle, "PROXMOX_ACL_FORBIDDEN", "VM.PowerMgmt")
}

func withRole(t *testing.T, role string) *world {
	t.Helper()
	setup := mcptest.Setup{Env: mcptest.Env{"PROXMOX_USER": "guest@pve", "PROXMOX_TOKEN_NAME": "ci"}}
	return newWorld(t, setup, pvesim.Token{ID: "guest@pve!ci", Role: role})
}

// behind puts a handler in the place of Proxmox.
func behind(t *testing.T, handler http.HandlerFunc) *world {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return newWorld(t, mcptest.Setup{Answer: mcptest.Accept, Env: mcptest.Env{"PROXMOX_HOST": server.URL, "PROXMOX_MCP_RETRY_MAX": "0"}})
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func TestFaultsOnTheWay(t *testing.T) {
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	behind(t, hangUp).fails("pve_list_nodes", "", "CONNECTION_RESET")
	behind(t, hangUp).fails("pve_create_pool", "poolid=lab", "OUTCOME_UNKNOWN", "may have acted")
	behind(t, answering(200, "<html>Log in</html>")).fails("pve_list_nodes", "", "PROXMOX_INVALID_RESPONSE")
	behind(t, answering(200, "pong")).fails("pve_list_nodes", "", "PROXMOX_INVALID_RESPONSE")
	behind(t, answering(200, `{"data":"pong"}`)).fails("pve_list_users", "", "PROXMOX_INVALID_RESPONSE")
	behind(t, answering(404, "<html>No</html>")).fails("pve_list_nodes", "", "PROXMOX_NOT_FOUND")
	behind(t, answering(400, `{"errors":{"poolid":"invalid format"}}`)).fails("pve_create_pool", "poolid=lab", "PROXMOX_REQUEST_REJECTED", "poolid: invalid format")
	behind(t, answering(500, `{"message":"snippet is unreadable"}`)).fails("pve_get_qemu_cloudinit_dump", web, "CLOUDINIT_UNAVAILABLE")
}

func TestInterfaceOnDHCPIsNotEdited(t *testing.T) {
	w := behind(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			t.Errorf("sent %s %s", r.Method, r.URL)
		}
		fmt.Fprint(w, `{"data":{"type":"bridge","method":"dhcp","method6":"manual"}}`)
	})
	w.fails("pve_update_network", "node=pve1 & iface=vmbr0 & comments=Uplink", "TOOL_INPUT_REJECTED", "dhcp")
}
