// Package store keeps what outlives a call: the history of changes, plans that
// wait for approval, the freeze switch, jobs and leases.
package store

import (
	"context"
	"database/sql"
	"fmt"
	"sync"
)

// State is the state folder, which several servers and commands may share.
type State struct {
	dir string

	mu sync.Mutex
	db *sql.DB
}

// New returns the state kept in dir, or in memory if dir is empty. Nothing is
// opened or created before it is needed.
func New(dir string) *State {
	return &State{dir: dir}
}

// Dir returns the state folder, which is empty for state in memory.
func (s *State) Dir() string { return s.dir }

// Close releases the database.
func (s *State) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return closeOnce(&s.db)
}

// stateMigrations takes state.db from each format version to the next. Never
// edit an entry: users' files were made by it.
var stateMigrations = []string{`
CREATE TABLE history (
	seq    INTEGER PRIMARY KEY AUTOINCREMENT,
	change TEXT NOT NULL,
	at     INTEGER NOT NULL,
	kind   TEXT NOT NULL,
	body   TEXT NOT NULL,
	hash   TEXT NOT NULL
);
CREATE INDEX history_by_change ON history (change);
CREATE INDEX history_by_time ON history (kind, at);
CREATE TABLE approvals (
	plan        TEXT PRIMARY KEY,
	cluster     TEXT NOT NULL,
	caller      TEXT NOT NULL,
	summary     TEXT NOT NULL,
	text        TEXT NOT NULL,
	expires     INTEGER NOT NULL,
	approved_by TEXT NOT NULL DEFAULT ''
);`, `
ALTER TABLE history ADD COLUMN cluster TEXT AS (iif(kind = 'begin' AND json_valid(body), coalesce(body ->> 'cluster_id', body ->> 'cluster'), NULL));
ALTER TABLE history ADD COLUMN job TEXT AS (iif(kind = 'begin' AND json_valid(body), body ->> 'job', NULL));
ALTER TABLE history ADD COLUMN resumes TEXT AS (iif(kind = 'begin' AND json_valid(body), body ->> 'resumes', NULL));
CREATE INDEX history_by_cluster ON history (cluster) WHERE kind = 'begin';
CREATE INDEX history_by_job ON history (job) WHERE kind = 'begin';
CREATE UNIQUE INDEX history_by_resumes ON history (resumes) WHERE kind = 'begin';
ALTER TABLE approvals ADD COLUMN body TEXT NOT NULL DEFAULT '';
ALTER TABLE approvals ADD COLUMN text_url TEXT NOT NULL DEFAULT '';
ALTER TABLE approvals ADD COLUMN approved_how TEXT NOT NULL DEFAULT '';
ALTER TABLE approvals ADD COLUMN approved_hash TEXT NOT NULL DEFAULT '';
CREATE TABLE cluster_names (name TEXT NOT NULL, cluster TEXT NOT NULL, seen INTEGER NOT NULL, PRIMARY KEY (name, cluster));
CREATE TABLE vmids (cluster TEXT NOT NULL, vmid INTEGER NOT NULL, holder TEXT NOT NULL, expires INTEGER NOT NULL, PRIMARY KEY (cluster, vmid));`}

// database opens state.db on first need, and tries again after a failure.
func (s *State) database(ctx context.Context) (*sql.DB, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db != nil {
		return s.db, nil
	}
	db, err := openSQLite(ctx, s.file("state.db"))
	if err != nil {
		return nil, err
	}
	err = transact(ctx, db, func(tx *sql.Tx) error {
		return migrate(ctx, tx, stateMigrations, "PRAGMA user_version", "PRAGMA user_version = %d")
	})
	if err != nil {
		db.Close()
		return nil, fmt.Errorf("open %s: %w", s.file("state.db"), err)
	}
	s.db = db
	return db, nil
}
