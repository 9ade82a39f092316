package metrics

import (
	"context"
	"math"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// The names of the series.
const (
	CPU            = "CPU"
	IOWait         = "IO wait"
	Load           = "load average"
	Memory         = "memory"
	Swap           = "swap"
	Cache          = "ZFS cache, in memory"
	RootDisk       = "root disk"
	Used           = "used"
	DiskRead       = "disk read"
	DiskWrite      = "disk write"
	NetIn          = "net in"
	NetOut         = "net out"
	CPUPressure    = "CPU pressure"
	MemoryPressure = "memory pressure"
	IOPressure     = "IO pressure"
)

// kinds holds each series' unit, and the panel of a chart that it is drawn in.
var kinds = map[string]Series{
	CPU: {Unit: Share, panel: "CPU"}, IOWait: {Unit: Share, panel: "CPU"}, Load: {Unit: Number, panel: "Load average"},
	Memory: {Unit: Bytes, panel: "Memory"}, Swap: {Unit: Bytes, panel: "Memory"}, Cache: {Unit: Bytes, panel: "Memory"},
	RootDisk: {Unit: Bytes, panel: "Root disk"}, Used: {Unit: Bytes, panel: "Space used"},
	DiskRead: {Unit: Rate, panel: "Disk"}, DiskWrite: {Unit: Rate, panel: "Disk"},
	NetIn: {Unit: Rate, panel: "Network"}, NetOut: {Unit: Rate, panel: "Network"},
	CPUPressure: {Unit: Share, panel: "Pressure"}, MemoryPressure: {Unit: Share, panel: "Pressure"}, IOPressure: {Unit: Share, panel: "Pressure"},
}

// A figure is one measurement, with the most that it could have been.
type figure struct {
	name         string
	value, limit *float64
}

// OfGuest reads a guest's history. Every node has it, so the one to ask may be
// another where the guest's own is offline.
func OfGuest(ctx context.Context, c *reader.View, g reader.Guest, node string, w Window) (History, error) {
	var points []proxmoxapi.GuestRRDPoint
	var err error
	if g.Kind == reader.Container {
		points, err = c.API.LXCRRDDataGet(ctx, node, g.VMID, proxmoxapi.LXCRRDDataGetParams{Timeframe: w.frame})
	} else {
		points, err = c.API.QemuRRDDataGet(ctx, node, g.VMID, proxmoxapi.QemuRRDDataGetParams{Timeframe: w.frame})
	}
	h := History{Window: w}
	for _, p := range points {
		if g.Kind == reader.VM || p.CPU == nil { // Proxmox writes 0 where it cannot see the disk
			p.Disk = nil
		}
		h.add(p.Time, []figure{
			{CPU, p.CPU, nil}, {Memory, p.Mem, p.MaxMem}, {RootDisk, p.Disk, p.MaxDisk},
			{DiskRead, p.DiskRead, nil}, {DiskWrite, p.DiskWrite, nil}, {NetIn, p.NetIn, nil}, {NetOut, p.NetOut, nil},
			pressure(CPUPressure, p.PressureCPUSome), pressure(MemoryPressure, p.PressureMemorySome), pressure(IOPressure, p.PressureIOSome),
		})
	}
	return h, err
}

func OfNode(ctx context.Context, c *reader.View, node string, w Window) (History, error) {
	points, err := c.API.NodeRRDDataGet(ctx, node, proxmoxapi.NodeRRDDataGetParams{Timeframe: w.frame})
	h := History{Window: w}
	for _, p := range points {
		h.add(p.Time, []figure{
			{CPU, p.CPU, nil}, {IOWait, p.IOWait, nil}, {Load, p.LoadAvg, nil},
			{Memory, p.MemUsed, p.MemTotal}, {Cache, lo.EmptyableToPtr(lo.FromPtr(p.ARCSize)), nil}, {Swap, p.SwapUsed, p.SwapTotal}, {RootDisk, p.RootUsed, p.RootTotal},
			{NetIn, p.NetIn, nil}, {NetOut, p.NetOut, nil},
			pressure(CPUPressure, p.PressureCPUSome), pressure(MemoryPressure, p.PressureMemorySome), pressure(IOPressure, p.PressureIOSome),
		})
	}
	return h, err
}

func OfStorage(ctx context.Context, c *reader.View, s reader.Storage, w Window) (History, error) {
	points, err := c.API.NodeStorageRRDDataGet(ctx, s.Node, s.ID, proxmoxapi.NodeStorageRRDDataGetParams{Timeframe: w.frame})
	h := History{Window: w}
	for _, p := range points {
		h.add(p.Time, []figure{{Used, p.Used, p.Total}})
	}
	return h, err
}

// pressure comes as a percentage.
func pressure(name string, percent *float64) figure {
	if percent == nil {
		return figure{name: name}
	}
	return figure{name: name, value: new(*percent / 100)}
}

// add appends the figures of one time, if that is in the window.
func (h *History) add(unix *int64, figures []figure) {
	at := time.Unix(lo.FromPtr(unix), 0)
	if time.Since(at) > h.Window.Length {
		return
	}
	h.Times = append(h.Times, at)
	for i, f := range figures {
		if i == len(h.Series) {
			h.Series = append(h.Series, kinds[f.name])
			h.Series[i].Name = f.name
		}
		s, value := &h.Series[i], math.NaN()
		if f.value != nil {
			value = *f.value
		}
		if s.Values = append(s.Values, value); f.limit != nil {
			s.Limit = *f.limit
		}
	}
}
