package mcp_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

const farSecret = "fa25ec7e-0000-4000-8000-0000000000fa"

// crossing returns a lab with these fixtures that can reach prod, which has a VM 100 of its own.
func crossing(t *testing.T, prodLimits config.Instance, prodToken pvesim.Token, inLab ...pvesim.Option) estate {
	nodes := []pvesim.Option{pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2"}}
	prodToken.ID, prodToken.Secret = "far@pve!own", farSecret
	prod := mcptest.Sim(t, append(nodes, pvesim.VM{ID: 100, Name: "web-01"}, prodToken, pvesim.Storage{Name: "local-lvm", Type: "lvmthin"}, pvesim.Storage{Name: "fast", Type: "rbd"})...)
	lab := mcptest.Sim(t, append(nodes, inLab...)...)
	lab.Reach(prod)
	prodLimits.SetToken(config.Token{User: "far@pve", Name: "own", Secret: farSecret})
	env := mcptest.Clusters(t, mcptest.Stored{Name: "lab", Host: lab}, mcptest.Stored{Name: "prod", Host: prod, Instance: prodLimits})
	return estate{mcptest.Dial(t, lab, mcptest.Setup{Answer: mcptest.Accept, Env: lo.Assign(env, mcptest.Env{"PROXMOX_MCP_JOB_STORE": "sqlite", "PROXMOX_MCP_JOB_SQLITE_PATH": filepath.Join(env["HOME"], "jobs")})}), prod, lab}
}

var admin = pvesim.Token{Role: "Administrator"}

func TestAGuestMovesToAnotherClusterAndItsTokenIsKeptNowhere(t *testing.T) {
	e := crossing(t, config.Instance{}, admin, pvesim.VM{ID: 100, Name: "web-01", Running: true})
	e.OK("guest_update", mcptest.Args{"guest": "lab/web-01", "set": mcptest.Args{"cores": 3}})
	e.Fails("guest_migrate", mcptest.Args{"guest": "web-01", "target": "prod/pve2"}, "ambiguous")
	answer := e.OK("guest_migrate", mcptest.Args{"guest": "lab/web-01", "target": "prod/pve2", "target_storage": "fast"}, "running as prod/101 on pve2", "stopped as lab/100")
	asked := lo.LastOrEmpty(e.Asked())
	mcptest.Contains(t, asked, "hands the API token of prod", "source stays in lab", "pending changes do not arrive: cores", "100 is taken in prod, so it gets 101")

	arrived, source := lo.Must(e.prod.Guest(101)), lo.Must(e.lab.Guest(100))
	if arrived.Node != "pve2" || arrived.Status != "running" || !strings.HasPrefix(arrived.Config["scsi0"], "fast:") || source.Status != "stopped" || source.Lock != "migrate" {
		t.Errorf("arrived %+v, left %+v", arrived, source)
	}
	kept := asked + answer + e.Log() + e.OK("change_list", nil, "[prod] From lab")
	files, _ := filepath.Glob(filepath.Join(filepath.Dir(e.StateDir), "*", "*"))
	for _, file := range files {
		content, _ := os.ReadFile(file)
		kept += string(content)
	}
	if strings.Contains(kept, farSecret) || !strings.Contains(kept, "target-endpoint") {
		t.Errorf("the secret was kept, or the history was not among %v", files)
	}
}

func TestManyGuestsMoveWithOneYes(t *testing.T) {
	e := crossing(t, config.Instance{}, admin, pvesim.VM{ID: 100, Name: "a"}, pvesim.VM{ID: 101, Name: "b"},
		pvesim.Container{ID: 200, Running: true, Config: map[string]string{"unprivileged": "1"}}, pvesim.VM{ID: 102, Name: "held", Protected: true})
	e.OK("guest_migrate", mcptest.Args{"guests": "lab/*", "target": "prod", "delete_source": true}, "protection")
	names := lo.Map([]int{101, 200}, func(vmid, _ int) string { return lo.Must(e.prod.Guest(vmid)).Name })
	if len(e.Asked()) != 1 || !slices.Equal(names, []string{"b", "ct200"}) || !e.prod.HasVM(103) || e.lab.HasVM(100) || !e.lab.HasVM(102) {
		t.Errorf("asked %v, and prod has %v", e.Asked(), names)
	}
}

func TestBothClustersAreCheckedBeforeAMigration(t *testing.T) {
	with := func(key, value string) pvesim.VM { return pvesim.VM{Config: map[string]string{key: value}} }
	basics := []string{"Sys.Audit", "Sys.Incoming", "VM.Audit", "VM.Allocate", "Datastore.Audit", "Datastore.AllocateSpace", "SDN.Use"}
	for refusal, tc := range map[string]struct {
		vm     pvesim.VM
		limits config.Instance
		token  pvesim.Token
		args   mcptest.Args
	}{
		"under HA":                {vm: pvesim.VM{HA: true}},
		"1 snapshot":              {vm: pvesim.VM{Snapshots: []pvesim.Snapshot{{Name: "old"}}}},
		"locked":                  {vm: pvesim.VM{Lock: "backup"}},
		"may set its hookscript":  {vm: with("hookscript", "local:snippets/a.sh")},
		"hardware of its node":    {vm: with("hostpci0", "0000:01:00")},
		"no bridge vmbr9":         {args: mcptest.Args{"target_bridge": "vmbr9"}},
		"nowhere":                 {args: mcptest.Args{"target_storage": "local-lvm=nowhere"}},
		"from ZFS to ZFS":         {vm: pvesim.VM{Storage: "tank"}},
		"100 is taken in prod":    {args: mcptest.Args{"target_vmid": 100}},
		"no Proxmox VE cluster":   {args: mcptest.Args{"target": "typo/pve2"}},
		"for a target in another": {args: mcptest.Args{"target": "pve2", "delete_source": true}},
		"Sys.Incoming":            {token: pvesim.Token{Role: "PVEAuditor"}},
		"lacks VM.Config.":        {token: pvesim.Token{Privileges: basics}},
		"read-execute":            {limits: config.Instance{AccessTier: "read-execute"}},
		"frozen":                  {},
	} {
		t.Run(refusal, func(t *testing.T) {
			t.Parallel()
			tc.vm.ID, tc.vm.Name = 300, "mover"
			e := crossing(t, tc.limits, lo.Ternary(tc.token.Role == "" && tc.token.Privileges == nil, admin, tc.token), tc.vm,
				pvesim.Storage{Name: "local-lvm", Type: "lvmthin"}, pvesim.Storage{Name: "tank", Type: "zfspool"})
			if refusal == "frozen" {
				lo.Must0(store.New(e.StateDir).Freeze(store.Freeze{Cluster: "prod", Addresses: []string{"elsewhere"}}))
			}
			e.Fails("guest_migrate", lo.Assign(mcptest.Args{"guest": "lab/mover", "target": "prod/pve2"}, tc.args), refusal)
			if len(e.Asked())+len(mcptest.Writes(e.lab))+len(mcptest.Writes(e.prod)) > 0 {
				t.Error("it was asked or sent")
			}
		})
	}
}
