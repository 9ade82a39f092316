package config

import (
	"cmp"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// Connection says how to reach Proxmox. Once loaded, User has its realm, and
// the token is in its three parts, in whichever form it was given.
type Connection struct {
	Clusters List[string] `env:"PROXMOX_MCP_CLUSTERS" example:"lab,prod" doc:"The clusters to serve, as a comma list of the names that setup stored them under, or all. It takes the place of the rest of this section."`

	Host    string  `env:"PROXMOX_HOST" example:"pve.example.com" doc:"A node's name or address, with or without a port, or its URL. A comma list names nodes to fail over between."`
	Port    Number  `env:"PROXMOX_PORT, default=8006" range:"1..65535" doc:"The port of hosts that name none. For PBS the default is 8007, and for PDM 8443."`
	Service Service `env:"PROXMOX_SERVICE, default=PVE" doc:"The product: PVE, PBS for Backup Server, PDM for Datacenter Manager or PMG for Mail Gateway. The last three have only the api toolset."`

	_          input  `reads:"PROXMOX_TOKEN" kind:"secret" example:"mcp@pve!assistant=00000000-0000-0000-0000-000000000000" doc:"The API token in one piece, as user@realm!name=secret."`
	_          input  `reads:"PROXMOX_TOKEN_FILE" kind:"path" example:"/run/secrets/proxmox-token" doc:"A file that holds the token in that form, or as pveum printed it."`
	User       string `env:"PROXMOX_USER" example:"mcp@pve" doc:"The user, as user@realm, for a token in parts or a password."`
	_          input  `reads:"PROXMOX_REALM" example:"pve" doc:"The realm of a user that is given without one."`
	TokenName  string `env:"PROXMOX_TOKEN_NAME" kind:"secret" example:"mcp" doc:"The token's name, or its whole ID."`
	TokenValue string `env:"PROXMOX_TOKEN_VALUE" also:"PROXMOX_TOKEN_SECRET" kind:"secret" doc:"The token's secret."`
	Password   string `env:"PROXMOX_PASSWORD" kind:"password" doc:"Logs in with a password where no token is given. Proxmox keeps a few operations from tokens."`

	Headers Headers `env:"PROXMOX_HEADERS" kind:"secret" example:"CF-Access-Client-Id: ID, CF-Access-Client-Secret: SECRET" doc:"Headers for every request, as an access proxy may want: Name: value, separated by commas or lines. Their values are secrets."`

	Fingerprint string `env:"PROXMOX_TLS_FINGERPRINT" doc:"Trusts the certificates with these SHA-256 fingerprints, as a comma list. Each node shows its own under System > Certificates."`
	CAFile      string `env:"PROXMOX_CA_FILE" kind:"path" example:"pve-root-ca.pem" doc:"Trusts the authorities in this PEM file, such as a copy of /etc/pve/pve-root-ca.pem."`
	VerifySSL   Bool   `env:"PROXMOX_VERIFY_SSL, default=true" doc:"With false, any certificate is accepted, so anyone on the way can take the credentials. It needs PROXMOX_DEV_MODE."`
	DevMode     Bool   `env:"PROXMOX_DEV_MODE, default=false" doc:"Allows PROXMOX_VERIFY_SSL=false, and does nothing else."`
	_           input  `reads:"PROXMOX_ALLOW_INSECURE_TLS" example:"false" doc:"With true, the same as those two together."`

	_ input `reads:"NANDI_PROXMOX_CONFIG" kind:"path" example:"~/.nandi-proxmox-mcp/lab.json" doc:"An instance file by its path, as nandi-proxmox-mcp names it. It makes nandi the default toolset."`

	Requests `section:"Requests"`

	// Label replaces Host in plans and the history.
	Label string

	mistakes mistakes // those of loading, which leave these fields unreliable
}

// Client checks the connection's settings and returns its client. It sends nothing.
func (c Connection) Client() (*proxmoxapi.Client, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	login := proxmoxapi.WithToken(c.Token().ID(), c.TokenValue)
	if c.Password != "" {
		login = proxmoxapi.WithPassword(c.User, c.Password)
	}
	options := []proxmoxapi.Option{
		login, proxmoxapi.WithPort(int(c.Port)),
		proxmoxapi.WithFingerprint(c.Fingerprint), proxmoxapi.WithCAFile(c.CAFile),
		proxmoxapi.WithHeaders(http.Header(c.Headers)), proxmoxapi.WithProxy(c.ProxyFor),
		proxmoxapi.WithTimeout(time.Duration(c.TimeoutMS) * time.Millisecond),
		proxmoxapi.WithRetries(int(c.Retries), time.Duration(c.RetryBaseMS)*time.Millisecond),
	}
	if !c.VerifySSL {
		options = append(options, proxmoxapi.WithInsecureTLS())
	}
	return proxmoxapi.New(c.Host, append(options, c.Service.clientOptions()...)...)
}

func (c Connection) check() error {
	found := slices.Clone(c.mistakes)
	require := func(variable string, ok bool, fix string) {
		if !ok && c.mistakes.about(variable, instanceVariable, envFileFlag) == nil {
			found = append(found, mistake{variable, variable, errors.New(fix)})
		}
	}
	require("PROXMOX_HOST", c.Host != "", "it is not set: give a node's name or address, or run proxmox-mcp setup")
	require("PROXMOX_USER", c.User != "", "it is not set: give the user with its realm, such as mcp@pve, or the whole token in PROXMOX_TOKEN")
	byPassword := c.Password != "" || c.Service.Product() == spec.PMG
	require("PROXMOX_PASSWORD", c.Password != "" || !byPassword, "a Proxmox Mail Gateway has no API tokens: unset any token, and give the user's password")
	require("PROXMOX_TOKEN_NAME", c.TokenName != "" || byPassword, "it is not set: give the part of the token ID after the !")
	require("PROXMOX_TOKEN_VALUE", c.TokenValue != "" || byPassword, "it is not set: give the secret that Proxmox showed when the token was made")
	require("PROXMOX_VERIFY_SSL", bool(c.VerifySSL || c.DevMode), "false lets anyone on the way take the token, so it also needs PROXMOX_DEV_MODE=true. "+
		"To trust a self-signed certificate safely, set PROXMOX_TLS_FINGERPRINT instead")
	return found.err()
}

// Token returns the API token. Its Name is empty for a login by password.
func (c Connection) Token() Token {
	return Token{User: c.User, Name: c.TokenName, Secret: c.TokenValue}
}

// Hosts returns the nodes that the client fails over between, each with its port.
func (c Connection) Hosts() []Host {
	var hosts []Host
	for text := range strings.SplitSeq(c.Host, ",") {
		if host := firstHost(text); host.Name != "" {
			hosts = append(hosts, Host{Name: host.Name, Port: cmp.Or(host.Port, int(c.Port))})
		}
	}
	return hosts
}

// Name returns what plans and the history call the cluster.
func (c Connection) Name() string {
	first, _, _ := strings.Cut(c.Host, ",")
	if address, err := url.Parse(strings.TrimSpace(first)); err == nil && address.Host != "" {
		first = address.Host
	}
	name := strings.TrimSpace(first)
	if c.Service.Product() != spec.PVE { // it may share a host with Proxmox VE, but not a history
		name += " (" + string(c.Service) + ")"
	}
	return cmp.Or(c.Label, name)
}

// Secrets returns the credentials, which must never be printed.
func (c Connection) Secrets() []string {
	secrets := append(lo.Flatten(lo.Values(c.Headers)), cmp.Or(c.Password, c.TokenValue))
	if proxy, err := url.Parse(c.Proxy); err == nil {
		password, _ := proxy.User.Password()
		secrets = append(secrets, password)
	}
	return lo.Compact(secrets)
}

// HistoryNames returns each host with its port, and what format 1 of the history called the cluster when that host came first.
func (c Connection) HistoryNames() (addresses, oldNames []string) {
	for _, text := range lo.Compact(strings.Split(c.Host, ",")) {
		one := Connection{Host: text, Port: c.Port, Service: c.Service, Label: c.Label}
		for _, host := range one.Hosts() {
			addresses = append(addresses, cmp.Or(c.Label, net.JoinHostPort(strings.ToLower(host.Name), strconv.Itoa(host.Port))+string(lo.Ternary(c.Service.Product() == spec.PVE, "", " "+c.Service))))
		}
		oldNames = append(oldNames, one.Name())
	}
	return addresses, oldNames
}
