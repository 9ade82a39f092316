// Package pdm is a typed client for Proxmox Datacenter Manager. Its options, errors and
// names are those of package [proxmoxapi]: GET /resources/list is
// [Client.ResourcesListGet].
package pdm

import (
	"context"
	"net/url"
	"path"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A Client calls the Datacenter Manager's API. It is safe for concurrent use.
type Client struct{ proxmoxapi.Doer }

// A UPID identifies a task.
type UPID = proxmoxapi.UPID

// New is [proxmoxapi.New] for this product, by default on port 8443.
func New(address string, opts ...proxmoxapi.Option) (*Client, error) {
	core, err := proxmoxapi.New(address, append([]proxmoxapi.Option{proxmoxapi.ForDatacenterManager()}, opts...)...)
	if err != nil {
		return nil, err
	}
	return &Client{core}, nil
}

// Wait is [proxmoxapi.Client.Wait]. It also follows a task on a remote, whose
// ID has the form pve:lab!UPID:... The Task then has the ID that the remote uses.
func (c *Client) Wait(ctx context.Context, upid UPID, opts ...proxmoxapi.WaitOption) (proxmoxapi.Task, error) {
	home, own := c.TaskHome(upid)
	return home.Wait(ctx, own, opts...)
}

// TaskHome returns a client that reads a task's status and log wherever it runs, and the ID that the task has there.
func (c *Client) TaskHome(upid UPID) (*proxmoxapi.Client, UPID) {
	prefix, own, isRemote := strings.Cut(string(upid), "!UPID:")
	if !isRemote || strings.HasPrefix(prefix, "UPID:") {
		return proxmoxapi.Over(c), upid
	}
	kind, remote, typed := strings.Cut(prefix, ":")
	if !typed { // an older ID, which shows a Backup Server by one more field
		if kind, remote = "pve", prefix; strings.Count(own, ":") > 7 {
			kind = "pbs"
		}
	}
	tasks := "/" + url.PathEscape(kind) + "/remotes/" + url.PathEscape(remote) + "/tasks/" + url.PathEscape(string(upid)) + "/"
	return proxmoxapi.Over(remoteTask{c, tasks}), UPID("UPID:" + own)
}

// remoteTask sends the reads of a task's status and log to a remote's own paths.
type remoteTask struct {
	next proxmoxapi.Doer
	path string
}

func (r remoteTask) Do(ctx context.Context, req proxmoxapi.Request) (proxmoxapi.Response, error) {
	req.Path = r.path + path.Base(req.Path)
	return r.next.Do(ctx, req)
}
