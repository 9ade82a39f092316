package tool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

// sideBySide asks all clusters at once, and gives each its share of the answer. Those that fail come first.
func (h *Host) sideBySide(ctx context.Context, call *Call, parts []part) (Result, error) {
	ctx, cancel := context.WithDeadline(ctx, call.Deadline)
	defer cancel()
	var failed, answered []string
	for i, answer := range reader.Each(ctx, parts, func(ctx context.Context, p part) (Result, error) {
		if p.err != nil {
			return Result{}, p.err
		}
		result, err := call.Tool.custom(ctx, p.Call, p.Args)
		return result, lo.Ternary(err != nil && ctx.Err() != nil, fmt.Errorf("it gave no answer within %s", text.Span(call.Patience)), err)
	}) {
		if _, mistaken := errors.AsType[*ArgumentError](answer.Err); mistaken {
			return Result{}, answer.Err
		} else if answer.Err != nil {
			failed = append(failed, NoAnswer(parts[i].Cluster, answer.Err))
		} else {
			answered = append(answered, parts[i].site.Heading(answer.Value.Text))
		}
	}
	lead := strings.Join(failed, "\n")
	return Result{Text: strings.Join(lo.Compact(append([]string{lead}, shareOut(answered, text.MaxResult-len(lead))...)), "\n\n"), IsError: len(answered) == 0}, nil
}

// NoAnswer is the line on a cluster that is missing from a report.
func NoAnswer(cluster string, cause error) string {
	return fmt.Sprintf("[%s] NO ANSWER, so it is left out: %s", cluster, text.Shorten(text.Line(plan.Explain(cause)), 400))
}

// shareOut cuts the longest texts until all fit, so that a short one is never cut for a long one's sake.
func shareOut(texts []string, room int) []string {
	const cut = "\n[Cut. For all of it, give this cluster alone.]"
	room -= len(texts) * (len(cut) + 2)
	sizes := slices.Sorted(slices.Values(lo.Map(texts, func(s string, _ int) int { return len(s) })))
	for len(sizes) > 0 && sizes[0] <= room/len(sizes) {
		room, sizes = room-sizes[0], sizes[1:]
	}
	return lo.Map(texts, func(s string, _ int) string {
		if len(sizes) == 0 || len(s) <= room/len(sizes) {
			return s
		}
		s = text.Head(s, max(0, room/len(sizes)))
		return s[:lo.Ternary(strings.Contains(s, "\n"), strings.LastIndex(s, "\n"), len(s))] + cut
	})
}
