package safety

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// An assessment is one request on its way to a verdict.
type assessment struct {
	policy  Policy
	req     Request
	cluster *cluster

	route  string // as anyKind writes it
	params settings
	node   string
	kind   string // "qemu" or "lxc", on the routes of a guest
	vmid   int64

	reviewed bool    // the registry has its operation
	backup   *backup // set for a backup, and for a job that will run
	verdict  Verdict
	// beyondGuest is set once the request is known to reach the host or another
	// guest, which trust in its own guest does not cover.
	beyondGuest bool
}

func newAssessment(ctx context.Context, policy Policy, req Request, facts Facts) *assessment {
	a := &assessment{
		policy:  policy,
		req:     req,
		cluster: &cluster{ctx: ctx, facts: facts, poolsSeen: map[string]bool{}},
		params:  settings(req.Params),
		node:    req.Params.Get("node"),
		vmid:    parseVMID(req.Params.Get("vmid")),
	}
	a.route, a.kind = anyKind(req.Route())

	r, reviewed := rowFor(req.Operation, a.params)
	a.verdict.Rating, a.reviewed, a.beyondGuest = r.Rating, reviewed, !reviewed
	if r.phrase != "" {
		a.note(r.Level, r.phrase)
	}
	if !reviewed && r.Level == Low && namesAddressOrFile(a.params) {
		a.raise(High, unreviewedRead)
	}
	return a
}

// anyKind writes the routes of VMs and containers alike, so that one rule
// serves both: "POST guests" creates a guest, and "POST guest/clone" clones one.
func anyKind(route string) (general, kind string) {
	method, path, _ := strings.Cut(route, " ")
	for _, kind := range []string{"qemu", "lxc"} {
		index := "/nodes/{node}/" + kind
		if path == index {
			return method + " guests", kind
		}
		if action, ok := strings.CutPrefix(path, index+"/{vmid}"); ok {
			return method + " guest" + action, kind
		}
	}
	return route, ""
}

func namesAddressOrFile(params settings) bool {
	for name := range params {
		if value := params.text(name); reachesOut().MatchString(name) || strings.HasPrefix(value, "/") || strings.Contains(value, "://") {
			return true
		}
	}
	return false
}

func (a *assessment) is(routes ...string) bool { return slices.Contains(routes, a.route) }

// note lifts the level and leaves the tier. The phrase is a loss for
// Destructive, and else a reason.
func (a *assessment) note(level Level, phrase string) {
	a.verdict.Level = max(a.verdict.Level, level)
	phrases := &a.verdict.Reasons
	if level == Destructive {
		phrases = &a.verdict.Losses
	}
	if !slices.Contains(*phrases, phrase) {
		*phrases = append(*phrases, phrase)
	}
}

// raise lifts the level, and the tier with it.
func (a *assessment) raise(level Level, format string, args ...any) {
	a.verdict.Tier = Full
	a.note(level, fmt.Sprintf(format, args...))
}

// raiseBeyondGuest is for what reaches the host or another guest.
func (a *assessment) raiseBeyondGuest(format string, args ...any) {
	a.beyondGuest = true
	a.raise(High, format, args...)
}

func (a *assessment) checkTier() error {
	if a.verdict.Tier <= a.policy.Tier {
		return nil
	}
	cause := ""
	if a.verdict.Tier > RateOperation(a.req.Operation).Tier {
		causes := slices.Clone(a.verdict.Reasons)
		for _, loss := range a.verdict.Losses {
			causes = append(causes, "it loses "+loss)
		}
		cause = ": " + strings.Join(causes, "; ")
	}
	return refuse("%s needs the tier %s, and this cluster has %s (PVE_ACCESS_TIER, or setup --tier)%s", a.req.Route(), a.verdict.Tier, a.policy.Tier, cause)
}
