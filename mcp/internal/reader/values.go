package reader

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
	"github.com/tidwall/gjson"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// Values is an object as text by Proxmox's own keys, for showing and comparing
// it whatever its type. A nested value is its JSON.
type Values map[string]string

// ValuesOf flattens a JSON object. Anything else gives no values.
func ValuesOf(object json.RawMessage) Values {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(object, &members)
	values := make(Values, len(members))
	for key, member := range members {
		var s string
		if json.Unmarshal(member, &s) != nil {
			s = string(member)
		}
		values[key] = s
	}
	return values
}

// GuestName returns the name in a guest's config.
func (v Values) GuestName() string { return cmp.Or(v["name"], v["hostname"]) }

// A Disk is a volume that a guest owns.
type Disk struct {
	Key    string // such as scsi0
	Volume string
	Size   string // empty where the config does not say
}

func (d Disk) String() string {
	if d.Size == "" {
		return d.Volume
	}
	return d.Volume + ", " + d.Size
}

var diskKey = lazy.Regexp(`^((ide|sata|scsi|virtio|efidisk|tpmstate|mp|unused)\d+|rootfs)$`)

// Drives returns a config's disks, discs and mount points by their keys.
func (v Values) Drives() map[string]proxmoxapi.QemuDisk {
	drives := map[string]proxmoxapi.QemuDisk{}
	for key := range v {
		if drive, ok := v.drive(key); ok {
			drives[key] = drive
		}
	}
	return drives
}

// drive reads both kinds as one type, since a container's "volume" is an alias of a VM's "file".
func (v Values) drive(key string) (drive proxmoxapi.QemuDisk, ok bool) {
	ok = v[key] != "" && diskKey().MatchString(key) && drive.UnmarshalText([]byte(v[key])) == nil
	return drive, ok
}

// OnStorage tells a volume ID from a path on the host.
func OnStorage(volume string) bool {
	return strings.Contains(volume, ":") && !strings.HasPrefix(volume, "/")
}

// StorageOf returns the storage in a volume ID.
func StorageOf(volume string) string {
	storage, _, _ := strings.Cut(volume, ":")
	return storage
}

// SizeOf reads a size in a config, such as 8G. It is 0 where there is none.
func SizeOf(size string) int64 {
	digits := strings.TrimRight(size, "KMGT")
	n, _ := strconv.ParseFloat(digits, 64)
	if digits != size {
		n *= float64(int64(1024) << (10 * strings.IndexByte("KMGT", size[len(size)-1])))
	}
	return int64(n)
}

// Disks returns the volumes in a guest's config, without CD drives and paths
// on the host.
func (v Values) Disks() []Disk {
	var disks []Disk
	drives := v.Drives()
	for _, key := range slices.Sorted(maps.Keys(drives)) {
		disk := drives[key]
		if disk.Media != "cdrom" && OnStorage(disk.File) {
			disks = append(disks, Disk{Key: key, Volume: disk.File, Size: disk.Size})
		}
	}
	return disks
}

// volatile are the members that move by themselves.
var volatile = []string{"time", "localtime", "uptime", "used", "checktime"}

// Differences returns the keys in which two readings of an object differ, but for the digest.
func (v Values) Differences(now Values) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(lo.Assign(v, now))), func(key string) bool {
		unstored := safety.IsFreeFormKey(key) && v[key] == safety.Mask && now[key] != ""
		return key == "digest" || unstored || slices.Contains(volatile, key) || unordered(key, v[key]) == unordered(key, now[key])
	})
}

// unordered is equal for two readings of an unchanged value. Proxmox gives
// lists in any order, and a pool's members with their live figures.
func unordered(key, value string) string {
	items := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(`,[]{}`, r) })
	if key == "members" && gjson.Valid(value) {
		items = strings.Split(strings.Trim(gjson.Get(value, "#.id").Raw, "[]"), ",")
	}
	slices.Sort(items)
	return strings.Join(items, ",")
}

// ListItems splits a list in any of the ways in which Proxmox writes one.
func ListItems(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(`,; []"`, r) })
}

// Option reads one key of a property string. The first value may go without its name.
func Option(value, key string, isDefault bool) string {
	for part := range strings.SplitSeq(value, ",") {
		if name, rest, named := strings.Cut(part, "="); named && name == key {
			return rest
		} else if !named && isDefault {
			return part
		}
	}
	return ""
}

// Family returns a config key without its number.
func Family(key string) string { return strings.TrimRight(key, "0123456789") }

// IsHostDevice reports whether a setting names a device of one node, and not a mapping.
func IsHostDevice(key, value string) bool {
	family, host := Family(key), Option(value, "host", true)
	return family == "dev" || (family == "usb" || family == "hostpci") && host != "" && !strings.EqualFold(host, "spice")
}
