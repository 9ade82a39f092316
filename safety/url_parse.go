package safety

import (
	"errors"
	"net/netip"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// Proxmox hands a URL to wget, LWP or skopeo, whose parsers differ from Go's
// and from each other. So this file accepts only the plain form that all read
// alike. Its errors quote nothing, since any part of a bad URL may be a secret.

// An origin is where a download comes from.
type origin struct {
	scheme string
	host   string // a name in lower case, or an address

	// An @ further on may end credentials with a slash in them, whose start
	// was then read as the host.
	maybeSecret bool
}

func (o origin) String() string {
	if o.maybeSecret {
		return "its host"
	}
	return o.host
}

var (
	urlShape       = lazy.Regexp(`^([A-Za-z][A-Za-z0-9+.-]*)://([^/]*)(.*)$`)
	plainUserinfo  = lazy.Regexp(`^(?:[\w.~!$&'()*+,=:-]|%[[:xdigit:]]{2})+$`) // wget ends it at a semicolon
	hostAsUserinfo = lazy.Regexp(`^[^:]*\.[^:]*(?::\d*)?$`)
	hostAndPort    = lazy.Regexp(`^(\[[^\]]*\]|[^:]*)(?::(.*))?$`)
	hostNameShape  = lazy.Regexp(`^\w[\w-]{0,62}(?:\.\w[\w-]{0,62})*$`)
	endsInNumber   = lazy.Regexp(`(?:^|\.)(?:\d+|0[xX][[:xdigit:]]*)$`) // the C library reads it as an address
	referenceShape = lazy.Regexp(`^[A-Za-z0-9][\w.:-]*(?:/[A-Za-z0-9][\w.:-]*)*(?:@\w+:[[:xdigit:]]+)?$`)
)

func parseDownloadURL(text string) (origin, error) {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return r == ' ' || r == '\\' || !unicode.IsPrint(r) }) {
		return origin{}, errors.New("it holds a space, a backslash or an invisible character: remove it, or percent-encode it (a space is %20)")
	}
	parts := urlShape().FindStringSubmatch(text)
	if parts == nil {
		return origin{}, errors.New("it does not start with http:// or https://")
	}
	scheme, authority, rest := strings.ToLower(parts[1]), parts[2], parts[3]
	if userinfo, after, found := strings.Cut(authority, "@"); found {
		if strings.Contains(after, "@") || !plainUserinfo().MatchString(userinfo) || hostAsUserinfo().MatchString(userinfo) {
			return origin{}, errors.New("the part before its @ could be taken for the host: " +
				"write credentials as user:password@host, with their punctuation percent-encoded")
		}
		authority = after
	}
	if end := strings.IndexAny(authority, "?#"); end >= 0 {
		authority = authority[:end]
	}
	host, err := parseHost(authority)
	return origin{scheme: scheme, host: host, maybeSecret: strings.Contains(rest, "@")}, err
}

// parseImageReference finds the registry of an OCI image. As in Docker, a first
// part that could be a repository's name is one, on Docker Hub.
func parseImageReference(reference string) (origin, error) {
	if !referenceShape().MatchString(reference) {
		return origin{}, errors.New("it is not an image reference, such as docker.io/library/alpine:3")
	}
	first, _, found := strings.Cut(reference, "/")
	if !found || !strings.ContainsAny(first, ".:") && first != "localhost" && first == strings.ToLower(first) {
		first = "docker.io"
	}
	host, err := parseHost(first)
	return origin{scheme: "https", host: host}, err
}

func parseHost(authority string) (string, error) {
	parts := hostAndPort().FindStringSubmatch(authority)
	host, port := parts[1], parts[2]
	if host != authority {
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || port[0] == '0' {
			return "", errors.New("its port is not a plain number from 1 to 65535 (an IPv6 address goes in brackets)")
		}
	}
	if isHostName(host) {
		return strings.ToLower(host), nil
	}
	address, err := netip.ParseAddr(strings.Trim(host, "[]"))
	if err == nil && address.Zone() == "" {
		if address.Is4() && host == address.String() || address.Is6() && strings.Count(host, "[") == 1 {
			return address.String(), nil
		}
	}
	return "", errors.New("its host is not plainly spelled: use an ASCII name without a final dot (xn-- for other letters), " +
		"four decimal numbers, or an IPv6 address in brackets without a zone")
}

func isHostName(host string) bool {
	return len(host) <= 253 && hostNameShape().MatchString(host) && !endsInNumber().MatchString(host)
}
