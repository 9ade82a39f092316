// Package fleet is guest_list: questions about all guests, which read only what their fields need.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/param"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/words"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// Tool returns guest_list.
func Tool() tool.Tool {
	return tool.Custom("guest_list", "List, find or filter VMs and containers of all nodes, by any field. Figures can be 10 seconds old.", list).
		Titled("List guests").Reaching(tool.Merged).In("qemu", "lxc")
}

type input struct {
	Guests tool.Guests `json:"guests,omitempty"`
	Status string      `json:"status,omitempty" jsonschema:"enum=running,enum=stopped,enum=paused,enum=unknown,enum=template"`
	Type   string      `json:"type,omitempty" jsonschema_description:"vm or container."`
	Sort   string      `json:"sort,omitempty" jsonschema_description:"A field. Figures sort largest first."`
	Fields tool.List   `json:"fields,omitempty" jsonschema_description:"Comma list of type, node, status, cpu, cores, memory, disk (boot), disks (all), uptime, tags, pool, ha, lock, ip, mac, os, snapshots, backup, autostart, cpu_p95, memory_p95, or any config key."`
	Filter tool.List   `json:"filter,omitempty" jsonschema_description:"On fields, such as autostart=no,os~debian,memory>8G,snapshots>7d (age)."`
	Format string      `json:"format,omitempty" jsonschema:"enum=table,enum=csv,enum=json"`
	tool.Page
}

var usualFields = []string{"type", "node", "status", "cpu", "memory", "tags"}

// A query is one call, checked.
type query struct {
	input
	shown      []*field
	tests      []test // those that read nothing come first
	order      *field
	descending bool

	parts    []*tool.Call // one for each cluster
	progress func(string)
	whole    bool // every row is wanted at once
}

func list(ctx context.Context, call *tool.Call, in input) (tool.Result, error) {
	q := &query{input: in, parts: call.Parts(), whole: call.WholeData && in.exports()}
	if err := q.parse(); err != nil {
		return tool.Result{}, err
	}
	return call.Patiently(ctx, func(ctx context.Context, progress func(string)) (tool.Result, error) {
		q.progress = progress
		return q.answer(ctx)
	})
}

func (in input) exports() bool { return in.Format == "csv" || in.Format == "json" }

func (q *query) parse() (err error) {
	conditions, err := param.ParseFilter(q.Filter.Items())
	if err != nil {
		return err
	}
	// A row without the VMID and the name is nobody's, and one without what was asked about proves nothing.
	names := slices.Concat([]string{"vmid", "name"}, lo.CoalesceSliceOrEmpty(q.Fields.Items(), usualFields))
	if q.parts[0].Cluster != "" {
		names = slices.Insert(names, 0, "cluster")
	}
	names = append(names, lo.Compact(lo.Map(conditions, func(c param.Condition, _ int) string { return c.Key }))...)
	if asked, _ := safety.ParseSelection(guestsOf(q.parts[0])); q.Fields == "" {
		for _, t := range lo.FlatMap(asked.Include, func(s safety.Selector, _ int) []safety.Term { return s.Terms() }) {
			names = append(names, lo.Intersect([]string{"ip", "mac"}, []string{t.Kind})...)
		}
	}
	by, descending := strings.CutPrefix(cmp.Or(q.Sort, "vmid"), "-")
	if kind := strings.ToLower(strings.TrimSpace(q.Type)); kind != "" && kind != "all" {
		if shortKinds[kind] == "" {
			return tool.BadArgument("type must be vm or container.")
		}
		conditions = append(conditions, param.Condition{Key: "type", Operator: "=", Value: kind})
	}
	if q.Status != "" {
		conditions = append(conditions, param.Condition{Key: "status", Operator: "=", Value: q.Status})
	}

	known := map[string]*field{}
	named := func(typed string) (*field, error) {
		f, err := fieldNamed(q.parts[0].View, typed)
		if err == nil && known[f.name] == nil {
			known[f.name] = f
		}
		return known[lo.FromPtr(f).name], err
	}
	if q.order, err = named(by); err != nil {
		return err
	}
	if q.descending = descending; q.order.reads {
		names = append(names, by)
	}
	if len(names)+len(conditions) > 100 {
		return tool.BadArgument("give at most 100 fields and filters.")
	}
	for _, name := range names {
		f, err := named(name)
		if err != nil {
			return err
		}
		q.shown = lo.Union(q.shown, []*field{f})
	}
	for _, c := range conditions {
		t := test{Condition: c, field: &anywhere}
		if c.Key != "" {
			t.field, err = named(c.Key)
		}
		if err == nil {
			err = t.prepare()
		}
		if err != nil {
			return err
		}
		q.tests = append(q.tests, t)
	}
	free, costly := lo.FilterReject(q.tests, func(t test, _ int) bool { return !t.field.reads })
	q.tests = slices.Concat(free, costly)
	return nil
}

