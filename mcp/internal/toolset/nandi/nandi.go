// Package nandi offers the tools of nandi-proxmox-mcp, under their own names and shapes.
package nandi

import (
	"sync"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

var tools []tool.Tool

// Tools returns the toolset. It is made at the first call, so that a server without it starts sooner.
var Tools = sync.OnceValue(func() []tool.Tool {
	for _, add := range []func(){
		offerAccess, offerBackup, offerCluster, offerExec, offerFirewall, offerGuests, offerLXC, offerMetrics, offerMonitoring,
		offerNetwork, offerPools, offerPower, offerQemu, offerRemote, offerSnapshots, offerStorage, offerTasks, offerTemplates,
	} {
		add()
	}
	return tools
})

// A row is a tool, with what else tools/list says about it.
type row struct {
	tool.Tool
	aliases                     []string
	markedDestructive, outdated bool
}

// offer adds rows, and their aliases, to the toolset.
func offer(category safety.Category, rows ...row) {
	for _, r := range rows {
		t := r.In(category)
		t.Dialect = dialect
		t.TakesConfirm = t.AlwaysAsks || t.Most >= safety.High
		t.Meta = r.meta(category)
		tools = append(tools, t)

		for _, name := range r.aliases {
			alias := t
			alias.Name, alias.AliasFor = name, t.Name
			alias.Description += " Older name of " + t.Name + "."
			alias.Meta = map[string]any{"aliasFor": t.Name, "deprecated": true}
			tools = append(tools, alias)
		}
	}
}

// offerAdvanced adds rows that the module mode core hides.
func offerAdvanced(category safety.Category, rows ...row) {
	for _, r := range rows {
		r.Advanced = true
		offer(category, r)
	}
}

func (r row) meta(category safety.Category) map[string]any {
	module := "core"
	if r.Advanced {
		module = "advanced"
	}
	return map[string]any{
		"category": string(category), "accessTier": r.Tier.String(), "module": module, "transport": "both",
		"destructive": r.markedDestructive, "confirmRequired": r.AlwaysAsks, "idempotent": r.Idempotent, "deprecated": r.outdated,
	}
}

// also gives the tool an older name as well.
func (r row) also(alias string) row {
	r.aliases = append(r.aliases, alias)
	return r
}

// risks sets the range of risk. A change is medium until it says otherwise.
func (r row) risks(least, most safety.Level) row {
	r.Least, r.Most = least, most
	return r
}

// risk sets the one risk that every call has.
func (r row) risk(level safety.Level) row { return r.risks(level, level) }

// executes puts the tool in the tier read-execute.
func (r row) executes() row {
	r.Tier = safety.ReadExecute
	return r
}

// gated holds every call for approval, whatever it sends, as nandi-proxmox-mcp did.
func (r row) gated() row {
	r.AlwaysAsks, r.Prompts = true, true
	return r.destructive()
}

// destructive sets the flag of that name in _meta, which is only a label.
func (r row) destructive() row {
	r.markedDestructive = true
	return r
}

func (r row) idempotent() row {
	r.Idempotent = true
	return r
}

func (r row) deprecated() row {
	r.outdated = true
	return r
}
