package proxmoxapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	// The HA manager looks for work every ten seconds, and works off a queue.
	haPatience   = 10 * time.Minute
	ownPatience  = time.Minute
	haShutdownIn = 300 // seconds, in place of HA's one minute, after which it cuts the power
)

// Start starts the guest, or resumes a VM that is paused.
func (g Guest) Start(ctx context.Context) error { return g.power(ctx, "start", "running") }

// Shutdown asks the guest's system to shut down, and fails if it does not. Under
// HA, Proxmox cuts the power of one that has not done so in five minutes.
func (g Guest) Shutdown(ctx context.Context) error { return g.power(ctx, "shutdown", "stopped") }

// Stop cuts the guest's power.
func (g Guest) Stop(ctx context.Context) error { return g.power(ctx, "stop", "stopped") }

// Reboot shuts the guest down and starts it again.
func (g Guest) Reboot(ctx context.Context) error { return g.power(ctx, "reboot", "running") }

// power does nothing to a guest that is in the wanted state, and that HA will leave so.
func (g Guest) power(ctx context.Context, action, want string) error {
	g, err := g.Refresh(ctx)
	settled := g.HAState == "" || g.HAState == map[string]string{"running": "started", "stopped": "stopped"}[want]
	if err != nil || g.Status == want && action != "reboot" && settled {
		return err
	}
	var params struct {
		Timeout int64 `json:"timeout,omitempty"`
	}
	switch {
	case action == "start" && g.Status == "paused":
		action = "resume"
	case action == "shutdown" && g.HAState != "":
		params.Timeout = haShutdownIn
	}
	if err := g.run(ctx, "POST", "/status/"+action, params); err != nil {
		return err
	}
	return g.await(ctx, want, func(now Guest) (bool, error) { return now.Status == want, nil })
}

// run starts a task where the guest is, and waits for it.
func (g Guest) run(ctx context.Context, method, route string, params any, pathValues ...any) error {
	upid, err := guestCall[UPID](ctx, g, method, route, params, pathValues...)
	if err == nil {
		_, err = g.client.Wait(ctx, upid)
	}
	return err
}

// findAndRun is run for a guest that has not just been refreshed.
func (g Guest) findAndRun(ctx context.Context, method, route string, params any, pathValues ...any) error {
	g, err := g.Refresh(ctx)
	if err != nil {
		return err
	}
	return g.run(ctx, method, route, params, pathValues...)
}

// await watches the guest after its task. Under HA that task has only filed a request.
func (g Guest) await(ctx context.Context, what string, reached func(Guest) (bool, error)) error {
	patience, since := ownPatience, time.Now()
	if g.HAState != "" {
		patience = haPatience
	}
	return poll(ctx, func() (done bool, err error) {
		var unread error // a guest that moves is on neither node for a moment
		if g, unread = g.Refresh(ctx); unread == nil {
			done, err = reached(g)
		}
		switch {
		case done || err != nil:
		case g.HAState == "error":
			err = fmt.Errorf("the HA manager gave up on guest %s, which is %s on %s: its newest task has the cause", g, g.Status, g.Node)
		case g.moving() && unread == nil:
			since = time.Now()
		case time.Since(since) > patience:
			err = fmt.Errorf("guest %s is not %s after %s: %w", g, what, patience, errors.Join(ErrOutcomeUnknown, unread))
		}
		return done, err
	})
}

func (g Guest) moving() bool {
	return g.Lock == "migrate" || g.HAState == "migrate" || g.HAState == "relocate"
}

// Migrate moves the guest to a node, with its local disks. A running VM stays
// up, and a running container is restarted.
func (g Guest) Migrate(ctx context.Context, node string) error {
	g, err := g.Refresh(ctx)
	if err != nil || g.Node == node {
		return err
	}
	running := new(g.Status != "stopped")
	var params any = QemuMigratePostParams{Target: node, Online: running, WithLocalDisks: running}
	if g.Type == "lxc" {
		params = LXCMigratePostParams{Target: node, Restart: running}
	}
	if err := g.run(ctx, "POST", "/migrate", params); err != nil {
		return err
	}
	began := false
	return g.await(ctx, "on "+node, func(now Guest) (bool, error) {
		if began = began || now.moving(); began && !now.moving() && now.Node != node {
			return false, fmt.Errorf("the HA manager could not move guest %s, which is still on %s: its newest task has the cause", g, now.Node)
		}
		return now.Node == node && !now.moving() && (now.Status != "stopped") == *running, nil
	})
}

