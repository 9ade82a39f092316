package fleet

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/param"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// A test is a condition on a field.
type test struct {
	param.Condition
	field *field

	bound    *float64 // its value as a figure, if it is one
	ofMemory bool     // the bound is a share of the guest's memory
	ofItems  bool     // the bound is an age of snapshots, and not their number
}

func (t *test) prepare() error {
	digits, percent := strings.CutSuffix(t.Value, "%")
	n, notNumber := strconv.ParseFloat(digits, 64)
	err := notNumber
	switch u := t.field.unit; {
	case t.field.name == "type":
		t.Value = cmp.Or(shortKinds[t.Value], t.Value)
	case u == share && (percent || n >= 1):
		n /= 100
	case percent && strings.HasPrefix(t.field.name, "memory_"):
		n, t.ofMemory = n/100, true
	case u == mebibytes, u == gibibytes:
		var size int64
		size, err = tool.Size(t.Value).Bytes(lo.Ternary(u == mebibytes, tool.MiB, tool.GiB))
		n = float64(size)
	case u == seconds && (t.field.name != "snapshots" || notNumber != nil):
		var span time.Duration
		span, err = tool.Span(t.Value).Duration("")
		n, t.ofItems = span.Seconds(), t.field.name == "snapshots"
	}
	switch {
	case err == nil && t.Value != "" && !strings.Contains(t.Operator, "~"):
		t.bound = &n
	case t.Orders():
		example := map[unit]string{plain: "4", share: "80%", mebibytes: "8G", gibibytes: "100G", seconds: "7d"}[t.field.unit]
		return tool.BadArgument("the filter on %s needs a figure on its right, such as %s.", t.field.name, example)
	}
	return nil
}

// judge tests a row. Of its snapshots it keeps those that pass.
func (t test) judge(r *row) safety.Match {
	v := r.values[t.field]
	var holds bool
	switch {
	case t.bound != nil && t.ofItems, t.bound == nil && t.field.name == "snapshots" && !t.Negated():
		v.items = lo.Filter(v.items, func(i item, _ int) bool {
			return lo.Ternary(t.bound == nil, t.Holds(i.Name, true), !i.Time.IsZero() && t.Compares(time.Since(i.Time).Seconds(), lo.FromPtr(t.bound)))
		})
		holds, r.values[t.field] = len(v.items) > 0, v
	case t.bound != nil && v.figure != nil:
		holds = t.Compares(*v.figure, *t.bound*lo.Ternary(t.ofMemory, float64(lo.FromPtr(r.Resource.MaxMem)), 1))
	default:
		texts := lo.Map(v.items, func(i item, _ int) string { return i.Name })
		if v.cell != "" || len(texts) == 0 {
			texts = append(texts, v.cell)
		}
		holds = lo.Ternary(t.Negated(), lo.EveryBy[string], lo.SomeBy[string])(texts, func(s string) bool { return t.Holds(s, s != "") })
	}
	// What was found is so. What was not found, or a backup that is too old, may be for lack of an answer.
	if found := holds != t.Negated() && v.String() != text.Unknown; v.doubt == "" || lo.Ternary(t.field.name == "backup", v.figure != nil && holds == strings.HasPrefix(t.Operator, "<"), found) {
		return safety.MatchIf(holds)
	}
	return safety.Maybe
}
