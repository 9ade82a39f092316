package diagnose

import (
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

// standstills explains the states of a VM whose process is there but does not run it.
var standstills = map[string]string{
	"paused":         "It was paused. guest_power resume continues it.",
	"suspended":      "Its own system went to sleep. guest_power resume wakes it.",
	"io-error":       "QEMU halted it because a disk failed to read or write, most often as the storage is full. Fix that, then resume it.",
	"internal-error": "QEMU hit an internal error. Stop and start it, and see the host's journal with log_read.",
	"guest-panicked": "Its kernel panicked. Reset it.",
	"prelaunch":      "It was started frozen, or for a backup, and has not booted. guest_power resume boots it.",
}

var powerTasks = []string{"start", "stop", "shutdown", "reboot", "suspend", "HA stop", "rollback", "restore", "create"}

func (d *diagnosis) whyDown() {
	v, host := d.vitals, d.host.Load()
	switch {
	case d.guest.Offline && d.guest.Resource.HAState != "":
		d.find(broken, "Its node %s is offline. HA restarts it elsewhere once the node is fenced, if the cluster has quorum.", d.host.Name)
	case d.guest.Offline:
		d.find(broken, "Its node %s is offline, so it is down or cut off. HA does not manage it, so nothing restarts it elsewhere.", d.host.Name)
	case v.state == reader.Running && standstills[v.qemuState] != "":
		d.find(broken, "%s", standstills[v.qemuState])
	case v.state == reader.Running:
		d.find(broken, "QEMU reports the state %s.", v.qemuState)
	case v.lock == "suspended":
		d.find(broken, "It was hibernated. Starting it continues where it left off.")
	default:
		d.whyStopped()
		if free := host.Free(); d.guest.Kind == reader.VM && host.Known() && lo.FromPtr(v.maxMem) > free {
			d.find(contributing, "A start may fail: it needs %s of memory, and %s has %s free.", text.Bytes(*v.maxMem), d.host.Name, text.Bytes(free))
		}
	}
	if d.quorum.Lost() {
		d.find(broken, "The cluster has no quorum, so no guest can be started.")
	}
}

// whyStopped goes by the last task that switched the guest on or off, and by
// whether its host has booted since.
func (d *diagnosis) whyStopped() {
	var last reader.TaskRecord
	for _, t := range d.tasks.Value.Tasks {
		// A stop that failed left it running.
		if slices.Contains(powerTasks, t.Noun()) && (t.State >= reader.TaskWarned || t.State == reader.TaskFailed && t.Noun() == "start") {
			last = t
			break
		}
	}
	booted := time.Now().Add(-seconds(d.host.Resource.Uptime))
	bootedSince := d.host.Resource.Uptime != nil && booted.After(last.StartTime) && booted.After(d.since.AddDate(0, -1, 0))
	leftOff := bootedSince && d.config.Err == nil && d.config.Value["onboot"] != "1" && !lo.FromPtr(d.vitals.ha.Managed)
	switch noun := last.Noun(); {
	case last.State == reader.TaskFailed:
		d.find(broken, "Its last start failed %s: %s", text.Ago(last.StartTime), last.Why())
	case noun == "create" || noun == "restore" || noun == "rollback":
		d.find(broken, "It has not been started since its %s by %s %s.", noun, last.User, text.Ago(last.StartTime))
	case noun != "" && noun != "start" && noun != "reboot":
		d.find(broken, "It was switched off on purpose: %s by %s %s.", noun, last.User, text.Ago(last.StartTime))
	case noun == "" && (d.tasks.Err != nil || len(d.tasks.Value.Gaps) > 0):
		d.find(broken, "Why is not known, since not all tasks can be seen.")
	case leftOff:
	case noun == "":
		d.find(broken, "No task of the last month started or stopped it. It has been off for longer, or was shut down from inside, or crashed.")
	default:
		d.find(broken, "No task stopped it after its %s %s, so it was shut down from inside, crashed or was killed for lack of memory. Try log_read on %s with grep %d.",
			noun, text.Ago(last.StartTime), d.host.Name, d.guest.VMID)
	}
	if leftOff {
		d.find(broken, "Its host %s booted %s, and it is not set to start at boot (onboot).", d.host.Name, text.Ago(booted))
	}
}
