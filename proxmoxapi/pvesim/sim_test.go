package pvesim_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/api"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

type guestResource struct {
	VMID               int
	Name, Status, Node string
}

func guestResources(c client) []guestResource {
	return get[[]guestResource](c, "GET /cluster/resources", "type=vm")
}

func TestOptionsThatDoNotFit(t *testing.T) {
	for want, options := range map[string][]pvesim.Option{
		"no such cluster node 'pve9'":   {pvesim.VM{ID: 100, Node: "pve9"}},
		"VM 100 already exists":         {pvesim.VM{ID: 100}, pvesim.Container{ID: 100}},
		"IDs start at 100":              {pvesim.VM{}},
		"storage 'tank' does not exist": {pvesim.VM{ID: 100, Storage: "tank"}},
		"a name of its own":             {pvesim.Node{}},
		"NoSuchRole":                    {pvesim.Token{ID: "ops@pve!ci", Role: "NoSuchRole"}},
		"3.0":                           {pvesim.Release("3.0")},
	} {
		sim := pvesim.New(options...)
		if err := sim.Start(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Start() = %v, want an error with %q", err, want)
		}
		sim.Close()
	}
}

func TestEveryHandlerServesAnOperation(t *testing.T) {
	known := map[string]bool{}
	for _, op := range spec.Embedded().Operations() {
		known[op.Method+" "+op.Path] = true
	}
	for route := range api.Handlers(model.New(), nil, spec.Embedded(), nil, nil) {
		if !known[route] {
			t.Errorf("%s is not in the spec", route)
		}
	}
}

// No read of the demo cluster may break the server, whatever is modelled of it.
func TestEveryReadAnswers(t *testing.T) {
	for _, release := range spec.Embedded().Versions() {
		c := start(t, pvesim.Demo(), pvesim.Release(release))
		equal(t, "release", get[struct{ Release string }](c, "GET /version").Release, release)
		fill := strings.NewReplacer("{node}", "pve1", "qemu/{vmid}", "qemu/100", "lxc/{vmid}", "lxc/200", "{storage}", "backups",
			"{poolid}", "lab", "{sid}", "vm:105")
		for route := range api.Handlers(model.New(), nil, spec.Embedded(), nil, nil) {
			if route = fill.Replace(route); !strings.HasPrefix(route, "GET ") || strings.Contains(route, "{") {
				continue
			}
			if a := c.call(route); a.status == http.StatusInternalServerError && !strings.HasSuffix(a.reason, "migrated to rules") {
				t.Errorf("%s on %s: %s", route, release, a.reason)
			}
		}
	}
}

func TestWhatIsNotModelledSaysSo(t *testing.T) {
	c := start(t, pvesim.VM{ID: 100}, pvesim.VM{ID: 101})
	c.expect("501", "POST "+vm100+"/agent/suspend-hybrid")
	c.expect("501", "POST "+vm100+"/template", "disk=scsi0")
}

func TestAnOfflineNodeHasNoFigures(t *testing.T) {
	c := startCluster(t, pvesim.VM{ID: 100}, pvesim.VM{ID: 101, Node: "pve2", Running: true})
	c.SetNodeOnline("pve2", false)
	equal(t, "guest", guestResources(c)[1], guestResource{101, "", "unknown", "pve2"})
	for _, node := range get[[]map[string]any](c, "GET /nodes") {
		equal(t, fmt.Sprint("figures of ", node["node"]), node["mem"] != nil, node["node"] != "pve2")
	}
	c.expect("595", "GET /nodes/pve2/qemu/101/config")

	c.SetNodeOnline("pve3", false)
	c.expect("no quorum", "PUT "+vm100+"/config", "cores=1")
}

func TestStatisticsCanLag(t *testing.T) {
	c := start(t, pvesim.VM{ID: 100}, pvesim.StatsLag(time.Hour))
	c.do("POST " + vm100 + "/status/start")
	c.do("POST /nodes/pve1/qemu", "vmid=101", "name=new")
	equal(t, "resources", guestResources(c), []guestResource{{100, "vm100", "stopped", "pve1"}, {101, "", "unknown", "pve1"}})
	equal(t, "status", get[guestResource](c, "GET "+vm100+"/status/current").Status, "running")
}

