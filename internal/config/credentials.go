package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

const (
	userVariable     = "PROXMOX_USER"
	realmVariable    = "PROXMOX_REALM"
	nameVariable     = "PROXMOX_TOKEN_NAME"
	secretVariable   = "PROXMOX_TOKEN_VALUE"
	passwordVariable = "PROXMOX_PASSWORD"
)

// foldCredentials leaves the user, the token's name and its secret each in its own variable.
func (l layer) foldCredentials() {
	var tokens []value
	for _, variable := range []string{userVariable, nameVariable, secretVariable} {
		if v := l[variable]; v.err == nil && strings.Contains(v.text, "!") && !userID().MatchString(v.text) && strings.Contains(v.text, "@") {
			tokens = append(tokens, v)
			l.drop(variable)
		}
	}
	if token, ok := l["PROXMOX_TOKEN"]; ok {
		tokens = append(tokens, token)
	}
	if file, ok := l["PROXMOX_TOKEN_FILE"]; ok {
		tokens = append(tokens, contentOf(file))
	}
	l.drop("PROXMOX_TOKEN", "PROXMOX_TOKEN_FILE")
	l.foldRealm()
	for _, token := range tokens {
		l.giveToken(token)
	}
}

func contentOf(file value) value {
	if file.err != nil {
		return file
	}
	text, err := readText(file.text)
	if err != nil {
		return value{source: file.source, err: fmt.Errorf("the file that it names cannot be read: %w", err)}
	}
	return value{text: Tidy(text), source: file.source}
}

func (l layer) giveToken(given value) {
	token, err := ParseToken(given.text)
	if given.text != "" && uuid().FindString(given.text) == given.text {
		token, err = Token{Secret: given.text}, nil
	}
	if given.err == nil {
		given.err = err
	}
	// A user without a realm is the same user, if the name is the same.
	if user := l[userVariable]; user.err == nil && user.text != "" && strings.HasPrefix(token.User, user.text+"@") {
		l.drop(userVariable)
	}
	for variable, text := range map[string]string{userVariable: withUsualRealm(token.User), nameVariable: token.Name, secretVariable: token.Secret} {
		if text != "" || given.err != nil {
			l.give(variable, value{text, given.source, given.err})
		}
	}
}

func (l layer) foldRealm() {
	user, hasUser := l[userVariable]
	if !hasUser || user.err != nil {
		return
	}
	realm, hasRealm := l[realmVariable]
	realm.text = strings.TrimPrefix(realm.text, "@")
	own := user.text[strings.LastIndex(user.text, "@")+1:]
	switch {
	case realm.err != nil:
		user = realm
	case !hasRealm || own != user.text && strings.EqualFold(own, realm.text):
	case own == user.text || strings.Contains(own, "."): // an e-mail address is a user's name
		user.text += "@" + realm.text
	default:
		user.err = fmt.Errorf("its realm disagrees with %s: remove one of the two, or make them agree", realm.source)
	}
	user.text = withUsualRealm(user.text)
	l[userVariable] = user
	l.drop(realmVariable)
}

var builtInRealm = lazy.Regexp(`(?i)@(pam|pve|pbs|pdm|pmg)$`)

// withUsualRealm mends the case of the realms that every installation has. Elsewhere case counts.
func withUsualRealm(user string) string {
	return builtInRealm().ReplaceAllStringFunc(user, strings.ToLower)
}

func checkUser(text string) error {
	if !userID().MatchString(text) {
		return errors.New("give the user with its realm, such as mcp@pve")
	}
	return nil
}

func checkTokenName(text string) error {
	if !tokenName().MatchString(text) || uuid().FindString(text) == text {
		return errors.New("it is not a token's name: give the part of the token ID after the !, not the secret")
	}
	return nil
}

// CheckSecret refuses what cannot be a token's secret.
func CheckSecret(text string) error {
	if len(text) < 8 || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("it is not a token's secret: give the 36 characters that Proxmox showed when the token was made")
	}
	return nil
}
