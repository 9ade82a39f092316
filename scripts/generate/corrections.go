package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

const correctionsFormat = 1

// corrections is spec/corrections.yaml, whose header explains the format.
type corrections struct {
	Format     int                       `yaml:"format"`
	Words      []string                  `yaml:"words"`
	Fields     map[string]string         `yaml:"fields"`
	Types      map[string]any            `yaml:"types"`
	Units      map[string]string         `yaml:"units"`
	Formats    map[string]any            `yaml:"formats"`
	Below      map[string]map[string]any `yaml:"below"`
	Operations map[string]operationFix   `yaml:"operations"`

	product    product
	spellings  map[string]string // Words, by their lower case
	byEndpoint map[string][]operationFix
	used       map[string]bool // every entry, and whether it has applied
}

type operationFix struct {
	Name        string         `yaml:"name"`
	HandWritten bool           `yaml:"hand-written"`
	Task        *bool          `yaml:"task"`
	Params      map[string]any `yaml:"params"`
	Result      any            `yaml:"result"`
}

func loadCorrections(root string, p product) (*corrections, error) {
	file := filepath.Join(root, p.correctionsFile())
	src, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("%w; run this from the repository's root", err)
	}
	c := &corrections{product: p, spellings: map[string]string{}, byEndpoint: map[string][]operationFix{}, used: map[string]bool{}}
	decoder := yaml.NewDecoder(bytes.NewReader(src))
	decoder.KnownFields(true)
	if err := decoder.Decode(c); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	if c.Format != correctionsFormat {
		return nil, fmt.Errorf("%s: format %d, but this generator reads format %d", file, c.Format, correctionsFormat)
	}
	if p != pve { // all products spell alike
		shared, err := loadCorrections(root, pve)
		if err != nil {
			return nil, err
		}
		c.spellings = shared.spellings
	}
	for _, word := range c.Words {
		c.spellings[strings.ToLower(word)] = word
	}
	for _, key := range sortedKeys(c.Operations) {
		for _, name := range splitList(key) {
			name = expandPath(name)
			c.byEndpoint[name] = append(c.byEndpoint[name], c.Operations[key])
			c.track("operations: "+name, false)
		}
	}
	for name := range c.Types {
		c.track("types: "+name, false)
	}
	for name := range c.Formats {
		c.track("formats: "+name, false)
	}
	return c, nil
}

func splitList(list string) []string {
	items := strings.Split(list, ",")
	for i, item := range items {
		items[i] = strings.TrimSpace(item)
	}
	return items
}

func expandPath(path string) string {
	return strings.Replace(path, "~", "/nodes/{node}", 1)
}

func (c *corrections) track(entry string, applied bool) {
	c.used[entry] = c.used[entry] || applied
}

// unused lists the entries that apply to no merged release.
func (c *corrections) unused() []string {
	return slices.DeleteFunc(sortedKeys(c.used), func(entry string) bool { return c.used[entry] })
}

func (c *corrections) handWritten(op *spec.Operation) bool {
	return slices.ContainsFunc(c.byEndpoint[endpoint(op)], func(fix operationFix) bool { return fix.HandWritten })
}

// correct returns a corrected copy.
func (c *corrections) correct(declared releases) (releases, error) {
	corrected := releases{}
	for _, version := range declared.versions() {
		release := map[string]*spec.Operation{}
		for name, op := range declared[version] {
			release[name] = new(*op)
			release[name].Params, release[name].Result = clone(op.Params), clone(op.Result)
		}
		e := editor{corrections: c, version: version, release: release}
		for _, pass := range []func(*spec.Operation){e.correctFormats, e.correctBelow, e.correctParams, e.correctResult, e.addUnits} {
			for _, name := range sortedKeys(release) {
				if pass(release[name]); e.err != nil {
					return nil, fmt.Errorf("%s: %s: %w", c.product.correctionsFile(), name, e.err)
				}
			}
		}
		corrected[version] = release
	}
	return corrected, nil
}

func (e *editor) correctFormats(op *spec.Operation) {
	for _, root := range []*spec.Schema{op.Params, op.Result} {
		walk("", root, func(_ string, s *spec.Schema) {
			if fix, ok := e.Formats[s.Format]; ok && s.Type == "string" {
				e.track("formats: "+s.Format, true)
				e.apply(s, fix)
			}
		})
	}
}

func (e *editor) correctBelow(op *spec.Operation) {
	result := op.Result
	if result.Items != nil {
		result = result.Items
	}
	for _, prefix := range sortedKeys(e.Below) {
		if !strings.HasPrefix(op.Path+"/", expandPath(prefix)+"/") {
			continue
		}
		eachField(e.Below[prefix], func(name string, fix any) {
			for _, members := range []map[string]*spec.Schema{op.Params.Properties, result.Properties} {
				applied := false
				if fixed := clone(members[name]); fixed != nil {
					e.apply(fixed, fix)
					if applied = sameShape(fixed, members[name]); applied {
						members[name] = fixed
					}
				}
				e.track("below: "+prefix+": "+name, applied)
			}
		})
	}
}

func sameShape(a, b *spec.Schema) bool {
	return a.Type == b.Type && (a.Keys == nil) == (b.Keys == nil) && (a.Items == nil || sameShape(a.Items, b.Items))
}

func (e *editor) correctParams(op *spec.Operation) {
	for _, fix := range e.byEndpoint[endpoint(op)] {
		e.track("operations: "+endpoint(op), true)
		eachField(fix.Params, func(name string, fix any) {
			param := op.Params.Properties[name]
			e.track("operations: "+endpoint(op)+": "+name, param != nil)
			if param != nil {
				e.apply(param, fix)
			}
		})
	}
}

func (e *editor) correctResult(op *spec.Operation) {
	for _, fix := range e.byEndpoint[endpoint(op)] {
		if fix.Result != nil {
			e.apply(op.Result, fix.Result)
		}
		if fix.Task != nil {
			op.Task = *fix.Task
		}
	}
	op.Task = op.Task && op.Result.Type == "string"
}

func eachField(fixes map[string]any, visit func(name string, fix any)) {
	for _, names := range sortedKeys(fixes) {
		for _, name := range splitList(names) {
			visit(name, fixes[names])
		}
	}
}

// addUnits serves the results whose description names no unit.
func (e *editor) addUnits(op *spec.Operation) {
	for _, keys := range sortedKeys(e.Units) {
		names := splitList(keys)
		walk("", op.Result, func(at string, s *spec.Schema) {
			if s.Unit == "" && (s.Type == "integer" || s.Type == "number") && slices.Contains(names, at[strings.LastIndex(at, ".")+1:]) {
				s.Unit = e.Units[keys]
			}
		})
	}
}
