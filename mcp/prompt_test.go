package mcp_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

func office(t *testing.T) *pvesim.Sim {
	snapshots := []pvesim.Snapshot{{Name: "before-upgrade", Age: 72 * time.Hour}}
	return mcptest.Sim(t, pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2"}, pvesim.QDevice{},
		pvesim.VM{ID: 100, Name: "accounting-db-01", Running: true, Snapshots: snapshots, Storage: "shared", Config: map[string]string{"scsi1": "shared:500"}},
		pvesim.Container{ID: 200, Name: "dns-01", Running: true, Snapshots: snapshots}, pvesim.Backup{VMID: 100, Age: 48 * time.Hour})
}

func TestEverydayPlansFitTheFormOfClaudeCode(t *testing.T) {
	sim := office(t)
	for _, tc := range []struct {
		tool string
		args Args
		want []string
	}{
		{"guest_delete", Args{"guest": 100}, []string{"Delete VM 100 (accounting-db-01) on pve1", "scsi0 32G, scsi1 500G, 1 snapshot", "Power cut", "newest backup 2d ago"}},
		{"guest_delete", Args{"guest": 200}, []string{"rootfs 8G", "No way back"}},
		{"guest_power", Args{"guests": "100,200", "action": "stop"}, []string{"Power cut: 100 accounting-db-01, 200 dns-01", "start them again"}},
		{"guest_power", Args{"guests": 100, "action": "reboot"}, []string{"Restarts: 100"}},
		{"snapshot_rollback", Args{"guest": 100}, []string{"before-upgrade", "taken 3d ago", "Power cut"}},
		{"snapshot_delete", Args{"guest": 100, "name": "before-upgrade"}, []string{"the way back to how it was 3d ago"}},
		{"guest_migrate", Args{"guest": 100}, []string{"from pve1 to pve2", "Moves live"}},
		{"guest_exec", Args{"guest": 100, "command": "systemctl restart postgresql && rm -f /tmp/*.lock"}, []string{"Command: systemctl restart postgresql && rm -f /tmp/*.lock"}},
		{"guest_exec", Args{"guest": 200, "command": "apt-get -y upgrade", "snapshot_first": true}, []string{"Command: apt-get -y upgrade", "taken first"}},
		{"api_write", Args{"method": "PUT", "path": "/access/acl", "params": Args{"path": "/", "roles": "Administrator", "users": "root@pam"}}, []string{"Administrator", "root@pam", "!PUT"}},
		{"api_write", Args{"method": "POST", "path": "/nodes/pve1/status", "params": Args{"command": "reboot"}}, []string{"Reboot", "100 accounting-db-01, 200 dns-01"}},
	} {
		c := mcptest.Dial(t, sim, mcptest.Setup{Client: "claude-code", Answer: mcptest.Decline})
		result := c.Fails(tc.tool, tc.args)
		if len(c.Asked()) != 1 {
			t.Errorf("%s %v has no form:\n%s", tc.tool, tc.args, result)
			continue
		}
		lines := strings.Split(c.Asked()[0], "\n")
		if mcptest.Contains(t, strings.Join(lines, " "), tc.want...); len(lines) > 4 || slices.ContainsFunc(lines, func(l string) bool { return len(l) > 72 }) {
			t.Errorf("it does not fit:\n%s", c.Asked()[0])
		}
	}
	unchanged(t, sim)
}

func TestTheFormOpensOnNoAndKeepsItsTextInVSCode(t *testing.T) {
	c := mcptest.Dial(t, office(t), mcptest.Setup{Client: "Visual Studio Code", Answer: mcptest.Decline, Manual: true})
	question, err := c.CallTool(t.Context(), &sdk.CallToolParams{Name: "guest_exec", Arguments: Args{"guest": 200, "command": "rm -rf /srv/*/cache/*.tmp"}})
	if err != nil {
		t.Fatal(err)
	}
	form := question.InputRequests["approval"].(*sdk.ElicitParams)
	mcptest.Contains(t, form.Message+string(lo.Must(json.Marshal(form.RequestedSchema))), `\/srv\/\*\/cache\/\*\.tmp`, `"default":false`, `"required":["approve"]`)
}

