package proxmoxapi_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A scriptedTask is a Doer that knows one task, whose log fills evenly while it runs.
type scriptedTask struct {
	lasts      time.Duration
	exitStatus string
	log        []string
	pollErrors []error // for the first polls
	logError   error

	began     time.Time
	polls     int
	bytesSent int
}

func (s *scriptedTask) wait(ctx context.Context, opts ...proxmoxapi.WaitOption) (proxmoxapi.Task, error) {
	s.began = time.Now()
	return proxmoxapi.Over(s).Wait(ctx, startUPID, opts...)
}

func (s *scriptedTask) Do(_ context.Context, req proxmoxapi.Request) (proxmoxapi.Response, error) {
	switch path, _ := url.PathUnescape(req.Path); path {
	case "/nodes/pve2/tasks/" + startUPID + "/status":
		if s.polls++; s.polls <= len(s.pollErrors) && s.pollErrors[s.polls-1] != nil {
			return proxmoxapi.Response{}, s.pollErrors[s.polls-1]
		}
		if time.Since(s.began) < s.lasts {
			return proxmoxapi.Response{Data: []byte(`{"status":"running"}`)}, nil
		}
		return proxmoxapi.Response{Data: fmt.Appendf(nil, `{"status":"stopped","exitstatus":%q}`, s.exitStatus)}, nil
	case "/nodes/pve2/tasks/" + startUPID + "/log":
		page := s.logPage(req.Params)
		s.bytesSent += len(page.Data)
		return page, s.logError
	}
	return proxmoxapi.Response{}, &proxmoxapi.Error{Status: 400, Message: "unexpected " + req.Path}
}

func (s *scriptedTask) logPage(params url.Values) proxmoxapi.Response {
	written := s.log
	if ran := time.Since(s.began); ran < s.lasts {
		written = written[:time.Duration(len(written))*ran/s.lasts]
	}
	if len(written) == 0 {
		return proxmoxapi.Response{Data: []byte(`[{"n":1,"t":"no content"}]`), Total: 1}
	}
	start, _ := strconv.Atoi(params.Get("start"))
	limit, _ := strconv.Atoi(params.Get("limit"))
	var page []map[string]any
	for i := start; i < min(start+limit, len(written)); i++ {
		page = append(page, map[string]any{"n": i + 1, "t": written[i]})
	}
	data, _ := json.Marshal(page)
	return proxmoxapi.Response{Data: data, Total: int64(len(written))}
}

func numberedLines(count int) (lines []string) {
	for i := range count {
		lines = append(lines, fmt.Sprint("line ", i+1))
	}
	return lines
}

func TestWaitingForNoTask(t *testing.T) {
	client := proxmoxapi.Over(nil)
	for _, upid := range []proxmoxapi.UPID{""} {
		if task, err := client.Wait(t.Context(), upid); err != nil || task != (proxmoxapi.Task{}) {
			t.Errorf("%q gives %v, %v", upid, task, err)
		}
	}
	for upid, want := range map[proxmoxapi.UPID]string{"UPID:pve1:cut": "not a task ID", "upid:pve1": "not a task ID", " ": "not a task ID", "OK": "no task was started"} {
		_, err := client.Wait(t.Context(), upid)
		wantErrorText(t, err, want)
	}
}

func TestExitStatuses(t *testing.T) {
	for exit, wantFailure := range map[string]bool{
		"OK": false, "WARNINGS: 2": false, "WARNINGS: disk full": true, "unexpected status": true, "": true,
	} {
		task, err := (&scriptedTask{exitStatus: exit, logError: errors.New("no log")}).wait(t.Context())
		if _, failed := errors.AsType[*proxmoxapi.TaskError](err); failed != wantFailure || failed != (err != nil) {
			t.Errorf("%q gives %v", exit, err)
		}
		if (task.Warnings == 2) != (exit == "WARNINGS: 2") || task.ExitStatus == "" || task.ID != "100" {
			t.Errorf("%q gives %#v", exit, task)
		}
	}
}