func guestsOf(part *tool.Call) string {
	in, _ := text.Decode[input](part.Args) // the whole call's were decoded
	return string(in.Guests)
}

// A finding is the rows of one cluster, with what their reader must know.
type finding struct {
	rows    []*row
	hidden  string
	remarks []string
}

// find returns the guests of one cluster that pass the tests.
func (q *query) find(ctx context.Context, part *tool.Call) (found finding, err error) {
	view, patience := part.View.Once(), lo.Ternary(len(q.parts) > 1, part.Patience/2, time.Hour)
	listing, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	r, hidden, err := view.ResourcesAndHidden(listing)
	if err != nil {
		return found, lo.Ternary(listing.Err() != nil, fmt.Errorf("it gave no answer within %s", text.Span(patience)), err)
	}
	selection, err := view.Match(ctx, r, guestsOf(part))
	if err != nil {
		return found, tool.BadArgument("%v", err)
	}
	rows := lo.Times(len(selection.Guests), func(i int) *row { return &row{Guest: &selection.Guests[i], view: view} })
	for _, t := range q.tests {
		q.read(ctx, rows, t.field)
		rows = slices.DeleteFunc(rows, func(row *row) bool {
			match := t.judge(row)
			if match == safety.Maybe {
				selection.Unjudged = append(selection.Unjudged, reader.Doubt{Guest: *row.Guest, Why: row.values[t.field].doubt})
			}
			return match != safety.Yes
		})
	}
	if q.order.name != "vmid" {
		q.read(ctx, rows, q.order)
	}
	found = finding{rows: rows, hidden: hidden, remarks: selection.Remarks(r)}
	if offline := r.OfflineNodes(); len(offline) > 0 {
		found.remarks = slices.Insert(found.remarks, 0, "Offline, so the state of guests there is unknown: "+strings.Join(offline, ", ")+".")
	}
	return found, nil
}

func (q *query) answer(ctx context.Context) (tool.Result, error) {
	var rows []*row
	var failed, remarks []string
	var hidden bool
	for i, answer := range reader.Each(ctx, q.parts, q.find) {
		found, cluster := answer.Value, q.parts[i].Cluster
		if _, mistaken := errors.AsType[*tool.ArgumentError](answer.Err); mistaken || answer.Err != nil && cluster == "" {
			return tool.Result{}, answer.Err
		} else if answer.Err != nil {
			failed = append(failed, tool.NoAnswer(cluster, answer.Err))
		}
		rows, hidden = append(rows, found.rows...), hidden || found.hidden != ""
		for _, line := range lo.Compact(append([]string{found.hidden}, found.remarks...)) {
			remarks = append(remarks, lo.Ternary(cluster == "", "", "["+cluster+"] ")+line)
		}
	}
	if len(failed) == len(q.parts) {
		return tool.Result{}, errors.New(strings.Join(failed, "\n"))
	}
	q.sort(rows)
	page, _, err := tool.Paginate(rows, q.Page, lo.If(q.whole, len(rows)+1).ElseIf(q.exports(), 500).Else(100))
	if err != nil {
		return tool.Result{}, err
	}
	q.read(ctx, page, q.shown...)

	var d text.Doc
	if len(rows) > 0 || !hidden { // a token that sees none does not know that there are none
		d.Line("%s.", words.Census(lo.Map(rows, func(r *row, _ int) *reader.Guest { return r.Guest })))
	}
	for _, line := range slices.Concat(failed, remarks, q.remarks(page)) {
		d.Line("%s", line)
	}
	return q.write(d.String(), page, len(rows))
}