func TestEveryWriteIsTitledInPlainWords(t *testing.T) {
	sim := pvesim.New(pvesim.VM{ID: 100}, pvesim.Container{ID: 200}) // not all of the examples are valid
	lo.Must0(sim.Start())
	t.Cleanup(sim.Close)
	c := mcptest.Dial(t, sim, mcptest.Setup{})
	titled := 0
	for _, operation := range spec.Embedded().Operations() {
		args := lo.Assign(example(operation), Args{"dry_run": true})
		result, refused := c.Call("api_write", args)
		if refused || operation.Method == http.MethodGet {
			continue
		}
		lines := strings.Split(result, "\n")[2:]
		// An operation without a row in titles.tsv gets the words of its path.
		first := strings.Split(operation.Path, "/")[1]
		if titled++; regexp.MustCompile(`[{}]|\b(POST|PUT|DELETE)\b|^(Create or run|Change|Delete) `+first+`\b`).MatchString(lines[0]) || len(lines) > 27 {
			t.Errorf("%s %s reads:\n%s", operation.Method, operation.Path, result)
		}
	}
	if titled < 300 {
		t.Errorf("only %d writes got as far as a plan", titled)
	}
}

func TestALargePlanFitsOneScreenAndADryRunPagesThroughIt(t *testing.T) {
	sim := mcptest.Sim(t, lo.Times(600, func(i int) pvesim.Option { return pvesim.VM{ID: 100 + i, Running: true, Tags: []string{"web"}} })...)
	c := mcptest.Dial(t, sim, mcptest.Setup{Answer: mcptest.Decline})
	args := Args{"guests": "tag:web", "action": "shutdown"}
	c.Fails("guest_power", args, "not approved")
	if mcptest.Contains(t, c.Asked()[0], "600 guests of tag:web on pve1", "600 steps like"); strings.Count(c.Asked()[0], "\n") >= 25 {
		t.Errorf("it does not fit:\n%s", c.Asked()[0])
	}
	steps, cursor := 0, regexp.MustCompile(`cursor "(\d+)"`)
	for args["dry_run"] = true; ; delete(args, "dry_run") { // a cursor alone runs nothing either
		page := c.OK("guest_power", args, "Dry run")
		if steps += strings.Count(page, "/status/shutdown"); !cursor.MatchString(page) {
			break
		}
		args["cursor"] = cursor.FindStringSubmatch(page)[1]
	}
	if unchanged(t, sim); steps != 600 {
		t.Errorf("the pages have %d steps", steps)
	}
}

func TestAPlanShowsWhatItDoes(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.VM{ID: 100, Name: "web", Running: true, Tags: []string{"a", "b"}, Config: map[string]string{"ipconfig0": "ip=192.0.2.5/24"}},
		pvesim.VM{ID: 101, Name: "web-restored", Config: map[string]string{"ipconfig0": "ip=192.0.2.5/24"}},
		pvesim.VM{ID: 102, Config: map[string]string{"ipconfig0": "ip=192.0.2.6/24"}}, pvesim.VM{ID: 103, Config: map[string]string{"ipconfig0": "ip=192.0.2.6/24"}})
	c := mcptest.Dial(t, sim, mcptest.Setup{})
	for _, tc := range []struct {
		tool string
		args Args
		want []string
	}{
		{"guest_power", Args{"guests": 101, "action": "start"}, []string{"need the user's approval", "192.0.2.5", "100"}},
		{"guest_power", Args{"guests": "102,103", "action": "start"}, []string{"need the user's approval", "192.0.2.6"}},
		{"guest_power", Args{"guests": 102, "action": "start"}, []string{"without approval"}},
		{"guest_update", Args{"guest": 100, "set": Args{"tags": "a;c"}}, []string{"tags: adds c; removes b"}},
		{"guest_update", Args{"guest": 100, "set": Args{"net0": `{"tag":20}`}}, []string{"net0: adds tag=20."}},
		{"guest_exec", Args{"guest": 100, "command": "ls\u202e\nrm x"}, []string{"| ls‹U+202E›\n| rm x"}},
		{"guest_exec", Args{"guest": 100, "command": "password=$(rm -rf /srv)"}, []string{"$(rm -rf /srv)"}},
		{"api_write", Args{"method": "DELETE", "path": "/nodes/pve1/storage/local-lvm/content/vm-100-disk-0"}, []string{"all data in it, of VM 100 (web) (32G)", "Has it attached: 100 web"}},
	} {
		c.OK(tc.tool, lo.Assign(tc.args, Args{"dry_run": true}), tc.want...)
	}
}

