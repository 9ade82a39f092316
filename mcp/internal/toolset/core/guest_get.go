package core

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/words"
)

func init() {
	offer(tool.Read("guest_get", "Show one VM or container: status, config, pending changes, addresses, snapshots, HA and newest backup.", guestGet).
		Titled("Show a guest").In("qemu", "lxc"))
}

type guestIn struct {
	Guest tool.Guest `json:"guest"`
}

type guestGetIn struct {
	guestIn
	Compare string `json:"compare,omitempty" jsonschema_description:"Show only how its config differs from a snapshot, backup (the newest) or another guest."`
}

func guestGet(ctx context.Context, c *reader.View, in guestGetIn) (string, error) {
	g, err := c.Guest(ctx, string(in.Guest))
	if err != nil {
		return "", err
	}
	if in.Compare != "" {
		return compareGuest(ctx, c, g, strings.TrimSpace(in.Compare))
	}
	var d text.Doc
	if g.Offline {
		d.Line("%s is on %s, which is offline, so its state and config are unknown.", words.Capital(g.String()), g.Node)
		d.Line("%s.", backupLine(ctx, c, g))
		return d.String(), nil
	}
	status, err := c.Status(ctx, g)
	if err != nil {
		return "", err
	}
	if g.Status == reader.Running {
		// A node works out the load from its worker's previous reading, and gives 0 without one.
		status.CPU = cmp.Or(g.Resource.CPU, status.CPU)
	}
	var addresses, snapshots, backup, pending, config string
	reader.Together(
		func() { addresses = addressesLine(ctx, c, g, status) },
		func() { snapshots = snapshotsLine(ctx, c, g) },
		func() { backup = backupLine(ctx, c, g) },
		func() { pending = pendingSection(ctx, c, g) },
		func() { config = configSection(ctx, c, g) },
	)

	d.Line("%s on %s: %s.", words.Capital(g.String()), g.Node, statusLine(g, status))
	if addresses != "" {
		d.Line("Addresses: %s.", addresses)
	}
	if status.HA {
		d.Line("HA: %s.", cmp.Or(status.HAState, "managed"))
	}
	if g.Pool != "" {
		d.Line("Pool: %s.", g.Pool)
	}
	d.Line("%s.", backup)
	d.Line("Snapshots: %s.", snapshots)
	d.Append(pending)
	d.Line("")
	d.Append(config)
	return d.String(), nil
}

func statusLine(g reader.Guest, s reader.Status) string {
	line := s.Words()
	switch {
	case g.Template:
		line = "a template"
	case s.State == reader.Running:
		line = fmt.Sprintf("running for %s, CPU %s, memory %s", words.Uptime(s.Uptime), words.Load(s.CPU, s.CPUs), words.Usage(s.Mem, s.MaxMem))
		if s.Disk != nil {
			line += ", root disk " + words.Usage(s.Disk, s.MaxDisk)
		}
	}
	if s.Lock != "" && s.State != reader.Hibernated {
		line += ", locked by " + s.Lock
	}
	return line
}

func backupLine(ctx context.Context, c *reader.View, g reader.Guest) string {
	return words.Capital(c.NewestBackups(ctx, []reader.Guest{g})[g.VMID].String())
}

func addressesLine(ctx context.Context, c *reader.View, g reader.Guest, s reader.Status) string {
	switch {
	case s.State != reader.Running:
		return ""
	case g.Kind == reader.VM && !s.Agent:
		return "unknown (the guest agent is not switched on)"
	}
	addresses, err := c.Addresses(ctx, g)
	if err != nil {
		return reader.Unread(err)
	}
	return cmp.Or(text.Some(text.Each(addresses), 8), "none yet")
}

func snapshotsLine(ctx context.Context, c *reader.View, g reader.Guest) string {
	snapshots, err := c.Snapshots(ctx, g)
	if err != nil {
		return reader.Unread(err)
	}
	var all []string
	for _, s := range slices.Backward(snapshots) {
		detail := text.Ago(s.Time)
		if s.Incomplete {
			detail += ", INCOMPLETE"
		} else if s.WithRAM {
			detail += ", with RAM"
		}
		all = append(all, fmt.Sprintf("%s (%s)", s.Name, detail))
	}
	return cmp.Or(text.Some(all, 20), "none")
}

func pendingSection(ctx context.Context, c *reader.View, g reader.Guest) string {
	var d text.Doc
	changes, err := c.Pending(ctx, g)
	if err != nil {
		d.Line("Pending changes: %s.", reader.Unread(err))
	}
	if len(changes) > 0 {
		d.Line("Pending until the next start:")
	}
	for _, change := range changes {
		d.Line("- %s: %s → %s", change.Key, cmp.Or(change.Value, "(unset)"), cmp.Or(change.Pending, "(unset)"))
	}
	return d.String()
}

func configSection(ctx context.Context, c *reader.View, g reader.Guest) string {
	var d text.Doc
	config, err := c.Config(ctx, g)
	if err != nil {
		d.Line("Config: %s.", reader.Unread(err))
		return d.String()
	}
	d.Line("Config:")
	for _, key := range slices.Sorted(maps.Keys(config)) {
		switch key {
		case "description", "digest", "meta", "vmgenid": // shown below, or of no use to a reader
		case "sshkeys":
			keys, _ := url.PathUnescape(config[key])
			d.Line("  sshkeys: %s", text.Count(len(strings.Split(strings.TrimSpace(keys), "\n")), "key"))
		default:
			d.Line("  %s: %s", key, text.Shorten(config[key], 500))
		}
	}
	if notes := strings.TrimSpace(config["description"]); notes != "" {
		d.Section("Notes:")
		d.Quote(text.Shorten(notes, 4000))
	}
	return d.String()
}
