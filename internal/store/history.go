package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
)

// The history is a log that is only appended to. A change is a "begin" event,
// "step" events and an "end" event, and each event's hash covers the hash
// before it.
type event struct {
	change string
	at     int64 // Unix milliseconds
	kind   string
	body   string // JSON
}

type stepEvent struct {
	Step int `json:"step"`
	plan.Progress
}

type endEvent struct {
	Outcome plan.Status `json:"outcome"`
	Error   string      `json:"error,omitempty"`
}

func (e event) hash(previous string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\n%s\n%d\n%s\n%s", previous, e.change, e.at, e.kind, e.body))
	return hex.EncodeToString(sum[:])
}

// ErrResumed refuses a second plan for the rest of one change.
var ErrResumed = errors.New("the change has been resumed already")

// Begin records a change before any of it is sent. Its view comes from the plan, which must hold no secret.
func (s *State) Begin(ctx context.Context, change Change, storedPlan json.RawMessage) error {
	change.Started, change.Outcome = time.Now().UTC().Truncate(time.Millisecond), plan.Unfinished
	err := s.append(ctx, change.ID, "begin", beginning{change, storedPlan})
	if failure, ok := errors.AsType[*sqlite.Error](err); ok && failure.Code() == sqlite3.SQLITE_CONSTRAINT_UNIQUE {
		return ErrResumed
	}
	return err
}

// Advance records how far a step, counted from 0, has come.
func (s *State) Advance(ctx context.Context, change string, step int, progress plan.Progress) error {
	return s.append(ctx, change, "step", stepEvent{step, progress})
}

// End records how a change ended.
func (s *State) End(ctx context.Context, change string, outcome plan.Status, cause string) error {
	return s.append(ctx, change, "end", endEvent{outcome, cause})
}

func (s *State) append(ctx context.Context, change, kind string, body any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	// The transaction takes the write lock first, so servers cannot fork the chain.
	return s.transact(ctx, func(tx *sql.Tx) error {
		var previous string
		err := tx.QueryRowContext(ctx, "SELECT hash FROM history ORDER BY seq DESC LIMIT 1").Scan(&previous)
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		e := event{change, time.Now().UnixMilli(), kind, string(encoded)}
		_, err = tx.ExecContext(ctx, "INSERT INTO history (change, at, kind, body, hash) VALUES (?, ?, ?, ?, ?)",
			e.change, e.at, e.kind, e.body, e.hash(previous))
		return err
	})
}

// A ChangeFilter narrows the history. Its zero value takes all of it.
type ChangeFilter struct {
	ID, Job, Resumes string
	Tool             string   // it has no index, so give Since too
	Clusters         []string // what [State.ClusterNames] returns
	Except           []string // the names that servers gave other clusters
	Since            time.Time
	Offset, Limit    int
}

func (f ChangeFilter) begun() (query string, args []any) {
	query, index := "kind = 'begin'", "NOT INDEXED" // SQLite would choose the index of times, and sort the whole history
	where := func(condition string, value ...any) { query, args = query+" AND "+condition, append(args, value...) }
	if len(f.Clusters) > 0 {
		where("cluster IN (?"+strings.Repeat(", ?", len(f.Clusters)-1)+")", lo.ToAnySlice(f.Clusters)...)
		index = "INDEXED BY history_by_cluster"
	}
	for _, name := range f.Except {
		where("json_extract(body, '$.cluster') IS NOT ?", name)
	}
	for column, value := range lo.OmitByValues(map[string]string{"change": f.ID, "job": f.Job, "resumes": f.Resumes}, []string{""}) {
		where(column+" = ?", value)
		index = "INDEXED BY history_by_" + column
	}
	if f.Tool != "" {
		where("json_extract(body, '$.plan.tool') = ?", f.Tool)
	}
	if !f.Since.IsZero() {
		where("at >= ? AND seq >= (SELECT seq FROM history WHERE kind = 'begin' AND at >= ? ORDER BY at LIMIT 1)", f.Since.UnixMilli(), f.Since.UnixMilli())
	}
	return "SELECT change FROM history " + index + " WHERE " + query + " ORDER BY seq DESC LIMIT ? OFFSET ?", append(args, cmp.Or(f.Limit, -1), f.Offset)
}

// Changes returns changes, the newest first.
func (s *State) Changes(ctx context.Context, filter ChangeFilter) ([]Change, error) {
	db, err := s.database(ctx)
	if err != nil {
		return nil, err
	}
	begun, args := filter.begun()
	query := "SELECT change, at, kind, body FROM history WHERE change IN (" + begun + ") ORDER BY seq"

	var changes []Change
	position := map[string]int{}
	err = eachRow(ctx, db, query, args, func(scan func(...any) error) error {
		var e event
		if err := scan(&e.change, &e.at, &e.kind, &e.body); err != nil {
			return err
		}
		if _, seen := position[e.change]; !seen {
			position[e.change] = len(changes)
			changes = append(changes, Change{})
		}
		if err := e.applyTo(&changes[position[e.change]]); err != nil {
			return fmt.Errorf("change %s is damaged, see `proxmox-mcp history --verify`: %w", e.change, err)
		}
		return nil
	})
	slices.Reverse(changes)
	return changes, err
}

func (e event) applyTo(change *Change) error {
	switch e.kind {
	case "begin":
		var b beginning
		err := json.Unmarshal([]byte(e.body), &b)
		if err == nil {
			*change, err = b.view()
		}
		return err
	case "step":
		var step stepEvent
		if err := json.Unmarshal([]byte(e.body), &step); err != nil {
			return err
		}
		if step.Step < 0 || step.Step >= len(change.Steps) {
			return fmt.Errorf("it has no step %d", step.Step+1)
		}
		change.Steps[step.Step].Progress = step.Progress
	case "end":
		var end endEvent
		if err := json.Unmarshal([]byte(e.body), &end); err != nil {
			return err
		}
		change.Outcome, change.Error, change.Ended = end.Outcome, end.Error, time.UnixMilli(e.at).UTC()
	}
	return nil
}

// A Chain is a history that verified.
type Chain struct {
	Records int64  `json:"records"`
	Head    string `json:"head"` // kept elsewhere, it shows a later rewrite of the whole file
}

// Verify recomputes the hash chain and names the first record that breaks it.
func (s *State) Verify(ctx context.Context) (Chain, error) {
	db, err := s.database(ctx)
	if err != nil {
		return Chain{}, err
	}
	// Read first, so that a server which writes meanwhile only adds records.
	var written int64
	err = db.QueryRowContext(ctx, "SELECT seq FROM sqlite_sequence WHERE name = 'history'").Scan(&written)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return Chain{}, err
	}
	var chain Chain
	err = eachRow(ctx, db, "SELECT seq, change, at, kind, body, hash FROM history ORDER BY seq", nil, func(scan func(...any) error) error {
		var (
			e      event
			seq    int64
			stored string
		)
		if err := scan(&seq, &e.change, &e.at, &e.kind, &e.body, &stored); err != nil {
			return err
		}
		if chain.Records++; seq != chain.Records {
			return fmt.Errorf("the history was altered: record %d is missing", chain.Records)
		}
		if chain.Head = e.hash(chain.Head); chain.Head != stored {
			return fmt.Errorf("the history was altered: record %d, of change %s, does not match its hash", seq, e.change)
		}
		return nil
	})
	if err == nil && chain.Records < written {
		err = fmt.Errorf("the history was altered: the records after %d are missing", chain.Records)
	}
	return chain, err
}
