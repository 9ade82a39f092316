package api

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (l firewallLevel) routeAliases() {
	path := l.path + "/aliases"
	find := func(r *wire.Request) (*[]model.Config, error) {
		var aliases []model.Config
		for _, alias := range l.of(r).Aliases {
			aliases = append(aliases, alias.Config)
		}
		return &aliases, nil
	}
	l.handleList("GET "+path, find, listDigested)
	l.handleList("POST "+path, find, l.putAlias)
	l.handleList("PUT "+path+"/{name}", find, l.putAlias)
	l.handleList("GET "+path+"/{name}", find, func(r *wire.Request, _ *[]model.Config) (any, error) {
		alias := l.of(r).Aliases.Get(strings.ToLower(r.String("name")))
		if alias == nil {
			return nil, errNoAlias
		}
		answer := digested([]model.Config{alias})[0]
		delete(answer, "digest")
		return answer, nil
	})
	l.handleList("DELETE "+path+"/{name}", find, func(r *wire.Request, _ *[]model.Config) (any, error) {
		l.of(r).Aliases.Delete(strings.ToLower(r.String("name")))
		return nil, nil
	})
}

var errNoAlias = wire.BadParam("name", "no such alias")

func listDigested(_ *wire.Request, entries *[]model.Config) (any, error) {
	return digested(*entries), nil
}

// putAlias makes an alias or replaces one whole, so that a comment left out is lost.
func (l firewallLevel) putAlias(r *wire.Request, _ *[]model.Config) (any, error) {
	aliases, name, isNew := &l.of(r).Aliases, cmp.Or(r.String("rename"), r.String("name")), r.Op.Method == http.MethodPost
	from, to := strings.ToLower(r.String("name")), strings.ToLower(name)
	switch {
	case !isNew && aliases.Get(from) == nil:
		return nil, errNoAlias
	case (isNew || from != to) && aliases.Get(to) != nil:
		return nil, wire.BadParam("name", "alias '%s' already exists", name)
	}
	aliases.Delete(from)
	aliases.Put(to, model.Config{"name": name, "cidr": hostOrNetwork(r), "comment": r.String("comment"), "ipversion": ipVersion(r.String("cidr"))})
	slices.SortFunc(*aliases, func(a, b model.Entry) int { return strings.Compare(a.ID, b.ID) })
	return nil, nil
}

// hostOrNetwork returns the cidr parameter as it is stored: a single address has no prefix length.
func hostOrNetwork(r *wire.Request) string {
	if prefix, err := netip.ParsePrefix(r.String("cidr")); err == nil && prefix.IsSingleIP() {
		return prefix.Addr().String()
	}
	return r.String("cidr")
}

// namedLists describes the IP sets of a firewall, or its security groups.
type namedLists struct {
	path, key    string
	noun, absent string
	of           func(*wire.Request) map[string]*model.FirewallList
}

func (n namedLists) find(r *wire.Request) (*[]model.Config, error) {
	if list := n.of(r)[r.String(n.key)]; list != nil {
		return &list.Entries, nil
	}
	return nil, errorAbout(n.absent, r.String(n.key))
}

func (n namedLists) index(r *wire.Request) []model.Config {
	var index []model.Config
	for _, name := range slices.Sorted(maps.Keys(n.of(r))) {
		index = append(index, model.Config{n.key: name, "comment": n.of(r)[name].Comment})
	}
	return index
}

// put makes a list or, given the old name as rename, changes the name or comment of one.
func (n namedLists) put(r *wire.Request) error {
	lists, name, old := n.of(r), r.String(n.key), r.String("rename")
	switch {
	case old == "" && lists[name] != nil:
		return wire.BadParam(n.key, "%s '%s' already exists", n.noun, name)
	case old == "":
	case unchanged(r, n.index(r)) != nil:
		return errModified
	case lists[old] == nil:
		return wire.BadParam(n.key, "%s '%s' does not exist", n.noun, old)
	case lists[name] != nil && name != old:
		return wire.BadParam(n.key, "%s '%s' does already exist", n.noun, name)
	}
	list := cmp.Or(lists[old], &model.FirewallList{})
	delete(lists, old)
	if lists[name] = list; r.Has("comment") {
		list.Comment = r.String("comment")
	}
	return nil
}

