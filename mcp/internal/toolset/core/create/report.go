package create

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// made is what the report knows of a guest before it looks.
type made struct {
	Guest                   reader.Guest
	Headline                string
	FixedAddress, NoAddress string
}

func (c *creation) made(what string) made {
	return made{c.guest, fmt.Sprintf("%s on %s from %s.", what, c.guest.Node, c.source), c.fixedAddress, c.noAddress}
}

var madeReport = ops.Reporter("created", func(ctx context.Context, v *reader.View, m made, _ plan.Outcome) (string, error) {
	var d text.Doc
	d.Line("%s", m.Headline)
	d.Line("%s", m.state(ctx, v))
	d.Append(equipment(ctx, v, m.Guest))
	return d.String(), nil
})

func (m made) state(ctx context.Context, v *reader.View) string {
	switch g, err := ops.Look(ctx, v, m.Guest); {
	case err != nil || g.Now.State == "":
		return fmt.Sprintf("Its state could not be read: %v.", cmp.Or(err, proxmoxapi.ErrPermissionDenied))
	case g.Template:
		return "It is a template, which guest_create takes as from."
	case g.Now.State != reader.Running:
		return "It is " + g.Now.State + "."
	case m.FixedAddress != "":
		return "It is running, with the fixed address " + m.FixedAddress + "."
	case m.NoAddress != "":
		return "It is running. " + m.NoAddress
	case g.Kind == reader.VM && !g.Now.Agent:
		return "It is running, and has no guest agent to tell its address."
	}
	return "It is running" + address(ctx, v, m.Guest)
}

// hasAddress waits for IPv4, which DHCP often gives a moment after IPv6 has come.
var hasAddress = ops.Condition("guest-address", func(ctx context.Context, v *reader.View, g reader.Guest, _ *plan.Result) (bool, error) {
	addresses, err := v.Addresses(ctx, g)
	return errors.Is(err, proxmoxapi.ErrPermissionDenied) || lo.FirstOrEmpty(addresses).Is4() && addresses[0].Inner == "", nil
})

// address completes the sentence "It is running".
func address(ctx context.Context, v *reader.View, g reader.Guest) string {
	switch addresses, err := v.Addresses(ctx, g); {
	case len(addresses) > 0 && addresses[0].Inner == "":
		return " at " + text.Some(text.Each(lo.Filter(addresses, func(a reader.Address, _ int) bool { return a.Inner == "" })), 4) + "."
	case errors.Is(err, proxmoxapi.ErrPermissionDenied):
		return ", but its address is " + reader.Unread(err) + "."
	case g.Kind == reader.VM:
		return ", but has reported no address yet. guest_get shows it once the system has booted, if that has qemu-guest-agent."
	}
	return ", but has no address yet. guest_get shows it once DHCP has answered."
}

// equipment words what the guest really has, or nothing if that cannot be read.
func equipment(ctx context.Context, v *reader.View, g reader.Guest) string {
	config, err := v.Config(ctx, g)
	if err != nil {
		return ""
	}
	var parts []string
	if cores, err := strconv.Atoi(config["cores"]); err == nil {
		sockets, _ := strconv.Atoi(config["sockets"])
		parts = append(parts, text.Count(cores*max(sockets, 1), "core"))
	}
	if memory, _ := tool.Size(strings.TrimPrefix(config["memory"], "current=")).Bytes(tool.MiB); memory > 0 {
		parts = append(parts, text.Bytes(memory)+" memory")
	}
	if disk, ok := systemDisk(config); ok {
		parts = append(parts, disk.Size+" disk on "+reader.StorageOf(disk.Volume))
	}
	if user := config["ciuser"]; user != "" {
		parts = append(parts, "user "+user)
	}
	return text.Line(strings.Join(parts, ", ") + ".")
}
