package health

import (
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

var softwareChecks = []Check{
	{"version-major-mixed", Warning, "The nodes run different major versions",
		"Finish the upgrade. A guest may not migrate from a newer node to an older one.", differing(major)},
	{"version-mixed", Info, "The nodes run different versions", "Update them all (apt dist-upgrade).", func(f *facts) []string {
		if len(differing(major)(f)) > 0 {
			return nil
		}
		return differing(node.Version)(f)
	}},
	{"version-old", Info, "A node runs a major version before 9",
		"Plan the upgrade, as support for an older version ends about a year after the next is out.", perNode(func(n node) []string {
			numbers := reader.VersionNumbers(n.Version())
			return when(len(numbers) > 0 && numbers[0] < 9, "%s", n.Version())
		})},
	{"updates-pending", Info, "Updates are waiting",
		"Install them (apt dist-upgrade), one node at a time.", perNode(node.UpdateNames)},
	{"updates-refresh-failed", Warning, "A node failed to refresh its package lists, so it may miss updates",
		"Read the task with task_get. The usual cause is the enterprise repository without a subscription.", perNode(func(n node) []string {
			return when(reader.RefreshFailed(n.Refresh.Value), "%s", n.Refresh.Value.Status)
		})},
	{"reboot-pending", Info, "A newer kernel is installed than the one that runs",
		"Empty the node with node_drain and reboot it, unless the kernel is pinned.", perNode(func(n node) []string {
			return when(n.WaitingKernel() != "", "runs %s, has %s", n.Kernel(), n.WaitingKernel())
		})},
	{"repository-missing", Warning, "A node has no Proxmox VE repository, and gets no updates for it",
		"Enable the enterprise or the no-subscription repository.", perNode(func(n node) []string {
			return when(len(n.repositories.Files) > 0 && !n.uses("pve-enterprise", "pve-no-subscription", "pve-test", "pvetest"), "none enabled")
		})},
	{"repository-unlicensed", Info, "The enterprise repository is enabled without an active subscription",
		"Add a key, or switch to the no-subscription repository.", perNode(func(n node) []string {
			status := n.Subscription.Value.Status
			return when(n.uses("pve-enterprise") && status != "" && !strings.EqualFold(status, "active"), "subscription %s", status)
		})},
	{"repository-test", Info, "A node takes packages from the test repository",
		"Disable it on nodes that matter.", perNode(func(n node) []string { return when(n.uses("pve-test", "pvetest"), "enabled") })},
}

func major(n node) string {
	number, _, _ := strings.Cut(n.Version(), ".")
	return number
}

// uses reports whether an enabled repository has any of the components.
func (n node) uses(components ...string) bool {
	for _, file := range n.repositories.Files {
		for _, repo := range file.Repositories {
			if lo.FromPtr(repo.Enabled) && slices.ContainsFunc(repo.Components, func(c string) bool { return slices.Contains(components, c) }) {
				return true
			}
		}
	}
	return false
}