// read fills in fields of the rows.
func (q *query) read(ctx context.Context, rows []*row, fields ...*field) {
	if slices.ContainsFunc(fields, func(f *field) bool { return f.name == "backup" }) {
		unread := lo.Filter(rows, func(r *row, _ int) bool { return r.backup == nil })
		reader.Each(ctx, lo.PartitionBy(unread, func(r *row) *reader.View { return r.view }), func(ctx context.Context, rows []*row) ([]*row, error) {
			newest := rows[0].view.NewestBackups(ctx, lo.Map(rows, func(r *row, _ int) reader.Guest { return *r.Guest }))
			for _, r := range rows {
				r.backup = new(newest[r.VMID])
			}
			return rows, nil
		})
	}
	var done atomic.Int64
	fill := func(ctx context.Context, r *row) (*row, error) {
		r.values = lo.CoalesceMapOrEmpty(r.values)
		for _, f := range fields {
			if !lo.HasKey(r.values, f) {
				r.values[f] = f.of(ctx, r)
			}
		}
		return r, nil
	}
	if !slices.ContainsFunc(fields, func(f *field) bool { return f.reads }) {
		lo.ForEach(rows, func(r *row, _ int) { _, _ = fill(ctx, r) })
		return
	}
	reader.Each(ctx, rows, func(ctx context.Context, r *row) (*row, error) {
		defer func() { q.progress(fmt.Sprintf("%d of %d guests", done.Add(1), len(rows))) }()
		return fill(ctx, r)
	})
}

// sort takes "-cpu" for "cpu", since both are written to mean the busiest first.
func (q *query) sort(rows []*row) {
	f := q.order
	byFigure := f.name != "vmid" && slices.ContainsFunc(rows, func(r *row) bool { return r.values[f].figure != nil })
	figure := func(r *row) float64 { return lo.FromPtrOr(cmp.Or(r.values[f].rank, r.values[f].figure), -1) }
	slices.SortStableFunc(rows, func(a, b *row) int {
		if byFigure {
			return cmp.Compare(figure(b), figure(a))
		}
		if f.name == "vmid" { // as they came
			return 0
		}
		return cmp.Compare(a.values[f].String(), b.values[f].String())
	})
	if q.descending && !byFigure {
		slices.Reverse(rows)
	}
}

// remarks say which guests of a page could not answer, and what a field does not show.
func (q *query) remarks(page []*row) (lines []string) {
	var doubts []reader.Doubt
	for _, r := range page {
		for _, f := range q.shown {
			if why := r.values[f].doubt; why != "" && f.reads && !r.Offline {
				doubts = append(doubts, reader.Doubt{Guest: *r.Guest, Why: why + lo.Ternary(len(q.parts) > 1, ", in "+r.view.Cluster, "")})
			}
		}
	}
	if doubts = lo.UniqBy(doubts, func(d reader.Doubt) string { return d.Short() + d.Why }); len(doubts) > 0 {
		lines = append(lines, "Could not answer in full: "+reader.Doubts(doubts)+".")
	}
	for _, f := range q.shown {
		if strings.HasSuffix(f.name, "_p95") {
			lines = append(lines, "p95 is of the last week's averages, while the guest ran.")
		}
		if f.name == "onboot" && slices.ContainsFunc(page, func(r *row) bool { return r.UnderHA() }) {
			lines = append(lines, "onboot does not count for guests under HA. The field autostart allows for that.")
		}
	}
	return lo.Uniq(lines)
}
