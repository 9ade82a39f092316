package api

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s configServer) routeBackupJobs() {
	jobs := s.serve(&collection{
		path: "/cluster/backup", key: "id", table: func() *model.Table { return &s.BackupJobs },
		defaultType: "vzdump", unstored: []string{"starttime", "dow"},
		exists: "Job '{id}' already exists", absentOnUpdate: "no such vzdump job",
		newID: func(r *wire.Request) string { return cmp.Or(r.String("id"), s.NewUUID()) },
		guard: s.guardBackupJob, check: checkBackupJob, show: s.showBackupJob,
	})
	s.handle("GET /cluster/backup/{id}/included_volumes", func(r *wire.Request) (any, error) {
		if err := jobs.guard(r, "read"); err != nil {
			return nil, err
		}
		return s.includedVolumes(r), nil
	})
	s.handle("GET /cluster/jobs/schedule-analyze", func(r *wire.Request) (any, error) {
		runs, at := []object{}, s.Clock.Now()
		if r.Has("starttime") {
			at = time.Unix(int64(r.Int("starttime")), 0)
		}
		for range cmp.Or(r.Int("iterations"), 10) {
			if at = model.NextEvent(r.String("schedule"), at); at.IsZero() {
				break
			}
			runs = append(runs, object{"timestamp": at.Unix(), "utc": at.UTC().Format(time.ANSIC)})
		}
		return runs, nil
	})
	s.handle("GET /cluster/backup-info", directory("subdir", "not-backed-up"))
	s.handle("GET /cluster/backup-info/not-backed-up", s.notBackedUp)
}

func (s configServer) showBackupJob(r *wire.Request, job model.Entry, answer object) bool {
	delete(answer, "digest")
	expand(s.params["POST /cluster/backup"], answer, "prune-backups", "fleecing", "performance")
	if next := model.NextEvent(job.Config["schedule"], s.Clock.Now()); !r.Has("id") && !next.IsZero() {
		answer["next-run"] = next.Unix()
	}
	return true
}

func (s configServer) guardBackupJob(r *wire.Request, verb string) error {
	job := s.BackupJobs.Get(r.String("id"))
	absent := wire.BadParam("id", "No such job '%s'", r.String("id"))
	switch {
	case verb == "read" && job == nil:
		return absent
	case verb == "delete" && job == nil:
		return quoted(absent)
	case verb != "create" && verb != "update":
		return nil
	}
	if err := s.permitBackupJob(r, verb, job); err != nil {
		return err
	}
	switch {
	case r.Has("schedule") && r.Has("starttime"):
		return wire.BadParam("starttime", "'starttime' and 'schedule' cannot both be set")
	case verb == "create" && !r.Has("schedule") && !r.Has("starttime"):
		return wire.BadParam("schedule", "neither 'starttime' nor 'schedule' were set")
	case verb == "update" && len(r.Names()) == 1:
		return errors.New("no options specified")
	}
	for _, key := range r.List("delete") {
		if s.params["POST /cluster/backup"].Properties[key] == nil || slices.Contains([]string{"id", "schedule", "enabled"}, key) {
			return quoted(wire.BadParam("delete", "unknown option '%s'", key))
		}
	}
	return nil
}

func (s *server) permitBackupJob(r *wire.Request, verb string, job model.Config) error {
	touches := func(key string) bool { return r.Has(key) || slices.Contains(r.List("delete"), key) }
	for _, key := range []string{"tmpdir", "dumpdir", "script", "job-id"} {
		if touches(key) && !r.Caller.IsRoot() {
			return wire.BadParam(key, "Only root may set this option.")
		}
	}
	var errs []error
	if slices.ContainsFunc([]string{"bwlimit", "ionice", "performance"}, touches) {
		errs = append(errs, r.Caller.Require("/", "Sys.Modify"))
	}
	if fleecing, _ := r.Props("fleecing"); fleecing["storage"] != "" {
		errs = append(errs, requireSpace(r, fleecing["storage"]))
	}
	if verb == "create" || touches("storage") {
		errs = append(errs, r.Caller.Require("/storage/"+cmp.Or(r.String("storage"), "local"), "Datastore.Allocate"))
	}
	if pool := r.String("pool"); pool != "" {
		_, err := s.Pool(pool)
		errs = append(errs, err, r.Caller.Require("/pool/"+pool, "VM.Backup"))
	}
	if verb == "update" && job != nil {
		if job["dumpdir"] != "" && !r.Caller.IsRoot() {
			errs = append(errs, model.Failf("only root@pam may edit jobs with a 'dumpdir' option."))
		}
		errs = append(errs, quoted(r.Caller.Require("/storage/"+cmp.Or(job["storage"], "local"), "Datastore.Allocate")))
	}
	return cmp.Or(errs...)
}

