package bootstrap_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/internal/roles"
	"github.com/proxmoxmcp/proxmox-mcp/mcp"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

var cluster = []pvesim.Option{
	pvesim.Node{Name: "pve1", Updates: []string{"openssl"}}, pvesim.Node{Name: "pve2"}, pvesim.Node{Name: "pve3"},
	pvesim.Storage{Name: "local", Content: []string{"iso", "vztmpl", "backup", "import"}}, pvesim.Storage{Name: "ceph", Type: "rbd"}, pvesim.Storage{Name: "pbs", Type: "pbs"},
	pvesim.VM{ID: 100, Name: "web", Running: true, Pool: "prod"}, pvesim.VM{ID: 101, Name: "db", Running: true, HA: true, Storage: "shared"},
	pvesim.VM{ID: 102, Name: "base", Template: true}, pvesim.VM{ID: 103, Node: "pve3"}, pvesim.Container{ID: 200, Name: "dns", Running: true},
	pvesim.Backup{VMID: 100}, pvesim.File{Volume: "local:vztmpl/debian-13-standard_13.1-2_amd64.tar.zst"},
	pvesim.File{Volume: "local:import/debian.qcow2"}, pvesim.PastTask{Type: "vzdump", Error: "job errors"},
}

// coreCalls are made in order, each in the tiers that offer its tool. $task is the last task seen.
var coreCalls = []string{
	`cluster_overview {}`, `cluster_health {}`, `node_get {"node":"pve1"}`, `guest_list {}`, `guest_get {"guest":"web"}`, `guest_get {"guest":"dns"}`,
	`guest_diagnose {"guest":"web"}`, `storage_list {}`, `storage_content {"storage":"local"}`, `backup_report {}`, `task_list {"status":"all"}`,
	`task_get {"task":"$task"}`, `log_read {"node":"pve1"}`, `log_read {"source":"cluster"}`, `log_read {"source":"firewall","node":"pve1"}`,
	`log_read {"source":"ceph"}`, `metrics_get {"target":"web"}`, `metrics_get {"target":"pve1"}`, `metrics_get {"target":"shared"}`, `change_list {}`, `capacity_report {}`,
	`firewall_check {"from":"dns","to":"web","port":"22"}`, `access_report {"guest":"web"}`,
	`api_search {"query":"guests"}`, `api_describe {"method":"GET","path":"/version"}`, `api_read {"path":"/cluster/ha/status/current"}`,

	`guest_power {"guests":"web,dns","action":"reboot"}`, `backup_create {"guests":"web,dns","storage":"local"}`,
	`guest_migrate {"guest":"db","target":"pve2"}`, `guest_migrate {"guest":"dns","target":"pve2"}`, `node_drain {"node":"pve3"}`, `cluster_balance {}`,
	`api_write {"method":"POST","path":"/nodes/pve1/qemu/100/status/reset"}`,

	`guest_create {"name":"a","from":"base"}`, `guest_create {"name":"b","from":"local:import/debian.qcow2","node":"pve1","user":"me","ip":"dhcp"}`,
	`guest_create {"name":"c","from":"local:vztmpl/debian-13-standard_13.1-2_amd64.tar.zst","node":"pve1"}`,
	`guest_update {"guest":"web","set":{"cores":2,"memory":4096,"tags":"x","startup":"order=1"},"resize":{"scsi0":"+1G"}}`,
	`guest_update {"guest":"web","set":{"tags":"y"}}`, `change_undo {"change":"$change"}`, `guest_exec {"guest":"web","command":"hostname"}`,
	`snapshot_create {"guest":"web","name":"before"}`, `snapshot_rollback {"guest":"web","name":"before"}`, `snapshot_delete {"guest":"web","name":"before"}`,
	`backup_restore {"backup":"web","vmid":300}`, `image_download {"url":"https://example.com/debian.iso","node":"pve1"}`, `guest_delete {"guest":"a"}`,
	`backup_create {"guests":"db","storage":"pbs"}`, `backup_test {"guests":"db"}`, `backup_files {"backup":"db","path":"/etc/hostname"}`,
	`guest_update {"guests":"b,c","pool":"prod","ha":"on"}`, `guest_screen {"guest":"web"}`,
	`firewall_update {"target":"web","port":"22","deny":"*"}`, `storage_update {"storage":"local","keep":"1"}`,
}

