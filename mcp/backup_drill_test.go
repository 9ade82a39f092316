package mcp_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

// backedUp has ten guests with a backup each on a Backup Server, so the first copy is 110.
func backedUp(t *testing.T, more ...pvesim.Option) *pvesim.Sim {
	options := append(slices.Clip(more), pvesim.Storage{Name: "pbs", Type: "pbs"}, pvesim.File{Volume: "local:snippets/hook.sh"}, pvesim.File{Volume: "local:iso/old.iso"},
		pvesim.VM{ID: 100, Name: "web", Running: true, Protected: true, Tags: []string{"prod"}, Config: map[string]string{"onboot": "1", "net1": "virtio,bridge=vmbr0,tag=5", "ide2": "local:iso/old.iso,media=cdrom"}},
		pvesim.Container{ID: 101, Name: "dns", Running: true, Config: map[string]string{"net0": "name=eth0,bridge=vmbr0,ip=10.0.0.53/24"}},
		pvesim.VM{ID: 102, Name: "no-agent", Config: map[string]string{"agent": "0"}},
		pvesim.VM{ID: 103, Name: "hooked", Config: map[string]string{"hookscript": "local:snippets/hook.sh"}},
		pvesim.VM{ID: 104, Name: "gpu", Config: map[string]string{"hostpci0": "mapping=gpu"}},
		pvesim.Container{ID: 105, Name: "media", Config: map[string]string{"mp0": "/srv,mp=/data"}},
		pvesim.VM{ID: 106, Name: "usb", Config: map[string]string{"usb0": "host=1234:5678"}},
		pvesim.VM{ID: 107, Name: "huge", Load: pvesim.Load{Disk: 0.001}, Config: map[string]string{"scsi1": "local-lvm:20000"}},
		pvesim.VM{ID: 108, Name: "never"}, pvesim.VM{ID: 109, Name: "win", Windows: true, Running: true},
	)
	for _, id := range []int{100, 101, 102, 103, 104, 105, 106, 107, 109} {
		options = append(options, pvesim.Backup{VMID: id, Storage: "pbs", Age: time.Hour})
	}
	return mcptest.Sim(t, options...)
}

// watchCopies fails the test if a copy has a way out at the moment that any guest is started.
func watchCopies(t *testing.T, sim *pvesim.Sim) {
	for _, kind := range []string{"qemu", "lxc"} {
		sim.Inject(pvesim.Fault{Route: "/nodes/{node}/" + kind + "/{vmid}/status/start", Before: func() {
			for id := 110; id < 120; id++ {
				g := stateOf(sim, id)
				if config := fmt.Sprint(g.Config); g.Config["onboot"] == "1" || strings.Count(config, "bridge=") != strings.Count(config, "link_down=1") ||
					g.Status == "running" && regexp.MustCompile(`net\d|hostpci|hookscript|/srv`).MatchString(config) {
					t.Errorf("the copy %d has %s", id, config)
				}
			}
		}})
	}
}

func TestBackupsAreProven(t *testing.T) {
	t.Parallel()
	sim := backedUp(t)
	c, volumes := patient(t, sim, mcptest.Env{"PROXMOX_MCP_PROTECT": "tag:prod"}), sim.Volumes()
	started := map[string]string{}
	var mu sync.Mutex
	sim.Inject(pvesim.Fault{Method: http.MethodDelete, Before: func() {
		mu.Lock()
		defer mu.Unlock()
		for id := 110; id < 120; id++ {
			if g, exists := sim.Guest(id); exists {
				started[g.Name] = fmt.Sprint(g.Config)
			}
		}
	}})
	t.Log(c.OK("backup_test", Args{"guests": "*", "check": "hostname"}, "Of 7 backups, 5 booted, 2 restored without a proven boot, and 0 did not pass",
		" ago: restored, booted and checked", "restored, boot not proven, since no guest agent", "only root could take hookscript",
		"without mp0 (bind mount of /srv)", "Left out: VM 106 (usb)", "VM 107 (huge) has", "VM 108 (never) has nothing to test"))
	mcptest.Contains(t, lastAsked(c), "hostname", "It touches no guest", "!Lost for good")
	for _, of := range []string{"100", "101", "104", "105"} {
		mcptest.Contains(t, started["backup-test-of-"+of], "backup-test", "!net0", "!net1", "!hostpci", "!/srv", "!prod", "!old.iso")
	}
	if !slices.Equal(sim.Volumes(), volumes) || readsOf(sim, "/status/start") != 5 {
		t.Errorf("after %d starts the volumes are %v", readsOf(sim, "/status/start"), sim.Volumes())
	}

	c.Fails("backup_test", Args{"guests": "web", "check": "cat /nothing"}, "the check FAILED", "No such file")
	sim.FailNextTask("vzrestore", "chunk is missing")
	c.Fails("backup_test", Args{"guests": "dns"}, "the restore FAILED", "chunk is missing")
	c.OK("backup_report", nil, "the check FAILED: 100 web", "the restore FAILED: 101 dns", "restored, boot not proven: 102 no-agent, 103 hooked", "Not proven by backup_test in the last year: 3 guests")
	if !slices.Equal(sim.Volumes(), volumes) {
		t.Errorf("the volumes are %v", sim.Volumes())
	}
}

