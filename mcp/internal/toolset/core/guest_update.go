package core

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func init() {
	offer(tool.Change("guest_update", "Change guests' config, tags, pool, HA, replication or disks. Shows before and after, and what waits for a restart.", guestUpdate).
		Titled("Change a guest").Risks(safety.Medium, safety.Destructive, safety.Full).In("qemu", "lxc"))
}

type guestUpdateIn struct {
	guestsIn
	Set        map[string]any       `json:"set,omitempty" jsonschema_description:"Config keys, such as {\"memory\":\"8G\",\"net0\":{\"tag\":20}}. An object keeps the other subkeys."`
	Unset      tool.List            `json:"unset,omitempty"`
	Resize     map[string]tool.Size `json:"resize,omitempty" jsonschema_description:"Such as {\"scsi0\":\"+10G\"}."`
	Move       map[string]string    `json:"move,omitempty" jsonschema_description:"Disk or storage to storage, such as {\"scsi0\":\"nas\"}."`
	AddTags    tool.List            `json:"add_tags,omitempty"`
	RemoveTags tool.List            `json:"remove_tags,omitempty"`
	Pool       string               `json:"pool,omitempty" jsonschema_description:"Or none."`
	HA         string               `json:"ha,omitempty" jsonschema:"enum=on,enum=off,enum=apart,enum=together"`
	Replicate  string               `json:"replicate,omitempty" jsonschema_description:"Target node, or off."`
}

func guestUpdate(ctx context.Context, c *reader.View, p *plan.Builder, in guestUpdateIn) error {
	if len(in.Set)+len(in.Unset)+len(in.Resize)+len(in.Move)+len(in.AddTags)+len(in.RemoveTags)+len(in.Pool)+len(in.HA)+len(in.Replicate) == 0 {
		return tool.BadArgument("give set, unset, resize, move, add_tags, remove_tags, pool, ha or replicate.")
	}
	var members sync.Map // the guests that an HA rule would name
	var changed sync.Map // what it changes of any guest
	err := in.plan(ctx, c, p, func(ctx context.Context, c *reader.View, p *plan.Builder, g ops.Guest) error {
		keys, err := in.record(ctx, c, p, g)
		members.Store(g.String(), g.Guest)
		for _, key := range keys {
			changed.Store(key, true)
		}
		return err
	}, func(parts ops.Parts) error {
		if key := in.ownValue(); key != "" && len(parts) > 1 {
			return tool.BadArgument("%s would be the same in %d guests, and each needs its own: set it one guest at a time.", key, len(parts))
		}
		var keys []string
		for key := range changed.Range {
			keys = append(keys, key.(string))
		}
		slices.Sort(keys)
		return sideBySide(p.Report(updatesReport), "Change %s of %s", text.Some(keys, 8))(parts)
	})
	if err != nil || in.HA != "apart" && in.HA != "together" {
		return err
	}
	for _, left := range p.Plan.LeftOut {
		members.Delete(left.Name)
	}
	var guests []reader.Guest
	for _, g := range members.Range {
		guests = append(guests, g.(reader.Guest))
	}
	return ops.KeepGuests(ctx, c, p, guests, in.HA)
}

// record adds one guest's steps, and returns what they change.
func (in guestUpdateIn) record(ctx context.Context, c *reader.View, p *plan.Builder, g ops.Guest) ([]string, error) {
	before, err := c.Config(ctx, g.Guest)
	if err != nil {
		return nil, err
	}
	edit := newConfigEdit(c, g.Guest, before)
	if err := edit.read(in); err != nil {
		return nil, err
	}
	if err := edit.record(ctx, p); err != nil {
		return nil, err
	}
	moved, err := ops.MoveDisks(ctx, c, p, g, before, in.Move) // before they grow, since the new storage may be why they can
	if err != nil {
		return nil, err
	}
	grown, err := planGrowth(ctx, p, g.Guest, before, in.Resize)
	if err != nil {
		return nil, err
	}
	keys := lo.Union(edit.keys(), moved, grown)
	all := slices.Clone(keys)
	for _, part := range []struct {
		name, wish string
		record     func(context.Context, *reader.View, *plan.Builder, ops.Guest, string) error
	}{{"the pool", in.Pool, ops.SetPool}, {"the replication", in.Replicate, ops.Replicate}, {"HA", in.HA, ops.SetHA}} {
		if steps := p.Len(); part.wish != "" {
			if err := part.record(ctx, c, p, g, strings.TrimSpace(part.wish)); err != nil {
				return nil, err
			} else if p.Len() > steps {
				all = append(all, part.name)
			}
		}
	}
	if len(all) == 0 {
		p.Summary("Nothing to do: %s is like that already", g)
	} else {
		p.Summary("Change %s of %s", text.Some(all, 8), g).Report(updateReport(keys))
	}
	return all, nil
}

var ownInValue = lazy.Regexp(`(?i)[0-9a-f]{2}(:[0-9a-f]{2}){5}|[0-9a-f:.]{2}/\d`)

// ownValue returns a key of set whose value no two guests can share, if there is one.
func (in guestUpdateIn) ownValue() string {
	for _, key := range slices.Sorted(maps.Keys(in.Set)) {
		switch name := strings.TrimRight(strings.ToLower(strings.TrimSpace(key)), "0123456789"); name {
		case "name", "hostname", "smbios":
			return key
		case "net", "ipconfig":
			if ownInValue().MatchString(fmt.Sprint(in.Set[key])) {
				return key
			}
		}
	}
	return ""
}

// planGrowth sends absolute sizes, so that a retry cannot grow a disk twice.
func planGrowth(ctx context.Context, p *plan.Builder, g reader.Guest, config reader.Values, sizes map[string]tool.Size) (grown []string, err error) {
	disks := map[string]string{}
	for _, disk := range config.Disks() {
		if !strings.HasPrefix(disk.Key, "unused") {
			disks[disk.Key] = disk.Size
		}
	}
	for _, key := range slices.Sorted(maps.Keys(sizes)) {
		present, exists := disks[key]
		if !exists {
			return nil, fmt.Errorf("%s has no disk %.40q. It has: %s", g, key, cmp.Or(strings.Join(slices.Sorted(maps.Keys(disks)), ", "), "none"))
		}
		amount, relative := strings.CutPrefix(strings.TrimSpace(string(sizes[key])), "+")
		wanted, err := tool.Size(amount).Bytes(tool.GiB)
		if err != nil {
			return nil, err
		}
		has, _ := tool.Size(present).Bytes(1)
		if relative {
			wanted += has
		}
		size := tool.DiskSize(wanted)
		switch {
		case wanted < has:
			return nil, fmt.Errorf("%s of %s has %s, and a disk cannot shrink. To add that much, write +%s", key, g, present, size)
		case wanted == has:
			continue
		case relative && has == 0:
			size = "+" + size
		}
		if err := ops.Resize(ctx, p, g, key, size); err != nil {
			return nil, err
		}
		grown = append(grown, key)
	}
	if len(grown) > 0 {
		p.Note("A disk that has grown cannot shrink again.")
	}
	if len(grown) > 0 && g.Kind == reader.VM {
		p.Note("Its partition and file system must be grown inside the VM.")
	}
	return grown, nil
}
