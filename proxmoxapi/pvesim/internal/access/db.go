// Package access is the simulator's user database: who exists, how they prove
// it, and what they may do. It does no locking of its own.
package access

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Root is the one user who passes every check.
const Root = "root@pam"

// The credentials that every new database has. The token has no privilege separation.
const (
	RootPassword    = "simulator"
	RootToken       = "root@pam!sim"
	RootTokenSecret = "00000000-0000-4000-8000-000000000000"
)

// A DB holds users, groups, roles and ACLs. Its methods keep them consistent,
// so add and remove entries through those.
type DB struct {
	Users  map[string]*User
	Tokens map[string]*Token
	Groups map[string]string   // each group's comment
	Roles  map[string][]string // each role's privileges, sorted
	ACLs   []ACL
	Realms map[string]string // each realm's type

	version    string
	signingKey string
}

// A User is an account, with the ID name@realm.
type User struct {
	ID       string
	Password string // without one, the user cannot log in
	Disabled bool
	Expire   int64 // Unix time; 0 is never
	Groups   []string
	Factors  []string // the kinds of second factor; no login asks for them

	FirstName, LastName, Email, Comment, Keys string
}

// A Token is an API token, with the ID name@realm!token.
type Token struct {
	ID      string
	Secret  string
	Privsep bool  // it holds only what both it and its user are granted
	Expire  int64 // Unix time; 0 is never
	Comment string
}

// An ACL grants a role on a path.
type ACL struct {
	Path      string
	Subject   string // a user, a token or, without an @, a group
	Role      string
	Propagate bool
}

// New returns a database with root@pam and the built-in roles of a release such as "9.1".
func New(version string) *DB {
	return &DB{
		Realms:     map[string]string{"pam": "pam", "pve": "pve"},
		Users:      map[string]*User{Root: {ID: Root, Password: RootPassword}},
		Tokens:     map[string]*Token{RootToken: {ID: RootToken, Secret: RootTokenSecret}},
		Groups:     map[string]string{},
		Roles:      builtinRoles(version),
		version:    version,
		signingKey: rand.Text(),
	}
}

// User finds a user.
func (db *DB) User(id string) (*User, error) {
	if err := CheckUserID(id); err != nil {
		return nil, err
	}
	user := db.Users[id]
	if user == nil {
		return nil, fmt.Errorf("no such user ('%s')", id)
	}
	return user, nil
}

// Token finds a token.
func (db *DB) Token(id string) (*Token, error) {
	userID, name, ok := SplitTokenID(id)
	if !ok {
		return nil, fmt.Errorf("'%s' is not a valid token ID - not able to split into user and token parts", id)
	}
	if _, err := db.User(userID); err != nil {
		return nil, err
	}
	token := db.Tokens[id]
	if token == nil {
		return nil, fmt.Errorf("no such token '%s' for user '%s'", name, userID)
	}
	return token, nil
}

// TokensOf lists a user's tokens by name.
func (db *DB) TokensOf(userID string) map[string]*Token {
	tokens := map[string]*Token{}
	for id, token := range db.Tokens {
		if owner, name, _ := SplitTokenID(id); owner == userID {
			tokens[name] = token
		}
	}
	return tokens
}

// Members lists the users of a group, sorted.
func (db *DB) Members(group string) []string {
	members := []string{}
	for _, id := range slices.Sorted(maps.Keys(db.Users)) {
		if slices.Contains(db.Users[id].Groups, group) {
			members = append(members, id)
		}
	}
	return members
}

// AddUser adds a user, whose groups must exist.
func (db *DB) AddUser(user User) error {
	if err := CheckUserID(user.ID); err != nil {
		return err
	}
	if db.Users[user.ID] != nil {
		return fmt.Errorf("user '%s' already exists", user.ID)
	}
	if err := db.SetGroups(&user, user.Groups); err != nil {
		return err
	}
	db.Users[user.ID] = &user
	return nil
}

// SetGroups replaces a user's groups, which must exist.
func (db *DB) SetGroups(user *User, groups []string) error {
	for _, group := range groups {
		if _, exists := db.Groups[group]; !exists {
			return fmt.Errorf("no such group '%s'", group)
		}
	}
	user.Groups = sortedSet(groups)
	return nil
}

