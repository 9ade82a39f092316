package proxmoxapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	maxFailedPolls = 5 // in a row
	progressEvery  = 500 * time.Millisecond
	logPageLines   = 1000
	logTailLines   = 25
)

// A TaskError is a task that ended in failure. The sentinels, such as
// [ErrLocked], match its exit status.
type TaskError struct {
	Task Task
	Log  []string // the last lines, which often hold the cause; empty if they could not be read
}

func (e *TaskError) Error() string {
	return fmt.Sprintf("task %s failed: %s", e.Task, e.Task.ExitStatus)
}

// Is reports whether target is a sentinel that describes the exit status.
func (e *TaskError) Is(target error) bool { return reasonMeans(e.Task.ExitStatus, target) }

// A WaitOption changes how [Client.Wait] waits.
type WaitOption func(*waiter)

// WithProgress has [Client.Wait] call report with the log lines that are new,
// if any: at most twice a second while the task runs, and once when it has
// ended. The calls come from the goroutine that waits.
func WithProgress(report func(task Task, lines []string)) WaitOption {
	return func(w *waiter) { w.report = report }
}

// Wait polls a task until it ends. A task that ends with warnings succeeded,
// and one that failed gives a [*TaskError]. Any other error leaves the task's
// fate open: ending ctx does not stop it, and Wait can be called again.
//
// Some calls start a task only at times, and otherwise return an empty UPID.
// Waiting for that returns the zero Task at once.
func (c *Client) Wait(ctx context.Context, upid UPID, opts ...WaitOption) (Task, error) {
	switch upid {
	case "":
		return Task{}, nil
	case "OK":
		return Task{}, fmt.Errorf("%w: Proxmox answers OK to a backup when none of the guests is on the node asked", ErrNoTask)
	}
	task, err := ParseUPID(string(upid))
	if err != nil {
		return Task{}, err
	}
	w := &waiter{client: c, task: task}
	for _, opt := range opts {
		opt(w)
	}
	if err := w.awaitEnd(ctx); err != nil {
		return w.task, fmt.Errorf("wait for task %s: %w", w.task, err)
	}
	if w.task.ExitStatus != "OK" && w.task.ExitStatus != fmt.Sprintf("WARNINGS: %d", w.task.Warnings) {
		return w.task, &TaskError{Task: w.task, Log: w.logTail(ctx)}
	}
	return w.task, nil
}

// WithLatestLine is [WithProgress] for a caller that shows one line while the task
// runs, which is empty if the log has nothing new. It reads only the end of the log.
func WithLatestLine(report func(task Task, line string)) WaitOption {
	return func(w *waiter) {
		w.latestOnly, w.report = true, func(task Task, lines []string) { report(task, strings.Join(lines[max(len(lines)-1, 0):], "")) }
	}
}

// FollowLog yields a task's log as it grows. If [Client.Wait] would return an error, that ends the sequence.
func (c *Client) FollowLog(ctx context.Context, upid UPID) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		wanted := true
		_, err := c.Wait(ctx, upid, WithProgress(func(_ Task, lines []string) {
			for _, line := range lines {
				if wanted = wanted && yield(line, nil); !wanted {
					stop()
				}
			}
		}))
		if err != nil && wanted {
			yield("", err)
		}
	}
}

type waiter struct {
	client *Client
	task   Task

	report     func(Task, []string)
	latestOnly bool
	reportedAt time.Time
	linesSeen  int64
}

func (w *waiter) awaitEnd(ctx context.Context) error {
	began := time.Now()
	for failures := 0; ; {
		err := w.poll(ctx)
		pause := pollPause(time.Since(began))
		refusal, _ := errors.AsType[*Error](err)
		switch {
		case err == nil:
			failures = 0
			w.reportProgress(ctx)
			if w.task.ExitStatus != "" {
				return nil
			}
		case ctx.Err() != nil:
			return ctx.Err()
		case refusal != nil && refusal.Status/100 == 4 && refusal.Status != http.StatusTooManyRequests:
			return err
		case failures == maxFailedPolls:
			// The poll's error is not wrapped: ErrNodeUnreachable would claim that nothing changed.
			return fmt.Errorf("%w, as its status cannot be read: %s", ErrOutcomeUnknown, err.Error())
		default:
			pause = max(pause, 100*time.Millisecond<<failures)
			failures++
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// pollPause is short while most tasks end, and then grows with the wait.
func pollPause(waited time.Duration) time.Duration {
	if waited < 3*time.Second {
		return min(10*time.Millisecond+waited/2, 70*time.Millisecond)
	}
	return min(waited/20, 2*time.Second)
}

func (w *waiter) poll(ctx context.Context) error {
	var state struct{ Status, ExitStatus string }
	if _, err := w.get(ctx, "status", nil, &state); err != nil {
		return err
	}
	switch state.Status {
	case "running":
	case "stopped":
		w.task.ExitStatus = cmp.Or(state.ExitStatus, "unexpected status")
		if count, ok := strings.CutPrefix(state.ExitStatus, "WARNINGS: "); ok {
			w.task.Warnings, _ = strconv.Atoi(count)
		}
	default:
		return fmt.Errorf("the task's status is %q, neither running nor stopped", state.Status)
	}
	return nil
}

func (w *waiter) reportProgress(ctx context.Context) {
	if w.report == nil || w.task.ExitStatus == "" && time.Since(w.reportedAt) < progressEvery {
		return
	}
	var lines []string
	if w.latestOnly {
		if w.task.ExitStatus != "" {
			return
		}
		_, total := w.readLog(ctx, w.linesSeen, 1)
		w.linesSeen = max(w.linesSeen, total-1)
	}
	for {
		// A log that cannot be read does not fail the task. Its lines come with the next report.
		page, total := w.readLog(ctx, w.linesSeen, logPageLines)
		lines = append(lines, page...)
		w.linesSeen += int64(len(page))
		if len(page) == 0 || w.linesSeen >= total || w.latestOnly {
			break
		}
	}
	w.report(w.task, lines)
	w.reportedAt = time.Now()
}

func (w *waiter) logTail(ctx context.Context) []string {
	lines, total := w.readLog(ctx, 0, logTailLines)
	if total > logTailLines {
		lines, _ = w.readLog(ctx, total-logTailLines, logTailLines+1)
	}
	return lines
}

// readLog returns the lines that follow the first skip, and how many the log has.
func (w *waiter) readLog(ctx context.Context, skip, limit int64) (lines []string, total int64) {
	var entries []struct {
		N json.Number
		T json.RawMessage
	}
	params := url.Values{"start": {strconv.FormatInt(skip, 10)}, "limit": {strconv.FormatInt(limit, 10)}}
	total, err := w.get(ctx, "log", params, &entries)
	if err != nil {
		return nil, 0
	}
	for _, entry := range entries {
		number, _ := entry.N.Int64()
		// An empty log has a made-up first line.
		if text := jsonText(entry.T); number > skip && (len(entries) > 1 || number > 1 || text != "no content") {
			lines = append(lines, text)
		}
	}
	return lines, total
}

func (w *waiter) get(ctx context.Context, what string, params url.Values, into any) (total int64, err error) {
	resp, err := w.client.Do(ctx, Request{Method: http.MethodGet, Path: w.task.path(what), Params: params})
	if err != nil {
		return 0, err
	}
	return resp.Total, json.Unmarshal(resp.Data, into)
}

func (t Task) path(what string) string {
	return "/nodes/" + t.Node + "/tasks/" + url.PathEscape(string(t.UPID)) + "/" + what
}
