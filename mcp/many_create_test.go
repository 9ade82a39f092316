package mcp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

func TestCreateSeveral(t *testing.T) {
	sim, c := fleet(t, mcptest.Setup{}, pvesim.File{Volume: "local:import/debian.qcow2"})
	c.OK("guest_create", Args{"name": "golden", "from": "debian.qcow2", "template": true, "storage": "local-lvm"}, "It is a template")
	c.OK("guest_create", Args{"name": "golden", "from": "debian.qcow2", "template": true}, "already exists")
	args := Args{"name": "app-{n}", "count": 3, "from": "golden", "ip": "10.1.0.10/24", "gateway": "10.1.0.1"}
	c.OK("guest_create", args, "(app-3): done, on pve", "fixed address 10.1.0.12")
	made := lo.Map([]int{161, 162, 163}, func(id, _ int) pvesim.GuestState { return stateOf(sim, id) })
	if len(lo.UniqBy(made, func(g pvesim.GuestState) string { return g.Node })) != 3 || made[1].Status != "running" || !strings.Contains(made[1].Config["ipconfig0"], "10.1.0.11/24") {
		t.Errorf("%+v", made)
	}
	c.OK("guest_create", lo.Assign(args, Args{"count": 4}), "(app-4)", "10.1.0.13", "Skipped: VM 161 (app-1) already exists")
	undoLatest(c, "Done")
	if sim.HasVM(164) || !sim.HasVM(163) {
		t.Error("the undo was to remove app-4 alone")
	}
	c.Fails("guest_create", lo.Assign(args, Args{"ip": "10.1.0.253/24"}), "end of the network")
	c.Fails("guest_create", lo.Assign(args, Args{"name": "app"}), "web-{n}")
}

func TestCreateFromAnOCIImage(t *testing.T) {
	sim, c := fleet(t, mcptest.Setup{})
	c.OK("guest_create", Args{"name": "proxy-{n}", "count": 2, "from": "registry.example.com/team/nginx:1.27"}, "(proxy-2): done", "running")
	c.OK("guest_create", Args{"name": "proxy-3", "from": "oci://registry.example.com/team/nginx:1.27"}, "fetched earlier")
	if pulls := readsOf(sim, "oci-registry-pull"); pulls != 1 || stateOf(sim, 162).Config["entrypoint"] == "" {
		t.Errorf("%d pulls, and %+v", pulls, stateOf(sim, 162))
	}
	c.Fails("guest_create", Args{"name": "x", "from": "registry.example.com/a@sha256:00"}, "leave out the digest")
}

func TestImport(t *testing.T) {
	sim, c := fleet(t, mcptest.Setup{}, pvesim.Storage{Name: "esx", Type: "esxi"},
		pvesim.ForeignVM{Name: "firewall"}, pvesim.ForeignVM{Name: "erp", Storage: "esx", EFI: true, Running: true, HasISO: true})
	c.OK("guest_create", Args{"name": "fw", "from": "firewall.ova", "memory": "1G"}, "from the appliance firewall.ova", "It is running", "2 cores, 1G memory, 16G disk")
	c.Fails("guest_create", Args{"name": "erp", "from": "erp", "start": true}, "still running")
	c.OK("guest_create", Args{"name": "erp", "from": "erp"}, "It is stopped")
	mcptest.Contains(t, strings.Join(c.Asked(), "\n"), "still running on ESXi", "EFI variables", "CD image in sata0", "must stay off", "!fw")
	mcptest.Contains(t, fmt.Sprint(stateOf(sim, 161).Config), "00:50:56", "bridge=vmbr0", "bios:ovmf", "efitype=4m", "scsihw:pvscsi", "order=sata0;scsi0")
}

func TestARefusedKeyComesWithItsCommand(t *testing.T) {
	sim, c := fleet(t, mcptest.Setup{})
	c.Fails("guest_update", Args{"guest": 101, "set": Args{"hookscript": "local:snippets/it's.sh"}}, "as root on pve3", `qm set 101 --hookscript 'local:snippets/it'\''s.sh'`)
	c.Fails("guest_update", Args{"guest": 102, "set": Args{"mp0": "/srv,mp=/data"}}, "pct set 102 --mp0 /srv,mp=/data")
	wantNoWrites(t, sim)
}
