package config

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// HTTP says how clients reach the server, and what they may send.
type HTTP struct {
	Transport Transport `env:"MCP_TRANSPORT, default=stdio" doc:"With streamable or http in place of stdio, the server listens at /mcp. With sse, also at /sse."`
	Host      string    `env:"MCP_HOST, default=127.0.0.1" doc:"The address to listen on."`
	Port      string    `env:"MCP_PORT" range:"0..65535" example:"8000" doc:"Without it 8000, or 3000 for the transport http. With 0 a free port is picked and logged."`

	Token      string `env:"MCP_AUTH_TOKEN" kind:"secret" doc:"A bearer token of at least 16 characters, which clients must send. The history calls it default. With no token and no OAuth, the server makes one and keeps it in the state folder."`
	TokensFile string `env:"MCP_AUTH_TOKENS_FILE" kind:"path" example:"/etc/proxmox-mcp/tokens" doc:"A file of bearer tokens, with a name, a tier and a token on each line."`
	Issuer     string `env:"MCP_OAUTH_ISSUER" example:"https://login.example.com/realms/ops" doc:"The OpenID Connect provider whose access tokens are taken, beside any static ones."`
	Audience   string `env:"MCP_OAUTH_AUDIENCE" example:"https://mcp.example.com/mcp" doc:"What those tokens must have as aud: the server's URL, as clients reach it."`
	CertFile   string `env:"MCP_TLS_CERT_FILE" kind:"path" example:"/etc/proxmox-mcp/cert.pem" doc:"The certificate chain for HTTPS, in PEM."`
	KeyFile    string `env:"MCP_TLS_KEY_FILE" kind:"path" example:"/etc/proxmox-mcp/key.pem" doc:"The certificate's private key, in PEM."`

	AllowedHosts   List[HostName]  `env:"MCP_ALLOWED_HOSTS" example:"mcp.example.com" doc:"The names that clients may reach the server by, beside localhost, its own address, the Proxmox hosts and the SSH host."`
	AllowedOrigins List[WebOrigin] `env:"MCP_ALLOWED_ORIGINS" example:"https://chat.example.com" doc:"The web pages that may call the server, beside its own and those of an allowed host at the usual port."`

	RateMax      Number `env:"MCP_RATE_LIMIT_MAX, default=600" range:"1..100000000" doc:"How many requests one token may make from one address in a window."`
	RateWindowMS Number `env:"MCP_RATE_LIMIT_WINDOW_MS, default=60000" range:"1..86400000" doc:"The length of that window, in milliseconds."`
	MaxBodyBytes Number `env:"MCP_MAX_BODY_SIZE_BYTES, default=1048576" range:"1..1073741824" doc:"The largest body of a request."`
	MaxHeaders   Number `env:"MCP_MAX_HEADERS_COUNT, default=64" range:"1..10000" doc:"The most headers of a request."`
	MaxSessions  Number `env:"MCP_MAX_SESSIONS, default=200" range:"1..100000" doc:"The most sessions of one token. One more ends the one that has been idle longest."`

	HeadersTimeoutMS   Number `env:"MCP_HEADERS_TIMEOUT_MS, default=15000" range:"1..86400000" doc:"How long a request's headers may take to arrive, in milliseconds."`
	RequestTimeoutMS   Number `env:"MCP_REQUEST_TIMEOUT_MS, default=120000" range:"1..86400000" doc:"How long a whole request may take to arrive. It does not limit a call, a stream or an approval."`
	KeepAliveTimeoutMS Number `env:"MCP_KEEPALIVE_TIMEOUT_MS, default=5000" range:"1..86400000" doc:"How long an unused connection stays open."`
	SessionTimeoutMS   Number `env:"MCP_SESSION_TIMEOUT_MS, default=1800000" range:"1..604800000" doc:"How long a session lasts with no request and no open stream."`
	ShutdownTimeoutMS  Number `env:"MCP_SHUTDOWN_TIMEOUT_MS, default=60000" range:"0..86400000" doc:"How long steps under way get to finish when the server is stopped."`

	// Read while loading, from the variables above.
	Tokens      []BearerToken
	Certificate *tls.Certificate `env:",noinit"`
}

// A Transport is how MCP is served.
type Transport string

const (
	TransportStdio      Transport = "stdio"
	TransportStreamable Transport = "streamable"
	TransportHTTP       Transport = "http" // streamable, on nandi-proxmox-mcp's port
	TransportSSE        Transport = "sse"
)

func (t *Transport) UnmarshalText(text []byte) error {
	return oneOf(t, text, TransportStdio, TransportStreamable, TransportHTTP, TransportSSE)
}

// Enabled reports whether the server listens, in place of using standard input.
func (h *HTTP) Enabled() bool { return h.Transport != "" && h.Transport != TransportStdio }

// Address returns the host and port to listen on.
func (h *HTTP) Address() string {
	usual := "8000"
	if h.Transport == TransportHTTP {
		usual = "3000"
	}
	return net.JoinHostPort(h.bareHost(), cmp.Or(h.Port, usual))
}

