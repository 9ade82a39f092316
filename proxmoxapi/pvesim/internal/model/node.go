package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // the host need not have the zones
)

// A Node is one host.
type Node struct {
	Clock Clock

	Name     string
	Address  string
	Online   bool
	CPUs     int
	Memory   int64
	CPUModel string
	Votes    int
	Cache    int64    // the ZFS cache, which counts as used memory
	Mappings []string // the names of the mapped devices that it has
	Readings int      // of its status so far

	Version           string // of pve-manager, such as 9.1.9
	Installed, Booted time.Time
	Returns           time.Time         // from a reboot; zero unless it is in one
	StaysDown         bool              // it does not come back from a reboot
	Files             map[string][]byte // that commands wrote
	kernel            string            // that it booted, if not the one that it came with
	Load              Load              // the least that it has, whatever its guests do; Disk is its root file system
	Pressure          Pressure
	OwnCores          float64 // that are busy beside its guests

	ClockSkew time.Duration // how far its clock is ahead
	TimeZone  *time.Location

	Config       Config // notes, wake on LAN and the like
	DNS          Config
	Hosts        string
	Subscription Subscription

	Network       Network
	StagedNetwork Network // nil while no edit waits

	Services map[string]*Service
	Devices  map[string]*BlockDevice // by path
	ZPools   map[string]*ZPool

	Packages     []*Package
	Conflicts    []string // packages that an upgrade removes
	UpgradeFails bool
	Repositories []*Repository

	CertificateExpiry time.Time
	Custom            *CustomCertificate

	journal []LogEntry
}

// A Subscription is a node's key, if it has one, and when that was last checked.
type Subscription struct {
	Key                 string
	Registered, Checked time.Time
}

// A CustomCertificate is an uploaded chain and its key, in PEM.
type CustomCertificate struct{ Chain, Key string }

// What a host needs for itself.
const (
	hostCPUs   = 0.2
	hostMemory = 2 * GiB
)

const day = 24 * time.Hour

// AddNode adds a healthy host, as the installer leaves it.
func (c *Cluster) AddNode(name, version string) *Node {
	now, address := c.Clock.Now(), fmt.Sprintf("192.0.2.%d", 11+len(c.Nodes))
	n := &Node{
		Clock: c.Clock, Name: name, Address: address, Online: true, CPUs: 16, Memory: 64 * GiB, CPUModel: "Simulated x86-64 Processor", Votes: 1,
		Version: cmp.Or(version, c.Version()), Installed: now.Add(-200 * day), Booted: now.Add(-41 * day),
		Load: Load{Disk: 0.12}, TimeZone: time.UTC, CertificateExpiry: now.Add(530 * day),
		Config: Config{}, DNS: Config{"search": "example.com", "dns1": "192.0.2.1"},
		Hosts:   fmt.Sprintf("127.0.0.1 localhost.localdomain localhost\n%s %s.example.com %[2]s\n", address, name),
		Network: newNetwork(address), Services: c.newServices(), Devices: map[string]*BlockDevice{}, ZPools: map[string]*ZPool{},
	}
	n.addDefaultDevices()
	n.install(c.AtLeast(9))
	n.logBoot()
	c.Nodes = append(c.Nodes, n)
	return n
}

// Version returns the release with a patch level.
func (c *Cluster) Version() string {
	if c.Release == "9.1" {
		return "9.1.9"
	}
	return c.Release + ".0"
}

// Release returns the node's version without its patch level.
func (n *Node) Release() string {
	parts := strings.Split(n.Version, ".")
	return strings.Join(parts[:min(2, len(parts))], ".")
}

// Kernel returns the release of the kernel that the node runs.
func (n *Node) Kernel() string {
	if n.kernel != "" {
		return n.kernel
	}
	if strings.HasPrefix(n.Version, "8.") {
		return "6.8.12-9-pve"
	}
	return "6.17.2-1-pve"
}

// Now returns the time by the node's own clock, in its zone.
func (n *Node) Now() time.Time { return n.Clock.Now().Add(n.ClockSkew).In(n.TimeZone) }

