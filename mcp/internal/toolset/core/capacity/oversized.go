package capacity

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/metrics"
)

// A guest is oversized if it has at least this much, and its peaks stay below these shares of it.
const (
	largeMemory, lowMemory = 4 << 30, 0.3
	manyCores, lowCPU      = 4, 0.1
)

func writeOversized(ctx context.Context, d *text.Doc, v *reader.View, r reader.Resources) {
	large := lo.Filter(r.Guests, func(g reader.Guest, _ int) bool {
		return g.Status == reader.Running && g.Kind == reader.VM && (lo.FromPtr(g.Resource.MaxMem) >= largeMemory || lo.FromPtr(g.Resource.MaxCPU) >= manyCores)
	})
	slices.SortStableFunc(large, func(a, b reader.Guest) int {
		return cmp.Compare(lo.FromPtr(b.Resource.MaxMem), lo.FromPtr(a.Resource.MaxMem))
	})
	var lines []string
	var unjudged []reader.Guest
	for i, answer := range reader.Each(ctx, large, func(ctx context.Context, g reader.Guest) (metrics.History, error) {
		return metrics.OfGuest(ctx, v, g, g.Node, lo.Must(metrics.ParseWindow("week")))
	}) {
		g, h := large[i], answer.Value
		cpu, memory := h.Of(metrics.CPU).Summary(), h.Of(metrics.Memory).Summary()
		if time.Duration(min(cpu.Count, memory.Count))*h.Step() < shortestHistory {
			unjudged = append(unjudged, g)
			continue
		}
		var parts []string
		if has := lo.FromPtr(g.Resource.MaxMem); has >= largeMemory && memory.Max < lowMemory*float64(has) {
			parts = append(parts, fmt.Sprintf("at most %s of its %s of memory", text.Bytes(int64(memory.Max)), text.Bytes(has)))
		}
		if has := lo.FromPtr(g.Resource.MaxCPU); has >= manyCores && cpu.Max < lowCPU {
			parts = append(parts, fmt.Sprintf("at most %.1f of its %g cores", cpu.Max*has, has))
		}
		if len(parts) > 0 {
			lines = append(lines, g.Short()+": "+strings.Join(parts, ", and "))
		}
	}
	const most = 20
	d.Section("%s far larger than the last week's use, by its averages.", lo.Ternary(len(lines) == 0, "No VM is", text.Count(len(lines), "VM")+lo.Ternary(len(lines) == 1, " is", " are")))
	for _, line := range lo.Slice(lines, 0, most) {
		d.Line("- %s.", line)
	}
	if len(lines) > most {
		d.Line("For the others, guest_list has the fields cpu_p95 and memory_p95.")
	}
	if len(unjudged) > 0 {
		d.Line("Too short a history to tell: %s.", shortNames(unjudged, 12))
	}
}
