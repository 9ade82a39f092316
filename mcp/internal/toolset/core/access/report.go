package access

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// mostAsked bounds the requests for effective rights in one call.
const mostAsked = 500

// Report says what somebody can do, who can do what to a guest, or with neither how all logins stand.
func Report(ctx context.Context, c *reader.View, who, guest string, page tool.Page) (string, error) {
	d, err := read(ctx, c)
	if err != nil {
		return "", err
	}
	ids := d.ids()
	if who != "" {
		if who, err = d.resolve(who); err != nil {
			return "", err
		}
		if ids = d.members(who); len(ids) == 0 {
			return "", fmt.Errorf("there is no %.60q, or it has no members.%s", who, text.Suggest(who, d.ids()))
		}
	}
	var doc text.Doc
	var rows [][]string
	switch {
	case guest != "":
		rows, err = d.onGuest(ctx, &doc, ids, guest, who != "")
	case who == "" || strings.HasPrefix(who, "@"):
		rows = d.review(ctx, &doc, ids)
	default:
		rows, err = d.everywhere(ctx, &doc, who)
	}
	if err == nil && len(rows) > 1 {
		err = page.Table(&doc, rows[0], rows[1:], 100)
	}
	return doc.String(), err
}

// members returns the users of a group, or the user or token itself if that exists.
func (d *directory) members(who string) []string {
	group, isGroup := strings.CutPrefix(who, "@")
	return lo.Filter(d.ids(), func(id string, _ int) bool {
		return id == who || isGroup && slices.Contains(reader.ListItems(d.users[id].Groups), group)
	})
}

func (d *directory) label(id string) string {
	return id + lo.Ternary(d.barred(id) == "", "", " ("+d.barred(id)+", so it cannot log in)")
}

func (d *directory) onGuest(ctx context.Context, doc *text.Doc, ids []string, ref string, all bool) ([][]string, error) {
	g, err := d.c.Guest(ctx, ref)
	if err != nil {
		return nil, err
	}
	// Nobody has a right without an entry.
	ids = lo.Filter(ids, func(id string, _ int) bool { return all || d.because(id, guestPath(g), g.Pool) != "no entry" })
	if len(ids) > mostAsked {
		return nil, fmt.Errorf("%d logins may have rights on %s, and one call asks about %d: give who", len(ids), g, mostAsked)
	}
	rows := [][]string{{"WHO", "CAN", "BY"}}
	for i, answer := range reader.Each(ctx, ids, func(ctx context.Context, id string) ([]string, error) { return d.effective(ctx, id, guestPath(g)) }) {
		if held := onGuests(answer.Value); answer.Err != nil {
			return nil, answer.Err
		} else if all || len(held) > 0 {
			rows = append(rows, []string{d.label(ids[i]), inWords(held), d.because(ids[i], guestPath(g), g.Pool)})
		}
	}
	doc.Line("Rights on %s, as Proxmox works them out:", g)
	if onPools, _ := d.c.Privileges(ctx, "/pool"); !onPools["Pool.Audit"] {
		doc.Line("Without Pool.Audit on /pool, rights that come from its pool may be missing here.")
	}
	return rows, nil
}

func (d *directory) everywhere(ctx context.Context, doc *text.Doc, id string) ([][]string, error) {
	byPath, err := d.c.API.AccessPermissionsGet(ctx, proxmoxapi.AccessPermissionsGetParams{UserID: &id})
	guests, guestsErr := d.c.Guests(ctx)
	pools := lo.SliceToMap(guests, func(g reader.Guest) (string, string) { return guestPath(g), g.Pool })
	// A path on which nothing is held is not listed, and may be an exception worth showing.
	paths := lo.Union(lo.Keys(byPath), lo.Map(d.acl, func(e proxmoxapi.ACLEntry, _ int) string { return e.Path }))
	slices.Sort(paths)
	var order [][2]string
	places := map[[2]string][]string{}
	for _, at := range paths {
		held := slices.Sorted(maps.Keys(byPath[at]))
		row := [2]string{inWords(lo.Ternary(strings.HasPrefix(at, "/vms"), onGuests(held), held)), d.because(id, at, pools[at])}
		inherited := at != "/" && row[1] == d.because(id, path.Dir(at), "") && (len(held) == 0) == (len(byPath[path.Dir(at)]) == 0)
		if !inherited && (len(held) > 0 || row[1] != "no entry") {
			order, places[row] = append(order, row), append(places[row], at)
		}
	}
	doc.Line("%s %s.", d.label(id), lo.Ternary(len(byPath) == 0, "can do nothing", "has these rights, which also hold below each path unless a row says otherwise"))
	return append([][]string{{"ON", "CAN", "BY"}}, lo.Map(lo.Uniq(order), func(row [2]string, _ int) []string {
		return []string{text.Some(places[row], 10), row[0], row[1]}
	})...), cmp.Or(err, guestsErr)
}

func (d *directory) review(ctx context.Context, doc *text.Doc, ids []string) [][]string {
	factors, err := SecondFactors(ctx, d.c)
	rows := [][]string{{"WHO", "EXPIRES", "SECOND FACTOR", "ENTRIES"}}
	for _, id := range ids {
		u := d.users[userOf(id)]
		t, isToken := d.token(id)
		entries := lo.FilterMap(d.acl, func(e proxmoxapi.ACLEntry, _ int) (string, bool) {
			return describe(e), subjectOf(e) == id || !isToken && e.Type == "group" && slices.Contains(reader.ListItems(u.Groups), e.UGID)
		})
		factor := cmp.Or(strings.Join(factors[id], ", "), lo.Ternary(u.RealmType == "openid", "up to its provider", "none"))
		switch {
		case isToken && !d.separated(id):
			factor, entries = "", []string{"all that its user has"}
		case isToken:
			factor = ""
		case err != nil:
			factor = reader.Unread(err)
		}
		if id == "root@pam" {
			entries = []string{"everything, whatever the entries say"}
		}
		end := lo.Min(lo.Compact([]int64{lo.FromPtr(u.Expire), lo.FromPtr(t.Expire)}))
		rows = append(rows, []string{d.label(id), lo.Ternary(end == 0, "never", time.Unix(end, 0).Format(time.DateOnly)), factor, cmp.Or(text.Some(entries, 6), "none")})
	}
	doc.Line("%s. Give who for the rights that follow from the entries.", text.Count(len(ids), "login"))
	return rows
}

// SecondFactors returns the kinds that each user has switched on. Recovery keys are none.
func SecondFactors(ctx context.Context, c *reader.View) (map[string][]string, error) {
	users, err := c.API.AccessTFAGet(ctx)
	return lo.SliceToMap(users, func(u proxmoxapi.AccessTFAGetEntry) (string, []string) {
		return u.UserID, lo.Uniq(lo.FilterMap(u.Entries, func(e proxmoxapi.TFAEntry, _ int) (string, bool) {
			return e.Type, e.Type != "recovery" && lo.FromPtrOr(e.Enable, true)
		}))
	}), err
}
