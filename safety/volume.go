package safety

import (
	"slices"
	"strings"
	"unicode"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// A volume is what a drive or a mount point holds: storage:name, a size to
// allocate, a path on the host, or a word such as none.
type volume string

var (
	storageVolume = lazy.Regexp(`^(?i)[a-z][a-z0-9._-]*[a-z0-9]:[^/]`)
	newVolume     = lazy.Regexp(`^([^/:\s]+:)?\d+(\.\d+)?$`)
	cloudInit     = lazy.Regexp(`(^|[:/])(vm-\d+-)?cloudinit(\.(raw|qcow2|vmdk))?$`)

	// ownerPatterns capture the VMID that each kind of storage reads from a
	// name. A linked clone's name holds its template's first.
	ownerPatterns = []lazy.Pattern{
		lazy.Regexp(`^(?:\d+/\S+/)?(\d+)/\S+$`),
		lazy.Regexp(`^(?:base(?:vol)?-\d+-\S+/)?(?:vm|base|subvol|basevol)?-(\d+)-`),
		lazy.Regexp(`^backup/vzdump-(?:qemu|lxc|openvz)-(\d+)-`),
		lazy.Regexp(`^backup/(?:vm|ct)/(\d+)/`),
	}
)

// volumeOf returns what a drive holds. With two volumes, which Proxmox refuses,
// the result is one that no rule lets pass.
func volumeOf(drive string) volume {
	p := properties(drive)
	volumes := slices.Concat(p[""], p["file"], p["volume"])
	if len(volumes) > 1 {
		return volume("/" + strings.Join(volumes, ","))
	}
	return volume(strings.Join(volumes, ""))
}

func (v volume) storage() string {
	storage, _, _ := strings.Cut(string(v), ":")
	return storage
}

func (v volume) name() string {
	_, name, _ := strings.Cut(string(v), ":")
	return name
}

// onHost reports whether v is anything but a name within a storage.
func (v volume) onHost() bool {
	return !storageVolume().MatchString(string(v)) || hasDotSegment(string(v)) || strings.ContainsFunc(string(v), unicode.IsControl)
}

// isBlank reports whether v brings no data with it.
func (v volume) isBlank() bool {
	return v == "none" || v == "cloudinit" || newVolume().MatchString(string(v)) || !v.onHost() && v.name() == "cloudinit"
}

// isMedium reports whether v is a file that no guest owns or writes, such as an ISO.
func (v volume) isMedium() bool {
	folder, _, found := strings.Cut(v.name(), "/")
	return found && slices.Contains([]string{"iso", "vztmpl", "import", "snippets"}, folder)
}

func (v volume) isBackup() bool { return strings.HasPrefix(v.name(), "backup/") }

// isDisk reports whether a guest loses data of its own when v is taken away.
func (v volume) isDisk() bool {
	return v != "none" && v != "cdrom" && !v.isMedium() && !cloudInit().MatchString(string(v))
}

// owner returns 0 where the name does not tell.
func (v volume) owner() int64 {
	for _, pattern := range ownerPatterns {
		if match := pattern().FindStringSubmatch(v.name()); match != nil {
			return parseVMID(match[1])
		}
	}
	return 0
}

// volumesIn returns what a guest's config holds, by key.
func volumesIn(config settings) map[string]volume {
	volumes := map[string]volume{}
	for key := range config {
		if driveKey().MatchString(key) || key == "vmstate" {
			volumes[key] = volumeOf(config.text(key))
		}
	}
	return volumes
}
