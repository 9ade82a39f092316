package mcps_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

func init() {
	for name, want := range map[string]string{
		"info": `"supported_commands"`, "get_hostname": `"host-name": "web"`, "get_osinfo": `"kernel-release"`, "get_users": `"result": [`,
		"get_network_interfaces": `"ip-addresses"`, "get_vcpus": `"logical-id"`, "get_time": `"result": 1`, "get_fsinfo": `"mountpoint"`,
	} {
		cover(row{tool: "vm_agent_" + name, least: call{args: at(100), want: []string{want}}})
	}
	cover(
		row{tool: "vm_agent_fstrim", least: call{args: at(100), want: []string{`"job_id"`, `"upid": null`, `"paths"`}}},
		row{tool: "vm_agent_set_user_password", least: call{
			args: at(100, "username", "root", "password", "hunter2hunter2"), want: []string{`"upid": null`, "!hunter2"},
			check: func(w *world) {
				shadow, err := w.api.QemuAgentFileReadGet(w.Context(), "pve1", 100, api.QemuAgentFileReadGetParams{File: "/etc/shadow"})
				w.must(err)
				mcptest.Contains(w, shadow.Content, fmt.Sprintf("root:$5$%x", sha256.Sum256([]byte("hunter2hunter2"))))
			},
		}},
		row{
			tool: "vm_agent_exec", with: []pvesim.Option{pvesim.VM{ID: 110, Running: true, Config: map[string]string{"ostype": "win11"}}},
			least:   call{args: at(100, "command", "echo a b"), check: all(sent("command=/bin/sh|-c|echo a b"), printed(`"out-data": "a b\n"`))},
			fullest: call{args: at(100, "command", "cat", "input_data", "é ✓"), check: printed(`"out-data": "é ✓"`)},
			more:    []call{{args: at(110, "command", "dir"), check: sent("command=cmd.exe|/c|chcp 65001 >nul <nul & dir")}},
		},
		row{
			tool: "vm_agent_exec_status",
			found: func(w *world) args {
				started, err := w.api.QemuAgentExecPost(w.Context(), "pve1", 100, api.QemuAgentExecPostParams{Command: []string{"echo", "hi"}})
				w.must(err)
				return args{"pid": fmt.Sprint(*started.PID)}
			},
			least: call{args: at(100), want: []string{`"exited": `}},
		},
	)
}

// printed checks the outcome of the command that the latest call started in VM 100.
func printed(want string) func(*world) {
	return func(w *world) {
		w.Helper()
		status := call{args: at(100, "pid", decode[struct{ PID int }](w).PID)}
		for w.run("vm_agent_exec_status", status); strings.Contains(w.result, `"exited": 0`); w.run("vm_agent_exec_status", status) {
			time.Sleep(time.Millisecond)
		}
		mcptest.Contains(w, w.result, want)
	}
}
