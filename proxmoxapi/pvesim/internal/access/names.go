package access

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

const (
	realmPattern = `[A-Za-z][\w.-]+`
	userPattern  = `[^\s:/]+@` + realmPattern
)

var (
	userIDSyntax  = lazy.Regexp(`^` + userPattern + `$`)
	tokenIDSyntax = lazy.Regexp(`^(` + userPattern + `)!(` + realmPattern + `)$`)
	pathSyntax    = lazy.Regexp(`^[\w./-]+$`)
)

// CheckUserID tells why id is not of the form name@realm.
func CheckUserID(id string) error {
	switch length := utf8.RuneCountInString(id); {
	case length < 3:
		return fmt.Errorf("user name '%s' is too short", id)
	case length > 64:
		return fmt.Errorf("user name '%s' is too long (%d > 64)", id, length)
	case !userIDSyntax().MatchString(id):
		return fmt.Errorf("value '%s' does not look like a valid user name", id)
	}
	return nil
}

// CheckTokenID tells why id is not of the form name@realm!token.
func CheckTokenID(id string) error {
	if !tokenIDSyntax().MatchString(id) {
		return fmt.Errorf("value '%s' does not look like a valid token ID", id)
	}
	return nil
}

// SplitTokenID splits a token's ID into its user and its name.
func SplitTokenID(id string) (userID, name string, ok bool) {
	match := tokenIDSyntax().FindStringSubmatch(id)
	if match == nil {
		return "", "", false
	}
	return match[1], match[2], true
}

// RealmOf returns the realm of a user ID.
func RealmOf(userID string) string { return userID[strings.LastIndex(userID, "@")+1:] }

// KindOf tells whether the subject of an ACL is a "token", a "user" or a "group".
func KindOf(subject string) string {
	switch {
	case tokenIDSyntax().MatchString(subject):
		return "token"
	case strings.Contains(subject, "@"):
		return "user"
	}
	return "group"
}

// NormalizePath returns an ACL path in its one spelling, or "" if it is none.
func NormalizePath(path string) string {
	if !pathSyntax().MatchString(path) {
		return ""
	}
	return "/" + strings.Join(segments(path), "/")
}

func segments(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}
