// Package mcp is the MCP server for Proxmox VE, which the proxmox-mcp command
// serves and another Go program can embed. To call Proxmox from Go, use package proxmoxapi.
package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
	"slices"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/internal/version"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/catalog"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/gate"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/runner"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/transport"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// shutdownGrace is how long steps under way get to finish. Clients kill a
// server that takes much longer.
const shutdownGrace = 3 * time.Second

// A Server offers the tools for its clusters.
type Server struct {
	settings *config.Settings
	log      *slog.Logger
	now      func() time.Time
	tools    []tool.Tool
	sdk      *sdk.Server

	sites   []*tool.Site
	closers []io.Closer
}

// New returns a server. It contacts nothing and opens no file, so it starts while a cluster is down.
func New(opts Options) (*Server, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	s := &Server{settings: opts.settings, log: opts.Log, now: lo.Ternary(opts.settings.Hooks.Now == nil, time.Now, opts.settings.Hooks.Now)}
	offered := opts.settings.Offered()
	if s.tools, err = selectTools(offered); err != nil {
		return nil, err
	}
	state := store.New(opts.StateDir)
	for i, settings := range opts.settings.All() {
		s.addSite(opts, opts.Clusters[i], settings, state)
	}
	s.closers = append(s.closers, state)
	cluster.Introduce(lo.Map(s.sites, func(site *tool.Site, _ int) *cluster.Cluster { return site.Cluster }))
	s.sdk = s.offer(offered.Tier)
	return s, nil
}

func (s *Server) addSite(opts Options, c ClusterOptions, settings config.Settings, state *store.State) {
	addresses, oldNames := settings.HistoryNames()
	site := &tool.Site{Cluster: cluster.New(cluster.Options{
		Name: cmp.Or(settings.Label, c.Name), Alias: lo.Ternary(len(opts.Clusters) > 1, c.Name, ""), Addresses: lo.CoalesceSliceOrEmpty(addresses, []string{c.Name}), OldNames: oldNames,
		Client: c.Client, Login: c.Client.Login(), Ignored: settings.HealthIgnore, Policy: c.Policy, HasShell: c.SSH.Configured, State: state,
		Secrets:  lo.Uniq(lo.FlatMap(opts.Clusters, func(c ClusterOptions, _ int) []string { return c.Secrets })),
		Entrance: reader.Entrance{Hosts: lo.Map(settings.Hosts(), func(h config.Host, _ int) string { return h.Name }), Token: c.Token},
		Catalog:  catalog.New(catalog.Options{Product: c.Product, Client: c.Client, StateDir: opts.StateDir, Log: s.log, Now: s.now}),
	})}
	jobFile := settings.JobFile + lo.Ternary(len(s.sites) == 0, "", "."+c.Name)
	jobs := store.NewJobs(lo.Ternary(settings.JobStore == config.JobsInSQLite, jobFile, ""), time.Duration(settings.JobTTLHours))
	site.Gate = gate.New(site.Cluster, gate.Options{Approval: opts.Approval, OpenPage: opts.OpenPage, Log: s.log, Now: s.now})
	site.Runner = runner.New(site.Cluster, runner.Options{
		Proxmox: c.Client, Shell: c.SSH, Jobs: jobs, Log: s.log, LogMedium: bool(settings.LogMedium), LongestWait: s.settings.Hooks.LongestWait,
	})
	s.sites, s.closers = append(s.sites, site), append(s.closers, c.SSH, jobs)
}

// offer returns a server with the tools of one tier, and the prompts and
// resources that they make possible. All tiers share the gates.
func (s *Server) offer(tier safety.Tier) *sdk.Server {
	title, instructions := s.introduction()
	options := &sdk.ServerOptions{
		Instructions: instructions,
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}}, // the lists are fixed at the start, and logs go to stderr
		SetCacheable: func(_ context.Context, _ sdk.Request, c *sdk.Cacheable) { c.CacheScope = "private" },
	}
	hasGuests := len(s.virtualEnvironments()) > 0 // another product has tools only
	if hasGuests {
		options.CompletionHandler, options.Capabilities.Prompts, options.Capabilities.Resources = s.complete, &sdk.PromptCapabilities{}, &sdk.ResourceCapabilities{}
	}
	server := sdk.NewServer(&sdk.Implementation{Name: s.name(), Title: title, Version: version.String()}, options)
	host := &tool.Host{
		Sites: s.sites, Tier: tier, Log: s.log,
		Patience: cmp.Or(s.settings.Hooks.Patience, tool.Patience), WholeData: s.settings.Hooks.WholeData,
	}
	host.Offer(server, slices.DeleteFunc(slices.Clone(s.tools), func(t tool.Tool) bool { return t.Tier > tier }))
	if hasGuests {
		addPrompts(server, host)
		addResources(server, host)
	}
	server.AddReceivingMiddleware(recovering(s.log))
	return server
}

func (s *Server) name() string { return cmp.Or(s.settings.ServerName, "proxmox-mcp") }

// recovering keeps a panic outside the tools, the SDK's own included, from
// ending the process.
func recovering(log *slog.Logger) sdk.Middleware {
	return func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (result sdk.Result, err error) {
			defer func() {
				if cause := recover(); cause != nil {
					log.ErrorContext(ctx, "panic", "method", method, "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
					result, err = nil, fmt.Errorf("%s hit a bug in proxmox-mcp: please report it with the server's log", method)
				}
			}()
			return next(ctx, method, req)
		}
	}
}

// Serve serves one client until it leaves. Once ctx ends, the server sends no further step for any client.
func (s *Server) Serve(ctx context.Context, transport sdk.Transport) error {
	ended := make(chan error, 1)
	go func() { ended <- s.sdk.Run(ctx, transport) }() // it waits for the calls under way
	select {
	case err := <-ended:
		if ctx.Err() == nil {
			return err
		}
	case <-ctx.Done():
	}
	s.halt()
	return ctx.Err()
}

// ServeStdio is [Server.Serve] for the only client, on a pair of streams. A line
// that cannot be taken gets an error. When the input ends, no further step is sent.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	err := s.Serve(ctx, transport.Stdio(in, out, s.halt))
	return lo.Ternary(errors.Is(err, context.Canceled) || errors.Is(err, io.EOF), nil, err)
}

// Drain waits for the changes that went on as jobs, or until ctx ends.
func (s *Server) Drain(ctx context.Context) {
	for _, site := range s.sites {
		site.Runner.Drain(ctx)
	}
}

// Close sends nothing more, gives steps under way a moment to finish, and
// records the rest in the history.
func (s *Server) Close() error {
	grace, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	s.finish(grace)
	for _, site := range s.sites {
		site.Gate.Close()
	}
	return errors.Join(lo.Map(s.closers, func(c io.Closer, _ int) error { return c.Close() })...)
}

func (s *Server) halt() {
	for _, site := range s.sites {
		site.Runner.Halt()
	}
}

// finish lets the steps under way end until ctx does.
func (s *Server) finish(ctx context.Context) {
	s.halt()
	for _, site := range s.sites {
		site.Runner.Close(ctx)
	}
}

func (s *Server) virtualEnvironments() []*tool.Site {
	return lo.Filter(s.sites, func(site *tool.Site, _ int) bool { return site.View.Product == spec.PVE })
}
