package safety

import (
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// A textPattern finds one kind of secret in a line, as its first group.
type textPattern struct {
	cues  []string // one of them is in every line that matches, in lower case; they spare most lines the search
	finds lazy.Pattern
}

var textPatterns = []textPattern{
	// API tokens, after their ID.
	{[]string{"!"}, lazy.Regexp(`@[\w.-]+![\w.-]+(?:=|%3D)([\w-]{8,})`)},
	{[]string{"!"}, lazy.Regexp(`@[\w.-]+![\w.-]+:([[:xdigit:]]{8}-[[:xdigit:]-]{27})`)},
	{[]string{"authorization"}, lazy.Regexp(`(?i)authorization["']?: *["']?(?:bearer|basic|token) +([\w.~+/=-]+)`)},
	// Login, console and tunnel tickets.
	{[]string{"::", "%3a%3a"}, lazy.Regexp(`((?:PVE|PBS|PMG)[A-Z]*(?::|%3A)[\w@.!%:-]*?[0-9A-F]{8}(?:::|%3A%3A)[\w+/=%-]{16,})`)},
	{[]string{"pvespiceproxy:"}, lazy.Regexp(`(pvespiceproxy:[\w.:-]+::[[:xdigit:]]+)`)},
	// Password hashes, Ceph keys and subscription keys.
	{[]string{"$"}, lazy.Regexp(`(\$(?:[1567y]|2[abxy]|gy|apr1|argon2id?)\$(?:[\w./+=,-]+\$)+[\w./+]{22,})`)},
	{[]string{"=="}, lazy.Regexp(`(?:^|[\s="'])(AQ[A-Za-z0-9+/]{36}==)`)},
	{[]string{"c-", "b-", "s-", "p-"}, lazy.Regexp(`(pve[1248][cbsp]-[[:xdigit:]]{10})`)},
	// A URL's credentials, also with a slash in the password; its signature; a chat webhook's path.
	{[]string{"@"}, lazy.Regexp(`://([^\s/?#"]+|[^\s/?#"@:\[]*:\d*[^\s/?#"\d][^\s"]*)@`)},
	{[]string{"?"}, lazy.Regexp(`(?i)[?&][\w.-]*(?:sig|signature|key|auth|jwt|credential|hmac|hash|md5|code)=([^\s&#"'<>]+)`)},
	{[]string{"hooks", "/bot"}, lazy.Regexp(`(?:hooks\.slack\.com/services/|/api/webhooks/|api\.telegram\.org/bot)([\w/:-]+)`)},
	// Command-line options, and the lines of Proxmox's own files.
	{[]string{"password "}, lazy.Regexp(`(?:^|\s)--?(?:ci)?password +('[^']*'|"[^"]*"|[^\s-]\S*)`)},
	{[]string{"key", "token", "pass", "psk"}, lazy.Regexp(`^[+-]?[ \t]+(?:key|client-key|token|password|wpa-psk|wpa-passphrase)[ \t]+([^\s=]\S*|".*")$`)},
	{[]string{"env"}, lazy.Regexp(`^(?:env|lxc\.environment[.\w]*) ?[:=] ?\w+=(.+)`)},
	{[]string{"password%3a"}, lazy.Regexp(`(?i)^#.*password%3A *(.+)`)},
}

var (
	// Only full lines of base64 count, so that the armour hides nothing else.
	privateKey = lazy.Regexp(`-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\[nr]|[\w-]+: .*\n)*` +
		`((?:[A-Za-z0-9+/=]{40,}(?:\s|\\[nr])*)+(?:[A-Za-z0-9+/=]+(?:\s|\\[nr])*-----END [A-Z0-9 ]*-----|-----END [A-Z0-9 ]*-----)?)`)

	// Proxmox reports a bad parameter as "password: value must ...".
	complaint = lazy.Regexp(`^(?:value (?:must|may|does|has|')|property is |invalid format|type check |missing property)`)
)

const shortestBareSecret = len("pve2c-0123456789")

// secretsInText finds what looks like a secret.
func secretsInText(text string) []span {
	if len(text) < shortestBareSecret && !strings.ContainsAny(text, ":= \t") { // most values of a reply
		return nil
	}
	var spans []span
	add := func(found []span, offset int) { spans = append(spans, shifted(found, offset)...) }
	if strings.Contains(text, "PRIVATE KEY") {
		add(matchSpans(privateKey, text), 0)
	}
	offset := 0
	for line := range strings.Lines(text) {
		start := offset
		offset += len(line)
		line = strings.TrimRight(line, " \t\r\n")
		add(assignedSecrets(line), start)
		lower := strings.ToLower(line)
		for _, pattern := range textPatterns {
			if slices.ContainsFunc(pattern.cues, func(cue string) bool { return strings.Contains(lower, cue) }) {
				add(matchSpans(pattern.finds, line), start)
			}
		}
	}
	return spans
}

// assignedSecrets finds the values of "name=value" and "name: value" whose
// names mark them as secret.
func assignedSecrets(line string) (spans []span) {
	indent := len(line) - len(strings.TrimLeft(line, " \t#*+->"))
	for i := 0; i < len(line); i++ {
		if line[i] != ':' && line[i] != '=' {
			continue
		}
		head := strings.TrimRight(line[:i], ` "'\`)
		before := strings.TrimRightFunc(head, isNameRune)
		if len(head)-len(before) < len("otp") {
			continue
		}
		name := plainName(head[len(before):])
		if !isSecretName(name) || strings.HasSuffix(before, "/") || name == "passwd" && line[i] == ':' { // a file, or the program
			continue
		}
		at := assignedValue(line, i, len(before) <= indent)
		if value := at.of(line); name != "token" || strings.Trim(value, "0123456789") != "" { // Corosync's is a timeout
			spans = append(spans, shifted(secretPart(name, value), at.from)...)
		}
		i = max(i, at.to-1)
	}
	return spans
}

// assignedValue finds the value after the colon or equals sign at line[sign].
func assignedValue(line string, sign int, startsLine bool) span {
	rest := strings.TrimLeft(line[sign+1:], " \t")
	from := len(line) - len(rest)
	spaced := from > sign+1
	for _, quote := range []string{`\"`, `"`, `'`} {
		if strings.HasPrefix(rest, quote) {
			from += len(quote)
			return span{from, from + closingQuote(line[from:], quote)}
		}
	}
	switch {
	case complaint().MatchString(rest):
		return span{}
	case startsLine && spaced:
		return span{from, len(line)}
	case line[sign] == ':' && (!spaced || strings.ContainsAny(rest, " \t")): // a sentence, or the ID of a task or a volume
		return span{}
	case spaced && line[sign] == '=' && line[sign-1] != ' ': // an empty value
		return span{}
	}
	ends := " \t&,\"'"
	if startsLine && !strings.Contains(rest, "=") {
		ends = " \t"
	}
	if end := strings.IndexAny(rest, ends); end >= 0 {
		return span{from, from + end}
	}
	return span{from, len(line)}
}

// closingQuote returns the length of the text where it has none.
func closingQuote(text, quote string) int {
	for i := 0; i < len(text); i++ {
		if strings.HasPrefix(text[i:], quote) {
			return i
		}
		if text[i] == '\\' {
			i++
		}
	}
	return len(text)
}

func isNameRune(r rune) bool {
	return isAlphanumeric(r) || r == '_' || r == '-' || r == '.'
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
