package nandi

import (
	"context"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// startsTask ends the description of a tool that answers before its work is done.
const startsTask = " Returns a task's UPID at once: pve_get_task_status tells how it ended."

func offerPower() {
	offer("qemu",
		wakes("pve_start_qemu_vm", "Start a VM", "Power on a VM.", reader.VM, "start").also("startVM"),
		interrupts("pve_stop_qemu_vm", "Stop a VM", "Cut a VM's power, without a shutdown.", reader.VM, "stop").also("stopVM"),
		interrupts("pve_shutdown_qemu_vm", "Shut down a VM", "Ask a VM's operating system to power off.", reader.VM, "shutdown"),
		interrupts("pve_reboot_qemu_vm", "Reboot a VM", "Shut a VM down and start it again, which applies pending changes.", reader.VM, "reboot"),
		interrupts("pve_reset_qemu_vm", "Reset a VM", "Restart a VM at once, without a shutdown.", reader.VM, "reset"),
		interrupts("pve_suspend_qemu_vm", "Pause a VM", "Pause a VM, which keeps its memory.", reader.VM, "suspend"),
		wakes("pve_resume_qemu_vm", "Resume a VM", "Let a paused VM go on.", reader.VM, "resume"),
	)
	offer("lxc",
		wakes("pve_start_lxc_container", "Start a container", "Start a container.", reader.Container, "start").also("startContainer"),
		interrupts("pve_stop_lxc_container", "Stop a container", "Kill a container's processes, without a shutdown.", reader.Container, "stop").also("stopContainer"),
		interrupts("pve_shutdown_lxc_container", "Shut down a container", "Ask a container to end its services and stop.", reader.Container, "shutdown"),
		interrupts("pve_reboot_lxc_container", "Reboot a container", "Shut a container down and start it again, which applies pending changes.", reader.Container, "reboot"),
		interrupts("pve_suspend_lxc_container", "Suspend a container", "Suspend a container. Proxmox calls this experimental.", reader.Container, "suspend"),
		wakes("pve_resume_lxc_container", "Resume a container", "Let a suspended container go on.", reader.Container, "resume"),
	)
}

func wakes(name, title, description string, kind reader.Kind, action string) row {
	return operation(name, title, description+startsTask, kind, func(ctx context.Context, _ *reader.View, p *plan.Builder, g ops.Guest, _ guestIn) error {
		return ops.Power{Action: action}.Record(ctx, p, g)
	}).executes().destructive()
}

func interrupts(name, title, description string, kind reader.Kind, action string) row {
	return wakes(name, title, description, kind, action).risk(safety.High).gated()
}
