package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/roles"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pbs"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// held is the privileges on each ACL path, and whether they reach the paths below.
type held map[string]map[string]bool

// anywhere reports whether the privilege is held on any path that it has a meaning on.
func (h held) anywhere(p roles.Privilege) bool {
	for path, privileges := range h {
		if _, has := privileges[p.Name]; has && (p.On == "/" || path == p.On || strings.HasPrefix(path, p.On+"/") || strings.HasPrefix(path, "/pool/")) {
			return true
		}
	}
	return h.everywhere(p)
}

func (h held) everywhere(p roles.Privilege) bool {
	if own, listed := h[p.On]; listed {
		return own[p.Name]
	}
	return h["/"][p.Name]
}

// lacking returns the tier's privileges that are held nowhere.
func (h held) lacking(tier safety.Tier, release roles.Release) []roles.Privilege {
	return slices.DeleteFunc(roles.Needed(tier, release), h.anywhere)
}

func (h held) beyond(needed []string) []string {
	all := map[string]bool{}
	for _, privileges := range h {
		maps.Copy(all, privileges)
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return slices.Contains(needed, name) })
}

func (e *exam) datastores(ctx context.Context) Finding {
	stores, err := (&pbs.Client{Doer: e.api}).AdminDatastoreGet(ctx)
	switch {
	case err != nil:
		return red(tryAgain, "%v", err)
	case len(stores) == 0:
		return red("Under Access Control > Permissions, give both the user and its token the role Audit on /.", "%s sees no datastore", e.identity())
	}
	return green("datastores that %s can see: %d", e.identity(), len(stores))
}

func (e *exam) privileges(ctx context.Context) Finding {
	if product := e.settings.Service.Product(); product == spec.PBS {
		return e.datastores(ctx)
	} else if product != spec.PVE {
		return skip("they are not checked for a %s", product)
	}
	byPath, err := e.api.AccessPermissionsGet(ctx)
	if err != nil {
		return red(tryAgain, "%v", err)
	}
	h, who, tier := held(byPath), e.identity(), e.settings.Tier
	if len(h.beyond(nil)) == 0 {
		if who.token == "" {
			return red(e.grantFix(), "%s has no privileges, so every list is empty", who)
		}
		return red(e.grantFix(), "%s has no privileges, so every list is empty. With privilege separation, which is the default, "+
			"a token holds only what both it and its user are granted, even a token of root", who)
	}
	lacking := h.lacking(tier, e.release)
	if slices.ContainsFunc(lacking, roles.Privilege.Vital) {
		return red(e.grantFix()+e.lowerTierFix(h), "%s lacks privileges of the tier %s:%s", who, tier, explained(lacking))
	}

	f := green("%s has the privileges of the tier %s", who, tier)
	if len(lacking) > 0 {
		f = green("%s has the main privileges of the tier %s", who, tier).note("It lacks these:%s\n%s", explained(lacking), e.grantFix())
	}
	needed := roles.Needed(tier, e.release)
	if narrow := slices.DeleteFunc(slices.Clone(needed), func(p roles.Privilege) bool { return h.everywhere(p) || !h.anywhere(p) }); len(narrow) > 0 {
		f = f.note("It holds %s on some objects only. The others are hidden or refused.", some(roles.Names(narrow)))
	}
	if extra := h.beyond(roles.Names(needed)); len(extra) > 0 {
		f = f.note("It holds more than the tier needs, which matters if its secret gets out: %s. Unless you opted in to that, make a narrower token with proxmox-mcp bootstrap.", some(extra))
	}
	return f
}

func (e *exam) grantFix() string {
	who := e.identity()
	at := max(strings.LastIndex(who.user, "@"), 0)
	if who.token == "" {
		return fmt.Sprintf("Grant %s a role on / under Datacenter > Permissions, or make a token with `proxmox-mcp bootstrap --tier %s`.", who.user, e.settings.Tier)
	}
	return fmt.Sprintf("Run `proxmox-mcp bootstrap --user %s --realm %s --token-name %s --tier %s` and paste its commands on a node. The token keeps its secret.",
		who.user[:at], strings.TrimPrefix(who.user[at:], "@"), who.token, e.settings.Tier)
}

func (e *exam) lowerTierFix(h held) string {
	for tier := e.settings.Tier - 1; tier >= safety.ReadOnly; tier-- {
		if !slices.ContainsFunc(h.lacking(tier, e.release), roles.Privilege.Vital) {
			return fmt.Sprintf(" Or set PVE_ACCESS_TIER=%s, which it has the privileges for.", tier)
		}
	}
	return ""
}

// shown is how many privileges a list names.
const shown = 8

func explained(privileges []roles.Privilege) string {
	var text strings.Builder
	for i, p := range privileges {
		if i == shown {
			return text.String() + fmt.Sprintf("\nand %d more", len(privileges)-shown)
		}
		fmt.Fprintf(&text, "\n%s, for %s", p.Name, p.For)
	}
	return text.String()
}

func some(names []string) string {
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
