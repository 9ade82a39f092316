package safety

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// Mask stands in for a secret.
const Mask = "[REDACTED]"

// MaskedParams returns the request's parameters without the secrets that
// their name or look gives away. A URL's host and a token's ID stay.
func (r Request) MaskedParams() url.Values {
	masked := make(url.Values, len(r.Params))
	for name, values := range r.Params {
		find, _ := finderFor(r.Operation.Path, name)
		masked[name] = slices.Clone(values)
		for i, value := range values {
			masked[name][i] = maskSpans(value, secretsIn(value, find))
		}
	}
	return masked
}

// ShownParams returns the parameters for the person who approves. Nothing that
// will be run or written is masked, since a mask could hide code.
func (r Request) ShownParams() url.Values {
	shown := r.MaskedParams()
	for name, values := range r.Params {
		if r.IsFreeForm(name) || slices.Contains([]string{"description", "notes", "comment"}, name) {
			shown[name] = slices.Clone(values)
		}
	}
	return shown
}

// StoredParams returns the parameters for the history. A command, its input
// and an option string are masked whole: no pattern finds every secret in them.
func (r Request) StoredParams() url.Values {
	stored := r.MaskedParams()
	for name := range r.Params {
		if r.IsFreeForm(name) {
			stored[name] = []string{Mask}
		}
	}
	return stored
}

// IsFreeForm reports whether a parameter holds a command, its input or a string of options.
func (r Request) IsFreeForm(name string) bool {
	if schema, ok := r.Operation.Params.Property(name); ok && len(schema.Enum) > 0 {
		return false
	}
	return IsFreeFormKey(name) || name == "content" && strings.HasSuffix(r.Operation.Path, "/file-write") ||
		name == "key" && strings.HasSuffix(r.Operation.Path, "/sendkey")
}

// IsFreeFormKey is [Request.IsFreeForm] for the names that are so on every route, and in a config.
func IsFreeFormKey(name string) bool {
	return slices.Contains([]string{"args", "cmd-opts", "command", "commands", "entrypoint", "env", "input-data", "options", "ovs-options"}, plainName(name))
}

// IsMasked reports whether this package or Proxmox hid a secret in the value.
func IsMasked(value string) bool {
	return strings.Contains(value, Mask) || value == "**********"
}

// MaskCredentials masks a program's own credentials wherever they stand. It
// leaves one that could be an ordinary word or name, since masking it would
// garble every result and so give it away.
func MaskCredentials(text string, credentials ...string) string {
	for _, credential := range credentials {
		if !looksOrdinary(credential) {
			text = strings.ReplaceAll(text, credential, Mask)
		}
	}
	return text
}

var ordinaryText = lazy.Regexp(`^([A-Z]?[a-z]+([-_. ][a-z]+)*|[A-Z]+)([-_. ]?\d{1,3})?$|^[\d./]+$`)

func looksOrdinary(secret string) bool {
	return len(secret) < 6 || len(secret) <= 16 && ordinaryText().MatchString(secret)
}

// Secrets returns what [Request.MaskedParams] hides, for [MaskText].
func (r Request) Secrets() []string {
	var secrets []string
	for name, values := range r.Params {
		find, encoded := finderFor(r.Operation.Path, name)
		for _, value := range values {
			for _, at := range merged(value, secretsIn(value, find)) {
				secret := at.of(value)
				secrets = append(secrets, secret)
				if _, password, found := strings.Cut(secret, ":"); found && password != "" && strings.HasPrefix(value[at.to:], "@") {
					secrets = append(secrets, password)
				}
				if decoded, err := base64.StdEncoding.DecodeString(secret); encoded && err == nil {
					secrets = append(secrets, string(decoded))
				}
			}
		}
	}
	slices.Sort(secrets)
	return slices.Compact(secrets)
}

// secretsIn finds the secrets of a value by its name's finder, if it has one,
// and by their look.
func secretsIn(value string, find finder) []span {
	spans := secretsInText(value)
	if find != nil {
		spans = append(spans, find(value)...)
	}
	return spans
}

// MaskText masks the known secrets in free text, also where they are encoded,
// and whatever looks like a secret: tokens, tickets, password hashes, private
// keys, a URL's credentials and signature, and lines such as "password: x".
func MaskText(text string, known ...string) string {
	return maskSpans(text, append(secretsInText(text), knownSecretsIn(text, known)...))
}

func knownSecretsIn(text string, known []string) (spans []span) {
	// With the mask among them, a secret that is a part of it leaves it whole.
	echoes := []string{Mask}
	for _, secret := range known {
		echoes = append(echoes, echoesOf(secret)...)
	}
	for _, echo := range echoes {
		for from := 0; echo != ""; {
			index := strings.Index(text[from:], echo)
			if index < 0 {
				break
			}
			at := span{from + index, from + index + len(echo)}
			if standsOut(text, at) {
				spans = append(spans, at)
			}
			from = at.to
		}
	}
	return spans
}

// standsOut tells an echo of a short secret from the same letters in ordinary
// text: it must be a word of its own and, if very short, be quoted or assigned.
func standsOut(text string, at span) bool {
	before, after := ' ', ' '
	if at.from > 0 {
		before = rune(text[at.from-1])
	}
	if at.to < len(text) {
		after = rune(text[at.to])
	}
	switch length := at.to - at.from; {
	case length >= 6 || length == len(text):
		return true
	case isAlphanumeric(before) || isAlphanumeric(after):
		return false
	case length >= 4:
		return true
	}
	return before == '=' || before == after && (before == '\'' || before == '"')
}

// echoesOf lists the forms in which a secret can come back: whole, escaped,
// with each byte read as a character, or as one line or value of it.
func echoesOf(secret string) []string {
	inJSON, _ := json.Marshal(secret) // a string always encodes
	unescaped, _ := url.PathUnescape(secret)
	bytesAsRunes := make([]rune, len(secret))
	for i := range len(secret) {
		bytesAsRunes[i] = rune(secret[i])
	}
	unquote := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	echoes := []string{
		secret, strings.TrimSpace(secret), unescaped, string(bytesAsRunes),
		url.QueryEscape(secret), strings.ReplaceAll(url.QueryEscape(secret), "+", "%20"), url.PathEscape(secret),
		unquote(string(inJSON)), unquote(jsonString(secret)), unquote(strconv.Quote(secret)),
	}
	for line := range strings.Lines(secret) {
		_, value, _ := strings.Cut(line, "=")
		for _, part := range []string{line, value} {
			if part = strings.Trim(part, " \t\r\n\"'"); len(part) >= 8 {
				echoes = append(echoes, part)
			}
		}
	}
	slices.Sort(echoes)
	return slices.Compact(echoes)
}
