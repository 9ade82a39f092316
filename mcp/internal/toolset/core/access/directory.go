// Package access explains who may do what, and plans changes to that.
package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A directory is Proxmox's user database, as far as the token sees it.
type directory struct {
	c     *reader.View
	users map[string]proxmoxapi.AccessUsersGetEntry
	acl   []proxmoxapi.ACLEntry
}

func read(ctx context.Context, c *reader.View) (*directory, error) {
	if own, err := c.Privileges(ctx, "/access"); err != nil || !own.Has("Sys.Audit") { // Proxmox would shorten the lists without a word
		return nil, cmp.Or(err, errors.New("the token needs Sys.Audit on /access to see other people's rights"))
	}
	users, err := c.API.AccessUsersGet(ctx, proxmoxapi.AccessUsersGetParams{Full: new(true)})
	acl, aclErr := c.API.AccessACLGet(ctx)
	slices.SortFunc(acl, func(a, b proxmoxapi.ACLEntry) int { return cmp.Compare(a.Path+" "+a.RoleID, b.Path+" "+b.RoleID) })
	return &directory{c, lo.KeyBy(users, func(u proxmoxapi.AccessUsersGetEntry) string { return u.UserID }), acl}, cmp.Or(err, aclErr)
}

// ids lists every user, each followed by their tokens.
func (d *directory) ids() (ids []string) {
	for _, id := range slices.Sorted(maps.Keys(d.users)) {
		ids = append(ids, id)
		for _, t := range d.users[id].Tokens {
			ids = append(ids, id+"!"+t.TokenID)
		}
	}
	return ids
}

// resolve adds the realm to a name that only one user has.
func (d *directory) resolve(who string) (string, error) {
	if who = strings.TrimSpace(who); strings.Contains(who, "@") {
		return who, nil
	}
	found := lo.Filter(slices.Sorted(maps.Keys(d.users)), func(id string, _ int) bool { return strings.HasPrefix(strings.ToLower(id), strings.ToLower(who)+"@") })
	if len(found) != 1 {
		return "", fmt.Errorf("%.60q names %s: write user@realm, user@realm!token or @group. There are %s", who, text.Count(len(found), "user"),
			text.Some(lo.CoalesceSliceOrEmpty(found, d.ids()), 20))
	}
	return found[0], nil
}

func userOf(id string) string {
	if at := strings.LastIndex(id, "!"); at > strings.LastIndex(id, "@") {
		return id[:at]
	}
	return id
}

func (d *directory) token(id string) (proxmoxapi.APIToken, bool) {
	return lo.Find(d.users[userOf(id)].Tokens, func(t proxmoxapi.APIToken) bool { return userOf(id)+"!"+t.TokenID == id })
}

func (d *directory) separated(id string) bool {
	t, isToken := d.token(id)
	return isToken && lo.FromPtrOr(t.PrivSep, true)
}

// barred says why a login fails, of which Proxmox's rights take no account.
func (d *directory) barred(id string) string {
	u := d.users[userOf(id)]
	t, _ := d.token(id)
	past := func(end *int64) bool { return lo.FromPtr(end) > 0 && *end < time.Now().Unix() }
	switch {
	case !lo.FromPtrOr(u.Enable, true):
		return "disabled"
	case past(u.Expire) || past(t.Expire):
		return "expired"
	}
	return ""
}

// effective asks Proxmox.
func (d *directory) effective(ctx context.Context, id, aclPath string) ([]string, error) {
	byPath, err := d.c.API.AccessPermissionsGet(ctx, proxmoxapi.AccessPermissionsGetParams{UserID: &id, Path: &aclPath})
	return slices.Sorted(maps.Keys(byPath[aclPath])), err
}

func subjectOf(e proxmoxapi.ACLEntry) string { return lo.Ternary(e.Type == "group", "@", "") + e.UGID }

