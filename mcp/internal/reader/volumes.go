package reader

import (
	"context"
	"errors"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// String names the storage, with its node unless it is shared.
func (s Storage) String() string {
	if s.Shared {
		return s.ID
	}
	return s.ID + " on " + s.Node
}

// Fullness returns the share of the storage that is used, or 0 if that is unknown.
func (s Storage) Fullness() float64 {
	if !s.Available || lo.FromPtr(s.Resource.MaxDisk) <= 0 {
		return 0
	}
	return float64(lo.FromPtr(s.Resource.Disk)) / float64(*s.Resource.MaxDisk)
}

var errUnavailable = errors.New("it is not active, or its node is offline")

// Volumes lists the content of each storage. One that is unavailable costs no request.
func (v *View) Volumes(ctx context.Context, storages []Storage, params proxmoxapi.NodeStorageContentGetParams) []Answer[[]proxmoxapi.StorageVolume] {
	return Each(ctx, storages, func(ctx context.Context, s Storage) ([]proxmoxapi.StorageVolume, error) {
		if !s.Available {
			return nil, errUnavailable
		}
		volumes, err := v.API.NodeStorageContentGet(ctx, s.Node, s.ID, params)
		if errors.Is(err, proxmoxapi.ErrNodeUnreachable) && s.standby != "" {
			return v.API.NodeStorageContentGet(ctx, s.standby, s.ID, params)
		}
		return volumes, err
	})
}
