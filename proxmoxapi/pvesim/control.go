package pvesim

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
)

// GuestState is a copy of a guest's state at one moment.
type GuestState struct {
	ID        int
	Type      string // qemu or lxc
	Name      string
	Node      string
	Status    string // running, stopped, paused, or a state of [VM.Halted]
	Lock      string
	Pool      string
	Config    map[string]string // in force now
	Pending   map[string]string // waiting for a restart; "" stands for a removal
	Snapshots []string          // oldest first
	Keys      []string          // sent to a VM's keyboard, oldest first
}

// HasVM reports whether a VM or a container has the ID.
func (s *Sim) HasVM(id int) bool {
	_, ok := s.Guest(id)
	return ok
}

// Guest returns the state of a VM or a container.
func (s *Sim) Guest(id int) (GuestState, bool) {
	s.cluster.Lock()
	defer s.cluster.Unlock()
	if g := s.cluster.Guests[id]; g != nil {
		return stateOf(g), true
	}
	return GuestState{}, false
}

func stateOf(g *model.Guest) GuestState {
	state := GuestState{
		ID: g.ID, Type: string(g.Kind), Name: g.Name(), Node: g.Node, Status: g.RunState(), Lock: g.Config["lock"], Pool: g.Pool,
		Config: maps.Clone(g.Config), Pending: maps.Clone(g.Pending), Keys: slices.Clone(g.System.Keys),
	}
	for _, key := range g.Dropped {
		state.Pending[key] = ""
	}
	for _, snapshot := range g.Snapshots {
		state.Snapshots = append(state.Snapshots, snapshot.Name)
	}
	return state
}

// ChangeGuest changes a guest at once and past every check, as if somebody else
// had. It takes over the Name, Node, Status, Lock, Pool and Config that change
// leaves in the state; change must not call the simulator. ChangeGuest panics if
// the guest or the node does not exist.
func (s *Sim) ChangeGuest(id int, change func(*GuestState)) {
	s.cluster.Lock()
	defer s.cluster.Unlock()
	g := s.mustGuest(id)
	before, after := stateOf(g), stateOf(g)
	change(&after)
	s.cluster.Relocate(g, s.mustNode(after.Node).Name)
	g.Config = model.Config{}
	maps.Copy(g.Config, after.Config)
	if after.Name != before.Name {
		g.Config[g.Kind.NameKey()] = after.Name
	}
	if after.Lock != before.Lock {
		g.Config["lock"] = after.Lock
	}
	maps.DeleteFunc(g.Config, func(_, value string) bool { return value == "" })
	s.cluster.Enrol(g, after.Pool)
	if after.Status == "stopped" {
		g.Stop()
	} else if !g.Running {
		g.Running, g.Started = true, s.cluster.Clock.Now()
	}
	g.Paused = after.Status == "paused"
}

// RemoveGuest deletes a guest at once and past every check. It panics if there is none.
func (s *Sim) RemoveGuest(id int) {
	s.cluster.Lock()
	defer s.cluster.Unlock()
	s.cluster.Destroy(s.mustGuest(id))
}

// Volumes returns the IDs of all disks, backups and other files, sorted.
func (s *Sim) Volumes() []string {
	s.cluster.Lock()
	defer s.cluster.Unlock()
	var ids []string
	for _, v := range s.cluster.Volumes {
		ids = append(ids, v.ID)
	}
	slices.Sort(ids)
	return ids
}

// SetNodeOnline takes a node out of the cluster's reach, or brings it back. Its
// guests keep their state. It panics if there is no such node.
func (s *Sim) SetNodeOnline(name string, online bool) {
	s.cluster.Lock()
	defer s.cluster.Unlock()
	s.mustNode(name).Online = online
}

// OfflineNodes returns the names of the nodes that are down.
func (s *Sim) OfflineNodes() (names []string) {
	s.cluster.Lock()
	defer s.cluster.Unlock()
	for _, n := range s.cluster.Nodes {
		if !n.Online {
			names = append(names, n.Name)
		}
	}
	return names
}

// HoldTasks keeps every task running until [Sim.FinishTasks].
func (s *Sim) HoldTasks() {
	s.cluster.Lock()
	defer s.cluster.Unlock()
	s.cluster.HoldTasks()
}

// FinishTasks ends every running task and guest command now, lets the HA manager
// act on what it was asked, and undoes [Sim.HoldTasks].
func (s *Sim) FinishTasks() {
	s.cluster.Lock()
	defer s.cluster.Unlock()
	s.cluster.FinishTasks()
	s.cluster.FinishCommands()
}

// FailNextTask makes the next task of a type, such as qmstart or vzdump, end
// with the message and without its effect.
func (s *Sim) FailNextTask(taskType, message string) {
	s.cluster.Lock()
	defer s.cluster.Unlock()
	s.cluster.FailNextTask(taskType, message)
}

func (s *Sim) mustGuest(id int) *model.Guest {
	g := s.cluster.Guests[id]
	if g == nil {
		panic(fmt.Sprintf("pvesim: no guest has the ID %d", id))
	}
	return g
}

func (s *Sim) mustNode(name string) *model.Node {
	if err := s.cluster.CheckNode(name); err != nil {
		panic("pvesim: " + err.Error())
	}
	return s.cluster.Node(name)
}

// AttachScreen has serve answer each VNC connection to a guest, such as by relaying it to a real QEMU.
func (s *Sim) AttachScreen(id int, serve func(password string, viewer io.ReadWriter)) {
	s.cluster.Lock()
	defer s.cluster.Unlock()
	s.mustGuest(id).Screen = serve
}
