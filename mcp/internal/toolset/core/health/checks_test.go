package health_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/health"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

type (
	Node      = pvesim.Node
	VM        = pvesim.VM
	Container = pvesim.Container
	Storage   = pvesim.Storage
	Backup    = pvesim.Backup
	Load      = pvesim.Load
)

var (
	vm         = VM{ID: 100, Running: true}
	haVM       = VM{ID: 100, Running: true, HA: true}
	pve3Down   = Node{Name: "pve3", Offline: true}
	rbd        = Storage{Name: "pool", Type: "rbd"}
	pbs        = Storage{Name: "pbs", Type: "pbs"}
	zfs        = Storage{Name: "tank", Type: "zfspool"}
	replicated = VM{ID: 100, Running: true, HA: true, Storage: "tank", ReplicatedTo: []string{"pve2"}}
	iso        = pvesim.File{Volume: "local:iso/a.iso"}

	enterpriseOff = send("POST /nodes/pve1/apt/repositories", "path=/etc/apt/sources.list.d/pve-enterprise.sources", "index=0", "enabled=0")
	freeOn        = send("PUT /nodes/pve1/apt/repositories", "handle=no-subscription")
)

func vmWith(pairs ...string) VM       { return VM{ID: 100, Running: true, Config: config(pairs...)} }
func stopped(services ...string) Node { return Node{StoppedServices: services} }
func pool(p pvesim.ZFSPool) Node      { p.Name = "tank"; return Node{ZFSPools: []pvesim.ZFSPool{p}} }
func sda(d pvesim.Disk) Node          { d.Name = "sda"; return Node{Disks: []pvesim.Disk{d}} }
func ceph(code string) scene          { return scene{rbd, pvesim.CephCheck{Code: code, Message: "said Ceph"}} }
func token(params ...string) step     { return send("POST /access/users/root@pam/token/ci", params...) }

func failed(taskType string, age time.Duration) scene {
	return scene{pvesim.PastTask{Type: taskType, Age: age, Error: "it broke"}}
}

func snapshots(count int, age time.Duration) scene {
	guest := vm
	for i := range count {
		guest.Snapshots = append(guest.Snapshots, pvesim.Snapshot{Name: fmt.Sprint("snap", i), Age: age})
	}
	return scene{guest}
}

func withMAC(id int, mac string) VM {
	return VM{ID: id, Config: config("net0", "virtio="+mac+",bridge=vmbr0")}
}

