package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

// connectByPipes also returns the server's stdin, which a client that dies closes.
func connectByPipes(t *testing.T, server *exec.Cmd) (*sdk.ClientSession, io.Closer) {
	t.Helper()
	stdin, inErr := server.StdinPipe()
	stdout, outErr := server.StdoutPipe()
	if err := errors.Join(inErr, outErr, server.Start()); err != nil {
		t.Fatal(err)
	}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.IOTransport{Reader: stdout, Writer: stdin}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return session, stdin
}

// Each step is a request and then polls of its task. The next server must say
// how far the plan came, and send none of it.
func TestAServerThatEndsAtEachStep(t *testing.T) {
	const grow, poll = "/nodes/{node}/qemu/{vmid}/resize", "/nodes/{node}/tasks/{upid}/status"
	for _, tc := range []struct {
		route    string
		step     int
		vanishes bool // the client does, in place of a kill
		want     string
	}{
		{grow, 0, false, "unfinished [in doubt not sent not sent]"},
		{poll, 0, false, "unfinished [started not sent not sent]"},
		{grow, 1, false, "unfinished [done in doubt not sent]"},
		{poll, 1, false, "unfinished [done started not sent]"},
		{grow, 2, false, "unfinished [done done in doubt]"},
		{poll, 2, false, "unfinished [done done started]"},
		{grow, 1, true, "in doubt [done in doubt not sent]"},
	} {
		t.Run(tc.want, func(t *testing.T) {
			t.Parallel()
			sim, env := simulated(t, pvesim.VM{ID: 100, Config: map[string]string{"scsi1": "local-lvm:1", "scsi2": "local-lvm:1"}})
			arrived := make(chan struct{})
			last := pvesim.Fault{Route: tc.route, Times: 1, Before: func() { close(arrived) }, Failure: pvesim.Hang}
			if tc.route == grow {
				last.Skip = tc.step
				sim.Inject(last)
			} else {
				sim.Inject(pvesim.Fault{Route: grow, Skip: tc.step, Times: 1, Before: func() { sim.Inject(last) }})
			}

			server := program(t, env)
			session, stdin := connectByPipes(t, server)
			go session.CallTool(t.Context(), &sdk.CallToolParams{Name: "guest_update", Arguments: json.RawMessage(`{"guest":100,"resize":{"scsi0":"33G","scsi1":"2G","scsi2":"2G"}}`)}) //nolint:errcheck // it never gets an answer
			select {
			case <-arrived:
			case <-time.After(time.Minute):
				t.Fatal("the request was never sent")
			}
			end := server.Process.Kill
			if tc.vanishes {
				end = stdin.Close
			}
			if err := end(); err != nil {
				t.Fatal(err)
			}
			_ = server.Wait() // only that it ends matters

			contains(t, call(t, connect(t, program(t, env), nil), "change_list", `{}`), "Change scsi0, scsi1, scsi2", "grow scsi2 to 2G")
			out, err := program(t, env, "history", "--json").Output()
			var changes []store.Change
			if err := errors.Join(err, json.Unmarshal(out, &changes)); err != nil || len(changes) != 1 {
				t.Fatalf("%v: %s", err, out)
			}
			var steps []plan.Status
			for _, step := range changes[0].Steps {
				steps = append(steps, step.Outcome)
			}
			if got := fmt.Sprint(changes[0].Outcome, " ", steps); got != tc.want {
				t.Errorf("the history has %s", got)
			}
			if writes := slices.DeleteFunc(sim.Requests(), func(r pvesim.Request) bool { return r.Method == http.MethodGet }); len(writes) != tc.step+1 {
				t.Errorf("the cluster got %+v", writes)
			}
		})
	}
}
