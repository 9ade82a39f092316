package safety

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

var livelyReplies = replies{
	"/nodes/pve1/qemu/100/status/current": `{"status":"running"}`,
	"/nodes/pve1/lxc/200/status/current":  `{"status":"running"}`,
	"/nodes/pve1/qemu/100/config": `{"name":"web","memory":"4096","cores":2,"boot":"order=scsi0;ide2;net0","description":"owner: ops\n",
		"scsi0":"local-lvm:vm-100-disk-0,size=8G,mbps=100","scsi1":"local-lvm:vm-100-disk-1,size=8G","ide2":"local:iso/a.iso,media=cdrom",
		"net0":"virtio=BC:24:11:00:00:01,bridge=vmbr0,firewall=1,rate=10","net1":"virtio=BC:24:11:00:00:02,bridge=vmbr0,link_down=1"}`,
	"/nodes/pve1/qemu/102/config":           `{"name":"lab-1","scsi0":"local-lvm:vm-102-disk-0,size=8G","net0":"virtio=BC:24:11:00:00:03,bridge=vmbr0,firewall=1"}`,
	"/nodes/pve1/qemu/102/firewall/options": `{"enable":1}`,
	"/nodes/pve1/lxc/200/config": `{"hostname":"dns","unprivileged":1,"memory":1024,"cores":2,"rootfs":"local-lvm:vm-200-disk-0",
		"mp0":"local-lvm:vm-200-disk-1,mp=/srv,backup=1","net0":"name=eth0,bridge=vmbr0,hwaddr=BC:24:11:00:00:04,ip=192.0.2.4/24,gw=192.0.2.1,type=veth"}`,
	"/nodes/pve1/storage/local-lvm/status":   `{"type":"lvmthin","total":1099511627776,"avail":107374182400}`,
	"/nodes/pve1/config":                     `{"description":"rack 4"}`,
	"/nodes/pve1/qemu/100/snapshot/a/config": `{"description":"before the upgrade"}`,
}

