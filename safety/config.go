package safety

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// A configChange is a request that writes a guest's config.
type configChange struct {
	*assessment
	creating bool
	// present is nil for a guest that an earlier step of the plan creates.
	present func() (settings, error)
}

func newConfigChange(a *assessment) *configChange {
	c := &configChange{assessment: a, creating: a.is("POST guests")}
	c.present = sync.OnceValues(func() (settings, error) { return a.cluster.config(a.node, a.kind, a.vmid, nil) })
	return c
}

// rateConfig applies the config allowlist.
func (a *assessment) rateConfig() error {
	c := newConfigChange(a)
	switch a.route {
	case "POST guests", "PUT guest/config", "POST guest/config":
		return c.rateAll()
	case "PUT guest/unlink": // Proxmox takes any key here, not only disks
		return c.rateRemovals(a.params.list("idlist"))
	case "POST guest/clone":
		a.rateClone()
	}
	return nil
}

func (c *configChange) rateAll() error {
	for _, key := range slices.Sorted(maps.Keys(c.params)) {
		if err := c.admit(key, c.rateValue(key, c.params.text(key))); err != nil {
			return err
		}
	}
	c.rateEffects()
	if reverted := c.params.list("revert"); len(reverted) > 0 {
		c.raise(High, "it drops the pending change of %s, whoever made it", strings.Join(reverted, ", "))
	}
	// A restore takes the setting from its backup, and is high in any case.
	if c.creating && c.kind == "lxc" && !c.params.has("unprivileged") && !c.params.on("restore") &&
		c.cluster.majorVersion(pathOf("nodes", c.node, "version")) < 9 {
		c.raiseBeyondGuest("before Proxmox VE 9 a container is privileged unless unprivileged=1 is given")
	}
	return c.rateRemovals(c.params.list("delete"))
}

// admit turns a refusal into an error, unless the operator has allowed the key.
func (c *configChange) admit(key, refusal string) error {
	switch {
	case refusal == "":
		return nil
	case c.policy.allowsKey(key):
		c.raiseBeyondGuest("%s %s", key, refusal)
		return nil
	}
	return refuse("the config key %q %s. The server's operator can allow it with PROXMOX_MCP_ALLOW_CONFIG_KEYS%s", key, refusal, c.byHand(key))
}

var plainWord = lazy.Regexp(`^[\w.,:=/@+-]+$`)

// byHand gives the command with which an admin can write a key that the server may not.
func (c *configChange) byHand(key string) string {
	if c.kind == "" || c.vmid == 0 || !plainWord().MatchString(key) {
		return ""
	}
	where, value := fmt.Sprintf(". Or an admin can, as root on %s", c.node), MaskText(c.params.text(key))
	if c.creating {
		where += " once the guest exists"
	}
	if strings.HasPrefix(key, "lxc") {
		return fmt.Sprintf("%s, edit /etc/pve/lxc/%d.conf", where, c.vmid)
	}
	if !c.params.has(key) {
		key, value = "delete", key
	} else if !plainWord().MatchString(value) {
		value = "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
	}
	return fmt.Sprintf("%s, run: `%s set %d --%s %s`", where, map[string]string{"qemu": "qm", "lxc": "pct"}[c.kind], c.vmid, key, value)
}

const unreviewedKey = "is not among those that were reviewed as safe"

func (c *configChange) rateValue(key, value string) (refusal string) {
	if isPlainKey(c.kind, key) || slices.Contains(requestKeys, key) {
		return ""
	}
	if driveKey().MatchString(key) {
		return c.rateDrive(key, value)
	}
	if key == "smbios1" && c.creating && len(properties(value)) == 1 && strings.HasPrefix(value, "uuid=") && strings.Contains(url.Values(c.params).Encode(), "import-from") {
		c.raise(High, "it keeps the hardware UUID of the machine that it is imported from")
		return ""
	}
	if rule, ok := lookUpKey(keyRules, key); ok {
		return rule(c, key, value)
	}
	if refusal, ok := lookUpKey(refusedKeys, key); ok {
		return refusal
	}
	return unreviewedKey
}

