package safety

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// rateEffects rates what a change of plain keys does to the guest as it is now.
func (c *configChange) rateEffects() {
	if c.creating {
		return
	}
	before, err := c.present()
	if before == nil && err == nil {
		return // an earlier step of the plan makes it
	}
	after := c.applied(before)
	for _, key := range c.params.touchedBesides(requestKeys...) {
		was, now := before.text(key), after.text(key)
		switch family := familyOf(key); {
		case err == nil && was == now && key != "cipassword": // Proxmox hides the present password
		case slices.Contains([]string{"cipassword", "sshkeys", "ciuser"}, key):
			c.raise(High, "%s decides who can log in to the guest, with full rights", key)
		case key == "cmode" && now == "shell":
			c.raise(High, "the container's console then gives root without a login")
		case err != nil && (key == "description" || family == "net[n]" || allowances[key] != nil || isBootKey(key)):
			c.raise(High, "it may cut the guest off or overwrite %s: its present config could not be read", key)
		case key == "description":
			c.rateNotes("the guest's", was, now)
		case family == "net[n]":
			c.rateNIC(key, before, after)
		case allowances[key] != nil && allowances[key](after) < allowances[key](before) && c.starves(key):
			c.raise(High, "less %s can starve the running guest", key)
		}
	}
	if c.kind == "qemu" && err == nil {
		c.rateBoot(before, after)
	}
}

// applied returns the config as the request leaves it.
func (c *configChange) applied(before settings) settings {
	after := settings{}
	maps.Copy(after, before)
	for key, value := range c.params {
		after[slotOf(key)] = value
		if key == "cdrom" {
			after["ide2"] = []string{c.params.text(key) + ",media=cdrom"}
		}
	}
	for _, key := range c.params.list("delete") {
		delete(after, slotOf(key))
	}
	return after
}

// running takes a guest whose state cannot be read for running.
func (a *assessment) running(node, kind string, vmid int64) bool {
	status, err := a.cluster.object(pathOf("nodes", node, kind, strconv.FormatInt(vmid, 10), "status", "current"), nil)
	return err != nil || status.text("status") == "running"
}

func (c *configChange) runs() bool { return c.running(c.node, c.kind, c.vmid) }

// allowances give how much of a resource a config grants, by the key that sets it.
var allowances = map[string]func(settings) float64{
	"memory":   memoryOf,
	"swap":     func(s settings) float64 { return numberOr(s.text("swap"), 512) },
	"balloon":  func(s settings) float64 { return cmp.Or(numberOr(s.text("balloon"), 0), math.Inf(1)) },
	"shares":   func(s settings) float64 { return numberOr(s.text("shares"), 1000) },
	"cores":    func(s settings) float64 { return numberOr(s.text("cores"), math.Inf(1)) },
	"vcpus":    func(s settings) float64 { return numberOr(s.text("vcpus"), math.Inf(1)) },
	"cpulimit": func(s settings) float64 { return cmp.Or(numberOr(s.text("cpulimit"), 0), math.Inf(1)) },
	"cpuunits": func(s settings) float64 { return numberOr(s.text("cpuunits"), 100) },
}

func memoryOf(config settings) float64 {
	memory := properties(config.text("memory"))
	return numberOr(memory.text("")+memory.text("current"), 512)
}

func numberOr(text string, fallback float64) float64 {
	if number, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil {
		return number
	}
	return fallback
}

// starves reports whether less of a resource reaches the guest now. A VM's cores wait for its next start.
func (c *configChange) starves(key string) bool {
	return (c.kind == "lxc" || key != "cores") && c.runs()
}

func (c *configChange) rateNIC(key string, before, after settings) {
	was, now := nicOf(before.text(key)), nicOf(after.text(key))
	if was.on("firewall") && !now.on("firewall") && after.has(key) && c.hasFirewall() {
		c.raise(High, "the guest's firewall no longer filters %s", key)
	}
	if !before.has(key) {
		hasGateway := func(nic settings) bool { return nic.has("gw") || nic.has("gw6") }
		if hasGateway(now) && slices.ContainsFunc(slices.Collect(maps.Values(nicsIn(before))), hasGateway) && c.runs() {
			c.raise(High, "a second gateway can cut the running guest off")
		}
		return
	}
	if was.on("link_down") {
		return
	}
	if rate := func(nic settings) float64 { return numberOr(nic.text("rate"), math.Inf(1)) }; rate(now) > rate(was) {
		delete(was, "rate")
		delete(now, "rate")
	}
	if !maps.EqualFunc(was, now, slices.Equal) && c.runs() {
		c.raise(High, "changing %s can cut the running guest off its network", key)
	}
}

func (c *configChange) hasFirewall() bool {
	options, err := c.cluster.object(pathOf("nodes", c.node, c.kind, strconv.FormatInt(c.vmid, 10), "firewall", "options"), nil)
	return err != nil || options.on("enable")
}

var macAddress = lazy.Regexp(`^(?i)[0-9a-f]{2}(:[0-9a-f]{2}){5}$`)

// nicOf reads a NIC in one spelling: with model and macaddr, and without what is off or implied.
func nicOf(text string) settings {
	nic := settings{}
	for key, values := range properties(text) {
		switch value := strings.Join(values, ","); {
		case key == "":
			nic["model"] = values
		case macAddress().MatchString(value):
			if nic["macaddr"] = []string{strings.ToUpper(value)}; key != "macaddr" && key != "hwaddr" {
				nic["model"] = []string{key}
			}
		case key == "firewall" || key == "link_down":
			if !isFalse(value) {
				nic[key] = []string{"1"}
			}
		case key != "type" && (key != "rate" || numberOr(value, 1) != 0):
			nic[key] = values
		}
	}
	return nic
}

func nicsIn(config settings) map[string]settings {
	nics := map[string]settings{}
	for key := range config {
		if familyOf(key) == "net[n]" {
			nics[key] = nicOf(config.text(key))
		}
	}
	return nics
}
