package api

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s *server) routeBackups() {
	s.handle("POST /nodes/{node}/vzdump", s.vzdump)
	s.handle("GET /nodes/{node}/vzdump/extractconfig", s.extractConfig)
	s.handleStorage("GET /prunebackups", s.previewPruning)
	s.handleStorage("DELETE /prunebackups", s.prune)
}

func (s *server) vzdump(r *wire.Request) (any, error) {
	node, storageID := r.String("node"), cmp.Or(r.String("storage"), "local")
	if err := cmp.Or(permitBackup(r, storageID), checkNotesTemplate(r.String("notes-template"))); err != nil {
		return nil, err
	}
	ids, err := s.guestsToBackUp(r)
	switch {
	case err != nil:
		return nil, err
	case len(ids) == 0 && !r.Bool("all"):
		return "OK", nil
	}
	if err := requireSpace(r, storageID); err != nil {
		return nil, err
	}
	job := model.Job{Node: node, Type: "vzdump", User: r.Caller.ID}
	if len(ids) == 1 {
		job.ID = strconv.Itoa(ids[0])
	}
	var storage *model.Storage
	refusals := map[int]error{}
	job.Begin = func(t *model.Task) (err error) {
		if storage, err = s.ActiveStorage(storageID, node); err != nil {
			return fmt.Errorf("could not activate storage '%s': %w", storageID, err)
		}
		if !storage.Holds("backup") {
			return fmt.Errorf("could not get storage information for '%s': can't use storage '%[1]s' for backups - wrong content type", storageID)
		}
		t.Logf("INFO: starting new backup job: vzdump %s --storage %s", strings.Trim(fmt.Sprint(ids), "[]"), storageID)
		for _, id := range ids {
			if refusals[id] = s.checkBackup(r, id); refusals[id] == nil {
				t.Lock(s.Guests[id], "backup")
			}
		}
		return nil
	}
	job.Finish = func(t *model.Task) error {
		var failure error
		for _, id := range ids {
			err := refusals[id]
			if err == nil {
				err = s.backUp(r, t, id, storage)
			}
			if err != nil {
				t.Logf("ERROR: Backup of VM %d failed - %v", id, err)
				failure = errors.New("job errors")
			}
		}
		if failure != nil {
			t.Logf("INFO: Backup job finished with errors")
		} else {
			t.Logf("INFO: Backup job finished successfully")
		}
		return failure
	}
	return s.start(job)
}

func permitBackup(r *wire.Request, storage string) error {
	for _, name := range []string{"tmpdir", "dumpdir", "script", "job-id"} {
		if r.Has(name) && !r.Caller.IsRoot() {
			return wire.BadParam(name, "Only root may set this option.")
		}
	}
	errs := []error{unmodelled(r, "dumpdir", "script", "stop", "maxfiles")}
	if r.Bool("stdout") {
		errs = append(errs, wire.BadParam("stdout", "option is only allowed on the command line interface."))
	}
	if slices.ContainsFunc([]string{"bwlimit", "ionice", "performance"}, r.Has) {
		errs = append(errs, r.Caller.Require("/", "Sys.Modify"))
	}
	if r.Has("prune-backups") {
		errs = append(errs, r.Caller.Require("/storage/"+storage, "Datastore.Allocate"))
	}
	return cmp.Or(errs...)
}

var notesPlaceholder = lazy.Regexp(`\\.|\{\{[^\s{}]+\}\}`)

func checkNotesTemplate(template string) error {
	const param = "notes-template"
	if strings.Contains(template, "\n") {
		return wire.BadParam(param, "contains a line feed")
	}
	var escapes, variables []string
	for _, at := range notesPlaceholder().FindAllStringIndex(template, -1) {
		switch found := template[at[0]:at[1]]; {
		case slices.Contains([]string{`\\`, `\n`, "{{cluster}}", "{{guestname}}", "{{node}}", "{{vmid}}"}, found):
		case found[0] == '{':
			variables = append(variables, fmt.Sprintf("variable '%s' at char %d", strings.Trim(found, "{}"), at[0]+len("{{}}")))
		default:
			escapes = append(escapes, fmt.Sprintf("escape sequence '%s' at char %d", found, at[0]))
		}
	}
	if unknown := slices.Concat(escapes, variables); len(unknown) > 0 {
		return wire.BadParam(param, "found unknown: %s", strings.Join(unknown, ", "))
	}
	return nil
}

// guestsToBackUp returns the chosen guests of this node, and those of no node.
func (s *server) guestsToBackUp(r *wire.Request) ([]int, error) {
	all := r.Bool("all") || r.Has("exclude")
	switch {
	case all && r.Has("vmid"):
		return nil, wire.BadParam("all", "option conflicts with option 'vmid'")
	case r.Has("pool") && r.Has("vmid"):
		return nil, wire.BadParam("pool", "option conflicts with option 'vmid'")
	case !all && !r.Has("pool") && !r.Has("vmid"):
		return nil, wire.BadParam("vmid", "property is missing")
	}
	ids, excluded := guestIDs(r, "vmid"), guestIDs(r, "exclude")
	for _, g := range model.Sorted(s.Guests) {
		if all && !slices.Contains(excluded, g.ID) && r.Caller.Can(model.ACLPath(g.ID), "VM.Backup") || r.Has("pool") && g.Pool == r.String("pool") {
			ids = append(ids, g.ID)
		}
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id int) bool { return s.Guests[id] != nil && s.Guests[id].Node != r.String("node") }), nil
}