func TestListsHideWhatATokenMayNotSee(t *testing.T) {
	c := start(t, pvesim.VM{ID: 100}, pvesim.VM{ID: 101}, pvesim.Backup{VMID: 100},
		pvesim.Token{ID: "ops@pve!none"}, pvesim.Token{ID: "audit@pve!all", Role: "PVEAuditor"},
		pvesim.Token{ID: "dev@pve!one", Role: "PVEVMUser", Path: "/vms/101"})
	for token, want := range map[string]int{"ops@pve!none": 0, "dev@pve!one": 1, "audit@pve!all": 2} {
		equal(t, "guests of "+token, len(guestResources(c.as(token))), want)
	}
	const backups = "GET /nodes/pve1/storage/local/content"
	equal(t, "an auditor's backups", len(get[[]any](c.as("audit@pve!all"), backups)), 0)
	equal(t, "an administrator's backups", len(get[[]any](c, backups)), 1)
}

func TestChangesBehindTheClientsBack(t *testing.T) {
	c := startCluster(t, pvesim.VM{ID: 100})
	c.ChangeGuest(100, func(g *pvesim.GuestState) { g.Name, g.Node, g.Config["cores"] = "other", "pve2", "6" })
	c.expect("500 Configuration file 'nodes/pve1/qemu-server/100.conf' does not exist", "GET "+vm100+"/config")
	c.do("POST /nodes/pve2/qemu/100/status/start")
	equal(t, "resources", guestResources(c), []guestResource{{100, "other", "running", "pve2"}})
	equal(t, "cores", c.guest(100).Config["cores"], "6")
	c.RemoveGuest(100)
	equal(t, "resources afterwards", guestResources(c), nil)
}

func TestRequestsAreRecorded(t *testing.T) {
	c := start(t, pvesim.VM{ID: 100})
	c.call("PUT "+vm100+"/config", "cores=many")
	r := c.Requests()[0]
	equal(t, "request", []any{r.Method, r.Route, r.Path, r.Params.Get("cores"), r.Status, r.Invalid},
		[]any{"PUT", "/nodes/{node}/qemu/{vmid}/config", vm100 + "/config", "many", 400, true})
}

func TestGuestAgent(t *testing.T) {
	c := start(t, pvesim.VM{ID: 100, Running: true}, pvesim.VM{ID: 101, Running: true, AgentDown: true})
	exec := func(params ...string) map[string]any {
		pid := get[struct{ PID int }](c, "POST "+vm100+"/agent/exec", params...).PID
		return get[map[string]any](c, "GET "+vm100+"/agent/exec-status", fmt.Sprint("pid=", pid))
	}
	equal(t, "output", exec("command=echo", "command=é")["out-data"], "Ã©\n")
	equal(t, "exit code of an unknown command", exec("command=make")["exitcode"], 127)
	c.do("POST "+vm100+"/agent/file-write", "file=/note", "content=hello")
	equal(t, "file", exec("command=sh", "command=-c", "command=cat /note")["out-data"], "hello")
	c.expect("500 QEMU guest agent is not running", "POST /nodes/pve1/qemu/101/agent/ping")
}

func TestDemo(t *testing.T) {
	c, twin := start(t, pvesim.Demo()), pvesim.New(pvesim.Demo())
	status := map[string]string{}
	for _, g := range guestResources(c) {
		status[g.Name] = g.Status
		same, _ := twin.Guest(g.VMID)
		equal(t, g.Name+" in another run", same, c.guest(g.VMID))
	}
	equal(t, "guests with a name of their own", len(status), 60)
	equal(t, "status", []string{status["web-01"], status["staging-web"], status["old-wiki"], status["test-restore"]},
		[]string{"running", "stopped", "stopped", "stopped"})
	equal(t, "failed tasks of pve2", len(get[[]any](c, "GET /nodes/pve2/tasks", "errors=1")), 2)
}

func TestConcurrentCreatesOfOneID(t *testing.T) {
	c := start(t)
	statuses := make([]int, 8)
	var wg sync.WaitGroup
	for i := range statuses {
		wg.Go(func() {
			statuses[i] = c.call("POST /nodes/pve1/qemu", "vmid=100").status
			c.FinishTasks()
		})
	}
	wg.Wait()
	slices.Sort(statuses)
	equal(t, "statuses", statuses, []int{200, 500, 500, 500, 500, 500, 500, 500})
}