// cases give each check a scene where it fires, its evidence there, and a near miss.
var cases = map[string]struct {
	fires    scene
	evidence string
	silent   scene
}{
	"quorum-lost":          {scene{Node{Name: "pve2", Offline: true}, pve3Down}, "1 of 3", scene{pve3Down}},
	"node-offline":         {scene{pve3Down}, "pve3", scene{}},
	"quorum-at-risk":       {scene{pve3Down}, "2 of 3", scene{nodes(5), pve3Down}},
	"quorum-two-nodes":     {scene{nodes(2)}, "no QDevice", scene{nodes(2), pvesim.QDevice{}}},
	"quorum-even-votes":    {scene{nodes(4)}, "4 votes", scene{nodes(4), pvesim.QDevice{}}},
	"qdevice-disconnected": {scene{nodes(2), pvesim.QDevice{Disconnected: true}}, "Connect failed", scene{nodes(2), pvesim.QDevice{}}},

	"node-service-down":         {scene{stopped("pvescheduler")}, "pve1 (pvescheduler)", scene{nodes(1), stopped("corosync", "pve-ha-lrm", "postfix")}},
	"node-cpu-high":             {scene{Node{Load: Load{CPU: 0.95}}}, "95% of 16", scene{Node{Load: Load{CPU: 0.85}}}},
	"node-memory-high":          {scene{Node{Load: Load{Memory: 0.97}}}, "97% of 64G", scene{Node{Load: Load{Memory: 0.9}}}},
	"node-io-wait":              {scene{Node{Pressure: pvesim.Pressure{IO: 60}}}, "pve1 (", scene{Node{Pressure: pvesim.Pressure{IO: 20}}}},
	"node-root-full":            {scene{Node{Load: Load{Disk: 0.93}}}, "93%", scene{Node{Load: Load{Disk: 0.85}}}},
	"node-memory-overcommitted": {scene{vmWith("memory", "81920")}, "80G of 64G", scene{VM{ID: 100, Config: config("memory", "81920")}}},
	"tasks-failed":              {failed("qmstart", time.Hour), "pve1 (qmstart)", append(failed("qmstart", 2*day), failed("vncproxy", time.Hour)...)},
	"certificate-expired":       {scene{Node{CertificateLeft: -3 * day}}, "pve-ssl.pem 3d ago", scene{Node{CertificateLeft: day}}},
	"certificate-expiring":      {scene{Node{CertificateLeft: 5*day + time.Hour}}, "in 5d", scene{Node{CertificateLeft: 20 * day}}},
	"clock-skew": {
		scene{Node{ClockSkew: -time.Hour}}, "m behind pve",
		scene{nodes(2), Node{ClockSkew: time.Hour}, Node{Name: "pve2", ClockSkew: time.Hour + time.Second}},
	},
	"clock-unsynchronised": {scene{stopped("chrony")}, "pve1 (chrony)", scene{stopped("cron")}},
	"clock-zones-differ":   {scene{send("PUT /nodes/pve2/time", "timezone=Asia/Tokyo")}, "Asia/Tokyo (pve2), UTC (pve1, pve3)", scene{}},

	"version-major-mixed":    {scene{Node{Name: "pve2", Version: "8.4.1"}}, "8 (pve2)", scene{Node{Name: "pve2", Version: "9.0.3"}}},
	"version-mixed":          {scene{Node{Name: "pve2", Version: "9.0.3"}}, "9.0.3 (pve2)", scene{Node{Name: "pve2", Version: "8.4.1"}}},
	"version-old":            {scene{pvesim.Release("8.4")}, "pve1 (8.4", scene{Node{Name: "pve2", Version: "10.0.1"}}},
	"updates-pending":        {scene{Node{Updates: []string{"bash", "pve-manager"}}}, "pve1 (pve-manager, bash)", scene{}},
	"updates-refresh-failed": {failed("aptupdate", 2*day), "it broke", append(failed("aptupdate", 2*time.Hour), pvesim.PastTask{Type: "aptupdate", Age: time.Hour})},
	"reboot-pending":         {scene{Node{NewKernel: "6.17.13-1-pve"}}, "has 6.17.13-1-pve", scene{Node{NewKernel: "6.8.12-9-pve"}}},
	"repository-missing":     {scene{enterpriseOff}, "pve1", scene{enterpriseOff, freeOn}},
	"repository-unlicensed":  {scene{nodes(1)}, "notfound", scene{nodes(1), send("PUT /nodes/pve1/subscription", "key=pve1c-0123456789")}},
	"repository-test":        {scene{send("PUT /nodes/pve1/apt/repositories", "handle=test")}, "pve1", scene{freeOn}},

	"disk-failing": {scene{sda(pvesim.Disk{Failing: true})}, "/dev/sda FAILED", scene{sda(pvesim.Disk{Wear: 99})}},
	"disk-worn":    {scene{sda(pvesim.Disk{Wear: 90})}, "10% left", scene{sda(pvesim.Disk{Wear: 10})}},
	"zfs-degraded": {scene{pool(pvesim.ZFSPool{Degraded: true})}, "tank DEGRADED", scene{pool(pvesim.ZFSPool{})}},
	"zfs-errors":   {scene{pool(pvesim.ZFSPool{Degraded: true})}, "nvme1n1 has 76", scene{pool(pvesim.ZFSPool{})}},
	"zfs-full":     {scene{pool(pvesim.ZFSPool{Used: 0.85})}, "tank 85%", scene{pool(pvesim.ZFSPool{Used: 0.75})}},

	"storage-unavailable":   {scene{Storage{Name: "nas", Type: "nfs", DownOn: []string{"pve2"}}}, "nas on pve2", scene{pve3Down, Storage{Name: "nas", Disabled: true}}},
	"storage-full":          {scene{Storage{Name: "nas", Type: "nfs", Used: 0.97}}, "nas (97% of 1T)", scene{Storage{Name: "nas", Used: 0.9}}},
	"storage-filling":       {scene{Storage{Name: "ssd", Used: 0.9}}, "ssd on pve2 (90%", scene{Storage{Name: "ssd", Used: 0.8}, Storage{Name: "nas", Used: 0.97}}},
	"storage-overcommitted": {scene{vmWith("scsi1", "local-lvm:2048")}, "local-lvm on pve1 (2T on 1T)", scene{vmWith("scsi1", "local-lvm:900")}},
	"volume-orphaned":       {scene{pvesim.OrphanedDisk{VMID: 117}}, "local-lvm:vm-117-disk-0 (32G, on pve1)", scene{vm, Container{ID: 200}, Backup{VMID: 117}}},
	"volume-unattached": {
		scene{vm, pvesim.OrphanedDisk{VMID: 100}}, "vm-100-disk-1",
		scene{zfs, replicated, VM{ID: 101, Config: config("ide2", "local-lvm:cloudinit")}, VM{ID: 102, Template: true}, Container{ID: 200}},
	},

	"ceph-error":         {scene{rbd, pvesim.CephCheck{Code: "OSD_FULL", Error: true}}, "OSD_FULL", ceph("OSD_NEARFULL")},
	"ceph-osd-down":      {scene{rbd, pve3Down}, "4 osds down", ceph("MON_DOWN")},
	"ceph-monitor-down":  {scene{rbd, pve3Down}, "1/3 mons down", ceph("OSD_DOWN")},
	"ceph-data-degraded": {ceph("PG_DEGRADED"), "said Ceph", ceph("PG_NOT_SCRUBBED")},
	"ceph-nearly-full":   {ceph("POOL_NEARFULL"), "POOL_NEARFULL", scene{rbd}},
	"ceph-warning":       {ceph("RECENT_CRASH"), "RECENT_CRASH", ceph("OSD_DOWN")},
	"ceph-few-monitors":  {scene{nodes(2), rbd}, "2 monitors", scene{rbd}},

	"ha-resource-failed": {
		scene{VM{ID: 100, HA: true}, failNext("qmstart"), send("PUT /cluster/ha/resources/vm:100", "state=started"), finish}, "vm:100 (error on pve1)", scene{haVM},
	},
	"ha-manager-silent": {scene{haVM, pve3Down}, "lrm on pve3", scene{haVM}},
	"ha-maintenance":    {scene{haVM, maintenance("enable")}, "pve2", scene{haVM, maintenance("enable"), maintenance("disable")}},
	"ha-too-few-votes":  {scene{nodes(2), haVM}, "2 votes", scene{nodes(2), haVM, pvesim.QDevice{}}},
	"ha-local-disk":     {scene{VM{ID: 100, HA: true, Storage: "local-lvm"}}, "local-lvm:vm-100", scene{zfs, replicated, VM{ID: 101, HA: true}}},
	"ha-no-headroom": {
		scene{haVM, Node{Name: "pve2", Load: Load{Memory: 1}}, Node{Name: "pve3", Load: Load{Memory: 1}}}, "pve1 (they use",
		scene{haVM, Node{Name: "pve2", Load: Load{Memory: 1}}},
	},
	"replication-failing":  {scene{zfs, replicated, pvesim.FailingReplication{VMID: 100, Error: "no space"}}, "100-0 to pve2 (synced 24h ago: no space)", scene{zfs, replicated}},
	"replication-disabled": {scene{zfs, replicated, send("PUT /cluster/replication/100-0", "disable=1")}, "100-0", scene{zfs, replicated}},

	"backup-corrupt": {
		scene{vm, pbs, Backup{VMID: 100, Storage: "pbs", Corrupt: true}}, "pbs:backup/vm/100",
		scene{vm, pbs, Backup{VMID: 100, Storage: "pbs", Corrupt: true, Age: day}, Backup{VMID: 100, Storage: "pbs"}},
	},
	"backup-failed": {
		scene{vm, pvesim.PastTask{Type: "vzdump", VMID: 100, Age: day, Error: "no space"}}, "100 vm100 (no space)",
		scene{vm, pvesim.PastTask{Type: "vzdump", VMID: 100, Age: day, Error: "no space"}, Backup{VMID: 100}},
	},
	"backup-missing": {scene{vm}, "100 vm100", scene{vm, Storage{Name: "nas", Type: "nfs", DownOn: []string{"pve1", "pve2", "pve3"}}}},
	"backup-stale": {
		scene{vm, Backup{VMID: 100, Age: 20 * day}, job("all=1", "schedule=sat 21:00")}, "(20d)",
		scene{vm, Backup{VMID: 100, Age: 20 * day}, job("all=1", "schedule=*-*-01 21:00")},
	},
	"backup-no-job":            {scene{vm, job("all=1", "enabled=0")}, "100 vm100", scene{vm, VM{ID: 101, Template: true}, job("vmid=100")}},
	"backup-job-no-storage":    {scene{job("all=1"), send("PUT /storage/shared", "disable=1")}, "nightly (shared)", scene{job("all=1")}},
	"backup-job-unknown-guest": {scene{vm, job("vmid=100,117")}, "nightly (117)", scene{vm, job("vmid=100")}},
	"backup-job-disabled":      {scene{job("all=1", "enabled=0")}, "nightly", scene{job("all=1")}},
	"backup-no-retention":      {scene{job("all=1")}, "nightly (to shared)", scene{job("all=1", "prune-backups=keep-last=3")}},
	"backup-on-same-node":      {scene{vm, Backup{VMID: 100}}, "(local)", scene{vm, Backup{VMID: 100, Storage: "shared"}}},
	"backup-skips-disk": {
		scene{vmWith("scsi1", "local-lvm:8,backup=0"), Container{ID: 200, Config: config("mp0", "local-lvm:8,mp=/srv")}}, "(scsi1), 200 ct200 (mp0 (/srv))",
		scene{vm, Container{ID: 200, Config: config("mp0", "local-lvm:8,mp=/srv,backup=1")}},
	},

	"guest-disk-full": {scene{Container{ID: 200, Running: true, Load: Load{Disk: 0.95}}}, "95% of 8G", scene{Container{ID: 200, Running: true, Load: Load{Disk: 0.85}}}},
	"guest-lock-stale": {
		scene{VM{ID: 100, Lock: "backup"}}, "(backup)",
		scene{vm, VM{ID: 101, Node: "pve2", Lock: "suspended"}, hold, send("POST /nodes/pve1/vzdump", "vmid=100")},
	},
	"guest-paused":          {scene{vm, send("POST /nodes/pve1/qemu/100/status/suspend"), finish}, "(paused)", scene{vm, VM{ID: 101}}},
	"snapshot-old":          {snapshots(1, 61*day), "snap0 61d ago", snapshots(1, 59*day)},
	"snapshot-many":         {snapshots(11, day), "(11)", snapshots(10, day)},
	"guest-duplicate-mac":   {scene{withMAC(100, "BC:24:11:00:00:0A"), withMAC(101, "bc:24:11:00:00:0a")}, "100 vm100, 101 vm101", scene{vm, VM{ID: 101}}},
	"guest-unsafe-cache":    {scene{vmWith("scsi1", "local-lvm:8,cache=unsafe")}, "(scsi1)", scene{vmWith("scsi1", "local-lvm:8,cache=writeback")}},
	"guest-too-many-cpus":   {scene{vmWith("cores", "12", "sockets", "2")}, "24 of 16", scene{vmWith("cores", "16")}},
	"guest-unused-disk":     {scene{VM{ID: 100}, send("PUT /nodes/pve1/qemu/100/config", "delete=scsi0")}, "vm-100-disk-0", scene{vm}},
	"guest-pending-changes": {scene{vm, send("PUT /nodes/pve1/qemu/100/config", "cores=4")}, "(cores)", scene{VM{ID: 100}, send("PUT /nodes/pve1/qemu/100/config", "cores=4")}},
	"guest-no-autostart":    {scene{vm}, "100 vm100", scene{vmWith("onboot", "1"), VM{ID: 101}, VM{ID: 102, Running: true, HA: true}}},
	"guest-no-agent":        {scene{vmWith("agent", "0,fstrim_cloned_disks=1")}, "100 vm100", scene{vmWith("agent", "enabled=1,type=virtio")}},
	"guest-local-iso":       {scene{iso, vmWith("ide2", "local:iso/a.iso,media=cdrom")}, "(ide2)", scene{nodes(1), iso, vmWith("ide2", "local:iso/a.iso,media=cdrom")}},
	"guest-privileged":      {scene{Container{ID: 200, Config: config("unprivileged", "")}}, "200 ct200", scene{vm, Container{ID: 200}}},
	"guest-duplicate-name":  {scene{VM{ID: 100, Name: "web"}, Container{ID: 200, Name: "Web"}}, "web (100, 200)", scene{vm, VM{ID: 101}}},

	"token-expiring": {scene{token(expiring(3*day + time.Hour))}, "root@pam!ci (in 3d)", scene{token(expiring(30 * day))}},
	"token-expired":  {scene{token(expiring(-3 * day))}, "3d ago", scene{token(expiring(day))}},
	"token-root":     {scene{}, "root@pam!sim", scene{send("PUT /access/acl", "path=/", "roles=Administrator", "tokens="+pvesim.TokenID), send("PUT /access/users/root@pam/token/sim", "privsep=1")}},
	"user-expired": {
		scene{send("POST /access/users", "userid=temp@pve", expiring(-3*day))}, "temp@pve (3d ago)",
		scene{send("POST /access/users", "userid=temp@pve", expiring(-3*day), "enable=0")},
	},
	"protect-unmatched": {
		scene{pvesim.VM{ID: 100, Name: "db"}, mcptest.Env{"PROXMOX_MCP_PROTECT": "db,tag:prd"}}, "tag:prd",
		scene{pvesim.VM{ID: 100, Name: "db"}, mcptest.Env{"PROXMOX_MCP_PROTECT": "db"}},
	},
	"zfs-data-errors": {scene{pool(pvesim.ZFSPool{DataErrors: 3})}, "tank has 3 data errors", scene{pool(pvesim.ZFSPool{OldFeatures: true})}},
	"disk-smart-off":  {scene{Node{Disks: []pvesim.Disk{{Name: "sdb", SMARTOff: true}}}}, "/dev/sdb", scene{}},
	"ha-disarmed":     {scene{haVM, pvesim.DisarmedHA{Mode: "ignore"}}, "disarmed, resource mode ignore", scene{haVM}},
	"backup-job-failed": {
		scene{vm, failedJob, jobRun("pbs")}, "on pve1, 3 times, last 47h ago: could not activate storage 'nas'",
		scene{vm, failedJob, jobRun("nas")},
	},
	"backup-unseen": {scene{vm, sleepingServer}, "100 vm100", scene{vm, sleepingServer, jobRun("pbs")}},
	"zfs-bare-disk": {scene{pool(pvesim.ZFSPool{Striped: true})}, "nvme1n1", scene{pool(pvesim.ZFSPool{})}},
	"zfs-scrub-old": {
		scene{pool(pvesim.ZFSPool{Scrubbed: time.Now().Add(-100 * day)})}, "tank 100d ago", scene{pool(pvesim.ZFSPool{Scrubbed: time.Now().Add(-40 * day)})},
	},
	"network-staged": {scene{bridge}, "pve1", scene{bridge, applyNetwork, finish}},
	"network-no-autostart": {
		scene{bridge, applyNetwork, finish, vm, onBridge}, "pve1 (vmbr7)", scene{bridge, applyNetwork, finish, vm},
	},
	"guest-bridge-missing": {scene{bridge, applyNetwork, finish, haVM, onBridge}, "vmbr7 on pve2", scene{bridge, applyNetwork, finish, vm, onBridge}},
	"corosync-one-link":    {scene{haVM}, "pve1", scene{vm}},
	"firewall-bypassed": {
		scene{vmWith("net1", "virtio,bridge=vmbr0"), firewallOn, guestFirewallOn}, "net1", scene{vmWith("net0", "virtio,bridge=vmbr0,firewall=1"), firewallOn, guestFirewallOn},
	},
	"firewall-open":      {scene{firewallOn, acceptIn()}, "rule 0", scene{firewallOn, acceptIn("source=10.0.0.0/8")}},
	"ceph-one-copy":      {scene{Storage{Name: "pool", Type: "rbd", Copies: 2, LeastCopies: 1}}, "size 2, min_size 1", scene{rbd}},
	"ceph-no-spare-copy": {scene{Storage{Name: "pool", Type: "rbd", Copies: 2}}, "min_size 2", scene{rbd}},
	"thin-metadata-full": {scene{Storage{Name: "thin", Type: "lvmthin", Metadata: 0.9}}, "90%", scene{Storage{Name: "thin", Type: "lvmthin", Metadata: 0.7}}},
	"ha-host-device":     {scene{VM{ID: 100, HA: true, Config: config("usb0", "host=046d:c52b", "usb1", "usb3=1,host=c52b:046d")}}, "usb0, usb1", scene{VM{ID: 100, HA: true, Config: config("usb0", "spice")}}},
	"replication-skips-disk": {
		scene{zfs, VM{ID: 100, Storage: "tank", ReplicatedTo: []string{"pve2"}, Config: config("scsi1", "tank:8,replicate=0")}}, "scsi1", scene{zfs, replicated},
	},
	"guest-storage-gone":     {scene{zfs, VM{ID: 100, Storage: "tank"}, send("PUT /storage/tank", "nodes=pve2")}, "tank:vm-100", scene{zfs, VM{ID: 100, Storage: "tank"}, send("PUT /storage/tank", "nodes=pve1")}},
	"admin-no-second-factor": {scene{addUser, grant("/")}, "boss@pve", scene{addUser, grant("/vms")}},
	"acl-no-guest":           {scene{addUser, grant("/vms/117")}, "/vms/117", scene{vm, addUser, grant("/vms/100")}},
	"firewall-off":           {scene{}, "enable is 0", scene{send("PUT /cluster/firewall/options", "enable=1")}},
}

