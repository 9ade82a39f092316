package mcps_test

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

const day = 24 * time.Hour

var backups = []pvesim.Option{
	pvesim.Storage{Name: "vault", Type: "nfs", Retention: "keep-last=3"},
	pvesim.Backup{VMID: 100, Storage: "vault", Age: day, Notes: "newer"}, pvesim.Backup{VMID: 100, Storage: "vault", Age: 2 * day, Notes: "older"},
	pvesim.Backup{VMID: 200, Storage: "vault", Age: day}, pvesim.Backup{VMID: 200, Storage: "vault", Age: 2 * day, Notes: "stale"},
}

const vault = "/nodes/pve1/storage/vault/content"

func backupOf(w *world, id int64) string {
	found, err := w.api.NodeStorageContentGet(w.Context(), "pve1", "vault", api.NodeStorageContentGetParams{VMID: &id})
	w.must(err)
	return slices.MaxFunc(found, func(a, b api.StorageVolume) int { return cmp.Compare(*a.CTime, *b.CTime) }).VolID
}

func init() {
	create := at(100, "storage", "vault")
	prune := args{"storage": "vault", "prune_backups": "keep-last=1"}
	restore := args{"node": "pve1", "vmid": "500"}
	cover(
		row{
			tool: "list_backups", with: backups,
			least:   call{want: []string{"4 files.", "!cannot see"}, check: entries(1)},
			fullest: call{args: at(200, "storage", "vault"), want: []string{"2 files.", "vzdump-lxc-200", "!qemu"}},
			more:    []call{{args: args{"storage": "local"}, check: entries(0)}},
		},
		row{
			tool: "list_backups", with: append(slices.Clone(backups), pvesim.Token{ID: "audit@pve!ci", Role: "PVEAuditor"}),
			setup: mcptest.Setup{Env: mcptest.Env{"PROXMOX_USER": "audit@pve", "PROXMOX_TOKEN_NAME": "ci"}},
			least: call{want: []string{"backups that the token cannot see"}},
		},
		row{
			tool: "create_backup", with: backups,
			least: call{args: create, check: all(sent("remove=0", "mode=snapshot", "compress=zstd"), shows(vault, "older", ".vma.zst"))},
			fullest: call{
				args:  plus(create, args{"compress": "gzip", "mode": "stop", "notes": "C:\\new\n{{guestname}}", "prune": true}),
				check: all(sent("remove=1", "mode=stop"), shows(vault, ".vma.gz", `"C:\\new\nweb"`)),
			},
			refused: args{"compress": "lz4", "node": "pve2"},
		},
		row{
			tool: "restore_backup", with: backups, found: func(w *world) args { return args{"archive": backupOf(w, 100)} },
			least:   call{args: restore, check: all(guestHas(500, "type=qemu", "name=web", "status=stopped"), sent("unique=1"))},
			fullest: call{args: plus(restore, args{"storage": "shared", "unique": false}), check: all(guestHas(500, "scsi0=shared:"), sent("unique=0"))},
			refused: args{"vmid": "101"},
		},
		row{
			tool: "restore_backup", with: backups, found: func(w *world) args { return args{"archive": backupOf(w, 200)} },
			least: call{args: restore, check: guestHas(500, "type=lxc", "hostname=dns")},
		},
		row{
			tool: "delete_backup", with: backups, found: func(w *world) args { return args{"volid": backupOf(w, 100)} },
			least:   call{args: args{"node": "pve1", "storage": "vault"}, want: []string{`"volid": "vault:backup/`}, check: shows(vault, "!newer", "older")},
			refused: args{"volid": "local-lvm:vm-101-disk-0"},
		},
		row{
			tool: "prune_backups", with: backups,
			least:   call{args: prune, check: shows(vault, "newer", "!older", "!stale")},
			fullest: call{args: plus(prune, args{"type": "qemu", "node": "pve2", "vmid": "100"}), check: shows(vault, "newer", "!older", "stale")},
			refused: args{"prune_backups": ""},
		},
	)
}

func TestPruningNamesWhatIsLost(t *testing.T) {
	w := start(t, mcptest.Setup{}, backups...)
	w.client.OK("prune_backups", args{"storage": "vault", "prune_backups": "keep-last=1"}, "2 backups (6G)", "vault:backup/vzdump-lxc-200", "!"+backupOf(w, 100))
}
