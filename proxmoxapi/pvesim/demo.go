package pvesim

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
)

// Demo is a small company's cluster: the nodes pve1 to pve3 with 60 guests,
// their snapshots and backups, and last night's tasks. It is the same in every
// run, with its times counted back from now.
func Demo() Option {
	return setting(func(s *setup) {
		for _, option := range demoHardware {
			option.apply(s)
		}
		for _, row := range demoGuests {
			row.apply(s)
		}
		for _, node := range []string{"pve1", "pve2", "pve3"} {
			nightlyBackup(node).apply(s)
		}
		s.tasks = append(s.tasks, packageRefreshes()...)
		s.tasks = append(s.tasks, demoTasks...)
		s.finishes = append(s.finishes, configureDemo, func(c *model.Cluster) error { c.LoosenLoad(c.Nodes[0]); return nil })
	})
}

var demoHardware = []Option{
	Node{
		Name: "pve1", CPUs: 32, Memory: 192 * model.GiB, Load: Load{CPU: 0.91}, Pressure: Pressure{CPU: 25},
		ZFSPools: []ZFSPool{{Name: "tank", Used: 0.08}},
	},
	Node{
		Name: "pve2", CPUs: 32, Memory: 192 * model.GiB, Updates: []string{"pve-manager", "qemu-server", "openssl", "libssl3"},
		ZFSPools: []ZFSPool{{Name: "tank"}}, Disks: []Disk{{Name: "sda", Wear: 91}},
	},
	Node{Name: "pve3", CPUs: 24, Memory: 128 * model.GiB, CertificateLeft: 9*day + 12*time.Hour, ZFSPools: []ZFSPool{{Name: "tank", Used: 0.08}}},
	Storage{Name: "local", Content: []string{"iso", "vztmpl", "backup", "import", "snippets"}, Size: 100 * model.GiB},
	Storage{Name: "shared", Type: "rbd", Size: 4 * model.TiB},
	Storage{Name: "tank", Type: "zfspool", Size: 2 * model.TiB},
	Storage{Name: "backups", Type: "nfs", Content: []string{"backup"}, Size: 8 * model.TiB, Retention: "keep-daily=7,keep-weekly=4", Used: 0.88},
	OrphanedDisk{VMID: 117, Storage: "shared", Size: 120 * model.GiB},
	File{Volume: "local:iso/debian-13.1.0-amd64-netinst.iso", Size: 783 * model.MiB},
	File{Volume: "local:iso/ubuntu-24.04.3-live-server-amd64.iso", Size: 3150 * model.MiB},
	File{Volume: "local:vztmpl/debian-13-standard_13.1-2_amd64.tar.zst", Size: 124 * model.MiB},
	File{Volume: "local:vztmpl/alpine-3.22-default_20250617_amd64.tar.xz", Size: 3 * model.MiB},
	File{Volume: "local:import/debian-13-genericcloud-amd64.qcow2", Size: 3 * model.GiB},
}

// A demoGuest is one row of the demo's table. Memory and disk are in GiB.
type demoGuest struct {
	id                  int
	name, node, pool    string
	cores, memory, disk int
	tags                string
	traits              trait
}

type trait int

const (
	container trait = 1 << iota
	stopped
	template
	protected
	highlyAvailable
	localDisk
	replicated // on ZFS, with a copy on pve1
	windows
	noBackup    // no job covers it
	staleBackup // its last backup is weeks old
)

