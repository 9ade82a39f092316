package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/proxmoxmcp/proxmox-mcp/internal/refdata"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

func TestCommittedFilesAreCurrent(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	before := w.files()
	if out := w.generate(); strings.Contains(out, "match nothing") {
		t.Errorf("stale corrections:\n%s", out)
	}
	w.wantFiles(before)
	w.validateSpec()
}

func (w workspace) validateSpec() {
	w.Helper()
	doc, err := openapi3.NewLoader().LoadFromFile(filepath.Join(w.root, specFile))
	w.must(err)
	w.must(doc.Validate(w.Context()))
}

func apidocOf(t *testing.T, version string) string {
	t.Helper()
	return refdata.Path(t, "apidoc/pve-"+version+".js")
}

func TestMergingAgainChangesNothing(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	want := w.files()[specFile]
	for _, versions := range [][]string{{"9.1", "8.4", "9.0"}, {"8.4"}} {
		var sources []string
		for _, version := range versions {
			sources = append(sources, apidocOf(t, version))
		}
		built, err := w.build(sources...)
		w.must(err)
		if string(built.document) != want {
			t.Errorf("merging %v changed the spec", versions)
		}
	}
}

func TestLaterReleasesBreakNoCaller(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.must(os.Remove(filepath.Join(w.root, specFile)))
	w.generate(apidocOf(t, "8.4"))
	before := w.surface()
	if before["Client.QemuConfigGet"] == "" || before["Client.ClusterHARulesGet"] != "" {
		t.Fatal("the client is not that of 8.4")
	}

	out := w.generate(apidocOf(t, "9.0"), apidocOf(t, "9.1"))
	w.wantSurface(before)
	wantText(t, out, "\n  GET /cluster/ha/rules\n", "GET /nodes/{node}/scan/glusterfs (last in 8.4)")
	w.compile()
}

func TestSpecHoldsNoProse(t *testing.T) {
	t.Parallel()
	committed := newWorkspace(t).files()[specFile]
	src, err := os.ReadFile(apidocOf(t, "9.1"))
	if err != nil {
		t.Fatal(err)
	}
	catalog, err := spec.ParseAPIDoc(src)
	if err != nil {
		t.Fatal(err)
	}
	prose := map[string]bool{}
	for _, op := range catalog.Operations() {
		prose[op.Description] = true
		if op.Permissions != nil {
			prose[op.Permissions.Description] = true
		}
		for _, root := range []*spec.Schema{op.Params, op.Result} {
			walk("", root, func(_ string, s *spec.Schema) { prose[s.Description], prose[s.Default] = true, true })
		}
	}
	for text := range prose {
		if len(twoWords.FindAllString(text, 2)) == 2 && strings.Contains(committed, strings.Trim(compact(text), `"`)) {
			t.Errorf("the spec holds %q", text)
		}
	}
}

func TestNextRelease(t *testing.T) {
	t.Parallel()
	const next = "testdata/next-99.0.js"
	w := newWorkspace(t)
	w.write(riskFile, "# method\tpath\nDELETE\t/cluster/widgets/{type}\tdestructive\n")
	unrated := w.files()
	wantText(t, fmt.Sprint(run(t.Context(), w.options(next), io.Discard)), "review:\n  POST /cluster/widgets/{type} needs a risk level")
	w.wantFiles(unrated)
	w.write(riskFile, unrated[riskFile]+"POST\t/cluster/widgets/{type}\thigh\n")
	before := w.surface()
	out := w.generate(next)

	w.wantSurface(before)
	w.wantSurface(map[string]string{
		"VersionGetParams.Verbose":            "*bool",
		"Client.PoolsItemDeleteWithResult":    "func(ctx context.Context, poolid string, params ...PoolsItemDeleteParams) (UPID, error)",
		"ClusterNextIDGetV990Result.VMID":     "*int64",
		"Client.ClusterWidgetsItemPost":       "func(ctx context.Context, theType string, params ClusterWidgetsItemPostParams) error",
		"ClusterWidgetsItemPostParams.Shape":  "string",
		"ClusterWidgetsItemPostParams.Radius": "*float64",
		"ClusterWidgetsItemPostParams.Label":  "any",
		"ClusterWidgetsItemPostParams.X2fa":   "*bool",
		"ClusterWidgetsItemPostParams.Slot":   "map[int]ClusterWidgetsItemPostSlot",
		"ClusterWidgetsItemGetEntry.Radius":   "*float64",
		"ClusterWidgetsItemPostSlot.Size":     "*int64",
		"ClusterWidgetsItemPostSlot.Extra":    "map[string]string",
	})
	w.compile()
	w.validateSpec()
	wantText(t, out,
		"\n  GET /version result.codename\n",
		"GET /version result.repoid (last in ",
		"GET /version result.release: stays string, although it is now int64",
		"GET /cluster/nextid parameters.vmid: stays *int64, although it is now []int64")

	files := w.files()
	wantText(t, files[clientDir+"/cluster.gen.go"], `pve:"default,alias=bytes"`, "Pool.Allocate on /pool/{poolid}")
	wantText(t, files[clientDir+"/qemu.gen.go"], "is the last release that has it.\nfunc (c *Client) QemuConfigGet(")
	wantText(t, files[summaryFile], "`proxmoxapi` covers Proxmox VE 99.0.", "New methods: `ClusterWidgetsItem")
	if strings.Contains(files[specFile], "made-up") {
		t.Error("prose reached the spec")
	}
	again, err := w.build(next)
	w.must(err)
	if string(again.document) != files[specFile] {
		t.Error("merging the release again changed the spec")
	}
}

