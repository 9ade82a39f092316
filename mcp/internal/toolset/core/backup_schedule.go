package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/words"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// scheduleBackups makes a backup job for the guests, or adds them to one. It runs nothing.
func scheduleBackups(ctx context.Context, c *reader.View, p *plan.Builder, r reader.Resources, guests []reader.Guest, in backupCreateIn) error {
	keep, err := retention(in.Keep)
	if err != nil {
		return err
	}
	if in.Protected {
		return tool.BadArgument("a job's backups would never be pruned with protected: leave it out.")
	}
	jobs, err := c.API.ClusterBackupGet(ctx)
	if err = cmp.Or(err, noteNextRun(ctx, c, p, in.Schedule)); err != nil {
		return err
	}
	job, exists := lo.Find(jobs, func(job proxmoxapi.BackupJob) bool { return job.ID == in.Job })
	if !exists && in.Schedule == "" {
		ids := lo.Map(jobs, func(job proxmoxapi.BackupJob, _ int) string { return job.ID })
		return fmt.Errorf("there is no backup job %.60q. There are: %s. With schedule, a new one is made", in.Job, cmp.Or(text.Some(ids, 20), "none"))
	}
	storages, err := r.StoragesFor("backup", "", cmp.Or(in.Storage, job.Storage))
	if err != nil {
		return err
	}
	storage := reader.PreferShared(storages)
	params := proxmoxapi.ClusterBackupPostParams{
		ID: new(cmp.Or(in.Job, plan.NewID("backup"))), Schedule: new(cmp.Or(in.Schedule, job.Schedule)), Storage: &storage.ID, Mode: new(cmp.Or(in.Mode, job.Mode, "snapshot")),
		PruneBackups: cmp.Or(keep, job.PruneBackups), NotesTemplate: in.notesTemplate(), Compress: lo.Ternary(storage.Resource.PluginType == "pbs", nil, new("zstd")),
	}
	if params.PruneBackups == nil && !exists && !in.Prune {
		params.PruneBackups = &proxmoxapi.PruneBackups{KeepAll: new(true)}
		p.Note("It keeps every backup, until keep gives it a retention.")
	}
	taken, err := ops.Allowed(ctx, c, p, guests, func(scratch *plan.Builder, g reader.Guest) error {
		own := params
		own.VMID = vmidList([]reader.Guest{g})
		return scratch.API.ClusterBackupPost(ctx, own)
	})
	if err != nil {
		return err
	}
	for _, node := range lo.Uniq(lo.Map(taken, func(g reader.Guest, _ int) string { return g.Node })) {
		if s, _ := r.StorageOn(node, storage.ID); !s.Available {
			p.Warn("%s is not available on %s now, so the guests there fail until it is.", storage.ID, node)
		}
	}
	if exists {
		return extendJob(ctx, p, job, taken, proxmoxapi.ClusterBackupItemPutParams{
			Schedule: lo.EmptyableToPtr(in.Schedule), Storage: lo.EmptyableToPtr(in.Storage), Mode: lo.EmptyableToPtr(in.Mode), PruneBackups: keep,
			NotesTemplate: lo.Ternary(in.Notes == "", nil, params.NotesTemplate),
		})
	}

	// A job for all guests or for a pool also takes in later ones. It does not reach into nested pools.
	switch selector := strings.TrimSpace(string(in.Guests)); {
	case len(p.Plan.LeftOut) == 0 && selector == "*":
		params.All = new(true)
	case len(p.Plan.LeftOut) == 0 && lo.EveryBy(taken, func(g reader.Guest) bool { return "pool:"+g.Pool == selector }):
		params.Pool = &taken[0].Pool
	default:
		params.VMID = vmidList(taken)
		p.Note("The job names these guests, so later ones must be added to it.")
	}
	if twin, found := lo.Find(jobs, func(j proxmoxapi.BackupJob) bool {
		return in.Job == "" && j.Schedule == in.Schedule && j.Storage == storage.ID && lo.FromPtrOr(j.Enabled, true) && j.Node+j.Exclude == "" &&
			maps.Equal(reader.VMIDSet(j.VMID), reader.VMIDSet(lo.FromPtr(params.VMID))) && j.Pool == lo.FromPtr(params.Pool)
	}); found {
		p.Plan.Notes = nil
		return extendJob(ctx, p, twin, taken, proxmoxapi.ClusterBackupItemPutParams{
			Mode: lo.Ternary(in.Mode == twin.Mode, nil, lo.EmptyableToPtr(in.Mode)), PruneBackups: lo.Ternary(reflect.DeepEqual(keep, twin.PruneBackups), nil, keep),
		})
	}
	p.Summary("Schedule backups at %q to %s of %s", in.Schedule, storage.ID, words.Guests(taken)).Note("The job is %s. Nothing is backed up now.", *params.ID)
	return p.Step("add the backup job").ClusterBackupPost(ctx, params)
}

