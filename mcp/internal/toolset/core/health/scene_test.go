package health_test

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// A scene is a healthy cluster of three nodes with something added: fixtures,
// of which a node replaces the one of its name, steps, a size, and the server's settings.
type scene []any

type (
	// A step is done to the running cluster.
	step func(*testing.T, *pvesim.Sim)
	// nodes is how many there are.
	nodes int
)

const day = 24 * time.Hour

func (s scene) start(t *testing.T) *pvesim.Sim {
	t.Helper()
	count, given := nodes(3), map[string]pvesim.Node{}
	var options []pvesim.Option
	var steps []step
	for _, part := range s {
		switch part := part.(type) {
		case nodes:
			count = part
		case mcptest.Env:
		case step:
			steps = append(steps, part)
		case pvesim.Node:
			given[cmp.Or(part.Name, "pve1")] = part
		default:
			options = append(options, part.(pvesim.Option))
		}
	}
	for i := range count {
		name := fmt.Sprint("pve", i+1)
		node := given[name]
		node.Name = name
		options = append(options, node)
	}
	sim := mcptest.Sim(t, options...)
	for _, do := range steps {
		do(t, sim)
	}
	return sim
}

func (s scene) report(t *testing.T, want ...string) string {
	t.Helper()
	var setup mcptest.Setup
	for _, part := range s {
		if env, ok := part.(mcptest.Env); ok {
			setup.Env = env
		}
	}
	return mcptest.Dial(t, s.start(t), setup).OK("cluster_health", nil, want...)
}

// send makes a request as an administrator would, with parameters as name=value.
func send(request string, params ...string) step {
	return func(t *testing.T, sim *pvesim.Sim) {
		t.Helper()
		pve, err := proxmoxapi.New(sim.URL(), proxmoxapi.WithToken(pvesim.TokenID, pvesim.TokenSecret), proxmoxapi.WithFingerprint(sim.Fingerprint()))
		if err != nil {
			t.Fatal(err)
		}
		req := proxmoxapi.Request{Params: url.Values{}}
		req.Method, req.Path, _ = strings.Cut(request, " ")
		for _, param := range params {
			name, value, _ := strings.Cut(param, "=")
			req.Params.Add(name, value)
		}
		if _, err := pve.Do(t.Context(), req); err != nil {
			t.Fatal(err)
		}
	}
}

var (
	hold   = step(func(_ *testing.T, sim *pvesim.Sim) { sim.HoldTasks() })
	finish = step(func(_ *testing.T, sim *pvesim.Sim) { sim.FinishTasks() })
)

func failNext(taskType string) step {
	return func(_ *testing.T, sim *pvesim.Sim) { sim.FailNextTask(taskType, "it broke") }
}

func maintenance(verb string) step {
	return func(t *testing.T, sim *pvesim.Sim) {
		config := mcptest.SSHConfig(mcptest.Nodes(t, sim))
		shell, err := sshexec.New(*config)
		if err != nil {
			t.Fatal(err)
		}
		defer shell.Close()
		if result, err := shell.Run(t.Context(), sshexec.Command{Args: []string{"ha-manager", "crm-command", "node-maintenance", verb, "pve2"}}); err != nil || result.ExitCode != 0 {
			t.Fatal(result, err)
		}
	}
}

func job(params ...string) step {
	defaults := []string{"id=nightly", "schedule=21:00", "storage=shared"}
	for _, param := range params {
		name, _, _ := strings.Cut(param, "=")
		defaults = slices.DeleteFunc(defaults, func(d string) bool { return strings.HasPrefix(d, name+"=") })
	}
	return send("POST /cluster/backup", append(defaults, params...)...)
}

func expiring(in time.Duration) string { return fmt.Sprint("expire=", time.Now().Add(in).Unix()) }

func config(pairs ...string) map[string]string {
	values := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		values[pair[0]] = pair[1]
	}
	return values
}

// evidence returns that of a finding, or nothing if the check is silent.
func evidence(report, code string) string {
	if match := regexp.MustCompile(`(?m)^[A-Z]+ ` + code + `: .*\n(.*)`).FindStringSubmatch(report); match != nil {
		return match[1]
	}
	return ""
}
