package cli

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/mcp"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// toolHelp prints a tool's arguments, and reports false if there is no such tool.
func (a *App) toolHelp(name string) bool {
	tools, _ := mcp.Tools(config.Tools{Toolsets: []string{"all"}, Tier: safety.Full, ModuleMode: config.ModuleAdvanced, NodeExec: true}) // these settings are sound
	t, found := lo.Find(tools, func(t mcp.Tool) bool { return t.Name == name })
	if !found {
		return false
	}
	required := lo.Map(t.Required, func(name string, _ int) string { return " " + name + "=…" })
	fmt.Fprintf(a.Out, "%s\n\nUsage:\n  %s call %s%s [key=value...] [--json]\n\nRisk: %s\n\nArguments:\n",
		t.Description, a.program.name, t.Name, strings.Join(required, ""), strings.Join(lo.Uniq([]string{t.Least.String(), t.Most.String()}), " to "))
	table := tabwriter.NewWriter(a.Out, 0, 0, 2, ' ', 0)
	for _, name := range slices.Concat(t.Required, t.Optional) {
		fmt.Fprintf(table, "  %s\t%s\n", name, t.Help[name])
	}
	_ = table.Flush() // a closed output has no reader to tell
	if slices.ContainsFunc(lo.Values(t.Help), func(help string) bool { return strings.HasPrefix(help, "object") }) {
		fmt.Fprintln(a.Out, "\nGive an object as JSON, or each member as key.member=value.")
	}
	return true
}
