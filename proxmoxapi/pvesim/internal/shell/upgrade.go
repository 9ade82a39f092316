package shell

import (
	"slices"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
)

func init() {
	install(onNodes, map[string]program{"apt-get": upgradeNode, "flock": flock, "setsid": setsid})
}

// upgradeNode knows dist-upgrade. Like the real one, it does nothing without a yes.
func upgradeNode(p process, args ...string) int {
	if !slices.Contains(args, "dist-upgrade") {
		return p.notSimulated()
	}
	n, simulates := p.node, slices.Contains(args, "-s")
	due := slices.DeleteFunc(slices.Clone(n.Packages), func(pkg *model.Package) bool { return pkg.Update == "" })
	p.say("%d upgraded, 0 newly installed, %d to remove and 0 not upgraded.", len(due), len(n.Conflicts))
	if !simulates && !slices.Contains(args, "-y") {
		return p.fail(1, "Do you want to continue? [Y/n] Abort.")
	}
	for _, name := range n.Conflicts {
		if p.say("Remv %s [1.0-1]", name); !simulates {
			n.Packages = slices.DeleteFunc(n.Packages, func(pkg *model.Package) bool { return pkg.Name == name })
		}
	}
	for _, pkg := range due {
		switch {
		case simulates:
			p.say("Inst %s [%s] (%s Proxmox:stable [amd64])", pkg.Name, pkg.Version, pkg.Update)
		case n.UpgradeFails:
			return p.fail(100, "dpkg: error processing package %s (--configure)\nE: Sub-process /usr/bin/dpkg returned an error code (1)", pkg.Name)
		default:
			p.say("Setting up %s (%s) ...", pkg.Name, pkg.Update)
			n.Upgrade(pkg)
		}
	}
	return 0
}

// flock has nothing to wait for, since a program that is set aside ends at once.
func flock(p process, args ...string) int {
	if len(args) > 0 && args[0] == "-n" {
		args = args[1:]
	}
	if len(args) < 2 {
		return p.notSimulated()
	}
	p.create(args[0], true)
	return p.run(args[1:]...)
}

func setsid(p process, args ...string) int {
	if len(args) < 2 || args[0] != "-f" {
		return p.notSimulated()
	}
	p.pause = func(time.Duration) bool { return true }
	p.run(args[1:]...)
	return 0
}
