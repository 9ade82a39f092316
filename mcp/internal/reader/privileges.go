package reader

import (
	"context"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// Privileges are what the token may do on one path, and whether each
// propagates. Proxmox filters lists by them without a word, so an empty list
// proves nothing until they are known.
type Privileges map[string]bool

// Has reports whether the privilege is held on the path itself.
func (p Privileges) Has(privilege string) bool {
	_, ok := p[privilege]
	return ok
}

// Privileges returns what the token may do on an ACL path, such as /vms/100.
func (v *View) Privileges(ctx context.Context, path string) (Privileges, error) {
	byPath, err := v.API.AccessPermissionsGet(ctx, proxmoxapi.AccessPermissionsGetParams{Path: &path})
	return byPath[path], err
}

// HiddenGuests returns a sentence if the token may not see every guest.
func (v *View) HiddenGuests(ctx context.Context) string {
	if onAll, err := v.Privileges(ctx, "/vms"); err != nil || onAll["VM.Audit"] {
		return ""
	}
	if anywhere, err := v.API.AccessPermissionsGet(ctx); err == nil && len(anywhere) == 0 {
		return "The token has no privileges, so it sees nothing. With privilege separation a token needs a role of its own: " +
			"pveum acl modify / --tokens 'USER@REALM!NAME' --roles PVEAuditor"
	}
	return "The token lacks VM.Audit on /vms, so there may be guests that it cannot see."
}