func TestACopyIsReadBackAndOnlyItIsRemoved(t *testing.T) {
	t.Parallel()
	sim := backedUp(t)
	c := patient(t, sim, nil)
	tamper := func(edit func(*pvesim.GuestState)) {
		sim.Inject(pvesim.Fault{Method: http.MethodPut, Times: 1, Before: func() { sim.ChangeGuest(110, edit) }})
	}
	tamper(func(g *pvesim.GuestState) { g.Config["net7"] = "virtio,bridge=vmbr0" })
	c.Fails("backup_test", Args{"guests": "web"}, "still has net7, so it was not started")
	if sim.HasVM(110) || readsOf(sim, "/status/start") > 0 {
		t.Error("the copy was started, or stays")
	}
	tamper(func(g *pvesim.GuestState) { g.Config["description"] = "somebody's own" })
	c.Fails("backup_test", Args{"guests": "web"}, "not the copy that the plan made", "may still exist")
	if !sim.HasVM(110) {
		t.Error("another guest was removed")
	}
}

func TestACancelledBackupTestRemovesItsCopy(t *testing.T) {
	t.Parallel()
	sim := backedUp(t)
	c := mcptest.Dial(t, sim, mcptest.Setup{Answer: mcptest.Accept, Hooks: config.Hooks{Patience: time.Second}})
	job := regexp.MustCompile(`[0-9a-f-]{36}`).FindString(c.OK("backup_test", Args{"guests": "web", "check": "sleep 600"}, "Still running"))
	for readsOf(sim, "/agent/exec-status") == 0 {
		c.OK("task_get", Args{"task": job, "wait": 45})
	}
	c.OK("task_cancel", Args{"task": job})
	finish(c, job)
	if sim.HasVM(110) {
		t.Error("the copy stays")
	}
	c.OK("backup_report", nil, "!FAILED")
}

func TestFilesInABackup(t *testing.T) {
	t.Parallel()
	sim := backedUp(t)
	c := patient(t, sim, nil)
	run := func(guest, command string, want ...string) {
		c.OK("guest_exec", Args{"guest": guest, "command": command}, want...)
	}
	for _, guest := range []string{"web", "dns"} {
		run(guest, `echo good > "/etc/it's.conf"; seq 30000 > /srv/big`)
		c.OK("backup_create", Args{"guests": guest, "storage": "pbs"})
		run(guest, `echo bad > "/etc/it's.conf"; rm /srv/big`)

		c.OK("backup_files", Args{"backup": guest, "path": "/etc"}, "it's.conf   5B")
		c.OK("backup_files", Args{"backup": guest, "path": "/etc/it's.conf"}, "| good")
		mcptest.Contains(t, lastAsked(c), "Read /etc/it's.conf (5B)")
		kept := regexp.MustCompile(`\.before-restore-[\d-]+`).FindString(c.OK("backup_files", Args{"backup": guest, "path": "/etc/it's.conf", "restore_to": "/etc/"}, "Done", "is kept as"))
		c.OK("backup_files", Args{"backup": guest, "path": "/srv/big", "restore_to": guest}, "There was no such file")
		run(guest, `cat "/etc/it's.conf" "/etc/it's.conf`+kept+`"; cat /srv/big | wc -l; ls /srv`, "| good\n| bad\n| 30000", "!restoring")
	}
	c.OK("backup_files", Args{"backup": "web", "path": "/boot/efi/EFI/debian/grub.cfg"}, "configfile")
	c.Fails("backup_files", Args{"backup": "web", "path": "/etc/nothing"}, "not found", "/drive-scsi0.img.fidx/lvm/system/root", "!it's.conf")
	sim.FailNextTask("pbs-download", "chunk is missing")
	c.Fails("backup_files", Args{"backup": "web", "path": "/etc/it's.conf", "restore_to": "web"}, "0 of its 5 bytes", "is as it was")
	c.OK("backup_create", Args{"guests": "never", "storage": "local"})
	c.Fails("backup_files", Args{"backup": "never"}, "not on a Backup Server", "backup_restore")
	c.OK("change_list", nil, "!good")
}
