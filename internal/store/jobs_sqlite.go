package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
)

// jobMigrations takes a job file from each format version to the next. Version
// 1 is the format of proxmox-mcps. Never edit an entry: users' files were made
// by it.
var jobMigrations = []string{`
CREATE TABLE IF NOT EXISTS jobs (
	job_id TEXT PRIMARY KEY, upid TEXT, tool TEXT NOT NULL, args_json TEXT NOT NULL, node TEXT, status TEXT NOT NULL,
	started_at INTEGER NOT NULL, ended_at INTEGER, progress INTEGER, exit_status TEXT, result_json TEXT, last_error TEXT,
	retry_count INTEGER NOT NULL DEFAULT 0, previous_upids_json TEXT NOT NULL DEFAULT '[]', retry_spec_json TEXT
);
CREATE INDEX IF NOT EXISTS idx_jobs_started_at ON jobs (started_at DESC);
CREATE INDEX IF NOT EXISTS idx_jobs_status_started ON jobs (status, started_at DESC);
CREATE INDEX IF NOT EXISTS idx_jobs_tool_started ON jobs (tool, started_at DESC);`, `
ALTER TABLE jobs ADD COLUMN caller TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN summary TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN change_id TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN steps_left INTEGER NOT NULL DEFAULT 0;`}

type jobFile struct {
	path string
	ttl  time.Duration

	mu sync.Mutex
	db *sql.DB
}

// open returns the database, without the jobs that have expired. Those that
// proxmox-mcps left, which never evicted any, count from the day of the switch.
func (s *jobFile) open(ctx context.Context) (*sql.DB, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db == nil {
		db, err := openSQLite(ctx, s.path)
		if err != nil {
			return nil, fmt.Errorf("PROXMOX_MCP_JOB_SQLITE_PATH: %w", err)
		}
		if err := transact(ctx, db, func(tx *sql.Tx) error { return migrateJobs(ctx, tx) }); err != nil {
			db.Close()
			return nil, fmt.Errorf("PROXMOX_MCP_JOB_SQLITE_PATH: open %s: %w", s.path, err)
		}
		s.db = db
	}
	_, err := s.db.ExecContext(ctx, `DELETE FROM jobs WHERE status NOT IN ('queued', 'running') AND coalesce(ended_at, started_at) < ?1
		AND (caller != '' OR (SELECT applied_at FROM schema_migrations WHERE version = 2) < ?1)`, time.Now().Add(-s.ttl).UnixMilli())
	return s.db, err
}

func migrateJobs(ctx context.Context, tx *sql.Tx) error {
	_, err := tx.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS schema_migrations (version INTEGER PRIMARY KEY, applied_at INTEGER NOT NULL)")
	if err != nil {
		return err
	}
	return migrate(ctx, tx, jobMigrations, "SELECT coalesce(max(version), 0) FROM schema_migrations",
		fmt.Sprintf("INSERT INTO schema_migrations VALUES (%%d, %d)", time.Now().UnixMilli()))
}

func (s *jobFile) put(ctx context.Context, job plan.Job) error {
	db, err := s.open(ctx)
	if err != nil {
		return err
	}
	previous, _ := json.Marshal(append([]string{}, job.PreviousUPIDs...)) // strings always encode
	var ended *int64
	if !job.Ended.IsZero() {
		ended = new(job.Ended.UnixMilli())
	}
	_, err = db.ExecContext(ctx, `REPLACE INTO jobs (
			job_id, upid, tool, args_json, node, status, started_at, ended_at, progress, exit_status, result_json, last_error,
			retry_count, previous_upids_json, caller, summary, change_id, steps_left, retry_spec_json
		) VALUES (
			?1, nullif(?2, ''), ?3, ?4, nullif(?5, ''), ?6, ?7, ?8, ?9, nullif(?10, ''), nullif(?11, ''), nullif(?12, ''),
			?13, ?14, ?15, ?16, ?17, ?18, json_object('tool', ?3, 'args', json(?4))
		)`,
		job.ID, job.UPID, job.Tool, string(job.Args), job.Node, job.Status, job.Started.UnixMilli(), ended, job.Progress, job.ExitStatus,
		string(job.Result), job.Error, job.Retries, string(previous), job.Caller, job.Summary, job.Change, job.StepsLeft)
	return err
}

func (s *jobFile) get(ctx context.Context, id string) (plan.Job, error) {
	jobs, err := s.query(ctx, "job_id = ?", id)
	if err == nil && len(jobs) == 0 {
		err = ErrNoJob
	}
	if err != nil {
		return plan.Job{}, err
	}
	return jobs[0], nil
}

func (s *jobFile) list(ctx context.Context, filter JobFilter) ([]plan.Job, error) {
	if filter.Limit == 0 {
		filter.Limit = -1
	}
	return s.query(ctx, "?1 IN ('', status) AND ?2 IN ('', tool) AND (?3 = '' OR caller IN ('', ?3)) ORDER BY started_at DESC LIMIT ?4",
		filter.Status, filter.Tool, filter.Caller, filter.Limit)
}

func (s *jobFile) query(ctx context.Context, where string, args ...any) ([]plan.Job, error) {
	db, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	const columns = `job_id, coalesce(upid, ''), tool, args_json, coalesce(node, ''), status, started_at, ended_at, CAST(progress AS INTEGER),
		coalesce(exit_status, ''), result_json, coalesce(last_error, ''), retry_count, previous_upids_json, caller, summary, change_id, steps_left`
	var jobs []plan.Job
	err = eachRow(ctx, db, "SELECT "+columns+" FROM jobs WHERE "+where, args, func(scan func(...any) error) error {
		var (
			job                    plan.Job
			args, result, previous []byte
			started                int64
			ended                  *int64
		)
		err := scan(&job.ID, &job.UPID, &job.Tool, &args, &job.Node, &job.Status, &started, &ended, &job.Progress,
			&job.ExitStatus, &result, &job.Error, &job.Retries, &previous, &job.Caller, &job.Summary, &job.Change, &job.StepsLeft)
		job.Args, job.Result, job.Started = asJSON(args), asJSON(result), time.UnixMilli(started)
		if ended != nil {
			job.Ended = time.UnixMilli(*ended)
		}
		_ = json.Unmarshal(previous, &job.PreviousUPIDs) // one damaged column must not hide the job
		jobs = append(jobs, job)
		return err
	})
	return jobs, err
}

// asJSON keeps a damaged column readable, as a string.
func asJSON(column []byte) json.RawMessage {
	if column == nil || json.Valid(column) {
		return column
	}
	quoted, _ := json.Marshal(string(column))
	return quoted
}

func (s *jobFile) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return closeOnce(&s.db)
}
