package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/internal/productsim"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// simulate starts the demo's clusters, and replaces every setting that could reach a real one.
func simulate(settings *config.Settings) (stop func(), err error) {
	names := lo.CoalesceSliceOrEmpty(lo.Uniq(lo.Map(settings.Clusters, func(name string, _ int) string { return strings.ToLower(name) })), []string{"demo"})
	if slices.Contains(names, "all") {
		names = []string{"prod", "lab", "backup"}
	}
	var stops []func()
	var sims []*pvesim.Sim
	stop = func() {
		for _, stop := range stops {
			stop()
		}
	}
	all := slices.Repeat([]config.Settings{*settings}, len(names))
	for i, name := range names {
		one := &all[i]
		one.SSH, one.Origin.Instance = config.SSH{}, &config.InstanceFile{Name: name}
		if name == "backup" {
			stops = append(stops, simulateBackupServer(one))
		} else {
			sim := pvesim.New(pvesim.Demo())
			stopOne, err := simulateCluster(one, sim)
			if err != nil {
				stop()
				return nil, err
			}
			for _, other := range sims {
				sim.Reach(other)
				other.Reach(sim)
			}
			stops, sims = append(stops, stopOne), append(sims, sim)
		}
		one.Port, one.VerifySSL, one.Requests = 8006, true, settings.Requests
		one.Label = "simulated-" + one.Host[strings.LastIndex(one.Host, ":")+1:] // the port tells one run's history from another's
	}
	*settings = all[0]
	settings.Others = all[1:]
	return stop, nil
}

func simulateCluster(settings *config.Settings, sim *pvesim.Sim) (stop func(), err error) {
	if err := sim.Start(); err != nil {
		return nil, fmt.Errorf("start the simulated cluster: %w", err)
	}
	nodes, err := sim.StartSSH()
	if err != nil {
		sim.Close()
		return nil, fmt.Errorf("start the simulated nodes: %w", err)
	}
	settings.Hooks.SSH = &sshexec.Config{
		Entry: sshexec.Host{Address: nodes.Entry()}, Password: pvesim.RootPassword, HostKeys: []string{nodes.HostKey()}, Dial: nodes.Dial,
	}
	user, token, _ := strings.Cut(pvesim.TokenID, "!")
	settings.Connection = config.Connection{Host: sim.URL(), User: user, TokenName: token, TokenValue: pvesim.TokenSecret, Fingerprint: sim.Fingerprint()}
	return func() { nodes.Close(); sim.Close() }, nil
}

func simulateBackupServer(settings *config.Settings) (stop func()) {
	sim := productsim.New(spec.PBS, productsim.SmallAPIDoc(spec.PBS), productsim.Demo(time.Now()))
	settings.Hooks.SSH = &sshexec.Config{}
	settings.Connection = config.Connection{
		Service: "PBS", Host: sim.URL(), User: productsim.User, TokenName: productsim.TokenName, TokenValue: productsim.TokenSecret, Fingerprint: sim.Fingerprint(),
	}
	return sim.Close
}
