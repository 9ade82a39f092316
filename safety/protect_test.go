package safety

import (
	"slices"
	"testing"
)

const isProtected = "which PROXMOX_MCP_PROTECT names"

func TestProtect(t *testing.T) {
	table := outcomes{
		"low": {"GET DB/config"},
		"medium": {
			"POST DB/status/start", "POST DB/status/resume", "POST DB/agent/ping", "POST DB/agent command=get-time",
			"POST PVE2/startall", "POST /cluster/bulk-action/guest/start", "POST DB/clone newid=900",
			"POST PVE2/vzdump all=1 mode=snapshot remove=0", "POST PVE2/vzdump vmid=101 storage=archive",
			"PUT PVE2/storage/vault/content/backup/vzdump-qemu-101-x.vma protected=1",
			"PUT WEB/config cores=2 cdrom=isos:iso/a.iso", "PUT PVE1/qemu/900/config cores=2",
		},
		"high": {
			"GET DB/agent/file-read file=/etc/motd", "POST WEB/status/stop", "POST WEB/migrate target=pve2",
			"POST PVE1/stopall", "POST PVE1/status command=reboot", "POST PVE2/stopall vms=100,102",
			"POST PVE1/qemu vmid=900 archive=vault:backup/vzdump-qemu-101-x.vma",
			"PUT /pools poolid=prod vms=100", "PUT /cluster/ha/groups/lab nodes=pve1", "PUT /cluster/ha/rules/lab type=node-affinity",
			"PUT /storage/tank content=images,rootdir bwlimit=move=1 disable=0", "PUT /access/acl path=/vms/100",
			"DELETE PVE2/tasks/UPID:pve2:1:2:3:vzdump:101:root@pam:",
		},
		"destructive": {
			"DELETE WEB", "DELETE PVE1/storage/local-lvm/content/vm-100-disk-1", "DELETE PVE2/storage/isos/content/iso/b.iso",
			"DELETE /storage/archive", "DELETE PVE1/storage/archive/prunebackups",
			"DELETE PVE2/storage/vault/prunebackups vmid=100",
			"POST PVE1/vzdump all=1 storage=vault", "POST PVE2/vzdump exclude=101 storage=vault", "POST /cluster/backup pool=lab storage=vault",
			"DELETE PVE1/disks/zfs/tank", "DELETE PVE2/disks/zfs/tan", "DELETE PVE2/disks/lvm/pve", "DELETE PVE1/ceph/pool/other",
			"PUT PVE2/disks/wipedisk disk=/dev/sdb", "PUT PVE1/disks/wipedisk disk=/dev/sda",
		},
		isProtected: {
			"DELETE DB", "DELETE PVE1/qemu/+101", "DELETE PVE2/lxc/0101", "POST DB/status/stop", "POST DB/snapshot snapname=a",
			"PUT DB/config name=other", "PUT DB/config delete=tags", "POST DB/migrate target=pve1", "POST DB/firewall/rules",
			"POST DB/status/start skiplock=1", "POST DB/agent command=shutdown", "POST DB/vncproxy", "GET DB/vncwebsocket",
			"POST PVE2/qemu vmid=101 archive=local:backup/a.vma force=1", "POST WEB/move_disk disk=scsi0 target-vmid=101",
			"PUT WEB/config scsi1=tank:vm-101-disk-0", "PUT WEB/config scsi1=local:0,import-from=tank:vm-101-disk-0",
			"PUT WEB/config scsi1=san:0.0.1.scsi-36001", "POST PVE1/lxc vmid=900 mp0=volume=tank:subvol-101-disk-0,mp=/a",

			"POST PVE2/stopall", "POST PVE2/stopall vms=", "POST /nodes/localhost/suspendall", "POST PVE2/migrateall target=pve1 vms=100;101",
			"POST /cluster/bulk-action/guest/shutdown", "POST /cluster/bulk-action/guest/suspend vms=100 vms=101",
			"POST PVE2/status command=shutdown", "DELETE /cluster/config/nodes/pve2",
			"PUT /pools poolid=prod/sql vms=101 delete=1", "PUT /pools/lab vms=100␣101 allow-move=1", "PUT /access/acl path=/vms//101/",
			"POST /cluster/replication id=101-0", "DELETE /cluster/replication/101-0", "DELETE PVE2/tasks/UPID:pve2:1:2:3:qmigrate:101:root@pam:",

			"POST /cluster/ha/resources sid=101 state=stopped", "DELETE /cluster/ha/resources/vm:101",
			"POST /cluster/ha/rules resources=vm:100,vm:101", "DELETE /cluster/ha/rules/sql", "PUT /cluster/ha/groups/sql nodes=pve1",
			"POST /cluster/ha/status/disarm-ha", "POST /cluster/ha/resources/ct:200/migrate node=pve1", "POST PVE1/qemu/103/migrate target=pve2",

			"POST PVE2/vzdump vmid=101 storage=vault", "POST PVE2/vzdump all=1 remove=0 mode=stop", "POST PVE2/vzdump exclude=100 storage=vault",
			"POST /cluster/backup pool=prod/sql storage=vault", "PUT /cluster/backup/nightly mode=stop",
			"PUT /cluster/backup/paused enabled=1 vmid=101 pool=lab", "PUT /cluster/backup/paused enabled=1 all=1",

			"DELETE PVE2/storage/tank/content/vm-101-disk-0", "DELETE PVE2/storage/local/content/local:101/disk.raw",
			"DELETE PVE2/storage/vault/content/backup/vzdump-qemu-101-x.vma", "DELETE PVE1/storage/pbs/content/pbs:backup/vm/101/2026-01-01T00:00:00Z",
			"PUT PVE2/storage/vault/content/backup/vzdump-qemu-101-x.vma protected=0",
			"DELETE PVE1/storage/ceph/content/vm-103-disk-7", "DELETE PVE1/qemu/103",
			"POST PVE2/storage/tank/content/vm-100-disk-0 target=tank:vm-101-disk-0",
			"DELETE PVE2/storage/vault/prunebackups", "DELETE PVE2/storage/vault/prunebackups vmid=101",
			"DELETE /storage/tank", "DELETE /storage/vault", "PUT /storage/tank disable=1", "PUT /storage/tank nodes=pve1",
			"PUT /storage/tank content=rootdir", "PUT /storage/vault prune-backups=keep-last=1",
			"DELETE PVE2/disks/zfs/tank", "DELETE PVE2/disks/directory/vault", "DELETE PVE1/ceph/pool/guests", "PUT PVE2/disks/wipedisk disk=/dev/sda",
		},
		"not a VMID": {"DELETE PVE2/qemu/1e2"},
	}
	for _, selector := range []Selector{"101", "DB-*", "tag:keep", "pool:prod", "node:pve2"} {
		t.Run(string(selector), func(t *testing.T) {
			table.expect(t, Policy{Tier: Full, Protect: []Selector{selector}}, newSampleCluster(t, nil))
		})
	}
}

