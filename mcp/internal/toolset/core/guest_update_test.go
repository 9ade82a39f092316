package core_test

import (
	"regexp"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

func TestUpdateTakesObviousSpellings(t *testing.T) {
	for _, release := range []string{"8.4", "9.2"} {
		sim := mcptest.Sim(t, pvesim.Release(release), pvesim.VM{ID: 100, Tags: []string{"old"}}, pvesim.Container{ID: 101, Tags: []string{"old"}})
		c := mcptest.Dial(t, sim, mcptest.Setup{})
		for _, vmid := range []int{100, 101} {
			args := Args{"guest": vmid, "set": Args{"memory": "8G", "cores": "4", "onboot": true, "name": "renamed", "notes": "why"}, "unset": []string{"tags"}}
			c.OK("guest_update", args, "→ 8192", "onboot: (unset) → 1", "tags: old → (unset)", "!pending", "!digest")
			wantConfig(t, sim, vmid, "memory=8192", "cores=4", "onboot=1", "description=why", "tags=!old")
			if g, _ := sim.Guest(vmid); g.Name != "renamed" {
				t.Errorf("guest %d is named %s", vmid, g.Name)
			}
			c.OK("guest_update", Args{"guest": vmid, "set": Args{"memory": 8192, "tags": nil}}, "Nothing to do")
		}
		c.Another(approving).OK("guest_update", Args{"guest": 100, "set": Args{"ssh_keys": []string{createKey}, "tags": []string{"a", "b"}, "agent": false, "balloon": 0}})
		wantConfig(t, sim, 100, "sshkeys=ssh-rsa%20AAAAB3Nza%2BC1", "tags=a;b", "agent=0", "balloon=0")
	}
}

func TestUpdateKeepsTheRestOfADevice(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.VM{ID: 100}, pvesim.Container{ID: 101})
	c := mcptest.Dial(t, sim, mcptest.Setup{})
	macOf := func(vmid int) string {
		g, _ := sim.Guest(vmid)
		return "net0=" + regexp.MustCompile(`(\w\w:){5}\w\w`).FindAllString(g.Config["net0"], 1)[0]
	}
	vmMAC, containerMAC := macOf(100), macOf(101)
	for _, tc := range []struct {
		vmid int
		set  Args
		want []string
	}{
		{100, Args{"net0": Args{"vlan": 20, "firewall": true}}, []string{vmMAC, "net0=tag=20", "net0=firewall=1", "net0=bridge=vmbr0"}},
		{100, Args{"net0": Args{"model": "e1000", "tag": nil}}, []string{vmMAC, "net0=e1000", "net0=!tag", "net0=firewall=1"}},
		{100, Args{"net0": "tag=30"}, []string{vmMAC, "net0=tag=30", "net0=e1000"}},
		{100, Args{"net0": "virtio,bridge=vmbr0"}, []string{vmMAC, "net0=virtio", "net0=!tag"}},
		{100, Args{"net1": Args{"bridge": "vmbr0"}}, []string{"net1=virtio"}},
		{100, Args{"scsi0": Args{"ssd": true}, "scsi1": "local-lvm:4"}, []string{"scsi0=vm-100-disk-0", "scsi0=ssd=1", "scsi0=size=32G", "scsi1=size=4G"}},
		{101, Args{"net0": Args{"ip": "192.0.2.5/24", "gateway": "192.0.2.1"}}, []string{containerMAC, "net0=gw=192.0.2.1", "net0=name=eth0"}},
		{101, Args{"net0": "name=eth0,bridge=vmbr0,ip=dhcp"}, []string{containerMAC, "net0=!gw"}},
	} {
		c.OK("guest_update", Args{"guest": tc.vmid, "set": tc.set})
		wantConfig(t, sim, tc.vmid, tc.want...)
	}
}

func TestUpdateSaysWhatWaitsAndGrowsDisks(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.VM{ID: 100, Running: true}, pvesim.Container{ID: 101, Running: true})
	c := mcptest.Dial(t, sim, mcptest.Setup{})
	c.OK("guest_update", Args{"guest": 100, "set": Args{"cores": 4, "onboot": 1}, "resize": Args{"scsi0": "+8G"}},
		"cores: 2 → 4 (pending)", "→ 1\n", "does not apply them: cores.", "size=40G", "cannot shrink again")
	wantConfig(t, sim, 100, "cores=2", "onboot=1", "scsi0=size=40G")
	c.OK("guest_update", Args{"guest": 101, "resize": Args{"rootfs": 10}}, "size=10G", "!inside the VM")
	c.OK("guest_update", Args{"guest": 101, "resize": Args{"rootfs": "10G"}}, "Nothing to do")
}

func TestUpdateRefusesBeforeItChangesAnything(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.VM{ID: 100}, pvesim.VM{ID: 101, Lock: "backup"})
	c := mcptest.Dial(t, sim, mcptest.Setup{})
	for want, args := range map[string]Args{
		"give set, unset, resize": {},
		"Did you mean memory":     {"set": Args{"memroy": 1024}},
		"no config key":           {"set": Args{"force": true}},
		"must be a whole number":  {"set": Args{"cores": "many"}},
		"has no key":              {"set": Args{"net0": Args{"brigde": "vmbr1"}}},
		"use resize":              {"set": Args{"scsi0": Args{"size": "64G"}}},
		"cannot shrink":           {"set": Args{"cores": 8}, "resize": Args{"scsi0": "10G"}},
		"It has: scsi0":           {"resize": Args{"scsi1": "+1G"}},
		"both set and unset":      {"set": Args{"cores": 8}, "unset": "cores"},
		"ALLOW_CONFIG_KEYS":       {"set": Args{"args": "-S"}},
		"detaches the disk":       {"unset": "scsi0"},
	} {
		args["guest"] = 100
		answer, _ := c.Call("guest_update", args)
		mcptest.Contains(t, answer, want)
	}
	c.Fails("guest_update", Args{"guest": 101, "set": Args{"cores": 8}}, "locked (backup)")
	if writes := mcptest.Writes(sim); len(writes) > 0 {
		t.Errorf("sent %v", writes)
	}
}
