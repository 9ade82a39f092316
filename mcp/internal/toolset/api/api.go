// Package api is the toolset that reaches every endpoint at the least cost in
// context, with the two tools that any change may need: plan_apply and task_get.
package api

import (
	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
)

// Tools returns the toolset.
func Tools() []tool.Tool {
	return lo.Map([]tool.Tool{apiSearch.Reaching(tool.First), apiDescribe.Reaching(tool.First), apiRead, apiWrite, planApply(), taskGet},
		func(t tool.Tool, _ int) tool.Tool { return t.Reaching(t.Reach, tool.OtherProducts...) })
}
