package api

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s *server) routePower() {
	s.handleCall("POST /status/start", s.startGuest)
	s.handleCall("POST /status/stop", func(r guestCall) (any, error) { return s.powerOff(r, "stop") })
	s.handleCall("POST /status/shutdown", func(r guestCall) (any, error) { return s.powerOff(r, "shutdown") })
	s.handleCall("POST /status/reboot", s.reboot)
	s.handleCall("POST /status/reset", s.reset, model.VM)
	s.handleCall("POST /status/suspend", s.suspend)
	s.handleCall("POST /status/resume", s.resumeVM, model.VM)
	s.handleCall("POST /status/resume", s.resumeContainer, model.Container)
}

var errPaused = errors.New("VM is paused - cannot shutdown")

// running returns the guest, or why it does not count as running.
func (s *server) running(r guestCall) (*model.Guest, error) {
	g, err := s.guest(r)
	switch {
	case err != nil && r.kind == model.VM:
		return nil, fmt.Errorf("unable to find configuration file for VM %d on node '%s'", r.id, r.node)
	case err != nil || !g.Running:
		return nil, fmt.Errorf("%s %d not running", r.kind.Noun(), r.id)
	}
	return g, nil
}

// checkLock fails if the guest holds a lock other than the tolerated ones.
func checkLock(r guestCall, g *model.Guest, tolerated ...string) error {
	if r.Bool("skiplock") || slices.Contains(tolerated, g.Config["lock"]) {
		return nil
	}
	return g.CheckLock()
}

// managed returns the HA resource that a request is handed to, or nil.
func (s *server) managed(r guestCall) *model.HAResource {
	if g := s.Guests[r.id]; g != nil && g.Kind == r.kind {
		return s.Managed(g)
	}
	return nil
}

func (s *server) startGuest(r guestCall) (any, error) {
	internal := []string{"stateuri", "migratedfrom", "migration_type", "migration_network", "targetstorage", "force-cpu"}
	if err := cmp.Or(rootOnly(r.Request, append(internal, "skiplock")...), unmodelled(r.Request, append(internal, "machine")...)); err != nil {
		return nil, err
	}
	if g, _ := s.running(r); g != nil && r.kind == model.Container {
		return nil, fmt.Errorf("%s already running", g)
	}
	if resource := s.managed(r); resource != nil {
		return s.requestHAState(r, resource, "start", "started")
	}
	return s.startOn(r, r.job("start"), func(_ *model.Task, g *model.Guest) error { return s.Start(g, r.Bool("skiplock")) })
}

// powerOff handles stop and shutdown.
func (s *server) powerOff(r guestCall, action string) (any, error) {
	if err := rootOnly(r.Request, "skiplock", "keepActive", "migratedfrom"); err != nil {
		return nil, err
	}
	g, err := s.running(r)
	if err != nil && r.kind == model.Container {
		return nil, err
	}
	if g != nil && g.Paused && g.Halt != "io-error" && action == "shutdown" && !r.Bool("forceStop") {
		return nil, errPaused
	}
	if resource := s.managed(r); resource != nil {
		if r.Bool("overrule-shutdown") {
			return nil, wire.BadParam("overrule-shutdown", "Not applicable for HA resources.")
		}
		return s.requestHAState(r, resource, "stop", "stopped")
	}
	if r.Bool("overrule-shutdown") {
		shutdown := r.job("shutdown")
		for _, t := range s.Tasks() {
			if t.Type == shutdown.Type && t.ID == shutdown.ID && (owns(r.Caller, t.User) || r.Caller.Can("/nodes/"+r.node, "Sys.Modify")) {
				s.Interrupt(t)
			}
		}
	}
	return s.startOn(r, r.job(action), func(_ *model.Task, g *model.Guest) error {
		if !g.Running {
			return nil
		}
		if err := checkLock(r, g); err != nil {
			return err
		}
		if g.Stop(); g.Kind == model.VM {
			s.ApplyPending(g)
		}
		return nil
	})
}

