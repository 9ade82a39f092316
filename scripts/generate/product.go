package main

import (
	"errors"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// A product is one of Proxmox's servers, with its own spec, corrections and package.
type product struct {
	name, specDir, clientDir string
	port                     int
	viewerURL                string
	mark                     string // a path that only its description has
}

var (
	pve      = product{"Proxmox VE", "spec", clientDir, 8006, "https://pve.proxmox.com/pve-docs/api-viewer/#", ""}
	products = []product{
		pve,
		{"Proxmox Backup Server", "spec/pbs", clientDir + "/pbs", 8007, "https://pbs.proxmox.com/docs/api-viewer/#", "/admin/datastore"},
		{"Proxmox Datacenter Manager", "spec/pdm", clientDir + "/pdm", 8443, "https://pdm.proxmox.com/docs/api-viewer/#", "/remotes"},
	}
)

func (p product) specFile() string        { return p.specDir + "/openapi.json" }
func (p product) correctionsFile() string { return p.specDir + "/corrections.yaml" }
func (p product) packageName() string     { return path.Base(p.clientDir) }

// productOf tells from a description which product it describes.
func productOf(catalog *spec.Catalog) (product, error) {
	if _, _, ok := catalog.Match(http.MethodGet, "/quarantine"); ok {
		return product{}, errors.New("this describes Proxmox Mail Gateway, for which there is no generated client")
	}
	for _, p := range products[1:] {
		if _, _, ok := catalog.Match(http.MethodGet, p.mark); ok {
			return p, nil
		}
	}
	return pve, nil
}

// operations returns those that get a method, as far as the description tells.
func (p product) operations(catalog *spec.Catalog) []*spec.Operation {
	// Backup Server also describes two protocols that a connection is upgraded to.
	all := slices.DeleteFunc(catalog.Operations(), func(op *spec.Operation) bool { return strings.Contains(op.Path, "/_upgrade_") })
	for _, op := range all {
		if p != pve && op.Method == http.MethodGet && op.Result.Type == "null" { // there it means undeclared
			op.Result = &spec.Schema{}
		}
		if p != pve {
			walk("", op.Result, foldFamilies)
		}
	}
	return all
}

// foldFamilies turns net0 to net31, which Datacenter Manager describes one by one, into net[n].
func foldFamilies(_ string, s *spec.Schema) {
	for _, first := range sortedKeys(s.Properties) {
		stem, ok := strings.CutSuffix(first, "0")
		family := s.Properties[first]
		if !ok || family == nil || family.Type != "string" || s.Properties[stem+"1"] == nil {
			continue
		}
		for n := 0; s.Properties[stem+strconv.Itoa(n)] != nil; n++ {
			delete(s.Properties, stem+strconv.Itoa(n))
			family.MaxIndex = n
		}
		s.Properties[stem+"[n]"] = family
	}
}
