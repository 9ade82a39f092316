// Package words has the phrases that the core tools share.
package words

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

// Size writes a figure that Proxmox left out as unknown, and never as 0. So do Usage, Load and Uptime.
func Size(bytes *int64) string {
	if bytes == nil {
		return text.Unknown
	}
	return text.Bytes(*bytes)
}

func Usage(used, total *int64) string {
	if used == nil {
		return text.Unknown
	}
	return text.Usage(*used, lo.FromPtr(total))
}

func Load(fraction, cpus *float64) string {
	if fraction == nil || cpus == nil {
		return text.Unknown
	}
	return fmt.Sprintf("%s of %g", text.Percent(*fraction), *cpus)
}

func Uptime(seconds *int64) string {
	if seconds == nil {
		return text.Unknown
	}
	return text.Span(time.Duration(*seconds) * time.Second)
}

// Guests words one guest in full, and several by their names.
func Guests(guests []reader.Guest) string {
	if len(guests) == 1 {
		return fmt.Sprintf("%s on %s", guests[0], guests[0].Node)
	}
	var names []string
	for _, g := range guests {
		names = append(names, g.Name)
	}
	return fmt.Sprintf("%d guests: %s", len(guests), text.Some(names, 5))
}

// Census counts guests: "60 guests: 41 running, 16 stopped, 3 templates".
func Census(guests []*reader.Guest) string {
	byState := map[string]int{}
	templates := 0
	for _, g := range guests {
		if g.Template {
			templates++
		} else {
			byState[g.Status]++
		}
	}
	parts := Counts(byState)
	if templates > 0 {
		parts = append(parts, text.Count(templates, "template"))
	}
	return strings.TrimSuffix(text.Count(len(guests), "guest")+": "+strings.Join(parts, ", "), ": ")
}

// Counts words a tally, the most frequent first.
func Counts(tally map[string]int) []string {
	names := slices.SortedFunc(maps.Keys(tally), func(a, b string) int { return cmp.Or(tally[b]-tally[a], cmp.Compare(a, b)) })
	for i, name := range names {
		names[i] = fmt.Sprintf("%d %s", tally[name], name)
	}
	return names
}

func Capital(s string) string {
	return strings.ToUpper(s[:1]) + s[1:]
}

// Cache follows a node's used memory.
func Cache(n reader.Node) string {
	return lo.Ternary(n.Cache == 0, "", " with "+text.Bytes(n.Cache)+" of ZFS cache")
}

// WriteCensus does not say "0 guests" for a token that cannot see them.
func WriteCensus(d *text.Doc, guests []reader.Guest, hidden string) {
	if len(guests) > 0 || hidden == "" {
		d.Line("%s.", Census(lo.ToSlicePtr(guests)))
	}
	if hidden != "" {
		d.Line("%s", hidden)
	}
}
