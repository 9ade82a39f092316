package mcp_test

import (
	"testing"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func TestWhatAsksWithNoSettings(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.Storage{Name: "files", Type: "dir"}, pvesim.VM{ID: 100, Running: true, Config: map[string]string{"description": "owner: ops"}},
		pvesim.VM{ID: 101, Config: map[string]string{"boot": "order=ide2;scsi0", "ide2": "none,media=cdrom"}},
		pvesim.Container{ID: 200, Running: true}, pvesim.Container{ID: 201, Running: true, Storage: "files"})
	c := mcptest.Dial(t, sim, mcptest.Setup{Answer: mcptest.Decline})
	set := func(vmid int, key string, value any) Args { return Args{"guest": vmid, "set": Args{key: value}} }
	for _, args := range []Args{
		set(100, "net0", Args{"link_down": 1}), set(100, "net0", Args{"tag": 5}), {"guest": 100, "unset": "net0"}, set(200, "memory", 128),
		set(101, "cipassword", "correct horse"), set(101, "ide2", "local:iso/rescue.iso,media=cdrom"),
		set(100, "description", "mine"), {"guest": 100, "resize": Args{"scsi0": "+60T"}},
	} {
		c.Fails("guest_update", args, "not approved")
	}
	c.Fails("backup_create", Args{"guests": 201, "storage": "local"}, "not approved")
	unchanged(t, sim)
	for _, args := range []Args{
		set(100, "memory", "8G"), set(100, "tags", "web"), set(100, "net1", "virtio,bridge=vmbr0"), set(101, "net0", Args{"tag": 5}),
		set(101, "description", "first"), {"guest": 100, "resize": Args{"scsi0": "+5G"}},
	} {
		c.OK("guest_update", args, "Changed")
	}
	c.OK("backup_create", Args{"guests": "100,200", "storage": "local"}, "Backed up 2 of 2")
}

func TestAPoolThatTheTokenCannotSeeStaysProtected(t *testing.T) {
	token := pvesim.Token{ID: "limited@pve!mcp", Privileges: []string{"VM.Audit", "VM.Allocate", "Sys.Audit", "Datastore.Audit"}}
	sim := mcptest.Sim(t, token, pvesim.VM{ID: 100, Name: "wiki", Pool: "core"})
	c := mcptest.Dial(t, sim, mcptest.Setup{Answer: mcptest.Accept, Env: mcptest.Env{"PROXMOX_USER": "limited@pve", "PROXMOX_TOKEN_NAME": "mcp", "PROXMOX_MCP_PROTECT": "pool:core"}})
	c.Fails("guest_delete", deleteWiki, "Refused", "Pool.Audit")
	unchanged(t, sim)
}

func TestAWeakPasswordGarblesNothing(t *testing.T) {
	c := mcptest.Dial(t, mcptest.Sim(t, pvesim.VM{ID: 100, Running: true}), mcptest.Setup{Env: mcptest.Env{"PROXMOX_SSH_PASSWORD": "running"}})
	c.OK("guest_list", nil, "1 running", "!"+safety.Mask)
}

func TestTheHistoryKnowsHowACommandEnded(t *testing.T) {
	c := mcptest.Dial(t, mcptest.Sim(t, pvesim.VM{ID: 100, Running: true}, pvesim.Container{ID: 200, Running: true}), approving)
	for vmid, unseen := range map[int]string{100: "in doubt: started", 200: "in doubt: in doubt"} {
		for command, want := range map[string]string{"true": "done: done", "false": "failed: failed", "sleep 600": unseen} {
			c.OK("guest_exec", Args{"guest": vmid, "command": command, "timeout": lo.Ternary(want == unseen, "0.2s", "1m")})
			lastChangeIs(t, c, want)
		}
	}
}
