package mcp_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
)

var update = flag.Bool("update", false, "rewrite the snapshots in testdata")

func TestToolsMatchTheirSnapshots(t *testing.T) {
	kept := map[string]bool{}
	for _, toolset := range []string{"core", "api", "mcps", "nandi"} {
		tools := definitions(t, toolset)
		for _, tool := range tools {
			kept[tool.Name] = true
		}
		matchSnapshot(t, filepath.Join("testdata", toolset+".tools.json"), tools)
	}
	for _, tool := range definitions(t, "all") {
		if !kept[tool.Name] {
			t.Errorf("%s is in no snapshot: add its toolset to this test", tool.Name)
		}
	}
}

// definitions returns all of a toolset's tools, as a client is sent them.
func definitions(t *testing.T, toolset string) (tools []*sdk.Tool) {
	t.Helper()
	env := mcptest.Env{"PROXMOX_MCP_TOOLSETS": toolset, "PVE_ACCESS_TIER": "full", "PVE_MODULE_MODE": "advanced"}
	for tool, err := range mcptest.Dial(t, mcptest.Sim(t), mcptest.Setup{Env: env}).Tools(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		tools = append(tools, tool)
	}
	return tools
}

func matchSnapshot(t *testing.T, path string, value any) {
	t.Helper()
	var now bytes.Buffer
	encoder := json.NewEncoder(&now)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "\t")
	if err := encoder.Encode(value); err != nil {
		t.Fatal(err)
	}
	matchText(t, path, now.String())
}

func matchText(t *testing.T, path, now string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(now), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	before, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("%v: run make docs", err)
	}
	if diff := udiff.Unified(path, "now", string(before), now); diff != "" {
		t.Errorf("it has changed. If that is meant, run make docs.\n%.2000s", diff)
	}
}
