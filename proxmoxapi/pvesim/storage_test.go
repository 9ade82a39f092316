package pvesim_test

import (
	"bytes"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

func TestABackupPrunesUnlessToldNotTo(t *testing.T) {
	c := start(t, pvesim.VM{ID: 100}, pvesim.Storage{Name: "local", Retention: "keep-last=2"},
		pvesim.Backup{VMID: 100, Age: day}, pvesim.Backup{VMID: 100, Age: 2 * day}, pvesim.Backup{VMID: 100, Age: 9 * day, Protected: true})
	old := c.volumes("backup/")
	c.expect("task: job errors", "POST /nodes/pve1/vzdump", "vmid=100", "remove=0")
	equal(t, "backups after the refusal", c.volumes("backup/"), old)

	c.do("POST /nodes/pve1/vzdump", "vmid=100")
	now := c.volumes("backup/")
	equal(t, "backups", len(now), 3)
	equal(t, "those kept", now[:2], []string{old[0], old[2]})
	c.expect("cannot remove protected volume", "DELETE /nodes/pve1/storage/local/content/"+old[0])

	c.do("DELETE /nodes/pve1/storage/local/prunebackups", "prune-backups=keep-last=1")
	equal(t, "after pruning", c.volumes("backup/"), []string{old[0], now[2]})
}

func TestBackupOfSeveralGuests(t *testing.T) {
	c := startCluster(t, pvesim.VM{ID: 100}, pvesim.VM{ID: 101, Lock: "migrate"}, pvesim.VM{ID: 102, Node: "pve2"})
	equal(t, "answer for another node's guest", get[string](c, "POST /nodes/pve1/vzdump", "vmid=102"), "OK")

	c.HoldTasks()
	upid := get[string](c, "POST /nodes/pve1/vzdump", "all=1", "compress=zstd")
	equal(t, "lock", c.guest(100).Lock, "backup")
	c.FinishTasks()
	equal(t, "exit status", c.exitStatus(upid), "job errors")
	log := c.call("GET "+taskPath(upid)+"/log", "download=1").body
	equal(t, "cause logged", bytes.Contains(log, []byte("ERROR: Backup of VM 101 failed - VM is locked (migrate)")), true)
	equal(t, "backups", len(c.volumes(".vma.zst")), 1)
	equal(t, "locks", c.guest(100).Lock+c.guest(101).Lock, "migrate")
}

func TestRestore(t *testing.T) {
	c := start(t, pvesim.VM{ID: 100}, pvesim.Container{ID: 200}, pvesim.Backup{VMID: 100}, pvesim.Backup{VMID: 200})
	archive, nic := "archive="+c.volumes("qemu-100")[0], c.guest(100).Config["net0"]
	c.do("PUT "+vm100+"/config", "name=changed", "scsi1=local-lvm:1")
	c.expect("500 unable to restore VM 100 - VM 100 already exists", "POST /nodes/pve1/qemu", "vmid=100", archive)
	c.do("POST /nodes/pve1/qemu", "vmid=100", archive, "force=1")
	equal(t, "name", c.guest(100).Name, "vm100")
	equal(t, "disks", c.volumes("vm-100-"), []string{"local-lvm:vm-100-disk-0", "local-lvm:vm-100-disk-1"})
	equal(t, "the disk that the backup lacks", c.guest(100).Config["unused0"], "local-lvm:vm-100-disk-1")

	c.do("POST /nodes/pve1/qemu", "vmid=101", archive)
	c.do("POST /nodes/pve1/qemu", "vmid=102", archive, "unique=1")
	equal(t, "same MAC address", []bool{c.guest(101).Config["net0"] == nic, c.guest(102).Config["net0"] == nic}, []bool{true, false})

	c.do("POST /nodes/pve1/lxc", "vmid=201", "restore=1", "ostemplate="+c.volumes("lxc-200")[0], "rootfs=local-lvm:12")
	equal(t, "container", c.guest(201).Name+" "+c.guest(201).Config["rootfs"], "ct200 local-lvm:vm-201-disk-0,size=12G")
}

func TestDownloadStoresAFileOnce(t *testing.T) {
	c := start(t)
	download := func(want, content, name string) {
		t.Helper()
		c.expect(want, "POST /nodes/pve1/storage/local/download-url", "url=https://images.invalid/x", "content="+content, "filename="+name)
	}
	download("400 filename: invalid filename or wrong extension", "import", "noble.img")
	download("OK", "import", "noble.qcow2")
	download("task: refusing to override existing file '/var/lib/vz/import/noble.qcow2'", "import", "noble.qcow2")
	equal(t, "volumes", c.Volumes(), []string{"local:import/noble.qcow2"})

	c.do("DELETE /nodes/pve1/storage/local/content/import/noble.qcow2")
	equal(t, "volumes afterwards", c.Volumes(), nil)
}

func TestPools(t *testing.T) {
	c := start(t, pvesim.VM{ID: 100, Pool: "old"}, pvesim.Token{ID: "ops@pve!new", Role: "PVEAuditor", Path: "/pool/new"})
	c.do("POST /pools", "poolid=new")
	c.expect("belongs already to pool 'old'", "PUT /pools", "poolid=new", "vms=100")
	equal(t, "guests seen before", len(get[[]any](c.as("ops@pve!new"), "GET /nodes/pve1/qemu")), 0)
	c.do("PUT /pools", "poolid=new", "vms=100", "allow-move=1")
	equal(t, "guests seen through the pool", len(get[[]any](c.as("ops@pve!new"), "GET /nodes/pve1/qemu")), 1)
	c.expect("pool 'new' is not empty (contains VM 100)", "DELETE /pools/new")
	c.do("DELETE /pools/old")
	equal(t, "pools", len(get[[]any](c, "GET /pools")), 1)
}
