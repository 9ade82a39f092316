package accessapi

import (
	"fmt"
	"slices"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/access"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

const aclFailed = "ACL update failed: "

// grantable matches the paths that can take an ACL.
var grantable = lazy.Regexp(`^/(|access(/(groups|realm)(/[\w.-]+)?)?|(nodes|storage)(/[\w.-]+)?|` +
	`pool(/[\w.-]+){0,3}|mapping(/[\w.-]+){0,2}|vms(/[1-9]\d{2,})?|` +
	`sdn(/controllers(/[\w-]+)?|/(dns|fabrics|ipams)(/[a-zA-Z0-9]+)?|/zones(/[\w.-]+(/[\w.-]+(/[1-9]\d{0,3})?)?)?)?)$`)

func (a api) withACLPaths(paths ...string) []string {
	for _, acl := range a.db.ACLs {
		paths = append(paths, acl.Path)
	}
	return paths
}

func (a api) permissions(r *wire.Request) (any, error) {
	subject := r.Caller
	if r.Has("userid") {
		subject = r.Caller.As(r.String("userid"))
	}
	if subject.ID != r.Caller.ID && subject.User() != r.Caller.ID {
		if err := r.Caller.Require("/access", "Sys.Audit"); err != nil {
			return nil, err
		}
	}
	if path := r.String("path"); path != "" {
		return map[string]map[string]int{path: bits(subject.Privileges(path))}, nil
	}
	byPath := map[string]map[string]int{}
	paths := a.withACLPaths("/", "/access", "/access/groups", "/nodes", "/pool", "/sdn", "/storage", "/vms")
	for _, path := range append(paths, a.cluster.PoolPaths()...) {
		if held := subject.Privileges(path); len(held) > 0 {
			byPath[path] = bits(held)
		}
	}
	return byPath, nil
}

func (a api) listACLs(r *wire.Request) (any, error) {
	type row struct {
		Path      string `json:"path"`
		Type      string `json:"type"`
		Subject   string `json:"ugid"`
		Role      string `json:"roleid"`
		Propagate int    `json:"propagate"`
	}
	rows := []row{}
	seesAll := r.Caller.Can("/access", "Sys.Audit")
	for _, acl := range a.db.ACLs {
		if seesAll || r.Caller.CanAny(acl.Path, wire.PrivilegesToGrant(acl.Path)...) {
			rows = append(rows, row{acl.Path, access.KindOf(acl.Subject), acl.Subject, acl.Role, bit(acl.Propagate)})
		}
	}
	return rows, nil
}

// updateACLs grants or revokes every role for every subject, or changes nothing.
func (a api) updateACLs(r *wire.Request) error {
	subjects := slices.Concat(r.List("groups"), r.List("users"), r.List("tokens"))
	if len(subjects) == 0 {
		const fault = "either 'users', 'groups' or 'tokens' is required."
		return wire.BadParams(map[string]string{"users": fault, "groups": fault, "tokens": fault})
	}
	path, revoke := access.NormalizePath(r.String("path")), r.Bool("delete")
	if path == "" || !revoke && !grantable().MatchString(path) {
		return wire.BadParam("path", "invalid ACL path '%s'", r.String("path"))
	}
	var acls []access.ACL
	for _, role := range r.List("roles") {
		for _, subject := range subjects {
			acl := access.ACL{Path: path, Subject: subject, Role: role, Propagate: r.BoolOr("propagate", true)}
			if err := a.db.CheckACL(acl); err != nil {
				return prefixed(aclFailed, err)
			}
			if fault := a.overreach(r.Caller.Privileges(path), acl, revoke); fault != "" {
				return lockedBadParam(aclFailed, "role", fault)
			}
			acls = append(acls, acl)
		}
	}
	for _, acl := range acls {
		if revoke {
			a.db.Revoke(acl)
		} else if err := a.db.Grant(acl); err != nil {
			return prefixed(aclFailed, err)
		}
	}
	return nil
}

// overreach tells why the holder of some privileges may not touch an ACL:
// without Permissions.Modify, nobody hands on more than they have.
func (a api) overreach(held access.Privileges, acl access.ACL, revoke bool) string {
	attempt := fmt.Sprintf("Cannot add role '%s'", acl.Role)
	if revoke {
		attempt = fmt.Sprintf("Cannot remove role '%s'", acl.Role)
	}
	if held.Has("Permissions.Modify") {
		return ""
	}
	if acl.Role == access.NoAccess {
		return attempt + " - requires 'Permissions.Modify'"
	}
	for _, privilege := range a.db.Roles[acl.Role] {
		switch {
		case !held.Has(privilege):
			return attempt + " - requires 'Permissions.Modify' or superset of privileges."
		case acl.Propagate && !held[privilege] && !revoke:
			return attempt + " with propagation - requires 'Permissions.Modify' or propagated superset of privileges."
		}
	}
	return ""
}
