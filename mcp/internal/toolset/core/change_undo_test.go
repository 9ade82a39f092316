package core_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

func latestChange(c *mcptest.Client) Args {
	id, _, _ := strings.Cut(c.OK("change_list", nil), " ")
	return Args{"change": id}
}

func undoLatest(c *mcptest.Client, want ...string) { c.OK("change_undo", latestChange(c), want...) }

func TestUndoAConfigChange(t *testing.T) {
	for name, tc := range map[string]struct {
		guest  pvesim.Option
		kind   string
		params Args
	}{
		"set, added and removed": {pvesim.VM{ID: 100, Tags: []string{"a"}}, "qemu", Args{"cores": 8, "name": "other", "description": "new", "delete": "tags"}},
		"pending":                {pvesim.VM{ID: 100, Running: true}, "qemu", Args{"cores": 8, "bios": "ovmf"}},
		"a detached disk":        {pvesim.VM{ID: 100}, "qemu", Args{"delete": "scsi0"}},
		"a new MAC address":      {pvesim.Container{ID: 100, Running: true}, "lxc", Args{"net0": "name=eth0,bridge=vmbr0,tag=5", "memory": 2048}},
	} {
		t.Run(name, func(t *testing.T) {
			sim := mcptest.Sim(t, tc.guest)
			c := mcptest.Dial(t, sim, approving)
			before, _ := sim.Guest(100)
			sendRequest(c, "PUT", "/nodes/pve1/"+tc.kind+"/100/config", tc.params)
			change := latestChange(c)
			c.OK("change_undo", change, "Done", "!part of")
			if after, _ := sim.Guest(100); !maps.Equal(before.Config, after.Config) || len(after.Pending) > 0 {
				t.Errorf("config = %v with %v pending, want %v", after.Config, after.Pending, before.Config)
			}
			c.Fails("change_undo", change, "has changed since")
		})
	}
}

func TestUndoRefusesWhatHasChangedSince(t *testing.T) {
	sim := threeNodes(t, pvesim.VM{ID: 100})
	c := mcptest.Dial(t, sim, approving)
	for want, tc := range map[string]struct {
		tool  string
		args  Args
		since func(*pvesim.GuestState)
	}{
		`cores went from "4" to "6"`: {"api_write", Args{"method": "PUT", "path": "/nodes/pve1/qemu/100/config", "params": Args{"cores": 4}}, func(g *pvesim.GuestState) { g.Config["cores"] = "6" }},
		"it is stopped, not running": {"guest_power", Args{"guests": 100, "action": "start"}, func(g *pvesim.GuestState) { g.Status = "stopped" }},
		"it is on pve1, not on pve2": {"guest_migrate", Args{"guest": 100, "target": "pve2"}, func(g *pvesim.GuestState) { g.Node = "pve1" }},
	} {
		c.OK(tc.tool, tc.args)
		sim.ChangeGuest(100, tc.since)
		sent := len(mcptest.Writes(sim))
		if c.Fails("change_undo", latestChange(c), want); len(mcptest.Writes(sim)) != sent {
			t.Errorf("%s: something was sent", want)
		}
	}
	c.Fails("change_undo", Args{"change": "c-unknown"}, "change_list")
	c.Fails("change_undo", Args{"change": " "}, "change_list")
}

func TestUndoSparesAGuestThatReusesTheVMID(t *testing.T) {
	for kind, params := range map[string]Args{
		"qemu": {"vmid": 100, "name": "web"},
		"lxc":  {"vmid": 100, "hostname": "web", "ostemplate": "local:vztmpl/a.tar.zst", "rootfs": "local-lvm:4", "net0": "name=eth0,bridge=vmbr0", "unprivileged": true},
	} {
		sim := mcptest.Sim(t, pvesim.File{Volume: "local:vztmpl/a.tar.zst"})
		c := mcptest.Dial(t, sim, approving)
		createAndStart := func() []Args {
			sendRequest(c, "POST", "/nodes/pve1/"+kind, params)
			creation := latestChange(c)
			c.OK("guest_power", Args{"guests": 100, "action": "start"})
			return []Args{creation, latestChange(c)}
		}
		first := createAndStart()
		sim.RemoveGuest(100)
		c.Fails("change_undo", first[0], "no longer exists")
		second := createAndStart()
		for _, change := range first {
			c.Fails("change_undo", change, "another guest")
		}
		wantStatus(t, sim, 100, "running")
		if c.OK("change_undo", second[0]); sim.HasVM(100) {
			t.Errorf("the %s guest still exists", kind)
		}
	}
}

