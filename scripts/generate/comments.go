package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

const (
	commentWidth   = 100
	longestEnum    = 30
	longestPattern = 60
)

func (p product) methodDoc(op *spec.Operation, call *goCall, index int) string {
	method := call.Methods[index]
	text := []string{fmt.Sprintf("%s calls %s.", method.Name, endpoint(op))}
	switch {
	case index < len(call.Methods)-1:
		text = append(text, fmt.Sprintf("[Client.%s] returns what newer releases answer.", call.Methods[len(call.Methods)-1].Name))
	case op.Task && op.Result.Optional:
		text = append(text, "It starts a task, or returns an empty UPID if the work is already done.")
	case op.Task:
		text = append(text, "It starts a task, which [Client.Wait] follows to its end.")
	}
	text = append(text, permissionsDoc(op.Permissions))
	if op.Unstable {
		text = append(text, "Proxmox marks it as unstable.")
	}
	if op.NoToken {
		text = append(text, "API tokens are refused.")
	}
	text = append(text, p.sinceDoc(op.Since))
	return paragraphs(sentences(text), "See "+p.viewerURL+op.Path, p.deprecation(op.Until))
}

func permissionsDoc(p *spec.Permissions) string {
	switch {
	case p == nil:
		return "Only root@pam may call it."
	case p.Check != nil:
		return "It needs " + checkDoc(p.Check) + "."
	case p.User == "world":
		return "It needs no login."
	}
	return "Any user may call it, though what it does may depend on their privileges."
}

func checkDoc(check []any) string {
	operand := func(i int) any {
		if i < len(check) {
			return check[i]
		}
		return nil
	}
	switch operator := fmt.Sprint(operand(0)); operator {
	case "and", "or":
		var parts []string
		for _, v := range check[1:] {
			inner, _ := v.([]any)
			part := checkDoc(inner)
			if len(inner) > 0 && (inner[0] == "and" || inner[0] == "or") {
				part = "(" + part + ")"
			}
			parts = append(parts, part)
		}
		return strings.Join(parts, ", "+operator+" ")
	case "perm":
		if slices.Contains(check, any("any")) {
			return fmt.Sprintf("%s on %v", joinValues(operand(2), " or "), operand(1))
		}
		return fmt.Sprintf("%s on %v", joinValues(operand(2), " and "), operand(1))
	case "perm-modify":
		return fmt.Sprintf("the right to change permissions on %v", cmp.Or(operand(1), "the path"))
	case "userid-group":
		return joinValues(operand(1), " or ") + " on the user's groups"
	case "userid-param":
		if operand(1) == "self" {
			return "the user to be the caller"
		}
		return fmt.Sprintf("%v on the user's realm", operand(1))
	}
	return "the check " + compact(check)
}

func joinValues(v any, separator string) string {
	list, _ := v.([]any)
	var parts []string
	for _, element := range list {
		parts = append(parts, fmt.Sprint(element))
	}
	return strings.Join(parts, separator)
}

func (p product) structDoc(name string, kind structKind, uses *structUses, api *goAPI) string {
	var methods []string
	var spans []*spec.Schema
	for _, at := range uses.places {
		methods = append(methods, "[Client."+api.calls[endpoint(at.op)].Name+"]")
		spans = append(spans, &spec.Schema{Until: at.until})
	}
	slices.Sort(methods)
	methods = slices.Compact(methods)
	users := strings.Join(methods, ", ")
	if len(methods) > 3 {
		users = fmt.Sprintf("%s and %d other calls", strings.Join(methods[:2], ", "), len(methods)-2)
	}
	format := map[structKind]string{
		paramsStruct:   "%s holds the parameters of %s.",
		resultStruct:   "%s is an object of %s.",
		propertyStruct: "%s is a property string (value,key=value) of %s.",
	}[kind]
	return paragraphs(fmt.Sprintf(format, name, users), p.deprecation(lastRelease(spans)))
}