func (s *server) checkBackup(r *wire.Request, id int) error {
	g := s.Guests[id]
	if g == nil {
		return fmt.Errorf("unable to find VM '%d'", id)
	}
	return cmp.Or(r.Caller.Require(model.ACLPath(id), "VM.Backup"), s.WaitForGuest(g), g.CheckLock())
}

func retention(r *wire.Request, storage *model.Storage) model.Retention {
	return model.ParseRetention(cmp.Or(r.String("prune-backups"), storage.Options["prune-backups"]))
}

var compressions = map[string]string{"1": "lzo", "lzo": "lzo", "gzip": "gz", "zstd": "zst"}

func (s *server) backUp(r *wire.Request, t *model.Task, id int, storage *model.Storage) error {
	g := s.Guests[id]
	if g == nil {
		return fmt.Errorf("unable to find VM '%d'", id)
	}
	t.Logf("INFO: Starting Backup of VM %d (%s)", id, g.Kind)
	keep, prune := retention(r, storage), r.BoolOr("remove", true)
	unprotected := slices.DeleteFunc(s.Backups(storage, g.Node, id), func(v *model.Volume) bool { return v.Protected })
	if limit := keep.Limit(); !prune && !r.Bool("protected") && limit > 0 && len(unprotected) >= limit {
		return model.Failf("There is a max backup limit of %d enforced by the target storage or the vzdump parameters. "+
			"Either increase the limit or delete old backups.", limit)
	}
	if r.String("mode") == "stop" && g.Running {
		t.Logf("INFO: stopping virtual guest")
		g.Started = s.Clock.Now()
	}
	v := s.BackUp(g, storage, compressions[r.String("compress")], s.Clock.Now())
	v.Protected = r.Bool("protected")
	v.Notes = strings.NewReplacer(`\\`, `\`, `\n`, "\n", "{{guestname}}", g.Name(), "{{vmid}}", strconv.Itoa(id), "{{node}}", g.Node, "{{cluster}}", s.Name()).
		Replace(r.String("notes-template"))
	t.Logf("INFO: creating vzdump archive '%s'", storage.Path(v))
	if prune {
		for _, old := range keep.Expired(s.Backups(storage, g.Node, id)) {
			t.Logf("INFO: removing backup '%s'", old.ID)
			s.RemoveVolume(old)
		}
	}
	t.Logf("INFO: Finished Backup of VM %d (00:00:01)", id)
	return nil
}

func (s *server) extractConfig(r *wire.Request) (any, error) {
	v, err := s.Volume(r.String("volume"), r.String("node"))
	switch {
	case err != nil:
		return nil, err
	case v.Unfinished:
		return nil, errors.New("unable to load blob 'index.json.blob' - No such file or directory (os error 2)")
	case v.Archive == nil:
		return nil, fmt.Errorf("unable to use volume %s - content type needs to be 'backup'", v.ID)
	}
	return v.Archive.String(), permitVolume(r, v, 0)
}

// pruning returns the backups that a request is about, and those of them that would go.
func (s *server) pruning(r *wire.Request, storage *model.Storage) (backups, expired []*model.Volume) {
	node, seen := r.String("node"), map[int]bool{}
	for _, v := range s.Content(storage, node) {
		if v.Archive == nil || seen[v.Owner] || cmp.Or(r.Int("vmid"), v.Owner) != v.Owner ||
			r.Has("type") && r.String("type") != string(v.Archive.Kind) {
			continue
		}
		seen[v.Owner] = true
		own := s.Backups(storage, node, v.Owner)
		backups, expired = append(backups, own...), append(expired, retention(r, storage).Expired(own)...)
	}
	return backups, expired
}

func (s *server) previewPruning(r *wire.Request, storage *model.Storage) (any, error) {
	type entry struct {
		VolID string     `json:"volid"`
		CTime int64      `json:"ctime"`
		Type  model.Kind `json:"type"`
		VMID  int        `json:"vmid"`
		Mark  string     `json:"mark"`
	}
	list := []entry{}
	backups, expired := s.pruning(r, storage)
	for _, v := range backups {
		mark := "keep"
		if v.Protected {
			mark = "protected"
		} else if slices.Contains(expired, v) {
			mark = "remove"
		}
		list = append(list, entry{v.ID, v.Created.Unix(), v.Archive.Kind, v.Owner, mark})
	}
	return list, nil
}

func (s *server) prune(r *wire.Request, storage *model.Storage) (any, error) {
	job := model.Job{Node: r.String("node"), Type: "prunebackups", ID: storage.ID, User: r.Caller.ID}
	err := r.Caller.Require("/storage/"+storage.ID, "Datastore.Allocate")
	if r.Has("vmid") {
		job.ID = r.String("vmid") + "@" + storage.ID
		err = cmp.Or(requireSpace(r, storage.ID), r.Caller.Require(model.ACLPath(r.Int("vmid")), "VM.Backup"))
	}
	if err != nil {
		return nil, err
	}
	job.Finish = func(t *model.Task) error {
		_, expired := s.pruning(r, storage)
		for _, v := range expired {
			t.Logf("removing backup '%s'", v.ID)
			s.RemoveVolume(v)
		}
		return nil
	}
	return s.start(job)
}
