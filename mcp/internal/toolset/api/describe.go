package api

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

var apiDescribe = tool.Read("api_describe", "Show an endpoint's parameters, result, privileges and risk.", describe).Titled("Describe an endpoint")

type describeIn struct {
	Method string `json:"method,omitempty" jsonschema:"enum=GET,enum=POST,enum=PUT,enum=DELETE"`
	Path   string `json:"path"`
	Param  string `json:"param,omitempty" jsonschema_description:"One parameter to show in full."`
}

func describe(ctx context.Context, c *reader.View, in describeIn) (string, error) {
	catalog, err := c.Described(ctx)
	if err != nil {
		return "", err
	}
	path, _ := apiPath(in.Path)
	var d text.Doc
	for _, method := range methods {
		operation, ok := find(catalog, method, path)
		if !ok || method != cmp.Or(in.Method, method) {
			continue
		}
		d.Section("%s %s%s", operation.Method, operation.Path, releases(operation.Since, operation.Until))
		param, _ := operation.Params.Property(in.Param)
		switch param = cmp.Or(param, operation.Params.Properties[in.Param], operation.Params.Properties[in.Param+"[n]"]); {
		case in.Param == "":
			describeOperation(&d, operation)
		case param != nil:
			describeInFull(&d, in.Param, param)
		default:
			d.Line("It has no parameter %q: it takes %s.", in.Param, paramNames(operation))
		}
	}
	if d.String() == "" {
		return "", noSuchOperation(catalog, cmp.Or(in.Method, "GET"), path)
	}
	return d.String(), nil
}

// find takes a real path or a template, whatever its placeholders are called.
func find(catalog *spec.Catalog, method, path string) (*spec.Operation, bool) {
	operation, _, ok := catalog.Match(method, placeholder().ReplaceAllString(path, "100"))
	return operation, ok
}

func describeOperation(d *text.Doc, operation *spec.Operation) {
	if about := aboutOf(operation).text; about != "" {
		d.Line("About: %s", about)
	}
	if operation.Description != "" {
		d.Line("The host describes it, and its parameters, in its own words:")
		d.Quote(text.Shorten(operation.Description, 600))
	}
	rating := safety.RateOperation(operation)
	risk := rating.Level.String()
	if rating.Level > safety.Low && rating.Level < safety.Destructive {
		risk += ", or more by its parameters"
	}
	d.Line("Risk: %s. Tier: %s. Category: %s. Send with %s.", risk, rating.Tier, rating.Category, senderOf(operation))
	d.Line("Needs: %s.", privileges(operation))
	for _, hint := range ops.Hints(safety.Request{Operation: operation}.GeneralRoute()) {
		d.Line("Mind: %s", hint)
	}

	properties := operation.Params.Properties
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(properties)), func(name string) bool { return strings.Contains(operation.Path, "{"+name+"}") })
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(rank(properties[a]), rank(properties[b])) })
	if len(names) > 0 {
		d.Line("Parameters (* is required):")
	}
	for _, name := range names {
		d.Line("  %s", parameterLine(name, properties[name], brief))
	}
	d.Line("Returns: %s", result(operation))
}

func rank(param *spec.Schema) int {
	if param.Optional {
		return 1
	}
	return 0
}

func senderOf(operation *spec.Operation) string {
	if safety.RateOperation(operation).Level == safety.Low {
		return "api_read"
	}
	return "api_write"
}

// How many keys and choices a parameter's line shows.
const (
	brief = 12
	full  = 1000
)

func describeInFull(d *text.Doc, name string, param *spec.Schema) {
	d.Line("%s", parameterLine(name, param, full))
	keys := param.Keys
	if param.Items != nil {
		keys = param.Items.Keys
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if keys[key].Alias == "" {
			d.Line("  %s", parameterLine(key, keys[key], full))
		}
	}
}

