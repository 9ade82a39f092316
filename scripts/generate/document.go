package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

const documentFormat = 1

type object = map[string]any

// A document is openapi.json. Its paths hold the facts of the API, and its
// components the Go types. Package spec reads only as far as the paths.
type document struct {
	OpenAPI    string                       `json:"openapi"`
	Info       object                       `json:"info"`
	Servers    []object                     `json:"servers"`
	Security   []object                     `json:"security"`
	Paths      map[string]map[string]object `json:"paths"`
	Components object                       `json:"components"`
}

// uncorrected is the key of the JSON merge patch that takes the corrections
// back out of an operation. It lets them change without the apidoc files.
const uncorrected = "x-pve-uncorrected"

func newDocument(p product, corrected, declared releases) *document {
	versions := corrected.versions()
	doc := &document{
		OpenAPI: "3.0.3",
		Info: object{
			"title": p.name + " API", "version": versions[len(versions)-1],
			"x-pve-format": documentFormat, "x-pve-releases": versions,
		},
		Servers: []object{{
			"url":       fmt.Sprintf("https://{host}:%d/api2/json", p.port),
			"variables": object{"host": object{"default": "localhost"}},
		}},
		Security: []object{{"token": []string{}}},
		Paths:    map[string]map[string]object{},
		Components: object{"securitySchemes": object{
			"token": object{"type": "apiKey", "in": "header", "name": "Authorization"},
		}},
	}
	asDeclared := declared.histories()
	for name, h := range corrected.histories() {
		node := operationNode(h, versions)
		if patch := mergePatch(node, operationNode(asDeclared[name], versions)); len(patch) > 0 {
			node[uncorrected] = patch
		}
		op := h[0].value
		if doc.Paths[op.Path] == nil {
			doc.Paths[op.Path] = map[string]object{}
		}
		doc.Paths[op.Path][strings.ToLower(op.Method)] = node
	}
	return doc
}

func (d *document) undoCorrections() {
	for _, item := range d.Paths {
		for _, node := range item {
			patch, _ := node[uncorrected].(object)
			applyPatch(node, patch)
		}
	}
}

func (d *document) catalog() (*spec.Catalog, error) {
	src, err := json.Marshal(d)
	if err != nil {
		return nil, err
	}
	return spec.ParseOpenAPI(src)
}

// A history is one thing in each release that has it, oldest first.
type history[T any] []revision[T]

type revision[T any] struct {
	version string
	value   *T
}

func (h history[T]) versions() []string {
	var versions []string
	for _, r := range h {
		versions = append(versions, r.version)
	}
	return versions
}

func (h history[T]) values() []*T {
	var values []*T
	for _, r := range h {
		values = append(values, r.value)
	}
	return values
}

// part returns the history of the schema that pick finds, where it finds one.
func (h history[T]) part(pick func(*T) *spec.Schema) history[spec.Schema] {
	var part history[spec.Schema]
	for _, r := range h {
		if s := pick(r.value); s != nil {
			part = append(part, revision[spec.Schema]{r.version, s})
		}
	}
	return part
}

// node returns the merged facts, with what it takes to get each release's back.
func (h history[T]) node(merged *T, facts func(*T) object, parentVersions []string) object {
	node := facts(merged)
	var variants []object
	byFacts := map[string]object{compact(node): nil}
	for _, r := range h {
		own := facts(r.value)
		key := compact(own)
		switch variant, ok := byFacts[key]; {
		case !ok:
			own["x-pve-releases"] = []string{r.version}
			byFacts[key], variants = own, append(variants, own)
		case variant != nil:
			variant["x-pve-releases"] = append(variant["x-pve-releases"].([]string), r.version)
		}
	}
	if variants != nil {
		node["x-pve-variants"] = variants
	}
	if !slices.Equal(h.versions(), parentVersions) {
		node["x-pve-releases"] = h.versions()
	}
	return node
}

func (r releases) histories() map[string]history[spec.Operation] {
	all := map[string]history[spec.Operation]{}
	for _, version := range r.versions() {
		for name, op := range r[version] {
			all[name] = append(all[name], revision[spec.Operation]{version, op})
		}
	}
	return all
}

