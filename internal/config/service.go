package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

const (
	serviceVariable  = "PROXMOX_SERVICE"
	toolsetsVariable = "PROXMOX_MCP_TOOLSETS"
)

// A Service is the product at the other end: PVE, PBS or PMG.
type Service string

func (s *Service) UnmarshalText(text []byte) error {
	name := strings.ToUpper(strings.TrimSpace(string(text)))
	if !slices.Contains([]string{"PVE", "PBS", "PMG"}, name) {
		return errors.New("use PVE, PBS or PMG")
	}
	*s = Service(name)
	return nil
}

// Product returns the product. It is Proxmox VE for the zero Service.
func (s Service) Product() spec.Product {
	return map[Service]spec.Product{"PBS": spec.PBS, "PMG": spec.PMG}[s]
}

// RequirePVE returns a mistake for a command that knows no other product.
func (s Service) RequirePVE(command string) error {
	if s.Product() == spec.PVE {
		return nil
	}
	return fmt.Errorf("%s is for Proxmox VE, and %s is %s: give a %s its connection in variables, and check them with proxmox-mcp check-config",
		command, serviceVariable, s, s.Product())
}

func (s Service) clientOptions() []proxmoxapi.Option {
	return map[spec.Product][]proxmoxapi.Option{
		spec.PBS: {proxmoxapi.ForBackupServer()},
		spec.PMG: {proxmoxapi.ForMailGateway()},
	}[s.Product()]
}

// adaptToService gives another product its own defaults, and marks the values
// that only Proxmox VE can honour.
func (l layer) adaptToService() {
	var service Service
	if service.UnmarshalText([]byte(l[serviceVariable].text)) != nil || service.Product() == spec.PVE {
		return
	}
	if service.Product() == spec.PBS && !l.has("PROXMOX_PORT") {
		l["PROXMOX_PORT"] = value{text: "8007"}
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
