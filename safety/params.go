package safety

import (
	"net/http"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// A trigger is a parameter that raises the level of its route.
type trigger struct {
	param  string
	fires  func(params settings, name string) bool
	level  Level
	phrase string
}

var (
	whenGiven   = settings.has
	whenTouched = settings.touches
	whenOn      = settings.on
	whenOff     = settings.off
)

var (
	poolTriggers = []trigger{
		{"vms", whenGiven, High, "the pool's permissions and backup jobs follow its guests"},
		{"storage", whenGiven, High, "the pool's permissions follow its storages"},
	}
	moveTriggers = []trigger{
		{"delete", whenOn, Destructive, "the original volume, once it is copied"},
		{"target-vmid", whenGiven, High, "it takes the disk from the guest and gives it to another"},
	}
	replicationTriggers = []trigger{
		{"remove_job", whenGiven, Destructive, "the replication job and its snapshots, and with full its copies on the target"},
		{"source", whenTouched, High, "it changes which node's disks overwrite the other's"},
	}
	realmJobTriggers = []trigger{
		{"remove-vanished", removesVanished, Destructive, vanishedUsers},
	}
	diskCleanupTriggers = []trigger{
		{"cleanup-disks", whenOn, Destructive, "everything on the disks under it, which are wiped"},
		{"cleanup-config", whenOn, Destructive, "the settings of the storage on it"},
	}
	shellTriggers = []trigger{
		{"cmd", whenGiven, High, "the shell starts a command as root"},
	}
)

const vanishedUsers = "users, groups or permissions that the directory does not have"

// triggers is keyed by route, as anyKind writes it.
var triggers = map[string][]trigger{
	"POST guests": {
		{"archive", whenGiven, High, restoreReason},
		{"restore", whenOn, High, restoreReason},
		{"force", whenOn, Destructive, OverwrittenGuest},
		{"live-restore", whenOn, High, "the VM starts during the restore, and loses what it wrote if the restore fails"},
		{"ha-managed", whenOn, High, "it puts the guest under HA"},
	},
	"DELETE guest": {
		{"purge", whenOn, Destructive, "its place in jobs and HA"},
		{"destroy-unreferenced-disks", whenOn, Destructive, "every volume with the guest's VMID on any storage, attached or not"},
		{"force", whenOn, High, "it stops the container if it runs"},
	},
	"DELETE guest/snapshot/{snapname}": {
		{"force", whenOn, High, "the snapshot leaves the config even if its data cannot be removed"},
	},
	"POST guest/move_disk":   moveTriggers,
	"POST guest/move_volume": moveTriggers,
	"POST guest/remote_migrate": {
		{"delete", whenOn, Destructive, "the guest on this cluster, once it is copied"},
	},
	"POST guest/status/shutdown": {
		{"forceStop", whenOn, High, "it cuts the power if the guest does not shut down in time"},
	},

	"POST /access/domains/{realm}/sync": {
		{"remove-vanished", removesVanished, Destructive, vanishedUsers},
		{"full", whenOn, Destructive, vanishedUsers},
		{"purge", whenOn, Destructive, vanishedUsers},
	},
	"POST /cluster/jobs/realm-sync/{id}": realmJobTriggers,
	"PUT /cluster/jobs/realm-sync/{id}":  realmJobTriggers,
	"PUT /access/acl": {
		{"delete", whenOn, High, "it takes permissions away, which can lock out this server too"},
	},
	"POST /access/users/{userid}/token/{tokenid}": {
		{"privsep", whenOff, High, "the token gets every permission of its user"},
	},
	"PUT /pools":          poolTriggers,
	"PUT /pools/{poolid}": poolTriggers,

	"POST /cluster/replication": replicationTriggers,
	"PUT /cluster/replication/{id}": append([]trigger{
		{"disable", whenOn, High, "the copy on the target stops being kept up to date"},
	}, replicationTriggers...),

	"PUT /storage/{storage}": {
		{"encryption-key", whenTouched, Destructive, "the storage's encryption key, without which its backups cannot be read"},
		{"prune-backups", mayPrune, Destructive, "at the next backup to this storage, the backups that the new retention does not keep"},
		{"maxfiles", mayPrune, Destructive, "at the next backup to this storage, the backups that the new retention does not keep"},
	},
	"PUT /nodes/{node}/storage/{storage}/content/{volume}": {
		{"protected", whenOff, Destructive, "the backup's protection against pruning and removal"},
	},
	"GET /nodes/{node}/vzdump/extractconfig": {
		{"volume", func(s settings, name string) bool { return volume(s.text(name)).onHost() }, High, "it reads a file of the host"},
	},

	"DELETE /nodes/{node}/disks/directory/{name}": diskCleanupTriggers,
	"DELETE /nodes/{node}/disks/lvm/{name}":       diskCleanupTriggers,
	"DELETE /nodes/{node}/disks/lvmthin/{name}":   diskCleanupTriggers,
	"DELETE /nodes/{node}/disks/zfs/{name}":       diskCleanupTriggers,
	"DELETE /nodes/{node}/ceph/osd/{osdid}": {
		{"cleanup", whenOn, Destructive, "everything on the OSD's disks, which are wiped"},
	},
	"DELETE /nodes/{node}/ceph/pool/{name}": {
		{"force", whenOn, Destructive, "guests' disks that are still in the pool"},
		{"remove_storages", whenOn, Destructive, "the settings of the storages on the pool"},
	},
	"DELETE /nodes/{node}/ceph/fs/{name}": {
		{"remove-pools", whenOn, Destructive, "the file system's pools and all data in them"},
		{"remove-storages", whenOn, Destructive, "the settings of the storages on the file system"},
	},
	"PUT /access/users/{userid}/token/{tokenid}": {
		{"regenerate", whenOn, Destructive, "the token's present secret: whatever uses it is locked out"},
	},
	"POST /nodes/{node}/certificates/custom": {
		{"force", whenOn, Destructive, "the node's present certificate and its key"},
	},
	"POST /nodes/{node}/certificates/acme/certificate": {
		{"force", whenOn, Destructive, "the node's present certificate and its key"},
	},
	"POST /nodes/{node}/termproxy":  shellTriggers,
	"POST /nodes/{node}/vncshell":   shellTriggers,
	"POST /nodes/{node}/spiceshell": shellTriggers,
}

const restoreReason = "it gets the devices, privileges and addresses that were saved"

// OverwrittenGuest is the loss of a restore with force, for a caller that knows that guest and can say more.
const OverwrittenGuest = "any guest that has this VMID, with its disks and snapshots"

func removesVanished(params settings, name string) bool {
	return params.has(name) && params.text(name) != "none"
}

// mayPrune is also true for deleting a retention, since the node's then applies.
func mayPrune(params settings, name string) bool {
	keepsAll, given := retention(params)
	return params.touches(name) && (!given || !keepsAll)
}

// internalParams are those with which Proxmox runs a migration. From anyone
// else they skip checks, or choose what the host runs and where it connects.
var internalParams = map[string][]string{
	"POST guest/status/start": {
		"stateuri", "machine", "force-cpu", "migratedfrom", "migration_network", "migration_type",
		"targetstorage", "nets-host-mtu", "with-conntrack-state",
	},
	"POST guest/status/stop":     {"migratedfrom", "keepActive"},
	"POST guest/status/shutdown": {"keepActive"},
	"POST guest/status/resume":   {"nocheck"},
	"POST guest/migrate":         {"force", "migration_network", "migration_type"},
}

func (a *assessment) rateParams() error {
	for _, t := range triggers[a.route] {
		switch {
		case !t.fires(a.params, t.param):
		case t.level == High && a.verdict.Level == High:
			a.note(High, t.phrase) // no more than the route does anyway, so its tier stands
		default:
			a.raise(t.level, "%s", t.phrase)
		}
	}
	for _, name := range internalParams[a.route] {
		if a.params.on(name) {
			a.raiseBeyondGuest("%s overrides how the host runs or moves the guest", name)
		}
	}
	if a.params.on("skiplock") {
		a.raiseBeyondGuest("skiplock ignores the guest's lock, which can ruin a running backup or migration")
	}

	switch a.route {
	case "POST guest/agent":
		a.rateAgentCommand()
	case "POST /nodes/{node}/storage/{storage}/upload":
		a.rateUpload()
	case "PUT /nodes/{node}/config":
		if keys := a.params.touchedBesides("node", "description"); len(keys) > 0 {
			a.raise(High, "it changes the node's %s", strings.Join(keys, ", "))
		}
	}
	return nil
}

// rateAgentCommand rates the old form of an agent call as the route of the same name.
func (a *assessment) rateAgentCommand() {
	path := a.req.Operation.Path + "/" + a.params.text("command")
	r, reviewed := rowOf(http.MethodGet, path)
	if !reviewed {
		r, _ = rowOf(http.MethodPost, path)
	}
	if r.Level >= High {
		a.raise(r.Level, "%s", r.phrase)
	}
}

var unusualInFilename = lazy.Regexp(`[^a-zA-Z0-9_.-]`)

// uploadName returns the name under which Proxmox stores an upload.
func (a *assessment) uploadName() string {
	name := strings.TrimSuffix(a.params.text("filename"), "\n")
	return unusualInFilename().ReplaceAllString(name[strings.LastIndexAny(name, `/\`)+1:], "_")
}

// rateUpload looks for the file that Proxmox would silently replace.
func (a *assessment) rateUpload() {
	name := a.uploadName()
	// The underscores that stand for a letter beyond ASCII depend on its encoding.
	predictable := name != "" && !strings.ContainsFunc(a.params.text("filename"), func(r rune) bool { return r > '~' })

	files, err := a.cluster.objects(pathOf("nodes", a.node, "storage", a.params.text("storage"), "content"), nil)
	switch {
	case err != nil || !predictable:
		a.raise(Destructive, "any file of the same name on the storage, which could not be ruled out")
	case slices.ContainsFunc(files, func(file settings) bool { return strings.HasSuffix(file.text("volid"), "/"+name) }):
		a.raise(Destructive, "the file %s that is on the storage now", name)
	}
}
