package main

import (
	"os"
	"path/filepath"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

// besideRelease compares with the program that RELEASE names, in turns.
func (b bench) besideRelease() {
	if os.Getenv("RELEASE") == "" {
		return
	}
	sim := simulate(pvesim.VM{ID: 100, Running: true})
	defer sim.Close()
	var startMS, peak, readMS [2][]float64
	for range 61 {
		for i, side := range []bench{b, {server: os.Getenv("RELEASE"), stateDir: filepath.Join(b.stateDir, "release")}} {
			var p *process
			startMS[i] = append(startMS[i], milliseconds(func() { p = side.start(sim); p.request("tools/list", "{}") }))
			peak[i] = append(peak[i], p.megabytes(peakMemory))
			readMS[i] = append(readMS[i], medianTime(51, func() { p.call("api_read", `{"path":"/nodes/pve1/qemu/100/status/current"}`) }))
			p.stop()
		}
	}
	row("Start to first list, against the release", "ms", median(startMS[0]), median(startMS[1]), 1.1)
	row("Peak memory then, against the release", "MB", median(peak[0]), median(peak[1]), 1.1)
	row("One read, against the release", "ms", median(readMS[0]), median(readMS[1]), 1.1)
}