func (p product) fieldDoc(field *goField, kind structKind, forms []*spec.Schema) string {
	s := widen(forms)
	always := !s.Optional && s.TypeProperty == "" && !strings.HasPrefix(field.Type, "map[int]")
	text := []string{presenceDocs[kind == resultStruct][always]}
	if s.MaxIndex > 0 {
		text = append(text, fmt.Sprintf("Indexes 0 to %d.", s.MaxIndex))
	}
	if s.InstanceTypes != nil {
		text = append(text, fmt.Sprintf("Only where %s is %s.", s.TypeProperty, strings.Join(s.InstanceTypes, " or ")))
	}
	value := s
	if s.Items != nil {
		value = s.Items
	}
	text = append(text, enumDoc(value.Enum), encodingDocs[value.Encoding])
	if value.Unit != "" {
		text = append(text, "In "+value.Unit+".")
	}
	if value.Keys != nil {
		text = append(text, "A property string.")
	}
	if kind != resultStruct && value.Pattern != "" && len(value.Pattern) <= longestPattern {
		text = append(text, "Matches "+value.Pattern+" as a whole.")
	}
	if value.Format != "" && value.Keys == nil && value.Encoding == "" {
		text = append(text, "Format "+value.Format+".")
	}
	if kind != resultStruct {
		text = append(text, rangeDoc(value.Minimum, value.Maximum, ""), rangeDoc(value.MinLength, value.MaxLength, " characters"))
		if s.Requires != "" {
			text = append(text, "Needs "+s.Requires+".")
		}
	}
	if s.Default != "" && !slices.ContainsFunc(forms, func(form *spec.Schema) bool { return form.Default != s.Default }) {
		text = append(text, "Default "+defaultDoc(s)+".")
	}
	first := slices.MinFunc(forms, func(a, b *spec.Schema) int { return compareVersions(a.Since, b.Since) })
	return paragraphs(sentences(append(text, p.sinceDoc(first.Since))), p.deprecation(lastRelease(forms)))
}

// presenceDocs goes by whether a field is a result's, and then by whether it is always there.
var presenceDocs = map[bool]map[bool]string{
	false: {true: "Required.", false: "Optional."},
	true:  {true: "Declared for every answer.", false: "May be absent."},
}

var encodingDocs = map[string]string{
	"percent": "Plain text: the client does the percent-encoding.",
	"bytes":   "Raw bytes: the client converts them for the wire.",
}

func enumDoc(values []string) string {
	switch {
	case values == nil:
		return ""
	case len(values) > longestEnum:
		return fmt.Sprintf("One of %d values, such as %s.", len(values), strings.Join(values[:3], ", "))
	}
	shown := slices.Clone(values)
	if i := slices.Index(shown, ""); i >= 0 {
		shown[i] = `""`
	}
	return "One of " + strings.Join(shown, ", ") + "."
}

func rangeDoc[T int | float64](low, high *T, unit string) string {
	number := func(n *T) string { return strconv.FormatFloat(float64(*n), 'f', -1, 64) }
	switch {
	case low != nil && high != nil:
		return "From " + number(low) + " to " + number(high) + unit + "."
	case low != nil:
		return "At least " + number(low) + unit + "."
	case high != nil:
		return "At most " + number(high) + unit + "."
	}
	return ""
}

func defaultDoc(s *spec.Schema) string {
	switch s.Type {
	case "boolean":
		return strconv.FormatBool(s.Default == "1")
	case "string":
		return strconv.Quote(s.Default)
	}
	return s.Default
}

func (p product) sinceDoc(version string) string {
	if version == "" {
		return ""
	}
	return "Since " + p.name + " " + version + "."
}

func (p product) deprecation(until string) string {
	if until == "" {
		return ""
	}
	return "Deprecated: " + p.name + " " + until + " is the last release that has it."
}

func sentences(text []string) string {
	return strings.Join(text, " ")
}

// paragraphs wraps each text that is not blank.
func paragraphs(texts ...string) string {
	var wrapped []string
	for _, text := range texts {
		var lines []string
		for w := range strings.FieldsSeq(text) {
			if last := len(lines) - 1; last >= 0 && (len(lines[last])+len(w) < commentWidth || lines[last] == "See") {
				lines[last] += " " + w
			} else {
				lines = append(lines, w)
			}
		}
		if lines != nil {
			wrapped = append(wrapped, strings.Join(lines, "\n"))
		}
	}
	return strings.Join(wrapped, "\n\n")
}
