package core_test

import (
	"testing"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

func TestStorageList(t *testing.T) {
	token, setup := as("")
	sim := threeNodes(t, token, pvesim.Storage{Name: "nas", Type: "pbs", Used: 0.75, DownOn: []string{"pve1"}}, pvesim.Storage{Name: "old", Disabled: true})
	sim.SetNodeOnline("pve3", false)
	c := mcptest.Dial(t, sim, mcptest.Setup{})
	mcptest.Contains(t, squeezed(c.OK("storage_list", nil)),
		"8 storages", "nas on pve1", "Offline: pve3", "Disabled: old", "CONTENT nas shared pbs 768G/1T (75%) 256G backup", "local pve3 dir ? ?")
	c.OK("storage_list", Args{"node": "pve2", "content": "images"}, "2 storages", "local-lvm", "!nas", "!UNAVAILABLE")
	c.Fails("storage_list", Args{"storage": "lokal"}, "local, local-lvm, nas, shared")
	mcptest.Dial(t, sim, setup).OK("storage_list", nil, "Datastore.Audit", "!0 storages")
}

func TestStorageContent(t *testing.T) {
	for _, release := range []string{"8.4", "9.2"} {
		token, auditor := as("PVEAuditor")
		sim := threeNodes(t, token, pvesim.Release(release), pvesim.VM{ID: 100, Name: "web-01"}, pvesim.File{Volume: "shared:iso/debian.iso"},
			pvesim.Backup{VMID: 100, Storage: "shared", Age: 3 * time.Hour, Protected: true, Notes: "before\nupgrade"},
			pvesim.Backup{VMID: 117, Storage: "shared", Age: 72 * time.Hour})
		c := mcptest.Dial(t, sim, mcptest.Setup{})
		mcptest.Contains(t, squeezed(c.OK("storage_content", nil)), "4 volumes on 7 storages", "2 backup, 1 images, 1 iso", `3h web-01 protected, "before upgrade"`)
		c.OK("storage_content", Args{"guest": "web-01"}, "2 volumes", "local-lvm:vm-100-disk-0", "!debian.iso")
		c.OK("storage_content", Args{"guest": 117}, "1 volume", "vzdump-qemu-117")
		c.OK("storage_content", Args{"content": "backup", "limit": 1}, "vzdump-qemu-100", `cursor "1"`, "!qemu-117")
		c.OK("storage_content", Args{"content": "backup", "cursor": "1"}, "vzdump-qemu-117", "!qemu-100")
		c.OK("storage_content", Args{"storage": "local"}, "0 volumes on 3 storages", "!hidden")
		c.Fails("storage_content", Args{"guest": "web-1"}, "Did you mean web-01?")

		audit := mcptest.Dial(t, sim, auditor)
		audit.OK("storage_content", Args{"content": "backup"}, "0 volumes visible", "Datastore.AllocateSpace and VM.Backup", "!VM.Config.Disk")
		audit.OK("storage_content", Args{"storage": "local-lvm"}, "VM.Config.Disk", "!VM.Backup")
		audit.OK("storage_content", Args{"content": "iso"}, "debian.iso", "!hidden")

		sim.SetNodeOnline("pve3", false)
		c.OK("storage_content", Args{"content": "iso"}, "debian.iso", "local on pve3 is unknown")
	}
}
