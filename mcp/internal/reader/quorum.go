package reader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A Quorum is the cluster's votes. A standalone node has one, and is not Clustered.
type Quorum struct {
	Clustered, Quorate bool
	Present, All       int64
	Votes              map[string]int64          // of each node that is online
	QDevice            *proxmoxapi.QDeviceStatus // nil if it is not known whether there is one
}

// Quorum returns what it could read, even with an error.
func (v *View) Quorum(ctx context.Context) (Quorum, error) {
	q := Quorum{Votes: map[string]int64{}}
	members, err := v.API.ClusterStatusGet(ctx)
	cluster, clustered := lo.Find(members, func(m proxmoxapi.ClusterStatusEntry) bool { return m.Type == "cluster" })
	var configured []proxmoxapi.CorosyncNode
	if q.Clustered, q.Quorate = clustered, lo.FromPtr(cluster.Quorate); clustered {
		var device proxmoxapi.QDeviceStatus
		Together(
			func() { configured, _ = v.API.ClusterConfigNodesGet(ctx) }, // unread, each has the usual one
			func() { device, err = v.API.ClusterConfigQdeviceGet(ctx) },
		)
		q.QDevice = lo.Ternary(err == nil, &device, nil)
	}
	for _, m := range members {
		own, _ := lo.Find(configured, func(n proxmoxapi.CorosyncNode) bool { return cmp.Or(n.Name, n.Node) == m.Name })
		if votes := lo.FromPtrOr(own.QuorumVotes, 1); m.Type == "node" {
			if q.All += votes; lo.FromPtr(m.Online) {
				q.Present, q.Votes[m.Name] = q.Present+votes, votes
			}
		}
	}
	if device := lo.FromPtr(q.QDevice); device.State != "" {
		votes := lo.Ternary(device.Algorithm == "LMS", int64(len(members)-2), 1) // one less than there are nodes
		if q.All += votes; device.State == "Connected" {
			q.Present += votes
		}
	}
	return q, err
}

// Lost reports whether the cluster refuses changes.
func (q Quorum) Lost() bool { return q.Clustered && !q.Quorate }

// Spares reports whether more than half the votes remain without a node.
func (q Quorum) Spares(node string) bool { return !q.Clustered || 2*(q.Present-q.Votes[node]) > q.All }

// Needs says why the cluster cannot do without a node, in a sentence for each reason. Proxmox tests none before a reboot.
func (v *View) Needs(ctx context.Context, node string) []string {
	var votes, ceph string
	Together(func() {
		switch q, err := v.Quorum(ctx); {
		case q.All == 0 && err != nil:
			votes = fmt.Sprintf("Whether the quorum can spare %s is %s.", node, Unread(err))
		case !q.Spares(node):
			votes = fmt.Sprintf("The quorum cannot spare %s (%d of %d votes left): changes stop, and HA resets nodes.",
				node, q.Present-q.Votes[node], q.All)
		}
	}, func() {
		if why, err := v.cephNeeds(ctx, node); why != "" {
			ceph = fmt.Sprintf("Ceph cannot spare %s: %s.", node, text.Shorten(why, 200))
		} else if err != nil && !errors.Is(err, proxmoxapi.ErrNoCeph) {
			ceph = fmt.Sprintf("Whether Ceph can spare %s is %s.", node, Unread(err))
		}
	})
	return lo.Compact([]string{votes, ceph})
}

// cephNeeds also wants clean placement groups, since Ceph judges only one daemon at a time.
func (v *View) cephNeeds(ctx context.Context, node string) (string, error) {
	status, err := v.API.ClusterCephStatusGet(ctx)
	if err != nil {
		return "", err
	}
	tree, err := v.API.NodeCephOSDGet(ctx, node)
	daemons := osdsOn(node, []proxmoxapi.CephCRUSHNode{lo.FromPtr(tree.Root)})
	for _, state := range lo.FromPtr(status.PGMap).PGsByState {
		if clean := strings.Contains(state.StateName, "active+clean"); !clean && (len(daemons) > 0 || err != nil) {
			return fmt.Sprintf("%d placement groups are %s", lo.FromPtr(state.Count), state.StateName), nil
		}
	}
	if slices.Contains(status.QuorumNames, node) {
		daemons = append(daemons, proxmoxapi.NodeCephCmdSafetyGetParams{Action: "stop", Service: "mon", ID: node})
	}
	for i, answer := range Each(ctx, daemons, func(ctx context.Context, daemon proxmoxapi.NodeCephCmdSafetyGetParams) (proxmoxapi.NodeCephCmdSafetyGetResult, error) {
		return v.API.NodeCephCmdSafetyGet(ctx, node, daemon)
	}) {
		if err = cmp.Or(err, answer.Err); !lo.FromPtrOr(answer.Value.Safe, true) {
			return fmt.Sprintf("%s.%s is not safe to stop (%s)", daemons[i].Service, daemons[i].ID, answer.Value.Status), nil
		}
	}
	return "", err
}

func osdsOn(node string, tree []proxmoxapi.CephCRUSHNode) []proxmoxapi.NodeCephCmdSafetyGetParams {
	return lo.FlatMap(tree, func(item proxmoxapi.CephCRUSHNode, _ int) []proxmoxapi.NodeCephCmdSafetyGetParams {
		if item.Type == "osd" && item.Host == node && item.Status != "down" {
			return []proxmoxapi.NodeCephCmdSafetyGetParams{{Action: "stop", Service: "osd", ID: fmt.Sprint(lo.FromPtr(item.ID))}}
		}
		return osdsOn(node, item.Children)
	})
}

// Disarmed returns the state of an HA stack that fences and recovers nothing, or nothing while it is armed.
func Disarmed(status []proxmoxapi.HAStatusEntry) string {
	for _, e := range status {
		if e.Type == "fencing" && strings.HasPrefix(e.ArmedState, "disarm") {
			return fmt.Sprintf("%s, resource mode %s", e.ArmedState, e.ResourceMode)
		}
	}
	return ""
}
