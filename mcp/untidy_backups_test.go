package mcp_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

func untidy(t *testing.T, more ...pvesim.Option) (*pvesim.Sim, *mcptest.Client) {
	t.Parallel()
	sim := mcptest.Sim(t, append(more, pvesim.Untidy())...)
	return sim, untidyAs(t, sim, pvesim.AdminID)
}

func stateOf(sim *pvesim.Sim, vmid int) pvesim.GuestState {
	g, _ := sim.Guest(vmid)
	return g
}

// newestOf returns the volume of a VMID's newest backup on pbs, whatever it is.
func newestOf(sim *pvesim.Sim, vmid int) string {
	return lo.LastOrEmpty(lo.Filter(sim.Volumes(), func(id string, _ int) bool {
		return strings.HasPrefix(id, "pbs:") && strings.Contains(id, fmt.Sprintf("/%d/", vmid))
	}))
}

func lastAsked(c *mcptest.Client) string { return lo.LastOrEmpty(c.Asked()) }

func wantNoWrites(t *testing.T, sim *pvesim.Sim) {
	t.Helper()
	if writes := mcptest.Writes(sim); len(writes) > 0 {
		t.Errorf("it sent %v", writes)
	}
}

func TestRestoreTakesTheGuestsOwnSoundBackup(t *testing.T) {
	sim, c := untidy(t)
	c.OK("backup_restore", Args{"backup": "web-01", "vmid": 101}, "Done", "another guest, mail-07")
	if g := stateOf(sim, 101); g.Name != "web-01" || g.Status != "running" {
		t.Errorf("101 is %s, %s", g.Name, g.Status)
	}
	c.OK("backup_restore", Args{"backup": "103", "vmid": 103}, "Done", "failed its verification")
	mcptest.Contains(t, lastAsked(c), "Lost for good: disk scsi0 32G.", "scsi1 is not in the backup. It is detached")
	if g := stateOf(sim, 103); g.Status != "running" || g.Config["unused0"] != "tank:vm-103-disk-1" {
		t.Errorf("103 is %s, with %v", g.Status, g.Config)
	}
	c.Fails("backup_restore", Args{"backup": "kiosk", "vmid": 108}, "another guest of that name")

	// A renamed guest keeps its backups, and a copy does not get the VMID of the orphaned disk.
	sim.ChangeGuest(105, func(g *pvesim.GuestState) { g.Name = "win-02" })
	c.OK("backup_restore", Args{"backup": "win-02"}, "as the new VM 110", "is unfinished")

	sim.RemoveGuest(101)
	c.Fails("backup_restore", Args{"backup": "101"}, "Several guests have had the VMID 101", "mail-07", "web-01")
}

func TestAForeignOrCorruptBackupIsNamedBeforeApproval(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.Untidy())
	c := mcptest.Dial(t, sim, mcptest.Setup{Answer: mcptest.Decline, Env: mcptest.Env{"PROXMOX_MCP_TRUST": "101,103", "PROXMOX_MCP_TOOLSETS": "all"}})
	for vmid, want := range map[int]string{101: "it is of another guest, mail-07", 103: "both are lost"} {
		for tool, args := range map[string]Args{
			"backup_restore":          {"backup": newestOf(sim, vmid), "vmid": vmid},
			"pve_restore_qemu_backup": {"node": "pve1", "archive": newestOf(sim, vmid), "vmid": vmid, "force": 1},
			"api_write":               {"method": "POST", "path": "/nodes/pve1/qemu", "params": Args{"archive": newestOf(sim, vmid), "vmid": vmid, "force": true}},
		} {
			before := len(c.Asked())
			c.Fails(tool, args)
			mcptest.Contains(t, strings.Join(c.Asked()[before:], ""), want)
		}
	}
	wantNoWrites(t, sim)
}

func TestWhatWouldFailIsFoundBeforeTheStop(t *testing.T) {
	limited := func(name string, privileges ...string) pvesim.Token {
		usual := strings.Fields("VM.Audit VM.PowerMgmt VM.Backup Datastore.Audit Datastore.AllocateSpace Sys.Audit SDN.Audit")
		return pvesim.Token{ID: name + "@pve!mcp", Privileges: append(usual, privileges...)}
	}
	sim, c := untidy(t, limited("bare"), limited("net", "SDN.Use", "VM.Allocate"),
		pvesim.Storage{Name: "small", Type: "lvm", Size: 20 << 30, Used: 0.1},
		pvesim.Container{ID: 120, Config: map[string]string{"unprivileged": ""}}, pvesim.Backup{VMID: 120, Storage: "pbs"})
	c.Fails("backup_restore", Args{"backup": "media", "vmid": 102}, "mp0 (bind mount", "pct restore 102")
	c.Fails("backup_restore", Args{"backup": "gpu-01"}, "hostpci0", "qmrestore")
	c.Fails("restore_backup", Args{"node": "pve1", "archive": newestOf(sim, 102), "vmid": 300}, "only root@pam")
	c.Fails("backup_restore", Args{"backup": newestOf(sim, 105), "vmid": 105}, "still being written")
	c.Fails("backup_restore", Args{"backup": "web-01", "vmid": 101, "storage": "small"}, "needs at least 32G on small")

	bare, net := untidyAs(t, sim, "bare@pve!mcp"), untidyAs(t, sim, "net@pve!mcp")
	bare.Fails("backup_restore", Args{"backup": "web-01", "vmid": 101}, "SDN.Use on /sdn/zones/localnetwork/vmbr0")
	bare.Fails("guest_delete", Args{"guest": "web-01"}, "VM.Allocate")
	net.Fails("backup_restore", Args{"backup": "licence"}, "Mapping.Use on /mapping/usb/dongle")
	net.Fails("backup_restore", Args{"backup": "120"}, "Sys.Modify on /", "privileged")

	sim.SetNodeOnline("pve2", false)
	sim.SetNodeOnline("pve3", false)
	c.Fails("guest_delete", Args{"guest": "web-01"}, "no quorum")
	c.Fails("backup_restore", Args{"backup": "web-01", "vmid": 101}, "no quorum")
	wantNoWrites(t, sim)
}

