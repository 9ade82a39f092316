package proxmoxapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A Guest is a VM or a container, as it was when it was found. Its methods go by
// the VMID, follow the guest to another node, and return once their work is done.
type Guest struct {
	VMID     int64
	Type     string // qemu or lxc
	Name     string
	Node     string
	Status   string // running, stopped, paused or unknown
	Lock     string // such as backup, while an operation holds it
	HAState  string // empty unless the HA manager starts, stops and moves it
	Pool     string
	Tags     []string
	Template bool

	client *Client
}

// String names the guest for a message: 100 (web-01).
func (g Guest) String() string {
	if g.Name == "" {
		return strconv.FormatInt(g.VMID, 10)
	}
	return fmt.Sprintf("%d (%s)", g.VMID, g.Name)
}

// HasTag reports whether the guest has the tag, in any case.
func (g Guest) HasTag(tag string) bool {
	return slices.ContainsFunc(g.Tags, func(own string) bool { return strings.EqualFold(own, tag) })
}

// GoesBy reports whether ref is the guest's VMID, or else its name in any case.
func (g Guest) GoesBy(ref string) bool {
	if vmid, err := strconv.ParseInt(ref, 10, 64); err == nil {
		return g.VMID == vmid
	}
	return ref != "" && strings.EqualFold(g.Name, ref)
}

// Guest finds a guest by its name or VMID. A name that several guests have is an error.
func (c *Client) Guest(ctx context.Context, nameOrVMID string) (Guest, error) {
	var found []Guest
	doubt := ""
	for g, err := range c.Guests(ctx) {
		switch {
		case err != nil:
			return Guest{}, err
		case g.GoesBy(strings.TrimSpace(nameOrVMID)):
			found = append(found, g)
		case g.Name == "":
			doubt = " (the names of guests on " + g.Node + " are not known)"
		}
	}
	switch len(found) {
	case 0:
		return Guest{}, fmt.Errorf("guest %q: %w among those that this login may see%s", nameOrVMID, ErrNotFound, doubt)
	case 1:
		return found[0], nil
	}
	return Guest{}, fmt.Errorf("%q is the name of %d guests, so give the VMID: %v", nameOrVMID, len(found), found)
}

// Guests lists the cluster's guests by VMID, templates included. Their status can be ten seconds old.
func (c *Client) Guests(ctx context.Context) iter.Seq2[Guest, error] {
	return func(yield func(Guest, error) bool) {
		resources, err := c.ClusterResourcesGet(ctx)
		if err != nil {
			yield(Guest{}, err)
			return
		}
		for _, g := range c.GuestsAmong(ctx, resources) {
			if !yield(g, nil) {
				return
			}
		}
	}
}

// GuestsAmong is [Client.Guests] for a caller that has the result of [Client.ClusterResourcesGet] already.
func (c *Client) GuestsAmong(ctx context.Context, resources []ClusterResource) (guests []Guest) {
	offline, guests := map[string]bool{}, make([]Guest, 0, len(resources))
	for _, r := range resources {
		offline[r.Node] = offline[r.Node] || r.Type == "node" && r.Status == "offline"
	}
	for _, r := range resources {
		if r.Type != "qemu" && r.Type != "lxc" {
			continue
		}
		g := Guest{valueOf(r.VMID), r.Type, r.Name, r.Node, r.Status, r.Lock, r.HAState, r.Pool, splitTags(r.Tags), valueOf(r.Template), c}
		if offline[r.Node] || g.Status == "" { // a dead node's last figures linger for five minutes
			g.Status = "unknown"
		}
		if g.HAState == "ignored" {
			g.HAState = ""
		}
		guests = append(guests, g)
	}
	slices.SortFunc(guests, func(a, b Guest) int { return cmp.Compare(a.VMID, b.VMID) })
	c.nameNewGuests(ctx, guests, offline)
	return guests
}

