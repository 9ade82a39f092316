package safety

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// rateTrust applies [Policy.Trust].
func (a *assessment) rateTrust() error {
	if len(a.policy.Trust) == 0 || a.verdict.Level == Low {
		return nil
	}
	if a.joinsTrusted() {
		a.beyondGuest = true
		a.note(High, "it puts a guest among those of PROXMOX_MCP_TRUST, on which high requests run without approval")
	}
	if a.verdict.Level == High && !a.beyondGuest {
		touched := a.touchedGuests()
		a.verdict.Trusted = len(touched) > 0 && !slices.ContainsFunc(touched, func(id string) bool { return !a.trusts(parseVMID(id)) })
	}
	return nil
}

func (a *assessment) trusts(vmid int64) bool {
	if vmid == 0 || anyMatches(a.policy.Trust, Guest{VMID: vmid}) {
		return vmid != 0
	}
	guest, _, _ := a.cluster.guest(vmid) // one that cannot be read matches nothing
	return a.match(guest, a.policy.Trust...) == Yes
}

// hostRoutes belong to a guest and reach beyond it.
var hostRoutes = []string{
	"POST guests", "POST guest/monitor", "POST guest/remote_migrate", "POST guest/dbus-vmstate",
	"POST guest/mtunnel", "GET guest/mtunnelwebsocket",
}

// touchedGuests returns the guests of a request that touches nothing else.
func (a *assessment) touchedGuests() []string {
	switch {
	case a.is(hostRoutes...):
		return nil
	case a.is("POST guest/migrate"):
		return a.withCompanions(a.params["vmid"])
	case a.kind != "":
		return slices.Concat(a.params["vmid"], a.params["target-vmid"])
	case a.is("POST /nodes/{node}/vzdump"):
		return a.backup.namedGuests()
	case a.is("POST /nodes/{node}/stopall", "POST /nodes/{node}/suspendall",
		"POST /cluster/bulk-action/guest/shutdown", "POST /cluster/bulk-action/guest/suspend"):
		return a.params.list("vms")
	case a.is("POST /nodes/{node}/migrateall", "POST /cluster/bulk-action/guest/migrate"):
		return a.withCompanions(a.params.list("vms"))
	case strings.HasPrefix(a.req.Operation.Path, "/cluster/ha/resources"):
		return a.withCompanions(vmidsOf(a.params["sid"]))
	}
	return nil
}

func (a *assessment) withCompanions(vmids []string) []string {
	companions, err := a.cluster.companions(vmids)
	if err != nil {
		return nil
	}
	return slices.Concat(vmids, companions)
}

// joinsTrusted reports whether the request gives a guest that is not trusted
// yet a VMID, name, tag, pool or node that may make it so.
func (a *assessment) joinsTrusted() bool {
	gains := Guest{Name: cmp.Or(a.params.text("name"), a.params.text("hostname")), Tags: a.params.list("tags"), Pool: a.params.text("pool"), Node: a.node, Type: a.kind}
	var vmids []string // stays empty for a new guest
	sets := map[string]bool{}
	switch a.route {
	case "POST guests":
		gains.VMID, gains.Name = a.vmid, cmp.Or(gains.Name, unnamed(a.kind, a.vmid))
	case "POST guest/clone":
		source, _ := a.cloneSource() // a clone of what cannot be read is high already
		gains.VMID, gains.Node, gains.Tags = parseVMID(a.params.text("newid")), cmp.Or(a.params.text("target"), a.node), source.list("tags")
		gains.Name = cmp.Or(gains.Name, source.text("hostname"), "Copy-of-VM-"+cmp.Or(source.text("name"), a.params.text("vmid")))
	case "PUT guest/config", "POST guest/config":
		vmids, gains.Name = a.params["vmid"], cmp.Or(gains.Name, unnamed(a.kind, a.vmid))
		sets["name"], sets["tag"] = a.params.touches("name") || a.params.touches("hostname"), a.params.touches("tags")
	case "PUT /pools", "PUT /pools/{poolid}":
		if vmids, sets["pool"] = a.params.list("vms"), true; len(vmids) == 0 {
			return false
		}
		if gains.Node = "localhost"; !isTrue(a.params.text("delete")) {
			gains.Pool = a.params.text("poolid")
		}
	case "POST guest/migrate":
		vmids, gains.Node, sets["node"] = a.params["vmid"], a.params.text("target"), true
	default: // other ways to a node are high, and trusted only for trusted guests
		return false
	}
	isSet := func(t Term) bool { return len(vmids) == 0 || sets[t.Kind] }
	mayName := func(s Selector) bool {
		return slices.ContainsFunc(s.Terms(), isSet) && s.Match(func(t Term) Match {
			if !isSet(t) || t.Kind == "node" && gains.Node == "localhost" {
				return Maybe
			}
			return t.Match(gains)
		}) != No
	}
	return slices.ContainsFunc(a.policy.Trust, mayName) &&
		(len(vmids) == 0 || slices.ContainsFunc(vmids, func(id string) bool { return !a.trusts(parseVMID(id)) }))
}

// unnamed returns the name under which Proxmox lists a guest without one.
func unnamed(kind string, vmid int64) string {
	if kind == "lxc" {
		return "CT" + strconv.FormatInt(vmid, 10)
	}
	return "VM " + strconv.FormatInt(vmid, 10)
}
