package nandi_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/nandi"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

const (
	osTemplate = "local:vztmpl/debian-13-standard_13.1-2_amd64.tar.zst"
	isoImage   = "local:iso/debian-13.iso"
	publicKey  = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGx+Kq/1cBq0l8mC2m0h3m1J0cX8yVq4o9c1Xw2Yz3Aa ops@example.com"
)

func fixtures() []pvesim.Option {
	snapshot := []pvesim.Snapshot{{Name: "clean", Age: time.Hour}}
	return []pvesim.Option{
		pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2"},
		pvesim.Storage{Name: "spare", Type: "nfs", Content: []string{"backup"}, Retention: "keep-last=1"},
		pvesim.VM{ID: 100, Name: "web", Running: true, Storage: "shared", Pool: "prod", Snapshots: snapshot, Config: map[string]string{"ide2": "shared:cloudinit", "ciuser": "debian"}},
		pvesim.VM{ID: 101, Name: "idle", Storage: "shared"},
		pvesim.VM{ID: 102, Name: "pinned", Running: true},
		pvesim.VM{ID: 103, Name: "far", Node: "pve2", HA: true},
		pvesim.VM{ID: 900, Name: "golden", Template: true, Storage: "shared"},
		pvesim.Container{ID: 200, Name: "dns", Running: true, Snapshots: snapshot},
		pvesim.Container{ID: 201, Name: "scratch", Storage: "shared"},
		pvesim.Container{ID: 202, Name: "remote", Node: "pve2"},
		pvesim.File{Volume: osTemplate}, pvesim.File{Volume: isoImage},
		pvesim.Backup{VMID: 101, Age: time.Hour}, pvesim.Backup{VMID: 201, Age: time.Hour},
		pvesim.Backup{VMID: 100, Age: time.Hour, Storage: "spare", Notes: "the old one"},
		pvesim.PastTask{Type: "aptupdate", Age: time.Hour, Log: []string{"first line", "second line", "third line"}},
	}
}

// A world is a simulator, a client of the nandi toolset, and a way past the server to the cluster's state.
type world struct {
	*mcptest.Client
	t      *testing.T
	sim    *pvesim.Sim
	direct *api.Client
}

// newWorld has the fixtures and any more options. Its client approves every plan unless setup says otherwise.
func newWorld(t *testing.T, setup mcptest.Setup, more ...pvesim.Option) *world {
	t.Helper()
	sim := mcptest.Sim(t, append(fixtures(), more...)...)
	direct, err := api.New(sim.URL(), api.WithToken(pvesim.TokenID, pvesim.TokenSecret), api.WithFingerprint(sim.Fingerprint()))
	if err != nil {
		t.Fatal(err)
	}
	env := mcptest.Env{"PROXMOX_MCP_APPROVAL": "auto", "PROXMOX_MCP_TOOLSETS": "nandi", "PVE_MODULE_MODE": "advanced"}
	maps.Copy(env, setup.Env)
	setup.Env = env
	return &world{Client: mcptest.Dial(t, sim, setup), t: t, sim: sim, direct: direct}
}

var approving = mcptest.Setup{Answer: mcptest.Accept}

// do sends a request such as "POST /pools poolid=lab" straight to the simulator.
func (w *world) do(request string) string {
	w.t.Helper()
	method, rest, _ := strings.Cut(request, " ")
	path, query, _ := strings.Cut(rest, " ")
	params := url.Values{}
	for name, value := range pairs(query) {
		params.Set(name, value)
	}
	response, err := w.direct.Do(w.t.Context(), api.Request{Method: method, Path: path, Params: params})
	if err != nil && method != http.MethodGet {
		w.t.Fatal(err)
	}
	if err != nil {
		return err.Error()
	}
	return compact(w.t, response.Data)
}

// pairs reads "a=1 & b=2".
func pairs(list string) map[string]string {
	values := map[string]string{}
	for pair := range strings.SplitSeq(list, " & ") {
		if name, value, ok := strings.Cut(pair, "="); ok {
			values[name] = value
		}
	}
	return values
}

// compact writes JSON with sorted keys and without quotes, so that expectations are easy to read.
func compact(t *testing.T, encoded []byte) string {
	t.Helper()
	value, err := text.Decode[any](encoded)
	if err != nil {
		t.Fatalf("%v in:\n%s", err, encoded)
	}
	sorted, _ := text.JSON(value)
	return strings.ReplaceAll(sorted, `"`, "")
}

type reply struct {
	OK    bool
	Data  json.RawMessage
	Error struct {
		Code, Message, Hint, Impact string
		Details                     json.RawMessage
	}
	Meta struct {
		DurationMs, Retries       *int
		Timestamp, Tool, AliasFor string
		Truncated                 bool
		Total, NextStart          int
		PendingChanges            string
		Notes                     []string
	}
}

// call takes arguments as [pairs], gives each the type of its schema, and checks what every result must keep to.
func (w *world) call(name, arguments string) reply {
	w.t.Helper()
	args, schema := mcptest.Args{}, toolNamed(w.t, name).InputSchema()
	for key, value := range pairs(arguments) {
		if property, known := schema.Properties.Get(key); known && property.Type != "string" {
			args[key] = json.RawMessage(value)
		} else {
			args[key] = value
		}
	}
	result, isError := w.Call(name, args)
	var r reply
	if err := json.Unmarshal([]byte(result), &r); err != nil || r.OK == isError || r.OK != (r.Data != nil) || len(result) > text.MaxResult {
		w.t.Fatalf("%s: isError is %t and the JSON error %v for %d bytes:\n%s", name, isError, err, len(result), text.Shorten(result, 2000))
	}
	return r
}

func (w *world) ok(name, arguments string) reply {
	w.t.Helper()
	r := w.call(name, arguments)
	if !r.OK {
		w.t.Fatalf("%s %s: %s: %s", name, arguments, r.Error.Code, r.Error.Message)
	}
	return r
}

func (w *world) fails(name, arguments, code string, want ...string) reply {
	w.t.Helper()
	r := w.call(name, arguments)
	if r.Error.Code != code {
		w.t.Fatalf("%s %s: code %q, want %s: %s %s", name, arguments, r.Error.Code, code, r.Error.Message, r.Data)
	}
	mcptest.Contains(w.t, r.Error.Message+"\n"+r.Error.Hint, want...)
	return r
}

func dataOf[T any](t *testing.T, r reply) T {
	t.Helper()
	var data T
	if err := json.Unmarshal(r.Data, &data); err != nil {
		t.Fatalf("%v in %s", err, r.Data)
	}
	return data
}

func toolNamed(t *testing.T, name string) tool.Tool {
	t.Helper()
	i := slices.IndexFunc(nandi.Tools(), func(offered tool.Tool) bool { return offered.Name == name })
	if i < 0 {
		t.Fatalf("there is no tool %s", name)
	}
	return nandi.Tools()[i]
}
