package pvesim

import (
	"slices"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
)

// The tokens of [Untidy], with the roles Administrator and PVEAuditor. Their secret is [TokenSecret].
const (
	AdminID   = "admin@pve!admin"
	AuditorID = "audit@pve!audit"
)

// Untidy is a small cluster as years of use leave one, with a case of each kind
// that misleads a client. The simulator's manual lists them.
func Untidy() Option {
	return setting(func(s *setup) {
		for _, option := range slices.Concat(untidyHardware, untidyGuests, untidyHistory) {
			option.apply(s)
		}
		s.finishes = append(s.finishes, func(c *model.Cluster) error {
			c.ClusterName = "untidy"
			c.BackupJobs.Put("nightly", model.Config{"type": "vzdump", "enabled": "1", "schedule": "02:00", "storage": "pbs", "vmid": "101,102,103,104,105,106,107,108"})
			c.BackupJobs.Put("offsite", model.Config{"type": "vzdump", "enabled": "1", "schedule": "04:00", "storage": "shared", "vmid": "105,107"})
			return nil
		})
	})
}

var untidyHardware = []Option{
	Node{
		Name: "pve1", ZFSCache: 32 * model.GiB, Load: Load{Memory: 0.97}, Mappings: []string{"dongle"},
		ZFSPools: []ZFSPool{{Name: "tank", DataErrors: 3}}, Disks: []Disk{{Name: "sdb", SMARTOff: true}},
	},
	Node{Name: "pve2", Memory: 256 * model.GiB, Load: Load{CPU: 0.95}, Pressure: Pressure{IO: 60}, ZFSPools: []ZFSPool{{Name: "tank", OldFeatures: true}}},
	Node{Name: "pve3", Mappings: []string{"dongle"}},
	Storage{Name: "pbs", Type: "pbs"},
	Storage{Name: "tank", Type: "zfspool", Nodes: []string{"pve1", "pve2"}},
	OrphanedDisk{VMID: 100, Storage: "shared"},
	Token{ID: AdminID, Role: "Administrator"},
	Token{ID: AuditorID, Role: "PVEAuditor"},
	Hidden{Path: "/vms/104"},
}

var untidyGuests = []Option{
	VM{ID: 101, Name: "web-01", Running: true, Storage: "shared", Docker: true, Subvolumes: []string{"/home", "/var"}, Load: Load{Disk: 0.94}},
	Container{ID: 102, Name: "media", Running: true, Config: map[string]string{
		"mp0": "/mnt/share/media,mp=/media", "mp1": "local-lvm:200,mp=/srv/photos", "lxc.idmap": "u 0 200000 65536",
	}},
	VM{ID: 103, Name: "db-01", Running: true, HA: true, Storage: "tank", ReplicatedTo: []string{"pve2"}, Config: map[string]string{"scsi1": "tank:100,backup=0"}},
	VM{ID: 104, Name: "payroll", Node: "pve3", Running: true},
	VM{ID: 105, Name: "win-01", Node: "pve2", Running: true, Storage: "shared", Windows: true},
	VM{ID: 106, Name: "licence", Storage: "shared", Config: map[string]string{"usb0": "mapping=dongle"}},
	VM{ID: 107, Name: "files-01", Node: "pve2", Running: true, Storage: "shared", Halted: "io-error"},
	VM{ID: 108, Name: "kiosk", Node: "pve3", Running: true, Storage: "shared", Config: map[string]string{"boot": "order=net0"}},
	VM{ID: 109, Name: "gpu-01", Config: map[string]string{"hostpci0": "0000:0a:00.0"}},
}

var untidyHistory = []Option{
	Backup{VMID: 101, Storage: "pbs", Age: 20 * time.Hour, Notes: "web-01"},
	Backup{VMID: 101, Storage: "pbs", Age: time.Hour, Notes: "mail-07", Stranger: "mail-07"},
	Backup{VMID: 102, Storage: "pbs", Age: 20 * time.Hour, Notes: "media"},
	Backup{VMID: 103, Storage: "pbs", Age: 44 * time.Hour, Notes: "db-01"},
	Backup{VMID: 103, Storage: "pbs", Age: 20 * time.Hour, Notes: "db-01", Corrupt: true},
	Backup{VMID: 105, Storage: "pbs", Age: 12 * day, Notes: "win-01"},
	Backup{VMID: 105, Storage: "pbs", Age: 20 * time.Hour, Unfinished: true},
	Backup{VMID: 106, Storage: "pbs", Age: 20 * time.Hour, Notes: "licence"},
	Backup{VMID: 107, Storage: "pbs", Age: 20 * time.Hour, Notes: "files-01"},
	Backup{VMID: 108, Storage: "pbs", Age: 3 * time.Hour, Notes: "kiosk", Stranger: "kiosk"},
	Backup{VMID: 109, Storage: "pbs", Age: 20 * time.Hour, Notes: "gpu-01"},
	PastTask{Type: "vzdump", Node: "pve2", Age: 6 * time.Hour, Times: 3, Error: "could not activate storage 'shared': storage 'shared' is not online"},
	PastTask{Type: "aptupdate", Node: "pve1", Age: 9 * time.Hour, Error: "command 'apt-get update' failed: exit code 100"},
	PastTask{Type: "aptupdate", Node: "pve1", Age: 8 * time.Hour},
	PastTask{Type: "aptupdate", Node: "pve2", Age: 30 * time.Hour, Error: "command 'apt-get update' failed: exit code 100"},
	PastTask{Type: "qmstart", VMID: 105, Age: 5 * time.Hour, Log: []string{"WARN: no efidisk configured! Using temporary efivars disk."}},
	PastTask{Type: "qmstart", VMID: 109, Age: time.Hour, Error: "start failed: QEMU exited with code 1", Log: []string{
		"error writing '1' to '/sys/bus/pci/devices/0000:0a:00.0/reset': Inappropriate ioctl for device",
		"failed to reset PCI device '0000:0a:00.0', but trying to continue as not all devices need a reset",
		`kvm: -device vfio-pci,host=0000:0a:00.0,id=hostpci0: failed to find romfile "igpu.bin"`,
	}},
	PastTask{Type: "vncproxy", VMID: 108, Age: 10 * time.Hour, Times: 1250},
}
