package reader

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pbs"
)

// A BackupServer is what its reports rest on.
type BackupServer struct {
	Datastores []*Datastore
	Jobs       []ServerJob
	Gaps       []Gap
}

// A Gap is something that could not be read.
type Gap struct {
	What, Where string
	Err         error
}

// A Datastore of a Backup Server.
type Datastore struct {
	Name        string
	Down        string // why it does not answer
	Paused      string // its maintenance mode, or that a removable one is not mounted
	Used, Total *int64 // nil where it lies in a bucket
	FullBy      time.Time
	BadChunks   int64
	Audited     bool // the token sees all its backups and jobs
	Groups      []BackupGroup
}

// A BackupGroup is the finished backups of one guest or host, the newest first.
type BackupGroup struct {
	Name      string // with its namespace
	Snapshots []pbs.AdminDatastoreSnapshotsGetEntry
}

// Newest returns when the group was last backed up.
func (g BackupGroup) Newest() time.Time { return time.Unix(lo.FromPtr(g.Snapshots[0].BackupTime), 0) }

// Verified counts the backups whose verification ended so: ok, failed, or "" for never.
func (g BackupGroup) Verified(state string) int {
	return lo.CountBy(g.Snapshots, func(s pbs.AdminDatastoreSnapshotsGetEntry) bool { return lo.FromPtr(s.Verification).State == state })
}

// The kinds of a [ServerJob].
const (
	GarbageCollection = "garbage collection"
	Verification      = "verify job"
	Sync              = "sync job"
	Prune             = "prune job"
)

// A ServerJob is one of a Backup Server's.
type ServerJob struct {
	Kind, ID, Store, Schedule string
	Task, State               string // of its last run, which has no state while it goes on
	Ended, Next               *int64
}

func (j ServerJob) String() string { return strings.TrimSpace(j.Kind+" "+j.ID) + " of " + j.Store }

// Failed reports whether its last run did.
func (j ServerJob) Failed() bool { return j.State != "" && !EndedWell(j.State) }

// Running reports whether a run has begun and not ended.
func (j ServerJob) Running() bool { return j.Task != "" && j.State == "" }

// LastRun words how that ended.
func (j ServerJob) LastRun() string {
	switch {
	case j.Running():
		return "running"
	case j.State == "":
		return "never run"
	}
	return lo.Ternary(j.Failed(), "FAILED: ", "") + text.Shorten(j.State, 120) + ", " + text.Ago(time.Unix(lo.FromPtr(j.Ended), 0))
}

