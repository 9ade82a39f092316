package core

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

// updatesTable has a row for each node, on its updates.
func updatesTable(ctx context.Context, c *reader.View, nodes []reader.Node) string {
	var rows [][]string
	var notes text.Doc
	var outdated, due, unknown int
	for i, answer := range reader.Each(ctx, nodes, func(ctx context.Context, n reader.Node) (h reader.Host, _ error) {
		if n.Reachable() {
			c.ReadSoftware(ctx, n.Name, &h)
		}
		return h, nil
	}) {
		h, name := answer.Value, nodes[i].Name
		updates, security, lists, reboot := text.Unknown, text.Unknown, text.Unknown, text.Unknown
		switch {
		case !nodes[i].Reachable():
			notes.Line("%s is OFFLINE.", name)
		case h.Updates.Err != nil:
			notes.Line("%s: updates %s.", name, reader.Unread(h.Updates.Err))
		default:
			updates, security = strconv.Itoa(len(h.Updates.Value)), strconv.Itoa(len(h.SecurityUpdates()))
			if fresh, ok := strings.CutPrefix(reader.ListsAge(h.Refresh.Value), "the package lists were refreshed "); ok {
				lists = fresh
			} else {
				notes.Line("%s: %s.", name, fresh)
			}
		}
		if names := h.SecurityUpdates(); len(names) > 0 {
			notes.Line("%s, security: %s.", name, text.Some(names, 12))
		}
		if h.Kernel() != "" && h.Packages.Err == nil {
			reboot = lo.Ternary(h.WaitingKernel() == "", "no", "DUE for "+h.WaitingKernel())
		}
		outdated, due = outdated+min(len(h.Updates.Value), 1), due+min(len(h.WaitingKernel()), 1)
		unknown += lo.Ternary(updates == text.Unknown || reboot == text.Unknown || lists == text.Unknown, 1, 0)
		rows = append(rows, []string{name, cmp.Or(h.Version(), text.Unknown), cmp.Or(h.Kernel(), text.Unknown), updates, security, lists, reboot})
	}
	var d text.Doc
	d.Line("%s: %d with updates, %d with a reboot due%s.", text.Count(len(nodes), "node"), outdated, due, lo.Ternary(unknown == 0, "", fmt.Sprintf(", %d not fully known", unknown)))
	d.Table([]string{"NODE", "VERSION", "KERNEL", "UPDATES", "SECURITY", "LISTS REFRESHED", "REBOOT"}, rows)
	d.Append(notes.String())
	if outdated > 0 {
		d.Line("Proxmox does not mark security updates. SECURITY counts kernels, microcode and Debian's stable updates, of which some only fix bugs.")
	}
	return d.String()
}
