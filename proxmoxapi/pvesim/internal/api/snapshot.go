package api

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
)

func (s *server) routeSnapshots() {
	s.handleGuest("GET /snapshot", listSnapshots)
	s.handleCall("POST /snapshot", s.takeSnapshot)
	s.handleCall("DELETE /snapshot/{snapname}", s.deleteSnapshot)
	s.handleCall("POST /snapshot/{snapname}/rollback", s.rollback)
	s.handleGuest("GET /snapshot/{snapname}/config", s.snapshotConfig)
	s.handleGuest("PUT /snapshot/{snapname}/config", describeSnapshot)
}

type snapshotEntry struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Parent      string `json:"parent,omitempty"`
	State       string `json:"snapstate,omitempty"`
	SnapTime    int64  `json:"snaptime,omitempty"`
	VMState     *flag  `json:"vmstate,omitempty"`
	Running     *flag  `json:"running,omitempty"`
	Digest      string `json:"digest,omitempty"`
}

func listSnapshots(_ guestCall, g *model.Guest) (any, error) {
	var list []snapshotEntry
	for _, s := range g.Snapshots {
		entry := snapshotEntry{Name: s.Name, Description: s.Config["description"], Parent: s.Config["parent"], State: s.Config["snapstate"], SnapTime: s.Config.Int("snaptime", 0)}
		if g.Kind == model.VM {
			entry.VMState = new(flag(s.Config["vmstate"] != ""))
		}
		list = append(list, entry)
	}
	current := snapshotEntry{Name: "current", Description: "You are here!", Parent: g.Config["parent"], Running: new(flag(g.Running)), Digest: g.Digest()}
	return append(unordered(list, func(e snapshotEntry) any { return e.Name }), current), nil
}

// startLocked runs a job that locks the guest's configuration once the check has passed.
func (s *server) startLocked(r guestCall, action, lock string, check func(*model.Guest) error, work func(*model.Task, *model.Guest) error) (any, error) {
	g, missing := s.guest(r)
	job := r.job(action)
	job.Begin = func(t *model.Task) error {
		if missing != nil {
			return missing
		}
		err := cmp.Or(s.WaitForGuest(g), check(g), s.CheckQuorum())
		if err == nil {
			t.Lock(g, lock)
		}
		return err
	}
	job.Finish = func(t *model.Task) error { return work(t, g) }
	return s.start(job)
}

func (s *server) takeSnapshot(r guestCall) (any, error) {
	name := r.String("snapname")
	if reserved := r.kind.Pick("pending", "vzdump"); name == "current" || strings.EqualFold(name, reserved) {
		return nil, fmt.Errorf("unable to use snapshot name '%s' (reserved name)", strings.ToLower(name))
	}
	check := func(g *model.Guest) error { return s.CheckSnapshot(g, name) }
	return s.startLocked(r, "snapshot", "snapshot", check, func(_ *model.Task, g *model.Guest) error {
		g.TakeSnapshot(name, r.String("description"), r.Bool("vmstate"), s.Clock.Now())
		return nil
	})
}

// withSnapshot turns work on the request's snapshot into work on its guest.
func withSnapshot(r guestCall, work func(*model.Task, *model.Guest, *model.Snapshot)) func(*model.Task, *model.Guest) error {
	return func(t *model.Task, g *model.Guest) error {
		snapshot, err := g.Snapshot(r.String("snapname"))
		if err == nil {
			work(t, g, snapshot)
		}
		return err
	}
}

func (s *server) deleteSnapshot(r guestCall) (any, error) {
	return s.startLocked(r, "delsnapshot", "snapshot-delete", (*model.Guest).CheckLock,
		withSnapshot(r, func(_ *model.Task, g *model.Guest, snapshot *model.Snapshot) { g.DeleteSnapshot(snapshot) }))
}

func (s *server) rollback(r guestCall) (any, error) {
	if r.Bool("start") && r.kind == model.VM {
		if err := requireOnGuest(r, "VM.PowerMgmt"); err != nil {
			return nil, err
		}
	}
	check := func(g *model.Guest) error { return s.CheckRollback(g, r.String("snapname")) }
	return s.startLocked(r, "rollback", "rollback", check, withSnapshot(r, func(t *model.Task, g *model.Guest, snapshot *model.Snapshot) {
		s.Rollback(g, snapshot)
		if resource := s.Managed(g); resource != nil {
			s.WakeHA(resource)
		} else if r.Bool("start") && !g.Running {
			s.startAfter(t, g)
		}
	}))
}

// snapshotConfig does not mask the cloud-init password's hash, as Proxmox does not.
func (s *server) snapshotConfig(r guestCall, g *model.Guest) (any, error) {
	snapshot, err := g.Snapshot(r.String("snapname"))
	if err != nil {
		return nil, err
	}
	return s.typedConfig(g.Kind, snapshot.Config), nil
}

func describeSnapshot(r guestCall, g *model.Guest) (any, error) {
	if !r.Has("description") {
		return nil, nil
	}
	snapshot, err := g.Snapshot(r.String("snapname"))
	if err = cmp.Or(g.CheckLock(), err); err == nil {
		snapshot.Config["description"] = r.String("description")
	}
	return nil, err
}
