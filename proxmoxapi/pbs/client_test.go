package pbs_test

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/productsim"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pbs"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

func TestAPruneWithItsBooleansTaskAndLog(t *testing.T) {
	sim := productsim.New(spec.PBS, productsim.SmallAPIDoc(spec.PBS), productsim.State{Snapshots: lo.RangeFrom(int64(1), 1200)})
	t.Cleanup(sim.Close)
	server := lo.Must(pbs.New(sim.URL(), proxmoxapi.WithPassword(productsim.User, productsim.Password), proxmoxapi.WithFingerprint(sim.Fingerprint())))
	for _, dry := range []bool{true, false} {
		upid := lo.Must(server.AdminDatastorePruneDatastorePost(t.Context(), "tank", pbs.AdminDatastorePruneDatastorePostParams{KeepLast: new(int64(1)), DryRun: &dry}))
		task, lines := lo.Must(server.Wait(t.Context(), upid)), int64(0)
		for line, err := range server.NodeTasksLogAll(t.Context(), task.Node, string(upid)) {
			if lines++; err != nil || *line.N != lines {
				t.Fatalf("line %d is %v: %v", lines, line, err)
			}
		}
		if kept := len(sim.State().Snapshots); lines != 1200 || kept != lo.Ternary(dry, 1200, 1) {
			t.Errorf("dry run %v: %d lines, and %d backups kept", dry, lines, kept)
		}
	}
	backups := lo.Must(server.AdminDatastoreSnapshotsGet(t.Context(), "tank"))
	if written := lo.Must(json.Marshal(backups)); !strings.Contains(string(written), `"protected":false`) {
		t.Errorf("written as %s", written)
	}
}

func TestAPropertyStringHasQuotes(t *testing.T) {
	mode := pbs.MaintenanceMode{Type: "offline", Message: `new disks, says "ops"`}
	if want := `message="new disks, says \"ops\"",type=offline`; mode.String() != want && mode.String() != "offline,"+strings.TrimSuffix(want, ",type=offline") {
		t.Errorf("written as %s", mode)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		mode.Message = strings.Join(lo.Times(1+random.IntN(8), func(int) string { return []string{"n", ",", "=", `"`, `\`, "\n", " ", "é"}[random.IntN(8)] }), "")
		var back pbs.MaintenanceMode
		if err := back.UnmarshalText(lo.Must(mode.MarshalText())); err != nil || back.Message != mode.Message || back.Type != mode.Type {
			t.Fatalf("%q came back as %q: %v", mode.Message, back.Message, err)
		}
	}
}
