package safety

import (
	"cmp"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// plainDriveOptions pass with any value. An option that is in neither table has not been reviewed.
var plainDriveOptions = append(strings.Fields(`file volume size format media import-from discard ssd iothread aio detect_zeroes queues
	serial wwn model vendor product cyls heads secs trans efitype pre-enrolled-keys ms-cert version acl quota keepattrs mountoptions mp`), "")

// riskyDriveOptions say what an option does to a disk that holds data, when it gets a value that fires.
var riskyDriveOptions = map[string]struct {
	fires  func(value string) bool
	effect string
}{
	"backup":    {isFalse, "leaves it out of backups"},
	"replicate": {isFalse, "leaves it out of replication"},
	"ro":        {isTrue, "keeps the guest from writing to it"},
	"snapshot":  {isTrue, "throws away what the guest writes to it"},
	"shared":    {isTrue, "leaves it behind in a migration"},
	"scsiblock": {isTrue, "passes the guest's commands to the host's device"},
	"cache":     {func(mode string) bool { return mode == "unsafe" }, "loses its data in a crash"},
	"werror":    {func(action string) bool { return action == "ignore" }, "hides failed writes from the guest"},
	"rerror":    {func(action string) bool { return action == "ignore" }, "hides failed reads from the guest"},
}

var systemFolder = lazy.Regexp(`^/((etc|usr|bin|sbin|lib\w*|boot|run|var/lib)(/.*)?|var|root|home|opt)?$`)

// rateDriveOptions compares a drive's options with those that it has, which are none for a new one.
func (c *configChange) rateDriveOptions(key string, was, now settings, holdsData bool) {
	if familyOf(key) == "mp[n]" && holdsData && was.on("backup") && !now.has("backup") {
		now["backup"] = []string{"0"} // the default of a mount point
	}
	for _, option := range slices.Sorted(maps.Keys(now)) {
		value := now.text(option)
		switch risky, known := riskyDriveOptions[option]; {
		case value == was.text(option):
		case option == "mp" && !c.creating && systemFolder().MatchString(path.Clean("/"+value)) && c.runs():
			c.raise(High, "%s hides what the running container has in %s", key, value)
		case option == "idmap":
			c.raiseBeyondGuest("idmap on %s lets the container own files as users of the host", key)
		case strings.Contains(option, "bps") || strings.HasPrefix(option, "iops"):
			if limit := numberOr(value, 0); holdsData && limit > 0 && limit < cmp.Or(numberOr(was.text(option), 0), math.Inf(1)) && c.runs() {
				c.raise(High, "a limit on %s can starve the running guest", key)
			}
		case known:
			if holdsData && risky.fires(value) {
				c.raise(High, "%s=%s on %s %s", option, value, key, risky.effect)
			}
		case !slices.Contains(plainDriveOptions, option):
			c.raiseBeyondGuest("the option %s of %s has not been reviewed", option, key)
		}
	}
}
