package create

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A route is how a clone comes to its node.
type route struct {
	node     string
	migrates bool   // Proxmox clones to another node only from and to shared storage
	storage  string // of its disks there; empty keeps the template's
	bridge   proxmoxapi.NetworkInterface
}

func (c *creation) clone(ctx context.Context) error {
	config, err := c.view.Config(ctx, c.source.template)
	if err != nil {
		return err
	}
	if config["lock"] != "" {
		return fmt.Errorf("%s is locked (%s). Try again when that has ended", c.source, config["lock"])
	}
	r, err := c.chooseRoute(ctx, config)
	if err != nil {
		return err
	}
	if c.Linked && (r.migrates || r.storage != "") {
		return fmt.Errorf("a linked clone stays on the storage of %s: leave out linked, or node and storage", c.source)
	}
	c.guest.Node = r.node
	if err := c.copyTemplate(ctx, r); err != nil {
		return err
	}

	disk, hasDisk := systemDisk(config)
	if c.guest.Kind == reader.Container {
		err = c.configureContainer(ctx, config, r)
	} else {
		err = c.configureVM(ctx, config, r, cmp.Or(r.storage, reader.StorageOf(disk.Volume)))
	}
	if err != nil || c.disk == 0 {
		return err
	}
	if !hasDisk {
		return fmt.Errorf("%s has no disk to grow: leave out disk", c.source)
	}
	has, _ := tool.Size(disk.Size).Bytes(1) // where it is unknown, Proxmox refuses to shrink
	return c.grow(ctx, disk.Key, has, c.disk)
}

// systemDisk returns the disk that the guest boots from.
func systemDisk(config reader.Values) (reader.Disk, bool) {
	disks := slices.DeleteFunc(config.Disks(), func(d reader.Disk) bool {
		return slices.Contains([]string{"efidisk", "tpmstate", "unused", "mp"}, strings.TrimRight(d.Key, "0123456789"))
	})
	order := strings.FieldsFunc(config["boot"], func(r rune) bool { return strings.ContainsRune("=;,", r) })
	for _, key := range append(order, config["bootdisk"]) {
		if i := slices.IndexFunc(disks, func(d reader.Disk) bool { return d.Key == key }); i >= 0 {
			return disks[i], true
		}
	}
	if len(disks) == 0 {
		return reader.Disk{}, false
	}
	return disks[0], true
}

// drives returns a VM's CD and cloud-init drives that hold a volume.
func drives(config reader.Values) (volumes []string) {
	for _, key := range slices.Sorted(maps.Keys(config)) {
		var drive proxmoxapi.QemuDisk
		onBus := slices.Contains([]string{"ide", "sata", "scsi"}, reader.Family(key))
		if onBus && drive.UnmarshalText([]byte(config[key])) == nil && drive.Media == "cdrom" && strings.Contains(drive.File, ":") {
			volumes = append(volumes, drive.File)
		}
	}
	return volumes
}

func isCloudInit(volume string) bool { return strings.Contains(volume, "cloudinit") }

// chooseRoute takes the emptiest node that the template reaches directly. It
// migrates only to a node that was asked for, or to spread several guests.
func (c *creation) chooseRoute(ctx context.Context, config reader.Values) (route, error) {
	var nic proxmoxapi.QemuNet
	_ = nic.UnmarshalText([]byte(config["net0"])) // only its bridge matters, which a container's names alike
	home := c.source.template.Node
	var obstacle error
	for _, node := range c.nodes(ctx) {
		r, err := c.routeTo(node, config)
		if c.Node != "" && node != c.Node || c.Node == "" && r.migrates && (c.Count < 2 || c.Linked) {
			continue
		}
		if err == nil && (config["net0"] != "" || c.Bridge != "") {
			r.bridge, err = c.bridgeOn(ctx, node, nic.Bridge)
		}
		if err == nil {
			return r, nil
		}
		if obstacle == nil || node == home {
			obstacle = err
		}
	}
	return route{}, cmp.Or(obstacle, fmt.Errorf("no node that is online can take a clone of %s", c.source))
}

