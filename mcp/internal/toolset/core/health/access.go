package health

import (
	"slices"
	"time"

	"github.com/samber/lo"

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
