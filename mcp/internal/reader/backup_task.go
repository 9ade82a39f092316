package reader

import (
	"context"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// BackupCauses reads from a backup task's log why each guest failed. The cause
// is empty for one that was backed up, and absent for one that was not reached.
func (v *View) BackupCauses(ctx context.Context, task proxmoxapi.Task) (map[int64]string, error) {
	log, err := v.API.NodeTasksLogGet(ctx, task.Node, string(task.UPID), proxmoxapi.NodeTasksLogGetParams{Limit: new(int64(0))}) // 0 is all
	causes := map[int64]string{}
	for _, result := range resultsIn(proxmoxapi.TaskEntry{ID: task.ID, Status: task.ExitStatus, EndTime: new(int64)}, log) {
		causes[result.vmid] = result.cause
	}
	return causes, err
}
