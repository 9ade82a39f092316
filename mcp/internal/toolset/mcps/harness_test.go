package mcps_test

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/mcps"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

type args = mcptest.Args

// A row tests one tool. Each of its calls gets a cluster of its own.
type row struct {
	tool   string
	with   []pvesim.Option // added to [fixtures]
	setup  mcptest.Setup
	before func(*world)
	found  func(*world) args // arguments that only the cluster knows, such as a task's ID

	least   call
	fullest call   // left out where it would be the least
	more    []call // for arguments that exclude each other, and for traps
	refused args   // each is added to the least, and must be refused by name
}

// A call is confirmed if it asks for that, and its task must succeed.
type call struct {
	args  args
	want  []string // in the result, as for [mcptest.Contains]
	fails bool
	check func(*world)
}

var rows []row

func cover(more ...row) { rows = append(rows, more...) }

// fixtures are in every test's cluster, with the default storages.
var fixtures = []pvesim.Option{
	pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2"},
	pvesim.VM{ID: 100, Name: "web", Running: true}, pvesim.VM{ID: 101, Name: "spare"},
	pvesim.Container{ID: 200, Name: "dns", Running: true}, pvesim.Container{ID: 201, Name: "idle"},
}

// A world is a cluster, a server for it, and a way to look past that server.
type world struct {
	*testing.T
	client *mcptest.Client
	sim    *pvesim.Sim
	api    *api.Client
	result string // of the latest call
}

func start(t *testing.T, setup mcptest.Setup, with ...pvesim.Option) *world {
	t.Helper()
	sim := mcptest.Sim(t, slices.Concat(fixtures, with)...)
	env := mcptest.Env{"PROXMOX_MCP_APPROVAL": "auto", "PROXMOX_MCP_TOOLSETS": "mcps"}
	maps.Copy(env, setup.Env)
	setup.Env = env
	direct, err := api.New(sim.URL(), api.WithToken(pvesim.TokenID, pvesim.TokenSecret), api.WithFingerprint(sim.Fingerprint()))
	if err != nil {
		t.Fatal(err)
	}
	return &world{T: t, client: mcptest.Dial(t, sim, setup), sim: sim, api: direct}
}

var planRisk = regexp.MustCompile(`(?m)^Risk: (\w+)\.`)

// run makes a call as a user who agrees, and holds the tool to its declared risk.
func (w *world) run(name string, c call) {
	w.Helper()
	declared := toolNamed(w.T, name)
	writes := len(mcptest.Writes(w.sim))
	text, isError := w.client.Call(name, c.args)
	if strings.Contains(text, "CONFIRMATION_REQUIRED") {
		var level safety.Level
		w.must(level.UnmarshalText([]byte(planRisk.FindStringSubmatch(text)[1])))
		if level < declared.Least || level > declared.Most {
			w.Errorf("the plan is %s, and the tool says %s to %s", level, declared.Least, declared.Most)
		}
		if len(mcptest.Writes(w.sim)) > writes {
			w.Error("it wrote before it was confirmed")
		}
		text, isError = w.client.Call(name, plus(c.args, args{"confirm": true}))
	} else if !isError && len(mcptest.Writes(w.sim)) > writes && (declared.AlwaysAsks || declared.Least >= safety.High) {
		w.Errorf("it ran unasked, and the tool says at least %s", declared.Least)
	}
	if w.result = text; isError != c.fails {
		w.Fatalf("%s %v: isError = %t:\n%s", name, c.args, isError, text)
	}
	mcptest.Contains(w, text, c.want...)
	if !isError {
		w.awaitTask()
	}
	if c.check != nil {
		c.check(w)
	}
}

func (w *world) awaitTask() {
	w.Helper()
	answer, _ := decode[any](w).(map[string]any)
	if upid, _ := answer["upid"].(string); upid != "" && answer["job_id"] != nil {
		w.sim.FinishTasks()
		_, err := w.api.Wait(w.Context(), api.UPID(upid))
		w.must(err)
	}
}

// decode returns the JSON of the latest result.
func decode[T any](w *world) (data T) {
	w.Helper()
	_, block, _ := strings.Cut(w.result, "\n```json\n")
	block, closed := strings.CutSuffix(block, "\n```")
	if err := json.Unmarshal([]byte(block), &data); err != nil || !closed {
		w.Fatalf("the result is not a header and fenced JSON (%v):\n%s", err, w.result)
	}
	return data
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// shows is a check on the cluster: the compact JSON that Proxmox answers for a
// path holds each of want, as for [mcptest.Contains].
func shows(path string, want ...string) func(*world) {
	return func(w *world) {
		w.Helper()
		reply, err := w.api.Do(w.Context(), api.Request{Method: "GET", Path: path})
		w.must(err)
		mcptest.Contains(w, string(reply.Data), want...)
	}
}

func plus(base, more args) args {
	sum := args{}
	maps.Copy(sum, base)
	maps.Copy(sum, more)
	return sum
}

func toolNamed(t *testing.T, name string) tool.Tool {
	t.Helper()
	i := slices.IndexFunc(mcps.Tools(), func(offered tool.Tool) bool { return offered.Name == name })
	if i < 0 {
		t.Fatalf("%s is not a tool", name)
	}
	return mcps.Tools()[i]
}

func (r row) calls() []call {
	calls := []call{r.least}
	if r.fullest.args != nil {
		calls = append(calls, r.fullest)
	}
	calls = append(calls, r.more...)
	for _, name := range slices.Sorted(maps.Keys(r.refused)) {
		calls = append(calls, call{args: plus(r.least.args, args{name: r.refused[name]}), want: []string{name}, fails: true})
	}
	return calls
}

func (r row) start(t *testing.T) *world {
	t.Helper()
	w := start(t, r.setup, r.with...)
	if r.before != nil {
		r.before(w)
	}
	return w
}

func TestTools(t *testing.T) {
	for _, r := range rows {
		for _, c := range r.calls() {
			t.Run(r.tool, func(t *testing.T) {
				t.Parallel()
				if len(c.want) == 0 && c.check == nil {
					t.Fatal("the call asserts nothing")
				}
				w := r.start(t)
				if r.found != nil {
					c.args = plus(r.found(w), c.args)
				}
				w.run(r.tool, c)
			})
		}
	}
}
