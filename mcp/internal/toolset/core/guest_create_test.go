package core_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

const createKey = "ssh-rsa AAAAB3Nza+C1/yc2E== cardno:00 000 000"

var createImages = []pvesim.Option{
	pvesim.Storage{Name: "local", Content: []string{"iso", "vztmpl", "backup", "import"}},
	pvesim.File{Volume: "local:import/debian-13-genericcloud-amd64.qcow2", Size: 3 << 30},
	pvesim.File{Volume: "local:vztmpl/debian-13-standard_13.1-2_amd64.tar.zst"},
	pvesim.File{Volume: "local:iso/debian-13.1.0-amd64-netinst.iso"},
	pvesim.File{Volume: "local:iso/Win11_24H2_English_x64.iso"},
	pvesim.File{Volume: "local:iso/noble-server-cloudimg-amd64.img"},
}

// wantConfig takes key=part for a value that holds the part, and key=!part for one that does not.
func wantConfig(t *testing.T, sim *pvesim.Sim, vmid int, wants ...string) {
	t.Helper()
	g, _ := sim.Guest(vmid)
	for _, want := range wants {
		key, part, _ := strings.Cut(want, "=")
		if part, unwanted := strings.CutPrefix(part, "!"); strings.Contains(g.Config[key], part) == unwanted {
			t.Errorf("guest %d has %s: %q, want %s", vmid, key, g.Config[key], want)
		}
	}
}

func TestCreateFromEverySource(t *testing.T) {
	for name, tc := range map[string]struct {
		args         Args
		says, config []string
	}{
		"VM template": {
			Args{"from": "base", "cores": 4, "memory": "8G", "disk": "50G", "user": "ops", "ssh_keys": []string{createKey, "ssh-ed25519 AAAAC3 a,b"}},
			[]string{"running at 198.51.100.", "4 cores, 8G memory, 50G disk on local-lvm, user ops", "no cloud-init drive, so one was added"},
			[]string{"cores=4", "sockets=1", "memory=8192", "scsi0=size=50G", "ide2=cloudinit", "ipconfig0=ip=dhcp", "tags=debian", "tags=!template",
				"sshkeys=ssh-rsa%20AAAAB3Nza%2BC1%2Fyc2E%3D%3D%20cardno%3A00%20000%20000%0Assh-ed25519%20AAAAC3%20a%2Cb"},
		},
		"fixed address": {
			Args{"from": 9000, "ip": "192.0.2.50/24", "gateway": "192.0.2.254", "vlan": 20, "disk": 4, "tags": []string{"a", "b"}},
			[]string{"fixed address 192.0.2.50", "disks cannot shrink"},
			[]string{"ipconfig0=ip=192.0.2.50/24", "ipconfig0=gw=192.0.2.254", "net0=tag=20", "scsi0=size=32G", "tags=a;b"},
		},
		"container template": {
			Args{"from": "ct-base", "memory": 1024, "disk": "12G"},
			[]string{"Created container 100 (new)", "running at 198.51.100.", "not the template's fixed address"},
			[]string{"memory=1024", "rootfs=size=12G", "net0=ip=dhcp", "net0=!gw="},
		},
		"cloud image": {
			Args{"from": "genericcloud", "ssh_keys": createKey, "pool": "lab"},
			[]string{"from the cloud image", "running at 198.51.100."},
			[]string{"scsi0=size=32G", "ide2=cloudinit", "boot=order=scsi0", "agent=1"},
		},
		"OS template": {
			Args{"from": "debian standard", "disk": "1G", "ssh_keys": createKey},
			[]string{"running at 198.51.100."},
			[]string{"unprivileged=1", "rootfs=size=1G", "hostname=new"},
		},
		"ISO": {
			Args{"from": "local:iso/debian-13.1.0-amd64-netinst.iso", "disk": 10},
			[]string{"boots the installer"},
			[]string{"scsi0=size=10G", "ide2=netinst.iso", "boot=scsi0;ide2"},
		},
		"Windows ISO": {Args{"from": "win11"}, nil, []string{"ostype=win11", "sata0=size=64G", "tpmstate0=v2.0", "bios=ovmf", "net0=e1000"}},
	} {
		for _, release := range []string{"8.4", "9.2"} {
			t.Run(name+" on "+release, func(t *testing.T) {
				sim := mcptest.Sim(t, append(slices.Clone(createImages), pvesim.Release(release),
					pvesim.VM{ID: 9000, Name: "base", Template: true, Pool: "lab", Tags: []string{"template", "debian"}, Config: map[string]string{"sockets": "2"}},
					pvesim.Container{ID: 9001, Name: "ct-base", Template: true, Config: map[string]string{"net0": "name=eth0,bridge=vmbr0,ip=192.0.2.9/24,gw=192.0.2.1"}},
				)...)
				c := mcptest.Dial(t, sim, mcptest.Setup{}) // it cannot approve
				tc.args["name"] = "new"
				c.OK("guest_create", tc.args, tc.says...)
				wantStatus(t, sim, 100, "running")
				wantConfig(t, sim, 100, tc.config...)

				sent := len(mcptest.Writes(sim))
				c.OK("guest_create", tc.args, "Nothing was created", "100 (new) already exists", "It is running")
				if len(mcptest.Writes(sim)) != sent {
					t.Error("the repeated call wrote")
				}
			})
		}
	}
}

