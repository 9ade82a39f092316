package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// A Step is a plan's step as Proxmox will decode it, with the policy's verdict and its targets.
type Step struct {
	*plan.Step
	Decoded safety.Request
	Verdict safety.Verdict
	Route   string // as [safety.Request.GeneralRoute] writes it; empty for a check or a wait

	GuestTarget, ObjectTarget *plan.Target
}

// Decode routes a step. A command gets the route of its node or container.
func (c *Cluster) Decode(step *plan.Step) (s *Step, err error) {
	s = &Step{Step: step, Decoded: safety.Request{Operation: &spec.Operation{}}, Verdict: safety.Verdict{Rating: safety.Rating{Level: safety.Low}}}
	switch r := step.AsRequest(); {
	case step.Request != nil:
		if s.Decoded, err = safety.Decode(c.Catalog.Current(), r.Method, r.Path, r.Params); err != nil {
			return nil, err
		}
	case step.Command != nil:
		s.Decoded = safety.Request{Operation: &spec.Operation{Method: r.Method, Path: "/nodes/{node}"}, Params: r.Params}
		r.Params.Set("node", cmp.Or(step.Command.Node, "localhost"))
		if vmid := step.Command.Container; vmid != 0 {
			s.Decoded.Operation.Path += "/lxc/{vmid}"
			r.Params.Set("vmid", strconv.FormatInt(vmid, 10))
		}
	default:
		return s, nil
	}
	s.Route = s.Decoded.GeneralRoute()
	return s, nil
}

// Judge holds a step to the policy, and then to the tier of the plan's caller.
func (c *Cluster) Judge(ctx context.Context, origin plan.Origin, s *Step, facts safety.Facts) (verdict safety.Verdict, err error) {
	policy := c.Policy
	if origin.AnyCategory {
		policy.Categories = nil
	}
	switch {
	case s.Command != nil:
		verdict, err = c.judgeCommand(ctx, policy, s.Step, facts)
	case s.Request != nil:
		verdict, err = policy.Judge(ctx, s.Decoded, facts)
		for _, other := range c.Others { // it may manage any of them, under a name of its own
			if policy.Protect = other.Policy.Protect; c.View.Product == spec.PDM && err == nil {
				_, err = policy.Judge(ctx, s.Decoded, facts)
			}
		}
	default:
		return s.Verdict, nil
	}
	if r, caller := s.AsRequest(), origin.Caller; err == nil && verdict.Tier > caller.Tier {
		err = fmt.Errorf("%w: %s %s needs the tier %s, and the token %q has %s", safety.ErrRefused, r.Method, r.Path, verdict.Tier, caller.Name, caller.Tier)
	}
	if err == nil && s.Far != nil {
		err = c.judgeFar(ctx, origin, s.Far)
	}
	if err != nil {
		err = plan.Masked(err, s.Decoded.Secrets())
	}
	return verdict, err
}

// Other returns another cluster of the server by its name, or nil.
func (c *Cluster) Other(alias string) *Cluster {
	return lo.FindOrElse(c.Others, nil, func(other *Cluster) bool { return other.Alias == alias })
}

func (c *Cluster) judgeFar(ctx context.Context, origin plan.Origin, far *plan.Far) error {
	other := c.Other(far.Cluster)
	if other == nil {
		return fmt.Errorf("%w: this server does not have the cluster %s", safety.ErrRefused, far.Cluster)
	}
	like, err := other.Decode(&plan.Step{Request: &far.Like})
	if err == nil {
		_, err = other.Judge(ctx, origin, like, other.View.Facts())
	}
	if err = cmp.Or(err, other.CheckFreeze(safety.High)); err != nil {
		return fmt.Errorf("in %s: %w", far.Cluster, err)
	}
	return nil
}

func (c *Cluster) judgeCommand(ctx context.Context, policy safety.Policy, s *plan.Step, facts safety.Facts) (safety.Verdict, error) {
	command := s.Command
	verdict := safety.Verdict{
		Rating:  safety.Rating{Level: cmp.Or(command.Level, safety.High), Tier: cmp.Or(command.Tier, safety.Full), Category: cmp.Or(command.Category, "remote")},
		Reasons: lo.Compact([]string{command.Reason}), Losses: lo.Compact([]string{command.Loses}),
	}
	if verdict.Tier > policy.Tier {
		return verdict, fmt.Errorf("%w: this command needs the tier %s, and this cluster has %s (PVE_ACCESS_TIER, or setup --tier)", safety.ErrRefused, verdict.Tier, policy.Tier)
	}
	if err := policy.CheckCategory("a command over SSH", verdict.Category); err != nil {
		return verdict, err
	}
	if verdict.Level > safety.Low {
		like := lo.FromPtrOr(command.Like, plan.Request{Method: http.MethodPost, Path: s.AsRequest().Path + "/termproxy"})
		decoded, err := safety.Decode(c.View.Catalog(), like.Method, like.Path, like.Params)
		if err != nil {
			return verdict, err
		}
		policy.Tier, policy.Categories = safety.Full, nil // the command's own have been checked
		likeVerdict, err := policy.Judge(ctx, decoded, facts)
		if verdict.Trusted = likeVerdict.Trusted && !command.NodeWide; err != nil {
			return verdict, err
		}
	}
	if !c.HasShell() { // so that nobody is asked about what cannot run
		return verdict, fmt.Errorf("%w, or has no way to log in: set PROXMOX_SSH_KEY_FILE or PROXMOX_SSH_PASSWORD, or run `proxmox-mcp setup --ssh`", sshexec.ErrDisabled)
	}
	return verdict, nil
}

// Is reports whether the step has one of the routes.
func (s *Step) Is(routes ...string) bool { return slices.Contains(routes, s.Route) }

// Param returns a parameter's first value, or that of the path.
func (s *Step) Param(name string) string { return s.Decoded.Params.Get(name) }

// On reports whether a switch is given and not off.
func (s *Step) On(name string) bool {
	return !slices.Contains([]string{"", "0", "off", "no", "false"}, strings.ToLower(s.Param(name)))
}

// OnGuestConfig reports whether the step's digest is that of its guest's config.
func (s *Step) OnGuestConfig() bool {
	return s.Is("PUT guest/config", "POST guest/config", "PUT guest/resize", "POST guest/move_disk", "POST guest/move_volume")
}

// ExistingGuest returns the step's guest, unless the plan makes it.
func (s *Step) ExistingGuest() (reader.Guest, bool) {
	if s.GuestTarget == nil || s.GuestTarget.Absent {
		return reader.Guest{}, false
	}
	return reader.GuestOf(s.GuestTarget.Guest), true
}

// Private reports whether the person sees more of the step than may be stored.
func (s *Step) Private() bool {
	return s.Types() || !lo.FromPtr(s.Command).Fixed && !maps.EqualFunc(s.Decoded.ShownParams(), s.Decoded.StoredParams(), slices.Equal)
}
