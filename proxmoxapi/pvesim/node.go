package pvesim

import (
	"cmp"
	"fmt"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
)

// A Node is a host. The first one answers requests, and several make a cluster.
// It has the system disk sda, the blank disks sdb to sde, the network cards eno1
// to eno4, and the bridge vmbr0 on the first of those.
type Node struct {
	Name    string
	Offline bool
	CPUs    int   // 16 by default
	Memory  int64 // in bytes; 64 GiB by default

	CPUModel string   // the same for all by default
	Votes    int      // in the quorum; 1 by default
	ZFSCache int64    // in bytes, which count as used memory
	Mappings []string // the mapped devices that it has, by name

	// Load is the least that the node has, whatever its guests do. Its Disk is the root file system.
	Load     Load
	Pressure Pressure

	Version         string        // what it reports, such as "9.0.3"; its API is that of the [Release]
	Updates         []string      // packages that have a newer version, such as "pve-manager"; "proxmox-default-kernel" brings a kernel
	UpgradeRemoves  []string      // packages that conflict with those updates
	UpgradeFails    bool          // in dpkg, halfway
	StaysDown       bool          // after a reboot
	Age             time.Duration // since it was installed, which is where its history begins; 200 days by default
	NewKernel       string        // one that is installed and waits for a reboot, such as "6.17.4-2-pve"
	ClockSkew       time.Duration // how far its clock is ahead
	CertificateLeft time.Duration // until its certificate expires, negative if it has; 530 days by default
	StoppedServices []string      // such as "chrony"
	Disks           []Disk
	ZFSPools        []ZFSPool
}

// A Disk is added to a node's disks, or describes the one of its name.
type Disk struct {
	Name     string // such as "sda" or "nvme0n1"
	Failing  bool   // by its SMART data
	SMARTOff bool
	Wear     int // the percentage of its life that is spent
}

// A ZFSPool is a mirror of two further disks of 1 TiB.
type ZFSPool struct {
	Name     string
	Degraded bool
	Used     float64 // from 0 to 1

	DataErrors  int       // corrupt files, which leave it ONLINE
	Striped     bool      // its disks are side by side, and not a mirror
	Scrubbed    time.Time // when its last scrub ended; never by default
	OldFeatures bool      // it could be upgraded, which its status mentions
}

// Pressure is the percentage of time, from 0 to 100, in which some work waits
// for a resource. Proxmox reports it since version 9.
type Pressure struct{ CPU, Memory, IO float64 }

func (n Node) add(c *model.Cluster) error {
	if n.Name == "" || c.Node(n.Name) != nil {
		return fmt.Errorf("node %q: every node needs a name of its own", n.Name)
	}
	node := c.AddNode(n.Name, n.Version)
	node.Online, node.CPUs, node.Memory = !n.Offline, cmp.Or(n.CPUs, node.CPUs), cmp.Or(n.Memory, node.Memory)
	node.Load = model.Load{CPU: n.Load.CPU, Memory: n.Load.Memory, Disk: cmp.Or(n.Load.Disk, node.Load.Disk)}
	node.CPUModel, node.Votes, node.Cache, node.Mappings = cmp.Or(n.CPUModel, node.CPUModel), cmp.Or(n.Votes, 1), n.ZFSCache, n.Mappings
	node.Pressure, node.ClockSkew = model.Pressure(n.Pressure), n.ClockSkew
	if n.CertificateLeft != 0 {
		node.CertificateExpiry = c.Clock.Now().Add(n.CertificateLeft)
	}
	node.Conflicts, node.UpgradeFails, node.StaysDown = n.UpgradeRemoves, n.UpgradeFails, n.StaysDown
	if n.Age != 0 {
		node.Installed = c.Clock.Now().Add(-n.Age)
	}
	for _, name := range n.Updates {
		node.OfferUpdate(name)
	}
	if n.NewKernel != "" {
		node.InstallKernel(n.NewKernel)
	}
	for _, name := range n.StoppedServices {
		service := node.Service(name)
		if service == nil {
			return fmt.Errorf("node %s has no service %q", n.Name, name)
		}
		node.Control(service, "stop")
	}
	for _, d := range n.Disks {
		device := node.Devices["/dev/"+d.Name]
		if device == nil {
			device = node.AddDisk(d.Name, model.TiB)
		}
		device.Failing, device.SMARTOff, device.Wear = d.Failing, d.SMARTOff, d.Wear
	}
	for _, p := range n.ZFSPools {
		pool := node.AddZPool(p.Name, "mirror", addSpareDisk(node), addSpareDisk(node))
		pool.DataErrors, pool.OldFeatures, pool.Scrubbed = p.DataErrors, p.OldFeatures, p.Scrubbed
		if p.Striped {
			pool.Level = "single"
		}
		if pool.Used = p.Used; p.Degraded {
			pool.Faulted = pool.Devices[1]
		}
	}
	return nil
}

func addSpareDisk(n *model.Node) *model.BlockDevice {
	for i := 0; ; i++ {
		if name := fmt.Sprintf("nvme%dn1", i); n.Devices["/dev/"+name] == nil {
			return n.AddDisk(name, model.TiB)
		}
	}
}