var (
	sleepingServer = pvesim.Storage{Name: "pbs", Type: "pbs", Disabled: true}
	failedJob      = pvesim.PastTask{Type: "vzdump", Age: 2*day - time.Minute, Times: 3, Error: "could not activate storage 'nas': storage 'nas' is not online"}
)

// jobRun is last night's good backup of VM 100, by a job.
func jobRun(storage string) pvesim.PastTask {
	return pvesim.PastTask{Type: "vzdump", Age: 8 * time.Hour, Log: []string{
		"INFO: starting new backup job: vzdump --all 1 --storage " + storage, "INFO: Starting Backup of VM 100 (qemu)", "INFO: Finished Backup of VM 100 (00:00:20)",
	}}
}

func TestBackupsOnADisabledStorageAreNotMissing(t *testing.T) {
	scene{vm, sleepingServer, jobRun("pbs")}.report(t, "pbs is disabled, and was not read", "!backup-missing", "!backup-unseen")
}

func TestEveryCheckFiresAndStaysSilent(t *testing.T) {
	// Those of a Backup Server have their own test, with their own simulator.
	checks := lo.Reject(health.Checks(), func(c health.Check, _ int) bool { return strings.HasPrefix(c.Code, "datastore-") })
	if len(checks) != len(cases) {
		t.Errorf("%d checks have %d cases", len(checks), len(cases))
	}
	for _, check := range checks {
		t.Run(check.Code, func(t *testing.T) {
			t.Parallel()
			c, ok := cases[check.Code]
			if !ok || c.evidence == "" {
				t.Fatal("it has no case")
			}
			if report := c.fires.report(t); !strings.Contains(evidence(report, check.Code), c.evidence) {
				t.Errorf("it does not fire with %q:\n%s", c.evidence, report)
			}
			if found := evidence(c.silent.report(t), check.Code); found != "" {
				t.Errorf("false alarm:%s", found)
			}
		})
	}
}

