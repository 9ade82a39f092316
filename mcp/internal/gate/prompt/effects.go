package prompt

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// effects say what a route does to its guest, if that runs.
var effects = map[string]string{
	"POST guest/status/stop": "Power cut", "POST guest/status/reset": "Reset", "POST guest/snapshot/{snapname}/rollback": "Power cut",
	"POST guest/status/shutdown": "Goes down", "POST guest/agent/shutdown": "Goes down", "POST guest/status/reboot": "Restarts",
	"POST guest/status/suspend": "Pauses", "POST guest/agent/suspend-ram": "Pauses", "POST guest/agent/suspend-disk": "Goes down",
	"POST /cluster/ha/resources/{sid}/relocate": "Restarts",
}

// bulkEffects say what a route does to the running guests of its node, or to those in vms.
var bulkEffects = map[string]string{
	"POST /nodes/{node}/status": "Goes down", "POST /nodes/{node}/stopall": "Goes down", "POST /cluster/bulk-action/guest/shutdown": "Goes down",
	"POST /nodes/{node}/suspendall": "Pauses", "POST /cluster/bulk-action/guest/suspend": "Pauses",
	"POST /nodes/{node}/migrateall": moves, "POST /cluster/bulk-action/guest/migrate": moves,
	"PUT /nodes/{node}/network": "May be cut off", "PUT /cluster/sdn": "May be cut off", "DELETE /cluster/config/nodes/{node}": "Leaves the cluster",
}

const moves = "moves" // the effect depends on the kind of guest

// interruptions notes the guests that a step interrupts, and reports whether that is all there is to say of it.
func (w *writer) interruptions(s *cluster.Step) bool {
	effect := effects[s.Route]
	if s.Is("POST guest/migrate", "POST /cluster/ha/resources/{sid}/migrate") {
		effect = moves
	}
	if s.Is("POST /cluster/ha/resources", "PUT /cluster/ha/resources/{sid}") && (s.Param("state") == "stopped" || s.Param("state") == "disabled") {
		effect = "Goes down"
	}
	if s.Role == plan.Rescue {
		effect = "Rolled back and restarted if it fails"
	}
	if g, ok := s.ExistingGuest(); ok && effect != "" {
		w.interrupt(effect, g)
		w.handled[g.VMID] = true
		return true
	}
	if like := lo.FromPtr(s.Command).Like; like != nil {
		maps.Copy(w.handled, reader.VMIDSet(like.Params.Get("vms")))
	}
	named := reader.VMIDSet(strings.Join(s.Decoded.Params["vms"], ","))
	if effect = bulkEffects[s.Route]; s.Is("POST /nodes/{node}/vzdump") && (s.Param("mode") == "stop" || s.Param("mode") == "suspend") {
		effect, named = "Interrupted for the backup", reader.VMIDSet(s.Param("vmid"))
	}
	if effect == "" {
		return false
	}
	r, err := w.facts.Resources(w.ctx)
	for _, g := range r.GuestsOf(s.Param("node"), named) {
		if !w.handled[g.VMID] && (!ops.BulkSkipsHA(s.Route, named) || !g.UnderHA()) {
			w.interrupt(effect, g)
		}
	}
	if hidden := w.facts.View.HiddenGuests(w.ctx); hidden != "" && len(named) == 0 {
		w.reasons = append(w.reasons, hidden)
	}
	return err == nil && len(w.hit) > 0 && s.Request.Method == http.MethodPost
}

func (w *writer) interrupt(effect string, g reader.Guest) {
	if effect == moves {
		effect = lo.Ternary(g.Kind == reader.VM, "Moves live, with a brief pause", "Restarts on the other node")
	}
	if g.Status != reader.Stopped && g.Status != reader.Hibernated {
		w.hit[effect] = append(w.hit[effect], g)
	}
}

