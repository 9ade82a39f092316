package reader

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// ByKind makes the one of two generated calls that fits the guest, where they
// return the same type.
func ByKind[T, VMParams, ContainerParams any](
	ctx context.Context, g Guest,
	vm func(context.Context, string, int64, ...VMParams) (T, error),
	container func(context.Context, string, int64, ...ContainerParams) (T, error),
) (T, error) {
	if g.Kind == Container {
		return container(ctx, g.Node, g.VMID)
	}
	return vm(ctx, g.Node, g.VMID)
}

// A Status is a guest's state at this moment. A nil figure is unknown.
type Status struct {
	Name     string
	Template bool
	State    string
	Halt     string // why QEMU holds a paused VM, such as io-error
	Lock     string
	HA       bool // the HA manager starts, stops and moves it
	HAState  string
	Agent    bool // a VM has the guest agent switched on

	Uptime, Mem, MaxMem, Disk, MaxDisk *int64
	CPU, CPUs                          *float64
}

// Words gives the state, and why a VM is paused where that was nobody's wish.
func (s Status) Words() string {
	if s.Halt == "" || s.Halt == Paused {
		return s.State
	}
	return s.State + " (" + s.Halt + ")"
}

// Status asks the guest's node.
func (v *View) Status(ctx context.Context, g Guest) (Status, error) {
	if g.Kind == Container {
		s, err := v.API.LXCStatusCurrentGet(ctx, g.Node, g.VMID)
		return Status{
			Name: s.Name, Template: lo.FromPtr(s.Template), State: s.Status, Lock: s.Lock, HA: lo.FromPtr(lo.FromPtr(s.HA).Managed), HAState: lo.FromPtr(s.HA).State,
			Uptime: s.Uptime, Mem: s.Mem, MaxMem: s.MaxMem, Disk: s.Disk, MaxDisk: s.MaxDisk, CPU: s.CPU, CPUs: s.CPUs,
		}, err
	}
	s, err := v.API.QemuStatusCurrentGet(ctx, g.Node, g.VMID)
	state, halt := s.Status, ""
	switch {
	case state == Running && proxmoxapi.IsHalt(s.QMPStatus):
		state, halt = Paused, s.QMPStatus
	case state == Stopped && s.Lock == "suspended":
		state = Hibernated
	}
	// Proxmox cannot see inside a VM's disks, and reports their use as 0.
	return Status{
		Name: s.Name, Template: lo.FromPtr(s.Template), State: state, Halt: halt, Lock: s.Lock, HA: lo.FromPtr(lo.FromPtr(s.HA).Managed), HAState: lo.FromPtr(s.HA).State, Agent: lo.FromPtr(s.Agent),
		Uptime: s.Uptime, Mem: s.Mem, MaxMem: s.MaxMem, MaxDisk: s.MaxDisk, CPU: s.CPU, CPUs: s.CPUs,
	}, err
}

// Follow is [View.Status] for a guest that may have moved to another node.
func (v *View) Follow(ctx context.Context, g Guest) (Guest, Status, error) {
	status, err := v.Status(ctx, g)
	if err == nil {
		return g, status, nil
	}
	if g, err = v.Guest(ctx, strconv.FormatInt(g.VMID, 10)); err == nil {
		status, err = v.Status(ctx, g)
	}
	return g, status, err
}

// Config returns a guest's config with its pending changes applied.
func (v *View) Config(ctx context.Context, g Guest) (Values, error) { return v.Facts().Config(ctx, g) }

// CurrentConfig returns the config that is in force.
func (v *View) CurrentConfig(ctx context.Context, g Guest) (Values, error) {
	reply, err := v.Facts().Read(ctx, g.Path()+"/config", url.Values{"current": {"1"}})
	return ValuesOf(reply.Data), err
}

// SnapshotConfig returns a guest's config as a snapshot has it.
func (v *View) SnapshotConfig(ctx context.Context, g Guest, name string) (Values, error) {
	reply, err := v.Facts().Read(ctx, g.Path()+"/config", url.Values{"snapshot": {name}})
	return ValuesOf(reply.Data), err
}

// Pending returns the changes that take effect when the guest is next started.
func (v *View) Pending(ctx context.Context, g Guest) ([]proxmoxapi.PendingChange, error) {
	changes, err := ByKind(ctx, g, v.API.QemuPendingGet, v.API.LXCPendingGet)
	changes = slices.DeleteFunc(changes, func(c proxmoxapi.PendingChange) bool { return c.Pending == "" && lo.FromPtr(c.Delete) == 0 })
	slices.SortFunc(changes, func(a, b proxmoxapi.PendingChange) int { return cmp.Compare(a.Key, b.Key) })
	return changes, err
}

// A Snapshot is a state that a guest can return to.
type Snapshot struct {
	Name, Description string
	Time              time.Time
	WithRAM           bool
	Incomplete        bool // it was cut short while it was taken or removed, or that is still under way
}

// Snapshots lists a guest's snapshots, the oldest first.
func (v *View) Snapshots(ctx context.Context, g Guest) ([]Snapshot, error) {
	entries, err := v.handle(g).Snapshots(ctx)
	return lo.Map(entries, func(e proxmoxapi.Snapshot, _ int) Snapshot {
		return Snapshot{e.Name, strings.TrimSpace(e.Description), time.Unix(lo.FromPtr(e.SnapTime), 0), lo.FromPtr(e.VMState), e.SnapState != ""}
	}), err
}

func (v *View) handle(g Guest) proxmoxapi.Guest { return v.API.GuestAt(g.Node, string(g.Kind), g.VMID) }
