package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
)

func ids(t *testing.T, jobs *Jobs, filter JobFilter) string {
	t.Helper()
	listed, err := jobs.List(t.Context(), filter)
	must(t, err)
	var all []string
	for _, job := range listed {
		all = append(all, job.ID)
	}
	return strings.Join(all, " ")
}

func TestJobStoresKeepOneContract(t *testing.T) {
	for name, jobs := range map[string]*Jobs{
		"memory": NewJobs("", time.Hour),
		"sqlite": NewJobs(filepath.Join(t.TempDir(), "new", "jobs.sqlite3"), time.Hour),
	} {
		t.Run(name, func(t *testing.T) {
			defer jobs.Close()
			ctx, now := t.Context(), time.Now().Truncate(time.Millisecond)
			none := json.RawMessage(`{}`)
			full := plan.Job{
				ID: "full", Tool: "start_vm", Args: json.RawMessage(`{"vmid":"100"}`), Caller: "a", Summary: "Start", Change: "c-1", StepsLeft: 1,
				UPID: "UPID:2", Node: "pve1", PreviousUPIDs: []string{"UPID:1"}, Status: plan.JobFailed, Started: now.Add(-time.Minute), Ended: now,
				Progress: new(40), ExitStatus: "boom", Result: json.RawMessage(`"text"`), Error: "cause", Retries: 2,
			}
			bare := plan.Job{ID: "bare", Tool: "stop_vm", Args: none, Caller: "b", Status: plan.JobRunning, Started: now}
			for _, job := range []plan.Job{
				{ID: "full", Tool: "start_vm", Args: none, Caller: "a", Status: plan.JobRunning, Started: now},
				bare, full,
				{ID: "long", Tool: "start_vm", Args: none, Caller: "a", Status: plan.JobRunning, Started: now.Add(-48 * time.Hour)},
				{ID: "expired", Tool: "start_vm", Args: none, Caller: "a", Status: plan.JobCompleted, Started: now.Add(-3 * time.Hour), Ended: now.Add(-2 * time.Hour)},
			} {
				must(t, jobs.Put(ctx, job, false))
			}

			for _, want := range []plan.Job{full, bare} {
				got, err := jobs.Get(ctx, want.ID)
				must(t, err)
				if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
					t.Error(diff)
				}
			}
			if _, err := jobs.Get(ctx, "expired"); !errors.Is(err, ErrNoJob) {
				t.Errorf("an expired job: %v", err)
			}
			for want, filter := range map[string]JobFilter{
				"bare full long": {},
				"bare long":      {Status: plan.JobRunning},
				"full long":      {Tool: "start_vm"},
				"bare":           {Caller: "b"},
				"bare full":      {Limit: 2},
			} {
				if got := ids(t, jobs, filter); got != want {
					t.Errorf("%+v lists %q, want %q", filter, got, want)
				}
			}
		})
	}
}

func TestAJobFileOfProxmoxMCPSOpensWithAllItsJobs(t *testing.T) {
	path := filepath.Join(t.TempDir(), "proxmox-jobs.sqlite3")
	db, err := sql.Open("sqlite", path)
	must(t, err)
	_, err = db.ExecContext(t.Context(), `PRAGMA journal_mode = WAL;
		CREATE TABLE schema_migrations (version INTEGER PRIMARY KEY, applied_at INTEGER NOT NULL);
		INSERT INTO schema_migrations VALUES (1, 1700000000000);
		CREATE TABLE jobs (job_id TEXT PRIMARY KEY, upid TEXT, tool TEXT NOT NULL, args_json TEXT NOT NULL, node TEXT, status TEXT NOT NULL,
			started_at INTEGER NOT NULL, ended_at INTEGER, progress INTEGER, exit_status TEXT, result_json TEXT, last_error TEXT,
			retry_count INTEGER NOT NULL DEFAULT 0, previous_upids_json TEXT NOT NULL DEFAULT '[]', retry_spec_json TEXT);
		INSERT INTO jobs VALUES ('done', 'UPID:2', 'start_vm', '{"vmid":"100"}', 'pve1', 'completed', 1700000002000, 1700000003000, 99.5, 'OK',
			'{"status":"stopped"}', NULL, 1, '["UPID:1"]', '{"tool":"start_vm","args":{"vmid":"100"}}');
		INSERT INTO jobs (job_id, tool, args_json, status, started_at) VALUES ('damaged', 'stop_vm', '{"vm', 'queued', 1700000001000)`)
	must(t, errors.Join(err, db.Close()))

	for range 2 { // before and after the migration
		jobs := NewJobs(path, 24*time.Hour)
		if got := ids(t, jobs, JobFilter{Caller: "local"}); got != "done damaged" {
			t.Errorf("it lists %q", got)
		}
		got, err := jobs.Get(t.Context(), "done")
		want := plan.Job{
			ID: "done", Tool: "start_vm", Args: json.RawMessage(`{"vmid":"100"}`), UPID: "UPID:2", Node: "pve1", PreviousUPIDs: []string{"UPID:1"},
			Status: plan.JobCompleted, Started: time.UnixMilli(1700000002000), Ended: time.UnixMilli(1700000003000), Progress: new(99),
			ExitStatus: "OK", Result: json.RawMessage(`{"status":"stopped"}`), Retries: 1,
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
		must(t, errors.Join(err, jobs.Close()))
	}
}