func (l firewallLevel) routeNamedLists(n namedLists) {
	l.handle("GET "+n.path, func(r *wire.Request) (any, error) { return digested(n.index(r)), nil })
	l.handle("POST "+n.path, l.writing(func(r *wire.Request) error {
		err := n.put(r)
		if err == nil && l.env == "group" && r.Has("rename") {
			l.RenameSecurityGroup(r.String("rename"), r.String("group"))
		}
		return err
	}))
	l.handleList("DELETE "+n.path+"/{"+n.key+"}", n.find, func(r *wire.Request, entries *[]model.Config) (any, error) {
		if len(*entries) > 0 && !r.Bool("force") {
			return nil, fmt.Errorf("%s '%s' is not empty", n.noun, r.String(n.key))
		}
		delete(n.of(r), r.String(n.key))
		return nil, nil
	})
}

func (l firewallLevel) routeSecurityGroups() {
	groups := namedLists{
		l.path + "/groups", "group", "Security group", "no such security group '{id}'",
		func(r *wire.Request) map[string]*model.FirewallList { return l.of(r).Groups },
	}
	l.routeNamedLists(groups)
	l.routeRules(groups.path+"/{group}", groups.find)
}

func (l firewallLevel) routeIPSets() {
	sets := namedLists{
		l.path + "/ipset", "name", "IPSet", "no such IPSet '{id}'",
		func(r *wire.Request) map[string]*model.FirewallList { return l.of(r).IPSets },
	}
	l.routeNamedLists(sets)
	set := sets.path + "/{name}"
	l.handleList("GET "+set, sets.find, listDigested)
	l.handleList("POST "+set, sets.find, l.addAddress)
	for _, method := range []string{"GET", "PUT", "DELETE"} {
		l.handleList(method+" "+set+"/{cidr}", sets.find, func(r *wire.Request, entries *[]model.Config) (any, error) {
			switch i := addressIndex(*entries, r.String("cidr")); {
			case i < 0 && method != "DELETE":
				return nil, wire.BadParam("cidr", "no such IP/Network")
			case method == "GET":
				return digested(*entries)[i], nil
			case method == "PUT":
				(*entries)[i] = newAddress(r, r.String("cidr"))
			case i >= 0:
				*entries = slices.Delete(*entries, i, i+1)
			}
			return nil, nil
		})
	}
}

func addressIndex(entries []model.Config, cidr string) int {
	return slices.IndexFunc(entries, func(entry model.Config) bool { return entry["cidr"] == cidr })
}

func newAddress(r *wire.Request, cidr string) model.Config {
	entry := model.Config{"cidr": cidr, "comment": r.String("comment")}
	if r.Bool("nomatch") {
		entry["nomatch"] = "1"
	}
	return entry
}

func (l firewallLevel) addAddress(r *wire.Request, entries *[]model.Config) (any, error) {
	cidr := hostOrNetwork(r)
	switch name := addressName().FindStringSubmatch(cidr); {
	case name != nil && l.alias(r, name[2]) == nil:
		return nil, fmt.Errorf("no such alias '%s'", name[2])
	case addressIndex(*entries, cidr) >= 0:
		return nil, wire.BadParam("cidr", "address '%s' already exists", cidr)
	case strings.HasSuffix(cidr, "/0"):
		return nil, wire.BadParam("cidr", "a zero prefix is not allowed in ipset entries")
	}
	*entries = append(*entries, newAddress(r, cidr))
	slices.SortFunc(*entries, func(a, b model.Config) int { return strings.Compare(a["cidr"], b["cidr"]) })
	return nil, nil
}
