package mcps

import (
	"context"
	"maps"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerGuestAgent() {
	offer("qemu",
		read("vm_agent_info", "Guest agent", "Show the version of a VM's guest agent and the commands it takes.", onGuest((*api.Client).QemuAgentInfoGet)).in("qemu", "monitoring"),
		read("vm_agent_get_hostname", "Guest host name", "Ask a VM's guest agent for its host name.", onGuest((*api.Client).QemuAgentGetHostNameGet)).in("qemu", "monitoring"),
		read("vm_agent_get_osinfo", "Guest operating system", "Ask a VM's guest agent for its operating system and kernel.", onGuest((*api.Client).QemuAgentGetOSInfoGet)).in("qemu", "monitoring"),
		read("vm_agent_get_users", "Guest users", "Ask a VM's guest agent who is logged in.", onGuest((*api.Client).QemuAgentGetUsersGet)).in("qemu", "monitoring"),
		read("vm_agent_get_network_interfaces", "Guest interfaces", "Ask a VM's guest agent for its interfaces and addresses.", onGuest((*api.Client).QemuAgentNetworkGetInterfacesGet)).in("qemu", "monitoring"),
		read("vm_agent_get_vcpus", "Guest CPUs", "Ask a VM's guest agent which of its CPUs are online.", onGuest((*api.Client).QemuAgentGetVCPUsGet)).in("qemu", "monitoring"),
		read("vm_agent_get_time", "Guest time", "Ask a VM's guest agent for its clock, in nanoseconds since 1970.", onGuest((*api.Client).QemuAgentGetTimeGet)).in("qemu", "monitoring"),
		read("vm_agent_get_fsinfo", "Guest file systems", "Ask a VM's guest agent for its file systems and their use.", onGuest((*api.Client).QemuAgentGetFSInfoGet)).in("qemu", "monitoring"),

		planned("vm_agent_fstrim", "Trim a VM's file systems", "Have a VM's guest agent hand unused blocks back to the storage.", func(ctx context.Context, _ *reader.View, p *plan.Builder, in guest) error {
			_, err := p.Report(reportAgent(none{})).API.QemuAgentFSTrimPost(ctx, in.Node, in.VMID.Int())
			return err
		}),
		planned("vm_agent_set_user_password", "Set a password in a VM", "Set the password of a user inside a VM, through its guest agent.", func(ctx context.Context, _ *reader.View, p *plan.Builder, in guestPasswordIn) error {
			_, err := p.Report(reportAgent(none{})).API.QemuAgentSetUserPasswordPost(ctx, in.Node, in.VMID.Int(), api.QemuAgentSetUserPasswordPostParams{Username: in.User, Password: in.Password})
			return err
		}).risk(safety.High).gated(),
		operation("vm_agent_exec", "Run a command in a VM", "Start a shell command in a VM through its guest agent. vm_agent_exec_status gives its output by the pid.", reader.VM, execInVM).risk(safety.High).gated(),
		read("vm_agent_exec_status", "Command status", "Show whether a command in a VM has exited, and its output. The agent tells the outcome only once.", execStatus),
	)
}

// reportAgent answers with a job that is over and has no task, and the agent's result.
var reportAgent = ops.Reporter("mcps-agent", func(_ context.Context, _ *reader.View, _ none, outcome plan.Outcome) (string, error) {
	reply, err := plan.Reply[api.AgentReply](outcome.Last())
	if err != nil {
		return "", err
	}
	return render(outcomeHeader(outcome), struct {
		started
		Result any `json:"result"`
	}{startedBy(outcome), reply.Result})
})

type guestPasswordIn struct {
	guest
	User     string `json:"username"`
	Password string `json:"password" jsonschema_description:"At least 5 characters."`
}

type agentExecIn struct {
	guest
	Command string `json:"command" jsonschema:"minLength=1" jsonschema_description:"Run by /bin/sh, or by cmd.exe on Windows."`
	Input   string `json:"input_data,omitempty" jsonschema_description:"Its standard input."`
}

func execInVM(ctx context.Context, c *reader.View, p *plan.Builder, g ops.Guest, in agentExecIn) error {
	return ops.Exec{Line: in.Command, Stdin: in.Input}.Record(ctx, c, p.Note("The command may still be running: ask vm_agent_exec_status."), g)
}

type execStatusIn struct {
	guest
	PID int64 `json:"pid" jsonschema_description:"From vm_agent_exec."`
}

// execStatus gives the output as text, where the typed result would encode it as Proxmox does.
func execStatus(ctx context.Context, c *api.Client, in execStatusIn) (map[string]any, error) {
	status, err := c.QemuAgentExecStatusGet(ctx, in.Node, in.VMID.Int(), api.QemuAgentExecStatusGetParams{PID: in.PID})
	if err != nil {
		return nil, err
	}
	output := map[string]any{"out-data": status.OutData, "err-data": status.ErrData}
	maps.DeleteFunc(output, func(_ string, stream any) bool { return stream == "" })
	return extended(status, output)
}
