package mcp_test

import (
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

func TestAnAccessProxyGetsItsHeaders(t *testing.T) {
	const secret = "0f0f0f0f5ec2e7"
	sim := mcptest.Sim(t, pvesim.VM{ID: 100, Name: "web-01"})
	inner := httputil.NewSingleHostReverseProxy(lo.Must(url.Parse(sim.URL())))
	inner.Transport = &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	front := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Cf-Access-Client-Id") != "lab.access":
			http.Redirect(w, r, "/login", http.StatusFound)
		case r.Header.Get("Cf-Access-Client-Secret") != secret:
			http.Error(w, "no such secret: "+r.Header.Get("Cf-Access-Client-Secret"), http.StatusForbidden)
		default:
			inner.ServeHTTP(w, r)
		}
	}))
	defer front.Close()
	with := func(headers string) *mcptest.Client {
		return mcptest.Dial(t, sim, mcptest.Setup{Env: mcptest.Env{
			"PROXMOX_HOST": front.URL, "PROXMOX_TLS_FINGERPRINT": fmt.Sprintf("%x", sha256.Sum256(front.Certificate().Raw)), "PROXMOX_HEADERS": headers,
		}})
	}
	with("").Fails("guest_list", nil, "PROXMOX_HEADERS")
	with("CF-Access-Client-Id: lab.access, CF-Access-Client-Secret: wrong-5ec2e7").Fails("guest_list", nil, "no such secret", "!wrong-5ec2e7")
	for _, headers := range []string{
		"CF-Access-Client-Id: lab.access, CF-Access-Client-Secret: " + secret,
		"CF-Access-Client-Id:lab.access\r\nCF-Access-Client-Secret:" + secret + "\r\n",
		"CF-Access-Client-Id=lab.access;CF-Access-Client-Secret=" + secret,
		`{"CF-Access-Client-Id": "lab.access", "CF-Access-Client-Secret": "` + secret + `"}`,
	} {
		with(headers).OK("guest_list", nil, "web-01")
	}
	for _, headers := range []string{secret, "Authorization: Bearer " + secret, "a b: " + secret, `{"a": ` + secret} {
		if _, err := mcptest.Settings(t, sim, mcptest.Setup{Env: mcptest.Env{"PROXMOX_HEADERS": headers}}); err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%s gives %v", headers, err)
		}
	}
}

// The proxy alone knows the name, so nothing is looked up and nothing leaves the machine.
func TestHTTPSProxyAndAURLWithoutAPort(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.VM{ID: 100, Name: "web-01"})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "pve.invalid:443" {
			http.Error(w, "", http.StatusForbidden)
			return
		}
		far := lo.Must(new(net.Dialer).DialContext(r.Context(), "tcp", strings.TrimPrefix(sim.URL(), "https://")))
		near, _ := lo.Must2(http.NewResponseController(w).Hijack())
		defer near.Close()
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(far, near); far.Close() }()
		_, _ = io.Copy(near, far)
	}))
	defer proxy.Close()
	through := func(env mcptest.Env) mcptest.Setup {
		return mcptest.Setup{Env: lo.Assign(mcptest.Env{"HTTPS_PROXY": proxy.URL, "PROXMOX_HOST": "https://pve.invalid/", "PROXMOX_MCP_RETRY_MAX": "0"}, env)}
	}
	mcptest.Dial(t, sim, through(nil)).OK("guest_list", nil, "web-01")
	mcptest.Dial(t, sim, through(mcptest.Env{"PROXMOX_HOST": "pve.invalid"})).Fails("guest_list", nil, "through the proxy", "NO_PROXY")
	mcptest.Dial(t, sim, through(mcptest.Env{"PROXMOX_TLS_FINGERPRINT": strings.Repeat("0", 64)})).Fails("guest_list", nil, "not trusted")

	settings := lo.Must(mcptest.Settings(t, sim, through(mcptest.Env{"no_proxy": "a.example.com, .invalid"})))
	if via, err := settings.ProxyFor(httptest.NewRequestWithContext(t.Context(), http.MethodGet, "https://pve.invalid:8006/", nil)); via != nil || err != nil {
		t.Errorf("NO_PROXY leaves the proxy %v, %v", via, err)
	}
}
