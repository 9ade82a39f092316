package reader

import (
	"context"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pdm"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// A LogRange is a part of a log. Without a Start it is the end.
type LogRange struct {
	Start *int64 // from 0
	Limit int64
}

// A Log is a part of a task's log.
type Log struct {
	Lines        []string
	Start, Total int64
}

// TaskLog reads a part of a task's log, and less of it where more would not fit a result.
func (v *View) TaskLog(ctx context.Context, task proxmoxapi.Task, part LogRange) (Log, error) {
	log := Log{Start: lo.FromPtr(part.Start)}
	api := v.WithTotal(&log.Total)
	read := func() ([]proxmoxapi.LogLine, error) {
		start := log.Start
		if v.Product == spec.PBS || v.Product == spec.PDM { // they count lines from 1
			start++
		}
		return api.NodeTasksLogGet(ctx, task.Node, string(task.UPID), proxmoxapi.NodeTasksLogGetParams{Start: &start, Limit: &part.Limit})
	}
	lines, err := read()
	if err == nil && part.Start == nil && log.Total > part.Limit {
		log.Start = log.Total - part.Limit
		lines, err = read()
	}
	room := text.MaxResult - 4000
	for _, line := range lines {
		entry := text.Shorten(line.Text, 1000)
		if room -= len(entry) + len("| \n"); room < 0 || len(lines) == 1 && entry == "no content" { // how Proxmox says empty
			break
		}
		log.Lines = append(log.Lines, entry)
	}
	return log, err
}

// TaskHome returns the view that has a task, and its ID there. Only Datacenter Manager has tasks elsewhere.
func (v *View) TaskHome(upid proxmoxapi.UPID) (*View, proxmoxapi.UPID) {
	if v.Product != spec.PDM {
		return v, upid
	}
	home := *v
	home.Product = lo.Ternary(strings.HasPrefix(string(upid), "pve:"), spec.PVE, v.Product)
	home.API, upid = (&pdm.Client{Doer: v.API}).TaskHome(upid)
	return &home, upid
}

var taskID = lazy.Regexp(`^(?:[\w.:-]+!)?UPID:`)

// IsTaskID reports whether a text begins as a UPID does, also one of a Datacenter Manager's remote.
func IsTaskID(s string) bool { return taskID().MatchString(s) }

// WithTotal returns a client that also stores the size of the whole list, which
// Proxmox sends beside a page of it.
func (v *View) WithTotal(total *int64) *proxmoxapi.Client {
	return proxmoxapi.Over(totalReader{v.API, total})
}

type totalReader struct {
	proxmoxapi.Doer
	total *int64
}

func (r totalReader) Do(ctx context.Context, req proxmoxapi.Request) (proxmoxapi.Response, error) {
	reply, err := r.Doer.Do(ctx, req)
	*r.total = reply.Total
	return reply, err
}
