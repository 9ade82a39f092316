package gate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// An addressBook adds to the facts of one review which addresses are in use, or will be by its steps.
type addressBook struct {
	*reader.Facts
	holders map[string]safety.Guest
	unread  map[string][]reader.Guest // the running guests whose config is not in holders yet, by family
}

func newAddressBook(facts *reader.Facts) *addressBook {
	return &addressBook{Facts: facts, holders: map[string]safety.Guest{}}
}

// family is the name that a guest shares with its restored copies.
func family(name string) string {
	host, _, _ := strings.Cut(strings.ToLower(name), ".")
	host, _, _ = strings.Cut(host, "-restored")
	return host
}

// Claim reads every running guest only for a fixed IP address. Each guest has
// a MAC address, and only a copy shares it, so for those its namesakes will do.
func (b *addressBook) Claim(ctx context.Context, vmid int64, addresses []string) (string, safety.Guest, error) {
	r, err := b.Resources(ctx)
	if err != nil {
		return "", safety.Guest{}, err
	}
	if b.unread == nil {
		running := lo.Filter(r.Guests, func(g reader.Guest, _ int) bool { return g.Status != reader.Stopped && !g.Offline })
		b.unread = lo.GroupBy(running, func(g reader.Guest) string { return family(g.Name) })
	}
	own, _ := b.Listed(ctx, vmid)
	own.VMID = vmid
	others := b.unread[family(own.Name)]
	delete(b.unread, family(own.Name))
	if slices.ContainsFunc(addresses, func(a string) bool { return strings.HasPrefix(a, "IP ") }) {
		others = append(others, lo.Flatten(lo.Values(b.unread))...)
		clear(b.unread)
	}
	for i, config := range reader.Each(ctx, others, b.Config) {
		if !errors.Is(config.Err, proxmoxapi.ErrNotFound) {
			err = cmp.Or(err, config.Err)
		}
		for _, address := range safety.Addresses(config.Value) {
			if others[i].VMID != vmid {
				b.holders[address] = others[i].Guest
			}
		}
	}
	for _, address := range addresses {
		if holder, taken := b.holders[address]; taken && holder.VMID != vmid {
			return address, holder, nil
		}
		b.holders[address] = own.Guest
	}
	return "", safety.Guest{}, err
}