func (c *creation) routeTo(node string, config reader.Values) (route, error) {
	r, away := route{node: node, storage: c.Storage}, node != c.source.template.Node
	volumes := drives(config)
	for _, disk := range config.Disks() {
		if !strings.HasPrefix(disk.Key, "unused") {
			volumes = append(volumes, disk.Volume)
		}
	}
	var lacking bool
	var localDisc string
	for _, volume := range volumes {
		s, _ := c.resources.StorageOn(node, reader.StorageOf(volume))
		r.migrates, lacking = r.migrates || away && (!s.Shared || !s.Available), lacking || away && !s.Available
		if away && !s.Shared && strings.Contains(volume, ":iso/") {
			localDisc = volume
		}
	}
	if localDisc != "" {
		return r, fmt.Errorf("%s has %s in its CD drive, which keeps a clone on %s: leave out node", c.source, localDisc, c.source.template.Node)
	}
	if c.Storage == "" && !lacking {
		return r, nil
	}
	storages, err := c.resources.StoragesFor(c.guest.Kind.DiskContent(), node, c.Storage)
	if err == nil {
		r.storage, r.migrates = storages[0].ID, r.migrates || away && !storages[0].Shared
	}
	return r, err
}

func (c *creation) copyTemplate(ctx context.Context, r route) (err error) {
	from, vmid, isContainer := c.source.template, c.guest.VMID, c.guest.Kind == reader.Container
	var target, storage *string
	if !r.migrates {
		storage = lo.EmptyableToPtr(r.storage)
		if r.node != from.Node {
			target = &r.node
		}
	}
	if step := c.plan.Step("clone %s as %s", from, c.guest); isContainer {
		_, err = step.LXCClonePost(ctx, from.Node, from.VMID, proxmoxapi.LXCClonePostParams{
			NewID: vmid, Hostname: &c.Name, Full: new(!c.Linked), Pool: lo.EmptyableToPtr(c.Pool), Storage: storage, Target: target,
		})
	} else {
		_, err = step.QemuClonePost(ctx, from.Node, from.VMID, proxmoxapi.QemuClonePostParams{
			NewID: vmid, Name: &c.Name, Full: new(!c.Linked), Pool: lo.EmptyableToPtr(c.Pool), Storage: storage, Target: target,
		})
	}
	if err != nil || !r.migrates {
		return err
	}
	c.plan.Detail("Proxmox clones to another node only on shared storage, so the clone is made on %s and moved before it starts.", from.Node)
	if step := c.plan.Step("move it to %s", r.node); isContainer {
		_, err = step.LXCMigratePost(ctx, from.Node, vmid, proxmoxapi.LXCMigratePostParams{Target: r.node, TargetStorage: lo.EmptyableToPtr(r.storage)})
	} else {
		_, err = step.QemuMigratePost(ctx, from.Node, vmid, proxmoxapi.QemuMigratePostParams{Target: r.node, TargetStorage: lo.EmptyableToPtr(r.storage)})
	}
	return err
}

// ownTags returns the clone's tags, unless those that it inherits will do. A
// template's tag "template" is untrue of it.
func (c *creation) ownTags() (set, unset *string) {
	inherited := c.source.template.Tags
	kept := slices.DeleteFunc(slices.Clone(inherited), func(tag string) bool { return strings.EqualFold(tag, "template") })
	switch {
	case c.tags != "":
		return &c.tags, nil
	case len(kept) == len(inherited):
		return nil, nil
	case len(kept) == 0:
		return nil, new("tags")
	}
	return new(strings.Join(kept, ";")), nil
}

func (c *creation) configureContainer(ctx context.Context, config reader.Values, r route) error {
	params := proxmoxapi.LXCConfigPutParams{Cores: lo.EmptyableToPtr(c.Cores), Memory: lo.EmptyableToPtr(c.memory)}
	params.Tags, params.Delete = c.ownTags()
	var nic proxmoxapi.LXCNet
	err := nic.UnmarshalText([]byte(config["net0"]))
	if err == nil && r.bridge.Iface == "" {
		r.bridge, err = c.bridgeOn(ctx, r.node, "")
	}
	if err != nil {
		return err
	}
	params.Net = c.containerNIC(nic, r.bridge)
	return c.plan.Step("configure it").LXCConfigPut(ctx, c.guest.Node, c.guest.VMID, params)
}

