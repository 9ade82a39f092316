package api

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s *server) routeGuests() {
	for _, kind := range bothKinds {
		s.handle("GET /nodes/{node}/"+string(kind), func(r *wire.Request) (any, error) { return s.listGuests(r, kind), nil })
	}
	s.handleGuest("GET /status/current", s.currentStatus)
	s.handleGuest("DELETE ", s.destroy)
}

type guestStatus struct {
	VMID     int     `json:"vmid"`
	Name     string  `json:"name"`
	Status   string  `json:"status"`
	Uptime   int64   `json:"uptime"`
	CPU      float64 `json:"cpu"`
	CPUs     float64 `json:"cpus"`
	Mem      int64   `json:"mem"`
	MaxMem   int64   `json:"maxmem"`
	Disk     int64   `json:"disk"`
	MaxDisk  int64   `json:"maxdisk"`
	NetIn    int64   `json:"netin"`
	NetOut   int64   `json:"netout"`
	PID      int     `json:"pid,omitempty"`
	Lock     string  `json:"lock,omitempty"`
	Tags     string  `json:"tags,omitempty"`
	Template flag    `json:"template,omitempty"`

	DiskRead  *int64    `json:"diskread,omitempty"`
	DiskWrite *int64    `json:"diskwrite,omitempty"`
	HA        *haStatus `json:"ha,omitempty"`

	*pressureFigures

	// Of a VM.
	*balloonFigures
	Spice       flag   `json:"spice,omitempty"`
	RunningQEMU string `json:"running-qemu,omitempty"`
	MemHost     *int64 `json:"memhost,omitempty"`
	QMPStatus   string `json:"qmpstatus,omitempty"`
	Agent       flag   `json:"agent,omitempty"`
	Serial      flag   `json:"serial,omitempty"`
	BalloonMin  int64  `json:"balloon_min,omitempty"`
	Shares      int64  `json:"shares,omitempty"`

	// Of a container.
	Type    string `json:"type,omitempty"`
	Swap    *int64 `json:"swap,omitempty"`
	MaxSwap *int64 `json:"maxswap,omitempty"`
}

// pressureFigures are numbers for a VM, and strings for a container.
type pressureFigures struct {
	CPUSome    any `json:"pressurecpusome"`
	CPUFull    any `json:"pressurecpufull"`
	IOSome     any `json:"pressureiosome"`
	IOFull     any `json:"pressureiofull"`
	MemorySome any `json:"pressurememorysome"`
	MemoryFull any `json:"pressurememoryfull"`
}

func newPressureFigures(g *model.Guest) *pressureFigures {
	all := pressures(g.Pressure, 1)
	figure := func(name string) any {
		if g.Kind == model.Container {
			return fmt.Sprintf("%.2f", all["pressure"+name])
		}
		return all["pressure"+name]
	}
	return &pressureFigures{figure("cpusome"), figure("cpufull"), figure("iosome"), figure("iofull"), figure("memorysome"), figure("memoryfull")}
}

type balloonFigures struct {
	Balloon int64            `json:"balloon"`
	FreeMem int64            `json:"freemem"`
	Info    map[string]int64 `json:"ballooninfo"`
}

// newBalloonFigures has a guest swap, and fault, in step with its memory pressure.
func newBalloonFigures(g *model.Guest, st model.Stats) *balloonFigures {
	actual := g.ActualMemory()
	swapped := int64(g.Pressure.Memory / 100 * float64(actual))
	return &balloonFigures{actual, actual - st.Memory, map[string]int64{
		"actual": actual, "max_mem": st.MaxMemory, "total_mem": actual, "free_mem": actual - st.Memory, "last_update": g.Clock.Now().Unix(),
		"mem_swapped_out": swapped, "mem_swapped_in": swapped / 2, "major_page_faults": swapped / (8 * model.KiB), "minor_page_faults": 40 * st.Uptime,
	}}
}

type haStatus struct {
	Managed flag   `json:"managed"`
	State   string `json:"state,omitempty"`
	Group   string `json:"group,omitempty"`
}

