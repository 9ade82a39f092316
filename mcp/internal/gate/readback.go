package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/gate/prompt"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// ReadBack looks at the target of a request that failed or lost its answer.
// Proxmox writes every key before it tries a hot-plug, so even a 400 may have
// changed a guest. It reports whether a write that failed took effect in part.
func (a *Approved) ReadBack(ctx context.Context, s *cluster.Step, failure error) (remarks []string, partial bool) {
	unknown := errors.Is(failure, proxmoxapi.ErrOutcomeUnknown)
	t := lo.Ternary(s.OnGuestConfig(), s.GuestTarget, cmp.Or(s.ObjectTarget, s.GuestTarget))
	overwrites := s.OnGuestConfig() || s.Request.Method == http.MethodPut && lo.FromPtr(s.ObjectTarget).Data != nil
	if t == nil || t.Staged || t.Unread != "" || !unknown && !overwrites ||
		errors.Is(failure, proxmoxapi.ErrStaleDigest) || errors.Is(failure, proxmoxapi.ErrNodeUnreachable) {
		return nil, false
	}
	now, err := look(ctx, a.cluster.View.Facts(), *t)
	say := func(format string, args ...any) { remarks = append(remarks, fmt.Sprintf(format, args...)) }
	switch name := prompt.Name(&now); {
	case err != nil:
	case now.Absent:
		say("Read back: %s is not there at present.", name)
	case !overwrites && now.Guest != nil:
		say("Read back: %s is %s on %s at present.", name, now.Guest.Status, now.Guest.Node)
	case !overwrites:
		say("Read back: %s is there at present.", name)
	default:
		inForce, waiting := a.written(ctx, s, t, now)
		if len(inForce) > 0 {
			say("This took effect on %s all the same: %s.", name, strings.Join(inForce, "; "))
		}
		if len(waiting) > 0 {
			say("This was written to %s, and is pending until its next start: %s.", name, strings.Join(waiting, "; "))
		}
		if partial = len(remarks) > 0 && !unknown; partial {
			say("change_undo reverses what was written.")
		} else if len(remarks) == 0 && unknown {
			say("Read back: %s shows none of the new values at present.", name)
		}
	}
	return remarks, partial
}

// written words each value that a step names and that has changed.
func (a *Approved) written(ctx context.Context, s *cluster.Step, was *plan.Target, now plan.Target) (inForce, waiting []string) {
	var pending []proxmoxapi.PendingChange
	if s.OnGuestConfig() {
		pending, _ = a.cluster.View.Pending(ctx, reader.GuestOf(now.Guest)) // who may read the config may read this
	}
	named := slices.Concat(lo.Keys(s.Request.Params), reader.ListItems(s.Param("delete")+","+s.Param("disk")+","+s.Param("volume")))
	before, after := reader.ValuesOf(was.Data), reader.ValuesOf(now.Data)
	for _, key := range lo.Intersect(named, before.Differences(after)) {
		change := prompt.Change(key, text.Shorten(before[key], 200), text.Shorten(after[key], 200))
		if slices.ContainsFunc(pending, func(c proxmoxapi.PendingChange) bool { return c.Key == key }) {
			waiting = append(waiting, change)
		} else {
			inForce = append(inForce, change)
		}
	}
	slices.Sort(inForce)
	slices.Sort(waiting)
	return inForce, waiting
}
