package pbs_test

import (
	"context"
	"fmt"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/productsim"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pbs"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// This lists the backups that failed their verification.
func Example() {
	sim := productsim.New(spec.PBS, productsim.SmallAPIDoc(spec.PBS), productsim.State{Snapshots: []int64{1760000000, 1760086400}, Corrupt: []int64{1760086400}})
	defer sim.Close()

	server, err := pbs.New(sim.URL(), proxmoxapi.WithToken("root@pam!mcp", productsim.TokenSecret), proxmoxapi.WithFingerprint(sim.Fingerprint()))
	if err != nil {
		panic(err)
	}
	backups, err := server.AdminDatastoreSnapshotsGet(context.Background(), "tank")
	if err != nil {
		panic(err)
	}
	for _, b := range backups {
		if b.Verification != nil && b.Verification.State == pbs.AdminDatastoreSnapshotsGetEntryVerificationStateFailed {
			fmt.Println(b.BackupType, b.BackupID, time.Unix(*b.BackupTime, 0).UTC())
		}
	}
	// Output: vm 100 2025-10-10 08:53:20 +0000 UTC
}