func (c *creation) configureVM(ctx context.Context, config reader.Values, r route, storage string) error {
	params := proxmoxapi.QemuConfigPostParams{Cores: lo.EmptyableToPtr(c.Cores), CIUser: lo.EmptyableToPtr(c.User), SSHKeys: lo.EmptyableToPtr(c.keys)}
	params.Tags, params.Delete = c.ownTags()
	if c.Cores != 0 && cmp.Or(config["sockets"], "1") != "1" { // cores are per socket
		params.Sockets = new(int64(1))
	}
	if c.memory != 0 {
		params.Memory = &proxmoxapi.QemuMemory{Current: &c.memory}
		if least, _ := tool.Size(config["balloon"]).Bytes(1); least > c.memory {
			params.Balloon = &c.memory
		}
	}
	var nic proxmoxapi.QemuNet
	var ip proxmoxapi.QemuIPConfig
	var agent proxmoxapi.QemuAgent
	err := cmp.Or(nic.UnmarshalText([]byte(config["net0"])), ip.UnmarshalText([]byte(config["ipconfig0"])), agent.UnmarshalText([]byte(config["agent"])))
	if err == nil && r.bridge.Iface == "" && (c.IP != "" || c.VLAN != 0) {
		r.bridge, err = c.bridgeOn(ctx, r.node, "")
	}
	if err != nil {
		return err
	}
	if r.bridge.Iface != nic.Bridge || c.VLAN != 0 {
		nic.Model, nic.MAC, nic.Bridge, nic.Tag = cmp.Or(nic.Model, "virtio"), "", r.bridge.Iface, cmp.Or(lo.EmptyableToPtr(c.VLAN), nic.Tag)
		params.Net = map[int]proxmoxapi.QemuNet{0: nic}
	}
	if !lo.FromPtr(agent.Enabled) {
		c.noAddress = "Its address is not known, since the template has no guest agent switched on."
	}

	hasCloudInit := slices.ContainsFunc(drives(config), isCloudInit)
	if hasCloudInit || c.needsCloudInit() {
		params.IPConfig = map[int]proxmoxapi.QemuIPConfig{0: c.addressing(ip, r.bridge, nic.Tag)}
	}
	if !hasCloudInit && c.needsCloudInit() {
		if err := c.addCloudInit(&params, config, storage); err != nil {
			return err
		}
	}
	if reflect.ValueOf(params).IsZero() {
		return nil
	}
	_, err = c.plan.Step("configure it").QemuConfigPost(ctx, c.guest.Node, c.guest.VMID, params)
	return err
}

func (c *creation) addCloudInit(params *proxmoxapi.QemuConfigPostParams, config reader.Values, storage string) error {
	if storage == "" {
		return fmt.Errorf("%s has no disk beside which to put a cloud-init drive: give storage", c.source)
	}
	c.plan.Note("The template had no cloud-init drive, so one was added. It takes effect only if the system has cloud-init.")
	// Cloud kernels often lack the driver for the IDE of a q35 machine.
	bus, slots, drives := "ide", []int{2, 0, 1, 3}, &params.IDE
	if config["scsi0"] != "" && (config["bios"] == "ovmf" || strings.Contains(config["machine"], "q35")) {
		bus, slots, drives = "scsi", []int{1, 2, 3, 4, 5, 6}, &params.SCSI
	}
	for _, slot := range slots {
		if config[fmt.Sprint(bus, slot)] == "" {
			*drives = map[int]proxmoxapi.QemuDisk{slot: cloudInitDrive(storage)}
			return nil
		}
	}
	return fmt.Errorf("%s has no free %s slot for a cloud-init drive: leave out user, ssh_keys and ip", c.source, bus)
}
