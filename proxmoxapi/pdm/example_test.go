package pdm_test

import (
	"context"
	"fmt"

	"github.com/proxmoxmcp/proxmox-mcp/internal/productsim"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pdm"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// This lists the guests of all clusters.
func Example() {
	sim := productsim.New(spec.PDM, productsim.SmallAPIDoc(spec.PDM), productsim.State{Guests: map[string][]string{"lab": nil, "prod": {"web", "db"}}})
	defer sim.Close()

	manager, err := pdm.New(sim.URL(), proxmoxapi.WithToken("root@pam!mcp", productsim.TokenSecret), proxmoxapi.WithFingerprint(sim.Fingerprint()))
	if err != nil {
		panic(err)
	}
	remotes, err := manager.ResourcesListGet(context.Background())
	if err != nil {
		panic(err)
	}
	for _, remote := range remotes {
		if remote.Error != "" {
			fmt.Println(remote.Remote, "did not answer:", remote.Error)
		}
		for _, r := range remote.Resources {
			if r.VMID != nil {
				fmt.Println(remote.Remote, *r.VMID, r.Name, r.Status)
			}
		}
	}
	// Output:
	// lab did not answer: client error (Connect)
	// prod 100 web running
	// prod 101 db running
}