func TestAPruneIsCountedOverAllItsSteps(t *testing.T) {
	options := []pvesim.Option{pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2"}, pvesim.Storage{Name: "vault", Type: "nfs", Retention: "keep-last=2"}, pvesim.VM{ID: 100}, pvesim.VM{ID: 101, Node: "pve2"}}
	for i := range 6 {
		options = append(options, pvesim.Backup{VMID: 100 + i%2, Storage: "vault", Age: time.Duration(i+1) * time.Hour})
	}
	sim := mcptest.Sim(t, options...)
	c, before := mcptest.Dial(t, sim, approving), len(sim.Volumes())
	c.OK("backup_create", Args{"guests": "100,101", "storage": "vault", "prune": true})
	if mcptest.Contains(t, c.Asked()[0], "Lost for good: about 4 backups (", ") on vault. "); len(sim.Volumes()) != before+2-4 {
		t.Errorf("%d volumes became %d", before, len(sim.Volumes()))
	}
}

// The snapshot shows in review how a change to the wording reads.
func TestPlansMatchTheirSnapshots(t *testing.T) {
	sim := office(t)
	c := mcptest.Dial(t, sim, approving)
	write := func(request string, params Args) Args {
		method, path, _ := strings.Cut(request, " ")
		return Args{"method": method, "path": path, "params": params}
	}
	c.OK("api_write", write("POST /access/roles", Args{"roleid": "Ops", "privs": "VM.Audit,VM.PowerMgmt"}))
	c.OK("api_write", write("POST /nodes/pve1/network", Args{"iface": "vmbr7", "type": "bridge"}))
	c.OK("api_write", write("POST /cluster/sdn/zones", Args{"zone": "lab", "type": "simple"}))
	c.OK("guest_update", Args{"guest": 100, "set": Args{"description": "owner: ops\nrack 4"}})
	backup, _ := lo.Find(sim.Volumes(), func(v string) bool { return strings.Contains(v, "vzdump") })
	var all strings.Builder
	for _, call := range []lo.Entry[string, Args]{
		{Key: "guest_delete", Value: Args{"guest": 100}},
		{Key: "guest_power", Value: Args{"guests": "100,200", "action": "suspend"}},
		{Key: "guest_power", Value: Args{"guests": "100,200", "action": "reset"}},
		{Key: "guest_update", Value: Args{"guest": 100, "set": Args{"description": "owner: dev\nrack 4", "memory": "1G"}, "unset": "scsi1"}},
		{Key: "guest_exec", Value: Args{"guest": 100, "command": "cd /srv\n\tmake install", "stdin": "yes"}},
		{Key: "snapshot_rollback", Value: Args{"guest": 200}},
		{Key: "backup_create", Value: Args{"guests": "100", "mode": "stop"}},
		{Key: "backup_restore", Value: Args{"backup": "100", "vmid": 100}},
		{Key: "node_drain", Value: Args{"node": "pve1"}},
	} {
		fmt.Fprintf(&all, "== %s\n%s\n\n", call.Key, c.OK(call.Key, lo.Assign(call.Value, Args{"dry_run": true})))
	}
	for _, args := range []Args{
		write("PUT /access/roles/Ops", Args{"privs": "VM.Audit,Sys.Modify"}),
		write("PUT /access/acl", Args{"path": "/vms", "roles": "Ops", "users": "root@pam", "delete": true}),
		write("POST /access/users", Args{"userid": "new@pve", "password": "correct horse"}),
		write("DELETE /access/roles/Ops", nil),
		write("DELETE /access/groups/none", nil),
		write("DELETE /storage/shared", nil),
		write("DELETE /nodes/pve1/storage/local/content/"+backup, nil),
		write("POST /nodes/pve1/status", Args{"command": "shutdown"}),
		write("POST /nodes/pve2/status", Args{"command": "reboot"}),
		write("POST /nodes/pve1/stopall", Args{"vms": "200"}),
		write("POST /cluster/ha/resources", Args{"sid": "vm:100", "state": "stopped"}),
		write("PUT /nodes/pve1/network", nil),
		write("PUT /cluster/sdn", nil),
		write("GET /nodes/pve1/qemu/100/agent/file-read", Args{"file": "/etc/shadow"}),
	} {
		fmt.Fprintf(&all, "== api_write\n%s\n\n", c.OK("api_write", lo.Assign(args, Args{"dry_run": true})))
	}
	varying := regexp.MustCompile(`127\.0\.0\.1:\d+|\d{4}[-_]\d\d[-_]\d\d[- ][\d:_]+`)
	matchText(t, "testdata/plans.txt", varying.ReplaceAllString(all.String(), "…"))
}
