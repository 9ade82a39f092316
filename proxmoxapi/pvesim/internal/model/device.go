package model

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A BlockDevice is one of a node's disks, or a partition of one.
type BlockDevice struct {
	Path    string // such as /dev/sda
	Parent  string // the path of a partition's disk
	Size    int64
	GPT     bool
	Use     string // such as LVM or ZFS; empty if it holds nothing
	Mounted bool
	Held    bool // by the device mapper

	Failing  bool
	SMARTOff bool
	Wear     int // the percentage of its life that is spent
}

// A ZPool is a ZFS pool.
type ZPool struct {
	Name    string
	Level   string   // such as single, mirror or raidz2
	Devices []string // the paths of its disks
	Faulted string   // one of them
	Size    int64
	Used    float64

	DataErrors  int
	OldFeatures bool
	Scrubbed    time.Time
}

// Health is ONLINE or DEGRADED.
func (p *ZPool) Health() string {
	if p.Faulted != "" {
		return "DEGRADED"
	}
	return "ONLINE"
}

// addDefaultDevices gives a node its system disk, sda, and the blank sdb to sde.
func (n *Node) addDefaultDevices() {
	for _, letter := range "abcde" {
		n.AddDisk("sd"+string(letter), TiB)
	}
	system := n.Devices["/dev/sda"]
	n.partition(system, 1, 1007*KiB, "BIOS boot")
	n.partition(system, 2, GiB, "EFI").Mounted = true
	n.partition(system, 3, TiB-GiB-MiB, "LVM").Held = true
}

// AddDisk adds a blank disk with a name such as sdf.
func (n *Node) AddDisk(name string, size int64) *BlockDevice {
	d := &BlockDevice{Path: "/dev/" + name, Size: size}
	n.Devices[d.Path] = d
	return d
}

func (n *Node) partition(disk *BlockDevice, number int, size int64, use string) *BlockDevice {
	name := path.Base(disk.Path)
	if Family(name) != name {
		name += "p"
	}
	part := n.AddDisk(name+strconv.Itoa(number), size)
	disk.GPT, part.GPT, part.Parent, part.Use = true, true, disk.Path, use
	return part
}

// Device returns the disk or partition at a path.
func (n *Node) Device(devicePath string) (*BlockDevice, error) {
	if d := n.Devices[devicePath]; d != nil {
		return d, nil
	}
	if !strings.HasPrefix(devicePath, "/dev/") {
		return nil, fmt.Errorf("got unusual device path '%s'", devicePath)
	}
	return nil, errors.New("not a valid block device")
}

// Partitions returns a disk's partitions in order.
func (n *Node) Partitions(disk *BlockDevice) []*BlockDevice {
	return slices.DeleteFunc(Sorted(n.Devices), func(d *BlockDevice) bool { return d.Parent != disk.Path })
}

// Usage tells what a device, or else its first partition, holds. It is empty for a free one.
func (n *Node) Usage(d *BlockDevice) string {
	parts := n.Partitions(d)
	for _, part := range append([]*BlockDevice{d}, parts...) {
		if part.Use != "" {
			return part.Use
		}
	}
	if len(parts) > 0 {
		return "partitions"
	}
	return ""
}

// CheckWipe fails if a device or one of its partitions is mounted or held.
func (n *Node) CheckWipe(d *BlockDevice) error {
	all := append(n.Partitions(d), d)
	if i := slices.IndexFunc(all, func(d *BlockDevice) bool { return d.Mounted }); i >= 0 {
		return fmt.Errorf("disk/partition '%s' is mounted", all[i].Path)
	}
	if i := slices.IndexFunc(all, func(d *BlockDevice) bool { return d.Held }); i >= 0 {
		return fmt.Errorf("disk/partition '%s' has a holder", all[i].Path)
	}
	return nil
}

// Wipe erases a device and its partitions. A ZFS pool that used it loses a disk.
func (n *Node) Wipe(d *BlockDevice) {
	for _, part := range n.Partitions(d) {
		delete(n.Devices, part.Path)
	}
	d.Use, d.GPT = "", d.Parent != ""
	for _, pool := range n.ZPools {
		if slices.Contains(pool.Devices, d.Path) {
			pool.Faulted = d.Path
		}
	}
}

// AddZPool makes a ZFS pool of free devices.
func (n *Node) AddZPool(name, level string, devices ...*BlockDevice) *ZPool {
	pool := &ZPool{Name: name, Level: level}
	smallest := devices[0].Size
	for _, d := range devices {
		pool.Devices, smallest = append(pool.Devices, d.Path), min(smallest, d.Size)
		if d.Parent != "" {
			d.Use = "ZFS"
			continue
		}
		n.partition(d, 1, d.Size-9*MiB, "ZFS")
		n.partition(d, 9, 8*MiB, "ZFS reserved")
	}
	switch pool.Size = smallest * int64(len(devices)); level { // ZFS counts parity, but not mirrors
	case "mirror":
		pool.Size = smallest
	case "raid10":
		pool.Size /= 2
	}
	n.ZPools[name] = pool
	return pool
}
