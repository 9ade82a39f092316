package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

// capped starts a server that may take no more than 256 MB, with a state folder of its own.
func (b bench) capped(sim *pvesim.Sim, env ...string) *process {
	p := b.start(sim, append([]string{"PROXMOX_MCP_STATE_DIR=" + must(os.MkdirTemp(b.stateDir, ""))}, env...)...)
	check(exec.Command("prlimit", "--pid", fmt.Sprint(p.cmd.Process.Pid), "--data=268435456").Run())
	return p
}

// cpu returns the milliseconds that the process's threads have run for.
func (p *process) cpu() (ms float64) {
	for _, file := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.cmd.Process.Pid))) {
		ms += must(strconv.ParseFloat(strings.Fields(string(must(os.ReadFile(file))))[0], 64)) / 1e6
	}
	return ms
}

func (p *process) cpuOf(work func()) float64 {
	before := p.cpu()
	work()
	return p.cpu() - before
}

// planGrowth starts many guests in one plan.
func (b bench) planGrowth() {
	perStep := func(guests int) float64 {
		sim := largeCluster(guests, false)
		defer sim.Close()
		server := b.capped(sim)
		defer server.stop()
		return server.cpuOf(func() {
			server.finish("guest_power", `{"guests":"vm*","action":"start"}`, fmt.Sprint(guests, " done."))
		}) / float64(guests)
	}
	row("CPU for each step, starting 2,000 guests against 200", "ms", perStep(2000), perStep(200), 1.5)
}

// replyGrowth reads five entries of a list of 30 MB, and the end of a long log.
func (b bench) replyGrowth() {
	const listSize, logLines = 30 << 20, 50_000
	var list strings.Builder
	for i := 0; list.Len() < listSize; i++ {
		fmt.Fprintf(&list, `,{"volid":"pbs:backup/vm/%d/2026-01-01T00:00:00Z","content":"backup","format":"pbs-vm","size":34359738368,"vmid":%[1]d,"ctime":1767225600}`, 999_999-i)
	}
	var linesSent, polls atomic.Int64
	proxmox := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start, _ := strconv.Atoi(r.FormValue("start"))
		limit, _ := strconv.Atoi(r.FormValue("limit"))
		switch path.Base(r.URL.Path) {
		case "content":
			fmt.Fprintf(w, `{"data":[%s]}`, list.String()[1:])
		case "status":
			fmt.Fprintf(w, `{"data":{"status":%q,"exitstatus":"OK"}}`, lo.Ternary(polls.Add(1) < 6, "running", "stopped"))
		case "log":
			lines := lo.Times(max(min(cmp.Or(limit, logLines), logLines-start), 0), func(i int) string { return fmt.Sprintf(`{"n":%d,"t":"line"}`, start+i+1) })
			linesSent.Add(int64(len(lines)))
			fmt.Fprintf(w, `{"total":%d,"data":[%s]}`, logLines, strings.Join(lines, ","))
		}
	}))
	defer proxmox.Close()
	sim := simulate()
	defer sim.Close()
	start := func() *process { return b.capped(sim, "PROXMOX_HOST="+proxmox.URL, "PROXMOX_TLS_FINGERPRINT=") }

	server := start()
	server.call("api_read", `{"path":"/nodes/pve1/storage/pbs/content","limit":5}`)
	row("Peak memory of api_read with limit 5, against its reply", "MB", server.megabytes(peakMemory), listSize>>20, 5)
	server.call("task_get", `{"task":"UPID:pve1:00000001:00000001:00000001:vzdump::root@pam:","wait":10}`)
	row("Log lines that task_get fetches while it waits, against the log", "", float64(linesSent.Load()), logLines, 0.01)
	server.stop()

	server = start()
	defer server.stop()
	must(fmt.Fprintf(server.in, `{"jsonrpc":"2.0","id":0,"method":"ping","params":{"x":"%s"}}`+"\n", strings.Repeat("x", 200<<20)))
	if answer := must(server.out.ReadString('\n')); !strings.Contains(answer, `"error"`) {
		panic(answer)
	}
	server.request("ping", "{}")
	row("Peak memory after a refused line on stdio, against the line", "MB", server.megabytes(peakMemory), 200, 0.3)
}

// historyGrowth lists the newest changes of a long history.
func (b bench) historyGrowth() {
	sim := simulate(pvesim.VM{ID: 100})
	defer sim.Close()
	dir := must(os.MkdirTemp(b.stateDir, ""))
	server, state, ctx := b.capped(sim, "PROXMOX_MCP_STATE_DIR="+dir), store.New(dir), context.Background()
	defer server.stop()
	defer state.Close()
	server.call("guest_power", `{"guests":100,"action":"start"}`)
	first := must(state.Changes(ctx, store.ChangeFilter{}))[0]
	after := func(more int) float64 {
		for range more {
			first.ID = plan.NewID("c")
			check(errors.Join(state.Begin(ctx, first, must(json.Marshal(first.Plan))), state.End(ctx, first.ID, plan.Done, "")))
		}
		return server.cpuOf(func() { lo.Times(200, func(int) string { return server.call("change_list", "{}") }) }) / 200
	}
	short := after(2000)
	row("CPU of change_list, 20,000 changes against 2,000", "ms", after(18_000), short, 1.5)
}
