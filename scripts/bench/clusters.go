package main

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

// manyClusters has 20 clusters of 500 guests, at 50 ms a request. Their answers are
// recorded, since twenty simulators would take the cores that real clusters leave free.
func (b bench) manyClusters() {
	sim := largeCluster(500, true)
	defer sim.Close()
	proxy := proxyTo(sim)
	var recorded sync.Map
	var requests atomic.Int64
	replay := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, known := recorded.Load(r.RequestURI)
		if !known {
			reply = httptest.NewRecorder()
			proxy.ServeHTTP(reply.(http.ResponseWriter), r)
			recorded.Store(r.RequestURI, reply)
		}
		maps.Copy(w.Header(), reply.(*httptest.ResponseRecorder).Header())
		must(w.Write(reply.(*httptest.ResponseRecorder).Body.Bytes()))
	})
	home := []string{"HOME=" + b.stateDir}
	sources := config.Sources{Lookup: func(name string) (string, bool) { return lo.Ternary(name == "HOME", b.stateDir, ""), true }}
	for i := range 20 {
		host := delayed(replay, &requests)
		defer host.Close()
		instance := config.Instance{Host: host.URL}
		instance.SetToken(must(config.ParseToken(pvesim.TokenID + "=" + pvesim.TokenSecret)))
		check(instance.Write(must(sources.InstanceFile(fmt.Sprint("c", i))).Path))
	}
	one, all := start(b.server, append(home, "PROXMOX_MCP_CLUSTERS=c0")...), start(b.server, append(home, "PROXMOX_MCP_CLUSTERS=all")...)
	defer one.stop()
	defer all.stop()
	all.request("tools/list", "{}")
	fmt.Printf("| Requests to start with 20 clusters | %d | | | 0 | |\n", requests.Load())
	alone := medianTime(21, func() { one.finish("guest_list", "{}", "500 guests") })
	row("guest_list on 20 clusters of 500 guests at 50 ms a request, against one", "ms", medianTime(21, func() { all.finish("guest_list", "{}", "10000 guests") }), alone, 2)
}
