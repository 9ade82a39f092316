package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// A goType is a base type inside any number of slices and maps.
type goType struct {
	wrappers string // such as "[]" or "map[int]"
	base     string
	kind     structKind     // empty unless base is a generated struct
	forms    []*spec.Schema // of that struct
	pinned   bool           // that struct was already in this place
}

func (t goType) String() string {
	return t.wrappers + t.base
}

// nilable reports whether the type can say "absent" without a pointer.
func (t goType) nilable() bool {
	return t.wrappers != "" || t.base == "any"
}

// pinnedTo takes the struct that an earlier run put in this place, whatever
// its name, so that it goes on gaining fields.
func (t goType) pinnedTo(pinned string, api *goAPI) goType {
	base, ok := strings.CutPrefix(strings.TrimPrefix(pinned, "*"), t.wrappers)
	if s := api.structs[base]; ok && s != nil && s.Kind == t.kind {
		t.base, t.pinned = base, true
	}
	return t
}

var scalarTypes = map[string]string{"string": "string", "integer": "int64", "number": "float64", "boolean": "bool"}

// typeOf returns the one type that holds all forms of a value. A struct that
// the corrections do not name is called name. An object with no known field is
// a map unless alwaysStruct is set.
func typeOf(forms []*spec.Schema, name string, alwaysStruct bool) goType {
	forms = alternatives(forms)
	s := widen(forms)
	if slices.ContainsFunc(forms, func(form *spec.Schema) bool { return form.Type != s.Type }) {
		return goType{base: "any"}
	}
	wrap := func(wrapper string, pick func(*spec.Schema) *spec.Schema, alwaysStruct bool) goType {
		var inner []*spec.Schema
		for _, form := range forms {
			inner = append(inner, cmp.Or(pick(form), &spec.Schema{}))
		}
		t := typeOf(inner, name, alwaysStruct)
		t.wrappers = wrapper + t.wrappers
		return t
	}
	switch {
	case s.Type == "array":
		return wrap("[]", func(s *spec.Schema) *spec.Schema { return s.Items }, alwaysStruct)
	case s.Type == "string" && (s.Keys != nil || s.Name != ""):
		return goType{base: cmp.Or(s.Name, name), kind: propertyStruct, forms: forms}
	case s.Type != "object":
		return goType{base: cmp.Or(scalarTypes[s.Type], "any")}
	case s.Name != "" || s.Properties != nil || alwaysStruct && !isMap(s):
		return goType{base: cmp.Or(s.Name, name), kind: resultStruct, forms: forms}
	}
	return wrap("map[string]", typedValues, false)
}

// alternatives replaces each oneOf by its forms.
func alternatives(forms []*spec.Schema) []*spec.Schema {
	var flat []*spec.Schema
	for _, s := range forms {
		if s.OneOf == nil {
			flat = append(flat, s)
		} else {
			flat = append(flat, alternatives(s.OneOf)...)
		}
	}
	return flat
}

func indexed(wire string) bool {
	return strings.HasSuffix(wire, "[n]")
}

func required(wire string, s *spec.Schema) bool {
	return !s.Optional && s.TypeProperty == "" && !indexed(wire)
}

// A place is where in the API a type is used.
type place struct {
	op    *spec.Operation
	at    string
	until string // the last release that has the place; empty if the newest does
}

// structUses gathers everything that shares one struct.
type structUses struct {
	places []place
	forms  []*spec.Schema
	fields map[string][]*spec.Schema // with Until set even where it is inherited
}

func (b *builder) addType(p place, t goType) {
	name, kind, forms := t.base, t.kind, t.forms
	if kind == "" {
		return
	}
	st := b.api.structs[name]
	// A struct is shared on purpose only: by the corrections, or by a pin.
	owner := "another type"
	if shared := t.pinned || widen(forms).Name == name; st != nil && (!shared || st.Kind != kind) {
		b.owners[name], owner = owner, p.at
	}
	if !b.claim(p.op, name, owner, "name the type of its "+p.at+" under types") {
		return
	}
	if st == nil {
		st = &goStruct{Type: "object", Kind: kind, Area: area(p.op.Path)}
		b.api.structs[name] = st
	}
	if st.Fields == nil {
		st.Fields = map[string]*goField{}
	}
	if b.uses[name] == nil {
		b.uses[name] = &structUses{fields: map[string][]*spec.Schema{}}
	}
	uses := b.uses[name]
	uses.places, uses.forms = append(uses.places, p), append(uses.forms, forms...)

	for _, form := range forms {
		members := membersOf(form)
		for _, wire := range sortedKeys(members) {
			member := *members[wire]
			member.Until = cmp.Or(member.Until, form.Until, p.until)
			uses.fields[wire] = append(uses.fields[wire], &member)
			if member.Alias == "" {
				b.addField(place{p.op, p.at + "." + wire, member.Until}, name, wire, &member)
			}
		}
	}
}