// RemoveUser removes a user with their tokens and ACLs. root@pam comes back bare.
func (db *DB) RemoveUser(id string) {
	for _, token := range db.TokensOf(id) {
		db.RemoveToken(token.ID)
	}
	delete(db.Users, id)
	db.revokeSubject(id)
	if id == Root {
		db.Users[Root] = &User{ID: Root, Password: RootPassword}
	}
}

// AddToken adds a token to an existing user.
func (db *DB) AddToken(token Token) error {
	userID, _, ok := SplitTokenID(token.ID)
	if !ok {
		return CheckTokenID(token.ID)
	}
	if _, err := db.User(userID); err != nil {
		return err
	}
	if db.Tokens[token.ID] != nil {
		return fmt.Errorf("token '%s' already exists", token.ID)
	}
	db.Tokens[token.ID] = &token
	return nil
}

// RemoveToken removes a token with its ACLs.
func (db *DB) RemoveToken(id string) {
	delete(db.Tokens, id)
	db.revokeSubject(id)
}

// AddGroup adds a group.
func (db *DB) AddGroup(id, comment string) error {
	if _, exists := db.Groups[id]; exists {
		return fmt.Errorf("group '%s' already exists", id)
	}
	db.Groups[id] = comment
	return nil
}

// RemoveGroup removes a group with its memberships and ACLs.
func (db *DB) RemoveGroup(id string) {
	for _, user := range db.Users {
		user.Groups = slices.DeleteFunc(user.Groups, func(group string) bool { return group == id })
	}
	delete(db.Groups, id)
	db.revokeSubject(id)
}

// AddRole adds a custom role.
func (db *DB) AddRole(id string, privileges ...string) error {
	if _, exists := db.Roles[id]; exists {
		return fmt.Errorf("role '%s' already exists", id)
	}
	return db.SetRole(id, privileges)
}

// SetRole replaces the privileges of a role.
func (db *DB) SetRole(id string, privileges []string) error {
	for _, privilege := range privileges {
		if err := CheckPrivilege(db.version, privilege); err != nil {
			return err
		}
	}
	db.Roles[id] = sortedSet(privileges)
	return nil
}

// RemoveRole removes a role with the ACLs that grant it.
func (db *DB) RemoveRole(id string) {
	delete(db.Roles, id)
	db.ACLs = slices.DeleteFunc(db.ACLs, func(acl ACL) bool { return acl.Role == id })
}

// CheckACL tells whether the role and the subject of an ACL exist.
func (db *DB) CheckACL(acl ACL) error {
	if _, exists := db.Roles[acl.Role]; !exists {
		return fmt.Errorf("role '%s' does not exist", acl.Role)
	}
	kind := KindOf(acl.Subject)
	if kind == "token" {
		_, err := db.Token(acl.Subject)
		return err
	}
	if _, isGroup := db.Groups[acl.Subject]; !isGroup && db.Users[acl.Subject] == nil {
		return fmt.Errorf("%s '%s' does not exist", kind, acl.Subject)
	}
	return nil
}

// Grant adds an ACL, whose subject and role must exist.
func (db *DB) Grant(acl ACL) error {
	path := NormalizePath(acl.Path)
	if path == "" {
		return fmt.Errorf("invalid ACL path '%s'", acl.Path)
	}
	if err := db.CheckACL(acl); err != nil {
		return err
	}
	acl.Path = path
	db.Revoke(acl)
	db.ACLs = append(db.ACLs, acl)
	return nil
}

// Revoke removes an ACL, whether it propagates or not.
func (db *DB) Revoke(acl ACL) {
	db.ACLs = slices.DeleteFunc(db.ACLs, func(held ACL) bool {
		return held.Path == acl.Path && held.Subject == acl.Subject && held.Role == acl.Role
	})
}

// RevokePath removes the ACLs on and below a path, as when a guest or pool is deleted.
func (db *DB) RevokePath(path string) {
	db.ACLs = slices.DeleteFunc(db.ACLs, func(acl ACL) bool {
		return acl.Path == path || strings.HasPrefix(acl.Path, path+"/")
	})
}

func (db *DB) revokeSubject(subject string) {
	db.ACLs = slices.DeleteFunc(db.ACLs, func(acl ACL) bool { return acl.Subject == subject })
}

func sortedSet(items []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}
