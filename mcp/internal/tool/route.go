package tool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// A Reach says where a call goes that names no cluster, on a server with several.
type Reach int

const (
	// One is the only cluster that has what the call names.
	One Reach = iota
	// Across is [One] for a tool whose target may be in another cluster.
	Across
	// First is the first cluster, for a question that any can answer.
	First
	// Each is every cluster that has what the call names, with their answers one below the other.
	Each
	// Merged is every cluster, for a tool that makes one answer from its [Call.Parts].
	Merged
)

// OtherProducts are all but Proxmox VE.
var OtherProducts = []spec.Product{spec.PBS, spec.PDM, spec.PMG}

// A part is a call as one cluster gets it, or why that cluster cannot be asked.
type part struct {
	*Call
	err error
}

// Parts returns the call as each of its clusters gets it.
func (c *Call) Parts() []*Call { return c.parts }

// at returns the call for one cluster.
func (c *Call) at(site *Site, args json.RawMessage) part {
	own := *c
	own.site, own.View, own.Jobs, own.Cluster, own.Args = site, site.View, site.Runner, site.Alias, args
	if c.Tool.Tier > site.Policy.Tier {
		return part{&own, fmt.Errorf("%w: %s needs the tier %s, and this cluster has %s", safety.ErrRefused, c.Tool.Name, c.Tool.Tier, site.Policy.Tier)}
	}
	return part{Call: &own}
}

// needsHeading is false for the answer to a read that named its cluster, which may be JSON, and for a plan, which names its own.
func (c *Call) needsHeading(err error) bool {
	_, offered := errors.AsType[*Offer](err)
	return c.Cluster != "" && c.Tool.dialect() == Native && !offered && (err != nil || c.args.cluster == "" || c.Tool.Most > safety.Low)
}

// route finds the clusters that a call is for. It never guesses.
func (h *Host) route(ctx context.Context, call *Call, question string) ([]part, error) {
	t := call.Tool
	sites := lo.Filter(h.Sites, func(s *Site, _ int) bool { return t.Serves(s.View.Product) })
	if len(h.Sites) == 1 || t.dialect() != Native {
		return []part{call.at(sites[0], call.Args)}, nil
	}
	args, err := readNames(call, h.Sites)
	if err != nil {
		return nil, err
	}
	if other, found := lo.Find(args.named, func(s *Site) bool { return !t.Serves(s.View.Product) }); found {
		return nil, fmt.Errorf("%s is a %s, which %s does not work on: use api_search, api_read and api_write for it", other.Alias, other.View.Product, t.Name)
	}
	asked, answers := lo.Find(sites, func(s *Site) bool { return s.Gate.Asked(question) })
	many := t.Reach == Each || t.Reach == Merged
	switch {
	case len(args.named) > 1 && !many:
		return nil, fmt.Errorf("this call names %s, but %s works on one cluster at a time: call it once for each", aliases(args.named), t.Name)
	case len(args.named) > 0 && (!many || !args.open):
		sites = args.named
	case answers:
		sites = []*Site{asked}
	case t.Reach == First:
		sites = sites[:1]
	}
	parts := lo.Map(sites, func(s *Site, _ int) part { return call.at(s, args.encode(s)) })
	switch {
	case len(parts) == 1 || t.Reach == Merged:
		return parts, nil
	case many && args.text(cursorFlag) != "":
		return nil, BadArgument("a cursor belongs to one cluster: give cluster too.")
	}
	return locate(ctx, parts, args, many)
}

func aliases(sites []*Site) string {
	return strings.Join(lo.Map(sites, func(s *Site, _ int) string { return s.Alias }), ", ")
}

// The arguments whose values may begin with a cluster's name, as in lab/web-01.
var (
	singleNames = []string{"guest", "node", "target", "from", "to", "compare", "storage", "backup", "without"}
	nameLists   = []string{"guests", "nodes"}
)

// namedArgs are a call's arguments, with the clusters that they name.
type namedArgs struct {
	values map[string]any
	sites  []*Site
	named  []*Site
	open   bool   // a list has an entry that is for any cluster
	far    string // the argument that names where a guest goes, not where it is
}

func readNames(call *Call, sites []*Site) (*namedArgs, error) {
	values, err := text.Decode[map[string]any](call.Args)
	a := &namedArgs{values: values, sites: sites, far: lo.Ternary(call.Tool.Reach == Across, "target", "")}
	for _, key := range slices.Concat(singleNames, nameLists) {
		for _, entry := range a.entries(key) {
			if site, _ := a.cut(entry); !strings.HasPrefix(entry, "!") {
				a.named, a.open = append(a.named, site), a.open || site == nil && slices.Contains(nameLists, key)
			}
		}
	}
	a.named = lo.Uniq(lo.Compact(a.named))
	name := strings.TrimSpace(call.args.cluster)
	if name == "" || strings.EqualFold(name, "all") && len(a.named) == 0 && call.Tool.Reach >= Each {
		return a, err
	}
	site, _ := a.cut(name + "/")
	switch others := lo.Without(a.named, site); {
	case site == nil:
		return nil, BadArgument("no cluster is named %.64q: use one of %s.", name, aliases(sites))
	case len(others) > 0:
		return nil, BadArgument("cluster is %s, but another argument names %s.", site.Alias, aliases(others))
	}
	a.named, a.open = []*Site{site}, false
	return a, err
}

func (a *namedArgs) text(key string) string {
	value, _ := a.values[key].(string)
	return strings.TrimSpace(value)
}

func (a *namedArgs) entries(key string) []string {
	switch {
	case key == a.far || a.text(key) == "":
		return nil
	case slices.Contains(nameLists, key):
		return List(a.text(key)).Items()
	}
	return []string{a.text(key)}
}

// cut takes a cluster's name off an entry, which keeps its ! if it has one.
func (a *namedArgs) cut(entry string) (*Site, string) {
	rest, excludes := strings.CutPrefix(entry, "!")
	name, rest, found := strings.Cut(rest, "/")
	site, known := lo.Find(a.sites, func(s *Site) bool { return strings.EqualFold(s.Alias, strings.TrimSpace(name)) })
	if !found || !known {
		return nil, entry
	}
	return site, lo.Ternary(excludes, "!", "") + strings.TrimSpace(rest)
}

// own returns an argument as one cluster gets it: without its name, and without what is for others.
func (a *namedArgs) own(site *Site, key string) string {
	return strings.Join(lo.FilterMap(a.entries(key), func(entry string, _ int) (string, bool) {
		named, rest := a.cut(entry)
		return rest, named == nil || named == site
	}), ",")
}

func (a *namedArgs) encode(site *Site) json.RawMessage {
	values := maps.Clone(a.values)
	for _, key := range slices.Concat(singleNames, nameLists) {
		if len(a.entries(key)) > 0 {
			values[key] = a.own(site, key)
		}
	}
	encoded, _ := json.Marshal(values) // they were decoded from JSON
	return encoded
}