func TestCreateRefusesBeforeItChangesAnything(t *testing.T) {
	sim := mcptest.Sim(t, append(slices.Clone(createImages),
		pvesim.VM{ID: 100}, pvesim.VM{ID: 9000, Name: "base", Template: true}, pvesim.Container{ID: 9001, Name: "ct-base", Template: true})...)
	c := mcptest.Dial(t, sim, approving)
	for want, args := range map[string]Args{
		"fits 3 sources":          {"from": "debian"},
		"no template or image":    {"from": "fedora"},
		"is not a template":       {"from": 100},
		"stored as an ISO":        {"from": "noble"},
		"its installer asks":      {"from": "netinst", "user": "ops"},
		"cannot give keys":        {"from": "ct-base", "ssh_keys": createKey},
		"must be public keys":     {"ssh_keys": "~/.ssh/id_ed25519.pub"},
		"prefix length":           {"ip": "192.0.2.5"},
		"needs a fixed ip":        {"gateway": "192.0.2.1"},
		"write 8G":                {"memory": 8},
		"must be a host name":     {"name": "my_vm"},
		"a name of its own":       {"name": "base"},
		"vmid 100 already exists": {"vmid": 100},
		"these are: local-lvm":    {"storage": "local"},
		"one of: vmbr0":           {"bridge": "vmbr9"},
		"the nodes are: pve1":     {"node": "pve9"},
	} {
		call := Args{"name": "new", "from": "base"}
		maps.Copy(call, args)
		mcptest.Contains(t, strings.ToLower(c.Fails("guest_create", call)), strings.ToLower(want))
	}
	c.OK("guest_create", Args{"name": "new", "from": "base", "dry_run": true}, "without approval", "newid=101")
	if writes := mcptest.Writes(sim); len(writes) > 0 {
		t.Errorf("sent %v", writes)
	}
}

