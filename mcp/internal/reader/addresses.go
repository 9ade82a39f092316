package reader

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"slices"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// An Address is one that a guest reports.
type Address = proxmoxapi.Address

// Addresses returns those of a running guest: its NICs' first, and of those
// IPv4. A VM's come from its guest agent.
func (v *View) Addresses(ctx context.Context, g Guest) (_ []Address, err error) {
	var interfaces []proxmoxapi.AgentInterface
	var config Values
	Together(func() { interfaces, err = v.handle(g).Interfaces(ctx) }, func() { config, _ = v.Config(ctx, g) }) // unread, the names decide
	return proxmoxapi.AddressesOf(interfaces, config.MACs()), err
}

// KnownAddresses returns those that a guest reports or, failing that, the fixed ones in its config. The doubt says why it may have others.
func (v *View) KnownAddresses(ctx context.Context, g Guest) (addresses []Address, doubt string) {
	config, err := v.Config(ctx, g)
	switch {
	case err != nil:
		return nil, "its config is " + Unread(err)
	case g.Template:
		return nil, ""
	case g.Status == Stopped:
	case g.Kind == VM:
		addresses, doubt = AskAgent(config, func() ([]Address, error) { return v.Addresses(ctx, g) })
	default:
		if addresses, err = v.Addresses(ctx, g); err != nil {
			doubt = "its addresses are " + Unread(err)
		}
	}
	if len(addresses) > 0 {
		return addresses, doubt
	}
	for _, key := range slices.Sorted(maps.Keys(config)) {
		for _, fixed := range FixedAddresses(lo.Ternary(addressKey().MatchString(key), config[key], "")) {
			if a, err := netip.ParseAddr(fixed); err == nil {
				addresses = append(addresses, Address{Addr: a})
			}
		}
	}
	return addresses, doubt
}

// AskAgent asks a running VM's guest agent, or says why it gave no answer.
func AskAgent[T any](config Values, ask func() (T, error)) (answer T, doubt string) {
	var agent proxmoxapi.QemuAgent
	if _ = agent.UnmarshalText([]byte(config["agent"])); !lo.FromPtr(agent.Enabled) { // Proxmox has checked it
		return answer, "no guest agent is switched on"
	}
	answer, err := ask()
	if errors.Is(err, proxmoxapi.ErrPermissionDenied) || IsTemporary(err) {
		return answer, "what its guest agent says is " + Unread(err)
	}
	return answer, lo.Ternary(err == nil, "", "its guest agent does not answer")
}

var addressKey, fixedAddress = lazy.Regexp(`^(net|ipconfig)\d+$`), lazy.Regexp(`(?:^|,)ip6?=([^,/]+)/`)

// FixedAddresses returns those that a container's NIC or a cloud-init ipconfig sets.
func FixedAddresses(value string) []string {
	return lo.Map(fixedAddress().FindAllStringSubmatch(value, -1), func(match []string, _ int) string { return match[1] })
}
