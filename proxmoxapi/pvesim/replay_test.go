package pvesim_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/internal/refdata"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

// A recording is one request with the answer of Proxmox's own code.
type recording struct {
	Name, Handler string
	Request       struct {
		Method, Path, Body string
		Headers            map[string]string
	}
	Response   recordedAnswer
	Response84 *recordedAnswer `json:"response_8_4"` // where 8.4 differs
}

type recordedAnswer struct {
	Status       int
	Reason, Body string
}

// notReplayed gives the reason for each group of recordings that is left out.
var notReplayed = map[string]string{
	"^agent-exec(-status-bytes-as-latin1)?$": "the fake agent was handed the command whole, which a real one is not",
	`^/access|/execute`:                      "not an operation of the cluster model",
	`^task-with-warnings`:                    "needs a leftover fleecing image",
}

// otherBody gives the reason for each recording whose body is not compared.
var otherBody = map[string]string{
	"network-changes-attribute":    "the recorded host had other interfaces",
	"no-privileges-network":        "the same",
	"nodes":                        "recorded without statistics of pve3",
	"no-privileges-nodes":          "the same",
	"no-privileges-resources":      "the same",
	"cluster-resources":            "the same, and without those of most guests",
	"ha-start-guest-still-stopped": "recorded without an HA manager",
	"task-stopped-status":          "the interrupt hit a hook script",
	"task-list-total":              "the same",
	"task-list-limit-0":            "counts a task that is not replayed",
	"storage-config-list":          "the fixtures always have local-lvm and shared",
	"agent-exec-stdin-latin1":      "the recording's agent gave every process one ID",
}

// recordedCluster is the cluster on which the recordings were made.
func recordedCluster(t *testing.T, release string) client {
	vm := func(id int, name string, config map[string]string) pvesim.VM {
		bare := map[string]string{}
		for _, key := range strings.Fields("ostype cores memory agent scsihw scsi0 boot net0 smbios1") {
			bare[key] = ""
		}
		maps.Copy(bare, config)
		return pvesim.VM{ID: id, Name: name, Config: bare}
	}
	managed, elsewhere := vm(102, "ha", nil), vm(110, "elsewhere", nil)
	managed.HA, elsewhere.Node = true, "pve2"
	return start(t, pvesim.Release(release),
		pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2", Offline: true}, pvesim.Node{Name: "pve3"}, pvesim.Storage{Name: "local"},
		vm(100, "vm100", map[string]string{
			"onboot": "1", "cores": "2", "memory": "2048", "balloon": "1024", "agent": "1", "ostype": "l26", "cpulimit": "1.5",
			"net0": "virtio=BC:24:11:00:00:01,bridge=vmbr0",
		}),
		vm(101, "locked", map[string]string{"lock": "backup"}), managed, vm(103, "agent", nil),
		vm(104, "disk", map[string]string{"scsi0": "local:0.0009765625"}), elsewhere, vm(120, "slow", nil), vm(121, "leftover", nil),
		pvesim.Container{ID: 200, Config: map[string]string{"rootfs": "local:1", "net0": "", "cpulimit": "1.5", "lxc.cap.drop": "sys_time"}},
		pvesim.Token{ID: "root@pam!tok", Role: "Administrator"}, pvesim.Token{ID: "root@pam!sep"},
		pvesim.Token{ID: "audit@pve!tok", Role: "PVEAuditor"},
	)
}

func TestAnswersMatchProxmoxsOwn(t *testing.T) {
	var recordings []recording
	if err := json.Unmarshal(refdata.Read(t, "proxmox/wire-cases.json"), &recordings); err != nil {
		t.Fatal(err)
	}
	for _, release := range []string{"8.4", "9.1"} {
		t.Run(release, func(t *testing.T) { replay(t, release, recordings) })
	}
}

// replay compares status and reason, and on 9.1, whose bodies were all recorded, the body.
func replay(t *testing.T, release string, recordings []recording) {
	c := recordedCluster(t, release)
	root := c.asRoot()
	before := map[string]func(){
		"slow-start":          c.HoldTasks,
		"task-stopped-status": c.FinishTasks,
		"agent-ping": func() {
			c.ChangeGuest(103, func(g *pvesim.GuestState) { g.Status, g.Config["agent"] = "running", "1" })
		},
	}
	ours := map[string]string{} // for each recorded UPID
	replayed, bodies := 0, 0
	for _, r := range recordings {
		if r.Handler != "real" || r.Request.Method == "" || leftOut(r) {
			continue
		}
		if prepare := before[r.Name]; prepare != nil {
			prepare()
		}
		if release == "8.4" && r.Response84 != nil {
			r.Response = *r.Response84
		}
		caller := root
		if token := r.Request.Headers["Authorization"]; token != "" {
			caller.header = http.Header{"Authorization": {token}}
		}
		target := r.Request.Path
		for recorded, own := range ours {
			target = strings.Replace(target, url.QueryEscape(recorded), url.QueryEscape(own), 1)
		}
		got := caller.send(r.Request.Method, target, r.Request.Headers["Content-Type"], expandLetters(r.Request.Body))
		if replayed++; got.status != r.Response.Status || got.reason != r.Response.Reason {
			t.Errorf("%s: %d %s, want %d %s", r.Name, got.status, got.reason, r.Response.Status, r.Response.Reason)
		}
		if match := upid.FindString(r.Response.Body); match != "" {
			ours[match] = upid.FindString(string(got.body))
		}
		if otherBody[r.Name] != "" || release != "9.1" {
			continue
		}
		bodies++
		if got, want := steady(string(got.body)), steady(r.Response.Body); got != want {
			t.Errorf("%s:\n got %s\nwant %s", r.Name, got, want)
		}
	}
	if t.Logf("replayed %d recordings and compared %d bodies", replayed, bodies); replayed == 0 {
		t.Error("nothing was replayed")
	}
}

func leftOut(r recording) bool {
	for pattern := range notReplayed {
		re := regexp.MustCompile(pattern)
		if re.MatchString(r.Name) || re.MatchString(strings.TrimPrefix(r.Request.Path, "/api2/json")) {
			return true
		}
	}
	return false
}

var (
	letters = regexp.MustCompile(`\{\{a\*\d+\}\}`)
	upid    = regexp.MustCompile(`UPID:[^"]+`)
	// changing matches what differs from run to run: task numbers, digests, hashes, addresses,
	// times and the cluster's name.
	changing = regexp.MustCompile(`(:[0-9A-F]{8}){3}|[0-9a-f]{40}|\$5\$[^"]+|BC:24:11(:\w\w){3}|(127\.0\.0|192\.0\.2)\.\d+|` +
		`"(pid|pstart|starttime|endtime|snaptime|ctime|version)":\d+|"name":"(sim|test)"`)
)

func expandLetters(body string) string {
	return letters.ReplaceAllStringFunc(body, func(match string) string {
		n, _ := strconv.Atoi(strings.Trim(match, "{a*}"))
		return strings.Repeat("a", n)
	})
}

// steady returns a body with its keys and lists in order, and without what changes.
func steady(body string) string {
	var envelope map[string]any
	if json.Unmarshal([]byte(body), &envelope) != nil {
		return body
	}
	text := func(value any) string {
		encoded, _ := json.Marshal(value)
		return changing.ReplaceAllString(string(encoded), "*")
	}
	if list, ok := envelope["data"].([]any); ok {
		slices.SortFunc(list, func(a, b any) int { return strings.Compare(text(a), text(b)) })
	}
	return text(envelope)
}
