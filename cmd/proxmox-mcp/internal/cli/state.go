package cli

import (
	"errors"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
)

// withState runs use on the state folder that servers with the same settings use.
func (a *App) withState(use func(*store.State) error) error {
	dir, err := a.sources().StateDir()
	if err != nil {
		return err
	}
	state := store.New(dir)
	return errors.Join(use(state), state.Close())
}

// chosenClusters returns the addresses of each cluster that --name or --clusters gives, by its name. With neither it is empty.
func (a *App) chosenClusters() (map[string][]string, error) {
	if a.instance == "" && (a.clusters == "" || a.clusters == "all") {
		return nil, nil
	}
	settings, err := a.sources().Load()
	chosen := map[string][]string{}
	for _, one := range settings.All() {
		if chosen[one.InstanceName()], _ = one.HistoryNames(); one.InstanceName() == "" {
			return nil, err
		}
	}
	return chosen, lo.Ternary(a.instance == "", err, nil) // a cluster's other settings need not be sound
}