var demoGuests = []demoGuest{
	{100, "web-01", "pve1", "production", 4, 8, 40, "prod web", 0},
	{101, "web-02", "pve2", "production", 4, 8, 40, "prod web", 0},
	{102, "web-03", "pve3", "production", 4, 8, 40, "prod web", 0},
	{103, "api-01", "pve1", "production", 4, 8, 40, "prod api", 0},
	{104, "api-02", "pve2", "production", 4, 8, 40, "prod api", 0},
	{105, "db-01", "pve1", "production", 8, 32, 500, "prod db", protected | highlyAvailable},
	{106, "db-02", "pve2", "production", 8, 32, 500, "prod db", highlyAvailable},
	{107, "lb-01", "pve1", "production", 2, 2, 16, "prod edge", highlyAvailable},
	{108, "lb-02", "pve3", "production", 2, 2, 16, "prod edge", highlyAvailable},
	{109, "queue-01", "pve2", "production", 2, 4, 32, "prod", 0},
	{110, "search-01", "pve3", "production", 4, 16, 200, "prod", replicated},
	{111, "worker-01", "pve1", "production", 4, 8, 32, "prod worker", 0},
	{112, "worker-02", "pve2", "production", 4, 8, 32, "prod worker", 0},
	{113, "mail-01", "pve3", "production", 2, 8, 250, "prod mail", protected},
	{114, "files-01", "pve2", "production", 2, 8, 800, "prod", 0},
	{120, "dc-01", "pve1", "office", 2, 8, 80, "windows", windows | highlyAvailable},
	{121, "dc-02", "pve3", "office", 2, 8, 80, "windows", windows},
	{122, "accounting", "pve2", "office", 4, 16, 160, "windows", windows},
	{123, "old-wiki", "pve3", "office", 1, 2, 20, "legacy", stopped | localDisk | staleBackup},
	{124, "old-crm", "pve1", "office", 2, 4, 60, "legacy", stopped | staleBackup},
	{130, "git-01", "pve1", "infra", 4, 8, 200, "ci", 0},
	{131, "ci-runner-01", "pve1", "infra", 8, 16, 100, "ci", localDisk | noBackup},
	{132, "ci-runner-02", "pve3", "infra", 8, 16, 100, "ci", localDisk | noBackup},
	{133, "k8s-control", "pve1", "infra", 2, 4, 40, "k8s", 0},
	{134, "k8s-node-01", "pve2", "infra", 6, 16, 80, "k8s", 0},
	{135, "k8s-node-02", "pve3", "infra", 6, 16, 80, "k8s", 0},
	{136, "vpn-01", "pve2", "infra", 1, 1, 10, "edge", 0},
	{140, "staging-web", "pve2", "staging", 2, 4, 40, "staging web", stopped},
	{141, "staging-api", "pve2", "staging", 2, 4, 40, "staging api", 0},
	{142, "staging-db", "pve3", "staging", 4, 8, 120, "staging db", 0},
	{150, "test-restore", "pve1", "lab", 2, 4, 40, "lab", stopped | localDisk | noBackup},
	{151, "lab-ubuntu", "pve3", "lab", 2, 4, 32, "lab", localDisk | noBackup},
	{152, "lab-win11", "pve3", "lab", 4, 8, 80, "lab windows", stopped | windows | noBackup},

	{200, "dns-01", "pve1", "infra", 1, 1, 4, "dns", container | highlyAvailable},
	{201, "dns-02", "pve2", "infra", 1, 1, 4, "dns", container},
	{202, "proxy-01", "pve1", "infra", 2, 1, 8, "edge", container},
	{203, "prometheus", "pve3", "infra", 2, 4, 100, "monitoring", container},
	{204, "grafana", "pve3", "infra", 1, 1, 8, "monitoring", container},
	{205, "loki", "pve3", "infra", 2, 4, 150, "monitoring", container},
	{206, "uptime", "pve2", "infra", 1, 1, 4, "monitoring", container},
	{207, "vault", "pve1", "infra", 1, 1, 8, "security", container | protected},
	{208, "ldap", "pve2", "infra", 1, 1, 8, "security", container},
	{209, "registry", "pve1", "infra", 2, 2, 200, "ci", container},
	{210, "apt-cache", "pve2", "infra", 1, 1, 60, "", container | localDisk | noBackup},
	{211, "ntp", "pve3", "infra", 1, 1, 2, "", container},
	{212, "bastion", "pve1", "infra", 1, 1, 8, "security", container},
	{220, "cache-01", "pve1", "production", 2, 4, 8, "prod cache", container},
	{221, "cache-02", "pve2", "production", 2, 4, 8, "prod cache", container},
	{222, "smtp-relay", "pve3", "production", 1, 1, 8, "prod mail", container},
	{230, "wiki", "pve2", "office", 2, 2, 20, "", container},
	{231, "chat", "pve3", "office", 2, 4, 40, "", container},
	{232, "tickets", "pve1", "office", 2, 2, 20, "", container},
	{233, "print", "pve2", "office", 1, 1, 4, "", container | staleBackup},
	{240, "staging-cache", "pve2", "staging", 1, 1, 8, "staging cache", container | stopped},
	{250, "docker-lab", "pve3", "lab", 4, 4, 40, "lab docker", container | localDisk | noBackup},
	{251, "scratch", "pve1", "lab", 1, 1, 8, "lab", container | stopped | localDisk | noBackup},

	{9000, "debian-13-template", "pve1", "", 2, 2, 8, "template", template},
	{9001, "ubuntu-24.04-template", "pve1", "", 2, 2, 10, "template", template},
	{9002, "windows-2022-template", "pve2", "", 4, 8, 60, "template windows", template | windows},
	{9100, "debian-13-ct-template", "pve1", "", 1, 1, 4, "template", template | container},
}

