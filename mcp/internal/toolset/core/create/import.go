package create

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// importWarnings word those of Proxmox. Each may name the key that it is about.
var importWarnings = map[string]string{
	"guest-is-running":          "It is still running on ESXi, so the copy may be inconsistent or fail: shut it down there first.",
	"efi-state-lost":            "Its EFI variables are not imported, so its boot entry may have to be made again.",
	"cdrom-image-ignored":       "The CD image in {key} is not imported.",
	"nvme-unsupported":          "Its NVMe disk {key} becomes a SCSI disk, for which it may need a driver.",
	"ovmf-with-lsi-unsupported": "UEFI cannot boot from its LSI controller, so it gets {value}, for which it may need a driver.",
	"serial-port-socket-only":   "Its serial port {key} becomes a socket.",
}

// importVM plans a VM from what Proxmox reads in an appliance or on ESXi.
func (c *creation) importVM(ctx context.Context, target reader.Storage, bridge proxmoxapi.NetworkInterface) error {
	storage, volume, _ := strings.Cut(c.source.volumes[c.guest.Node], ":")
	found, err := c.view.API.NodeStorageImportMetadataGet(ctx, c.guest.Node, storage, proxmoxapi.NodeStorageImportMetadataGetParams{Volume: volume})
	if err != nil {
		return fmt.Errorf("%s could not be read: %w", c.source, err)
	}
	vm := proxmoxapi.QemuPostParams{
		VMID: c.guest.VMID, Name: &c.Name, Pool: lo.EmptyableToPtr(c.Pool), Tags: lo.EmptyableToPtr(c.tags), CPU: &proxmoxapi.QemuCPU{CPUType: usualCPU},
		Extra: c.importedSettings(found.CreateArgs),
	}
	var size int64
	for key, disk := range found.Disks {
		drive := newDisk(target.ID, 0) + ",import-from=" + disk.VolID
		if disk.VolID == "" {
			drive = target.ID + ":1,efitype=4m"
		}
		size += lo.FromPtr(disk.Size)
		vm.Extra.Set(key, drive)
	}
	vm.Net = lo.MapEntries(found.Net, func(key string, nic proxmoxapi.ImportNet) (int, proxmoxapi.QemuNet) {
		slot, _ := strconv.Atoi(strings.TrimPrefix(key, "net"))
		return slot, proxmoxapi.QemuNet{Model: cmp.Or(nic.Model, "e1000"), MAC: nic.MACAddr, Bridge: bridge.Iface, Tag: lo.EmptyableToPtr(c.VLAN)}
	})
	if len(found.Net) > 1 {
		c.warn("All its %d NICs are plugged into %s, whatever networks they were on.", len(found.Net), bridge.Iface)
	}
	if target.Resource.MaxDisk != nil && size > target.Room() {
		c.warn("Its disks take up to %s, and %s has %s free.", text.Bytes(size), target.ID, text.Bytes(target.Room()))
	}
	if c.noAddress = "Its address is not known, since it has no guest agent yet."; c.source.form == esxiGuest {
		c.warn("It keeps its MAC addresses, so the source must stay off while it runs.")
	}
	for _, w := range found.Warnings {
		switch {
		case w.Type == "guest-is-running" && c.starts():
			return fmt.Errorf("%s is still running, and the copy would have its MAC addresses: shut it down there, or leave out start", c.source)
		case w.Type == "ova-needs-extracting":
			if vm.ImportWorkingStorage, err = c.workingStorage(storage); err != nil {
				return err
			}
		default:
			c.warn("%s", strings.NewReplacer("{key}", w.Key, "{value}", w.Value).Replace(cmp.Or(importWarnings[w.Type], "Proxmox warns: "+w.Type+" {key} {value}")))
		}
	}
	_, err = c.plan.Step("import %s", c.guest).QemuPost(ctx, c.guest.Node, vm)
	return err
}

// warn has a person read something first.
func (c *creation) warn(format string, args ...any) {
	c.plan.Warn(format, args...).Plan.AlwaysAsks = true
}

// importedSettings returns the source's hardware, with what the caller asked for in its place.
func (c *creation) importedSettings(config *proxmoxapi.QemuConfig) url.Values {
	settings := lo.OmitByKeys(lo.OmitByValues(reader.ValuesOf(lo.Must(json.Marshal(config))), []string{""}), []string{"name"})
	if c.Cores != 0 {
		settings["cores"], settings["sockets"] = fmt.Sprint(c.Cores), "1"
	}
	if c.memory != 0 {
		settings["memory"] = fmt.Sprint(c.memory)
	}
	if settings["bios"] == "ovmf" && settings["scsihw"] == "" { // UEFI cannot boot from the default controller
		settings["scsihw"] = lo.Ternary(strings.HasPrefix(settings["ostype"], "w"), "pvscsi", "virtio-scsi-single")
	}
	return lo.MapValues(settings, func(value, _ string) []string { return []string{value} })
}

// workingStorage is where an OVA's disks are unpacked: its own storage, or the roomiest that can hold them as files.
func (c *creation) workingStorage(own string) (*string, error) {
	storages, _ := c.resources.StoragesFor("images", c.guest.Node, "") // with none, the error below says it
	storages = lo.Filter(storages, func(s reader.Storage, _ int) bool {
		return slices.Contains([]string{"dir", "nfs", "cifs", "btrfs", "glusterfs"}, s.Resource.PluginType)
	})
	if len(storages) == 0 {
		return nil, fmt.Errorf("an OVA is unpacked on a directory, NFS or SMB storage with the content images, and %s has none: add that content to %s", c.guest.Node, own)
	}
	to := storages[max(0, slices.IndexFunc(storages, func(s reader.Storage) bool { return s.ID == own }))].ID
	c.plan.Detail("Its disks are unpacked on %s first, which needs room for them.", to)
	return &to, nil
}
