package health

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

var accessChecks = []Check{
	{"token-expiring", Warning, "An API token expires within 14 days",
		"Extend it (pveum user token modify), or what uses it stops.", perToken(func(f *facts, _ string, t proxmoxapi.APIToken) []string {
			end := time.Unix(lo.FromPtr(t.Expire), 0)
			return when(end.After(f.now) && end.Sub(f.now) < 14*day, "%s", expiry(end))
		})},
	{"token-expired", Info, "An API token has expired", "Extend or remove it (pveum user token).",
		perToken(func(f *facts, _ string, t proxmoxapi.APIToken) []string { return f.expired(t.Expire) })},
	{"token-root", Info, "An API token has all of root's privileges",
		"Replace it with one that has only the roles it needs.", perToken(func(_ *facts, user string, t proxmoxapi.APIToken) []string {
			return when(user == "root@pam" && t.PrivSep != nil && !*t.PrivSep, "no privilege separation")
		})},
	{"user-expired", Info, "An account has expired and is still there", "Extend, disable or remove it (pveum user).", func(f *facts) []string {
		return each(f.enabledUsers(), func(u proxmoxapi.AccessUsersGetEntry) []string { return about(u.UserID, f.expired(u.Expire)) })
	}},
	{"admin-no-second-factor", Warning, "An administrator logs in by a password alone", "Add a second factor under Datacenter > Permissions > Two Factor.", func(f *facts) []string {
		return each(f.enabledUsers(), func(u proxmoxapi.AccessUsersGetEntry) []string {
			admin := slices.ContainsFunc(f.acl, func(e proxmoxapi.ACLEntry) bool {
				return e.Path == "/" && e.RoleID == "Administrator" && (e.UGID == u.UserID || e.Type == "group" && slices.Contains(reader.ListItems(u.Groups), e.UGID))
			})
			// One with a token may well have no password, and a provider or a directory may ask for its own factor.
			byPassword := len(u.Tokens) == 0 && slices.Contains([]string{"pam", "pve"}, u.RealmType)
			return when(f.factors != nil && admin && byPassword && len(f.factors[u.UserID]) == 0 && f.expired(u.Expire) == nil, "%s", u.UserID)
		})
	}},
	{"acl-no-guest", Warning, "A permission names a VMID that is free, and the next guest with it will inherit that", "Remove it (pveum acl delete).", func(f *facts) []string {
		return each(f.acl, func(e proxmoxapi.ACLEntry) []string {
			return when(f.absent[guestOfEntry(e)], "%s (%s for %s)", e.Path, e.RoleID, e.UGID)
		})
	}},
	{"protect-unmatched", Warning, "A selector of the protected guests matches no guest that the token can see",
		"Correct or remove it in PROXMOX_MCP_PROTECT or the instance. To see a pool's members the token needs Pool.Audit.", func(f *facts) []string {
			var guests []safety.Guest
			for _, g := range f.Guests {
				guests = append(guests, g.Guest)
			}
			return safety.Unmatched(f.protected, guests)
		}},
	{"firewall-off", Info, "The cluster's firewall is off, so no node's or guest's rules apply",
		"Allow your own access first, then enable it, unless another firewall does this work.", func(f *facts) []string {
			return when(f.firewall != nil && lo.FromPtr(f.firewall.Enable) == 0, "enable is 0 in the datacenter's options")
		}},
}

func (f *facts) enabledUsers() []proxmoxapi.AccessUsersGetEntry {
	return slices.DeleteFunc(slices.Clone(f.users), func(u proxmoxapi.AccessUsersGetEntry) bool { return u.Enable != nil && !*u.Enable })
}

// expired reads an expiry in which 0 is never.
func (f *facts) expired(expire *int64) []string {
	end := time.Unix(lo.FromPtr(expire), 0)
	return when(end.Unix() > 0 && end.Before(f.now), "%s", expiry(end))
}

func perToken(find func(f *facts, user string, t proxmoxapi.APIToken) []string) finder {
	return func(f *facts) []string {
		return each(f.enabledUsers(), func(u proxmoxapi.AccessUsersGetEntry) []string {
			return each(u.Tokens, func(t proxmoxapi.APIToken) []string { return about(u.UserID+"!"+t.TokenID, find(f, u.UserID, t)) })
		})
	}
}

// guestOfEntry is 0 for an entry that is not on one guest.
func guestOfEntry(e proxmoxapi.ACLEntry) int64 {
	vmid, _ := strconv.ParseInt(strings.TrimPrefix(e.Path, "/vms/"), 10, 64)
	return vmid
}
