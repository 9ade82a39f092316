package api

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

// A firewallLevel is the cluster, a node or a kind of guest.
type firewallLevel struct {
	configServer
	path string
	env  string // Proxmox's word: cluster, host, vm, ct, or group for a security group's rules
}

func (s configServer) routeFirewalls() {
	for _, l := range []firewallLevel{
		{s, "/cluster/firewall", "cluster"}, {s, "/nodes/{node}/firewall", "host"},
		{s, guestPath(model.VM) + "/firewall", "vm"}, {s, guestPath(model.Container) + "/firewall", "ct"},
	} {
		l.handle("GET "+l.path+"/options", l.readOptions)
		l.handle("PUT "+l.path+"/options", l.writing(l.setOptions))
		l.routeRules(l.path+"/rules", func(r *wire.Request) (*[]model.Config, error) { return &l.of(r).Rules, nil })
		if l.env != "host" {
			l.routeAliases()
			l.routeIPSets()
		}
	}
	firewallLevel{s, "/cluster/firewall", "group"}.routeSecurityGroups()
}

func (l firewallLevel) ofGuest() bool { return l.env == "vm" || l.env == "ct" }

// of returns the firewall that a request is about.
func (l firewallLevel) of(r *wire.Request) *model.Firewall {
	switch {
	case l.ofGuest():
		return l.Firewall(model.ACLPath(r.Int("vmid")))
	case l.env == "host":
		return l.Firewall("/nodes/" + r.String("node"))
	}
	return l.Firewall("/")
}

func (l firewallLevel) readOptions(r *wire.Request) (any, error) {
	options := l.of(r).Options
	answer := readBack(l.params["PUT "+l.path+"/options"], options)
	answer["digest"] = model.Digest(options)
	return answer, nil
}

func (l firewallLevel) setOptions(r *wire.Request) error {
	fw := l.of(r)
	if err := unchanged(r, fw.Options); err != nil {
		return err
	}
	for _, key := range r.List("delete") {
		if r.Op.Params.Properties[key] == nil {
			return wire.BadParam("delete", "no such option '%s'", key)
		}
	}
	fw.Options = merged(merged(fw.Options, nil, r.List("delete")), settingsOf(r), nil)
	return nil
}

// digested answers with a list of rules, aliases or addresses, each with the digest of all.
func digested(entries []model.Config) []object {
	list, digest := []object{}, model.Digest(entries)
	for _, entry := range entries {
		answer := object{"digest": digest}
		for key, value := range entry {
			if key == "enable" || key == "nomatch" || key == "ipversion" {
				answer[key] = entry.Int(key, 0)
			} else if value != "" {
				answer[key] = value
			}
		}
		list = append(list, answer)
	}
	return list
}

// A listFinder returns the rules or addresses that a request is about.
type listFinder func(*wire.Request) (*[]model.Config, error)

// handleList registers a route on a list. A change needs quorum, and the list's digest if it has one.
func (l firewallLevel) handleList(route string, find listFinder, h func(*wire.Request, *[]model.Config) (any, error)) {
	l.handle(route, func(r *wire.Request) (any, error) {
		list, err := find(r)
		if err == nil && r.Op.Method != http.MethodGet {
			err = l.CheckQuorum()
		}
		if err == nil && r.Op.Method != http.MethodPost {
			err = unchanged(r, *list)
		}
		if err == nil && strings.HasSuffix(route, "{pos}") && r.Int("pos") >= len(*list) {
			err = fmt.Errorf("no rule at position %d", r.Int("pos"))
		}
		if err != nil {
			return nil, err
		}
		return h(r, list)
	})
}

func (l firewallLevel) routeRules(path string, find listFinder) {
	l.handleList("GET "+path, find, func(_ *wire.Request, rules *[]model.Config) (any, error) {
		list := digested(*rules)
		for pos, rule := range list {
			rule["pos"] = pos
		}
		return list, nil
	})
	l.handleList("GET "+path+"/{pos}", find, func(r *wire.Request, rules *[]model.Config) (any, error) {
		rule := digested(*rules)[r.Int("pos")]
		rule["pos"] = r.String("pos")
		return rule, nil
	})
	// A new rule goes to the top whatever its pos, and is off unless it says otherwise.
	l.handleList("POST "+path, find, func(r *wire.Request, rules *[]model.Config) (any, error) {
		rule, err := l.editRule(r, model.Config{})
		if err == nil {
			*rules = slices.Insert(*rules, 0, rule)
		}
		return nil, err
	})
	l.handleList("PUT "+path+"/{pos}", find, l.updateRule)
	l.handleList("DELETE "+path+"/{pos}", find, func(r *wire.Request, rules *[]model.Config) (any, error) {
		*rules = slices.Delete(*rules, r.Int("pos"), r.Int("pos")+1)
		return nil, nil
	})
}

