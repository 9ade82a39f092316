package mcps

import (
	"context"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerGuestPower() {
	offer("qemu",
		power[guest]("start_vm", "Start a VM", "Start a VM.", reader.VM, "start").risk(safety.Medium),
		power[guest]("stop_vm", "Stop a VM", "Cut a VM's power at once. What it has not saved is lost.", reader.VM, "stop"),
		power[shutdownIn]("shutdown_vm", "Shut down a VM", "Ask a VM to shut down cleanly.", reader.VM, "shutdown"),
		power[guest]("reset_vm", "Reset a VM", "Reset a VM as its button would. What it has not saved is lost.", reader.VM, "reset"),
		power[rebootIn]("reboot_vm", "Reboot a VM", "Shut a VM down cleanly and start it again, which applies its pending changes.", reader.VM, "reboot"),
	)
	offer("lxc",
		power[guest]("start_container", "Start a container", "Start a container.", reader.Container, "start").risk(safety.Medium),
		power[guest]("stop_container", "Stop a container", "Kill a container's processes at once.", reader.Container, "stop"),
		power[shutdownIn]("shutdown_container", "Shut down a container", "Ask a container to shut down cleanly.", reader.Container, "shutdown"),
		power[rebootIn]("restart_container", "Restart a container", "Shut a container down cleanly and start it again, which applies its pending changes.", reader.Container, "reboot"),
	)
}

type rebootIn struct {
	guest
	Timeout *int64 `json:"timeout,omitempty" jsonschema:"minimum=0,maximum=600" jsonschema_description:"Seconds to wait for the shutdown."`
}

type shutdownIn struct {
	rebootIn
	ForceStop *bool `json:"forceStop,omitempty" jsonschema_description:"Cut the power if it does not shut down in time."`
}

func (guest) power(action string) ops.Power { return ops.Power{Action: action} }
func (in rebootIn) power(action string) ops.Power {
	return ops.Power{Action: action, Timeout: in.Timeout}
}
func (in shutdownIn) power(action string) ops.Power {
	return ops.Power{Action: action, Timeout: in.Timeout, ForceStop: in.ForceStop}
}

type powerInput interface {
	guestInput
	power(action string) ops.Power
}

func power[In powerInput](name, title, description string, kind reader.Kind, action string) row {
	return operation(name, title, description, kind, func(ctx context.Context, _ *reader.View, p *plan.Builder, g ops.Guest, in In) error {
		return in.power(action).Record(ctx, p, g)
	}).risk(safety.High).executes()
}
