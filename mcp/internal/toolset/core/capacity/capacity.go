// Package capacity is capacity_report: what the cluster can lose, what it can take, and when it is full.
package capacity

import (
	"context"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
)

// Tool returns capacity_report.
func Tool() tool.Tool {
	return tool.Custom("capacity_report", "What happens if a node dies, how many more guests fit, when each storage is full, and which guests are oversized.", report).
		Titled("Capacity report").Reaching(tool.Each).In("cluster")
}

type input struct {
	Without string `json:"without,omitempty" jsonschema_description:"Only what happens if this node dies."`
	Fit     string `json:"fit,omitempty" jsonschema_description:"Only how many guests of these cores and memory fit, such as 4x8G."`
}

func report(ctx context.Context, call *tool.Call, in input) (tool.Result, error) {
	return call.Patiently(ctx, func(ctx context.Context, progress func(string)) (tool.Result, error) {
		v := call.View.Once()
		r, err := v.Resources(ctx)
		if err != nil {
			return tool.Result{}, err
		}
		nodes := r.Nodes
		if in.Without != "" {
			if nodes, err = r.NodesNamed([]string{in.Without}); err != nil {
				return tool.Result{}, err
			}
		}
		var d text.Doc
		if in.Fit != "" {
			if err := writeFit(ctx, &d, v, r, in); err != nil {
				return tool.Result{}, err
			}
		}
		if in.Fit == "" || in.Without != "" {
			progress("placing the guests")
			writeFailovers(ctx, &d, v, r, nodes)
		}
		if in == (input{}) {
			progress("reading the storages' history")
			writeStorages(ctx, &d, v, r)
			progress("reading the guests' history")
			writeOversized(ctx, &d, v, r)
		}
		if hidden := v.HiddenGuests(ctx); hidden != "" {
			d.Section("%s", hidden)
		}
		return tool.Result{Text: d.String()}, nil
	})
}

func shortNames(guests []reader.Guest, most int) string {
	return text.Some(lo.Map(guests, func(g reader.Guest, _ int) string { return g.Short() }), most)
}
