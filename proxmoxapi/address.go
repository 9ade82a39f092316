package proxmoxapi

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const apiRoot = "/api2/json"

var hostName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*\.?$`)

// parseAddresses returns the API's root at each address of a comma list.
// Without a port of the caller's, a URL that names none stands for the product's and then for that of HTTPS.
func parseAddresses(list string, port, productPort int) ([]url.URL, error) {
	// Checked before splitting, since a password may hold any separator.
	if strings.Contains(list, "@") {
		return nil, errors.New("the Proxmox address holds a user name or token: give only the host, and the credentials separately")
	}
	var roots []url.URL
	for address := range strings.SplitSeq(list, ",") {
		if i := strings.IndexAny(address, "?#"); i >= 0 {
			address = address[:i]
		}
		if address = strings.TrimSpace(address); address == "" {
			continue
		}
		root, err := parseAddress(address, cmp.Or(port, productPort))
		if err != nil {
			return nil, fmt.Errorf("bad Proxmox address %q: %w", address, err)
		}
		if !slices.Contains(roots, root) {
			roots = append(roots, root)
		}
		proxied, _ := parseAddress(address, 443) // it has just been read
		if cmp.Or(port, productPort) == productPort && strings.HasPrefix(strings.ToLower(address), "https://") && !slices.Contains(roots, proxied) {
			roots = append(roots, proxied)
		}
	}
	if len(roots) == 0 {
		return nil, errors.New("the Proxmox address is empty: give a node's name or IP address, such as pve.example.com")
	}
	return roots, nil
}

func parseAddress(address string, defaultPort int) (url.URL, error) {
	scheme, rest, hasScheme := strings.Cut(address, "://")
	if !hasScheme {
		scheme, rest = "https", address
	}
	authority, path, _ := strings.Cut(rest, "/")
	host, port, err := splitAuthority(authority, defaultPort)
	if err != nil {
		return url.URL{}, err
	}
	// Plain HTTP would show the credentials to the network. It serves only the near end of a tunnel.
	scheme = strings.ToLower(scheme)
	if scheme != "https" && (scheme != "http" || !isLoopback(host)) {
		return url.URL{}, errors.New("the API is served over HTTPS only, so begin it with https://")
	}
	// What precedes /api2 is a reverse proxy's prefix. Any other path is a page of the web interface.
	prefix, _, isAPI := strings.Cut("/"+path+"/", "/api2/")
	if !isAPI {
		prefix = ""
	}
	return url.URL{Scheme: scheme, Host: net.JoinHostPort(host, port), Path: strings.TrimRight(prefix, "/") + apiRoot}, nil
}

func splitAuthority(authority string, defaultPort int) (host, port string, err error) {
	host, port = authority, strconv.Itoa(defaultPort)
	switch {
	case isIP(authority): // the colons of a bare IPv6 address are not a port's
	case strings.HasPrefix(authority, "[") && strings.HasSuffix(authority, "]"):
		host = authority[1 : len(authority)-1]
	case strings.Contains(authority, ":"):
		if host, port, err = net.SplitHostPort(authority); err != nil {
			return "", "", errors.New("want host, host:port or [IPv6]:port")
		}
	}
	host = strings.Replace(host, "%25", "%", 1) // a URL escapes the sign before an IPv6 zone
	if !isIP(host) && !hostName.MatchString(host) {
		return "", "", errors.New("want a host name or an IP address")
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return "", "", errors.New("the port must be a number from 1 to 65535")
	}
	return host, port, nil
}

func isIP(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && (ip.Zone() == "" || hostName.MatchString(ip.Zone()))
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}
