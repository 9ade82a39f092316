package reader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// A Selection is what a list of selectors names.
type Selection struct {
	Guests   []Guest // in the order of their selectors
	Unjudged []Doubt // those that it may or may not name
	// Hidden says why there may be more, unless every guest was named by itself.
	Hidden string

	idle []safety.Selector           // what names no guest, for certain
	by   map[safety.Selector][]Guest // what each is known to name
}

// A Doubt is a guest of which something could not be found out.
type Doubt struct {
	Guest
	Why string
}

// Doubts words the guests that have the same cause together.
func Doubts(doubts []Doubt) string {
	const most = 6
	causes := lo.Map(lo.PartitionBy(doubts, func(d Doubt) string { return d.Why }), func(alike []Doubt, _ int) string {
		return text.Some(lo.Map(alike, func(d Doubt, _ int) string { return d.Short() }), 12) + " (" + alike[0].Why + ")"
	})
	if len(causes) > most {
		causes = append(causes[:most], fmt.Sprintf("and more, for %d other causes", len(causes)-most))
	}
	return strings.Join(causes, "; ")
}

// Select finds the guests for a change. Every selector must match, and a name
// or an address must match one guest only, so that a slip never widens a change.
func (v *View) Select(ctx context.Context, list string) (Selection, error) {
	asked, err := safety.ParseSelection(list)
	if err != nil {
		return Selection{}, err
	}
	if len(asked.Include) == 0 {
		return Selection{}, errors.New("guests names nothing to take: give names, VMIDs, a pattern such as web-*, tag:x, pool:x or node:x, or * for all")
	}
	r, err := v.Resources(ctx)
	if err != nil {
		return Selection{}, err
	}
	s := (&judge{view: v, fresh: true}).selection(ctx, r, asked)
	if len(s.idle) > 0 {
		return s, v.noMatch(ctx, r, string(s.idle[0]))
	}
	for _, selector := range asked.Include {
		if isPlain(selector, "name", "ip", "mac") && len(s.by[selector]) > 1 {
			return s, ambiguous(string(selector), lo.Ternary(isPlain(selector, "name"), "name", "address"), s.by[selector])
		}
		if isPlain(selector, "name") && len(s.by[selector]) == 0 {
			return s, v.noMatch(ctx, r, string(selector))
		}
	}
	switch {
	case len(s.Guests) > 0:
		return s, nil
	case len(s.Unjudged) > 0:
		return s, fmt.Errorf("%w is known to match %.100q. These could not be judged: %s", ErrNoGuest, list, Doubts(s.Unjudged))
	}
	return s, fmt.Errorf("%w is left of %.100q after its exclusions", ErrNoGuest, list)
}

// Match finds the guests for a question. Exclusions alone are taken from all guests, and so is nothing.
// The list may be that of r, so it is only to be read.
func (v *View) Match(ctx context.Context, r Resources, list string) (Selection, error) {
	asked, err := safety.ParseSelection(list)
	if len(asked.Include)+len(asked.Exclude) == 0 {
		return Selection{Guests: r.Guests, Hidden: v.HiddenGuests(ctx)}, err
	}
	s := (&judge{view: v}).selection(ctx, r, asked)
	slices.SortFunc(s.Guests, func(a, b Guest) int { return cmp.Compare(a.VMID, b.VMID) })
	return s, err
}

// Remarks say what a reader of the answer must know of the selection.
func (s Selection) Remarks(r Resources) (lines []string) {
	for _, selector := range lo.Slice(s.idle, 0, 10) {
		lines = append(lines, fmt.Sprintf("Nothing matches %.100q.%s", selector, r.Suggest(string(selector))))
	}
	if len(s.Unjudged) > 0 {
		lines = append(lines, "Could not be judged, and so left out: "+Doubts(s.Unjudged)+".")
	}
	return lines
}

// isPlain reports whether a selector is one name, VMID or address of the given kinds.
func isPlain(s safety.Selector, kinds ...string) bool {
	terms := s.Terms()
	return len(terms) == 1 && slices.Contains(kinds, terms[0].Kind) && !strings.ContainsAny(terms[0].Value, "*?[/")
}

// A judge tells whether guests have what terms name, and reads only where the cluster's list does not decide.
type judge struct {
	view  *View
	fresh bool // a status is asked of the guest's node, since the list lags
	pools sync.Map
}

