package core

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func init() {
	offer(tool.Change("guest_update", "Change a guest's config or grow its disks. Shows before and after, and what waits for a restart.", guestUpdate).
		Titled("Change a guest").Risks(safety.Medium, safety.Destructive, safety.Full).In("qemu", "lxc"))
}

type guestUpdateIn struct {
	Guest  tool.Guest           `json:"guest"`
	Set    map[string]any       `json:"set,omitempty" jsonschema_description:"Config keys, such as {\"memory\":\"8G\",\"net0\":{\"tag\":20}}. An object keeps the other subkeys."`
	Unset  tool.List            `json:"unset,omitempty"`
	Resize map[string]tool.Size `json:"resize,omitempty" jsonschema_description:"Such as {\"scsi0\":\"+10G\"}."`
}

func guestUpdate(ctx context.Context, c *reader.View, p *plan.Builder, in guestUpdateIn) error {
	if len(in.Set)+len(in.Unset)+len(in.Resize) == 0 {
		return tool.BadArgument("give set, unset or resize.")
	}
	found, err := ops.Find(ctx, c, string(in.Guest))
	if err != nil {
		return err
	}
	g := found.Guest
	before, err := c.Config(ctx, g)
	if err != nil {
		return err
	}
	edit := newConfigEdit(c, g, before)
	if err := edit.read(in); err != nil {
		return err
	}
	if err := edit.record(ctx, p); err != nil {
		return err
	}
	grown, err := planGrowth(ctx, p, g, before, in.Resize)
	if err != nil {
		return err
	}
	keys := slices.Concat(edit.keys(), grown)
	if len(keys) == 0 {
		p.Summary("Nothing to do: %s is like that already", g)
		return nil
	}
	p.Summary("Change %s of %s", text.Some(keys, 8), g).Report(updateReport(keys))
	return nil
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

var cloudInitKey = lazy.Regexp(`^(ci[a-z]+|ipconfig\d+|sshkeys|nameserver|searchdomain)$`)

// updateReport shows what Proxmox made of the change, which can reach keys that were not named.
var updateReport = ops.Reporter("config", func(ctx context.Context, c *reader.View, named []string, outcome plan.Outcome) (string, error) {
	g, before := reader.GuestOf(outcome.Targets[0].Guest), reader.ValuesOf(outcome.Targets[0].Data)
	after, err := c.Config(ctx, g)
	if err != nil {
		return "", fmt.Errorf("the new config could not be read: %w", err)
	}
	pending, err := c.Pending(ctx, g)
	if err != nil {
		return "", fmt.Errorf("what is pending could not be read: %w", err)
	}
	var d text.Doc
	d.Line("Changed %s.", g)
	for _, key := range slices.Sorted(slices.Values(lo.Union(named, before.Differences(after)))) {
		var when string
		if slices.ContainsFunc(pending, func(change proxmoxapi.PendingChange) bool { return change.Key == key }) {
			when = " (pending)"
		} else if g.Kind == reader.VM && g.Status != reader.Stopped && cloudInitKey().MatchString(key) {
			when = " (cloud-init, at the next start)"
		}
		d.Line("- %s: %s → %s%s", key, text.Shorten(cmp.Or(before[key], "(unset)"), 300), text.Shorten(cmp.Or(after[key], "(unset)"), 300), when)
	}
	var waiting []string
	for _, change := range pending {
		waiting = append(waiting, change.Key)
	}
	if len(waiting) > 0 {
		d.Line("Pending until guest_power reboots it, or stops and starts it. A reset or a restart from inside does not apply them: %s.", text.Some(waiting, 20))
	}
	return d.String(), nil
})
