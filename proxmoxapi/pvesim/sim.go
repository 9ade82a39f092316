// Package pvesim simulates a Proxmox VE cluster, for tests and demonstrations.
//
// It serves the API over HTTPS on a loopback port, checks each request as
// Proxmox does, and keeps state: guests, storage, snapshots, backups, locks,
// and tasks that take time and can fail. What it does not model is answered
// with status 501 and says so.
//
//	sim := pvesim.New(pvesim.VM{ID: 100, Name: "web-01", Running: true})
//	if err := sim.Start(); err != nil { ... }
//	defer sim.Close()
//
// Reach it at [Sim.URL] with [TokenID] and [TokenSecret], trusting
// [Sim.Fingerprint] or [Sim.CertificatePEM].
package pvesim

import (
	"cmp"
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/access"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/accessapi"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/api"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// The credentials that every simulator accepts.
const (
	// TokenID names an API token that holds every privilege. Like any token,
	// it cannot do what Proxmox keeps for the real root@pam.
	TokenID = access.RootToken
	// TokenSecret is the secret of that token.
	TokenSecret = access.RootTokenSecret
	// RootPassword logs in root@pam.
	RootPassword = access.RootPassword
)

// A Sim is a simulated cluster. Its methods are safe for concurrent use.
type Sim struct {
	cluster *model.Cluster // its lock guards the fields below too
	access  *access.DB
	setup   setup
	err     error // what is wrong with the options

	server   *wire.Server
	requests []Request
	faults   []*injected
	peers    []api.Peer
}

// New returns a cluster made of the given fixtures and settings, in any order.
// Without a [Node] it is the standalone node pve1. Options that do not fit
// together are reported by [Sim.Start].
func New(options ...Option) *Sim {
	s := &Sim{cluster: model.New(), setup: defaultSetup()}
	for _, option := range options {
		option.apply(&s.setup)
	}
	s.access = access.New(s.setup.release)
	s.err = s.setup.build(s.cluster, s.access)
	return s
}

// Start begins to serve on a loopback port.
func (s *Sim) Start() error {
	s.cluster.Lock()
	defer s.cluster.Unlock()
	catalog, err := spec.Embedded().Release(s.setup.release)
	if err = cmp.Or(err, s.err); err != nil {
		return fmt.Errorf("pvesim: %w", err)
	}
	if s.server != nil {
		return errors.New("pvesim: already started")
	}
	handlers := api.Handlers(s.cluster, s.access, catalog, s.fingerprint, &s.peers)
	maps.Copy(handlers, accessapi.Handlers(s.access, accessapi.Cluster{Name: s.cluster.Name, Now: s.cluster.Clock.Now, PoolPaths: s.cluster.PoolMembers}))
	s.server, err = wire.Listen(fmt.Sprintf("127.0.0.1:%d", s.setup.port), wire.Config{
		Catalog: catalog, Version: s.setup.release, Access: s.access, Backend: s.cluster,
		Now: s.cluster.Clock.Now, Handlers: handlers, Static: s.setup.static, Lock: s.cluster, Observe: s.record, Intercept: s.intercept,
	})
	if err != nil {
		return fmt.Errorf("pvesim: %w", err)
	}
	return nil
}

// Reach lets this cluster migrate guests to another, which must have started, at its nodes' addresses and port 8006.
func (s *Sim) Reach(far *Sim) {
	peer := api.Peer{Cluster: far.cluster, Access: far.access, Fingerprint: far.Fingerprint()}
	s.cluster.Lock()
	defer s.cluster.Unlock()
	s.peers = append(s.peers, peer)
}

// started returns the server, or nil before Start.
func (s *Sim) started() *wire.Server {
	s.cluster.Lock()
	defer s.cluster.Unlock()
	return s.server
}

// Close stops serving. The cluster's state can still be read.
func (s *Sim) Close() {
	if server := s.started(); server != nil {
		server.Close()
	}
}

// URL returns the address, as https://127.0.0.1:port. It is empty before Start.
func (s *Sim) URL() string {
	if server := s.started(); server != nil {
		return server.URL()
	}
	return ""
}

// Fingerprint returns the SHA-256 fingerprint of the server's certificate, as
// Proxmox shows it. It is empty before Start.
func (s *Sim) Fingerprint() string {
	if s.started() == nil {
		return ""
	}
	return s.fingerprint()
}

func (s *Sim) fingerprint() string {
	return strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(s.server.Certificate().Raw)), " ", ":")
}

// CertificatePEM returns the server's self-signed certificate. It is nil before Start.
func (s *Sim) CertificatePEM() []byte {
	if server := s.started(); server != nil {
		return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	}
	return nil
}
