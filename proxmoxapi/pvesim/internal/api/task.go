package api

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s *server) routeTasks() {
	s.handle("GET /cluster/tasks", s.clusterTasks)
	s.handle("GET /nodes/{node}/tasks", s.nodeTasks)
	s.handleTask("GET /nodes/{node}/tasks/{upid}/status", "Sys.Audit", taskStatus)
	s.handleTask("GET /nodes/{node}/tasks/{upid}/log", "Sys.Audit", taskLog)
	s.handleTask("DELETE /nodes/{node}/tasks/{upid}", "Sys.Modify", func(_ *wire.Request, t *model.Task) (any, error) {
		s.Interrupt(t)
		return nil, nil
	})
}

var upidPattern = lazy.Regexp(`^UPID:[a-zA-Z0-9-]+:[0-9A-Fa-f]{8}:[0-9A-Fa-f]{8,9}:[0-9A-Fa-f]{8}:[^:\s/]+:[^:\s/]*:([^:\s/]+):$`)

// handleTask registers a route about one task. Another owner's needs the privilege.
func (s *server) handleTask(route, privilege string, h func(*wire.Request, *model.Task) (any, error)) {
	s.handle(route, func(r *wire.Request) (any, error) {
		match := upidPattern().FindStringSubmatch(r.String("upid"))
		if match == nil {
			return nil, wire.BadParam("upid", "unable to parse worker upid")
		}
		if !owns(r.Caller, match[1]) {
			if err := r.Caller.Require("/nodes/"+r.String("node"), privilege); err != nil {
				return nil, err
			}
		}
		t := s.Task(match[0])
		if t == nil || t.Node != r.String("node") {
			return nil, wire.BadParam("upid", "no such task")
		}
		return h(r, t)
	})
}

// owns reports whether a task is the caller's. A user owns those of its tokens.
func owns(caller wire.Caller, taskUser string) bool {
	return taskUser == caller.ID || strings.HasPrefix(taskUser, caller.ID+"!")
}

type taskEntry struct {
	UPID       string `json:"upid"`
	Node       string `json:"node"`
	PID        int    `json:"pid,omitempty"`
	PStart     int    `json:"pstart,omitempty"`
	StartTime  int64  `json:"starttime"`
	EndTime    int64  `json:"endtime,omitempty"`
	Type       string `json:"type"`
	ID         string `json:"id"`
	User       string `json:"user"`
	TokenID    string `json:"tokenid,omitempty"`
	Status     string `json:"status,omitempty"`
	ExitStatus string `json:"exitstatus,omitempty"`
	Saved      string `json:"saved,omitempty"`
}

func newTaskEntry(t *model.Task) taskEntry {
	entry := taskEntry{
		UPID: t.UPID(), Node: t.Node, PID: t.PID, PStart: t.PStart, StartTime: t.Started.Unix(),
		Type: t.Type, ID: t.ID, Status: t.ExitStatus,
	}
	entry.User, entry.TokenID, _ = strings.Cut(t.User, "!")
	if !t.Running() {
		entry.EndTime = t.Ended.Unix()
	}
	return entry
}

func taskStatus(_ *wire.Request, t *model.Task) (any, error) {
	entry := newTaskEntry(t)
	entry.Status, entry.ExitStatus, entry.EndTime = "stopped", t.ExitStatus, 0
	if t.Running() {
		entry.Status = "running"
	}
	return entry, nil
}

func taskLog(r *wire.Request, t *model.Task) (any, error) {
	if r.Bool("download") {
		if r.Has("start") || r.Has("limit") {
			return nil, errors.New("'download' cannot be used together with 'start' or 'limit' parameters")
		}
		var body []byte
		for _, line := range t.Log {
			body = fmt.Appendln(body, line)
		}
		name := fmt.Sprintf("task-%s-%s-%s.log", t.Node, t.Type, t.Started.UTC().Format(time.RFC3339))
		return wire.Download{ContentType: "text/plain", Filename: name, Body: body}, nil
	}
	return logFile(r, t.Log), nil
}

type numberedLine struct {
	N int    `json:"n"`
	T string `json:"t"`
}

func numbered(log []string) []numberedLine {
	lines := make([]numberedLine, len(log))
	for i, text := range log {
		lines[i] = numberedLine{i + 1, text}
	}
	return lines
}

func page[T any](all []T, start, limit int) wire.Paged {
	rest := all[min(start, len(all)):]
	return wire.Paged{Data: rest[:min(limit, len(rest))], Total: len(all)}
}

// indexedTasks is how many ended tasks a node lists. Proxmox keeps two files of 50,000 bytes, whatever their age.
const indexedTasks = 1200

func (s *server) nodeTasks(r *wire.Request) (any, error) {
	node, source := r.String("node"), cmp.Or(r.String("source"), "archive")
	auditor := r.Caller.Can("/nodes/"+node, "Sys.Audit")
	active, archive := []taskEntry{}, []taskEntry{}
	indexed := 0
	for _, t := range s.Tasks() {
		if t.Node == node && !t.Running() {
			if indexed++; indexed > indexedTasks {
				continue
			}
		}
		entry := newTaskEntry(t)
		if t.Running() {
			entry.User, entry.TokenID, entry.Status, entry.Saved = t.User, "", "RUNNING", "0"
		}
		switch {
		case t.Node != node, !auditor && !owns(r.Caller, t.User), !taskMatches(r, entry, t.Outcome()):
		case t.Running() && source != "archive":
			active = append(active, entry)
		case !t.Running() && source != "active":
			archive = append(archive, entry)
		}
	}
	return page(append(active, archive...), r.Int("start"), r.IntOr("limit", 50)), nil
}

func taskMatches(r *wire.Request, t taskEntry, outcome string) bool {
	switch {
	case !strings.Contains(strings.ToLower(t.User), strings.ToLower(r.String("userfilter"))),
		given(r, "typefilter") && t.Type != r.String("typefilter"),
		given(r, "vmid") && t.ID != r.String("vmid"),
		t.StartTime < int64(r.Int("since")),
		r.Has("until") && t.StartTime > int64(r.Int("until")):
		return false
	case r.Bool("errors"):
		return outcome != "ok"
	}
	return !r.Has("statusfilter") || slices.Contains(model.SplitList(strings.ToLower(r.String("statusfilter"))), outcome)
}

// recentTasks is how many ended tasks each node tells the cluster of.
const recentTasks = 25

func (s *server) clusterTasks(r *wire.Request) (any, error) {
	auditor := r.Caller.Can("/", "Sys.Audit")
	list, ended := []taskEntry{}, map[string]int{}
	for _, t := range s.Tasks() {
		entry := newTaskEntry(t)
		entry.PID, entry.PStart, entry.Saved = 0, 0, "0"
		if !t.Running() {
			ended[t.Node]++
			entry.Saved = "1"
		}
		// The token is split off before the comparison, so a token does not find its own.
		if (t.Running() || ended[t.Node] <= recentTasks) && (auditor || entry.User == r.Caller.ID) {
			list = append(list, entry)
		}
	}
	return list, nil
}
