package core

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/words"
)

// backupServerReport is backup_report for a Backup Server: its datastores, its jobs, and the groups that need a look.
func backupServerReport(ctx context.Context, c *reader.View, maxAge time.Duration, page tool.Page) (tool.Result, error) {
	server, err := c.BackupServer(ctx)
	if err != nil {
		return tool.Result{}, err
	}
	var stores text.Doc
	var damaged, late [][]string
	var groups, recent int
	for _, store := range server.Datastores {
		count := func(state string) int {
			return lo.SumBy(store.Groups, func(g reader.BackupGroup) int { return g.Verified(state) })
		}
		stores.Line("%s: %s.", store.Name, strings.Join(lo.Compact([]string{
			lo.Ternary(store.Down == "", store.Paused, "DOWN: "+text.Shorten(store.Down, 200)),
			lo.Ternary(store.Total == nil, "", text.Percent(reader.Fraction(store.Used, store.Total))+" of "+words.Size(store.Total)+" used"),
			lo.Ternary(len(store.Groups) == 0, "no backup seen", fmt.Sprintf("backups: %d verified, %d failed, %d not verified", count("ok"), count("failed"), count(""))),
		}), ", "))
		for _, job := range lo.Filter(server.Jobs, func(j reader.ServerJob, _ int) bool { return j.Store == store.Name }) {
			stores.Line("  %s (%s): %s", strings.TrimSpace(job.Kind+" "+job.ID), cmp.Or(job.Schedule, "no schedule"), job.LastRun())
		}
		for _, g := range store.Groups {
			isRecent := time.Since(g.Newest()) <= maxAge
			groups, recent = groups+1, recent+lo.Ternary(isRecent, 1, 0)
			row := []string{store.Name, g.Name, text.Ago(g.Newest()), "no recent backup"}
			if failed := g.Verified("failed"); failed > 0 {
				row[3] = fmt.Sprintf("%d of %d failed verification", failed, len(g.Snapshots))
				damaged = append(damaged, row)
			} else if !isRecent {
				late = append(late, row)
			}
		}
	}
	var d text.Doc
	d.Line("%s in %s: %d backed up in the last %s, %d with a backup that failed verification. Jobs whose last run failed: %d.",
		text.Count(groups, "backup group"), text.Count(len(server.Datastores), "datastore"), recent, text.Span(maxAge), len(damaged), lo.CountBy(server.Jobs, reader.ServerJob.Failed))
	for _, gap := range server.Gaps {
		d.Line("Not read: %s: %v.", strings.TrimSuffix(gap.What+" of "+gap.Where, " of "), gap.Err)
	}
	d.Append(stores.String())
	if rows := slices.Concat(damaged, late); len(rows) > 0 {
		d.Section("A group outlives its guest, so an old one may be no fault.")
		err = page.Table(&d, []string{"DATASTORE", "GROUP", "NEWEST", "PROBLEM"}, rows, 50)
	}
	return tool.Result{Text: d.String()}, err
}
