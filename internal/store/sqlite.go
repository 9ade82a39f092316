package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const busyTimeout = 10 * time.Second

// file returns the path of a file in the state folder, or "" in memory.
func (s *State) file(name string) string {
	if s.dir == "" {
		return ""
	}
	return filepath.Join(s.dir, name)
}

// openSQLite opens a database that only the user can read, or one in memory if
// path is empty. Every commit reaches the disk before it returns.
func openSQLite(ctx context.Context, path string) (*sql.DB, error) {
	source := ":memory:"
	if path != "" {
		if err := createPrivate(path); err != nil {
			return nil, err
		}
		source = fmt.Sprintf("file:%s?_txlock=immediate&_pragma=busy_timeout(%d)&_pragma=synchronous(FULL)",
			(&url.URL{Path: filepath.ToSlash(path)}).EscapedPath(), busyTimeout.Milliseconds())
	}
	db, err := sql.Open("sqlite", source)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // a second connection to :memory: would be another database
	if err := useWAL(ctx, db); err != nil {
		db.Close()
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return db, nil
}

// useWAL retries by itself, because SQLite does not wait for a busy file while
// two processes switch a new database to WAL.
func useWAL(ctx context.Context, db *sql.DB) error {
	for deadline := time.Now().Add(busyTimeout); ; time.Sleep(10 * time.Millisecond) {
		_, err := db.ExecContext(ctx, "PRAGMA journal_mode = WAL")
		failure, ok := errors.AsType[*sqlite.Error](err)
		if !ok || failure.Code()&0xff != sqlite3.SQLITE_BUSY || time.Now().After(deadline) {
			return err
		}
	}
}

// createPrivate makes the file before SQLite does, which then gives its side
// files the same mode. It never opens one that exists: closing it would drop
// the locks that this process holds on it.
func createPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

// migrate brings a file to the newest format. The two statements read its
// version, and write the one in place of %d.
func migrate(ctx context.Context, tx *sql.Tx, migrations []string, readVersion, writeVersion string) error {
	var version int
	if err := tx.QueryRowContext(ctx, readVersion).Scan(&version); err != nil {
		return err
	}
	if version > len(migrations) {
		return fmt.Errorf("its format is version %d, and this build knows up to %d: upgrade proxmox-mcp", version, len(migrations))
	}
	for ; version < len(migrations); version++ {
		if _, err := tx.ExecContext(ctx, migrations[version]+fmt.Sprintf(writeVersion, version+1)); err != nil {
			return err
		}
	}
	return nil
}

func closeOnce(db **sql.DB) error {
	open := *db
	if *db = nil; open == nil {
		return nil
	}
	return open.Close()
}

func transact(ctx context.Context, db *sql.DB, work func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback() // the first error is the one that explains
		return err
	}
	return tx.Commit()
}

// eachRow runs a query and calls visit with the scanner of each row.
func eachRow(ctx context.Context, db *sql.DB, query string, args []any, visit func(scan func(...any) error) error) error {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows.Scan); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (s *State) exec(ctx context.Context, statement string, args ...any) (changed int64, err error) {
	db, err := s.database(ctx)
	if err != nil {
		return 0, err
	}
	result, err := db.ExecContext(ctx, statement, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// transact runs work with the write lock on state.db.
func (s *State) transact(ctx context.Context, work func(*sql.Tx) error) error {
	db, err := s.database(ctx)
	if err != nil {
		return err
	}
	return transact(ctx, db, work)
}
