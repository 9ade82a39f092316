package safety

import (
	"strings"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

const (
	setVM        = "PUT WEB/config "
	setContainer = "PUT DNS/config "
	newVM        = "POST PVE1/qemu vmid=900 "
	newContainer = "POST PVE1/lxc vmid=900 ostemplate=local:vztmpl/debian.tar.zst "
)

func TestConfigAllowlist(t *testing.T) {
	outcomes{
		"medium": {
			setVM + "cores=4 memory=2048 balloon=0 vcpus=2 cpulimit=1 cpuunits=100 ostype=l26 name=a description=/dev/sdb onboot=1 " +
				"startup=order=1 protection=1 agent=1 keyboard=de hotplug=disk freeze=0 tags=a;b net0=virtio,bridge=vmbr0 numa=1 digest=ab",
			setVM + "serial1=socket rng0=source=/dev/urandom ipconfig0=ip=dhcp",
			setVM + "scsi1=local-lvm:8 virtio0=file=local:0.5,format=qcow2 efidisk0=local-lvm:1 tpmstate0=local-lvm:1 sata0=local-lvm:cloudinit",
			setVM + "scsi0=discard=on,volume=local-lvm:vm-100-disk-0",
			setVM + "scsi1=local-lvm:vm-100-disk-1 scsi2=local:9000/base-9000-disk-0.raw/100/vm-100-disk-2.qcow2",
			setVM + "scsi1=local-lvm:0,import-from=local:import/debian.qcow2",
			setVM + "ide2=local:iso/b.iso,media=cdrom", setVM + "cdrom=none",
			setVM + "delete=ide2,ide0,tags,serial0,net1 force=1",
			"PUT PVE1/qemu/900/config scsi0=local-lvm:8 ide2=local-lvm:cloudinit",
			newVM + "machine=q35 scsi0=local-lvm:8 cdrom=local:iso/a.iso protection=0 template=0 pool=lab start=1",
			setContainer + "hostname=a swap=0 mp1=local-lvm:4,mp=/etc features=nesting=yes,keyctl=off",
			setContainer + "mp0=mp=/data,volume=local-lvm:vm-200-disk-1", setContainer + "delete=features",
			newContainer + "rootfs=local-lvm:8 password=x arch=amd64",
			"POST PVE2/lxc vmid=900 ostemplate=local:vztmpl/debian.tar.zst unprivileged=1",
			"POST WEB/clone newid=900", "POST DNS/clone newid=900",
		},
		"high": {
			setVM + "scsi0=local-lvm:8", setVM + "scsi0=none,media=cdrom", setVM + "scsi0=local-lvm:vm-100-disk-0,media=cdrom",
			setVM + "delete=scsi0", setVM + "delete=scsi9", "PUT WEB/unlink idlist=scsi0",
			setVM + "scsi1=tank:vm-101-disk-0", setVM + "scsi1=local:101/vm-100-disk-0.raw", setVM + "scsi1=tank:base-100-disk-0/vm-101-disk-0",
			setVM + "unused1=tank:vm-101-disk-0", setVM + "scsi1=san:0.0.2.scsi-36002", setVM + "scsi1=local-lvm:0,import-from=tank:vm-101-disk-0",
			setVM + "cicustom=user=local:snippets/a.yml", setVM + "template=1", setVM + "delete=template", setVM + "revert=cores",
			setVM + "delete=lock", setVM + "cores=1 skiplock=1",
			"PUT PVE1/qemu/104/config scsi1=local-lvm:8",
			newVM + "scsi0=tank:vm-101-disk-0", newVM + "template=1",
			setContainer + "features=nesting=1,keyctl=YES", setContainer + "features=mount=nfs", setContainer + "entrypoint=/bin/sh",
			setContainer + "rootfs=local-lvm:8", setContainer + "delete=mp0",
			newContainer + "unprivileged=0",
			"POST PVE2/lxc vmid=900 ostemplate=local:vztmpl/debian.tar.zst", "POST /nodes/pve3/lxc vmid=900 ostemplate=local:vztmpl/debian.tar.zst",
			"POST PVE1/qemu/104/clone newid=900", "POST PVE1/qemu/105/clone newid=900", "POST PVE1/lxc/201/clone newid=900",
			"POST WEB/clone newid=900 snapname=old",
		},
		"destructive": {
			setVM + "protection=0", setContainer + "protection=false", setVM + "delete=protection",
			setVM + "delete=tags;protection", setVM + "delete=tags␣protection", setVM + "delete=tags\x00protection", setVM + "delete=tags delete=protection",
			setVM + "delete=unused0", setContainer + "delete=unused3", setVM + "delete=scsi0 force=1", setVM + "delete=vmstate",
			"PUT WEB/unlink idlist=scsi0 force=1", "PUT WEB/unlink idlist=unused0", "PUT WEB/unlink idlist=protection",
		},
		"of the host and no": {
			setVM + "scsi1=/dev/sdb", "POST WEB/config scsi1=file=/dev/sdb", setVM + "scsi1=size=8G,volume=/dev/sdb", setVM + "scsi1=local:8,file=/dev/sdb",
			setVM + "scsi1=local:../../dev/sdb", setVM + "scsi1=local:100/../101/a.raw", setVM + "scsi1=local:/dev/sdb", setVM + "scsi1=dev/sdb",
			setVM + "scsi1=/dev/disk/by-path/pci-0000:00:1f", setVM + "scsi1=/dev/x:8", setVM + "scsi1=local:8\n",
			setVM + "scsi1=local:0,import-from=/etc/shadow", setVM + "efidisk0=/dev/sdb", setVM + "unused1=/dev/sdb",
			setVM + "ide2=cdrom,media=cdrom", setVM + "cdrom=cdrom", setVM + "cdrom=/dev/sr0", setVM + "cicustom=user=/etc/shadow",
			newVM + "virtio0=/dev/sdb", newVM + "archive=/root/a.vma", newVM + "archive=local:backup/a.vma sata0=/dev/sdb",
			setContainer + "mp1=/etc,mp=/mnt", setContainer + "mp1=mp=/mnt,volume=/", newContainer + "rootfs=/dev/sdb",
			"POST PVE1/lxc vmid=900 ostemplate=/root/a.tar",
		},
		"PROXMOX_MCP_ALLOW_CONFIG_KEYS": {
			setVM + "args=-S", setVM + "hookscript=local:snippets/a", setVM + "hostpci0=mapping=gpu", setVM + "usb1=host=1-2", setVM + "virtiofs0=share",
			setVM + "smbios1=serial=a", setVM + "machine=q35", setVM + "delete=machine", setVM + "serial0=/dev/ttyS0", setVM + "rng0=/dev/hwrng",
			setVM + "lock=backup", "PUT WEB/unlink idlist=args", newVM + "args=-S", setContainer + "dev0=/dev/kvm", newContainer + "hookscript=a",
		},
		`"novel" is not among`: {setVM + "novel=1", setContainer + "delete=novel"},
	}.expect(t, Policy{Tier: Full}, newSampleCluster(t, replies{
		"/nodes/pve1/qemu/104/config":              unreadable,
		"/nodes/pve1/qemu/105/config":              `{"hostpci0":"0000:01:00"}`,
		"/nodes/pve1/lxc/201/config":               `{"rootfs":"local-lvm:vm-201-disk-0"}`,
		"/nodes/pve1/qemu/100/config?snapshot=old": `{"scsi0":"/dev/sdb"}`,
		"/nodes/pve3/version":                      unreadable,
	}))
}

func TestAllowedConfigKeysAreHigh(t *testing.T) {
	for _, spelling := range []string{"hostpci", "hostpci0", "hostpciN", "hostpci[n]", " HostPCI"} {
		outcomes{
			"high":                          {setVM + "hostpci0=mapping=gpu", setVM + "delete=hostpci0", setContainer + "mp1=/srv,mp=/srv"},
			"PROXMOX_MCP_ALLOW_CONFIG_KEYS": {setVM + "usb1=host=1-2", setVM + "scsi1=/dev/sdb", setContainer + "mp2=/srv,mp=/srv"},
		}.expect(t, Policy{Tier: Full, AllowConfigKeys: []string{spelling, "mp1"}, Trust: []Selector{"*"}}, newSampleCluster(t, nil))
	}
}

func TestEveryConfigKeyOfTheSpecIsReviewed(t *testing.T) {
	for _, op := range spec.Embedded().Operations() {
		a := newAssessment(t.Context(), Policy{}, Request{Operation: op}, nil)
		if !a.is("POST guests", "PUT guest/config", "POST guest/config") {
			continue
		}
		for name := range op.Params.Properties {
			c := configChange{assessment: a, creating: true}
			if !IsReviewedKey(c.kind, name) || c.rateValue(strings.Replace(name, "[n]", "0", 1), "1") == unreviewedKey {
				t.Errorf("%s: %s needs a place in configkeys.go", a.req.Route(), name)
			}
		}
	}
}
