package ops

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

// A quirk is what a request does beyond what its parameters say.
type quirk struct {
	routes func() *regexp.Regexp // general ones
	says   string
	// applies reports whether it strikes a request. Without it, it does where implies finds something.
	applies func(sent url.Values) bool
	// implies returns the new values of the keys that were not sent. An empty one is removed.
	implies func(sent url.Values, before reader.Values) reader.Values
}

var quirks = []quirk{
	{routes: lazy.Regexp(`^PUT /nodes/{node}/dns$`), says: "Name servers that are not sent are deleted.", implies: drops("dns1", "dns2", "dns3")},
	{routes: lazy.Regexp(`^PUT /nodes/{node}/network/{iface}$`), says: "The interface loses its addresses unless cidr and cidr6 are sent again.", implies: dropsAddresses},
	{routes: lazy.Regexp(`^PUT /cluster/backup/{id}$`), says: "A job selects its guests by vmid, all or pool, and each displaces the others.", implies: dropsSelection},
	{routes: lazy.Regexp(`^PUT .*/firewall/aliases/{name}$`), says: "A comment that is not sent is deleted.", implies: drops("comment")},
	{routes: lazy.Regexp(`^PUT .*/firewall/ipset/{name}/{cidr}$`), says: "Unless they are sent, the comment is deleted and nomatch is cleared, so an exception becomes a member.", implies: drops("comment", "nomatch")},
	{routes: lazy.Regexp(`^PUT /access/roles/{roleid}$`), says: "Without append=1, privs replaces all of the role's privileges."},
	{routes: lazy.Regexp(`^PUT /access/users/{userid}$`), says: "Without append=1, groups replaces all of the user's groups."},
	{routes: lazy.Regexp(`^(PUT|POST) guest/config$`), says: "A value such as net0 is replaced whole, and a NIC without a MAC address gets a new one."},
	{routes: lazy.Regexp(`^POST /nodes/{node}/hosts$`), says: "data replaces the whole file."},
	{routes: newRule, says: "Without enable=1 the new rule is disabled, and has no effect.", applies: lacks("enable")},
	{routes: newRule, says: "A new rule goes to the top, whatever pos says.", applies: func(sent url.Values) bool { return strings.Trim(sent.Get("pos"), "0") != "" }},
	{routes: lazy.Regexp(`^PUT .*/firewall/(rules|groups/{group})/{pos}$`), says: "With moveto the rule only moves, and other changes are ignored.", applies: func(sent url.Values) bool {
		return sent.Has("moveto") && len(lo.Without(lo.Keys(sent), "moveto", "digest")) > 0
	}},
	{routes: lazy.Regexp(`^POST (/nodes/{node}/stopall|/cluster/bulk-action/guest/shutdown)$`), says: "Without force-stop=0, a guest that has not shut down in time (3 minutes by default) has its power cut.", applies: func(sent url.Values) bool {
		return sent.Get("force-stop") != "0"
	}},
	{routes: lazy.Regexp(`^POST /nodes/{node}/startall$`), says: "Without force=1 it starts only the guests that have onboot.", applies: lacks("force")},
	{routes: lazy.Regexp(`^POST /cluster/ha/resources$`), says: "Without state it is to be started, so HA starts a guest that is off.", applies: lacks("state")},
	{routes: lazy.Regexp(`^POST /access/users/{userid}/token/{tokenid}$`), says: "Without privsep=0 the token has no privileges until an ACL entry names it.", applies: lacks("privsep")},
	{routes: lazy.Regexp(`^POST guest/move_(disk|volume)$`), says: "Without delete=1 the old volume stays, as an unused disk.", applies: lacks("delete", "target-vmid")},
}

var newRule = lazy.Regexp(`^POST .*/firewall/(rules|groups/{group})$`)

func lacks(names ...string) func(url.Values) bool {
	return func(sent url.Values) bool { return !slices.ContainsFunc(names, sent.Has) }
}

func drops(keys ...string) func(url.Values, reader.Values) reader.Values {
	return func(sent url.Values, before reader.Values) reader.Values {
		deleted := reader.ListItems(sent.Get("delete"))
		return lo.FilterSliceToMap(keys, func(key string) (string, string, bool) {
			return key, "", before[key] != "" && !sent.Has(key) && !slices.Contains(deleted, key)
		})
	}
}

func dropsAddresses(sent url.Values, before reader.Values) reader.Values {
	implied := reader.Values{}
	if lacks("cidr6", "address6")(sent) {
		implied = drops("cidr6", "gateway6")(sent, before)
	}
	if lacks("cidr", "address")(sent) && before["method"] != "" && before["method"] != "manual" {
		implied["method"] = "manual"
	}
	return implied
}

func dropsSelection(sent url.Values, before reader.Values) reader.Values {
	switch {
	case sent.Has("vmid"):
		return drops("all", "exclude", "pool")(sent, before)
	case sent.Get("all") == "1":
		return drops("vmid", "pool")(sent, before)
	case sent.Has("pool"):
		return drops("vmid", "all", "exclude")(sent, before)
	}
	return nil
}

func quirksOf(route string) []quirk {
	return lo.Filter(quirks, func(q quirk, _ int) bool { return q.routes().MatchString(route) })
}

// Hints says what requests of a general route may do beyond their parameters.
func Hints(route string) []string {
	return lo.Map(quirksOf(route), func(q quirk, _ int) string { return q.says })
}

// Surprises returns those of the [Hints] that hold for one request, given its object as it is.
func Surprises(route string, sent url.Values, before reader.Values) []string {
	return lo.FilterMap(quirksOf(route), func(q quirk, _ int) (string, bool) {
		return q.says, q.applies != nil && q.applies(sent) || q.implies != nil && len(q.implies(sent, before)) > 0
	})
}

// Implied returns the values that a request changes without naming them. An empty one is removed.
func Implied(route string, sent url.Values, before reader.Values) reader.Values {
	implied := reader.Values{}
	for _, q := range quirksOf(route) {
		if q.implies != nil {
			maps.Copy(implied, q.implies(sent, before))
		}
	}
	return implied
}
