package store

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
)

func newState(t testing.TB, dir string) *State {
	t.Helper()
	s := New(dir)
	t.Cleanup(func() { s.Close() })
	return s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}

func record(t testing.TB, s *State, cluster, summary string) string {
	t.Helper()
	id := plan.NewID("c")
	stored, err := json.Marshal(plan.Plan{Summary: summary, Root: plan.Group{Steps: []*plan.Step{{Request: &plan.Request{Method: "POST", Path: "/x"}}}}})
	must(t, errors.Join(err, s.Begin(t.Context(), Change{ID: id, ClusterID: cluster}, stored)))
	must(t, s.Advance(t.Context(), id, 0, plan.Progress{Outcome: plan.Done, Task: "UPID:x"}))
	must(t, s.End(t.Context(), id, plan.Done, ""))
	return id
}

func TestChangesAreFoldedAndFiltered(t *testing.T) {
	for name, dir := range map[string]string{"memory": "", "disk": filepath.Join(t.TempDir(), "odd ?#% name")} {
		t.Run(name, func(t *testing.T) {
			s := newState(t, dir)
			first := record(t, s, "a", "first")
			record(t, s, "b", "second")
			record(t, s, "a", "third")
			for want, filter := range map[string]ChangeFilter{
				"third second first": {},
				"third first":        {Clusters: []string{"a"}},
				"second":             {Offset: 1, Limit: 1},
				"first":              {ID: first},
				"":                   {Since: time.Now().Add(time.Hour)},
			} {
				changes, err := s.Changes(t.Context(), filter)
				must(t, err)
				var got []string
				for _, c := range changes {
					got = append(got, c.Summary)
					if c.Outcome != plan.Done || c.Ended.IsZero() || c.Steps[0].Task != "UPID:x" {
						t.Errorf("%+v lacks its later events", c)
					}
				}
				if strings.Join(got, " ") != want {
					t.Errorf("%+v gives %q, want %q", filter, got, want)
				}
			}
		})
	}
}

func TestSeveralServersKeepOneChain(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	var wg sync.WaitGroup
	for range 4 {
		s := newState(t, dir)
		wg.Go(func() {
			for range 5 {
				record(t, s, "a", "change")
			}
		})
	}
	wg.Wait()
	if chain, err := newState(t, dir).Verify(t.Context()); err != nil || chain.Records != 60 {
		t.Errorf("Verify = %+v, %v; want 60 records", chain, err)
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, path := range append(files, dir) {
		if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
}

func TestVerifyFindsAlterations(t *testing.T) {
	for statement, want := range map[string]string{
		"UPDATE history SET body = replace(body, 'first', 'other')": "record 1, of change",
		"UPDATE history SET at = 0 WHERE seq = 3":                   "record 3, of change",
		"DELETE FROM history WHERE seq = 2":                         "record 2 is missing",
		"DELETE FROM history WHERE seq > 3":                         "after 3 are missing",
	} {
		s := newState(t, "")
		record(t, s, "a", "first")
		record(t, s, "a", "second")
		_, err := s.exec(t.Context(), statement)
		must(t, err)
		if _, err := s.Verify(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("after %s: %v, want %q", statement, err, want)
		}
	}
}

func TestANewerFormatIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	_, err := newState(t, dir).exec(t.Context(), "PRAGMA user_version = 99")
	must(t, err)
	if err := newState(t, dir).Begin(t.Context(), Change{}, []byte("{}")); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("Begin = %v", err)
	}
}

func TestOnlyAWaitingPlanCanBeApproved(t *testing.T) {
	s, ctx, yes := newState(t, ""), t.Context(), Approval{How: InTerminal, By: "root"}
	must(t, s.Offer(ctx, Pending{ID: "fresh", Body: []byte("{}"), Expires: time.Now().Add(time.Hour)}))
	must(t, s.Offer(ctx, Pending{ID: "stale", Body: []byte("{}"), Expires: time.Now().Add(-time.Second)}))
	if err := s.Approve(ctx, "stale", "hash", yes); !errors.Is(err, ErrNotWaiting) {
		t.Errorf("approving an expired plan: %v", err)
	}
	must(t, s.Approve(ctx, "fresh", "hash", yes))
	if approved, _ := s.ApprovedPlans(ctx); len(approved) != 1 || approved[0].Approval != yes || approved[0].ApprovedHash != "hash" {
		t.Errorf("ApprovedPlans = %+v", approved)
	}
	must(t, s.Withdraw(ctx, "fresh"))
	if _, err := s.Waiting(ctx, "fresh"); !errors.Is(err, ErrNotWaiting) || !errors.Is(s.Withdraw(ctx, "fresh"), ErrNotWaiting) {
		t.Errorf("a withdrawn plan: %v", err)
	}
}

func TestAChangeIsResumedOnce(t *testing.T) {
	s := newState(t, "")
	first := record(t, s, "a", "first")
	must(t, s.Begin(t.Context(), Change{ID: "c-second", Resumes: first}, []byte("{}")))
	if err := s.Begin(t.Context(), Change{ID: "c-third", Resumes: first}, []byte("{}")); !errors.Is(err, ErrResumed) {
		t.Errorf("a second resume: %v", err)
	}
}

func TestALeaseShowsToOtherServersUntilItIsReleased(t *testing.T) {
	dir := t.TempDir()
	release, err := newState(t, dir).Leases().Take("c-1")
	must(t, err)
	other := newState(t, dir).Leases()
	if !other.Held("c-1") || other.Held("c-2") {
		t.Error("the wrong change is held")
	}
	if release(); other.Held("c-1") {
		t.Error("it is still held")
	}
}

func TestServersThatShareAFolderReserveDifferentVMIDs(t *testing.T) {
	dir := t.TempDir()
	for _, want := range []struct {
		cluster, holder string
		vmid            int64
	}{{"a", "web", 100}, {"a", "db", 102}, {"a", "web", 100}, {"b", "db", 100}} {
		if got, err := newState(t, dir).ReserveVMID(t.Context(), want.cluster, want.holder, 100, map[int64]bool{101: true}); got != want.vmid || err != nil {
			t.Errorf("%+v got %d, %v", want, got, err)
		}
	}
}

func TestADamagedFreezeFileStillFreezes(t *testing.T) {
	s := newState(t, t.TempDir())
	must(t, os.WriteFile(s.freezeFile("prod"), nil, 0o600))
	if freezes, err := s.Freezes(); len(freezes) != 1 || !freezes[0].Covers("lab", nil) || err != nil {
		t.Errorf("Freezes = %v, %v", freezes, err)
	}
	if err := s.Unfreeze("prod"); err != nil {
		t.Error(err)
	}
	if freezes, _ := s.Freezes(); freezes != nil {
		t.Error("still frozen")
	}
}
