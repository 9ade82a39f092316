package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/metrics"
)

// The shares from which a figure is a finding.
const (
	busy        = 0.85 // of the CPUs, or of a limit
	nearlyFull  = 0.90
	hostFull    = 0.95 // a host's memory holds caches that give way
	highIOWait  = 0.10
	heavySwap   = 0.05 // of a VM's memory, read back from swap
	cpuStall    = 0.20 // of the time
	memoryStall = 0.10
	ioStall     = 0.20
)

func (d *diagnosis) cpu() {
	h, cpus := d.history.Value, d.vitals.cpus
	if d.history.Err != nil {
		d.missing("History", d.history.Err)
	}
	// A status reports the load since the same worker was last asked, which is
	// often 0. The cluster's figure is measured steadily.
	used, known := present(h, metrics.CPU, d.guest.Resource.CPU)
	if !known {
		d.show("CPU: unknown, since %s has not reported it", d.guest.Node)
		d.unchecked = append(d.unchecked, "CPU")
		return
	}
	line := fmt.Sprintf("CPU: %s of %g%s", text.Percent(used), cpus, course(h.Of(metrics.CPU)))
	ceiling := 1.0
	limit, _ := strconv.ParseFloat(d.config.Value["cpulimit"], 64)
	if limit > 0 && limit <= cpus {
		ceiling, line = limit/cpus, fmt.Sprintf("%s, cpulimit %g", line, limit)
	}
	d.show("%s", line)
	switch {
	case used < busy*ceiling:
		d.earlier(h, metrics.CPU, busy*ceiling, "it was short of CPU")
	case limit > 0 && limit <= cpus:
		d.find(strained, "Its cpulimit of %g holds it back: it uses %.1f of %g CPUs. Raise or remove the limit.", limit, used*cpus, cpus)
	case lo.FromPtr(d.host.Resource.CPU) >= busy:
		d.find(strained, "It is short of CPU: %s of %g in use. Find the busy process: more cores help little on this host.", text.Percent(used), cpus)
	default:
		d.find(strained, "It is short of CPU: %s of %g in use. Find the busy process, or add cores.", text.Percent(used), cpus)
	}
}

func (d *diagnosis) memory() {
	v := d.vitals
	if v.mem == nil || v.maxMem == nil {
		return
	}
	line := "Memory: " + text.Usage(*v.mem, *v.maxMem) + course(d.history.Value.Of(metrics.Memory))
	if d.guest.Kind == reader.VM {
		d.show("%s%s", line, d.vmMemory())
		return
	}
	if lo.FromPtr(v.maxSwap) > 0 && v.swap != nil {
		line += ", swap " + text.Usage(*v.swap, *v.maxSwap)
	}
	d.show("%s", line)
	// Swap that was filled long ago does no harm while memory is free.
	if used := reader.Fraction(v.mem, v.maxMem); used >= nearlyFull || used >= 0.75 && reader.Fraction(v.swap, v.maxSwap) >= nearlyFull {
		d.find(strained, "It is short of memory: %s in use, and at the limit processes are killed. Give it more.", text.Usage(*v.mem, *v.maxMem))
	}
}

// vmMemory returns what qualifies a VM's figure. Linux fills free memory with
// its cache, so a full one proves nothing without swapping or a balloon.
func (d *diagnosis) vmMemory() (remarks string) {
	v, b := d.vitals, d.vitals.balloon
	has := cmp.Or(b.Actual, v.maxMem)
	full, swapping := reader.Fraction(v.mem, has) >= busy, reader.Fraction(b.MemSwappedIn, has) >= heavySwap
	squeezed := reader.Fraction(has, v.maxMem) < nearlyFull
	windows := strings.HasPrefix(d.config.Value["ostype"], "w")
	switch {
	case b.FreeMem == nil:
		remarks = ", as the host sees it (no balloon driver reports from inside)"
	case full && !windows:
		remarks = ", which counts its cache"
	}
	if squeezed {
		remarks += ", ballooned down to " + text.Bytes(*has)
	}
	if lo.FromPtr(b.MemSwappedIn) > 0 {
		remarks += fmt.Sprintf(", %s swapped in since boot", text.Bytes(*b.MemSwappedIn))
	}
	switch {
	case !full || b.FreeMem == nil:
	case squeezed:
		d.find(strained, "Ballooning has cut its memory from %s to %s, and that is full. Raise its balloon minimum, or free memory on %s.",
			text.Bytes(*v.maxMem), text.Bytes(*has), d.guest.Node)
	case windows && reader.Fraction(v.mem, has) >= nearlyFull:
		d.find(strained, "It is short of memory: %s in use. Give it more.", text.Usage(*v.mem, *has))
	case swapping && !windows: // Windows counts every read of a mapped file
		d.find(strained, "It is short of memory: %s in use, and it has been swapping. Give it more.", text.Usage(*v.mem, *has))
	}
	return remarks
}

