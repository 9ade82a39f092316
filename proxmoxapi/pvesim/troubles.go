package pvesim

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
)

// A CephCheck is a complaint in Ceph's health report. There is a Ceph wherever
// a storage has the type rbd or cephfs.
type CephCheck struct {
	Code    string // such as "OSD_NEARFULL"
	Message string
	Error   bool // it is an error, and not only a warning
}

// A FailingReplication makes every run of a guest's replication jobs fail. They
// last succeeded a day ago. The guest needs [VM.ReplicatedTo].
type FailingReplication struct {
	VMID  int
	Error string
}

// An OrphanedDisk is a volume that is named for a guest and is in no guest's
// configuration. The guest need not exist.
type OrphanedDisk struct {
	VMID    int
	Storage string // "local-lvm" by default, as the first node has it
	Size    int64  // in bytes; 32 GiB by default
}

// A QDevice is a vote from outside, for a cluster with an even number of nodes.
type QDevice struct{ Disconnected bool }

func (o OrphanedDisk) apply(s *setup)       { s.finishes = append(s.finishes, o.add) }
func (q QDevice) apply(s *setup)            { s.finishes = append(s.finishes, q.add) }
func (check CephCheck) apply(s *setup)      { s.finishes = append(s.finishes, check.add) }
func (f FailingReplication) apply(s *setup) { s.finishes = append(s.finishes, f.add) }

func (o OrphanedDisk) add(c *model.Cluster) error {
	owner := &model.Guest{ID: o.VMID, Kind: model.VM, Node: c.LocalNode()}
	v, err := c.Allocate(owner, model.Disk{Props: map[string]string{}}, cmp.Or(o.Storage, "local-lvm"), cmp.Or(o.Size, 32*model.GiB))
	if err != nil {
		return fmt.Errorf("orphaned disk of %d: %w", o.VMID, err)
	}
	v.Created = c.Clock.Now().Add(-150 * day)
	return nil
}

func (q QDevice) add(c *model.Cluster) error {
	if c.QDevice = "Connected"; q.Disconnected {
		c.QDevice = "Connect failed"
	}
	return nil
}

func (check CephCheck) add(c *model.Cluster) error {
	severity := "HEALTH_WARN"
	if check.Error {
		severity = "HEALTH_ERR"
	}
	c.CephChecks = append(c.CephChecks, model.CephCheck{Code: check.Code, Severity: severity, Message: check.Message})
	return nil
}

func (f FailingReplication) add(c *model.Cluster) error {
	jobs := c.ReplicationJobsOf(c.Guests[f.VMID])
	if len(jobs) == 0 || f.Error == "" {
		return fmt.Errorf("failing replication of %d: it needs an Error, and a guest with ReplicatedTo", f.VMID)
	}
	for _, job := range jobs {
		state := c.Replication(job.ID)
		state.Fault, state.LastSync = f.Error, c.Clock.Now().Add(-day)
		c.SyncReplica(job)
	}
	return nil
}

// DisarmedHA is an HA stack that fences and recovers nothing. It needs Proxmox VE 9.2.
type DisarmedHA struct {
	Mode string // what becomes of its guests: "freeze", the default, or "ignore"
}

func (d DisarmedHA) apply(s *setup) {
	s.finishes = append(s.finishes, func(c *model.Cluster) error {
		c.Disarmed = cmp.Or(d.Mode, "freeze")
		return nil
	})
}

// AvoidedNodes is a negative node affinity rule for an HA guest. It needs Proxmox VE 9.2.
type AvoidedNodes struct {
	VMID   int
	Nodes  []string
	Strict bool // they are forbidden, and not only the last resort
}

func (a AvoidedNodes) apply(s *setup) {
	s.finishes = append(s.finishes, func(c *model.Cluster) error {
		if c.HA[a.VMID] == nil {
			return fmt.Errorf("avoided nodes of %d: it is no HA guest", a.VMID)
		}
		rule := model.Config{"type": "node-affinity", "affinity": "negative", "resources": c.Guests[a.VMID].SID(), "nodes": strings.Join(a.Nodes, ",")}
		if a.Strict {
			rule["strict"] = "1"
		}
		c.HARules.Put(fmt.Sprint("avoid-", a.VMID), rule)
		return nil
	})
}

// A BrokenSnapshot is the newest of a guest, and was cut short while it was taken.
type BrokenSnapshot struct {
	VMID int
	Name string
}

func (b BrokenSnapshot) apply(s *setup) {
	s.finishes = append(s.finishes, func(c *model.Cluster) error {
		g := c.Guests[b.VMID]
		if g == nil {
			return fmt.Errorf("broken snapshot of %d: there is no such guest", b.VMID)
		}
		g.TakeSnapshot(b.Name, "", false, c.Clock.Now())
		g.Snapshots[len(g.Snapshots)-1].Config["snapstate"] = "prepare"
		return nil
	})
}

// Hidden gives every [Token] the role NoAccess on a path, such as /vms/104 or /pool/secret.
type Hidden struct{ Path string }

func (h Hidden) apply(s *setup) { s.hidden = append(s.hidden, h.Path) }
