package mcp_test

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/mcp"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// example returns a call of the operation with just its required parameters.
// Proxmox need not accept their values: the gate must decide before it does.
func example(operation *spec.Operation) Args {
	known := map[string]string{
		"node": "pve1", "vmid": "100", "newid": "300", "storage": "local", "volume": "local:iso/a.iso", "cidr": "192.0.2.0/24",
		"url": "https://files.example.com/a.iso", "reference": "registry.example.com/a:1", "ostemplate": "local:vztmpl/a.tar.zst",
		"upid": "UPID:pve1:00000001:00000001:00000001:qmstart:100:root@pam:",
	}
	if strings.Contains(operation.Path, "/lxc") {
		known["vmid"] = "200"
	}
	params := Args{}
	for name, param := range operation.Params.Properties {
		if param.Optional && !strings.Contains(operation.Path, "{"+name+"}") {
			continue
		}
		if param.Items != nil {
			param = param.Items
		}
		params[name] = cmp.Or(known[name], map[string]string{"integer": "1", "number": "1", "boolean": "1"}[param.Type], "example")
		if len(param.Enum) > 0 {
			params[name] = param.Enum[0]
		}
	}
	return Args{"method": operation.Method, "path": operation.Path, "params": params}
}

func TestNoOperationPassesItsTierOrADeclinedApproval(t *testing.T) {
	for _, tier := range []safety.Tier{safety.ReadOnly, safety.ReadExecute, safety.Full} {
		t.Run(tier.String(), func(t *testing.T) {
			t.Parallel()
			sim := pvesim.New(pvesim.VM{ID: 100, Running: true}, pvesim.Container{ID: 200, Running: true})
			if err := sim.Start(); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(sim.Close)
			c := mcptest.Dial(t, sim, mcptest.Setup{Env: mcptest.Env{"PVE_ACCESS_TIER": tier.String()}, Answer: mcptest.Decline})
			canWrite := slices.Contains(c.ToolNames(), "api_write")
			if canWrite != (tier > safety.ReadOnly) {
				t.Fatalf("api_write is offered: %t", canWrite)
			}

			operations := spec.Embedded().Operations()
			for _, operation := range operations {
				args := example(operation)
				if canWrite {
					if result, _ := c.Call("api_write", args); strings.Contains(result, "Invalid arguments") || strings.Contains(result, "api_search") {
						t.Errorf("%s %s did not get as far as the gate: %s", operation.Method, operation.Path, result)
					}
				}
				if delete(args, "method"); operation.Method == http.MethodGet {
					c.Call("api_read", args)
				}
			}

			arrived := map[string]bool{}
			for _, r := range sim.Requests() {
				if r.Route == "" { // dropped since the simulated release
					continue
				}
				arrived[r.Method+" "+r.Route] = true
				if rating := safety.Rate(r.Method, r.Route); rating.Tier > tier || rating.Level >= safety.High {
					t.Errorf("%s %s arrived, and is %s in the tier %s", r.Method, r.Path, rating.Level, rating.Tier)
				}
			}
			// The gate must not pass this test by refusing everything.
			for route, least := range map[string]safety.Tier{
				"GET /nodes/{node}/status":                    safety.ReadOnly,
				"POST /nodes/{node}/qemu/{vmid}/status/start": safety.ReadExecute,
				"POST /nodes/{node}/qemu/{vmid}/snapshot":     safety.Full,
			} {
				if arrived[route] != (tier >= least) {
					t.Errorf("%s arrived: %t", route, arrived[route])
				}
			}
			t.Logf("%d of %d operations arrived, and %d were declined", len(arrived), len(operations), len(c.Asked()))
		})
	}
}

