package spec

import (
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// The pattern also matches this file, so that the generator, which imports
// this package, still builds when it has to make openapi.json from nothing.
//
//go:embed openapi.*
var files embed.FS

// Embedded returns the merge of every supported Proxmox VE release.
func Embedded() *Catalog {
	return embedded()
}

// embedded reads an operation when it is first asked for, since reading all
// of them would cost a server's first call a tenth of a second.
var embedded = sync.OnceValue(func() *Catalog {
	src, err := files.ReadFile("openapi.json")
	if err != nil {
		panic("spec: built without openapi.json; run make generate")
	}
	doc, err := indexDocument(string(src))
	if err != nil {
		panic("spec: embedded openapi.json: " + err.Error())
	}
	return doc.merged()
})

// ParseOpenAPI reads a copy of this package's openapi.json. It does not read
// OpenAPI documents in general.
func ParseOpenAPI(src []byte) (*Catalog, error) {
	if !json.Valid(src) {
		return nil, errors.New("not a JSON object")
	}
	doc, err := indexDocument(string(src))
	if err != nil {
		return nil, err
	}
	for _, item := range doc.items {
		if _, err := item.node(); err != nil {
			return nil, fmt.Errorf("%s %s: %w", item.method, item.path, err)
		}
	}
	return doc.merged(), nil
}

const documentFormat = 1

type document struct {
	releases []string
	items    []item
}

// An item is the place of one operation in the document.
type item struct {
	method, path string
	node         func() (*operationNode, error)
}

func indexDocument(src string) (*document, error) {
	var info struct {
		Format   int      `json:"x-pve-format"`
		Releases []string `json:"x-pve-releases"`
	}
	if err := json.Unmarshal([]byte(cmp.Or(gjson.Get(src, "info").Raw, "{}")), &info); err != nil {
		return nil, fmt.Errorf("info: %w", err)
	}
	if info.Format != documentFormat {
		return nil, fmt.Errorf("format %d, but this build reads format %d", info.Format, documentFormat)
	}
	doc := &document{releases: info.Releases}
	for path, methods := range gjson.Get(src, "paths").ForEach {
		for method, source := range methods.ForEach {
			doc.items = append(doc.items, item{strings.ToUpper(method.Str), path.Str, sync.OnceValues(func() (*operationNode, error) {
				var node operationNode
				return &node, json.Unmarshal([]byte(source.Raw), &node)
			})})
		}
	}
	return doc, nil
}

func (d *document) merged() *Catalog {
	catalog := d.catalog(view{versions: d.releases})
	catalog.versions, catalog.releases = d.releases, map[string]func() *Catalog{}
	for _, version := range d.releases {
		catalog.releases[version] = sync.OnceValue(func() *Catalog {
			release := d.catalog(view{versions: d.releases, only: version})
			release.versions, release.releases = []string{version}, catalog.releases
			return release
		})
	}
	return catalog
}

func (d *document) catalog(v view) *Catalog {
	var entries []entry
	for _, item := range d.items {
		if v.only == "" || v.has(item.read().Releases) {
			entries = append(entries, entry{item.method, item.path, sync.OnceValue(func() *Operation {
				return v.operation(item.method, item.path, item.read())
			})})
		}
	}
	return catalogOf(entries)
}

// read cannot fail: the embedded document is tested, and ParseOpenAPI checks any other.
func (i item) read() *operationNode {
	node, err := i.node()
	if err != nil {
		panic(fmt.Sprintf("spec: %s %s: %v", i.method, i.path, err))
	}
	return node
}

// A node of the document holds the facts of the merge. It lists its releases
// where they differ from its parent's, and has variants for the releases whose
// facts differ from the merge's.
type operationNode struct {
	operationFacts
	Releases []string `json:"x-pve-releases"`
	Variants []struct {
		operationFacts
		Releases []string `json:"x-pve-releases"`
	} `json:"x-pve-variants"`

	Name       string     `json:"operationId"`
	Params     schemaNode `json:"x-pve-parameters"` // without the properties
	Parameters []struct {
		Name   string      `json:"name"`
		Schema *schemaNode `json:"schema"`
	} `json:"parameters"`
	RequestBody body            `json:"requestBody"`
	Responses   map[string]body `json:"responses"`
}

type body struct {
	Content map[string]struct {
		Schema schemaNode `json:"schema"`
	} `json:"content"`
}

func (b body) properties() map[string]*schemaNode {
	return b.Content["application/json"].Schema.Properties
}

type operationFacts struct {
	Permissions *Permissions `json:"x-pve-permissions"`
	NoToken     bool         `json:"x-pve-no-token"`
	Unstable    bool         `json:"x-pve-unstable"`
	ProxyTo     string       `json:"x-pve-proxy-to"`
	Task        bool         `json:"x-pve-task"`
}

type schemaNode struct {
	schemaFacts
	Releases []string `json:"x-pve-releases"`
	Variants []struct {
		schemaFacts
		Releases []string `json:"x-pve-releases"`
	} `json:"x-pve-variants"`

	Items      *schemaNode            `json:"items"`
	Properties map[string]*schemaNode `json:"properties"`
	Values     *schemaNode            `json:"additionalProperties"`
	Keys       map[string]*schemaNode `json:"x-pve-keys"`
	OneOf      []*schemaNode          `json:"anyOf"`
}

type schemaFacts struct {
	Type          string   `json:"type"`
	Null          bool     `json:"x-pve-null"` // OpenAPI 3.0 has no such type
	Name          string   `json:"title"`
	Optional      bool     `json:"nullable"`
	Closed        bool     `json:"x-pve-closed"`
	Default       string   `json:"x-pve-default"`
	Enum          []any    `json:"enum"`
	Minimum       *float64 `json:"minimum"`
	Maximum       *float64 `json:"maximum"`
	MinLength     *int     `json:"minLength"`
	MaxLength     *int     `json:"maxLength"`
	Pattern       string   `json:"x-pve-pattern"`
	Format        string   `json:"format"`
	Unit          string   `json:"x-pve-unit"`
	Requires      string   `json:"x-pve-requires"`
	MaxIndex      int      `json:"x-pve-max-index"`
	Encoding      string   `json:"x-pve-encoding"`
	DefaultKey    bool     `json:"x-pve-default-key"`
	Alias         string   `json:"x-pve-alias"`
	KeyAlias      string   `json:"x-pve-key-alias"`
	TypeProperty  string   `json:"x-pve-type-property"`
	InstanceTypes []string `json:"x-pve-instance-types"`
}

// A view reads the merge out of a document, or only one release.
type view struct {
	versions []string
	only     string
}

func (v view) has(releases []string) bool {
	return v.only == "" || releases == nil || slices.Contains(releases, v.only)
}

func (v view) span(releases []string) (since, until string) {
	if len(releases) == 0 || len(v.versions) == 0 {
		return "", ""
	}
	if first := releases[0]; first != v.versions[0] {
		since = first
	}
	if last := releases[len(releases)-1]; last != v.versions[len(v.versions)-1] {
		until = last
	}
	return since, until
}

func (v view) operation(method, path string, n *operationNode) *Operation {
	facts := n.operationFacts
	for _, variant := range n.Variants {
		if slices.Contains(variant.Releases, v.only) {
			facts = variant.operationFacts
		}
	}
	params := n.Params
	params.Type, params.Properties = "object", map[string]*schemaNode{}
	maps.Copy(params.Properties, n.RequestBody.properties())
	for _, p := range n.Parameters {
		params.Properties[p.Name] = p.Schema
	}
	op := &Operation{
		Method: method, Path: path, Name: n.Name,
		Params:      v.schema(&params),
		Result:      cmp.Or(v.schema(n.Responses["200"].properties()["data"]), &Schema{}),
		Permissions: facts.Permissions, NoToken: facts.NoToken, Unstable: facts.Unstable, ProxyTo: facts.ProxyTo, Task: facts.Task,
	}
	op.Since, op.Until = v.span(n.Releases)
	return op
}

func (v view) schema(n *schemaNode) *Schema {
	if n == nil || !v.has(n.Releases) {
		return nil
	}
	f := n.schemaFacts
	for _, variant := range n.Variants {
		if slices.Contains(variant.Releases, v.only) {
			f = variant.schemaFacts
		}
	}
	s := &Schema{
		Type: f.Type, Name: f.Name, Optional: f.Optional, Default: f.Default, Enum: texts(f.Enum),
		Minimum: f.Minimum, Maximum: f.Maximum, MinLength: f.MinLength, MaxLength: f.MaxLength,
		Pattern: f.Pattern, Format: f.Format, Unit: f.Unit, Requires: f.Requires, MaxIndex: f.MaxIndex, Encoding: f.Encoding,
		DefaultKey: f.DefaultKey, Alias: f.Alias, KeyAlias: f.KeyAlias,
		TypeProperty: f.TypeProperty, InstanceTypes: f.InstanceTypes,
		Items: v.schema(n.Items), Properties: v.schemas(n.Properties), Values: v.schema(n.Values), Keys: v.schemas(n.Keys),
	}
	if f.Null {
		s.Type = "null"
	}
	if s.Type == "object" && s.Values == nil && !f.Closed {
		s.Values = &Schema{}
	}
	for _, node := range n.OneOf {
		if alternative := v.schema(node); alternative != nil {
			s.OneOf = append(s.OneOf, alternative)
		}
	}
	s.Since, s.Until = v.span(n.Releases)
	return s
}

func (v view) schemas(nodes map[string]*schemaNode) map[string]*Schema {
	var all Schema
	for name, node := range nodes {
		if s := v.schema(node); s != nil {
			all.setProperty(name, s)
		}
	}
	return all.Properties
}
