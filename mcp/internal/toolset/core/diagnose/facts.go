package diagnose

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/metrics"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A ChangeLog is the history of what was changed through this server.
type ChangeLog interface {
	Changes(context.Context, store.ChangeFilter) ([]store.Change, error)
}

// facts are all that is read for a diagnosis. Any answer may hold an error.
type facts struct {
	resources reader.Resources
	guest     reader.Guest
	host      reader.Node
	window    metrics.Window
	since     time.Time // from when tasks and changes are recent
	vitals    vitals

	config      reader.Answer[reader.Values]
	history     reader.Answer[metrics.History]
	hostHistory reader.Answer[metrics.History]
	filesystems reader.Answer[[]proxmoxapi.AgentFilesystem]
	tasks       reader.Answer[reader.TaskHistory]
	changes     reader.Answer[[]store.Change]
	quorum      reader.Quorum
}

// vitals are a guest's status in one shape for both kinds. A nil figure is unknown.
type vitals struct {
	state, lock string
	qemuState   string
	ha          proxmoxapi.GuestHA
	agent       bool

	cpus                       float64
	uptime                     time.Duration
	mem, maxMem, swap, maxSwap *int64
	disk, maxDisk              *int64
	pressures                  map[string]*float64 // percentages, by series
	balloon                    proxmoxapi.QemuBalloonInfo
	blocks                     map[string]proxmoxapi.QemuBlockStats
}

func readVitals(ctx context.Context, c *reader.View, g reader.Guest) (vitals, error) {
	pressures := func(cpu, memory, io *float64) map[string]*float64 {
		return map[string]*float64{metrics.CPUPressure: cpu, metrics.MemoryPressure: memory, metrics.IOPressure: io}
	}
	if g.Kind == reader.Container {
		s, err := c.API.LXCStatusCurrentGet(ctx, g.Node, g.VMID)
		return vitals{
			state: s.Status, lock: s.Lock, ha: lo.FromPtr(s.HA), cpus: lo.FromPtr(s.CPUs), uptime: seconds(s.Uptime),
			mem: s.Mem, maxMem: s.MaxMem, swap: s.Swap, maxSwap: s.MaxSwap, disk: s.Disk, maxDisk: s.MaxDisk,
			pressures: pressures(s.PressureCPUSome, s.PressureMemorySome, s.PressureIOSome),
		}, err
	}
	s, err := c.API.QemuStatusCurrentGet(ctx, g.Node, g.VMID)
	return vitals{
		state: s.Status, lock: s.Lock, ha: lo.FromPtr(s.HA), cpus: lo.FromPtr(s.CPUs), uptime: seconds(s.Uptime),
		mem: s.Mem, maxMem: s.MaxMem, qemuState: s.QMPStatus, agent: lo.FromPtr(s.Agent), balloon: lo.FromPtr(s.BalloonInfo), blocks: s.BlockStat,
		pressures: pressures(s.PressureCPUSome, s.PressureMemorySome, s.PressureIOSome),
	}, err
}

func seconds(n *int64) time.Duration { return time.Duration(lo.FromPtr(n)) * time.Second }

// executing is false too for a VM whose process is there but stands still.
func (v vitals) executing() bool {
	return v.state == reader.Running && (v.qemuState == "" || v.qemuState == reader.Running)
}

func into[T any](answer *reader.Answer[T], read func() (T, error)) func() {
	return func() { answer.Value, answer.Err = read() }
}

// gather reads what the guest's state makes worth reading, all at once.
func (f *facts) gather(ctx context.Context, c *reader.View, log ChangeLog) {
	g := f.guest
	nodes, query := []reader.Node{f.host}, reader.TaskQuery{VMID: g.VMID, Since: f.since}
	reads := []func(){
		into(&f.tasks, func() (reader.TaskHistory, error) { return c.Tasks(ctx, nodes, query) }),
		into(&f.changes, func() ([]store.Change, error) {
			changes, err := log.Changes(ctx, store.ChangeFilter{Since: f.since, Limit: 500})
			return slices.DeleteFunc(changes, func(change store.Change) bool {
				return !slices.ContainsFunc(change.Steps, func(s store.Step) bool { return s.Guest != nil && s.Guest.VMID == g.VMID })
			}), err
		}),
	}
	if !g.Offline {
		reads = append(reads, into(&f.config, func() (reader.Values, error) { return c.Config(ctx, g) }))
	}
	if f.vitals.executing() {
		reads = append(reads,
			into(&f.history, func() (metrics.History, error) { return metrics.OfGuest(ctx, c, g, g.Node, f.window) }),
			into(&f.hostHistory, func() (metrics.History, error) { return metrics.OfNode(ctx, c, g.Node, f.window) }),
			into(&f.filesystems, func() ([]proxmoxapi.AgentFilesystem, error) { return f.readFilesystems(ctx, c) }))
	} else {
		// What stopped it may be long ago, and on a node that it has since left.
		nodes, query.Since = f.resources.Nodes, f.since.AddDate(0, -1, 0)
		reads = append(reads, func() { f.quorum, _ = c.Quorum(ctx) }) // it only adds a reason
	}
	host := []reader.Node{f.host}
	reader.Together(append(reads, func() { c.Gauge(ctx, host) })...)
	f.host = host[0]
}

func (f *facts) readFilesystems(ctx context.Context, c *reader.View) ([]proxmoxapi.AgentFilesystem, error) {
	switch {
	case f.guest.Kind == reader.Container:
		return []proxmoxapi.AgentFilesystem{{MountPoint: "/", UsedBytes: f.vitals.disk, TotalBytes: f.vitals.maxDisk}}, nil
	case !f.vitals.agent:
		return nil, errors.New("the guest agent is not switched on")
	}
	// The agent of a guest in trouble may hang.
	ctx, cancel := context.WithTimeout(ctx, 8*time.Second)
	defer cancel()
	info, err := c.API.QemuAgentGetFSInfoGet(ctx, f.guest.Node, f.guest.VMID)
	if err != nil && ctx.Err() != nil {
		err = errors.New("the guest agent does not answer")
	}
	return info.Result, err
}
