package mcp

import (
	"context"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
)

// A prompt is offered in the first of its wordings whose tools, in backticks,
// are all on.
type prompt struct {
	name, title string
	argument    string // optional, and written {} in a wording
	wordings    []string
}

const (
	reportHealth = " Report what needs attention, the worst first, each with its fix, and say what you could not check. Change nothing."
	reportGuests = " Summarise them by node and state, and point out what looks forgotten or oversized. Change nothing."
	reportBackup = " List the guests that lack a recent backup or a job, and any backup that failed. If the token cannot see backups, say so. Change nothing."
	reportGuest  = " Lead with the likeliest cause and its evidence, then propose a fix. Change nothing until I agree."
)

var prompts = []prompt{
	{"cluster-health", "Check the cluster's health", "", []string{
		"Check my Proxmox cluster with `cluster_health` and `cluster_overview`." + reportHealth,
		"Check my Proxmox cluster with `pve_get_cluster_status`, `pve_list_cluster_resources` and, for each node, `pve_get_node_status`." + reportHealth,
		"Check my Proxmox cluster with `get_cluster_status`, `get_nodes` and `list_tasks`." + reportHealth,
	}},
	{"guest-inventory", "Take stock of the guests", "", []string{
		"List my VMs and containers with `guest_list`." + reportGuests,
		"List my VMs and containers with `pve_list_cluster_resources`." + reportGuests,
		"List my nodes with `pve_list_nodes`, and their guests with `pve_list_qemu_vms` and `pve_list_lxc_containers`." + reportGuests,
		"List my VMs and containers with `get_vms` and `get_containers`." + reportGuests,
	}},
	{"backup-audit", "Audit the backups", "", []string{
		"Audit my backups with `backup_report`." + reportBackup,
		"Audit my backups with `pve_list_backup_jobs`, `pve_list_cluster_backup_info` and `pve_list_backups`." + reportBackup,
		"Audit my backups with `list_backup_jobs`, `list_backups`, `get_vms` and `get_containers`." + reportBackup,
	}},
	{"troubleshoot-guest", "Find out why a guest is slow or down", "guest", []string{
		"Find out what is wrong with {}. Start with `guest_diagnose`, and use `guest_get` or `task_list` only if that leaves it open." + reportGuest,
		"Find out what is wrong with {}. Find it with `pve_list_cluster_resources`, then use `pve_get_qemu_status` or `pve_get_lxc_status`, and `pve_list_tasks`." + reportGuest,
		"Find out what is wrong with {}. Find it with `get_vms` or `get_containers`, then use `get_vm_status` or `get_container_status`, and `list_tasks`." + reportGuest,
	}},
	{"patch-guest", "Update a guest's packages, with a way back", "guest", []string{
		"Update the packages of {}. Look at it with `guest_get`, then run its package manager through `guest_exec` with snapshot_first. " +
			"Check that its services still work. If they do not, offer `snapshot_rollback`. Leave the snapshot for me to remove.",
	}},
	{"node-maintenance", "Empty a node for maintenance", "node", []string{
		"Prepare {} for maintenance. Check with `cluster_overview` that the other nodes have quorum and room, then use `node_drain`. " +
			"Tell me what could not move and what I must still do. Do not reboot the node. Afterwards, `change_undo` brings the guests back.",
	}},
}

var namedTool = lazy.Regexp("`(\\w+)`")

func addPrompts(server *sdk.Server, host *tool.Host) {
	for _, p := range prompts {
		fitting := slices.IndexFunc(p.wordings, func(wording string) bool {
			return !slices.ContainsFunc(namedTool().FindAllStringSubmatch(wording, -1), func(name []string) bool { return !host.Offers(name[1]) })
		})
		if fitting < 0 {
			continue
		}
		definition := &sdk.Prompt{Name: p.name, Title: p.title, Description: p.title + "."}
		if p.argument != "" {
			definition.Arguments = []*sdk.PromptArgument{{Name: p.argument, Description: "Name of the " + p.argument + "."}}
		}
		server.AddPrompt(definition, func(_ context.Context, req *sdk.GetPromptRequest) (*sdk.GetPromptResult, error) {
			subject := "a " + p.argument + " (ask me which)"
			if name := strings.TrimSpace(req.Params.Arguments[p.argument]); name != "" {
				subject = "the " + p.argument + " " + text.Shorten(text.Line(name), 100)
			}
			content := &sdk.TextContent{Text: strings.ReplaceAll(p.wordings[fitting], "{}", subject)}
			return &sdk.GetPromptResult{Description: p.title, Messages: []*sdk.PromptMessage{{Role: "user", Content: content}}}, nil
		})
	}
}
