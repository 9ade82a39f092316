package core_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

func backupVolumes(sim *pvesim.Sim) []string {
	return slices.DeleteFunc(sim.Volumes(), func(volume string) bool { return !strings.Contains(volume, ":backup/") })
}

func TestBackupReportsOnEachGuest(t *testing.T) {
	sim := threeNodes(t, pvesim.Storage{Name: "vault", Type: "pbs", Size: 100 << 40},
		pvesim.VM{ID: 100, Running: true}, pvesim.Container{ID: 101, Node: "pve2"}, pvesim.VM{ID: 102, Lock: "snapshot"}, pvesim.VM{ID: 103, Node: "pve3"})
	sim.SetNodeOnline("pve3", false)
	c := mcptest.Dial(t, sim, mcptest.Setup{})
	c.OK("backup_create", Args{"guests": "100,101,102,103", "notes": "a\\b\nc"},
		"Backed up 2 of 4 guests", "VM 100 (vm100): vault:backup/vm/100/", "vault:backup/ct/101/", "VM 102 (vm102) is locked (snapshot)", "pve3 is offline")
	if len(backupVolumes(sim)) != 2 {
		t.Errorf("backups: %v", backupVolumes(sim))
	}
	c.Fails("backup_create", Args{"guests": 100, "storage": "local-lvm"}, "These are:", "vault")
}

func TestBackupNeverPrunesUnasked(t *testing.T) {
	for _, release := range []string{"8.4", "9.2"} {
		sim := mcptest.Sim(t, pvesim.Release(release), pvesim.Storage{Name: "local", Retention: "keep-last=2"}, pvesim.VM{ID: 100}, pvesim.Backup{VMID: 100, Age: 48 * time.Hour})
		oldest := backupVolumes(sim)[0]
		c := mcptest.Dial(t, sim, approving)
		c.OK("backup_create", Args{"guests": 100}, "Backed up 1 of 1 guest", ".vma.zst")
		c.Fails("backup_create", Args{"guests": 100}, "keeps 2 backups", "Set protected")
		c.OK("backup_create", Args{"guests": 100, "protected": true})
		if now := backupVolumes(sim); len(now) != 3 || len(c.Asked()) > 0 {
			t.Errorf("backups %v after %d questions", now, len(c.Asked()))
		}
		c.OK("backup_create", Args{"guests": 100, "prune": true})
		if now := backupVolumes(sim); len(now) != 3 || slices.Contains(now, oldest) || len(c.Asked()) != 1 {
			t.Errorf("backups %v after %d questions", now, len(c.Asked()))
		}
	}
}

func TestRestoreMakesAStoppedCopy(t *testing.T) {
	onboot := map[string]string{"onboot": "1"}
	sim := threeNodes(t, pvesim.VM{ID: 100, Name: "web", Running: true, Config: onboot}, pvesim.Container{ID: 101, Name: "dns.lab", Node: "pve2", Config: onboot},
		pvesim.Backup{VMID: 100, Age: 48 * time.Hour}, pvesim.Backup{VMID: 100, Age: time.Hour, Storage: "shared"}, pvesim.Backup{VMID: 101, Age: time.Hour})
	c := mcptest.Dial(t, sim, approving)
	for i, tc := range []struct{ from, name, node, disk string }{
		{"web", "web-restored", "pve1", "scsi0=local-lvm:"}, {"101", "dns-restored.lab", "pve2", "rootfs=local-lvm:"},
	} {
		c.OK("backup_restore", Args{"backup": tc.from}, "left stopped", tc.name)
		original, _ := sim.Guest(100 + i)
		restored, _ := sim.Guest(102 + i)
		if restored.Name != tc.name || restored.Node != tc.node || restored.Status != "stopped" || restored.Config["net0"] == original.Config["net0"] {
			t.Errorf("%+v is no copy of %+v", restored, original)
		}
		wantConfig(t, sim, restored.ID, tc.disk, "onboot=0")
	}
	mcptest.Contains(t, c.Asked()[0], "archive=shared:backup/", "Risk: high")

	local := backupVolumes(sim)[slices.IndexFunc(backupVolumes(sim), func(v string) bool { return strings.HasPrefix(v, "local:backup/vzdump-qemu") })]
	c.Fails("backup_restore", Args{"backup": local, "node": "pve2"}, "only on pve1")
	c.OK("backup_restore", Args{"backup": local, "vmid": 500, "storage": "shared"}, "web-restored-2")
	wantConfig(t, sim, 500, "scsi0=shared:")
	c.Fails("backup_restore", Args{"backup": "web-restored"}, "no backup")

	sim.RemoveGuest(101)
	c.OK("backup_restore", Args{"backup": 101, "vmid": 101}, "container 101 (dns.lab) on pve2")
	wantConfig(t, sim, 101, "onboot=1")
}

func TestRestoreOverAGuestIsDestructive(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.VM{ID: 100, Running: true}, pvesim.Container{ID: 101}, pvesim.VM{ID: 102, Running: true, Protected: true},
		pvesim.Backup{VMID: 100, Age: time.Hour}, pvesim.Backup{VMID: 101, Age: time.Hour})
	c := mcptest.Dial(t, sim, approving)
	c.Fails("backup_restore", Args{"backup": 100, "vmid": 101}, "cannot replace container 101")
	c.Fails("backup_restore", Args{"backup": 100, "vmid": 102}, "protection")
	wantStatus(t, sim, 102, "running")
	for vmid, status := range map[int]string{100: "running", 101: "stopped"} {
		was, _ := sim.Guest(vmid)
		c.OK("guest_update", Args{"guest": vmid, "set": Args{"tags": "later"}})
		c.OK("backup_restore", Args{"backup": vmid, "vmid": vmid})
		wantStatus(t, sim, vmid, status)
		wantConfig(t, sim, vmid, "tags=!later", "net0="+was.Config["net0"])
		mcptest.Contains(t, c.Asked()[len(c.Asked())-1], "Risk: destructive", "Lost for good")
	}
}

func TestBackupGoesOnAfterAFailureAndSaysWhoFailed(t *testing.T) {
	token := pvesim.Token{ID: "limited@pve!mcp", Privileges: []string{"VM.Audit", "Sys.Audit", "Datastore.Audit", "Datastore.AllocateSpace"}}
	sim := threeNodes(t, token, pvesim.VM{ID: 100}, pvesim.VM{ID: 101, Node: "pve2"})
	_, setup := as("") // without VM.Backup, which only the task checks
	mcptest.Dial(t, sim, setup).Fails("backup_create", Args{"guests": "100,101"},
		"Backed up 0 of 2 guests", "- VM 100 (vm100): failed. Permission", "VM.Backup", "- VM 101 (vm101): failed.")
}
