package mcp

import (
	"context"
	"path"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
)

// maxCompletions is the protocol's limit.
const maxCompletions = 100

// complete offers the names for an argument of a prompt or a resource: first
// those that start with what was typed, then those that contain it.
func (s *Server) complete(ctx context.Context, req *sdk.CompleteRequest) (*sdk.CompleteResult, error) {
	var starting, containing []string
	typed := strings.ToLower(req.Params.Argument.Value)
	for _, name := range s.names(ctx, req.Params.Argument.Name) {
		switch at := strings.Index(strings.ToLower(name), typed); {
		case at < 0:
		case at == 0:
			starting = append(starting, text.Line(name))
		default:
			containing = append(containing, text.Line(name))
		}
	}
	all := append([]string{}, slices.Concat(starting, containing)...) // nil would encode as null
	return &sdk.CompleteResult{Completion: sdk.CompletionResultDetails{
		Values: all[:min(len(all), maxCompletions)], Total: len(all), HasMore: len(all) > maxCompletions,
	}}, nil
}

// names leaves out a cluster that is down: an error at every keystroke would help nobody.
func (s *Server) names(ctx context.Context, argument string) []string {
	return lo.FlatMap(reader.Each(ctx, s.virtualEnvironments(), func(ctx context.Context, site *tool.Site) ([]string, error) {
		return lo.Map(lo.Compact(namesIn(ctx, site.View, argument)), func(name string, _ int) string { return path.Join(site.Alias, name) }), nil
	}), func(answer reader.Answer[[]string], _ int) []string { return answer.Value })
}

func namesIn(ctx context.Context, view *reader.View, argument string) []string {
	if !slices.Contains([]string{"guest", "node", "storage"}, argument) {
		return nil
	}
	r, _ := view.Resources(ctx)
	byArgument := map[string][]string{}
	for _, g := range r.Guests {
		byArgument["guest"] = append(byArgument["guest"], g.Name)
	}
	for _, n := range r.Nodes {
		byArgument["node"] = append(byArgument["node"], n.Name)
	}
	for _, s := range r.Storages {
		byArgument["storage"] = append(byArgument["storage"], s.ID)
	}
	return slices.Compact(slices.Sorted(slices.Values(byArgument[argument])))
}