// checkBackupJob settles the schedule, and lets one way to select guests replace the others.
func checkBackupJob(r *wire.Request, e model.Entry, _ model.Config) error {
	job := e.Config
	for _, key := range []string{"all", "exclude", "pool"} {
		if given(r, key) && given(r, "vmid") {
			return quoted(wire.BadParam(key, "option conflicts with option 'vmid'"))
		}
	}
	if r.Has("starttime") {
		days := strings.Join(r.List("dow"), ",")
		job["schedule"] = strings.TrimSpace(strings.TrimPrefix(days, "mon,tue,wed,thu,fri,sat,sun") + " " + r.String("starttime"))
	}
	fill(job, model.Config{"enabled": "1"})
	switch {
	case r.Has("vmid"):
		job["vmid"], job["all"], job["exclude"], job["pool"] = strings.Join(r.List("vmid"), ","), "", "", ""
	case r.Bool("all") || r.Has("exclude") && !r.Has("pool"):
		job["all"], job["vmid"], job["pool"] = "1", "", ""
	case job["pool"] != "":
		job["vmid"], job["all"], job["exclude"] = "", "", ""
	case job["exclude"] != "":
		job["all"] = "1"
	}
	if !job.On("all") && !job.On("stop") && job["pool"] == "" && job["vmid"] == "" {
		return quoted(wire.BadParam("vmid", "property is missing"))
	}
	return nil
}

func (s *server) includedVolumes(r *wire.Request) object {
	guests := []object{}
	for _, id := range s.Covered(s.BackupJobs.Get(r.String("id"))) {
		g := s.Guests[id]
		switch {
		case !r.Caller.Can(model.ACLPath(id), "VM.Audit"):
		case g == nil:
			guests = append(guests, object{"id": id, "type": "unknown", "leaf": 1})
		default:
			disks := []object{}
			for _, d := range g.Disks() {
				if !d.CDROM() && !d.Unused() {
					included, reason := inclusion(g, d)
					disks = append(disks, object{"id": fmt.Sprint(id, ":", d.Key), "name": d.Volume(), "included": flag(included), "reason": reason, "leaf": 1})
				}
			}
			guests = append(guests, object{"id": id, "type": g.Kind, "name": g.Config[g.Kind.NameKey()], "children": disks, "leaf": flag(len(disks) == 0)})
		}
	}
	return object{"children": guests}
}

// inclusion tells whether a backup holds a disk, and Proxmox's reason.
func inclusion(g *model.Guest, d model.Disk) (included bool, reason string) {
	setting, set := d.Props["backup"]
	switch {
	case d.Key == "efidisk0" && g.Config["bios"] != "ovmf":
		return false, "efidisk but no OVMF BIOS"
	case g.Kind == model.VM && set:
		return model.IsOn(setting), "backup=no" // also for backup=1
	case g.Kind == model.VM:
		return true, "backup=yes"
	case d.Key == "rootfs":
		return true, "rootfs"
	case d.OnHost():
		return false, "not a volume"
	case model.IsOn(setting):
		return true, "enabled"
	}
	return false, "disabled"
}

// notBackedUp lists the guests that no job selects. A disabled job counts as one.
func (s *server) notBackedUp(r *wire.Request) (any, error) {
	var covered []int
	for _, job := range s.BackupJobs {
		covered = append(covered, s.Covered(job.Config)...)
	}
	type entry struct {
		VMID int        `json:"vmid"`
		Type model.Kind `json:"type"`
		Name string     `json:"name,omitempty"`
	}
	list := []entry{}
	for id, g := range s.Guests {
		if !slices.Contains(covered, id) && r.Caller.Can(model.ACLPath(id), "VM.Audit") {
			list = append(list, entry{id, g.Kind, g.Config[g.Kind.NameKey()]})
		}
	}
	return unordered(list, func(e entry) any { return e.VMID }), nil
}