func (j *judge) selection(ctx context.Context, r Resources, asked safety.Selection) Selection {
	j.view = j.view.Once()
	s := Selection{by: map[safety.Selector][]Guest{}}
	taken, why := map[int64]safety.Match{}, map[int64]string{}
	var order []Guest
	// verdicts judges the guests for one selector.
	verdicts := func(selector safety.Selector, guests []Guest, visit func(Guest, safety.Match)) (best safety.Match) {
		for _, v := range j.judgeAll(ctx, selector, guests) {
			if best = max(best, v.match); v.match == safety.Maybe {
				why[v.VMID] = v.Why
			}
			visit(v.Guest, v.match)
		}
		return best
	}

	byName := lo.GroupBy(r.Guests, func(g Guest) string { return strings.ToLower(g.Name) })
	byVMID := lo.GroupBy(r.Guests, func(g Guest) string { return strconv.FormatInt(g.VMID, 10) })
	for _, selector := range lo.CoalesceSliceOrEmpty(lo.Uniq(asked.Include), []safety.Selector{"*"}) {
		candidates, value := r.Guests, strings.ToLower(selector.Terms()[0].Value)
		if isPlain(selector, "vmid") {
			candidates = byVMID[strings.TrimLeft(value, "+0")]
		} else if isPlain(selector, "name") && len(byName[value]) > 0 { // one that is found is not looked for among the nameless
			candidates = byName[value]
		}
		if verdicts(selector, candidates, func(g Guest, m safety.Match) {
			if m == safety.Yes {
				s.by[selector] = append(s.by[selector], g)
			}
			if taken[g.VMID] == safety.No {
				order = append(order, g)
			}
			taken[g.VMID] = max(taken[g.VMID], m)
		}) == safety.No && len(asked.Include) > 0 {
			s.idle = append(s.idle, selector)
		}
	}
	for _, selector := range asked.Exclude {
		verdicts(selector, order, func(g Guest, m safety.Match) { taken[g.VMID] = min(taken[g.VMID], safety.Yes-m) })
	}
	// A mistyped exclusion would take in what it was to keep out.
	for _, t := range exclusions(asked) {
		if !slices.ContainsFunc(r.Guests, func(g Guest) bool { return t.Match(g.Guest) == safety.Yes }) && slices.Contains([]string{"vmid", "name", "tag", "pool", "node"}, t.Kind) {
			s.idle = append(s.idle, safety.Selector(strings.TrimPrefix(strings.TrimPrefix(t.Kind+":", "name:"), "vmid:")+t.Value))
		}
	}

	for _, g := range order {
		switch taken[g.VMID] {
		case safety.Yes:
			s.Guests = append(s.Guests, g)
		case safety.Maybe:
			s.Unjudged = append(s.Unjudged, Doubt{g, why[g.VMID]})
		}
	}
	if len(asked.Include) == 0 || slices.ContainsFunc(asked.Include, func(one safety.Selector) bool { return !isPlain(one, "name", "vmid") || len(s.by[one]) == 0 }) {
		s.Hidden = j.view.HiddenGuests(ctx)
	}
	return s
}

// exclusions returns the terms that keep guests out.
func exclusions(asked safety.Selection) (terms []safety.Term) {
	for i, selector := range slices.Concat(asked.Include, asked.Exclude) {
		terms = append(terms, lo.Filter(selector.Terms(), func(t safety.Term, _ int) bool { return t.Not == (i < len(asked.Include)) })...)
	}
	return terms
}

type verdict struct {
	Doubt
	match safety.Match
}

// judgeAll returns the guests that a selector names, or may.
func (j *judge) judgeAll(ctx context.Context, selector safety.Selector, guests []Guest) []verdict {
	listed := lo.Filter(guests, func(g Guest, _ int) bool {
		return selector.Match(func(t safety.Term) safety.Match {
			return lo.Ternary(t.Kind == "pool" && g.Pool == "", safety.Maybe, t.Match(g.Guest))
		}) != safety.No
	})
	return lo.FilterMap(Each(ctx, listed, func(ctx context.Context, g Guest) (v verdict, _ error) {
		v.Guest = g
		v.match = selector.Match(func(t safety.Term) safety.Match {
			has, why := j.has(ctx, g, t)
			if why != "" {
				v.Why = why
				return safety.Maybe
			}
			return safety.MatchIf(has)
		})
		return v, nil
	}), func(a Answer[verdict], _ int) (verdict, bool) { return a.Value, a.Value.match != safety.No })
}

// has reports whether a guest has what a term names, or why that is not known.
func (j *judge) has(ctx context.Context, g Guest, t safety.Term) (has bool, doubt string) {
	switch match := t.Match(g.Guest); {
	case t.Kind == "pool" && g.Pool == "" && !j.seesPool(ctx, t):
		return false, "without Pool.Audit the token sees no pool's members"
	case match != safety.Maybe:
		return match == safety.Yes, ""
	case t.Kind == "status" && (t.Value == "unknown" || t.Value == "template" || g.Template):
		return g.ListedStatus() == t.Value, ""
	case g.Offline:
		return false, g.Node + " is offline"
	case t.Kind == "status":
		return j.hasStatus(ctx, g, t.Value)
	case t.Kind == "name":
		return false, "its name is not known"
	}
	return j.hasAddress(ctx, g, t)
}

func (j *judge) seesPool(ctx context.Context, t safety.Term) bool {
	sees, _ := j.pools.LoadOrStore(t.Value, sync.OnceValue(func() bool {
		held, _ := j.view.Privileges(ctx, lo.Ternary(strings.ContainsAny(t.Value, "*?["), "/pool", "/pool/"+t.Value))
		return held.Has("Pool.Audit")
	}))
	return sees.(func() bool)()
}

func (j *judge) hasStatus(ctx context.Context, g Guest, wanted string) (has bool, doubt string) {
	if j.fresh || g.Status == Unknown {
		now, err := j.view.Status(ctx, g)
		if err != nil {
			return false, "its status is " + Unread(err)
		}
		g.Status = strings.Replace(now.State, Hibernated, Stopped, 1)
	}
	return g.ListedStatus() == wanted, ""
}

func (j *judge) hasAddress(ctx context.Context, g Guest, t safety.Term) (has bool, doubt string) {
	network, isIP := t.Network()
	if !isIP {
		config, err := j.view.Config(ctx, g)
		if err != nil {
			return false, "its config is " + Unread(err)
		}
		return slices.Contains(config.MACs(), t.Value), ""
	}
	addresses, why := j.view.KnownAddresses(ctx, g)
	has = slices.ContainsFunc(addresses, func(a Address) bool { return network.Contains(a.Addr) && (a.Inner == "" || network.IsSingleIP()) })
	return has, lo.Ternary(has, "", why)
}

// ListedStatus is one of running, stopped, paused, template and unknown.
func (g Guest) ListedStatus() string {
	if g.Template {
		return "template"
	}
	return lo.Ternary(proxmoxapi.IsHalt(g.Status), Paused, g.Status)
}
