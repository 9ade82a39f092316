package mcptest

import (
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/internal/productsim"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

// A Host is a simulator of any product.
type Host interface {
	URL() string
	Fingerprint() string
}

// A Stored is a cluster as setup would store it. What Instance leaves out reaches the host.
type Stored struct {
	Name string
	Host Host
	config.Instance
}

// Clusters stores them, and returns the variables of a server for all, in this order.
func Clusters(tb testing.TB, clusters ...Stored) Env {
	tb.Helper()
	home := tb.TempDir()
	env := Env{"HOME": home, "USERPROFILE": home, "PROXMOX_HOST": "", "PROXMOX_TLS_FINGERPRINT": "", "PROXMOX_USER": "", "PROXMOX_TOKEN_NAME": "", "PROXMOX_TOKEN_VALUE": ""}
	sources := config.Sources{Lookup: func(name string) (string, bool) { return env[name], env[name] != "" }}
	for _, c := range clusters {
		c.Instance.Host, c.TLSFingerprints = c.Host.URL(), []string{c.Host.Fingerprint()}
		switch {
		case c.TokenName != "":
		case c.Service == "":
			c.SetToken(lo.Must(config.ParseToken(pvesim.TokenID + "=" + pvesim.TokenSecret)))
		default:
			c.SetToken(config.Token{User: productsim.User, Name: productsim.TokenName, Secret: productsim.TokenSecret})
		}
		if err := c.Write(lo.Must(sources.InstanceFile(c.Name)).Path); err != nil {
			tb.Fatal(err)
		}
	}
	env["PROXMOX_MCP_CLUSTERS"] = strings.Join(lo.Map(clusters, func(c Stored, _ int) string { return c.Name }), ",")
	return env
}
