// Package mcps offers the tools of proxmox-mcps, under their own names and shapes.
package mcps

import (
	"sync"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

var tools []tool.Tool

// Tools returns the toolset. It is made at the first call, so that a server without it starts sooner.
var Tools = sync.OnceValue(func() []tool.Tool {
	for _, add := range []func(){
		offerBackup, offerBackupJobs, offerCluster, offerGuest, offerGuestAgent, offerGuestConfig, offerGuestConsole,
		offerGuestCreate, offerGuestDiagnostics, offerGuestDisk, offerGuestMigrate, offerGuestPower, offerHA, offerHAGroups,
		offerImage, offerJobs, offerNodeAdmin, offerNodeAPT, offerNodeBulk, offerNodeCerts, offerNodeDisks, offerNodeNetwork,
		offerNodeServices, offerPools, offerReplication, offerSDN, offerSDNControllers, offerSDNSubnets, offerSDNVNets,
		offerSDNZones, offerSnapshot, offerSSH, offerStorageAdmin, offerTasks,
	} {
		add()
	}
	return tools
})

// offer adds rows to the toolset, in a category unless they name their own.
func offer(category safety.Category, rows ...row) {
	for _, r := range rows {
		r.Dialect = dialect
		r.TakesConfirm = r.AlwaysAsks || r.Most >= safety.High
		if r.Categories == nil {
			r.Categories = []safety.Category{category}
		}
		tools = append(tools, r.Tool)
	}
}
