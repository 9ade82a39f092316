package mcp_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

func undoLatest(c *mcptest.Client, want ...string) {
	c.OK("change_undo", Args{"change": strings.Fields(c.OK("change_list", nil))[0]}, want...)
}

func TestAFailedHotplugIsReadBackAndUndone(t *testing.T) {
	sim, c := untidy(t, pvesim.VM{ID: 120, Name: "old", Running: true, HoldsDevices: true})
	c.Fails("guest_update", Args{"guest": 120, "set": Args{"name": "new"}, "unset": "net0"},
		"Partly done", "took effect on VM 120 (new) all the same: name: old → new", "pending until its next start: net0: virtio")
	undoLatest(c, "Done")
	if g := stateOf(sim, 120); g.Name != "old" || len(g.Pending) > 0 {
		t.Errorf("it is %s, with %v pending", g.Name, g.Pending)
	}

	// A bridge that is only staged is listed, and cannot be plugged into.
	c.OK("api_write", Args{"method": "POST", "path": "/nodes/pve1/network", "params": Args{"iface": "vmbr9", "type": "bridge"}})
	c.Fails("api_write", Args{"method": "PUT", "path": "/nodes/pve1/qemu/120/config", "params": Args{"name": "new", "net0": "virtio,bridge=vmbr9"}},
		"name: old → new", "pending until its next start: net0", "gets a new one")
}

func TestALostAnswerIsReadBack(t *testing.T) {
	sim, c := untidy(t)
	sim.Inject(pvesim.Fault{Method: "PUT", Times: 1, Failure: pvesim.CutAfter})
	c.Fails("guest_update", Args{"guest": "web-01", "set": Args{"onboot": true}}, "Outcome unknown", "took effect", "onboot: (unset) → 1")
	sim.Inject(pvesim.Fault{Method: "PUT", Times: 1, Failure: pvesim.CutBefore})
	c.Fails("guest_update", Args{"guest": "web-01", "set": Args{"tags": "a"}}, "none of the new values")
}

func TestNICsAndAddressesStayUsable(t *testing.T) {
	sim, c := untidy(t, pvesim.VM{ID: 120, Config: map[string]string{"ipconfig0": "ip=192.0.2.50/24,gw=192.0.2.1"}},
		pvesim.Container{ID: 121, Config: map[string]string{"net0": "name=eth0,bridge=vmbr0,ip=192.0.2.51/24,gw=192.0.2.1"}})
	c.Fails("guest_update", Args{"guest": 120, "set": Args{"net0": Args{"bridge": "vmbr9"}}}, `no bridge "vmbr9"`, "It has: vmbr0")
	c.Fails("api_write", Args{"method": "PUT", "path": "/nodes/pve1/qemu/120/config", "params": Args{"ipconfig0": "gw=192.0.2.1,ip=dhcp"}}, "no network at all")
	wantNoWrites(t, sim)

	c.OK("guest_update", Args{"guest": 120, "set": Args{"ipconfig0": Args{"ip": "dhcp"}}})
	c.OK("guest_update", Args{"guest": 121, "set": Args{"net0": "name=eth0,tag=20"}})
	mcptest.Contains(t, stateOf(sim, 121).Config["net0"], "bridge=vmbr0", "ip=192.0.2.51/24", "tag=20")
	c.OK("guest_update", Args{"guest": 121, "set": Args{"net0": "ip=dhcp"}})
	mcptest.Contains(t, stateOf(sim, 120).Config["ipconfig0"]+" "+stateOf(sim, 121).Config["net0"], "ip=dhcp ", "ip=dhcp,", "!gw=")
}

func TestUndoOfAPropertyStringThatIsStoredAsSent(t *testing.T) {
	before := map[string]string{"agent": "1,fstrim_cloned_disks=1", "cpu": "host,flags=+aes", "vga": "qxl,memory=32", "memory": "2048"}
	sim, c := untidy(t, pvesim.VM{ID: 120, Config: before})
	c.OK("guest_update", Args{"guest": 120, "set": Args{"agent": Args{"enabled": false}, "cpu": Args{"cputype": "kvm64"}, "vga": Args{"type": "std"}, "memory": Args{"current": 4096}}})
	undoLatest(c, "Done")
	if now := lo.PickByKeys(stateOf(sim, 120).Config, lo.Keys(before)); !maps.Equal(now, before) {
		t.Errorf("it has %v", now)
	}
}