// requestHAState starts the task that only files a request with the HA manager.
func (s *server) requestHAState(r guestCall, resource *model.HAResource, action, state string) (any, error) {
	job := r.jobOfType("ha" + action)
	job.Finish = func(t *model.Task) error {
		t.Logf("Requesting HA %s for %s", action, resource.Guest)
		if err := checkHAError(resource); err != nil {
			t.Logf("%v", err)
			return fmt.Errorf("command 'ha-manager set %s --state %s' failed: exit code 255", resource.Guest.SID(), state)
		}
		resource.Config["state"] = state
		s.WakeHA(resource)
		return nil
	}
	return s.start(job)
}

func (s *server) reboot(r guestCall) (any, error) {
	g, err := s.running(r)
	switch {
	case err != nil:
		return nil, err
	case g.Paused:
		return nil, errPaused
	}
	return s.startOn(r, r.job("reboot"), func(_ *model.Task, g *model.Guest) error {
		if err := g.CheckLock(); err != nil || !g.Running {
			return err
		}
		g.Stop()
		return s.Start(g, false)
	})
}

// reset leaves the VM's process running, so pending changes stay pending.
func (s *server) reset(r guestCall) (any, error) {
	_, stopped := s.running(r)
	if err := cmp.Or(rootOnly(r.Request, "skiplock"), stopped); err != nil {
		return nil, err
	}
	return s.startOn(r, r.job("reset"), func(_ *model.Task, g *model.Guest) error { return checkLock(r, g) })
}

func (s *server) suspend(r guestCall) (any, error) {
	g, stopped := s.running(r)
	if err := cmp.Or(rootOnly(r.Request, "skiplock"), stopped); err != nil {
		return nil, err
	}
	if r.kind == model.VM && !r.Bool("todisk") {
		return s.startOn(r, r.job("pause"), func(_ *model.Task, g *model.Guest) error {
			err := checkLock(r, g, "backup")
			g.Paused = g.Paused || g.Running && err == nil
			return err
		})
	}
	if r.kind == model.VM {
		if s.Managed(g) != nil {
			return nil, model.Failf("Cannot suspend HA managed VM to disk")
		}
		storage := cmp.Or(r.String("statestorage"), s.stateStorage(g))
		if err := cmp.Or(r.Caller.Require(model.ACLPath(g.ID), "VM.Config.Disk"), requireSpace(r.Request, storage)); err != nil {
			return nil, err
		}
	}
	return s.startOn(r, r.job("suspend"), func(_ *model.Task, g *model.Guest) error {
		if err := checkLock(r, g); err != nil {
			return err
		}
		if g.Stop(); g.Kind == model.VM {
			g.Config["lock"] = "suspended"
		}
		return nil
	})
}

// stateStorage returns where a VM's memory is saved: beside its disks, and a shared one first.
func (s *server) stateStorage(g *model.Guest) string {
	var shared, local string
	for _, d := range g.Disks() {
		switch storage := s.Storages[model.StorageOf(d.Volume())]; {
		case storage == nil || d.CDROM():
		case storage.Shared:
			shared = cmp.Or(shared, storage.ID)
		default:
			local = cmp.Or(local, storage.ID)
		}
	}
	return cmp.Or(g.Config["vmstatestorage"], shared, local, "local")
}

func (s *server) resumeVM(r guestCall) (any, error) {
	if err := rootOnly(r.Request, "skiplock", "nocheck"); err != nil {
		return nil, err
	}
	if g, _ := s.guest(r); g == nil || g.Config["lock"] != "suspended" {
		if _, err := s.running(r); err != nil {
			return nil, err
		}
	}
	return s.startOn(r, r.job("resume"), func(_ *model.Task, g *model.Guest) error {
		if !g.Running {
			return s.Start(g, false)
		}
		err := checkLock(r, g, "backup")
		g.Paused = g.Paused && err != nil
		return err
	})
}

func (s *server) resumeContainer(r guestCall) (any, error) {
	if g, _ := s.running(r); g != nil {
		return nil, fmt.Errorf("%s already running", g)
	}
	return s.startOn(r, r.job("resume"), func(_ *model.Task, g *model.Guest) error { return s.Start(g, false) })
}
