package wire

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/access"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/validate"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// permit makes the check that the API description gives for an operation.
// It comes before validation, so the parameters may hold anything.
func (c Caller) permit(rule *spec.Permissions, params Params) error {
	switch {
	case c.IsRoot(), c.ID == "" && rule != nil && rule.User == "world":
		return nil
	case c.ID == "":
		return Forbidden("user != null")
	case rule == nil:
		return Forbidden("user != root@pam")
	case rule.User == "all":
		return nil
	case len(rule.Check) == 0:
		return Forbidden("")
	}
	return c.evaluate(rule.Check, params)
}

// A finalError ends the whole check, even inside an "or".
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// An expression is a test's name followed by its arguments.
type expression []any

func (e expression) at(i int) any {
	if i < len(e) {
		return e[i]
	}
	return nil
}

func (e expression) text(i int) string {
	if e.at(i) == nil {
		return ""
	}
	return fmt.Sprint(e[i])
}

func (e expression) sub(i int) expression {
	list, _ := e.at(i).([]any)
	return list
}

func (e expression) texts(i int) []string {
	var texts []string
	for j := range e.sub(i) {
		texts = append(texts, e.sub(i).text(j))
	}
	return texts
}

// option returns the argument that follows a name such as "any".
func (e expression) option(name string) string {
	for i := range e {
		if e.text(i) == name {
			return e.text(i + 1)
		}
	}
	return ""
}

func (c Caller) evaluate(e expression, params Params) error {
	switch e.text(0) {
	case "and":
		for i := 1; i < len(e); i++ {
			if err := c.evaluate(e.sub(i), params); err != nil {
				return finalError{err}
			}
		}
		return nil
	case "or":
		for i := 1; i < len(e); i++ {
			if err := c.evaluate(e.sub(i), params); err == nil || errors.As(err, new(finalError)) {
				return err
			}
		}
		return Forbidden("")
	case "perm":
		if needed := e.option("require_param"); needed != "" && !params.Has(needed) {
			return Forbidden("")
		}
		if validate.Truthy(e.option("any")) {
			return c.RequireAny(aclPath(e.text(1), params), e.texts(2)...)
		}
		return c.Require(aclPath(e.text(1), params), e.texts(2)...)
	case "perm-modify":
		if path := aclPath(e.text(1), params); path != "" { // the handler refuses any other
			return c.RequireAny(path, PrivilegesToGrant(path)...)
		}
		return nil
	case "userid-group":
		return c.managesUser(e.texts(1), e.option("groups_param"), params)
	case "userid-param":
		return c.standsForUser(e.text(1), validate.Text(params["userid"]))
	}
	return finalError{NotModelled("the permission test " + e.text(0))}
}

var placeholder = lazy.Regexp(`\{[^}]+\}`)

// aclPath fills a template such as /vms/{vmid}. It is empty if the result is no ACL path.
func aclPath(template string, params Params) string {
	return access.NormalizePath(placeholder().ReplaceAllStringFunc(template, func(name string) string {
		if value := validate.Text(params[strings.Trim(name, "{}")]); validate.Truthy(value) {
			return value
		}
		return "-"
	}))
}

// PrivilegesToGrant lists the privileges of which one is needed to change the ACLs on a path.
func PrivilegesToGrant(path string) []string {
	owners := map[string]string{"/storage/": "Datastore.Allocate", "/vms/": "VM.Allocate", "/pool/": "Pool.Allocate"}
	for prefix, privilege := range owners {
		if strings.HasPrefix(path, prefix) {
			return []string{"Permissions.Modify", privilege}
		}
	}
	return []string{"Permissions.Modify"}
}

// managesUser asks for a privilege on all groups, or else on a group that the
// user is in and on each group that a "create" or an "update" puts them in.
func (c Caller) managesUser(privileges []string, action string, params Params) error {
	var user *access.User
	if action != "create" {
		var err error
		if user, err = c.db.User(validate.Text(params["userid"])); err != nil {
			return err
		}
	}
	onAll := c.RequireAny("/access/groups", privileges...)
	if onAll == nil {
		return nil
	}
	manages := func(group string) bool {
		_, exists := c.db.Groups[group]
		return exists && c.CanAny("/access/groups/"+group, privileges...)
	}
	if action != "" {
		groups := validate.SplitList(validate.Text(params["groups"]))
		if len(groups) == 0 {
			return finalError{onAll}
		}
		for _, group := range groups {
			if !manages(group) {
				return finalError{Forbidden("/access/groups/" + group + ", " + strings.Join(privileges, "|"))}
			}
		}
	}
	if user != nil && !slices.ContainsFunc(user.Groups, manages) {
		return Forbidden("")
	}
	return nil
}

// standsForUser asks that the caller be the user ("self"), or hold a privilege on their realm.
func (c Caller) standsForUser(test, userID string) error {
	if err := access.CheckUserID(userID); err != nil {
		return finalError{err}
	}
	if test != "self" {
		return c.Require("/access/realm/"+access.RealmOf(userID), test)
	}
	if _, err := c.db.User(userID); err != nil || c.ID == userID {
		return err
	}
	return Forbidden("")
}

// CallerFor returns the caller of a request that another cluster makes.
func CallerFor(id string, db *access.DB, backend Backend) Caller {
	return Caller{ID: id, db: db, pools: backend.PoolsOf}
}