func extendJob(ctx context.Context, p *plan.Builder, job proxmoxapi.BackupJob, guests []reader.Guest, edit proxmoxapi.ClusterBackupItemPutParams) error {
	named, excluded := reader.VMIDSet(job.VMID), reader.VMIDSet(job.Exclude)
	var added []reader.Guest
	var obstacles []error
	for _, g := range guests {
		var obstacle error
		switch {
		case cmp.Or(job.Node, g.Node) != g.Node:
			obstacle = fmt.Errorf("%s is on %s, and the job runs only on %s", g, g.Node, job.Node)
		case job.Pool != "" && job.Pool != g.Pool:
			obstacle = fmt.Errorf("%s is not in the pool %s, which is all that the job takes: guest_update can put it there", g, job.Pool)
		case job.Pool == "" && lo.Ternary(lo.FromPtr(job.All) || job.Exclude != "", excluded[g.VMID], !named[g.VMID]):
			added = append(added, g)
			delete(excluded, g.VMID)
		}
		if obstacle != nil {
			obstacles = append(obstacles, obstacle)
			p.LeaveOut(g.String(), obstacle)
		}
	}
	switch {
	case len(obstacles) == len(guests):
		return ops.NoneCan(obstacles)
	case len(added) == 0:
	case job.Exclude == "":
		edit.VMID = new(strings.TrimPrefix(job.VMID+","+*vmidList(added), ","))
	case len(excluded) == 0:
		edit.All, edit.Delete = new(true), new("exclude")
	default:
		edit.All, edit.Exclude = new(true), vmidList(lo.Map(slices.Sorted(maps.Keys(excluded)), func(vmid int64, _ int) reader.Guest { return reader.GuestAt("", "", vmid) }))
	}
	if !lo.FromPtrOr(job.Enabled, true) {
		p.Warn("The job %s is disabled, so it backs up nothing until it is enabled.", job.ID)
	}
	if reflect.ValueOf(edit).IsZero() {
		p.Summary("Nothing to do: the backup job %s has these guests already", job.ID)
		return nil
	}
	if p.Summary("Change the backup job %s", job.ID).Note("Nothing is backed up now."); len(added) > 0 {
		p.Summary("Add to the backup job %s: %s", job.ID, words.Guests(added))
	}
	return p.Step("change the backup job").ClusterBackupItemPut(ctx, job.ID, edit)
}

func vmidList(guests []reader.Guest) *string {
	return new(strings.Join(lo.Map(guests, func(g reader.Guest, _ int) string { return strconv.FormatInt(g.VMID, 10) }), ","))
}

var keepRule = lazy.Regexp(`^(?:keep-)?(?:(last|hourly|daily|weekly|monthly|yearly) *[=: ] *)?([1-9]\d{0,5})$`)

// retention reads keep, in which a bare number counts the last backups.
func retention(keep tool.List) (*proxmoxapi.PruneBackups, error) {
	var rules []string
	for _, item := range keep.Items() {
		parts := keepRule().FindStringSubmatch(strings.ToLower(item))
		if parts == nil {
			return nil, tool.BadArgument("keep must be a number of backups, or such as daily=7,weekly=4, with last, hourly, daily, weekly, monthly or yearly.")
		}
		rules = append(rules, "keep-"+cmp.Or(parts[1], "last")+"="+parts[2])
	}
	var rule proxmoxapi.PruneBackups
	err := rule.UnmarshalText([]byte(strings.Join(rules, ",")))
	return lo.Ternary(len(rules) == 0, nil, &rule), err
}

// noteNextRun has Proxmox read a schedule, so that a wrong one is refused before anybody is asked.
func noteNextRun(ctx context.Context, c *reader.View, p *plan.Builder, schedule string) error {
	if schedule == "" {
		return nil
	}
	runs, err := c.API.ClusterJobsScheduleAnalyzeGet(ctx, proxmoxapi.ClusterJobsScheduleAnalyzeGetParams{Schedule: schedule, Iterations: new(int64(1))})
	if refusal, ok := errors.AsType[*proxmoxapi.Error](err); ok && refusal.Status == http.StatusBadRequest || err == nil && len(runs) == 0 {
		return tool.BadArgument("schedule %.60q is not a calendar event that is yet to come: write it as 02:00, mon..fri 21:00 or sat 03:30.", schedule)
	}
	if len(runs) > 0 {
		p.Note("It first runs in %s.", text.Span(time.Until(time.Unix(lo.FromPtr(runs[0].Timestamp), 0))))
	}
	return nil
}