// SetClock sets the node's clock.
func (n *Node) SetClock(t time.Time) { n.ClockSkew = n.Clock.Until(t) }

// SetTimeZone sets the node's zone, and reports whether there is one of that name.
func (n *Node) SetTimeZone(name string) bool {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return false
	}
	n.TimeZone = zone
	return true
}

// GuestsOn returns a node's guests, ordered by ID.
func (c *Cluster) GuestsOn(node string) []*Guest {
	return slices.DeleteFunc(Sorted(c.Guests), func(g *Guest) bool { return g.Node != node })
}

// NodeLoad returns the busy share of a node's CPUs and its memory in use.
func (c *Cluster) NodeLoad(n *Node) (cpu float64, memory int64) {
	busy, memory := hostCPUs+n.OwnCores, hostMemory+n.Cache
	for _, g := range c.GuestsOn(n.Name) {
		stats := g.Stats()
		busy += stats.CPU * stats.CPUs
		memory += stats.Memory
	}
	return min(max(busy/float64(n.CPUs), n.Load.CPU), 1), min(max(memory, int64(n.Load.Memory*float64(n.Memory))), n.Memory)
}

// LoosenLoad turns a node's least CPU load into work of its own, so that the load follows its guests from now on.
func (c *Cluster) LoosenLoad(n *Node) {
	least := n.Load.CPU
	n.Load.CPU = 0
	cpu, _ := c.NodeLoad(n)
	n.OwnCores = max(least-cpu, 0) * float64(n.CPUs)
}

// PowerOff shuts a node down, and its guests with it.
func (c *Cluster) PowerOff(n *Node) {
	for _, t := range slices.Clone(c.tasks.running) {
		if t.Node == n.Name {
			c.Interrupt(t)
		}
	}
	for _, g := range c.GuestsOn(n.Name) {
		g.Stop()
	}
	c.Record(Job{Node: n.Name, Type: "stopall", User: "root@pam"}, c.Clock.Now(), 0, nil)
	n.Logf("systemd-logind", "System is powering down.")
	n.Online = false
}

// Reboot takes a node away for the cluster's RebootTime.
func (c *Cluster) Reboot(n *Node) {
	c.PowerOff(n)
	n.Returns = c.Clock.Now().Add(c.RebootTime)
	c.endReboots(c.Clock.Now())
}

func (c *Cluster) endReboots(now time.Time) {
	for _, n := range c.Nodes {
		if !n.Returns.IsZero() && !n.Returns.After(now) && !n.StaysDown {
			c.Boot(n)
		}
	}
}

// Boot brings a node up, with its staged network, its enabled services, and the
// guests that start on boot or that the HA manager wants.
func (c *Cluster) Boot(n *Node) {
	n.Online, n.Booted, n.Returns = true, c.Clock.Now(), time.Time{}
	for _, p := range n.Packages { // the newest is the last
		if release, isKernel := strings.CutSuffix(strings.TrimPrefix(p.Name, "proxmox-kernel-"), "-signed"); isKernel {
			n.kernel = release
		}
	}
	n.logBoot()
	n.ApplyNetwork()
	for _, service := range n.Services {
		service.Running = service.Enabled
	}
	var log []string
	for _, g := range c.GuestsOn(n.Name) {
		if resource := c.Managed(g); resource != nil {
			c.WakeHA(resource)
		} else if g.Config.On("onboot") && !g.IsTemplate() {
			log = append(log, fmt.Sprint("Starting ", g))
			if err := c.Start(g, false); err != nil {
				log = append(log, fmt.Sprintf("Starting %s failed: %v", g, err))
			}
		}
	}
	c.Record(Job{Node: n.Name, Type: "startall", User: "root@pam"}, c.Clock.Now(), 0, nil, log...)
}

// ReadFile returns a file that a command wrote.
func (n *Node) ReadFile(name string) ([]byte, bool) {
	data, ok := n.Files[name]
	return data, ok
}

// WriteFile replaces a file.
func (n *Node) WriteFile(name string, data []byte) {
	if n.Files == nil {
		n.Files = map[string][]byte{}
	}
	n.Files[name] = data
}
