package api

import (
	"fmt"
	"slices"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s *server) routeNodes() {
	s.handle("GET /nodes", s.listNodes)
	s.handle("GET /nodes/{node}/status", s.nodeStatus)
}

const (
	rootSize = 100 * model.GiB
	swapSize = 8 * model.GiB
)

func rootUsed(n *model.Node) int64 { return int64(n.Load.Disk * float64(rootSize)) }

// ioWait returns the share of a node's CPU time that is spent waiting for disks.
func ioWait(n *model.Node, cpu float64) float64 { return max(cpu/50, n.Pressure.IO/200) }

func (s *server) nodes() []*model.Node {
	return unordered(slices.Clone(s.Nodes), func(n *model.Node) any { return n.Name })
}

type nodeResource struct {
	resource
	*usage
	Level *string `json:"level,omitempty"`
}

func (s *server) nodeResource(r *wire.Request, n *model.Node) nodeResource {
	entry := nodeResource{resource: resource{"node/" + n.Name, "node", n.Name, "offline"}}
	if !n.Online {
		return entry
	}
	entry.Status, entry.Level = "online", new(supportLevel(n))
	if r.Caller.Can("/nodes/"+n.Name, "Sys.Audit") {
		cpu, memory := s.NodeLoad(n)
		entry.usage = &usage{int64(s.Clock.Since(n.Booted).Seconds()), cpu, float64(n.CPUs), memory, n.Memory, rootUsed(n), rootSize}
	}
	return entry
}

func (s *server) listNodes(r *wire.Request) (any, error) {
	type entry struct {
		nodeResource
		Fingerprint *string `json:"ssl_fingerprint"`
	}
	var list []entry
	for _, n := range s.nodes() {
		e := entry{nodeResource: s.nodeResource(r, n)}
		if n.Online {
			e.Fingerprint = new(s.fingerprint())
		}
		list = append(list, e)
	}
	return list, nil
}

func (s *server) nodeStatus(r *wire.Request) (any, error) {
	type space struct {
		Total     int64 `json:"total"`
		Used      int64 `json:"used"`
		Free      int64 `json:"free"`
		Avail     int64 `json:"avail,omitempty"`
		Available int64 `json:"available,omitempty"`
	}
	type cpuInfo struct {
		Model   string `json:"model"`
		CPUs    int    `json:"cpus"`
		Cores   int    `json:"cores"`
		Sockets int    `json:"sockets"`
		MHz     string `json:"mhz"`
		HVM     string `json:"hvm"`
		Flags   string `json:"flags"`
		UserHz  int    `json:"user_hz"`
	}
	type bootInfo struct {
		Mode       string `json:"mode"`
		SecureBoot flag   `json:"secureboot"`
	}
	type status struct {
		Uptime        int64             `json:"uptime"`
		CPU           float64           `json:"cpu"`
		Wait          float64           `json:"wait"`
		Idle          int               `json:"idle"`
		LoadAvg       []string          `json:"loadavg"`
		CPUInfo       cpuInfo           `json:"cpuinfo"`
		Memory        space             `json:"memory"`
		Swap          space             `json:"swap"`
		RootFS        space             `json:"rootfs"`
		KSM           map[string]int64  `json:"ksm"`
		PVEVersion    string            `json:"pveversion"`
		KVersion      string            `json:"kversion"`
		CurrentKernel map[string]string `json:"current-kernel"`
		BootInfo      bootInfo          `json:"boot-info"`
	}
	n := s.Node(r.String("node"))
	cpu, used := s.NodeLoad(n)
	memory, kernel := space{Total: n.Memory, Used: used, Free: n.Memory - used}, n.Kernel()
	if s.AtLeast(9) {
		memory.Available = memory.Free
	}
	// Each of the three workers measures since its own last reading, and gives 0 without one.
	measured, wait := cpu, ioWait(n, cpu)
	if n.Readings++; n.Readings <= 3 {
		measured, wait = 0, 0
	}
	const build = "#1 SMP PREEMPT_DYNAMIC PMX"
	return status{
		Uptime:        int64(s.Clock.Since(n.Booted).Seconds()),
		CPU:           measured,
		Wait:          wait,
		LoadAvg:       slices.Repeat([]string{fmt.Sprintf("%.2f", cpu*float64(n.CPUs))}, 3),
		CPUInfo:       cpuInfo{n.CPUModel, n.CPUs, max(n.CPUs/2, 1), 1, "3000.000", "1", "fpu lm sse4_2 aes avx2 svm", 100},
		Memory:        memory,
		Swap:          space{Total: swapSize, Free: swapSize},
		RootFS:        space{Total: rootSize, Used: rootUsed(n), Free: rootSize - rootUsed(n), Avail: rootSize - rootUsed(n)},
		KSM:           map[string]int64{"shared": 0},
		PVEVersion:    "pve-manager/" + n.Version + "/" + repoID,
		KVersion:      "Linux " + kernel + " " + build,
		CurrentKernel: map[string]string{"sysname": "Linux", "release": kernel, "version": build, "machine": "x86_64"},
		BootInfo:      bootInfo{Mode: "efi"},
	}, nil
}