var demoSnapshots = map[string][]Snapshot{
	"web-01":      {{"before-deploy", "Before release 4.12", 2 * day}},
	"db-01":       {{"before-pg17", "Before the upgrade to PostgreSQL 17", 94 * day}},
	"staging-web": {{"clean", "Fresh install", 30 * day}, {"seeded", "With test data", 6 * day}},
	"old-wiki":    {{"final", "Last state before the move to the new wiki", 210 * day}},
	"grafana":     {{"before-upgrade", "", 12 * day}},
}

var demoLoads = map[string]Load{
	"web-01":       {CPU: 0.93, Memory: 0.91, Disk: 0.58},
	"db-01":        {CPU: 0.34, Memory: 0.82, Disk: 0.64},
	"ci-runner-01": {CPU: 0.88, Memory: 0.71, Disk: 0.45},
	"loki":         {CPU: 0.12, Memory: 0.55, Disk: 0.94},
}

var demoPressures = map[string]Pressure{"web-01": {CPU: 35}}

// failedBackups holds why last night's backup of a guest failed.
var failedBackups = map[string]string{
	"files-01": "vma_queue_write: write error - Broken pipe",
}

var demoTasks = []PastTask{
	{Type: "qmsnapshot", VMID: 100, Age: 2 * day, Duration: 3 * time.Second},
	{Type: "qmshutdown", VMID: 140, Age: 14 * time.Hour, Duration: 9 * time.Second},
	{Type: "vzshutdown", VMID: 240, Age: 14 * time.Hour, Duration: 3 * time.Second},
	{Type: "qmrestore", VMID: 150, Age: 13 * time.Hour, Duration: 4 * time.Minute},
	{Type: "qmigrate", VMID: 103, Node: "pve3", Age: 11 * time.Hour, Duration: 41 * time.Second},
	{Type: "qmreboot", VMID: 122, Age: 4 * time.Hour, Duration: time.Minute, Error: "VM quit/powerdown failed - got timeout"},
}

