package diagnose

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/metrics"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

var (
	diskLimit = lazy.Regexp(`,((mbps|iops|bps)(_rd|_wr)?=([\d.]+))`)
	nicLimit  = lazy.Regexp(`,(rate=([\d.]+))`)
)

func (d *diagnosis) disks() {
	if d.config.Err != nil {
		d.missing("Config", d.config.Err)
	}
	var limits []string
	for _, disk := range d.config.Value.Disks() {
		for _, m := range diskLimit().FindAllStringSubmatch(d.config.Value[disk.Key], -1) {
			limits = append(limits, disk.Key+" "+m[1])
			if m[2] == "mbps" {
				read, written := d.rate(metrics.DiskRead), d.rate(metrics.DiskWrite)
				d.throttled(disk.Key+" "+m[1], m[4], map[string]float64{"": read + written, "_rd": read, "_wr": written}[m[3]])
			}
		}
	}
	d.traffic("Disk", metrics.DiskRead, metrics.DiskWrite, limits)
	for _, name := range slices.Sorted(maps.Keys(d.vitals.blocks)) {
		b := d.vitals.blocks[name]
		if failed := lo.FromPtr(b.FailedRdOperations) + lo.FromPtr(b.FailedWrOperations); failed > 0 && slices.ContainsFunc(d.config.Value.Disks(), func(disk reader.Disk) bool { return disk.Key == name }) {
			d.find(broken, "%d reads or writes of %s have failed since it started. Check its storage.", failed, name)
		}
	}
}

// bootOrder finds a VM that has disks and boots from none, which Proxmox shows as running all the same.
func (d *diagnosis) bootOrder() {
	config := d.config.Value
	_, order, isSet := strings.Cut(config["boot"], "order=")
	order, _, _ = strings.Cut(order, ",")
	devices := reader.ListItems(order)
	disks := lo.FilterMap(config.Disks(), func(disk reader.Disk, _ int) (string, bool) {
		return disk.Key, slices.Contains([]string{"ide", "sata", "scsi", "virtio"}, strings.TrimRight(disk.Key, "0123456789"))
	})
	drives := config.Drives()
	bootable := func(key string) bool {
		return strings.HasPrefix(key, "hostpci") || strings.HasPrefix(key, "usb") || drives[key].File != "" && drives[key].Media != "cdrom"
	}
	if !isSet || len(disks) == 0 || slices.ContainsFunc(devices, bootable) {
		return
	}
	if answers := d.vitals.executing() && d.filesystems.Err == nil; answers {
		d.find(contributing, "Its boot order (%s) has none of its disks, so it may not boot again. Unless it boots from the network or a CD, add %s with guest_update.", order, disks[0])
	} else {
		d.find(broken, "Its boot order (%s) has none of its disks, so it may sit in its firmware. Unless it boots from the network or a CD, add %s with guest_update.", order, disks[0])
	}
}

func (d *diagnosis) network() {
	var limits, unplugged []string
	nics := d.config.Value.NICs()
	for _, key := range nics {
		if strings.Contains(d.config.Value[key], "link_down=1") {
			unplugged = append(unplugged, key)
		}
		if m := nicLimit().FindStringSubmatch(d.config.Value[key]); m != nil {
			limits = append(limits, key+" "+m[1])
			d.throttled(key+" "+m[1], m[2], max(d.rate(metrics.NetIn), d.rate(metrics.NetOut)))
		}
	}
	d.traffic("Network", metrics.NetIn, metrics.NetOut, limits)
	if names := strings.Join(unplugged, ", "); len(unplugged) == len(nics) && len(nics) > 0 {
		d.find(broken, "It has no network: link_down is set on %s.", names)
	} else if names != "" {
		d.show("Disconnected (link_down): %s", names)
	}
}

func (d *diagnosis) rate(series string) float64 {
	rate, _ := d.history.Value.Lately(series)
	return rate
}

// throttled reports traffic that is at a limit. Proxmox sums the traffic of
// all devices, so any that is well above the limit went through another.
func (d *diagnosis) throttled(setting, megabytes string, rate float64) {
	limit, _ := strconv.ParseFloat(megabytes, 64)
	if limit *= 1 << 20; limit > 0 && rate >= busy*limit && rate <= 1.2*limit {
		d.find(strained, "The limit %s holds it back: it moves %s. Raise or remove the limit.", setting, metrics.Rate.Format(rate))
	}
}

