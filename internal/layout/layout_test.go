// Package layout holds the test that keeps imports running in one direction.
package layout

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/proxmoxmcp/proxmox-mcp/"

// order is the layers. A package imports only its own and those before it, and
// belongs to the longest entry that contains it.
var order = []string{
	"internal/lazy", "spec", "proxmoxapi", "proxmoxapi/pvesim", "safety", "sshexec",
	"internal/text", "internal/plan", "internal/store", "internal",
	"mcp/internal/catalog", "mcp/internal/transport",
	"mcp/internal/reader", "mcp/internal/ops", "mcp/internal/cluster", "mcp/internal/gate", "mcp/internal/runner", "mcp/internal/tool",
	"mcp/internal/param", "mcp/internal/toolset", "mcp", "mcp/internal/mcptest",
	"cmd/proxmox-mcp", "cmd/pvesim", "scripts",
}

// only narrows what a layer may import beyond itself.
var only = map[string][]string{
	"proxmoxapi":        {},                        // so that a program which uses it links no more
	"proxmoxapi/pvesim": {"internal/lazy", "spec"}, // so that it shares no bug with the client
	"sshexec":           {"internal/lazy"},
}

// A toolset reaches these only through package tool, so it has no way past the gate.
var notForToolsets = []string{"mcp/internal/cluster", "mcp/internal/gate", "mcp/internal/runner"}

func within(pkg, folder string) bool { return strings.HasPrefix(pkg+"/", folder+"/") }

func layerOf(pkg string) (layer string) {
	for _, candidate := range order {
		if within(pkg, candidate) && len(candidate) > len(layer) {
			layer = candidate
		}
	}
	return layer
}

func toolsetOf(pkg string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(pkg, "mcp/internal/toolset/"), "/")
	return name
}

func mayImport(pkg, imported string) bool {
	from, to := layerOf(pkg), layerOf(imported)
	allowed, narrowed := only[from]
	switch {
	case from == "" || to == "" || from == "mcp/internal/toolset" && slices.Contains(notForToolsets, to):
		return false
	case pkg == "proxmoxapi": // and so not the other products
		return within(imported, "proxmoxapi/internal")
	case from == to:
		return from != "mcp/internal/toolset" || toolsetOf(pkg) == toolsetOf(imported)
	case narrowed:
		return slices.Contains(allowed, to)
	}
	return slices.Index(order, to) < slices.Index(order, from)
}

func TestImportsRunOneWay(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil || !strings.Contains(string(out), module+"cmd/proxmox-mcp ") {
		t.Fatalf("go list: %v", err)
	}
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		pkg := strings.TrimPrefix(paths[0], module)
		for _, path := range paths[1:] {
			if imported, ours := strings.CutPrefix(path, module); ours && !mayImport(pkg, imported) {
				t.Errorf("%s may not import %s", pkg, imported)
			}
		}
	}
}

func TestTheRuleRefusesWhatItShould(t *testing.T) {
	for _, pair := range [][2]string{
		{"spec", "safety"},
		{"proxmoxapi/pvesim/internal/wire", "proxmoxapi"},
		{"proxmoxapi", "proxmoxapi/pbs"},
		{"sshexec", "spec"},
		{"internal/plan", "internal/store"},
		{"mcp/internal/ops", "mcp/internal/runner"},
		{"mcp/internal/toolset/core", "mcp/internal/gate/prompt"},
		{"mcp/internal/toolset/nandi", "mcp/internal/toolset/mcps"},
		{"unplaced", "spec"},
	} {
		if mayImport(pair[0], pair[1]) {
			t.Errorf("%s may import %s", pair[0], pair[1])
		}
	}
}