// These need a task under way or a waiting plan, and no privilege of their own, or they need SSH or the extra access.
var notCalled = []string{"access_update", "node_update", "plan_apply", "task_cancel", "task_resume"}

// beyond is what Proxmox itself must refuse a tier's token, and so those of the tiers before it.
var beyond = map[safety.Tier][]string{
	safety.ReadOnly: {
		"POST /nodes/pve1/qemu/100/status/stop", "POST /nodes/pve1/qemu/100/migrate?target=pve2", "POST /nodes/pve1/vzdump?vmid=100&storage=local",
	},
	safety.ReadExecute: {
		"DELETE /nodes/pve3/qemu/103", "PUT /nodes/pve1/qemu/100/config?cores=4", "POST /nodes/pve1/qemu/100/snapshot?snapname=mine",
		"POST /nodes/pve1/qemu/102/clone?newid=400", "POST /nodes/pve1/qemu/100/agent/exec?command=id", "GET /nodes/pve1/qemu/100/agent/file-read?file=/etc/shadow",
		"POST /nodes/pve1/status?command=reboot", "DELETE /storage/local", "PUT /cluster/firewall/options?enable=1", "DELETE /cluster/ha/resources/vm:101",
	},
	safety.Full: {
		"POST /access/users?userid=other@pve", "PUT /access/acl?path=/&users=mcp@pve&roles=Administrator", "POST /access/roles?roleid=mine",
	},
}

func TestEachTiersToolsWorkWithItsRole(t *testing.T) {
	for release, major := range map[string]roles.Release{"8.4": roles.PVE8, "9.2": roles.PVE9} {
		for tier := safety.ReadOnly; tier <= safety.Full; tier++ {
			t.Run(release+"/"+tier.String(), func(t *testing.T) {
				t.Parallel()
				n := newNode(t, slices.Concat(cluster, []pvesim.Option{pvesim.Release(release)})...)
				n.paste("--tier", tier.String())
				for wider := tier; wider <= safety.Full; wider++ {
					n.refuses(n.as(defaultToken, n.secret), beyond[wider]...)
				}
				report, _, _ := command(t, n.env(tier.String()), "doctor")
				contains(t, report, "[GREEN] privileges", "![RED]", "!note:")

				var optional []string
				for _, o := range roles.OptIns {
					if o.AddsTo(tier, major) {
						optional = append(optional, o.Privileges...)
					}
				}
				n.connect(tier, "mcps,nandi", optional).simpleReads()
				n.connect(tier, "core", optional).core()
			})
		}
	}
}

// An assistant uses the token through a real server.
type assistant struct {
	*node
	session  *sdk.ClientSession
	tier     safety.Tier
	tools    []*sdk.Tool
	optional []string // the privileges that it would have to opt in to
}

func (n *node) connect(tier safety.Tier, toolsets string, optional []string) assistant {
	env := n.env(tier.String())
	env["PROXMOX_MCP_TOOLSETS"], env["PVE_MODULE_MODE"], env["PROXMOX_DANGEROUSLY_ALLOW_DESTRUCTIVE"] = toolsets, "advanced", "true"
	settings, err := config.Sources{Lookup: lookup(env)}.Load()
	n.must(err)
	settings.SSH.Strategy = sshexec.Disabled
	settings.Hooks.Resolve = func(context.Context, string) ([]netip.Addr, error) {
		return []netip.Addr{netip.MustParseAddr("93.184.215.14")}, nil // the simulator downloads nothing
	}
	server, err := mcp.FromSettings(settings, slog.New(slog.DiscardHandler))
	n.must(err)
	n.Cleanup(func() { server.Close() })
	serverEnd, clientEnd := sdk.NewInMemoryTransports()
	go server.Serve(n.Context(), serverEnd) //nolint:errcheck // it ends with the test
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(n.Context(), clientEnd, nil)
	n.must(err)
	list, err := session.ListTools(n.Context(), nil)
	n.must(err)
	return assistant{n, session, tier, list.Tools, optional}
}