func TestWhatReachesAGuestAsItIs(t *testing.T) {
	const nic = "net0=virtio=BC:24:11:00:00:01,bridge=vmbr0,firewall=1"
	outcomes{
		"medium": {
			"PUT WEB/config memory=8192 tags=a cores=1 net2=virtio,bridge=vmbr1", "PUT WEB/config " + nic + ",rate=20", "PUT WEB/config " + nic,
			"PUT WEB/config net0=model=virtio,macaddr=bc:24:11:00:00:01,bridge=vmbr0,firewall=on,rate=10,link_down=0",
			"PUT WEB/config net1=virtio=BC:24:11:00:00:02,bridge=vmbr9", "PUT LAB/config net0=virtio,bridge=vmbr9,firewall=1 memory=16", "PUT LAB/config delete=net0",
			"PUT DNS/config memory=2048 delete=cores", "PUT DNS/config mp1=local-lvm:8,mp=/data", "PUT DNS/config net1=name=eth1,bridge=vmbr1,ip=dhcp",
			"PUT WEB/config ide2=local:iso/b.iso,media=cdrom", "PUT WEB/config boot=order=scsi0", "PUT WEB/config bios=seabios",
			"PUT WEB/config scsi0=local-lvm:vm-100-disk-0,discard=on,mbps=200", "PUT WEB/config scsi2=local-lvm:50,backup=0",
			"PUT WEB/config description=owner:␣ops\nmore", "PUT LAB/config description=first", "PUT PVE1/config description=rack␣4,␣left",
			"PUT WEB/resize disk=scsi0 size=+10G", "PUT WEB/resize disk=scsi0 size=50G",
			"POST PVE1/qemu vmid=900 cipassword=hunter22 ide2=local:iso/a.iso,media=cdrom boot=order=ide2", "PUT PVE1/qemu/900/config ciuser=ann sshkeys=x",
		},
		"high": {
			"PUT WEB/config " + nic + ",link_down=1", "PUT WEB/config " + nic + ",tag=5", "PUT WEB/config " + nic + ",rate=1", "PUT WEB/config " + nic + ",mtu=576",
			"PUT WEB/config net0=virtio,bridge=vmbr0,firewall=1,rate=10", "PUT WEB/config delete=net0", "PUT LAB/config net0=virtio,bridge=vmbr0",
			"PUT WEB/config memory=512", "PUT WEB/config balloon=128", "PUT WEB/config cpulimit=0.1", "PUT WEB/config vcpus=1", "PUT WEB/config cpuunits=1",
			"PUT DNS/config memory=64", "PUT DNS/config delete=memory", "PUT DNS/config swap=0", "PUT DNS/config cores=1", "PUT DNS/config cmode=shell",
			"PUT DNS/config net1=name=eth1,bridge=vmbr1,ip=10.0.0.2/24,gw=10.0.0.1", "PUT DNS/config mp1=local-lvm:8,mp=/srv/../etc/",
			"PUT LAB/config cipassword=hunter22", "PUT LAB/config sshkeys=x", "PUT LAB/config ciuser=ann",
			"PUT WEB/config boot=order=ide2;scsi0", "PUT WEB/config boot=order=net0;scsi0", "PUT WEB/config boot=order=scsi1;scsi0", "PUT WEB/config boot=dc",
			"PUT WEB/config delete=boot", "PUT WEB/config bios=ovmf", "PUT LAB/config cdrom=local:iso/a.iso", // no bootdisk, so the disc comes first
			"PUT WEB/config scsi0=local-lvm:vm-100-disk-0,mbps=1", "PUT WEB/config scsi0=local-lvm:vm-100-disk-0,backup=0",
			"PUT WEB/config scsi0=local-lvm:vm-100-disk-0,snapshot=1", "PUT DNS/config mp0=local-lvm:vm-200-disk-1,mp=/srv", "PUT WEB/config scsi2=local-lvm:8,novel=1",
			"PUT DNS/config mp1=local-lvm:8,mp=/data,idmap=passthrough", "POST PVE1/lxc vmid=900 rootfs=local-lvm:8,idmap=u:0:0:1",
			"PUT WEB/resize disk=scsi0 size=+60T", "PUT WEB/resize disk=scsi0 size=80G", "PUT WEB/config scsi2=local-lvm:60 scsi3=local-lvm:60",
			"POST PVE1/storage/local-lvm/content vmid=100 filename=vm-100-disk-9 size=200G",
		},
		"destructive": {
			"PUT WEB/config description=new", "PUT WEB/config delete=description", "PUT PVE1/config description=rack␣5", "PUT WEB/snapshot/a/config description=",
		},
	}.expect(t, Policy{Tier: Full}, newSampleCluster(t, livelyReplies))

	blind := maps.Clone(livelyReplies)
	blind["/nodes/pve1/qemu/100/config"], blind["/nodes/pve1/qemu/102/status/current"] = unreadable, unreadable
	outcomes{
		"medium": {"PUT WEB/config tags=a"},
		"high":   {"PUT WEB/config memory=8192", "PUT WEB/config description=a", "PUT WEB/resize disk=scsi0 size=+1G", "PUT LAB/config delete=net0"},
	}.expect(t, Policy{Tier: Full}, newSampleCluster(t, blind))
}

func TestAContainerThatTakesNoSnapshotIsSuspendedForItsBackup(t *testing.T) {
	const backup = "POST PVE1/vzdump storage=local mode=snapshot "
	changes := maps.Clone(livelyReplies)
	changes["/cluster/resources?type=vm"] = `[{"vmid":100,"type":"qemu","node":"pve1"},{"vmid":200,"type":"lxc","node":"pve1"}]`
	changes["/nodes/pve1/lxc/200/feature?feature=snapshot"] = `{"hasFeature":0}`
	outcomes{"medium": {backup + "vmid=200"}}.expect(t, Policy{Tier: Full}, newSampleCluster(t, changes)) // only what it leaves out lacks them

	changes["/nodes/pve1/storage/local-lvm/status"] = `{"type":"dir"}`
	outcomes{
		"medium": {backup + "vmid=100", backup + "all=1 exclude=200"},
		"high":   {backup + "vmid=200", backup + "all=1", "POST /cluster/backup storage=archive mode=snapshot vmid=200"},
	}.expect(t, Policy{Tier: Full}, newSampleCluster(t, changes))

	changes["/nodes/pve1/lxc/200/status/current"] = `{"status":"stopped"}`
	outcomes{"medium": {backup + "vmid=200"}}.expect(t, Policy{Tier: Full}, newSampleCluster(t, changes))
}

