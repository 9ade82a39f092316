package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
	"github.com/tidwall/gjson"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// Approved is a plan that may run. Only the gate makes one, and the runner takes nothing else.
type Approved struct {
	*review
	Approval store.Approval
	// By a step's ID, whether an earlier one addresses its target, and whether that does more than switch its power.
	touched, edited []bool
}

func (r *review) approved(approval store.Approval) *Approved {
	a := &Approved{review: r, Approval: approval}
	touched, edited := map[string]bool{}, map[string]bool{}
	for _, s := range r.Steps {
		target := cmp.Or(s.Guest, s.Object)
		a.touched, a.edited = append(a.touched, touched[target]), append(a.edited, edited[target])
		if target != "" {
			touched[target], edited[target] = true, edited[target] || !strings.HasPrefix(s.Route, "POST guest/status/")
		}
	}
	r.facts = nil // they are old from here on
	return a
}

// Unasked reports whether the plan needed nobody's approval.
func (a *Approved) Unasked() bool { return !a.needsApproval() }

// BeforeStep refuses a step whose target is no longer the one approved, or that
// the policy now refuses. It returns the request with the digest that makes
// Proxmox refuse it if its target changes even now.
func (a *Approved) BeforeStep(ctx context.Context, s *cluster.Step) (proxmoxapi.Request, error) {
	planned, facts := s.AsRequest(), a.cluster.View.Facts()
	request := proxmoxapi.Request{Method: planned.Method, Path: planned.Path, Params: planned.Params, Arrays: planned.Arrays}
	_, onGuest := a.routedGuest(s)
	guest, exists := s.ExistingGuest()
	if s.ID > 0 && s.Sends() && (exists || !onGuest) { // the first step has just been checked, and a new guest is the plan's own
		if err := a.checkTarget(ctx, facts, s); err != nil {
			return request, err
		}
		verdict, err := a.cluster.Judge(ctx, a.Plan.Origin, s, oneGuest{facts, guest, a.cluster.Policy})
		if err != nil {
			return request, err
		}
		if !a.touched[s.ID] && verdict.Level > s.Level || verdict.NeedsApproval() && a.Approval.How == store.TrustedGuest {
			return request, risen(s, verdict)
		}
	}

	t, renew, path := s.ObjectTarget, s.ID > 0, request.Path // many objects share one file, and so one digest
	if s.OnGuestConfig() {                                   // by the step's own path, since an earlier step may have moved the guest
		t, renew, path = s.GuestTarget, a.touched[s.ID], path[:strings.LastIndex(path, "/")]+"/config"
	}
	_, takesDigest := s.Decoded.Operation.Params.Property("digest")
	digest := gjson.GetBytes(lo.FromPtr(t).Data, "digest").String()
	if !takesDigest || digest == "" || request.Params.Has("digest") {
		return request, nil
	}
	if renew {
		now, err := facts.Read(ctx, path, nil)
		if err != nil {
			return request, err
		}
		digest = gjson.GetBytes(now.Data, "digest").String()
	}
	request.Params = lo.Assign(request.Params, url.Values{"digest": {digest}})
	return request, nil
}

func (a *Approved) checkTarget(ctx context.Context, facts *reader.Facts, s *cluster.Step) error {
	t := cmp.Or(s.GuestTarget, s.ObjectTarget)
	switch {
	case t == nil || t.Absent || a.edited[s.ID]:
		return nil
	case s.Level == safety.Destructive && t.Guest != nil && !a.touched[s.ID]:
		return recheckTarget(ctx, facts, t, exactly)
	case s.Level == safety.Destructive && !t.Staged:
		return recheckTarget(ctx, facts, t, sameValues)
	case t.Guest != nil:
		return recheckTarget(ctx, facts, t, sameGuest)
	}
	return nil
}

// oneGuest is facts that tell of a step's guest without listing the whole cluster.
type oneGuest struct {
	*reader.Facts
	guest  reader.Guest
	policy safety.Policy
}

func (f oneGuest) Guest(ctx context.Context, vmid int64) (safety.Guest, bool, error) {
	if vmid != f.guest.VMID {
		return f.Facts.Guest(ctx, vmid)
	}
	config, err := f.Config(ctx, f.guest)
	if err != nil || config.GuestName() == "" {
		return f.Facts.Guest(ctx, vmid)
	}
	pool, err := f.pool(ctx)
	guest := safety.NewGuest(vmid, config.GuestName(), f.guest.Node, pool, config["tags"])
	guest.Type = string(f.guest.Kind)
	return guest, true, err
}

// pool returns the guest's pool if the policy names that.
func (f oneGuest) pool(ctx context.Context) (string, error) {
	terms := lo.FlatMap(slices.Concat(f.policy.Protect, f.policy.Trust), func(s safety.Selector, _ int) []safety.Term {
		return lo.Filter(s.Terms(), func(t safety.Term, _ int) bool { return t.Kind == "pool" })
	})
	if len(terms) == 0 {
		return "", nil
	}
	pools, err := f.View.API.PoolsGet(ctx)
	for _, pool := range pools {
		if !slices.ContainsFunc(terms, func(t safety.Term) bool { return t.Match(safety.Guest{Pool: pool.PoolID}) == safety.Yes }) {
			continue
		}
		reply, err := f.Read(ctx, "/pools", url.Values{"poolid": {pool.PoolID}})
		if err != nil || gjson.GetBytes(reply.Data, fmt.Sprintf("0.members.#(vmid==%d)", f.guest.VMID)).Exists() {
			return pool.PoolID, err
		}
	}
	return "", err
}

// AfterStep reads what a finished step left, so that an undo can tell whether
// anything changed since. Without it the step is done all the same.
func (a *Approved) AfterStep(ctx context.Context, s *cluster.Step) json.RawMessage {
	g, onGuest := a.routedGuest(s)
	_, existed := s.ExistingGuest()
	var path string
	switch {
	case s.Request == nil:
		return nil
	case s.Request.Method == http.MethodPut && lo.FromPtr(s.ObjectTarget).Data != nil:
		path = s.Object
	case s.Is("POST guest/clone"):
		g.VMID, _ = strconv.ParseInt(s.Param("newid"), 10, 64) // Proxmox took it
		g.Node = cmp.Or(s.Param("target"), g.Node)
	case !existed && s.Is("POST guest/migrate"):
		g.Node = s.Param("target")
	case !onGuest || existed && !s.OnGuestConfig():
		return nil
	}
	now, _ := look(ctx, a.cluster.View.Facts(), plan.Target{Path: cmp.Or(path, g.Path()+"/config")})
	return now.Data
}