// updateRule either changes a rule, or moves it before the one at moveto and ignores all else.
func (l firewallLevel) updateRule(r *wire.Request, rules *[]model.Config) (any, error) {
	pos := r.Int("pos")
	rule := (*rules)[pos]
	if to := min(r.IntOr("moveto", pos), len(*rules)); to != pos {
		if to > pos {
			to--
		}
		*rules = slices.Insert(slices.Delete(*rules, pos, pos+1), to, rule)
		return nil, nil
	}
	rule, err := l.editRule(r, rule)
	if err == nil {
		(*rules)[pos] = rule
	}
	return nil, err
}

func (l firewallLevel) editRule(r *wire.Request, old model.Config) (model.Config, error) {
	for _, key := range r.List("delete") {
		switch {
		case r.Op.Params.Properties[key] == nil:
			return nil, wire.BadParam("delete", "no such property ('%s')", key)
		case key == "type" || key == "action":
			return nil, wire.BadParam("delete", "unable to delete required property '%s'", key)
		}
	}
	rule := merged(old, settingsOf(r, "pos", "moveto"), append(r.List("delete"), "ipversion"))
	maps.DeleteFunc(rule, func(_, value string) bool { return value == "" || value == "-" })
	rule["enable"] = fmt.Sprint(min(rule.Int("enable", 0), 1))
	return rule, cmp.Or(l.checkAction(rule), checkPorts(rule), l.checkAddresses(r, rule))
}

var guestInterface = lazy.Regexp(`^net\d+$`)

func (l firewallLevel) checkAction(rule model.Config) error {
	switch kind, action := rule["type"], rule["action"]; {
	case kind == "forward" && l.ofGuest(), kind == "group" && l.env == "group":
		return wire.BadParam("type", "invalid rule type '%s' for rule_env '%s'", kind, l.env)
	case kind == "forward" && action == "REJECT":
		return wire.BadParam("action", "cannot define REJECT rules on forward chain")
	case kind != "group" && !slices.Contains([]string{"ACCEPT", "DROP", "REJECT"}, action):
		return wire.BadParam("action", "unknown action '%s'", action)
	case rule["iface"] != "" && l.env == "group":
		return wire.BadParam("type", "parameter -i not allowed for this rule type")
	case rule["iface"] != "" && l.ofGuest() && !guestInterface().MatchString(rule["iface"]):
		return wire.BadParam("iface", `value does not match the regex pattern 'net\d+'`)
	}
	return nil
}

func checkPorts(rule model.Config) error {
	proto := rule["proto"]
	icmp := slices.Contains([]string{"icmp", "1", "icmpv6", "ipv6-icmp", "58"}, proto)
	hasPorts := slices.Contains(strings.Fields("tcp 6 udp 17 udplite 136 dccp 33 sctp 132"), proto)
	for _, key := range []string{"dport", "sport"} {
		switch {
		case rule[key] == "":
		case proto == "":
			return wire.BadParam("proto", "missing property - '%s' requires this property", key)
		case !hasPorts && (!icmp || key == "sport"):
			return wire.BadParam(key, "protocol '%s' does not support ports", proto)
		}
	}
	if rule["icmp-type"] != "" && !icmp {
		return wire.BadParam("proto", "missing property - 'icmp-type' requires this property")
	}
	return nil
}

var addressName = lazy.Regexp(`^(\+?)(?:dc/|guest/|sdn/)?([A-Za-z][\w-]+)$`)

func ipVersion(address string) string {
	if strings.Contains(address, ":") {
		return "6"
	}
	return "4"
}

// alias returns the alias that a level knows by a name, or nil.
func (l firewallLevel) alias(r *wire.Request, name string) model.Config {
	if alias := l.of(r).Aliases.Get(strings.ToLower(name)); alias != nil {
		return alias
	}
	return l.Firewall("/").Aliases.Get(strings.ToLower(name))
}

// checkAddresses checks the aliases and IP sets that a rule names, and notes its IP version.
func (l firewallLevel) checkAddresses(r *wire.Request, rule model.Config) error {
	versions := []string{map[string]string{"icmp": "4", "icmpv6": "6", "ipv6-icmp": "6"}[rule["proto"]]}
	for _, key := range []string{"source", "dest"} {
		switch name := addressName().FindStringSubmatch(rule[key]); {
		case rule[key] == "" || strings.HasPrefix(rule[key], "+sdn/"):
		case name == nil:
			versions = append(versions, ipVersion(rule[key]))
		case name[1] == "+":
			if l.of(r).IPSets[name[2]] == nil && l.Firewall("/").IPSets[name[2]] == nil {
				return wire.BadParam(key, "no such ipset '%s'", name[2])
			}
		case l.alias(r, name[2]) == nil:
			return wire.BadParam(key, "no such alias '%s'", rule[key])
		default:
			versions = append(versions, l.alias(r, name[2])["ipversion"])
		}
		if slices.Contains(versions, "4") && slices.Contains(versions, "6") {
			return wire.BadParam(key, "detected mixed ipv4/ipv6 addresses in rule")
		}
	}
	if version := cmp.Or(versions...); version != "" {
		rule["ipversion"] = version
	}
	return nil
}
