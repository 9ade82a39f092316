// Command bench measures the built server over stdio against the simulator,
// beside its baselines, and prints each ratio with its goal. Run it with make bench.
package main

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

type bench struct {
	server, empty string // the two programs
	stateDir      string
}

var clusterWide = []string{"guest_list", "backup_report", "cluster_health"}

func main() {
	if len(os.Args) < 3 {
		fmt.Fprintln(os.Stderr, "usage: bench SERVER EMPTY_SERVER [PART...]")
		os.Exit(2)
	}
	b := bench{os.Args[1], os.Args[2], must(os.MkdirTemp("", "proxmox-mcp-bench"))}
	defer os.RemoveAll(b.stateDir)

	fmt.Println("| Measure | Measured | Baseline | Ratio | Goal | |\n|---|--:|--:|--:|--:|---|")
	for _, part := range []struct {
		name string
		run  func()
	}{
		{"release", b.besideRelease}, {"start", b.startUp}, {"read", b.oneRead}, {"scale", b.scale}, {"latency", b.latency}, {"task", b.taskEnd}, {"many", b.manySnapshots},
		{"clusters", b.manyClusters}, {"query", b.configQuery}, {"plan", b.planGrowth}, {"reply", b.replyGrowth}, {"history", b.historyGrowth},
	} {
		if len(os.Args) == 3 || slices.Contains(os.Args[3:], part.name) {
			part.run()
		}
	}
}

func row(measure, unit string, measured, baseline, goal float64) {
	verdict := "met"
	if measured/baseline > goal {
		verdict = "missed"
	}
	fmt.Printf("| %s | %.4g %s | %.4g %s | %.2f | %g | %s |\n", measure, measured, unit, baseline, unit, measured/baseline, goal, verdict)
}

func simulate(options ...pvesim.Option) *pvesim.Sim {
	sim := pvesim.New(options...)
	check(sim.Start())
	return sim
}

// largeCluster has 32 nodes, and a backup of nine guests in ten.
func largeCluster(guests int, running bool) *pvesim.Sim {
	var options []pvesim.Option
	for n := range 32 {
		options = append(options, pvesim.Node{Name: fmt.Sprint("pve", n+1), Memory: 2 << 40})
	}
	for i := range guests {
		options = append(options, pvesim.VM{ID: 100 + i, Node: fmt.Sprint("pve", i%32+1), Running: running})
		if i%10 != 0 {
			options = append(options, pvesim.Backup{VMID: 100 + i, Age: time.Hour, Storage: "shared"})
		}
	}
	return simulate(options...)
}

func (b bench) start(sim *pvesim.Sim, env ...string) *process {
	return start(b.server, append([]string{
		"PROXMOX_HOST=" + sim.URL(), "PROXMOX_TLS_FINGERPRINT=" + sim.Fingerprint(),
		"PROXMOX_TOKEN=" + pvesim.TokenID + "=" + pvesim.TokenSecret, "PROXMOX_MCP_STATE_DIR=" + b.stateDir,
	}, env...)...)
}

func transportTo(sim *pvesim.Sim) *http.Transport {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(sim.CertificatePEM())
	return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: 128}
}

func (b bench) startUp() {
	sim := simulate()
	defer sim.Close()
	goals := []struct {
		toolset      string
		time, memory float64
	}{{"core", 3, 2}, {"mcps", 6, 2.5}, {"all", 10, 0}}

	ms, peak, private := map[string][]float64{}, map[string][]float64{}, map[string][]float64{}
	firstList := func(name string, start func() *process) {
		var p *process
		ms[name] = append(ms[name], milliseconds(func() { p = start(); p.request("tools/list", "{}") }))
		peak[name], private[name] = append(peak[name], p.megabytes(peakMemory)), append(private[name], p.megabytes(privateMemory))
		p.stop()
	}
	for range 41 { // in turns, so that a slow spell of the machine hits all alike
		firstList("empty", func() *process { return start(b.empty) })
		for _, goal := range goals {
			firstList(goal.toolset, func() *process { return b.start(sim, "PROXMOX_MCP_TOOLSETS="+goal.toolset) })
		}
	}
	for _, goal := range goals {
		name := goal.toolset
		row("Start to first list, "+name, "ms", median(ms[name]), median(ms["empty"]), goal.time)
		if goal.memory > 0 {
			row("Peak memory then, "+name, "MB", median(peak[name]), median(peak["empty"]), goal.memory)
			fmt.Printf("| Of that, not the program's file | %.4g MB | %.4g MB | | | |\n", median(private[name]), median(private["empty"]))
		}
	}
}

