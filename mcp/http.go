package mcp

import (
	"context"
	"net/http"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/transport"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// Listens reports whether the settings ask for HTTP, in place of standard input.
func (s *Server) Listens() bool {
	return s.settings.HTTP.Enabled()
}

// ListenAndServe serves clients over HTTP until ctx ends. It then sends no
// further step, lets those under way finish, and records the rest.
func (s *Server) ListenAndServe(ctx context.Context) error {
	settings := &s.settings.HTTP
	if len(settings.Tokens) == 0 && settings.Issuer == "" {
		token, file, err := config.OwnToken(s.settings.StateDir)
		if err != nil {
			return err
		}
		settings.Tokens = append(settings.Tokens, token)
		for _, site := range s.sites {
			site.Secrets = append(site.Secrets, settings.Secrets()...)
		}
		s.log.Warn("no token is set, so clients must send the one in this file", "file", file)
	}
	listener, err := settings.Listen()
	if err != nil {
		return err
	}
	// The server often runs on a node, and is then reached by the node's name.
	var known []string
	for i, one := range s.settings.All() {
		known = append(append(known, one.SSH.Host), s.sites[i].Entrance.Hosts...)
	}
	return transport.Serve(ctx, listener, transport.Options{
		HTTP: settings, Service: s.name(), Tier: s.settings.Offered().Tier, KnownHosts: known, Log: s.log, Now: s.now,
		NewServer: s.offer, Ready: s.ready, Finish: s.finish,
	})
}

// ready succeeds as soon as one cluster answers.
func (s *Server) ready(ctx context.Context) (err error) {
	answers := make(chan error, len(s.sites))
	for _, site := range s.sites {
		go func() {
			_, err := site.View.API.Do(ctx, proxmoxapi.Request{Method: http.MethodGet, Path: "/version"})
			answers <- err
		}()
	}
	for range s.sites {
		if err = <-answers; err == nil {
			break
		}
	}
	return err
}
