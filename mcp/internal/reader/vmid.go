package reader

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// Reservations hold VMIDs until their guests exist. Proxmox names the lowest
// free one but cannot hold it, so calls at the same time would all get one.
type Reservations interface {
	Reserve(ctx context.Context, holder string, lowest int64, used map[int64]bool) (int64, error)
	Release(ctx context.Context, holder string)
}

// ReserveVMID returns a free VMID that no other holder is given.
// Asked twice it gives the same, so two plans for one guest cannot both run.
func (v *View) ReserveVMID(ctx context.Context, r Resources, holder string, avoid ...int64) (int64, error) {
	lowest, err := v.API.ClusterNextIDGet(ctx)
	if err != nil {
		return 0, err
	}
	used := map[int64]bool{}
	for _, g := range r.Guests {
		used[g.VMID] = true
	}
	delete(used, lowest)
	for _, vmid := range avoid {
		used[vmid] = true
	}
	maps.Copy(used, v.DiskOwners(ctx, r.DistinctStorages())) // a new guest would own the disks that an earlier one left
	for {
		vmid, err := v.VMIDs.Reserve(ctx, holder, lowest, used)
		if vmid == lowest || err != nil {
			return vmid, err
		}
		// The token need not see every guest.
		if err := v.CheckVMID(ctx, vmid); !errors.Is(err, proxmoxapi.ErrExists) {
			return vmid, err
		}
		used[vmid] = true
	}
}

// CheckVMID fails with [proxmoxapi.ErrExists] if a guest has the VMID, seen or not.
func (v *View) CheckVMID(ctx context.Context, vmid int64) error {
	_, err := v.API.ClusterNextIDGet(ctx, proxmoxapi.ClusterNextIDGetParams{VMID: &vmid})
	if refusal, ok := errors.AsType[*proxmoxapi.Error](err); ok && refusal.Status == http.StatusBadRequest {
		return fmt.Errorf("a guest with the VMID %d %w: give another, or leave vmid out", vmid, proxmoxapi.ErrExists)
	}
	return err
}

// IsVMID reports whether a guest could have the number.
func IsVMID(n int64) bool { return n >= 100 && n <= 999_999_999 }