func (b bench) oneRead() {
	const path, runs = "/nodes/pve1/qemu/100/status/current", 101
	sim := simulate(pvesim.VM{ID: 100, Running: true})
	defer sim.Close()
	empty, server := start(b.empty), b.start(sim)
	defer empty.stop()
	defer server.stop()

	client := &http.Client{Transport: transportTo(sim)}
	bare := func() {
		req := must(http.NewRequest(http.MethodGet, sim.URL()+"/api2/json"+path, nil))
		req.Header.Set("Authorization", "PVEAPIToken="+pvesim.TokenID+"="+pvesim.TokenSecret)
		reply, err := client.Do(req)
		check(err)
		defer reply.Body.Close()
		must(io.Copy(io.Discard, reply.Body))
	}
	var measured, baseline []float64
	for range 21 {
		measured = append(measured, medianTime(runs, func() { server.call("api_read", `{"path":"`+path+`"}`) }))
		baseline = append(baseline, medianTime(runs, bare)+medianTime(runs, func() { empty.call("nothing", "{}") }))
	}
	row("One read, against the bare request and an empty call", "ms", median(measured), median(baseline), 1.5)
}

func (b bench) scale() {
	type cost struct{ ms, mb, requests, bytes float64 }
	measure := func(guests int) map[string]cost {
		sim := largeCluster(guests, true)
		defer sim.Close()
		costs := map[string]cost{}
		for _, tool := range clusterWide {
			server, before := b.start(sim), len(sim.Requests())
			c := cost{bytes: float64(len(server.call(tool, "{}"))), requests: float64(len(sim.Requests()) - before)}
			c.ms, c.mb = medianTime(3, func() { server.call(tool, "{}") }), server.megabytes(peakMemory)
			costs[tool] = c
			server.stop()
		}
		return costs
	}
	small, large := measure(1000), measure(10_000)
	for _, tool := range clusterWide {
		row(tool+", 10,000 guests against 1,000: time", "ms", large[tool].ms, small[tool].ms, 12)
		row("The same: peak memory", "MB", large[tool].mb, small[tool].mb, 12)
		row("The same: requests", "", large[tool].requests, small[tool].requests, 1)
		row("The same: result, against the cap", "KB", large[tool].bytes/1000, 40, 1)
	}
}

const delay = 50 * time.Millisecond

func proxyTo(sim *pvesim.Sim) http.Handler {
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(sim.URL())))
	proxy.Transport = transportTo(sim)
	return proxy
}

// delayed counts each request, and makes it wait.
func delayed(next http.Handler, requests *atomic.Int64) *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		time.Sleep(delay)
		next.ServeHTTP(w, r)
	}))
}

// distant starts a server whose every request takes 50 ms, and counts them.
func (b bench) distant(sim *pvesim.Sim) (server *process, requests *atomic.Int64, stop func()) {
	requests = new(atomic.Int64)
	slow := delayed(proxyTo(sim), requests)
	server = b.start(sim, "PROXMOX_HOST="+slow.URL, "PROXMOX_TLS_FINGERPRINT=")
	return server, requests, func() { server.stop(); slow.Close() }
}

// latency compares with sending the requests in turn.
func (b bench) latency() {
	sim := largeCluster(1000, true)
	defer sim.Close()
	server, requests, stop := b.distant(sim)
	defer stop()
	for _, tool := range clusterWide[1:] { // guest_list has too few requests to spread
		server.call(tool, "{}")
		requests.Store(0)
		ms := milliseconds(func() { server.call(tool, "{}") })
		row(tool+" at 50 ms a request, against one after another", "ms", ms, float64(requests.Load()*delay.Milliseconds()), 0.2)
	}
}

// taskEnd counts all that a call takes beyond its task, so it is an upper bound.
func (b bench) taskEnd() {
	const task = 500 * time.Millisecond
	sim := simulate(pvesim.VM{ID: 100, Running: true}, pvesim.TaskDuration(task))
	defer sim.Close()
	server := b.start(sim, "PROXMOX_MCP_TRUST=100")
	defer server.stop()
	ms := medianTime(5, func() { server.call("guest_power", `{"guests":100,"action":"reset"}`) })
	row("A call beyond its half-second task, against the limit", "ms", ms-float64(task.Milliseconds()), 100, 1)
}
