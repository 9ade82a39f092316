// Package metrics reads the history that Proxmox keeps of guests, nodes and
// storages, sums it up and draws it.
package metrics

import (
	"cmp"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
)

// A Window is a stretch of time that ends now.
type Window struct {
	Length time.Duration
	frame  string // the shortest of Proxmox's timeframes that covers it
}

const day = 24 * time.Hour

var frames = []Window{{time.Hour, "hour"}, {day, "day"}, {7 * day, "week"}, {30 * day, "month"}, {365 * day, "year"}}

// ParseWindow reads the name of a timeframe or a length such as 6h. Nothing means an hour.
func ParseWindow(typed string) (Window, error) {
	typed = strings.ToLower(strings.TrimSpace(cmp.Or(typed, "hour")))
	length, _ := tool.Span(typed).Duration("") // 0 for anything else
	for _, w := range frames {
		switch {
		case typed == w.frame:
			return w, nil
		case length >= 2*time.Minute && length <= w.Length:
			return Window{length, w.frame}, nil
		}
	}
	return Window{}, tool.BadArgument("timeframe must be hour, day, week, month, year or a length from 2m to 365d, not %q.", text.Shorten(typed, 40))
}

// String reads after "the last".
func (w Window) String() string {
	for _, whole := range frames {
		if w == whole {
			return w.frame
		}
	}
	return text.Span(w.Length)
}