// lossesOf notes what a step destroys, and reports whether that says more than its route does.
func (w *writer) lossesOf(s *cluster.Step) bool {
	g, exists := s.ExistingGuest()
	of := lo.Ternary(len(w.guests) > 1, " of "+g.Short(), "")
	before, tallied := len(w.losses), w.lost
	switch {
	case s.Role == plan.Rescue:
		w.losses = append(w.losses, "in a guest that fails, what it wrote since its snapshot")
	case exists && (s.Is("DELETE guest") || s.Is("POST guests") && s.On("force")):
		w.loseGuest(s, g, of)
		s.Verdict.Losses = lo.Without(s.Verdict.Losses, safety.OverwrittenGuest)
	case exists && s.Is("POST guest/snapshot/{snapname}/rollback", "DELETE guest/snapshot/{snapname}"):
		snapshots, _ := w.view.Snapshots(w.ctx, g) // unread, the route's phrase stands
		if snapshot, found := lo.Find(snapshots, func(of reader.Snapshot) bool { return of.Name == s.Param("snapname") }); found {
			format := lo.Ternary(s.Request.Method == http.MethodPost, "all changes%s since the snapshot, taken %s", "the way back%s to how it was %s")
			w.lose(fmt.Sprintf(format, of, text.Ago(snapshot.Time)), func(t *lossTally) { t.addSnapshot(snapshot, s.Request.Method == http.MethodPost) })
		}
	case s.Is("DELETE /nodes/{node}/storage/{storage}/content/{volume}"):
		w.loseVolume(s)
	case s.Is("DELETE /nodes/{node}/storage/{storage}/prunebackups"), s.Is("POST /nodes/{node}/vzdump") && s.Level == safety.Destructive:
		w.losePruned(s)
	case s.Request != nil && s.Request.Method == http.MethodDelete && lo.FromPtr(s.ObjectTarget).Data != nil && (!w.many || !exists):
		values := lo.OmitByKeys(reader.ValuesOf(s.ObjectTarget.Data), []string{"digest"})
		pairs := lo.Map(slices.Sorted(maps.Keys(values)), func(key string, _ int) string { return key + "=" + quoted(values[key]) })
		w.reasons = append(w.reasons, "It holds "+text.Shorten(strings.Join(pairs, " "), 400)+".")
	}
	if s.Request != nil {
		for _, storage := range safety.StoragesReached(w.ctx, s.Decoded, w.facts) {
			w.hit["Has disks there"] = append(w.hit["Has disks there"], w.holders(func(volume string) bool { return strings.HasPrefix(volume, storage+":") })...)
		}
	}
	return len(w.losses) > before || w.lost != tallied
}

func (w *writer) loseGuest(s *cluster.Step, g reader.Guest, of string) {
	disks := reader.ValuesOf(s.GuestTarget.Data).Disks()
	if s.Param("archive") != "" { // a VM keeps the disks that its backup lacks
		if saved, err := w.facts.SavedConfig(w.ctx, g.Node, s.Param("archive")); err == nil {
			disks = lo.Filter(disks, func(d reader.Disk, _ int) bool { return saved.Saves(d.Key) })
		}
	}
	for i, disk := range disks {
		w.lose(strings.TrimSpace(lo.Ternary(i == 0, "disk ", "")+disk.Key+of+" "+disk.Size), func(t *lossTally) { t.disks, t.bytes = t.disks+1, t.bytes+reader.SizeOf(disk.Size) })
		w.details = append(w.details, fmt.Sprintf("%s%s is %s.", disk.Key, of, disk))
	}
	snapshots, _ := w.view.Snapshots(w.ctx, g) // the disks that hold them are named in any case
	if len(snapshots) > 0 {
		w.lose(text.Count(len(snapshots), "snapshot")+of, func(t *lossTally) { t.snapshots += len(snapshots) })
		w.details = append(w.details, fmt.Sprintf("Snapshots%s: %s.", of, text.Some(lo.Map(snapshots, func(s reader.Snapshot, _ int) string { return s.Name }), 8)))
	}
}

// holders returns the guests that have such a volume attached. Any guest may, whoever owns it.
func (w *writer) holders(fits func(volume string) bool) (holders []reader.Guest) {
	r, _ := w.facts.Resources(w.ctx) // the loss is named in any case
	guests := lo.Reject(r.Guests, func(g reader.Guest, _ int) bool { return g.Offline })
	for i, config := range reader.Each(w.ctx, guests, w.facts.Config) {
		if slices.ContainsFunc(lo.Values(config.Value.Drives()), func(drive proxmoxapi.QemuDisk) bool { return fits(drive.File) }) {
			holders = append(holders, guests[i])
		}
	}
	return holders
}

func (w *writer) loseVolume(s *cluster.Step) {
	id := s.Param("storage") + ":" + strings.TrimPrefix(s.Param("volume"), s.Param("storage")+":")
	volumes, _ := w.facts.View.API.NodeStorageContentGet(w.ctx, s.Param("node"), s.Param("storage")) // unread, the route's phrase stands
	v, found := lo.Find(volumes, func(v proxmoxapi.StorageVolume) bool { return v.VolID == id })
	if found {
		what := lo.Ternary(v.Content == "backup", "a backup from "+text.Ago(time.Unix(lo.FromPtr(v.CTime), 0)), "all data in it")
		if owner, listed := w.facts.Listed(w.ctx, lo.FromPtr(v.VMID)); listed {
			what += ", of " + owner.String()
		}
		w.losses = append(w.losses, fmt.Sprintf("%s (%s)", what, text.Bytes(lo.FromPtr(v.Size))))
	}
	if v.Content != "backup" {
		w.hit["Has it attached"] = append(w.hit["Has it attached"], w.holders(func(volume string) bool { return volume == id })...)
	}
}