func TestAFailedTaskCarriesTheEndOfItsLog(t *testing.T) {
	for _, count := range []int{0, 3, 25, 26, 5000} {
		log := numberedLines(count)
		_, err := (&scriptedTask{exitStatus: "VM is locked (backup)", log: log}).wait(t.Context())
		wantSentinels(t, err, proxmoxapi.ErrLocked)
		wantErrorText(t, err, "task qmstart 100 on pve2 failed: VM is locked (backup)")
		if failure, _ := errors.AsType[*proxmoxapi.TaskError](err); !slices.Equal(failure.Log, log[max(0, count-25):]) {
			t.Errorf("of %d lines, got %q", count, failure.Log)
		}
	}
}

// These run on synctest's clock, so the times are exact whatever the machine's load.
func TestPollingIsQuickAndThenBacksOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for lasts := time.Duration(0); lasts < 3*time.Second; lasts += 37 * time.Millisecond {
			script := &scriptedTask{lasts: lasts, exitStatus: "OK"}
			if _, err := script.wait(t.Context()); err != nil || time.Since(script.began)-lasts > 70*time.Millisecond {
				t.Errorf("a task of %s was noticed after %s: %v", lasts, time.Since(script.began), err)
			}
		}
		script := &scriptedTask{lasts: time.Hour, exitStatus: "OK"}
		if _, err := script.wait(t.Context()); err != nil || script.polls > 1900 || time.Since(script.began) > time.Hour+2*time.Second {
			t.Errorf("an hour's task took %d polls and %s: %v", script.polls, time.Since(script.began), err)
		}
	})
}

func TestFailedPolls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		blips := slices.Repeat([]error{&proxmoxapi.Error{Status: 595}}, 5)
		if _, err := (&scriptedTask{lasts: time.Minute, exitStatus: "OK", pollErrors: slices.Concat(blips, []error{nil}, blips)}).wait(t.Context()); err != nil {
			t.Errorf("after two passing faults: %v", err)
		}

		_, err := (&scriptedTask{exitStatus: "OK", pollErrors: slices.Concat(blips, blips)}).wait(t.Context())
		wantSentinels(t, err, proxmoxapi.ErrOutcomeUnknown)

		absent := &proxmoxapi.Error{Status: 400, Fields: map[string]string{"upid": "no such task"}}
		_, err = (&scriptedTask{exitStatus: "OK", pollErrors: []error{absent}}).wait(t.Context())
		wantSentinels(t, err, proxmoxapi.ErrNotFound)
	})
}

func TestWaitEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 45*time.Second)
		defer cancel()
		task, err := (&scriptedTask{lasts: time.Hour}).wait(ctx)
		wantSentinels(t, err)
		if !errors.Is(err, context.DeadlineExceeded) || task.UPID != startUPID || task.ExitStatus != "" {
			t.Errorf("got %#v, %v", task, err)
		}
	})
}

func TestProgressGivesEachLineOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, count := range []int{2, 9000} {
			var lines []string
			var reports []proxmoxapi.Task
			script := &scriptedTask{lasts: 3 * time.Second, exitStatus: "OK", log: numberedLines(count)}
			_, err := script.wait(t.Context(), proxmoxapi.WithProgress(func(task proxmoxapi.Task, fresh []string) {
				lines, reports = append(lines, fresh...), append(reports, task)
			}))
			if err != nil || !slices.Equal(lines, script.log) {
				t.Errorf("got %d of %d lines, %v", len(lines), count, err)
			}
			if len(reports) < 5 || len(reports) > 8 || reports[len(reports)-1].ExitStatus != "OK" {
				t.Errorf("reports = %#v", reports)
			}
		}
	})
}

func TestWaitReportsOnlyTheLatestLineOfALongLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var latest string
		script := &scriptedTask{lasts: 3 * time.Second, exitStatus: "OK", log: numberedLines(50_000)}
		_, err := script.wait(t.Context(), proxmoxapi.WithLatestLine(func(_ proxmoxapi.Task, line string) { latest = line }))
		if err != nil || slices.Index(script.log, latest) < 40_000 || script.bytesSent > 5000 {
			t.Errorf("got %q, %v, after %d bytes", latest, err, script.bytesSent)
		}
	})
}
