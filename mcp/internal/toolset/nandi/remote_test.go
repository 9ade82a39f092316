package nandi_test

import (
	"encoding/json"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// remoteClient serves a cluster whose Docker host, 200, is not on the entry node.
func remoteClient(t *testing.T, tier string, change func(*sshexec.Config)) (*mcptest.Client, *pvesim.Sim) {
	t.Helper()
	sim := mcptest.Sim(t, pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2"}, pvesim.VM{ID: 100, Running: true},
		pvesim.Container{ID: 200, Name: "docker", Node: "pve2", Running: true},
		pvesim.Container{ID: 201, Name: "small", Running: true, Config: map[string]string{"ostype": "alpine"}})
	setup := mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_APPROVAL": "auto", "PROXMOX_MCP_TOOLSETS": "nandi", "PVE_MODULE_MODE": "advanced", "PVE_ACCESS_TIER": tier}}
	if change != nil {
		setup.Hooks.SSH = mcptest.SSHConfig(mcptest.Nodes(t, sim))
		change(setup.Hooks.SSH)
	}
	return mcptest.Dial(t, sim, setup), sim
}

func TestRemoteInspectionsRunUnasked(t *testing.T) {
	c, sim := remoteClient(t, "read-execute", nil)
	for command, want := range map[string]string{
		"uname -a": "Linux docker", "uptime": "load average", "df -h": "8.0G", "free -m": "512",
		"docker ps --format '{{.Names}} {{.Status}}'": "web Up",
	} {
		c.OK("pve_run_remote_diagnostic", mcptest.Args{"ctid": 200, "command": command}, want, `"node": "pve2"`, `"route": "direct"`)
	}
	c.OK("runRemoteDiagnostic", mcptest.Args{"ctid": 201, "command": "uname -a"}, "Linux small")
	c.OK("pve_docker_ps_in_container", mcptest.Args{"ctid": 200}, "CONTAINER ID", "nginx")
	c.OK("pve_docker_logs_in_container", mcptest.Args{"ctid": 200, "containerName": "web"}, "/items/101 ", "!/items/100 ")
	c.OK("dockerLogsInContainer", mcptest.Args{"ctid": 200, "containerName": "db", "tail": 1}, `"stderr": "LOG:`, "300 buffers", "!299 buffers")

	c.Fails("dockerPsInContainer", mcptest.Args{"ctid": 201}, "DOCKER_NOT_AVAILABLE")
	c.Fails("pve_docker_logs_in_container", mcptest.Args{"ctid": 200, "containerName": "gone"}, "COMMAND_FAILED", "No such container")
	c.Fails("pve_docker_logs_in_container", mcptest.Args{"ctid": 200, "containerName": "web\nwhoami"}, "INVALID_CONTAINER_NAME")
	c.Fails("pve_run_remote_diagnostic", mcptest.Args{"ctid": 200, "command": "uptime; whoami"}, "DIAGNOSTIC_COMMAND_NOT_ALLOWED")
	for _, id := range []int{100, 999} {
		c.Fails("pve_docker_ps_in_container", mcptest.Args{"ctid": id}, "GUEST_NOT_FOUND")
	}
	mcptest.Contains(t, mcptest.Ran(t, sim), "pve2: pct exec 200 -- /usr/bin/bash -lc uptime", "pve1: pct exec 201 -- sh -lc 'uname -a'", "!whoami")
}

func TestRemoteCommand(t *testing.T) {
	c, sim := remoteClient(t, "full", func(config *sshexec.Config) { config.Strategy = sshexec.Hop })
	args := mcptest.Args{"ctid": 200, "command": `echo "é $(hostname)"`}
	c.Fails("pve_exec_in_container", args, "CONFIRMATION_REQUIRED", "hostname")
	mcptest.Contains(t, mcptest.Ran(t, sim), "!pct")
	args["confirm"] = true
	c.OK("pve_exec_in_container", args, `"stdout": "é docker\n"`, `"route": "hop"`)

	args["command"] = "echo half; exit 3"
	c.Fails("execInContainer", args, "COMMAND_FAILED", `"stdout": "half\n"`, `"exitCode": 3`)
	args["command"] = "seq 50000"
	if long := c.OK("pve_exec_in_container", args, `\n50000\n`, `"truncated": true`); !json.Valid([]byte(long)) {
		t.Error("a long result is not JSON")
	}
	args["command"], args["timeoutSeconds"] = "sleep 600", 1
	c.Fails("pve_exec_in_container", args, `"TIMEOUT"`)
}

func TestRemoteLoginCheck(t *testing.T) {
	c, _ := remoteClient(t, "read-only", nil)
	c.OK("pve_ssh_batch_diagnostics", nil, `"check": "batch_echo"`, "batch-ok", "600 .ssh/authorized_keys", "/bin/bash", "permitrootlogin yes", "!port 22", `!"ok": false`)

	c, _ = remoteClient(t, "read-only", func(config *sshexec.Config) { config.Password = "mistyped" })
	c.OK("sshBatchDiagnostics", nil, `"ok": false`, "refused the login of root", "sshd_batch_related", "!mistyped")
}

func TestRemoteDisabled(t *testing.T) {
	c, _ := remoteClient(t, "full", func(config *sshexec.Config) { config.Strategy = sshexec.Disabled })
	c.Fails("pve_ssh_batch_diagnostics", nil, "SSH_DISABLED")
	c.Fails("pve_docker_ps_in_container", mcptest.Args{"ctid": 200}, "SSH_DISABLED")
}
