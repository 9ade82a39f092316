package reader

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A ZFSPool is one with its detailed status, which may be unread on its own.
type ZFSPool struct {
	proxmoxapi.ZFSPool
	Detail Answer[proxmoxapi.NodeDisksZFSItemGetResult]
}

func (v *View) zfsPools(ctx context.Context, node string) ([]ZFSPool, error) {
	pools, err := v.API.NodeDisksZFSGet(ctx, node)
	if errors.Is(err, proxmoxapi.ErrNoZFS) {
		return nil, nil
	}
	details := Each(ctx, pools, func(ctx context.Context, p proxmoxapi.ZFSPool) (proxmoxapi.NodeDisksZFSItemGetResult, error) {
		return v.API.NodeDisksZFSItemGet(ctx, node, p.Name)
	})
	return lo.ZipBy2(pools, details, func(p proxmoxapi.ZFSPool, detail Answer[proxmoxapi.NodeDisksZFSItemGetResult]) ZFSPool {
		return ZFSPool{p, detail}
	}), err
}

// DataErrors returns what ZFS says of corrupt data, which leaves a pool ONLINE.
func (p ZFSPool) DataErrors() string {
	said, _, _ := strings.Cut(p.Detail.Value.Errors, ", use")
	return lo.Ternary(strings.HasPrefix(said, "No known"), "", said)
}

// Other statuses only offer new features, or remark on a block size.
var zfsComplaint = lazy.Regexp(`(?i)error|corrupt|fault|unavail|could not|removed|offline|missing|fail`)

// Troubles names the devices that have failed or had errors. Their counts start
// at 0 after a reboot, so without any the status and the last scrub still count.
func (p ZFSPool) Troubles() []string {
	var troubles []string
	var walk func([]proxmoxapi.ZFSDevice)
	walk = func(devices []proxmoxapi.ZFSDevice) {
		for _, d := range devices {
			if count := lo.FromPtr(d.Read) + lo.FromPtr(d.Write) + lo.FromPtr(d.Cksum); count > 0 {
				troubles = append(troubles, fmt.Sprintf("%s has %.0f errors", d.Name, count))
			} else if len(d.Children) == 0 && !slices.Contains([]string{"", "ONLINE", "AVAIL", "INUSE"}, d.State) {
				troubles = append(troubles, d.Name+" is "+d.State)
			}
			walk(d.Children)
		}
	}
	walk(p.Detail.Value.Children)
	for _, said := range []string{p.Detail.Value.Status, strings.Replace(p.Detail.Value.Scan, "with 0 errors", "", 1)} {
		if len(troubles) == 0 && p.DataErrors() == "" && zfsComplaint().MatchString(said) {
			troubles = append(troubles, text.Shorten(said, 120))
		}
	}
	return troubles
}