func (d *diagnosis) traffic(title, in, out string, limits []string) {
	var parts []string
	for _, name := range []string{in, out} {
		if sum := d.history.Value.Of(name).Summary(); sum.Count > 0 {
			_, direction, _ := strings.Cut(name, " ")
			parts = append(parts, direction+" "+metrics.Rate.Format(sum.Mean)+" (max "+metrics.Rate.Format(sum.Max)+")")
		}
	}
	if len(limits) > 0 {
		parts = append(parts, "limited by "+text.Some(limits, 4))
	}
	d.show("%s: %s", title, cmp.Or(strings.Join(parts, ", "), "no figures"))
}

// imageTypes are file systems that are always full.
var imageTypes = []string{"squashfs", "iso9660", "udf", "cdfs", "erofs", "cramfs"}

func (d *diagnosis) space() {
	if d.filesystems.Err != nil {
		d.missing("File systems", d.filesystems.Err)
		if d.vitals.executing() && !errors.Is(d.filesystems.Err, proxmoxapi.ErrPermissionDenied) {
			d.show("Nothing inside it answers: guest_screen shows whether it is at a boot menu, an installer or a panic")
		}
		return
	}
	all := slices.DeleteFunc(d.filesystems.Value, func(fs proxmoxapi.AgentFilesystem) bool {
		return fs.UsedBytes == nil || lo.FromPtr(fs.TotalBytes) <= 0 || slices.Contains(imageTypes, strings.ToLower(fs.Type))
	})
	// Subvolumes and bind mounts list one device many times. Its shortest mount point stands for it.
	slices.SortStableFunc(all, func(a, b proxmoxapi.AgentFilesystem) int { return len(a.MountPoint) - len(b.MountPoint) })
	all = lo.UniqBy(all, func(fs proxmoxapi.AgentFilesystem) string {
		return fmt.Sprint(cmp.Or(fs.Name, fs.MountPoint), *fs.TotalBytes)
	})
	slices.SortStableFunc(all, func(a, b proxmoxapi.AgentFilesystem) int {
		return cmp.Compare(reader.Fraction(b.UsedBytes, b.TotalBytes), reader.Fraction(a.UsedBytes, a.TotalBytes))
	})
	const most = 3
	var figures []string
	for i, fs := range all {
		mount, usage := text.Shorten(fs.MountPoint, 60), text.Usage(*fs.UsedBytes, *fs.TotalBytes)
		figures = append(figures, mount+" "+usage)
		if r, how, ok := fullness(reader.Fraction(fs.UsedBytes, fs.TotalBytes)); ok && i < most {
			d.find(r, "Its file system %s is %s: %s. Free space, or grow the disk.", mount, how, usage)
		}
	}
	d.show("File systems: %s", cmp.Or(text.Some(figures, most), "unknown (no sizes are reported)"))
}

func fullness(used float64) (r rank, words string, notable bool) {
	if used >= 0.98 {
		return broken, "full", true
	}
	return contributing, "nearly full", used >= nearlyFull
}

func (d *diagnosis) storages() {
	var seen, figures []string
	for _, disk := range d.config.Value.Disks() {
		id := reader.StorageOf(disk.Volume)
		if strings.HasPrefix(disk.Key, "unused") || slices.Contains(seen, id) {
			continue
		}
		seen = append(seen, id)
		i := slices.IndexFunc(d.resources.Storages, func(s reader.Storage) bool { return s.ID == id && s.Node == d.host.Name })
		if i < 0 {
			figures, d.unchecked = append(figures, id+" is disabled here, or hidden (needs Datastore.Audit)"), append(d.unchecked, "storage "+id)
			continue
		}
		s := d.resources.Storages[i]
		if !s.Available {
			if d.host.Status == "online" { // or else nothing has been reported
				d.find(broken, "Its storage %s is not available on %s.", id, s.Node)
			}
			continue
		}
		usage := text.Usage(lo.FromPtr(s.Resource.Disk), lo.FromPtr(s.Resource.MaxDisk))
		figures = append(figures, id+" "+usage)
		// A volume on plain LVM has all its space already.
		if r, how, ok := fullness(reader.Fraction(s.Resource.Disk, s.Resource.MaxDisk)); ok && s.Resource.PluginType != "lvm" {
			d.find(r, "Its storage %s is %s: %s. Writes fail once no space is left.", id, how, usage)
		}
	}
	if len(figures) > 0 {
		d.show("Storage: %s", text.Some(figures, 4))
	}
}
