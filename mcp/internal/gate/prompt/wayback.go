package prompt

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// wayBack says how the main step can be reversed, as far as it can.
func (w *writer) wayBack() string {
	if len(w.steps) == 0 {
		return "There is nothing to take back."
	}
	s := mainStep(w.steps)
	if w.plan.WayBack != "" {
		return w.plan.WayBack
	}
	_, onGuest := s.ExistingGuest()
	runsCode := len(codeOf(s)) > 0 && !lo.FromPtr(s.Command).Fixed
	if snapshot, ok := lo.Find(w.steps[:s.ID], func(s *cluster.Step) bool { return s.Is("POST guest/snapshot") }); ok && runsCode {
		return "Way back: the snapshot " + visible(snapshot.Param("snapname")) + ", taken first."
	}
	switch them := lo.Ternary(len(w.guests) == 1, "it", "them"); {
	case onGuest && (runsCode || s.Level == safety.Destructive && !s.OnGuestConfig() && !strings.Contains(s.Route, "/firewall/") && !strings.Contains(s.Route, " /cluster/")):
		return w.backupsAsWayBack()
	case s.Level == safety.Low || s.Request != nil && s.Request.Method == http.MethodGet:
		return "It changes nothing, but what it reads goes to the assistant."
	case s.Is("POST /cluster/ha/resources", "DELETE /cluster/ha/resources/{sid}", "POST /cluster/ha/rules"):
		return "Way back: change_undo reverses it."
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
