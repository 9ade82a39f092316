package roles

import (
	"fmt"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// An OptIn is something that Proxmox shows only to a token that could also do harm.
type OptIn struct {
	Name       string
	Gives      string
	Brings     string // what else the token could then do
	Path       string
	Privileges []string
}

// OptIns lists them all.
var OptIns = []OptIn{
	{
		"backups", "the backups on a storage", "take and delete backups, and restore over a guest",
		"/", []string{"Datastore.AllocateSpace", "VM.Backup"},
	},
	{
		"updates", "pending package updates", "change a node's network, services, repositories and certificates",
		"/nodes", []string{"Sys.Modify"},
	},
	{
		"disks", "guests' disks in a storage's content", "detach and destroy those disks",
		"/", []string{"VM.Config.Disk"},
	},
	{
		"agent", "a VM's addresses and file systems on Proxmox VE 8", "run any command in a VM",
		"/", []string{"VM.Monitor"},
	},
	{
		"access", "other users' tokens, and the tools that change users and ACLs", "give itself or anyone every privilege",
		"/", []string{"User.Modify", "Group.Allocate", "Realm.AllocateUser", "Realm.Allocate", "Permissions.Modify"},
	},
	{
		"incoming", "a guest that another cluster sends", "take in any guest and its disks",
		"/", []string{"Sys.Incoming"},
	},
}

// FindOptIn returns the opt-in with a name, in any letter case.
func FindOptIn(name string) (OptIn, error) {
	var names []string
	for _, o := range OptIns {
		if strings.EqualFold(o.Name, strings.TrimSpace(name)) {
			return o, nil
		}
		names = append(names, o.Name)
	}
	return OptIn{}, fmt.Errorf("%q is not an opt-in: use one of %s", name, strings.Join(names, ", "))
}

// AddsTo reports whether a tier lacks something of the opt-in that the release has.
func (o OptIn) AddsTo(tier safety.Tier, release Release) bool {
	return slices.ContainsFunc(Privileges, func(p Privilege) bool {
		return slices.Contains(o.Privileges, p.Name) && p.existsIn(release) && (p.Tier == 0 || p.Tier > tier)
	})
}

// Limits says what stays out of reach of a tier's token whatever the opt-ins,
// and what it could do beyond the tier if its secret got out.
func Limits(tier safety.Tier) []string {
	const fewReads = "It cannot read a guest's firewall log, the result of a command in a VM, or the settings of one storage, SDN zone or controller. It can list those three."
	switch tier {
	case safety.ReadOnly:
		return []string{fewReads, "It cannot see what would block a migration."}
	case safety.ReadExecute:
		return []string{
			fewReads,
			"It cannot wake a node, stop another user's task, or call HA's own migrate and relocate. Hibernating, and migrating to another storage, need the opt-in disks.",
			"The right to take a backup also lets it delete one and restore over a guest. The server's tier refuses both.",
		}
	}
	return []string{"It cannot do what Proxmox keeps for root@pam, such as wiping a disk, passing a host device through or unlocking a VM."}
}
