package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/gate/prompt"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

const sdnPath = "/cluster/sdn"

// stagedEdits returns what applying or discarding would reach, including edits that somebody else made.
func stagedEdits(ctx context.Context, f *reader.Facts, path string) (edits string, err error) {
	if path == sdnPath {
		edits, err = stagedSDN(ctx, f)
	} else {
		edits, err = stagedNetwork(ctx, f, path)
	}
	return cmp.Or(edits, "(none)"), err
}

// stagedNetwork returns Proxmox's diff without its header, which holds times.
func stagedNetwork(ctx context.Context, f *reader.Facts, path string) (string, error) {
	reply, err := f.Read(ctx, path, nil)
	lines := slices.DeleteFunc(strings.Split(strings.TrimSpace(reply.Changes), "\n"), func(l string) bool {
		return strings.HasPrefix(l, "--- /") || strings.HasPrefix(l, "+++ /")
	})
	return strings.Join(lines, "\n"), err
}

// stagedSDN lists pending SDN objects, and each node's pending network edits,
// since applying SDN reloads the network of every node.
func stagedSDN(ctx context.Context, f *reader.Facts) (string, error) {
	sdn := sdnReader{facts: f}
	sdn.list(ctx, "/cluster/sdn/zones", "zone", "zone")
	sdn.list(ctx, "/cluster/sdn/controllers", "controller", "controller")
	for _, vnet := range sdn.list(ctx, "/cluster/sdn/vnets", "vnet", "vnet") {
		sdn.list(ctx, "/cluster/sdn/vnets/"+url.PathEscape(vnet)+"/subnets", "subnet", "subnet")
	}
	sdn.list(ctx, "/cluster/sdn/fabrics/fabric", "fabric", "id")
	sdn.list(ctx, "/cluster/sdn/fabrics/node", "fabric node", "node_id")
	sdn.list(ctx, "/cluster/sdn/prefix-lists", "prefix list", "id")
	sdn.list(ctx, "/cluster/sdn/route-maps/entries", "route map", "route-map-id")
	slices.Sort(sdn.lines)

	nodes, err := f.View.Nodes(ctx)
	for _, node := range nodes {
		switch diff, err := stagedNetwork(ctx, f, "/nodes/"+url.PathEscape(node.Name)+"/network"); {
		case err != nil:
			sdn.lines = append(sdn.lines, "network of "+node.Name+": could not be read")
		case diff != "":
			sdn.lines = append(sdn.lines, "network of "+node.Name+":", diff)
		}
	}
	return strings.Join(sdn.lines, "\n"), errors.Join(sdn.err, err)
}

type sdnReader struct {
	facts *reader.Facts
	lines []string
	err   error
}

// list notes the pending objects of one kind, and returns the IDs of those that stay.
func (r *sdnReader) list(ctx context.Context, path, kind, idKey string) (ids []string) {
	reply, err := r.facts.Read(ctx, path, url.Values{"pending": {"1"}})
	if refusal, ok := errors.AsType[*proxmoxapi.Error](err); ok && refusal.Status == http.StatusNotImplemented {
		return nil // an older release lacks this kind
	}
	var objects []json.RawMessage
	if err == nil {
		err = json.Unmarshal(reply.Data, &objects)
	}
	r.err = cmp.Or(r.err, err)
	for _, object := range objects {
		values := reader.ValuesOf(object)
		pending := reader.ValuesOf(json.RawMessage(values["pending"]))
		id := cmp.Or(values[idKey], pending[idKey])
		if values["state"] != "deleted" {
			ids = append(ids, id)
		}
		if values["state"] == "" {
			continue
		}
		edit := fmt.Sprintf("%s %s: %s", kind, id, values["state"])
		for _, key := range slices.Sorted(maps.Keys(pending)) {
			if key != "digest" {
				edit += ", " + prompt.Change(key, values[key], pending[key])
			}
		}
		r.lines = append(r.lines, edit)
	}
	return ids
}
