// Package accessapi holds the simulator's handlers under /access.
package accessapi

import (
	"fmt"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/access"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

// A Cluster tells the handlers what lies outside the user database.
type Cluster struct {
	Name      func() string // empty for a node that is in no cluster
	Now       func() time.Time
	PoolPaths func() []string // the ACL paths of all members of pools, such as /vms/100
}

type api struct {
	db      *access.DB
	cluster Cluster
}

// Handlers returns the handlers, keyed as [wire.Config] wants them.
func Handlers(db *access.DB, cluster Cluster) map[string]wire.Handler {
	a := api{db, cluster}
	const token = "/access/users/{userid}/token/{tokenid}"
	return map[string]wire.Handler{
		"GET /access/ticket":        func(*wire.Request) (any, error) { return nil, nil },
		"POST /access/ticket":       a.login,
		"PUT /access/password":      write("", a.changePassword),
		"GET /access/permissions":   a.permissions,
		"GET /access/tfa":           a.listFactors,
		"POST /access/tfa/{userid}": a.addFactor,
		"GET /access/acl":           a.listACLs,
		"PUT /access/acl":           write("", a.updateACLs),

		"GET /access/users":             a.listUsers,
		"POST /access/users":            write("create user failed: ", a.createUser),
		"GET /access/users/{userid}":    a.readUser,
		"PUT /access/users/{userid}":    write("update user failed: ", a.updateUser),
		"DELETE /access/users/{userid}": write("", a.deleteUser),

		"GET /access/users/{userid}/token": a.listTokens,
		"GET " + token:                     a.readToken,
		"POST " + token:                    a.createToken,
		"PUT " + token:                     a.updateToken,
		"DELETE " + token:                  write("", a.deleteToken),

		"GET /access/groups":              a.listGroups,
		"POST /access/groups":             write("create group failed: ", a.createGroup),
		"GET /access/groups/{groupid}":    a.readGroup,
		"PUT /access/groups/{groupid}":    write("update group failed: ", a.updateGroup),
		"DELETE /access/groups/{groupid}": write("delete group failed: ", a.deleteGroup),

		"GET /access/roles":             a.listRoles,
		"POST /access/roles":            write("", a.createRole),
		"GET /access/roles/{roleid}":    a.readRole,
		"PUT /access/roles/{roleid}":    write("", a.updateRole),
		"DELETE /access/roles/{roleid}": write("", a.deleteRole),
	}
}

// write makes the handler of a change that has no result.
func write(prefix string, change func(*wire.Request) error) wire.Handler {
	return func(r *wire.Request) (any, error) { return nil, prefixed(prefix, change(r)) }
}

func prefixed(prefix string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s%w", prefix, err)
}

// lockedBadParam is what becomes of a 400 raised while Proxmox holds the lock on
// its user database: a 500 that quotes it.
func lockedBadParam(prefix, name, fault string) error {
	return fmt.Errorf("%s400 Parameter verification failed.\n%s: %s", prefix, name, fault)
}

// bit is a boolean as Proxmox sends it.
func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}

func bits(privileges access.Privileges) map[string]int {
	flags := map[string]int{}
	for privilege, propagates := range privileges {
		flags[privilege] = bit(propagates)
	}
	return flags
}
