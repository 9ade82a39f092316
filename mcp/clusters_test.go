package mcp_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/internal/productsim"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// An estate is two clusters with the same names and VMIDs, each with a secret of its own, and a Backup Server.
type estate struct {
	*mcptest.Client
	prod, lab *pvesim.Sim
}

const labSecret = "1ab5ec7e-0000-4000-8000-00000000001a"

func product(t *testing.T, p spec.Product, state productsim.State) *productsim.Server {
	sim := productsim.New(p, productsim.SmallAPIDoc(p), state)
	t.Cleanup(sim.Close)
	return sim
}

func newEstate(t *testing.T, setup mcptest.Setup, prodLimits config.Instance, more ...mcptest.Stored) estate {
	both := []pvesim.Option{pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2"}, pvesim.VM{ID: 100, Name: "web-01", Running: true, Tags: []string{"web"}}}
	prod := mcptest.Sim(t, append(both, pvesim.VM{ID: 101, Name: "db-01"})...)
	lab := mcptest.Sim(t, append(both, pvesim.VM{ID: 101, Name: "scratch"}, pvesim.Token{ID: "lab@pve!own", Secret: labSecret, Role: "Administrator"})...)
	setup.Env = lo.Assign(mcptest.Clusters(t, append([]mcptest.Stored{
		{Name: "prod", Host: prod, Instance: prodLimits},
		{Name: "lab", Host: lab, Instance: config.Instance{User: "lab", Realm: "pve", TokenName: "own", TokenSecret: labSecret}},
		{Name: "backup", Host: product(t, spec.PBS, productsim.Demo(time.Now())), Instance: config.Instance{Service: "PBS"}},
	}, more...)...), mcptest.Env{"PROXMOX_RETRY_MAX": "0"}, setup.Env)
	return estate{mcptest.Dial(t, prod, setup), prod, lab}
}

func (e estate) running(t *testing.T, vmid int, inProd, inLab bool) {
	t.Helper()
	if prod, lab := lo.Must(e.prod.Guest(vmid)), lo.Must(e.lab.Guest(vmid)); (prod.Status == "running") != inProd || (lab.Status == "running") != inLab {
		t.Errorf("%d in prod: %s, in lab: %s", vmid, prod.Status, lab.Status)
	}
}

func TestOnlySeveralClustersAddArguments(t *testing.T) {
	for c, want := range map[*mcptest.Client]bool{mcptest.Dial(t, mcptest.Sim(t), mcptest.Setup{}): false, newEstate(t, mcptest.Setup{}, config.Instance{}).Client: true} {
		for tool := range c.Tools(t.Context(), nil) {
			schema := string(lo.Must(json.Marshal(tool.InputSchema)))
			if strings.Contains(schema, `"cluster":{`) != want {
				t.Errorf("several = %t, and %s has %s", want, tool.Name, schema)
			}
		}
	}
}

func TestStartingSeveralClustersSendsNothing(t *testing.T) {
	e := newEstate(t, mcptest.Setup{}, config.Instance{AccessTier: "read-only"})
	mcptest.Contains(t, e.InitializeResult().Instructions, "prod (Proxmox VE, read-only), lab (Proxmox VE), backup (Proxmox Backup Server)")
	if e.ToolNames(); len(e.prod.Requests())+len(e.lab.Requests()) > 0 {
		t.Error("a cluster was asked")
	}
}

func TestASharedNameIsNeverGuessed(t *testing.T) {
	e := newEstate(t, mcptest.Setup{Answer: mcptest.Accept}, config.Instance{})
	for _, guests := range []string{"web-01", "100", "tag:web", "db-01,scratch"} {
		e.Fails("guest_power", mcptest.Args{"guests": guests, "action": "stop"}, "ambiguous", "prod/", "lab/")
	}
	e.Fails("guest_get", mcptest.Args{"guest": "101"}, "prod/db-01", "lab/scratch")
	e.Fails("node_drain", mcptest.Args{"node": "pve1"}, "prod/pve1", "lab/pve1")
	e.Fails("guest_power", mcptest.Args{"guests": "prod/web-01,lab/web-01", "action": "stop"}, "one cluster at a time")
	e.Fails("guest_power", mcptest.Args{"guests": "prod/web-01", "cluster": "lab", "action": "stop"}, "cluster is lab, but another argument names prod")
	e.Fails("guest_power", mcptest.Args{"guests": "web-01", "cluster": "test", "action": "stop"}, "prod, lab, backup")
	e.Fails("guest_power", mcptest.Args{"guests": "backup/web-01", "action": "stop"}, "Proxmox Backup Server")
	e.Fails("api_write", mcptest.Args{"method": "POST", "path": "/nodes/pve1/qemu/100/status/stop"}, "give cluster")
	e.running(t, 100, true, true)

	e.OK("guest_power", mcptest.Args{"guests": "LAB/web-01", "action": "stop"}, "[lab] ")
	e.running(t, 100, true, false)
	mcptest.Contains(t, strings.SplitN(e.Asked()[0], "\n", 2)[0], "lab")
	e.OK("guest_power", mcptest.Args{"guests": "db-01", "action": "start"}, "[prod] ")
	e.running(t, 101, true, false)
	e.OK("guest_get", mcptest.Args{"guest": "scratch"}, "[lab] ")
}

func TestANameIsNotUniqueWhileAClusterCannotTell(t *testing.T) {
	e := newEstate(t, mcptest.Setup{}, config.Instance{})
	remove := e.lab.Inject(pvesim.Fault{Failure: pvesim.NoConnection})
	e.Fails("guest_power", mcptest.Args{"guests": "db-01", "action": "start"}, "may not be unique", "lab could not be asked", "prod/db-01")
	e.running(t, 101, false, false)
	e.OK("guest_power", mcptest.Args{"guests": "prod/db-01", "action": "start"})
	remove()

	narrow := mcptest.Sim(t, pvesim.VM{ID: 300, Name: "scratch"}, pvesim.VM{ID: 301}, pvesim.Token{ID: "one@pve!vm", Role: "PVEVMAdmin", Path: "/vms/301"})
	e = newEstate(t, mcptest.Setup{}, config.Instance{}, mcptest.Stored{
		Name: "edge", Host: narrow, Instance: config.Instance{User: "one", Realm: "pve", TokenName: "vm", TokenSecret: pvesim.TokenSecret},
	})
	e.Fails("guest_power", mcptest.Args{"guests": "scratch", "action": "start"}, "may not be unique", "edge")
}

func TestLimitsAreEachClustersOwn(t *testing.T) {
	stop := func(cluster string) mcptest.Args {
		return mcptest.Args{"cluster": cluster, "guests": "web-01", "action": "stop"}
	}
	for refusal, limits := range map[string]config.Instance{"read-only": {AccessTier: "read-only"}, "PROXMOX_MCP_PROTECT": {Protect: []string{"tag:web"}}, "frozen": {}} {
		e := newEstate(t, mcptest.Setup{Answer: mcptest.Accept}, limits)
		if refusal == "frozen" {
			lo.Must0(store.New(e.StateDir).Freeze(store.Freeze{Cluster: "elsewhere-called-so", Addresses: []string{strings.TrimPrefix(e.prod.URL(), "https://")}}))
		}
		e.Fails("guest_power", stop("prod"), "[prod] ", refusal)
		e.OK("guest_power", stop("lab"))
		e.running(t, 100, true, false)
	}
	e := newEstate(t, mcptest.Setup{}, config.Instance{Trust: []string{"web-01"}})
	e.OK("guest_power", stop("prod"))
	e.Fails("guest_power", stop("lab"), "CONFIRMATION_REQUIRED")
	e.running(t, 100, false, true)
}

func TestAnApprovalAndAHistoryStayWithTheirCluster(t *testing.T) {
	e := newEstate(t, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_APPROVAL": "auto"}}, config.Instance{})
	offer := e.Fails("guest_power", mcptest.Args{"guests": "lab/web-01", "action": "stop"}, "CONFIRMATION_REQUIRED")
	apply := lo.Must(text.Decode[mcptest.Args]([]byte(offer[strings.LastIndex(offer, "{"):])))
	e.Fails("plan_apply", lo.Assign(apply, mcptest.Args{"cluster": "prod"}), "No such plan")
	e.OK("plan_apply", apply, "[lab] ")
	e.running(t, 100, true, false)

	e.OK("change_list", mcptest.Args{"cluster": "prod"}, "No change")
	change := regexp.MustCompile(`c-\w{10}`).FindString(e.OK("change_list", nil, "[prod] No change", "[lab] "))
	e.Fails("change_undo", mcptest.Args{"change": change, "cluster": "prod"}, "no change")
	e.OK("change_undo", mcptest.Args{"change": change})
	e.running(t, 100, true, true)
	upid := regexp.MustCompile(`UPID:[^"]*`).FindString(e.OK("api_read", mcptest.Args{"cluster": "lab", "path": "/nodes/pve1/tasks"}))
	e.OK("task_get", mcptest.Args{"task": upid}, "[lab] ", "succeeded")
}

func TestAYesInATerminalIsNotForTheSameCallElsewhere(t *testing.T) {
	e := newEstate(t, mcptest.Setup{}, config.Instance{})
	stop := func(cluster string) mcptest.Args {
		return mcptest.Args{"cluster": cluster, "guests": "web-01", "action": "stop"}
	}
	e.Fails("guest_power", stop("lab"), "CONFIRMATION_REQUIRED")
	state := store.New(e.StateDir)
	defer state.Close()
	waiting := lo.Must(state.Waiting(t.Context(), ""))[0]
	lo.Must0(state.Approve(t.Context(), waiting.ID, waiting.Hash(waiting.Text), store.Approval{How: store.InTerminal, By: "operator"}))
	e.Fails("guest_power", stop("prod"), "CONFIRMATION_REQUIRED")
	e.OK("guest_power", stop("lab"))
	e.running(t, 100, true, false)
}

func TestReportsCoverAllClustersAndNameOneThatIsDown(t *testing.T) {
	e := newEstate(t, mcptest.Setup{Hooks: config.Hooks{Patience: 4 * time.Second}}, config.Instance{})
	list := e.OK("guest_list", mcptest.Args{"sort": "name", "fields": "name", "format": "csv"})
	if want := "cluster,vmid,name\nprod,101,db-01\nlab,101,scratch\nprod,100,web-01\nlab,100,web-01"; list != want {
		t.Errorf("listed %s", list)
	}
	e.OK("guest_list", mcptest.Args{"guests": "web-01,prod/db-01,!prod/web-01"}, "2 guests", "db-01", "!scratch")
	e.OK("task_list", mcptest.Args{"cluster": "lab"}, "![prod]")
	e.Fails("storage_content", mcptest.Args{"cursor": "1"}, "give cluster")

	for _, failure := range []pvesim.Failure{pvesim.NoConnection, pvesim.NoAnswer} {
		remove := e.prod.Inject(pvesim.Fault{Failure: failure})
		e.OK("guest_list", nil, "[prod] NO ANSWER", "scratch", "!db-01")
		e.OK("cluster_health", nil, "[prod] NO ANSWER", "[lab] ", "[backup] ")
		remove()
	}
	e.prod.Close()
	for _, report := range []string{"cluster_overview", "backup_report", "storage_list", "storage_content", "task_list", "capacity_report", "access_report", "node_get"} {
		e.OK(report, nil, "[prod] NO ANSWER", "[lab] ")
	}
}

func TestTheReplacedServersToolsWorkOnTheFirstCluster(t *testing.T) {
	e := newEstate(t, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_TOOLSETS": "mcps"}}, config.Instance{})
	e.OK("get_vms", nil, "db-01", "!scratch", "![prod]")
}

func TestNoClusterShowsAnothersSecret(t *testing.T) {
	e := newEstate(t, mcptest.Setup{}, config.Instance{})
	e.prod.ChangeGuest(100, func(g *pvesim.GuestState) { g.Config["description"] = "lab has " + labSecret })
	e.OK("guest_get", mcptest.Args{"guest": "prod/web-01"}, "lab has", "!"+labSecret)
}

func TestReportsOnABackupServer(t *testing.T) {
	now := time.Now()
	ago := func(days int) int64 { return now.AddDate(0, 0, -days).Unix() }
	untidy := productsim.State{Snapshots: []int64{ago(1), ago(3)}, Corrupt: []int64{ago(3)}, Upkeep: productsim.Upkeep{
		UsedPercent: 96, Broken: "usb", Offline: "old", Nested: []int64{ago(0), ago(9)}, Unfinished: ago(0),
		Jobs: []productsim.Job{{Kind: "sync", ID: "offsite", Pushes: true, Schedule: "daily", State: "connection refused", Ended: ago(5), Next: ago(4)}},
	}}
	tidy := productsim.State{Snapshots: []int64{ago(1)}, Upkeep: productsim.Upkeep{UsedPercent: 10, Jobs: []productsim.Job{
		{Kind: "gc", Schedule: "daily", State: "WARNINGS: 1", Ended: ago(1), Next: ago(-1)}, {Kind: "verify", ID: "v", Schedule: "weekly", Next: ago(-1)},
	}}}
	blind := tidy
	blind.Upkeep.NoRemotes = true
	var stored []mcptest.Stored
	for name, state := range map[string]productsim.State{"untidy": untidy, "tidy": tidy, "blind": blind} {
		stored = append(stored, mcptest.Stored{Name: name, Host: product(t, spec.PBS, state), Instance: config.Instance{Service: "PBS"}})
	}
	e := newEstate(t, mcptest.Setup{}, config.Instance{}, stored...)
	e.OK("cluster_health", mcptest.Args{"cluster": "untidy"}, "3 critical, 4 warnings and 1 info",
		"usb (unable to open", "tank (96%", "1 of 2 of vm/100", "sync job offsite of tank (FAILED: connection refused", "datastore-job-overdue", "datastore-no-gc", "tank (2 backups)", "old (offline)")
	e.OK("cluster_health", mcptest.Args{"cluster": "backup"}, "datastore-filling", "tank (87%")
	e.OK("cluster_health", mcptest.Args{"cluster": "tidy"}, "Healthy")
	e.OK("cluster_health", mcptest.Args{"cluster": "blind"}, "!Healthy", "needs Remote.Audit")
	e.OK("backup_report", mcptest.Args{"cluster": "untidy"}, "2 backup groups in 3 datastores: 1 backed up in the last", "lab/ct/200", "no recent backup", "1 of 2 failed verification", "usb: DOWN")
	e.OK("backup_report", nil, "[prod] ", "[lab] ", "[backup] 2 backup groups", "verify job weekly (sat 02:00): FAILED")
}

func TestDatacenterManagerHasRiskLevelsAndKeepsProtection(t *testing.T) {
	pdm := product(t, spec.PDM, productsim.State{Guests: map[string][]string{"hq": {"web-01", "db-01"}, "down": nil}})
	e := newEstate(t, mcptest.Setup{Answer: mcptest.Accept}, config.Instance{Protect: []string{"db-*"}}, mcptest.Stored{Name: "dc", Host: pdm, Instance: config.Instance{Service: "PDM"}})
	post := func(path string) mcptest.Args {
		return mcptest.Args{"cluster": "dc", "method": "POST", "path": "/pve/remotes/" + path}
	}
	e.OK("api_read", mcptest.Args{"cluster": "dc", "path": "/resources/list"}, "web-01")
	if e.OK("api_write", post("hq/qemu/100/start")); len(e.Asked()) != 0 {
		t.Error("a start asked")
	}
	e.OK("api_write", post("hq/qemu/100/stop"))
	e.Fails("api_write", post("hq/qemu/101/stop"), "PROXMOX_MCP_PROTECT")
	e.Fails("api_write", post("down/qemu/101/stop"), "PROXMOX_MCP_PROTECT")
	if done := pdm.State().Done; !slices.Equal(done, []string{"qmstart hq/100", "qmstop hq/100"}) || len(e.Asked()) != 1 {
		t.Errorf("done: %v, asked: %v", done, e.Asked())
	}
	e.OK("task_get", mcptest.Args{"task": "pve:hq!UPID:pve1:000003E8:000004D2:6790A1B2:qmstop:100:root@pam!pdm:"}, "[dc] ", "succeeded", "TASK OK")
}