func TestCreatePlacesTheClone(t *testing.T) {
	sim := mcptest.Sim(t,
		pvesim.Node{Name: "pve1", Memory: 16 << 30}, pvesim.Node{Name: "pve2", Memory: 64 << 30}, pvesim.Node{Name: "pve3", Memory: 128 << 30},
		pvesim.VM{ID: 9000, Name: "on-local", Template: true}, pvesim.VM{ID: 9001, Name: "on-shared", Template: true, Storage: "shared"},
		pvesim.Container{ID: 9002, Name: "ct", Template: true},
	)
	sim.SetNodeOnline("pve3", false)
	c := mcptest.Dial(t, sim, approving)
	for i, tc := range []struct {
		args       Args
		node, disk string
		asks       bool
	}{
		{Args{"from": "on-local"}, "pve1", "scsi0=local-lvm:", false},
		{Args{"from": "on-shared"}, "pve2", "scsi0=shared:", false},
		{Args{"from": "on-shared", "linked": true}, "pve2", "scsi0=shared:9001/base-9001-disk-0", false},
		{Args{"from": "on-shared", "storage": "local-lvm"}, "pve1", "scsi0=local-lvm:", false},
		{Args{"from": "on-local", "node": "pve2", "user": "ops", "disk": "40G"}, "pve2", "scsi0=size=40G", true},
		{Args{"from": "ct", "node": "pve2"}, "pve2", "rootfs=local-lvm:", true},
	} {
		asked := len(c.Asked())
		tc.args["name"] = fmt.Sprint("new-", i)
		c.OK("guest_create", tc.args, "on "+tc.node)
		wantConfig(t, sim, 100+i, tc.disk)
		if g, _ := sim.Guest(100 + i); g.Node != tc.node || g.Status != "running" || len(c.Asked()) > asked != tc.asks {
			t.Errorf("%+v: %s on %s after %d questions", tc, g.Status, g.Node, len(c.Asked())-asked)
		}
	}
	c.Fails("guest_create", Args{"name": "x", "from": "on-shared", "node": "pve3"}, "pve3 is offline")
}

func TestCreatesAtOnceNeitherCollideNorMakeTwins(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.StatsLag(time.Hour), pvesim.VM{ID: 9000, Name: "base", Template: true}, pvesim.Container{ID: 9001, Name: "ct", Template: true})
	one, other := mcptest.Dial(t, sim, mcptest.Setup{}), mcptest.Dial(t, sim, mcptest.Setup{})
	var calls sync.WaitGroup
	create := func(c *mcptest.Client, name, from string) {
		calls.Go(func() {
			if answer, failed := c.Call("guest_create", Args{"name": name, "from": from}); failed {
				t.Error(answer)
			}
		})
	}
	want := []string{"ct-0", "ct-1", "ct-2", "other-0", "other-1", "other-2", "vm-0", "vm-1", "vm-2"}
	for i := range 3 {
		create(one, fmt.Sprint("vm-", i), "base")
		create(one, fmt.Sprint("vm-", i), "base")
		create(one, fmt.Sprint("ct-", i), "ct")
		create(other, fmt.Sprint("other-", i), "base")
	}
	calls.Wait()
	var names []string
	for vmid := 100; vmid < 200; vmid++ {
		if g, ok := sim.Guest(vmid); ok {
			names = append(names, g.Name)
		}
	}
	if slices.Sort(names); !slices.Equal(names, want) {
		t.Errorf("made %v", names)
	}
}

func TestCreateOutlastsItsCallWithoutATwin(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.VM{ID: 9000, Name: "base", Template: true})
	c := mcptest.Dial(t, sim, mcptest.Setup{Hooks: config.Hooks{Patience: time.Second}})
	sim.HoldTasks()
	args := Args{"name": "new", "from": "base", "cores": 4}
	c.OK("guest_create", args, "Still running")
	c.OK("guest_create", args, "still working on VM 100 (new)")
	if writes := mcptest.Writes(sim); len(writes) != 1 {
		t.Errorf("sent %v", writes)
	}
}

func TestCreateSucceedsWithoutAnAddress(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.VM{ID: 9000, Name: "base", Template: true, Config: map[string]string{"agent": ""}},
		pvesim.VM{ID: 9001, Name: "unplugged", Template: true, Config: map[string]string{"net0": ""}})
	c := mcptest.Dial(t, sim, mcptest.Setup{Hooks: config.Hooks{Patience: 3 * time.Second}})
	c.OK("guest_create", Args{"name": "a", "from": "base"}, "no guest agent")
	c.OK("guest_create", Args{"name": "b", "from": "unplugged"}, "no address yet")
	c.OK("guest_create", Args{"name": "c", "from": "base", "start": false}, "It is stopped")
	wantStatus(t, sim, 101, "running")
	wantStatus(t, sim, 102, "stopped")
}
