package api

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
)

// A condition keeps the entries of a list whose member compares as asked.
// Without a key it looks for its value anywhere in the entry.
type condition struct {
	key, operator, value string
}

var conditionSyntax = lazy.Regexp(`^(?:([\w.-]+?)\s*(!=|>=|<=|==?|~|>|<)\s*(.*)|([^=~<>]+))$`)

func parseFilter(items []string) ([]condition, error) {
	var conditions []condition
	for _, item := range items {
		parts := conditionSyntax().FindStringSubmatch(item)
		if parts == nil {
			return nil, tool.BadArgument("filter %q is not key=x, key!=x, key~part, key>n or key<n.", item)
		}
		c := condition{parts[1], cmp.Or(parts[2], "~"), strings.ToLower(strings.Trim(parts[3]+parts[4], `"'`))}
		if _, err := strconv.ParseFloat(c.value, 64); err != nil && strings.ContainsAny(c.operator, "<>") {
			return nil, tool.BadArgument("filter %q needs a number on its right.", item)
		}
		conditions = append(conditions, c)
	}
	return conditions, nil
}

func (c condition) holds(entry any) bool {
	member := entry
	if c.key != "" {
		member, _ = lookUp(entry, c.key)
	}
	actual := strings.ToLower(plain(member))
	switch c.operator {
	case "~":
		return strings.Contains(actual, c.value)
	case "=", "==", "!=":
		// Proxmox writes a flag as 1 or 0, and often leaves out a 0.
		equal := actual == c.value || c.value == "true" && actual == "1" || (c.value == "false" || c.value == "0") && (actual == "0" || member == nil)
		return equal == (c.operator != "!=")
	}
	left, err := strconv.ParseFloat(actual, 64)
	right, _ := strconv.ParseFloat(c.value, 64)
	return err == nil && (left == right && strings.HasSuffix(c.operator, "=") || left != right && left > right == (c.operator[0] == '>'))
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
func (a *answer) narrow(conditions []condition, fields []string) error {
	if a.list == nil && len(conditions) > 0 {
		return tool.BadArgument("filter works on lists, and this endpoint gives one value: use fields.")
	}
	a.fields, a.Note = fields, absentKeys(lo.Ternary(a.list == nil, []entry{a.whole}, a.list), conditions, fields)
	if len(conditions) > 0 {
		a.list = slices.DeleteFunc(a.list, func(e entry) bool {
			decoded := e.decoded()
			return slices.ContainsFunc(conditions, func(c condition) bool { return !c.holds(decoded) })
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

func absentKeys(entries []entry, conditions []condition, fields []string) string {
	absent := lo.Compact(slices.Concat(fields, lo.Map(conditions, func(c condition, _ int) string { return c.key })))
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
