package api

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

var apiWrite = tool.Change("api_write", "Send any other request and wait for its task. Risky ones need the user's approval.", write).
	Titled("Write to the API").Risks(safety.Medium, safety.Destructive, safety.ReadExecute)

type writeIn struct {
	Method string         `json:"method" jsonschema:"enum=POST,enum=PUT,enum=DELETE,enum=GET"`
	Path   string         `json:"path"`
	Params map[string]any `json:"params,omitempty" jsonschema_description:"As api_describe lists them. net[n] is net0, net1."`
}

func write(ctx context.Context, c *reader.View, p *plan.Builder, in writeIn) error {
	req, _, err := requestFor(ctx, c, in.Method, in.Path, in.Params)
	if err == nil {
		_, err = p.Report(replyReport(struct{}{})).API.Do(ctx, req)
	}
	return err
}

var replyReport = ops.Reporter("reply", func(_ context.Context, c *reader.View, _ struct{}, outcome plan.Outcome) (string, error) {
	last := outcome.Last()
	operation, _, _ := c.Catalog().Match(last.Request.Method, last.Request.Path)
	if gjson.ParseBytes(last.Reply.Data).Type == gjson.Null || last.UPID != "" {
		return "", nil
	}
	encoded, err := answerOf(cmp.Or(operation, &spec.Operation{}), last.Reply).page(tool.Page{})
	return strings.Join(slices.Concat([]string{outcome.Headline()}, outcome.Remarks(), []string{encoded}), "\n"), err
})