func TestTrustDoesNotLiftProtection(t *testing.T) {
	outcomes{isProtected: {"POST DB/status/stop"}}.
		expect(t, Policy{Tier: Full, Protect: []Selector{"101"}, Trust: []Selector{"101"}}, newSampleCluster(t, nil))
}

func TestProtectWhatCannotBeSeen(t *testing.T) {
	byName := Policy{Tier: Full, Protect: []Selector{"db-*"}}
	byVMID := Policy{Tier: Full, Protect: []Selector{"101"}}

	t.Run("offline node", func(t *testing.T) {
		facts := newSampleCluster(t, replies{"/nodes/pve2/qemu/101/config": unreadable, "/nodes/pve2/storage/vault/content?content=backup": unreadable})
		facts.guests = slices.Clone(sampleGuests)
		facts.guests[1].Name = ""
		outcomes{
			"destructive":           {"DELETE WEB"},
			"its name is not known": {"DELETE DB", "DELETE PVE1/storage/ceph/content/vm-101-disk-0"},
			"could not be read":     {"DELETE /storage/isos", "DELETE PVE2/storage/vault/prunebackups"},
		}.expect(t, byName, facts)
		outcomes{"high": {"POST DB/status/stop"}}.expect(t, Policy{Tier: Full, Protect: []Selector{"tag:other"}}, facts)
	})
	t.Run("hidden guest", func(t *testing.T) {
		facts := newSampleCluster(t, replies{"/access/permissions?path=%2Fvms": `{"/vms":{}}`})
		facts.guests = sampleGuests[:1]
		outcomes{
			"destructive":      {"DELETE WEB"},
			"cannot list":      {"DELETE DB"},
			"VM.Audit on /vms": {"POST PVE1/status command=reboot", "DELETE /storage/isos"},
		}.expect(t, byName, facts)
		outcomes{isProtected: {"DELETE DB", "POST PVE1/status command=reboot"}}.expect(t, byVMID, facts)
	})
	t.Run("no answers", func(t *testing.T) {
		facts := newSampleCluster(t, replies{
			"/cluster/ha/rules": unreadable, "/cluster/ha/rules/lab": unreadable, "/cluster/ha/resources": unreadable,
			"/storage": unreadable, "/storage/isos": unreadable,
		})
		facts.guests = nil
		outcomes{"could not be read": {"POST WEB/status/stop"}}.expect(t, byName, facts)
		outcomes{"could not be read": {
			"POST PVE1/stopall", "POST DNS/migrate target=pve2", "DELETE /cluster/ha/rules/lab", "DELETE /cluster/ha/groups/lab",
			"DELETE /storage/isos", "DELETE PVE1/disks/zfs/tank",
		}}.expect(t, byVMID, facts)
	})
}
