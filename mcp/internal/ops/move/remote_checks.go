package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// checkSource refuses what Proxmox would, some of it only after the disks are copied.
func (c *crossing) checkSource(ctx context.Context, p *plan.Builder, g *guest) (err error) {
	v := c.near.view
	if err := c.near.read(ctx, g); err != nil {
		return err
	}
	if g.config, err = v.CurrentConfig(ctx, g.Guest); err != nil {
		return err
	}
	snapshots, err := v.Snapshots(ctx, g.Guest)
	switch {
	case err != nil:
		return err
	case g.status.HA || g.Resource.HAState != "":
		return errors.New("it is under HA: take it out first, with guest_update")
	case len(c.near.replicas[g.VMID]) > 0:
		return errors.New("it is replicated: remove its replication first, with guest_update")
	case len(snapshots) > 0:
		return fmt.Errorf("it has %s, which cannot arrive, and Proxmox refuses a disk that has any: delete them first", text.Count(len(snapshots), "snapshot"))
	case g.hasDevices:
		return errors.New("it uses a device of its cluster, which must be removed first")
	case g.Template:
		return errors.New("it is a template, whose linked clones may rest on it: move a full clone")
	}
	for key, drive := range g.config.Drives() {
		switch {
		case drive.Media == "cdrom" && reader.OnStorage(drive.File) && !strings.Contains(drive.File, "cloudinit"):
			return fmt.Errorf("it has the ISO %s mounted: eject it first (%s=none,media=cdrom)", drive.File, key)
		case strings.HasPrefix(drive.File, "/"):
			return fmt.Errorf("it uses %s of its node (%s), which only root@pam itself may set up there", drive.File, key)
		case g.Kind == reader.Container && linkedClone().MatchString(drive.File):
			return fmt.Errorf("its volume %s is a linked clone: move it to a storage first", drive.File)
		}
	}
	if c.DeleteSource { // Proxmox checks neither
		if g.config["protection"] == "1" {
			return errors.New("it has protection switched on, so it is not deleted: leave delete_source out")
		}
		if need, lacks := v.Lacks(ctx, reader.Need{Path: fmt.Sprint("/vms/", g.VMID), Privilege: "VM.Allocate", What: "deleting the source"}); lacks {
			return ops.Blocked("the token lacks %s", need).Because(proxmoxapi.ErrPermissionDenied)
		}
	}
	if pending, _ := v.Pending(ctx, g.Guest); len(pending) > 0 {
		p.Warn("Its pending changes do not arrive: %s.", text.Some(lo.Map(pending, func(c proxmoxapi.PendingChange, _ int) string { return c.Key }), 8))
	}
	if raw := g.config.RawLXC(); len(raw) > 0 {
		p.Warn("Its raw lines (%s) do not arrive. Without them it may lack mounts, and see other file owners.", text.Some(raw, 6))
	}
	if g.Kind == reader.Container && g.running() {
		p.Caution("It is shut down while its disks are copied, and started there.")
	}
	return nil
}

func (c *crossing) chooseVMID(ctx context.Context, p *plan.Builder, g *guest) (int64, error) {
	vmid := cmp.Or(c.VMID, g.VMID)
	err := c.Far.CheckVMID(ctx, vmid)
	if err == nil && c.Far.DiskOwners(ctx, c.resources.DistinctStorages())[vmid] {
		err = fmt.Errorf("a disk for the VMID %d %w", vmid, proxmoxapi.ErrExists)
	}
	switch {
	case !errors.Is(err, proxmoxapi.ErrExists):
		return vmid, err
	case c.VMID != 0:
		return 0, fmt.Errorf("the VMID %d is taken in %s: give another, or leave target_vmid out", vmid, c.Far.Cluster)
	}
	vmid, err = c.Far.ReserveVMID(ctx, c.resources, fmt.Sprint(c.near.view.Cluster, "/", g.VMID), c.own...)
	p.Warn("The VMID %d is taken in %s, so it gets %d.", g.VMID, c.Far.Cluster, vmid)
	return vmid, err
}

