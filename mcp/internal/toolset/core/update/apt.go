package update

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// upgradeLog is on the node. Whoever writes it holds a lock on it, so taking that lock waits for the upgrade.
const upgradeLog = "/var/log/proxmox-mcp-upgrade.log"

// upgradeScript asks nothing, and keeps the config files that were edited. Its last line is its exit code.
const upgradeScript = "exec >" + upgradeLog + " 2>&1 </dev/null; " +
	"DEBIAN_FRONTEND=noninteractive UCF_FORCE_CONFFOLD=1 NEEDRESTART_MODE=l apt-get -y -o DPkg::Lock::Timeout=600 " +
	"-o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold dist-upgrade; echo exit $?"

// upgrade starts apt in a session of its own, which no lost connection ends, and then waits for it.
func upgrade(p *plan.Builder, node string) {
	p.Add(plan.Step{Label: "start the upgrade of " + node, Command: &plan.Command{
		Command: sshexec.Command{Node: node, Args: []string{"flock", "-n", upgradeLog, "setsid", "-f", "sh", "-c", upgradeScript}},
		Fixed:   true, Detached: true, NodeWide: true, Reason: "it installs packages, which restarts services",
	}})
	look(p, "upgrade "+node, sshexec.Command{Node: node, Args: []string{"flock", upgradeLog, "tail", "-n", "15", upgradeLog}, Timeout: 3 * time.Hour}, upgraded(node))
}

// look adds a command that changes nothing, and a condition on its output.
func look(p *plan.Builder, label string, command sshexec.Command, verdict plan.Named) {
	p.Add(plan.Step{Label: label, Command: &plan.Command{Command: command, Fixed: true, Repeatable: true, Level: safety.Low}})
	p.Until(verdict, "its output is read")
}

var upgraded = ops.Condition("upgraded", func(_ context.Context, _ *reader.View, node string, step *plan.Result) (bool, error) {
	lines := strings.Split(strings.TrimSpace(string(step.Output.Stdout)), "\n")
	if lo.LastOrEmpty(lines) == "exit 0" {
		return true, nil
	}
	return false, fmt.Errorf("apt failed or was cut short. %s on %s ends: %s", upgradeLog, node, text.Shorten(strings.Join(lo.Subset(lines, -4, 4), " | "), 600))
})

// upgradeLimits are what apt may do on a node.
type upgradeLimits struct {
	Node      string
	OnlyShown bool
	Shown     []string `json:",omitempty"` // the packages that the plan named
}

// simulate has apt say what it would do, and fails if that is more than an update.
func simulate(p *plan.Builder, node string, limits upgradeLimits) {
	look(p, "check what apt would do on "+node, sshexec.Command{Node: node, Args: []string{"apt-get", "-s", "dist-upgrade"}, Timeout: 5 * time.Minute}, withinLimits(limits))
}

var (
	// aptAction reads a line of the simulation, which apt never translates.
	aptAction = lazy.Regexp(`(?m)^(Inst|Remv|Purg) ([^\s:]+)\S*(?: \[(\S+)\])?(?: \((\S+))?`)
	essential = lazy.Regexp(`^(proxmox-|pve-|libpve-|libproxmox-|ceph(-|$)|(qemu-server|corosync|lxc-pve|zfsutils-linux|ifupdown2)$)`)
	oldKernel = lazy.Regexp(`-(kernel|headers)-\d`)
)

var withinLimits = ops.Condition("apt-within-limits", func(_ context.Context, _ *reader.View, limits upgradeLimits, step *plan.Result) (bool, error) {
	if step.Output.Truncated {
		return false, errors.New("what apt would do is too long to be read")
	}
	var removed, unshown []string
	for _, action := range aptAction().FindAllStringSubmatch(string(step.Output.Stdout), -1) {
		switch name, old, next := action[2], action[3], action[4]; {
		case action[1] != "Inst" && essential().MatchString(name) && !oldKernel().MatchString(name):
			removed = append(removed, name)
		case action[1] != "Inst":
			step.Remarks = append(step.Remarks, fmt.Sprintf("On %s apt removes %s.", limits.Node, name))
		case checkSameRelease(name, old, next) != nil:
			return false, checkSameRelease(name, old, next)
		case limits.OnlyShown && old != "" && !slices.Contains(limits.Shown, name):
			unshown = append(unshown, name)
		}
	}
	if len(removed) > 0 {
		return false, fmt.Errorf("apt would remove %s from %s, so it was not run. That mostly means a missing or wrong repository", text.Some(removed, 6), limits.Node)
	}
	if len(unshown) > 0 {
		return false, fmt.Errorf("apt would also upgrade %s on %s, which the plan did not show: call node_update again", text.Some(unshown, 6), limits.Node)
	}
	return true, nil
})

// checkSameRelease refuses an update to another major release of Proxmox VE, Debian or Ceph.
func checkSameRelease(name, old, next string) error {
	major := func(version string) int {
		return lo.FirstOrEmpty(reader.VersionNumbers(version[strings.Index(version, ":")+1:]))
	}
	if old != "" && major(old) != major(next) && slices.Contains([]string{"proxmox-ve", "pve-manager", "base-files", "ceph-base"}, name) {
		return fmt.Errorf("%s would go from %s to %s, which is another major release: follow Proxmox's upgrade guide, or set the repositories back", name, old, next)
	}
	return nil
}
