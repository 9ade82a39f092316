package main

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// A report says what a run changed, a line for each thing.
type report struct {
	product    product
	versions   []string
	operations int

	added, deprecated, retyped, unused []string

	newMethods, goneMethods []string // by their Go names
	newWrites               []string
	newKeys                 [][2]string // of a guest's config, each after its kind of guest
}

// compare lists nothing for a first spec, where everything is new.
func compare(p product, before, after *spec.Catalog, api *goAPI) *report {
	r := &report{product: p, versions: after.Versions(), operations: len(after.Operations())}
	if before == nil {
		return r
	}
	known := map[string]*spec.Operation{}
	for _, op := range before.Operations() {
		known[endpoint(op)] = op
	}
	for _, op := range after.Operations() {
		name := endpoint(op)
		old := known[name]
		switch {
		case old == nil:
			r.added = append(r.added, name)
			r.newMethods = append(r.newMethods, api.calls[name].Name)
			if op.Method != http.MethodGet {
				r.newWrites = append(r.newWrites, name)
			}
		case op.Until != "" && old.Until == "":
			r.deprecated = append(r.deprecated, name+" (last in "+op.Until+")")
			r.goneMethods = append(r.goneMethods, api.calls[name].Name)
		default:
			if kind := configWrite.FindStringSubmatch(name); kind != nil {
				for _, key := range sortedKeys(op.Params.Properties) {
					if old.Params.Properties[key] == nil {
						r.newKeys = append(r.newKeys, [2]string{kind[1], key})
					}
				}
			}
			r.compareParts(name+" parameters", old.Params, op.Params)
			r.compareParts(name+" result", old.Result, op.Result)
		}
	}
	r.added, r.deprecated = slices.Compact(r.added), slices.Compact(r.deprecated)
	return r
}

func (r *report) compareParts(root string, before, after *spec.Schema) {
	known := map[string]*spec.Schema{}
	walk(root, before, func(at string, s *spec.Schema) { known[at] = s })
	listed := "" // whose parts need no lines of their own
	walk(root, after, func(at string, s *spec.Schema) {
		inside := listed != "" && (strings.HasPrefix(at, listed+".") || strings.HasPrefix(at, listed+"[]"))
		switch old := known[at]; {
		case inside || strings.HasSuffix(at, ".*"):
		case old == nil:
			r.added, listed = append(r.added, at), at
		case s.Until != "" && old.Until == "":
			r.deprecated, listed = append(r.deprecated, at+" (last in "+s.Until+")"), at
		}
	})
}

// newestTypes gives the type of every parameter and field in the last release
// that has it.
func (r releases) newestTypes() map[string]string {
	types := map[string]string{}
	note := func(at string, s *spec.Schema) {
		if s.Type != "" {
			types[at] = s.Type
		}
	}
	for _, version := range r.versions() {
		for name, op := range r[version] {
			walk(name+" parameters", op.Params, note)
			walk(name+" result", op.Result, note)
		}
	}
	return types
}

// addRedeclared lists the changes of type that the Go API did not notice, as
// where a correction overrides the type. That correction may now be wrong.
func (r *report) addRedeclared(before, after map[string]string) {
	for _, at := range sortedKeys(after) {
		listed := func(line string) bool { return strings.HasPrefix(line, at+":") }
		if was := before[at]; was != "" && was != after[at] && !slices.ContainsFunc(r.retyped, listed) {
			r.retyped = append(r.retyped, fmt.Sprintf("%s: Proxmox declared %s and now declares %s; the Go type stays", at, was, after[at]))
		}
	}
}

func (r *report) print(out io.Writer) {
	sections := []struct {
		title string
		lines []string
	}{
		{"Added", r.added},
		{"Deprecated", r.deprecated},
		{"Retyped", r.retyped},
		{"Corrections that match nothing", r.unused},
	}
	for _, section := range sections {
		if len(section.lines) > 0 {
			fmt.Fprintf(out, "%s (%d):\n  %s\n\n", section.title, len(section.lines), strings.Join(section.lines, "\n  "))
		}
	}
	fmt.Fprintf(out, "%s %s: %d operations.\n", r.product.name, strings.Join(r.versions, ", "), r.operations)
}

// summary is an entry for the changelog, or nothing if the client gained and lost nothing.
func (r *report) summary() string {
	if len(r.added)+len(r.deprecated) == 0 {
		return ""
	}
	text := fmt.Sprintf("- `%s` covers %s %s. New parameters and fields: %d. Deprecated ones: %d.\n", r.product.clientDir, r.product.name,
		r.versions[len(r.versions)-1], len(r.added)-len(r.newMethods), len(r.deprecated)-len(r.goneMethods))
	for i, methods := range [][]string{r.newMethods, r.goneMethods} {
		if methods != nil {
			text += fmt.Sprintf("  - %s methods: `%s`\n", []string{"New", "Deprecated"}[i], strings.Join(methods, "`, `"))
		}
	}
	return text
}
