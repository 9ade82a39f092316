package core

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

// size, usage, load and uptime write a figure that Proxmox left out as
// unknown, and never as 0.

func size(bytes *int64) string {
	if bytes == nil {
		return text.Unknown
	}
	return text.Bytes(*bytes)
}

func usage(used, total *int64) string {
	if used == nil {
		return text.Unknown
	}
	return text.Usage(*used, lo.FromPtr(total))
}

func load(fraction, cpus *float64) string {
	if fraction == nil || cpus == nil {
		return text.Unknown
	}
	return fmt.Sprintf("%s of %g", text.Percent(*fraction), *cpus)
}

func uptime(seconds *int64) string {
	if seconds == nil {
		return text.Unknown
	}
	return text.Span(time.Duration(*seconds) * time.Second)
}

// named words one guest in full, and several by their names.
func named(guests []reader.Guest) string {
	if len(guests) == 1 {
		return fmt.Sprintf("%s on %s", guests[0], guests[0].Node)
	}
	var names []string
	for _, g := range guests {
		names = append(names, g.Name)
	}
	return fmt.Sprintf("%d guests: %s", len(guests), text.Some(names, 5))
}

// census counts guests: "60 guests: 41 running, 16 stopped, 3 templates".
func census(guests []reader.Guest) string {
	byState := map[string]int{}
	templates := 0
	for _, g := range guests {
		if g.Template {
			templates++
		} else {
			byState[g.Status]++
		}
	}
	parts := counts(byState)
	if templates > 0 {
		parts = append(parts, text.Count(templates, "template"))
	}
	return strings.TrimSuffix(text.Count(len(guests), "guest")+": "+strings.Join(parts, ", "), ": ")
}

// counts words a tally, the most frequent first.
func counts(tally map[string]int) []string {
	names := slices.SortedFunc(maps.Keys(tally), func(a, b string) int { return cmp.Or(tally[b]-tally[a], cmp.Compare(a, b)) })
	for i, name := range names {
		names[i] = fmt.Sprintf("%d %s", tally[name], name)
	}
	return names
}

func capital(s string) string {
	return strings.ToUpper(s[:1]) + s[1:]
}

// cacheWords follows a node's used memory.
func cacheWords(n reader.Node) string {
	return lo.Ternary(n.Cache == 0, "", " with "+text.Bytes(n.Cache)+" of ZFS cache")
}
