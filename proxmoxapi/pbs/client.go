// Package pbs is a typed client for Proxmox Backup Server. Its options, errors and
// names are those of package [proxmoxapi]: GET /admin/datastore/{store}/snapshots is
// [Client.AdminDatastoreSnapshotsGet].
package pbs

import (
	"context"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A Client calls the Backup Server's API. It is safe for concurrent use.
type Client struct{ proxmoxapi.Doer }

// A UPID identifies a task.
type UPID = proxmoxapi.UPID

// New is [proxmoxapi.New] for this product, by default on port 8007.
func New(address string, opts ...proxmoxapi.Option) (*Client, error) {
	core, err := proxmoxapi.New(address, append([]proxmoxapi.Option{proxmoxapi.ForBackupServer()}, opts...)...)
	if err != nil {
		return nil, err
	}
	return &Client{core}, nil
}

// Wait is [proxmoxapi.Client.Wait].
func (c *Client) Wait(ctx context.Context, upid UPID, opts ...proxmoxapi.WaitOption) (proxmoxapi.Task, error) {
	return proxmoxapi.Over(c).Wait(ctx, upid, opts...)
}
