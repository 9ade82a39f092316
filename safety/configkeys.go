package safety

import (
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// Keys are written as in the API description, where net[n] is net0, net1 and so on.

// plainKeys pass with any value.
var plainKeys = map[string][]string{
	"qemu": strings.Fields(`
		name description tags ostype onboot autostart startup startdate reboot freeze
		cores sockets smp vcpus cpu cpulimit cpuunits kvm numa numa[n] memory balloon shares allow-ksm
		boot bootdisk bios acpi scsihw hotplug localtime tdf watchdog vmstatestorage migrate_downtime migrate_speed
		vga audio0 keyboard tablet agent net[n]
		citype ciuser cipassword ciupgrade sshkeys ipconfig[n] nameserver searchdomain`),
	"lxc": strings.Fields(`
		hostname description tags ostype arch onboot startup timezone debug
		cores cpulimit cpuunits memory swap cmode console tty net[n] nameserver searchdomain`),
}

// requestKeys steer the request and are no part of the config. Those that
// raise the level do so elsewhere.
var requestKeys = strings.Fields(`
	node vmid digest delete revert force skiplock background_delay import-working-storage
	pool start storage unique bwlimit ha-managed restore live-restore ignore-unpack-errors password ssh-public-keys`)

// refusedKeys say why, whatever the value.
var refusedKeys = map[string]string{
	"args":        "passes any arguments to QEMU, which runs as root",
	"hookscript":  "runs a script on the host as root",
	"hostpci[n]":  "gives the guest a PCI device of the host",
	"usb[n]":      "gives the guest a USB device",
	"dev[n]":      "gives the guest a device of the host",
	"parallel[n]": "gives the guest a port of the host",
	"virtiofs[n]": "gives the guest a directory of the host",
	"ivshmem":     "shares memory with the host and other guests",

	"affinity":           "claims cores of the host",
	"hugepages":          "claims memory of the host",
	"keephugepages":      "claims memory of the host",
	"spice_enhancements": "shares a viewer's folders with the guest",

	"smbios1":               "changes the identity of the guest's hardware",
	"vmgenid":               "changes the identity of the guest's hardware",
	"arch":                  "changes which emulator the host runs",
	"amd-sev":               "changes how the host encrypts the guest's memory",
	"intel-tdx":             "changes how the host encrypts the guest's memory",
	"lock":                  "is for Proxmox's own tasks",
	"running-nets-host-mtu": "is for Proxmox's own tasks",
}

// A keyRule judges the values of one key. It returns why a value is refused,
// or nothing.
type keyRule func(c *configChange, key, value string) (refusal string)

var keyRules = map[string]keyRule{
	"protection":   (*configChange).rateProtection,
	"template":     (*configChange).rateTemplate,
	"machine":      (*configChange).rateMachine,
	"serial[n]":    (*configChange).rateSerial,
	"rng0":         (*configChange).rateRandomSource,
	"cicustom":     (*configChange).rateSnippets,
	"archive":      (*configChange).rateSource,
	"ostemplate":   (*configChange).rateSource,
	"features":     (*configChange).rateFeatures,
	"unprivileged": (*configChange).rateUnprivileged,
	"entrypoint":   (*configChange).rateInit,
	"env":          (*configChange).rateInit,
}

var driveKey = lazy.Regexp(`^((ide|sata|scsi|virtio|unused|mp)\d+|efidisk0|tpmstate0|rootfs|cdrom)$`)

// familyOf returns net[n] for net0, and any other key as it is.
func familyOf(key string) string {
	if stem := strings.TrimRight(key, "0123456789"); stem != key {
		return stem + "[n]"
	}
	return key
}

func lookUpKey[T any](table map[string]T, key string) (T, bool) {
	if entry, ok := table[key]; ok {
		return entry, true
	}
	entry, ok := table[familyOf(key)]
	return entry, ok
}

func isPlainKey(kind, key string) bool {
	return slices.Contains(plainKeys[kind], key) || slices.Contains(plainKeys[kind], familyOf(key))
}

// allowsKey takes hostpci0 for that key, and hostpci, hostpciN or hostpci[n]
// for all of its family.
func (p Policy) allowsKey(key string) bool {
	spellings := []string{key}
	if stem, numbered := strings.CutSuffix(familyOf(key), "[n]"); numbered {
		spellings = append(spellings, stem, stem+"n", stem+"[n]")
	}
	return slices.ContainsFunc(p.AllowConfigKeys, func(allowed string) bool {
		return slices.Contains(spellings, strings.ToLower(strings.TrimSpace(allowed)))
	})
}

// IsReviewedKey reports whether a key of a guest's config, such as net[n], has its place
// in these tables. The kind is qemu or lxc. A key that has none is refused.
func IsReviewedKey(kind, key string) bool {
	key = strings.Replace(key, "[n]", "0", 1)
	_, ruled := lookUpKey(keyRules, key)
	_, refused := lookUpKey(refusedKeys, key)
	return ruled || refused || isPlainKey(kind, key) || slices.Contains(requestKeys, key) || driveKey().MatchString(key)
}
