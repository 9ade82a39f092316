package param

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
)

// A Condition keeps the entries of a list whose member compares as asked.
// Without a key it looks for its value anywhere in the entry.
type Condition struct {
	Key, Operator string
	Value         string // in lower case
}

var conditionSyntax = lazy.Regexp(`^(?:([\w.-]+?)\s*(!=|!~|>=|<=|==?|~|>|<)\s*(.*)|([^=~<>]+))$`)

// ParseFilter reads the items of an argument filter.
func ParseFilter(items []string) ([]Condition, error) {
	var conditions []Condition
	for _, item := range items {
		parts := conditionSyntax().FindStringSubmatch(item)
		if parts == nil {
			return nil, tool.BadArgument("filter %.100q is not key=x, key!=x, key~part, key>n or key<n.", item)
		}
		conditions = append(conditions, Condition{parts[1], cmp.Or(parts[2], "~"), strings.ToLower(strings.Trim(parts[3]+parts[4], `"'`))})
	}
	return conditions, nil
}

// Orders reports whether the condition asks for more or less.
func (c Condition) Orders() bool { return strings.ContainsAny(c.Operator, "<>") }

// Negated reports whether the condition asks that something is not so.
func (c Condition) Negated() bool { return c.Operator[0] == '!' }

// Holds tests a member's text.
func (c Condition) Holds(actual string, present bool) bool {
	actual = strings.ToLower(actual)
	switch c.Operator {
	case "~", "!~":
		return strings.Contains(actual, c.Value) != c.Negated()
	case "=", "==", "!=":
		// Proxmox writes a flag as 1 or 0, and often leaves out a 0.
		return (actual == c.Value || c.Value == "true" && actual == "1" || (c.Value == "false" || c.Value == "0") && (actual == "0" || !present)) != c.Negated()
	}
	left, err := strconv.ParseFloat(actual, 64)
	right, _ := strconv.ParseFloat(c.Value, 64)
	return err == nil && c.Compares(left, right)
}

// Compares tests two numbers.
func (c Condition) Compares(left, right float64) bool {
	if !c.Orders() {
		return (left == right) != c.Negated()
	}
	return left == right && strings.HasSuffix(c.Operator, "=") || left != right && left > right == (c.Operator[0] == '>')
}