// documented are the routes that [roles.Limits] names as out of reach below the tier full.
var documented = regexp.MustCompile(`^(/storage/\{storage\}|/cluster/sdn/(zones|controllers)/\{\w+\}|.*\{vmid\}/(firewall/log|migrate))$`)

// call fails the test if Proxmox refused something that is not an opt-in, or a documented limit of a simple read.
func (a assistant) call(name string, arguments any, simple bool) (text string, failed bool) {
	before := len(a.sim.Requests())
	result, err := a.session.CallTool(a.Context(), &sdk.CallToolParams{Name: name, Arguments: arguments})
	a.must(err)
	text = result.Content[0].(*sdk.TextContent).Text
	for _, r := range a.sim.Requests()[before:] {
		if r.Status != http.StatusForbidden || simple && a.tier != safety.Full && documented.MatchString(r.Route) {
			continue
		}
		at := slices.IndexFunc(a.optional, func(privilege string) bool { return strings.Contains(r.Reason, privilege) })
		if at < 0 || result.IsError && !strings.Contains(text, a.optional[at]) {
			a.Errorf("%s: %s %s: %s\n%s", name, r.Method, r.Path, r.Reason, text)
		}
	}
	return text, result.IsError
}

var (
	taskID   = regexp.MustCompile(`UPID:\S+:`)
	changeID = regexp.MustCompile(`\bc-\w{10}\b`)
)

func (a assistant) core() {
	var task, change string
	called := slices.Clone(notCalled)
	for _, line := range coreCalls {
		name, arguments, _ := strings.Cut(line, " ")
		if !slices.ContainsFunc(a.tools, func(t *sdk.Tool) bool { return t.Name == name }) {
			continue
		}
		if name == "change_undo" {
			changes, _ := a.call("change_list", nil, false)
			change = changeID.FindString(changes)
		}
		text, failed := a.call(name, json.RawMessage(strings.NewReplacer("$task", task, "$change", change).Replace(arguments)), false)
		if nothingToUndo := name == "change_undo" && a.tier != safety.Full; failed && !nothingToUndo {
			a.Errorf("%s: %s", line, text)
		}
		if found := taskID.FindString(text); found != "" {
			task = found
		}
		called = append(called, name)
	}
	for _, tool := range a.tools {
		if !slices.Contains(called, tool.Name) {
			a.Errorf("add a call of %s", tool.Name)
		}
	}
}

// simpleReads calls each read tool that needs no more than a node, guest, storage or pool.
func (a assistant) simpleReads() {
	worked := 0
	for _, tool := range a.tools {
		known := map[string]any{"node": "pve1", "vmid": 100, "storage": "local", "poolid": "prod"}
		if strings.Contains(tool.Name, "lxc") || strings.Contains(tool.Name, "container") {
			known["vmid"] = 200
		}
		required, _ := tool.InputSchema.(map[string]any)["required"].([]any)
		arguments := map[string]any{}
		for _, name := range required {
			if value, ok := known[name.(string)]; ok {
				arguments[name.(string)] = value
			}
		}
		if tool.Annotations.ReadOnlyHint && len(arguments) == len(required) {
			if _, failed := a.call(tool.Name, arguments, true); !failed {
				worked++
			}
		}
	}
	if a.Logf("%d simple reads worked", worked); worked < 110 {
		a.Errorf("only %d simple reads worked", worked)
	}
}
