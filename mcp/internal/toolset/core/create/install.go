package create

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// install plans a guest from a file, on the emptiest node that has all it needs.
func (c *creation) install(ctx context.Context) error {
	var storages []reader.Storage
	var bridge proxmoxapi.NetworkInterface
	var obstacle error
	for _, node := range c.nodes(ctx) {
		if c.source.volumes[node] == "" || c.Node != "" && node != c.Node {
			continue
		}
		var err error
		if storages, err = c.resources.StoragesFor(c.guest.Kind.DiskContent(), node, c.Storage); err == nil {
			bridge, err = c.bridgeOn(ctx, node, "")
		}
		if err == nil {
			c.guest.Node = node
			break
		}
		obstacle = cmp.Or(obstacle, err)
	}
	switch {
	case c.guest.Node == "":
		return cmp.Or(obstacle, fmt.Errorf("%s is not on %s but on %s: leave out node, or fetch it there with image_download",
			c.source, c.Node, text.Some(slices.Sorted(maps.Keys(c.source.volumes)), 10)))
	case c.guest.Kind == reader.Container:
		return cmp.Or(c.pull(ctx), c.installContainer(ctx, storages[0].ID, bridge))
	case c.source.form == appliance || c.source.form == esxiGuest:
		return c.importVM(ctx, storages[0], bridge)
	}
	return c.installVM(ctx, storages[0].ID, bridge)
}

// newDisk is how Proxmox is told to allocate a volume: its size in GiB, without a unit.
func newDisk(storage string, bytes int64) string {
	return storage + ":" + strconv.FormatFloat(float64(bytes)/float64(tool.GiB), 'f', -1, 64)
}

func (c *creation) installContainer(ctx context.Context, storage string, bridge proxmoxapi.NetworkInterface) error {
	_, err := c.plan.Step("create %s", c.guest).LXCPost(ctx, c.guest.Node, proxmoxapi.LXCPostParams{
		VMID: c.guest.VMID, Hostname: &c.Name, Pool: lo.EmptyableToPtr(c.Pool), Tags: lo.EmptyableToPtr(c.tags),
		OSTemplate: c.source.volumes[c.guest.Node], SSHPublicKeys: lo.EmptyableToPtr(c.keys),
		Cores: new(cmp.Or(c.Cores, 1)), Memory: new(cmp.Or(c.memory, 512)),
		RootFS:       &proxmoxapi.LXCMountPoint{Volume: newDisk(storage, cmp.Or(c.disk, 8*tool.GiB))},
		Net:          c.containerNIC(proxmoxapi.LXCNet{}, bridge),
		Unprivileged: new(true),
		Features:     &proxmoxapi.LXCFeatures{Nesting: new(true)}, // systemd needs it
	})
	return err
}

// usualCPU replaces the API's default, on which current systems do not boot.
const usualCPU = "x86-64-v2-AES"

var windowsISO = lazy.Regexp(`(?i)^win\d|windows|^server_eval|client(enterprise|consumer|business)`)

func (c *creation) installVM(ctx context.Context, storage string, bridge proxmoxapi.NetworkInterface) error {
	file, size := c.source.volumes[c.guest.Node], cmp.Or(c.disk, 32*tool.GiB)
	disk := proxmoxapi.QemuDisk{File: newDisk(storage, size), Discard: "on", IOThread: new(true)}
	nic := proxmoxapi.QemuNet{Model: "virtio", Bridge: bridge.Iface, Tag: lo.EmptyableToPtr(c.VLAN)}
	vm := proxmoxapi.QemuPostParams{
		VMID: c.guest.VMID, Name: &c.Name, Pool: lo.EmptyableToPtr(c.Pool), Tags: lo.EmptyableToPtr(c.tags),
		Cores: new(cmp.Or(c.Cores, 2)), Memory: &proxmoxapi.QemuMemory{Current: new(cmp.Or(c.memory, 2048))},
		CPU:    &proxmoxapi.QemuCPU{CPUType: usualCPU},
		OSType: new("l26"), SCSIHW: new("virtio-scsi-single"), Agent: &proxmoxapi.QemuAgent{Enabled: new(true)},
		SCSI: map[int]proxmoxapi.QemuDisk{0: disk}, Net: map[int]proxmoxapi.QemuNet{0: nic},
		IDE:  map[int]proxmoxapi.QemuDisk{2: {File: file, Media: "cdrom"}},
		Boot: &proxmoxapi.QemuBoot{Order: "scsi0;ide2"},
	}
	if c.source.form == iso {
		c.noAddress = "It boots the installer, so finish the setup on its console. It has no address until then."
		if windowsISO().MatchString(c.source.name) {
			c.suitWindows(&vm, storage)
		}
		_, err := c.plan.Step("create %s", c.guest).QemuPost(ctx, c.guest.Node, vm)
		return err
	}

	disk.File, disk.ImportFrom = newDisk(storage, 0), file
	vm.SCSI[0], vm.IDE[2], vm.Boot.Order = disk, cloudInitDrive(storage), "scsi0"
	vm.Serial = map[int]string{0: "socket"} // without one, some cloud images panic when their disk has grown
	vm.CIUser, vm.SSHKeys = lo.EmptyableToPtr(c.User), lo.EmptyableToPtr(c.keys)
	vm.IPConfig = map[int]proxmoxapi.QemuIPConfig{0: c.addressing(proxmoxapi.QemuIPConfig{}, bridge, nic.Tag)}
	if c.keys == "" && !c.Template {
		c.plan.Note("Cloud images have no password, so nobody can log in until guest_update sets sshkeys.")
	}
	if _, err := c.plan.Step("create %s", c.guest).QemuPost(ctx, c.guest.Node, vm); err != nil {
		return err
	}
	return c.grow(ctx, "scsi0", c.source.size, size)
}

// suitWindows gives the firmware that its installer demands, and devices that it has drivers for.
func (c *creation) suitWindows(vm *proxmoxapi.QemuPostParams, storage string) {
	vm.OSType, vm.BIOS, vm.Machine = new("win11"), new("ovmf"), &proxmoxapi.QemuMachine{Type: "q35"}
	vm.EFIDisk0 = &proxmoxapi.QemuEFIDisk{File: storage + ":1", EFIType: "4m", PreEnrolledKeys: new(true)}
	vm.TPMState0 = &proxmoxapi.QemuTPMState{File: storage + ":1", Version: "v2.0"}
	vm.SATA = map[int]proxmoxapi.QemuDisk{0: {File: newDisk(storage, cmp.Or(c.disk, 64*tool.GiB)), Discard: "on"}}
	vm.SCSI, vm.Boot.Order, vm.Memory.Current = nil, "sata0;ide2", new(cmp.Or(c.memory, 4096))
	vm.Net[0] = proxmoxapi.QemuNet{Model: "e1000", Bridge: vm.Net[0].Bridge, Tag: vm.Net[0].Tag}
}

func cloudInitDrive(storage string) proxmoxapi.QemuDisk {
	return proxmoxapi.QemuDisk{File: storage + ":cloudinit"}
}
