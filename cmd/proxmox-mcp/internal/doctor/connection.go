package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/internal/roles"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// setting names a setting where the user keeps it.
func (e *exam) setting(variable, field string) string {
	if file := e.settings.Origin.Instance; file != nil {
		return field + " in " + file.Path
	}
	return variable
}

// eachHost keeps the hosts that pass, so that one dead node of several hides nothing else.
func (e *exam) eachHost(ctx context.Context, look func(ctx context.Context, address string, host config.Host) Finding) []Finding {
	var findings []Finding
	var passed []string
	for _, address := range e.hosts {
		host, _ := config.ParseHost(address) // the config check has read it
		host.Port = cmp.Or(host.Port, int(e.settings.Port))
		ctx, cancel := context.WithTimeout(ctx, patience)
		f := look(ctx, address, host)
		cancel()
		if findings = append(findings, f); f.Status == Green {
			passed = append(passed, address)
		}
	}
	e.hosts = passed
	return findings
}

func (e *exam) dns(ctx context.Context) []Finding {
	resolve := e.settings.Hooks.Resolve
	if resolve == nil {
		resolve = func(ctx context.Context, name string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
		}
	}
	return e.eachHost(ctx, func(ctx context.Context, _ string, host config.Host) Finding {
		if _, err := netip.ParseAddr(host.Name); err == nil {
			return green("%s is an address, and needs no lookup", host.Name)
		}
		if proxy, _ := e.settings.ProxyFor(&http.Request{URL: &url.URL{Scheme: "https", Host: net.JoinHostPort(host.Name, strconv.Itoa(host.Port))}}); proxy != nil {
			return green("%s is left to the proxy %s", host.Name, proxy.Host)
		}
		addresses, err := resolve(ctx, host.Name)
		if err != nil || len(addresses) == 0 {
			return red("Check the spelling, and that this machine is on the cluster's network or VPN. Or set "+e.setting("PROXMOX_HOST", "proxmoxHost")+" to the node's IP address.",
				"%s cannot be looked up: %v", host.Name, cmp.Or(err, errors.New("it has no address")))
		}
		return green("%s is %s", host.Name, addresses[0].Unmap())
	})
}

func (e *exam) client(hosts ...string) (*proxmoxapi.Client, error) {
	connection := e.settings.Connection
	connection.Host = strings.Join(hosts, ",")
	return connection.Client()
}

func (e *exam) tls(ctx context.Context) []Finding {
	return e.eachHost(ctx, func(ctx context.Context, address string, host config.Host) Finding {
		api, err := e.client(address)
		if err == nil {
			_, err = api.AccessDomainsGet(ctx) // it needs no login, so a wrong secret costs no delay here
		}
		where := net.JoinHostPort(host.Name, strconv.Itoa(host.Port))
		failure, _ := errors.AsType[*proxmoxapi.Error](err)
		switch {
		case err == nil, errors.Is(err, proxmoxapi.ErrUnauthorized):
			return e.trusted(address, where)
		case failure != nil && errors.Is(err, proxmoxapi.ErrUntrustedCertificate):
			fault, _, _ := strings.Cut(failure.Message, " If the node shows") // the fix says that, with the setting's name
			return red(fmt.Sprintf("Compare that fingerprint with the node's own (System > Certificates). If they are the same, put it into %s. A renewed certificate has a new one.",
				e.setting("PROXMOX_TLS_FINGERPRINT", "tlsFingerprints")), "%s", fault)
		}
		return red(fmt.Sprintf("Check that the node is up, that %d is the port of its web interface (usually %d), and that no firewall or proxy is in the way. PROXMOX_HEADERS, HTTPS_PROXY and NO_PROXY are for proxies.", host.Port, e.settings.Service.Port()),
			"Proxmox does not answer at %s: %v", where, err)
	})
}

func (e *exam) trusted(address, where string) Finding {
	switch s := e.settings; {
	case strings.HasPrefix(strings.ToLower(address), "http://"):
		return green("%s answers", where).note("This is plain HTTP, which is only safe at the near end of a tunnel.")
	case s.Fingerprint != "":
		return green("%s has a trusted certificate, with a fingerprint pinned", where)
	case s.CAFile != "":
		return green("%s has a certificate from the authority in %s", where, s.CAFile)
	case !bool(s.VerifySSL):
		return green("%s answers", where).note("Its certificate is not checked, so anyone on the way can take the token. Set %s instead.",
			e.setting("PROXMOX_TLS_FINGERPRINT", "tlsFingerprints"))
	}
	return green("%s has a certificate that this machine trusts", where)
}

func (e *exam) login(ctx context.Context) Finding {
	api, err := e.client(e.hosts...)
	if err == nil {
		e.api = api
		_, err = api.VersionGet(ctx)
	}
	who := e.identity()
	switch {
	case err == nil:
		return green("Proxmox accepts %s", who)
	case !errors.Is(err, proxmoxapi.ErrUnauthorized):
		return red(tryAgain, "%v", err)
	case e.settings.Service.Product() != spec.PVE:
		return red("Check the login under Access Control, and that it is neither expired nor disabled.", "Proxmox refuses %s", who)
	case who.token == "":
		return red("Check the user with its realm, and PROXMOX_PASSWORD. A user with two-factor login needs an API token instead: proxmox-mcp bootstrap",
			"Proxmox refuses the password of %s", who)
	}
	return red(fmt.Sprintf("On a node, `pveum user token list %s` must list %s, and neither it nor the user may be expired or disabled. "+
		"If so, %s is wrong. A lost secret cannot be shown again: make a new token with proxmox-mcp bootstrap.",
		who.user, who.token, e.setting("the secret in PROXMOX_TOKEN_VALUE or PROXMOX_TOKEN", "tokenSecret")), "Proxmox refuses %s", who)
}

const tryAgain = "Run doctor again. If it stays, see `journalctl -u pveproxy -u pvedaemon` on the node."

// An identity is a user, and the name of its token unless it logs in with a password.
type identity struct{ user, token string }

func (e *exam) identity() identity { return identity{e.settings.User, e.settings.TokenName} }

func (i identity) String() string { return strings.TrimSuffix(i.user+"!"+i.token, "!") }

func (e *exam) version(ctx context.Context) Finding {
	version, err := e.api.VersionGet(ctx)
	if err != nil {
		return red(tryAgain, "%v", err)
	}
	if product := e.settings.Service.Product(); product != spec.PVE {
		return green("%s %s", product, version.Version)
	}
	major, _, _ := strings.Cut(version.Version, ".")
	number, _ := strconv.Atoi(major)
	switch e.release = roles.Release(number); {
	case e.release < roles.PVE8:
		return red("Upgrade to Proxmox VE 8 or 9. On an older release, or another product, only the api toolset can be relied on.",
			"the version is %q, which is not Proxmox VE 8 or later", version.Version)
	case e.release > roles.PVE9:
		return green("Proxmox VE %s", version.Version).note("That is newer than this build knows. The api toolset reaches what is new.")
	}
	return green("Proxmox VE %s", version.Version)
}
