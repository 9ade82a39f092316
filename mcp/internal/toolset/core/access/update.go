package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/words"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A Change sets what a user, token or group can do to some guests.
type Change struct {
	Who, Guests string
	Can         []string
	Storage     string // for backups
}

var privilegesFor = map[string]string{"view": "VM.Audit", "power": "VM.PowerMgmt", "console": "VM.Console", "backup": "VM.Backup"}

type update struct {
	*directory
	p     *plan.Builder
	who   string
	roles map[string][]string
	role  string
	// grantees get the entries: who, and the user of a token if both are new.
	grantees []string
}

// Plan records the change. It touches only entries on the guests themselves, and on a storage for backups.
func (change Change) Plan(ctx context.Context, c *reader.View, p *plan.Builder) error {
	d, err := read(ctx, c)
	if err != nil {
		return err
	}
	u := &update{directory: d, p: p}
	if u.who, err = d.resolve(change.Who); err != nil {
		return err
	}
	if u.grantees = []string{u.who}; u.who == "root@pam" {
		return errors.New("root@pam can do everything, whatever the entries say")
	} else if _, isToken := d.token(u.who); isToken && !d.separated(u.who) {
		return fmt.Errorf("%s has no privilege separation, so it has the rights of %s and no entry of its own counts: change those, or make a new token", u.who, userOf(u.who))
	}
	guests, err := ops.Choose(ctx, c, p, change.Guests)
	if err != nil {
		return err
	}
	can := lo.Uniq(lo.Map(change.Can, func(right string, _ int) string { return strings.ToLower(right) }))
	if err := u.chooseRole(ctx, can); err != nil {
		return err
	}
	if guests, err = ops.Allowed(ctx, c, p, guests, func(scratch *plan.Builder, g reader.Guest) error {
		return scratch.API.AccessACLPut(ctx, entry(u.who, "NoAccess", guestPath(g), false))
	}); err != nil {
		return err
	}
	if err := u.weigh(ctx, guests); err != nil {
		return err
	}
	created, err := u.create(ctx)
	for _, g := range guests {
		err = cmp.Or(err, u.set(ctx, g))
	}
	if slices.Contains(can, "backup") && err == nil {
		err = u.lendStorage(ctx, change.Storage)
	}
	if p.Summary("%set %s do this to %s: %s", lo.Ternary(created, "Create the login and l", "L"), u.who, words.Guests(guests), strings.Join(can, ", ")); p.Len() == 0 {
		p.Summary("Nothing to do: %s has these entries already", u.who)
	} else if !strings.HasPrefix(u.who, "@") {
		p.Check(holds(held{u.who, lo.Map(guests, func(g reader.Guest, _ int) string { return guestPath(g) }), onGuests(u.roles[u.role])}), "Proxmox gives these rights")
	}
	return err
}

func (u *update) chooseRole(ctx context.Context, can []string) error {
	roles, err := u.c.API.AccessRolesGet(ctx)
	u.roles = lo.SliceToMap(roles, func(r proxmoxapi.AccessRolesGetEntry) (string, []string) { return r.RoleID, reader.ListItems(r.Privs) })
	if u.role = map[string]string{"admin": "PVEVMAdmin", "nothing": "NoAccess"}[strings.Join(can, ",")]; u.role != "" || err != nil {
		return err
	}
	if len(can) == 0 || !lo.Every(lo.Keys(privilegesFor), can) {
		return tool.BadArgument("can takes any of view, power, console and backup, or else admin or nothing alone.")
	}
	can = slices.Sorted(slices.Values(lo.Union(can, []string{"view"}))) // without it the guest is not listed
	wanted := lo.Map(can, func(right string, _ int) string { return privilegesFor[right] })
	for _, name := range slices.Sorted(maps.Keys(u.roles)) {
		if lo.ElementsMatch(u.roles[name], wanted) {
			u.role = name
			return nil
		}
	}
	if u.role = "Guest" + strings.Join(lo.Map(can, func(right string, _ int) string { return words.Capital(right) }), ""); lo.HasKey(u.roles, u.role) {
		return fmt.Errorf("the role %s exists, with other privileges than %s: rename it or correct it", u.role, strings.Join(wanted, ", "))
	}
	if own, err := u.c.Privileges(ctx, "/access"); err != nil || !own.Has("Sys.Modify") {
		return cmp.Or(err, fmt.Errorf("no role has just these privileges, and the token may not add one. On a node, run this once, and call again: pveum role add %s --privs %s", u.role, strings.Join(wanted, ",")))
	}
	u.roles[u.role] = wanted
	return u.p.Step("add the role %s", u.role).AccessRolesPost(ctx, proxmoxapi.AccessRolesPostParams{RoleID: u.role, Privs: new(strings.Join(wanted, ","))})
}

