package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

const (
	serviceVariable  = "PROXMOX_SERVICE"
	toolsetsVariable = "PROXMOX_MCP_TOOLSETS"
)

// A Service is the product at the other end: PVE, PBS, PDM or PMG.
type Service string

func (s *Service) UnmarshalText(text []byte) error {
	name := strings.ToUpper(strings.TrimSpace(string(text)))
	if !lo.HasKey(products, Service(name)) {
		return errors.New("use PVE, PBS, PDM or PMG")
	}
	*s = Service(name)
	return nil
}

// Product returns the product. It is Proxmox VE for the zero Service.
func (s Service) Product() spec.Product {
	return products[s]
}

var products = map[Service]spec.Product{"PVE": spec.PVE, "PBS": spec.PBS, "PDM": spec.PDM, "PMG": spec.PMG}

// ServiceOf is the reverse of [Service.Product].
func ServiceOf(product spec.Product) Service { return lo.Invert(products)[product] }

// Port returns the one that the product listens on.
func (s Service) Port() int { return cmp.Or(map[Service]int{"PBS": 8007, "PDM": 8443}[s], 8006) }

func (s Service) clientOptions() []proxmoxapi.Option {
	return map[spec.Product][]proxmoxapi.Option{
		spec.PBS: {proxmoxapi.ForBackupServer()},
		spec.PDM: {proxmoxapi.ForDatacenterManager()},
		spec.PMG: {proxmoxapi.ForMailGateway()},
	}[s.Product()]
}

// adaptToService gives another product its own defaults, and marks the values
// that only Proxmox VE can honour, unless they may be meant for another cluster.
func (l layer) adaptToService(alone bool) {
	var service Service
	if service.UnmarshalText([]byte(l[serviceVariable].text)) != nil || service.Product() == spec.PVE {
		return
	}
	if !l.has("PROXMOX_PORT") {
		l["PROXMOX_PORT"] = value{text: strconv.Itoa(service.Port())}
	}
	if !alone {
		return
	}
	if !l.has(toolsetsVariable) {
		l[toolsetsVariable] = value{text: "api"}
	}
	refuse := func(name, format string) {
		v := l[name]
		v.err = fmt.Errorf(format, service.Product())
		l[name] = v
	}
	if slices.ContainsFunc(items(l[toolsetsVariable].text), func(name string) bool { return !strings.EqualFold(name, "api") }) {
		refuse(toolsetsVariable, "a %s has only the toolset api: use that, or leave the variable unset")
	}
	// Ignoring it would promise a protection that is not there.
	if l.has(protectVariable) {
		refuse(protectVariable, "it names guests, so it protects nothing on a %s: unset it, and use PVE_ACCESS_TIER or the account's privileges")
	}
}
