package reader

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A Host is what a node says of itself. Each part may be unread on its own.
type Host struct {
	Status       Answer[proxmoxapi.NodeStatus]
	Clock        Answer[Clock]
	Packages     Answer[[]proxmoxapi.APTPackage]
	Updates      Answer[[]proxmoxapi.APTPackage]
	Subscription Answer[proxmoxapi.Subscription]
	Services     Answer[[]proxmoxapi.NodeService]
	Certificates Answer[[]proxmoxapi.Certificate]
	Disks        Answer[[]proxmoxapi.Disk]
	ZFSPools     Answer[[]ZFSPool]
	Refresh      Answer[proxmoxapi.TaskEntry] // the last of the package lists
}

// A Clock is how far a node's clock is ahead of ours. A request takes time, so
// that is known only within bounds.
type Clock struct {
	Least, Most time.Duration
	Zone        string
}

// Ahead returns how far the clock is certainly ahead of another, or behind it
// if negative. The zero Clock is ours.
func (c Clock) Ahead(of Clock) time.Duration {
	return max(c.Least-of.Most, 0) + min(c.Most-of.Least, 0)
}

// Host asks a node that is reachable.
func (v *View) Host(ctx context.Context, node string) Host {
	var h Host
	Together(
		func() { v.ReadSoftware(ctx, node, &h) },
		func() { h.Clock.Value, h.Clock.Err = v.clock(ctx, node) },
		func() { h.Subscription.Value, h.Subscription.Err = v.API.NodeSubscriptionGet(ctx, node) },
		func() { h.Services.Value, h.Services.Err = v.API.NodeServicesGet(ctx, node) },
		func() { h.Certificates.Value, h.Certificates.Err = v.API.NodeCertificatesInfoGet(ctx, node) },
		func() { h.Disks.Value, h.Disks.Err = v.API.NodeDisksListGet(ctx, node) },
		func() { h.ZFSPools.Value, h.ZFSPools.Err = v.zfsPools(ctx, node) },
	)
	slices.SortFunc(h.Services.Value, func(a, b proxmoxapi.NodeService) int { return cmp.Compare(a.Service, b.Service) })
	slices.SortFunc(h.Disks.Value, func(a, b proxmoxapi.Disk) int { return cmp.Compare(a.DevPath, b.DevPath) })
	return h
}

// ReadSoftware fills in only what a node runs, and what waits to be installed.
func (v *View) ReadSoftware(ctx context.Context, node string, h *Host) {
	Together(
		func() { h.Status.Value, h.Status.Err = v.API.NodeStatusGet(ctx, node) },
		func() { h.Packages.Value, h.Packages.Err = v.API.NodeAPTVersionsGet(ctx, node) },
		func() { h.Updates.Value, h.Updates.Err = v.API.NodeAPTUpdateGet(ctx, node) },
		func() { h.Refresh.Value, h.Refresh.Err = v.LastRefresh(ctx, node) },
	)
}

func (v *View) clock(ctx context.Context, node string) (Clock, error) {
	asked := time.Now()
	answer, err := v.API.NodeTimeGet(ctx, node)
	if err != nil {
		return Clock{}, err
	}
	told := time.Unix(lo.FromPtr(answer.Time), 0) // cut to the second
	return Clock{Least: time.Until(told), Most: told.Add(time.Second).Sub(asked), Zone: answer.Timezone}, nil
}

// Version returns that of Proxmox VE, such as 9.1.9, or nothing if it is unread.
func (h Host) Version() string {
	_, rest, _ := strings.Cut(h.Status.Value.PVEVersion, "/")
	version, _, _ := strings.Cut(rest, "/")
	return version
}

// Kernel returns the release of the running kernel, or nothing if it is unread.
func (h Host) Kernel() string { return lo.FromPtr(h.Status.Value.CurrentKernel).Release }

var kernelPackage = lazy.Regexp(`^(?:proxmox|pve)-kernel-(\d.*-pve)(?:-signed)?$`)

// WaitingKernel returns an installed kernel that is newer than the running one, if there is one.
func (h Host) WaitingKernel() string {
	newest := h.Kernel()
	for _, p := range h.Packages.Value {
		match := kernelPackage().FindStringSubmatch(p.Package)
		if match != nil && p.CurrentState == "Installed" && slices.Compare(VersionNumbers(match[1]), VersionNumbers(newest)) > 0 {
			newest = match[1]
		}
	}
	if h.Kernel() == "" || newest == h.Kernel() {
		return ""
	}
	return newest
}

// UpdateNames returns the packages that have an update, Proxmox's own first.
func (h Host) UpdateNames() []string {
	var own, others []string
	for _, p := range h.Updates.Value {
		if p.Origin == "Proxmox" {
			own = append(own, p.Package)
		} else {
			others = append(others, p.Package)
		}
	}
	slices.Sort(own)
	slices.Sort(others)
	return append(own, others...)
}

var stableUpdate = lazy.Regexp(`[+~]deb\d+u\d+`)

// SecurityUpdates returns the updates of the kinds that carry security fixes: kernels, microcode
// and Debian's stable updates. Proxmox does not say which archive an update comes from.
func (h Host) SecurityUpdates() []string {
	return slices.Sorted(slices.Values(lo.FilterMap(h.Updates.Value, func(p proxmoxapi.APTPackage, _ int) (string, bool) {
		isKernel := strings.Contains(p.Package, "-kernel-") && !strings.HasSuffix(p.Package, "-helper")
		return p.Package, isKernel || strings.HasSuffix(p.Package, "-microcode") || stableUpdate().MatchString(p.Version)
	})))
}

var digitRun = lazy.Regexp(`\d+`)

// VersionNumbers returns the numbers in a version, for comparing.
func VersionNumbers(version string) []int {
	var numbers []int
	for _, digits := range digitRun().FindAllString(version, -1) {
		n, _ := strconv.Atoi(digits)
		numbers = append(numbers, n)
	}
	return numbers
}

// LastRefresh returns the task that last refreshed a node's package lists, or a zero one.
func (v *View) LastRefresh(ctx context.Context, node string) (proxmoxapi.TaskEntry, error) {
	tasks, err := v.API.NodeTasksGet(ctx, node, proxmoxapi.NodeTasksGetParams{TypeFilter: new("aptupdate"), Limit: new(int64(5))})
	return lo.MaxBy(tasks, func(a, b proxmoxapi.TaskEntry) bool { return a.Type == "aptupdate" && endOf(a).After(endOf(b)) }), err
}

// RefreshFailed reports whether the last refresh of the package lists failed.
func RefreshFailed(last proxmoxapi.TaskEntry) bool {
	return last.Type == "aptupdate" && !EndedWell(last.Status)
}

// ListsAge says how far a list of updates can be trusted, given the last refresh.
func ListsAge(last proxmoxapi.TaskEntry) string {
	switch {
	case last.Type != "aptupdate":
		return "the package lists may be old, since no refresh of them can be seen"
	case RefreshFailed(last):
		return fmt.Sprintf("there may be more, since the last refresh of the package lists FAILED %s (%s)", text.Ago(endOf(last)), text.Shorten(last.Status, 150))
	}
	return "the package lists were refreshed " + text.Ago(endOf(last))
}
