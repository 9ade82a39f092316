package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
)

// released returns a copy of the files that the release 2b6ff35 wrote.
func released(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/2b6ff35")))
	return dir
}

func TestTheHistoryOfFormat1OpensWholeAndGoesOn(t *testing.T) {
	dir := released(t)
	s := newState(t, dir)
	chain, err := s.Verify(t.Context())
	if err != nil || chain.Records != 19 || !strings.HasPrefix(chain.Head, "51119018") {
		t.Fatalf("Verify = %+v, %v", chain, err)
	}
	changes, err := s.Changes(t.Context(), ChangeFilter{Clusters: []string{"127.0.0.1"}})
	slices.Reverse(changes)
	printed, readErr := os.ReadFile(filepath.Join(dir, "history.json")) // by `history --json` of that release
	var want, got any
	must(t, errors.Join(err, readErr, json.Unmarshal(printed, &want), json.Unmarshal(lo.Must(json.Marshal(changes)), &got)))
	sameMoment := cmp.Comparer(func(a, b string) bool {
		moment, err := time.Parse(time.RFC3339, a)
		other, _ := time.Parse(time.RFC3339, b)
		return a == b || err == nil && moment.Equal(other)
	})
	if diff := cmp.Diff(want, got, sameMoment); diff != "" {
		t.Error(diff)
	}
	record(t, s, "a", "new")
	if chain, err := newState(t, dir).Verify(t.Context()); err != nil || chain.Records != 22 {
		t.Errorf("after a new change, Verify = %+v, %v", chain, err)
	}
	if freeze, err := s.Freezes(); err != nil || lo.FirstOrEmpty(freeze).Reason != "storage migration" {
		t.Errorf("Frozen = %+v, %v", freeze, err)
	}
}

func TestTheJobFileOfFormat2OpensWhole(t *testing.T) {
	jobs := NewJobs(filepath.Join(released(t), "jobs.db"), 100*365*24*time.Hour)
	defer jobs.Close()
	listed, err := jobs.List(t.Context(), JobFilter{})
	must(t, err)
	got := lo.Map(listed, func(j plan.Job, _ int) string { return fmt.Sprint(j.Change, " ", j.Status, " ", j.StepsLeft) })
	if diff := cmp.Diff([]string{"c-hheksgfhw6 running 1", "c-7htqit75ci failed 0", "c-r6qdtjhum2 completed 0", "c-u4dtfsdv2c completed 0"}, got); diff != "" {
		t.Error(diff)
	}
}