func operationNode(h history[spec.Operation], allVersions []string) object {
	results := h.part(func(op *spec.Operation) *spec.Schema { return op.Result })
	result := schemaNode(results, h.versions(), false)
	merged := *h[len(h)-1].value
	merged.Task = result["type"] == "string" && slices.ContainsFunc(h.values(), func(op *spec.Operation) bool { return op.Task })

	node := h.node(&merged, operationFacts, allVersions)
	node["responses"] = object{"200": object{
		"description": "OK",
		"content":     jsonContent(object{"type": "object", "properties": object{"data": result}}),
	}}
	params := h.part(func(op *spec.Operation) *spec.Schema { return op.Params })
	placeParams(node, &merged, schemaNode(params, h.versions(), false))
	return node
}

// placeParams deals the properties of params out to path, query and body.
func placeParams(node object, op *spec.Operation, params object) {
	properties, _ := params["properties"].(object)
	required, _ := params["required"].([]string)
	var list []object
	for _, name := range pathParams(op.Path) {
		list = append(list, object{"name": name, "in": "path", "required": true, "schema": properties[name]})
		delete(properties, name)
	}
	required = slices.DeleteFunc(required, func(name string) bool { return properties[name] == nil })

	if op.Method == http.MethodGet || op.Method == http.MethodDelete {
		for _, name := range sortedKeys(properties) {
			list = append(list, withoutZeros(object{
				"name": name, "in": "query", "required": slices.Contains(required, name), "schema": properties[name],
			}))
		}
	} else if len(properties) > 0 {
		body := withoutZeros(object{"type": "object", "properties": properties, "required": required})
		node["requestBody"] = withoutZeros(object{"required": len(required) > 0, "content": jsonContent(body)})
	}
	if list != nil {
		node["parameters"] = list
	}
	maps.DeleteFunc(params, func(key string, _ any) bool { return key == "type" || key == "properties" || key == "required" })
	if len(params) > 0 {
		node["x-pve-parameters"] = params
	}
}

// jsonContent marks the schema so that oapi-codegen derives no type of its own from it.
func jsonContent(schema object) object {
	schema["x-go-type"] = "any"
	return object{"application/json": object{"schema": schema}}
}

func operationFacts(op *spec.Operation) object {
	facts := withoutZeros(object{"x-pve-no-token": op.NoToken, "x-pve-proxy-to": op.ProxyTo, "x-pve-task": op.Task, "x-pve-unstable": op.Unstable})
	if p := op.Permissions; p != nil {
		facts["x-pve-permissions"] = withoutZeros(object{"user": p.User, "check": p.Check})
	}
	return facts
}

// schemaNode merges a history. A member that some release lacks is optional.
func schemaNode(h history[spec.Schema], parentVersions []string, member bool) object {
	versions := h.versions()
	merged := widen(h.values())
	merged.Optional = merged.Optional || member && len(versions) < len(parentVersions)
	node := h.node(merged, schemaFacts, parentVersions)

	if items := h.part(func(s *spec.Schema) *spec.Schema { return s.Items }); items != nil {
		node["items"] = schemaNode(items, versions, false)
	}
	if values := h.part(typedValues); values != nil {
		node["additionalProperties"] = schemaNode(values, versions, false)
	}
	if keys := memberNodes(h, func(s *spec.Schema) map[string]*spec.Schema { return s.Keys }); len(keys) > 0 {
		node["x-pve-keys"] = keys
	}
	properties := memberNodes(h, func(s *spec.Schema) map[string]*spec.Schema { return s.Properties })
	required := slices.DeleteFunc(sortedKeys(properties), func(name string) bool {
		property := properties[name].(object)
		return property["nullable"] != nil || property["x-pve-type-property"] != nil
	})
	maps.Copy(node, withoutZeros(object{"properties": properties, "required": required, "anyOf": alternativeNodes(h)}))
	return node
}

func memberNodes(h history[spec.Schema], members func(*spec.Schema) map[string]*spec.Schema) object {
	nodes := object{}
	for _, r := range h {
		for name := range members(r.value) {
			if nodes[name] == nil {
				nodes[name] = schemaNode(h.part(func(s *spec.Schema) *spec.Schema { return members(s)[name] }), h.versions(), true)
			}
		}
	}
	return nodes
}

