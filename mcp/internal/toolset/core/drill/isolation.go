package drill

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// An ownCopy is the guest that a plan makes. Its notes tell it from any other with its VMID.
type ownCopy struct {
	reader.Guest
	Notes string
}

// harmless are the config keys that reach nothing beyond the guest. Any other is removed, or keeps the copy from starting.
var harmless = strings.Fields(`acpi agent allow-ksm arch audio autostart balloon bios boot bootdisk cipassword citype ciupgrade ciuser cmode console cores cpu cpulimit
	cpuunits debug description digest entrypoint env features freeze hostname hotplug ipconfig keyboard kvm localtime machine memory meta migrate_downtime migrate_speed
	name nameserver numa onboot ostype protection reboot scsihw searchdomain shares smbios smp sockets spice_enhancements sshkeys startdate startup swap tablet
	tags tdf template timezone tty unprivileged vcpus vga vmgenid vmstatestorage watchdog`)

// hazards returns the keys of a config through which a guest could reach out: those that a token can remove, and those that it cannot.
func hazards(config reader.Values) (removable, stays []string) {
	drives := config.Drives()
	for _, key := range slices.Sorted(maps.Keys(config)) {
		drive, isDrive := drives[key]
		switch family, value := reader.Family(key), config[key]; {
		case slices.Contains(harmless, family), family == "serial" && value == "socket", family == "rng" && !strings.Contains(value, "hwrng"):
		case isDrive && (drive.Media != "cdrom" || drive.File == "none" || strings.Contains(drive.File, "cloudinit")): // a restore makes these anew, or drops them
		case key == "lxc": // a restore drops a token's raw lines, and the copy is read back for root's
		case family == "net", family == "virtiofs", family == "rng", key == "cicustom", isDrive && reader.OnStorage(drive.File),
			(family == "hostpci" || family == "usb") && (strings.Contains(value, "mapping=") || strings.Contains(value, "spice")):
			removable = append(removable, key)
		default:
			stays = append(stays, key)
		}
	}
	return removable, stays
}

// restore makes the copy with its links down, so that it is harmless even if the plan gets no further.
func (d *drill) restore(ctx context.Context, p *plan.Builder) (err error) {
	g, step, off := d.copy, p.Step("restore %s as %s", d.backup.Volume, d.copy), new(false)
	nics := url.Values{}
	for _, key := range d.saved.NICs() {
		nics.Set(key, lo.Ternary(g.Kind == reader.VM, "virtio", "name=eth"+key[len("net"):])+strings.Join(plug().FindAllString(d.saved[key], 2), "")+",link_down=1")
	}
	if g.Kind == reader.VM {
		_, err = step.QemuPost(ctx, g.Node, proxmoxapi.QemuPostParams{
			VMID: g.VMID, Archive: &d.backup.Volume, Storage: &d.storage, Unique: new(true), Name: &g.Name, Description: &g.Notes, Tags: new(copyTag), Onboot: off, Protection: off, Extra: nics,
		})
		return err
	}
	// With unique, Proxmox would discard these NICs. A rootfs of the request takes the place of the saved mount points, and gets their data.
	var root *proxmoxapi.LXCMountPoint
	if slices.ContainsFunc(lo.Values(d.saved.Drives()), func(mount proxmoxapi.QemuDisk) bool { return !reader.OnStorage(mount.File) }) {
		root = &proxmoxapi.LXCMountPoint{Volume: fmt.Sprint(d.storage, ":", max((d.size()+tool.GiB-1)/tool.GiB, 1))}
	}
	_, err = step.LXCPost(ctx, g.Node, proxmoxapi.LXCPostParams{
		VMID: g.VMID, OSTemplate: d.backup.Volume, Restore: new(true), Storage: &d.storage, RootFS: root, Hostname: &g.Name, Description: &g.Notes, Tags: new(copyTag), Onboot: off, Protection: off, Extra: nics,
	})
	return err
}

// plug finds the parts of a NIC that the privilege to use its network goes by.
var plug = lazy.Regexp(`,(bridge|tag)=[^,]+`)

const copyTag = "backup-test"

// isolate removes the NICs too, since Proxmox takes a link down only once the VM runs.
func (d *drill) isolate(ctx context.Context, p *plan.Builder) error {
	removable, _ := hazards(d.saved)
	if len(removable) == 0 {
		return nil
	}
	p.Check(isOwn(d.copy), "%s is the plan's own copy", d.copy)
	g, step, keys := d.copy, p.Step("take its network and devices from %s", d.copy), new(strings.Join(removable, ","))
	if g.Kind == reader.Container {
		return step.LXCConfigPut(ctx, g.Node, g.VMID, proxmoxapi.LXCConfigPutParams{Delete: keys})
	}
	return step.QemuConfigPut(ctx, g.Node, g.VMID, proxmoxapi.QemuConfigPutParams{Delete: keys})
}

func (c ownCopy) config(ctx context.Context, v *reader.View) (reader.Values, error) {
	config, err := v.CurrentConfig(ctx, c.Guest)
	if err == nil && strings.TrimSpace(config["description"]) != c.Notes {
		err = fmt.Errorf("%d is not the copy that the plan made, so it was left alone", c.VMID)
	}
	return config, err
}

var isOwn = ops.Condition("own-copy", func(ctx context.Context, v *reader.View, c ownCopy, _ *plan.Result) (bool, error) {
	_, err := c.config(ctx, v)
	return err == nil, err
})

// isIsolated goes by the config that Proxmox really wrote.
var isIsolated = ops.Condition("copy-isolated", func(ctx context.Context, v *reader.View, c ownCopy, _ *plan.Result) (bool, error) {
	config, err := c.config(ctx, v)
	if err != nil {
		return false, err
	}
	removable, left := hazards(config)
	own := regexp.MustCompile(fmt.Sprintf(`[:/](vm|subvol)-%d-[^/]*$`, c.VMID))
	for key, drive := range config.Drives() {
		if drive.File != "none" && !own.MatchString(drive.File) {
			left = append(left, key)
		}
	}
	if left = lo.Union(removable, left, config.RawLXC()); len(left) > 0 {
		return false, fmt.Errorf("the copy still has %s, so it was not started", text.Some(left, 6))
	}
	return true, nil
})

const bootedPhrase = "the copy has booted"

// hasBooted takes a container's word for it once it has run for a moment, since one whose init fails stops at once.
var hasBooted = ops.Condition("copy-booted", func(ctx context.Context, v *reader.View, g reader.Guest, _ *plan.Result) (bool, error) {
	switch status, err := v.Status(ctx, g); {
	case err != nil:
		return false, ops.NotYet("the copy's state is %s", reader.Unread(err))
	case status.State != reader.Running:
		return false, fmt.Errorf("the copy was started, and is %s", status.Words())
	case g.Kind == reader.Container && lo.FromPtr(status.Uptime) < 3:
		return false, ops.NotYet("it has only just started")
	case g.Kind == reader.Container:
		return true, nil
	}
	if _, err := v.API.QemuAgentInfoGet(ctx, g.Node, g.VMID); err != nil {
		return false, ops.NotYet("its guest agent has not answered")
	}
	return true, nil
})