// BackupServer reads the datastores, their backups and the jobs. Its lists leave out what the token may not see, without a word.
func (v *View) BackupServer(ctx context.Context) (*BackupServer, error) {
	api, s := &pbs.Client{Doer: v.API}, &BackupServer{}
	stores, err := api.AdminDatastoreGet(ctx)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	note := func(what, where string, err error, jobs ...ServerJob) {
		mu.Lock()
		defer mu.Unlock()
		if s.Jobs = append(s.Jobs, jobs...); err != nil {
			s.Gaps = append(s.Gaps, Gap{what, where, err})
		}
	}
	var usage []pbs.StatusDatastoreUsageGetEntry
	var collections []pbs.AdminGCGetEntry
	var rights map[string]map[string]bool
	Together(func() {
		var err error
		usage, err = api.StatusDatastoreUsageGet(ctx)
		note("usage", "", err)
	}, func() {
		var err error
		rights, err = api.AccessPermissionsGet(ctx)
		note("privileges", "", err)
	}, func() {
		var err error
		collections, err = api.AdminGCGet(ctx)
		note(GarbageCollection, "", err, lo.Map(collections, func(j pbs.AdminGCGetEntry, _ int) ServerJob {
			return ServerJob{GarbageCollection, "", j.Store, j.Schedule, j.UPID, j.LastRunState, j.LastRunEndTime, j.NextRun}
		})...)
	}, func() {
		jobs, err := api.AdminVerifyGet(ctx)
		note(Verification+"s", "", err, lo.Map(jobs, func(j pbs.AdminVerifyGetEntry, _ int) ServerJob {
			return ServerJob{Verification, j.ID, j.Store, j.Schedule, j.LastRunUPID, j.LastRunState, j.LastRunEndTime, j.NextRun}
		})...)
	}, func() {
		jobs, err := api.AdminSyncGet(ctx, pbs.AdminSyncGetParams{SyncDirection: new("all")})
		if refusal, ok := errors.AsType[*proxmoxapi.Error](err); ok && refusal.Status == http.StatusBadRequest { // a release that can only pull
			jobs, err = api.AdminSyncGet(ctx)
		}
		note(Sync+"s", "", err, lo.Map(jobs, func(j pbs.AdminSyncGetEntry, _ int) ServerJob {
			return ServerJob{Sync, j.ID, j.Store, j.Schedule, j.LastRunUPID, j.LastRunState, j.LastRunEndTime, j.NextRun}
		})...)
	}, func() {
		jobs, err := api.AdminPruneGet(ctx)
		note(Prune+"s", "", err, lo.FilterMap(jobs, func(j pbs.AdminPruneGetEntry, _ int) (ServerJob, bool) {
			return ServerJob{Prune, j.ID, j.Store, j.Schedule, j.LastRunUPID, j.LastRunState, j.LastRunEndTime, j.NextRun}, !lo.FromPtr(j.Disable)
		})...)
	})
	for _, listed := range stores {
		figures, _ := lo.Find(usage, func(u pbs.StatusDatastoreUsageGetEntry) bool { return u.Store == listed.Store })
		collection, _ := lo.Find(collections, func(j pbs.AdminGCGetEntry) bool { return j.Store == listed.Store })
		d := datastoreOf(listed, figures)
		d.BadChunks, d.Audited = lo.FromPtr(collection.StillBad), holds(rights, "/datastore/"+d.Name, "Datastore.Audit")
		s.Datastores = append(s.Datastores, d)
	}
	Each(ctx, s.Datastores, func(ctx context.Context, d *Datastore) (*Datastore, error) {
		if d.Down == "" && (d.Paused == "" || d.Paused == "read-only") {
			note("backups", d.Name, d.readGroups(ctx, api))
		}
		return d, nil
	})
	if rights != nil && !holds(rights, "/datastore", "Datastore.Audit") {
		note("hidden datastores, backups and jobs", "", errors.New("needs Datastore.Audit on /datastore"))
	}
	if rights != nil && !holds(rights, "/remote", "Remote.Audit") {
		note("sync jobs with a remote", "", errors.New("needs Remote.Audit on /remote"))
	}
	slices.SortFunc(s.Datastores, func(a, b *Datastore) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(s.Jobs, func(a, b ServerJob) int { return cmp.Compare(a.Store+a.String(), b.Store+b.String()) })
	slices.SortFunc(s.Gaps, func(a, b Gap) int { return cmp.Compare(a.What+a.Where, b.What+b.Where) })
	return s, ctx.Err()
}

// holds reports whether a privilege reaches all below a path, by the nearest path that is listed.
func holds(rights map[string]map[string]bool, at, privilege string) bool {
	for at != "/" && rights[at] == nil {
		at = path.Dir(at)
	}
	return rights[at][privilege]
}

func datastoreOf(listed pbs.AdminDatastoreGetEntry, usage pbs.StatusDatastoreUsageGetEntry) *Datastore {
	d := &Datastore{Name: listed.Store, Paused: lo.FromPtr(listed.Maintenance).Type}
	if listed.MountStatus == "notmounted" {
		d.Paused = "not mounted"
	}
	if d.Paused == "" {
		d.Down = usage.Error
	}
	if listed.BackendType != "s3" { // whose figures are those of its cache
		d.Used, d.Total = usage.Used, usage.Total
	}
	if full := time.Unix(lo.FromPtr(usage.EstimatedFullDate), 0); d.Total != nil && full.After(time.Now()) { // a past date means never
		d.FullBy = full
	}
	return d
}

func (d *Datastore) readGroups(ctx context.Context, api *pbs.Client) error {
	namespaces, err := api.AdminDatastoreNamespaceGet(ctx, d.Name)
	for i, answer := range Each(ctx, namespaces, func(ctx context.Context, n pbs.AdminDatastoreNamespaceGetEntry) ([]pbs.AdminDatastoreSnapshotsGetEntry, error) {
		return api.AdminDatastoreSnapshotsGet(ctx, d.Name, pbs.AdminDatastoreSnapshotsGetParams{NS: lo.EmptyableToPtr(n.NS)})
	}) {
		finished := lo.Filter(answer.Value, func(s pbs.AdminDatastoreSnapshotsGetEntry, _ int) bool { return s.Size != nil })
		slices.SortFunc(finished, func(a, b pbs.AdminDatastoreSnapshotsGetEntry) int {
			return cmp.Compare(lo.FromPtr(b.BackupTime), lo.FromPtr(a.BackupTime))
		})
		for name, snapshots := range lo.GroupBy(finished, func(s pbs.AdminDatastoreSnapshotsGetEntry) string {
			return path.Join(namespaces[i].NS, s.BackupType, s.BackupID)
		}) {
			d.Groups = append(d.Groups, BackupGroup{name, snapshots})
		}
		err = cmp.Or(err, answer.Err)
	}
	slices.SortFunc(d.Groups, func(a, b BackupGroup) int { return cmp.Compare(a.Name, b.Name) })
	return err
}
