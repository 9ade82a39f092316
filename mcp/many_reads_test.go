package mcp_test

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/samber/lo"
	"github.com/tidwall/gjson"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

const week = 7 * 24 * time.Hour

// fleet has 60 guests on three nodes, named g100 to g159. Every third is a container, and the last ten are stopped.
func fleet(t *testing.T, setup mcptest.Setup, more ...pvesim.Option) (*pvesim.Sim, *mcptest.Client) {
	t.Parallel()
	options := append([]pvesim.Option{pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2"}, pvesim.Node{Name: "pve3"}}, more...)
	for id := 100; id < 160; id++ {
		vm := pvesim.VM{
			ID: id, Name: fmt.Sprint("g", id), Node: fmt.Sprint("pve", 1+id/20%3), Storage: "shared", Running: id < 150, Address: fmt.Sprint("10.0.0.", id),
			Tags: []string{lo.Ternary(id%10 == 0, "web", "other")}, Pool: lo.Ternary(id < 105, "core", ""), Config: map[string]string{"onboot": lo.Ternary(id%7 == 0 || id%10 == 0, "", "1")},
			HA: id == 112, AgentDown: id == 103,
		}
		if id%25 == 0 {
			vm.Snapshots = []pvesim.Snapshot{{Name: "old", Age: 2 * week}, {Name: "fresh", Age: time.Hour}}
		}
		if id%3 == 0 {
			vm.Storage = "local-lvm"
		}
		options = append(options, lo.Ternary[pvesim.Option](id%3 == 0, pvesim.Container(vm), vm))
	}
	sim := mcptest.Sim(t, options...)
	if setup.Answer == nil {
		setup.Answer = mcptest.Accept
	}
	return sim, mcptest.Dial(t, sim, setup)
}

// listedVMIDs returns the first column of a table.
func listedVMIDs(answer string) string {
	return strings.Join(lo.Map(regexp.MustCompile(`(?m)^\d{3} `).FindAllString(answer, -1), func(id string, _ int) string { return id[:3] }), " ")
}

func readsOf(sim *pvesim.Sim, part string) int {
	return lo.CountBy(sim.Requests(), func(r pvesim.Request) bool { return strings.Contains(r.Path, part) })
}

func TestFleetQuestionsTakeOneCall(t *testing.T) {
	for name, job := range map[string]struct {
		args      Args
		vmids     string
		want      []string
		bytes     int
		neverRead string
	}{
		"who has this address": {Args{"guests": "10.0.0.122"}, "122", []string{"10.0.0.122", "103 g103 (its guest agent does not answer)"}, 350, "/snapshot"},
		"old snapshots":        {Args{"filter": "snapshots>7d"}, "100 125 150", []string{"old (14d ago)", "!fresh"}, 500, "/config"},
		"not back after a power cut": {
			Args{"status": "running", "filter": "autostart=no", "fields": "node"}, "100 105 110 119 120 126 130 133 140 147", nil, 400, "/agent",
		},
		"inventory": {Args{"fields": "os,cores,memory,disk,ip,pool"}, "", []string{"60 guests", "Debian GNU/Linux 13", "10.0.0.149", "core", "Could not answer"}, 6000, "/snapshot"},
	} {
		t.Run(name, func(t *testing.T) {
			sim, c := fleet(t, mcptest.Setup{})
			answer := c.OK("guest_list", job.args, job.want...)
			if got := listedVMIDs(answer); got != cmp.Or(job.vmids, got) || len(answer) > job.bytes || readsOf(sim, job.neverRead) > 0 {
				t.Errorf("%d bytes, %d reads of %s:\n%s", len(answer), readsOf(sim, job.neverRead), job.neverRead, answer)
			}
			t.Log(len(answer), "bytes")
		})
	}
}

func TestSelectorsAndFilters(t *testing.T) {
	sim, c := fleet(t, mcptest.Setup{}, pvesim.Backup{VMID: 100, Age: time.Hour}, pvesim.Backup{VMID: 101, Age: week})
	mac := regexp.MustCompile(`(..:){5}..`).FindString(stateOf(sim, 131).Config["net0"])
	for _, tc := range [][3]string{
		{"tag:web&node:pve1,!g130", "", "120"},
		{"tag:web&type:ct", "", "120 150"},
		{"tag:web&!status:running", "", "150"},
		{"pool:core,!type:vm&!g101", "", "101 102"},
		{"!tag:other,!g1[0-3]*", "", "140 150"},
		{strings.ReplaceAll(mac, ":", "-"), "", "131"},
		{"10.0.0.144/30", "", "144 145 146 147"},
		{"pool:core", "memory>1G", "100 101 103 104"},
		{"pool:core", "backup>2d", "101 102 103 104"},
		{"pool:core", "backup=none", "102 103 104"},
		{"pool:core", "bios=seabios,onboot=0", "100"},
		{"pool:core", "net0.bridge!=vmbr0", ""},
		{"pool:core", "os~debian", "100 101 102 104"},
		{"pool:core", "os!~debian", ""},
		{"pool:core", "ip!=10.0.0.100", "101 102 104"},
		{"", "snapshots>1,tags=web", "100 150"},
		{"tag:web", "cpu_p95<90%,memory_p95<99%,uptime>1h", "100 110 120 130 140"},
	} {
		if answer := c.OK("guest_list", Args{"guests": tc[0], "filter": tc[1]}); listedVMIDs(answer) != tc[2] {
			t.Errorf("%q:\n%s", tc, answer)
		}
	}
	c.Fails("guest_list", Args{"filter": "memory>lots"}, "such as 8G")
	c.Fails("guest_get", Args{"guest": "tag:web"}, "as guests", "!Did you mean")
	c.OK("guest_list", Args{"guests": "tag:wbe"}, "Nothing matches", "tag:web")
}

func TestASelectorNeverWidensOrHidesItsDoubts(t *testing.T) {
	sim, c := fleet(t, mcptest.Setup{})
	c.Fails("snapshot_create", Args{"guests": "tag:web,!g1000"}, `matches "g1000"`)
	c.Fails("snapshot_create", Args{"guests": "tag:web&!tag:wbe"}, `matches "tag:wbe"`)
	c.Fails("snapshot_create", Args{"guests": "!tag:web"}, "* for all")
	c.Fails("snapshot_create", Args{"guests": "10.9.9.9"}, "could not be judged", "g103")
	c.Fails("snapshot_create", Args{"guests": "g100", "guest": "g101"}, "either guest")
	wantNoWrites(t, sim)

	sim.SetNodeOnline("pve2", false)
	c.OK("guest_list", Args{"guests": "tag:web&status:running"}, "Could not be judged", "pve2 is offline")
	c.OK("snapshot_create", Args{"guests": "tag:web,!status:stopped", "name": "s1"}, "4 done", "Left out: VM 140", "pve2 is offline")
}

func TestHiddenGuestsAndPoolsAreSaid(t *testing.T) {
	sim, _ := fleet(t, mcptest.Setup{}, pvesim.Token{ID: "some@pve!own", Privileges: []string{"VM.Audit", "VM.Snapshot"}, Path: "/vms/100"})
	c := untidyAs(t, sim, "some@pve!own")
	c.OK("guest_list", Args{"guests": "pool:core"}, "Pool.Audit", "cannot see")
	c.OK("snapshot_create", Args{"guests": "tag:web"}, "Done", "guests that it cannot see")
}

func TestAPageReadsOnlyItsGuests(t *testing.T) {
	sim, c := fleet(t, mcptest.Setup{})
	c.OK("guest_list", Args{"fields": "onboot,mac,autostart", "limit": 5, "cursor": "55"}, "159", "!cursor")
	if n := readsOf(sim, "/config"); n != 5 {
		t.Errorf("%d configs were read", n)
	}
}

func TestExports(t *testing.T) {
	_, c := fleet(t, mcptest.Setup{}, pvesim.VM{ID: 200, Config: map[string]string{"description": "=cmd|' /C calc'!A0;+1,\"x\"\n@second"}})
	result, err := c.CallTool(t.Context(), &sdk.CallToolParams{Name: "guest_list", Arguments: Args{"guests": "200,g100", "fields": "memory,description,ip", "format": "csv"}})
	if err != nil {
		t.Fatal(err)
	}
	records, err := csv.NewReader(strings.NewReader(result.Content[0].(*sdk.TextContent).Text)).ReadAll()
	if want := `[[vmid name memory description ip] [100 g100 2147483648  10.0.0.100] [200 vm200 2147483648 '=cmd|' /C calc'!A0;'+1,"x" @second ]]`; fmt.Sprint(records) != want {
		t.Errorf("%v, %v", records, err)
	}
	answer := c.OK("guest_list", Args{"guests": "g100,g103", "fields": "ip,snapshots,autostart", "format": "json"})
	if got := gjson.Get(answer, "[total,guests.0.ip,guests.0.snapshots.#.name,guests.0.autostart,guests.1.ip]").Raw; got != `[2,["10.0.0.100"],["old","fresh"],false,null]` {
		t.Errorf("%s in %s", got, answer)
	}
}

func TestASlowQuestionGoesOnAsAJob(t *testing.T) {
	sim, c := fleet(t, mcptest.Setup{Hooks: config.Hooks{Patience: 1500 * time.Millisecond}})
	release := make(chan struct{})
	sim.Inject(pvesim.Fault{Route: "/nodes/{node}/qemu/{vmid}/config", Times: 1, Before: func() { <-release }})
	result, err := c.CallTool(t.Context(), &sdk.CallToolParams{Name: "guest_list", Arguments: Args{"filter": "autostart=no"}, Meta: sdk.Meta{"progressToken": 1}})
	if err != nil {
		t.Fatal(err)
	}
	job := regexp.MustCompile(`[0-9a-f-]{36}`).FindString(mcptest.Text(result))
	close(release)
	finish(c, job, "g147")
	if len(c.Progress()) == 0 {
		t.Error("it sent no progress")
	}
}

func TestCompare(t *testing.T) {
	_, c := fleet(t, mcptest.Setup{}, pvesim.Backup{VMID: 100, Age: time.Hour})
	c.OK("guest_get", Args{"guest": 100, "compare": "old"}, "same config as its snapshot old")
	c.OK("guest_update", Args{"guest": 100, "set": Args{"onboot": true, "cores": 8}})
	c.OK("guest_get", Args{"guest": 100, "compare": "old"}, "in 1 key", "onboot: (unset) → 1", "Pending", "cores: 2 → 8")
	c.OK("guest_get", Args{"guest": 100, "compare": "backup"}, "its backup of", "onboot: (unset) → 1", "in 1 key")
	c.OK("guest_get", Args{"guest": 100, "compare": "g101"}, "name: g101 → g100", "tags: other → web", "!smbios1")
	c.Fails("guest_get", Args{"guest": 100, "compare": "odl"}, "old, fresh")
}
