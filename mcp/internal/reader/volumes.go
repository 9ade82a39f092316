package reader

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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

// DisabledStorages names those that take a type of content, or any. The cluster's resources leave them out.
func (v *View) DisabledStorages(ctx context.Context, content string) ([]string, error) {
	configs, err := v.API.StorageGet(ctx)
	return slices.Sorted(slices.Values(lo.FilterMap(configs, func(s proxmoxapi.StorageConfig, _ int) (string, bool) {
		return s.Storage, lo.FromPtr(s.Disable) && strings.Contains(s.Content, content)
	}))), err
}

// DiskOwners returns the VMIDs that guests' disks on these storages are named for, as far as those answer.
func (v *View) DiskOwners(ctx context.Context, storages []Storage) map[int64]bool {
	owners := map[int64]bool{}
	for _, content := range []string{"images", "rootdir"} {
		holding := lo.Filter(storages, func(s Storage, _ int) bool { return s.Holds(content) })
		for _, answer := range v.Volumes(ctx, holding, proxmoxapi.NodeStorageContentGetParams{Content: &content}) {
			for _, volume := range answer.Value {
				owners[lo.FromPtr(volume.VMID)] = true
			}
		}
	}
	return owners
}

// LinkedClones returns the VMIDs of the guests whose disks rest on one of a template, as far as its storage tells.
func (f *Facts) LinkedClones(ctx context.Context, node, base string) []string {
	volumes, _ := f.API.NodeStorageContentGet(ctx, node, StorageOf(base))
	return lo.Uniq(lo.FilterMap(volumes, func(v proxmoxapi.StorageVolume, _ int) (string, bool) {
		return fmt.Sprint(lo.FromPtr(v.VMID)), strings.HasPrefix(v.VolID, base+"/")
	}))
}

// PreferShared returns the first shared storage, which outlives a node, or else the first of all.
func PreferShared(storages []Storage) Storage {
	return storages[max(0, slices.IndexFunc(storages, func(s Storage) bool { return s.Shared }))]
}