func (d *diagnosis) pressure() {
	var figures []string
	for _, p := range []struct {
		series, resource string
		level            float64
	}{{metrics.CPUPressure, "CPU", cpuStall}, {metrics.MemoryPressure, "memory", memoryStall}, {metrics.IOPressure, "disk", ioStall}} {
		var now *float64
		if percent := d.vitals.pressures[p.series]; percent != nil {
			now = new(*percent / 100)
		}
		waits, known := present(d.history.Value, p.series, now)
		if !known {
			continue
		}
		figures = append(figures, p.resource+" "+text.Percent(waits))
		if waits >= p.level {
			d.find(strained, "It waits for %s %s of the time.", p.resource, text.Percent(waits))
		} else {
			d.earlier(d.history.Value, p.series, p.level, "it waited for "+p.resource)
		}
	}
	d.show("Pressure (time spent waiting): %s", cmp.Or(strings.Join(figures, ", "), "unavailable before Proxmox VE 9"))
}

func (d *diagnosis) hostLoad() {
	host, h := d.host.Resource, d.hostHistory.Value
	cpu, known := present(h, metrics.CPU, host.CPU)
	if !known || host.Mem == nil || host.MaxMem == nil {
		d.missing("Host", cmp.Or(d.hostHistory.Err, fmt.Errorf("%s has not reported its load", d.host.Name)))
		return
	}
	line := fmt.Sprintf("Host %s: CPU %s of %g, memory %s", d.host.Name, text.Percent(cpu), lo.FromPtr(host.MaxCPU), text.Usage(*host.Mem, *host.MaxMem))
	if d.host.Cache > 0 {
		line += " with " + text.Bytes(d.host.Cache) + " of ZFS cache"
	}
	lately := map[string]float64{}
	for _, name := range []string{metrics.Swap, metrics.IOWait, metrics.CPUPressure, metrics.MemoryPressure} {
		if lately[name], _ = h.Lately(name); lately[name] >= 0.005 {
			line += fmt.Sprintf(", %s %s", name, h.Of(name).Unit.Format(lately[name]))
		}
	}
	d.show("%s", line)
	d.neighbours("Busiest neighbours", func(g reader.Guest) (float64, string) {
		cores := lo.FromPtr(g.Resource.CPU) * lo.FromPtr(g.Resource.MaxCPU)
		return cores, fmt.Sprintf("%.1f CPUs", cores)
	})

	if cpu >= busy || lately[metrics.CPUPressure] >= cpuStall {
		d.find(contributing, "Its host %s is overloaded, with CPU at %s. Move it or a busy neighbour%s.", d.host.Name, text.Percent(cpu), d.calmestNode())
	} else {
		d.earlier(h, metrics.CPU, busy, "its host was overloaded")
	}
	if used := d.host.Load().MemoryShare(); used >= hostFull || lately[metrics.MemoryPressure] >= memoryStall {
		d.find(contributing, "Its host %s is short of memory, with %s in use. Move or shrink a guest.", d.host.Name, text.Percent(used))
		d.neighbours("Largest neighbours", func(g reader.Guest) (float64, string) {
			return float64(lo.FromPtr(g.Resource.Mem)), text.Bytes(lo.FromPtr(g.Resource.Mem))
		})
	}
	if wait := lately[metrics.IOWait]; wait >= highIOWait {
		d.find(contributing, "The disks of its host %s are slow or overloaded: IO wait is %s.", d.host.Name, text.Percent(wait))
	} else {
		d.earlier(h, metrics.IOWait, highIOWait, "its host waited for its disks")
	}
}

// neighbours shows the three other guests on the host that take most of something.
func (d *diagnosis) neighbours(title string, takes func(reader.Guest) (float64, string)) {
	type neighbour struct {
		amount float64
		words  string
	}
	var all []neighbour
	for _, g := range d.resources.Guests {
		if g.Node == d.host.Name && g.VMID != d.guest.VMID && g.Status == reader.Running {
			amount, words := takes(g)
			all = append(all, neighbour{amount, cmp.Or(g.Name, g.String()) + " " + words})
		}
	}
	slices.SortStableFunc(all, func(a, b neighbour) int { return cmp.Compare(b.amount, a.amount) })
	var top []string
	for _, n := range all[:min(len(all), 3)] {
		top = append(top, n.words)
	}
	if len(top) > 0 {
		d.show("%s: %s", title, strings.Join(top, ", "))
	}
}

// calmestNode names where there is CPU to spare, if anywhere.
func (d *diagnosis) calmestNode() (words string) {
	least := 0.6
	for _, n := range d.resources.Nodes {
		if cpu := n.Resource.CPU; n.Status == "online" && n.Name != d.host.Name && cpu != nil && *cpu < least {
			least, words = *cpu, fmt.Sprintf(": %s is at %s", n.Name, text.Percent(*cpu))
		}
	}
	return words
}
