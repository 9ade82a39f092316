package api

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"maps"
	"math"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s *server) routeRRD() {
	for route, render := range map[string]func(*wire.Request, []point) (any, error){
		"GET /rrddata": func(_ *wire.Request, points []point) (any, error) { return points, nil },
		"GET /rrd":     plot,
	} {
		s.handleNode(route, func(r *wire.Request, n *model.Node) (any, error) {
			return render(r, s.history(r, n.Name, n.Installed, s.nodeSampler(n)))
		})
		s.handleCall(route, func(r guestCall) (any, error) {
			g := s.Guests[r.id] // every node has the figures of every guest
			if g == nil {
				return nil, fmt.Errorf("RRD error: opening '/var/lib/rrdcached/db/%s/%d': No such file or directory", s.rrdFolder(), r.id)
			}
			return render(r.Request, s.history(r.Request, g.String(), g.Created, s.guestSampler(g)))
		})
		s.handleStorage(route, func(r *wire.Request, storage *model.Storage) (any, error) {
			n := s.Node(r.String("node"))
			used := float64(s.Used(storage, n.Name))
			return render(r, s.history(r, storage.ID, n.Installed, func(at time.Time, _ float64) point {
				return point{"total": float64(storage.Size), "used": max(used-float64(storage.Growth)*s.Clock.Since(at).Hours()/24, 0)}
			}))
		})
	}
}

func (s *server) rrdFolder() string {
	if s.AtLeast(9) {
		return "pve-vm-9.0"
	}
	return "pve2-vm"
}

// A point holds the figures of one moment. What was not measured has no key.
type point map[string]float64

// A sampler returns the figures of a time at which the load was so many times the present one.
type sampler func(at time.Time, factor float64) point

type timeframe struct {
	step   time.Duration
	points int
}

const week = 7 * 24 * time.Hour

var (
	timeframes8 = map[string]timeframe{
		"hour": {time.Minute, 70}, "day": {30 * time.Minute, 70}, "week": {3 * time.Hour, 70}, "month": {12 * time.Hour, 70}, "year": {week, 70},
	}
	timeframes9 = map[string]timeframe{
		"hour": {time.Minute, 60}, "day": {time.Minute, 1440}, "week": {30 * time.Minute, 336}, "month": {30 * time.Minute, 1440},
		"year": {6 * time.Hour, 1440}, "decade": {week, 570},
	}
)

// history returns a timeframe's points. Those from before the subject existed have only their time.
func (s *server) history(r *wire.Request, subject string, since time.Time, sample sampler) []point {
	frame := timeframes8[r.String("timeframe")]
	if s.AtLeast(9) {
		frame = timeframes9[r.String("timeframe")]
	}
	step := int64(frame.step.Seconds())
	last, points := s.Clock.Now().Unix()/step*step, []point{}
	for at := last - int64(frame.points-1)*step; at <= last; at += step {
		p, factor := point{}, variation(subject, at)
		if r.String("cf") == "MAX" {
			factor *= 1.1
		}
		if t := time.Unix(at, 0); !t.Before(since) {
			p = sample(t, factor)
		} else if at == last && s.AtLeast(9) {
			break
		}
		p["time"] = float64(at)
		points = append(points, p)
	}
	return points
}

// variation is within a tenth of 1, and depends on nothing but its arguments.
func variation(subject string, at int64) float64 {
	noise := float64(sha256.Sum256(fmt.Append(nil, subject, at))[0])/255 - 0.5
	return 1 + 0.05*math.Sin(2*math.Pi*float64(at%86400)/86400) + 0.1*noise
}

// varyMemory moves far less than the load does.
func varyMemory(used, total int64, factor float64) float64 {
	return math.Round(min(float64(used)*(1+(factor-1)/10), float64(total)))
}

// pressures returns the stall figures. A full stall is half as common as a partial one.
func pressures(p model.Pressure, factor float64) point {
	figures := point{}
	for resource, value := range map[string]float64{"cpu": p.CPU, "memory": p.Memory, "io": p.IO} {
		some := min(value*factor, 100)
		figures["pressure"+resource+"some"], figures["pressure"+resource+"full"] = some, some/2
	}
	return figures
}

func (s *server) guestSampler(g *model.Guest) sampler {
	up := *g
	up.Running = true
	st := up.Stats()
	return func(at time.Time, factor float64) point {
		p := point{"maxcpu": st.CPUs, "maxmem": float64(st.MaxMemory), "maxdisk": float64(st.MaxDisk), "disk": 0}
		if !g.RanAt(at) {
			return p
		}
		traffic := g.Traffic() * factor
		maps.Copy(p, point{
			"cpu": min(g.Load.CPU*factor, 1), "mem": varyMemory(st.Memory, st.MaxMemory, factor), "disk": float64(st.Disk),
			"netin": 3 * traffic, "netout": 5 * traffic, "diskread": 2 * traffic, "diskwrite": 4 * traffic,
		})
		if s.AtLeast(9) {
			maps.Copy(p, pressures(g.Pressure, factor))
			if g.Kind == model.VM {
				p["memhost"] = float64(*s.hostMemory(g, st))
			}
		}
		return p
	}
}

func (s *server) nodeSampler(n *model.Node) sampler {
	cpu, memory := s.NodeLoad(n)
	traffic := float64(4 * model.KiB)
	for _, g := range s.GuestsOn(n.Name) {
		if g.Running {
			traffic += g.Traffic()
		}
	}
	return func(_ time.Time, factor float64) point {
		p := point{
			"maxcpu": float64(n.CPUs), "cpu": min(cpu*factor, 1), "loadavg": cpu * factor * float64(n.CPUs), "iowait": ioWait(n, cpu) * factor,
			"memtotal": float64(n.Memory), "memused": varyMemory(memory, n.Memory, factor), "swaptotal": float64(swapSize), "swapused": 0,
			"roottotal": float64(rootSize), "rootused": float64(rootUsed(n)), "netin": 3 * traffic * factor, "netout": 5 * traffic * factor,
		}
		if s.AtLeast(9) {
			maps.Copy(p, pressures(n.Pressure, factor))
			delete(p, "pressurecpufull")
			p["memavailable"], p["arcsize"] = p["memtotal"]-p["memused"], float64(n.Cache)
		}
		return p
	}
}

// plot draws the named figures as a PNG image without axes.
func plot(r *wire.Request, points []point) (any, error) {
	const width, height = 800, 250
	canvas, names := image.NewPaletted(image.Rect(0, 0, width, height), color.Palette{color.White, color.Black}), r.List("ds")
	top := math.SmallestNonzeroFloat64
	for _, p := range points {
		for _, name := range names {
			top = max(top, p[name])
		}
	}
	for x := range width {
		for _, name := range names {
			if value, ok := points[x*len(points)/width][name]; ok {
				canvas.SetColorIndex(x, int((1-value/top)*(height-1)), 1)
			}
		}
	}
	var file bytes.Buffer
	err := png.Encode(&file, canvas)
	return map[string]string{
		"filename": fmt.Sprintf("/var/lib/rrdcached/db/%s.png", strings.Join(names, "_")), "image": asCodePoints(file.Bytes()),
	}, err
}
