package mcp

import (
	"context"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/transport"
)

// Listens reports whether the settings ask for HTTP, in place of standard input.
func (s *Server) Listens() bool {
	return s.settings.HTTP.Enabled()
}

// ListenAndServe serves clients over HTTP until ctx ends. It then sends no
// further step, lets those under way finish, and records the rest.
func (s *Server) ListenAndServe(ctx context.Context) error {
	settings := &s.settings.HTTP
	if len(settings.Tokens) == 0 {
		token, file, err := config.OwnToken(s.settings.StateDir)
		if err != nil {
			return err
		}
		settings.Tokens = append(settings.Tokens, token)
		s.cluster.Secrets = append(s.cluster.Secrets, settings.Secrets()...)
		s.log.Warn("no token is set, so clients must send the one in this file", "file", file)
	}
	listener, err := settings.Listen()
	if err != nil {
		return err
	}
	// The server often runs on a node, and is then reached by the node's name.
	known := []string{s.settings.SSH.Host}
	for _, host := range s.settings.Hosts() {
		known = append(known, host.Name)
	}
	return transport.Serve(ctx, listener, transport.Options{
		HTTP: settings, Service: s.name(), Tier: s.settings.Tier, KnownHosts: known, Log: s.log,
		NewServer: s.offer, Ready: s.ready, Finish: s.runner.Close,
	})
}

func (s *Server) ready(ctx context.Context) error {
	_, err := s.cluster.View.API.VersionGet(ctx)
	return err
}
