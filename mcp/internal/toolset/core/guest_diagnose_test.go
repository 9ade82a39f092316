package core_test

import (
	"testing"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

func TestWhyIsWeb01Slow(t *testing.T) {
	for release, pressure := range map[string]string{"8.4": "unavailable before", "9.2": "waiting): CPU"} {
		token, auditor := as("PVEAuditor")
		c := mcptest.Dial(t, mcptest.Sim(t, pvesim.Demo(), pvesim.Release(release), token), auditor)
		answer := c.OK("guest_diagnose", Args{"guest": "web-01"}, "1. It is short of CPU", "Busiest neighbours: ci-runner-01", pressure)
		if len(answer) > 1500 {
			t.Errorf("%d bytes:\n%s", len(answer), answer)
		}
	}
}

func TestDiagnoseARunningGuest(t *testing.T) {
	type (
		vm      = pvesim.VM
		load    = pvesim.Load
		config  = map[string]string
		options = []pvesim.Option
	)
	const fine = "Verdict: nothing is wrong"
	for name, tc := range map[string]struct {
		guest     vm
		container bool
		around    options
		want      []string
	}{
		"healthy":          {want: []string{fine, "!Not checked", "!1."}},
		"cache":            {guest: vm{Load: load{Memory: 0.97}}, want: []string{fine, "counts its cache"}},
		"swapping":         {guest: vm{Load: load{Memory: 0.97}, Pressure: pvesim.Pressure{Memory: 30}}, want: []string{"has been swapping", "waits for memory"}},
		"windows":          {guest: vm{Load: load{Memory: 0.97}, Windows: true, Config: config{"ostype": "win11"}}, want: []string{"short of memory"}},
		"no balloon":       {guest: vm{Load: load{Memory: 0.97}, Config: config{"ostype": "win11", "balloon": "0"}}, want: []string{fine, "as the host sees it"}},
		"ballooned":        {guest: vm{Load: load{Memory: 0.95}, Balloon: 1 << 30}, want: []string{"cut its memory from 2G to 1G"}},
		"idle balloon":     {guest: vm{Balloon: 1 << 30}, want: []string{fine, "ballooned down to 1G"}},
		"container memory": {guest: vm{Load: load{Memory: 0.97}}, container: true, want: []string{"short of memory", "swap"}},
		"cpulimit":         {guest: vm{Load: load{CPU: 0.5}, Config: config{"cpulimit": "1"}}, want: []string{"cpulimit of 1 holds it back"}},
		"idle cpulimit":    {guest: vm{Load: load{CPU: 0.1}, Config: config{"cpulimit": "1"}}, want: []string{fine, "cpulimit 1"}},
		"io":               {guest: vm{Pressure: pvesim.Pressure{IO: 40}}, container: true, want: []string{"waits for disk"}},
		"full disk":        {guest: vm{Load: load{Disk: 0.99, CPU: 0.99}}, want: []string{"1. Its file system / is full", "2. It is short of CPU"}},
		"full rootfs":      {guest: vm{Load: load{Disk: 0.94}}, container: true, want: []string{"/ is nearly full"}},
		"silent agent":     {guest: vm{AgentDown: true}, want: []string{"Not checked: file systems", "File systems: unknown", "!0B/32G"}},
		"unplugged":        {guest: vm{Config: config{"net0": "virtio,bridge=vmbr0,link_down=1"}}, want: []string{"no network"}},
		"throttled":        {guest: vm{Load: load{CPU: 0.5}, Config: config{"scsi0": "local-lvm:8,mbps_wr=0.125"}}, want: []string{"limit scsi0 mbps_wr=0.125 holds it back"}},
		"old lock":         {guest: vm{Lock: "backup"}, want: []string{"although no task", "qm unlock 100"}},
		"full storage": {
			guest: vm{Storage: "small", Load: load{Disk: 0.8}}, around: options{pvesim.Storage{Name: "small", Size: 26 << 30}},
			want: []string{"Its storage small is"},
		},
		"busy host": {
			around: options{
				pvesim.Node{Name: "pve1", Load: load{CPU: 0.97, Memory: 0.98}}, pvesim.Node{Name: "pve2"},
				vm{ID: 101, Name: "idle", Running: true}, vm{ID: 102, Name: "hog", Running: true, Load: load{CPU: 1}},
			},
			want: []string{"pve1 is overloaded", "pve2 is at", "pve1 is short of memory", "Busiest neighbours: hog 2.0 CPUs, idle"},
		},
		"failures": {
			around: options{
				pvesim.PastTask{Type: "qmstart", VMID: 100, Age: 3 * time.Hour, Error: "made good"}, pvesim.PastTask{Type: "qmstart", VMID: 100, Age: 2 * time.Hour},
				pvesim.PastTask{Type: "vzdump", Age: time.Hour, Error: "job errors", Log: []string{"ERROR: Backup of VM 100 failed - broken pipe"}},
			},
			want: []string{"A recent task failed", "backup job: broken pipe", "!made good", "start 2h ago by root@pam"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			tc.guest.ID, tc.guest.Running = 100, true
			var guest pvesim.Option = tc.guest
			if tc.container {
				guest = pvesim.Container(tc.guest)
			}
			mcptest.Dial(t, mcptest.Sim(t, append(tc.around, guest)...), mcptest.Setup{}).OK("guest_diagnose", Args{"guest": 100}, tc.want...)
		})
	}
}

func TestDiagnoseAGuestThatIsDown(t *testing.T) {
	sim := threeNodes(t,
		pvesim.VM{ID: 100}, pvesim.PastTask{Type: "qmshutdown", VMID: 100, Age: 72 * time.Hour},
		pvesim.VM{ID: 101}, pvesim.PastTask{Type: "qmstart", VMID: 101, Age: time.Hour, Error: "QEMU exited with code 1", Log: []string{"kvm: bad device"}},
		pvesim.Container{ID: 102}, pvesim.PastTask{Type: "vzstart", VMID: 102, Age: time.Hour},
		pvesim.VM{ID: 103, Node: "pve3", Running: true}, pvesim.VM{ID: 104, Node: "pve3", Running: true, HA: true},
		pvesim.VM{ID: 105, Running: true}, pvesim.VM{ID: 106, Template: true}, pvesim.VM{ID: 107, Config: map[string]string{"memory": "999999"}},
	)
	c := mcptest.Dial(t, sim, approving)
	c.OK("guest_power", Args{"guests": 105, "action": "suspend"})
	c.OK("guest_diagnose", Args{"guest": 100}, "is stopped", "on purpose: shutdown by root@pam 3d ago", "!quorum")
	c.OK("guest_diagnose", Args{"guest": 101}, "last start failed", "kvm: bad device")
	c.OK("guest_diagnose", Args{"guest": 102}, "No task stopped it")
	c.OK("guest_diagnose", Args{"guest": 105}, "It was paused", "- Change ")
	c.OK("guest_diagnose", Args{"guest": 106}, "is a template")
	c.OK("guest_diagnose", Args{"guest": 107}, "A start may fail", "!- Change ")
	sim.SetNodeOnline("pve3", false)
	c.OK("guest_diagnose", Args{"guest": 103}, "pve3 is offline", "HA does not manage it")
	c.OK("guest_diagnose", Args{"guest": 104}, "HA restarts it")
	sim.SetNodeOnline("pve2", false)
	c.OK("guest_diagnose", Args{"guest": 100}, "no quorum")
	c.Fails("guest_diagnose", Args{"guest": 100, "timeframe": "soon"}, "hour, day, week")
}
