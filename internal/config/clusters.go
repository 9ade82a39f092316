package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"
)

const (
	clustersVariable = "PROXMOX_MCP_CLUSTERS"
	allClusters      = "all"
)

// All returns the settings of each cluster, these first.
func (s Settings) All() []Settings { return append([]Settings{s}, s.Others...) }

// Offered returns the tools of all clusters together. Each cluster's own tier still binds its requests.
func (s Settings) Offered() Tools {
	tools := s.Tools
	for _, one := range s.All() {
		tools.Tier, tools.Products = max(tools.Tier, one.Tier), append(tools.Products, one.Service.Product())
	}
	return tools
}

// InstanceName returns the name of the instance that gave the connection, or "".
func (s Settings) InstanceName() string { return strings.ToLower(lo.FromPtr(s.Origin.Instance).Name) }

// connectionVariables are those that belong to one cluster.
func connectionVariables() []string {
	return lo.Filter(append(namesIn[Connection](), namesIn[SSH]()...), func(name string, _ int) bool {
		return strings.HasPrefix(name, "PROXMOX_") && name != clustersVariable
	})
}

// chooseClusters finds the instances of PROXMOX_MCP_CLUSTERS. One alone is read like that of --name.
func (r *reading) chooseClusters(given layer) {
	list := given[clustersVariable]
	if list.err != nil {
		return
	}
	files, err := r.Instances()
	if path, named := given[instanceVariable]; named && path.err == nil { // an entry that a second cluster was added to
		files = slices.Insert(files, 0, r.fileAt(path.text))
	}
	byName := func(file InstanceFile) string { return strings.ToLower(file.Name) }
	for _, name := range items(strings.ToLower(list.text)) {
		i := slices.IndexFunc(files, func(file InstanceFile) bool { return byName(file) == name })
		switch {
		case i >= 0:
			r.several = append(r.several, files[i])
		case name == allClusters && len(files) > 0:
			own := lo.Filter(files, func(file InstanceFile, _ int) bool {
				return file.Scope == ScopeUser || file.Path == given[instanceVariable].text
			})
			r.several = append(r.several, lo.CoalesceSliceOrEmpty(own, files)...)
		case instanceName().MatchString(name) && err == nil:
			_, missing := r.FindInstance(name)
			r.failOnInstance(fmt.Errorf("%s: %w", list.source, missing))
		case err == nil:
			r.failOnInstance(fmt.Errorf("%s: give the names that proxmox-mcp list shows, with commas between them, or all", list.source))
		}
	}
	r.failOnInstance(err)
	if r.several = lo.UniqBy(r.several, byName); len(r.several) == 1 {
		r.failOnInstance(r.useChosen(r.several[0]))
		r.several = nil
	}
}

func (r *reading) useChosen(file InstanceFile) error {
	given := r.layers[0]
	byName := slices.Contains(items(strings.ToLower(given[clustersVariable].text)), strings.ToLower(file.Name))
	return r.useInstance(file, true, byName || given[instanceVariable].text == file.Path || r.EnvFile != "")
}

// load reads the settings, and with several clusters those of each apart.
func (s Sources) load() (Settings, mistakes) {
	r := s.read()
	if len(r.several) == 0 {
		return r.settings()
	}
	for _, l := range r.layers {
		for _, name := range append(connectionVariables(), trustVariable) {
			if v, ok := l[name]; ok && name != "PROXMOX_SSH_STRICT_HOST_KEY_CHECKING" {
				r.warn("%s is not used, since it could be meant for any of the clusters: store it with one, by proxmox-mcp setup", v.source)
				l.drop(name)
			}
		}
	}
	var all []Settings
	var found mistakes
	for _, file := range r.several {
		own := *r
		own.mistakes, own.warnings = slices.Clone(r.mistakes), slices.Clone(r.warnings)
		own.layers = lo.Map(r.layers, func(l layer, _ int) layer { return maps.Clone(l) })
		own.failOnInstance(own.useChosen(file))
		settings, mistakes := own.settings()
		all, found = append(all, settings), append(found, mistakes...)
	}
	all[0].Others, all[0].Warnings = all[1:], lo.Uniq(lo.FlatMap(all, func(one Settings, _ int) []string { return one.Warnings }))
	return all[0], found
}