// deciding returns the entries that count on a path: those of the deepest level
// that has any, and there the user's own before their groups'.
func (d *directory) deciding(id, aclPath string) []proxmoxapi.ACLEntry {
	if !d.separated(id) {
		id = userOf(id)
	}
	for level := aclPath; ; level = path.Dir(level) {
		for _, subjects := range [][]string{{id}, lo.Map(reader.ListItems(d.users[id].Groups), func(g string, _ int) string { return "@" + g })} {
			if entries := lo.Filter(d.acl, func(e proxmoxapi.ACLEntry, _ int) bool {
				return e.Path == level && (level == aclPath || lo.FromPtrOr(e.Propagate, true)) && slices.Contains(subjects, subjectOf(e))
			}); len(entries) > 0 {
				return entries
			}
		}
		if level == "/" {
			return nil
		}
	}
}

// because names the entries behind the rights on a path. Those on its pool add to them.
func (d *directory) because(id, aclPath, pool string) string {
	if userOf(id) == "root@pam" && !d.separated(id) {
		return "being root@pam"
	}
	entries := d.deciding(id, aclPath)
	if pool != "" {
		entries = append(entries, d.deciding(id, "/pool/"+pool)...)
	}
	reasons := lo.Uniq(lo.Map(entries, func(e proxmoxapi.ACLEntry, _ int) string { return describe(e) }))
	if d.separated(id) && len(reasons) > 0 && userOf(id) != "root@pam" {
		reasons = append(reasons, "within what its user has")
	}
	return cmp.Or(strings.Join(reasons, ", "), "no entry")
}

func describe(e proxmoxapi.ACLEntry) string {
	return fmt.Sprintf("%s on %s%s%s", e.RoleID, e.Path, lo.Ternary(lo.FromPtrOr(e.Propagate, true), "", " alone"), lo.Ternary(e.Type == "group", " for @"+e.UGID, ""))
}

// rights are plain words for the privileges whose names begin so.
var rights = [][2]string{
	{"VM.PowerMgmt", "power"}, {"VM.Console", "console"}, {"VM.Backup", "backup"}, {"VM.Snapshot", "snapshot"}, {"VM.Migrate", "migrate"},
	{"VM.Clone", "clone"}, {"VM.Config.CDROM", "change discs"}, {"VM.Config.Cloudinit", "set cloud-init"}, {"VM.Config", "configure"}, {"VM.Allocate", "create and delete"},
	{"VM.Replicate", "replicate"}, {"VM.GuestAgent.Audit", "see inside"},
	{"VM.GuestAgent.File", "use files inside"}, {"VM.GuestAgent", "run commands"}, {"VM.Monitor", "run commands"}, {"Datastore.AllocateSpace", "use storage"},
	{"Datastore", "manage storage"}, {"Sys.Console", "node shell"}, {"Sys.Syslog", "read logs"}, {"Sys", "manage nodes"}, {"Permissions", "grant rights"},
	{"User", "manage users"}, {"Group", "manage users"}, {"Realm", "manage users"}, {"SDN.Use", "use networks"}, {"SDN", "manage networks"}, {"Pool", "manage pools"},
}

func inWords(privileges []string) string {
	if lo.Every(privileges, []string{"VM.Audit", "VM.Allocate", "VM.PowerMgmt", "VM.Config.Disk", "VM.Console", "VM.Backup", "VM.Migrate", "VM.Snapshot"}) {
		return lo.Ternary(slices.Contains(privileges, "Permissions.Modify"), "everything", "everything to guests")
	}
	var said []string
	for _, privilege := range privileges {
		right, _ := lo.Find(rights, func(r [2]string) bool { return strings.HasPrefix(privilege, r[0]) })
		viewing := strings.Count(privilege, ".") == 1 && strings.HasSuffix(privilege, ".Audit")
		said = append(said, lo.Ternary(viewing, "view", cmp.Or(right[1], privilege)))
	}
	return cmp.Or(strings.Join(slices.Compact(slices.Sorted(slices.Values(said))), ", "), "nothing")
}

// onGuests keeps the privileges that mean something on a guest.
func onGuests(privileges []string) []string {
	return lo.Filter(privileges, func(p string, _ int) bool { return strings.HasPrefix(p, "VM.") || p == "Permissions.Modify" })
}

func guestPath(g reader.Guest) string { return fmt.Sprint("/vms/", g.VMID) }
