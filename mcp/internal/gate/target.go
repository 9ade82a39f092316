package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/gate/prompt"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// pin finds each step's targets from its route, so that no tool can forget one, and reads them.
func (r *review) pin(ctx context.Context) error {
	guests, objects := map[int64]*plan.Target{}, map[string]*plan.Target{} // nil for a guest that an earlier step clones
	mustExist := map[*plan.Target]bool{}
	for _, s := range r.Steps {
		if g, ok := r.guestOf(ctx, s); ok {
			if _, known := guests[g.VMID]; !known {
				t := &plan.Target{Path: g.Path() + "/config", Guest: &plan.Guest{VMID: g.VMID, Kind: string(g.Kind), Node: g.Node}}
				guests[g.VMID], r.Plan.Targets = t, append(r.Plan.Targets, t)
				mustExist[t] = !s.Is("POST guests", "POST guest/mtunnel") // a tunnel makes the guest that it is to receive
			}
			if s.GuestTarget = guests[g.VMID]; s.GuestTarget != nil {
				s.Guest = s.GuestTarget.Path
				s.GuestTarget.Guest.Pool = cmp.Or(s.GuestTarget.Guest.Pool, g.Pool)
			}
		}
		if clone, err := strconv.ParseInt(s.Param("newid"), 10, 64); err == nil && guests[clone] == nil {
			guests[clone] = nil
		}
		if t := r.objectOf(s); t != nil {
			if objects[t.Path] == nil {
				objects[t.Path], r.Plan.Targets = t, append(r.Plan.Targets, t)
			}
			s.ObjectTarget, s.Object = objects[t.Path], t.Path
		}
	}
	for i, now := range reader.Each(ctx, r.Plan.Targets, func(ctx context.Context, t *plan.Target) (plan.Target, error) { return look(ctx, r.facts, *t) }) {
		t := r.Plan.Targets[i]
		// Other errors pass: a token may have write access without read access.
		if *t = now.Value; reader.IsTemporary(now.Err) {
			return fmt.Errorf("%s could not be read, so nothing was changed: %w", prompt.Name(t), now.Err)
		}
		if t.Absent && mustExist[t] {
			return r.cluster.View.Missing(ctx, reader.GuestOf(t.Guest))
		}
	}
	return nil
}

func (r *review) routedGuest(s *cluster.Step) (reader.Guest, bool) {
	kind, vmid, ok := s.Decoded.Guest()
	return reader.GuestAt(reader.Kind(kind), s.Param("node"), vmid), ok && r.cluster.View.Product == spec.PVE
}

// guestOf returns the guest that a step addresses: by its route, as an HA resource, by its replication job, or as the one new member of a pool.
func (r *review) guestOf(ctx context.Context, s *cluster.Step) (reader.Guest, bool) {
	id := s.Param("sid")
	if id = id[strings.Index(id, ":")+1:]; s.Is("PUT /pools") {
		id = s.Param("vms")
	} else if s.Is("POST /cluster/replication", "DELETE /cluster/replication/{id}") {
		id, _, _ = strings.Cut(s.Param("id"), "-")
	}
	vmid, err := strconv.ParseInt(id, 10, 64)
	if err != nil || r.cluster.View.Product != spec.PVE {
		return r.routedGuest(s)
	}
	g, listed := r.facts.Listed(ctx, vmid)
	return g, listed && g.Status != reader.Unknown
}

// objectOf returns what the step overwrites or removes, where Proxmox shows that.
func (r *review) objectOf(s *cluster.Step) *plan.Target {
	switch {
	case s.Request == nil || s.OnGuestConfig():
		return nil
	case s.Is("PUT /nodes/{node}/network", "DELETE /nodes/{node}/network"):
		return &plan.Target{Path: s.Request.Path, Staged: true}
	case s.Is("PUT /cluster/sdn", "POST /cluster/sdn/rollback"):
		return &plan.Target{Path: sdnPath, Staged: true}
	}
	_, takesDigest := s.Decoded.Operation.Params.Property("digest")
	read, pathValues, ok := r.cluster.Catalog.Current().Match(http.MethodGet, s.Request.Path)
	if s.Request.Method != http.MethodPut && s.Request.Method != http.MethodDelete && !takesDigest ||
		!ok || read.Result == nil || read.Result.Type == "array" || safety.RateOperation(read).Level != safety.Low {
		return nil
	}
	for name, param := range read.Params.Properties {
		if _, inPath := pathValues[name]; !inPath && !param.Optional {
			return nil
		}
	}
	return &plan.Target{Path: s.Request.Path}
}

// look returns a target as it is now, and why it could not be read, if so.
func look(ctx context.Context, facts *reader.Facts, t plan.Target) (plan.Target, error) {
	var err error
	if t.State = (plan.State{}); t.Staged {
		t.Edits, err = stagedEdits(ctx, facts, t.Path)
	} else {
		var reply proxmoxapi.Response
		reply, err = facts.Read(ctx, t.Path, nil)
		t.Data = withoutFreeForm(reply.Data)
	}
	if t.Guest != nil && err == nil {
		var status reader.Status
		status, err = facts.View.Status(ctx, reader.GuestOf(t.Guest))
		config := reader.ValuesOf(t.Data)
		t.Guest = &plan.Guest{VMID: t.Guest.VMID, Kind: t.Guest.Kind, Node: t.Guest.Node, Name: config.GuestName(), Pool: t.Guest.Pool, Status: status.State, Identity: config.Identity()}
	}
	switch {
	case errors.Is(err, proxmoxapi.ErrNotFound):
		t.State, err = plan.State{Absent: true}, nil
	case err != nil:
		t.State = plan.State{Unread: err.Error()}
	}
	return t, err
}

// A likeness is how much of a target must be as it was.
type likeness int

const (
	sameGuest  likeness = iota // not another one with its VMID
	sameValues                 // its config or settings too
	exactly                    // its digest and power state too
)

func recheckTarget(ctx context.Context, facts *reader.Facts, was *plan.Target, need likeness) error {
	if was.Unread != "" {
		return nil
	}
	wanted := *was
	if need < exactly {
		wanted.Guest = nil // spares the read of its state
	}
	now, err := look(ctx, facts, wanted)
	before, after := reader.ValuesOf(was.Data), reader.ValuesOf(now.Data)
	var what string
	switch changed := before.Differences(after); {
	case err != nil:
		return fmt.Errorf("%s could not be checked again: %w", prompt.Name(was), err)
	case now.Absent && !was.Absent:
		what = "it is gone, or on another node"
	case !now.Absent && was.Absent:
		what = "it exists now"
	case now.Guest != nil && now.Guest.Status != was.Guest.Status:
		what = "it is " + now.Guest.Status + " now"
	case now.Edits != was.Edits:
		what = "other edits are pending now"
	case need >= sameValues && len(changed) > 0:
		what = "it differs in " + text.Some(changed, 8)
	case before.Identity() != after.Identity():
		what = "another guest has its VMID now"
	case need == exactly && before["digest"] != after["digest"]:
		what = "it differs in digest"
	default:
		return nil
	}
	return fmt.Errorf("%s %w: %s", prompt.Name(was), plan.ErrStale, what)
}