// guestStatus returns a guest's state. A full one takes asking the VM itself.
func (s *server) guestStatus(g *model.Guest, full bool) guestStatus {
	st := g.Stats()
	status := guestStatus{
		VMID: g.ID, Name: st.Name, Status: g.Status(), Uptime: st.Uptime, CPU: st.CPU, CPUs: st.CPUs,
		Mem: st.Memory, MaxMem: st.MaxMemory, Disk: st.Disk, MaxDisk: st.MaxDisk, NetIn: st.NetIn, NetOut: st.NetOut,
		Lock: g.Config["lock"], Tags: g.Config["tags"], Template: flag(st.Template),
	}
	if g.Running {
		status.PID = 2000 + g.ID%100_000
	}
	if g.Running && s.AtLeast(9) {
		status.pressureFigures = newPressureFigures(g)
	}
	if g.Kind == model.Container || full && g.Running {
		status.DiskRead, status.DiskWrite = &st.DiskRead, &st.DiskWrite
	}
	if g.Kind == model.Container {
		status.Type, status.Swap, status.MaxSwap = "lxc", new(int64(0)), new(g.Config.Int("swap", 512)*model.MiB)
		return status
	}
	status.MemHost, status.Serial = s.hostMemory(g, st), g.Config["serial0"] != ""
	if minimum := g.Config.Int("balloon", 0); minimum > 0 {
		status.BalloonMin, status.Shares = minimum*model.MiB, g.Config.Int("shares", 1000)
	}
	if full {
		status.QMPStatus = g.RunState()
	}
	if full && g.Running {
		if status.RunningQEMU = qemuVersion; g.Config["balloon"] != "0" {
			status.balloonFigures = newBalloonFigures(g, st)
		}
	}
	return status
}

func (s *server) listGuests(r *wire.Request, kind model.Kind) []guestStatus {
	list := []guestStatus{}
	for _, g := range s.Guests {
		if g.Kind == kind && g.Node == r.String("node") && r.Caller.Can(model.ACLPath(g.ID), "VM.Audit") {
			list = append(list, s.guestStatus(g, r.Bool("full")))
		}
	}
	return unordered(list, func(g guestStatus) any { return g.VMID })
}

func (s *server) currentStatus(_ guestCall, g *model.Guest) (any, error) {
	status := s.guestStatus(g, true)
	status.Agent, status.Spice, status.HA = flag(g.AgentEnabled()), flag(strings.Contains(g.Config["vga"], "qxl")), &haStatus{}
	if resource := s.Managed(g); resource != nil {
		status.HA = &haStatus{true, resource.State(), resource.Config["group"]}
	}
	return status, nil
}

func (s *server) destroy(r guestCall, g *model.Guest) (any, error) {
	if err := cmp.Or(rootOnly(r.Request, "skiplock"), s.checkDestroy(r, g)); err != nil {
		return nil, err
	}
	return s.startOn(r, r.job("destroy"), func(t *model.Task, g *model.Guest) error {
		if err := cmp.Or(s.checkDestroy(r, g), s.CheckQuorum()); err != nil {
			return err
		}
		if err := g.CheckLock(); err != nil && !r.Bool("skiplock") && g.Config["lock"] != "suspended" {
			return err
		}
		for _, v := range s.OwnVolumes(g) {
			if s.HasLinkedClones(v) {
				return fmt.Errorf("base volume '%s' is still in use by linked cloned", v.ID)
			}
		}
		for _, d := range g.Disks() {
			if _, err := s.ActiveStorage(model.StorageOf(d.Volume()), g.Node); d.Data() && err != nil {
				t.Warnf("Could not remove disk '%s', check manually: %v", d.Volume(), err)
			}
		}
		if r.Bool("destroy-unreferenced-disks") {
			s.Volumes = slices.DeleteFunc(s.Volumes, func(v *model.Volume) bool {
				return v.Owner == g.ID && v.IsDisk() && (v.Node == "" || v.Node == g.Node)
			})
		}
		if r.Bool("purge") {
			t.Logf("purging %s from related configurations..", g)
			s.Purge(g)
		}
		s.Destroy(g)
		s.access.RevokePath(model.ACLPath(g.ID))
		return nil
	})
}

func (s *server) checkDestroy(r guestCall, g *model.Guest) error {
	if err := g.CheckProtection(fmt.Sprintf("can't remove %s", g)); err != nil {
		return err
	}
	switch purge := r.Bool("purge"); {
	case g.Kind == model.Container && g.CheckLock() != nil:
		return g.CheckLock()
	case !purge && s.HA[g.ID] != nil:
		return model.Failf("unable to remove %s - used in HA resources and purge parameter not set.", g)
	case !purge && len(s.Replicas(g)) > 0:
		return model.Failf("There is a replication job '%s' for guest '%d' - Please remove that first.", s.ReplicationJobsOf(g)[0].ID, g.ID)
	case g.Running && g.Kind == model.VM:
		return fmt.Errorf("%s is running - destroy failed", g)
	case g.Running && !r.Bool("force"):
		return fmt.Errorf("unable to destroy %s - container is running", g)
	}
	return nil
}
