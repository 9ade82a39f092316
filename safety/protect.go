package safety

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// checkProtected refuses whatever would change a guest of [Policy.Protect].
func (a *assessment) checkProtected() error {
	if len(a.policy.Protect) == 0 || a.verdict.Level == Low {
		return nil
	}
	switch {
	case a.kind != "":
		return a.protectOnGuestRoute()
	case a.req.Operation.Method == http.MethodGet:
		return nil
	case a.backup != nil:
		return a.protectFromBackup()
	case strings.HasPrefix(a.req.Operation.Path, "/cluster/ha/"):
		return a.protectFromHA()
	}

	switch a.route {
	case "POST /nodes/{node}/stopall", "POST /nodes/{node}/suspendall", "POST /nodes/{node}/migrateall",
		"POST /cluster/bulk-action/guest/shutdown", "POST /cluster/bulk-action/guest/suspend", "POST /cluster/bulk-action/guest/migrate":
		return a.protectFromBulkAction()
	case "POST /nodes/{node}/status", "DELETE /cluster/config/nodes/{node}":
		return a.spareAll("takes down the node of", func(g Guest) bool { return mayBeOn(g, a.node) })
	case "PUT /pools", "PUT /pools/{poolid}":
		return a.spare("changes the pool of", a.params.list("vms")...)
	case "POST /cluster/replication", "PUT /cluster/replication/{id}", "DELETE /cluster/replication/{id}":
		guest, _, _ := strings.Cut(a.params.text("id"), "-")
		return a.spare("changes the replication of", guest)
	case "PUT /access/acl":
		if parts := strings.FieldsFunc(a.params.text("path"), func(r rune) bool { return r == '/' }); len(parts) == 2 && parts[0] == "vms" {
			return a.spare("changes the permissions on", parts[1])
		} else if len(parts) > 1 && parts[0] == "pool" {
			pool := Selector("pool:" + strings.Join(parts[1:], "/"))
			return a.spareAll("changes the permissions on the pool of", func(g Guest) bool { return a.match(g, pool) != No })
		}
	case "DELETE /nodes/{node}/tasks/{upid}": // UPID:node:pid:pstart:start:type:id:user:
		if fields := strings.Split(a.params.text("upid"), ":"); len(fields) > 6 && fields[5] != "vzdump" && parseVMID(fields[6]) >= 100 {
			return a.spare("interrupts a task of", fields[6])
		}
	}
	return a.protectData()
}

// harmlessRoutes start or read a guest.
var harmlessRoutes = []string{
	"POST guest/status/start", "POST guest/status/resume", "POST guest/agent/ping", "POST guest/agent/fsfreeze-status",
}

func (a *assessment) changesItsGuest() bool {
	switch {
	case a.is("GET guest/agent/file-read", "POST guest/clone"):
		return false
	case a.is("POST guests"):
		return a.params.on("force")
	case a.is("POST guest/agent"):
		return a.verdict.Level > Medium || slices.Contains([]string{"fstrim", "fsfreeze-thaw"}, a.params.text("command"))
	}
	return !a.is(harmlessRoutes...) || a.verdict.Level > Medium
}

func (a *assessment) protectOnGuestRoute() error {
	if a.changesItsGuest() {
		if err := a.spare("changes", a.params.text("vmid")); err != nil {
			return err
		}
	}
	if err := a.protectFromGuestsDisks(); err != nil {
		return err
	}
	switch a.route {
	case "POST guest/move_disk", "POST guest/move_volume":
		return a.spare("gives a disk to", a.params["target-vmid"]...)
	case "POST guest/migrate":
		return a.spareCompanions(a.params.text("vmid"))
	case "POST guests", "PUT guest/config", "POST guest/config":
		return a.protectFromAttaching()
	}
	return nil
}

func (a *assessment) protectFromBulkAction() error {
	named := a.params.list("vms")
	var err error
	if len(named) == 0 {
		err = a.spareAll("reaches", func(g Guest) bool { return mayBeOn(g, a.node) })
	} else if err = a.spare("reaches", named...); err == nil && strings.Contains(a.route, "migrate") {
		err = a.spareCompanions(named...)
	}
	if err != nil {
		return fmt.Errorf("%w. Name the other guests in vms", err)
	}
	return nil
}

func (a *assessment) protectFromBackup() error {
	verb := "prunes the backups of"
	switch {
	case a.backup.prunes:
	case a.backup.interrupts:
		verb = "interrupts"
	default:
		return nil
	}
	err := a.spare(verb, a.backup.namedGuests()...)
	if len(a.backup.namedGuests()) == 0 {
		err = a.spareAll(verb, a.backup.mayCover)
	}
	if err != nil {
		return fmt.Errorf("%w. A backup with mode=snapshot and remove=0 is allowed", err)
	}
	return nil
}

