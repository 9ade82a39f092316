package proxmoxapi

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// WithFingerprint trusts the certificates with these SHA-256 fingerprints,
// whatever their names and dates, in place of the system's authorities. Each
// node has its own, shown under System > Certificates. Colons and case do not
// matter, an argument may be a comma list, and empty ones are skipped.
func WithFingerprint(fingerprints ...string) Option {
	return func(s *settings) error {
		for text := range strings.SplitSeq(strings.Join(fingerprints, ","), ",") {
			if text = strings.TrimSpace(text); text == "" {
				continue
			}
			digits := text[strings.LastIndex(text, "=")+1:] // openssl prints "sha256 Fingerprint=..."
			sum, err := hex.DecodeString(strings.NewReplacer(":", "", " ", "").Replace(digits))
			if err != nil || len(sum) != sha256.Size {
				return errors.New("a certificate fingerprint must be SHA-256: 32 pairs of hex digits, as under System > Certificates")
			}
			s.trust.pins = append(s.trust.pins, fingerprint(sum))
		}
		return nil
	}
}

// WithCAFile trusts the authorities in a PEM file in place of the system's. A
// cluster's own is /etc/pve/pve-root-ca.pem. An empty path changes nothing.
func WithCAFile(path string) Option {
	return func(s *settings) error {
		if path == "" {
			return nil
		}
		pem, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("read the CA file: %w", err)
		}
		if s.trust.roots == nil {
			s.trust.roots = x509.NewCertPool()
		}
		if !s.trust.roots.AppendCertsFromPEM(pem) {
			return fmt.Errorf("the CA file %s holds no PEM certificate: copy /etc/pve/pve-root-ca.pem from a node", path)
		}
		return nil
	}
}

// WithInsecureTLS accepts any certificate, so anyone on the way can take the
// credentials. It has no effect beside [WithFingerprint] or [WithCAFile].
func WithInsecureTLS() Option {
	return func(s *settings) error {
		s.trust.insecure = true
		return nil
	}
}

type fingerprint [sha256.Size]byte

func (f fingerprint) String() string {
	return strings.ReplaceAll(fmt.Sprintf("% X", f[:]), " ", ":")
}

// trust decides which certificates are a node's.
type trust struct {
	pins     []fingerprint
	roots    *x509.CertPool // nil for the system's
	insecure bool
}

func (t trust) config(host string) *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS12,
		InsecureSkipVerify: true, // verify takes its place, since a pin must work without a chain
		VerifyConnection: func(state tls.ConnectionState) error {
			if name := state.ServerName; name != "" && !strings.EqualFold(name, strings.TrimSuffix(host, ".")) { // an HTTPS proxy
				return trust{}.verify(name, state.PeerCertificates)
			}
			return t.verify(host, state.PeerCertificates)
		},
	}
}

func (t trust) verify(host string, chain []*x509.Certificate) error {
	seen := fingerprint(sha256.Sum256(chain[0].Raw))
	switch {
	case slices.Contains(t.pins, seen):
		return nil
	case t.roots == nil && len(t.pins) > 0:
		return &certificateError{seen, errors.New("it matches no pinned fingerprint")}
	case t.roots == nil && t.insecure:
		return nil
	}
	opts := x509.VerifyOptions{DNSName: host, Roots: t.roots, Intermediates: x509.NewCertPool()}
	for _, cert := range chain[1:] {
		opts.Intermediates.AddCert(cert)
	}
	if _, err := chain[0].Verify(opts); err != nil {
		return &certificateError{seen, err}
	}
	return nil
}

type certificateError struct {
	seen  fingerprint
	cause error
}

func (e *certificateError) Error() string {
	return fmt.Sprintf("the TLS certificate is not trusted (%v). Its SHA-256 fingerprint is %s. "+
		"If the node shows the same under System > Certificates, pin that fingerprint, "+
		"or give the cluster's /etc/pve/pve-root-ca.pem as the CA file", e.cause, e.seen)
}

func (e *certificateError) Unwrap() []error { return []error{ErrUntrustedCertificate, e.cause} }