// packageRefreshes are the nodes' daily ones, which have failed on pve3 for three days.
func packageRefreshes() []PastTask {
	var tasks []PastTask
	for _, node := range []string{"pve1", "pve2", "pve3"} {
		for days := range time.Duration(3) {
			task := PastTask{Type: "aptupdate", Node: node, Age: days*day + 5*time.Hour, Duration: 4 * time.Second, Log: []string{"starting apt-get update"}}
			if node == "pve3" {
				task.Error = "command 'apt-get update' failed: exit code 100"
				task.Log = append(task.Log, "E: Failed to fetch https://enterprise.proxmox.com/debian/pve/dists/trixie/InRelease  401  Unauthorized")
			}
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// backupAge is how long ago the nightly backup started.
const backupAge = 7 * time.Hour

func (d demoGuest) has(t trait) bool { return d.traits&t != 0 }

func (d demoGuest) nightly() bool { return !d.has(noBackup | staleBackup | template) }

func (d demoGuest) apply(s *setup) {
	if d.has(container) {
		Container(d.fixture()).apply(s)
	} else {
		d.fixture().apply(s)
	}
	var ages []time.Duration
	switch {
	case d.has(staleBackup):
		ages = []time.Duration{time.Duration(19+d.id%30) * day}
	case d.nightly() && failedBackups[d.name] != "":
		ages = []time.Duration{day, 2 * day, 7 * day}
	case d.nightly():
		ages = []time.Duration{0, day, 2 * day, 7 * day}
	}
	for _, age := range ages {
		Backup{VMID: d.id, Storage: "backups", Age: age + backupAge - time.Duration(d.id)*10*time.Second, Notes: d.name}.apply(s)
	}
}

func (d demoGuest) fixture() VM {
	// Spread the loads without chance.
	vary := func(step, span int) float64 { return float64(d.id*step%span) / 100 }
	vm := VM{
		ID: d.id, Name: d.name, Node: d.node, Pool: d.pool, Tags: strings.Fields(d.tags),
		Running: !d.has(stopped | template), Template: d.has(template), Protected: d.has(protected), HA: d.has(highlyAvailable),
		Snapshots: demoSnapshots[d.name],
		Load:      cmp.Or(demoLoads[d.name], Load{0.01 + vary(7, 19), 0.3 + vary(11, 43), 0.2 + vary(13, 41)}),
		Pressure:  demoPressures[d.name],
		Config:    map[string]string{"cores": strconv.Itoa(d.cores), "memory": strconv.Itoa(d.memory * 1024)},
	}
	storage := "shared"
	if d.has(localDisk) {
		storage = "local-lvm"
	}
	if d.has(replicated) {
		storage, vm.ReplicatedTo = "tank", []string{"pve1"}
	}
	disk := fmt.Sprintf("%s:%d", storage, d.disk)
	if vm.Running {
		vm.Config["onboot"] = "1"
	}
	switch {
	case d.has(container):
		vm.Config["rootfs"], vm.Config["features"] = disk, "nesting=1"
		return vm
	case d.has(windows):
		vm.Config["ostype"], vm.Config["bios"], vm.Config["efidisk0"] = "win11", "ovmf", storage+":1,efitype=4m"
	case d.has(template):
		vm.Config["ide2"], vm.Config["ipconfig0"], vm.Config["serial0"] = storage+":cloudinit", "ip=dhcp", "socket"
	}
	vm.Config["scsi0"], vm.Config["cpu"] = disk+",discard=on,iothread=1", "x86-64-v2-AES"
	return vm
}

// nightlyBackup returns the task in which a node backed up its guests last night.
func nightlyBackup(node string) PastTask {
	task := PastTask{
		Type: "vzdump", Node: node, Age: backupAge, Duration: 45 * time.Minute,
		Log: []string{"INFO: starting new backup job: vzdump --storage backups --mode snapshot --compress zstd"},
	}
	ending := "INFO: Backup job finished successfully"
	for _, d := range demoGuests {
		if d.node != node || !d.nightly() {
			continue
		}
		kind, outcome := model.VM, fmt.Sprintf("INFO: Finished Backup of VM %d (00:01:%02d)", d.id, d.id%60)
		if d.has(container) {
			kind = model.Container
		}
		if cause := failedBackups[d.name]; cause != "" {
			outcome = fmt.Sprintf("ERROR: Backup of VM %d failed - %s", d.id, cause)
			task.Error, ending = "job errors", "INFO: Backup job finished with errors"
		}
		task.Log = append(task.Log, fmt.Sprintf("INFO: Starting Backup of VM %d (%s)", d.id, kind), outcome)
	}
	task.Log = append(task.Log, ending)
	return task
}
