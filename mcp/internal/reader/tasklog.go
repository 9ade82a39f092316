package reader

import (
	"context"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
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
		if v.Product == spec.PBS { // it counts lines from 1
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