func TestUndoAClone(t *testing.T) {
	sim := threeNodes(t, pvesim.VM{ID: 100, Template: true, Storage: "shared"})
	c := mcptest.Dial(t, sim, approving)
	sendRequest(c, "POST", "/nodes/pve1/qemu/100/clone", Args{"newid": 101, "target": "pve2"})
	change := latestChange(c)
	mcptest.Dial(t, sim, approving).Fails("change_undo", change, "no change") // another server's history
	c.Another(mcptest.Setup{Answer: mcptest.Decline}).Fails("change_undo", change, "not approved")
	c.OK("change_undo", change)
	mcptest.Contains(t, c.Asked()[len(c.Asked())-1], "destructive", "Lost for good")
	if !sim.HasVM(100) || sim.HasVM(101) {
		t.Errorf("template exists = %t, clone exists = %t", sim.HasVM(100), sim.HasVM(101))
	}
}

func TestUndoPower(t *testing.T) {
	sim := threeNodes(t, pvesim.VM{ID: 100}, pvesim.VM{ID: 101, Running: true}, pvesim.Container{ID: 102, Running: true}, pvesim.VM{ID: 103, Running: true, HA: true})
	c := mcptest.Dial(t, sim, approving)
	for _, args := range []Args{{"guests": "100,101", "action": "start"}, {"guests": "101,102,103", "action": "stop"}, {"guests": 101, "action": "suspend"}} {
		c.OK("guest_power", args)
		undoLatest(c)
		for vmid, want := range map[int]string{100: "stopped", 101: "running", 102: "running", 103: "running"} {
			wantStatus(t, sim, vmid, want)
		}
	}
	sim.FailNextTask("qmdestroy", "storage is busy")
	c.Fails("guest_delete", Args{"guest": 101})
	undoLatest(c, "part of")
	wantStatus(t, sim, 101, "running")
}

func TestUndoAPut(t *testing.T) {
	c := mcptest.Dial(t, mcptest.Sim(t, pvesim.Demo()), approving)
	for _, tc := range []struct {
		path   string
		params Args
	}{
		{"/cluster/options", Args{"keyboard": "de", "email_from": "pve@example.com", "migration": "insecure"}},
		{"/cluster/backup/nightly", Args{"enabled": false, "delete": "comment", "prune-backups": "keep-last=2"}},
		{"/cluster/ha/rules/prefer-pve1", Args{"type": "node-affinity", "comment": "x"}},
		{"/cluster/ha/resources/vm:105", Args{"max_restart": 3}},
		{"/nodes/pve1/dns", Args{"search": "other.example.com", "dns1": "192.0.2.8", "dns2": "192.0.2.9"}},
		{"/nodes/pve1/network/vmbr0", Args{"type": "bridge", "comments": "uplink"}},
		{"/nodes/pve1/qemu/100/firewall/options", Args{"enable": false, "dhcp": true}},
		{"/storage/backups", Args{"content": "backup,iso", "disable": true}},
		{"/access/users/root@pam", Args{"comment": "[1]"}},
		{"/pools/lab", Args{"comment": "playground"}},
	} {
		read := Args{"path": tc.path}
		before := undoComparable(c.OK("api_read", read))
		sendRequest(c, "PUT", tc.path, tc.params)
		if maps.Equal(before, undoComparable(c.OK("api_read", read))) {
			t.Fatalf("%s did not change", tc.path)
		}
		change := latestChange(c)
		c.OK("change_undo", change, "!part of")
		if after := undoComparable(c.OK("api_read", read)); !maps.Equal(before, after) {
			t.Errorf("%s is %v, want %v", tc.path, after, before)
		}
		c.Fails("change_undo", change, "has changed since")
	}
}

