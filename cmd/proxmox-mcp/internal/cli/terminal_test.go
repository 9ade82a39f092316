package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
)

// run runs a command line with a person who types the given text, or with no
// terminal where the text starts with a pipe.
func run(t *testing.T, stateDir, typed, line string) (output string, code int) {
	t.Helper()
	var out strings.Builder
	typed, piped := strings.CutPrefix(typed, "|")
	app := &App{
		Lookup: func(name string) (string, bool) {
			return map[string]string{"PROXMOX_MCP_STATE_DIR": stateDir}[name], true
		},
		In: strings.NewReader(typed), Out: &out, Err: &out, Terminal: !piped,
	}
	code = app.Run(t.Context(), strings.Fields(line))
	return out.String(), code
}

func TestCall(t *testing.T) {
	for _, tc := range []struct {
		typed, line, want string
		code              int
	}{
		{"yes\n", "guest_delete guest=old-wiki", "Done: Delete", 0},
		{"\n", "guest_delete guest=old-wiki", "not approved", 1},
		{"|yes\n", "guest_delete guest=old-wiki", "in a terminal to be asked", 1},
		{"", "api_read path=/cluster/resources params.type=node fields=node limit=1", `{"data":[{"node":"pve1"}]`, 0},
		{"", "--json guest_list guests=web-01 fields=node", `"guests":[{"name":"web-01","node":"pve1","vmid":100}]`, 0},
		{"", "--json guest_get guest=nobody", `{"ok":false,"text":"No guest`, 1},
		{"", "guest_list guests=web-01 fields=node format=csv", "vmid,name,node\n100,web-01,pve1\n", 0},
		{"", "guest_update --help", "on|off|apart|together", 0},
		{"", "guest_lst", "guest_list", 1},
		{"", "guest_get web-01", "not key=value", 1},
	} {
		if out, code := run(t, t.TempDir(), tc.typed, "call --demo "+tc.line); code != tc.code || !strings.Contains(out, tc.want) {
			t.Errorf("%+v: exit %d:\n%s", tc, code, out)
		}
	}
}

func TestApprove(t *testing.T) {
	for typed, want := range map[string]string{"yes\n": "approved", "no\n": "gone", "|yes\n": "waiting"} {
		state := store.New(t.TempDir())
		t.Cleanup(func() { state.Close() })
		if err := state.Offer(t.Context(), store.Pending{ID: "p-1", Body: []byte("{}"), Text: "Delete VM 100", Expires: time.Now().Add(time.Hour)}); err != nil {
			t.Fatal(err)
		}
		out, _ := run(t, state.Dir(), typed, "approve p-1")

		got := "approved"
		if plans, err := state.Waiting(t.Context(), "p-1"); err != nil {
			got = "gone"
		} else if plans[0].Approval.How == "" {
			got = "waiting"
		}
		if got != want || strings.Contains(out, "Delete VM 100") == (want == "waiting") {
			t.Errorf("after %q the plan is %s, want %s:\n%s", typed, got, want, out)
		}
		if out, code := run(t, state.Dir(), "yes\n", "approve p-2"); code != 1 || !strings.Contains(out, "no such plan") {
			t.Errorf("an unknown plan: exit %d: %s", code, out)
		}
	}
}

func TestAFreezeReachesAServerWithABareEnvironment(t *testing.T) {
	p := newPatient(t)
	p.run(0, "freeze")
	home := p.env["HOME"]
	delete(p.env, "HOME")
	var out strings.Builder
	app := p.app(&out)
	app.AccountHome = func() string { return home }
	app.Run(t.Context(), []string{"call", "guest_power", "guests=100", "action=start"})
	if vm, _ := p.sim.Guest(100); vm.Status != "stopped" || !strings.Contains(out.String(), "frozen") {
		t.Errorf("it is %s: %s", vm.Status, &out)
	}
}
