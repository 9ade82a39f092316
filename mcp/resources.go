package mcp

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A resource is the answer of a read tool, so it is hidden and masked with it.
type resource struct {
	name, title string
	uri         string // may end in the tool's argument, as {guest}
	tool        string
	args        map[string]any
}

var resources = []resource{
	{name: "cluster", title: "Cluster overview", uri: "proxmox://cluster", tool: "cluster_overview"},
	{name: "guests", title: "All guests", uri: "proxmox://guests", tool: "guest_list", args: map[string]any{"limit": 1000}},
	{name: "node", title: "A node", uri: "proxmox://nodes/{node}", tool: "node_get"},
	{name: "guest", title: "A guest, by name or VMID", uri: "proxmox://guests/{guest}", tool: "guest_get"},
	{name: "storage", title: "What a storage holds", uri: "proxmox://storage/{storage}", tool: "storage_content"},
	{name: "task-log", title: "A task's log, by UPID", uri: "proxmox://tasks/{+task}", tool: "task_get", args: map[string]any{"limit": 500}},
}

func addResources(server *sdk.Server, host *tool.Host) {
	for _, r := range resources {
		switch {
		case !host.Offers(r.tool):
		case strings.Contains(r.uri, "{"):
			server.AddResourceTemplate(&sdk.ResourceTemplate{Name: r.name, Title: r.title, Description: r.title + ".", URITemplate: r.uri, MIMEType: "text/plain"}, r.reader(host))
		default:
			server.AddResource(&sdk.Resource{Name: r.name, Title: r.title, Description: r.title + ".", URI: r.uri, MIMEType: "text/plain"}, r.reader(host))
		}
	}
}

func (r resource) reader(host *tool.Host) sdk.ResourceHandler {
	return func(ctx context.Context, req *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
		args := map[string]any{}
		maps.Copy(args, r.args)
		if prefix, variable, ok := strings.Cut(r.uri, "{"); ok {
			value, err := url.PathUnescape(strings.TrimPrefix(req.Params.URI, prefix))
			if err != nil {
				return nil, sdk.ResourceNotFoundError(req.Params.URI)
			}
			args[strings.Trim(variable, "+}")] = value
		}
		content, err := host.Read(ctx, req, r.tool, args)
		if errors.Is(err, reader.ErrNoGuest) || errors.Is(err, proxmoxapi.ErrNotFound) {
			return nil, sdk.ResourceNotFoundError(req.Params.URI)
		}
		if err != nil {
			return nil, err
		}
		return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{{URI: req.Params.URI, MIMEType: "text/plain", Text: content}}}, nil
	}
}