func membersOf(s *spec.Schema) map[string]*spec.Schema {
	if s.Type == "string" {
		return s.Keys
	}
	return s.Properties
}

func (b *builder) addField(p place, structName, wire string, s *spec.Schema) {
	st := b.api.structs[structName]
	field := st.Fields[wire]
	name := b.fixes.fieldName(structName, wire)
	if field != nil {
		name = field.Name
	}
	t := typeOf([]*spec.Schema{s}, strings.TrimSuffix(strings.TrimSuffix(structName, "Params"), "Result")+name, false)
	if indexed(wire) {
		t.wrappers = "map[int]" + t.wrappers
	}
	if field != nil {
		if t = t.pinnedTo(field.Type, b.api); t.String() == strings.TrimPrefix(field.Type, "*") {
			b.addType(p, t)
		} else {
			b.keep(p.op, p.at, field.Type, t.String())
		}
		return
	}

	for other, f := range st.Fields {
		b.owners[structName+"."+f.Name] = "the key " + other
	}
	for _, reserved := range reservedNames[st.Kind] {
		b.owners[structName+"."+reserved] = "the generated code"
	}
	if !b.claim(p.op, structName+"."+name, "the key "+wire, "name the key "+wire+" under fields") {
		return
	}
	b.addType(p, t)
	field = &goField{Name: name, Type: t.String()}
	plain := t.base == "string"
	if st.Kind == paramsStruct {
		// Callers that predate a parameter leave it out, required or not.
		plain = required(wire, s) && !b.pinned[structName]
	}
	if !plain && !t.nilable() {
		field.Type = "*" + field.Type
	}
	st.Fields[wire] = field
}

var reservedNames = map[structKind][]string{
	paramsStruct:   {"Extra"},
	resultStruct:   {"Extra", "MarshalJSON", "UnmarshalJSON"},
	propertyStruct: {"Extra", "MarshalText", "UnmarshalText", "UnmarshalJSON", "String"},
}

// describeStruct writes the comments and tags, which unlike names and types
// follow the newest release.
func (b *builder) describeStruct(name string) {
	st, uses := b.api.structs[name], b.uses[name]
	st.Doc = b.fixes.product.structDoc(name, st.Kind, uses, b.api)
	for wire, field := range st.Fields {
		if forms := uses.fields[wire]; forms != nil {
			field.Doc = b.fixes.product.fieldDoc(field, st.Kind, forms)
			field.Tags = fieldTags(st, wire, uses)
		}
	}
}

func fieldTags(st *goStruct, wire string, uses *structUses) map[string]string {
	forms := uses.fields[wire]
	s := widen(forms)
	tags := map[string]string{"json": wire}
	// Two fields may not have one JSON name, as numa and numa[n] would.
	if prefix := strings.TrimSuffix(wire, "[n]"); st.Fields[prefix] == nil {
		tags["json"] = prefix
	}
	// A number or a boolean that was once required has no way to say "absent".
	alwaysSent := slices.Contains([]string{"int64", "float64", "bool"}, st.Fields[wire].Type) && lastRelease(forms) == ""
	if !alwaysSent && (st.Kind != paramsStruct || !required(wire, s) || strings.HasPrefix(st.Fields[wire].Type, "*")) {
		tags["json"] += ",omitempty"
	}

	var options []string
	if indexed(wire) {
		options = append(options, "indexed")
	}
	if slices.ContainsFunc(forms, func(s *spec.Schema) bool { return s.DefaultKey }) {
		options = append(options, "default")
	}
	aliases := map[string][]string{} // by the key that they also set
	for _, other := range sortedKeys(uses.fields) {
		if alias := widen(uses.fields[other]); alias.Alias == wire && st.Fields[other] == nil {
			aliases[alias.KeyAlias] = append(aliases[alias.KeyAlias], other)
		}
	}
	for _, key := range sortedKeys(aliases) {
		option := "alias="
		if key != "" {
			option = "keyalias=" + key + ":"
		}
		options = append(options, option+strings.Join(aliases[key], "|"))
	}
	encoding := s.Encoding
	if s.Items != nil {
		encoding = cmp.Or(encoding, s.Items.Encoding)
	}
	if encoding != "" {
		options = append(options, encoding)
	}
	if options != nil {
		tags["pve"] = strings.Join(options, ",")
	}
	return tags
}

// lastRelease is empty while the newest release has any of the forms.
func lastRelease(forms []*spec.Schema) string {
	last := ""
	for _, s := range forms {
		if s.Until == "" {
			return ""
		}
		if compareVersions(s.Until, last) > 0 {
			last = s.Until
		}
	}
	return last
}