func TestFailureLeavesFilesWhole(t *testing.T) {
	t.Parallel()
	release := func(path, info string) string {
		return fmt.Sprintf(`const apiSchema = [{"path": %q, "info": {"GET": %s}}];`, path, info)
	}
	returning := func(properties string) string {
		return release("/gadget", `{"returns": {"properties": {`+properties+`}}}`)
	}
	for _, tc := range []struct{ name, apidoc, handWritten, want string }{
		{"unknown keyword", returning(`"a": {"not": {}}`), "", `GET /gadget: returns.a: unknown keyword "not"`},
		{"method clash", release("/cluster-resources", `{}`), "", "GET /cluster-resources: name clash: Client.ClusterResourcesGet already belongs to GET /cluster/resources"},
		{"field clash", returning(`"a-b": {}, "a_b": {}`), "", "GET /gadget: name clash: GadgetGetResult.AB already belongs to the key a-b"},
		{"reserved field", returning(`"extra": {}`), "", "GET /gadget: name clash: GadgetGetResult.Extra"},
		{"type clash", returning(`"params": {"properties": {"a": {}}}`), "", "GET /gadget: name clash: GadgetGetParams"},
		{"hand-written method", returning(""), "func (c *Client) GadgetGet() {}", "Client.GadgetGet already belongs to proxmoxapi/mine.go"},
		{"hand-written name", returning(""), "var GadgetGetResult int", "GadgetGetResult already belongs to proxmoxapi/mine.go"},
		{"key with a quote", returning(`"a\"b": {}`), "", "GET /gadget: the key"},
		{"new config key", strings.ReplaceAll(release("/nodes/{node}/qemu", `{"parameters": {"properties": {"net[n]": {}, "warp[n]": {}}}}`), "GET", "POST"), "", "review:\n  the qemu config key warp[n] needs a place"},
		{"cut short", returning("")[:50], "", "cut short"},
		{"another product", release("/quarantine", `{}`), "", "Mail Gateway"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t)
			// A small API keeps the test quick.
			w.write(correctionsFile, "format: 1")
			w.must(os.Remove(filepath.Join(w.root, specFile)))
			built, err := w.build(w.write("pve-9.1.js", `[{"path": "/cluster/resources", "info": {"GET": {}}}, {"path": "/nodes/{node}/qemu", "info": {"POST": {}}}]`))
			w.must(err)
			w.write(specFile, string(built.document))
			w.write(clientDir+"/mine.go", "package proxmoxapi\n"+tc.handWritten)

			before := w.files()
			err = run(t.Context(), w.options(w.write("pve-9.2.js", tc.apidoc)), io.Discard)
			wantText(t, fmt.Sprint(err), tc.want)
			w.wantFiles(before)
		})
	}
}

func TestReplaceFilesIsAllOrNothing(t *testing.T) {
	w := workspace{t, t.TempDir()}
	w.write("a/first", "old")
	before := w.files()
	if _, err := replaceFiles(w.root, map[string][]byte{"a/first": []byte("new"), "missing/second": nil}); err == nil {
		t.Error("writing to a missing folder succeeded")
	}
	w.wantFiles(before)
}

func TestEveryGeneratedFieldHasAComment(t *testing.T) {
	for _, p := range products {
		committed, err := loadCommitted(filepath.Join(repository, p.specFile()))
		if err != nil || len(committed.api.structs) < 300 {
			t.Fatalf("%s: %v", p.name, err)
		}
		for name, st := range committed.api.structs {
			for wire, field := range st.Fields {
				if field.Doc == "" {
					t.Errorf("%s: %s of %s has none", p.name, wire, name)
				}
			}
		}
	}
}

// The shape is what PVE::HA::Rules->createSchema gives on the pve-common of late 2026.
func TestHARulesAsAllOfAndOneOf(t *testing.T) {
	t.Parallel()
	const shared = `"comment": {"type": "string", "optional": 1}, "disable": {"type": "boolean", "optional": 1}, "resources": {"type": "string", "optional": 0}`
	w := newWorkspace(t)
	built, err := w.build(w.write("pve-9.3.js", `[{"path": "/cluster/ha/rules", "info": {"POST": {"returns": {"type": "null"}, "parameters": {"allOf": [
		{"additionalProperties": 0, "properties": {"rule": {"type": "string", "optional": 0}}},
		{"type-property": "type", "type-property-schema": {"type": "string", "enum": ["node-affinity", "resource-affinity"]}, "oneOf": [
			{"additionalProperties": 0, "instance-type": "node-affinity", "properties": {`+shared+`,
				"nodes": {"type": "string", "optional": 0}, "strict": {"type": "boolean", "optional": 1, "default": 0}}},
			{"additionalProperties": 0, "instance-type": "resource-affinity", "properties": {`+shared+`,
				"affinity": {"type": "string", "enum": ["positive", "negative"], "optional": 0}}}]}]}}}}]`))
	w.must(err)
	api := newGoAPI()
	w.must(api.decode(built.document))
	for wire, want := range map[string]string{
		"rule": "Required.", "type": "Required.", "resources": "Required.", "nodes": "Only where type is node-affinity.", "affinity": "Only where type is resource-affinity.",
	} {
		if doc := api.structs["ClusterHARulesPostParams"].Fields[wire].Doc; !strings.Contains(doc, want) || strings.Contains(doc, "Deprecated") {
			t.Errorf("%s: %q, want %q", wire, doc, want)
		}
	}
	if changes := slices.Concat(built.report.added, built.report.retyped); changes != nil {
		t.Errorf("the same API in the new notation reads as changed: %q", changes)
	}
}
