package health

import "github.com/samber/lo"

var quorumChecks = []Check{
	{"quorum-lost", Critical, "The cluster has no quorum, and refuses changes",
		"Bring nodes back, or fix the corosync network between them (pvecm status).", func(f *facts) []string {
			v := f.quorum
			return when(v.Lost(), "%d of %d votes", v.Present, v.All)
		}},
	{"node-offline", Critical, "A node is offline",
		"Check its power and network, then corosync and pve-cluster on its console.", func(f *facts) []string { return f.OfflineNodes() }},
	{"quorum-at-risk", Warning, "Losing one more node ends the quorum",
		"Bring the missing nodes back before you reboot another.", func(f *facts) []string {
			v := f.quorum
			return when(v.Quorate && v.Present < v.All && !lo.EveryBy(lo.Keys(v.Votes), v.Spares), "%d of %d votes", v.Present, v.All)
		}},
	{"quorum-two-nodes", Warning, "Two nodes without a third vote lose the quorum when either fails",
		"Add a QDevice (pvecm qdevice setup) or a third node.", func(f *facts) []string {
			return when(f.quorum.All == 2 && f.quorum.QDevice != nil, "2 nodes and no QDevice")
		}},
	{"quorum-even-votes", Info, "An even split of the nodes would leave neither half with a quorum",
		"Add a QDevice (pvecm qdevice setup) or a node.", func(f *facts) []string {
			v := f.quorum
			return when(v.All > 2 && v.All%2 == 0 && f.quorum.QDevice != nil && f.quorum.QDevice.State == "", "%d votes and no QDevice", v.All)
		}},
	{"qdevice-disconnected", Warning, "The QDevice does not vote",
		"Check corosync-qnetd on its host, and the way to its port 5403.", func(f *facts) []string {
			q := lo.FromPtr(f.quorum.QDevice)
			return when(q.State != "" && q.State != "Connected", "%s (%s)", q.QNetdHost, q.State)
		}},
}