// The types of storage that a container's volume can be sent from.
var sendsContainers = []string{"dir", "zfspool", "lvmthin", "lvm", "btrfs", "cifs", "nfs", "rbd", ""}

// mapStorages gives each storage that of the same name, or else the one that suits best.
func (c *crossing) mapStorages(p *plan.Builder, g *guest) (map[string]string, error) {
	sizes, offline := map[string]int64{}, map[string]bool{}
	for key, drive := range g.config.Drives() {
		if from := reader.StorageOf(drive.File); reader.OnStorage(drive.File) {
			sizes[from] += reader.SizeOf(drive.Size)
			offline[from] = offline[from] || !g.live() || drive.Media == "cdrom" || slices.Contains([]string{"unused", "tpmstate"}, reader.Family(key))
		}
	}
	mapping := map[string]string{}
	for _, from := range slices.Sorted(maps.Keys(sizes)) {
		kind := c.near.storages[place{g.Node, from}].Resource.PluginType
		if g.Kind == reader.Container && !slices.Contains(sendsContainers, kind) {
			return nil, fmt.Errorf("%s is of the type %s, from which Proxmox sends no container", from, kind)
		}
		fitting, err := c.resources.StoragesFor(g.Kind.DiskContent(), c.to.Name, cmp.Or(c.Storages[from], c.Storages[""]))
		if err != nil {
			return nil, err
		}
		// A volume that no running VM mirrors goes as a stream, and ZFS has a format of its own.
		if fitting = lo.Filter(fitting, func(s reader.Storage, _ int) bool {
			return !offline[from] || kind == "" || (kind == "zfspool") == (s.Resource.PluginType == "zfspool")
		}); len(fitting) == 0 {
			return nil, fmt.Errorf("%s is %s, and Proxmox copies a volume that is not in use only from ZFS to ZFS, or between other types: give such a target_storage", from, kind)
		}
		to := lo.FindOrElse(fitting, reader.PreferShared(fitting), func(s reader.Storage) bool { return s.ID == from })
		c.taken[to.ID] += sizes[from]
		if short := to.Fullness() > 0 && c.taken[to.ID] > to.Room(); short && to.Resource.PluginType == "lvm" {
			c.taken[to.ID] -= sizes[from]
			return nil, fmt.Errorf("it needs %s on %s, which has too little room: give another target_storage", text.Bytes(sizes[from]), to)
		} else if short {
			p.Caution("%s has %s free, and the disks may grow to %s.", to, text.Bytes(to.Room()), text.Bytes(c.taken[to.ID]))
		}
		mapping[from] = to.ID
		p.Detail("Its disks on %s (%s) are copied to %s.", from, text.Bytes(sizes[from]), to)
	}
	return mapping, nil
}

// mapBridges never picks one, since the wrong network does harm.
func (c *crossing) mapBridges(ctx context.Context, p *plan.Builder, g *guest) (map[string]string, error) {
	there, mapping := c.Far.Bridges(ctx, c.to.Name), map[string]string{}
	for _, from := range g.config.Bridges() {
		to := cmp.Or(c.Bridges[from], c.Bridges[""], from)
		if !slices.Contains(there, to) {
			return nil, fmt.Errorf("%s has no bridge %s that the token may use: give target_bridge, such as %s=BRIDGE. It has: %s", c.to.Name, to, from, cmp.Or(text.Some(there, 12), "none"))
		}
		mapping[from] = to
		p.Detail("Its NIC on %s goes to %s there, with its MAC and addresses.", from, to)
	}
	return mapping, nil
}

// vmKeys are the config keys that a token may set, by the privilege that they take. Any other is for root@pam itself.
var vmKeys = map[string]string{
	"VM.Config.CPU":     "cores cpu cpulimit cpuunits numa smp sockets vcpus",
	"VM.Config.Memory":  "memory balloon shares allow-ksm",
	"VM.Config.HWType":  "acpi hotplug kvm machine scsihw smbios tablet vga watchdog audio rng serial usb",
	"VM.Config.Options": "agent autostart bios description keyboard localtime migrate_downtime migrate_speed name onboot ostype protection reboot startdate startup tags tdf",
	"VM.Config.Disk":    "boot bootdisk vmstatestorage ide sata scsi virtio efidisk tpmstate unused",
	"VM.Config.Network": "net ipconfig cicustom cipassword citype ciuser ciupgrade nameserver searchdomain sshkeys",
	"VM.PowerMgmt":      "freeze",
	"VM.Allocate":       "digest meta parent vmgenid", // these are not set as options
}

