package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/gate"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// A finder returns what one cluster has of a name. Its error says why it cannot tell.
type finder func(ctx context.Context, c *Call, name string) (found []string, err error)

// locators are the arguments that can tell a call's cluster, the most telling first.
var locators = []lo.Entry[string, finder]{
	{Key: "plan", Value: findPlan}, {Key: "change", Value: findRecord}, {Key: "task", Value: findTask},
	{Key: "guest", Value: findGuests}, {Key: "guests", Value: findGuests}, {Key: "node", Value: findNodes}, {Key: "nodes", Value: findNodes},
	{Key: "target", Value: findAnything}, {Key: "to", Value: findAnything}, {Key: "from", Value: findAnything}, {Key: "storage", Value: findStorage},
}

// errHidden marks a cluster that answered, but not in full.
var errHidden = errors.New("it may have one too")

// locate keeps the parts whose cluster has what the call names. Unless many will do, that must be one, and no other in doubt.
func locate(ctx context.Context, parts []part, args *namedArgs, many bool) ([]part, error) {
	all := aliases(lo.Map(parts, func(p part, _ int) *Site { return p.site }))
	locator, given := lo.Find(locators, func(l lo.Entry[string, finder]) bool { return l.Key != args.far && args.text(l.Key) != "" })
	if !given {
		return parts, lo.Ternary(many, nil, BadArgument("give cluster: one of %s.", all))
	}
	key, find, name := locator.Key, locator.Value, args.text(locator.Key)
	isID := key == "plan" || key == "change" || key == "task" // no second cluster has it by chance
	if holder, found := lo.Find(parts, func(p part) bool { return key == "task" && holdsJob(ctx, p.Call, name) }); found {
		return []part{holder}, nil // so that following a job never waits for another cluster
	}
	ctx, cancel := context.WithTimeout(reader.MayShare(ctx), parts[0].Patience/2)
	defer cancel()
	var having, possible []part
	var candidates, doubts []string
	for i, answer := range reader.Each(ctx, parts, func(ctx context.Context, p part) ([]string, error) {
		return find(ctx, p.Call, lo.Ternary(isID, name, args.own(p.site, key)))
	}) {
		p := parts[i]
		candidates = append(candidates, lo.Map(answer.Value, func(found string, _ int) string { return p.Cluster + "/" + found })...)
		switch {
		case len(answer.Value) > 0:
			having = append(having, p)
		case answer.Err == nil:
			continue
		case errors.Is(answer.Err, errHidden):
			doubts = append(doubts, fmt.Sprintf("%s: %v", p.Cluster, answer.Err))
		default:
			p.err, doubts = answer.Err, append(doubts, fmt.Sprintf("%s could not be asked: %v", p.Cluster, answer.Err))
		}
		possible = append(possible, p)
	}
	switch single := key == "guest" || key == "node"; {
	case many && !single:
		return lo.CoalesceSliceOrEmpty(possible, lo.Filter(parts, func(p part, _ int) bool { return p.View.Product == spec.PVE }), parts), nil
	case len(having) > 1:
		return nil, fmt.Errorf("%.100q is ambiguous, since several clusters have it: %s. Give cluster, or write it as %s/%.100s", name, text.Some(candidates, 20), having[0].Cluster, name)
	case len(having) == 1 && (len(doubts) == 0 || isID):
		return having, nil
	case len(having) == 1:
		return nil, fmt.Errorf("%.100q is in %s, but may not be unique: give cluster, or write it as %[2]s/%.100[1]s.\n%[3]s", name, having[0].Cluster, strings.Join(doubts, "\n"))
	case key == "plan":
		return nil, gate.ErrNoPlan
	}
	return nil, fmt.Errorf("%w. Check the name, or give cluster: one of %s.\n%s", notFound{key, name}, all, strings.Join(doubts, "\n"))
}

type notFound struct{ key, name string }

func (e notFound) Error() string {
	return fmt.Sprintf("the %s %.100q was not found in any cluster", e.key, e.name)
}
func (notFound) Unwrap() error { return proxmoxapi.ErrNotFound }

func foundIf(found bool, name string) []string { return lo.Ternary(found, []string{name}, nil) }

func findPlan(ctx context.Context, c *Call, id string) ([]string, error) {
	return foundIf(c.site.Gate.Holds(ctx, c.Call, id), id), nil
}

func holdsJob(ctx context.Context, c *Call, id string) bool {
	_, err := c.Jobs.Job(ctx, c.Caller, id)
	return err == nil || c.SlowRead(id) != nil
}

func findRecord(ctx context.Context, c *Call, id string) ([]string, error) {
	id = strings.ToLower(id)
	changes, err := c.Changes(ctx, lo.Ternary(strings.HasPrefix(id, "c-"), store.ChangeFilter{ID: id}, store.ChangeFilter{Job: id}))
	return foundIf(len(changes) > 0, id), err
}

func findTask(ctx context.Context, c *Call, id string) ([]string, error) {
	if !reader.IsTaskID(id) {
		return findRecord(ctx, c, id)
	}
	home, upid := c.View.TaskHome(proxmoxapi.UPID(id))
	task, err := proxmoxapi.ParseUPID(string(upid))
	if err != nil {
		return nil, nil
	}
	_, err = home.API.NodeTasksStatusGet(ctx, task.Node, string(upid))
	return foundIf(err == nil, id), lo.Ternary(errors.Is(err, proxmoxapi.ErrNodeUnreachable), err, nil)
}

func findGuests(ctx context.Context, c *Call, list string) ([]string, error) {
	if c.View.Product != spec.PVE {
		return nil, nil
	}
	r, hidden, err := c.View.ResourcesAndHidden(ctx)
	if err != nil {
		return nil, err
	}
	selection, _ := c.View.Match(ctx, r, list) // the tool says what is wrong with a list
	if len(selection.Unjudged) > 0 {
		hidden = "These could not be judged: " + reader.Doubts(selection.Unjudged) + "."
	}
	found := lo.Map(selection.Guests, func(g reader.Guest, _ int) string { return fmt.Sprintf("%s (%d on %s)", g.Name, g.VMID, g.Node) })
	return found, lo.Ternary(hidden == "", nil, fmt.Errorf("%w. %s", errHidden, hidden))
}

func findNodes(ctx context.Context, c *Call, list string) ([]string, error) {
	return findInResources(ctx, c, func(r reader.Resources) []string {
		return lo.Filter(List(list).Items(), func(name string, _ int) bool {
			_, err := r.NodesNamed([]string{name})
			return err == nil
		})
	})
}

func findStorage(ctx context.Context, c *Call, name string) ([]string, error) {
	return findInResources(ctx, c, func(r reader.Resources) []string {
		return foundIf(slices.ContainsFunc(r.Storages, func(s reader.Storage) bool {
			return strings.EqualFold(s.ID, name) || strings.EqualFold(s.Node+"/"+s.ID, name)
		}), name)
	})
}

func findInResources(ctx context.Context, c *Call, among func(reader.Resources) []string) ([]string, error) {
	if c.View.Product != spec.PVE {
		return nil, nil
	}
	r, err := c.View.Resources(ctx)
	return lo.Ternary(err == nil, among(r), nil), err
}

func findAnything(ctx context.Context, c *Call, name string) (found []string, err error) {
	for _, answer := range reader.Each(ctx, []finder{findGuests, findNodes, findStorage}, func(ctx context.Context, find finder) ([]string, error) { return find(ctx, c, name) }) {
		found, err = append(found, answer.Value...), cmp.Or(err, answer.Err)
	}
	return found, err
}
