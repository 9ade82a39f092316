// Package sshexec runs commands on the nodes of a Proxmox VE cluster and in
// their containers, over SSH.
//
// A node is reached directly, or by a hop: the entry host runs ssh, as nodes
// do among themselves. Host keys are always checked, connections are reused,
// and a command that may have started is never sent again.
package sshexec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"sync"
	"time"
)

var (
	// ErrDisabled says that the strategy is [Disabled].
	ErrDisabled = errors.New("SSH is disabled")
	// ErrOutcomeUnknown says that the command may have started. It was not tried again.
	ErrOutcomeUnknown = errors.New("the command may have run")

	errClosed = errors.New("the SSH client is closed")
)

// A Client runs commands. It is safe for concurrent use.
type Client struct {
	config   Config
	hostKeys *hostKeys

	mu     sync.Mutex
	links  map[Host]*link
	worked map[string]route // by node
	closed bool
}

// New checks the configuration and returns a client. It touches no file or socket.
func New(config Config) (*Client, error) {
	if err := config.Strategy.UnmarshalText([]byte(config.Strategy)); err != nil {
		return nil, err
	}
	config.Strategy = cmp.Or(config.Strategy, Auto)
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 10*time.Second)
	config.MaxOutput = cmp.Or(config.MaxOutput, 2<<20)
	if config.ConnectTimeout < 0 || config.MaxOutput < 0 {
		return nil, errors.New("the SSH limits cannot be negative")
	}
	if config.Dial == nil {
		config.Dial = new(net.Dialer).DialContext
	}

	config.Entry = config.Entry.or(Host{Port: 22, User: "root"})
	if err := config.Entry.validate(); err != nil && config.Entry.Address != "" {
		return nil, fmt.Errorf("the SSH entry host: %w", err)
	}
	nodes := make(map[string]Host, len(config.Nodes))
	for node, host := range config.Nodes {
		nodes[node] = host.or(config.Entry)
		if err := nodes[node].validate(); err != nil {
			return nil, fmt.Errorf("the SSH host of node %s: %w", node, err)
		}
	}
	config.Nodes = nodes

	keys, err := newHostKeys(config)
	if err != nil {
		return nil, err
	}
	return &Client{config: config, hostKeys: keys, links: map[Host]*link{}, worked: map[string]route{}}, nil
}

// Configured reports whether SSH is enabled and there is something to log in
// with. It makes no connection, so a command may still fail.
func (c *Client) Configured() bool {
	exists := func(file string) bool { _, err := os.Stat(file); return err == nil }
	return c.config.Strategy != Disabled &&
		(cmp.Or(c.config.KeyFile, c.config.Password, c.config.AgentSocket) != "" || slices.ContainsFunc(c.config.DefaultKeyFiles, exists))
}

// Run runs a command and waits for it. A non-zero exit and a passed time limit
// are a Result, not an error. An error means that the command did not start,
// unless it is [ErrOutcomeUnknown], which comes with the output so far.
// Cancelling ctx tells the program to end.
func (c *Client) Run(ctx context.Context, command Command) (Result, error) {
	if c.config.Strategy == Disabled {
		return Result{}, ErrDisabled
	}
	if err := command.Validate(); err != nil {
		return Result{}, err
	}

	var failures []error
	for route, err := range c.routes(ctx, command.Node) {
		if err != nil {
			return Result{}, errors.Join(append(failures, err)...)
		}
		session, err := c.open(ctx, route.host)
		if err == nil {
			result, err := c.execute(ctx, session, route, command)
			c.remember(command.Node, route, err == nil || ctx.Err() != nil)
			return result, err
		}
		c.remember(command.Node, route, false)
		if _, final := errors.AsType[finalError](err); final || ctx.Err() != nil {
			return Result{}, err
		}
		failures = append(failures, fmt.Errorf("%s: %w", route, err))
	}
	return Result{}, errors.Join(failures...)
}

// A finalError is one that another route would not fix, or should not hide.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// Close ends the client's connections, and with them any running command's wait.
func (c *Client) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	for _, l := range c.links {
		if l.conn != nil {
			l.conn.Close()
		}
	}
	return nil
}
