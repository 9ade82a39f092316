package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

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

// narrow filters the data and keeps the named fields. Its note names the keys
// that no entry has, so that a typing slip is not taken for an empty answer.
func (a *answer) narrow(conditions []condition, fields []string) (note string, err error) {
	entries, isList := a.Data.([]any)
	if !isList {
		if len(conditions) > 0 {
			return "", tool.BadArgument("filter works on lists, and this endpoint gives one value: use fields.")
		}
		entries = []any{a.Data}
	}
	note = absentKeys(entries, conditions, fields)
	entries = slices.DeleteFunc(entries, func(entry any) bool {
		return slices.ContainsFunc(conditions, func(c condition) bool { return !c.holds(entry) })
	})
	for i, entry := range entries {
		if _, isObject := entry.(map[string]any); isObject && len(fields) > 0 {
			kept := map[string]any{}
			for _, field := range fields {
				if member, ok := lookUp(entry, field); ok {
					kept[field] = member
				}
			}
			entries[i] = kept
		}
	}
	if a.Data = entries; !isList {
		a.Data = entries[0]
	}
	return note, nil
}

func absentKeys(entries []any, conditions []condition, fields []string) string {
	wanted := slices.Clone(fields)
	for _, c := range conditions {
		wanted = append(wanted, c.key)
	}
	absent := slices.DeleteFunc(wanted, func(key string) bool {
		return key == "" || slices.ContainsFunc(entries, func(entry any) bool { _, ok := lookUp(entry, key); return ok })
	})
	if len(absent) == 0 || len(entries) == 0 {
		return ""
	}
	present := map[string]any{}
	for _, entry := range entries {
		object, _ := entry.(map[string]any)
		maps.Copy(present, object)
	}
	return text.Shorten(fmt.Sprintf("Nothing here has %s. The keys are %s.", text.Some(absent, 5), text.Some(slices.Sorted(maps.Keys(present)), 50)), 1000)
}

// sortList orders a list that Proxmox gives in any order, so that its pages
// neither overlap nor leave gaps. Logs, rules and tasks keep their own order.
func sortList(data any) {
	list, _ := data.([]any)
	lacks := func(key string) bool {
		return slices.ContainsFunc(list, func(entry any) bool { _, ok := lookUp(entry, key); return !ok })
	}
	if len(list) < 2 || slices.ContainsFunc([]string{"upid", "pos", "n", "time", "order"}, func(key string) bool { return !lacks(key) }) {
		return
	}
	identities := []string{"volid", "vmid", "id", "userid", "storage", "iface", "sid", "poolid", "roleid", "groupid"}
	identity := slices.IndexFunc(identities, func(key string) bool { return !lacks(key) })
	if identity < 0 {
		return
	}
	slices.SortStableFunc(list, func(a, b any) int {
		left, _ := lookUp(a, identities[identity])
		right, _ := lookUp(b, identities[identity])
		if _, numeric := left.(json.Number); numeric {
			return cmp.Or(len(plain(left))-len(plain(right)), cmp.Compare(plain(left), plain(right)))
		}
		return cmp.Compare(plain(left), plain(right))
	})
}