var (
	bridge, applyNetwork = send("POST /nodes/pve1/network", "iface=vmbr7", "type=bridge"), send("PUT /nodes/pve1/network")
	onBridge             = send("PUT /nodes/pve1/qemu/100/config", "net1=virtio,bridge=vmbr7")
	firewallOn           = send("PUT /cluster/firewall/options", "enable=1")
	guestFirewallOn      = send("PUT /nodes/pve1/qemu/100/firewall/options", "enable=1")
	addUser              = send("POST /access/users", "userid=boss@pve")
)

func acceptIn(more ...string) step {
	return send("POST /cluster/firewall/rules", append(more, "type=in", "action=ACCEPT", "enable=1")...)
}

func grant(path string) step {
	return send("PUT /access/acl", "path="+path, "users=boss@pve", "roles=Administrator")
}

func TestIgnoredFindingsAreCounted(t *testing.T) {
	report := scene{vm, VM{ID: 101, Running: true, Tags: []string{"lab"}}, mcptest.Env{"PROXMOX_MCP_HEALTH_IGNORE": "firewall-off, guest-no-autostart=tag:lab,snapshot-odl"}}.
		report(t, "left out 2 items", "!firewall-off", `"snapshot-odl", which is no check`, "snapshot-old")
	mcptest.Contains(t, evidence(report, "guest-no-autostart"), "100 vm100", "!101")
}
