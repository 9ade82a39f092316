package config

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/samber/lo"
	"golang.org/x/net/http/httpproxy"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// ProxyFor returns the proxy that a request goes through, or nil.
func (r Requests) ProxyFor(req *http.Request) (*url.URL, error) {
	return (&httpproxy.Config{HTTPSProxy: r.Proxy, NoProxy: r.NoProxy}).ProxyFunc()(req.URL)
}

// Headers are added to every request to Proxmox.
type Headers http.Header

// UnmarshalText reads "Name: value" or "Name=value", separated by commas, semicolons or lines, or else a JSON object.
func (h *Headers) UnmarshalText(text []byte) error {
	malformed := errors.New("write each header as Name: value, and part them by commas")
	pairs := map[string]string{}
	if written := strings.TrimSpace(string(text)); strings.HasPrefix(written, "{") {
		if json.Unmarshal([]byte(written), &pairs) != nil {
			return malformed
		}
	} else {
		// A value may hold commas and the other sign, so only what looks like the first name starts a header.
		sign := lo.Ternary(strings.HasPrefix(strings.TrimLeftFunc(written, func(r rune) bool { return r != ':' && r != '=' }), "="), "=", ":")
		for line := range strings.Lines(regexp.MustCompile(`[,;]\s*([\w-]+\s*`+sign+`)`).ReplaceAllString(written, "\n$1")) {
			name, value, _ := strings.Cut(strings.TrimRight(line, ",; \r\n"), sign)
			if name+value != "" {
				pairs[name] = value
			}
		}
	}
	headers := http.Header{}
	for name, value := range pairs {
		if strings.TrimSpace(value) == "" {
			return malformed
		}
		headers.Set(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	*h = Headers(headers)
	return tryClient("localhost", proxmoxapi.WithHeaders(headers))
}