func (h *HTTP) bareHost() string { return strings.Trim(h.Host, "[]") }

// Listen opens the port.
func (h *HTTP) Listen() (net.Listener, error) {
	network := "tcp"
	if address, err := netip.ParseAddr(h.bareHost()); err == nil && address.Is4() {
		network = "tcp4" // or 0.0.0.0 would open IPv6 too
	}
	listener, err := net.Listen(network, h.Address())
	if err != nil {
		return nil, fmt.Errorf("%w: check MCP_HOST and MCP_PORT", err)
	}
	return listener, nil
}

// Secrets returns the tokens, to be masked.
func (h *HTTP) Secrets() []string {
	var secrets []string
	for _, token := range h.Tokens {
		secrets = append(secrets, token.Secret)
	}
	return secrets
}

// check leaves a server on standard input alone, whatever else is set.
func (h *HTTP) check() error {
	if !h.Enabled() {
		return nil
	}
	return errors.Join(h.checkHost(), h.checkOAuth(), h.readTokens(), h.readCertificate())
}

func (h *HTTP) checkOAuth() error {
	switch issuer, err := url.Parse(h.Issuer); {
	case h.Issuer == "" && h.Audience == "":
	case h.Issuer == "" || h.Audience == "":
		return errors.New("OAuth needs both MCP_OAUTH_ISSUER and MCP_OAUTH_AUDIENCE: set the other too, or neither")
	case err != nil || !IsSecure(issuer) || issuer.User != nil || issuer.RawQuery != "" || strings.Contains(issuer.Path, "/.well-known/"):
		return errors.New("MCP_OAUTH_ISSUER: give the provider's https URL, exactly as its tokens have it in iss")
	}
	return nil
}

// IsSecure reports whether nobody on the way can alter what a URL answers.
func IsSecure(u *url.URL) bool {
	return u.Host != "" && (u.Scheme == "https" || u.Scheme == "http" && HostName(u.Hostname()).IsLoopback())
}

func (h *HTTP) checkHost() error {
	if _, notAnAddress := netip.ParseAddr(h.bareHost()); notAnAddress != nil && !dnsName().MatchString(h.Host) {
		return errors.New("MCP_HOST: give an address or a name alone, such as 127.0.0.1. The port belongs in MCP_PORT")
	}
	return nil
}

func (h *HTTP) readCertificate() error {
	switch {
	case h.CertFile == "" && h.KeyFile == "":
		return nil
	case h.CertFile == "" || h.KeyFile == "":
		return errors.New("HTTPS needs both MCP_TLS_CERT_FILE and MCP_TLS_KEY_FILE: set the other too, or neither")
	}
	chain, err := readText(h.CertFile)
	if err != nil {
		return fmt.Errorf("MCP_TLS_CERT_FILE: %w", err)
	}
	key, err := readText(h.KeyFile)
	if err != nil {
		return fmt.Errorf("MCP_TLS_KEY_FILE: %w", err)
	}
	certificate, err := tls.X509KeyPair([]byte(chain), []byte(key))
	if err != nil {
		return fmt.Errorf("MCP_TLS_CERT_FILE and MCP_TLS_KEY_FILE must be a certificate and its key, in PEM and with no passphrase: %w", err)
	}
	h.Certificate = &certificate
	return nil
}

// A HostName is a name or an address in one spelling, without its port.
type HostName string

var dnsName = lazy.Regexp(`^\w[\w.-]*$`)

// UnmarshalText also takes a port, or a whole URL.
func (n *HostName) UnmarshalText(text []byte) error {
	name := strings.ToLower(firstHost(string(text)).Name)
	if address, err := netip.ParseAddr(name); err == nil {
		*n = HostName(address.Unmap().WithZone("").String())
		return nil
	}
	if !dnsName().MatchString(name) {
		return fmt.Errorf("%q is not a host: write each name in full, as mcp.example.com", text)
	}
	*n = HostName(strings.TrimSuffix(name, "."))
	return nil
}

// IsLoopback reports whether it can only mean this machine.
func (n HostName) IsLoopback() bool {
	address, err := netip.ParseAddr(string(n))
	return n == "localhost" || err == nil && address.IsLoopback()
}

// A WebOrigin is a scheme, a host and a port, as a browser writes them.
type WebOrigin string

func (o *WebOrigin) UnmarshalText(text []byte) error {
	u, err := url.Parse(strings.ToLower(string(text)))
	if err != nil || u.Scheme == "" || u.Host == "" || u.User != nil || strings.Contains(u.Host, "*") || strings.Trim(u.Path, "/") != "" {
		return fmt.Errorf("%q is not an origin: write each in full and without a path, as https://chat.example.com", text)
	}
	usualPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	*o = WebOrigin(u.Scheme + "://" + strings.TrimSuffix(u.Host, usualPort))
	return nil
}
