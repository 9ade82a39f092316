package health

import "github.com/samber/lo"

var quorumChecks = []Check{
	{"quorum-lost", Critical, "The cluster has no quorum, and refuses changes",
		"Bring nodes back, or mend the corosync network between them (pvecm status).", func(f *facts) []string {
			v := f.votes()
			return when(v.known && !v.quorate, "%d of %d votes", v.present, v.all)
		}},
	{"node-offline", Critical, "A node is offline",
		"Check its power and network, then corosync and pve-cluster on its console.", func(f *facts) []string { return f.OfflineNodes() }},
	{"quorum-at-risk", Warning, "Losing one more node ends the quorum",
		"Bring the missing nodes back before you reboot another.", func(f *facts) []string {
			v := f.votes()
			return when(v.quorate && v.present < v.all && 2*(v.present-1) <= v.all, "%d of %d votes", v.present, v.all)
		}},
	{"quorum-two-nodes", Warning, "Two nodes without a third vote lose the quorum when either fails",
		"Add a QDevice (pvecm qdevice setup) or a third node.", func(f *facts) []string {
			return when(f.votes().all == 2 && f.qdevice != nil, "2 nodes and no QDevice")
		}},
	{"quorum-even-votes", Info, "An even split of the nodes would leave neither half with a quorum",
		"Add a QDevice (pvecm qdevice setup) or a node.", func(f *facts) []string {
			v := f.votes()
			return when(v.all > 2 && v.all%2 == 0 && f.qdevice != nil && f.qdevice.State == "", "%d nodes and no QDevice", v.all)
		}},
	{"qdevice-disconnected", Warning, "The QDevice does not vote",
		"Check corosync-qnetd on its host, and the way to its port 5403.", func(f *facts) []string {
			q := lo.FromPtr(f.qdevice)
			return when(q.State != "" && q.State != "Connected", "%s (%s)", q.QNetdHost, q.State)
		}},
}

// votes count one for each node and one for a QDevice, as Proxmox sets them up.
type votes struct {
	known, quorate bool
	present, all   int
}

func (f *facts) votes() votes {
	var v votes
	for _, m := range f.members {
		if m.Type == "cluster" {
			v.known, v.quorate = true, lo.FromPtr(m.Quorate)
		} else if v.all++; lo.FromPtr(m.Online) {
			v.present++
		}
	}
	if state := lo.FromPtr(f.qdevice).State; state != "" {
		if v.all++; state == "Connected" {
			v.present++
		}
	}
	return v
}