// nameNewGuests asks the nodes about guests that have no statistics yet, and so
// no name. One that cannot be asked about stays unknown.
func (c *Client) nameNewGuests(ctx context.Context, guests []Guest, offline map[string]bool) {
	type place struct{ node, kind string }
	nameless := map[place]map[int64]*Guest{}
	for i := range guests {
		if g := &guests[i]; g.Name == "" && !offline[g.Node] {
			at := place{g.Node, g.Type}
			if nameless[at] == nil {
				nameless[at] = map[int64]*Guest{}
			}
			nameless[at][g.VMID] = g
		}
	}
	var reads sync.WaitGroup
	for at, byID := range nameless {
		reads.Go(func() {
			listed, _ := Call[[]guestState](ctx, c, "GET", "/nodes/{node}/"+at.kind, nil, at.node)
			for _, state := range listed {
				if g := byID[state.VMID]; g != nil {
					g.Name, g.Status, g.Template, g.Tags = state.Name, cmp.Or(state.Status, "unknown"), state.Template, splitTags(state.Tags)
				}
			}
		})
	}
	reads.Wait()
}

// guestState is what a node says alike of VMs and of containers.
type guestState struct {
	VMID      int64  `json:"vmid"`
	Name      string `json:"name"`
	Status    string `json:"status"`
	QMPStatus string `json:"qmpstatus"`
	Lock      string `json:"lock"`
	Tags      string `json:"tags"`
	Template  bool   `json:"template"`
	HA        struct {
		Managed bool   `json:"managed"`
		State   string `json:"state"`
	} `json:"ha"`
}

// GuestAt returns the guest that is known to be on a node, without a request. The type is qemu or lxc.
func (c *Client) GuestAt(node, guestType string, vmid int64) Guest {
	return Guest{VMID: vmid, Type: guestType, Node: node, Status: "unknown", client: c}
}

// Refresh returns the guest as it is now, on whichever node.
func (g Guest) Refresh(ctx context.Context) (Guest, error) {
	state, err := guestRead[guestState](ctx, &g, "/status/current")
	if err != nil {
		return g, err
	}
	g.Name, g.Status, g.Lock, g.Tags, g.Template, g.HAState = state.Name, state.Status, state.Lock, splitTags(state.Tags), state.Template, ""
	if g.Status == "running" && IsHalt(state.QMPStatus) {
		g.Status = "paused"
	}
	if state.HA.Managed && state.HA.State != "ignored" {
		g.HAState = cmp.Or(state.HA.State, "queued")
	}
	return g, nil
}

// guestCall calls a path below the guest's own.
func guestCall[R any](ctx context.Context, g Guest, method, route string, params any, pathValues ...any) (R, error) {
	return Call[R](ctx, g.client, method, "/nodes/{node}/{type}/{vmid}"+route, params, append([]any{g.Node, g.Type, g.VMID}, pathValues...)...)
}

// guestRead is a GET that looks for the guest if its node does not have it, and then corrects g.Node.
func guestRead[R any](ctx context.Context, g *Guest, route string) (R, error) {
	result, err := guestCall[R](ctx, *g, "GET", route, nil)
	if errors.Is(err, ErrNotFound) || errors.Is(err, ErrNodeUnreachable) {
		if now, _ := g.client.Guest(ctx, strconv.FormatInt(g.VMID, 10)); now.Type == g.Type && now.Node != g.Node {
			g.Node = now.Node
			return guestCall[R](ctx, *g, "GET", route, nil)
		}
	}
	return result, err
}

// poll asks until the answer is yes or an error.
func poll(ctx context.Context, done func() (bool, error)) error {
	for began := time.Now(); ; {
		if yes, err := done(); yes || err != nil {
			return err
		}
		if err := sleep(ctx, min(10*time.Millisecond+time.Since(began)/4, time.Second)); err != nil {
			return err
		}
	}
}

func splitTags(tags string) []string {
	return strings.FieldsFunc(tags, func(r rune) bool { return r == ';' || r == ',' || r == ' ' })
}

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

// IsHalt reports whether a VM stands still in one of QEMU's states.
func IsHalt(state string) bool {
	return slices.Contains([]string{"paused", "suspended", "io-error", "prelaunch", "internal-error", "guest-panicked", "watchdog"}, state)
}