// weigh warns of what the new entries take away or cannot, and refuses what nobody could fix.
func (u *update) weigh(ctx context.Context, guests []reader.Guest) error {
	ids, given := u.members(u.who), u.roles[u.role]
	if len(ids)*len(guests) > 4*mostAsked {
		return fmt.Errorf("that is %d logins on %d guests, and one call weighs %d pairs: choose fewer guests", len(ids), len(guests), 4*mostAsked)
	}
	warnings := map[string][]string{}
	for _, g := range guests {
		if _, known := u.users[userOf(u.who)]; known && userOf(u.who) != u.who {
			if its, err := u.effective(ctx, userOf(u.who), guestPath(g)); err != nil || !lo.Every(its, given) {
				return cmp.Or(err, fmt.Errorf("a token can do only what its user can, and %s can do this to %s: %s. Give the user the rights first", userOf(u.who), g, inWords(onGuests(its))))
			}
		}
		for _, id := range ids {
			now, err := u.effective(ctx, id, guestPath(g))
			if err != nil {
				return err
			}
			var byPool []string
			for _, e := range u.deciding(id, "/pool/"+g.Pool) {
				if g.Pool != "" && e.RoleID == "NoAccess" && u.role != "NoAccess" {
					return fmt.Errorf("%s has NoAccess on the pool %s, which wins over any entry on %s: remove that first", id, g.Pool, g)
				} else if g.Pool != "" && u.role != "NoAccess" {
					byPool = append(byPool, u.roles[e.RoleID]...)
				}
			}
			lost, kept := lo.Without(onGuests(now), slices.Concat(given, byPool)...), lo.Without(onGuests(byPool), given...)
			if err := u.mayLose(ctx, id, g, lost); err != nil {
				return err
			}
			for what, privileges := range map[string][]string{"LOSES what it has by " + u.because(id, guestPath(g), ""): lost, "keeps what it has by the pool " + g.Pool: kept} {
				if warning := fmt.Sprintf("%s %s (%s) on", id, what, inWords(privileges)); len(privileges) > 0 && id != "root@pam" {
					warnings[warning] = append(warnings[warning], g.Short())
				}
			}
		}
	}
	for _, warning := range slices.Sorted(maps.Keys(warnings)) {
		u.p.Warn("%s %s.", warning, text.Some(warnings[warning], 8))
	}
	return nil
}

func (u *update) mayLose(ctx context.Context, id string, g reader.Guest, lost []string) error {
	if len(lost) > 0 && id != "root@pam" && (id == u.c.Login || id == userOf(u.c.Login)) {
		return fmt.Errorf("that would take rights on %s from %s, as which this server logs in", g, u.c.Login)
	}
	if id == "root@pam" || !slices.Contains(lost, "Permissions.Modify") {
		return nil
	}
	for _, other := range lo.Without(lo.Keys(u.users), append(u.members(u.who), "root@pam")...) {
		if u.barred(other) == "" && u.because(other, guestPath(g), g.Pool) != "no entry" {
			if its, err := u.effective(ctx, other, guestPath(g)); err != nil || slices.Contains(its, "Permissions.Modify") {
				return err
			}
		}
	}
	return fmt.Errorf("%s is the last administrator of %s beside root@pam, so its rights there stay", id, g)
}

func (u *update) create(ctx context.Context) (created bool, err error) {
	user := userOf(u.who)
	_, known := u.users[user]
	_, hasToken := u.token(u.who)
	if group, isGroup := strings.CutPrefix(u.who, "@"); isGroup {
		_, err = u.c.API.AccessGroupsItemGet(ctx, group)
		return false, err
	} else if known && (user == u.who || hasToken) {
		return false, nil
	} else if u.role == "NoAccess" {
		return false, fmt.Errorf("there is no %.60q.%s", u.who, text.Suggest(u.who, u.ids()))
	}
	if own, err := u.c.Privileges(ctx, "/access/groups"); !known && !own.Has("User.Modify") {
		return false, cmp.Or(err, fmt.Errorf("there is no user %.60q, and the token may not add one. Add it in Proxmox, or give the token User.Modify and Realm.AllocateUser", user))
	}
	if !known {
		u.grantees = lo.Union(u.grantees, []string{user})
		u.p.Caution("There is no user %s yet.%s", user, text.Suggest(user, u.ids()))
		if err = u.p.Step("add the user %s", user).AccessUsersPost(ctx, proxmoxapi.AccessUsersPostParams{UserID: user}); u.who == user && strings.HasSuffix(user, "@pve") {
			u.p.Note("It has no password yet. Set one under Datacenter > Permissions > Users, or on a node with pveum passwd.")
		}
	}
	if err == nil && user != u.who {
		_, err = u.p.Step("add the token %s", u.who).AccessUsersTokenItemPost(ctx, user, u.who[len(user)+1:], proxmoxapi.AccessUsersTokenItemPostParams{PrivSep: new(true)})
		u.p.Report(tokenReport(u.p.Last().ID))
	}
	return true, err
}

