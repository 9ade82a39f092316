package safety

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/internal/refdata"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

func TestRegistryMatchesTheSpec(t *testing.T) {
	unmatched := maps.Clone(registry())
	for _, op := range spec.Embedded().Operations() {
		route := op.Method + " " + op.Path
		r, ok := unmatched[route]
		delete(unmatched, route)
		switch {
		case !ok:
			t.Errorf("%s needs a row in operations.tsv", route)
		case r.Level == Low && op.Method != http.MethodGet:
			t.Errorf("%s is low, and only a GET can be", route)
		case (r.Level == Low) != (r.Tier == ReadOnly), r.Level == Destructive && r.Tier != Full:
			t.Errorf("%s is %s, which does not fit the tier %s", route, r.Level, r.Tier)
		case (r.Level >= High) != (r.phrase != ""):
			t.Errorf("%s: high and destructive rows have a phrase, and no others", route)
		}
	}
	for route := range unmatched {
		t.Errorf("operations.tsv has %s, and the spec does not", route)
	}
}

func TestParseRegistryNamesABadRow(t *testing.T) {
	const good = "GET\t/x\tlow\tread-only\tnodes\n"
	for tsv, want := range map[string]string{
		"GET /x low read-only nodes":       "tabs",
		"GET\t/x\tlo\tread-only\tnodes":    "risk level",
		"GET\t/x\tlow\tread-only\tnothing": "category",
		good + good:                        "two rows",
	} {
		if _, err := parseRegistry(tsv); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", tsv, err, want)
		}
	}
}

func TestRegistryAgreesWithNandi(t *testing.T) {
	data, err := os.ReadFile(refdata.Path(t, "replaces/nandi.tools.json"))
	if err != nil {
		t.Fatal(err)
	}
	var tools []struct {
		Tier     Tier
		Category Category
		Calls    []string
	}
	if err := json.Unmarshal(data, &tools); err != nil {
		t.Fatal(err)
	}
	theirs := map[string][]Rating{}
	for _, tool := range tools {
		for _, call := range tool.Calls {
			theirs[call] = append(theirs[call], Rating{Tier: tool.Tier, Category: tool.Category})
		}
	}
	for call, ratings := range theirs {
		ours := registry()[call]
		if !strings.HasPrefix(call, "ssh") && !slices.Contains(ratings, Rating{Tier: ours.Tier, Category: ours.Category}) {
			t.Errorf("%s is %v, and for nandi %v", call, ours.Rating, ratings)
		}
	}
}

func TestOperationsWithoutARow(t *testing.T) {
	for _, tc := range []struct {
		method, path string
		params       url.Values
		want         Rating
	}{
		{"GET", "/cluster/ha/weather", url.Values{"limit": {"5"}, "profile": {"a"}}, Rating{Low, ReadOnly, "ha"}},
		{"GET", "/admin/datastore", nil, Rating{Low, ReadOnly, "cluster"}},
		{"GET", "/admin/datastore/{store}/download-decoded", nil, Rating{High, Full, "cluster"}},
		{"GET", "/nodes/{node}/probe", url.Values{"target-host": {"a"}}, Rating{High, Full, "nodes"}},
		{"GET", "/nodes/{node}/probe", url.Values{"what": {"/etc/motd"}}, Rating{High, Full, "nodes"}},
		{"POST", "/nodes/{node}/qemu/{vmid}/polish", url.Values{"vmid": {"100"}}, Rating{High, Full, "qemu"}},
		{"DELETE", "/cluster/sdn/routes/{id}", nil, Rating{Destructive, Full, "sdn"}},
	} {
		req := Request{Operation: &spec.Operation{Method: tc.method, Path: tc.path}, Params: tc.params}
		got, err := Policy{Tier: Full, Trust: []Selector{"100"}}.Judge(t.Context(), req, nil)
		if err != nil || got.Rating != tc.want || got.Trusted {
			t.Errorf("%s %v: got %+v, %v; want %v, untrusted", req.Route(), tc.params, got, err, tc.want)
		}
	}
}

func TestRulesNameRealRoutesAndParameters(t *testing.T) {
	exists := func(route, param string) bool {
		return slices.ContainsFunc(spec.Embedded().Operations(), func(op *spec.Operation) bool {
			general, _ := anyKind(op.Method + " " + op.Path)
			return general == route && op.Params.Properties[param] != nil
		})
	}
	named := maps.Clone(internalParams)
	for route, list := range triggers {
		for _, trigger := range list {
			named[route] = append(slices.Clone(named[route]), trigger.param)
		}
	}
	for _, route := range slices.Concat(harmlessRoutes, hostRoutes) {
		named[route] = append(slices.Clone(named[route]), "vmid")
	}
	for route, params := range named {
		for _, param := range params {
			if !exists(route, param) {
				t.Errorf("%s has no parameter %s", route, param)
			}
		}
	}
}

func TestLowReadsAskNothing(t *testing.T) {
	facts := newSampleCluster(t, nil)
	policy := Policy{Tier: ReadOnly, Protect: []Selector{"db-*"}, Trust: []Selector{"tag:lab"}}
	for _, op := range spec.Embedded().Operations() {
		req := Request{Operation: op, Params: url.Values{"node": {"pve2"}, "vmid": {"101"}, "volume": {"local:backup/a.tar"}}}
		_, err := policy.Judge(t.Context(), req, facts)
		if low := Rate(op.Method, op.Path).Level == Low; low != (err == nil) || facts.asked > 0 {
			t.Fatalf("%s under read-only: error %v after %d questions", req.Route(), err, facts.asked)
		}
	}
}

func TestPlainWritesAskNothing(t *testing.T) {
	facts := newSampleCluster(t, nil)
	outcomes{
		"medium": {"POST WEB/status/resume"},
		"high":   {"POST WEB/status/stop"},
	}.expect(t, Policy{Tier: Full, Protect: []Selector{"101"}}, facts)
	if facts.asked > 0 {
		t.Errorf("the cluster was asked %d times", facts.asked)
	}
}