// Snapshots lists the guest's snapshots, the oldest first.
func (g Guest) Snapshots(ctx context.Context) ([]Snapshot, error) {
	snapshots, err := guestRead[[]Snapshot](ctx, &g, "/snapshot")
	slices.SortFunc(snapshots, func(a, b Snapshot) int {
		return cmp.Or(cmp.Compare(valueOf(a.SnapTime), valueOf(b.SnapTime)), cmp.Compare(a.Name, b.Name))
	})
	return slices.DeleteFunc(snapshots, func(s Snapshot) bool { return s.Name == "current" }), err // that is the present state
}

// Snapshot takes a snapshot of the guest's disks.
func (g Guest) Snapshot(ctx context.Context, name string) error {
	return g.findAndRun(ctx, "POST", "/snapshot", LXCSnapshotPostParams{Snapname: name}) // a VM takes the same
}

// Rollback returns the guest to a snapshot, and loses all that came after. The
// guest ends up stopped, unless the snapshot holds its RAM or HA starts it again.
func (g Guest) Rollback(ctx context.Context, name string) error {
	return g.findAndRun(ctx, "POST", "/snapshot/{snapname}/rollback", nil, name)
}

// DeleteSnapshot removes a snapshot.
func (g Guest) DeleteSnapshot(ctx context.Context, name string) error {
	return g.findAndRun(ctx, "DELETE", "/snapshot/{snapname}", nil, name)
}

// CloneOptions change how [Guest.Clone] copies. What is left empty is as in the original.
type CloneOptions struct {
	VMID    int64  `json:"newid"` // the next free one by default
	Node    string `json:"target,omitempty"`
	Storage string `json:"storage,omitempty"` // implies Full
	Pool    string `json:"pool,omitempty"`    // none by default
	Full    bool   `json:"full,omitempty"`    // copy a template's disks, and do not link to them
}

// Clone copies the guest, and returns the copy, which is stopped.
func (g Guest) Clone(ctx context.Context, name string, options ...CloneOptions) (Guest, error) {
	g, err := g.Refresh(ctx)
	if err != nil {
		return Guest{}, err
	}
	o := cmp.Or(options...)
	o.Full = o.Full || o.Storage != ""
	req, err := newRequest("POST", "/nodes/{node}/{type}/{vmid}/clone", o, g.Node, g.Type, g.VMID)
	if err != nil {
		return Guest{}, err
	}
	req.Params.Set(map[string]string{"qemu": "name", "lxc": "hostname"}[g.Type], name)
	for tries, vmid := 1, o.VMID; ; tries++ {
		if o.VMID == 0 {
			if vmid, err = g.client.ClusterNextIDGet(ctx); err != nil {
				return Guest{}, err
			}
		}
		req.Params.Set("newid", fmt.Sprint(vmid))
		var upid UPID
		// A free VMID is not reserved, so another caller may take it first.
		if err = ask(ctx, g.client, req, &upid); o.VMID == 0 && errors.Is(err, ErrExists) && tries < 10 {
			continue
		}
		if err == nil {
			_, err = g.client.Wait(ctx, upid)
		}
		if err != nil {
			return Guest{}, err
		}
		clone := g.client.GuestAt(cmp.Or(o.Node, g.Node), g.Type, vmid)
		clone.Pool = o.Pool
		return clone.Refresh(ctx)
	}
}

// Backup backs the guest up to a storage, and prunes no older backup. The task counts its warnings.
func (g Guest) Backup(ctx context.Context, storage string, opts ...WaitOption) (Task, error) {
	g, err := g.Refresh(ctx)
	if err != nil {
		return Task{}, err
	}
	upid, err := g.client.NodeVzdumpPost(ctx, g.Node, NodeVzdumpPostParams{VMID: new(fmt.Sprint(g.VMID)), Storage: &storage, Remove: new(false)})
	if err != nil {
		return Task{}, err
	}
	return g.client.Wait(ctx, upid, opts...)
}
