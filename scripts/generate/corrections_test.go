package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const smallAPI = `[{"path": "/things", "info": {
	"GET": {"returns": {"type": "object", "properties": {"count": {"type": "string"}, "old": {"type": "string"}, "limit": {"type": "object"}}}},
	"PUT": {"parameters": {"properties": {"limit": {"type": "string", "format": "rate"}, "delete": {"type": "string"}, "label": {"type": "string"}}}}
}}]`

// correctSmallAPI builds the spec of smallAPI, or corrects the one that is there.
func (w workspace) correctSmallAPI(corrections string, o options) (*goAPI, *report, error) {
	w.Helper()
	w.write(correctionsFile, "format: 1\n"+corrections)
	sources, err := readSources(w.Context(), o)
	w.must(err)
	built, err := buildSpec(o, pve, sources[pve])
	if err != nil {
		return nil, nil, err
	}
	w.write(specFile, string(built.document))
	api := newGoAPI()
	return api, built.report, api.decode(built.document)
}

func fieldTypes(s *goStruct) map[string]string {
	types := map[string]string{}
	for _, field := range s.Fields {
		types[field.Name] = field.Type
	}
	return types
}

func TestCorrections(t *testing.T) {
	w := workspace{t, t.TempDir()}
	api, report, err := w.correctSmallAPI(`
words: [CPU]
fields: {Thing.count: Total}
types:
  Rate: {$: property-string, burst: integer default-key}
  Tree: {children: [Tree]}
  Thing:
    $: params-of=PUT:/things
    count: integer
    old: drop
    later: string since=9.2
    limit: Rate
    cpu0, cpu1: number
    by-name: {$values: [Tree]}
formats: {rate: Rate}
operations:
  GET /things, GET /gone: {result: Thing, name: ListThings}
`, w.options(w.write("pve-9.1.js", smallAPI)))
	w.must(err)

	want := map[string]map[string]string{
		"Thing": {"Total": "*int64", "Limit": "*Rate", "Label": "string", "CPU0": "*float64", "CPU1": "*float64", "ByName": "map[string][]Tree"},
		"Tree":  {"Children": "[]Tree"},
		"Rate":  {"Burst": "*int64"},

		"ListThingsParams": {},
		"ThingsPutParams":  {"Limit": "Rate", "Delete": "string", "Label": "string"},
	}
	got := map[string]map[string]string{}
	for name, s := range api.structs {
		got[name] = fieldTypes(s)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if tag := api.structs["Thing"].Fields["limit"].Tags["pve"]; tag != "object" {
		t.Errorf("a property string that is declared as an object has the tag %q", tag)
	}
	if diff := cmp.Diff([]string{"operations: GET /gone"}, report.unused); diff != "" {
		t.Errorf("unused corrections (-want +got):\n%s", diff)
	}
}

func TestCorrectionsChangeWithoutTheAPIDoc(t *testing.T) {
	w := workspace{t, t.TempDir()}
	_, _, err := w.correctSmallAPI("operations: {GET /things: {result: {count: integer, old: drop}}}", w.options(w.write("pve-9.1.js", smallAPI)))
	w.must(err)
	for _, tc := range []struct {
		unpin bool
		count string
	}{{false, "*int64"}, {true, "string"}} {
		o := w.options()
		o.unpin = tc.unpin
		api, _, err := w.correctSmallAPI("", o)
		w.must(err)
		want := map[string]string{"Count": tc.count, "Old": "string", "Limit": "map[string]any"}
		if diff := cmp.Diff(want, fieldTypes(api.structs["ThingsGetResult"])); diff != "" {
			t.Errorf("unpin %t (-want +got):\n%s", tc.unpin, diff)
		}
	}
}

func TestRetypeUnderACorrectionIsReported(t *testing.T) {
	const corrections = "operations: {GET /things: {result: {count: integer}}}"
	w := workspace{t, t.TempDir()}
	_, _, err := w.correctSmallAPI(corrections, w.options(w.write("pve-9.1.js", smallAPI)))
	w.must(err)
	next := strings.Replace(smallAPI, `"count": {"type": "string"}`, `"count": {"type": "number"}`, 1)
	_, report, err := w.correctSmallAPI(corrections, w.options(w.write("pve-9.2.js", next)))
	w.must(err)
	wantText(t, fmt.Sprint(report.retyped), "GET /things result.count: Proxmox declared string and now declares number")
}

func TestBadCorrections(t *testing.T) {
	for corrections, want := range map[string]string{
		"operations: {GET /things: {result: {count: int}}}":       `GET /things: "int" is neither a keyword nor one of the types`,
		"operations: {GET /things: {result: [string, string]}}":   "a list takes the one shape",
		"operations: {GET /things: {result: {count: min=x}}}":     "want a whole number",
		"operations: {GET /things: {result: {count: encoding=}}}": "want percent",
		"operations: {GET /things: {name: list}}":                 "not an exported Go name",
		"operations: {GET /things: {returns: string}}":            "returns",
	} {
		w := workspace{t, t.TempDir()}
		_, _, err := w.correctSmallAPI(corrections, w.options(w.write("pve-9.1.js", smallAPI)))
		wantText(t, fmt.Sprint(err), want)
	}
}