func TestProtectionCoversWhatAGuestUses(t *testing.T) {
	changes := replies{
		"/nodes/pve2/qemu/101/config": `{"scsi0":"ceph:vm-101-disk-0","scsi1":"ceph:vm-102-disk-1","ide2":"isos:iso/a.iso,media=cdrom","cpu":"custom-old",
			"net0":"virtio,bridge=vmbr1","net1":"virtio,bridge=sql","hostpci0":"mapping=gpu","cicustom":"user=isos:snippets/db.yml"}`,
		"/nodes/pve1/qemu/102/config":         `{"scsi0":"ceph:vm-102-disk-0","scsi1":"ceph:vm-102-disk-1","scsi2":"ceph:vm-101-disk-0","unused0":"ceph:vm-102-disk-1"}`,
		"/nodes/pve2/network":                 `[{"iface":"vmbr1","bridge_ports":"bond0.5"},{"iface":"bond0.5"},{"iface":"bond0","slaves":"eno1 eno2"}]`,
		"/cluster/sdn/vnets":                  `[{"vnet":"sql","zone":"prod"},{"vnet":"lab","zone":"lab"}]`,
		"/nodes/pve2/qemu/101/firewall/rules": `[{"type":"group","action":"sql"}]`,
		"/cluster/firewall/groups/sql":        `[{"type":"in","action":"ACCEPT","source":"+dc/apps"}]`,
	}
	outcomes{
		"guest 101": {
			"POST LAB/move_disk disk=scsi2 storage=tank delete=1", "POST LAB/move_disk disk=scsi1 storage=tank delete=1", "PUT LAB/resize disk=scsi2 size=+1G",
			"PUT LAB/unlink idlist=scsi1 force=1", "PUT LAB/config delete=unused0", "POST LAB/snapshot/a/rollback", "POST LAB/template", "POST LAB/status/start",
			"POST PVE1/qemu vmid=102 archive=local:backup/vzdump-qemu-102-a.vma force=1",
			"DELETE PVE1/storage/isos/content/isos:iso%2Fa.iso", "DELETE PVE1/storage/isos/content/isos:snippets%2Fdb.yml",
			"DELETE PVE2/network/vmbr1", "PUT PVE2/network/eno2 type=eth", "DELETE /cluster/sdn/vnets/sql", "PUT /cluster/sdn/zones/prod mtu=1",
			"DELETE /cluster/mapping/pci/gpu", "DELETE /cluster/qemu/custom-cpu-models/old", "POST /cluster/firewall/groups/sql type=in action=DROP",
			"POST /cluster/firewall/ipset/apps cidr=0.0.0.0/0", "PUT /access/acl path=/pool/prod roles=NoAccess users=a@pve",
		},
		"medium": {"PUT LAB/resize disk=scsi0 size=+1G"},
		"high":   {"PUT LAB/config delete=scsi2", "PUT /cluster/sdn/vnets/sql alias=x", "POST /cluster/firewall/groups/web type=in action=DROP"},
		"destructive": {
			"POST LAB/move_disk disk=scsi0 storage=tank delete=1", "DELETE PVE1/storage/isos/content/isos:iso%2Fb.iso", "DELETE PVE1/network/vmbr1",
			"DELETE PVE2/network/vmbr0", "DELETE /cluster/sdn/zones/lab",
		},
	}.expect(t, Policy{Tier: Full, Protect: []Selector{"101"}}, newSampleCluster(t, changes))
}