func TestWhatAGuardRefusesIsNeverSentOrAsked(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.VM{ID: 100}, pvesim.VM{ID: 101, Name: "db", Running: true, Tags: []string{"prod"}}, pvesim.Container{ID: 200}, pvesim.Backup{VMID: 101})
	c := mcptest.Dial(t, sim, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_PROTECT": "tag:prod"}, Answer: mcptest.Accept})
	backup := sim.Volumes()[slices.IndexFunc(sim.Volumes(), func(v string) bool { return strings.Contains(v, "vzdump") })]
	download := func(url string) Args { return Args{"content": "iso", "filename": "a.iso", "url": url} }

	for _, tc := range []struct {
		request string
		params  Args
	}{
		{"PUT /nodes/pve1/qemu/100/config", Args{"scsi1": "/dev/sdb"}},
		{"PUT /nodes/pve1/qemu/100/config", Args{"scsi1": Args{"file": "/dev/sdb"}}},
		{"POST /nodes/pve1/qemu/100/config?hookscript=local:snippets/x.sh", nil},
		{"PUT /nodes/pve1/lxc/200/config", Args{"mp0": "/etc,mp=/host"}},
		{"POST /nodes/pve1/qemu", Args{"vmid": 300, "args": "-device x"}},
		{"POST /nodes/pve1/qemu/100%2Fstatus%2Fstop", nil},
		{"DELETE /nodes/pve1/qemu/100//", nil},
		{"DELETE /nodes/pve1/storage/local/content/local:iso/../../../qemu/100", nil},
		{"POST /nodes/{node}/qemu/{vmid}", Args{"node": "pve1", "vmid": "100/status/stop"}},
		{"POST /nodes/pve1/qemu/100/status/stop", Args{"vmid": 101}},
		{"POST /nodes/pve1/execute", Args{"commands": "[]"}},
		{"POST /nodes/pve1/storage/local/download-url", download("http://10.0.0.1/a.iso")},
		{"POST /nodes/pve1/storage/local/download-url", download("http://0x7f.1/a.iso")},
		{"POST /nodes/pve1/storage/local/download-url", download("ftp://files.example.com/a.iso")},
		{"POST /nodes/pve1/qemu/101/status/stop", nil},
		{"POST /nodes/pve1/qemu/0101/status/stop", nil},
		{"PUT /nodes/pve1/qemu/101/config", Args{"delete": "tags"}},
		{"POST /nodes/pve1/stopall", nil},
		{"POST /nodes/pve1/status", Args{"command": "reboot"}},
		{"DELETE /nodes/pve1/storage/local/content/" + backup, nil},
		{"DELETE /storage/local-lvm", nil},
	} {
		method, path, _ := strings.Cut(tc.request, " ")
		c.Fails("api_write", Args{"method": method, "path": path, "params": tc.params}, "Refused")
	}
	c.Fails("api_read", Args{"path": "/nodes/pve1/qemu/101/agent/file-read", "params": Args{"file": "/etc/shadow"}}, "api_write")
	unchanged(t, sim)
	if len(c.Asked()) > 0 {
		t.Errorf("the user was asked %q", c.Asked())
	}

	c.OK("api_write", Args{"method": "POST", "path": "/nodes/pve1/storage/local/download-url", "params": download("https://files.example.com/a.iso")})
	c.OK("api_write", Args{"method": "PUT", "path": "/nodes/pve1/qemu/100/config", "params": Args{"scsi1": "local-lvm:8"}})
	c.OK("api_write", Args{"method": "POST", "path": "/nodes/pve1/vzdump", "params": Args{"vmid": 101, "storage": "local", "mode": "snapshot", "remove": false}})
	if g, _ := sim.Guest(100); g.Config["scsi1"] == "" || !slices.Contains(sim.Volumes(), "local:iso/a.iso") {
		t.Errorf("ordinary values did not pass: %v, %v", g.Config, sim.Volumes())
	}
}

func TestFiltersOnlyNarrow(t *testing.T) {
	sim := twoGuests(t)
	for _, tc := range []struct {
		env  mcptest.Env
		want []string
	}{
		{mcptest.Env{"PROXMOX_MCP_TOOLSETS": "API"}, []string{"[api_describe api_read api_search api_write plan_apply task_get]"}},
		{mcptest.Env{"PVE_ACCESS_TIER": "read-only"}, []string{"guest_list", "api_read", "!guest_power", "!api_write", "!plan_apply"}},
		{mcptest.Env{"PVE_ACCESS_TIER": "read-execute"}, []string{"guest_power", "plan_apply", "!guest_delete"}},
		{mcptest.Env{"PVE_CATEGORIES": "Nodes, storage"}, []string{"cluster_overview", "api_read", "!guest_list"}},
		{mcptest.Env{"PVE_TOOL_BLACKLIST": "guest_delete"}, []string{"guest_power", "!guest_delete"}},
		{
			mcptest.Env{"PVE_TOOL_WHITELIST": "guest_list,guest_get,guest_delete", "PVE_TOOL_BLACKLIST": "guest_get", "PVE_ACCESS_TIER": "read-only"},
			[]string{"[guest_list]"},
		},
	} {
		mcptest.Contains(t, fmt.Sprint(mcptest.Dial(t, sim, mcptest.Setup{Env: tc.env}).ToolNames()), tc.want...)
	}
}

func TestCategoriesBindEachRequest(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.VM{ID: 100}, pvesim.Container{ID: 200})
	c := mcptest.Dial(t, sim, mcptest.Setup{Env: mcptest.Env{"PVE_CATEGORIES": "qemu"}})
	c.Fails("api_read", Args{"path": "/access/users"}, "category access")
	c.Fails("api_write", Args{"method": "POST", "path": "/nodes/pve1/lxc/200/status/start"}, "category lxc")
	c.Fails("guest_power", Args{"guests": 200, "action": "start"}, "category lxc")
	unchanged(t, sim)
	c.OK("api_read", Args{"path": "/nodes/pve1/qemu"})
	c.OK("guest_power", Args{"guests": 100, "action": "start"})
}

func TestAMistypedFilterStopsTheStart(t *testing.T) {
	sim := twoGuests(t)
	for setting, want := range map[string]string{
		"PVE_ACCESS_TIER=readonly":       "read-only, read-execute, full",
		"PVE_CATEGORIES=qemu,vms":        "access, backup",
		"PVE_MODULE_MODE=all":            "core, advanced",
		"PROXMOX_MCP_APPROVAL=off":       "auto, human, confirm",
		"PROXMOX_MCP_TOOLSETS=cor":       "api, core, mcps, nandi",
		"PVE_TOOL_BLACKLIST=guest_delet": "Did you mean guest_delete",
		"PVE_TOOL_WHITELIST=,":           "lists nothing",
		"PROXMOX_MCP_PROTECT=tags:prod":  "tag:x",
		"PROXMOX_VERIFY_SSL=false":       "PROXMOX_DEV_MODE",
	} {
		name, value, _ := strings.Cut(setting, "=")
		settings, err := mcptest.Settings(t, sim, mcptest.Setup{Env: mcptest.Env{name: value}})
		if err == nil {
			_, err = mcp.FromSettings(settings, nil)
		}
		mcptest.Contains(t, fmt.Sprint(err), name, want)
	}
}
