package proxmoxapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// An Address is one that a guest reports.
type Address struct {
	netip.Addr
	// Inner names its interface, if that is not one of the guest's NICs, as Docker's bridge is not.
	Inner string
}

// String gives the address, and the interface of an inner one.
func (a Address) String() string {
	if a.Inner == "" {
		return a.Addr.String()
	}
	return fmt.Sprintf("%s (%s, inside it)", a.Addr, a.Inner)
}

// Addresses returns those of a running guest: its NICs' first, and of those IPv4.
// Loopback and link-local ones are left out. A VM's come from its guest agent.
func (g Guest) Addresses(ctx context.Context) ([]Address, error) {
	config, err := guestRead[map[string]any](ctx, &g, "/config")
	if err != nil {
		return nil, err
	}
	var macs []string
	for key, value := range config {
		if strings.HasPrefix(key, "net") {
			macs = append(macs, macAddress().FindString(fmt.Sprint(value)))
		}
	}
	interfaces, err := g.Interfaces(ctx)
	return AddressesOf(interfaces, macs), err
}

// WaitForAddress waits until the running guest has an address on one of its NICs. Only ctx limits the wait.
func (g Guest) WaitForAddress(ctx context.Context) (address netip.Addr, err error) {
	err = poll(ctx, func() (bool, error) {
		addresses, err := g.Addresses(ctx)
		if len(addresses) > 0 && addresses[0].Inner == "" {
			address = addresses[0].Addr
		}
		if errors.Is(err, ErrAgentNotRunning) {
			err = nil
		}
		return address.IsValid(), err
	})
	return address, err
}

// Interfaces returns the network interfaces inside a running guest.
func (g Guest) Interfaces(ctx context.Context) (interfaces []AgentInterface, err error) {
	if g.Type == "qemu" {
		reply, err := guestRead[QemuAgentNetworkGetInterfacesGetResult](ctx, &g, "/agent/network-get-interfaces")
		return reply.Result, err
	}
	listed, err := guestRead[[]LXCInterface](ctx, &g, "/interfaces")
	for _, i := range listed {
		older := []GuestIPAddress{{IPAddress: i.Inet}, {IPAddress: i.Inet6}}
		interfaces = append(interfaces, AgentInterface{Name: i.Name, HardwareAddress: cmp.Or(i.HardwareAddress, i.HWAddr), IPAddresses: append(older, i.IPAddresses...)})
	}
	return interfaces, err
}

var (
	macAddress     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:[[:xdigit:]]{2}:){5}[[:xdigit:]]{2}`) })
	innerInterface = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(docker|br-|veth|virbr|cni|flannel|cali|cilium|kube-|lx[cd]br|incusbr|podman|vEthernet)`)
	})
)

// AddressesOf is [Guest.Addresses] for a caller that has the interfaces, and the MAC addresses of the guest's NICs.
func AddressesOf(interfaces []AgentInterface, macs []string) (addresses []Address) {
	isNIC := func(i AgentInterface) bool {
		return slices.ContainsFunc(macs, func(mac string) bool { return mac != "" && strings.EqualFold(mac, i.HardwareAddress) })
	}
	if !slices.ContainsFunc(interfaces, isNIC) { // as with a card that is passed through
		isNIC = func(i AgentInterface) bool { return !innerInterface().MatchString(i.Name) }
	}
	for _, i := range interfaces {
		inner := ""
		if !isNIC(i) {
			inner = cmp.Or(i.Name, "unknown")
		}
		for _, listed := range i.IPAddresses {
			bare, _, _ := strings.Cut(listed.IPAddress, "/")
			if a, err := netip.ParseAddr(bare); err == nil && a.IsGlobalUnicast() {
				addresses = append(addresses, Address{a, inner})
			}
		}
	}
	slices.SortStableFunc(addresses, func(a, b Address) int {
		return cmp.Or(min(len(a.Inner), 1)-min(len(b.Inner), 1), a.BitLen()-b.BitLen())
	})
	seen := map[netip.Addr]bool{}
	return slices.DeleteFunc(addresses, func(a Address) bool {
		again := seen[a.Addr]
		seen[a.Addr] = true
		return again
	})
}

// Output is what a command in a VM wrote, and how it ended.
type Output struct {
	Stdout, Stderr string
	ExitCode       int  // -1 if a signal ended it
	Truncated      bool // the agent keeps 16 MiB of each
}

// Exec runs a program with its arguments in a VM, by the guest agent and without
// a shell. Unless it exits with 0, the output comes with an error. Ending ctx
// does not end the program. Proxmox's API has no way to do this in a container.
func (g Guest) Exec(ctx context.Context, command ...string) (Output, error) {
	if g.Type != "qemu" {
		return Output{}, fmt.Errorf("guest %s is a container, and the API runs commands only in VMs: %w", g, errors.ErrUnsupported)
	}
	g, err := g.Refresh(ctx)
	if err != nil {
		return Output{}, err
	}
	started, err := guestCall[QemuAgentExecPostResult](ctx, g, "POST", "/agent/exec", struct {
		Command []string `json:"command"`
	}{command})
	if err != nil {
		return Output{}, err
	}
	var status AgentExecStatus
	err = poll(ctx, func() (_ bool, err error) {
		status, err = g.client.QemuAgentExecStatusGet(ctx, g.Node, g.VMID, QemuAgentExecStatusGetParams{PID: valueOf(started.PID)})
		if errors.Is(err, ErrAgentNotRunning) { // it may only be busy
			return false, nil
		}
		if errors.Is(err, ErrNotFound) {
			if now, _ := g.Refresh(ctx); now.Node != g.Node {
				g, err = now, nil
			}
		}
		return valueOf(status.Exited), err
	})
	out := Output{status.OutData, status.ErrData, int(valueOf(status.ExitCode)), valueOf(status.OutTruncated) || valueOf(status.ErrTruncated)}
	switch {
	case err != nil:
		err = fmt.Errorf("the command started in guest %s, but its end was not seen (%w): %w", g, ErrOutcomeUnknown, err)
	case status.Signal != nil:
		out.ExitCode, err = -1, fmt.Errorf("the command in guest %s was ended by signal %d", g, *status.Signal)
	case out.ExitCode != 0:
		err = fmt.Errorf("the command in guest %s exited with code %d", g, out.ExitCode)
	}
	return out, err
}