func TestRootItselfRestoresABindMount(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.Untidy())
	c := mcptest.Dial(t, sim, mcptest.Setup{Answer: mcptest.Accept, Env: mcptest.Env{"PROXMOX_TOKEN_NAME": "", "PROXMOX_TOKEN_VALUE": "", "PROXMOX_PASSWORD": pvesim.RootPassword}})
	c.OK("backup_restore", Args{"backup": "media", "vmid": 102}, "Done", "stays as it is", "!raw lines")
	if g := stateOf(sim, 102); g.Config["lxc.idmap"] == "" || g.Status != "running" {
		t.Errorf("102 is %s, with %v", g.Status, g.Config)
	}
}

func TestWhatABackupLacksIsNamed(t *testing.T) {
	sim, c := untidy(t,
		pvesim.Container{ID: 120, Running: true, Config: map[string]string{
			"mp0": "local-lvm:200,mp=/srv/photos", "mp1": "local-lvm:1,mp=/etc/app,backup=1", "lxc.idmap": "u 0 200000 65536",
		}},
		pvesim.Backup{VMID: 120, Storage: "pbs", Age: time.Hour})
	c.OK("guest_update", Args{"guest": 120, "set": Args{"mp2": "local-lvm:1,mp=/new,backup=1"}})
	c.OK("backup_restore", Args{"backup": "120", "vmid": 120}, "skipping custom lxc options, restore manually as root: lxc.idmap: u 0 200000")
	mcptest.Contains(t, lastAsked(c), "mp0 (/srv/photos) is not in the backup, and comes back empty", "mp2 (/new) is not in the backup, and is deleted", "raw lines (lxc.idmap) are dropped", "!/etc/app")

	const lacks = "mp0 (bind mount of /mnt/share/media), mp1 (/srv/photos), lxc.idmap"
	c.OK("backup_create", Args{"guests": "media,db-01", "storage": "pbs"}, "Backed up 2 of 2", lacks, "scsi1 of 103 db-01")
	c.OK("create_backup", Args{"node": "pve1", "vmid": 102, "storage": "pbs"}, lacks)
	sim.FinishTasks()
	c.OK("pve_create_backup_job", Args{"vmid": "102", "storage": "pbs", "schedule": "03:00"}, lacks)
	c.OK("guest_delete", Args{"guest": "media", "dry_run": true}, "Way back: newest backup", "without "+lacks)
}

func TestDeletingNamesWhatStaysAndWhatGoesAlong(t *testing.T) {
	sim, c := untidy(t, pvesim.AvoidedNodes{VMID: 103, Nodes: []string{"pve3"}}, pvesim.VM{ID: 900, Name: "base", Template: true, Storage: "shared"})
	c.OK("guest_delete", Args{"guest": "db-01"}, "Replicated copies stay", "on pve2", "avoid-103")
	c.OK("guest_create", Args{"name": "clone", "from": "base", "linked": true, "start": false})
	asked := len(c.Asked())
	if c.Fails("guest_delete", Args{"guest": "base"}, "has linked clones (103)"); len(c.Asked()) > asked || !sim.HasVM(900) {
		t.Error("the user was asked, or the template is gone")
	}
}

func TestPruningNamesABackupGroupThatIsShared(t *testing.T) {
	_, c := untidy(t, pvesim.Storage{Name: "nas", Type: "nfs", Retention: "keep-last=1"}, pvesim.Backup{VMID: 106, Storage: "nas", Stranger: "other"})
	c.OK("backup_create", Args{"guests": "licence,db-01", "storage": "nas", "prune": true, "dry_run": true}, "another guest with that of: 106 licence.")
}

func TestAnIncompleteSnapshotIsNoWayBack(t *testing.T) {
	sim, c := untidy(t, pvesim.BrokenSnapshot{VMID: 101, Name: "half"})
	c.OK("guest_get", Args{"guest": 101}, "INCOMPLETE")
	c.Fails("snapshot_rollback", Args{"guest": 101}, "half of VM 101 (web-01) is incomplete")
	wantNoWrites(t, sim)
}
