package tool

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/invopop/jsonschema"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
)

// An ArgumentError lists all that is wrong with a call's arguments.
type ArgumentError struct {
	Problems []string
}

func (e *ArgumentError) Error() string {
	return "Invalid arguments: " + strings.Join(e.Problems, " ")
}

// BadArgument is for a handler that finds what a schema cannot say.
func BadArgument(format string, args ...any) error {
	return &ArgumentError{Problems: []string{fmt.Sprintf(format, args...)}}
}

// arguments are a call's arguments, checked and in their schema's own types.
type arguments struct {
	json            json.RawMessage // without the flags, and with sorted keys
	dryRun, confirm bool
	cursor          string // into a dry run
	cluster         string
}

// parseArguments takes every obvious spelling of a value, and adds nothing: a
// schema's default is only documentation.
func parseArguments(schema *madeSchema, raw json.RawMessage) (arguments, error) {
	if err := checkBounds(raw); err != nil {
		return arguments{}, err
	}
	decoded, err := text.Decode[any](raw)
	given, isObject := decoded.(map[string]any)
	if err != nil || !isObject && decoded != nil {
		return arguments{}, BadArgument("they must be a JSON object.")
	}
	joinLists(given, schema.lists)

	var c checker
	object := c.object(schema.Schema, "", given)
	if len(c.problems) > 0 {
		return arguments{}, &ArgumentError{Problems: c.problems}
	}
	args := arguments{dryRun: object[dryRunFlag] == true, confirm: object[confirmFlag] == true}
	if _, paged := schema.Properties.Get(dryRunFlag); paged {
		args.cursor, _ = object[cursorFlag].(string)
		args.dryRun = args.dryRun || args.cursor != "" // it asks to read a plan, so it must not run one
		delete(object, cursorFlag)
	}
	if _, several := schema.Properties.Get(clusterFlag); several {
		args.cluster, _ = object[clusterFlag].(string)
		delete(object, clusterFlag)
	}
	delete(object, dryRunFlag)
	delete(object, confirmFlag)
	if args.json, err = json.Marshal(object); err != nil {
		return arguments{}, err
	}
	return args, checkNesting(args.json) // JSON that came inside a string is open now
}

// joinLists turns ["a", "b"] into "a,b", and {"a": 1} into "a=1", for the
// arguments that are comma lists.
func joinLists(given map[string]any, lists []string) {
	for _, name := range lists {
		if joined, ok := commaList(UnwrapJSON(given[name])); ok {
			given[name] = joined
		}
	}
}

func commaList(value any) (joined string, ok bool) {
	var items []string
	ok = true
	add := func(prefix string, item any) {
		switch item.(type) {
		case string, json.Number, bool:
			items = append(items, prefix+fmt.Sprint(item))
		default:
			ok = false
		}
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			add("", item)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			add(key+"=", value[key])
		}
	default:
		return "", false
	}
	return strings.Join(items, ","), ok
}

// A checker collects problems, so that one answer names them all. It never
// repeats a value, which may be a secret.
type checker struct {
	problems []string
}

func (c *checker) fail(format string, args ...any) {
	c.problems = append(c.problems, text.Line(fmt.Sprintf(format, args...)))
}

func (c *checker) object(schema *jsonschema.Schema, prefix string, given map[string]any) map[string]any {
	var valid []string
	for pair := schema.Properties.Oldest(); pair != nil; pair = pair.Next() {
		valid = append(valid, pair.Key)
	}
	checked := map[string]any{}
	var unknown []string
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch {
		case slices.Contains(valid, name):
			if given[name] != nil {
				checked[name] = c.value(schema.Properties.Value(name), prefix+name, given[name])
			}
		case schema.AdditionalProperties == nil:
			checked[name] = given[name]
		case schema.AdditionalProperties == jsonschema.FalseSchema:
			unknown = append(unknown, strconv.Quote(text.Shorten(prefix+name, 64)))
		case given[name] != nil:
			checked[name] = c.value(schema.AdditionalProperties, prefix+name, given[name])
		}
	}
	switch {
	case len(unknown) > 0 && len(valid) == 0:
		c.fail("unknown %s: this tool takes none.", text.Some(unknown, 10))
	case len(unknown) > 0:
		c.fail("unknown %s: the valid names are %s.", text.Some(unknown, 10), strings.Join(valid, ", "))
	}
	for _, name := range schema.Required {
		if given[name] == nil {
			c.fail("%s is required.", prefix+name)
		}
	}
	return checked
}

