package reader

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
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

// Drives returns a config's disks, discs and mount points by their keys. A
// container's "volume" is an alias of a VM's "file", so one type reads both.
func (v Values) Drives() map[string]proxmoxapi.QemuDisk {
	drives := map[string]proxmoxapi.QemuDisk{}
	for key, value := range v {
		var drive proxmoxapi.QemuDisk
		if diskKey().MatchString(key) && drive.UnmarshalText([]byte(value)) == nil {
			drives[key] = drive
		}
	}
	return drives
}

// Disks returns the volumes in a guest's config, without CD drives and paths
// on the host.
func (v Values) Disks() []Disk {
	var disks []Disk
	drives := v.Drives()
	for _, key := range slices.Sorted(maps.Keys(drives)) {
		disk := drives[key]
		if disk.Media != "cdrom" && strings.Contains(disk.File, ":") && !strings.HasPrefix(disk.File, "/") {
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
