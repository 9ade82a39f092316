// Package bootstrap writes the shell commands that make a least-privilege token on a node.
package bootstrap

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/roles"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// A Script says which token to make.
type Script struct {
	User, Realm, TokenName string
	Tier                   safety.Tier
	OptIns                 []roles.OptIn
	Key                    Key // authorised for root, unless it is the zero value
}

const maxUserID = 64

var (
	userName = lazy.Regexp(`^\w[\w.@+-]*$`) // Proxmox allows more, which no shell should meet
	plainID  = lazy.Regexp(`^[A-Za-z][\w.-]+$`)
)

// Validate reports every value that Proxmox or a shell would not take as it is.
func (s Script) Validate() error {
	var mistakes []error
	if !userName().MatchString(s.User) || len(s.UserID()) > maxUserID {
		mistakes = append(mistakes, fmt.Errorf("--user: use letters, digits and . _ - + @, beginning with a letter or digit, and at most %d with the realm", maxUserID))
	}
	const plain = "use two or more letters, digits and . _ -, beginning with a letter"
	if !plainID().MatchString(s.Realm) {
		mistakes = append(mistakes, errors.New("--realm: "+plain))
	}
	if !plainID().MatchString(s.TokenName) {
		mistakes = append(mistakes, errors.New("--token-name: "+plain))
	}
	return errors.Join(mistakes...)
}

func (s Script) UserID() string  { return s.User + "@" + s.Realm }
func (s Script) TokenID() string { return s.UserID() + "!" + s.TokenName }

// A role belongs to one token and one path, so that running the script again
// for another tier changes no other token.
type role struct {
	Name, Path string
	On8, On9   string // its privileges, which are empty if the path needs no role
}

func (s Script) roles() []role {
	sum := sha256.Sum256([]byte(s.TokenID())) // a role's name cannot hold every sign of a user's
	var all []role
	for _, path := range roles.Paths {
		privileges := func(release roles.Release) string {
			for _, grant := range roles.Grants(s.Tier, release, s.OptIns...) {
				if grant.Path == path {
					return strings.Join(grant.Privileges, ",")
				}
			}
			return ""
		}
		name := fmt.Sprintf("MCP-%s-%x%s", s.TokenName, sum[:4], strings.Replace(strings.TrimSuffix(path, "/"), "/", "-", 1))
		all = append(all, role{name, path, privileges(roles.PVE8), privileges(roles.PVE9)})
	}
	return all
}

// tokenScript makes the token, and defines grant and revoke. It is no
// text/template, since using that keeps the linker from dropping any method.
//
//go:embed token.sh
var tokenScript string

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// Write prints the script. All its prose is comments, so the whole can be pasted or piped.
func (s Script) Write(w io.Writer) error {
	if err := s.Validate(); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, `# Makes the API token %s with the privileges of the tier %s.
# Paste all of this into a node's shell (web interface: the node > Shell), as root.
# It suits Proxmox VE 8 and 9. Run again, it keeps the secret and sets the privileges anew.
(
set -e
%s)
%s#
# Then, on the machine with the assistant: proxmox-mcp setup --tier %[2]s
`, s.TokenID(), s.Tier, s.commands(), s.notes())
	return err
}

func (s Script) commands() string {
	var b strings.Builder
	fmt.Fprintf(&b, "user=%s name=%s token=%s\n%s\n", quote(s.UserID()), quote(s.TokenName), quote(s.TokenID()), tokenScript)
	for _, r := range s.roles() {
		if r.On9 == "" {
			fmt.Fprintf(&b, "revoke %s %s\n", r.Path, quote(r.Name))
		} else {
			fmt.Fprintf(&b, "grant %s %s \\\n  %s \\\n  %s\n", r.Path, quote(r.Name), r.On8, r.On9)
		}
	}
	if s.Key.Public != "" {
		b.WriteString(`
# This key logs in as root on every node, whatever the token may do.
key=` + quote(s.Key.Public) + `
mkdir -p ~/.ssh
grep -qsF "$key" ~/.ssh/authorized_keys || printf '\n%s proxmox-mcp\n' "$key" >> ~/.ssh/authorized_keys
`)
	}
	return b.String()
}

// notes says what the token can and cannot see.
func (s Script) notes() string {
	var chosen, offered string
	for _, o := range roles.OptIns {
		switch {
		case !o.AddsTo(s.Tier, roles.PVE8):
		case slices.ContainsFunc(s.OptIns, func(given roles.OptIn) bool { return given.Name == o.Name }):
			chosen += fmt.Sprintf("#   %s: %s. The token can then also %s.\n", o.Name, o.Gives, o.Brings)
		default:
			offered += fmt.Sprintf("#   --with %s: %s. The token could then also %s.\n", o.Name, o.Gives, o.Brings)
		}
	}
	var b strings.Builder
	if chosen != "" {
		b.WriteString("#\n# You opted in to:\n" + chosen)
	}
	if offered != "" {
		b.WriteString("#\n# Hidden from this token, unless you add the flag:\n" + offered)
	}
	b.WriteString("#\n")
	for _, limit := range roles.Limits(s.Tier) {
		b.WriteString("# " + limit + "\n")
	}
	return b.String()
}