func undoComparable(object string) reader.Values {
	values := reader.ValuesOf([]byte(reader.ValuesOf([]byte(object))["data"]))
	maps.DeleteFunc(values, func(key, value string) bool { return key == "digest" || key == "members" || value == "" })
	return values
}

func TestUndoNeverWritesAMask(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.VM{ID: 100, Config: guestConfig{"cipassword": "first-secret"}})
	c := mcptest.Dial(t, sim, approving)
	sendRequest(c, "PUT", "/nodes/pve1/qemu/100/config", Args{"cipassword": "second-secret", "cores": 8})
	changed, _ := sim.Guest(100)
	undoLatest(c, "Cannot be undone: cipassword", "!-secret")
	if g, _ := sim.Guest(100); g.Config["cipassword"] != changed.Config["cipassword"] || g.Config["cores"] != "2" {
		t.Errorf("config = %v", g.Config)
	}
}

func TestUndoSaysWhatHasNoReverse(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.VM{ID: 100, Running: true, Snapshots: []pvesim.Snapshot{{Name: "old"}}})
	c := mcptest.Dial(t, sim, approving)
	for _, tc := range []struct {
		method, path string
		params       Args
		want         string
	}{
		{"PUT", "/resize", Args{"disk": "scsi0", "size": "+1G"}, "cannot shrink"},
		{"POST", "/agent/exec", Args{"command": []string{"uptime"}}, "a command has run"},
		{"POST", "/status/reboot", nil, "restarted"},
		{"POST", "/snapshot/old/rollback", nil, "the rollback"},
		{"DELETE", "/snapshot/old", nil, "the deletion"},
		{"DELETE", "", nil, "backup_restore"},
	} {
		sendRequest(c, tc.method, "/nodes/pve1/qemu/100"+tc.path, tc.params)
		c.Fails("change_undo", latestChange(c), "cannot be undone", tc.want)
	}
}

func TestUndoWaitsForAChangeAndDoubtsAnAbandonedOne(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.VM{ID: 100})
	c := mcptest.Dial(t, sim, mcptest.Setup{Hooks: config.Hooks{Patience: 10 * time.Millisecond}})
	sim.HoldTasks()
	c.OK("guest_power", Args{"guests": 100, "action": "start"}, "Still running")
	change := latestChange(c)
	c.Fails("change_undo", change, "still running")
	for len(mcptest.Writes(sim)) == 0 {
		time.Sleep(time.Millisecond)
	}
	other := mcptest.Dial(t, sim, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_STATE_DIR": c.StateDir}})
	other.Fails("change_undo", change, "still running")
	c.Server.Close()
	other.Fails("change_undo", change, "in doubt")
}

func TestUndoTheCoreTools(t *testing.T) {
	sim := threeNodes(t, pvesim.VM{ID: 9000, Name: "base", Template: true, Config: guestConfig{"ide2": "local-lvm:cloudinit"}}, pvesim.VM{ID: 100, Running: true})
	c := mcptest.Dial(t, sim, approving)
	volumes := len(sim.Volumes())
	c.OK("guest_create", Args{"name": "web", "from": "base", "node": "pve2", "cores": 4, "disk": "64G", "start": true})
	undoLatest(c, "Done", "!part of")
	if len(sim.Volumes()) != volumes || sim.HasVM(101) || !sim.HasVM(9000) {
		t.Errorf("volumes = %v", sim.Volumes())
	}

	c.OK("guest_update", Args{"guest": 100, "set": Args{"tags": "x", "scsi1": "local-lvm:4"}, "resize": Args{"scsi0": "+8G"}})
	undoLatest(c, "cannot shrink", "only detached")
	if g, _ := sim.Guest(100); g.Config["tags"] != "" || g.Config["scsi1"] != "" || !strings.Contains(g.Config["scsi0"], "size=40G") {
		t.Errorf("config = %v", g.Config)
	}
}
