package prompt

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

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
	if g, ok := s.ExistingGuest(); ok && effect != "" {
		w.interrupt(effect, g)
		return true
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
		if !ops.BulkSkipsHA(s.Route, named) || !g.UnderHA() {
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
	before := len(w.losses)
	switch {
	case exists && (s.Is("DELETE guest") || s.Is("POST guests") && s.On("force")):
		w.loseGuest(s, g, of)
		s.Verdict.Losses = lo.Without(s.Verdict.Losses, safety.OverwrittenGuest)
	case exists && s.Is("POST guest/snapshot/{snapname}/rollback", "DELETE guest/snapshot/{snapname}"):
		snapshots, _ := w.facts.View.Snapshots(w.ctx, g) // unread, the route's phrase stands
		if snapshot, found := lo.Find(snapshots, func(of reader.Snapshot) bool { return of.Name == s.Param("snapname") }); found {
			format := lo.Ternary(s.Request.Method == http.MethodPost, "all changes%s since the snapshot, taken %s", "the way back%s to how it was %s")
			w.losses = append(w.losses, fmt.Sprintf(format, of, text.Ago(snapshot.Time)))
		}
	case s.Is("DELETE /nodes/{node}/storage/{storage}/content/{volume}"):
		w.loseVolume(s)
	case s.Is("DELETE /nodes/{node}/storage/{storage}/prunebackups"), s.Is("POST /nodes/{node}/vzdump") && s.Level == safety.Destructive:
		w.losePruned(s)
	case s.Request != nil && s.Request.Method == http.MethodDelete && lo.FromPtr(s.ObjectTarget).Data != nil:
		values := lo.OmitByKeys(reader.ValuesOf(s.ObjectTarget.Data), []string{"digest"})
		pairs := lo.Map(slices.Sorted(maps.Keys(values)), func(key string, _ int) string { return key + "=" + quoted(values[key]) })
		w.reasons = append(w.reasons, "It holds "+text.Shorten(strings.Join(pairs, " "), 400)+".")
	}
	if s.Request != nil {
		for _, storage := range safety.StoragesReached(w.ctx, s.Decoded, w.facts) {
			w.hit["Has disks there"] = append(w.hit["Has disks there"], w.holders(func(volume string) bool { return strings.HasPrefix(volume, storage+":") })...)
		}
	}
	return len(w.losses) > before
}

func (w *writer) loseGuest(s *cluster.Step, g reader.Guest, of string) {
	disks := reader.ValuesOf(s.GuestTarget.Data).Disks()
	if s.Param("archive") != "" { // a VM keeps the disks that its backup lacks
		if saved, err := w.facts.SavedConfig(w.ctx, g.Node, s.Param("archive")); err == nil {
			disks = lo.Filter(disks, func(d reader.Disk, _ int) bool { return saved.Saves(d.Key) })
		}
	}
	for i, disk := range disks {
		w.losses = append(w.losses, strings.TrimSpace(lo.Ternary(i == 0, "disk ", "")+disk.Key+of+" "+disk.Size))
		w.details = append(w.details, fmt.Sprintf("%s%s is %s.", disk.Key, of, disk))
	}
	snapshots, _ := w.facts.View.Snapshots(w.ctx, g) // the disks that hold them are named in any case
	if len(snapshots) > 0 {
		w.losses = append(w.losses, text.Count(len(snapshots), "snapshot")+of)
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

// wayBack says how the main step can be reversed, as far as it can.
func (w *writer) wayBack() string {
	if len(w.steps) == 0 {
		return "There is nothing to take back."
	}
	s := mainStep(w.steps)
	_, onGuest := s.ExistingGuest()
	runsCode := len(codeOf(s)) > 0 && !lo.FromPtr(s.Command).Fixed
	if snapshot, ok := lo.Find(w.steps[:s.ID], func(s *cluster.Step) bool { return s.Is("POST guest/snapshot") }); ok && runsCode {
		return "Way back: the snapshot " + visible(snapshot.Param("snapname")) + ", taken first."
	}
	switch them := lo.Ternary(len(w.guests) == 1, "it", "them"); {
	case onGuest && (runsCode || s.Level == safety.Destructive && !s.OnGuestConfig() && !strings.Contains(s.Route, "/firewall/") && !strings.Contains(s.Route, "/ha/")):
		return w.backupsAsWayBack()
	case s.Level == safety.Low || s.Request != nil && s.Request.Method == http.MethodGet:
		return "It changes nothing, but what it reads goes to the assistant."
	case s.Is("PUT /access/acl"):
		return "Way back: " + lo.Ternary(s.On("delete"), "give the role again.", "take the role away again.")
	case effects[s.Route] == "Restarts" || effects[s.Route] == "Reset" || s.Param("command") == "reboot":
		return "It comes back by itself, unless it fails to boot."
	case effects[s.Route] == "Pauses" || bulkEffects[s.Route] == "Pauses":
		return "Way back: resume " + them + "."
	case s.Is("POST /nodes/{node}/status"):
		return "Way back: only its power button, its BMC or wake on LAN."
	case effects[s.Route] != "" || bulkEffects[s.Route] == "Goes down":
		return "Way back: start " + them + " again."
	case s.Is("POST guest/status/start"):
		return "Way back: shut " + them + " down again."
	case strings.HasSuffix(s.Route, "migrate") && !s.Is("POST guest/remote_migrate") || bulkEffects[s.Route] == moves || slices.ContainsFunc(w.steps, func(s *cluster.Step) bool { return s.Is("POST guest/migrate") }):
		return "Way back: migrate " + them + " back."
	case s.Level == safety.Destructive && s.OnGuestConfig():
		return w.backupsAsWayBack()
	case s.Level == safety.Destructive:
		return "No way back."
	case s.Is("PUT guest/config", "POST guest/config") || s.Request != nil && s.Request.Method == http.MethodPut && lo.FromPtr(s.ObjectTarget).Data != nil:
		return "Way back: set the old values again, as the history has them."
	case strings.HasPrefix(Title(s), "Create ") || strings.HasPrefix(Title(s), "Add ") || s.Is("POST guests", "POST guest/clone"):
		return "Way back: remove it again."
	}
	return "This server cannot take it back."
}

func (w *writer) backupsAsWayBack() string {
	if len(w.guests) > 1 {
		count := func(has func(reader.NewestBackup) bool) int { return lo.CountBy(lo.Values(w.backups), has) }
		line := fmt.Sprintf("Way back: their backups. None was found for %d of %d.", count(func(b reader.NewestBackup) bool { return b.Volume == "" }), len(w.guests))
		if partial := count(func(b reader.NewestBackup) bool { return len(b.Lacks) > 0 }); partial > 0 {
			line += fmt.Sprintf(" %d more would lack a disk or a mount.", partial)
		}
		return line
	}
	b := w.backups[w.guests[0].VMID]
	b.PassedOver = nil // the guest's own line has them
	switch {
	case b.Volume != "":
		return "Way back: " + b.String() + "."
	case b.Blind != "":
		return "Way back unknown: its backups are not visible."
	case b.Damaged != "":
		return "No way back: its backup failed verification."
	}
	return "No way back: it has no backup."
}
