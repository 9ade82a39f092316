package model

import (
	"cmp"
	"math"
	"strconv"
)

// Stats is what a node reports about a guest.
type Stats struct {
	Name, Status string
	Template     bool
	Uptime       int64

	CPUs, CPU         float64
	MaxMemory, Memory int64
	MaxDisk, Disk     int64

	NetIn, NetOut, DiskRead, DiskWrite int64
}

// Stats returns the guest's figures of this moment.
func (g *Guest) Stats() Stats {
	s := Stats{Name: g.Name(), Status: g.RunState(), Template: g.IsTemplate(), CPUs: g.cpus(), MaxMemory: g.Config.Memory()}
	if d, ok := g.BootDisk(); ok {
		s.MaxDisk = d.Size()
	}
	if !g.Running {
		return s
	}
	s.Uptime = int64(g.Clock.Since(g.Started).Seconds())
	s.Memory = int64(g.Load.Memory*float64(g.ActualMemory())) &^ (4*KiB - 1)
	if !g.Paused {
		s.CPU = g.Load.CPU
	}
	if g.Kind == Container { // the host cannot see into a VM's disk
		s.Disk = int64(g.Load.Disk * float64(s.MaxDisk))
	}
	traffic := int64(float64(s.Uptime) * g.Traffic())
	s.NetIn, s.NetOut, s.DiskRead, s.DiskWrite = 3*traffic, 5*traffic, 2*traffic, 4*traffic
	return s
}

// Traffic returns the bytes a second of which a running guest's network and disk rates are multiples.
func (g *Guest) Traffic() float64 { return g.Load.CPU * float64(64*KiB) }

// ActualMemory returns the bytes that the guest's balloon leaves it.
func (g *Guest) ActualMemory() int64 { return min(cmp.Or(g.Balloon, math.MaxInt64), g.Config.Memory()) }

// Memory returns the bytes that a guest with this configuration may use.
func (c Config) Memory() int64 {
	return Config(ParseProps(c["memory"], "current")).Int("", 512) * MiB
}

func (g *Guest) cpus() float64 {
	if g.Kind == VM {
		return float64(g.Config.Int("vcpus", g.Config.Int("cores", 1)*g.Config.Int("sockets", 1)))
	}
	if limit, _ := strconv.ParseFloat(g.Config["cpulimit"], 64); limit > 0 && g.Config["cores"] == "" {
		return limit
	}
	return float64(g.Config.Int("cores", 1))
}

// ReportStats has every node tell the cluster about its guests.
func (c *Cluster) ReportStats() {
	c.reported = c.Clock.Now()
	for _, g := range c.Guests {
		g.reported = new(g.Stats())
	}
}

// ReportedStats returns what the cluster last heard of a guest. That is nil if
// its node is down, or has not reported since the guest was made.
func (c *Cluster) ReportedStats(g *Guest) *Stats {
	switch {
	case !c.Node(g.Node).Online:
		return nil
	case c.StatsLag > 0:
		return g.reported
	}
	return new(g.Stats())
}
