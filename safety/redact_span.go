package safety

import (
	"cmp"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// A span is where a secret stands in a text.
type span struct{ from, to int }

func (s span) of(text string) string { return text[s.from:s.to] }

func shifted(spans []span, offset int) []span {
	for i := range spans {
		spans[i].from += offset
		spans[i].to += offset
	}
	return spans
}

// matchSpans returns the first group of each match.
func matchSpans(pattern lazy.Pattern, text string) (spans []span) {
	for _, at := range pattern().FindAllStringSubmatchIndex(text, -1) {
		spans = append(spans, span{at[2], at[3]})
	}
	return spans
}

// standIns are what Proxmox and the client write in a secret's place.
var standIns = []string{"", "**********", "<hidden>", "[hidden]"}

// merged sorts spans, joins those that touch, and drops those that hold a stand-in.
func merged(text string, spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	joined := spans[:0]
	for _, at := range spans {
		switch last := len(joined) - 1; {
		case slices.Contains(standIns, at.of(text)):
		case last >= 0 && at.from <= joined[last].to:
			joined[last].to = max(joined[last].to, at.to)
		default:
			joined = append(joined, at)
		}
	}
	return joined
}

func maskSpans(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	var masked strings.Builder
	done := 0
	for _, at := range merged(text, spans) {
		masked.WriteString(text[done:at.from])
		masked.WriteString(Mask)
		done = at.to
	}
	masked.WriteString(text[done:])
	return masked.String()
}
