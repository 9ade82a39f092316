package reader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// An Address is one that a guest reports.
type Address struct {
	netip.Addr
	// Inner names its interface, if that is not one of the guest's NICs, as Docker's bridge is not.
	Inner string
}

func (a Address) String() string {
	if a.Inner == "" {
		return a.Addr.String()
	}
	return fmt.Sprintf("%s (%s, inside it)", a.Addr, a.Inner)
}

var innerInterface = lazy.Regexp(`^(docker|br-|veth|virbr|cni|flannel|cali|cilium|kube-|lx[cd]br|incusbr|podman|vEthernet)`)

// Addresses returns those of a running guest: its NICs' first, and of those
// IPv4. A VM's come from its guest agent.
func (v *View) Addresses(ctx context.Context, g Guest) (addresses []Address, err error) {
	var interfaces []proxmoxapi.AgentInterface
	var config Values
	Together(func() { interfaces, err = v.interfaces(ctx, g) }, func() { config, _ = v.Config(ctx, g) }) // unread, the names decide
	macs := config.MACs()
	isNIC := func(i proxmoxapi.AgentInterface) bool {
		return slices.Contains(macs, strings.ToLower(i.HardwareAddress))
	}
	if !slices.ContainsFunc(interfaces, isNIC) { // as with a card that is passed through
		isNIC = func(i proxmoxapi.AgentInterface) bool { return !innerInterface().MatchString(i.Name) }
	}
	for _, i := range interfaces {
		for _, listed := range i.IPAddresses {
			bare, _, _ := strings.Cut(listed.IPAddress, "/")
			if a, err := netip.ParseAddr(bare); err == nil && a.IsGlobalUnicast() {
				addresses = append(addresses, Address{a, lo.Ternary(isNIC(i), "", cmp.Or(i.Name, text.Unknown))})
			}
		}
	}
	slices.SortStableFunc(addresses, func(a, b Address) int {
		return cmp.Or(min(len(a.Inner), 1)-min(len(b.Inner), 1), a.BitLen()-b.BitLen())
	})
	return lo.UniqBy(addresses, func(a Address) netip.Addr { return a.Addr }), err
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
		for _, match := range fixedAddress().FindAllStringSubmatch(lo.Ternary(addressKey().MatchString(key), config[key], ""), 2) {
			if a, err := netip.ParseAddr(match[1]); err == nil {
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

func (v *View) interfaces(ctx context.Context, g Guest) ([]proxmoxapi.AgentInterface, error) {
	if g.Kind == VM {
		reply, err := v.API.QemuAgentNetworkGetInterfacesGet(ctx, g.Node, g.VMID)
		return reply.Result, err
	}
	listed, err := v.API.LXCInterfacesGet(ctx, g.Node, g.VMID)
	return lo.Map(listed, func(i proxmoxapi.LXCInterface, _ int) proxmoxapi.AgentInterface {
		older := []proxmoxapi.GuestIPAddress{{IPAddress: i.Inet}, {IPAddress: i.Inet6}}
		return proxmoxapi.AgentInterface{Name: i.Name, HardwareAddress: cmp.Or(i.HardwareAddress, i.HWAddr), IPAddresses: append(older, i.IPAddresses...)}
	}), err
}
