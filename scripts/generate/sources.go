package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

const (
	apidocPath    = "/pve-docs/api-viewer/apidoc.js"
	maxAPIDocSize = 64 << 20
)

var (
	versionInName = regexp.MustCompile(`(?:^|[^\d.])([1-9]\d?\.\d{1,2})(?:[.-]\d+)?(?:$|[^\d.]|\.\D)`)
	versionGiven  = regexp.MustCompile(`^v?([1-9]\d?\.\d{1,2})(?:[.-]\d+)*$`)
)

// A source is the description of one release.
type source struct {
	name, version string
	catalog       *spec.Catalog
}

func readSources(ctx context.Context, o options) (map[product][]source, error) {
	versions, err := sourceVersions(o.sources, o.version)
	if err != nil {
		return nil, err
	}
	sources := map[product][]source{}
	for i, name := range o.sources {
		catalog, p, err := readSource(ctx, name, o.trust)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", redacted(name), err)
		}
		sources[p] = append(sources[p], source{redacted(name), versions[i], catalog})
	}
	return sources, nil
}

func mergeSources(into releases, p product, sources []source) error {
	for _, s := range sources {
		if err := into.merge(s.version, p.operations(s.catalog)); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	if len(into) == 0 {
		return fmt.Errorf(`there is no %s yet: name the descriptions to make it from, as in APIDOC="pve-9.0.js pve-9.1.js"`, p.specFile())
	}
	return nil
}

// sourceVersions gives the release of each source. The given one goes to a
// lone source, or else to the one whose name has none.
func sourceVersions(sources []string, given string) ([]string, error) {
	if given != "" {
		match := versionGiven.FindStringSubmatch(given)
		if match == nil {
			return nil, fmt.Errorf("VERSION=%s is not a release number such as 9.2", given)
		}
		given = match[1]
	}
	versions := make([]string, len(sources))
	for i, source := range sources {
		name := filepath.Base(source)
		if address := nodeURL(source); address != nil {
			name = path.Base(address.Path)
		}
		switch match := versionInName.FindStringSubmatch(name); {
		case given != "" && (match == nil || len(sources) == 1):
			versions[i], given = given, ""
		case match != nil:
			versions[i] = match[1]
		default:
			return nil, fmt.Errorf("%s: its name does not say which release it describes: merge it with VERSION=, as in VERSION=9.2", redacted(source))
		}
	}
	if given != "" {
		return nil, fmt.Errorf("VERSION=%s belongs to no description: name exactly one in APIDOC", given)
	}
	return versions, nil
}

func readSource(ctx context.Context, name string, t trust) (catalog *spec.Catalog, p product, err error) {
	var src []byte
	if address := nodeURL(name); address != nil {
		src, err = download(ctx, address, t)
	} else {
		src, err = os.ReadFile(name)
	}
	if err == nil {
		catalog, err = spec.ParseAPIDoc(src)
	}
	if err == nil {
		p, err = productOf(catalog)
	}
	if err == nil {
		catalog, err = spec.ParseAPIDocStrict(src)
	}
	return catalog, p, err
}

// nodeURL returns nil for the name of a file.
func nodeURL(source string) *url.URL {
	address, err := url.Parse(source)
	if err != nil || address.Scheme != "https" && address.Scheme != "http" {
		return nil
	}
	switch {
	case strings.Trim(address.Path, "/") == "":
		address.Path = apidocPath
	case strings.HasSuffix(address.Path, "/api-viewer"):
		address.Path += "/apidoc.js"
	case strings.HasSuffix(address.Path, "/"), strings.HasSuffix(address.Path, "/index.html"):
		address.Path = path.Join(path.Dir(address.Path), "apidoc.js")
	}
	return address
}

func redacted(source string) string {
	if address := nodeURL(source); address != nil {
		return address.Redacted()
	}
	return source
}

func download(ctx context.Context, address *url.URL, t trust) ([]byte, error) {
	config, err := t.tlsConfig()
	if err != nil {
		return nil, err
	}
	client := http.Client{
		Timeout:   2 * time.Minute,
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableKeepAlives: true},
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	resp, err := client.Do(req)
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return nil, fmt.Errorf("%w\nIf the node shows this fingerprint under System > Certificates, set PROXMOX_TLS_FINGERPRINT=%s\n"+
			"or set PROXMOX_CA_FILE to a copy of its /etc/pve/pve-root-ca.pem", untrusted, fingerprint(untrusted.UnverifiedCertificates[0]))
	}
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered %s; a node serves its description at %s", resp.Status, apidocPath)
	}
	var body bytes.Buffer
	if _, err := body.ReadFrom(io.LimitReader(resp.Body, maxAPIDocSize)); err != nil {
		return nil, err
	}
	return body.Bytes(), nil
}

// trust says how to recognise a node whose certificate is self-signed.
type trust struct {
	fingerprint, caFile string
}

func (t trust) tlsConfig() (*tls.Config, error) {
	switch {
	case t.fingerprint != "":
		return &tls.Config{InsecureSkipVerify: true, VerifyConnection: t.verifyFingerprint}, nil
	case t.caFile != "":
		pem, err := os.ReadFile(t.caFile)
		if err != nil {
			return nil, err
		}
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", t.caFile)
		}
		return &tls.Config{RootCAs: roots}, nil
	}
	return &tls.Config{}, nil
}

func (t trust) verifyFingerprint(state tls.ConnectionState) error {
	got := fingerprint(state.PeerCertificates[0])
	if !strings.EqualFold(strings.ReplaceAll(got, ":", ""), strings.ReplaceAll(t.fingerprint, ":", "")) {
		return fmt.Errorf("the certificate's fingerprint is %s, not %s", got, t.fingerprint)
	}
	return nil
}

func fingerprint(cert *x509.Certificate) string {
	return strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(cert.Raw)), " ", ":")
}