func TestWhatARequestDoesUnaskedIsShown(t *testing.T) {
	_, c := untidy(t)
	write := func(method, path string, params Args, want ...string) {
		t.Helper()
		args := Args{"method": method, "path": path, "params": params}
		c.OK("api_write", lo.Assign(args, Args{"dry_run": true}), want...)
		c.OK("api_write", args, want...)
	}
	write("PUT", "/nodes/pve1/dns", Args{"search": "x.test"}, "dns1: 192.0.2.1 → (unset)", "not sent are deleted")
	write("PUT", "/nodes/pve1/network/vmbr0", Args{"type": "bridge", "cidr": "192.0.2.11/24", "cidr6": "fd00:1::11/64"}, "!loses its addresses")
	write("PUT", "/nodes/pve1/network/vmbr0", Args{"type": "bridge", "comments": "x"}, "cidr6: fd00:1::11/64 → (unset)", "method: static → manual")
	write("PUT", "/cluster/backup/offsite", Args{"all": true}, "105", "displaces")
	write("POST", "/cluster/firewall/rules", Args{"type": "in", "action": "ACCEPT"}, "the new rule is disabled")
	write("POST", "/nodes/pve1/qemu/101/firewall/rules", Args{"type": "in", "action": "ACCEPT", "enable": 1}, "!disabled")
	write("POST", "/cluster/firewall/ipset", Args{"name": "lan"})
	write("POST", "/cluster/firewall/ipset/lan", Args{"cidr": "192.0.2.7", "nomatch": true})
	write("PUT", "/cluster/firewall/ipset/lan/192.0.2.7", Args{"comment": "printer"}, "nomatch: 1 → (unset)")
	c.OK("update_backup_job", Args{"id": "nightly", "notes": "{{vmid}}"})
	c.OK("get_backup_job", Args{"id": "nightly"}, "{{vmid}}")
}

func TestBulkActionsCheckTheirGuests(t *testing.T) {
	sim, c := untidy(t)
	post := func(path string, params Args) Args { return Args{"method": "POST", "path": path, "params": params} }
	sim.FailNextTask("qmstart", "out of memory")
	c.Fails("api_write", post("/nodes/pve1/startall", Args{"force": true, "vms": "106,109"}), "not for 1 of 2 guests", "VM 106 (licence) is still stopped")
	c.Fails("api_write", post("/nodes/pve1/migrateall", Args{"target": "pve3", "maxworkers": 1, "vms": "101,102"}), "container 102 (media) is still running on pve1", "!web-01) is still")
	c.OK("api_write", post("/nodes/pve1/stopall", nil), "HA guests are left as they are, unless vms names them: 103 db-01")
	mcptest.Contains(t, lastAsked(c), "Goes down: 102 media, 109 gpu-01.", "power cut")

	c.OK("node_migrate_all", Args{"node": "pve1", "with_local_disks": true}, "some of the guests", "Left out: VM 106 (licence): it has a mapped device", "Left out: container 102")
}

func TestHaltedVMsAndHAPower(t *testing.T) {
	sim, c := untidy(t, pvesim.VM{ID: 120, Running: true, Halted: "prelaunch", Lock: "backup"})
	c.Fails("guest_power", Args{"guests": "files-01", "action": "shutdown"}, "paused (io-error)")
	c.OK("guest_power", Args{"guests": "files-01,120", "action": "resume"}, "state io-error", "only being backed up: 120")
	if a, b := stateOf(sim, 107).Status, stateOf(sim, 120).Status; a != "running" || b != "running" {
		t.Errorf("they are %s and %s", a, b)
	}
	c.OK("guest_power", Args{"guests": "db-01", "action": "shutdown"}, "HA cuts the power of a VM that has not shut down after 5m")
	mcptest.Contains(t, lastAsked(c), "HA cuts the power", "timeout=300")

	c.OK("guest_update", Args{"guest": "web-01", "set": Args{"cores": 4}}, "A reset or a restart from inside does not")
	c.OK("guest_power", Args{"guests": "web-01", "action": "reset"}, "leaves these changes pending", "cores of 101")
}

func TestDisarmedHA(t *testing.T) {
	sim, c := untidy(t, pvesim.DisarmedHA{})
	c.OK("cluster_overview", nil, "HA: DISARMED")
	c.Fails("guest_power", Args{"guests": "db-01", "action": "stop"}, "disarmed", "arm-ha")
	wantNoWrites(t, sim)
}

func TestCommandsMayHoldAnyCharacter(t *testing.T) {
	sim, c := untidy(t)
	for _, tc := range []struct{ guest, shell, command, want string }{
		{"web-01", "", `echo '✓ 100%' "é\\t" -n`, `| ✓ 100% é\t -n`},
		{"win-01", "", "echo Größe geändert für Jürgen's", "| Größe geändert für Jürgen's"},
		{"win-01", "powershell", "Write-Output Größe ✓", "| Größe ✓"},
	} {
		c.OK("guest_exec", lo.OmitByValues(Args{"guest": tc.guest, "command": tc.command, "shell": tc.shell}, []any{""}), tc.want)
		mcptest.Contains(t, lastAsked(c), "Command: "+tc.command)
	}
	sim.ChangeGuest(105, func(g *pvesim.GuestState) { g.Name = "büro" })
	c.OK("guest_exec", Args{"guest": 105, "command": "hostname"}, "| büro")
	c.Fails("api_write", Args{"method": "POST", "path": "/nodes/pve1/qemu/101/agent/exec", "params": Args{"command": []string{"echo", "✓"}}}, "use guest_exec")
}
