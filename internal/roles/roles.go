// Package roles says which of Proxmox's privileges each tier needs, and why.
//
// The spec cannot tell: many operations check privileges inside their handlers,
// and some lists leave out what a token may not see without a word.
package roles

import (
	"slices"

	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// A Release is a major version of Proxmox VE.
type Release int

// The releases whose privileges differ.
const (
	PVE8 Release = 8
	PVE9 Release = 9
)

// A Privilege is one of Proxmox's, with what the tools do with it.
type Privilege struct {
	Name string
	For  string
	Tier safety.Tier // the lowest that has it, or 0 if only an opt-in brings it
	Only Release     // the one release that has it, or 0
	// On is a path that it must reach for the tools to work.
	On string
}

// Privileges lists every privilege that a tier or an opt-in grants.
var Privileges = []Privilege{
	{"VM.Audit", "guests, their config and metrics", safety.ReadOnly, 0, "/vms"},
	{"VM.GuestAgent.Audit", "a VM's addresses and file systems", safety.ReadOnly, PVE9, "/vms"},
	{"Sys.Audit", "nodes, quorum, HA, Ceph, tasks and backup jobs", safety.ReadOnly, 0, "/"},
	{"Sys.Syslog", "the journal and the cluster, firewall and Ceph logs", safety.ReadOnly, 0, "/nodes"},
	{"Datastore.Audit", "storages, images and templates", safety.ReadOnly, 0, "/storage"},
	{"Pool.Audit", "pools and their members", safety.ReadOnly, 0, "/pool"},
	{"SDN.Audit", "bridges and SDN", safety.ReadOnly, 0, "/sdn"},
	{"Mapping.Audit", "device mappings and notification targets", safety.ReadOnly, 0, "/mapping"},

	{"VM.PowerMgmt", "starting and stopping guests", safety.ReadExecute, 0, "/vms"},
	{"VM.Migrate", "migration, draining and balancing", safety.ReadExecute, 0, "/vms"},
	{"VM.Backup", "taking, listing and opening backups", safety.ReadExecute, 0, "/vms"},
	{"Datastore.AllocateSpace", "writing backups and disks, and listing backups", safety.ReadExecute, 0, "/storage"},

	{"VM.Allocate", "creating and deleting guests", safety.Full, 0, "/vms"},
	{"VM.Clone", "cloning", safety.Full, 0, "/vms"},
	{"VM.Snapshot", "taking and deleting snapshots", safety.Full, 0, "/vms"},
	{"VM.Snapshot.Rollback", "rolling back", safety.Full, 0, "/vms"},
	{"VM.Config.CPU", "changing processors", safety.Full, 0, "/vms"},
	{"VM.Config.Memory", "changing memory", safety.Full, 0, "/vms"},
	{"VM.Config.Disk", "changing and listing disks, and hibernating", safety.Full, 0, "/vms"},
	{"VM.Config.CDROM", "changing CD drives", safety.Full, 0, "/vms"},
	{"VM.Config.Cloudinit", "changing cloud-init", safety.Full, 0, "/vms"},
	{"VM.Config.Network", "changing NICs", safety.Full, 0, "/vms"},
	{"VM.Config.HWType", "changing other hardware", safety.Full, 0, "/vms"},
	{"VM.Config.Options", "changing names, tags and options", safety.Full, 0, "/vms"},
	{"VM.Console", "consoles, keys and a guest's firewall log", safety.Full, 0, "/vms"},
	{"VM.Monitor", "the guest agent and the QEMU monitor", safety.Full, PVE8, "/vms"},
	{"VM.GuestAgent.Unrestricted", "commands and files in VMs", safety.Full, PVE9, "/vms"},
	{"VM.Replicate", "replication jobs", safety.Full, PVE9, "/vms"},
	{"Datastore.Allocate", "storages, backup jobs, pruning and deleting volumes", safety.Full, 0, "/storage"},
	{"Datastore.AllocateTemplate", "downloading and uploading images", safety.Full, 0, "/storage"},
	{"Sys.AccessNetwork", "downloading from a URL", safety.Full, 0, "/nodes"},
	{"Sys.Modify", "updates, Ceph's noout flag, node settings, the firewall, backup jobs and others' tasks", safety.Full, 0, "/"},
	{"Sys.Console", "changing HA", safety.Full, 0, "/"},
	{"Sys.PowerMgmt", "rebooting nodes, also for an update, shutting them down and waking them", safety.Full, 0, "/nodes"},
	{"Pool.Allocate", "changing pools", safety.Full, 0, "/pool"},
	{"SDN.Use", "attaching a NIC to a bridge", safety.Full, 0, "/sdn"},
	{"SDN.Allocate", "changing SDN, and reading one zone or controller", safety.Full, 0, "/sdn"},
	{"Mapping.Use", "cloning and restoring guests with mapped devices", safety.Full, 0, "/mapping"},

	{"Sys.Incoming", "a guest that another cluster sends", 0, 0, "/"},
	{"User.Modify", "changing users, and listing and changing their tokens", 0, 0, "/access"},
	{"Group.Allocate", "changing groups", 0, 0, "/access"},
	{"Realm.AllocateUser", "adding users to a realm", 0, 0, "/access"},
	{"Realm.Allocate", "changing realms", 0, 0, "/access"},
	{"Permissions.Modify", "changing ACLs", 0, 0, "/access"},
}

func (p Privilege) existsIn(release Release) bool { return p.Only == 0 || p.Only == min(release, PVE9) }

// Needed returns a tier's privileges.
func Needed(tier safety.Tier, release Release) []Privilege {
	return slices.DeleteFunc(slices.Clone(Privileges), func(p Privilege) bool {
		return p.Tier == 0 || p.Tier > tier || !p.existsIn(release)
	})
}

// Names returns the privileges' names.
func Names(privileges []Privilege) []string {
	names := make([]string, len(privileges))
	for i, p := range privileges {
		names[i] = p.Name
	}
	return names
}

// A Grant is the privileges on an ACL path. As in Proxmox, it replaces those
// of the paths above it.
type Grant struct {
	Path       string
	Privileges []string
}

// Paths are those that a [Grant] may have.
var Paths = []string{"/", "/nodes", "/access"}

// Grants returns what a token needs for a tier and opt-ins. Its paths are the
// same for every release.
func Grants(tier safety.Tier, release Release, optIns ...OptIn) []Grant {
	added := map[string][]string{}
	for _, o := range optIns {
		if o.AddsTo(tier, release) {
			added[o.Path] = append(added[o.Path], o.Privileges...)
		}
	}
	everywhere := union(Names(Needed(tier, release)), added["/"])
	grants := []Grant{{"/", everywhere}}
	if len(added["/nodes"]) > 0 {
		grants = append(grants, Grant{"/nodes", union(everywhere, added["/nodes"])})
	}
	// Sys.Modify on /access edits roles, so a token could give itself every privilege.
	if slices.Contains(everywhere, "Sys.Modify") && !slices.Contains(everywhere, "Permissions.Modify") {
		grants = append(grants, Grant{"/access", []string{"Sys.Audit"}})
	}
	return grants
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// Vital reports whether a tier's main work fails without the privilege. The
// others each serve a few tools, and Proxmox's built-in roles lack some of them.
func (p Privilege) Vital() bool {
	switch p.Name {
	case "VM.Audit", "Sys.Audit", "Datastore.Audit", "VM.Allocate", "VM.Clone", "VM.Snapshot", "VM.Config.Disk", "VM.Config.Options":
		return true
	}
	return p.Tier == safety.ReadExecute
}
