package mcp_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

func TestTheHistoryBelongsToTheClusterAndNotToItsAddress(t *testing.T) {
	sim, other := twoGuests(t), twoGuests(t)
	c := mcptest.Dial(t, sim, mcptest.Setup{})
	c.OK("guest_power", startBoth)
	byName := strings.Replace(sim.URL(), "127.0.0.1", "localhost", 1)
	for _, hosts := range []string{byName, byName + "," + sim.URL(), sim.URL() + "/"} {
		mcptest.Dial(t, sim, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_STATE_DIR": c.StateDir, "PROXMOX_HOST": hosts}}).OK("change_list", nil, "Start 2 guests")
	}
	address := lo.Must(url.Parse(other.URL()))
	neighbour := mcptest.Dial(t, other, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_STATE_DIR": c.StateDir, "PROXMOX_HOST": address.Hostname(), "PROXMOX_PORT": address.Port()}})
	neighbour.OK("change_list", nil, "No change")
	neighbour.Fails("change_undo", Args{"change": history(t, c)[0].ID}, "no change")
}

func TestAChangeOfFormat1CanStillBeUndone(t *testing.T) {
	dir := t.TempDir()
	lo.Must0(os.CopyFS(dir, os.DirFS("../internal/store/testdata/2b6ff35")))
	state := store.New(dir)
	defer state.Close()
	old := lo.Must(state.Changes(t.Context(), store.ChangeFilter{ID: "c-u4dtfsdv2c"}))[0]
	var left map[string]any
	lo.Must0(json.Unmarshal(old.Steps[0].After, &left))

	sim := mcptest.Sim(t, pvesim.Node{Name: "pve3"}, pvesim.VM{ID: 123, Name: "old-wiki"})
	sim.ChangeGuest(123, func(g *pvesim.GuestState) {
		g.Config = lo.MapValues(lo.OmitByKeys(left, []string{"digest"}), func(v any, _ string) string { return fmt.Sprint(v) })
	})
	address := lo.Must(url.Parse(sim.URL()))
	c := mcptest.Dial(t, sim, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_STATE_DIR": dir, "PROXMOX_HOST": address.Hostname(), "PROXMOX_PORT": address.Port()}})
	c.OK("change_list", nil, "c-u4dtfsdv2c", "c-r6qdtjhum2", "unfinished, since its server stopped", "!private-words")
	c.Fails("change_undo", Args{"change": old.ID}, "frozen (storage migration)")
	lo.Must0(state.Unfreeze(""))
	c.OK("change_undo", Args{"change": old.ID}, "Done")
	c.Fails("task_resume", Args{"task": "c-hheksgfhw6"}, "earlier release")
	if g, _ := sim.Guest(123); g.Config["cores"] != "1" {
		t.Errorf("it has %s cores", g.Config["cores"])
	}
	if _, err := state.Verify(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestACommandAndItsOutputAreStoredNowhere(t *testing.T) {
	sim, jobs := mcptest.Sim(t, pvesim.VM{ID: 100, Running: true}, pvesim.Container{ID: 200, Running: true}), t.TempDir()
	c := mcptest.Dial(t, sim, mcptest.Setup{Answer: mcptest.Accept, Env: mcptest.Env{
		"PROXMOX_MCP_TOOLSETS": "all", "PVE_MODULE_MODE": "advanced", "PROXMOX_MCP_JOB_STORE": "sqlite", "PROXMOX_MCP_JOB_SQLITE_PATH": filepath.Join(jobs, "jobs.db"),
	}})
	const command = "echo private-words"
	c.OK("guest_exec", Args{"guest": 100, "command": command}, "| private-words")
	c.OK("guest_exec", Args{"guest": 200, "command": "cat", "stdin": "private-words"}, "| private-words")
	c.OK("execute_container_command", Args{"node": "pve1", "vmid": "200", "command": command}, "private-words")
	c.OK("vm_agent_exec", Args{"node": "pve1", "vmid": "100", "command": command})
	c.Fails("pve_exec_in_container", Args{"ctid": 200, "command": command + "; false"}, "private-words")
	c.OK("api_write", Args{"method": "POST", "path": "/nodes/pve1/qemu/100/agent/exec", "params": Args{"command": []string{"echo", "private-words"}}})
	mcptest.Contains(t, filesIn(c.StateDir)+filesIn(jobs)+c.Log()+c.OK("change_list", nil), "guest_exec", "!private-words")
	c.OK("guest_exec", Args{"guest": 200, "command": "echo " + pvesim.TokenSecret}, "!"+pvesim.TokenSecret)
	c.OK("guest_exec", Args{"guest": 200, "command": "echo -----BEGIN PRIVATE KEY-----; echo " + strings.Repeat("MIIEvQ00", 8) + "; echo -----END PRIVATE KEY-----"}, "!MIIEvQ")
}