func (c *checker) value(schema *jsonschema.Schema, name string, value any) any {
	switch schema.Type {
	case "string":
		if s, ok := asString(value); ok {
			return c.string(schema, name, s)
		}
		c.fail("%s must be a string.", name)
	case "integer", "number":
		if n, ok := asNumber(value, schema.Type == "integer"); ok {
			c.number(schema, name, n)
			return n
		}
		c.fail("%s must be %s.", name, map[string]string{"integer": "a whole number", "number": "a number"}[schema.Type])
	case "boolean":
		if b, ok := AsBool(value); ok {
			return b
		}
		c.fail("%s must be true or false.", name)
	case "array":
		return c.array(schema, name, value)
	case "object":
		if object, ok := UnwrapJSON(value).(map[string]any); ok {
			return c.object(schema, name+".", object)
		}
		c.fail("%s must be an object.", name)
	}
	return value
}

func (c *checker) array(schema *jsonschema.Schema, name string, value any) []any {
	list, ok := UnwrapJSON(value).([]any)
	if !ok {
		list = []any{value}
	}
	if schema.MinItems != nil && uint64(len(list)) < *schema.MinItems {
		c.fail("%s needs at least %s.", name, text.Count(int(*schema.MinItems), "item"))
	}
	before := len(c.problems)
	for i := 0; i < len(list) && len(c.problems) == before; i++ {
		list[i] = c.value(schema.Items, fmt.Sprintf("%s[%d]", name, i), list[i])
	}
	return list
}

func (c *checker) string(schema *jsonschema.Schema, name, s string) string {
	if len(schema.Enum) > 0 {
		valid := make([]string, len(schema.Enum))
		for i, option := range schema.Enum {
			if valid[i] = fmt.Sprint(option); strings.EqualFold(valid[i], strings.TrimSpace(s)) {
				return valid[i]
			}
		}
		c.fail("%s must be one of %s.", name, strings.Join(valid, ", "))
	}
	length := uint64(utf8.RuneCountInString(s))
	switch {
	case schema.MinLength != nil && length < *schema.MinLength:
		c.fail("%s needs at least %s.", name, text.Count(int(*schema.MinLength), "character"))
	case schema.MaxLength != nil && length > *schema.MaxLength:
		c.fail("%s may have at most %d characters, and has %d.", name, *schema.MaxLength, length)
	case schema.Pattern != "" && !regexp.MustCompile(schema.Pattern).MatchString(s):
		c.fail("%s must match %s.", name, schema.Pattern)
	}
	return s
}

func (c *checker) number(schema *jsonschema.Schema, name string, n json.Number) {
	value, _ := n.Float64()
	if limit, err := schema.Minimum.Float64(); err == nil && value < limit {
		c.fail("%s must be at least %s.", name, schema.Minimum)
	}
	if limit, err := schema.ExclusiveMinimum.Float64(); err == nil && value <= limit {
		c.fail("%s must be more than %s.", name, schema.ExclusiveMinimum)
	}
	if limit, err := schema.Maximum.Float64(); err == nil && value > limit {
		c.fail("%s must be at most %s.", name, schema.Maximum)
	}
}

func asString(value any) (string, bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case json.Number:
		return value.String(), true
	}
	return "", false
}

// asNumber also takes a boolean, since some tools spell a flag as 0 or 1.
func asNumber(value any, whole bool) (json.Number, bool) {
	if flag, ok := value.(bool); ok {
		return map[bool]json.Number{false: "0", true: "1"}[flag], true
	}
	s, _ := asString(value)
	s = strings.TrimSpace(s)
	if n, err := strconv.ParseInt(s, 10, 64); err == nil {
		return json.Number(strconv.FormatInt(n, 10)), true
	}
	f, err := strconv.ParseFloat(s, 64)
	const exact = 1 << 53
	if err != nil || strings.ContainsAny(s, "xXnN_") || whole && (f != math.Trunc(f) || math.Abs(f) > exact) {
		return "", false
	}
	return json.Number(strconv.FormatFloat(f+0, 'f', -1, 64)), true
}

// AsBool reads every obvious spelling of a flag in a decoded JSON value.
func AsBool(value any) (flag, ok bool) {
	switch strings.ToLower(strings.TrimSpace(fmt.Sprint(value))) {
	case "true", "1", "yes", "on":
		return true, true
	case "false", "0", "no", "off":
		return false, true
	}
	return false, false
}

// UnwrapJSON opens an array or object that a client sent inside a string.
func UnwrapJSON(value any) any {
	if s, ok := value.(string); ok && json.Valid([]byte(s)) {
		if inner, err := text.Decode[any]([]byte(s)); err == nil {
			return inner
		}
	}
	return value
}
