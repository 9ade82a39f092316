package tool

import (
	"context"
	"maps"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// Offer puts the tools on a server, in the order of their listing. The SDK
// hears of a tool only at its first call, since it decodes each schema three
// times, which for all of them would double the server's start.
func (h *Host) Offer(server *sdk.Server, tools []Tool) {
	h.tools = make(map[string]Tool, len(tools))
	introduce := make(map[string]func(), len(tools))
	for _, t := range tools {
		h.tools[t.Name] = t
		introduce[t.Name] = sync.OnceFunc(func() {
			server.AddTool(h.definition(t), func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				return h.serve(ctx, t, req), nil
			})
		})
	}
	server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
			if call, ok := req.(*sdk.CallToolRequest); ok && call.Params != nil && h.Offers(call.Params.Name) {
				introduce[call.Params.Name]()
			}
			result, err := next(ctx, method, req)
			if list, ok := result.(*sdk.ListToolsResult); ok && err == nil {
				list.Tools = make([]*sdk.Tool, len(tools))
				for i, t := range tools {
					list.Tools[i] = h.definition(t)
				}
			}
			return result, err
		}
	})
}

func (h *Host) definition(t Tool) *sdk.Tool {
	if t.Listed == nil {
		t.Listed = t.schema().encoded
	}
	definition := &sdk.Tool{
		Name: t.Name, Title: t.Title, Description: t.Description, InputSchema: t.Listed,
		Meta:        maps.Clone(t.Meta),
		Annotations: &sdk.ToolAnnotations{ReadOnlyHint: t.Most == safety.Low, IdempotentHint: t.Idempotent},
	}
	if t.Most > safety.Low {
		definition.Annotations.DestructiveHint = new(t.Most >= safety.High || t.AlwaysAsks)
	}
	if h.prompts(t) {
		if definition.Meta == nil {
			definition.Meta = sdk.Meta{}
		}
		definition.Meta["anthropic/requiresUserInteraction"] = true
	}
	return definition
}

// prompts reports whether the client should show its own prompt for each call.
func (h *Host) prompts(t Tool) bool {
	approval := h.Sites[0].Gate.Approval
	return approval != config.ApprovalOff && (t.Prompts || approval == config.ApprovalConfirm && t.Gated())
}
