package proxmoxapi

import (
	"context"
	"encoding/json"
	"net/url"
)

// A Request is one API call, with its parameters in wire form: booleans as 1
// or 0, and property strings as text.
type Request struct {
	Method string
	Path   string // escaped, below /api2/json: /nodes/pve1/qemu/100/config
	Params url.Values

	// Arrays names the parameters that are arrays, so that a lone element is
	// still sent as one. A parameter with several values always is.
	Arrays []string
	// JSON, if set, is the body. Datacenter Manager has parameters that are objects, which Params cannot hold.
	JSON json.RawMessage `json:",omitempty"`
}

// A Response is Proxmox's answer to a [Request] that succeeded.
type Response struct {
	Data    json.RawMessage
	Total   int64  // entries in all, on task lists and logs
	Changes string // the staged edits as a diff, on a node's network list
}

// A Doer carries requests. A [Client] is one, and [Over] puts the typed
// methods on top of any other, such as one that filters, records or caches.
type Doer interface {
	Do(ctx context.Context, req Request) (Response, error)
}
