package safety

import (
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// An AddressBook is [Facts] that knows which addresses are in use. Without one, no start is checked for a clash.
type AddressBook interface {
	// Claim notes that a guest is about to use the [Addresses]. If another
	// has one of them already, it returns that address and that guest.
	Claim(ctx context.Context, vmid int64, addresses []string) (taken string, holder Guest, err error)
}

// Addresses returns the fixed IP and MAC addresses of a guest's connected NICs, each with its network.
func Addresses(config map[string]string) []string {
	values := settings{}
	for key, value := range config {
		values[key] = []string{value}
	}
	return addressesIn(values)
}

func addressesIn(config settings) (addresses []string) {
	for key, nic := range nicsIn(config) {
		if nic.on("link_down") {
			continue
		}
		network := strings.TrimSuffix(" on "+nic.text("bridge")+"."+nic.text("tag"), ".")
		if nic.has("macaddr") {
			addresses = append(addresses, "MAC "+nic.text("macaddr")+network)
		}
		cloudInit := properties(config.text("ipconfig" + key[len("net"):]))
		for _, text := range slices.Concat(nic["ip"], nic["ip6"], cloudInit["ip"], cloudInit["ip6"]) {
			if prefix, err := netip.ParsePrefix(text); err == nil {
				addresses = append(addresses, "IP "+prefix.Addr().String()+network)
			}
		}
	}
	slices.Sort(addresses)
	return addresses
}

// rateClash rates putting a guest on the network under the address of one that runs, which cuts that one off.
func (a *assessment) rateClash() error {
	book, ok := a.cluster.facts.(AddressBook)
	if !ok {
		return nil
	}
	claim := func(vmid int64, addresses []string, err error) {
		taken, holder := "", Guest{}
		if err == nil && len(addresses) > 0 {
			taken, holder, err = book.Claim(a.cluster.ctx, vmid, addresses)
		}
		switch {
		case err != nil:
			a.raiseClash("a running guest may have an address of guest %d: not every config could be read", vmid)
		case taken != "":
			a.raiseClash("guest %d has the %s, and so can cut off guest %d (%s), which uses it", vmid, taken, holder.VMID, holder.Name)
		}
	}
	switch a.route {
	case "POST guest/status/start":
		config, err := a.cluster.config(a.node, a.kind, a.vmid, nil)
		claim(a.vmid, addressesIn(config), err)
	case "POST guests":
		claim(a.vmid, addressesIn(a.params), nil)
	case "PUT guest/config", "POST guest/config":
		c := newConfigChange(a)
		before, _ := c.present() // rateEffects covers what cannot be read
		after, had := c.applied(before), addressesIn(before)
		if a.params.on("onboot") && !before.on("onboot") {
			claim(a.vmid, addressesIn(after), nil)
		} else if gained := slices.DeleteFunc(addressesIn(after), func(s string) bool { return slices.Contains(had, s) }); len(gained) > 0 && (before == nil || c.runs()) {
			claim(a.vmid, gained, nil)
		}
	case "POST /nodes/{node}/startall", "POST /cluster/bulk-action/guest/start":
		guests, err := a.cluster.objects("/cluster/resources", url.Values{"type": {"vm"}})
		if err != nil {
			claim(0, nil, err)
		}
		for _, g := range guests {
			named := a.params.list("vms")
			if g.text("status") != "stopped" || g.on("template") || !mayBeOn(Guest{Node: g.text("node")}, a.node) || len(named) > 0 && !slices.Contains(named, g.text("vmid")) {
				continue
			}
			config, err := a.cluster.config(g.text("node"), g.text("type"), parseVMID(g.text("vmid")), nil)
			if err != nil || a.node == "" || a.params.on("force") || config.on("onboot") {
				claim(parseVMID(g.text("vmid")), addressesIn(config), err)
			}
		}
	}
	return nil
}

// raiseClash leaves the tier, since the request is no more than a start.
func (a *assessment) raiseClash(format string, args ...any) {
	a.beyondGuest = true
	a.note(High, fmt.Sprintf(format, args...))
}
