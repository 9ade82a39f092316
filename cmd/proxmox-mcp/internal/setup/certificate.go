package setup

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
)

const patience = 10 * time.Second // with a host that does not answer

func (s *session) takeHost(text string) error {
	host, err := config.ParseHost(text)
	if err != nil {
		return err
	}
	if host.Port != 0 && s.flags.Port != 0 && host.Port != s.flags.Port {
		return fmt.Errorf("it has the port %d, and --proxmox-port is %d: give only one", host.Port, s.flags.Port)
	}
	s.instance = config.Instance{Host: host.Name, Port: cmp.Or(host.Port, s.flags.Port, s.service.Port()), Service: strings.TrimPrefix(string(s.service), "PVE")}
	s.mayBeProxied = host.Port+s.flags.Port == 0 && strings.Contains(text, "://")
	return nil
}

func (s *session) address() string {
	return net.JoinHostPort(s.instance.Host, strconv.Itoa(s.instance.Port))
}

// reach finds the node and settles which certificate is its own. It sends no credential.
func (s *session) reach(ctx context.Context) error {
	s.heading("Cluster")
	for {
		if s.instance.Host == "" {
			if err := s.ask(ctx, "Address of a node, or the URL in your browser", "", s.takeHost); err != nil {
				return err
			}
		}
		if err := s.takeTrustFlags(); err != nil {
			return err
		}
		if err := s.checkCertificate(ctx); s.kept || !s.mendable(ctx, err) {
			return err
		}
		s.instance.Host = ""
	}
}

func (s *session) takeTrustFlags() error {
	i := &s.instance
	if s.flags.Insecure {
		i.TLSFingerprints, i.CAFile, i.AllowInsecureTLS = nil, "", true
	}
	if s.flags.CAFile != "" {
		i.CAFile, i.AllowInsecureTLS = s.absolute(s.flags.CAFile), false
	}
	if s.flags.Fingerprint == "" {
		return nil
	}
	var pins []string
	for text := range strings.SplitSeq(s.flags.Fingerprint, ",") {
		digits := config.Tidy(text[strings.LastIndex(text, "=")+1:]) // as openssl prints it, too
		sum, err := hex.DecodeString(strings.NewReplacer(":", "", " ", "").Replace(digits))
		if err != nil || len(sum) != sha256.Size {
			return errors.New("--tls-fingerprint: give the SHA-256 one, 32 pairs of hex digits, as under System > Certificates")
		}
		pins = append(pins, fingerprint(sum))
	}
	s.pin(pins...)
	return nil
}

func fingerprint(sum []byte) string { return strings.ReplaceAll(fmt.Sprintf("% X", sum), " ", ":") }

// pin replaces the trusted certificates. The other nodes' are then read anew.
func (s *session) pin(fingerprints ...string) {
	if len(s.instance.FailoverHosts) > 0 && s.flags.Offline {
		fingerprints = slices.Compact(slices.Sorted(slices.Values(append(fingerprints, s.instance.TLSFingerprints...))))
	}
	s.instance.TLSFingerprints, s.instance.AllowInsecureTLS = fingerprints, false
}

func (s *session) checkCertificate(ctx context.Context) error {
	if s.instance.AllowInsecureTLS && !s.flags.TrustFirstUse {
		s.warn("The certificate is not checked, so anyone on the way can take the token.\nPin it with --tls-fingerprint in place of --allow-insecure-tls.")
		return nil
	}
	if s.flags.Offline || s.instance.CAFile != "" {
		return nil // the client checks it before it sends anything
	}
	chain, err := s.certificates(ctx)
	if err != nil {
		return err
	}
	sum := sha256.Sum256(chain[0].Raw)
	seen, pins := fingerprint(sum[:]), s.instance.TLSFingerprints
	switch {
	case slices.ContainsFunc(pins, func(pin string) bool { return strings.EqualFold(pin, seen) }):
		s.good("The certificate is the pinned one, %.23s...", seen)
		return nil
	case s.flags.Fingerprint != "":
		return fmt.Errorf("%s shows another certificate than --tls-fingerprint names, so the token was not sent. It shows\n%s", s.address(), seen)
	case len(pins) == 0 && vouchedFor(chain, s.instance.Host):
		s.instance.AllowInsecureTLS = false
		s.good("An authority that this machine trusts signed the certificate. It is not pinned,\n      so that it can be renewed. Its fingerprint is\n%s", halves(seen))
		return nil
	case s.flags.TrustFirstUse && len(pins) == 0:
		s.pin(seen)
		s.good("Pinned the certificate, unchecked. Its fingerprint is\n%s", halves(seen))
		return nil
	case s.Person == nil:
		return fmt.Errorf("the certificate of %s is not trusted, so the token was not sent. Its fingerprint is\n%s\n"+
			"If the node shows the same under System > Certificates, give it as --tls-fingerprint.\n"+
			"For a new cluster, --trust-on-first-use pins it unchecked", s.address(), seen)
	default:
		if len(pins) > 0 {
			s.warn("The certificate has changed since it was pinned.")
		}
		s.say("The node shows a certificate for %q, with the SHA-256 fingerprint\n\n%s\n", chain[0].Subject.CommonName, halves(seen))
		s.say("Compare it in Proxmox, under the node's System > Certificates.")
		if same, err := s.agree(ctx, "Is it the same?", false); !same {
			return cmp.Or(err, errors.New("the certificate is not trusted, so nothing was sent to that address"))
		}
		s.pin(seen)
		s.good("Pinned the certificate")
		return nil
	}
}

// halves lays a fingerprint out for a narrow terminal.
func halves(fingerprint string) string {
	half := len(fingerprint)/2 + 1
	return "      " + fingerprint[:half] + "\n      " + fingerprint[half:]
}

// certificates shakes hands and hangs up. A URL without a port may be that of a reverse proxy.
func (s *session) certificates(ctx context.Context) ([]*x509.Certificate, error) {
	chain, err := handshake(ctx, s.address())
	if err != nil && s.mayBeProxied {
		if chain, _ = handshake(ctx, net.JoinHostPort(s.instance.Host, "443")); chain != nil {
			s.instance.Port, err = 443, nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s does not answer HTTPS: %w\nCheck the address and the port: Proxmox uses 8006, and a reverse proxy often 443", s.address(), err)
	}
	return chain, nil
}

// handshake goes by a transport, for HTTPS_PROXY, and breaks off before any request.
func handshake(ctx context.Context, address string) (chain []*x509.Certificate, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	target, seen := &url.URL{Scheme: "https", Host: address}, make(chan []*x509.Certificate, 1)
	transport := http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if state.ServerName != "" && !strings.EqualFold(state.ServerName, strings.TrimSuffix(target.Hostname(), ".")) { // an HTTPS proxy
				return lo.Ternary(vouchedFor(state.PeerCertificates, state.ServerName), nil, errors.New("the proxy's certificate is not trusted"))
			}
			seen <- state.PeerCertificates
			return errors.New("seen")
		},
	}}
	_, err = transport.RoundTrip((&http.Request{URL: target, Header: http.Header{}}).WithContext(ctx)) //nolint:bodyclose // it always fails
	if len(seen) > 0 {
		return <-seen, nil
	}
	return nil, err
}

// vouchedFor reports whether the system's authorities accept a chain for a host.
func vouchedFor(chain []*x509.Certificate, host string) bool {
	options := x509.VerifyOptions{DNSName: host, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	_, err := chain[0].Verify(options)
	return err == nil
}
