package reader

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// ErrNoGuest marks a name, VMID or selector that matches nothing.
var ErrNoGuest = errors.New("no guest")

// Guest finds one guest by its name or VMID.
func (v *View) Guest(ctx context.Context, ref string) (Guest, error) {
	r, err := v.Resources(ctx)
	if err != nil {
		return Guest{}, err
	}
	return v.GuestIn(ctx, r, ref)
}

// GuestIn is [View.Guest] for a caller that has the resources already.
func (v *View) GuestIn(ctx context.Context, r Resources, ref string) (Guest, error) {
	if ref = strings.TrimSpace(ref); ref == "" {
		return Guest{}, errors.New("guest is empty: give a name or a VMID")
	}
	found := lo.Filter(r.Guests, func(g Guest, _ int) bool { return proxmoxapi.Guest{VMID: g.VMID, Name: g.Name}.GoesBy(ref) })
	switch len(found) {
	case 0:
		if s, err := safety.ParseSelection(ref); err == nil && (len(s.Include) != 1 || len(s.Exclude) > 0 || !isPlain(s.Include[0], "name", "vmid")) {
			return Guest{}, fmt.Errorf("%w is named %.100q: guest takes one name or VMID. Give a list or a selector as guests, in a tool that has it, such as guest_list", ErrNoGuest, ref)
		}
		return Guest{}, v.noMatch(ctx, r, ref)
	case 1:
		return found[0], nil
	}
	return Guest{}, ambiguous(ref, "name", found)
}

func ambiguous(ref, what string, found []Guest) error {
	candidates := lo.Map(found, func(g Guest, _ int) string { return fmt.Sprintf("%s %s on %s", g, g.Status, g.Node) })
	return fmt.Errorf("%q is the %s of %d guests, so give the VMID: %s", ref, what, len(found), text.Some(candidates, 20))
}

// Suggest returns a sentence with the names and selectors nearest to a
// mistyped one, or nothing.
func (r Resources) Suggest(typed string) string {
	var names []string
	for _, g := range r.Guests {
		if !strings.Contains(typed, ":") {
			names = append(names, g.Name)
			continue
		}
		names = append(names, "node:"+g.Node)
		if g.Pool != "" {
			names = append(names, "pool:"+g.Pool)
		}
		for _, tag := range g.Tags {
			names = append(names, "tag:"+tag)
		}
	}
	slices.Sort(names)
	return text.Suggest(typed, slices.Compact(names))
}

func (v *View) noMatch(ctx context.Context, r Resources, ref string) error {
	if vmid, _ := strconv.ParseInt(ref, 10, 64); IsVMID(vmid) && errors.Is(v.CheckVMID(ctx, vmid), proxmoxapi.ErrExists) {
		return fmt.Errorf("%w that the token may see matches %q: one with that VMID exists, and is hidden. %s", ErrNoGuest, ref, v.HiddenGuests(ctx))
	}
	hints := r.Suggest(ref)
	if slices.ContainsFunc(r.Guests, func(g Guest) bool { return g.Name == "" && g.Offline }) {
		hints += " The names of guests on an offline node (" + strings.Join(r.OfflineNodes(), ", ") + ") are not known."
	}
	if hidden := v.HiddenGuests(ctx); hidden != "" {
		hints += " " + hidden
	}
	return fmt.Errorf("%w matches %q: it was not found.%s", ErrNoGuest, text.Shorten(ref, 100), hints)
}

// Missing explains why a guest is not where a request says it is.
func (v *View) Missing(ctx context.Context, wanted Guest) error {
	actual, err := v.Guest(ctx, strconv.FormatInt(wanted.VMID, 10))
	if err != nil {
		return fmt.Errorf("%s does not exist on %s: %w", wanted, wanted.Node, err)
	}
	return fmt.Errorf("%w is %s on %s: that VMID is %s on %s", ErrNoGuest, wanted, wanted.Node, actual, actual.Node)
}

// Reachable refuses a guest whose node cannot be asked.
func (g Guest) Reachable() error {
	if g.Offline {
		return fmt.Errorf("%s is on %s, which is offline", g, g.Node)
	}
	return nil
}
