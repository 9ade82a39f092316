package pvesim

import (
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
)

// An Option is a fixture, such as a [VM], or a setting, such as [Release].
type Option interface{ apply(*setup) }

type setting func(*setup)

func (f setting) apply(s *setup) { f(s) }

// Release chooses the version of Proxmox VE, such as "8.4". The default is the
// newest that the spec knows.
func Release(version string) Option { return setting(func(s *setup) { s.release = version }) }

// Clock starts the cluster's clock at this time, from which it runs on. The ages
// of fixtures count back from it. The default is the machine's time.
func Clock(start time.Time) Option {
	return setting(func(s *setup) { s.clock = model.Clock(time.Until(start)) })
}

// Port chooses the loopback port. The default is any free one.
func Port(port int) Option { return setting(func(s *setup) { s.port = port }) }

// APIDoc is the file that the nodes serve as their apidoc.js. Without it they
// have none. It changes nothing in what the simulator's API accepts.
func APIDoc(src []byte) Option {
	return setting(func(s *setup) { s.static = map[string][]byte{"/pve-docs/api-viewer/apidoc.js": src} })
}

// TaskDuration sets how long each task runs. The default is 5 ms.
func TaskDuration(d time.Duration) Option { return setting(func(s *setup) { s.taskDuration = d }) }

// HADelay sets how long the HA manager takes to act on a request, after the
// task that filed it has ended. The default is 50 ms.
func HADelay(d time.Duration) Option { return setting(func(s *setup) { s.haDelay = d }) }

// RebootTime sets how long a node is away for a reboot, and with the first node the API. The default is no time.
func RebootTime(d time.Duration) Option {
	return setting(func(s *setup) {
		s.finishes = append(s.finishes, func(c *model.Cluster) error { c.RebootTime = d; return nil })
	})
}

// StatsLag makes /cluster/resources learn of a guest's status, name and figures
// only that often, as Proxmox does every 10 s. By default it is always current.
func StatsLag(d time.Duration) Option { return setting(func(s *setup) { s.statsLag = d }) }

// A VM is a virtual machine. Unless Config says otherwise it has 2 cores, 2 GiB
// of memory, a 32 GiB disk scsi0, a NIC net0 and a guest agent.
type VM struct {
	ID        int
	Name      string // vm100 or ct100 by default
	Node      string // the first by default
	Storage   string // of its disk; "shared" for an HA guest where that exists, else "local-lvm"
	Running   bool
	Protected bool
	Template  bool
	HA        bool // it is an HA resource, wanted in the state that it is in
	Tags      []string
	Pool      string // made if need be
	Lock      string // such as "backup"

	// Config adds to the configuration, in the API's own form: "local-lvm:8" makes
	// a disk of 8 GiB. An empty value removes a default.
	Config map[string]string

	Snapshots    []Snapshot // oldest first
	ReplicatedTo []string   // nodes
	Load         Load
	Pressure     Pressure
	Balloon      int64  // the memory, in bytes, that a VM's balloon leaves it; all by default
	Windows      bool   // a VM runs Windows in place of Debian
	Address      string // what DHCP gives it; by default one of 198.51.100.0/24
	AgentDown    bool   // the guest agent does not answer

	Halted       string   // the state in which a running VM stands still, such as "io-error" or "prelaunch"
	Docker       bool     // it has the bridge docker0 inside
	Subvolumes   []string // further mount points of a VM's root file system
	HoldsDevices bool     // a VM does not release a device that is unplugged
}

// A Container is an unprivileged container. Unless Config says otherwise it has
// 1 core, 512 MiB of memory, an 8 GiB rootfs and a NIC net0.
type Container VM

// Load is the share, from 0 to 1, of its CPUs, memory and disk that a guest
// uses. A zero stands for a light load.
type Load struct{ CPU, Memory, Disk float64 }

// A Snapshot is one of a guest's snapshots.
type Snapshot struct {
	Name        string
	Description string
	Age         time.Duration
}

// A Storage is added to the default ones, or replaces the one of its name. Those
// are "local" for files, "local-lvm" for disks and, in a cluster, "shared" for both.
type Storage struct {
	Name      string
	Type      string   // "dir" by default; nfs, cifs, cephfs, rbd and pbs are shared
	Content   []string // by default all that its type takes
	Nodes     []string // all by default
	Shared    bool
	Disabled  bool
	Size      int64  // in bytes; 1 TiB by default
	Retention string // such as "keep-last=3"; by default all backups are kept

	Used   float64  // the share, from 0 to 1, that is taken at least
	Growth int64    // the bytes that its history gains in a day
	DownOn []string // nodes that cannot reach it

	Copies, LeastCopies int     // the size and min_size of a Ceph pool; 3 and 2 by default
	Metadata            float64 // the share of a thin pool's metadata that is used
}

// A Backup is one of a guest, which need not exist any more.
type Backup struct {
	VMID      int
	Age       time.Duration
	Storage   string // "local" by default
	Notes     string
	Protected bool

	// Only a storage of the type pbs tells these two. A restore of either fails, once the old disks are gone.
	Corrupt    bool // it failed its verification
	Unfinished bool // it is still being written

	// Stranger is the name of another guest with this VMID, whose backup it is: one of another cluster, or an earlier one.
	Stranger string
}

// A File is an ISO image, a container template, a cloud image or a snippet. It
// is on every node that has its storage.
type File struct {
	Volume string // such as "local:iso/debian.iso"
	Size   int64  // in bytes; 512 MiB by default
}

// A Token is a privilege-separated API token. With neither a role nor
// privileges it may do nothing, like a new token in Proxmox.
type Token struct {
	ID         string // user@realm!name; the user is made if need be
	Secret     string // [TokenSecret] by default
	Role       string // a built-in one, such as "PVEAuditor"
	Privileges []string
	Path       string // where they are granted; "/" by default
}

// A PastTask is one in the history.
type PastTask struct {
	Type     string // such as "vzdump"
	VMID     int    // 0 if it is not about one guest
	Node     string // by default the guest's, or else the first
	Age      time.Duration
	Duration time.Duration
	Error    string   // empty if it succeeded
	Log      []string // a line that starts with "WARN: " counts as a warning
	Times    int      // how often it ran, a second apart; once by default
}

func (n Node) apply(s *setup)      { s.nodes = append(s.nodes, n) }
func (v VM) apply(s *setup)        { s.guests = append(s.guests, guestFixture{v, model.VM}) }
func (c Container) apply(s *setup) { s.guests = append(s.guests, guestFixture{VM(c), model.Container}) }
func (st Storage) apply(s *setup)  { s.storages = append(s.storages, st) }
func (b Backup) apply(s *setup)    { s.backups = append(s.backups, b) }
func (f File) apply(s *setup)      { s.files = append(s.files, f) }
func (t Token) apply(s *setup)     { s.tokens = append(s.tokens, t) }
func (t PastTask) apply(s *setup)  { s.tasks = append(s.tasks, t) }