func (c *configChange) rateRemovals(keys []string) error {
	for _, key := range keys {
		if err := c.admit(key, c.rateRemoval(key)); err != nil {
			return err
		}
	}
	return nil
}

// isNew reports whether an earlier step of the plan is to create the guest.
func (c *configChange) isNew() bool {
	config, err := c.present()
	return config == nil && err == nil
}

// defaults are the values that removing a key amounts to.
var defaults = map[string]string{"features": "", "serial[n]": "socket", "rng0": "", "cicustom": ""}

func (c *configChange) rateRemoval(key string) (refusal string) {
	switch value, hasDefault := lookUpKey(defaults, key); {
	case hasDefault:
		return c.rateValue(key, value)
	case slices.Contains([]string{"hostpci[n]", "usb[n]", "virtiofs[n]"}, familyOf(key)) && c.isNew(): // a restored copy gives up its original's devices
	case key == "lock":
		c.raiseBeyondGuest("it removes the guest's lock, which can ruin a running backup or migration")
	case key == "vmstate":
		c.raise(Destructive, "the memory of the suspended VM")
	case driveKey().MatchString(key):
		c.rateDriveRemoval(key)
	default:
		return c.rateValue(key, "0")
	}
	return ""
}

// slotOf resolves the alias cdrom.
func slotOf(key string) string {
	if key == "cdrom" {
		return "ide2"
	}
	return key
}

func (c *configChange) rateDriveRemoval(key string) {
	config, _ := c.present() // what cannot be read counts as a disk
	held, known := volumesIn(config)[slotOf(key)]
	what := key
	if known {
		what = fmt.Sprintf("%s (%s)", key, held)
	}
	switch {
	case strings.HasPrefix(key, "unused") || c.params.on("force") && (!known || held.isDisk()):
		c.raise(Destructive, "the disk %s and all data on it", what)
	case !known || held.isDisk():
		c.raise(High, "it detaches the disk %s", what)
	}
}

func (c *configChange) rateDrive(key, value string) (refusal string) {
	next, options := volumeOf(value), properties(value)
	if !next.isBlank() && next.onHost() {
		refusal = fmt.Sprintf("names %q, a path or device of the host and no volume on a storage", next)
	}
	for _, source := range options["import-from"] {
		if volume(source).onHost() {
			refusal = fmt.Sprintf("imports %q, a path of the host and no volume on a storage", source)
		}
		c.rateForeignVolume(key, volume(source))
	}
	if c.creating {
		c.rateForeignVolume(key, next)
		c.rateDriveOptions(key, nil, options, false)
		return refusal
	}

	config, err := c.present()
	held, occupied := volumesIn(config)[slotOf(key)]
	if held != next {
		c.rateForeignVolume(key, next)
	}
	if held == next {
		c.rateDriveOptions(key, properties(config.text(slotOf(key))), options, held.isDisk())
	} else {
		c.rateDriveOptions(key, nil, options, !next.isBlank() && next.isDisk())
	}
	switch asCD := key == "cdrom" || options.text("media") == "cdrom"; {
	case err != nil:
		c.raise(High, "it may replace a disk: the present %s could not be read", key)
	case occupied && held.isDisk() && (held != next || asCD):
		c.raise(High, "it replaces the disk %s (%s)", slotOf(key), held)
	}
	return refusal
}

func (c *configChange) rateForeignVolume(key string, v volume) {
	switch owner := v.owner(); {
	case v.isBlank() || v.onHost() || v.isMedium():
	case owner == 0:
		c.raiseBeyondGuest("%s takes %s, which something else may be using", key, v)
	case owner != c.vmid:
		c.raiseBeyondGuest("%s takes %s, which belongs to guest %d", key, v, owner)
	}
}

func (c *configChange) rateProtection(_, value string) string {
	if !c.creating && !isTrue(value) {
		c.raise(Destructive, "the guest's protection against removal")
	}
	return ""
}

