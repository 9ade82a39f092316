package fleet

import (
	"encoding/csv"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
)

// write lays out as many rows of a page as fit, below the lines on them.
func (q *query) write(lead string, page []*row, total int) (result tool.Result, err error) {
	offset, _ := q.Offset() // the page was cut by it
	for {
		var next, more string
		if end := offset + len(page); end < total {
			next = strconv.Itoa(end)
			more = tool.More(next)
		}
		switch q.Format {
		case "csv":
			result = tool.Result{Data: q.csv(page), Text: strings.TrimSpace(lead + "\n" + more)}
		case "json":
			result.Data, err = text.JSON(export{total, strings.Split(lead, "\n"), q.objects(page), next})
		default:
			result.Text = strings.Join(lo.Compact([]string{lead, q.table(page), more}), "\n")
		}
		const room = text.MaxResult - 1000
		size := len(result.Text) + len(result.Data)
		if size <= room || len(page) <= 1 || q.whole {
			return result, err
		}
		page = page[:max(1, min(len(page)-1, len(page)*room/size))]
	}
}

func (q *query) table(page []*row) string {
	var d text.Doc
	if len(page) > 0 {
		d.Table(lo.Map(q.shown, func(f *field, _ int) string { return strings.ToUpper(f.name) }), lo.Map(page, func(r *row, _ int) []string {
			return lo.Map(q.shown, func(f *field, _ int) string { return text.Shorten(r.values[f].String(), lo.Ternary(f.reads, 300, 80)) })
		}))
	}
	return d.String()
}

type export struct {
	Total  int              `json:"total"`
	Notes  []string         `json:"notes"`
	Guests []map[string]any `json:"guests"` // by field
	Cursor string           `json:"cursor,omitempty"`
}

func (q *query) objects(page []*row) []map[string]any {
	return lo.Map(page, func(r *row, _ int) map[string]any {
		return lo.SliceToMap(q.shown, func(f *field) (string, any) { return f.name, r.values[f].exported(f) })
	})
}

// exported is a value for a program: sizes in bytes, times in seconds, and nil for none or unknown.
func (v value) exported(f *field) any {
	switch {
	case v.String() == text.Unknown && v.figure == nil:
		return nil
	case f.name == "snapshots":
		return v.items
	case v.data != nil:
		return v.data
	case v.figure != nil:
		return math.Round(*v.figure*1e4) / 1e4
	case v.items != nil:
		return text.Each(v.items)
	}
	return lo.EmptyableToPtr(v.cell)
}

// formula finds what a spreadsheet would run, also one that splits cells at semicolons.
var formula = lazy.Regexp(`(^|;)([\s"]*[=+\-@])`)

func (q *query) csv(page []*row) string {
	records := [][]string{lo.Map(q.shown, func(f *field, _ int) string { return f.name })}
	for _, r := range page {
		records = append(records, lo.Map(q.shown, func(f *field, _ int) string {
			cell := r.values[f].String()
			switch exported := r.values[f].exported(f).(type) {
			case float64:
				return strconv.FormatFloat(exported, 'f', -1, 64)
			case string:
				cell = exported
			case []item:
				cell = strings.Join(lo.Map(exported, func(i item, _ int) string { return i.Name + " " + i.Time.Format(time.RFC3339) }), ",")
			}
			return formula().ReplaceAllString(text.Line(cell), "$1'$2")
		}))
	}
	var written strings.Builder
	_ = csv.NewWriter(&written).WriteAll(records) // a Builder cannot fail
	return strings.TrimSuffix(written.String(), "\n")
}
