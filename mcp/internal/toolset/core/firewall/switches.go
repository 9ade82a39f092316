package firewall

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// switchOn turns on what the rules need, the datacenter last, and changes as little else as it can.
func (u update) switchOn(ctx context.Context, r reader.Resources) (err error) {
	switch {
	case u.filtered():
		return nil
	case !u.isNode:
		err = u.switchGuestOn(ctx)
	case !u.on:
		err = u.p.Step("switch on the firewall of %s", u.name).NodeFirewallOptionsPut(ctx, u.node, proxmoxapi.NodeFirewallOptionsPutParams{Enable: new(true)})
	}
	if err != nil || u.dc.on {
		return err
	}
	if err := cmp.Or(u.spareNodes(ctx, r), u.nameWokenGuests(ctx, r)); err != nil {
		return err
	}
	u.p.Caution("It switches on the datacenter's firewall. Nodes then drop bridged packets of connections that they see only one way.")
	return u.p.Step("switch on the datacenter's firewall").ClusterFirewallOptionsPut(ctx, proxmoxapi.ClusterFirewallOptionsPutParams{Enable: new(int64(1))})
}

func (u update) switchGuestOn(ctx context.Context) error {
	if !u.on {
		options := proxmoxapi.QemuFirewallOptionsPutParams{Enable: new(true)}
		if u.policies["in"] == "" {
			u.policies["in"], options.PolicyIn = "ACCEPT", new("ACCEPT")
		}
		if err := proxmoxapi.Send(ctx, u.p.Step("switch on its firewall"), http.MethodPut, u.path()+"/options", options); err != nil {
			return err
		}
	}
	effects := []string{"frames from any MAC address but its own are dropped, unless macfilter is off"}
	for _, direction := range []string{"in", "out"} {
		if !policy(u.policies, direction, "").accepts {
			effects = append(effects, fmt.Sprintf("ALL OTHER %s traffic that no rule accepts is blocked", map[string]string{"in": "incoming", "out": "outgoing"}[direction]))
		}
	}
	if older := lo.CountBy(u.rules, InForce); older > 0 {
		effects = append(effects, "its older rules apply too, of which it has "+strconv.Itoa(older))
	}
	if u.ipFilter {
		effects = append(effects, "its IP filter drops what it sends from an address outside the set ipfilter-netN")
	}
	slices.Reverse(effects)
	u.p.Warn("%s was not filtered, and from now on %s.%s", u.name, strings.Join(effects, "; "), lo.Ternary(u.policies["in"] == "ACCEPT", " Its other ports stay open.", ""))

	config, err := u.c.Config(ctx, u.guest)
	nics := url.Values{}
	for _, name := range UnfilteredNICs(config) {
		parts := lo.Reject(strings.Split(config[name], ","), func(part string, _ int) bool { return strings.HasPrefix(part, "firewall=") })
		nics.Set(name, strings.Join(append(parts, "firewall=1"), ","))
	}
	if err != nil || len(nics) == 0 {
		return err
	}
	u.p.Caution("Its link drops for a moment.")
	return proxmoxapi.Send(ctx, u.p.Step("put its NICs behind the firewall"), http.MethodPut, u.guest.Path()+"/config",
		proxmoxapi.QemuConfigPutParams{Digest: new(config["digest"]), Extra: nics})
}

// spareNodes keeps the nodes as unfiltered as they are, since nobody can know from where they are run.
func (u update) spareNodes(ctx context.Context, r reader.Resources) error {
	var spared []string
	for _, n := range r.Nodes {
		if u.isNode && n.Name == u.node {
			continue
		}
		options, err := u.c.API.NodeFirewallOptionsGet(ctx, n.Name)
		if err == nil && lo.FromPtrOr(options.Enable, true) {
			spared = append(spared, n.Name)
			err = u.p.Step("keep the firewall of %s off", n.Name).NodeFirewallOptionsPut(ctx, n.Name, proxmoxapi.NodeFirewallOptionsPutParams{Enable: new(false)})
		}
		if err != nil {
			return fmt.Errorf("the datacenter's firewall is off, and switching it on could lock you out of %s, whose own is %s. Try again when it answers", n.Name, reader.Unread(err))
		}
	}
	if spared != nil {
		u.p.Warn("The firewalls of %s are set to off, so these nodes stay as open as they are. A node that joins later is filtered.", text.Some(spared, 8))
	}
	return nil
}

// nameWokenGuests finds the other guests whose firewalls wait only for the datacenter's.
func (u update) nameWokenGuests(ctx context.Context, r reader.Resources) error {
	others := lo.Reject(r.Guests, func(g reader.Guest, _ int) bool { return g.Template || !u.isNode && g.VMID == u.guest.VMID })
	var woken []string
	for i, answer := range reader.Each(ctx, others, func(ctx context.Context, g reader.Guest) (bool, error) {
		options, err := GuestOptions(ctx, u.c, g)
		if err != nil || !lo.FromPtr(options.Enable) {
			return false, err
		}
		config, err := u.c.Config(ctx, g)
		return len(UnfilteredNICs(config)) < len(config.NICs()), err
	}) {
		if !answer.Value && answer.Err == nil {
			continue
		}
		woken = append(woken, others[i].Short()+lo.Ternary(answer.Err == nil, "", " (unread)"))
		if err := u.p.Refusal(ctx, func(b *plan.Builder) error {
			return proxmoxapi.Send(ctx, b.API, http.MethodPut, others[i].Path()+"/firewall/options", proxmoxapi.QemuFirewallOptionsPutParams{Enable: new(true)})
		}); err != nil {
			return fmt.Errorf("the datacenter's firewall is off, and switching it on would also filter %s: %w", others[i], err)
		}
	}
	if woken != nil {
		u.p.Warn("ALSO FILTERED from now on, by their own rules and by default with all else dropped: %s.", text.Some(woken, 20))
	}
	if hidden := u.c.HiddenGuests(ctx); hidden != "" {
		u.p.Warn("Hidden guests may be filtered from now on too. %s", hidden)
	}
	return nil
}
