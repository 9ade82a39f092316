package config

import (
	"errors"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// A Token is an API token.
type Token struct {
	User   string // with its realm: mcp@pve
	Name   string
	Secret string
}

// ID returns user@realm!name.
func (t Token) ID() string { return t.User + "!" + t.Name }

// A user's name may hold @ and !, as an e-mail address does. A realm's and a token's may not.
const (
	userPattern = `[^\s:/]+?@[A-Za-z][\w.-]*`
	namePattern = `\w[\w.-]*`
)

const uuidPattern = `(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`

var (
	userID      = lazy.Regexp(`^` + userPattern + `$`)
	tokenName   = lazy.Regexp(`^` + namePattern + `$`)
	wholeToken  = lazy.Regexp(`^(` + userPattern + `)!(` + namePattern + `)(?:(?:\s*[=:]\s*|\s+)([!-~]+))?$`)
	tokenHeader = lazy.Regexp(`(?i)^(authorization\s*:\s*)?P(VE|BS|DM)APIToken\s*[= ]\s*`)
	uuid        = lazy.Regexp(uuidPattern)
)

// ParseToken reads a token in any form that Proxmox shows: user@realm!name=secret,
// the Authorization header, the web interface's dialog, or the table or JSON
// that pveum prints. An ID alone gives an empty Secret. The error never repeats the text.
func ParseToken(text string) (Token, error) {
	text = Tidy(tokenHeader().ReplaceAllString(Tidy(text), ""))
	if !strings.Contains(text, `"`) {
		if parts := wholeToken().FindStringSubmatch(text); parts != nil {
			return Token{User: parts[1], Name: parts[2], Secret: Tidy(parts[3])}, nil
		}
	}
	var found []Token
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`"',:|│{}`, r) }) {
		if parts := wholeToken().FindStringSubmatch(word); parts != nil {
			found = append(found, Token{User: parts[1], Name: parts[2]})
		}
	}
	if secrets := uuid().FindAllString(text, -1); len(found) == 1 && len(secrets) == 1 {
		found[0].Secret = secrets[0]
		return found[0], nil
	}
	return Token{}, errors.New("it is not a token: write it as user@realm!name=secret, with one ! and one =")
}

// Tidy drops the spaces, invisible marks and quotes that pasting leaves around a value.
func Tidy(value string) string {
	const blank = " \t\r\n\u00a0\u200b\ufeff"
	value = strings.Trim(value, blank)
	for _, quotes := range [][2]string{{`"`, `"`}, {`'`, `'`}, {"`", "`"}, {"“", "”"}, {"‘", "’"}} {
		if rest, opens := strings.CutPrefix(value, quotes[0]); opens {
			if inner, closes := strings.CutSuffix(rest, quotes[1]); closes {
				return Tidy(inner)
			}
		}
	}
	return value
}
