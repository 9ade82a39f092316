package model

import (
	"fmt"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/access"
)

// An HAResource is a guest in the care of the HA manager.
type HAResource struct {
	Guest  *Guest
	Config Config // state, comment, max_restart and so on
	Failed bool   // the manager could not start it, and has given up

	target string    // the node that it was asked to move to
	home   string    // the node that it left for maintenance
	moving bool      // its migration is under way
	stuck  bool      // its last move failed, so the manager leaves it until something changes
	due    time.Time // when the manager next looks at it; zero if never
}

// SID returns a guest's name among HA resources, such as vm:100.
func (g *Guest) SID() string { return fmt.Sprintf("%s:%d", g.Kind.Pick("vm", "ct"), g.ID) }

// Requested returns the state that the resource should be in.
func (r *HAResource) Requested() string {
	if state := r.Config["state"]; state != "" && state != "enabled" {
		return state
	}
	return "started"
}

// State returns the state that the manager shows.
func (r *HAResource) State() string {
	switch want := r.Requested(); {
	case want == "ignored":
		return want
	case r.Failed:
		return "error"
	case r.target != "":
		return "migrate"
	case want == "started" && !r.Guest.Running:
		return "starting"
	case want != "started" && r.Guest.Running:
		return "stopping"
	default:
		return want
	}
}

// Managed returns the HA resource that decides over a guest, or nil.
func (c *Cluster) Managed(g *Guest) *HAResource {
	if r := c.HA[g.ID]; r != nil && r.Requested() != "ignored" && c.Disarmed != "ignore" {
		return r
	}
	return nil
}

// WakeHA has the manager look at a resource after its usual delay.
func (c *Cluster) WakeHA(r *HAResource) {
	if r.Requested() == "disabled" {
		r.Failed = false
	}
	r.due, r.stuck = c.Clock.Now().Add(c.HADelay), false
}

// RequestMove asks the manager to move a resource, and those that stay with it.
// It drops a request that it cannot follow.
func (c *Cluster) RequestMove(r *HAResource, target string) {
	if !c.takesResources(target) || len(c.Blockers(r, target)) > 0 {
		return
	}
	for _, member := range append(c.Partners(r, "positive"), r) {
		member.target = target
		c.WakeHA(member)
	}
}

// runHA starts the tasks that bring resources into their requested state.
func (c *Cluster) runHA(now time.Time) {
	for _, r := range Sorted(c.HA) {
		if c.Disarmed != "" || r.moving || r.due.IsZero() || r.due.After(now) {
			continue
		}
		r.due = time.Time{}
		g := r.Guest
		if r.Failed || r.Requested() == "ignored" || c.Guests[g.ID] != g || !c.Node(g.Node).Online {
			continue
		}
		if job, ok := c.haJob(r); ok {
			c.Run(job)
		}
	}
}

func (c *Cluster) haJob(r *HAResource) (Job, bool) {
	g, wanted := r.Guest, r.Requested() == "started"
	if r.target == "" && wanted && g.Running && !r.stuck {
		r.target = c.place(r)
	}
	if r.target == g.Node {
		r.target = ""
	}
	switch {
	case r.target != "":
		job := c.MigrationJob(g, access.Root, Migration{Target: r.target, Live: g.Kind == VM, Restart: true, LocalDisks: true})
		begin := job.Begin
		job.Begin = func(t *Task) error {
			r.moving = true
			t.release = append(t.release, func() { r.target, r.moving = "", false; c.WakeHA(r) })
			t.OnFailure(func() { r.stuck = true })
			return begin(t)
		}
		return job, true
	case wanted && !g.Running:
		job := GuestJob(g, "start", access.Root)
		job.Holds = g
		job.Begin = func(t *Task) error { t.OnFailure(func() { r.Failed = !g.Running }); return nil }
		job.Finish = func(*Task) error { c.WakeHA(r); return c.Start(g, false) }
		return job, true
	case !wanted && g.Running:
		job := GuestJob(g, "shutdown", access.Root)
		job.Holds = g
		job.Finish = func(*Task) error { g.Stop(); return nil }
		return job, true
	}
	return Job{}, false
}