func TestAGuestWhosePoolIsHiddenMayBeProtected(t *testing.T) {
	const top = "/access/permissions?path=%2Fpool%2Fcore"
	for want, changes := range map[string]replies{
		"destructive":       {top: `{"/pool/core":{"Pool.Audit":1}}`},
		"Pool.Audit":        {top: `{"/pool/core":{}}`},
		"cannot see":        {top: `{"/pool/core":{"Pool.Audit":0}}`},
		"protected pools":   {top: `{"/pool/core":{"Pool.Audit":1}}`, "/access/permissions": `{"/pool/core/db":{"VM.Audit":1}}`},
		"may name it: they": {top: unreadable},
	} {
		outcomes{want: {"DELETE WEB"}}.expect(t, Policy{Tier: Full, Protect: []Selector{"pool:core"}}, newSampleCluster(t, changes))
	}
}

// A release can add an option to a key that passes, as 9.2 added idmap. This makes somebody look at it.
func TestEveryOptionOfAPassingKeyIsReviewed(t *testing.T) {
	reviewed := strings.Fields(`enabled freeze-fs freeze-fs-on-backup fstrim_cloned_disks guest-fsfreeze type device driver current clipboard memory
		bridge firewall link_down macaddr model mtu queues rate tag trunks gw gw6 host-managed hwaddr ip ip6 name cpus hostnodes policy
		legacy order action cputype flags guest-phys-bits hidden hv-vendor-id level phys-bits reported-model down up`)
	for _, kind := range []string{"qemu", "lxc"} {
		op, _, _ := spec.Embedded().Match(http.MethodPut, "/nodes/a/"+kind+"/100/config")
		for key, schema := range op.Params.Properties {
			for option, form := range schema.Keys {
				if isPlainKey(kind, key) && form.Alias == "" && !slices.Contains(reviewed, option) {
					t.Errorf("%s of a %s guest has the option %s: rate it, or list it here", key, kind, option)
				}
			}
		}
	}
}

func TestABackupLooksOnlyAtTheVolumesThatItSaves(t *testing.T) {
	container := func(mount string) Facts {
		return newSampleCluster(t, replies{
			"/nodes/pve1/lxc/200/status/current": `{"status":"running"}`, "/nodes/pve1/lxc/200/feature?feature=snapshot": `{"hasFeature":0}`,
			"/cluster/resources?type=vm":           `[{"type":"lxc","vmid":200,"node":"pve1"}]`,
			"/nodes/pve1/lxc/200/config":           `{"rootfs":"local-lvm:vm-200-disk-0","mp0":"local:200/vm-200-disk-1.raw,mp=/srv` + mount + `"}`,
			"/nodes/pve1/storage/local-lvm/status": `{"type":"lvmthin"}`, "/nodes/pve1/storage/local/status": `{"type":"dir"}`,
		})
	}
	const backup = "POST PVE1/vzdump vmid=200 mode=snapshot remove=0"
	outcomes{"medium": {backup}}.expect(t, Policy{Tier: Full}, container(""))
	outcomes{"high": {backup}}.expect(t, Policy{Tier: Full}, container(",backup=1"))
}

func TestADiscThatIsWrittenJoinsTheBootOrder(t *testing.T) {
	config := settings{"boot": {"order=net0"}, "ide2": {"local:iso/a.iso,media=cdrom"}, "sata0": {"local:iso/b.iso,media=cdrom"}}
	for written, want := range map[string]string{"cores": "net0", "cdrom": "net0 ide2", "sata0": "net0 sata0"} {
		if got := strings.Join(bootOrder(config, settings{written: {"x"}}), " "); got != want {
			t.Errorf("writing %s gives %q, want %q", written, got, want)
		}
	}
}

func TestWhatIsTypedOrWrittenIntoAGuestIsNotStored(t *testing.T) {
	for path, name := range map[string]string{"POST /nodes/pve1/qemu/100/agent/file-write": "content", "PUT /nodes/pve1/qemu/100/sendkey": "key"} {
		method, path, _ := strings.Cut(path, " ")
		req, err := Decode(spec.Embedded(), method, path, url.Values{name: {"plain"}})
		if stored := req.StoredParams(); err != nil || stored.Get(name) != Mask || stored.Get("vmid") != "100" {
			t.Errorf("%s is stored as %v, %v", path, stored, err)
		}
	}
}