func parameterLine(name string, param *spec.Schema, most int) string {
	line := name
	if param.MaxIndex > 0 {
		line = strings.TrimRight(strings.TrimSuffix(name, "[n]"), "0123456789") + fmt.Sprintf("[0-%d]", param.MaxIndex)
	}
	if !param.Optional {
		line += "*"
	}
	line += ": " + shape(param, most)
	if param.Default != "" {
		line += ", default " + param.Default
	}
	if param.Requires != "" {
		line += ", with " + param.Requires
	}
	if len(param.InstanceTypes) > 0 {
		line += ", for " + param.TypeProperty + " " + strings.Join(param.InstanceTypes, "|")
	}
	line += releases(param.Since, param.Until)
	if param.Description != "" {
		line += fmt.Sprintf(". %q", text.Shorten(strings.Join(strings.Fields(param.Description), " "), most*15))
	}
	return line
}

func shape(s *spec.Schema, most int) string {
	switch {
	case s.Items != nil:
		return "list of " + shape(s.Items, most)
	case len(s.Enum) > most:
		return fmt.Sprintf("%s|… (%d choices)", strings.Join(s.Enum[:most], "|"), len(s.Enum))
	case len(s.Enum) > 0:
		return strings.Join(s.Enum, "|")
	case s.Keys != nil:
		return "key=value,… of " + text.Some(keyNames(s), most)
	}
	words := cmp.Or(s.Type, "any")
	if s.Minimum != nil {
		words += fmt.Sprintf(" from %.15g", *s.Minimum)
	}
	if s.Maximum != nil {
		words += fmt.Sprintf(" to %.15g", *s.Maximum)
	}
	if s.Format != "" {
		words += " (" + s.Format + ")"
	} else if s.Pattern != "" && len(s.Pattern) <= most*5 {
		words += " matching " + s.Pattern
	}
	return words
}

// keyNames puts first the key that may go unnamed, then the required ones.
func keyNames(s *spec.Schema) []string {
	var names []string
	for _, key := range slices.Sorted(maps.Keys(s.Keys)) {
		switch schema := s.Keys[key]; {
		case schema.Alias != "":
		case schema.DefaultKey:
			names = slices.Insert(names, 0, "["+key+"]")
		case !schema.Optional:
			names = slices.Insert(names, 0, key+"*")
		default:
			names = append(names, key)
		}
	}
	return names
}

func result(operation *spec.Operation) string {
	s, prefix := operation.Result, ""
	switch {
	case operation.Task:
		return "a task, which api_write waits for"
	case s == nil || s.Type == "null":
		return "nothing"
	case s.Items != nil:
		s, prefix = s.Items, "list of "
	}
	if len(s.Properties) == 0 {
		return prefix + cmp.Or(s.Type, "any")
	}
	return prefix + "{" + text.Some(slices.Sorted(maps.Keys(s.Properties)), 60) + "}"
}

func releases(since, until string) string {
	switch {
	case until != "":
		return " (until " + until + ")"
	case since != "":
		return " (since " + since + ")"
	}
	return ""
}

func privileges(operation *spec.Operation) string {
	var needs string
	switch p := operation.Permissions; {
	case p == nil && operation.Product != spec.PVE:
		return "root@pam, unless the host says otherwise"
	case p == nil:
		return "the real root@pam, which no token is"
	case p.User == "world":
		needs = "no login"
	case p.Check == nil:
		needs = "a login, and what Proxmox checks as it runs"
	default:
		needs = check(p.Check)
	}
	if operation.NoToken {
		needs += ", by password and not by token"
	}
	return needs
}

// check words one of Proxmox's permission expressions.
func check(expression []any) string {
	if len(expression) < 2 {
		return plain(expression)
	}
	switch operator := plain(expression[0]); {
	case operator == "and" || operator == "or":
		var parts []string
		for _, operand := range expression[1:] {
			inner, _ := operand.([]any)
			parts = append(parts, check(inner))
		}
		return "(" + strings.Join(parts, " "+operator+" ") + ")"
	case operator == "perm" && len(expression) > 2:
		list, _ := expression[2].([]any)
		var names []string
		for _, name := range list {
			names = append(names, plain(name))
		}
		joint := " and "
		if slices.ContainsFunc(expression[3:], func(option any) bool { return plain(option) == "any" }) {
			joint = " or "
		}
		return strings.Join(names, joint) + " on " + plain(expression[1])
	}
	return plain(expression)
}