// spare refuses if one of the guests is protected, or may be. The verb says
// what the request does to it.
func (a *assessment) spare(verb string, vmids ...string) error {
	for _, id := range vmids {
		vmid := parseVMID(id)
		if vmid == 0 {
			return refuse("%q is not a VMID, so it cannot be checked against PROXMOX_MCP_PROTECT", id)
		}
		if anyMatches(a.protectedVMIDs(), Guest{VMID: vmid}) {
			return a.refuseProtected(verb, Guest{VMID: vmid})
		}
		if len(a.protectedVMIDs()) == len(a.policy.Protect) {
			continue
		}
		guest, listed, err := a.cluster.guest(vmid)
		switch {
		case err != nil:
			return refuseUnchecked("the list of guests", err)
		case listed && a.mayProtect(guest):
			return a.refuseProtected(verb, guest)
		case !listed && !a.cluster.isFree(vmid):
			return refuse("the request %s guest %d, which the credentials cannot list, so PROXMOX_MCP_PROTECT may name it", verb, vmid)
		}
	}
	return nil
}

// spareAll refuses if the request reaches a protected guest, or may.
func (a *assessment) spareAll(verb string, reaches func(Guest) bool) error {
	protected, err := a.protectedGuests()
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(protected, reaches); i >= 0 {
		return a.refuseProtected(verb, protected[i])
	}
	return nil
}

// protectedGuests has no node for a guest that the credentials cannot list. A
// zero Guest stands for all those whose VMID is not known either.
func (a *assessment) protectedGuests() ([]Guest, error) {
	guests, err := a.cluster.guests()
	if err != nil {
		return nil, refuseUnchecked("the list of guests", err)
	}
	protected := slices.DeleteFunc(slices.Clone(guests), func(g Guest) bool { return !a.mayProtect(g) })
	for _, selector := range a.protectedVMIDs() {
		if vmid := parseVMID(string(selector)); !slices.ContainsFunc(guests, selector.Matches) && !a.cluster.isFree(vmid) {
			protected = append(protected, Guest{VMID: vmid})
		}
	}
	if len(a.protectedVMIDs()) < len(a.policy.Protect) && !a.cluster.listsEveryGuest() {
		protected = append(protected, Guest{})
	}
	return protected, nil
}

// protectedVMIDs returns the selectors that need no facts.
func (a *assessment) protectedVMIDs() []Selector {
	return slices.DeleteFunc(slices.Clone(a.policy.Protect), func(s Selector) bool { return parseVMID(string(s)) == 0 })
}

func (a *assessment) mayProtect(g Guest) bool { return a.match(g, a.policy.Protect...) != No }

// match says whether any of the selectors names a guest. Without Pool.Audit on its pool, Proxmox lists it as in none.
func (a *assessment) match(g Guest, selectors ...Selector) (best Match) {
	for _, s := range selectors {
		best = max(best, s.Match(func(t Term) Match {
			if t.Kind == "pool" && g.Pool == "" && !a.cluster.seesPools(t) {
				return Maybe
			}
			return t.Match(g)
		}))
	}
	return best
}

func anyMatches(selectors []Selector, g Guest) bool {
	return slices.ContainsFunc(selectors, func(s Selector) bool { return s.Matches(g) })
}

// mayBeOn takes no node for all, and localhost for any, since that is
// whichever node answers.
func mayBeOn(g Guest, node string) bool {
	return node == "" || g.Node == "" || strings.EqualFold(node, "localhost") || strings.EqualFold(g.Node, node)
}

func (a *assessment) refuseProtected(verb string, g Guest) error {
	switch {
	case g.VMID == 0:
		return refuse("the request possibly %s a guest that PROXMOX_MCP_PROTECT names: the credentials need VM.Audit on /vms to rule that out", verb)
	case g.Node != "" && g.Name != "" && !anyMatches(a.policy.Protect, g):
		return refuse("the request %s guest %d (%s), whose pool the credentials cannot see, so PROXMOX_MCP_PROTECT may name it: "+
			"they need Pool.Audit on the protected pools", verb, g.VMID, g.Name)
	case g.Name != "":
		return refuse("the request %s guest %d (%s), which PROXMOX_MCP_PROTECT names", verb, g.VMID, g.Name)
	case g.Node != "":
		return refuse("the request %s guest %d, which counts as named by PROXMOX_MCP_PROTECT while its name is not known", verb, g.VMID)
	}
	return refuse("the request %s guest %d, which PROXMOX_MCP_PROTECT names", verb, g.VMID)
}

func refuseUnchecked(what string, cause error) error {
	return refuse("%s could not be read, so the request cannot be checked against PROXMOX_MCP_PROTECT: %w", what, cause)
}
