package proxmoxapi_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

const module = "github.com/proxmoxmcp/proxmox-mcp"

const sampleMain = `package main

import (
	"context"
	"errors"
	"log"
	"os"

	"` + module + `/proxmoxapi"
)

func main() {
	if err := tagAndStart(context.Background(), os.Args[1], os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

`

func TestTheManualsSampleRunsFromAnotherModule(t *testing.T) {
	repo, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	fromRepo := func(name string) string {
		content, err := os.ReadFile(filepath.Join(repo, name))
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}
	dir := t.TempDir()
	for name, content := range map[string]string{
		"main.go": sampleMain + regexp.MustCompile(`(?ms)^func tagAndStart.*?^}`).FindString(fromRepo("docs/client.md")),
		// The repository's requirements stand in for go mod tidy, which needs the network.
		"go.mod": fromRepo("go.mod"),
		"go.sum": fromRepo("go.sum"),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	goTool := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off", "GOFLAGS=-mod=readonly -buildvcs=false")
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("go %s: %v\n%s", args[0], err, out)
		}
		return string(out)
	}
	goTool("mod", "edit", "-module=example.com/sample", "-require="+module+"@v0.0.0", "-replace="+module+"="+repo)

	_, sim := simulate(pvesim.VM{ID: 100}, pvesim.Token{ID: "ops@pve!ci", Role: "Administrator"})
	defer sim.Close()
	goTool("run", ".", sim.URL(), pvesim.TokenSecret, sim.Fingerprint())
	if vm, _ := sim.Guest(100); vm.Status != "running" || !strings.Contains(vm.Config["net0"], "tag=20") {
		t.Errorf("the VM is %s with net0 %q", vm.Status, vm.Config["net0"])
	}

	for _, linked := range strings.Fields(goTool("list", "-deps", ".")) {
		ours := strings.HasPrefix(linked, module) && linked != module+"/proxmoxapi" && linked != module+"/proxmoxapi/internal/codec"
		if ours || strings.Contains(linked, "modelcontextprotocol") || strings.Contains(linked, "sqlite") {
			t.Errorf("the sample links %s", linked)
		}
	}
}