// containerKeys are like vmKeys, but any other takes VM.Config.Options.
var containerKeys = map[string]string{
	"VM.Config.CPU": "cores cpulimit cpuunits", "VM.Config.Memory": "memory swap", "VM.Config.Disk": "rootfs mp unused", "VM.Config.Network": "net nameserver searchdomain hostname",
	"": "dev hookscript",
}

// privilegeFor returns what setting a key takes, or "" if only root@pam itself may.
func (g *guest) privilegeFor(key string) string {
	table := lo.Ternary(g.Kind == reader.VM, vmKeys, containerKeys)
	privilege, listed := lo.FindKeyBy(table, func(_, families string) bool { return slices.Contains(strings.Fields(families), reader.Family(key)) })
	switch value := g.config[key]; {
	case g.Kind == reader.VM:
		return lo.Ternary(reader.Family(key) == "serial" && value != "socket", "", privilege)
	case key == "features" && (g.config["unprivileged"] != "1" || !strings.HasPrefix(value, "nesting=") || strings.Contains(value, ",")):
		return ""
	}
	return lo.Ternary(listed, privilege, "VM.Config.Options")
}

func (c *crossing) checkDestination(ctx context.Context, p *plan.Builder, g *guest, vmid int64, storages, bridges map[string]string) error {
	own, config := fmt.Sprint("/vms/", vmid), maps.Clone(g.config)
	needs := []reader.Need{{Path: own, Privilege: "VM.Allocate", What: "a new guest"}}
	for _, key := range slices.Sorted(maps.Keys(config)) {
		privilege := g.privilegeFor(key)
		if privilege == "" {
			return fmt.Errorf("only root@pam itself may set its %s there, and no token: remove that first, and set it again afterwards", key)
		}
		needs = append(needs, reader.Need{Path: own, Privilege: privilege, What: key})
		if from := reader.Option(config[key], "bridge", false); reader.Family(key) == "net" {
			config[key] = strings.Replace(config[key], "bridge="+from, "bridge="+bridges[from], 1)
		} else if reader.Option(config[key], "media", false) == "cdrom" {
			needs = append(needs, reader.Need{Path: own, Privilege: "VM.Config.CDROM", What: key})
		}
	}
	if config["startup"] != "" || g.Kind == reader.Container && config["unprivileged"] != "1" {
		needs = append(needs, reader.Need{Path: "/", Privilege: "Sys.Modify", What: "a startup order or a privileged container"})
	}
	for _, to := range storages {
		needs = append(needs, reader.Need{Path: "/storage/" + to, Privilege: "Datastore.AllocateSpace", What: "its disks"})
	}
	if need, lacks := c.Far.Lacks(ctx, append(needs, c.Far.DeviceNeeds(ctx, config)...)...); lacks {
		return ops.Blocked("the token of %s lacks %s", c.Far.Cluster, need).Because(proxmoxapi.ErrPermissionDenied)
	}
	node := c.to.Resource
	if cores := int(lo.FromPtr(node.MaxCPU)); g.live() && cores > 0 && g.vcpus() > cores {
		return fmt.Errorf("it has %d vCPUs, and %s only %d", g.vcpus(), c.to.Name, cores)
	}
	if free := lo.FromPtr(node.MaxMem) - lo.FromPtr(node.Mem); node.MaxMem != nil && g.memory() > free {
		p.Caution("It may take %s of memory, and %s has %s free.", text.Bytes(g.memory()), c.to.Name, text.Bytes(free))
	}
	if g.live() && g.usesHostCPU() {
		p.Caution("It sees its node's own CPU, so it may crash if %s has another model.", c.to.Name)
	}
	return nil
}
