package reader

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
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
	var (
		onAll Privileges
		err   error
		acl   []proxmoxapi.ACLEntry
	)
	Together(func() { onAll, err = v.Privileges(ctx, "/vms") }, func() { acl, _ = v.API.AccessACLGet(ctx) }) // it takes Sys.Audit
	if err != nil {
		return ""
	}
	if onAll["VM.Audit"] {
		return v.hiddenByRule(ctx, acl)
	}
	if anywhere, err := v.API.AccessPermissionsGet(ctx); err == nil && len(anywhere) == 0 {
		return "The token has no privileges, so it sees nothing. With privilege separation a token needs a role of its own: " +
			"pveum acl modify / --tokens 'USER@REALM!NAME' --roles PVEAuditor"
	}
	return "The token lacks VM.Audit on /vms, so there may be guests that it cannot see."
}

// hiddenByRule finds the guests and pools whose own entries take away what /vms
// gives. Proxmox leaves a path on which nothing is held out of the token's privileges.
func (v *View) hiddenByRule(ctx context.Context, acl []proxmoxapi.ACLEntry) string {
	paths := lo.Uniq(lo.FilterMap(acl, func(e proxmoxapi.ACLEntry, _ int) (string, bool) {
		return e.Path, strings.HasPrefix(e.Path, "/vms/") || strings.HasPrefix(e.Path, "/pool") && e.RoleID == "NoAccess"
	}))
	if len(paths) == 0 {
		return ""
	}
	grants, _ := v.Grants(ctx) // unread, every entry may hide
	paths = lo.Filter(paths, func(path string, _ int) bool {
		return len(grants[path]) == 0 || strings.HasPrefix(path, "/vms/") && !grants[path].Has("VM.Audit")
	})
	slices.Sort(paths)
	const mostAsked = 20
	for i, answer := range Each(ctx, lo.Slice(paths, 0, mostAsked), func(ctx context.Context, path string) (bool, error) {
		vmid, _ := strconv.ParseInt(strings.TrimPrefix(path, "/vms/"), 10, 64)
		return IsVMID(vmid) && v.CheckVMID(ctx, vmid) == nil, nil
	}) {
		if answer.Value { // an entry for a VMID that no guest has
			paths[i] = ""
		}
	}
	if paths = lo.Compact(paths); len(paths) == 0 {
		return ""
	}
	return "An ACL entry hides " + text.Some(paths, 5) + " from the token, so there may be guests that it cannot see."
}