func alternativeNodes(h history[spec.Schema]) []object {
	var nodes []object
	for i := 0; ; i++ {
		alternative := h.part(func(s *spec.Schema) *spec.Schema {
			if i < len(s.OneOf) {
				return s.OneOf[i]
			}
			return nil
		})
		if alternative == nil {
			return nodes
		}
		nodes = append(nodes, schemaNode(alternative, h.versions(), false))
	}
}

// typedValues returns nil where an object's other keys may hold anything.
func typedValues(s *spec.Schema) *spec.Schema {
	if s.Values == nil || s.Values.Type == "" && s.Values.OneOf == nil {
		return nil
	}
	return s.Values
}

func schemaFacts(s *spec.Schema) object {
	var enum []any
	for _, value := range s.Enum {
		var number float64
		if (s.Type == "integer" || s.Type == "number") && json.Unmarshal([]byte(value), &number) == nil {
			enum = append(enum, number)
		} else {
			enum = append(enum, value)
		}
	}
	facts := withoutZeros(object{
		"type": s.Type, "title": s.Name, "nullable": s.Optional, "enum": enum, "format": s.Format,
		"minimum": s.Minimum, "maximum": s.Maximum, "minLength": s.MinLength, "maxLength": s.MaxLength,
		// OpenAPI's own keywords would not validate: the patterns are Perl's,
		// and some defaults lie outside their limits.
		"x-pve-pattern": s.Pattern, "x-pve-default": s.Default, "x-pve-unit": s.Unit,
		"x-pve-closed": s.Type == "object" && s.Values == nil, "x-pve-requires": s.Requires,
		"x-pve-max-index": s.MaxIndex, "x-pve-encoding": s.Encoding,
		"x-pve-default-key": s.DefaultKey, "x-pve-alias": s.Alias, "x-pve-key-alias": s.KeyAlias,
		"x-pve-type-property": s.TypeProperty, "x-pve-instance-types": s.InstanceTypes,
	})
	if s.Type == "null" {
		delete(facts, "type")
		facts["x-pve-null"] = true
	}
	return facts
}

// widen returns the facts of the last form that holds a value of its own,
// loosened to admit what the other forms of that type do.
func widen(forms []*spec.Schema) *spec.Schema {
	merged := *forms[len(forms)-1]
	for _, s := range forms {
		if s.Type != "null" && s.Alias == "" {
			merged = *s
		}
	}
	for _, s := range forms {
		merged.Optional = merged.Optional || s.Optional
		if s.Type != merged.Type {
			continue
		}
		merged.Enum, merged.InstanceTypes = union(merged.Enum, s.Enum), union(merged.InstanceTypes, s.InstanceTypes)
		merged.Minimum, merged.Maximum = looser(merged.Minimum, s.Minimum, -1), looser(merged.Maximum, s.Maximum, 1)
		merged.MinLength, merged.MaxLength = looser(merged.MinLength, s.MinLength, -1), looser(merged.MaxLength, s.MaxLength, 1)
		merged.Values = cmp.Or(merged.Values, s.Values)
		merged.Unit = cmp.Or(merged.Unit, s.Unit)
		merged.MaxIndex = max(merged.MaxIndex, s.MaxIndex)
		merged.Name, merged.Encoding = cmp.Or(merged.Name, s.Name), cmp.Or(merged.Encoding, s.Encoding)
		if s.Pattern == "" {
			merged.Pattern = ""
		}
	}
	if merged.InstanceTypes == nil && merged.OneOf == nil && merged.TypeProperty != "" {
		merged.TypeProperty, merged.Optional = "", true
	}
	return &merged
}

// union takes nil to admit everything.
func union(a, b []string) []string {
	if a == nil || b == nil {
		return nil
	}
	all := slices.Clone(a)
	for _, value := range b {
		if !slices.Contains(all, value) {
			all = append(all, value)
		}
	}
	return all
}

// looser returns the limit that lies further in a direction. Nil is no limit.
func looser[T cmp.Ordered](a, b *T, direction int) *T {
	switch {
	case a == nil || b == nil:
		return nil
	case cmp.Compare(*b, *a) == direction:
		return b
	}
	return a
}
