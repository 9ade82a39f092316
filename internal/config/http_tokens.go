package config

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

const (
	// LocalCaller is the name of a caller on standard input, or with the token that the server made.
	LocalCaller = "local"

	defaultTokenName = "default"
	minTokenLength   = 16
)

// A BearerToken lets one caller in over HTTP.
type BearerToken struct {
	Name   string
	Tier   safety.Tier // as it was written: PVE_ACCESS_TIER may lower it
	Secret string
}

// callerName leaves the length out: a counted Unicode class takes milliseconds to compile.
var callerName = lazy.Regexp(`^[\pL\pN][\pL\pN._@-]*$`)

// readTokens repeats no word of a line in its errors, since any may be the token.
func (h *HTTP) readTokens() error {
	var mistakes []error
	var places []string // where each of h.Tokens stands
	if h.Token != "" {
		h.Tokens, places = []BearerToken{{defaultTokenName, safety.Full, h.Token}}, []string{"MCP_AUTH_TOKEN"}
		if err := checkBearer(h.Token); err != nil {
			mistakes = append(mistakes, fmt.Errorf("MCP_AUTH_TOKEN: %w", err))
		}
	}
	if h.TokensFile == "" {
		return errors.Join(mistakes...)
	}
	text, err := readText(h.TokensFile)
	if err != nil {
		return errors.Join(append(mistakes, fmt.Errorf("MCP_AUTH_TOKENS_FILE: the file cannot be read: %w", err))...)
	}
	empty := true
	for i, line := range strings.Split(text, "\n") {
		words := wordsBeforeComment(line)
		if len(words) == 0 {
			continue
		}
		empty = false
		place := fmt.Sprintf("line %d", i+1)
		token, err := parseBearer(words)
		if err == nil {
			err = checkDistinct(token, h.Tokens, places)
		}
		if err != nil {
			mistakes = append(mistakes, fmt.Errorf("MCP_AUTH_TOKENS_FILE, %s: %w", place, err))
			continue
		}
		h.Tokens, places = append(h.Tokens, token), append(places, place)
	}
	if empty {
		mistakes = append(mistakes, errors.New("MCP_AUTH_TOKENS_FILE: the file lists no token: add a line with a name, a tier and a token"))
	}
	return errors.Join(mistakes...)
}

func wordsBeforeComment(line string) []string {
	words := strings.Fields(Tidy(line))
	if comment := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); comment >= 0 {
		return words[:comment]
	}
	return words
}

func parseBearer(words []string) (BearerToken, error) {
	if len(words) != 3 {
		return BearerToken{}, fmt.Errorf("write three words, a name, a tier and a token, in place of %d", len(words))
	}
	token := BearerToken{Name: Tidy(words[0]), Secret: Tidy(words[2])}
	switch {
	case !callerName().MatchString(token.Name) || utf8.RuneCountInString(token.Name) > 64:
		return token, errors.New("the first word is the name: use up to 64 letters, digits and . _ @ -")
	case strings.EqualFold(token.Name, LocalCaller):
		return token, errors.New("the name " + LocalCaller + " is reserved: choose another")
	case token.Tier.UnmarshalText([]byte(Tidy(words[1]))) != nil:
		return token, errors.New("the second word is the tier: use read-only, read-execute or full")
	case placeholder().MatchString(token.Secret):
		return token, errors.New("nothing expands a placeholder like ${NAME} in this file: write the token itself")
	}
	return token, checkBearer(token.Secret)
}

func checkBearer(secret string) error {
	const advice = "make one with `openssl rand -hex 32`"
	switch {
	case strings.ContainsFunc(secret, func(r rune) bool { return r <= ' ' || r > '~' }):
		return errors.New("the token holds a space or a character beyond ASCII: give it alone, without the word Bearer, or " + advice)
	case len(secret) < minTokenLength:
		return fmt.Errorf("the token is shorter than %d characters, so it could be guessed: %s", minTokenLength, advice)
	}
	return nil
}

func checkDistinct(token BearerToken, earlier []BearerToken, places []string) error {
	for i, other := range earlier {
		switch {
		case strings.EqualFold(token.Name, other.Name):
			return fmt.Errorf("it repeats the name of %s: give each token its own", places[i])
		case token.Secret == other.Secret:
			return fmt.Errorf("it repeats the token of %s: give each name its own", places[i])
		}
	}
	return nil
}

// OwnToken returns the token of a server that was given none, and its file. It makes the file on first use.
func OwnToken(stateDir string) (token BearerToken, path string, err error) {
	if stateDir == "" {
		return token, "", errors.New("HTTP needs a token, and there is no state folder to keep one in: set MCP_AUTH_TOKEN or PROXMOX_MCP_STATE_DIR")
	}
	path = filepath.Join(stateDir, "http-token")
	if !exists(path) {
		err = errors.Join(os.MkdirAll(stateDir, 0o700), WriteFile(path, []byte(rand.Text()+"\n"), 0o600))
	}
	text, readErr := readText(path)
	if err = cmp.Or(err, readErr, checkBearer(Tidy(text))); err == nil {
		err = os.Chmod(path, 0o600)
	}
	if err != nil {
		return token, path, fmt.Errorf("%s: %w. Remove that file, or set MCP_AUTH_TOKEN", path, err)
	}
	return BearerToken{LocalCaller, safety.Full, Tidy(text)}, path, nil
}
