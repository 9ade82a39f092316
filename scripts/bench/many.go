package main

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

// finish makes a call, follows its job, and panics unless the answer has what is wanted.
func (p *process) finish(tool, args, want string) {
	answer := p.call(tool, args)
	for strings.Contains(answer, "goes on as a job") {
		answer = p.call("task_get", `{"wait":45,"task":"`+regexp.MustCompile(`[0-9a-f-]{36}`).FindString(answer)+`"}`)
	}
	if !strings.Contains(answer, want) {
		panic(answer)
	}
}

// manySnapshots has 60 guests on three nodes, with 50 ms a request and tasks of a second. The baseline is the tasks alone, in turn.
func (b bench) manySnapshots() {
	for _, storage := range []string{"local-lvm", "shared"} {
		options := []pvesim.Option{pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2"}, pvesim.Node{Name: "pve3"}, pvesim.TaskDuration(time.Second)}
		for i := range 60 {
			options = append(options, pvesim.VM{ID: 100 + i, Node: fmt.Sprint("pve", i%3+1), Storage: storage, Running: true})
		}
		sim := simulate(options...)
		server, _, stop := b.distant(sim)
		ms := milliseconds(func() { server.finish("snapshot_create", `{"guests":"*"}`, "60 done.") })
		row("A snapshot of 60 guests on "+storage+", against their tasks in turn", "s", ms/1000, 60, 0.2)
		stop()
		sim.Close()
	}
}

// configQuery filters by a config key, which takes a request for each guest.
func (b bench) configQuery() {
	cost := func(guests int) (ms, cpu float64) {
		sim := largeCluster(guests, true)
		defer sim.Close()
		server, _, stop := b.distant(sim)
		defer stop()
		cpu = server.cpuOf(func() {
			ms = milliseconds(func() { server.finish("guest_list", `{"filter":"onboot=0"}`, fmt.Sprint(guests, " guests")) })
		})
		return ms, cpu
	}
	smallMS, smallCPU := cost(1000)
	largeMS, largeCPU := cost(10_000)
	row("A config query at 50 ms a request, 10,000 guests against 1,000: time", "s", largeMS/1000, smallMS/1000, 12)
	row("The same: CPU", "ms", largeCPU, smallCPU, 12)
}
