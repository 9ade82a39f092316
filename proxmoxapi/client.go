package proxmoxapi

import (
	"cmp"
	"context"
)

// A Client calls the Proxmox VE API. It is safe for concurrent use.
type Client struct {
	doer Doer
}

// New returns a client for the cluster at address. It makes no request.
//
// The address is a host name or IP address with an optional port, or a URL as
// a browser shows it. A comma-separated list names several nodes of one
// cluster to fail over between. The port is 8006 unless the address or
// [WithPort] gives another. A URL without one is also tried at 443, for a reverse proxy.
func New(address string, opts ...Option) (*Client, error) {
	cfg := defaultSettings()
	for _, opt := range opts {
		if err := opt(&cfg); err != nil {
			return nil, err
		}
	}
	t, err := newTransport(address, cfg)
	if err != nil {
		return nil, err
	}
	return Over(t), nil
}

// Over returns a client whose every request goes to doer. A [Doer] cannot
// carry a file, so such a client refuses uploads and streams.
func Over(doer Doer) *Client {
	return &Client{doer: doer}
}

// Do sends a request that is already in wire form. It reaches endpoints that
// are newer than the generated methods.
func (c *Client) Do(ctx context.Context, req Request) (Response, error) {
	return c.doer.Do(ctx, req)
}

// Login returns the user or the token's ID with which a client of [New] logs in.
func (c *Client) Login() string {
	if t, ok := c.doer.(*transport); ok {
		return cmp.Or(c.User(), t.tokenID)
	}
	return ""
}

// User returns who a client of [New] logs in as with a password, such as
// root@pam. It is empty for a token.
func (c *Client) User() string {
	if t, ok := c.doer.(*transport); ok && t.password != nil {
		return t.password.user
	}
	return ""
}
