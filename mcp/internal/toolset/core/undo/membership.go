package undo

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// idParams name what a POST adds to one of the cluster's lists.
var idParams = map[string]string{"/cluster/ha/resources": "sid", "/cluster/ha/rules": "rule", "/cluster/replication": "id", "/cluster/backup": "id"}

// addMembership takes a step that changes what a guest belongs to: a pool, HA, or a job.
func (e *effects) addMembership(req safety.Request, step store.Step) bool {
	switch id := step.Params.Get(idParams[step.Path]); {
	case step.Method == http.MethodPost && id != "":
		e.made = append(e.made, &object{path: step.Path + "/" + url.PathEscape(id), sent: step.Params})
	case req.Route() == "PUT /pools" && step.Guest != nil:
		e.trailOf(*step.Guest).pool = new(lo.Ternary(step.Params.Get("delete") == "1", "", step.Params.Get("poolid")))
		if len(lo.OmitByKeys(step.Params, []string{"poolid", "vms", "delete", "allow-move"})) > 0 {
			e.addLasting(step)
		}
	case req.Route() == "DELETE /cluster/ha/resources/{sid}" && step.Guest != nil && reader.ValuesOf(step.Before)["sid"] != "":
		e.trailOf(*step.Guest).unmanaged = reader.ValuesOf(step.Before)
	default:
		return false
	}
	return true
}

// remove deletes what a POST made, unless it is no longer as it was sent.
func (u *undo) remove(ctx context.Context, p *plan.Builder, o *object) error {
	name := unescaped(o.path)
	reply, err := u.view.API.Do(ctx, proxmoxapi.Request{Method: http.MethodGet, Path: o.path})
	if err != nil {
		return fmt.Errorf("%s is gone or cannot be read: %w", name, err)
	}
	now, sent := reader.ValuesOf(reply.Data), reader.Values{}
	for _, key := range []string{"resources", "affinity", "nodes", "vmid", "pool", "storage", "schedule", "group"} {
		sent[key] = cmp.Or(o.sent.Get(key), lo.Ternary(key == "schedule", now[key], "")) // Proxmox fills that in
	}
	if err := changedSince(name, sent, lo.PickByKeys(now, lo.Keys(sent))); err != nil {
		return err
	}
	removal := &edit{"remove " + name, proxmoxapi.Request{Method: http.MethodDelete, Path: o.path}}
	if err := p.Refusal(ctx, func(scratch *plan.Builder) error { return removal.send(ctx, scratch) }); err != nil {
		return err
	}
	return removal.send(ctx, p)
}

func (u *undo) restoreMembership(ctx context.Context, p *plan.Builder, t *trail, g ops.Guest) error {
	if t.pool != nil {
		if g.Pool != *t.pool {
			return fmt.Errorf("%s has changed since (its pool is %s, not %s)", t, shown(g.Pool), shown(*t.pool))
		}
		if err := ops.SetPool(ctx, u.view, p, g, cmp.Or(t.was.Pool, "none")); err != nil {
			return err
		}
	}
	if t.unmanaged == nil {
		return nil
	}
	if g.Now.HA {
		return fmt.Errorf("%s has changed since (it is under HA again)", t)
	}
	settings := url.Values{}
	for key, value := range lo.OmitByKeys(t.unmanaged, []string{"sid", "type", "digest", "state"}) {
		settings.Set(key, value)
	}
	state := t.unmanaged["state"]
	if state != "ignored" && state != "disabled" || state == "disabled" && g.Runs() { // HA is not to start or stop it
		state = lo.Ternary(g.Runs(), "started", "stopped")
	}
	p.Note("HA rules that named %s are not restored.", t)
	return p.Step("put %s under HA again", t).ClusterHAResourcesPost(ctx, proxmoxapi.ClusterHAResourcesPostParams{SID: t.unmanaged["sid"], State: &state, Extra: settings})
}

// removeSnapshot deletes the one that the change took, and no later one of that name.
func (u *undo) removeSnapshot(ctx context.Context, p *plan.Builder, t *trail, g ops.Guest) error {
	if t.snapshot == nil {
		return nil
	}
	name := t.snapshot.Params.Get("snapname")
	snapshots, err := u.view.Snapshots(ctx, g.Guest)
	if err != nil {
		return err
	}
	task, _ := proxmoxapi.ParseUPID(t.snapshot.Task) // by the cluster's clock
	latest := task.StartTime.Add(u.change.Ended.Sub(u.change.Started) + time.Second)
	if !slices.ContainsFunc(snapshots, func(s reader.Snapshot) bool { return s.Name == name && !s.Time.After(latest) }) {
		return fmt.Errorf("%s has changed since (its snapshot %s is gone, or was taken anew)", t, name)
	}
	return ops.DeleteSnapshot(ctx, u.view, p, g, name, false)
}