func entry(who, role, aclPath string, remove bool) proxmoxapi.AccessACLPutParams {
	params := proxmoxapi.AccessACLPutParams{Path: aclPath, Roles: role, Delete: lo.EmptyableToPtr(remove)}
	switch group, isGroup := strings.CutPrefix(who, "@"); {
	case isGroup:
		params.Groups = &group
	case userOf(who) != who:
		params.Tokens = &who
	default:
		params.Users = &who
	}
	return params
}

// set adds before it removes, so that no wider right from above shows through in between.
func (u *update) set(ctx context.Context, g reader.Guest) (err error) {
	for _, who := range u.grantees {
		old := lo.FilterMap(u.acl, func(e proxmoxapi.ACLEntry, _ int) (string, bool) {
			return e.RoleID, e.Path == guestPath(g) && subjectOf(e) == who
		})
		if !slices.Contains(old, u.role) {
			err = cmp.Or(err, u.p.Step("give %s %s on %s", who, u.role, g).AccessACLPut(ctx, entry(who, u.role, guestPath(g), false)))
		}
		if old = lo.Without(old, u.role); len(old) > 0 {
			err = cmp.Or(err, u.p.Step("take %s on %s from %s", strings.Join(old, ", "), g, who).AccessACLPut(ctx, entry(who, strings.Join(old, ","), guestPath(g), true)))
		}
	}
	return err
}

// lendStorage adds what a backup needs beside VM.Backup.
func (u *update) lendStorage(ctx context.Context, id string) error {
	r, err := u.c.Resources(ctx)
	if err != nil {
		return err
	}
	storages, err := r.StoragesFor("backup", "", id)
	if err != nil {
		return err
	}
	at := "/storage/" + reader.PreferShared(storages).ID
	for _, who := range u.grantees {
		// The entry would replace what comes from above, so that is given again.
		roles := lo.Map(u.deciding(who, at), func(e proxmoxapi.ACLEntry, _ int) string { return e.RoleID })
		if slices.Contains(roles, "NoAccess") {
			return fmt.Errorf("%s has NoAccess on %s: give another storage", who, at)
		}
		if !slices.ContainsFunc(roles, func(role string) bool { return slices.Contains(u.roles[role], "Datastore.AllocateSpace") }) {
			u.p.Note("For backups, %s may also use the space of %s.", who, at)
			err = cmp.Or(err, u.p.Step("let %s use %s", who, at).AccessACLPut(ctx, entry(who, strings.Join(lo.Union(roles, []string{"PVEDatastoreUser"}), ","), at, false)))
		}
	}
	return err
}

type held struct {
	Who               string
	Paths, Privileges []string
}

var holds = ops.Condition("rights-held", func(ctx context.Context, c *reader.View, h held, _ *plan.Result) (bool, error) {
	for i, now := range reader.Each(ctx, h.Paths, func(ctx context.Context, at string) ([]string, error) {
		return (&directory{c: c}).effective(ctx, h.Who, at)
	}) {
		if now.Err != nil || !lo.Every(now.Value, h.Privileges) || len(h.Privileges) == 0 && len(now.Value) > 0 {
			return false, cmp.Or(now.Err, fmt.Errorf("the entries are stored, but %s can do this on %s: %s. access_report says why", h.Who, h.Paths[i], inWords(now.Value)))
		}
	}
	return true, nil
})

// tokenReport also follows a failure, since Proxmox shows the secret only once.
var tokenReport = ops.AlwaysReporter("new-token", func(_ context.Context, _ *reader.View, step int, outcome plan.Outcome) (string, error) {
	token, _ := plan.Reply[proxmoxapi.AccessUsersTokenItemPostResult](outcome.Results[step])
	if token.Value == "" {
		return "", nil
	}
	return fmt.Sprintf("%s\nThe secret of %s, which is shown only now: %s", outcome.Headline(), token.FullTokenID, token.Value), nil
})
