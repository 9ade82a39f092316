package prompt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

// A lossTally stands for the losses of many guests.
type lossTally struct {
	disks, snapshots, rollbacks int
	bytes                       int64
	newest, oldest              time.Time // of the snapshots deleted by name, and of those returned to
}

// lose notes a loss by its phrase or, among many, by its share of the tally. The full plan has the phrase in either case.
func (w *writer) lose(phrase string, count func(*lossTally)) {
	if !w.many {
		w.losses = append(w.losses, phrase)
		return
	}
	count(&w.lost)
	w.each = append(w.each, "Lost: "+phrase+".")
}

func (t *lossTally) addSnapshot(s reader.Snapshot, returnedTo bool) {
	if returnedTo {
		t.rollbacks, t.oldest = t.rollbacks+1, lo.Earliest(cmp.Or(t.oldest, s.Time), s.Time)
	} else {
		t.snapshots, t.newest = t.snapshots+1, lo.Latest(t.newest, s.Time)
	}
}

func (t lossTally) phrases() (all []string) {
	if t.disks > 0 {
		all = append(all, fmt.Sprintf("%s with %s", text.Count(t.disks, "disk"), text.Bytes(t.bytes)))
	}
	if t.snapshots > 0 {
		all = append(all, text.Count(t.snapshots, "snapshot")+lo.Ternary(t.newest.IsZero(), "", ", the newest taken "+text.Ago(t.newest)))
	}
	if t.rollbacks > 0 {
		all = append(all, fmt.Sprintf("all changes in %s since their snapshots, the oldest taken %s", text.Count(t.rollbacks, "guest"), text.Ago(t.oldest)))
	}
	return all
}

// A setting is one key of one step, and what happens to it.
type setting struct{ key, change, now string }

// together has one sentence for each key that many steps set, with its most frequent changes.
func together(settings []setting) []string {
	const most = 3
	return lo.Map(lo.PartitionBy(settings, func(s setting) string { return s.key }), func(ofKey []setting, _ int) string {
		alike := lo.PartitionBy(ofKey, func(s setting) string { return s.change })
		if now := ofKey[0].now; len(alike) > most && lo.EveryBy(ofKey, func(s setting) bool { return s.now == now }) {
			return fmt.Sprintf("%s (%d times).", Change(ofKey[0].key, "various", now), len(ofKey))
		}
		slices.SortStableFunc(alike, func(a, b []setting) int { return len(b) - len(a) })
		changes := lo.Map(lo.Slice(alike, 0, most), func(same []setting, _ int) string {
			return same[0].change + lo.Ternary(len(same) > 1, fmt.Sprintf(" (%d times)", len(same)), "")
		})
		if len(alike) > most {
			changes = append(changes, fmt.Sprintf("and %d others, in the full plan", len(alike)-most))
		}
		return ofKey[0].key + ": " + strings.Join(changes, "; ") + "."
	})
}
