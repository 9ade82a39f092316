package reader

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/tidwall/gjson"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// SavedConfig returns the config in a backup, without its notes, snapshots and pending changes.
func (f *Facts) SavedConfig(ctx context.Context, node, volume string) (Values, error) {
	saved, err := f.API.NodeVzdumpExtractConfigGet(ctx, node, proxmoxapi.NodeVzdumpExtractConfigGetParams{Volume: volume})
	return parseSaved(saved), err
}

// parseSaved gathers a container's raw lines under the key lxc, as the API does.
func parseSaved(saved string) Values {
	config := Values{}
	var raw [][2]string
	for line := range strings.Lines(saved) {
		if strings.HasPrefix(line, "[") {
			break
		}
		at := strings.IndexAny(line, ":=")
		if at < 1 || strings.HasPrefix(line, "#") || strings.HasPrefix(line, "unused") {
			continue
		}
		if key, value := strings.TrimSpace(line[:at]), strings.TrimSpace(line[at+1:]); strings.HasPrefix(key, "lxc.") {
			raw = append(raw, [2]string{key, value})
		} else {
			config[key] = value
		}
	}
	if len(raw) > 0 {
		config["lxc"] = string(lo.Must(json.Marshal(raw)))
	}
	return config
}

// RawLXC returns the names of a container's raw lxc.* lines, which only root can write.
func (v Values) RawLXC() []string {
	return lo.Uniq(lo.Map(gjson.Get(v["lxc"], "#.0").Array(), func(key gjson.Result, _ int) string { return key.String() }))
}

// Saves reports whether a backup of this config holds the data of a disk or
// mount point. A VM's disk is in unless it says otherwise, and a mount point is out.
func (v Values) Saves(key string) bool {
	drive, exists := v.drive(key)
	isMount := strings.HasPrefix(key, "mp")
	switch {
	case !exists || drive.Media == "cdrom" || strings.HasPrefix(key, "unused") || isMount && !OnStorage(drive.File):
		return false
	case key == "rootfs":
		return true
	}
	return lo.FromPtrOr(drive.Backup, !isMount)
}

// DriveName names a disk by its key, and a mount point also by its place in the container.
func (v Values) DriveName(key string) string {
	var mount proxmoxapi.LXCMountPoint
	switch {
	case !strings.HasPrefix(key, "mp") || mount.UnmarshalText([]byte(v[key])) != nil:
		return key
	case !OnStorage(mount.Volume):
		return fmt.Sprintf("%s (bind mount of %s)", key, mount.Volume)
	}
	return fmt.Sprintf("%s (%s)", key, mount.MP)
}

// LeftOutOf names what a guest of this config would not get back from a backup of the saved one.
func (v Values) LeftOutOf(saved Values) (names []string) {
	drives := v.Drives()
	for _, key := range slices.Sorted(maps.Keys(drives)) {
		if drive := drives[key]; drive.Media != "cdrom" && !strings.Contains(drive.File, "cloudinit") && !saved.Saves(key) {
			names = append(names, v.DriveName(key))
		}
	}
	if raw := v.RawLXC(); len(raw) > 0 {
		names = append(names, text.Some(raw, 3)+" (raw lines, which only root restores)")
	}
	return names
}

// SameGuest reports whether two configs are of one guest. A VMID does not tell:
// clusters share a backup server, and VMIDs are used again. A UUID or a MAC
// address does, also after a renaming. Without those the name decides.
func (v Values) SameGuest(other Values) bool {
	marks := func(config Values) []string {
		return append(config.MACs(), uuidPattern().FindAllString(strings.ToLower(config["smbios1"]), 1)...)
	}
	if own, others := marks(v), marks(other); len(own) > 0 && len(others) > 0 {
		return lo.Some(own, others)
	}
	return v.GuestName() == "" || other.GuestName() == "" || strings.EqualFold(v.GuestName(), other.GuestName())
}
