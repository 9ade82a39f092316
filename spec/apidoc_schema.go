package spec

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

var (
	schemaTypes    = []string{"string", "integer", "number", "boolean", "array", "object", "null"}
	schemaKeywords = []string{
		"additionalProperties", "alias", "allOf", "default", "default_key", "description", "enum", "format",
		"instance-type", "instance-types", "items", "keyAlias", "max", "maxLength", "maximum", "min", "minLength",
		"minimum", "oneOf", "optional", "pattern", "properties", "requires", "type", "type-property",
		"type-property-schema", "typeProperty", "typeSchema",
		// These only guide Proxmox's own manual and command line.
		"completion", "format_description", "links", "print_width", "renderer", "title", "typetext",
		"verbose_description",
	}
)

func (r *apidocReader) schema(at string, v any) *Schema {
	raw := r.object(at, v, schemaKeywords)
	s := &Schema{
		Type:          r.schemaType(at, raw),
		Description:   text(raw["description"]),
		Optional:      truth(raw["optional"]) || raw["alias"] != nil,
		Enum:          texts(r.list(at+": enum", raw["enum"])),
		Minimum:       cmp.Or(r.number(at, raw["minimum"]), r.number(at, raw["min"])),
		Maximum:       cmp.Or(r.number(at, raw["maximum"]), r.number(at, raw["max"])),
		MinLength:     r.length(at, raw["minLength"]),
		MaxLength:     r.length(at, raw["maxLength"]),
		Pattern:       barePattern(text(raw["pattern"])),
		Format:        text(raw["format"]),
		Requires:      text(raw["requires"]),
		DefaultKey:    truth(raw["default_key"]),
		Alias:         text(raw["alias"]),
		KeyAlias:      text(raw["keyAlias"]),
		TypeProperty:  text(cmp.Or(raw["type-property"], raw["typeProperty"])),
		InstanceTypes: texts(r.list(at+": instance-types", raw["instance-types"])),
	}
	s.Default = usableDefault(s, text(raw["default"]))
	if s.Type == "integer" || s.Type == "number" {
		s.Unit = unitOf(text(raw["renderer"]), s.Description)
	}
	if format, ok := raw["format"].(object); ok {
		s.Keys = r.keys(at, format)
		s.Type = cmp.Or(s.Type, "string")
		if key := s.Keys[text(format["default_key"])]; key != nil { // the products written in Rust name it here
			key.DefaultKey = true
		}
	}

	switch {
	case raw["allOf"] != nil:
		r.allOf(at, s, raw)
	case raw["typeSchema"] != nil && slices.ContainsFunc(r.list(at, raw["oneOf"]), isScalar): // a string or an object
		s.Type, s.TypeProperty = "", ""
	case raw["type-property-schema"] != nil || raw["typeSchema"] != nil:
		r.variants(at, s, raw)
	case raw["oneOf"] != nil:
		for _, alternative := range r.list(at+": oneOf", raw["oneOf"]) {
			s.OneOf = append(s.OneOf, r.schema(at, alternative))
		}
		s.Type = cmp.Or(s.Type, commonType(s.OneOf))
	case s.Type == "object":
		r.members(at, s, raw)
	case s.Type == "array":
		s.Items = r.items(at, raw)
	}
	if s.Type == "array" && s.Items == nil {
		s.Items = &Schema{}
	}
	return s
}

func (r *apidocReader) schemaType(at string, raw object) string {
	declared := raw["type"]
	if union, ok := declared.([]any); ok {
		if len(union) != 1 {
			return ""
		}
		declared = union[0]
	}
	switch name := text(declared); {
	case slices.Contains(schemaTypes, name):
		return name
	case name == "any":
	case declared != nil:
		r.skip(at, "unknown type %q", name)
	case raw["properties"] != nil || raw["additionalProperties"] != nil:
		return "object"
	case raw["items"] != nil:
		return "array"
	case raw["enum"] != nil:
		return "string"
	}
	return ""
}

func (r *apidocReader) members(at string, s *Schema, raw object) {
	// Ceph's OSD tree is an object that describes itself under "items".
	if items, ok := raw["items"].(object); ok && raw["properties"] == nil {
		raw = r.object(at, items, schemaKeywords)
	}
	switch others := raw["additionalProperties"].(type) {
	case nil:
		s.Values = &Schema{}
	case object:
		s.Values = r.schema(at+".*", others)
	default:
		if truth(others) {
			s.Values = &Schema{}
		}
	}
	properties := r.object(at+": properties", raw["properties"], nil)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		property := r.schema(at+"."+name, properties[name])
		if _, ok := placeholder(name); ok {
			s.Values = property
		} else {
			s.setProperty(name, property)
		}
	}
}

func (r *apidocReader) items(at string, raw object) *Schema {
	if raw["items"] != nil || raw["properties"] == nil {
		return r.schema(at+"[]", raw["items"])
	}
	// Ceph's metadata has an array that describes its items under "properties".
	item := &Schema{Type: "object"}
	r.members(at+"[]", item, raw)
	if item.Properties == nil && item.Values != nil && item.Values.Type != "" {
		return item.Values
	}
	return item
}

// keys reads the keys of a property string.
func (r *apidocReader) keys(at string, format object) map[string]*Schema {
	// Backup Server gives a whole schema where Proxmox VE gives only its keys.
	if _, whole := format["type"].(string); whole {
		return r.schema(at, format).Properties
	}
	var keys Schema
	for _, name := range slices.Sorted(maps.Keys(format)) {
		keys.setProperty(name, r.schema(at+"."+name, format[name]))
	}
	return keys.Properties
}

func (s *Schema) setProperty(name string, property *Schema) {
	if s.Properties == nil {
		s.Properties = map[string]*Schema{}
	}
	s.Properties[name] = property
}

func (r *apidocReader) number(at string, v any) *float64 {
	if v == nil {
		return nil
	}
	n, ok := finite(text(v))
	if !ok {
		r.skip(at, "limit %v is not a number", v)
		return nil
	}
	return &n
}

func (r *apidocReader) length(at string, v any) *int {
	if n := r.number(at, v); n != nil {
		return new(int(min(max(*n, 0), math.MaxInt32)))
	}
	return nil
}

// usableDefault drops a default that is no value of s. Those are prose.
func usableDefault(s *Schema, value string) string {
	switch s.Type {
	case "boolean":
		switch strings.ToLower(value) {
		case "1", "true", "yes", "on":
			return "1"
		case "0", "false", "no", "off":
			return "0"
		}
		return ""
	case "integer", "number":
		if _, ok := finite(value); !ok {
			return ""
		}
	}
	if s.Enum != nil && !slices.Contains(s.Enum, value) {
		return ""
	}
	return value
}

// barePattern takes off the slashes that Backup Server puts around a pattern.
func barePattern(pattern string) string {
	if strings.HasPrefix(pattern, "/^") && strings.HasSuffix(pattern, "/") {
		return pattern[1 : len(pattern)-1]
	}
	return pattern
}

func finite(s string) (float64, bool) {
	n, err := strconv.ParseFloat(s, 64)
	return n, err == nil && !math.IsInf(n, 0) && !math.IsNaN(n)
}

// text returns a JSON scalar in wire form, and "" for anything else.
func text(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case bool:
		if v {
			return "1"
		}
		return "0"
	}
	return ""
}

func texts(values []any) []string {
	var out []string
	for _, v := range values {
		out = append(out, text(v))
	}
	return out
}

func truth(v any) bool {
	s := text(v)
	return s != "" && s != "0"
}
