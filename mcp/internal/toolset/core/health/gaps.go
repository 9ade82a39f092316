package health

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// gaps are what could not be checked, grouped by why.
type gaps struct {
	mu      sync.Mutex
	reasons map[string]map[string][]string // why, what, where
}

func (g *gaps) add(what, where, why string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.reasons == nil {
		g.reasons = map[string]map[string][]string{}
	}
	if g.reasons[why] == nil {
		g.reasons[why] = map[string][]string{}
	}
	g.reasons[why][what] = append(g.reasons[why][what], where)
}

// failed notes an error, and reports whether there was one.
func (g *gaps) failed(what, where string, err error) bool {
	if err == nil {
		return false
	}
	why := err.Error()
	if refusal, ok := errors.AsType[*proxmoxapi.Error](err); ok {
		if why = refusal.Message; refusal.Privilege != "" {
			why = "needs " + refusal.Privilege
		}
	}
	g.add(what, where, text.Shorten(why, 120))
	return true
}

func (g *gaps) write(d *text.Doc) {
	if len(g.reasons) == 0 {
		return
	}
	var lines []string
	for why, whats := range g.reasons {
		// One line for all that is missing in the same places.
		byPlaces := map[string][]string{}
		for what, places := range whats {
			slices.Sort(places)
			where := text.Some(slices.Compact(places), 4)
			byPlaces[where] = append(byPlaces[where], what)
		}
		for where, missing := range byPlaces {
			slices.Sort(missing)
			if where != "" {
				where = " of " + where
			}
			lines = append(lines, fmt.Sprintf("%s%s: %s", strings.Join(missing, ", "), where, why))
		}
	}
	slices.Sort(lines)
	d.Section("Not checked:")
	const most = 20
	for _, line := range lines[:min(len(lines), most)] {
		d.Line("- %s", line)
	}
	if len(lines) > most {
		d.Line("And %d more.", len(lines)-most)
	}
}