func (c *configChange) rateTemplate(_, value string) string {
	if !isFalse(value) {
		c.raise(High, "it makes the guest a template, which cannot be started")
	} else if !c.creating {
		c.raise(High, "a template that runs again can ruin its linked clones")
	}
	return ""
}

func (c *configChange) rateMachine(_, _ string) string {
	if c.creating {
		return ""
	}
	return "changes the hardware under an installed system"
}

func (c *configChange) rateSerial(_, value string) string {
	if value == "socket" {
		return ""
	}
	return "gives the guest a port of the host (only socket passes)"
}

func (c *configChange) rateRandomSource(_, value string) string {
	p := properties(value)
	for _, source := range slices.Concat(p[""], p["source"]) {
		if source != "/dev/urandom" && source != "/dev/random" {
			return "gives the guest a device of the host (only /dev/urandom and /dev/random pass)"
		}
	}
	return ""
}

func (c *configChange) rateSnippets(_, value string) string {
	c.raiseBeyondGuest("cicustom chooses files on the host that cloud-init runs in the guest")
	for _, snippets := range properties(value) {
		if slices.ContainsFunc(snippets, func(s string) bool { return volume(s).onHost() }) {
			return "names a path of the host and no snippet on a storage"
		}
	}
	return ""
}

// rateSource judges the backup or the OS template that a guest is made from.
func (c *configChange) rateSource(key, value string) string {
	if volume(value).onHost() {
		return fmt.Sprintf("names %q, a path of the host and no volume on a storage", value)
	}
	c.rateForeignVolume(key, volume(value))
	return ""
}

func (c *configChange) rateFeatures(_, value string) string {
	if features := riskyFeatures(value); len(features) > 0 {
		c.raiseBeyondGuest("the container is less isolated from the host with %s", strings.Join(features, ", "))
	}
	return ""
}

func riskyFeatures(value string) []string {
	features := properties(value)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(features)), func(name string) bool {
		return name == "nesting" || !features.on(name)
	})
}

func (c *configChange) rateUnprivileged(_, value string) string {
	if !isTrue(value) {
		c.raiseBeyondGuest("root in a privileged container is root on the host")
	}
	return ""
}

func (c *configChange) rateInit(key, _ string) string {
	c.raise(High, "%s decides what the container runs as root", key)
	return ""
}

// rateClone looks at the config that the clone inherits.
func (a *assessment) rateClone() {
	config, err := a.cloneSource()
	if err != nil {
		a.raiseBeyondGuest("the clone may reach the host: the config that it inherits could not be read")
	}
	var inherited []string
	volumes := volumesIn(config)
	for _, key := range slices.Sorted(maps.Keys(config)) {
		held, isDrive := volumes[key]
		if isDrive && !held.isBlank() && held.onHost() ||
			slices.Contains([]string{"args", "hookscript", "ivshmem", "hostpci[n]", "dev[n]", "parallel[n]", "virtiofs[n]"}, familyOf(key)) ||
			slices.Contains([]string{"usb[n]", "serial[n]"}, familyOf(key)) && !staysInQEMU(config.text(key)) {
			inherited = append(inherited, key)
		}
	}
	if len(inherited) > 0 {
		a.raiseBeyondGuest("the clone reaches the host as its source does, through %s", strings.Join(inherited, ", "))
	}
	if a.kind == "lxc" && config != nil && !isTrue(config.text("unprivileged")) {
		a.raiseBeyondGuest("the clone is a privileged container, as its source is")
	}
}

// staysInQEMU reports whether a serial or USB port has no device of the host behind it.
func staysInQEMU(port string) bool {
	p := properties(port)
	target := p.text("") + p.text("host")
	return target == "socket" || target == "spice"
}

func (a *assessment) cloneSource() (settings, error) {
	var params url.Values
	if a.params.has("snapname") {
		params = url.Values{"snapshot": a.params["snapname"]}
	}
	return a.cluster.config(a.node, a.kind, a.vmid, params)
}
