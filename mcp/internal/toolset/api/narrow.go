package api

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/param"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
)

func parseFilter(items []string) ([]param.Condition, error) {
	conditions, err := param.ParseFilter(items)
	for i, c := range conditions {
		if _, err := strconv.ParseFloat(c.Value, 64); err != nil && c.Orders() {
			return nil, tool.BadArgument("filter %q needs a number on its right.", items[i])
		}
	}
	return conditions, err
}

func holds(c param.Condition, entry any) bool {
	member := entry
	if c.Key != "" {
		member, _ = lookUp(entry, c.Key)
	}
	return c.Holds(plain(member), member != nil)
}

func plain(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	}
	encoded, _ := text.JSON(value)
	return encoded
}

// lookUp finds a member, also one below another, as in "memory.used".
func lookUp(entry any, key string) (any, bool) {
	object, _ := entry.(map[string]any)
	if member, ok := object[key]; ok {
		return member, true
	}
	if outer, inner, nested := strings.Cut(key, "."); nested {
		return lookUp(object[outer], inner)
	}
	return nil, false
}

// narrow filters a list, and notes the fields to keep. Its note names the keys
// that no entry has, so that a typing slip is not taken for an empty answer.
func (a *answer) narrow(conditions []param.Condition, fields []string) error {
	if a.list == nil && len(conditions) > 0 {
		return tool.BadArgument("filter works on lists, and this endpoint gives one value: use fields.")
	}
	a.fields, a.Note = fields, absentKeys(lo.Ternary(a.list == nil, []entry{a.whole}, a.list), conditions, fields)
	if len(conditions) > 0 {
		a.list = slices.DeleteFunc(a.list, func(e entry) bool {
			decoded := e.decoded()
			return slices.ContainsFunc(conditions, func(c param.Condition) bool { return !holds(c, decoded) })
		})
	}
	return nil
}

// keep returns only the named members of an object.
func keep(value any, fields []string) any {
	if _, isObject := value.(map[string]any); !isObject || len(fields) == 0 {
		return value
	}
	return lo.FilterSliceToMap(fields, func(field string) (string, any, bool) {
		member, found := lookUp(value, field)
		return field, member, found
	})
}

func absentKeys(entries []entry, conditions []param.Condition, fields []string) string {
	absent := lo.Compact(slices.Concat(fields, lo.Map(conditions, func(c param.Condition, _ int) string { return c.Key })))
	present := map[string]any{}
	for i := 0; i < len(entries) && len(absent) > 0; i++ {
		object, _ := entries[i].decoded().(map[string]any)
		maps.Copy(present, object)
		absent = slices.DeleteFunc(absent, func(key string) bool { _, found := lookUp(object, key); return found })
	}
	if len(absent) == 0 || len(entries) == 0 {
		return ""
	}
	return text.Shorten(fmt.Sprintf("Nothing here has %s. The keys are %s.", text.Some(absent, 5), text.Some(slices.Sorted(maps.Keys(present)), 50)), 1000)
}
